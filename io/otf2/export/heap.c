/* A Massif run as OTF2: each input is a process with one location, which records its heap. */
#ifdef TSW_HAVE_OTF2
#include "io/otf2/export/builder.h"
#include "kernels/base/sort.h"

#include <otf2/otf2.h>
#include <string.h>

static tsw_status put_samples(void *context, uint64_t location, tsw_otf2_visitor write,
                              void *sink) {
    const tsw_trace *trace = context;
    const tsw_heap_samples *samples = &trace->heap_samples;
    const tsw_rows own = tsw_track_rows(samples->input, samples->rows, location);
    if (trace->heap_inputs.measure[location] == TSW_MEASURE_XTREE)
        return TSW_OK;
    for (size_t i = own.begin; i < own.end; i++)
        TSW_TRY(TSW_EMIT(write, sink, Metric, (uint64_t)samples->time[i], TSW_OTF2_METRIC_CLASS, 3,
                         OTF2_TYPE_UINT64, samples->heap_bytes[i], OTF2_TYPE_UINT64,
                         samples->extra_bytes[i], OTF2_TYPE_UINT64, samples->stack_bytes[i]));
    return TSW_OK;
}

/* An archive has one clock. */
static tsw_status find_unit(const tsw_model *model, const char *path, const char **unit) {
    const tsw_heap_inputs *inputs = &model->trace.heap_inputs;
    *unit = NULL;
    for (size_t i = 0; i < inputs->rows; i++) {
        const char *own = tsw_model_text(model, inputs->time_unit[i]);
        if (inputs->measure[i] == TSW_MEASURE_XTREE)
            continue;
        if (*unit && strcmp(*unit, own) != 0)
            return TSW_FAIL(TSW_E_USAGE,
                            "%s: the inputs count time in different units; pick some with --nodes",
                            path);
        *unit = own;
    }
    return *unit ? TSW_OK
                 : TSW_FAIL(TSW_E_INPUT, "%s: an xtree file has no curve to show over time", path);
}

static const char *describe(const char *unit) {
    if (strcmp(unit, "ms") == 0)
        return "Massif's snapshots";
    if (strcmp(unit, "B") == 0)
        return "Massif's snapshots; a nanosecond is a byte allocated or freed";
    return "Massif's snapshots; a nanosecond is an instruction";
}

tsw_status tsw_otf2_export_heap(tsw_job *job, const char *path) {
    const tsw_model *model = job->model;
    const tsw_trace *trace = &model->trace;
    const char *unit;
    TSW_TRY(find_unit(model, path, &unit));
    const bool timed = strcmp(unit, "ms") == 0;
    TSW_SCOPED(tsw_otf2_builder) builder = {0};
    TSW_TRY(
        tsw_otf2_builder_start(&builder, model, timed ? 1000 : TSW_NS_PER_SECOND, describe(unit)));
    const uint64_t heap =
        tsw_otf2_builder_byte_metric(&builder, "heap", "What the program asked for");
    const uint64_t extra =
        tsw_otf2_builder_byte_metric(&builder, "heap_extra", "The allocator's overhead");
    const uint64_t stacks = tsw_otf2_builder_byte_metric(&builder, "stacks", "The threads' stacks");
    TSW_OTF2_DEFINE(&builder, MetricClass, OTF2_METRIC_ASYNCHRONOUS, OTF2_RECORDER_KIND_UNKNOWN, 3,
                    heap, extra, stacks);
    for (size_t i = 0; i < trace->heap_inputs.rows; i++) {
        const tsw_heap_inputs_row input = tsw_heap_inputs_get(&trace->heap_inputs, i);
        const size_t process = tsw_lower_bound32(trace->nodes.node, trace->nodes.rows, input.node);
        tsw_otf2_builder_metric_location(
            &builder, tsw_otf2_builder_string(&builder, "%s", tsw_model_text(model, input.input)),
            process);
    }
    return tsw_otf2_builder_save(
        &builder, job, (tsw_otf2_content){.produce = put_samples, .context = &job->model->trace},
        path);
}
#endif
