/* The edges that a Legion Spy log gives between operations, for work that has no precondition
 * event. A launch of many points counts as one operation, which ends with the last of them. */
#include "engine/link/graph/steps.h"
#include "kernels/base/map.h"

typedef struct {
    tsw_run_graph *graph;
    tsw_map owner_of;    /* a point's operation -> its row of trace.operations */
    tsw_map junction_of; /* an operation or barrier that something depends on -> its end */
    tsw_map first_input; /* an operation -> its first row of trace.dependences */
    int64_t *end_ns;     /* by junction, counted from the first */
    int32_t first_junction;
} linker;

static void linker_release(linker *l) {
    tsw_map_release(&l->owner_of);
    tsw_map_release(&l->junction_of);
    tsw_map_release(&l->first_input);
    tsw_free(l->end_ns);
}

static tsw_status index_operations(linker *l) {
    const tsw_trace *trace = &l->graph->model->trace;
    const tsw_dependences *edges = &trace->dependences;
    for (size_t row = 0; row < trace->operations.rows; row++)
        if (trace->operations.owner_id[row])
            TSW_TRY(tsw_map_set(&l->owner_of, trace->operations.op_id[row], (int64_t)row));
    for (size_t row = edges->rows; row-- > 0;) {
        TSW_TRY(tsw_map_set(&l->first_input, edges->target[row], (int64_t)row));
        TSW_TRY(tsw_map_number(&l->junction_of, edges->source[row], &(int64_t){0}));
    }
    for (size_t i = 0; i < l->junction_of.count; i++)
        TSW_TRY(tsw_dag_add_junction(&l->graph->dag, &(int32_t){0}));
    l->end_ns = tsw_alloc(l->junction_of.count, sizeof *l->end_ns);
    return l->end_ns ? TSW_OK : TSW_E_MEMORY;
}

typedef tsw_status (*task_visitor)(const linker *l, int32_t span, uint64_t op_id);

/* Visits each task under its own operation, and under the launch that it is a point of. */
static tsw_status visit_tasks(const linker *l, task_visitor visit) {
    const tsw_trace *trace = &l->graph->model->trace;
    for (int32_t span = 0; (size_t)span < trace->launches.rows; span++) {
        if (trace->spans.parent[span] >= 0 ||
            trace->kinds.role[trace->spans.kind[span]] != TSW_ROLE_APPLICATION)
            continue;
        TSW_TRY(visit(l, span, trace->launches.op_id[span]));
        const int64_t row = tsw_map_get(&l->owner_of, trace->launches.op_id[span]);
        if (row >= 0)
            TSW_TRY(visit(l, span, trace->operations.owner_id[row]));
    }
    return TSW_OK;
}

static tsw_status end_operation(const linker *l, int32_t span, uint64_t op_id) {
    const int64_t junction = tsw_map_get(&l->junction_of, op_id);
    if (junction < 0)
        return TSW_OK;
    const int32_t last = tsw_last_piece(l->graph, span);
    l->end_ns[junction] = tsw_max(l->end_ns[junction], tsw_piece_stop(l->graph, last));
    return tsw_graph_follow(l->graph, l->first_junction + (int32_t)junction, last);
}

static tsw_status end_barriers(const linker *l) {
    const tsw_dependences *edges = &l->graph->model->trace.dependences;
    for (size_t row = 0; row < edges->rows; row++) {
        const int64_t arrival = tsw_map_get(&l->junction_of, edges->source[row]);
        const int64_t barrier = tsw_map_get(&l->junction_of, edges->target[row]);
        if (edges->kind[row] != TSW_DEPENDENCE_ARRIVAL || barrier < 0)
            continue;
        l->end_ns[barrier] = tsw_max(l->end_ns[barrier], l->end_ns[arrival]);
        TSW_TRY(tsw_dag_add_edge(&l->graph->dag, l->first_junction + (int32_t)arrival, 0,
                                 l->first_junction + (int32_t)barrier));
    }
    return TSW_OK;
}

/* A point that was ready before its source had ended needs only some of that source's points, and
 * the log does not say which. */
static tsw_status add_inputs(const linker *l, int32_t span, uint64_t op_id) {
    const tsw_trace *trace = &l->graph->model->trace;
    const tsw_dependences *edges = &trace->dependences;
    const int64_t first = tsw_map_get(&l->first_input, op_id);
    if (first < 0 || trace->launches.precondition[span])
        return TSW_OK;
    for (size_t row = (size_t)first; row < edges->rows && edges->target[row] == op_id; row++) {
        const int64_t source = tsw_map_get(&l->junction_of, edges->source[row]);
        if (l->end_ns[source] <= trace->launches.ready_ns[span])
            TSW_TRY(tsw_dag_add_edge(&l->graph->dag, l->first_junction + (int32_t)source, 0,
                                     tsw_first_piece(l->graph, span)));
    }
    return TSW_OK;
}

tsw_status tsw_graph_link_dependences(tsw_run_graph *graph) {
    if (graph->model->trace.dependences.rows == 0)
        return TSW_OK;
    TSW_SCOPED(linker) l = {graph, .first_junction = (int32_t)graph->dag.vertices.rows};
    TSW_TRY(index_operations(&l));
    TSW_TRY(visit_tasks(&l, end_operation));
    TSW_TRY(end_barriers(&l));
    return visit_tasks(&l, add_inputs);
}
