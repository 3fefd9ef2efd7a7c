/* Links each span to its creator, and each launch and wait to what ended it, by the event graph. */
#include "engine/link/legion/event_directory.h"
#include "engine/link/legion/legion.h"
#include "io/model/event_id.h"
#include "kernels/base/pages.h"
#include "kernels/base/parallel.h"
#include "kernels/base/sort.h"

enum { CYCLE, NO_PRODUCER, UNLOGGED, NO_ARRIVAL, NO_CREATOR, REPEATED, FAULT_COUNT };

static const tsw_fault_kind fault_kinds[FAULT_COUNT] = {
    {"event_cycle", TSW_REPAIRED,
     "Work waits for events that lie behind a cycle; only its causes are unknown"},
    {"event_without_producer", TSW_REPAIRED,
     "Tasks or copies wait for events that nothing produces; their causes are unknown"},
    {"unlogged_event", TSW_NOTE,
     "The runtime waits for events whose source it does not log, as is usual; those causes are "
     "unknown"},
    {"missing_barrier_arrival", TSW_REPAIRED,
     "Barriers are waited for but have no arrival; the other inputs decide the cause"},
    {"missing_creator", TSW_REPAIRED,
     "Work was launched from a task or node that has no record; its creator is unknown"},
    {"duplicate_event", TSW_REPAIRED,
     "Different work has one finish event; the event goes to the first"}};

/* The columns that launches and waits share. */
typedef struct {
    struct search *search;
    const uint64_t *event;
    uint8_t *cause_kind;
    int64_t *cause, *cause_ns;
    size_t rows;
    bool launches;
    uint8_t *has_issuer; /* `cause` is still the issuer's event */
} waiters;

typedef struct search {
    tsw_event_directory directory;
    const tsw_trace *trace;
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
           (row == nodes->rows || nodes->node[row] != tsw_event_node(event) ||
            nodes->complete[row]);
}

static void count_unknown(const waiters *w, size_t row, tsw_fired how, int64_t *faults) {
    const tsw_trace *trace = w->search->trace;
    if (how != TSW_FIRED_UNKNOWN) {
        faults[CYCLE]++;
    } else if (should_be_known(w->search, w->event[row])) {
        const uint8_t category =
            w->launches ? trace->kinds.category[trace->spans.kind[row]] : TSW_NO_CATEGORY;
        const bool application =
            category == TSW_TASK || category == TSW_COPY || category == TSW_FILL;
        faults[tsw_is_barrier(w->event[row]) ? NO_ARRIVAL : application ? NO_PRODUCER : UNLOGGED]++;
    }
}

static void note_cause(const waiters *w, size_t row, tsw_firing firing, int64_t *faults) {
    tsw_link_kind kind = firing.partial ? TSW_LINK_UNKNOWN : TSW_LINK_NONE;
    if (firing.how >= TSW_FIRED_UNKNOWN) {
        count_unknown(w, row, firing.how, faults);
        kind = TSW_LINK_UNKNOWN;
    } else if (firing.how != TSW_FIRED_NEVER_WAITED &&
               /* What fired before the launch did not hold it up. */
               (!w->launches || firing.ns > w->search->trace->launches.spawn_ns[row])) {
        w->has_issuer[row] = firing.how == TSW_FIRED_ISSUED;
        kind = firing.partial       ? TSW_LINK_INFERRED
               : w->has_issuer[row] ? TSW_LINK_ISSUED
                                    : TSW_LINK_FINISHED;
        w->cause[row] = (int64_t)firing.source;
        w->cause_ns[row] = firing.ns;
    }
    w->cause_kind[row] = (uint8_t)kind;
}

static tsw_status follow_range(void *context, size_t begin, size_t end) {
    const waiters w = *(const waiters *)context;
    search *s = w.search;
    int64_t faults[FAULT_COUNT] = {0};
    for (size_t row = begin; row < end; row++) {
        const bool stated =
            w.launches && (s->states_preconditions || s->trace->spans.parent[row] >= 0);
        w.cause_kind[row] = stated ? TSW_LINK_NONE : TSW_LINK_UNKNOWN;
        w.cause[row] = -1;
    }
    for (size_t row = begin; row < end;) {
        uint64_t events[TSW_GRAPH_BATCH];
        tsw_firing firings[TSW_GRAPH_BATCH];
        size_t rows[TSW_GRAPH_BATCH] = {0}, count = 0;
        for (; row < end && count < TSW_GRAPH_BATCH; row++) {
            events[count] = w.event[row];
            rows[count] = row;
            count += w.event[row] != 0;
        }
        tsw_graph_firings(&s->directory.graph, events, count, firings);
        for (size_t i = 0; i < count; i++)
            note_cause(&w, rows[i], firings[i], faults);
    }
    for (size_t i = 0; i < FAULT_COUNT; i++)
        s->faults[i] += faults[i];
    return TSW_OK;
}

