/* Sorts each process's syncs by time, has the rules for threads and accelerators match them, and
 * gathers what those find. */
#include "engine/link/otf2/process.h"

#include "kernels/base/memory.h"
#include "kernels/base/parallel.h"
#include "kernels/base/sort.h"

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

/* Barriers count by their arrivals, and launches and kernels by their starts. */
static int64_t time_of(const tsw_thread_syncs *syncs, size_t row) {
    const bool by_start = tsw_is_barrier(syncs->type[row]) || syncs->type[row] == TSW_SYNC_KERNEL;
    return by_start ? syncs->start_ns[row] : syncs->stop_ns[row];
}

static tsw_status link_process(void *context, size_t index) {
    tsw_process *p = (tsw_process *)context + index;
    const tsw_thread_syncs *syncs = &p->trace->otf2_syncs;
    const tsw_nodes_row node = tsw_nodes_get(&p->trace->nodes, index);
    p->own = tsw_track_rows(syncs->node, syncs->rows, (size_t)node.node);
    const size_t count = p->own.end - p->own.begin;
    TSW_OWNED int64_t *keys = tsw_alloc(count, sizeof *keys);
    TSW_OWNED uint32_t *order = tsw_alloc(count, sizeof *order);
    if (!keys || !order)
        return TSW_E_MEMORY;
    for (size_t i = 0, row = p->own.begin; i < count; i++, row++) {
        syncs->start_ns[row] += node.offset_ns;
        syncs->stop_ns[row] += node.offset_ns;
        keys[i] = 2 * time_of(syncs, row) + syncs->waits[row];
        order[i] = (uint32_t)row;
    }
    TSW_TRY(tsw_sort_pairs(keys, order, count));
    p->order = order;
    TSW_TRY(tsw_link_threads(p));
    return tsw_link_gpus(p);
}

tsw_status tsw_link_processes(tsw_trace *trace, const tsw_process *shared) {
    const size_t count = trace->otf2_syncs.rows ? trace->nodes.rows : 0;
    TSW_OWNED tsw_process *processes = tsw_alloc(count, sizeof *processes);
    TSW_OWNED tsw_table **tables = tsw_alloc(2 * count, sizeof(tsw_table *));
    if (!processes || !tables)
        return TSW_E_MEMORY;
    for (size_t i = 0; i < count; i++) {
        processes[i] = *shared;
        processes[i].waits = TSW_EMPTY_TABLE(waits);
        processes[i].points = TSW_EMPTY_TABLE(sync_points);
        tables[i] = &processes[i].waits.table;
        tables[count + i] = &processes[i].points.table;
    }
    tsw_status status = tsw_parallel_for(count, link_process, processes);
    if (status == TSW_OK)
        status = tsw_table_concat(&trace->waits.table, tables, count);
    if (status == TSW_OK)
        status = tsw_table_concat(&trace->sync_points.table, tables + count, count);
    for (size_t i = 0; i < 2 * count; i++)
        tsw_table_release(tables[i]);
    return status;
}
