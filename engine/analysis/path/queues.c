/* The critical path names the work that was held up in a queue. This names what held it up. */
#include "engine/analysis/path/path.h"
#include "kernels/base/memory.h"
#include "kernels/base/numbers.h"
#include "kernels/base/parallel.h"
#include "kernels/base/sort.h"
#include "kernels/table/exchange.h"

// clang-format off
#define QUEUES(C)                                                                              \
    C(I64, span, ANY, "", "The work that was held up, counted over all ranks; or -1")          \
    C(I64, start_ns, ANY, "ns", "Start")                                                       \
    C(I64, stop_ns, ANY, "ns", "Stop")
TSW_PRIVATE_TABLE(queues, QUEUES)
// clang-format on

/* A piece of at least 1 / MOST_LONG of the run has a row of its own, as it may be a stall. */
enum { MOST_LONG = 100, MOST_ANCESTORS = 64, RECENT = 256, QUEUES_PER_TASK = 2048 };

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

/* One task's queue in hand, and its tallies of recent kinds, which spare it the shared ones. */
typedef struct {
    explainer *shared;
    tsw_queues_row queue;
    int64_t left_ns;
    size_t kinds[RECENT];
    tally recent[RECENT];
} queue_cursor;

static void flush_recent(queue_cursor *c, size_t slot) {
    const tally own = c->recent[slot];
    tally *t = &c->shared->tallies[c->kinds[slot]];
    if (own.count == 0)
        return;
    c->recent[slot] = (tally){0};
    __atomic_fetch_add(&t->count, own.count, __ATOMIC_RELAXED);
    __atomic_fetch_add(&t->time_ns, own.time_ns, __ATOMIC_RELAXED);
    int64_t seen = __atomic_load_n(&t->longest_ns, __ATOMIC_RELAXED);
    while (seen < own.longest_ns &&
           !__atomic_compare_exchange_n(&t->longest_ns, &seen, own.longest_ns, true,
                                        __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
    }
}

/* Charges up to time_ns of what is left of the queue to a kind. */
static void charge(queue_cursor *c, size_t kind, int64_t start_ns, int64_t time_ns) {
    explainer *e = c->shared;
    time_ns = tsw_min(time_ns, c->left_ns);
    if (time_ns <= 0)
        return;
    c->left_ns -= time_ns;
    const size_t place = time_ns >= e->long_ns ? atomic_fetch_add(&e->long_count, 1) : MOST_LONG;
    if (place < MOST_LONG) {
        e->long_pieces[place].kind = kind;
        e->long_pieces[place].start_ns = start_ns;
        e->long_pieces[place].time_ns = time_ns;
        return;
    }
    const size_t slot = kind % RECENT;
    if (c->kinds[slot] != kind)
        flush_recent(c, slot);
    c->kinds[slot] = kind;
    tally *t = &c->recent[slot];
    *t = (tally){t->count + 1, tsw_add(t->time_ns, time_ns), tsw_max(t->longest_ns, time_ns)};
}

static void charge_span(queue_cursor *c, size_t span) {
    const tsw_spans *spans = &c->shared->trace->spans;
    const int64_t start_ns = tsw_max(spans->start_ns[span], c->queue.start_ns);
    const int64_t overlap_ns = tsw_min(spans->stop_ns[span], c->queue.stop_ns) - start_ns;
    charge(c, (size_t)spans->kind[span], start_ns, tsw_min(overlap_ns, spans->running_ns[span]));
}

/* The first span on the held one's track that starts at `time_ns` or later. It is nearly always
 * close by, so the search widens from there. */
static size_t first_from(const tsw_spans *spans, size_t held, int64_t time_ns) {
    size_t low = held, high = held;
    for (size_t step = 1;
         low > 0 && spans->track[low] == spans->track[held] && spans->start_ns[low] >= time_ns;
         step *= 2)
        low -= step < low ? step : low;
    for (size_t step = 1; high < spans->rows && spans->track[high] == spans->track[held] &&
                          spans->start_ns[high] < time_ns;
         step *= 2)
        high += step < spans->rows - high ? step : spans->rows - high;
    const tsw_rows own = tsw_track_rows(spans->track + low, high - low, (size_t)spans->track[held]);
    return low + own.begin +
           tsw_lower_bound(spans->start_ns + low + own.begin, own.end - own.begin, time_ns);
}

/* Work that began during the queue, then the work that was under way when it began. */
static void charge_track(queue_cursor *c) {
    const tsw_spans *spans = &c->shared->trace->spans;
    const int32_t held = (int32_t)(c->queue.span - c->shared->first_span),
                  track = spans->track[held];
    const size_t first = first_from(spans, (size_t)held, c->queue.start_ns);
    for (size_t i = first;
         i < spans->rows && spans->track[i] == track && spans->start_ns[i] < c->queue.stop_ns; i++)
        if (i != (size_t)held)
            charge_span(c, i);
    int32_t span = first > 0 && spans->track[first - 1] == track ? (int32_t)first - 1 : -1;
    for (int depth = 0; span >= 0 && span != held && depth < MOST_ANCESTORS; depth++) {
        charge_span(c, (size_t)span);
        span = spans->parent[span];
    }
}

static tsw_status charge_queues(void *context, size_t begin, size_t end) {
    queue_cursor c = {context};
    for (size_t i = begin; i < end; i++) {
        c.queue = tsw_queues_get(c.shared->queues, i);
        c.left_ns = c.queue.stop_ns - c.queue.start_ns;
        if (c.queue.span >= 0)
            charge_track(&c);
        charge(&c, c.shared->trace->kinds.rows, c.queue.start_ns, c.left_ns);
    }
    for (size_t slot = 0; slot < RECENT; slot++)
        flush_recent(&c, slot);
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
static tsw_status route_queues(tsw_job *job, const int64_t *starts, tsw_queues *queues) {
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
    if (kinds == 0)
        return TSW_OK;
    TSW_OWNED int64_t *starts = tsw_alloc((size_t)job->comm->size + 1, sizeof *starts);
    TSW_OWNED tally *tallies = tsw_alloc(kinds + 1, sizeof *tallies);
    if (!starts || !tallies)
        return TSW_E_MEMORY;
    TSW_LOCAL_TABLE(queues, queues);
    TSW_TRY(tsw_comm_offsets(job->comm, (int64_t)model->trace.spans.rows, starts));
    TSW_TRY(route_queues(job, starts, &queues));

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
