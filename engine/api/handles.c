/* The life of a run's handle. */
#include "engine/api/handles.h"

tsw_status tsw_run_start(tsw_call *call, tsw_run **run) {
    *run = tsw_alloc(1, sizeof **run);
    if (!*run)
        return TSW_E_MEMORY;
    call->job.model = &(*run)->model;
    return tsw_model_init(call->job.model);
}

tsw_code tsw_run_finish(tsw_call *call, tsw_status status, tsw_run **run) {
    const tsw_code code = tsw_call_end(call, status);
    if (code != TSW_SUCCESS) {
        tsw_run_free(*run);
        *run = NULL;
    }
    return code;
}
