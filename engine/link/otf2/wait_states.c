/* The stage that fills trace.waits for an OTF2 trace. docs/waits.md has the rules. */
#include "engine/link/otf2/matching.h"
#include "engine/link/otf2/otf2.h"
#include "engine/link/otf2/process.h"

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
    TSW_TRY(tsw_link_processes(trace, &(tsw_process){trace, matching.first_spans[job->comm->rank],
                                                     keeps_edges, 2 * matching.call_count}));
    tsw_matching_release(&matching);
    tsw_table_release(&trace->otf2_syncs.table);
    tsw_table_release(&trace->otf2_communicators.table);
    tsw_table_release(&trace->otf2_extents.table);
    return tsw_order_waits(trace);
}
