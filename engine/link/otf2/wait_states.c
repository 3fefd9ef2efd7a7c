/* The stage that fills trace.waits for an OTF2 trace: first between MPI ranks, and then within each
 * process. docs/waits.md has the rules. */
#include "engine/link/otf2/matching.h"
#include "engine/link/otf2/otf2.h"
#include "engine/link/otf2/process.h"
#include "kernels/base/parallel.h"
#include "kernels/base/sort.h"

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

/* Appends the waits and edges within each process to the trace's. */
static tsw_status link_processes(const tsw_matching *matching, bool keeps_edges) {
    tsw_trace *trace = &matching->job->model->trace;
    const size_t count = trace->otf2_syncs.rows ? trace->nodes.rows : 0;
    TSW_OWNED tsw_process *processes = tsw_alloc(count, sizeof *processes);
    TSW_OWNED tsw_table **tables = tsw_alloc(2 * count, sizeof(tsw_table *));
    if (!processes || !tables)
        return TSW_E_MEMORY;
    for (size_t i = 0; i < count; i++) {
        processes[i] = (tsw_process){.trace = trace,
                                     .first_span = matching->first_spans[matching->job->comm->rank],
                                     .keeps_edges = keeps_edges,
                                     .first_meeting = 2 * matching->call_count,
                                     .waits = TSW_EMPTY_TABLE(waits),
                                     .points = TSW_EMPTY_TABLE(sync_points)};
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

tsw_status tsw_find_wait_states(tsw_job *job) {
    tsw_trace *trace = &job->model->trace;
    if (trace->otf2_definitions.rows == 0)
        return TSW_OK;
    const bool keeps_edges = job->settings->keep_all_edges && job->comm->size == 1;
    TSW_SCOPED(tsw_matching) matching = {0};
    TSW_TRY(tsw_match_calls(&matching, job));
    TSW_TRY(tsw_align_clocks(&matching));
    TSW_TRY(tsw_match_by_time(&matching));
    if (keeps_edges)
        TSW_TRY(tsw_list_mpi_edges(&matching));
    TSW_TRY(tsw_match_relays(&matching));
    if (keeps_edges)
        TSW_TRY(tsw_list_relay_edges(&matching));
    TSW_TRY(tsw_list_mpi_waits(&matching));
    TSW_TRY(link_processes(&matching, keeps_edges));
    tsw_matching_release(&matching);
    tsw_table_release(&trace->otf2_syncs.table);
    tsw_table_release(&trace->otf2_communicators.table);
    tsw_table_release(&trace->otf2_extents.table);
    return tsw_order_waits(trace);
}
