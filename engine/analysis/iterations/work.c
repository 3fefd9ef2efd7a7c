/* Sums each kind of work by line and node over the phases of the run, over samples of the loop and
 * over its long iterations. A call counts where its middle lies. */
#include "engine/analysis/iterations/median.h"
#include "engine/analysis/iterations/steps.h"
#include "engine/analysis/path/critical_path.h"
#include "kernels/base/numbers.h"
#include "kernels/base/sort.h"
#include "kernels/table/exchange.h"

TSW_DEFINE_TABLE(work_sums, TSW_WORK_SUMS, "work_sums", TSW_SPLIT, "")

/* Lines are looked up for this many spans at a time. */
enum { BATCH = 4096 };

/* One kind of work at one line. Its sums go to rows that are used again while they fit. */
typedef struct {
    tsw_work_sums_row key;
    int32_t phase_row[TSW_PHASE_OUTLIERS + 1], iteration_row; /* -1 before the first */
    struct {
        int64_t calls, time_ns;
    } samples[TSW_MOST_SAMPLES];
} work_at_line;

typedef struct {
    const tsw_model *model;
    const tsw_lines *lines;
    const bool *examined;
    tsw_loop_row loop;
    size_t shares;
    tsw_work_sums *of_share;
    uint64_t samples_per_iteration; /* in units of 2^-32, which spares each span a division */
} summing;

/* One thread's sums. */
typedef struct {
    const summing *all;
    tsw_work_sums *sums;
    TSW_VEC(work_at_line) work;
    tsw_numbering numbers;
    size_t near_iteration;
} adder;

static void adder_release(adder *a) {
    tsw_free(a->work.items);
    tsw_numbering_release(&a->numbers);
}

static tsw_status add_work_at_line(adder *a, tsw_work_sums_row key) {
    return TSW_PUSH(&a->work, (work_at_line){key, {-1, -1, -1, -1}, -1});
}

typedef struct {
    int32_t node;
    int64_t calls, time_ns, critical_ns;
} amount;

static inline tsw_status add_to_row(adder *a, const work_at_line *work, int32_t *row,
                                    tsw_sum_scope scope, int32_t index, amount more) {
    tsw_work_sums *sums = a->sums;
    if (*row < 0 || sums->node[*row] != more.node || sums->index[*row] != index) {
        tsw_work_sums_row fresh = work->key;
        fresh.scope = scope;
        fresh.node = more.node;
        fresh.index = index;
        *row = (int32_t)sums->rows;
        TSW_TRY(tsw_work_sums_push(sums, fresh));
    }
    sums->calls[*row] += more.calls;
    sums->time_ns[*row] = tsw_add(sums->time_ns[*row], more.time_ns);
    sums->critical_ns[*row] = tsw_add(sums->critical_ns[*row], more.critical_ns);
    return TSW_OK;
}

/* The phase that a moment lies in, when that part of it ends, and the iteration or -1. */
typedef struct {
    tsw_run_phase phase;
    int64_t until_ns;
    int32_t iteration;
} moment;

static inline moment locate(adder *a, int64_t at_ns) {
    const tsw_loop_row *loop = &a->all->loop;
    const tsw_iterations *iterations = &a->all->model->results.iterations;
    if (at_ns < loop->start_ns)
        return (moment){TSW_PHASE_START_UP, loop->start_ns, -1};
    if (at_ns >= loop->stop_ns)
        return (moment){TSW_PHASE_SHUTDOWN, INT64_MAX, -1};
    if (iterations->rows == 0)
        return (moment){TSW_PHASE_LOOP, loop->stop_ns, -1};
    size_t i = a->near_iteration;
    if (at_ns < iterations->start_ns[i] || at_ns >= iterations->stop_ns[i])
        i = tsw_lower_bound_near(iterations->stop_ns, iterations->rows, at_ns + 1,
                                 &a->near_iteration);
    return (moment){iterations->excess_ns[i] > 0 ? TSW_PHASE_OUTLIERS : TSW_PHASE_LOOP,
                    iterations->stop_ns[i], (int32_t)i};
}

