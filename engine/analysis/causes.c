/* Links each span to its creator, and each launch and wait to what ended it, by the event graph. */
#include "engine/analysis/event_directory.h"
#include "engine/stages.h"
#include "io/model/event_id.h"
#include "kernels/parallel.h"
#include "kernels/sort.h"

enum { CYCLE, NO_PRODUCER, UNLOGGED, NO_ARRIVAL, NO_CREATOR, REPEATED, FAULT_COUNT };

static const tsw_fault_kind fault_kinds[FAULT_COUNT] = {
    {"event_cycle", TSW_REPAIRED, "Work waits for events that lie behind a cycle; only its causes are unknown"},
    {"event_without_producer", TSW_REPAIRED, "Tasks or copies wait for events that nothing produces; their causes are unknown"},
    {"unlogged_event", TSW_NOTE, "The runtime waits for events whose source it does not log, as is usual; those causes are unknown"},
    {"missing_barrier_arrival", TSW_REPAIRED, "Barriers are waited for but have no arrival; the other inputs decide the cause"},
    {"missing_creator", TSW_REPAIRED, "Work was launched from a task or node that has no record; its creator is unknown"},
    {"duplicate_event", TSW_REPAIRED, "Different work has one finish event; the event goes to the first"}};

/* Until they are settled, cause_kind holds a tsw_fired with this bit, and cause its source. */
enum { PARTIAL = 8 };

/* The columns that launches and waits share. */
typedef struct {
    struct search *search;
    const uint64_t *event;
    uint8_t *cause_kind;
    int64_t *cause, *cause_ns;
    size_t rows;
    bool launches;
} waiters;

typedef struct search {
    tsw_event_directory directory;
    const tsw_trace *trace;
    bool first_round, last_round;
    bool has_graph;            /* events are logged at all */
    bool states_preconditions; /* 24.09 and later: a precondition of 0 means that there was none */
    atomic_int_least64_t faults[FAULT_COUNT];
} search;

static void search_release(search *s) {
    tsw_event_directory_release(&s->directory);
}

/* Whether the event's node was read in full, so that its producer should be known. */
static bool should_be_known(const search *s, uint64_t event) {
    const tsw_nodes *nodes = &s->trace->nodes;
    const size_t row = tsw_lower_bound32(nodes->node, nodes->rows, tsw_event_node(event));
    return s->has_graph && s->directory.job->settings->node_range_count == 0 &&
           (row == nodes->rows || nodes->node[row] != tsw_event_node(event) || nodes->complete[row]);
}

static tsw_status fire_range(const waiters *w, size_t begin, size_t end) {
    search *s = w->search;
    TSW_SCOPED(tsw_graph_walk) walk = {0};
    for (size_t row = begin; row < end; row++) {
        if (!w->event[row] || (!s->first_round && w->cause_kind[row] != TSW_FIRED_PENDING))
            continue;
        tsw_firing firing;
        TSW_TRY(tsw_graph_fire(&s->directory.graph, &walk, w->event[row], &firing));
        w->cause_kind[row] = firing.how | (firing.partial ? PARTIAL : 0);
        w->cause[row] = (int64_t)firing.source;
        w->cause_ns[row] = firing.ns;
        if (!s->last_round && firing.how == TSW_FIRED_ISSUED)
            tsw_event_directory_span(&s->directory, firing.source);
    }
    for (size_t row = begin; w->launches && s->first_round && !s->last_round && row < end; row++)
        tsw_event_directory_span(&s->directory, (uint64_t)s->trace->launches.creator[row]);
    return TSW_OK;
}

static void count_unknown(const waiters *w, size_t row, tsw_fired how, int64_t *faults) {
    const tsw_trace *trace = w->search->trace;
    if (how != TSW_FIRED_UNKNOWN) {
        faults[CYCLE]++;
    } else if (should_be_known(w->search, w->event[row])) {
        const uint8_t category = w->launches ? trace->kinds.category[trace->spans.kind[row]] : TSW_NO_CATEGORY;
        const bool application = category == TSW_TASK || category == TSW_COPY || category == TSW_FILL;
        faults[tsw_is_barrier(w->event[row]) ? NO_ARRIVAL : application ? NO_PRODUCER : UNLOGGED]++;
    }
}

static tsw_link_kind settle(const waiters *w, size_t row, int64_t *faults) {
    const tsw_trace *trace = w->search->trace;
    if (!w->event[row])
        return w->launches && (w->search->states_preconditions || trace->spans.parent[row] >= 0) ? TSW_LINK_NONE : TSW_LINK_UNKNOWN;
    const tsw_fired how = w->cause_kind[row] & ~PARTIAL;
    const bool partial = w->cause_kind[row] & PARTIAL;
    if (how >= TSW_FIRED_UNKNOWN) {
        count_unknown(w, row, how, faults);
        return TSW_LINK_UNKNOWN;
    }
    /* What fired before the launch did not hold it up. */
    if (how == TSW_FIRED_NEVER_WAITED || (w->launches && w->cause_ns[row] <= trace->launches.spawn_ns[row]))
        return partial ? TSW_LINK_UNKNOWN : TSW_LINK_NONE;
    if (how == TSW_FIRED_ISSUED)
        w->cause[row] = tsw_event_directory_span(&w->search->directory, (uint64_t)w->cause[row]);
    if (w->cause[row] < 0)
        return TSW_LINK_UNKNOWN;
    return partial ? TSW_LINK_INFERRED : how == TSW_FIRED_ISSUED ? TSW_LINK_ISSUED : TSW_LINK_FINISHED;
}

