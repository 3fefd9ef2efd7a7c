/* The edges of Legion's event graph. It is followed back from the events that work waited for,
 * which leaves out most of what a log holds. An event that is some span's finish event leads to
 * that span's end; any other becomes a junction of its preconditions and of its issuer. */
#include "engine/link/graph/steps.h"
#include "io/model/event_id.h"
#include "kernels/base/idrange.h"
#include "kernels/base/parallel.h"

/* Most events have one row and one waiter, which can take their inputs without a junction between.
 * That halves the graph. Longer chains get a junction, so that many waiters do not each copy one.
 */
enum { MOST_TRIGGERS_SKIPPED = 2 };

/* A producer is a row of launches or, counting on from those, a row of events. Each event has a
 * list of them, the spans first. Lists hold a producer's number plus 1, and end with 0. */
typedef struct {
    tsw_run_graph *graph;
    const tsw_launches *launches;
    const tsw_events *events;
    tsw_idrange slots;
    int32_t *first; /* by slot; once the event has a junction, the complement of that */
    int32_t *next;  /* by producer */
    TSW_VEC(struct open_junction {
        int32_t vertex;
        int32_t producers;
    }) open; /* those that still lack their inputs */
} linker;

static void linker_release(linker *l) {
    tsw_idrange_release(&l->slots);
    tsw_free(l->first);
    tsw_free(l->next);
    tsw_free(l->open.items);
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

/* A GPU task's event fires when both its host part and its kernel have ended. Of other spans that
 * claim one event, the first counts. */
static tsw_status follow_spans(const linker *l, int32_t vertex, int32_t list) {
    const tsw_trace *trace = &l->graph->model->trace;
    bool has_host = false;
    for (; is_span(l, list); list = l->next[list - 1]) {
        const int32_t span = list - 1;
        const bool kernel = trace->kinds.category[trace->spans.kind[span]] == TSW_GPU_KERNEL;
        if (kernel || !has_host)
            TSW_TRY(tsw_graph_depend(l->graph, vertex, span, trace->spans.stop_ns[span]));
        has_host |= !kernel;
    }
    return TSW_OK;
}

static tsw_status follow_issuer(const linker *l, int32_t vertex, size_t row) {
    const tsw_trace *trace = &l->graph->model->trace;
    int32_t list = l->first[slot_of(l, l->events->issuer[row])];
    while (is_span(l, list) && trace->kinds.category[trace->spans.kind[list - 1]] == TSW_GPU_KERNEL)
        list = l->next[list - 1];
    if (!is_span(l, list))
        return TSW_OK;
    return tsw_graph_depend(l->graph, vertex, list - 1, l->events->performed_ns[row]);
}

/* Whether the list is of one row, whose event just follows that row's issuer and precondition. */
static bool is_plain_trigger(const linker *l, int32_t list) {
    if (list <= 0 || is_span(l, list) || l->next[list - 1])
        return false;
    const uint8_t kind = l->events->kind[(size_t)list - 1 - l->launches->rows];
    return kind != TSW_EVENT_QUEUE && kind != TSW_EVENT_BARRIER;
}

static tsw_status wait_for(linker *l, int32_t vertex, uint64_t event) {
    int32_t *list = &l->first[slot_of(l, event)];
    for (int taken = 0; taken < MOST_TRIGGERS_SKIPPED && is_plain_trigger(l, *list); taken++) {
        const size_t row = (size_t)*list - 1 - l->launches->rows;
        TSW_TRY(follow_issuer(l, vertex, row));
        list = &l->first[slot_of(l, l->events->precondition[row])];
    }
    if (*list == 0)
        return TSW_OK;
    if (is_span(l, *list))
        return follow_spans(l, vertex, *list);
    if (*list > 0) {
        int32_t junction;
        TSW_TRY(tsw_dag_add_junction(&l->graph->dag, &junction));
        TSW_TRY(TSW_PUSH(&l->open, (struct open_junction){junction, *list}));
        *list = ~junction;
    }
    return tsw_dag_add_edge(&l->graph->dag, ~*list, 0, vertex);
}

/* A completion queue fires with its first input, which no junction can express. Where that input
 * held work up, the cause that the trace states for the work stands in for it. */
static tsw_status add_inputs(linker *l, struct open_junction junction) {
    const tsw_events *events = l->events;
    const size_t first_row = (size_t)junction.producers - 1 - l->launches->rows;
    for (int32_t list = junction.producers; list; list = l->next[list - 1]) {
        const size_t row = (size_t)list - 1 - l->launches->rows;
        const bool same_issue = row > first_row && events->event[row] == events->event[row - 1] &&
                                events->issuer[row] == events->issuer[row - 1] &&
                                events->performed_ns[row] == events->performed_ns[row - 1];
        if (!same_issue)
            TSW_TRY(follow_issuer(l, junction.vertex, row));
        if (events->kind[row] != TSW_EVENT_QUEUE)
            TSW_TRY(wait_for(l, junction.vertex, events->precondition[row]));
    }
    const uint64_t event = events->event[first_row];
    if (events->kind[first_row] == TSW_EVENT_BARRIER && (event & TSW_GENERATION_MASK) > 1)
        return wait_for(l, junction.vertex, event - 1); /* its previous generation */
    return TSW_OK;
}

tsw_status tsw_graph_link_events(tsw_run_graph *graph) {
    const tsw_trace *trace = &graph->model->trace;
    TSW_SCOPED(linker) l = {graph, &trace->launches, &trace->events};
    TSW_TRY(list_producers(&l));
    for (size_t span = 0; span < trace->launches.rows; span++)
        if (trace->launches.precondition[span] && trace->spans.parent[span] < 0)
            TSW_TRY(wait_for(&l, tsw_first_piece(graph, (int64_t)span),
                             trace->launches.precondition[span]));
    for (size_t i = 0; i < graph->pauses.count; i++) {
        const tsw_pause *pause = &graph->pauses.items[i];
        if (pause->wait >= 0)
            TSW_TRY(wait_for(&l, pause->resumed, trace->waits.event[pause->wait]));
    }
    for (size_t i = 0; i < l.open.count; i++)
        TSW_TRY(add_inputs(&l, l.open.items[i]));
    return TSW_OK;
}