static inline tsw_status add_amount(adder *a, work_at_line *work, moment at, amount more) {
    TSW_TRY(
        add_to_row(a, work, &work->phase_row[at.phase], TSW_OVER_PHASE, (int32_t)at.phase, more));
    if (at.iteration < 0)
        return TSW_OK;
    if (at.phase == TSW_PHASE_LOOP) {
        const size_t sample = (uint64_t)at.iteration * a->all->samples_per_iteration >> 32;
        work->samples[sample].calls += more.calls;
        work->samples[sample].time_ns = tsw_add(work->samples[sample].time_ns, more.time_ns);
    }
    if (!a->all->examined[at.iteration])
        return TSW_OK;
    return add_to_row(a, work, &work->iteration_row, TSW_OVER_ITERATION, at.iteration, more);
}

static int64_t middle_ns(int64_t start_ns, int64_t stop_ns) {
    return start_ns + (stop_ns - start_ns) / 2;
}

/* Such a span's own time is spread over the phases in a way that its row does not tell. */
static bool encloses_loop(const summing *all, int32_t span) {
    const tsw_spans *spans = &all->model->trace.spans;
    const int64_t within_ns = tsw_min(spans->stop_ns[span], all->loop.stop_ns) -
                              tsw_max(spans->start_ns[span], all->loop.start_ns);
    return within_ns > (all->loop.stop_ns - all->loop.start_ns) / 2 &&
           spans->running_ns[span] < spans->stop_ns[span] - spans->start_ns[span];
}

static inline tsw_status add_span(adder *a, int32_t span, tsw_text line, int64_t calls,
                                  int64_t time_ns) {
    const tsw_trace *trace = &a->all->model->trace;
    const tsw_spans *spans = &trace->spans;
    if (encloses_loop(a->all, span))
        return TSW_OK;
    const int32_t kind = spans->kind[span];
    uint32_t number;
    TSW_TRY(tsw_number(&a->numbers, (uint64_t)line << 32 | (uint32_t)kind, &number));
    if (number == a->work.count)
        TSW_TRY(add_work_at_line(a, (tsw_work_sums_row){.category = trace->kinds.category[kind],
                                                        .name = trace->kinds.name[kind],
                                                        .line = line,
                                                        .role = trace->kinds.role[kind]}));
    return add_amount(a, &a->work.items[number],
                      locate(a, middle_ns(spans->start_ns[span], spans->stop_ns[span])),
                      (amount){trace->tracks.node[spans->track[span]], calls, time_ns});
}

static bool is_application(const tsw_trace *trace, size_t span) {
    return trace->kinds.role[trace->spans.kind[span]] == TSW_ROLE_APPLICATION;
}

static tsw_status add_spans(adder *a, size_t begin, size_t end) {
    const tsw_trace *trace = &a->all->model->trace;
    int32_t with_line[BATCH];
    tsw_text lines[BATCH];
    size_t count = 0;
    for (size_t span = begin; span < end; span++)
        if (is_application(trace, span))
            with_line[count++] = (int32_t)span;
    TSW_TRY(tsw_lines_of_spans(a->all->lines, with_line, count, lines));
    for (size_t span = begin, next = 0; span < end; span++) {
        const tsw_text line = is_application(trace, span) ? lines[next++] : 0;
        TSW_TRY(add_span(a, (int32_t)span, line, 1, trace->spans.running_ns[span]));
    }
    return TSW_OK;
}

