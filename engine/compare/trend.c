/* Many runs in order: where their time changed for good, and how it scales with their size. */
#include "engine/compare/compare.h"
#include "engine/compare/scaling.h"
#include "engine/compare/verdict.h"
#include "engine/compare/words.h"

#include <math.h>
#include <string.h>

/* A run is compared with the first runs since the last change, so that a slow creep shows too. */
enum { MOST_BASELINES = 5 };
/* A change is for good if this many runs in a row show it, or all that are left. */
enum { LASTING = 3 };

/* Runs whose times are closer than this are not looked into. It is below the floor of a verdict. */
static const double least_change = 0.04;

typedef struct {
    tsw_job *job;
    const tsw_trend_input *input;
    const tsw_named_run *runs;
    tsw_trend_runs *rows;
} history;

/* The first runs since the last change. */
typedef struct {
    size_t runs[MOST_BASELINES];
    size_t count;
    double least_ns, most_ns; /* of the run times of all since then */
} level;

enum { SLOWER = 1, FASTER = 2 }; /* the bits of a set of directions */

static unsigned direction_of(double before, double after) {
    return (after > (1 + least_change) * before ? SLOWER : 0) |
           (after < (1 - least_change) * before ? FASTER : 0);
}

/* The directions in which a run's times allow it to have changed. Only then is its work read. */
static unsigned possible_changes(const history *h, const level *since, size_t run) {
    const tsw_run_times now = tsw_times_of(h->runs[run].model, true);
    double run_ns = 0, loop_ns = 0, step_ns = 0;
    for (size_t i = 0; i < since->count; i++) {
        const tsw_run_times then = tsw_times_of(h->runs[since->runs[i]].model, true);
        run_ns += then.run_ns / (double)since->count;
        loop_ns += (then.steps * then.step_ns + then.outliers_ns) / (double)since->count;
        step_ns += then.step_ns / (double)since->count;
    }
    const unsigned of_run = direction_of(run_ns, now.run_ns);
    if (h->rows->iterations[run] == 0 || h->rows->iterations[since->runs[0]] == 0)
        return of_run;
    return of_run | direction_of(step_ns, now.step_ns) |
           direction_of(loop_ns, now.steps * now.step_ns + now.outliers_ns);
}

static tsw_status compare_with(const history *h, const level *since, size_t run, tsw_model *diff) {
    tsw_named_run runs[MOST_BASELINES + 1];
    for (size_t i = 0; i <= since->count; i++) {
        const size_t index = i < since->count ? since->runs[i] : run;
        TSW_TRY(h->input->complete(h->input->context, index));
        runs[i] = h->runs[index];
    }
    TSW_TRY(tsw_model_init(diff));
    tsw_job job = {diff, &(tsw_settings){0}, h->job->comm};
    return tsw_compare_runs(&job, runs, since->count + 1);
}

/* Keeps of `directions` the one in which the run changed. `shown` is set if the program shows why.
 */
static tsw_status judge_run(const history *h, const level *since, size_t run, unsigned *directions,
                            bool *shown) {
    TSW_SCOPED(tsw_model) diff = {0};
    TSW_TRY(compare_with(h, since, run, &diff));
    const tsw_verdict verdict = diff.results.comparison.verdict[0];
    const double run_ns = (double)h->rows->run_ns[run];
    /* A slower start-up or machine needs as many runs before it as after, to be told from noise. */
    const bool by_time = since->count >= LASTING && verdict != TSW_NOT_COMPARABLE;
    *shown |= verdict == TSW_REGRESSION || verdict == TSW_IMPROVEMENT;
    if (verdict == TSW_REGRESSION ||
        (by_time && run_ns > (1 + TSW_NEVER_THE_SAME) * since->most_ns))
        *directions &= SLOWER;
    else if (verdict == TSW_IMPROVEMENT ||
             (by_time && (1 + TSW_NEVER_THE_SAME) * run_ns < since->least_ns))
        *directions &= FASTER;
    else
        *directions = 0;
    return TSW_OK;
}

static tsw_status describe_change(const history *h, const level *since, size_t run) {
    TSW_SCOPED(tsw_model) diff = {0};
    TSW_TRY(compare_with(h, since, run, &diff));
    tsw_strings *strings = h->job->model->strings;
    const tsw_causes_row cause = tsw_causes_get(&diff.results.causes, 0);
    const char *headline = tsw_model_text(&diff, diff.results.comparison.headline[0]);
    const char *change = strstr(headline, "the run time");
    h->rows->changed[run] = true;
    TSW_TRY(tsw_intern_string(strings, tsw_model_text(&diff, cause.name), &h->rows->cause[run]));
    TSW_TRY(tsw_intern_string(strings, tsw_model_text(&diff, cause.line), &h->rows->line[run]));
    return tsw_intern_string(strings, change ? change : headline, &h->rows->detail[run]);
}

/* `group` lists the `left` complete runs of one size from this one on. */
static tsw_status changes_for_good(const history *h, const level *since, const size_t *group,
                                   size_t left, bool *lasts) {
    const size_t count = left < LASTING ? left : LASTING;
    unsigned directions = SLOWER | FASTER;
    bool shown = false;
    for (size_t i = 0; i < count; i++)
        directions &= possible_changes(h, since, group[i]);
    for (size_t i = 0; i < count && directions; i++)
        TSW_TRY(judge_run(h, since, group[i], &directions, &shown));
    *lasts = directions && (shown || count == LASTING);
    return TSW_OK;
}

