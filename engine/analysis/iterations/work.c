/* Sums each kind of work by line and node over the phases of the run, over samples of the loop and
 * over its long iterations. A call counts where its middle lies. */
#include "engine/analysis/iterations/median.h"
#include "engine/analysis/iterations/steps.h"
#include "engine/analysis/path/critical_path.h"
#include "kernels/base/numbers.h"
#include "kernels/base/sort.h"
#include "kernels/table/exchange.h"

TSW_DEFINE_TABLE(work_sums, TSW_WORK_SUMS, "work_sums", TSW_SPLIT, "")

/* A stretch of time whose work all goes to the same sums. It ends where the next begins. */
typedef struct {
    tsw_run_phase phase;
    int32_t sample, iteration; /* -1 outside the steady loop, and unless it is examined */
} stretch;

typedef struct {
    int64_t calls, time_ns, critical_ns;
} amount;

/* One kind of work at one line. Most spans only add to `pending`, which goes to the rows when the
 * work turns up in another stretch or on another node. */
typedef struct {
    int64_t from_ns, until_ns;
    int32_t node;
    amount pending;
    size_t stretch;
    tsw_work_sums_row key;
    int32_t phase_row[TSW_PHASE_OUTLIERS + 1], iteration_row; /* used again while they fit; or -1 */
    amount *samples;
} work_at_line;

typedef struct {
    const tsw_model *model;
    const tsw_lines *lines;
    tsw_loop_row loop;
    TSW_VEC(stretch) stretches;
    TSW_VEC(int64_t) starts_ns; /* of the stretches, and then INT64_MAX */
    size_t shares;
    tsw_work_sums *of_share;
} summing;

static void summing_release(summing *all) {
    for (size_t i = 0; all->of_share && i < all->shares; i++)
        tsw_table_release(&all->of_share[i].table);
    tsw_free(all->of_share);
    tsw_free(all->stretches.items);
    tsw_free(all->starts_ns.items);
}

/* One thread's sums. */
typedef struct {
    const summing *all;
    tsw_work_sums *sums;
    TSW_VEC(work_at_line) work;
    tsw_numbering numbers;
} adder;

static void adder_release(adder *a) {
    for (size_t i = 0; i < a->work.count; i++)
        tsw_free(a->work.items[i].samples);
    tsw_free(a->work.items);
    tsw_numbering_release(&a->numbers);
}

static tsw_status add_stretch(summing *all, int64_t start_ns, stretch next) {
    const stretch *last =
        all->stretches.count ? &all->stretches.items[all->stretches.count - 1] : NULL;
    if (last && last->phase == next.phase && last->sample == next.sample &&
        last->iteration == next.iteration)
        return TSW_OK;
    TSW_TRY(TSW_PUSH(&all->starts_ns, start_ns));
    return TSW_PUSH(&all->stretches, next);
}

static tsw_status list_stretches(summing *all, const bool *examined) {
    const tsw_iterations *iterations = &all->model->results.iterations;
    const size_t samples =
        iterations->rows < TSW_MOST_SAMPLES ? iterations->rows : TSW_MOST_SAMPLES;
    TSW_TRY(add_stretch(all, INT64_MIN, (stretch){TSW_PHASE_START_UP, -1, -1}));
    if (iterations->rows == 0)
        TSW_TRY(add_stretch(all, all->loop.start_ns, (stretch){TSW_PHASE_LOOP, -1, -1}));
    for (size_t i = 0; i < iterations->rows; i++) {
        stretch next = {TSW_PHASE_LOOP, (int32_t)(i * samples / iterations->rows),
                        examined[i] ? (int32_t)i : -1};
        if (iterations->excess_ns[i] > 0)
            next = (stretch){TSW_PHASE_OUTLIERS, -1, next.iteration};
        TSW_TRY(add_stretch(all, iterations->start_ns[i], next));
    }
    TSW_TRY(add_stretch(all, all->loop.stop_ns, (stretch){TSW_PHASE_SHUTDOWN, -1, -1}));
    return TSW_PUSH(&all->starts_ns, INT64_MAX);
}

static tsw_status add_work_at_line(adder *a, tsw_work_sums_row key) {
    return TSW_PUSH(&a->work,
                    (work_at_line){.key = key, .phase_row = {-1, -1, -1, -1}, .iteration_row = -1});
}

