/* Runs the steps of a comparison, and fills the tables that only restate the runs' results. */
#include "engine/compare/compare.h"
#include "engine/analysis/findings/stragglers.h"
#include "engine/compare/steps.h"
#include "engine/compare/verdict.h"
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

static tsw_status list_runs(tsw_model *diff, const tsw_named_run *runs, size_t count) {
    for (size_t run = 0; run < count; run++) {
        const tsw_model *model = runs[run].model;
        tsw_compared_runs_row row = {(int32_t)run};
        TSW_TRY(tsw_describe_run(diff, &runs[run], &row));
        TSW_TRY(
            tsw_intern_string(diff->strings, run + 1 < count ? "baseline" : "candidate", &row.run));
        TSW_TRY(tsw_compared_runs_push(&diff->results.compared_runs, row));
        for (size_t i = 0; i < tsw_iterations_of(model); i++) {
            const tsw_iterations_row it = tsw_iterations_get(&model->results.iterations, i);
            TSW_TRY(tsw_compared_iterations_push(
                &diff->results.compared_iterations,
                (tsw_compared_iterations_row){
                    row.index, (int64_t)i, tsw_narrow((tsw_wide)it.start_ns - model->start_ns),
                    tsw_narrow((tsw_wide)it.stop_ns - model->start_ns), it.outlier}));
        }
    }
    return TSW_OK;
}

static bool has_useful_path(const tsw_model *model) {
    const tsw_critical_path *path = &model->results.critical_path;
    double explained_ns = 0;
    for (size_t row = 0; row < path->rows; row++)
        if (path->cause[row] != TSW_PATH_UNEXPLAINED)
            explained_ns += (double)path->stop_ns[row] - (double)path->start_ns[row];
    return path->rows > 0 && explained_ns > ((double)model->stop_ns - (double)model->start_ns) / 2;
}

/* With regions but no wait states, the path is just one location's timeline. */
static bool links_its_processors(const tsw_results *results) {
    return results->regions.rows == 0 || results->wait_states.rows > 0 ||
           results->processors.rows < 2;
}

static tsw_basis choose_basis(const tsw_figures *figures) {
    const tsw_format format = figures->runs[0].model->format;
    bool paths = true, linked = false;
    for (size_t run = 0; run <= figures->baselines; run++) {
        if (figures->runs[run].model->format != format)
            return TSW_BASIS_NONE;
        paths &= has_useful_path(figures->runs[run].model);
        linked |= links_its_processors(&figures->runs[run].model->results);
    }
    if (format == TSW_FORMAT_MASSIF)
        return TSW_BASIS_HEAP;
    return paths && linked ? TSW_BASIS_PATH : TSW_BASIS_RUNNING;
}

static tsw_status judge(tsw_split *split, tsw_basis basis, bool per_iteration) {
    tsw_figures *figures = split->figures;
    if (basis == TSW_BASIS_NONE)
        return tsw_comparison_push(&figures->diff->results.comparison,
                                   (tsw_comparison_row){.basis = basis});
    const bool heap = basis == TSW_BASIS_HEAP;
    for (size_t run = 0; run <= figures->baselines; run++)
        TSW_TRY(heap ? tsw_gather_heap(figures, run) : tsw_gather_metrics(figures, run));
    TSW_TRY(list_changes(figures));
    TSW_TRY(list_outliers(figures));
    TSW_TRY(list_curves(figures));
    if (heap)
        return tsw_judge_heap(figures);
    TSW_TRY(tsw_gather_parts(split));
    TSW_TRY(tsw_weigh_parts(split));
    const tsw_judgement judgement = tsw_judge(split, per_iteration);
    TSW_TRY(tsw_list_causes(split, &judgement));
    return tsw_state_verdict(split, &judgement, basis);
}

/* Baselines of different sizes are not repeats. Those of the candidate's size are kept, or else
 * those of the last baseline's. Heaps are compared by one process, so there the size is no matter.
 */
static tsw_status keep_repeats(tsw_model *diff, const tsw_named_run *runs, size_t *count,
                               tsw_named_run *kept) {
    const size_t baselines = *count - 1;
    const tsw_model *like = runs[baselines - 1].model, *candidate = runs[baselines].model;
    for (size_t i = 0; i < baselines; i++)
        if (tsw_same_size(tsw_size_of(runs[i].model), tsw_size_of(candidate)))
            like = candidate;
    *count = 0;
    for (size_t i = 0; i <= baselines; i++)
        if (i == baselines || runs[i].model->format != candidate->format ||
            candidate->format == TSW_FORMAT_MASSIF ||
            tsw_same_size(tsw_size_of(runs[i].model), tsw_size_of(like)))
            kept[(*count)++] = runs[i];
    if (*count == baselines + 1)
        return TSW_OK;
    TSW_SCOPED(tsw_bytes) words = {0};
    tsw_bytes_printf(&words,
                     "the baselines differ in size and are not repeats, so only the %zu of %zu on ",
                     *count - 1, baselines);
    tsw_put_size(&words, like);
    tsw_bytes_puts(&words, *count == 2 ? " is used" : " are used");
    return tsw_add_caveat(diff, "mixed_baselines", false, &words);
}

tsw_status tsw_compare_runs(tsw_job *job, const tsw_named_run *runs, size_t count) {
    if (count < 2)
        return TSW_FAIL(TSW_E_USAGE,
                        "a comparison needs at least one baseline; give it before the candidate");
    tsw_model *diff = job->model;
    const tsw_model *candidate = runs[count - 1].model;
    TSW_SCOPED(tsw_rules) rules = {0};
    TSW_TRY(tsw_rules_read(&rules, job->settings->rules, diff->strings));
    TSW_TRY(tsw_check_runs(runs, count));
    TSW_OWNED tsw_named_run *kept = tsw_alloc(count, sizeof *kept);
    if (!kept)
        return TSW_E_MEMORY;
    TSW_TRY(keep_repeats(diff, runs, &count, kept));
    diff->format = candidate->format;
    diff->records = candidate->records;
    diff->is_diff = diff->complete = true;
    diff->has_trace = false;
    for (size_t run = 0; run < count; run++)
        diff->complete &= kept[run].model->complete;
    TSW_TRY(list_runs(diff, kept, count));

    TSW_SCOPED(tsw_figures) figures = {.floors = rules.floors};
    TSW_TRY(tsw_figures_init(&figures, diff, kept, count));
    TSW_SCOPED(tsw_split) split = {
        &figures, tsw_choose_method(&figures),
        !tsw_same_size(tsw_size_of(kept[0].model), tsw_size_of(candidate))};
    const tsw_basis basis = choose_basis(&figures);
    TSW_TRY(tsw_find_caveats(&split, basis));
    TSW_TRY(judge(&split, basis, job->settings->per_iteration));
    return tsw_check_gate(&figures, &rules);
}
