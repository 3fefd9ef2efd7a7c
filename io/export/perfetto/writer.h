/* Writes events of the Trace Event format. A node is a process. The slices of a thread must nest,
 * so a track takes as many threads ("lanes") as it has outermost spans at once. */
#ifndef TSW_IO_EXPORT_PERFETTO_WRITER_H
#define TSW_IO_EXPORT_PERFETTO_WRITER_H

#include "io/export/stream.h"
#include "kernels/base/map.h"

/* Process 0 means the kernel to Perfetto, and a thread must not take a process's number. */
enum { PATH_PID = 1, ALL_NODES_PID = 2, FIRST_NODE_PID = 3 };

typedef struct {
    const tsw_job *job;
    const tsw_model *model;
    const tsw_stream *stream;
    tsw_bytes *out;
    int64_t shift_ns;  /* Perfetto drops negative times */
    tsw_map processes; /* node -> number from FIRST_NODE_PID */
    int64_t next_tid;
    int64_t *first_tid; /* by track; 0 if it has no spans, and so no thread */
    int32_t *lane;      /* by span */
    int64_t flows;      /* written so far */
    bool has_arguments; /* the event that is being written */
} tsw_perfetto;

void tsw_perfetto_release(tsw_perfetto *e);

typedef struct {
    int64_t pid, tid;
} tsw_thread;

int64_t tsw_perfetto_pid(const tsw_perfetto *e, int32_t node);
tsw_thread tsw_perfetto_thread_of(const tsw_perfetto *e, int64_t span);
const char *tsw_perfetto_track_name(const tsw_model *model, size_t track);

/* An event is begun, given arguments, and ended. */
void tsw_perfetto_begin(tsw_perfetto *e, const char *phase, tsw_thread at, const char *name,
                        int64_t ns);
void tsw_perfetto_slice(tsw_perfetto *e, tsw_thread at, const char *name, const char *category,
                        int64_t start_ns, int64_t stop_ns);
/* The caller appends the value. */
void tsw_perfetto_key(tsw_perfetto *e, const char *key);
/* Empty text is left out. */
void tsw_perfetto_text(tsw_perfetto *e, const char *key, const char *text);
void tsw_perfetto_number(tsw_perfetto *e, const char *key, int64_t value);
tsw_status tsw_perfetto_end(tsw_perfetto *e);

/* A whole event; `what` is process_name or thread_name. */
tsw_status tsw_perfetto_name(tsw_perfetto *e, const char *what, tsw_thread at, const char *format,
                             ...) TSW_PRINTF(4);

/* The arrows and the counters, which follow the spans. */
tsw_status tsw_perfetto_put_flows(tsw_perfetto *e);
tsw_status tsw_perfetto_put_counters(tsw_perfetto *e);

#endif
