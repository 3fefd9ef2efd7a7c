/* The cells and edges of kernels/dag/events.h, for events.c and events_settle.c. */
#ifndef TSW_KERNELS_DAG_EVENTS_CELL_H
#define TSW_KERNELS_DAG_EVENTS_CELL_H

#include "kernels/dag/events.h"

/* A cell's `control`: these flags, plus INPUT for each input that it still lacks. Its answer is
 * changed only under LOCKED, and read by others only once it lacks nothing. */
enum {
    TSW_CELL_IS_LOCKED = 1,
    TSW_CELL_IS_PRODUCED = 2,
    TSW_CELL_IS_PARTIAL = 4,
    TSW_CELL_IS_FIRST_WINS = 8,
    TSW_CELL_IS_WORK = 16,
    TSW_CELL_ONE_INPUT = 32
};

/* `origin` is 0 for no answer, or counts from 1 through the work, the rows and the ghosts. */
typedef struct tsw_event_cell {
    int64_t ns;
    uint32_t origin;
    _Atomic uint32_t control;
} tsw_event_cell;

typedef struct {
    uint32_t to;
    uint32_t from : 31;
    uint32_t optional : 1; /* nothing is amiss if `from` is unknown */
} tsw_event_edge;

typedef struct tsw_event_edge_list {
    TSW_VEC(tsw_event_edge) edges;
} tsw_event_edge_list;

typedef struct {
    int64_t ns;
    uint32_t origin;
} tsw_origin;

/* `how` and `source` for an origin other than 0. */
static inline tsw_firing tsw_origin_firing(const tsw_event_graph *graph, tsw_origin of) {
    size_t at = of.origin - 1;
    if (at < graph->work_count)
        return (tsw_firing){of.ns, of.ns, (uint64_t)graph->first_work + at, TSW_FIRED_FINISHED};
    at -= graph->work_count;
    if (at >= graph->row_count)
        return graph->answers[at - graph->row_count];
    if (!graph->issuer[at] && at > 0 && graph->event[at - 1] == graph->event[at] &&
        graph->kind[at] == graph->effect_kind)
        return (tsw_firing){of.ns, graph->performed_ns[at - 1], graph->issuer[at - 1],
                            TSW_FIRED_ISSUED};
    return (tsw_firing){of.ns, of.ns, graph->issuer[at], TSW_FIRED_ISSUED};
}

/* The later of two answers, or the earlier. An issuer counts as later than work that ties. */
static inline tsw_origin tsw_origin_choose(const tsw_event_graph *graph, tsw_origin a, tsw_origin b,
                                           bool later) {
    if (!a.origin || !b.origin)
        return a.origin ? a : b;
    bool a_later = a.ns > b.ns;
    if (a.ns == b.ns && a.origin != b.origin) {
        const tsw_firing x = tsw_origin_firing(graph, a), y = tsw_origin_firing(graph, b);
        a_later = x.how != y.how ? x.how > y.how : x.source > y.source;
    }
    return a_later == later ? a : b;
}

/* Returns the control word as it was. The lock is held for a few instructions. */
static inline uint32_t tsw_cell_lock(tsw_event_cell *cell) {
    for (;;) {
        uint32_t control = atomic_load_explicit(&cell->control, memory_order_relaxed) &
                           ~(uint32_t)TSW_CELL_IS_LOCKED;
        if (atomic_compare_exchange_weak_explicit(&cell->control, &control,
                                                  control | TSW_CELL_IS_LOCKED,
                                                  memory_order_acquire, memory_order_relaxed))
            return control;
    }
}

/* Folds an answer into a locked cell, and unlocks it. */
static inline void tsw_cell_update(const tsw_event_graph *graph, tsw_event_cell *cell,
                                   tsw_origin answer, uint32_t control) {
    answer = tsw_origin_choose(graph, (tsw_origin){cell->ns, cell->origin}, answer,
                               !(control & TSW_CELL_IS_FIRST_WINS));
    cell->ns = answer.ns;
    cell->origin = answer.origin;
    atomic_store_explicit(&cell->control, control, memory_order_release);
}

#endif
