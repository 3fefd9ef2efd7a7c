/* Each run is set against the first of the smallest: by the time of an iteration if all have them,
 * since start-up grows with the size for reasons of its own, and otherwise by the run time. */
#include "engine/compare/scaling.h"

#include "engine/compare/words.h"

#include <math.h>

/* A smaller loss of efficiency is within the noise of equal runs. */
static const double least_loss = 0.05;

typedef struct {
    tsw_text name, line; /* in the trend's pool */
    double ns[2];        /* on the critical path of one step: in the smallest run, and in this */
} path_work;

typedef struct {
    tsw_model *trend;
    bool by_iteration;
    TSW_VEC(path_work) work;
    tsw_map index;
} path_pair;

static void path_pair_release(path_pair *pair) {
    tsw_free(pair->work.items);
    tsw_map_release(&pair->index);
}

static tsw_status add_time(path_pair *pair, const tsw_model *model, tsw_text name, tsw_text line,
                           int side, double ns) {
    path_work work = {0};
    TSW_TRY(tsw_intern_string(pair->trend->strings, tsw_model_text(model, name), &work.name));
    TSW_TRY(tsw_intern_string(pair->trend->strings, tsw_model_text(model, line), &work.line));
    int64_t at;
    TSW_TRY(tsw_map_number(&pair->index, (uint64_t)work.line << 32 | work.name, &at));
    if ((size_t)at == pair->work.count)
        TSW_TRY(TSW_PUSH(&pair->work, work));
    pair->work.items[at].ns[side] += ns;
    return TSW_OK;
}

static tsw_status add_path(path_pair *pair, const tsw_model *model, int side) {
    const tsw_critical_profile *profile = &model->results.critical_profile;
    for (size_t row = 0; row < profile->rows && !pair->by_iteration; row++)
        TSW_TRY(add_time(pair, model, profile->name[row], 0, side, (double)profile->time_ns[row]));
    const tsw_phase_work *work = &model->results.phase_work;
    const double steps = tsw_times_of(model, true).steady_steps;
    for (size_t row = 0; row < work->rows && pair->by_iteration; row++)
        if (work->phase[row] == TSW_PHASE_LOOP && work->critical_ns[row] > 0 &&
            work->role[row] != TSW_ROLE_MEASUREMENT)
            TSW_TRY(add_time(pair, model, work->name[row], work->line[row], side,
                             (double)work->critical_ns[row] / steps));
    return TSW_OK;
}

/* `ideal` is the share of its time that work would take if it scaled perfectly. */
static tsw_status name_worst_work(tsw_model *trend, const tsw_model *smallest,
                                  const tsw_model *model, size_t run, bool by_iteration,
                                  double ideal) {
    TSW_SCOPED(path_pair) pair = {trend, by_iteration};
    TSW_TRY(add_path(&pair, smallest, 0));
    TSW_TRY(add_path(&pair, model, 1));
    const path_work *worst = NULL;
    for (size_t i = 0; i < pair.work.count; i++) {
        const path_work *work = &pair.work.items[i];
        if (!worst || work->ns[1] - ideal * work->ns[0] > worst->ns[1] - ideal * worst->ns[0])
            worst = work;
    }
    if (!worst)
        return TSW_OK;
    tsw_trend_runs *rows = &trend->results.trend;
    rows->cause[run] = worst->name;
    rows->line[run] = worst->line;
    TSW_SCOPED(tsw_bytes) words = {0};
    tsw_bytes_printf(&words, "%s scales worst: it takes %s of %s, where %s would be ideal",
                     tsw_model_text(trend, worst->name), tsw_show_time(worst->ns[1]).text,
                     by_iteration ? "an iteration" : "the run",
                     tsw_show_time(ideal * worst->ns[0]).text);
    return tsw_keep_words(trend, &words, &rows->detail[run]);
}

/* The application's time on all processors, for one step. */
static double work_ns(const tsw_model *model, bool by_iteration) {
    const tsw_phase_work *work = &model->results.phase_work;
    const double steps = tsw_times_of(model, true).steady_steps;
    double sum_ns = 0;
    for (size_t row = 0; row < work->rows && by_iteration; row++)
        if (work->phase[row] == TSW_PHASE_LOOP && work->role[row] == TSW_ROLE_APPLICATION)
            sum_ns += (double)work->time_ns[row] / steps;
    for (size_t row = 0; row < model->results.processors.rows && !by_iteration; row++)
        sum_ns += (double)model->results.processors.application_ns[row];
    return fmax(sum_ns, 1);
}

tsw_status tsw_find_scaling(tsw_model *trend, const tsw_trend_input *input) {
    const tsw_named_run *runs = input->runs;
    tsw_trend_runs *rows = &trend->results.trend;
    size_t smallest = 0, largest = 0;
    bool by_iteration = true;
    while (smallest + 1 < rows->rows && !runs[smallest].model->complete)
        largest = ++smallest;
    for (size_t run = smallest; run < rows->rows; run++) {
        if (!runs[run].model->complete)
            continue;
        by_iteration &= rows->iterations[run] > 0;
        smallest = rows->processors[run] < rows->processors[smallest] ? run : smallest;
        largest = rows->processors[run] > rows->processors[largest] ? run : largest;
    }
    TSW_TRY(input->complete(input->context, smallest));
    TSW_TRY(input->complete(input->context, largest));
    /* In strong scaling the work stays the same, and in weak scaling it grows with the processors.
     * Halfway between, by ratio, is the root of their growth. */
    const double least = fmax(rows->processors[smallest], 1);
    const double more_work =
        work_ns(runs[largest].model, by_iteration) / work_ns(runs[smallest].model, by_iteration);
    tsw_scaling scaling =
        more_work > sqrt(rows->processors[largest] / least) ? TSW_WEAK_SCALING : TSW_STRONG_SCALING;
    if (rows->processors[largest] == rows->processors[smallest])
        scaling = TSW_NO_SCALING;
    const int64_t *times_ns = by_iteration ? rows->iteration_ns : rows->run_ns;
    for (size_t run = 0; run < rows->rows; run++) {
        rows->scaling[run] = scaling;
        if (times_ns[run] <= 0 || !runs[run].model->complete)
            continue;
        const double growth = fmax(rows->processors[run], 1) / least;
        const double ideal = scaling == TSW_WEAK_SCALING ? 1 : 1 / growth;
        rows->efficiency[run] = ideal * (double)times_ns[smallest] / (double)times_ns[run];
        rows->speedup[run] = rows->efficiency[run] * growth;
        if (growth <= 1 || rows->efficiency[run] >= 1 - least_loss)
            continue;
        TSW_TRY(input->complete(input->context, run));
        TSW_TRY(name_worst_work(trend, runs[smallest].model, runs[run].model, run, by_iteration,
                                ideal));
    }
    return TSW_OK;
}
