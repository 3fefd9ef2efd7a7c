/* Writes a replayed run back as spans, launches and waits, so that whatever reads a recorded trace
 * can read a predicted one. Where the input that won is still the same, the cause that the trace
 * states is kept; a replay with no change therefore gives the recorded tables. */
#include "engine/link/graph/graph.h"
#include "kernels/base/sort.h"

typedef struct {
    const tsw_run_graph *graph;
    tsw_dag_schedule recorded, replayed;
    /* By vertex: the edge from a piece that came last, through any junctions; or TSW_DAG_NONE. */
    int32_t *recorded_winner, *replayed_winner;
    tsw_trace *predicted;
} retiming;

static void retiming_release(retiming *r) {
    tsw_free(r->recorded_winner);
    tsw_free(r->replayed_winner);
}

static void find_winners(const tsw_run_graph *graph, tsw_dag_schedule schedule, int32_t *winner) {
    const tsw_dag *dag = &graph->dag;
    for (size_t i = 0; i < dag->vertices.rows; i++) {
        const int32_t v = (int32_t)dag->order[i];
        winner[v] = tsw_dag_last_input(dag, schedule, v).edge;
        if (winner[v] >= 0 && (size_t)dag->edges.from[winner[v]] >= graph->span_of_piece.count)
            winner[v] = winner[dag->edges.from[winner[v]]];
    }
}

/* The new time of what the span's sequence did at `ns`. */
static int64_t new_time(const retiming *r, int64_t span, int64_t ns) {
    const tsw_run_graph *graph = r->graph;
    const tsw_moment at = tsw_run_graph_moment(graph, span, ns);
    const int64_t beyond_ns = ns - r->recorded.start_ns[at.piece] - at.offset_ns;
    const int64_t new_ns = tsw_dag_time(&graph->dag, r->replayed, at.piece, at.offset_ns);
    if (beyond_ns <= 0 || at.piece == tsw_last_piece(graph, span))
        return new_ns + beyond_ns;
    return tsw_clamp(r->replayed.start_ns[at.piece + 1], new_ns, new_ns + beyond_ns);
}

/* The vertex that has the piece's dependences as its inputs, leaving out its processor's order. */
static int32_t dependent_vertex(const tsw_run_graph *graph, int32_t piece) {
    const int32_t edge = graph->dag.vertices.first_input[piece];
    if (edge >= 0 && graph->dag.edges.from[edge] >= graph->first_ready_vertex)
        return graph->dag.edges.from[edge];
    return piece;
}

static int64_t new_ready_time(const retiming *r, int32_t piece, int64_t ready_ns) {
    const tsw_dag *dag = &r->graph->dag;
    const int32_t v = dependent_vertex(r->graph, piece);
    const int64_t latency_ns = ready_ns - tsw_dag_last_input(dag, r->recorded, v).ns;
    const int64_t new_ns =
        tsw_dag_last_input(dag, r->replayed, v).ns +
        tsw_dag_duration(r->replayed, latency_ns, dag->vertices.latency_class[v]);
    return tsw_min(new_ns, r->replayed.start_ns[piece]);
}

typedef struct {
    uint8_t kind;
    int64_t span, ns;
} cause;

static bool winner_changed(const retiming *r, int32_t piece) {
    const int32_t v = dependent_vertex(r->graph, piece);
    return r->replayed_winner[v] != r->recorded_winner[v];
}

/* What lets the piece start now. Only what came after `since_ns`, and from elsewhere, counts. */
static cause new_cause(const retiming *r, int32_t piece, cause stated, int64_t since_ns) {
    const tsw_run_graph *graph = r->graph;
    if (!winner_changed(r, piece)) {
        if (stated.span >= 0)
            stated.ns = new_time(r, stated.span, stated.ns);
        return stated;
    }
    const cause none = {stated.kind == TSW_LINK_UNKNOWN ? TSW_LINK_UNKNOWN : TSW_LINK_NONE, -1};
    const int32_t winner = r->replayed_winner[dependent_vertex(graph, piece)];
    if (winner == TSW_DAG_NONE)
        return none;
    const tsw_dag_edges_row edge = tsw_dag_edges_get(&graph->dag.edges, (size_t)winner);
    const int32_t span = graph->span_of_piece.items[edge.from];
    const int64_t ns = tsw_dag_time(&graph->dag, r->replayed, edge.from, edge.offset_ns);
    if (ns <= since_ns ||
        graph->sequence_of_span[span] == graph->sequence_of_span[graph->span_of_piece.items[piece]])
        return none;
    return (cause){stated.kind == TSW_LINK_INFERRED ? TSW_LINK_INFERRED : TSW_LINK_ISSUED, span,
                   ns};
}

