/* /results/kinds, kinds_by_node and kinds_by_processor. Each row is a group: a range of the batches
 * of one kind. A group that lies on one rank is summed there; for one that lies on several, the
 * ranks add their moments and search for the percentiles together, and the first writes the row. */
#include "engine/analysis/time/batches.h"
#include "engine/analysis/time/time.h"
#include "kernels/base/memory.h"
#include "kernels/base/parallel.h"
#include "kernels/table/exchange.h"

#include <math.h>

typedef enum { OVERALL, BY_NODE, BY_PROCESSOR, LEVELS } level;

static const int percents[] = {50, 95, 99};
enum { PERCENTILES = TSW_COUNT(percents) };
enum { AHEAD = 16 }; /* with many kinds, batches are visited in no order of memory */

typedef struct {
    tsw_moments duration, running;
    int64_t count, delay_ns, min_ns, first_ns;
    int64_t percentile_ns[PERCENTILES];
} summary;

typedef struct {
    size_t begin, end;     /* of the batches */
    const summary *merged; /* if other ranks hold some of it */
} group;

typedef struct {
    tsw_model *model;
    tsw_batches batches;
    TSW_VEC(group) groups[LEVELS];
    summary *merged;
    level filling;
} summariser;

static void summariser_release(summariser *s) {
    tsw_batches_release(&s->batches);
    for (level l = OVERALL; l < LEVELS; l++)
        tsw_free(s->groups[l].items);
    tsw_free(s->merged);
}

static tsw_status find_groups(summariser *s) {
    const tsw_tracks *tracks = &s->model->trace.tracks;
    for (level l = OVERALL; l < LEVELS; l++)
        TSW_TRY(TSW_RESERVE(&s->groups[l], s->batches.count));
    const tsw_batch *last = NULL;
    for (size_t i = 0; i < s->batches.count; last = s->batches.items[i++]) {
        const tsw_batch *batch = s->batches.items[i];
        if (i + AHEAD < s->batches.count)
            __builtin_prefetch(&s->batches.items[i + AHEAD]->kind);
        const bool new_kind = !last || last->kind != batch->kind;
        const bool opens[LEVELS] = {
            new_kind,
            new_kind || tracks->node[last->track] != tracks->node[batch->track],
            new_kind || last->track != batch->track,
        };
        const level levels = tracks->type[batch->track] == TSW_PROCESSOR ? LEVELS : BY_PROCESSOR;
        for (level l = OVERALL; l < levels; l++) {
            if (opens[l])
                TSW_TRY(TSW_PUSH(&s->groups[l], (group){.begin = i}));
            s->groups[l].items[s->groups[l].count - 1].end = i + 1;
        }
    }
    return TSW_OK;
}

/* All but the percentiles. */
static summary add_up(const tsw_batches *batches, const group *g) {
    summary sum = {.min_ns = INT64_MAX, .first_ns = INT64_MAX};
    for (size_t i = g->begin; i < g->end; i++) {
        const tsw_batch *batch = batches->items[i];
        tsw_moments_merge(&sum.duration, &batch->duration);
        tsw_moments_merge(&sum.running, &batch->running);
        sum.count += (int64_t)batch->durations.count;
        sum.delay_ns = tsw_add(sum.delay_ns, batch->delay_ns);
        sum.min_ns = tsw_min(sum.min_ns, batch->durations.values[0]);
        sum.first_ns = tsw_min(sum.first_ns, batch->first_ns);
    }
    return sum;
}

// clang-format off
#define SHARED_GROUPS(C)                                                                              \
    C(I32, level, KEY, "", "Overall or by node")                                               \
    C(I32, kind, KEY, "", "Row in kinds")                                                      \
    C(I32, node, KEY, "", "Node; 0 overall")                                                   \
    C(I32, holders, SUM, "", "Ranks that hold some of the group")                              \
    C(I32, writer, MIN, "", "The first of them")                                               \
    C(I64, count, SUM, "", "Spans")                                                            \
    C(I64, delay_ns, SUM, "ns", "Sum of the delays")                                           \
    C(I64, min_ns, MIN, "ns", "Shortest duration")                                             \
    C(I64, first_ns, MIN, "ns", "First start")
