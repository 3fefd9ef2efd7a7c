/* Where runs come from: logs, or a stored run. */
#include "engine/analysis/slice/describe.h"
#include "engine/api/handles.h"
#include "engine/pipeline/pipeline.h"
#include "io/hdf5/store.h"

#include <string.h>

static tsw_status refuse_damage(const tsw_model *model, const char *path) {
    const tsw_faults *faults = &model->results.faults;
    for (size_t i = 0; i < faults->rows; i++)
        if (faults->severity[i] != TSW_NOTE)
            return TSW_FAIL(TSW_E_INPUT,
                            "%s: its logs were damaged (%s); leave out --strict to use it", path,
                            tsw_model_text(model, faults->kind[i]));
    return TSW_OK;
}

/* Of two labels with one key, reducing keeps the first: the new one. */
static tsw_status add_labels(tsw_model *model, const tsw_settings *settings) {
    TSW_LOCAL_TABLE(user_labels, labels);
    for (size_t i = 0; i < settings->label_count; i++) {
        const char *label = settings->labels[i], *equals = strchr(label, '=');
        tsw_user_labels_row row = {0};
        TSW_TRY(tsw_intern(model->strings, label, (size_t)(equals - label), &row.key));
        TSW_TRY(tsw_intern_string(model->strings, equals + 1, &row.value));
        TSW_TRY(tsw_user_labels_push(&labels, row));
    }
    TSW_TRY(tsw_table_append(&labels.table, &model->run.labels.table));
    tsw_table_swap(&labels.table, &model->run.labels.table);
    return tsw_table_reduce(&model->run.labels.table, model->strings, NULL);
}

static void add_source(tsw_run *run, const char *path) {
    tsw_bytes_append(&run->sources, path, strlen(path) + 1);
}

/* The path in a file of release 1.0 has no lines, roles or queues, and a slice's findings would be
 * wrong without them. Finding it again takes the whole trace. */
static tsw_status reanalyze_old_file(tsw_call *call, const char *path) {
    tsw_model_release(call->job.model);
    TSW_TRY(tsw_model_init(call->job.model));
    call->settings.results_only = false;
    TSW_TRY(tsw_store_read(&call->job, path));
    return tsw_pipeline_reanalyze(&call->job);
}

static tsw_status load_stored(tsw_call *call, tsw_run *run, const char *path) {
    tsw_settings *settings = &call->settings;
    if (call->job.comm->size > 1)
        return TSW_FAIL(TSW_E_USAGE, "%s: already analysed; give it to the plain tracesweep", path);
    if (settings->call_threshold_ns || settings->keep_clocks)
        return TSW_FAIL(TSW_E_USAGE, "%s: already analysed; --%s needs the logs", path,
                        settings->keep_clocks ? "no-clock-correction" : "call-threshold");
    const bool restricts = settings->has_start_trim || settings->has_stop_trim ||
                           settings->node_range_count || settings->alloc_fn_count ||
                           settings->iteration;
    TSW_TRY(restricts ? tsw_store_read_slice(&call->job, path) : tsw_store_read(&call->job, path));
    add_source(run, path);
    if (settings->strict)
        TSW_TRY(refuse_damage(&run->model, path));
    if (!restricts)
        return TSW_OK;
    if (!run->model.has_trace)
        return TSW_FAIL(
            TSW_E_INPUT,
            "%s: holds no trace, which trims, --nodes, --iteration and --alloc-fn need; use the "
            "logs, or a file written without --results-only",
            path);
    if (tsw_table_unknown(&run->model.results.critical_lines.table))
        return reanalyze_old_file(call, path);
    return tsw_pipeline_restrict(&call->job);
}

static tsw_status load_logs(tsw_job *job, const char *const *paths, size_t count) {
    TSW_TRY(tsw_pipeline_analyze(job, paths, count));
    return tsw_slice_note_unread_nodes(job);
}

static tsw_status fill_run(tsw_call *call, tsw_run *run, const char *const *paths, size_t count) {
    const tsw_settings *settings = &call->settings;
    if (count == 0)
        return TSW_FAIL(TSW_E_USAGE, "no input; give logs, their folder or an HDF5 file");
    if (settings->has_stop_trim && settings->stop_trim_ns <= settings->start_trim_ns)
        return TSW_FAIL(TSW_E_USAGE, "--stop-trim must be later than %s",
                        settings->has_start_trim ? "--start-trim" : "0");
    if (count == 1)
        tsw_bytes_puts(&run->path, paths[0]);
    TSW_TRY(tsw_bytes_status(&run->path));
    call->settings.run_path = count == 1 ? paths[0] : "its logs";
    if (count == 1 && tsw_store_recognise(paths[0]))
        TSW_TRY(load_stored(call, run, paths[0]));
    else
        TSW_TRY(load_logs(&call->job, paths, count));
    const tsw_input_files *inputs = &run->model.run.inputs;
    for (size_t i = 0; i < inputs->rows; i++)
        add_source(run, tsw_model_text(&run->model, inputs->path[i]));
    return tsw_bytes_status(&run->sources);
}

tsw_code tsw_run_open(const char *const *paths, size_t count, const tsw_options *options,
                      tsw_run **run) {
    TSW_REQUIRE(run);
    *run = NULL;
    for (size_t i = 0; i < count; i++)
        TSW_REQUIRE(paths && paths[i]);
    tsw_call call;
    tsw_call_begin(&call, options, NULL);
    tsw_status status = tsw_run_start(&call, run);
    if (status == TSW_OK)
        status = fill_run(&call, *run, paths, count);
    if (status == TSW_OK && options && options->settings.results_only)
        call.job.model->has_trace = false; /* what the analysis left of it may not be whole */
    if (status == TSW_OK && call.job.comm->rank == 0)
        status = add_labels(call.job.model, &call.settings);
    return tsw_run_finish(&call, status, run);
}

void tsw_run_free(tsw_run *run) {
    if (!run)
        return;
    tsw_model_release(&run->model);
    tsw_bytes_release(&run->sources);
    tsw_bytes_release(&run->path);
    tsw_bytes_release(&run->text);
    tsw_free(run);
}

tsw_code tsw_verify(const char *path, const tsw_options *options) {
    TSW_REQUIRE(path);
    TSW_SCOPED(tsw_model) model = {0};
    tsw_call call;
    tsw_call_begin(&call, options, &model);
    tsw_status status = tsw_model_init(&model);
    if (status == TSW_OK)
        status = tsw_store_verify(&call.job, path);
    return tsw_call_end(&call, status);
}
