/* Waits within one process, from trace.otf2_syncs. Its threads and accelerator streams share a
 * clock, so order in time is enough to match them. */
#ifndef TSW_ENGINE_LINK_OTF2_PROCESS_H
#define TSW_ENGINE_LINK_OTF2_PROCESS_H

#include "engine/link/otf2/waits.h"

typedef struct {
    const tsw_trace *trace;
    int64_t first_span; /* the number of spans on lower ranks */
    bool keeps_edges;
    size_t first_meeting; /* those before it are MPI's */

    tsw_rows own;          /* its syncs */
    const uint32_t *order; /* the same by time, a signal before a waiter of the same time */
    tsw_waits waits;
    tsw_sync_points points;
} tsw_process;

/* Both fill the process's waits, in no order, and its points. */
tsw_status tsw_link_threads(tsw_process *process);
tsw_status tsw_link_gpus(tsw_process *process);

typedef struct {
    int32_t span;
    int64_t ns;
    tsw_link_kind kind;
} tsw_signal;

/* Adds the wait from start_ns to the signal, if that came later. */
tsw_status tsw_process_wait(tsw_process *process, int32_t span, tsw_wait_pattern pattern,
                            int64_t start_ns, tsw_signal cause);
/* Adds a wait of no length, which says that the signal let the span begin. */
tsw_status tsw_process_begin(tsw_process *process, int32_t span, tsw_wait_pattern pattern,
                             tsw_signal cause);
/* The two ends of edges, if those are kept. A meeting is named by a row of the syncs. */
tsw_status tsw_process_signal(tsw_process *process, size_t meeting, tsw_signal signal);
tsw_status tsw_process_waiter(tsw_process *process, size_t meeting, int32_t span, int64_t start_ns,
                              int64_t stop_ns, bool inferred);

static inline int32_t tsw_sync_track(const tsw_process *process, size_t row) {
    return process->trace->spans.track[process->trace->otf2_syncs.span[row]];
}

static inline bool tsw_is_barrier(uint8_t type) {
    return type == TSW_SYNC_OMP_BARRIER || type == TSW_SYNC_THREAD_BARRIER;
}

#endif