TSW_PRIVATE_TABLE(shared_groups, SHARED_GROUPS)
// clang-format on

typedef TSW_VEC(group *) group_list;

/* The groups that other ranks may hold too: every kind, and this rank's first and last node. */
static tsw_status offer_groups(summariser *s, int rank, tsw_shared_groups *shared,
                               group_list *offered) {
    const tsw_trace *trace = &s->model->trace;
    for (level l = OVERALL; l <= BY_NODE; l++)
        for (size_t i = 0; i < s->groups[l].count; i++) {
            group *g = &s->groups[l].items[i];
            const tsw_batch *batch = s->batches.items[g->begin];
            const int32_t node = l == BY_NODE ? trace->tracks.node[batch->track] : 0;
            if (l == BY_NODE && node != trace->tracks.node[trace->spans.track[0]] &&
                node != trace->tracks.node[trace->spans.track[trace->spans.rows - 1]])
                continue;
            const summary sum = add_up(&s->batches, g);
            TSW_TRY(tsw_shared_groups_push(
                shared, (tsw_shared_groups_row){(int32_t)l, batch->kind, node, 1, rank, sum.count,
                                                sum.delay_ns, sum.min_ns, sum.first_ns}));
            TSW_TRY(TSW_PUSH(offered, g));
        }
    return TSW_OK;
}

/* Fills s->merged for the shared groups, of which own[] are this rank's parts, or NULL. */
static tsw_status merge_over_ranks(summariser *s, tsw_comm *comm, const tsw_shared_groups *shared,
                                   group **own) {
    const size_t count = shared->rows;
    s->merged = tsw_alloc(count, sizeof *s->merged);
    TSW_OWNED tsw_moments *moments = tsw_alloc(2 * count, sizeof *moments);
    TSW_OWNED tsw_selection *searches = tsw_alloc(PERCENTILES * count, sizeof *searches);
    if (!s->merged || !moments || !searches)
        return TSW_E_MEMORY;
    for (size_t i = 0; i < count; i++) {
        const summary part = own[i] ? add_up(&s->batches, own[i]) : (summary){0};
        moments[2 * i] = part.duration;
        moments[2 * i + 1] = part.running;
    }
    TSW_TRY(tsw_moments_reduce(comm, moments, 2 * count));
    for (size_t i = 0; i < count * PERCENTILES; i++) {
        const size_t row = i / PERCENTILES;
        const int64_t place = tsw_percentile_place(shared->count[row], percents[i % PERCENTILES]);
        const int64_t least = shared->min_ns[row], most = moments[2 * row].max;
        searches[i] = (tsw_selection){.place = place, .low = least, .high = most};
        if (own[row]) {
            searches[i].runs = s->batches.durations + own[row]->begin;
            searches[i].count = own[row]->end - own[row]->begin;
        }
        /* The first and the last are known without a search. */
        if (place == shared->count[row] - 1)
            searches[i].low = most;
        if (place == 0)
            searches[i].high = least;
    }
    TSW_TRY(tsw_select_across(comm, searches, count * PERCENTILES));
    for (size_t i = 0; i < count; i++) {
        s->merged[i] = (summary){moments[2 * i],      moments[2 * i + 1], shared->count[i],
                                 shared->delay_ns[i], shared->min_ns[i],  shared->first_ns[i]};
        for (size_t p = 0; p < PERCENTILES; p++)
            s->merged[i].percentile_ns[p] = searches[i * PERCENTILES + p].low;
        if (own[i] && shared->writer[i] == comm->rank)
            own[i]->merged = &s->merged[i];
        else if (own[i])
            own[i]->end = own[i]->begin;
    }
    return TSW_OK;
}

