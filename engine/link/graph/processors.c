/* The edges of Legion's queues. Every processor and channel is a resource, so work waits while
 * another piece holds it. The application's tasks also keep their order on each processor. The
 * runtime's work does not: it serves all chains of tasks in turn, and its recorded order would tie
 * them to each other, so that none could get ahead. */
#include "engine/link/graph/steps.h"
#include "kernels/base/sort.h"

/* Moves the task's inputs and latency to a vertex of their own, so that it keeps that latency even
 * where the task before it ends last. */
static tsw_status queue_behind(tsw_run_graph *graph, int32_t piece, int32_t before) {
    tsw_dag_vertices *vertices = &graph->dag.vertices;
    const int64_t start_ns = vertices->start_ns[piece];
    const int64_t ready_ns = start_ns - vertices->dispatch_ns[piece];
    const int32_t ready = (int32_t)vertices->rows;
    TSW_TRY(tsw_dag_vertices_push(
        vertices, (tsw_dag_vertices_row){ready_ns, .latency_class = vertices->latency_class[piece],
                                         .resource = TSW_DAG_NONE,
                                         .first_input = vertices->first_input[piece]}));
    vertices->first_input[piece] = TSW_DAG_NONE;
    vertices->dispatch_ns[piece] = start_ns - tsw_max(ready_ns, tsw_piece_stop(graph, before));
    TSW_TRY(tsw_graph_follow(graph, piece, before));
    return tsw_dag_add_edge(&graph->dag, ready, 0, piece);
}

typedef struct {
    TSW_VEC(int64_t) start_ns;
    TSW_VEC(uint32_t) pieces;
} task_list;

static void task_list_release(task_list *tasks) {
    tsw_free(tasks->start_ns.items);
    tsw_free(tasks->pieces.items);
}

/* Tasks overlap on processors that have several threads, such as those for I/O. */
static tsw_status keep_order(tsw_run_graph *graph, task_list *tasks) {
    TSW_TRY(tsw_sort_pairs(tasks->start_ns.items, tasks->pieces.items, tasks->pieces.count));
    for (size_t i = 1; i < tasks->pieces.count; i++) {
        const int32_t before = (int32_t)tasks->pieces.items[i - 1];
        const int32_t piece = (int32_t)tasks->pieces.items[i];
        const bool same_task =
            before >= tsw_first_piece(graph, graph->span_of_piece.items[piece]) && before < piece;
        if (!same_task && tsw_piece_stop(graph, before) <= tasks->start_ns.items[i])
            TSW_TRY(queue_behind(graph, piece, before));
    }
    tasks->start_ns.count = tasks->pieces.count = 0;
    return TSW_OK;
}

static tsw_status add_root(tsw_run_graph *graph, size_t root, task_list *tasks) {
    const tsw_trace *trace = &graph->model->trace;
    const tsw_dag_vertices *vertices = &graph->dag.vertices;
    const bool is_task = trace->kinds.role[trace->spans.kind[root]] == TSW_ROLE_APPLICATION;
    const int32_t last = tsw_last_piece(graph, (int64_t)root);
    for (int32_t piece = tsw_first_piece(graph, (int64_t)root); piece <= last; piece++) {
        vertices->resource[piece] = (int32_t)graph->dag.resource_count - 1;
        if (is_task) {
            TSW_TRY(TSW_PUSH(&tasks->start_ns, vertices->start_ns[piece]));
            TSW_TRY(TSW_PUSH(&tasks->pieces, (uint32_t)piece));
        }
    }
    return TSW_OK;
}

tsw_status tsw_graph_link_processors(tsw_run_graph *graph) {
    const tsw_trace *trace = &graph->model->trace;
    TSW_SCOPED(task_list) tasks = {0};
    for (size_t span = 0; span < trace->launches.rows; span++) {
        if (span == 0 || trace->spans.track[span] != trace->spans.track[span - 1]) {
            TSW_TRY(keep_order(graph, &tasks));
            graph->dag.resource_count++;
        }
        /* An implicit task has a thread of its own. */
        if (trace->spans.parent[span] < 0 && !(trace->launches.flags[span] & TSW_FLAG_IMPLICIT))
            TSW_TRY(add_root(graph, span, &tasks));
    }
    return keep_order(graph, &tasks);
}
