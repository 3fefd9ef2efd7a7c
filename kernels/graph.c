#include "kernels/graph.h"

#include "kernels/parallel.h"

#define RELAXED memory_order_relaxed

/* An event's state is its origin shifted left, with `partial` in the low bit. An origin is one of
 * these, or from FIRST_ORIGIN on a work row, then an event row, then an entry of `others`. */
enum { UNEVALUATED, NEVER_WAITED, UNKNOWN, CYCLIC, PENDING, FIRST_ORIGIN };
enum { MAX_GENERATION = (1 << 20) - 1 };
#define STATE(origin) ((uint32_t)(origin) << 1)

typedef struct tsw_graph_frame {
    uint32_t head;   /* the event's first row */
    uint32_t row;    /* 1 + the row to take next; 0 at the end */
    uint32_t earliest; /* a state, of the inputs of which the first wins; 0 if none so far */
    uint32_t latest;   /* the same, of the other inputs and the issuers */
    bool partial, pending, took_previous;
} frame;

typedef struct {
    tsw_graph *graph;
    const uint8_t *skip_work;
} indexing;

static tsw_status index_work(void *context, size_t begin, size_t end) {
    const indexing *work = context;
    tsw_graph *graph = work->graph;
    int64_t repeats = 0;
    for (size_t row = begin; row < end; row++) {
        if (!graph->work_event[row] || (work->skip_work && work->skip_work[row]))
            continue;
        _Atomic uint32_t *head = &graph->head[tsw_idset_find(&graph->ids, graph->work_event[row])];
        uint32_t held = 0;
        while (!atomic_compare_exchange_strong(head, &held, (uint32_t)row + 1) && held > row + 1)
            ;
        repeats += held != 0;
    }
    graph->repeated_work += repeats;
    return TSW_OK;
}

/* An event that is some work's is explained by that work, whatever else is logged of it. */
static tsw_status index_rows(void *context, size_t begin, size_t end) {
    const tsw_graph *graph = ((const indexing *)context)->graph;
    for (size_t row = begin; row < end; row++) {
        const int64_t id = graph->event[row] ? tsw_idset_find(&graph->ids, graph->event[row]) : -1;
        if (id < 0 || atomic_load_explicit(&graph->head[id], RELAXED) - 1 < graph->work_count)
            continue;
        const uint32_t earlier = atomic_exchange_explicit(&graph->head[id], (uint32_t)(1 + graph->work_count + row), RELAXED);
        graph->next[row] = earlier ? earlier - (uint32_t)graph->work_count : 0;
    }
    return TSW_OK;
}

tsw_status tsw_graph_index(tsw_graph *graph, const uint8_t *skip_work) {
    /* This leaves a quarter of the origins for `others`. */
    if (graph->work_count + graph->row_count > (size_t)3 << 29)
        return TSW_FAIL(TSW_E_INPUT, "the event graph is too large for one process; select fewer nodes with --nodes, or spread them with tracesweep-mpi");
    const tsw_id_list lists[] = {{graph->work_event, graph->work_count}, {graph->event, graph->row_count}};
    TSW_TRY(tsw_idset_build(&graph->ids, lists, TSW_COUNT(lists)));
    graph->head = tsw_alloc(graph->ids.count, sizeof *graph->head);
    graph->next = tsw_alloc(graph->row_count, sizeof *graph->next);
    graph->state = tsw_alloc(graph->row_count, sizeof *graph->state);
    if (!graph->head || !graph->next || !graph->state)
        return TSW_E_MEMORY;
    indexing work = {graph, skip_work};
    TSW_TRY(tsw_parallel_ranges(graph->work_count, TSW_GRAIN, index_work, &work));
    return tsw_parallel_ranges(graph->row_count, TSW_GRAIN, index_rows, &work);
}

static inline uint32_t head_of(const tsw_graph *graph, uint64_t event) {
    const int64_t id = tsw_idset_find(&graph->ids, event);
    return id < 0 ? 0 : atomic_load_explicit(&graph->head[id], RELAXED);
}

int64_t tsw_graph_work(const tsw_graph *graph, uint64_t event) {
    const uint32_t head = head_of(graph, event);
    return head <= graph->work_count ? (int64_t)head - 1 : -1;
}

static inline tsw_firing firing_of(const tsw_graph *graph, uint32_t state) {
    static const uint8_t without_source[] = {[NEVER_WAITED] = TSW_FIRED_NEVER_WAITED, [UNKNOWN] = TSW_FIRED_UNKNOWN,
                                             [CYCLIC] = TSW_FIRED_CYCLIC, [PENDING] = TSW_FIRED_PENDING};
    if (state < STATE(FIRST_ORIGIN))
        return (tsw_firing){.how = without_source[state >> 1]};
    size_t at = (state >> 1) - FIRST_ORIGIN;
    if (at < graph->work_count)
        return (tsw_firing){graph->work_stop_ns[at], (uint64_t)graph->first_work + at, TSW_FIRED_FINISHED, state & 1};
    at -= graph->work_count;
    if (at < graph->row_count)
        return (tsw_firing){graph->performed_ns[at], graph->issuer[at], TSW_FIRED_ISSUED, state & 1};
    tsw_firing other = graph->others[at - graph->row_count];
    other.partial = state & 1;
    return other;
}

