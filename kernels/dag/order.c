/* Puts the vertices in an order in which each follows its inputs, and the pieces of one resource
 * follow one another as recorded.
 *
 * The order of the recorded starts is nearly that, but times tie, junctions have none, and the
 * clocks of two nodes never quite agree. So the vertices are taken by start, and one that lacks an
 * input is put aside until that input has its place. What is still aside at the end lies on a cycle
 * or behind one. */
#include "kernels/dag/order.h"

#include "kernels/base/memory.h"
#include "kernels/base/parallel.h"
#include "kernels/base/sort.h"

enum { PLACED = -2 };

typedef struct {
    int32_t first_waiter; /* of the vertices put aside for this one; PLACED once it is */
    int32_t next_waiter;
    int32_t next_input; /* the edges before this one come from vertices that are placed */
    int32_t before;     /* on its resource, or TSW_DAG_NONE */
} progress;

typedef struct {
    tsw_dag *dag;
    progress *of;
    size_t placed;
    int32_t woken; /* a list, through next_waiter, of those whose missing input has come */
} ordering;

/* Junctions come last. Returns the number of pieces in *pieces. */
static tsw_status sort_by_start(const tsw_dag_vertices *vertices, uint32_t *by_start,
                                size_t *pieces) {
    TSW_OWNED int64_t *keys = tsw_alloc(vertices->rows, sizeof *keys);
    if (!keys)
        return TSW_E_MEMORY;
    size_t count = 0, first_junction = vertices->rows;
    for (uint32_t v = 0; v < vertices->rows; v++) {
        if (vertices->start_ns[v] == TSW_DAG_UNTIMED) {
            by_start[--first_junction] = v;
        } else {
            keys[count] = vertices->start_ns[v];
            by_start[count++] = v;
        }
    }
    *pieces = count;
    return tsw_sort_pairs(keys, by_start, count);
}

static bool is_placed(const ordering *work, int32_t v) {
    return work->of[v].first_waiter == PLACED;
}

static void place(ordering *work, int32_t v) {
    work->dag->order[work->placed++] = (uint32_t)v;
    for (int32_t waiter = work->of[v].first_waiter, next; waiter >= 0; waiter = next) {
        next = work->of[waiter].next_waiter;
        work->of[waiter].next_waiter = work->woken;
        work->woken = waiter;
    }
    work->of[v].first_waiter = PLACED;
}

/* A vertex that has to be placed before v, and is not; or TSW_DAG_NONE. */
static int32_t find_missing(const ordering *work, int32_t v) {
    const tsw_dag_edges *edges = &work->dag->edges;
    progress *own = &work->of[v];
    if (own->before >= 0 && !is_placed(work, own->before))
        return own->before;
    for (; own->next_input >= 0; own->next_input = edges->next_input[own->next_input])
        if (!is_placed(work, edges->from[own->next_input]))
            return edges->from[own->next_input];
    return TSW_DAG_NONE;
}

static void place_or_put_aside(ordering *work, int32_t v) {
    const int32_t missing = find_missing(work, v);
    if (missing == TSW_DAG_NONE) {
        place(work, v);
    } else {
        work->of[v].next_waiter = work->of[missing].first_waiter;
        work->of[missing].first_waiter = v;
    }
}

static void place_woken(ordering *work) {
    while (work->woken >= 0) {
        const int32_t v = work->woken;
        work->woken = work->of[v].next_waiter;
        if (!is_placed(work, v))
            place_or_put_aside(work, v);
    }
}

/* For the earliest vertex that is still aside, so the inputs that it lacks lie in its future. It
 * follows the piece before it instead, lest it be tied to its clock time. */
static void drop_missing_inputs(const ordering *work, int32_t v) {
    tsw_dag *dag = work->dag;
    const int32_t before = work->of[v].before;
    for (int32_t *link = &dag->vertices.first_input[v]; *link >= 0;) {
        const int32_t e = *link;
        if (is_placed(work, dag->edges.from[e])) {
            link = &dag->edges.next_input[e];
            continue;
        }
        dag->dropped_edges++;
        if (before == TSW_DAG_NONE) {
            *link = dag->edges.next_input[e];
        } else {
            dag->edges.from[e] = before;
            dag->edges.offset_ns[e] = dag->vertices.length_ns[before];
        }
    }
}

static void take(ordering *work, uint32_t v, int32_t *last_on_resource) {
    const int32_t resource = work->dag->vertices.resource[v];
    if (resource != TSW_DAG_NONE) {
        work->of[v].before = last_on_resource[resource];
        last_on_resource[resource] = (int32_t)v;
    }
    place_or_put_aside(work, (int32_t)v);
    place_woken(work);
}

tsw_status tsw_dag_find_order(tsw_dag *dag) {
    const size_t count = dag->vertices.rows;
    size_t pieces;
    TSW_OWNED uint32_t *by_start = tsw_alloc(count, sizeof *by_start);
    if (!by_start)
        return TSW_E_MEMORY;
    TSW_TRY(sort_by_start(&dag->vertices, by_start, &pieces));
    TSW_OWNED progress *of = tsw_alloc(count, sizeof *of);
    TSW_OWNED int32_t *last_on_resource = tsw_alloc(dag->resource_count, sizeof *last_on_resource);
    dag->order = tsw_alloc(count, sizeof *dag->order);
    if (!of || !last_on_resource || !dag->order)
        return TSW_E_MEMORY;
    for (size_t v = 0; v < count; v++)
        of[v] = (progress){TSW_DAG_NONE, TSW_DAG_NONE, dag->vertices.first_input[v], TSW_DAG_NONE};
    for (size_t resource = 0; resource < dag->resource_count; resource++)
        last_on_resource[resource] = TSW_DAG_NONE;
    ordering work = {dag, of, .woken = TSW_DAG_NONE};
    for (size_t i = pieces; i < count; i++)
        take(&work, by_start[i], last_on_resource);
    for (size_t i = 0; i < pieces; i++)
        take(&work, by_start[i], last_on_resource);
    for (size_t i = 0; work.placed < count; i++) {
        if (is_placed(&work, (int32_t)by_start[i]))
            continue;
        drop_missing_inputs(&work, (int32_t)by_start[i]);
        place(&work, (int32_t)by_start[i]);
        place_woken(&work);
    }
    return tsw_check_cancel();
}
