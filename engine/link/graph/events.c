/* The edges of Legion's event graph. It is followed back from the events that work waited for,
 * which leaves out most of what a log holds. An event that is some span's finish event leads to
 * that span's end; any other becomes a junction of its preconditions and of its issuer.
 *
 * The time goes into looking events up. Threads do that for a batch of waiters, and only list the
 * inputs that they find; one thread then adds those to the graph. */
#include "engine/link/graph/steps.h"
#include "io/model/event_id.h"
#include "kernels/base/idrange.h"
#include "kernels/base/parallel.h"

/* Most events have one row and one waiter, which can take their inputs without a junction between.
 * That halves the graph. Longer chains get a junction, so that many waiters do not each copy one.
 */
enum { MOST_TRIGGERS_SKIPPED = 2 };
/* Small enough that a batch's lists stay in the cache. */
enum { WAITERS_PER_RANGE = 2048, RANGES_PER_BATCH = 64 };

/* A producer is a row of launches or, counting on from those, a row of events. Each event has a
 * list of them, the spans first. Lists hold a producer's number plus 1, and end with 0. */
typedef struct {
    tsw_run_graph *graph;
    const tsw_launches *launches;
    const tsw_events *events;
    tsw_idrange slots;
    int32_t *first; /* by slot; once the event has a junction, the complement of that */
    int32_t *next;  /* by producer */
    TSW_VEC(struct junction {
        int32_t vertex;
        int32_t producers;
    }) junctions;
} linker;

static void linker_release(linker *l) {
    tsw_idrange_release(&l->slots);
    tsw_free(l->first);
    tsw_free(l->next);
    tsw_free(l->junctions.items);
}

static bool is_span(const linker *l, int32_t list) {
    return list > 0 && (size_t)list <= l->launches->rows;
}

/* A copy that is repeated on a further channel finishes nothing of its own. */
static uint64_t event_of(const linker *l, size_t producer) {
    if (producer >= l->launches->rows)
        return l->events->event[producer - l->launches->rows];
    return l->launches->flags[producer] & TSW_FLAG_REPEAT ? 0 : l->launches->event[producer];
}

static uint32_t slot_of(const linker *l, uint64_t event) {
    return event ? tsw_idrange_slot(&l->slots, event) : 0;
}

static tsw_status find_slots(void *context, size_t begin, size_t end) {
    const linker *l = context;
    for (size_t producer = begin; producer < end; producer++)
        l->next[producer] = (int32_t)slot_of(l, event_of(l, producer));
    return TSW_OK;
}

static tsw_status list_producers(linker *l) {
    const size_t count = l->launches->rows + l->events->rows;
    const tsw_id_list lists[] = {{l->launches->event, l->launches->rows},
                                 {l->events->event, l->events->rows}};
    TSW_TRY(tsw_idrange_build(&l->slots, lists, TSW_COUNT(lists)));
    if (count >= INT32_MAX || l->slots.slots >= INT32_MAX)
        return TSW_FAIL(TSW_E_INPUT,
                        "the run has too many events to replay; select fewer nodes with --nodes");
    l->first = tsw_alloc(l->slots.slots, sizeof *l->first);
    l->next = tsw_alloc(count, sizeof *l->next);
    if (!l->first || !l->next)
        return TSW_E_MEMORY;
    /* A producer's cell holds its slot until it is put on that slot's list. */
    TSW_TRY(tsw_parallel_ranges(count, TSW_GRAIN, find_slots, l));
    for (size_t producer = count; producer-- > 0;) {
        const int32_t slot = l->next[producer];
        l->next[producer] = l->first[slot];
        l->first[slot] = slot ? (int32_t)producer + 1 : 0;
    }
    return TSW_OK;
}

typedef struct {
    int32_t vertex;
    uint32_t slot;   /* of an event that needs a junction, or 0 */
    tsw_moment from; /* otherwise */
} input;

typedef TSW_VEC(input) input_list;

static tsw_status add_moment(const linker *l, int32_t vertex, int32_t span, int64_t ns,
                             input_list *found) {
    return TSW_PUSH(found, (input){vertex, 0, tsw_run_graph_moment(l->graph, span, ns)});
}

static bool is_kernel(const linker *l, int32_t span) {
    const tsw_trace *trace = &l->graph->model->trace;
    return trace->kinds.category[trace->spans.kind[span]] == TSW_GPU_KERNEL;
}

/* A GPU task's event fires when both its host part and its kernel have ended. Of other spans that
 * claim one event, the first counts. */
static tsw_status follow_spans(const linker *l, int32_t vertex, int32_t list, input_list *found) {
    bool has_host = false;
    for (; is_span(l, list); list = l->next[list - 1]) {
        const int32_t span = list - 1;
        if (is_kernel(l, span) || !has_host)
            TSW_TRY(add_moment(l, vertex, span, l->graph->model->trace.spans.stop_ns[span], found));
        has_host |= !is_kernel(l, span);
    }
    return TSW_OK;
}

static tsw_status follow_issuer(const linker *l, int32_t vertex, size_t row, input_list *found) {
    int32_t list = l->first[slot_of(l, l->events->issuer[row])];
    while (is_span(l, list) && is_kernel(l, list - 1))
        list = l->next[list - 1];
    if (!is_span(l, list))
        return TSW_OK;
    return add_moment(l, vertex, list - 1, l->events->performed_ns[row], found);
}

static size_t first_row(const linker *l, int32_t list) {
    return (size_t)list - 1 - l->launches->rows;
}