/* The event's state; if that is UNEVALUATED, *row is its first row. */
static inline uint32_t look_up(const tsw_graph *graph, uint64_t event, uint32_t *row) {
    const int64_t other = graph->elsewhere ? graph->elsewhere(graph->context, event) : -1;
    if (other == TSW_GRAPH_PENDING)
        return STATE(PENDING);
    if (other >= 0) {
        static const uint8_t origins[] = {[TSW_FIRED_NEVER_WAITED] = NEVER_WAITED, [TSW_FIRED_UNKNOWN] = UNKNOWN,
                                          [TSW_FIRED_CYCLIC] = CYCLIC, [TSW_FIRED_PENDING] = PENDING};
        const tsw_firing *firing = &graph->others[other];
        return origins[firing->how] ? STATE(origins[firing->how])
                                    : STATE(FIRST_ORIGIN + graph->work_count + graph->row_count + (size_t)other) | firing->partial;
    }
    const uint32_t head = head_of(graph, event);
    if (head <= graph->work_count)
        return head ? STATE(FIRST_ORIGIN + head - 1) : STATE(UNKNOWN);
    *row = head - 1 - (uint32_t)graph->work_count;
    return atomic_load_explicit(&graph->state[*row], RELAXED);
}

/* The later of two states with sources, or the earlier; 0 is neither. An issuer wins a tie. */
static inline uint32_t choose(const tsw_graph *graph, uint32_t a, uint32_t b, bool later) {
    if (!a || !b)
        return a | b;
    const tsw_firing x = firing_of(graph, a), y = firing_of(graph, b);
    const bool a_later = x.ns != y.ns ? x.ns > y.ns : x.how != y.how ? x.how > y.how : x.source > y.source;
    return a_later == later ? a : b;
}

static inline void take_input(const tsw_graph *graph, frame *top, uint32_t state, bool later) {
    top->pending |= state == STATE(PENDING);
    top->partial |= state == STATE(UNKNOWN) || state & 1;
    uint32_t *best = later ? &top->latest : &top->earliest;
    if (state >= STATE(FIRST_ORIGIN))
        *best = choose(graph, *best, state & ~1u, later);
}

static inline uint32_t conclude(const tsw_graph *graph, const frame *top) {
    const uint32_t winner = choose(graph, top->earliest, top->latest, true);
    if (top->pending)
        return STATE(PENDING);
    return winner ? winner | top->partial : STATE(top->partial ? UNKNOWN : NEVER_WAITED);
}

/* Takes the top event's inputs in turn. Returns UNEVALUATED with an input's *row if that must come
 * first, and otherwise the event's state. */
static inline uint32_t proceed(const tsw_graph *graph, frame *top, uint32_t *row) {
    for (; top->row; top->row = graph->next[top->row - 1]) {
        const uint32_t at = top->row - 1;
        if (graph->kind[at] == graph->barrier_kind && !top->took_previous && (graph->event[at] & MAX_GENERATION) > 1) {
            const uint32_t state = look_up(graph, graph->event[at] - 1, row);
            if (state == UNEVALUATED || state == STATE(CYCLIC))
                return state;
            top->took_previous = true;
            /* Only the generations that some node used are logged. */
            if (state != STATE(UNKNOWN))
                take_input(graph, top, state & ~1u, true);
        }
        if (graph->precondition[at]) {
            const uint32_t state = look_up(graph, graph->precondition[at], row);
            if (state == UNEVALUATED || state == STATE(CYCLIC))
                return state;
            take_input(graph, top, state, graph->kind[at] != graph->first_wins_kind);
        }
        if (graph->issuer[at] || graph->performed_ns[at])
            top->latest = choose(graph, top->latest, STATE(FIRST_ORIGIN + graph->work_count + at), true);
    }
    return conclude(graph, top);
}

/* A descent into a cycle repeats itself, so it meets the frame at the last power of two again. */
static bool closes_cycle(const tsw_graph_walk *walk, uint32_t row) {
    const size_t mark = (size_t)1 << (63 - __builtin_clzll(walk->frames.count));
    return walk->frames.items[mark - 1].head == row;
}

tsw_status tsw_graph_fire(const tsw_graph *graph, tsw_graph_walk *walk, uint64_t event, tsw_firing *firing) {
    uint32_t row = 0, state = look_up(graph, event, &row);
    walk->frames.count = 0;
    while (state == UNEVALUATED || walk->frames.count) {
        if (state == UNEVALUATED && walk->frames.count && closes_cycle(walk, row))
            state = STATE(CYCLIC);
        if (state == UNEVALUATED)
            TSW_TRY(TSW_PUSH(&walk->frames, (frame){row, row + 1}));
        frame *top = &walk->frames.items[walk->frames.count - 1];
        if (state != STATE(CYCLIC))
            state = proceed(graph, top, &row);
        if (state != UNEVALUATED) {
            atomic_store_explicit(&graph->state[top->head], state, RELAXED);
            walk->frames.count--;
        }
    }
    *firing = firing_of(graph, state);
    return TSW_OK;
}

void tsw_graph_retry(tsw_graph *graph) {
    for (size_t row = 0; row < graph->row_count; row++)
        if (atomic_load_explicit(&graph->state[row], RELAXED) == STATE(PENDING))
            atomic_store_explicit(&graph->state[row], UNEVALUATED, RELAXED);
}

void tsw_graph_release(tsw_graph *graph) {
    tsw_idset_release(&graph->ids);
    tsw_free((void *)graph->head);
    tsw_free(graph->next);
    tsw_free((void *)graph->state);
    *graph = (tsw_graph){0};
}

void tsw_graph_walk_release(tsw_graph_walk *walk) {
    tsw_free(walk->frames.items);
    *walk = (tsw_graph_walk){0};
}