static tsw_status add_to_row(adder *a, const work_at_line *work, int32_t *row, tsw_sum_scope scope,
                             int32_t index) {
    tsw_work_sums *sums = a->sums;
    if (*row < 0 || sums->node[*row] != work->node || sums->index[*row] != index) {
        tsw_work_sums_row fresh = work->key;
        fresh.scope = scope;
        fresh.node = work->node;
        fresh.index = index;
        *row = (int32_t)sums->rows;
        TSW_TRY(tsw_work_sums_push(sums, fresh));
    }
    sums->calls[*row] += work->pending.calls;
    sums->time_ns[*row] = tsw_add(sums->time_ns[*row], work->pending.time_ns);
    sums->critical_ns[*row] = tsw_add(sums->critical_ns[*row], work->pending.critical_ns);
    return TSW_OK;
}

static tsw_status store_pending(adder *a, work_at_line *work) {
    const amount more = work->pending;
    if (more.calls == 0 && more.time_ns == 0 && more.critical_ns == 0)
        return TSW_OK;
    const stretch at = a->all->stretches.items[work->stretch];
    TSW_TRY(add_to_row(a, work, &work->phase_row[at.phase], TSW_OVER_PHASE, (int32_t)at.phase));
    if (at.iteration >= 0)
        TSW_TRY(add_to_row(a, work, &work->iteration_row, TSW_OVER_ITERATION, at.iteration));
    work->pending = (amount){0};
    if (at.sample < 0 || more.critical_ns > 0)
        return TSW_OK;
    if (!work->samples)
        work->samples = tsw_alloc(TSW_MOST_SAMPLES, sizeof *work->samples);
    if (!work->samples)
        return TSW_E_MEMORY;
    work->samples[at.sample].calls += more.calls;
    work->samples[at.sample].time_ns = tsw_add(work->samples[at.sample].time_ns, more.time_ns);
    return TSW_OK;
}

static tsw_status move_slowly(adder *a, work_at_line *work, int32_t node, int64_t at_ns) {
    const int64_t *starts_ns = a->all->starts_ns.items;
    TSW_TRY(store_pending(a, work));
    size_t hint = work->stretch + 1;
    work->stretch = tsw_lower_bound_near(starts_ns, a->all->starts_ns.count, at_ns + 1, &hint) - 1;
    work->from_ns = starts_ns[work->stretch];
    work->until_ns = starts_ns[work->stretch + 1];
    work->node = node;
    return TSW_OK;
}

/* Makes `pending` that of a node at a moment. */
static inline tsw_status move_to(adder *a, work_at_line *work, int32_t node, int64_t at_ns) {
    if (node == work->node && at_ns >= work->from_ns && at_ns < work->until_ns)
        return TSW_OK;
    return move_slowly(a, work, node, at_ns);
}

/* Such a span's own time is spread over the phases in a way that its row does not tell. */
static inline bool encloses_loop(const tsw_loop_row *loop, int64_t start_ns, int64_t stop_ns,
                                 int64_t running_ns) {
    const int64_t within_ns = tsw_min(stop_ns, loop->stop_ns) - tsw_max(start_ns, loop->start_ns);
    return within_ns > (loop->stop_ns - loop->start_ns) / 2 && running_ns < stop_ns - start_ns;
}

static inline tsw_status add_span(adder *a, size_t span, uint32_t number, amount more) {
    const tsw_trace *trace = &a->all->model->trace;
    const int64_t start_ns = trace->spans.start_ns[span], stop_ns = trace->spans.stop_ns[span];
    if (encloses_loop(&a->all->loop, start_ns, stop_ns, trace->spans.running_ns[span]))
        return TSW_OK;
    work_at_line *work = &a->work.items[number];
    TSW_TRY(move_to(a, work, trace->tracks.node[trace->spans.track[span]],
                    start_ns + (stop_ns - start_ns) / 2));
    work->pending.calls += more.calls;
    work->pending.time_ns = tsw_add(work->pending.time_ns, more.time_ns);
    return TSW_OK;
}

/* The number in `work` of the span's kind, at its line if it is the application's. */
static inline tsw_status find_work(adder *a, size_t span, uint32_t *number) {
    const tsw_trace *trace = &a->all->model->trace;
    const int32_t kind = trace->spans.kind[span];
    tsw_text line = 0;
    if (trace->kinds.role[kind] == TSW_ROLE_APPLICATION)
        TSW_TRY(tsw_lines_of_spans(a->all->lines, &(int32_t){(int32_t)span}, 1, &line));
    TSW_TRY(tsw_number(&a->numbers, (uint64_t)line << 32 | (uint32_t)kind, number));
    if (*number < a->work.count)
        return TSW_OK;
    return add_work_at_line(a, (tsw_work_sums_row){.category = trace->kinds.category[kind],
                                                   .name = trace->kinds.name[kind],
                                                   .line = line,
                                                   .role = trace->kinds.role[kind]});
}

