/* The public calls that set runs beside each other. */
#include "engine/compare/compare.h"
#include "engine/api/handles.h"

tsw_code tsw_run_trend(const tsw_run *const *runs, size_t count, const tsw_options *options,
                       tsw_run **trend) {
    TSW_REQUIRE(runs && count && trend);
    tsw_call call;
    tsw_call_begin(&call, options, NULL);
    *trend = NULL;
    return tsw_run_finish(&call, TSW_FAIL(TSW_E_USAGE, "trend is not built yet"), trend);
}

static tsw_status compare_runs(tsw_job *job, tsw_run *comparison, const tsw_run *const *baselines,
                               size_t count, const tsw_run *candidate) {
    if (count == 0)
        return TSW_FAIL(TSW_E_USAGE, "a comparison needs at least one baseline");
    TSW_OWNED const tsw_model **models = tsw_alloc(count, sizeof(void *));
    if (!models)
        return TSW_E_MEMORY;
    tsw_bytes *sources = &comparison->sources;
    tsw_bytes_append(sources, candidate->sources.data, candidate->sources.size);
    for (size_t i = 0; i < count; i++) {
        models[i] = &baselines[i]->model;
        tsw_bytes_append(sources, baselines[i]->sources.data, baselines[i]->sources.size);
    }
    TSW_TRY(tsw_bytes_status(sources));
    return tsw_compare_models(job, models, count, &candidate->model);
}

__attribute__((weak)) tsw_code tsw_run_compare(const tsw_run *const *baselines, size_t count,
                                               const tsw_run *candidate, const tsw_options *options,
                                               tsw_run **comparison) {
    TSW_REQUIRE(comparison);
    *comparison = NULL;
    TSW_REQUIRE(candidate);
    for (size_t i = 0; i < count; i++)
        TSW_REQUIRE(baselines && baselines[i]);
    tsw_call call;
    tsw_call_begin(&call, options, NULL);
    tsw_status status = tsw_run_start(&call, comparison);
    if (status == TSW_OK)
        status = compare_runs(&call.job, *comparison, baselines, count, candidate);
    return tsw_run_finish(&call, status, comparison);
}

__attribute__((weak)) bool tsw_run_fails_gate(const tsw_run *comparison) {
    return comparison && comparison->model.is_diff && tsw_diff_fails_gate(&comparison->model);
}
