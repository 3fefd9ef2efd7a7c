/* The edges of an OTF2 trace. Each meeting of trace.sync_points becomes a junction between its
 * signals and its waiters, so that the edges of a collective add up, not multiply. What is left of
 * a call after the last signal is a piece like any other. */
#include "engine/link/graph/steps.h"

static size_t count_meetings(const tsw_sync_points *points) {
    int64_t last = -1;
    for (size_t row = 0; row < points->rows; row++)
        last = tsw_max(last, points->meeting[row]);
    return (size_t)(last + 1);
}

tsw_status tsw_graph_list_meetings(tsw_run_graph *graph) {
    const tsw_sync_points *points = &graph->model->trace.sync_points;
    const size_t count = graph->meeting_count = count_meetings(points);
    TSW_OWNED int64_t *last_signal_ns = tsw_alloc(count, sizeof *last_signal_ns);
    if (!last_signal_ns)
        return TSW_E_MEMORY;
    for (size_t meeting = 0; meeting < count; meeting++)
        last_signal_ns[meeting] = INT64_MIN;
    for (size_t row = 0; row < points->rows; row++) {
        int64_t *last_ns = &last_signal_ns[points->meeting[row]];
        if (!points->waits[row] && points->span[row] >= 0)
            *last_ns = tsw_max(*last_ns, points->start_ns[row]);
    }
    for (int32_t row = 0; (size_t)row < points->rows; row++) {
        const int64_t signal_ns = last_signal_ns[points->meeting[row]];
        if (!points->waits[row] || points->span[row] < 0 || signal_ns == INT64_MIN)
            continue;
        /* A call that returned just before the last signal shows that clocks disagree. One that
         * missed it by more than it took evidently did not need it. */
        const int64_t start_ns = points->start_ns[row], stop_ns = points->stop_ns[row];
        if (signal_ns - stop_ns <= stop_ns - start_ns)
            TSW_TRY(TSW_PUSH(&graph->pauses,
                             (tsw_pause){start_ns, tsw_clamp(signal_ns, start_ns, stop_ns),
                                         points->span[row], -1, row}));
    }
    return TSW_OK;
}

void tsw_graph_mark_transfers(const tsw_trace *trace, bool *moves_message) {
    const tsw_sync_points *points = &trace->sync_points;
    for (size_t row = 0; row < points->rows; row++) {
        const int32_t span = points->span[row];
        /* Without a region for the call, the span is the user's own. */
        if (points->network[row] && span >= 0 &&
            trace->kinds.role[trace->spans.kind[span]] != TSW_ROLE_APPLICATION)
            moves_message[span] = true;
    }
}

tsw_status tsw_graph_link_meetings(tsw_run_graph *graph) {
    const tsw_sync_points *points = &graph->model->trace.sync_points;
    /* 0 until the meeting has one; vertex 0 is a piece. */
    TSW_OWNED int32_t *junction_of = tsw_alloc(graph->meeting_count, sizeof *junction_of);
    if (!junction_of)
        return TSW_E_MEMORY;
    for (size_t i = 0; i < graph->pauses.count; i++) {
        const tsw_pause *pause = &graph->pauses.items[i];
        if (pause->sync_point < 0)
            continue;
        int32_t *junction = &junction_of[points->meeting[pause->sync_point]];
        if (*junction == 0)
            TSW_TRY(tsw_dag_add_junction(&graph->dag, junction));
        TSW_TRY(tsw_dag_add_edge(&graph->dag, *junction, 0, pause->resumed));
    }
    for (size_t row = 0; row < points->rows; row++) {
        const int32_t junction = junction_of[points->meeting[row]];
        if (junction && !points->waits[row] && points->span[row] >= 0)
            TSW_TRY(tsw_graph_depend(graph, junction, points->span[row], points->start_ns[row]));
    }
    return TSW_OK;
}