static void retime_launch(const retiming *r, size_t span) {
    const tsw_launches_row old = tsw_launches_get(&r->graph->model->trace.launches, span);
    const tsw_launches *launches = &r->predicted->launches;
    const int32_t piece = tsw_first_piece(r->graph, (int64_t)span);
    const int64_t ready_ns = new_ready_time(r, piece, old.ready_ns);
    /* Where clocks disagree, a message is recorded as sent after it was ready. */
    const int64_t latest_ns =
        ready_ns + tsw_max(tsw_max(old.spawn_ns, old.create_ns) - old.ready_ns, 0);
    int64_t spawn_ns = ready_ns - (old.ready_ns - old.spawn_ns);
    if (old.creator >= 0)
        spawn_ns = tsw_min(new_time(r, old.creator, old.spawn_ns), latest_ns);
    const int64_t in_transit_ns =
        tsw_dag_duration(r->replayed, old.create_ns - old.spawn_ns, TSW_CLASS_NETWORK);
    const cause won =
        new_cause(r, piece, (cause){old.cause_kind, old.cause, old.cause_ns}, spawn_ns);
    launches->spawn_ns[span] = spawn_ns;
    launches->create_ns[span] = tsw_min(spawn_ns + in_transit_ns, latest_ns);
    launches->ready_ns[span] = ready_ns;
    launches->cause_kind[span] = won.kind;
    launches->cause[span] = won.span;
    launches->cause_ns[span] = won.ns;
}

static tsw_status retime_spans(void *context, size_t begin, size_t end) {
    const retiming *r = context;
    const tsw_spans *spans = &r->predicted->spans;
    const tsw_launches *launches = &r->predicted->launches;
    for (size_t span = begin; span < end; span++) {
        spans->start_ns[span] = new_time(r, (int64_t)span, spans->start_ns[span]);
        spans->stop_ns[span] =
            tsw_max(new_time(r, (int64_t)span, spans->stop_ns[span]), spans->start_ns[span]);
        if (launches->rows && spans->parent[span] < 0)
            retime_launch(r, span);
    }
    return TSW_OK;
}

static tsw_status retime_wait(const retiming *r, const tsw_pause *pause) {
    tsw_waits_row wait = tsw_waits_get(&r->graph->model->trace.waits, (size_t)pause->wait);
    const int32_t piece = pause->resumed;
    const int64_t start_ns = new_time(r, wait.span, wait.start_ns);
    if (wait.stop_ns == r->recorded.start_ns[piece]) {
        wait.stop_ns = tsw_max(r->replayed.start_ns[piece], start_ns);
        wait.ready_ns = tsw_max(new_ready_time(r, piece, wait.ready_ns), start_ns);
    } else { /* it is part of a longer pause */
        wait.stop_ns = new_time(r, wait.span, wait.stop_ns);
        wait.ready_ns = new_time(r, wait.span, wait.ready_ns);
    }
    wait.start_ns = start_ns;
    const cause won =
        new_cause(r, piece, (cause){wait.cause_kind, wait.cause, wait.cause_ns}, start_ns);
    wait.cause_kind = won.kind;
    wait.cause = won.span;
    wait.cause_ns = won.ns;
    return tsw_waits_push(&r->predicted->waits, wait);
}

/* For a call that did not have to wait when it was recorded, and may have to now. */
static tsw_status add_wait(const retiming *r, const tsw_pause *pause) {
    const tsw_sync_points *points = &r->graph->model->trace.sync_points;
    const int64_t start_ns = new_time(r, pause->span, pause->start_ns);
    const int64_t stop_ns = r->replayed.start_ns[pause->resumed];
    const uint8_t kind = points->inferred[pause->sync_point] ? TSW_LINK_INFERRED : TSW_LINK_NONE;
    const cause won = new_cause(r, pause->resumed, (cause){kind, -1}, start_ns);
    if (won.span < 0)
        return TSW_OK;
    const bool by_message = points->network[pause->sync_point];
    return tsw_waits_push(&r->predicted->waits,
                          (tsw_waits_row){pause->span,
                                          by_message ? TSW_WAIT_LATE_SENDER : TSW_WAIT_THREAD,
                                          start_ns, stop_ns, stop_ns, .cause_kind = won.kind,
                                          .cause = won.span, .cause_ns = won.ns});
}