/* Waits for an event are off running_ns already. */
static tsw_status take_off_waits(adder *a, size_t begin, size_t end) {
    const tsw_trace *trace = &a->all->model->trace;
    const tsw_waits *waits = &trace->waits;
    for (size_t row = begin; row < end; row++) {
        if (waits->pattern[row] == TSW_WAIT_EVENT || waits->stop_ns[row] == waits->start_ns[row])
            continue;
        tsw_text line = 0;
        if (is_application(trace, (size_t)waits->span[row]))
            TSW_TRY(tsw_lines_of_spans(a->all->lines, &waits->span[row], 1, &line));
        TSW_TRY(add_span(a, waits->span[row], line, 0, waits->start_ns[row] - waits->stop_ns[row]));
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

/* Segments are cut where a phase or an iteration ends, so that each phase's add up to its length.
 */
static tsw_status add_path(const summing *all, tsw_work_sums *sums, size_t begin, size_t end) {
    const tsw_critical_path *path = &all->model->results.critical_path;

    TSW_SCOPED(adder) a = {all, sums};
    TSW_SCOPED(tsw_numbering) names = {0};
    for (size_t row = begin; row < end; row++) {
        work_at_line *work;
        TSW_TRY(find_path_work(&a, &names, row, &work));
        const int32_t node = work->key.category == TSW_NO_CATEGORY ? -1 : path->node[row];
        for (int64_t start_ns = path->start_ns[row]; start_ns < path->stop_ns[row];) {
            const moment at = locate(&a, start_ns);
            const int64_t stop_ns = tsw_min(path->stop_ns[row], at.until_ns);
            TSW_TRY(add_amount(&a, work, at, (amount){node, .critical_ns = stop_ns - start_ns}));
            start_ns = stop_ns;
        }
    }
    return TSW_OK;
}

static tsw_status add_samples(const adder *a) {
    for (size_t i = 0; i < a->work.count; i++) {
        const work_at_line *work = &a->work.items[i];
        tsw_work_sums_row row = work->key;
        row.scope = TSW_OVER_SAMPLE;
        row.node = -1;
        for (row.index = 0; row.index < TSW_MOST_SAMPLES; row.index++) {
            row.calls = work->samples[row.index].calls;
            row.time_ns = work->samples[row.index].time_ns;
            if (row.calls != 0 || row.time_ns != 0)
                TSW_TRY(tsw_work_sums_push(a->sums, row));
        }
    }
    return TSW_OK;
}

static tsw_rows share_of(size_t rows, size_t share, size_t shares) {
    return (tsw_rows){rows * share / shares, rows * (share + 1) / shares};
}

static tsw_status sum_share(void *context, size_t share) {
    const summing *all = context;
    const tsw_model *model = all->model;
    TSW_SCOPED(adder) a = {all, &all->of_share[share]};
    const tsw_rows spans = share_of(model->trace.spans.rows, share, all->shares);
    const tsw_rows waits = share_of(model->trace.waits.rows, share, all->shares);
    const tsw_rows path = share_of(model->results.critical_path.rows, share, all->shares);
    for (size_t span = spans.begin; span < spans.end; span += BATCH)
        TSW_TRY(add_spans(&a, span, span + BATCH < spans.end ? span + BATCH : spans.end));
    TSW_TRY(take_off_waits(&a, waits.begin, waits.end));
    TSW_TRY(add_samples(&a));
    return add_path(all, a.sums, path.begin, path.end);
}

tsw_status tsw_sum_work(tsw_job *job, const tsw_lines *lines, const bool *examined,
                        tsw_work_sums *sums) {
    const tsw_model *model = job->model;
    /* Each share has rows of its own to be merged, so there are few. */
    const size_t shares = (size_t)tsw_min(2 * (int64_t)tsw_threads(),
                                          (int64_t)model->trace.spans.rows / TSW_GRAIN + 1);
    TSW_OWNED tsw_work_sums *of_share = tsw_alloc(shares, sizeof *of_share);
    if (!of_share)
        return TSW_E_MEMORY;
    for (size_t i = 0; i < shares; i++)
        of_share[i] = TSW_EMPTY_TABLE(work_sums);
    summing all = {model, lines, examined, tsw_loop_get(&model->results.loop, 0), shares, of_share};
    all.samples_per_iteration = ((uint64_t)TSW_MOST_SAMPLES << 32) /
                                (uint64_t)tsw_max(all.loop.iterations, TSW_MOST_SAMPLES);
    tsw_status status = tsw_parallel_for(shares, sum_share, &all);
    for (size_t i = 0; i < shares; i++) {
        if (status == TSW_OK)
            status = tsw_table_append(&sums->table, &of_share[i].table);
        tsw_table_release(&of_share[i].table);
    }
    TSW_TRY(status);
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
