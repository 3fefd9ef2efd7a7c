/* Links each span to its creator, and each launch and wait to what ended it, by the event graph. */
#include "engine/link/legion/event_directory.h"
#include "engine/link/legion/legion.h"
#include "io/model/event_id.h"
#include "kernels/base/pages.h"
#include "kernels/base/parallel.h"
#include "kernels/base/sort.h"
#include "kernels/table/range_tables.h"

#include <string.h>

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
} waiters;

#define ISSUED(C)                                                              \
    C(I32, row, ANY, "", "A waiter whose event was issued from within a task") \
    C(U64, issuer, ANY, "", "That task's finish event")
TSW_PRIVATE_TABLE(issued_events, ISSUED)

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

static bool is_application_launch(const waiters *w, size_t row) {
    if (!w->launches)
        return false;
    const tsw_trace *trace = w->search->trace;
    const uint8_t category = trace->kinds.category[trace->spans.kind[row]];
    return category == TSW_TASK || category == TSW_COPY || category == TSW_FILL;
}

/* The runtime waits for many events that it does not log. The application's work should not. */
static void count_unknown(const waiters *w, size_t row, int64_t *faults) {
    if (!should_be_known(w->search, w->event[row]))
        return;
    if (tsw_is_barrier(w->event[row]))
        faults[NO_ARRIVAL]++;
    else if (is_application_launch(w, row))
        faults[NO_PRODUCER]++;
    else
        faults[UNLOGGED]++;
}

static tsw_status note_cause(const waiters *w, size_t row, tsw_firing firing, int64_t *faults,
                             tsw_issued_events *issued) {
    if (firing.how == TSW_FIRED_PENDING || firing.how == TSW_FIRED_UNKNOWN) {
        w->cause_kind[row] = TSW_LINK_UNKNOWN;
        if (firing.how == TSW_FIRED_PENDING)
            faults[CYCLE]++;
        else
            count_unknown(w, row, faults);
        return TSW_OK;
    }
    const bool before_launch = w->launches && firing.ns <= w->search->trace->launches.spawn_ns[row];
    if (firing.how == TSW_FIRED_NEVER_WAITED || before_launch) {
        w->cause_kind[row] = firing.partial ? TSW_LINK_UNKNOWN : TSW_LINK_NONE;
        return TSW_OK;
    }
    w->cause_ns[row] = firing.acted_ns;
    w->cause_kind[row] = firing.how == TSW_FIRED_ISSUED ? TSW_LINK_ISSUED : TSW_LINK_FINISHED;
    if (firing.partial)
        w->cause_kind[row] = TSW_LINK_INFERRED;
    if (firing.how == TSW_FIRED_ISSUED)
        return tsw_issued_events_push(issued, (tsw_issued_events_row){(int32_t)row, firing.source});
    w->cause[row] = (int64_t)firing.source;
    return TSW_OK;
}

static tsw_status follow_range(const void *context, size_t begin, size_t end, void *issued) {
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
        uint64_t events[TSW_EVENT_BATCH];
        tsw_firing firings[TSW_EVENT_BATCH];
        size_t rows[TSW_EVENT_BATCH] = {0}, count = 0;
        for (; row < end && count < TSW_EVENT_BATCH; row++) {
            events[count] = w.event[row];
            rows[count] = row;
            count += w.event[row] != 0;
        }
        tsw_event_graph_firings(&s->directory.graph, events, count, firings);
        for (size_t i = 0; i < count; i++)
            TSW_TRY(note_cause(&w, rows[i], firings[i], faults, issued));
    }
    for (size_t i = 0; i < FAULT_COUNT; i++)
        s->faults[i] += faults[i];
    return TSW_OK;
}

typedef struct {
    const waiters *waiters;
    const int32_t *rows;
    const int64_t *issuer_spans;
} issuer_entry;

static tsw_status enter_issuers(void *context, size_t begin, size_t end) {
    const issuer_entry *work = context;
    const waiters *w = work->waiters;
    for (size_t i = begin; i < end; i++) {
        const int32_t row = work->rows[i];
        w->cause[row] = work->issuer_spans[i];
        if (w->cause[row] < 0) {
            w->cause_kind[row] = TSW_LINK_UNKNOWN;
            w->cause_ns[row] = 0;
        }
    }
    return TSW_OK;
}

