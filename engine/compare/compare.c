/* Runs the steps of a comparison, and fills the tables that only restate the runs' results. */
#include "engine/compare/compare.h"
#include "engine/analysis/findings/stragglers.h"
#include "engine/compare/steps.h"
#include "kernels/base/numbers.h"
#include "kernels/base/sort.h"

#include <math.h>
#include <string.h>

static tsw_status list_changes(const tsw_figures *figures) {
    tsw_model *diff = figures->diff;
    tsw_text metrics[TSW_METRIC_COUNT], units[TSW_METRIC_COUNT];
    for (size_t m = 0; m < TSW_METRIC_COUNT; m++) {
        TSW_TRY(tsw_intern_string(diff->strings, tsw_metrics[m].name, &metrics[m]));
        TSW_TRY(tsw_intern_string(diff->strings, tsw_unit_names[tsw_metrics[m].unit], &units[m]));
    }
    for (size_t i = 0; i < figures->subjects.count; i++) {
        const tsw_subject *s = &figures->subjects.items[i];
        if (s->metric == TSW_PART || s->covers_run)
            continue;
        const tsw_contrast c = tsw_figures_contrast(figures, (int64_t)i);
        TSW_TRY(tsw_changes_push(&diff->results.changes,
                                 (tsw_changes_row){metrics[s->metric], s->category, s->name,
                                                   units[s->metric], c.baseline, c.candidate,
                                                   fmax(c.within, c.between), c.trend}));
    }
    return tsw_table_sort(&diff->results.changes.table, diff->strings);
}

/* Whether the node lost nearly as much in the same work before. */
static bool straggled_before(const tsw_model *baseline, const tsw_outliers_row *now,
                             const char *name) {
    const tsw_outliers *before = &baseline->results.outliers;
    for (size_t row = 0; row < before->rows; row++)
        if (before->node[row] == now->node && before->excess_ns[row] >= now->excess_ns / 3 * 2 &&
            strcmp(tsw_model_text(baseline, before->name[row]), name) == 0)
            return true;
    return false;
}

static tsw_status list_outliers(tsw_figures *figures) {
    const size_t last = figures->baselines;
    const tsw_model *candidate = figures->runs[last].model;
    for (size_t i = 0; i < candidate->results.outliers.rows && i < TSW_MOST_OUTLIERS; i++) {
        tsw_outliers_row row = tsw_outliers_get(&candidate->results.outliers, i);
        for (size_t run = 0; run < last; run++)
            row.in_baseline |= straggled_before(figures->runs[run].model, &row,
                                                tsw_model_text(candidate, row.name));
        TSW_TRY(tsw_figures_name(figures, last, row.kind, &row.kind));
        TSW_TRY(tsw_figures_name(figures, last, row.name, &row.name));
        TSW_TRY(tsw_figures_name(figures, last, row.reason, &row.reason));
        TSW_TRY(tsw_outliers_push(&figures->diff->results.outliers, row));
    }
    return TSW_OK;
}

static tsw_status add_curves(tsw_figures *figures, size_t run, const char *label) {
    const tsw_model *model = figures->runs[run].model;
    tsw_curves_row curve;
    TSW_TRY(tsw_intern_string(figures->diff->strings, label, &curve.run));
    for (size_t i = 0; i < model->results.utilization.rows; i++) {
        const tsw_utilization_row bin = tsw_utilization_get(&model->results.utilization, i);
        if (bin.node >= 0 || bin.type != TSW_PROCESSOR)
            continue;
        TSW_TRY(tsw_figures_name(figures, run, bin.group, &curve.group));
        curve.start_ns = bin.start_ns - model->start_ns;
        curve.stop_ns = bin.stop_ns - model->start_ns;
        curve.value = bin.value;
        curve.application = bin.application;
        TSW_TRY(tsw_curves_push(&figures->diff->results.utilization_curves, curve));
    }
    figures->diff->stop_ns = tsw_max(figures->diff->stop_ns, model->stop_ns - model->start_ns);
    return TSW_OK;
}

static int compare_lengths(const void *context, uint32_t a, uint32_t b) {
    const tsw_compared_run *runs = context;
    return TSW_ORDER(runs[a].model->stop_ns - runs[a].model->start_ns,
                     runs[b].model->stop_ns - runs[b].model->start_ns);
}

static tsw_status list_curves(tsw_figures *figures) {
    TSW_OWNED uint32_t *order = tsw_alloc(figures->baselines, sizeof *order);
    if (!order)
        return TSW_E_MEMORY;
    for (uint32_t run = 0; run < figures->baselines; run++)
        order[run] = run;
    TSW_TRY(tsw_sort_order(order, figures->baselines, compare_lengths, figures->runs));
    TSW_TRY(add_curves(figures, order[(figures->baselines - 1) / 2], "baseline"));
    return add_curves(figures, figures->baselines, "candidate");
}

static tsw_status gather(tsw_figures *figures, tsw_basis basis) {
    const bool heap = basis == TSW_BASIS_HEAP;
    for (size_t run = 0; run <= figures->baselines; run++)
        TSW_TRY(heap ? tsw_gather_heap(figures, run) : tsw_gather_metrics(figures, run));
    for (size_t run = 0; run <= figures->baselines && !heap; run++)
        TSW_TRY(tsw_split_time(figures, run, basis));
    TSW_TRY(list_changes(figures));
    TSW_TRY(list_outliers(figures));
    return list_curves(figures);
}

tsw_status tsw_compare_models(tsw_job *job, const tsw_model *const *baselines, size_t count,
                              const tsw_model *candidate) {
    if (count == 0)
        return TSW_FAIL(TSW_E_USAGE,
                        "a comparison needs a baseline; give one before the candidate");
    tsw_model *diff = job->model;
    TSW_SCOPED(tsw_rules) rules = {0};
    TSW_SCOPED(tsw_figures) figures = {0};
    TSW_TRY(tsw_rules_read(&rules, job->settings->rules, diff->strings));
    TSW_TRY(tsw_figures_init(&figures, diff, baselines, count, candidate));
    figures.floors = rules.floors;
    diff->format = candidate->format;
    diff->records = candidate->records;
    diff->is_diff = diff->complete = true;
    diff->has_trace = false;
    for (size_t run = 0; run <= count; run++) {
        diff->complete &= figures.runs[run].model->complete;
        if (figures.runs[run].model->is_diff)
            return TSW_FAIL(TSW_E_USAGE,
                            "run %zu is itself a comparison; give files from 'analyze', or logs",
                            run + 1);
    }
    const tsw_basis basis = tsw_choose_basis(&figures);
    if (basis != TSW_BASIS_NONE)
        TSW_TRY(gather(&figures, basis));
    TSW_TRY(tsw_find_caveats(&figures, basis));
    TSW_TRY(tsw_find_causes(&figures, basis));
    return tsw_check_gate(&figures, &rules);
}