static tsw_status add_spans(adder *a, tsw_rows rows) {
    const tsw_spans *spans = &a->all->model->trace.spans;
    for (size_t span = rows.begin; span < rows.end; span++) {
        uint32_t number;
        TSW_TRY(find_work(a, span, &number));
        TSW_TRY(add_span(a, span, number, (amount){1, spans->running_ns[span]}));
    }
    return TSW_OK;
}

/* A call path takes long to name. It follows from the caller's and the kind, so this numbers the
 * paths as it goes, and has each named once. */
static tsw_status add_spans_by_call_path(adder *a, tsw_rows rows) {
    typedef struct {
        int32_t span;
        uint32_t path_plus_one;
    } caller;
    const tsw_spans *spans = &a->all->model->trace.spans;
    TSW_SCOPED(tsw_numbering) paths = {0};
    TSW_LOCAL_VEC(uint32_t, work_of_path);
    TSW_LOCAL_VEC(caller, stack);
    for (size_t span = rows.begin; span < rows.end; span++) {
        const int32_t parent = spans->parent[span];
        while (stack.count > 0 && stack.items[stack.count - 1].span != parent)
            stack.count--;
        /* A caller in an earlier share stands for its path, with the top bit set. */
        uint64_t above = parent < 0 ? 0 : (uint32_t)parent | UINT32_C(1) << 31;
        if (stack.count > 0)
            above = stack.items[stack.count - 1].path_plus_one;
        uint32_t path;
        TSW_TRY(tsw_number(&paths, above << 32 | (uint32_t)spans->kind[span], &path));
        if (path == work_of_path.count) {
            TSW_TRY(TSW_PUSH(&work_of_path, 0));
            TSW_TRY(find_work(a, span, &work_of_path.items[path]));
        }
        TSW_TRY(TSW_PUSH(&stack, (caller){(int32_t)span, path + 1}));
        TSW_TRY(add_span(a, span, work_of_path.items[path], (amount){1, spans->running_ns[span]}));
    }
    return TSW_OK;
}

/* Waits for an event are off running_ns already. */
static tsw_status take_off_waits(adder *a, tsw_rows rows) {
    const tsw_waits *waits = &a->all->model->trace.waits;
    for (size_t row = rows.begin; row < rows.end; row++) {
        if (waits->pattern[row] == TSW_WAIT_EVENT || waits->stop_ns[row] == waits->start_ns[row])
            continue;
        uint32_t number;
        TSW_TRY(find_work(a, (size_t)waits->span[row], &number));
        TSW_TRY(add_span(a, (size_t)waits->span[row], number,
                         (amount){0, waits->start_ns[row] - waits->stop_ns[row]}));
    }
    return TSW_OK;
}

/* Ends an adder's work. */
static tsw_status store_all(adder *a) {
    for (size_t i = 0; i < a->work.count; i++) {
        work_at_line *work = &a->work.items[i];
        TSW_TRY(store_pending(a, work));
        tsw_work_sums_row row = work->key;
        row.scope = TSW_OVER_SAMPLE;
        row.node = -1;
        for (row.index = 0; work->samples && row.index < TSW_MOST_SAMPLES; row.index++) {
            row.calls = work->samples[row.index].calls;
            row.time_ns = work->samples[row.index].time_ns;
            if (row.calls != 0 || row.time_ns != 0)
                TSW_TRY(tsw_work_sums_push(a->sums, row));
        }
    }
    return TSW_OK;
}

static tsw_status find_path_work(adder *a, tsw_numbering *names, size_t row, work_at_line **work) {
    const tsw_critical_path *path = &a->all->model->results.critical_path;
    const char *idle = tsw_path_idle_name(path, row);
    const bool has_line = !idle && path->role[row] == TSW_ROLE_APPLICATION;
    tsw_work_sums_row key = {.category = path->category[row],
                             .name = path->name[row],
                             .line = has_line ? path->line[row] : 0,
                             .role = path->role[row]};
    uint32_t name, number;
    TSW_TRY(tsw_number(
        names, idle ? path->cause[row] : (uint64_t)(key.category + 1) << 32 | key.name, &name));
    TSW_TRY(tsw_number(&a->numbers, (uint64_t)key.line << 32 | name, &number));
    if (number == a->work.count) {
        if (idle) {
            key.category = TSW_NO_CATEGORY;
            key.role = TSW_ROLE_META;
            TSW_TRY(tsw_intern_string(a->all->model->strings, idle, &key.name));
        }
        TSW_TRY(add_work_at_line(a, key));
    }
    *work = &a->work.items[number];
    return TSW_OK;
}

