/* Finds the repeated step in what the program issued, times its iterations, and sums the work in
 * them. docs/iterations.md states the method. */
#include "engine/analysis/iterations/iterations.h"

#include "engine/analysis/iterations/steps.h"
#include "kernels/table/exchange.h"

/* Repeats that take less than this part of the application's time, such as a few reads before one
 * long computation, are not the run's loop. */
enum { LEAST_SHARE_DIVISOR = 10 };

static tsw_status store_steps(tsw_results *results, const tsw_steps *steps) {
    if (steps->bounds_ns.count == 0)
        return TSW_OK;
    const size_t count = steps->bounds_ns.count - 1;
    const int64_t *bounds_ns = steps->bounds_ns.items;
    tsw_iterations *iterations = &results->iterations;
    TSW_TRY(tsw_table_resize(&iterations->table, count));
    for (size_t i = 0; i < count; i++) {
        iterations->index[i] = (int64_t)i;
        iterations->start_ns[i] = bounds_ns[i];
        iterations->stop_ns[i] = bounds_ns[i + 1];
        iterations->category[i] = TSW_NO_CATEGORY;
        iterations->node[i] = -1;
    }
    TSW_TRY(
        tsw_loop_push(&results->loop, (tsw_loop_row){(int64_t)count, bounds_ns[0], bounds_ns[count],
                                                     steps->first.name, steps->first.line}));
    return tsw_judge_iterations(&results->loop, iterations);
}

/* Gives every rank the rows that one holds. */
static tsw_status share_iterations(tsw_job *job) {
    tsw_model *model = job->model;
    TSW_TRY(tsw_table_allgather(&model->results.loop.table, model->strings, job->comm));
    return tsw_table_allgather(&model->results.iterations.table, model->strings, job->comm);
}

static tsw_status count_on_all_ranks(tsw_job *job, size_t rows, int64_t *count) {
    *count = (int64_t)rows;
    return tsw_comm_reduce(job->comm, TSW_REDUCE_SUM, count, 1);
}

tsw_status tsw_find_loop(tsw_job *job) {
    const tsw_trace *trace = &job->model->trace;
    int64_t spans, launches;
    TSW_TRY(count_on_all_ranks(job, trace->spans.rows, &spans));
    TSW_TRY(count_on_all_ranks(job, trace->launches.rows, &launches));
    if (spans == 0)
        return TSW_OK;
    TSW_SCOPED(tsw_steps) steps = {0};
    TSW_SCOPED(tsw_lines) lines = {0};
    if (launches > 0) {
        TSW_TRY(tsw_lines_open(&lines, job));
        TSW_TRY(tsw_steps_of_launches(job, &lines, &steps));
    } else {
        TSW_TRY(tsw_steps_of_calls(job, &steps));
    }
    TSW_TRY(store_steps(&job->model->results, &steps));
    return share_iterations(job);
}

/* On rank 0, which has the critical path. */
static bool is_main_loop(const tsw_model *model) {
    const tsw_loop *loop = &model->results.loop;
    const tsw_critical_path *path = &model->results.critical_path;
    if (loop->rows == 0)
        return false;
    int64_t lost_ns = 0; /* a stall says nothing of whether the loop matters */
    for (size_t i = 0; i < model->results.iterations.rows; i++)
        lost_ns += model->results.iterations.excess_ns[i];
    const int64_t loop_ns = loop->stop_ns[0] - loop->start_ns[0] - lost_ns;
    if (loop_ns >= (model->stop_ns - model->start_ns) / LEAST_SHARE_DIVISOR)
        return true;
    int64_t application_ns = 0;
    for (size_t row = 0; row < path->rows; row++)
        if (path->cause[row] == TSW_PATH_RUNNING && path->role[row] == TSW_ROLE_APPLICATION)
            application_ns += path->stop_ns[row] - path->start_ns[row];
    return loop_ns >= (application_ns - lost_ns) / LEAST_SHARE_DIVISOR;
}

/* A region that encloses the run may compute all along; a top-level task only launches. */
int64_t tsw_first_work_ns(const tsw_model *model) {
    const tsw_kind_stats *kinds = &model->results.kinds;
    int64_t first_ns = INT64_MAX;
    for (size_t row = 0; row < kinds->rows; row++)
        if (kinds->role[row] == TSW_ROLE_APPLICATION &&
            (!kinds->covers_run[row] || kinds->category[row] == TSW_REGION))
            first_ns = tsw_min(first_ns, kinds->first_ns[row]);
    return first_ns <= model->stop_ns ? tsw_max(first_ns, model->start_ns) : model->start_ns;
}

/* Leaves a loop of no iterations, from the first application work on, unless a true one was found.
 */
static tsw_status settle_loop(tsw_job *job) {
    tsw_model *model = job->model;
    tsw_loop *loop = &model->results.loop;
    const char *marker = job->settings->iteration;
    if (marker && loop->rows == 0)
        return TSW_FAIL(TSW_E_USAGE,
                        "--iteration: no task, region or source line of the run's loop matches "
                        "'%.80s'; 'tracesweep stats' lists their names",
                        marker);
    enum { FOUND, FIRST_WORK_NS };
    int64_t facts[] = {[FOUND] = 0, [FIRST_WORK_NS] = INT64_MIN};
    if (job->comm->rank == 0) {
        facts[FOUND] = marker || is_main_loop(model);
        facts[FIRST_WORK_NS] = tsw_first_work_ns(model);
    }
    TSW_TRY(tsw_comm_reduce(job->comm, TSW_REDUCE_MAX, facts, TSW_COUNT(facts)));
    if (facts[FOUND])
        return TSW_OK;
    tsw_table_release(&loop->table);
    tsw_table_release(&model->results.iterations.table);
    return tsw_loop_push(loop, (tsw_loop_row){0, facts[FIRST_WORK_NS], model->stop_ns});
}

static tsw_status describe_work(tsw_job *job, const tsw_lines *lines) {
    tsw_results *results = &job->model->results;
    TSW_OWNED bool *examined = tsw_alloc(results->iterations.rows, sizeof *examined);
    if (!examined)
        return TSW_E_MEMORY;
    TSW_LOCAL_TABLE(work_sums, sums);
    TSW_TRY(tsw_choose_examined(&results->iterations, examined));
    TSW_TRY(tsw_sum_work(job, lines, examined, &sums));
    bool outliers_changed = false;
    TSW_TRY(tsw_name_slow_work(results, &sums, &outliers_changed));
    int64_t sum_again = outliers_changed;
    TSW_TRY(tsw_comm_reduce(job->comm, TSW_REDUCE_MAX, &sum_again, 1));
    if (job->comm->rank != 0) {
        tsw_table_release(&results->loop.table);
        tsw_table_release(&results->iterations.table);
    }
    TSW_TRY(share_iterations(job));
    if (sum_again) {
        tsw_table_release(&sums.table);
        TSW_TRY(tsw_sum_work(job, lines, examined, &sums));
    }
    return tsw_store_work(job->model, &sums);
}

tsw_status tsw_describe_iterations(tsw_job *job) {
    int64_t spans;
    TSW_TRY(count_on_all_ranks(job, job->model->trace.spans.rows, &spans));
    if (spans == 0)
        return TSW_OK;
    TSW_SCOPED(tsw_lines) lines = {0};
    TSW_TRY(tsw_lines_open(&lines, job));
    TSW_TRY(settle_loop(job));
    return describe_work(job, &lines);
}
