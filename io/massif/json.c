/* Writes a Massif run as the dictionary that msparser returns for each file. */
#include "io/massif/massif.h"

#include "io/file/output.h"
#include "io/massif/label.h"
#include "io/model/heap.h"
#include "io/text/text.h"
#include "kernels/base/memory.h"
#include "kernels/base/parallel.h"

#include <inttypes.h>
#include <string.h>

enum { DRAIN_BYTES = 1 << 20 };

typedef struct {
    const tsw_model *model;
    tsw_output output;
    tsw_bytes text;
    tsw_bytes details;  /* the "details" of every frame, one after the other */
    size_t *details_at; /* where each starts, and where the last ends */
} exporter;

static void exporter_release(exporter *e) {
    tsw_output_release(&e->output);
    tsw_bytes_release(&e->text);
    tsw_bytes_release(&e->details);
    tsw_free(e->details_at);
}

static tsw_status drain_if_full(exporter *e) {
    if (e->text.size < DRAIN_BYTES)
        return tsw_bytes_status(&e->text);
    TSW_TRY(tsw_check_cancel());
    return tsw_output_drain(&e->output, &e->text);
}

/* The label tells what the columns do not: how the address was spelt, and line 0 from no line. */
static void put_details(const tsw_model *model, size_t frame, tsw_bytes *out) {
    const tsw_heap_frames *frames = &model->trace.heap_frames;
    const char *text = tsw_model_text(model, frames->label[frame]);
    const tsw_label label = tsw_label_split((tsw_substring){text, strlen(text)});
    if (label.address_text.size == 0) {
        tsw_bytes_puts(out, "null");
        return;
    }
    tsw_bytes_printf(out, "{\"address\":\"%.*s\",\"function\":", (int)label.address_text.size,
                     label.address_text.data);
    tsw_put_json(out, tsw_model_text(model, frames->function[frame]));
    tsw_bytes_puts(out, ",\"file\":");
    if (frames->file[frame])
        tsw_put_json(out, tsw_model_text(model, frames->file[frame]));
    else
        tsw_bytes_puts(out, "null");
    if (label.line >= 0)
        tsw_bytes_printf(out, ",\"line\":%" PRId32 "}", label.line);
    else
        tsw_bytes_puts(out, ",\"line\":null}");
}

static tsw_status prepare_details(exporter *e) {
    const size_t frames = e->model->trace.heap_frames.rows;
    e->details_at = tsw_alloc(frames + 1, sizeof *e->details_at);
    if (!e->details_at)
        return TSW_E_MEMORY;
    for (size_t i = 0; i < frames; i++) {
        put_details(e->model, i, &e->details);
        e->details_at[i + 1] = e->details.size;
    }
    return tsw_bytes_status(&e->details);
}

static tsw_status put_tree(exporter *e, tsw_rows tree) {
    const tsw_heap_entries *entries = &e->model->trace.heap_entries;
    if (tree.begin == tree.end)
        tsw_bytes_puts(&e->text, "null");
    for (size_t i = tree.begin; i < tree.end; i++) {
        const size_t *at = &e->details_at[entries->frame[i]];
        tsw_bytes_printf(&e->text, "{\"nbytes\":%" PRId64 ",\"details\":", entries->bytes[i]);
        tsw_bytes_append(&e->text, e->details.data + at[0], at[1] - at[0]);
        tsw_bytes_puts(&e->text, ",\"children\":[");
        const int next_depth = i + 1 < tree.end ? entries->depth[i + 1] : 0;
        for (int depth = entries->depth[i]; depth >= next_depth; depth--)
            tsw_bytes_puts(&e->text, depth == next_depth && depth > 0 ? "]}," : "]}");
        TSW_TRY(drain_if_full(e));
    }
    return TSW_OK;
}

