/* The public call that makes a prediction. */
#include "engine/whatif/whatif.h"
#include "engine/api/handles.h"

static tsw_status check_run(const tsw_run *run) {
    const tsw_model *model = &run->model;
    const char *name = run->path.size ? run->path.data : "the run";
    if (model->is_diff || model->results.prediction.rows)
        return TSW_FAIL(TSW_E_INPUT,
                        "%s: holds a comparison or a prediction, and whatif needs a run with its "
                        "trace; give it the logs, or a file from 'analyze'",
                        name);
    if (model->format == TSW_FORMAT_MASSIF)
        return TSW_FAIL(TSW_E_INPUT,
                        "%s: a Massif profile records memory, not work and its dependences; whatif "
                        "needs Legion logs or an OTF2 trace",
                        name);
    if (!model->has_trace)
        return TSW_FAIL(TSW_E_INPUT,
                        "%s: holds no trace, which whatif needs; use the logs, or a file written "
                        "without --results-only",
                        name);
    if (model->trace.spans.rows == 0)
        return TSW_FAIL(TSW_E_INPUT,
                        "%s: holds no work to replay; whatif needs a run with tasks or regions",
                        name);
    return TSW_OK;
}

static tsw_status predict(tsw_call *call, const tsw_run *run, tsw_run **prediction) {
    if (call->job.comm->size > 1)
        return TSW_FAIL(TSW_E_USAGE, "whatif runs in one process; store the run with 'analyze', "
                                     "and give that file to the plain tracesweep");
    TSW_TRY(check_run(run));
    TSW_TRY(tsw_run_start(call, prediction));
    tsw_bytes_append(&(*prediction)->sources, run->sources.data, run->sources.size);
    TSW_TRY(tsw_bytes_status(&(*prediction)->sources));
    return tsw_predict(&call->job, &run->model);
}

tsw_code tsw_run_whatif(const tsw_run *run, const tsw_options *options, tsw_run **prediction) {
    TSW_REQUIRE(prediction);
    *prediction = NULL;
    TSW_REQUIRE(run);
    tsw_call call;
    tsw_call_begin(&call, options, NULL);
    return tsw_run_finish(&call, predict(&call, run, prediction), prediction);
}
