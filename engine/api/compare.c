/* The public calls that set runs beside each other. */
#include "engine/compare/compare.h"
#include "engine/api/compare.h"
#include "engine/api/handles.h"
#include "engine/pipeline/pipeline.h"
#include "io/hdf5/store.h"

#include <string.h>

typedef struct {
    tsw_named_run *runs;
    tsw_model *renewed; /* for each run, what stands in for it, if anything */
    size_t count;
    const tsw_call *call;
} run_list;

static void run_list_release(run_list *list) {
    for (size_t i = 0; i < list->count; i++)
        tsw_model_release(&list->renewed[i]);
    tsw_free(list->runs);
    tsw_free(list->renewed);
}

/* `last`, if not NULL, follows the others. The files of them all become the sources of `made`. */
static tsw_status list_runs(run_list *list, const tsw_run *const *runs, size_t count,
                            const tsw_run *last, tsw_run *made) {
    list->runs = tsw_alloc(count + 1, sizeof *list->runs);
    list->renewed = tsw_alloc(count + 1, sizeof *list->renewed);
    if (!list->runs || !list->renewed)
        return TSW_E_MEMORY;
    for (size_t i = 0; i < count + (last != NULL); i++) {
        const tsw_run *run = i < count ? runs[i] : last;
        list->runs[list->count++] =
            (tsw_named_run){&run->model, run->path.size ? run->path.data : ""};
        tsw_bytes_append(&made->sources, run->sources.data, run->sources.size);
    }
    return tsw_bytes_status(&made->sources);
}

/* A file of the first release has no iterations. If it has its trace, it is analysed afresh. */
static tsw_status renew_old_run(const tsw_call *call, tsw_named_run *run, tsw_model *renewed) {
    if (!tsw_table_unknown(&run->model->results.loop.table) || run->model->is_diff ||
        !tsw_store_recognise(run->input))
        return TSW_OK;
    const tsw_settings settings = {.access = call->settings.access, .run_path = run->input};
    tsw_job job = {renewed, &settings, call->job.comm, .lock = PTHREAD_MUTEX_INITIALIZER};
    TSW_TRY(tsw_model_init(renewed));
    TSW_TRY(tsw_store_read(&job, run->input));
    if (!renewed->has_trace)
        return TSW_OK;
    TSW_TRY(tsw_pipeline_reanalyze(&job));
    tsw_table *table;
    for (size_t i = 0; (table = tsw_model_table(renewed, TSW_GROUP_TRACE, i)); i++)
        tsw_table_release(table);
    run->model = renewed;
    return TSW_OK;
}

static tsw_status compare_runs(tsw_call *call, const tsw_run *const *baselines, size_t count,
                               const tsw_run *candidate, tsw_run *made) {
    TSW_SCOPED(run_list) list = {0};
    TSW_TRY(list_runs(&list, baselines, count, candidate, made));
    for (size_t i = 0; i < list.count; i++)
        TSW_TRY(renew_old_run(call, &list.runs[i], &list.renewed[i]));
    return tsw_compare_runs(&call->job, list.runs, list.count);
}

tsw_code tsw_run_compare(const tsw_run *const *baselines, size_t count, const tsw_run *candidate,
                         const tsw_options *options, tsw_run **comparison) {
    TSW_REQUIRE(comparison);
    *comparison = NULL;
    TSW_REQUIRE(candidate);
    for (size_t i = 0; i < count; i++)
        TSW_REQUIRE(baselines && baselines[i]);
    tsw_call call;
    tsw_call_begin(&call, options, NULL);
    tsw_status status = tsw_run_start(&call, comparison);
    if (status == TSW_OK)
        status = compare_runs(&call, baselines, count, candidate, *comparison);
    return tsw_run_finish(&call, status, comparison);
}

bool tsw_run_fails_gate(const tsw_run *comparison) {
    return comparison && comparison->model.is_diff && comparison->model.results.trend.rows == 0 &&
           tsw_diff_fails_gate(&comparison->model);
}

static tsw_status read_outline(tsw_call *call, const char *path, tsw_run *run) {
    tsw_bytes_puts(&run->path, path);
    tsw_bytes_append(&run->sources, path, strlen(path) + 1);
    TSW_TRY(tsw_bytes_status(&run->path));
    TSW_TRY(tsw_bytes_status(&run->sources));
    return tsw_store_read_tables(&call->job, path,
                                 " loop iterations processors prediction trend labels facts ");
}

tsw_code tsw_runs_open_for_trend(const char *const *paths, size_t count, const tsw_options *options,
                                 tsw_run **runs) {
    const tsw_settings *s = &options->settings;
    if (s->has_start_trim || s->has_stop_trim || s->node_range_count || s->iteration || s->strict ||
        s->label_count || s->call_threshold_ns || s->keep_clocks)
        return TSW_SUCCESS;
    tsw_call call;
    tsw_call_begin(&call, options, NULL);
    call.budget.threads = 1; /* the columns are too short to share */
    tsw_status status = TSW_OK;
    for (size_t i = 0; i < count && status == TSW_OK; i++) {
        if (!tsw_store_recognise(paths[i]))
            continue;
        status = tsw_run_start(&call, &runs[i]);
        if (status == TSW_OK)
            status = read_outline(&call, paths[i], runs[i]);
    }
    return tsw_call_end(&call, status);
}

/* Every release has kinds, so they are unknown only where they were not read. */
static tsw_status read_all_results(void *context, size_t index) {
    run_list *list = context;
    tsw_named_run *run = &list->runs[index];
    if (!tsw_table_unknown(&run->model->results.kinds.table))
        return TSW_OK;
    const tsw_settings settings = {.results_only = true};
    tsw_job job = {&list->renewed[index], &settings, list->call->job.comm,
                   .lock = PTHREAD_MUTEX_INITIALIZER};
    TSW_TRY(tsw_model_init(job.model));
    run->model = job.model;
    return tsw_store_read(&job, run->input);
}

tsw_code tsw_run_trend(const tsw_run *const *runs, size_t count, const tsw_options *options,
                       tsw_run **trend) {
    TSW_REQUIRE(trend);
    *trend = NULL;
    for (size_t i = 0; i < count; i++)
        TSW_REQUIRE(runs && runs[i]);
    tsw_call call;
    tsw_call_begin(&call, options, NULL);
    TSW_SCOPED(run_list) list = {.call = &call};
    tsw_status status = tsw_run_start(&call, trend);
    if (status == TSW_OK)
        status = list_runs(&list, runs, count, NULL, *trend);
    if (status == TSW_OK)
        status = tsw_find_trend(&call.job,
                                &(tsw_trend_input){list.runs, count, read_all_results, &list});
    return tsw_run_finish(&call, status, trend);
}
