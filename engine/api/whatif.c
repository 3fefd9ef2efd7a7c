/* The public call that makes a prediction. */
#include "engine/api/handles.h"

tsw_code tsw_run_whatif(const tsw_run *run, const tsw_options *options, tsw_run **prediction) {
    TSW_REQUIRE(run && prediction);
    tsw_call call;
    tsw_call_begin(&call, options, NULL);
    *prediction = NULL;
    return tsw_run_finish(&call, TSW_FAIL(TSW_E_USAGE, "whatif is not built yet"), prediction);
}
