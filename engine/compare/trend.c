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

typedef struct {
    tsw_job *job;
    const tsw_named_run *runs;
    tsw_trend_runs *rows;
} history;

/* The runs since the last change, with room for a candidate. */
typedef struct {
    tsw_named_run runs[MOST_BASELINES + 1];
    size_t count;
    double least_ns, most_ns; /* of their run times */
} level;

/* 1 if the run is slower than the level, -1 if it is faster, and else 0. `shown` is set if the
 * program shows why. With `describe`, the cause goes into the run's row. */
static tsw_status compare_with(const history *h, level *since, size_t run, bool describe,
                               int *direction, bool *shown) {
    TSW_SCOPED(tsw_model) diff = {0};
    TSW_TRY(tsw_model_init(&diff));
    tsw_job job = {&diff, &(tsw_settings){0}, h->job->comm};
    since->runs[since->count] = h->runs[run];
    TSW_TRY(tsw_compare_runs(&job, since->runs, since->count + 1));
    const tsw_comparison_row verdict = tsw_comparison_get(&diff.results.comparison, 0);
    *shown = verdict.verdict == TSW_REGRESSION || verdict.verdict == TSW_IMPROVEMENT;
    *direction = (verdict.verdict == TSW_REGRESSION) - (verdict.verdict == TSW_IMPROVEMENT);
    /* A slower start-up or machine needs as many runs before it as after, to be told from noise. */
    const double run_ns = (double)h->rows->run_ns[run];
    if (!*shown && since->count >= LASTING && verdict.verdict != TSW_NOT_COMPARABLE)
        *direction = (run_ns > (1 + TSW_NEVER_THE_SAME) * since->most_ns) -
                     ((1 + TSW_NEVER_THE_SAME) * run_ns < since->least_ns);
    if (!describe || diff.results.causes.rows == 0)
        return TSW_OK;
    tsw_strings *strings = h->job->model->strings;
    const char *headline = tsw_model_text(&diff, verdict.headline), *colon = strchr(headline, ':');
    TSW_TRY(tsw_intern_string(strings, tsw_model_text(&diff, diff.results.causes.name[0]),
                              &h->rows->cause[run]));
    TSW_TRY(tsw_intern_string(strings, tsw_model_text(&diff, diff.results.causes.line[0]),
                              &h->rows->line[run]));
    return tsw_intern_string(strings, colon ? colon + strlen(": ") : headline,
                             &h->rows->detail[run]);
}

/* `group` lists the complete runs of one size from this one on. */
static tsw_status changes_for_good(const history *h, level *since, const size_t *group, size_t left,
                                   bool *differs, bool *lasts) {
    int first = 0;
    bool any_shown = false;
    *lasts = true;
    for (size_t i = 0; i < left && i < LASTING && *lasts; i++) {
        int direction;
        bool shown;
        TSW_TRY(compare_with(h, since, group[i], false, &direction, &shown));
        first = i == 0 ? direction : first;
        any_shown |= shown;
        *lasts = direction != 0 && direction == first;
    }
    *differs = first != 0;
    *lasts &= any_shown || left >= LASTING;
    return TSW_OK;
}

static tsw_status follow_group(const history *h, const size_t *group, size_t count) {
    level since = {0};
    for (size_t i = 0; i < count; i++) {
        TSW_TRY(tsw_check_cancel());
        const size_t run = group[i];
        bool differs = false, lasts = false;
        if (i > 0)
            TSW_TRY(changes_for_good(h, &since, group + i, count - i, &differs, &lasts));
        if (lasts) {
            TSW_TRY(compare_with(h, &since, run, true, &(int){0}, &(bool){0}));
            h->rows->changed[run] = true;
            since.count = 0;
        } else if (differs) {
            continue;
        }
        const double run_ns = (double)h->rows->run_ns[run];
        since.least_ns = since.count ? fmin(since.least_ns, run_ns) : run_ns;
        since.most_ns = since.count ? fmax(since.most_ns, run_ns) : run_ns;
        if (since.count < MOST_BASELINES)
            since.runs[since.count++] = h->runs[run];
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

tsw_status tsw_find_trend(tsw_job *job, const tsw_named_run *runs, size_t count) {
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
    history h = {job, runs, &trend->results.trend};
    TSW_TRY(list_runs(&h, count, sizes));
    TSW_TRY(tsw_find_scaling(trend, runs));
    return find_changes(&h, sizes);
}
