/* The forward pass. Real graphs are deep and narrow, so the vertices are taken one at a time, in
 * order, and it is the scenarios that run side by side: several to a thread, as the lanes of one
 * pass, which share the cost of reading the graph. */
#include "kernels/dag/dag.h"

#include "kernels/base/memory.h"
#include "kernels/base/parallel.h"

#include <string.h>

enum {
    MOST_LANES = 20,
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

/* Times are kept below this, whatever the factors. Recorded times stay below half of it. */
static int64_t bounded(int64_t ns) {
    return tsw_clamp(ns, -2 * TSW_TIME_LIMIT, 2 * TSW_TIME_LIMIT);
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

static inline void find_last_input(const pass *p, uint32_t v, int64_t *restrict last_ns) {
    const tsw_dag *dag = p->dag;
    const size_t lanes = p->lanes;
    for (size_t lane = 0; lane < lanes; lane++)
        last_ns[lane] = dag->origin_ns;
    for (int32_t e = dag->vertices.first_input[v]; e >= 0; e = dag->edges.next_input[e]) {
        const int32_t from = dag->edges.from[e];
        const int64_t offset_ns = dag->edges.offset_ns[e];
        const int64_t *from_ns = p->start_ns + dag->slot[from] * lanes;
        int64_t input_ns[MOST_LANES];
        for (size_t lane = 0; lane < lanes; lane++)
            input_ns[lane] = from_ns[lane] + offset_ns;
        add_changes(p, offset_ns, dag->vertices.work_class[from], input_ns);
        for (size_t lane = 0; lane < lanes; lane++)
            last_ns[lane] = tsw_max(last_ns[lane], input_ns[lane]);
    }
}

/* Returns the vertex's start in each lane. */
static inline const int64_t *start_vertex(const pass *p, uint32_t v) {
    const tsw_dag_vertices_row own = tsw_dag_vertices_get(&p->dag->vertices, v);
    const size_t lanes = p->lanes;
    int64_t ready_ns[MOST_LANES], more_dispatch_ns[MOST_LANES] = {0},
                                  more_length_ns[MOST_LANES] = {0};
    find_last_input(p, v, ready_ns);
    add_changes(p, own.latency_ns, own.latency_class, ready_ns);
    add_changes(p, own.dispatch_ns, own.dispatch_class, more_dispatch_ns);
    add_changes(p, own.length_ns, own.work_class, more_length_ns);
    int64_t *start_ns = p->start_ns + p->dag->slot[v] * lanes;
    for (size_t lane = 0; lane < lanes; lane++) {
        const int64_t dispatch_ns = own.dispatch_ns + more_dispatch_ns[lane];
        int64_t taken_ns = bounded(ready_ns[lane] + own.latency_ns);
        if (own.resource != TSW_DAG_NONE)
            taken_ns = reserve(&p->calendars[(size_t)own.resource * lanes + lane], taken_ns,
                               dispatch_ns + own.length_ns + more_length_ns[lane]);
        start_ns[lane] = bounded(taken_ns + dispatch_ns);
    }
    return start_ns;
}

/* `first_lane_ns`, if not NULL, receives every vertex's start in the first lane. */
static tsw_status run_pass(const tsw_dag *dag, const double *factors, size_t lanes, int64_t *end_ns,
                           int64_t *first_lane_ns) {
    TSW_SCOPED(pass) p = {0};
    TSW_TRY(pass_init(&p, dag, factors, lanes));
    for (size_t i = 0; i < dag->vertices.rows; i++) {
        const uint32_t v = dag->order[i];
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