/* An issuer's span may be on another rank, so issuers are listed first, and looked up together. */
static tsw_status find_causes(waiters w) {
    TSW_LOCAL_TABLE(issued_events, issued);
    TSW_TRY(tsw_table_fill_ranges(&issued.table, w.rows, follow_range, &w));
    TSW_OWNED int64_t *spans = tsw_alloc(issued.rows, sizeof *spans);
    if (!spans)
        return TSW_E_MEMORY;
    int64_t unknown;
    TSW_TRY(tsw_event_directory_spans(&w.search->directory, issued.issuer, issued.rows, spans,
                                      &unknown));
    return tsw_parallel_ranges(issued.rows, TSW_GRAIN, enter_issuers,
                               &(issuer_entry){&w, issued.row, spans});
}

/* A barrier is mostly waited for through a merger, whose other inputs would hide its absence. */
static tsw_status check_barriers(void *context, size_t begin, size_t end) {
    search *s = context;
    const tsw_event_graph *graph = &s->directory.graph;
    for (size_t row = begin; row < end; row++) {
        if (!tsw_is_barrier(graph->precondition[row]) || !graph->issuer[row])
            continue;
        tsw_firing firing;
        tsw_event_graph_firings(graph, &graph->precondition[row], 1, &firing);
        if (firing.how == TSW_FIRED_UNKNOWN && should_be_known(s, graph->precondition[row]))
            s->faults[NO_ARRIVAL]++;
    }
    return TSW_OK;
}

/* The log does not say when a GPU kernel or other asynchronous effect was launched, but that was
 * before its task stopped. If it started later still, it was queued on its device meanwhile. */
static void date_kernel_launches(const tsw_trace *trace, int64_t first_span) {
    const tsw_spans *spans = &trace->spans;
    const tsw_launches *launches = &trace->launches;
    if (!trace->kinds.rows || !memchr(trace->kinds.category, TSW_GPU_KERNEL, trace->kinds.rows))
        return;
    for (size_t row = 0; row < launches->rows; row++) {
        const size_t task = (size_t)(launches->creator[row] - first_span);
        if (trace->kinds.category[spans->kind[row]] != TSW_GPU_KERNEL || task >= spans->rows ||
            trace->tracks.node[spans->track[task]] != trace->tracks.node[spans->track[row]])
            continue;
        if (spans->stop_ns[task] < launches->spawn_ns[row])
            launches->spawn_ns[row] = launches->create_ns[row] = launches->ready_ns[row] =
                spans->stop_ns[task];
    }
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
    if (tsw_event_graph_bytes(&s.directory.graph) > TSW_MAX_PACKED_BYTES)
        tsw_pages_trim();
    const tsw_launches *launches = &trace->launches;
    const tsw_waits *waits = &trace->waits;
    TSW_TRY(find_causes((waiters){&s, launches->precondition, launches->cause_kind, launches->cause,
                                  launches->cause_ns, launches->rows, true}));
    TSW_TRY(find_causes((waiters){&s, waits->event, waits->cause_kind, waits->cause,
                                  waits->cause_ns, waits->rows, false}));
    TSW_TRY(tsw_parallel_ranges(s.directory.graph.row_count, TSW_GRAIN, check_barriers, &s));
    int64_t without_creator;
    TSW_TRY(tsw_event_directory_spans(&s.directory, (const uint64_t *)launches->creator,
                                      launches->rows, launches->creator, &without_creator));
    date_kernel_launches(trace, s.directory.graph.first_work);
    s.faults[NO_CREATOR] = without_creator;
    s.faults[REPEATED] = s.directory.repeated_events;
    for (size_t i = 0; i < FAULT_COUNT; i++)
        TSW_TRY(tsw_job_fault(job, &fault_kinds[i], "", s.faults[i], -1));
    return TSW_OK;
}

void tsw_weigh_unlogged_events(const tsw_model *model) {
    const tsw_results *results = &model->results;
    const tsw_critical_path *path = &results->critical_path;
    for (size_t i = 0; i < results->faults.rows; i++) {
        if (strcmp(tsw_model_text(model, results->faults.kind[i]), fault_kinds[UNLOGGED].name) != 0)
            continue;
        for (size_t row = 0; row < path->rows; row++)
            if (path->cause[row] == TSW_PATH_UNEXPLAINED && path->span[row] >= 0)
                results->faults.effect_ns[i] += path->stop_ns[row] - path->start_ns[row];
    }
}
