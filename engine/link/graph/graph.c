/* Builds a run's graph. The edges that the trace itself states are added here: creators, and the
 * causes that won, whether logged or inferred. They also tell what each latency is spent on. */
#include "engine/link/graph/steps.h"
#include "kernels/base/sort.h"

enum {
    /* A needless edge costs only memory and time, so the search for one is kept short. */
    INPUTS_SEARCHED = 4,
    /* The end of the run has its inputs in groups, so that a pass need not keep all their times. */
    ENDS_PER_JUNCTION = 256
};

tsw_moment tsw_run_graph_moment(const tsw_run_graph *graph, int64_t span, int64_t ns) {
    const tsw_dag_vertices *pieces = &graph->dag.vertices;
    const int32_t first = tsw_first_piece(graph, span);
    /* The first piece that lasts until then. Where two meet, a call signals before it blocks. */
    int32_t piece = first;
    for (int32_t high = tsw_last_piece(graph, span); piece < high;) {
        const int32_t middle = piece + (high - piece) / 2;
        if (tsw_piece_stop(graph, middle) < ns)
            piece = middle + 1;
        else
            high = middle;
    }
    if (piece > first && pieces->start_ns[piece] > ns)
        piece--;
    return (tsw_moment){piece,
                        tsw_clamp(ns - pieces->start_ns[piece], 0, pieces->length_ns[piece])};
}

/* What the time from a cause to the work that it released is spent on. A channel belongs to its
 * target's node, so a step to or from one need not cross the network. */
static uint8_t latency_class(const tsw_trace *trace, int64_t cause, size_t span) {
    const int32_t from = trace->spans.track[cause], to = trace->spans.track[span];
    const bool crosses = trace->tracks.node[from] != trace->tracks.node[to] &&
                         trace->tracks.type[from] != TSW_CHANNEL &&
                         trace->tracks.type[to] != TSW_CHANNEL;
    return crosses ? TSW_CLASS_NETWORK : TSW_CLASS_RUNTIME;
}

/* A task often makes the event that another waits for, and then launches it. Of two edges from
 * one piece, only the later matters. */
tsw_status tsw_graph_add_input(tsw_run_graph *graph, int32_t vertex, tsw_moment moment) {
    const tsw_dag_edges *edges = &graph->dag.edges;
    int32_t e = graph->dag.vertices.first_input[vertex];
    for (int tries = 0; e >= 0 && tries < INPUTS_SEARCHED; tries++, e = edges->next_input[e]) {
        if (edges->from[e] == moment.piece) {
            edges->offset_ns[e] = tsw_max(edges->offset_ns[e], moment.offset_ns);
            return TSW_OK;
        }
    }
    return tsw_dag_add_edge(&graph->dag, moment.piece, moment.offset_ns, vertex);
}

static int64_t ready_time(const tsw_run_graph *graph, int32_t piece) {
    return graph->dag.vertices.start_ns[piece] - graph->dag.vertices.dispatch_ns[piece];
}

static tsw_status link_wait(tsw_run_graph *graph, const tsw_pause *pause) {
    const tsw_trace *trace = &graph->model->trace;
    const tsw_waits_row wait = tsw_waits_get(&trace->waits, (size_t)pause->wait);
    const tsw_dag_vertices *vertices = &graph->dag.vertices;
    const int32_t piece = pause->resumed;
    if (wait.stop_ns == vertices->start_ns[piece])
        vertices->dispatch_ns[piece] =
            wait.stop_ns - tsw_clamp(wait.ready_ns, wait.start_ns, wait.stop_ns);
    if (wait.cause < 0) {
        if (wait.cause_kind == TSW_LINK_NONE)
            vertices->latency_class[piece] = TSW_CLASS_RUNTIME;
        return TSW_OK;
    }
    vertices->latency_class[piece] = latency_class(trace, wait.cause, (size_t)wait.span);
    return tsw_graph_depend(graph, piece, wait.cause, wait.cause_ns);
}

/* For work that the log gives no cause: it keeps its distance from what began last before it on
 * its track. With nothing there, it keeps its distance from the start of the run. */
static tsw_status follow_track(tsw_run_graph *graph, size_t root) {
    const tsw_spans *spans = &graph->model->trace.spans;
    const int32_t piece = tsw_first_piece(graph, (int64_t)root);
    const int64_t ready_ns = ready_time(graph, piece);
    const tsw_rows track = tsw_track_rows(spans->track, spans->rows, (size_t)spans->track[root]);
    const size_t earlier =
        tsw_lower_bound(spans->start_ns + track.begin, root - track.begin, ready_ns + 1);
    if (earlier == 0)
        return TSW_OK;
    return tsw_graph_depend(graph, piece, (int64_t)(track.begin + earlier - 1), ready_ns);
}