static tsw_status settle_range(const waiters *w, size_t begin, size_t end) {
    search *s = w->search;
    int64_t faults[FAULT_COUNT] = {0};
    for (size_t row = begin; row < end; row++) {
        w->cause_kind[row] = (uint8_t)settle(w, row, faults);
        if (w->cause_kind[row] <= TSW_LINK_UNKNOWN) {
            w->cause[row] = -1;
            w->cause_ns[row] = 0;
        }
    }
    int64_t *creators = s->trace->launches.creator;
    uint64_t previous = 0;
    for (size_t row = begin; w->launches && row < end; row++) {
        const uint64_t event = (uint64_t)creators[row];
        creators[row] = event == previous && row > begin ? creators[row - 1] : tsw_event_directory_span(&s->directory, event);
        previous = event;
        faults[NO_CREATOR] += event && creators[row] < 0 && tsw_node_selected(s->directory.job->settings, tsw_event_node(event));
    }
    for (size_t i = 0; i < FAULT_COUNT; i++)
        s->faults[i] += faults[i];
    return TSW_OK;
}

static tsw_status follow_range(void *context, size_t begin, size_t end) {
    const waiters *w = context;
    TSW_TRY(fire_range(w, begin, end));
    return w->search->last_round ? settle_range(w, begin, end) : TSW_OK;
}

/* A barrier is mostly waited for through a merger, whose other inputs would hide its absence. */
static tsw_status check_barriers(void *context, size_t begin, size_t end) {
    search *s = context;
    TSW_SCOPED(tsw_graph_walk) walk = {0};
    for (size_t row = begin; row < end; row++) {
        const uint64_t event = s->trace->events.precondition[row];
        if (!tsw_is_barrier(event) || !s->trace->events.issuer[row])
            continue;
        tsw_firing firing;
        TSW_TRY(tsw_graph_fire(&s->directory.graph, &walk, event, &firing));
        if (s->last_round && firing.how == TSW_FIRED_UNKNOWN && should_be_known(s, event))
            s->faults[NO_ARRIVAL]++;
    }
    return TSW_OK;
}

static tsw_status follow_all(search *s) {
    const tsw_launches *launches = &s->trace->launches;
    const tsw_waits *waits = &s->trace->waits;
    waiters lists[] = {{s, launches->precondition, launches->cause_kind, launches->cause, launches->cause_ns, launches->rows, true},
                       {s, waits->event, waits->cause_kind, waits->cause, waits->cause_ns, waits->rows, false}};
    for (size_t i = 0; i < TSW_COUNT(lists); i++)
        TSW_TRY(tsw_parallel_ranges(lists[i].rows, TSW_GRAIN / 4, follow_range, &lists[i]));
    if (s->first_round || s->last_round)
        TSW_TRY(tsw_parallel_ranges(s->trace->events.rows, TSW_GRAIN, check_barriers, s));
    s->first_round = false;
    return TSW_OK;
}

/* Legion Spy gives preconditions only to operations, and no issuers. */
static bool states_preconditions(const tsw_trace *trace) {
    for (size_t row = 0; row < trace->events.rows; row++)
        if (trace->events.issuer[row])
            return true;
    for (size_t row = 0; row < trace->launches.rows; row++)
        if (trace->launches.precondition[row] && trace->kinds.role[trace->spans.kind[row]] == TSW_ROLE_META)
            return true;
    return false;
}

static bool has_graph(const tsw_events *events) {
    for (size_t row = 0; row < events->rows; row++)
        if (events->kind[row] != TSW_EVENT_DELETION && events->issuer[row])
            return true;
    return false;
}

tsw_status tsw_find_event_causes(tsw_job *job) {
    const tsw_trace *trace = &job->model->trace;
    int64_t found[] = {trace->launches.rows > 0, has_graph(&trace->events), states_preconditions(trace)};
    TSW_TRY(tsw_comm_reduce(job->comm, TSW_REDUCE_MAX, found, TSW_COUNT(found)));
    if (!found[0])
        return TSW_OK;
    TSW_SCOPED(search) s = {.trace = trace, .first_round = true, .has_graph = found[1], .states_preconditions = found[2]};
    TSW_TRY(tsw_event_directory_open(&s.directory, job));
    for (bool again = job->comm->size > 1; again;) {
        TSW_TRY(follow_all(&s));
        TSW_TRY(tsw_event_directory_round(&s.directory, &again));
    }
    s.last_round = true;
    TSW_TRY(follow_all(&s));
    s.faults[REPEATED] = s.directory.repeated_events;
    for (size_t i = 0; i < FAULT_COUNT; i++)
        TSW_TRY(tsw_job_fault(job, &fault_kinds[i], "", s.faults[i], -1));
    return TSW_OK;
}