static tsw_status forget_lost_issuers(void *context, size_t begin, size_t end) {
    const waiters *w = context;
    for (size_t row = begin; row < end; row++) {
        if (w->has_issuer[row] & (w->cause[row] < 0)) {
            w->cause_kind[row] = TSW_LINK_UNKNOWN;
            w->cause_ns[row] = 0;
        }
    }
    return TSW_OK;
}

static tsw_status find_causes(waiters w) {
    TSW_OWNED uint8_t *has_issuer = w.has_issuer = tsw_alloc(w.rows, sizeof *has_issuer);
    if (!has_issuer)
        return TSW_E_MEMORY;
    int64_t lost;
    TSW_TRY(tsw_parallel_ranges(w.rows, TSW_GRAIN / 2, follow_range, &w));
    TSW_TRY(tsw_event_directory_spans(&w.search->directory, w.cause, w.rows, has_issuer, &lost));
    return tsw_parallel_ranges(w.rows, TSW_GRAIN, forget_lost_issuers, &w);
}

/* A barrier is mostly waited for through a merger, whose other inputs would hide its absence. */
static tsw_status check_barriers(void *context, size_t begin, size_t end) {
    search *s = context;
    const tsw_graph *graph = &s->directory.graph;
    for (size_t row = begin; row < end; row++) {
        if (!tsw_is_barrier(graph->precondition[row]) || !graph->issuer[row])
            continue;
        tsw_firing firing;
        tsw_graph_firings(graph, &graph->precondition[row], 1, &firing);
        if (firing.how == TSW_FIRED_UNKNOWN && should_be_known(s, graph->precondition[row]))
            s->faults[NO_ARRIVAL]++;
    }
    return TSW_OK;
}

/* Legion Spy gives preconditions only to operations, and no issuers. */
static bool states_preconditions(const tsw_trace *trace) {
    for (size_t row = 0; row < trace->events.rows; row++)
        if (trace->events.issuer[row])
            return true;
    for (size_t row = 0; row < trace->launches.rows; row++)
        if (trace->launches.precondition[row] &&
            trace->kinds.role[trace->spans.kind[row]] == TSW_ROLE_META &&
            trace->kinds.category[trace->spans.kind[row]] != TSW_PROF_TASK)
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
    int64_t found[] = {trace->launches.rows > 0, has_graph(&trace->events),
                       states_preconditions(trace)};
    TSW_TRY(tsw_comm_reduce(job->comm, TSW_REDUCE_MAX, found, TSW_COUNT(found)));
    if (!found[0])
        return TSW_OK;
    TSW_SCOPED(search) s = {
        .trace = trace, .has_graph = found[1], .states_preconditions = found[2]};
    TSW_TRY(tsw_event_directory_open(&s.directory, job));
    /* An analysis is at its largest from here on, and large cells could not use the gaps. */
    if (tsw_graph_bytes(&s.directory.graph) > TSW_MAX_PACKED_BYTES)
        tsw_pages_trim();
    const tsw_launches *launches = &trace->launches;
    const tsw_waits *waits = &trace->waits;
    TSW_TRY(find_causes((waiters){&s, launches->precondition, launches->cause_kind, launches->cause,
                                  launches->cause_ns, launches->rows, true}));
    TSW_TRY(find_causes((waiters){&s, waits->event, waits->cause_kind, waits->cause,
                                  waits->cause_ns, waits->rows, false}));
    TSW_TRY(tsw_parallel_ranges(s.directory.graph.row_count, TSW_GRAIN, check_barriers, &s));
    int64_t without_creator;
    TSW_TRY(tsw_event_directory_spans(&s.directory, launches->creator, launches->rows, NULL,
                                      &without_creator));
    s.faults[NO_CREATOR] = without_creator;
    s.faults[REPEATED] = s.directory.repeated_events;
    for (size_t i = 0; i < FAULT_COUNT; i++)
        TSW_TRY(tsw_job_fault(job, &fault_kinds[i], "", s.faults[i], -1));
    return TSW_OK;
}
