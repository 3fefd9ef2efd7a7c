/* The public calls that set runs beside each other. */
#include "engine/api/handles.h"

tsw_code tsw_run_trend(const tsw_run *const *runs, size_t count, const tsw_options *options,
                       tsw_run **trend) {
    TSW_REQUIRE(runs && count && trend);
    tsw_call call;
    tsw_call_begin(&call, options, NULL);
    *trend = NULL;
    return tsw_run_finish(&call, TSW_FAIL(TSW_E_USAGE, "trend is not built yet"), trend);
}
