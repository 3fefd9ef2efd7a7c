/* Seals a graph: has its vertices put in order, and takes its delays from the recorded times. */
#include "kernels/dag/dag.h"

#include "kernels/base/memory.h"
#include "kernels/base/parallel.h"
#include "kernels/dag/order.h"

TSW_DEFINE_TABLE(dag_vertices, TSW_DAG_VERTICES, "dag_vertices", TSW_SPLIT, "")
TSW_DEFINE_TABLE(dag_edges, TSW_DAG_EDGES, "dag_edges", TSW_SPLIT, "")

void tsw_dag_init(tsw_dag *dag, int64_t origin_ns) {
    *dag = (tsw_dag){TSW_EMPTY_TABLE(dag_vertices), TSW_EMPTY_TABLE(dag_edges), .class_count = 1,
                     .origin_ns = origin_ns};
}

void tsw_dag_release(tsw_dag *dag) {
    if (dag->vertices.info) {
        tsw_table_release(&dag->vertices.table);
        tsw_table_release(&dag->edges.table);
    }
    tsw_free(dag->latency_ns);
    tsw_free(dag->order);
    tsw_free(dag->slot);
    *dag = (tsw_dag){0};
}

tsw_status tsw_dag_add_junction(tsw_dag *dag, int32_t *vertex) {
    *vertex = (int32_t)dag->vertices.rows;
    return tsw_dag_vertices_push(&dag->vertices,
                                 (tsw_dag_vertices_row){TSW_DAG_UNTIMED, .resource = TSW_DAG_NONE,
                                                        .first_input = TSW_DAG_NONE});
}

/* Going backwards, a vertex takes a slot at its last use, and gives it up where it is computed.
 * Those that nothing uses share slot 0. */
static tsw_status assign_slots(tsw_dag *dag) {
    const tsw_dag_edges *edges = &dag->edges;
    TSW_LOCAL_VEC(uint32_t, unused);
    uint32_t *slot = dag->slot = tsw_alloc(dag->vertices.rows, sizeof *dag->slot);
    if (!slot)
        return TSW_E_MEMORY;
    uint32_t count = 1;
    for (size_t i = dag->vertices.rows; i-- > 0;) {
        const uint32_t v = dag->order[i];
        if (slot[v])
            TSW_TRY(TSW_PUSH(&unused, slot[v]));
        for (int32_t e = dag->vertices.first_input[v]; e >= 0; e = edges->next_input[e])
            if (!slot[edges->from[e]])
                slot[edges->from[e]] = unused.count ? unused.items[--unused.count] : count++;
    }
    dag->slot_count = count;
    return TSW_OK;
}

static void fill(int64_t *times, size_t count, int64_t ns) {
    for (size_t i = 0; i < count; i++)
        times[i] = ns;
}

static void drop_overlaps(const tsw_dag *dag, int64_t *free_ns) {
    const tsw_dag_vertices *vertices = &dag->vertices;
    fill(free_ns, dag->resource_count, INT64_MIN);
    for (size_t i = 0; i < vertices->rows; i++) {
        const uint32_t v = dag->order[i];
        const int32_t resource = vertices->resource[v];
        if (resource == TSW_DAG_NONE)
            continue;
        if (vertices->start_ns[v] < free_ns[resource])
            vertices->resource[v] = TSW_DAG_NONE;
        else
            free_ns[resource] = vertices->start_ns[v] + vertices->length_ns[v];
    }
}

/* For each piece on a resource: since when it, or any that ran there after it, had been ready. */
static void find_demand(const tsw_dag *dag, int64_t *earliest_ns, int64_t *wanted_since_ns) {
    const tsw_dag_vertices *vertices = &dag->vertices;
    fill(earliest_ns, dag->resource_count, INT64_MAX);
    for (size_t i = vertices->rows; i-- > 0;) {
        const uint32_t v = dag->order[i];
        const int32_t resource = vertices->resource[v];
        if (resource == TSW_DAG_NONE)
            continue;
        const int64_t ready_ns = vertices->start_ns[v] - vertices->dispatch_ns[v];
        wanted_since_ns[v] = earliest_ns[resource] = tsw_min(earliest_ns[resource], ready_ns);
    }
}

/* Where clocks disagree, an input seems to come after the vertex was ready. Its edge is made to
 * leave that much earlier. Returns the time of the last input. */
static int64_t fit_inputs(const tsw_dag *dag, int32_t v, int64_t ready_ns) {
    const tsw_dag_edges *edges = &dag->edges;
    int64_t last_ns = dag->origin_ns;
    for (int32_t e = dag->vertices.first_input[v]; e >= 0; e = edges->next_input[e]) {
        const int64_t from_ns = dag->vertices.start_ns[edges->from[e]];
        if (from_ns + edges->offset_ns[e] > ready_ns)
            edges->offset_ns[e] = ready_ns - from_ns;
        last_ns = tsw_max(last_ns, from_ns + edges->offset_ns[e]);
    }
    return last_ns;
}

/* A replay leaves no resource idle while something is ready for it, but a real scheduler does. That
 * idle time is counted as dispatch time of the piece that ran next, and taken off its latency. */
static void set_delays(const tsw_dag *dag, int32_t v, int64_t wanted_since_ns, int64_t *free_ns) {
    const tsw_dag_vertices *vertices = &dag->vertices;
    if (vertices->start_ns[v] == TSW_DAG_UNTIMED) {
        vertices->start_ns[v] = fit_inputs(dag, v, INT64_MAX);
        return;
    }
    int64_t ready_ns = vertices->start_ns[v] - vertices->dispatch_ns[v];
    const int64_t input_ns = fit_inputs(dag, v, ready_ns);
    const int32_t resource = vertices->resource[v];
    if (resource != TSW_DAG_NONE) {
        const int64_t taken_ns = tsw_max(free_ns[resource], wanted_since_ns);
        ready_ns = tsw_min(ready_ns, taken_ns);
        vertices->dispatch_ns[v] = vertices->start_ns[v] - taken_ns;
        free_ns[resource] = vertices->start_ns[v] + vertices->length_ns[v];
    }
    dag->latency_ns[v] = ready_ns - input_ns;
    if (ready_ns < input_ns) /* it must shrink with the dispatch time that makes up for it */
        vertices->latency_class[v] = vertices->dispatch_class[v];
}

static tsw_status find_delays(tsw_dag *dag) {
    TSW_OWNED int64_t *resource_ns = tsw_alloc(dag->resource_count, sizeof *resource_ns);
    dag->latency_ns = tsw_alloc(dag->vertices.rows, sizeof *dag->latency_ns);
    if (!resource_ns || !dag->latency_ns)
        return TSW_E_MEMORY;
    /* Each entry is read once, just before that vertex gets its latency. */
    int64_t *wanted_since_ns = dag->latency_ns;
    drop_overlaps(dag, resource_ns);
    find_demand(dag, resource_ns, wanted_since_ns);
    fill(resource_ns, dag->resource_count, INT64_MIN);
    for (size_t i = 0; i < dag->vertices.rows; i++)
        set_delays(dag, (int32_t)dag->order[i], wanted_since_ns[dag->order[i]], resource_ns);
    return TSW_OK;
}

static tsw_status finish_part(void *dag, size_t part) {
    return part == 0 ? find_delays(dag) : assign_slots(dag);
}

tsw_status tsw_dag_seal(tsw_dag *dag) {
    TSW_TRY(tsw_dag_find_order(dag));
    return tsw_parallel_for(2, finish_part, dag);
}
