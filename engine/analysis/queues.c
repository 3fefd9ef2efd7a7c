#include "engine/analysis/queues.h"

#include "kernels/exchange.h"
#include "kernels/memory.h"
#include "kernels/numbers.h"
#include "kernels/parallel.h"
#include "kernels/sort.h"

// clang-format off
#define QUEUES(C)                                                                              \
    C(I64, span, ANY, "", "The work that was held up, counted over all ranks; or -1")          \
    C(I64, start_ns, ANY, "ns", "Start")                                                       \
    C(I64, stop_ns, ANY, "ns", "Stop")
TSW_PRIVATE_TABLE(queues, QUEUES)
// clang-format on

/* A piece of at least 1 / MOST_LONG of the run has a row of its own, as it may be a stall. */
enum { MOST_LONG = 100, MOST_ANCESTORS = 64, QUEUES_PER_TASK = 2048 };

typedef struct {
    int64_t count, time_ns, longest_ns;
} tally;

typedef struct {
    const tsw_trace *trace;
    const tsw_queues *queues;
    int64_t first_span, long_ns;
    tally *tallies; /* of each kind, and last of the time in which nothing ran */
    struct {
        size_t kind;
        int64_t start_ns, time_ns;
    } long_pieces[MOST_LONG];
    atomic_size_t long_count;
} explainer;

/* Charges up to time_ns of what is left of a queue to a kind. */
static void charge(explainer *e, size_t kind, int64_t start_ns, int64_t time_ns, int64_t *left_ns) {
    time_ns = tsw_min(time_ns, *left_ns);
    if (time_ns <= 0)
        return;
    *left_ns -= time_ns;
    const size_t slot = time_ns >= e->long_ns ? e->long_count++ : MOST_LONG;
    if (slot < MOST_LONG) {
        e->long_pieces[slot].kind = kind;
        e->long_pieces[slot].start_ns = start_ns;
        e->long_pieces[slot].time_ns = time_ns;
        return;
    }
    tally *t = &e->tallies[kind];
    __atomic_fetch_add(&t->count, 1, __ATOMIC_RELAXED);
    __atomic_fetch_add(&t->time_ns, time_ns, __ATOMIC_RELAXED);
    int64_t seen = __atomic_load_n(&t->longest_ns, __ATOMIC_RELAXED);
    while (seen < time_ns && !__atomic_compare_exchange_n(&t->longest_ns, &seen, time_ns, true,
                                                          __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
    }
}

static void charge_span(explainer *e, const tsw_queues_row *queue, size_t span, int64_t *left_ns) {
    const tsw_spans *spans = &e->trace->spans;
    const int64_t start_ns = tsw_max(spans->start_ns[span], queue->start_ns);
    const int64_t overlap_ns = tsw_min(spans->stop_ns[span], queue->stop_ns) - start_ns;
    charge(e, (size_t)spans->kind[span], start_ns, tsw_min(overlap_ns, spans->running_ns[span]),
           left_ns);
}

/* Work that began during the queue, then the work that was under way when it began. */
static void charge_track(explainer *e, const tsw_queues_row *queue, int64_t *left_ns) {
    const tsw_spans *spans = &e->trace->spans;
    const int32_t held = (int32_t)(queue->span - e->first_span);
    const tsw_rows rows = tsw_track_rows(spans->track, spans->rows, (size_t)spans->track[held]);
    const size_t first = rows.begin + tsw_lower_bound(spans->start_ns + rows.begin,
                                                      rows.end - rows.begin, queue->start_ns);
    for (size_t i = first; i < rows.end && spans->start_ns[i] < queue->stop_ns; i++)
        if (i != (size_t)held)
            charge_span(e, queue, i, left_ns);
    int32_t span = first > rows.begin ? (int32_t)first - 1 : -1;
    for (int depth = 0; span >= 0 && span != held && depth < MOST_ANCESTORS; depth++) {
        charge_span(e, queue, (size_t)span, left_ns);
        span = spans->parent[span];
    }
}

static tsw_status charge_queues(void *context, size_t begin, size_t end) {
    explainer *e = context;
    for (size_t i = begin; i < end; i++) {
        const tsw_queues_row queue = tsw_queues_get(e->queues, i);
        int64_t left_ns = queue.stop_ns - queue.start_ns;
        if (queue.span >= 0)
            charge_track(e, &queue, &left_ns);
        charge(e, e->trace->kinds.rows, queue.start_ns, left_ns, &left_ns);
    }
    return TSW_OK;
}

static tsw_status add_row(tsw_model *model, size_t kind, int64_t start_ns, tally t) {
    const tsw_kinds *kinds = &model->trace.kinds;
    const bool ran = kind < kinds->rows;
    return tsw_critical_queues_push(
        &model->results.critical_queues,
        (tsw_critical_queues_row){ran ? kinds->category[kind] : TSW_NO_CATEGORY,
                                  ran ? kinds->name[kind] : 0, start_ns, t.count, t.time_ns,
                                  t.longest_ns});
}

/* Sends each queue of the path, which rank 0 holds, to the rank with its track. */
static tsw_status deal_queues(tsw_job *job, const int64_t *starts, tsw_queues *queues) {
    const tsw_critical_path *path = &job->model->results.critical_path;
    TSW_LOCAL_VEC(int32_t, owners);
    for (size_t i = 0; i < path->rows; i++) {
        if (path->cause[i] != TSW_PATH_QUEUED)
            continue;
        const int64_t span = path->span[i];
        TSW_TRY(
            tsw_queues_push(queues, (tsw_queues_row){span, path->start_ns[i], path->stop_ns[i]}));
        TSW_TRY(TSW_PUSH(&owners, span < 0 ? 0 : tsw_comm_owner(job->comm, starts, span)));
    }
    return tsw_table_route(&queues->table, job->model->strings, job->comm, owners.items);
}

tsw_status tsw_explain_queues(tsw_job *job) {
    tsw_model *model = job->model;
    const size_t kinds = model->trace.kinds.rows;
    TSW_OWNED int64_t *starts = tsw_alloc((size_t)job->comm->size + 1, sizeof *starts);
    TSW_OWNED tally *tallies = tsw_alloc(kinds + 1, sizeof *tallies);
    if (!starts || !tallies)
        return TSW_E_MEMORY;
    TSW_LOCAL_TABLE(queues, queues);
    TSW_TRY(tsw_comm_offsets(job->comm, (int64_t)model->trace.spans.rows, starts));
    TSW_TRY(deal_queues(job, starts, &queues));

    explainer e = {&model->trace, &queues, starts[job->comm->rank],
                   (model->stop_ns - model->start_ns) / MOST_LONG + 1, tallies};
    TSW_TRY(tsw_parallel_ranges(queues.rows, QUEUES_PER_TASK, charge_queues, &e));
    for (size_t kind = 0; kind <= kinds; kind++)
        if (tallies[kind].count > 0)
            TSW_TRY(add_row(model, kind, -1, tallies[kind]));
    for (size_t i = 0; i < e.long_count && i < MOST_LONG; i++) {
        const int64_t time_ns = e.long_pieces[i].time_ns;
        TSW_TRY(add_row(model, e.long_pieces[i].kind, e.long_pieces[i].start_ns,
                        (tally){1, time_ns, time_ns}));
    }
    return tsw_table_collect(&model->results.critical_queues.table, model->strings, job->comm);
}
