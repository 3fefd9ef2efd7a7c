/* Chooses the kinds and lines that matter, and replays the run with each of them made faster. */
#include "engine/whatif/opportunities.h"

#include "engine/whatif/balance.h"
#include "engine/whatif/scenario.h"
#include "engine/whatif/whatif.h"
#include "kernels/base/sort.h"

/* Each costs two scenarios. More would not fit on a screen, and --scale can try any other. */
enum { MOST_KINDS = 10, MOST_LINES = 5 };
/* Work can gain no more than its time on the path. Work with a large share of all running time is
 * tried as well, since that is what users would otherwise turn to first. */
#define LEAST_SHARE 0.01

// clang-format off
#define SUBJECTS(C)                                                                            \
    C(TEXT, name, KEY, "", "A kind's name, or a line")                                         \
    C(I64, path_ns, SUM, "ns", "")                                                             \
    C(I64, running_ns, SUM, "ns", "")                                                          \
    C(I32, least_kind, MIN, "", "The range of the rows of trace.kinds that it takes in")       \
    C(I32, most_kind, MAX, "", "")
// clang-format on
TSW_PRIVATE_TABLE(subjects, SUBJECTS)

static tsw_status add_path_time(tsw_subjects *all, tsw_text name, int64_t path_ns) {
    return tsw_subjects_push(all, (tsw_subjects_row){name, path_ns, 0, INT32_MAX, -1});
}

static tsw_status list_subjects(const tsw_run_graph *graph, const tsw_results *results,
                                bool of_lines, tsw_subjects *all) {
    for (size_t c = TSW_FIRST_WORK_CLASS; c < graph->classes.count; c++) {
        const tsw_work_class *work = &graph->classes.items[c];
        const tsw_text name = of_lines ? work->line : graph->model->trace.kinds.name[work->kind];
        TSW_TRY(tsw_subjects_push(
            all, (tsw_subjects_row){name, 0, work->running_ns, work->kind, work->kind}));
    }
    const tsw_critical_lines *lines = &results->critical_lines;
    for (size_t row = 0; of_lines && row < lines->rows; row++)
        TSW_TRY(add_path_time(all, lines->line[row], lines->time_ns[row]));
    const tsw_critical_profile *profile = &results->critical_profile;
    for (size_t row = 0; !of_lines && row < profile->rows; row++)
        TSW_TRY(add_path_time(all, profile->name[row], profile->time_ns[row]));
    return tsw_table_reduce(&all->table, graph->model->strings, NULL);
}

/* A call path that is the only way into its region would repeat that region's row. A source line
 * is kept in any case, since its user may not know the kind. */
static bool repeats_kind(const tsw_run_graph *graph, tsw_subjects_row line) {
    if (line.least_kind != line.most_kind || graph->model->trace.launches.rows)
        return false;
    for (size_t c = TSW_FIRST_WORK_CLASS; c < graph->classes.count; c++)
        if (graph->classes.items[c].kind == line.least_kind &&
            graph->classes.items[c].line != line.name)
            return false;
    return true;
}

/* Leaves the `most` that matter most, in that order. */
static tsw_status choose_subjects(const tsw_run_graph *graph, const tsw_results *results,
                                  bool of_lines, size_t most, tsw_subjects *all) {
    TSW_TRY(list_subjects(graph, results, of_lines, all));
    TSW_OWNED int64_t *keys = tsw_alloc(all->rows, sizeof *keys);
    TSW_OWNED uint32_t *order = tsw_alloc(all->rows, sizeof *order);
    if (!keys || !order)
        return TSW_E_MEMORY;
    const double run_ns = (double)(graph->model->stop_ns - graph->model->start_ns);
    double all_running_ns = 1;
    for (size_t row = 0; row < all->rows; row++)
        all_running_ns += (double)all->running_ns[row];
    size_t count = 0;
    for (uint32_t row = 0; row < all->rows; row++) {
        const double running_share = (double)all->running_ns[row] / all_running_ns;
        const int64_t weight_ns = tsw_max(all->path_ns[row], (int64_t)(running_share * run_ns));
        if (!all->name[row] || !all->running_ns[row] || (double)weight_ns < LEAST_SHARE * run_ns ||
            (of_lines && repeats_kind(graph, tsw_subjects_get(all, row))))
            continue;
        keys[count] = -weight_ns;
        order[count++] = row;
    }
    TSW_TRY(tsw_sort_pairs(keys, order, count));
    return tsw_table_take(&all->table, order, count < most ? count : most);
}