/* A run that differs, though not for good, is no baseline for the later ones. */
static tsw_status is_passing_change(const history *h, const level *since, size_t run,
                                    bool *passing) {
    const double run_ns = (double)h->rows->run_ns[run];
    const bool beyond = run_ns > (1 + TSW_NEVER_THE_SAME) * since->most_ns ||
                        (1 + TSW_NEVER_THE_SAME) * run_ns < since->least_ns;
    *passing = beyond && since->count >= LASTING;
    unsigned directions = possible_changes(h, since, run);
    if (*passing || !directions || since->count == MOST_BASELINES)
        return TSW_OK;
    return judge_run(h, since, run, &directions, passing);
}

static tsw_status follow_group(const history *h, const size_t *group, size_t count) {
    level since = {0};
    for (size_t i = 0; i < count; i++) {
        TSW_TRY(tsw_check_cancel());
        const size_t run = group[i];
        bool passing = false, lasts = false;
        if (i > 0)
            TSW_TRY(changes_for_good(h, &since, group + i, count - i, &lasts));
        if (lasts) {
            TSW_TRY(describe_change(h, &since, run));
            since.count = 0;
        } else if (i > 0) {
            TSW_TRY(is_passing_change(h, &since, run, &passing));
        }
        if (passing)
            continue;
        const double run_ns = (double)h->rows->run_ns[run];
        since.least_ns = since.count ? fmin(since.least_ns, run_ns) : run_ns;
        since.most_ns = since.count ? fmax(since.most_ns, run_ns) : run_ns;
        if (since.count < MOST_BASELINES)
            since.runs[since.count++] = run;
    }
    return TSW_OK;
}

/* Runs of each size have a history of their own. One that is incomplete is part of none. */
static tsw_status find_changes(const history *h, const tsw_run_size *sizes) {
    const size_t count = h->rows->rows;
    TSW_OWNED size_t *group = tsw_alloc(count, sizeof *group);
    TSW_OWNED bool *grouped = tsw_alloc(count, sizeof *grouped);
    if (!group || !grouped)
        return TSW_E_MEMORY;
    for (size_t first = 0; first < count; first++) {
        size_t members = 0;
        for (size_t run = first; run < count; run++) {
            if (grouped[run] || !h->runs[run].model->complete ||
                !tsw_same_size(sizes[run], sizes[first]))
                continue;
            grouped[run] = true;
            group[members++] = run;
        }
        TSW_TRY(follow_group(h, group, members));
    }
    return TSW_OK;
}

static tsw_status list_runs(history *h, size_t count, tsw_run_size *sizes) {
    tsw_model *trend = h->job->model;
    for (size_t run = 0; run < count; run++) {
        const tsw_model *model = h->runs[run].model;
        if (model->format != trend->format || model->format == TSW_FORMAT_MASSIF)
            return TSW_FAIL(TSW_E_USAGE,
                            "%s: run %zu is %s; a trend follows the time of Legion runs, or of "
                            "OTF2 traces; 'compare' takes Massif files",
                            h->runs[run].input, run + 1,
                            model->format == TSW_FORMAT_MASSIF
                                ? "a heap profile"
                                : "of another format than the first");
        tsw_compared_runs_row r = {0};
        TSW_TRY(tsw_describe_run(trend, &h->runs[run], &r));
        tsw_trend_runs_row row = {(int32_t)run,  r.input,      r.labels,
                                  r.nodes,       r.processors, r.run_ns,
                                  r.start_up_ns, r.iterations, r.iteration_ns};
        const char *slice = tsw_model_fact_text(model, "slice");
        if (slice)
            TSW_TRY(tsw_intern_printf(trend->strings, &row.detail, "a slice: %s", slice));
        if (!model->complete)
            TSW_TRY(tsw_intern_string(trend->strings,
                                      "incomplete: its log is cut, damaged or partly missing",
                                      &row.detail));
        TSW_TRY(tsw_trend_runs_push(h->rows, row));
        sizes[run] = tsw_size_of(model);
        trend->complete &= model->complete;
    }
    return TSW_OK;
}

tsw_status tsw_find_trend(tsw_job *job, const tsw_trend_input *input) {
    const tsw_named_run *runs = input->runs;
    const size_t count = input->count;
    if (count < 2)
        return TSW_FAIL(TSW_E_USAGE, "a trend needs at least two runs");
    TSW_TRY(tsw_check_runs(runs, count));
    tsw_model *trend = job->model;
    trend->format = runs[0].model->format;
    trend->is_diff = trend->complete = true;
    trend->has_trace = false;
    TSW_OWNED tsw_run_size *sizes = tsw_alloc(count, sizeof *sizes);
    if (!sizes)
        return TSW_E_MEMORY;
    history h = {job, input, runs, &trend->results.trend};
    TSW_TRY(list_runs(&h, count, sizes));
    TSW_TRY(tsw_find_scaling(trend, input));
    return find_changes(&h, sizes);
}
