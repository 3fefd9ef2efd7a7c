/* What is made of a run: files and text. */
#include "engine/api/handles.h"
#include "engine/present/comparison/comparison.h"
#include "engine/present/report/report.h"
#include "engine/present/text/faults.h"
#include "engine/present/text/render.h"
#include "engine/present/whatif/prediction.h"
#include "io/export/export.h"
#include "io/file/output.h"
#include "io/hdf5/store.h"
#include "io/massif/massif.h"
#include "io/otf2/otf2.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

typedef tsw_status (*writer)(tsw_job *job, const char *path);

typedef struct {
    const char *name;
    writer write;
    bool of_tables; /* otherwise it is made from the trace */
    bool is_folder; /* its writer knows best whether it may use what is there */
} export_format;

static const export_format formats[] = {{"csv", tsw_export_csv, true},
                                        {"json", tsw_export_json, true},
                                        {"perfetto", tsw_export_perfetto},
                                        {"otf2", tsw_export_otf2, .is_folder = true},
                                        {"massif-json", tsw_export_massif_json}};

static tsw_status find_format(const char *name, const tsw_options *options,
                              const export_format **found) {
    for (*found = formats; *found < formats + TSW_COUNT(formats); ++*found) {
        if (strcmp((*found)->name, name) != 0)
            continue;
        if (!(*found)->of_tables && options && options->settings.table)
            return TSW_FAIL(TSW_E_USAGE, "--table goes with csv and json, not with %s", name);
        return TSW_OK;
    }
    return TSW_FAIL(TSW_E_USAGE,
                    "format: expected csv, json, perfetto, otf2 or massif-json, not '%.80s'", name);
}

/* Not even "force" lets an output replace what it was made from. */
static tsw_status spare_inputs(const tsw_run *run, const char *path) {
    struct stat output, input;
    if (stat(path, &output) != 0)
        return TSW_OK;
    for (size_t at = 0; at < run->sources.size; at += strlen(run->sources.data + at) + 1)
        if (stat(run->sources.data + at, &input) == 0 && input.st_dev == output.st_dev &&
            input.st_ino == output.st_ino)
            return TSW_FAIL(TSW_E_USAGE, "%s: is an input too; choose another name with -o", path);
    return TSW_OK;
}

static tsw_code write_with(writer write, tsw_run *run, const char *path,
                           const tsw_options *options) {
    tsw_call call;
    tsw_call_begin(&call, options, &run->model);
    call.settings.run_path = run->path.data;
    call.settings.results_only |= !run->model.has_trace;
    tsw_status status = spare_inputs(run, path);
    if (status == TSW_OK)
        status = tsw_job_phase(&call.job, "write", 0);
    if (status == TSW_OK)
        status = write(&call.job, path);
    return tsw_call_end(&call, status);
}

tsw_code tsw_check_output(const char *path, const tsw_options *options) {
    TSW_REQUIRE(path);
    tsw_call call;
    tsw_call_begin(&call, options, NULL);
    const bool writes = call.job.comm->rank == 0;
    return tsw_call_end(&call, writes ? tsw_output_check(path, call.settings.force) : TSW_OK);
}

/* A bare name means the result of that name, if there is one. */
static bool names_trace_table(const char *name) {
    name += name[0] == '/';
    const char *table;
    for (size_t i = 0; (table = tsw_table_name(i)); i++)
        if (strcmp(table, name) == 0 || strcmp(strchr(table, '/') + 1, name) == 0)
            return strncmp(table, "trace/", strlen("trace/")) == 0;
    return false;
}

tsw_code tsw_check_export(const char *format, const char *path, const tsw_options *options,
                          bool *needs_trace) {
    TSW_REQUIRE(format && path && needs_trace);
    const export_format *found = NULL;
    const tsw_status status = find_format(format, options, &found);
    if (status != TSW_OK)
        return tsw_code_of(status);
    const char *table = tsw_options_get(options, "table");
    *needs_trace = !found->of_tables || (table && names_trace_table(table));
    if (!found->is_folder)
        return tsw_check_output(path, options);
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%s", path);
    for (size_t size = strlen(folder); size > 1 && folder[size - 1] == '/'; size--)
        folder[size - 1] = '\0';
    return access(folder, F_OK) == 0 ? TSW_SUCCESS : tsw_check_output(folder, options);
}

tsw_code tsw_run_save(tsw_run *run, const char *path, const tsw_options *options) {
    TSW_REQUIRE(run && path);
    return write_with(tsw_store_write, run, path, options);
}

tsw_code tsw_run_report(tsw_run *run, const char *path, const tsw_options *options) {
    TSW_REQUIRE(run && path);
    return write_with(tsw_report_write, run, path, options);
}

