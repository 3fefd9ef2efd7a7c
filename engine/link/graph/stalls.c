/* Finds stalls: time in which a task stood still without logging a wait, as when Legion's profiler
 * holds a lock to look up a backtrace. Faster code would not shorten that time.
 *
 * A long call alone is no evidence, since it may have had more to do. But when long calls on one
 * node start apart and yet end together, one thing has held them all. Each is then cut to its usual
 * length, and the rest becomes latency of whatever follows it. */
#include "engine/link/graph/steps.h"
#include "kernels/base/sort.h"

#include <stdlib.h>

enum {
    /* Fewer calls have no usual length to speak of. */
    LEAST_CALLS = 5,
    /* How much longer than usual a long call is, and how much closer than their starts the ends of
     * two calls have to be. Calls of like work differ by far less. */
    MARGIN = 4
};

/* A stall holds up one call on each processor, so only the longest piece of a class is looked at.
 */
typedef struct {
    int64_t count;
    int32_t longest;
    int64_t usual_ns; /* the mean of the others */
    bool stalled;
} class_lengths;

typedef struct {
    const tsw_run_graph *graph;
    class_lengths *of_class;
} search;

static int32_t node_of(const tsw_run_graph *graph, uint32_t of_class) {
    return graph->model->trace.tracks.node[graph->classes.items[of_class].track];
}

static int compare_ends(const void *context, uint32_t a, uint32_t b) {
    const search *s = context;
    if (node_of(s->graph, a) != node_of(s->graph, b))
        return TSW_ORDER(node_of(s->graph, a), node_of(s->graph, b));
    return TSW_ORDER(tsw_piece_stop(s->graph, s->of_class[a].longest),
                     tsw_piece_stop(s->graph, s->of_class[b].longest));
}

/* Lists the application's classes whose longest piece is a long call, and returns their number. */
static size_t find_long_calls(const search *s, uint32_t *classes) {
    const tsw_run_graph *graph = s->graph;
    const tsw_dag_vertices *pieces = &graph->dag.vertices;
    for (int32_t piece = 0; (size_t)piece < graph->span_of_piece.count; piece++) {
        class_lengths *own = &s->of_class[pieces->work_class[piece]];
        if (own->count++ == 0 || pieces->length_ns[piece] > pieces->length_ns[own->longest])
            own->longest = piece;
    }
    size_t count = 0;
    for (uint32_t c = TSW_FIRST_WORK_CLASS; c < graph->classes.count; c++) {
        const tsw_work_class *work = &graph->classes.items[c];
        class_lengths *own = &s->of_class[c];
        if (own->count < LEAST_CALLS || !tsw_is_application_class(graph, c))
            continue;
        const int64_t longest_ns = pieces->length_ns[own->longest];
        own->usual_ns = (work->running_ns - longest_ns) / (own->count - 1);
        if (longest_ns / MARGIN > own->usual_ns)
            classes[count++] = c;
    }
    return count;
}

/* `a` does not end after `b`. */
static bool were_held_together(const search *s, uint32_t a, uint32_t b) {
    const tsw_run_graph *graph = s->graph;
    const int64_t *start_ns = graph->dag.vertices.start_ns;
    const int32_t first = s->of_class[a].longest, second = s->of_class[b].longest;
    const int64_t starts_apart_ns = llabs(start_ns[first] - start_ns[second]);
    const int64_t ends_apart_ns = tsw_piece_stop(graph, second) - tsw_piece_stop(graph, first);
    /* Calls of very different lengths would pass the test by chance. */
    const int64_t usual_ns = tsw_min(s->of_class[a].usual_ns, s->of_class[b].usual_ns);
    return node_of(graph, a) == node_of(graph, b) &&
           graph->classes.items[a].track != graph->classes.items[b].track &&
           ends_apart_ns < tsw_min(starts_apart_ns, usual_ns) / MARGIN;
}

static void cut_short(tsw_run_graph *graph, int32_t piece, int64_t length_ns) {
    const tsw_dag_vertices *pieces = &graph->dag.vertices;
    const int64_t stall_ns = pieces->length_ns[piece] - length_ns;
    graph->classes.items[pieces->work_class[piece]].running_ns -= stall_ns;
    graph->stalled_ns = tsw_add(graph->stalled_ns, stall_ns);
    pieces->length_ns[piece] = length_ns;
    if (piece < tsw_last_piece(graph, graph->span_of_piece.items[piece]))
        graph->dag.edges.offset_ns[pieces->first_input[piece + 1]] = length_ns;
}

tsw_status tsw_graph_remove_stalls(tsw_run_graph *graph) {
    if (graph->model->trace.launches.rows == 0)
        return TSW_OK; /* threads that end together have mostly met at a barrier */
    TSW_OWNED class_lengths *of_class = tsw_alloc(graph->classes.count, sizeof *of_class);
    TSW_OWNED uint32_t *classes = tsw_alloc(graph->classes.count, sizeof *classes);
    if (!of_class || !classes)
        return TSW_E_MEMORY;
    const search s = {graph, of_class};
    const size_t count = find_long_calls(&s, classes);
    TSW_TRY(tsw_sort_order(classes, count, compare_ends, &s));
    for (size_t i = 1; i < count; i++)
        if (were_held_together(&s, classes[i - 1], classes[i]))
            of_class[classes[i - 1]].stalled = of_class[classes[i]].stalled = true;
    for (size_t i = 0; i < count; i++)
        if (of_class[classes[i]].stalled)
            cut_short(graph, of_class[classes[i]].longest, of_class[classes[i]].usual_ns);
    return TSW_OK;
}