/* Whether the list is of one row, whose event just follows that row's issuer and precondition. */
static bool is_plain_trigger(const linker *l, int32_t list) {
    if (list <= 0 || is_span(l, list) || l->next[list - 1])
        return false;
    const uint8_t kind = l->events->kind[first_row(l, list)];
    return kind != TSW_EVENT_QUEUE && kind != TSW_EVENT_BARRIER;
}

static tsw_status wait_for(const linker *l, int32_t vertex, uint64_t event, input_list *found) {
    uint32_t slot = slot_of(l, event);
    for (int taken = 0; taken < MOST_TRIGGERS_SKIPPED && is_plain_trigger(l, l->first[slot]);
         taken++) {
        const size_t row = first_row(l, l->first[slot]);
        TSW_TRY(follow_issuer(l, vertex, row, found));
        slot = slot_of(l, l->events->precondition[row]);
    }
    if (l->first[slot] == 0)
        return TSW_OK;
    if (is_span(l, l->first[slot]))
        return follow_spans(l, vertex, l->first[slot], found);
    return TSW_PUSH(found, (input){vertex, slot});
}

/* A completion queue fires with its first input, which no junction can express. Where that input
 * held work up, the cause that the trace states for the work stands in for it. */
static tsw_status list_junction(const linker *l, struct junction junction, input_list *found) {
    const tsw_events *events = l->events;
    const size_t first = first_row(l, junction.producers);
    for (int32_t list = junction.producers; list; list = l->next[list - 1]) {
        const size_t row = first_row(l, list);
        const bool same_issue = row > first && events->event[row] == events->event[row - 1] &&
                                events->issuer[row] == events->issuer[row - 1] &&
                                events->performed_ns[row] == events->performed_ns[row - 1];
        if (!same_issue)
            TSW_TRY(follow_issuer(l, junction.vertex, row, found));
        if (events->kind[row] != TSW_EVENT_QUEUE)
            TSW_TRY(wait_for(l, junction.vertex, events->precondition[row], found));
    }
    const uint64_t event = events->event[first];
    if (events->kind[first] == TSW_EVENT_BARRIER && (event & TSW_GENERATION_MASK) > 1)
        return wait_for(l, junction.vertex, event - 1, found); /* its previous generation */
    return TSW_OK;
}

/* Waiters count through the launches, the pauses, and the junctions made so far. */
static size_t count_waiters(const linker *l) {
    return l->launches->rows + l->graph->pauses.count + l->junctions.count;
}

static tsw_status list_inputs(const linker *l, size_t waiter, input_list *found) {
    const tsw_run_graph *graph = l->graph;
    const tsw_trace *trace = &graph->model->trace;
    if (waiter < l->launches->rows) {
        if (!l->launches->precondition[waiter] || trace->spans.parent[waiter] >= 0)
            return TSW_OK;
        return wait_for(l, tsw_first_piece(graph, (int64_t)waiter),
                        l->launches->precondition[waiter], found);
    }
    waiter -= l->launches->rows;
    if (waiter >= graph->pauses.count)
        return list_junction(l, l->junctions.items[waiter - graph->pauses.count], found);
    const tsw_pause *pause = &graph->pauses.items[waiter];
    return wait_for(l, pause->resumed, trace->waits.event[pause->wait], found);
}

static tsw_status add_input(linker *l, input found) {
    if (!found.slot)
        return tsw_graph_add_input(l->graph, found.vertex, found.from);
    int32_t *list = &l->first[found.slot];
    if (*list > 0) {
        int32_t vertex;
        TSW_TRY(tsw_dag_add_junction(&l->graph->dag, &vertex));
        TSW_TRY(TSW_PUSH(&l->junctions, (struct junction){vertex, *list}));
        *list = ~vertex;
    }
    return tsw_dag_add_edge(&l->graph->dag, ~*list, 0, found.vertex);
}

typedef struct {
    const linker *linker;
    size_t first_waiter;
    input_list of_range[RANGES_PER_BATCH];
} batch;

static void batch_release(batch *b) {
    for (size_t range = 0; range < RANGES_PER_BATCH; range++)
        tsw_free(b->of_range[range].items);
}

static tsw_status list_range(void *context, size_t begin, size_t end) {
    batch *b = context;
    /* A local copy, since the lists of neighbouring ranges share a cache line. */
    input_list found = b->of_range[begin / WAITERS_PER_RANGE];
    tsw_status status = TSW_OK;
    for (size_t i = begin; i < end && status == TSW_OK; i++)
        status = list_inputs(b->linker, b->first_waiter + i, &found);
    b->of_range[begin / WAITERS_PER_RANGE] = found;
    return status;
}

tsw_status tsw_graph_link_events(tsw_run_graph *graph) {
    const tsw_trace *trace = &graph->model->trace;
    if (trace->launches.rows == 0)
        return TSW_OK;
    TSW_SCOPED(linker) l = {graph, &trace->launches, &trace->events};
    TSW_SCOPED(batch) b = {&l};
    TSW_TRY(list_producers(&l));
    while (b.first_waiter < count_waiters(&l)) {
        const size_t count = (size_t)tsw_min((int64_t)(count_waiters(&l) - b.first_waiter),
                                             (int64_t)RANGES_PER_BATCH * WAITERS_PER_RANGE);
        TSW_TRY(tsw_parallel_ranges(count, WAITERS_PER_RANGE, list_range, &b));
        b.first_waiter += count;
        for (input_list *found = b.of_range; found < b.of_range + RANGES_PER_BATCH; found++) {
            for (size_t i = 0; i < found->count; i++)
                TSW_TRY(add_input(&l, found->items[i]));
            found->count = 0;
        }
    }
    return TSW_OK;
}
