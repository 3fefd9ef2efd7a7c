/* The public calls that set runs beside each other. */
#include "engine/compare/compare.h"
#include "engine/api/handles.h"
#include "engine/pipeline/pipeline.h"
#include "io/hdf5/store.h"

typedef struct {
    tsw_named_run *runs;
    tsw_model *renewed; /* for each run, what stands in for it, if anything */
    size_t count;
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

tsw_code tsw_run_trend(const tsw_run *const *runs, size_t count, const tsw_options *options,
                       tsw_run **trend) {
    TSW_REQUIRE(trend);
    *trend = NULL;
    for (size_t i = 0; i < count; i++)
        TSW_REQUIRE(runs && runs[i]);
    tsw_call call;
    tsw_call_begin(&call, options, NULL);
    TSW_SCOPED(run_list) list = {0};
    tsw_status status = tsw_run_start(&call, trend);
    if (status == TSW_OK)
        status = list_runs(&list, runs, count, NULL, *trend);
    if (status == TSW_OK)
        status = tsw_find_trend(&call.job, list.runs, count);
    return tsw_run_finish(&call, status, trend);
}