static tsw_status link_launch(tsw_run_graph *graph, size_t root) {
    const tsw_trace *trace = &graph->model->trace;
    const tsw_launches *launches = &trace->launches;
    const tsw_dag_vertices *vertices = &graph->dag.vertices;
    const int32_t piece = tsw_first_piece(graph, (int64_t)root);
    const int64_t ready_ns = tsw_min(launches->ready_ns[root], vertices->start_ns[piece]);
    vertices->dispatch_ns[piece] = vertices->start_ns[piece] - ready_ns;
    if (trace->tracks.type[trace->spans.track[root]] == TSW_CHANNEL)
        vertices->dispatch_class[piece] = TSW_CLASS_NETWORK;

    const int64_t creator = launches->creator[root], cause = launches->cause[root];
    if (creator >= 0)
        TSW_TRY(tsw_graph_depend(graph, piece, creator, launches->spawn_ns[root]));
    if (cause >= 0) {
        vertices->latency_class[piece] = latency_class(trace, cause, root);
        return tsw_graph_depend(graph, piece, cause, launches->cause_ns[root]);
    }
    if (creator < 0)
        return follow_track(graph, root);
    if (launches->cause_kind[root] == TSW_LINK_NONE || ready_ns <= launches->create_ns[root])
        vertices->latency_class[piece] = latency_class(trace, creator, root);
    return TSW_OK;
}

static tsw_status link_causes(tsw_run_graph *graph) {
    const tsw_trace *trace = &graph->model->trace;
    for (size_t span = 0; span < trace->launches.rows; span++)
        if (trace->spans.parent[span] < 0)
            TSW_TRY(link_launch(graph, span));
    for (size_t i = 0; i < graph->pauses.count; i++)
        if (graph->pauses.items[i].wait >= 0)
            TSW_TRY(link_wait(graph, &graph->pauses.items[i]));
    return TSW_OK;
}

/* How well the end of a sequence marks the end of the run. A runtime's own work goes on until it is
 * shut down, whenever that is, and an outside thread is logged as lasting throughout. */
enum { SAYS_NOTHING, RUNTIME_WORK, IMPLICIT_TASK, REAL_WORK };

static int significance(const tsw_trace *trace, int32_t root) {
    if (trace->launches.rows == 0)
        return REAL_WORK;
    const uint8_t role = trace->kinds.role[trace->spans.kind[root]];
    if (trace->launches.flags[root] & TSW_FLAG_OUTSIDE)
        return SAYS_NOTHING;
    if (trace->launches.flags[root] & TSW_FLAG_IMPLICIT)
        return IMPLICIT_TASK;
    return role == TSW_ROLE_APPLICATION || role == TSW_ROLE_TRANSFER ? REAL_WORK : RUNTIME_WORK;
}

/* A thread that only idles from some time on does not count beyond that. */
static int32_t last_working_piece(const tsw_run_graph *graph, int32_t span) {
    const tsw_trace *trace = &graph->model->trace;
    int32_t piece = tsw_last_piece(graph, span);
    while (piece > tsw_first_piece(graph, span) &&
           trace->kinds.role[trace->spans.kind[graph->span_of_piece.items[piece]]] == TSW_ROLE_IDLE)
        piece--;
    return piece;
}

/* The run ends a fixed time after its last work, as its critical path does. */
static tsw_status add_end(tsw_run_graph *graph) {
    const tsw_trace *trace = &graph->model->trace;
    tsw_dag *dag = &graph->dag;
    dag->end = (int32_t)dag->vertices.rows;
    TSW_TRY(tsw_dag_vertices_push(
        &dag->vertices, (tsw_dag_vertices_row){graph->model->stop_ns, .resource = TSW_DAG_NONE,
                                               .first_input = TSW_DAG_NONE}));
    int best = RUNTIME_WORK;
    for (int32_t span = 0; (size_t)span < trace->spans.rows && best < REAL_WORK; span++)
        if (trace->spans.parent[span] < 0)
            best = (int)tsw_max(best, significance(trace, span));
    int32_t junction = TSW_DAG_NONE;
    for (int32_t span = 0, sequence = 0, ends = 0; (size_t)span < trace->spans.rows; span++) {
        if (graph->sequence_of_span[span] != sequence)
            continue;
        sequence++;
        if (significance(trace, span) != best)
            continue;
        if (ends++ % ENDS_PER_JUNCTION == 0) {
            TSW_TRY(tsw_dag_add_junction(dag, &junction));
            TSW_TRY(tsw_dag_add_edge(dag, junction, 0, dag->end));
        }
        TSW_TRY(tsw_graph_follow(graph, junction, last_working_piece(graph, span)));
    }
    return TSW_OK;
}

tsw_status tsw_run_graph_build(tsw_run_graph *graph, tsw_job *job) {
    *graph = (tsw_run_graph){job->model};
    tsw_dag_init(&graph->dag, job->model->start_ns);
    TSW_TRY(tsw_graph_cut_pieces(graph, job));
    TSW_TRY(tsw_graph_remove_stalls(graph));
    TSW_TRY(tsw_graph_link_meetings(graph));
    TSW_TRY(tsw_graph_link_events(graph));
    TSW_TRY(tsw_graph_link_dependences(graph));
    TSW_TRY(link_causes(graph));
    TSW_TRY(add_end(graph));
    graph->first_ready_vertex = (int32_t)graph->dag.vertices.rows;
    TSW_TRY(tsw_graph_link_processors(graph));
    return tsw_dag_seal(&graph->dag);
}

void tsw_run_graph_release(tsw_run_graph *graph) {
    tsw_dag_release(&graph->dag);
    tsw_free(graph->classes.items);
    tsw_free(graph->pauses.items);
    tsw_free(graph->span_of_piece.items);
    tsw_free(graph->sequence_of_span);
    tsw_free(graph->first_piece);
    *graph = (tsw_run_graph){0};
}
