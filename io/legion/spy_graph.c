/* Turns a detailed Spy log into the event graph that newer profiles carry themselves.
 *
 * Spy says between which two events each operation and transfer ran, and which events precede
 * which, but gives no times. So each span gets the first event as its precondition, and its finish
 * becomes an input of the second. Every rank builds the same graph, and the last one keeps it. */
#include "io/legion/spy.h"
#include "kernels/table/exchange.h"

/* With a span's row added, a finish event for a span that has none. No Realm id starts like this.
 */
#define MADE_UP_EVENT (UINT64_C(1) << 56)

#define WORK(C)                                                    \
    C(U64, op_id, KEY, "", "")                                     \
    C(U8, verb, KEY, "", "The sort of Spy line that describes it") \
    C(I64, create_ns, KEY, "", "")                                 \
    C(I64, span, KEY, "", "Counted over all ranks")                \
    C(U64, event, ANY, "", "Its finish event, as logged, or 0")    \
    C(U8, on_device, ANY, "", "A kernel follows its task, not an event")
TSW_PRIVATE_TABLE(spy_work, WORK)

#define TRANSFER_LINES(C)      \
    C(U64, op_id, KEY, "", "") \
    C(U8, verb, KEY, "", "")   \
    C(I64, fact, KEY, "", "")
TSW_PRIVATE_TABLE(spy_transfers, TRANSFER_LINES)

typedef struct {
    const tsw_spy_index *spy;
    tsw_launches *launches;
    int64_t first_span; /* this rank's */
    tsw_spy_work work;
    tsw_events edges;
    tsw_map ends;        /* operation -> its TSW_SPY_OPERATION */
    tsw_map finishes;    /* event -> the first row of `work` that fires it */
    tsw_map fired;       /* the events that have a row in `edges` */
    tsw_map user_events; /* a set */
} graph;

static void graph_release(graph *g) {
    tsw_table_release(&g->work.table);
    tsw_table_release(&g->edges.table);
    tsw_map_release(&g->ends);
    tsw_map_release(&g->finishes);
    tsw_map_release(&g->fired);
    tsw_map_release(&g->user_events);
}

static tsw_spy_verb verb_of(uint8_t category) {
    switch (category) {
    case TSW_TASK:
    case TSW_GPU_KERNEL:
        return TSW_SPY_OPERATION;
    case TSW_COPY:
        return TSW_SPY_COPY;
    case TSW_FILL:
        return TSW_SPY_FILL;
    case TSW_PARTITION:
        return TSW_SPY_PARTITION;
    default:
        return TSW_SPY_NOTHING;
    }
}

static tsw_status gather_work(tsw_job *job, graph *g) {
    const tsw_trace *trace = &job->model->trace;
    const tsw_launches *launches = &trace->launches;
    TSW_OWNED int64_t *starts = tsw_alloc((size_t)job->comm->size + 1, sizeof *starts);
    if (!starts)
        return TSW_E_MEMORY;
    TSW_TRY(tsw_comm_offsets(job->comm, (int64_t)launches->rows, starts));
    g->first_span = starts[job->comm->rank];
    for (size_t row = 0; row < launches->rows; row++) {
        const uint8_t category = trace->kinds.category[trace->spans.kind[row]];
        const tsw_spy_work_row work = {launches->op_id[row],     verb_of(category),
                                       launches->create_ns[row], g->first_span + (int64_t)row,
                                       launches->event[row],     category == TSW_GPU_KERNEL};
        if (work.verb != TSW_SPY_NOTHING && !(launches->flags[row] & TSW_FLAG_REPEAT))
            TSW_TRY(tsw_spy_work_push(&g->work, work));
    }
    TSW_TRY(tsw_table_allgather(&g->work.table, job->model->strings, job->comm));
    TSW_TRY(tsw_table_sort(&g->work.table, job->model->strings));
    for (size_t row = g->work.rows; row-- > 0;)
        if (g->work.event[row])
            TSW_TRY(tsw_map_set(&g->finishes, g->work.event[row], (int64_t)row));
    return TSW_OK;
}

/* With no input, the event fires at time 0. A span's own finish event takes no other input. */
static tsw_status add_edge(graph *g, uint64_t input, uint64_t event) {
    if (!event || event == input || tsw_map_get(&g->finishes, event) >= 0)
        return TSW_OK;
    TSW_TRY(tsw_map_set(&g->fired, event, 0));
    return tsw_events_push(&g->edges, (tsw_events_row){event, TSW_EVENT_MERGE, input});
}

/* Puts a row of `work` between the two events of a fact. */
static tsw_status place(graph *g, size_t row, const tsw_spy_fact *ends) {
    const int64_t span = g->work.span[row];
    const uint64_t finish =
        g->work.event[row] ? g->work.event[row] : MADE_UP_EVENT + (uint64_t)span;
    const size_t local = (size_t)(span - g->first_span);
    if (local < g->launches->rows) {
        g->launches->event[local] = finish;
        if (!g->launches->precondition[local] && !g->work.on_device[row])
            g->launches->precondition[local] = ends->b;
    }
    return add_edge(g, finish, ends->c);
}

static tsw_status place_tasks(graph *g) {
    for (size_t row = 0; row < g->work.rows; row++) {
        const tsw_spy_fact *ends = tsw_spy_find(g->spy, &g->ends, g->work.op_id[row]);
        if (ends && g->work.verb[row] == TSW_SPY_OPERATION)
            TSW_TRY(place(g, row, ends));
    }
    return TSW_OK;
}

static int compare_groups(const tsw_spy_work *work, size_t row, const tsw_spy_transfers *lines,
                          size_t line) {
    if (work->op_id[row] != lines->op_id[line])
        return work->op_id[row] < lines->op_id[line] ? -1 : 1;
    return work->verb[row] - lines->verb[line];
}

