/* What the Python package needs beyond tracesweep.h. tracesweep/_library.py is the other half; the
 * two always ship together, so nothing here is public. */
#include "engine/api/handles.h"
#include "engine/link/lines.h"
#include "engine/pipeline/pipeline.h"
#include "io/hdf5/store.h"

#include <stdatomic.h>

/* The library polls for cancellation from all its threads. A callback in Python would make each of
 * them queue for the GIL, so the callbacks only touch this, and Python looks at it now and then. */
typedef struct {
    _Atomic(const char *) phase; /* a literal */
    _Atomic int64_t done;
    _Atomic int64_t total;
    atomic_bool cancelled;
} call_state;

static void note_progress(void *context, const char *phase, int64_t done, int64_t total) {
    call_state *state = context;
    state->phase = phase;
    state->done = done;
    state->total = total;
}

static bool is_cancelled(void *context) {
    const call_state *state = context;
    return state->cancelled;
}

TSW_API void tsw_python_watch(tsw_options *options, call_state *state) {
    tsw_options_watch(options, note_progress, is_cancelled, state);
}

TSW_API bool tsw_python_is_stored(const char *path) {
    return tsw_store_recognise(path);
}

/* Whether the run was stored by a release that did not have this column yet. */
TSW_API bool tsw_python_is_unknown(const tsw_run *run, tsw_group group, const char *table,
                                   size_t column) {
    const tsw_table *cells = tsw_model_find(&run->model, group, table);
    return tsw_table_unknown(cells) || tsw_column_unknown(cells, column);
}

/* A slice borrows the strings of its run, which must outlive it. */
TSW_API void tsw_python_slice_free(tsw_run *slice) {
    if (slice)
        slice->model.strings = NULL;
    tsw_run_free(slice);
}

static tsw_status copy_model(tsw_model *copy, const tsw_model *model) {
    TSW_TRY(tsw_model_init(copy));
    tsw_strings_free(copy->strings);
    const tsw_model empty = *copy;
    *copy = *model;
    copy->trace = empty.trace;
    copy->results = empty.results;
    copy->run = empty.run;
    const tsw_table *table;
    for (tsw_group group = 0; group < TSW_GROUP_COUNT; group++)
        for (size_t i = 0; (table = tsw_model_table(model, group, i)); i++)
            TSW_TRY(tsw_table_append(tsw_model_table(copy, group, i), table));
    return TSW_OK;
}

/* Cuts a copy of a run to the options' trims and nodes. Reading only those nodes' logs again would
 * lose the whole run's critical path. The caller frees *slice, even after a failure. */
TSW_API tsw_code tsw_python_slice(const tsw_run *run, const tsw_options *options, tsw_run **slice) {
    if (!run->model.has_trace)
        return TSW_FAIL(TSW_ERROR_USAGE, "this run has results only, and no trace to slice");
    *slice = tsw_alloc(1, sizeof **slice);
    if (!*slice)
        return TSW_ERROR_MEMORY;
    tsw_call call;
    tsw_call_begin(&call, options, &(*slice)->model);
    tsw_status status = copy_model(call.job.model, &run->model);
    if (status == TSW_OK)
        status = tsw_pipeline_restrict(&call.job);
    return tsw_call_end(&call, status);
}

static tsw_status find_lines(tsw_job *job, const int32_t *spans, size_t count, tsw_text *found) {
    TSW_SCOPED(tsw_lines) lines = {0};
    TSW_TRY(tsw_lines_open(&lines, job));
    return tsw_lines_of_spans(&lines, spans, count, found);
}

/* The id of the source line or call path of each of these rows of /trace/spans. */
TSW_API tsw_code tsw_python_span_lines(tsw_run *run, const tsw_options *options,
                                       const int32_t *spans, size_t count, tsw_text *found) {
    tsw_call call;
    tsw_call_begin(&call, options, &run->model);
    return tsw_call_end(&call, find_lines(&call.job, spans, count, found));
}
