/* --nodes and the trims, for the heap tables. */
#include "engine/analysis/memory/heap.h"

#include "io/text/text.h"
#include "kernels/base/memory.h"
#include "kernels/base/numbers.h"

#include <string.h>

/* Keeps the rows whose new_row is not -1, and sets it to where they went. */
static tsw_status keep_rows(tsw_table *table, int32_t *new_row) {
    TSW_LOCAL_VEC(uint32_t, kept);
    for (size_t i = 0; i < table->rows; i++) {
        if (new_row[i] < 0)
            continue;
        new_row[i] = (int32_t)kept.count;
        TSW_TRY(TSW_PUSH(&kept, (uint32_t)i));
    }
    return tsw_table_take(table, kept.items, kept.count);
}

static bool within_trims(const tsw_settings *settings, int64_t time_ms) {
    const tsw_wide ns = (tsw_wide)time_ms * 1000000;
    return (!settings->has_start_trim || ns >= settings->start_trim_ns) &&
           (!settings->has_stop_trim || ns <= settings->stop_trim_ns);
}

static tsw_status require_milliseconds(const tsw_model *model) {
    const tsw_heap_inputs *inputs = &model->trace.heap_inputs;
    for (size_t i = 0; i < inputs->rows; i++)
        if (strcmp(tsw_model_text(model, inputs->time_unit[i]), "ms") != 0)
            return TSW_FAIL(TSW_E_USAGE,
                            "%s: a trim is a time, but this file's time_unit is not ms; record "
                            "with --time-unit=ms, or leave the trims out",
                            tsw_model_text(model, inputs->input[i]));
    return TSW_OK;
}

static tsw_status keep_entries(tsw_heap_entries *entries, const int32_t *new_sample) {
    size_t kept = 0;
    for (size_t i = 0; i < entries->rows; i++) {
        if (new_sample[entries->sample[i]] < 0)
            continue;
        entries->sample[kept] = new_sample[entries->sample[i]];
        entries->depth[kept] = entries->depth[i];
        entries->frame[kept] = entries->frame[i];
        entries->bytes[kept++] = entries->bytes[i];
    }
    return tsw_table_resize(&entries->table, kept);
}

static tsw_status narrow_window(const tsw_job *job) {
    const tsw_settings *settings = job->settings;
    tsw_model *model = job->model;
    int64_t left = (int64_t)model->trace.heap_samples.rows;
    TSW_TRY(tsw_comm_reduce(job->comm, TSW_REDUCE_SUM, &left, 1));
    if (left == 0)
        return TSW_FAIL(TSW_E_USAGE,
                        "--start-trim and --stop-trim leave no snapshot of the run, which ends at "
                        "%s; give times within it, with a unit (a bare number is microseconds)",
                        tsw_show_time((double)model->stop_ns).text);
    if (settings->has_start_trim)
        model->start_ns = tsw_clamp(settings->start_trim_ns, model->start_ns, model->stop_ns);
    if (settings->has_stop_trim)
        model->stop_ns = tsw_clamp(settings->stop_trim_ns, model->start_ns, model->stop_ns);
    return TSW_OK;
}

tsw_status tsw_heap_trim(tsw_job *job) {
    const tsw_settings *settings = job->settings;
    const bool trims = settings->has_start_trim || settings->has_stop_trim;
    if (!trims && settings->node_range_count == 0)
        return TSW_OK;
    tsw_heap_inputs *inputs = &job->model->trace.heap_inputs;
    tsw_heap_samples *samples = &job->model->trace.heap_samples;
    TSW_OWNED int32_t *new_input = tsw_alloc(inputs->rows, sizeof *new_input);
    TSW_OWNED int32_t *new_sample = tsw_alloc(samples->rows, sizeof *new_sample);
    if (!new_input || !new_sample)
        return TSW_E_MEMORY;
    for (size_t i = 0; i < inputs->rows; i++)
        new_input[i] = tsw_node_selected(settings, inputs->node[i]) ? 0 : -1;
    TSW_TRY(keep_rows(&inputs->table, new_input));
    if (trims)
        TSW_TRY(require_milliseconds(job->model));
    for (size_t i = 0; i < samples->rows; i++) {
        samples->input[i] = new_input[samples->input[i]];
        new_sample[i] = within_trims(settings, samples->time[i]) ? samples->input[i] : -1;
    }
    TSW_TRY(keep_rows(&samples->table, new_sample));
    TSW_TRY(keep_entries(&job->model->trace.heap_entries, new_sample));
    return trims ? narrow_window(job) : TSW_OK;
}
