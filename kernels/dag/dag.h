/* A run as a directed acyclic graph, and the passes that replay it.
 *
 * A vertex is a piece of work that runs without a break, or a junction, which takes no time and
 * only joins edges. An edge leaves a piece at an offset from its start. A vertex is
 *
 *     ready    at the last of its inputs, plus its latency;
 *     started  once it is ready and its resource is free, plus its dispatch time.
 *
 * Every duration has a class, and a scenario gives each class a factor. Latencies and dispatch
 * times are taken from the recorded times, so that factors of 1 give those times again exactly.
 *
 * A resource runs one piece at a time, but keeps no order: a piece may use time that was left idle
 * before the pieces recorded ahead of it. An order that must hold is stated with edges.
 *
 * Add vertices and edges, then seal the graph. A sealed graph is only read, from any thread. */
#ifndef TSW_KERNELS_DAG_DAG_H
#define TSW_KERNELS_DAG_DAG_H

#include "kernels/base/numbers.h"
#include "kernels/table/table.h"

enum { TSW_DAG_NONE = -1 };
/* The class whose factor is 1 in every scenario. */
enum { TSW_DAG_FIXED = 0 };
/* The start_ns of a junction, until sealing gives it the time of its last input. */
#define TSW_DAG_UNTIMED INT64_MIN

// clang-format off
#define TSW_DAG_VERTICES(C)                                                                    \
    C(I64, start_ns, ANY, "ns", "As recorded")                                                 \
    C(I64, length_ns, ANY, "ns", "How long it ran")                                            \
    C(I64, dispatch_ns, ANY, "ns",                                                             \
      "From ready to start; sealing takes off the time in which the resource was held")        \
    C(I32, work_class, ANY, "", "Of length_ns, and of the offsets of the edges that leave it") \
    C(U8, latency_class, ANY, "", "")                                                          \
    C(U8, dispatch_class, ANY, "", "")                                                         \
    C(I32, resource, ANY, "", "Or TSW_DAG_NONE")                                               \
    C(I32, first_input, ANY, "", "An edge, or TSW_DAG_NONE")

#define TSW_DAG_EDGES(C)                                                                       \
    C(I32, from, ANY, "", "A vertex")                                                          \
    C(I32, next_input, ANY, "", "The next edge to the same vertex, or TSW_DAG_NONE")           \
    C(I64, offset_ns, ANY, "ns", "Into `from`; at most its length")
// clang-format on
TSW_DECLARE_TABLE(dag_vertices, TSW_DAG_VERTICES)
TSW_DECLARE_TABLE(dag_edges, TSW_DAG_EDGES)

/* A zeroed one is safe to release. */
typedef struct {
    tsw_dag_vertices vertices;
    tsw_dag_edges edges;
    size_t class_count, resource_count;
    int64_t origin_ns; /* the input that every vertex has */
    int32_t end;       /* the vertex whose start is the end of the run */

    /* Set by sealing. */
    int64_t *latency_ns; /* by vertex: from its last input until it was ready */
    uint32_t *order;     /* each vertex after its inputs, and otherwise by recorded start */
    /* Where a pass keeps a vertex's time until its last use. Few are in use at once, so the times
     * of many scenarios fit in the cache. */
    uint32_t *slot;
    size_t slot_count;
    size_t dropped_edges; /* those that closed a cycle */
} tsw_dag;

void tsw_dag_init(tsw_dag *dag, int64_t origin_ns);
void tsw_dag_release(tsw_dag *dag);

tsw_status tsw_dag_add_junction(tsw_dag *dag, int32_t *vertex);

static inline tsw_status tsw_dag_add_edge(tsw_dag *dag, int32_t from, int64_t offset_ns,
                                          int32_t to) {
    const tsw_dag_edges_row edge = {from, dag->vertices.first_input[to], offset_ns};
    TSW_TRY(tsw_dag_edges_push(&dag->edges, edge));
    dag->vertices.first_input[to] = (int32_t)dag->edges.rows - 1;
    return TSW_OK;
}

/* Takes any graph. An edge that closes a cycle is dropped, one that leads back in time is made to
 * leave earlier, and a piece that overlaps an earlier one on its resource is taken off that. */
tsw_status tsw_dag_seal(tsw_dag *dag);

/* The forward pass, for many scenarios side by side. factors[s * class_count + c] is the factor of
 * class c in scenario s, and end_ns[s] receives the time at which that run ends. */
tsw_status tsw_dag_predict(const tsw_dag *dag, const double *factors, size_t scenario_count,
                           int64_t *end_ns);
/* The forward pass for one scenario; start_ns receives the start of every vertex. */
tsw_status tsw_dag_replay(const tsw_dag *dag, const double *factors, int64_t *start_ns);

/* When everything happens: as recorded, or as replayed with the factors. */
typedef struct {
    const int64_t *start_ns;
    const double *factors; /* NULL: all are 1 */
} tsw_dag_schedule;

/* The backward pass: by how much each vertex could start later before the run ends later. Time in
 * the queue of a resource is taken to stay as it is. */
tsw_status tsw_dag_slack(const tsw_dag *dag, tsw_dag_schedule schedule, int64_t *slack_ns);

/* Exact for a factor of 1, and bounded so that the sums of a pass cannot overflow. */
static inline int64_t tsw_dag_scale(int64_t ns, double factor) {
    if (factor == 1)
        return ns;
    const double scaled = (double)ns * factor, limit = (double)TSW_TIME_LIMIT;
    if (scaled < -limit)
        return -TSW_TIME_LIMIT;
    return scaled > limit ? TSW_TIME_LIMIT : (int64_t)scaled;
}

static inline int64_t tsw_dag_duration(tsw_dag_schedule schedule, int64_t ns, int32_t of_class) {
    return schedule.factors ? tsw_dag_scale(ns, schedule.factors[of_class]) : ns;
}

/* The time at `offset_ns`, as recorded, into a vertex. */
static inline int64_t tsw_dag_time(const tsw_dag *dag, tsw_dag_schedule schedule, int32_t vertex,
                                   int64_t offset_ns) {
    return schedule.start_ns[vertex] +
           tsw_dag_duration(schedule, offset_ns, dag->vertices.work_class[vertex]);
}

typedef struct {
    int64_t ns;
    int32_t edge; /* TSW_DAG_NONE if nothing came after the origin */
} tsw_dag_arrival;

/* The input that came last; of several that tie, the one that was added last. */
static inline tsw_dag_arrival tsw_dag_last_input(const tsw_dag *dag, tsw_dag_schedule schedule,
                                                 int32_t vertex) {
    const tsw_dag_edges *edges = &dag->edges;
    tsw_dag_arrival last = {dag->origin_ns, TSW_DAG_NONE};
    for (int32_t e = dag->vertices.first_input[vertex]; e >= 0; e = edges->next_input[e]) {
        const int64_t ns = tsw_dag_time(dag, schedule, edges->from[e], edges->offset_ns[e]);
        if (ns > last.ns)
            last = (tsw_dag_arrival){ns, e};
    }
    return last;
}

#endif
