/* Reads a run's size and times from its results, which are not trusted. */
#include "engine/compare/runs.h"

#include "engine/analysis/iterations/iterations.h"
#include "engine/analysis/iterations/median.h"
#include "engine/compare/words.h"

#include <math.h>
#include <string.h>

/* A machine has a few sorts of processor; any further ones count with the last. */
enum { MOST_SORTS = 16 };

typedef struct {
    struct {
        tsw_text kind;
        int32_t count;
        bool application;
    } of[MOST_SORTS];
    size_t count;
    int32_t nodes;
} processor_sorts;

tsw_status tsw_check_runs(const tsw_named_run *runs, size_t count) {
    for (size_t i = 0; i < count; i++) {
        const tsw_results *results = &runs[i].model->results;
        const char *what = results->trend.rows ? "trend" : "comparison";
        if (results->prediction.rows || runs[i].model->is_diff)
            return TSW_FAIL(TSW_E_USAGE,
                            "%s%srun %zu is itself a %s; give files from 'analyze', or logs",
                            runs[i].input, *runs[i].input ? ": " : "", i + 1,
                            results->prediction.rows ? "prediction" : what);
    }
    return TSW_OK;
}

/* Threads from outside the runtime come and go, and are no part of the machine. */
static processor_sorts sort_processors(const tsw_model *model) {
    const tsw_processors *processors = &model->results.processors;
    processor_sorts sorts = {.nodes = (int32_t)model->results.heap_processes.rows};
    for (size_t row = 0; row < processors->rows; row++) {
        sorts.nodes += row == 0 || processors->node[row] != processors->node[row - 1];
        if (strcmp(tsw_model_text(model, processors->kind[row]), "External") == 0)
            continue;
        size_t at = 0;
        while (at < sorts.count && at + 1 < MOST_SORTS &&
               sorts.of[at].kind != processors->kind[row])
            at++;
        sorts.count += at == sorts.count;
        sorts.of[at].kind = processors->kind[row];
        sorts.of[at].count++;
        sorts.of[at].application |= processors->application_ns[row] > 0;
    }
    return sorts;
}

tsw_run_size tsw_size_of(const tsw_model *model) {
    const processor_sorts sorts = sort_processors(model);
    tsw_run_size size = {sorts.nodes};
    for (size_t i = 0; i < sorts.count; i++) {
        size.all_processors += sorts.of[i].count;
        size.processors += sorts.of[i].application ? sorts.of[i].count : 0;
    }
    if (size.processors == 0)
        size.processors = size.all_processors;
    return size;
}

void tsw_put_size(tsw_bytes *out, const tsw_model *model) {
    const processor_sorts sorts = sort_processors(model);
    tsw_bytes_printf(out, "%d %s%s", (int)sorts.nodes, tsw_node_word(model->format),
                     sorts.nodes == 1 ? "" : "s");
    if (sorts.count == 0 || (sorts.count == 1 && sorts.of[0].count == sorts.nodes))
        return;
    for (size_t i = 0; i < sorts.count; i++)
        tsw_bytes_printf(out, "%s%d %s", i ? " + " : " with ", (int)sorts.of[i].count,
                         tsw_model_text(model, sorts.of[i].kind));
    tsw_bytes_puts(out, " processors");
}

size_t tsw_iterations_of(const tsw_model *model) {
    return model->results.loop.rows == 1 ? model->results.iterations.rows : 0;
}

tsw_run_times tsw_times_of(const tsw_model *model, bool by_iteration) {
    tsw_run_times times = {(double)model->stop_ns - (double)model->start_ns, .steps = 1,
                           .steady_steps = 1};
    if (!by_iteration || tsw_iterations_of(model) == 0) {
        times.start_up_ns = (double)tsw_first_work_ns(model) - (double)model->start_ns;
        times.step_ns = times.run_ns - times.start_up_ns;
        return times;
    }
    const tsw_iterations *all = &model->results.iterations;
    double steady_ns = 0, steady = 0;
    for (size_t i = 0; i < all->rows; i++) {
        steady += all->excess_ns[i] <= 0;
        steady_ns +=
            all->excess_ns[i] <= 0 ? (double)all->stop_ns[i] - (double)all->start_ns[i] : 0;
    }
    times.steps = (double)all->rows;
    times.steady_steps = fmax(steady, 1);
    times.step_ns = steady_ns / times.steady_steps;
    times.spread_ns = (double)model->results.loop.spread_ns[0];
    const double sigma_ns = TSW_DEVIATIONS_PER_SIGMA * times.spread_ns;
    times.variance = sigma_ns * sigma_ns / times.steady_steps;
    times.start_up_ns = (double)all->start_ns[0] - (double)model->start_ns;
    times.shutdown_ns = (double)model->stop_ns - (double)all->stop_ns[all->rows - 1];
    for (size_t i = 0; i < all->rows; i++) {
        const double beyond_ns = (double)all->stop_ns[i] - (double)all->start_ns[i] - times.step_ns;
        if (all->excess_ns[i] > 0 && all->warm_up[i])
            times.warm_up_ns += beyond_ns;
        else if (all->excess_ns[i] > 0)
            times.outliers_ns += beyond_ns;
    }
    times.start_up_ns += times.warm_up_ns;
    return times;
}

tsw_status tsw_describe_run(tsw_model *diff, const tsw_named_run *run, tsw_compared_runs_row *row) {
    const tsw_model *model = run->model;
    const tsw_run_size size = tsw_size_of(model);
    const tsw_run_times times = tsw_times_of(model, true);
    row->nodes = size.nodes;
    row->processors = size.processors;
    row->run_ns = tsw_whole(times.run_ns);
    row->iterations = (int64_t)tsw_iterations_of(model);
    if (row->iterations > 0) {
        row->start_up_ns =
            tsw_whole((double)model->results.iterations.start_ns[0] - (double)model->start_ns);
        row->iteration_ns = tsw_whole(times.step_ns);
    }
    TSW_SCOPED(tsw_bytes) labels = {0};
    for (size_t i = 0; i < model->run.labels.rows; i++)
        tsw_bytes_printf(&labels, "%s%s=%s", i ? ", " : "",
                         tsw_model_text(model, model->run.labels.key[i]),
                         tsw_model_text(model, model->run.labels.value[i]));
    TSW_TRY(tsw_keep_words(diff, &labels, &row->labels));
    return tsw_intern_string(diff->strings, run->input, &row->input);
}