static tsw_status retime_waits(const retiming *r) {
    const tsw_pause *pauses = r->graph->pauses.items;
    const size_t count = r->graph->pauses.count;
    for (size_t first = 0, end = 0; first < count; first = end) {
        const size_t before = r->predicted->waits.rows;
        for (; end < count && pauses[end].resumed == pauses[first].resumed; end++)
            if (pauses[end].wait >= 0)
                TSW_TRY(retime_wait(r, &pauses[end]));
        if (r->predicted->waits.rows == before)
            TSW_TRY(add_wait(r, &pauses[first]));
    }
    return TSW_OK;
}

static void renumber(int64_t *links, size_t count, const int32_t *new_row) {
    for (size_t i = 0; i < count; i++)
        if (links[i] >= 0)
            links[i] = new_row[links[i]];
}

/* The sorts are stable, which keeps a parent before its children, and a root's waits in order. */
static tsw_status sort_spans(tsw_trace *trace, uint32_t *old_row) {
    tsw_spans *spans = &trace->spans;
    tsw_waits *waits = &trace->waits;
    TSW_OWNED int64_t *keys = tsw_alloc(spans->rows + waits->rows, sizeof *keys);
    TSW_OWNED int32_t *new_row = tsw_alloc(spans->rows, sizeof *new_row);
    TSW_OWNED uint32_t *wait_order = tsw_alloc(waits->rows, sizeof *wait_order);
    if (!keys || !new_row || !wait_order)
        return TSW_E_MEMORY;
    for (uint32_t row = 0; row < spans->rows; row++) {
        keys[row] = spans->start_ns[row];
        old_row[row] = row;
    }
    for (size_t track = 0; track < trace->tracks.rows; track++) {
        const tsw_rows own = tsw_track_rows(spans->track, spans->rows, track);
        TSW_TRY(tsw_sort_pairs(keys + own.begin, old_row + own.begin, own.end - own.begin));
    }
    for (int32_t row = 0; (size_t)row < spans->rows; row++)
        new_row[old_row[row]] = row;
    TSW_TRY(tsw_table_take(&spans->table, old_row, spans->rows));
    TSW_TRY(tsw_table_take(&trace->launches.table, old_row, trace->launches.rows));
    for (size_t row = 0; row < spans->rows; row++)
        if (spans->parent[row] >= 0)
            spans->parent[row] = new_row[spans->parent[row]];
    renumber(trace->launches.creator, trace->launches.rows, new_row);
    renumber(trace->launches.cause, trace->launches.rows, new_row);
    renumber(waits->cause, waits->rows, new_row);
    for (uint32_t row = 0; row < waits->rows; row++) {
        waits->span[row] = new_row[waits->span[row]];
        keys[row] = tsw_span_root(spans, waits->span[row]);
        wait_order[row] = row;
    }
    TSW_TRY(tsw_sort_pairs(keys, wait_order, waits->rows));
    return tsw_table_take(&waits->table, wait_order, waits->rows);
}

tsw_status tsw_run_graph_retime(const tsw_run_graph *graph, tsw_dag_schedule schedule,
                                tsw_trace *predicted, uint32_t *recorded_span) {
    const tsw_trace *trace = &graph->model->trace;
    const tsw_dag_vertices *vertices = &graph->dag.vertices;
    TSW_SCOPED(retiming)
    r = {graph,
         {vertices->start_ns},
         schedule,
         tsw_alloc(vertices->rows, sizeof *r.recorded_winner),
         tsw_alloc(vertices->rows, sizeof *r.replayed_winner),
         predicted};
    if (!r.recorded_winner || !r.replayed_winner)
        return TSW_E_MEMORY;
    find_winners(graph, r.recorded, r.recorded_winner);
    find_winners(graph, r.replayed, r.replayed_winner);
    TSW_TRY(tsw_table_append(&predicted->spans.table, &trace->spans.table));
    TSW_TRY(tsw_table_append(&predicted->launches.table, &trace->launches.table));
    TSW_TRY(tsw_parallel_ranges(trace->spans.rows, TSW_GRAIN, retime_spans, &r));
    TSW_TRY(retime_waits(&r));
    return sort_spans(predicted, recorded_span);
}
