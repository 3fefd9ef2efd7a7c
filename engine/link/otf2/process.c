/* Adds the waits and edges that the rules for threads and accelerators find to a process's tables.
 */
#include "engine/link/otf2/process.h"

static tsw_status push(tsw_process *p, int32_t span, tsw_wait_pattern pattern, int64_t start_ns,
                       int64_t ready_ns, tsw_signal cause) {
    return tsw_push_wait(&p->waits, &p->trace->spans,
                         (tsw_waits_row){.span = span,
                                         .pattern = pattern,
                                         .start_ns = start_ns,
                                         .ready_ns = ready_ns,
                                         .stop_ns = ready_ns,
                                         .cause_kind = cause.kind,
                                         .cause = p->first_span + cause.span,
                                         .cause_ns = cause.ns});
}

tsw_status tsw_process_wait(tsw_process *p, int32_t span, tsw_wait_pattern pattern,
                            int64_t start_ns, tsw_signal cause) {
    return cause.ns > start_ns ? push(p, span, pattern, start_ns, cause.ns, cause) : TSW_OK;
}

tsw_status tsw_process_begin(tsw_process *p, int32_t span, tsw_wait_pattern pattern,
                             tsw_signal cause) {
    const int64_t start_ns = p->trace->spans.start_ns[span];
    return push(p, span, pattern, start_ns, start_ns, cause);
}

tsw_status tsw_process_signal(tsw_process *p, size_t meeting, tsw_signal signal) {
    const tsw_sync_points_row point = {(int32_t)(p->first_meeting + meeting), signal.span, false,
                                       signal.ns};
    return p->keeps_edges ? tsw_sync_points_push(&p->points, point) : TSW_OK;
}

tsw_status tsw_process_waiter(tsw_process *p, size_t meeting, int32_t span, int64_t start_ns,
                              int64_t stop_ns, bool inferred) {
    const tsw_sync_points_row point = {
        (int32_t)(p->first_meeting + meeting), span, true, start_ns, stop_ns, .inferred = inferred};
    return p->keeps_edges ? tsw_sync_points_push(&p->points, point) : TSW_OK;
}