/* Every change is tried halfway and all the way. */
static const double tried_factors[] = {0.5, 0};
enum { TRIES = TSW_COUNT(tried_factors) };
/* The changes that are always tried. Lines and kinds follow them. */
enum { NETWORK, RUNTIME, EVEN_KINDS, IDEALS };

typedef struct {
    const tsw_run_graph *graph;
    const tsw_subjects *lines, *kinds;
} change_list;

static tsw_status make_change(const change_list *list, size_t change, double factor,
                              double *factors) {
    const size_t first_kind = IDEALS + list->lines->rows;
    if (change == EVEN_KINDS)
        return tsw_balance_kinds(list->graph, factor, factors);
    if (change == NETWORK)
        tsw_scale_network(list->graph, factor, factors);
    else if (change == RUNTIME)
        tsw_scale_runtime(list->graph, factor, factors);
    else if (change < first_kind)
        tsw_scale_line(list->graph, list->lines->name[change - IDEALS], factor, factors);
    else
        tsw_scale_kind(list->graph, list->kinds->name[change - first_kind], factor, factors);
    return TSW_OK;
}

static tsw_status add_row(tsw_model *model, const char *category, const char *name,
                          const int64_t *end_ns) {
    tsw_opportunities_row row = {.gain_half_ns = model->stop_ns - end_ns[0],
                                 .gain_all_ns = model->stop_ns - end_ns[1]};
    TSW_TRY(tsw_intern_string(model->strings, category, &row.category));
    TSW_TRY(tsw_intern_string(model->strings, name, &row.name));
    return tsw_opportunities_push(&model->results.opportunities, row);
}

/* `end_ns` has TRIES cells for each change. */
static tsw_status add_rows(tsw_model *model, const change_list *list, const int64_t *end_ns) {
    const int64_t *of_lines = end_ns + (size_t)IDEALS * TRIES;
    const int64_t *of_kinds = of_lines + list->lines->rows * TRIES;
    for (size_t i = 0; i < list->kinds->rows; i++) {
        const uint8_t category = model->trace.kinds.category[list->kinds->most_kind[i]];
        TSW_TRY(add_row(model, tsw_category_labels[category],
                        tsw_model_text(model, list->kinds->name[i]), of_kinds + i * TRIES));
    }
    for (size_t i = 0; i < list->lines->rows; i++)
        TSW_TRY(add_row(model, "line", tsw_model_text(model, list->lines->name[i]),
                        of_lines + i * TRIES));
    /* The better way of evening the load counts, and nobody would go on where that makes it worse.
     */
    int64_t even_ns[TRIES], best_ns = model->stop_ns;
    TSW_TRY(tsw_balance_steps(list->graph, tried_factors, TRIES, even_ns));
    for (size_t i = 0; i < TRIES; i++) {
        const int64_t by_kind_ns = end_ns[(size_t)EVEN_KINDS * TRIES + i];
        even_ns[i] = best_ns = tsw_min(best_ns, tsw_min(even_ns[i], by_kind_ns));
    }
    TSW_TRY(add_row(model, "ideal", "even load", even_ns));
    TSW_TRY(add_row(model, "ideal", "ideal network", end_ns + (size_t)NETWORK * TRIES));
    return add_row(model, "ideal", "ideal runtime", end_ns + (size_t)RUNTIME * TRIES);
}

static int compare_gains(const void *context, uint32_t a, uint32_t b) {
    const tsw_opportunities *all = context;
    if (all->gain_half_ns[a] != all->gain_half_ns[b])
        return TSW_ORDER(all->gain_half_ns[b], all->gain_half_ns[a]);
    return TSW_ORDER(all->gain_all_ns[b], all->gain_all_ns[a]);
}

