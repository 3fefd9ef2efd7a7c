/* The forward pass. Real graphs are deep and narrow, so the vertices are taken one at a time, in
 * order, and it is the scenarios that run side by side: several to a thread, as the lanes of one
 * pass, which share the cost of reading the graph. */
#include "kernels/dag/dag.h"

#include "kernels/base/memory.h"
#include "kernels/base/parallel.h"

#include <string.h>

enum {
    MOST_LANES = 20,
    VERTICES_AHEAD = 6,
    /* A resource remembers this many busy periods, which bounds the cost of fitting a piece in.
     * Work that is ready before all of them finds it idle; that work is far ahead of the rest. */
    MOST_PERIODS = 32
};

typedef struct {
    int64_t begin_ns, end_ns;
} period;

/* When one resource is busy in one scenario, in order of time. It always has a period. */
typedef struct {
    size_t count;
    period busy[MOST_PERIODS];
} calendar;

/* Times are kept below this, whatever the factors. Recorded times stay below half of it. None can
 * sink without bound, since every vertex has the origin as an input. */
static int64_t bounded(int64_t ns) {
    return tsw_min(ns, 2 * TSW_TIME_LIMIT);
}

/* The period that holds `ready_ns`: a new, empty one if the resource is idle then. */
static size_t find_period(calendar *c, int64_t ready_ns) {
    size_t at = c->count;
    while (at > 0 && c->busy[at - 1].begin_ns > ready_ns)
        at--;
    if (at > 0 && c->busy[at - 1].end_ns >= ready_ns)
        return at - 1;
    for (size_t i = c->count++; i > at; i--)
        c->busy[i] = c->busy[i - 1];
    c->busy[at] = (period){ready_ns, ready_ns};
    return at;
}

/* Later periods that the piece runs into are joined to its own, so no time is given out twice. */
static int64_t reserve_earlier(calendar *c, int64_t ready_ns, int64_t ns) {
    period *own = &c->busy[find_period(c, ready_ns)];
    const int64_t taken_ns = own->end_ns;
    own->end_ns = bounded(taken_ns + ns);
    while (own + 1 < c->busy + c->count && own[1].begin_ns <= own->end_ns) {
        own->end_ns = bounded(own->end_ns + own[1].end_ns - own[1].begin_ns);
        c->count--;
        memmove(own + 1, own + 2, (size_t)(c->busy + c->count - (own + 1)) * sizeof *own);
    }
    return taken_ns;
}

/* Returns the first idle moment from `ready_ns` on, and takes `ns` of the resource's time there. */
static inline int64_t reserve(calendar *c, int64_t ready_ns, int64_t ns) {
    if (c->count == MOST_PERIODS) {
        c->count /= 2;
        memcpy(c->busy, c->busy + c->count, c->count * sizeof *c->busy);
    }
    const period last = c->busy[c->count - 1];
    if (ready_ns < last.begin_ns)
        return reserve_earlier(c, ready_ns, ns);
    /* Whether the piece has to queue is too irregular for a branch. */
    const int64_t taken_ns = tsw_max(ready_ns, last.end_ns);
    c->busy[c->count].begin_ns = ready_ns;
    c->count += ready_ns > last.end_ns;
    c->busy[c->count - 1].end_ns = bounded(taken_ns + ns);
    return taken_ns;
}

typedef struct {
    const tsw_dag *dag;
    size_t lanes;
    double *factors;     /* [class][lane] */
    uint32_t *changed;   /* by class: a bit for each lane whose factor is not 1 */
    int64_t *start_ns;   /* [slot][lane] */
    calendar *calendars; /* [resource][lane] */
} pass;

static void pass_release(pass *p) {
    tsw_free(p->factors);
    tsw_free(p->changed);
    tsw_free(p->start_ns);
    tsw_free(p->calendars);
}

static tsw_status pass_init(pass *p, const tsw_dag *dag, const double *factors, size_t lanes) {
    *p = (pass){dag,
                lanes,
                tsw_alloc(dag->class_count * lanes, sizeof *p->factors),
                tsw_alloc(dag->class_count, sizeof *p->changed),
                tsw_alloc(dag->slot_count * lanes, sizeof *p->start_ns),
                tsw_alloc(dag->resource_count * lanes, sizeof *p->calendars)};
    if (!p->factors || !p->changed || !p->start_ns || !p->calendars)
        return TSW_E_MEMORY;
    for (size_t lane = 0; lane < lanes; lane++) {
        for (size_t c = 0; c < dag->class_count; c++) {
            p->factors[c * lanes + lane] = factors[lane * dag->class_count + c];
            p->changed[c] |= (uint32_t)(p->factors[c * lanes + lane] != 1) << lane;
        }
    }
    for (size_t i = 0; i < dag->resource_count * lanes; i++)
        p->calendars[i] = (calendar){1, {{INT64_MIN, INT64_MIN}}};
    return TSW_OK;
}

/* Adds to each lane what its factor adds to the duration. Few lanes change any one class. */
static inline void add_changes(const pass *p, int64_t ns, int32_t of_class, int64_t *lane_ns) {
    const double *factors = p->factors + (size_t)of_class * p->lanes;
    for (uint32_t left = p->changed[of_class]; left; left &= left - 1) {
        const int lane = __builtin_ctz(left);
        lane_ns[lane] += tsw_dag_scale(ns, factors[lane]) - ns;
    }
}