tsw_code tsw_run_export(tsw_run *run, const char *format, const char *path,
                        const tsw_options *options) {
    TSW_REQUIRE(run && format && path);
    const export_format *found = NULL;
    const tsw_status status = find_format(format, options, &found);
    if (status != TSW_OK)
        return tsw_code_of(status);
    return write_with(found->write, run, path, options);
}

static tsw_status render_legacy(const tsw_model *model, tsw_layout layout, bool verbose,
                                tsw_bytes *out) {
    if (model->is_diff || model->format != TSW_FORMAT_LEGION)
        return TSW_FAIL(TSW_E_USAGE, "legion_prof's layouts are for a Legion run; use 'stats'");
    if (layout == TSW_LAYOUT_LEGION_PROF_PY)
        return tsw_render_legacy_statistics(model, verbose, out);
    if (layout == TSW_LAYOUT_LEGION_PROF_RUST)
        return tsw_render_rust_statistics(model, out);
    return tsw_render_copy_matrix(model, out);
}

static tsw_status render_text(const tsw_model *model, tsw_detail detail, tsw_bytes *out) {
    if (model->results.prediction.rows)
        return tsw_render_prediction(model, detail, out);
    if (model->is_diff)
        return tsw_render_diff(model, detail, out);
    return tsw_render_run(model, detail, out);
}

static tsw_status render_json(const tsw_model *model, tsw_bytes *out) {
    if (model->results.prediction.rows)
        return tsw_render_prediction_json(model, out);
    if (model->is_diff)
        return tsw_render_diff_json(model, out);
    return tsw_put_results_json(out, model);
}

static tsw_status render_layout(const tsw_model *model, tsw_layout layout, bool verbose,
                                tsw_bytes *out) {
    switch (layout) {
    case TSW_LAYOUT_SUMMARY:
        return render_text(model, TSW_DETAIL_SUMMARY, out);
    case TSW_LAYOUT_STATS:
        return render_text(model, verbose ? TSW_DETAIL_VERBOSE : TSW_DETAIL_FULL, out);
    case TSW_LAYOUT_WARNINGS:
        return tsw_render_notes(model, verbose, out);
    case TSW_LAYOUT_JSON:
        return render_json(model, out);
    case TSW_LAYOUT_JUNIT:
        if (!model->is_diff)
            return TSW_FAIL(TSW_E_USAGE, "JUnit is a layout for a comparison, not for one run");
        return tsw_render_diff_junit(model, out);
    case TSW_LAYOUT_LEGION_PROF_PY:
    case TSW_LAYOUT_LEGION_PROF_RUST:
    case TSW_LAYOUT_COPY_MATRIX:
        return render_legacy(model, layout, verbose, out);
    }
    return TSW_FAIL(TSW_E_USAGE, "unknown layout %d", (int)layout);
}

/* Fills `out`, which is empty, with whole lines. */
static tsw_status render(const tsw_job *job, tsw_layout layout, tsw_bytes *out) {
    TSW_TRY(render_layout(job->model, layout, job->settings->verbose, out));
    if (out->size && out->data[out->size - 1] != '\n')
        tsw_bytes_puts(out, "\n");
    return tsw_bytes_status(out);
}

tsw_code tsw_run_render(tsw_run *run, tsw_layout layout, const tsw_options *options,
                        const char **text) {
    TSW_REQUIRE(run && text);
    tsw_bytes_release(&run->text);
    tsw_call call;
    tsw_call_begin(&call, options, &run->model);
    /* Rank 0 holds the results. */
    const tsw_status status = call.job.comm->rank ? TSW_OK : render(&call.job, layout, &run->text);
    *text = status == TSW_OK && run->text.size ? run->text.data : "";
    return tsw_call_end(&call, status);
}

static tsw_status render_file(const tsw_job *job, tsw_layout layout, const char *path) {
    TSW_SCOPED(tsw_bytes) text = {0};
    TSW_SCOPED(tsw_output) output = {0};
    TSW_TRY(render(job, layout, &text));
    TSW_TRY(tsw_output_open(&output, path, job->settings->force));
    TSW_TRY(tsw_output_drain(&output, &text));
    return tsw_output_commit(&output);
}

tsw_code tsw_run_render_file(tsw_run *run, tsw_layout layout, const char *path,
                             const tsw_options *options) {
    TSW_REQUIRE(run && path);
    tsw_call call;
    tsw_call_begin(&call, options, &run->model);
    tsw_status status = spare_inputs(run, path);
    if (status == TSW_OK)
        status = render_file(&call.job, layout, path);
    return tsw_call_end(&call, status);
}