static tsw_status put_snapshot(exporter *e, size_t sample, bool seconds) {
    const tsw_heap_samples_row row = tsw_heap_samples_get(&e->model->trace.heap_samples, sample);
    tsw_bytes_printf(&e->text, "{\"id\":%" PRId64 ",\"time\":%" PRId64, row.snapshot,
                     seconds ? row.time / 1000 : row.time);
    if (seconds)
        tsw_bytes_printf(&e->text, ".%03" PRId64, row.time % 1000);
    tsw_bytes_printf(&e->text,
                     ",\"mem_heap\":%" PRId64 ",\"mem_heap_extra\":%" PRId64
                     ",\"mem_stack\":%" PRId64 ",\"heap_tree\":",
                     row.heap_bytes, row.extra_bytes, row.stack_bytes);
    TSW_TRY(put_tree(e, tsw_heap_tree(&e->model->trace, sample)));
    tsw_bytes_puts(&e->text, "}");
    return drain_if_full(e);
}

/* These are places in the list of snapshots, not ids. */
static void put_indices(const tsw_heap_samples *samples, tsw_rows rows, tsw_bytes *out) {
    const char *joint = "";
    size_t peak = rows.end;
    tsw_bytes_puts(out, ",\"detailed_snapshot_indices\":[");
    for (size_t i = rows.begin; i < rows.end; i++) {
        if (!samples->detailed[i])
            continue;
        tsw_bytes_printf(out, "%s%zu", joint, i - rows.begin);
        joint = ",";
        peak = samples->peak[i] ? i : peak;
    }
    tsw_bytes_puts(out, "]");
    if (peak < rows.end)
        tsw_bytes_printf(out, ",\"peak_snapshot_index\":%zu", peak - rows.begin);
}

static tsw_status put_input(exporter *e, size_t input) {
    const tsw_model *model = e->model;
    const tsw_heap_inputs_row header = tsw_heap_inputs_get(&model->trace.heap_inputs, input);
    const tsw_rows rows = tsw_heap_samples_of(&model->trace, input);
    tsw_bytes_puts(&e->text, "{\"desc\":");
    tsw_put_json(&e->text, tsw_model_text(model, header.options));
    tsw_bytes_puts(&e->text, ",\"cmd\":");
    tsw_put_json(&e->text, tsw_model_text(model, header.command));
    tsw_bytes_puts(&e->text, ",\"time_unit\":");
    tsw_put_json(&e->text, header.logged_seconds ? "s" : tsw_model_text(model, header.time_unit));
    put_indices(&model->trace.heap_samples, rows, &e->text);
    tsw_bytes_puts(&e->text, ",\"snapshots\":[");
    for (size_t i = rows.begin; i < rows.end; i++) {
        tsw_bytes_puts(&e->text, i > rows.begin ? ",\n" : "\n");
        TSW_TRY(put_snapshot(e, i, header.logged_seconds));
    }
    tsw_bytes_puts(&e->text, "]}");
    return TSW_OK;
}

static tsw_status put_inputs_by_name(exporter *e) {
    const tsw_heap_inputs *inputs = &e->model->trace.heap_inputs;
    for (size_t i = 0; i < inputs->rows; i++) {
        tsw_bytes_puts(&e->text, i > 0 ? ",\n" : "{");
        tsw_put_json(&e->text, tsw_model_text(e->model, inputs->input[i]));
        tsw_bytes_puts(&e->text, ":");
        TSW_TRY(put_input(e, i));
    }
    tsw_bytes_puts(&e->text, "}");
    return TSW_OK;
}

tsw_status tsw_export_massif_json(tsw_job *job, const char *path) {
    const tsw_model *model = job->model;
    if (model->format != TSW_FORMAT_MASSIF || model->is_diff)
        return TSW_FAIL(TSW_E_USAGE,
                        "massif-json needs a Massif run; use --format json for this one");
    if (model->trace.heap_inputs.rows == 0)
        return TSW_FAIL(TSW_E_USAGE, "massif-json needs the trace; analyse the Massif files again "
                                     "without --results-only");
    TSW_SCOPED(exporter) e = {.model = model};
    TSW_TRY(tsw_output_open(&e.output, path, job->settings->force));
    TSW_TRY(prepare_details(&e));
    TSW_TRY(model->trace.heap_inputs.rows == 1 ? put_input(&e, 0) : put_inputs_by_name(&e));
    tsw_bytes_puts(&e.text, "\n");
    TSW_TRY(tsw_output_drain(&e.output, &e.text));
    return tsw_output_commit(&e.output);
}
