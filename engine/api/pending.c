/* Weak placeholders for parts that are not written yet. */
#pragma GCC diagnostic ignored "-Wunused-parameter"
#include "engine/pipeline.h"

__attribute__((weak)) tsw_status tsw_pipeline_analyze(tsw_job *job, const char *const *paths,
                                                      size_t count) {
    return TSW_FAIL(TSW_E_USAGE, "tsw_pipeline_analyze is not written yet");
}
__attribute__((weak)) tsw_status tsw_pipeline_restrict(tsw_job *job) {
    return TSW_FAIL(TSW_E_USAGE, "tsw_pipeline_restrict is not written yet");
}