/* Segments are cut where a stretch ends, so that each phase's add up to its length. */
static tsw_status add_path(const summing *all, tsw_work_sums *sums, tsw_rows rows) {
    const tsw_critical_path *path = &all->model->results.critical_path;
    TSW_SCOPED(adder) a = {all, sums};
    TSW_SCOPED(tsw_numbering) names = {0};
    for (size_t row = rows.begin; row < rows.end; row++) {
        work_at_line *work;
        TSW_TRY(find_path_work(&a, &names, row, &work));
        const int32_t node = work->key.category == TSW_NO_CATEGORY ? -1 : path->node[row];
        for (int64_t start_ns = path->start_ns[row]; start_ns < path->stop_ns[row];
             start_ns = work->until_ns) {
            TSW_TRY(move_to(&a, work, node, start_ns));
            work->pending.critical_ns += tsw_min(path->stop_ns[row], work->until_ns) - start_ns;
        }
    }
    return store_all(&a);
}

static tsw_rows share_of(size_t rows, size_t share, size_t shares) {
    return (tsw_rows){rows * share / shares, rows * (share + 1) / shares};
}

static tsw_status sum_share(void *context, size_t share) {
    const summing *all = context;
    const tsw_model *model = all->model;
    TSW_SCOPED(adder) a = {all, &all->of_share[share]};
    const tsw_rows spans = share_of(model->trace.spans.rows, share, all->shares);
    TSW_TRY(all->lines->has_call_paths ? add_spans_by_call_path(&a, spans) : add_spans(&a, spans));
    TSW_TRY(take_off_waits(&a, share_of(model->trace.waits.rows, share, all->shares)));
    TSW_TRY(store_all(&a));
    return add_path(all, a.sums, share_of(model->results.critical_path.rows, share, all->shares));
}

tsw_status tsw_sum_work(tsw_job *job, const tsw_lines *lines, const bool *examined,
                        tsw_work_sums *sums) {
    const tsw_model *model = job->model;
    TSW_SCOPED(summing) all = {model, lines, tsw_loop_get(&model->results.loop, 0)};
    /* Each share has rows of its own to be merged, so there are few. */
    all.shares = (size_t)tsw_min(2 * (int64_t)tsw_threads(),
                                 (int64_t)model->trace.spans.rows / TSW_GRAIN + 1);
    all.of_share = tsw_alloc(all.shares, sizeof *all.of_share);
    if (!all.of_share)
        return TSW_E_MEMORY;
    for (size_t i = 0; i < all.shares; i++)
        all.of_share[i] = TSW_EMPTY_TABLE(work_sums);
    TSW_TRY(list_stretches(&all, examined));
    TSW_TRY(tsw_parallel_for(all.shares, sum_share, &all));
    for (size_t i = 0; i < all.shares; i++)
        TSW_TRY(tsw_table_append(&sums->table, &all.of_share[i].table));
    return tsw_table_collect(&sums->table, model->strings, job->comm);
}

/* Stores the median of the samples that begin at *row, and moves past them. */
static tsw_status store_samples(tsw_iteration_work *typical, const tsw_work_sums *sums,
                                size_t *row) {
    tsw_iteration_work_row work = {sums->category[*row], sums->name[*row], sums->line[*row]};
    int64_t call_ns[TSW_MOST_SAMPLES];
    for (const size_t first = *row; *row < sums->rows && tsw_same_work(sums, first, *row); ++*row)
        if (sums->calls[*row] > 0)
            call_ns[work.samples++] = tsw_max(sums->time_ns[*row], 0) / sums->calls[*row];
    work.call_ns = tsw_median(call_ns, (size_t)work.samples);
    work.spread_ns = tsw_median_deviation(call_ns, (size_t)work.samples, work.call_ns);
    return work.samples > 0 ? tsw_iteration_work_push(typical, work) : TSW_OK;
}

tsw_status tsw_store_work(tsw_model *model, const tsw_work_sums *sums) {
    tsw_results *results = &model->results;
    size_t row = 0;
    for (; row < sums->rows && sums->scope[row] == TSW_OVER_PHASE; row++) {
        const tsw_work_sums_row sum = tsw_work_sums_get(sums, row);
        /* Of enclosing work, and where none ran, only the time on the critical path is known. */
        const int64_t time_ns = sum.calls > 0 ? tsw_max(sum.time_ns, 0) : sum.critical_ns;
        TSW_TRY(tsw_phase_work_push(&results->phase_work,
                                    (tsw_phase_work_row){(uint8_t)sum.index, sum.category, sum.name,
                                                         sum.line, sum.node, sum.role, sum.calls,
                                                         time_ns, sum.critical_ns}));
    }
    while (row < sums->rows && sums->scope[row] == TSW_OVER_SAMPLE)
        TSW_TRY(store_samples(&results->iteration_work, sums, &row));
    return tsw_table_sort(&results->phase_work.table, model->strings);
}
