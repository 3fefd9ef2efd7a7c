/* What the engine needs of an input format. Readers never include each other. */
#ifndef TSW_IO_FILE_READER_H
#define TSW_IO_FILE_READER_H

#include "io/file/source.h"

enum { TSW_SNIFF_BYTES = 64 * 1024 };

typedef struct {
    tsw_format format;
    /* Whether a file that starts with these (inflated) bytes is of this format. */
    bool (*recognise)(const char *head, size_t size);
    /* Collective. Every rank gets the same inputs: recognised, not empty, each once, and in natural
     * order of their names. It reads its share of them (see tsw_share), and leaves job->model with
     * the trace in the form that io/model/trace_core.h describes (but for running_ns and level) and
     * with start_ns and stop_ns the same on every rank. It applies --nodes, but not the trims. */
    tsw_status (*load)(tsw_job *job, const tsw_input *inputs, size_t count);
} tsw_reader;

extern const tsw_fault_kind tsw_duplicate_input;

/* This rank's contiguous share of `count` shards, balanced by their sizes. It may be empty. */
tsw_rows tsw_share(const tsw_comm *comm, const int64_t *sizes, size_t count);

#endif
