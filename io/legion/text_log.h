/* Text logs: Legion Prof's ASCII lines and Legion Spy's, alone or mixed with other loggers'.
 * Profiler lines are rewritten as binary logs, so that both forms pass through one decoder. */
#ifndef TSW_IO_LEGION_TEXT_LOG_H
#define TSW_IO_LEGION_TEXT_LOG_H

#include "io/file/source.h"
#include "kernels/base/memory.h"

/* A stretch of one node's binary log. A node's stretches, in order, make a header line, a preamble
 * and whole records; none splits the preamble or a record. A record's name may be declared several
 * times with different ids, once for each layout. */
typedef struct {
    int32_t node;
    tsw_bytes binary;
} tsw_transcript;

/* A zeroed one is empty. */
typedef struct {
    TSW_VEC(tsw_transcript) transcripts; /* by node, then in file order */
    struct tsw_spy *spy;                 /* NULL without Spy lines */
    bool damaged;                        /* profiler lines were lost: its nodes are incomplete */
} tsw_text_log;

bool tsw_text_log_recognise(const char *head, size_t size);

/* Reads one file, and accounts for it (tsw_source_account) and for its faults. Several files may be
 * read side by side. */
tsw_status tsw_text_log_read(tsw_job *job, const tsw_input *input, tsw_text_log *log);
void tsw_text_log_release(tsw_text_log *log);

/* Collective, once the trace is assembled; `logs` are this rank's. Adds what the Spy lines say to
 * the operations, the dependences and the event graph. */
tsw_status tsw_spy_apply(tsw_job *job, const tsw_text_log *logs, size_t count);

#endif