static void drop_empty_groups(summariser *s, level l) {
    size_t kept = 0;
    for (size_t i = 0; i < s->groups[l].count; i++)
        if (s->groups[l].items[i].begin < s->groups[l].items[i].end)
            s->groups[l].items[kept++] = s->groups[l].items[i];
    s->groups[l].count = kept;
}

static tsw_status merge_shared_groups(summariser *s, tsw_comm *comm) {
    TSW_LOCAL_TABLE(shared_groups, shared);
    TSW_OWNED group_list offered = {0};
    TSW_TRY(offer_groups(s, comm->rank, &shared, &offered));
    TSW_OWNED int32_t *new_row = tsw_alloc(offered.count, sizeof *new_row);
    if (!new_row)
        return TSW_E_MEMORY;
    TSW_TRY(tsw_table_unify(&shared.table, s->model->strings, comm, new_row));

    TSW_OWNED group **own = tsw_alloc(shared.rows, sizeof(group *));
    TSW_OWNED uint32_t *kept = tsw_alloc(shared.rows, sizeof *kept);
    if (!own || !kept)
        return TSW_E_MEMORY;
    for (size_t i = 0; i < offered.count; i++)
        own[new_row[i]] = offered.items[i];
    size_t count = 0;
    for (size_t row = 0; row < shared.rows; row++)
        if (shared.holders[row] > 1) {
            own[count] = own[row];
            kept[count++] = (uint32_t)row;
        }
    TSW_TRY(tsw_table_take(&shared.table, kept, count));
    TSW_TRY(merge_over_ranks(s, comm, &shared, own));
    drop_empty_groups(s, OVERALL);
    drop_empty_groups(s, BY_NODE);
    return TSW_OK;
}

/* Enclosing work, such as `main`, is long only because the rest runs within it. That holds for an
 * implicit task; for work that lasts half the run and mostly waits or calls other work; and for
 * work that lasts nine tenths of it, unless it is one plain computation. A task's own share is
 * allowed more, since it launches the others. A slow start-up must not hide a top-level task, so
 * its run begins when it does. */
static bool is_enclosing(const summariser *s, int32_t kind, const summary *sum) {
    const double run_ns = (double)(s->model->stop_ns - s->model->start_ns);
    const double mean_ns = (double)sum->duration.sum / (double)sum->count;
    const double own = (double)sum->running.sum / (double)sum->duration.sum;
    if (s->batches.implicit[kind])
        return true;
    if (s->model->trace.kinds.category[kind] == TSW_REGION)
        return (mean_ns >= 0.9 * run_ns && own < 1) || (mean_ns >= 0.5 * run_ns && own < 0.1);
    const double rest_ns = fmax((double)(s->model->stop_ns - sum->first_ns), run_ns / 2);
    return (mean_ns >= 0.9 * run_ns && own < 0.99) || (mean_ns >= 0.5 * rest_ns && own < 0.5);
}

/* The three tables have these columns in common. */
#define STORE_FIGURES(table)                                                            \
    do {                                                                                \
        (table).category[row] = kinds->category[kind];                                  \
        (table).name[row] = kinds->name[kind];                                          \
        (table).variant[row] = kinds->variant[kind];                                    \
        (table).count[row] = sum->count;                                                \
        (table).total_ns[row] = sum->duration.sum;                                      \
        (table).running_ns[row] = sum->running.sum;                                     \
        (table).min_ns[row] = sum->min_ns;                                              \
        (table).max_ns[row] = sum->duration.max;                                        \
        (table).mean_ns[row] = (double)sum->duration.sum / (double)sum->count;          \
        (table).stddev_ns[row] = tsw_moments_stddev(&sum->duration, sum->count);        \
        (table).p50_ns[row] = sum->percentile_ns[0];                                    \
        (table).p95_ns[row] = sum->percentile_ns[1];                                    \
        (table).p99_ns[row] = sum->percentile_ns[2];                                    \
        (table).delay_ns[row] = sum->delay_ns;                                          \
        (table).running_max_ns[row] = sum->running.max;                                 \
        (table).running_stddev_ns[row] = tsw_moments_stddev(&sum->running, sum->count); \
    } while (0)