static tsw_status rank_rows(tsw_opportunities *all) {
    uint32_t order[MOST_KINDS + MOST_LINES + IDEALS];
    for (uint32_t row = 0; row < all->rows; row++)
        order[row] = row;
    TSW_TRY(tsw_sort_order(order, all->rows, compare_gains, all));
    for (size_t i = 0; i < all->rows; i++)
        all->rank[order[i]] = (int32_t)i + 1;
    return tsw_table_take(&all->table, order, all->rows);
}

tsw_status tsw_rank_opportunities(tsw_replay *replay, const tsw_results *recorded) {
    const tsw_run_graph *graph = &replay->graph;
    TSW_LOCAL_TABLE(subjects, lines);
    TSW_LOCAL_TABLE(subjects, kinds);
    TSW_TRY(choose_subjects(graph, recorded, true, MOST_LINES, &lines));
    TSW_TRY(choose_subjects(graph, recorded, false, MOST_KINDS, &kinds));
    const change_list list = {graph, &lines, &kinds};
    const size_t count = (IDEALS + lines.rows + kinds.rows) * TRIES;
    TSW_OWNED double *factors = tsw_scenarios_new(graph, count);
    TSW_OWNED int64_t *end_ns = tsw_alloc(count, sizeof *end_ns);
    if (!factors || !end_ns)
        return TSW_E_MEMORY;
    for (size_t i = 0; i < count; i++)
        TSW_TRY(make_change(&list, i / TRIES, tried_factors[i % TRIES],
                            factors + i * graph->classes.count));
    TSW_TRY(tsw_dag_predict(&graph->dag, factors, count, end_ns));
    TSW_TRY(add_rows(&replay->model, &list, end_ns));
    return rank_rows(&replay->model.results.opportunities);
}

static tsw_status predict_curves(tsw_speed_curves *curves, const tsw_run_graph *graph,
                                 const tsw_subjects *kinds, const double *speeds, size_t tries) {
    const size_t count = kinds->rows * tries;
    TSW_OWNED double *factors = tsw_scenarios_new(graph, count);
    curves->predicted_ns = tsw_alloc(count, sizeof *curves->predicted_ns);
    if (!factors || !curves->predicted_ns)
        return TSW_E_MEMORY;
    for (size_t i = 0; i < count; i++)
        tsw_scale_kind(graph, kinds->name[i / tries], speeds[i % tries],
                       factors + i * graph->classes.count);
    TSW_TRY(tsw_dag_predict(&graph->dag, factors, count, curves->predicted_ns));
    for (size_t i = 0; i < count; i++)
        curves->predicted_ns[i] -= graph->model->start_ns;
    return TSW_OK;
}

tsw_status tsw_speed_curves_find(tsw_speed_curves *curves, const tsw_job *job,
                                 const double *factors, size_t factor_count, size_t most_kinds) {
    const tsw_model *run = job->model;
    *curves = (tsw_speed_curves){0};
    if (run->trace.spans.rows == 0)
        return TSW_OK;
    TSW_SCOPED(tsw_replay) replay = {0};
    TSW_LOCAL_TABLE(subjects, kinds);
    TSW_TRY(tsw_replay_open(&replay, run));
    TSW_TRY(choose_subjects(&replay.graph, &run->results, false, most_kinds, &kinds));
    TSW_TRY(predict_curves(curves, &replay.graph, &kinds, factors, factor_count));
    curves->name = tsw_alloc(kinds.rows, sizeof *curves->name);
    if (!curves->name)
        return TSW_E_MEMORY;
    for (; curves->count < kinds.rows; curves->count++)
        TSW_TRY(tsw_intern_string(run->strings,
                                  tsw_model_text(&replay.model, kinds.name[curves->count]),
                                  &curves->name[curves->count]));
    if (replay.model.trace.spans.rows != run->trace.spans.rows)
        return TSW_OK;
    curves->slack_ns = tsw_alloc(run->trace.spans.rows, sizeof *curves->slack_ns);
    if (!curves->slack_ns)
        return TSW_E_MEMORY;
    return tsw_replay_find_slack(&replay, tsw_replay_recorded(&replay), curves->slack_ns);
}

void tsw_speed_curves_release(tsw_speed_curves *curves) {
    tsw_free(curves->name);
    tsw_free(curves->predicted_ns);
    tsw_free(curves->slack_ns);
    *curves = (tsw_speed_curves){0};
}