/* The lanes that scale the edge are rare, so they are set aside and put right afterwards. */
static inline void take_input(const pass *p, int32_t edge, int64_t *restrict last_ns) {
    const int32_t from = p->dag->edges.from[edge], of_class = p->dag->vertices.work_class[from];
    const int64_t offset_ns = p->dag->edges.offset_ns[edge];
    const size_t lanes = p->lanes;
    const int64_t *from_ns = p->start_ns + p->dag->slot[from] * lanes;
    const double *factors = p->factors + (size_t)of_class * lanes;
    int64_t scaled_ns[MOST_LANES];
    for (uint32_t left = p->changed[of_class]; left; left &= left - 1) {
        const int lane = __builtin_ctz(left);
        scaled_ns[lane] =
            tsw_max(last_ns[lane], from_ns[lane] + tsw_dag_scale(offset_ns, factors[lane]));
    }
    for (size_t lane = 0; lane < lanes; lane++)
        last_ns[lane] = tsw_max(last_ns[lane], from_ns[lane] + offset_ns);
    for (uint32_t left = p->changed[of_class]; left; left &= left - 1)
        last_ns[__builtin_ctz(left)] = scaled_ns[__builtin_ctz(left)];
}

/* Returns the vertex's start in each lane. */
static inline const int64_t *start_vertex(const pass *p, uint32_t v) {
    const tsw_dag *dag = p->dag;
    const tsw_dag_vertices_row own = tsw_dag_vertices_get(&dag->vertices, v);
    const int64_t latency_ns = dag->latency_ns[v];
    const size_t lanes = p->lanes;
    int64_t input_ns[MOST_LANES], dispatch_ns[MOST_LANES], length_ns[MOST_LANES];
    for (size_t lane = 0; lane < MOST_LANES; lane++) {
        input_ns[lane] = dag->origin_ns;
        dispatch_ns[lane] = own.dispatch_ns;
        length_ns[lane] = own.length_ns;
    }
    for (int32_t e = own.first_input; e >= 0; e = dag->edges.next_input[e])
        take_input(p, e, input_ns);
    add_changes(p, latency_ns, own.latency_class, input_ns);
    add_changes(p, own.dispatch_ns, own.dispatch_class, dispatch_ns);
    int64_t *restrict start_ns = p->start_ns + dag->slot[v] * lanes;
    if (own.resource == TSW_DAG_NONE) {
        for (size_t lane = 0; lane < lanes; lane++)
            start_ns[lane] = bounded(bounded(input_ns[lane] + latency_ns) + dispatch_ns[lane]);
        return start_ns;
    }
    add_changes(p, own.length_ns, own.work_class, length_ns);
    calendar *calendars = p->calendars + (size_t)own.resource * lanes;
    for (size_t lane = 0; lane < lanes; lane++) {
        const int64_t taken_ns = reserve(&calendars[lane], bounded(input_ns[lane] + latency_ns),
                                         dispatch_ns[lane] + length_ns[lane]);
        start_ns[lane] = bounded(taken_ns + dispatch_ns[lane]);
    }
    return start_ns;
}

/* Neighbours in the order lie far apart in the columns, one stretch for each track. */
static inline void prefetch_vertex(const tsw_dag *dag, uint32_t v) {
    const int32_t edge = dag->vertices.first_input[v];
    __builtin_prefetch(&dag->vertices.length_ns[v]);
    __builtin_prefetch(&dag->vertices.dispatch_ns[v]);
    __builtin_prefetch(&dag->latency_ns[v]);
    if (edge >= 0) {
        __builtin_prefetch(&dag->edges.from[edge]);
        __builtin_prefetch(&dag->edges.next_input[edge]);
        __builtin_prefetch(&dag->edges.offset_ns[edge]);
    }
}

/* `first_lane_ns`, if not NULL, receives every vertex's start in the first lane. */
static tsw_status run_pass(const tsw_dag *dag, const double *factors, size_t lanes, int64_t *end_ns,
                           int64_t *first_lane_ns) {
    TSW_SCOPED(pass) p = {0};
    TSW_TRY(pass_init(&p, dag, factors, lanes));
    for (size_t i = 0; i < dag->vertices.rows; i++) {
        const uint32_t v = dag->order[i];
        if (i + VERTICES_AHEAD < dag->vertices.rows)
            prefetch_vertex(dag, dag->order[i + VERTICES_AHEAD]);
        const int64_t *start_ns = start_vertex(&p, v);
        if (first_lane_ns)
            first_lane_ns[v] = start_ns[0];
        if (v == (uint32_t)dag->end)
            memcpy(end_ns, start_ns, lanes * sizeof *end_ns);
        if (i % TSW_GRAIN == 0)
            TSW_TRY(tsw_check_cancel());
    }
    return TSW_OK;
}

tsw_status tsw_dag_replay(const tsw_dag *dag, const double *factors, int64_t *start_ns) {
    int64_t end_ns;
    return run_pass(dag, factors, 1, &end_ns, start_ns);
}

typedef struct {
    const tsw_dag *dag;
    const double *factors;
    int64_t *end_ns;
} scenarios;

static tsw_status predict_range(void *context, size_t begin, size_t end) {
    const scenarios *all = context;
    return run_pass(all->dag, all->factors + begin * all->dag->class_count, end - begin,
                    all->end_ns + begin, NULL);
}

// NOLINTNEXTLINE(readability-non-const-parameter): `end_ns` is written through `scenarios`
tsw_status tsw_dag_predict(const tsw_dag *dag, const double *factors, size_t scenario_count,
                           int64_t *end_ns) {
    if (scenario_count == 0)
        return TSW_OK;
    /* As few passes as the lanes allow, and equally many for each thread. */
    const size_t threads = (size_t)tsw_threads(), at_once = threads * MOST_LANES;
    const size_t passes = (scenario_count + at_once - 1) / at_once * threads;
    return tsw_parallel_ranges(scenario_count, (scenario_count + passes - 1) / passes,
                               predict_range, &(scenarios){dag, factors, end_ns});
}