/* Older profiles log no event for a transfer. Those of one operation are then paired with its Spy
 * lines in the order of issue; a fill of several fields has one line but several spans. */
static tsw_status place_transfers_by_order(graph *g, const tsw_spy_transfers *lines) {
    const tsw_spy_work *work = &g->work;
    size_t row = 0;
    for (size_t line = 0, line_end; line < lines->rows; line = line_end) {
        line_end = line + 1;
        while (line_end < lines->rows && lines->op_id[line_end] == lines->op_id[line] &&
               lines->verb[line_end] == lines->verb[line])
            line_end++;
        while (row < work->rows && compare_groups(work, row, lines, line) < 0)
            row++;
        size_t count = 0;
        while (row + count < work->rows && compare_groups(work, row + count, lines, line) == 0)
            count++;
        for (size_t i = 0; i < count; i++) {
            const size_t paired = line + i * (line_end - line) / count;
            if (!work->event[row + i])
                TSW_TRY(place(g, row + i, &g->spy->facts[lines->fact[paired]]));
        }
    }
    return TSW_OK;
}

static tsw_status place_transfers(graph *g, const tsw_strings *strings) {
    TSW_LOCAL_TABLE(spy_transfers, lines);
    for (size_t i = 0; i < g->spy->count; i++) {
        const tsw_spy_fact *fact = &g->spy->facts[i];
        if (fact->verb < TSW_SPY_COPY)
            continue;
        const int64_t row = tsw_map_get(&g->finishes, fact->c);
        const tsw_spy_transfers_row line = {fact->a, (uint8_t)fact->verb, (int64_t)i};
        TSW_TRY(row >= 0 ? place(g, (size_t)row, fact) : tsw_spy_transfers_push(&lines, line));
    }
    TSW_TRY(tsw_table_sort(&lines.table, strings));
    return place_transfers_by_order(g, &lines);
}

/* An index launch completes after its points, and a task after its children. The latter shows only
 * if its second event is the runtime's own, and not the processor's finish event. */
static tsw_status join_upwards(graph *g, const tsw_spy_fact *ends) {
    const uint64_t launch = tsw_spy_launch_of(g->spy, ends->a);
    const uint64_t above = launch ? launch : tsw_spy_parent_of(g->spy, ends->a);
    const tsw_spy_fact *whole = above ? tsw_spy_find(g->spy, &g->ends, above) : NULL;
    if (whole && ends->c && (launch || tsw_map_get(&g->user_events, whole->c) >= 0))
        return add_edge(g, ends->c, whole->c);
    return TSW_OK;
}

static tsw_status add_stated_edges(graph *g) {
    for (size_t i = 0; i < g->spy->count; i++) {
        const tsw_spy_fact *fact = &g->spy->facts[i];
        if (fact->verb == TSW_SPY_PRECEDES && fact->a)
            TSW_TRY(add_edge(g, fact->a, fact->b));
        if (fact->verb >= TSW_SPY_OPERATION && fact->b)
            TSW_TRY(add_edge(g, fact->b, fact->c));
        if (fact->verb == TSW_SPY_OPERATION)
            TSW_TRY(join_upwards(g, fact));
    }
    return TSW_OK;
}

static tsw_status add_source(graph *g, uint64_t event) {
    return tsw_map_get(&g->fired, event) < 0 ? add_edge(g, 0, event) : TSW_OK;
}

/* Spy does not say when the runtime triggered an event that has no inputs. That is no damage, and
 * must not hide the other inputs of whatever waits for it. */
static tsw_status add_sources(graph *g) {
    for (size_t i = 0; i < g->spy->count; i++) {
        const tsw_spy_fact *fact = &g->spy->facts[i];
        if (fact->verb == TSW_SPY_PRECEDES)
            TSW_TRY(add_source(g, fact->a));
        if (fact->verb >= TSW_SPY_OPERATION) {
            TSW_TRY(add_source(g, fact->b));
            TSW_TRY(add_source(g, fact->c));
        }
    }
    return TSW_OK;
}

tsw_status tsw_spy_build_graph(tsw_job *job, const tsw_spy_index *spy) {
    tsw_trace *trace = &job->model->trace;
    TSW_SCOPED(graph)
    g = {spy, &trace->launches, .work = TSW_EMPTY_TABLE(spy_work),
         .edges = TSW_EMPTY_TABLE(events)};
    for (size_t i = 0; i < spy->count; i++) {
        if (spy->facts[i].verb == TSW_SPY_OPERATION)
            TSW_TRY(tsw_map_set(&g.ends, spy->facts[i].a, (int64_t)i));
        if (spy->facts[i].verb == TSW_SPY_USER_EVENT)
            TSW_TRY(tsw_map_set(&g.user_events, spy->facts[i].a, 0));
    }
    int64_t logged = 0;
    for (size_t row = 0; row < trace->events.rows; row++)
        logged += trace->events.kind[row] == TSW_EVENT_MERGE;
    TSW_TRY(tsw_comm_reduce(job->comm, TSW_REDUCE_SUM, &logged, 1));
    if (logged > 0 || g.ends.count == 0)
        return TSW_OK;

    TSW_TRY(gather_work(job, &g));
    TSW_TRY(place_tasks(&g));
    TSW_TRY(place_transfers(&g, job->model->strings));
    TSW_TRY(add_stated_edges(&g));
    TSW_TRY(add_sources(&g));
    if (job->comm->rank < job->comm->size - 1)
        return TSW_OK;
    return tsw_table_append(&trace->events.table, &g.edges.table);
}