static void store_row(const summariser *s, size_t row, const tsw_batch *first, const summary *sum) {
    const tsw_kinds *kinds = &s->model->trace.kinds;
    const tsw_tracks *tracks = &s->model->trace.tracks;
    tsw_results *results = &s->model->results;
    const int32_t kind = first->kind;
    if (s->filling == OVERALL) {
        STORE_FIGURES(results->kinds);
        results->kinds.first_ns[row] = sum->first_ns;
        results->kinds.role[row] = kinds->role[kind];
        results->kinds.covers_run[row] = is_enclosing(s, kind, sum);
    } else if (s->filling == BY_NODE) {
        STORE_FIGURES(results->kinds_by_node);
        results->kinds_by_node.node[row] = tracks->node[first->track];
    } else {
        STORE_FIGURES(results->kinds_by_processor);
        results->kinds_by_processor.node[row] = tracks->node[first->track];
        results->kinds_by_processor.id[row] = tracks->id[first->track];
        results->kinds_by_processor.kind[row] = tracks->kind[first->track];
    }
}

static void prefetch_batch(const tsw_batches *batches, size_t index) {
    __builtin_prefetch(&batches->items[index]->duration);
    __builtin_prefetch(&batches->items[index]->delay_ns);
    __builtin_prefetch(&batches->items[index]->durations.count);
    __builtin_prefetch(batches->durations[index].values);
}

static tsw_status fill_rows(void *context, size_t begin, size_t end) {
    const summariser *s = context;
    TSW_LOCAL_VEC(tsw_sorted, scratch);
    for (size_t row = begin; row < end; row++) {
        const group *g = &s->groups[s->filling].items[row];
        const size_t runs = g->end - g->begin;
        if (row + AHEAD < end)
            prefetch_batch(&s->batches, g[AHEAD].begin);
        summary sum = g->merged ? *g->merged : add_up(&s->batches, g);
        TSW_TRY(TSW_RESERVE(&scratch, 2 * runs));
        for (size_t p = 0; p < PERCENTILES && !g->merged; p++)
            sum.percentile_ns[p] =
                tsw_select(s->batches.durations + g->begin, runs,
                           tsw_percentile_place(sum.count, percents[p]), scratch.items);
        store_row(s, row, s->batches.items[g->begin], &sum);
    }
    return TSW_OK;
}

tsw_status tsw_summarise_kinds(tsw_job *job) {
    tsw_model *model = job->model;
    const bool alone = job->comm->size == 1;
    if (model->trace.kinds.rows == 0)
        return TSW_OK;
    TSW_SCOPED(summariser) s = {.model = model};
    TSW_TRY(tsw_batches_make(&s.batches, model));
    TSW_TRY(find_groups(&s));
    TSW_TRY(
        tsw_comm_reduce(job->comm, TSW_REDUCE_MAX, s.batches.implicit, model->trace.kinds.rows));
    if (!alone)
        TSW_TRY(merge_shared_groups(&s, job->comm));

    tsw_table *const tables[LEVELS] = {&model->results.kinds.table,
                                       &model->results.kinds_by_node.table,
                                       &model->results.kinds_by_processor.table};
    for (s.filling = OVERALL; s.filling < LEVELS; s.filling++) {
        enum { MOST_TASKS = 512, FEWEST_ROWS = 8 }; /* rows differ in cost, so tasks are small */
        const size_t rows = s.groups[s.filling].count;
        TSW_TRY(tsw_table_resize(tables[s.filling], rows));
        TSW_TRY(tsw_parallel_ranges(rows, FEWEST_ROWS + rows / MOST_TASKS, fill_rows, &s));
        /* One rank's rows are in order already, because kinds and tracks are. */
        if (!alone)
            TSW_TRY(tsw_table_collect(tables[s.filling], model->strings, job->comm));
    }
    return TSW_OK;
}
