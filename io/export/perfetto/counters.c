/* Counter tracks: utilisation, live bytes in memories, heaps, and OTF2's metrics. */
#include "io/export/perfetto/writer.h"
#include "io/model/heap.h"
#include "io/otf2/otf2.h"
#include "io/text/text.h"
#include "kernels/base/numbers.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

static tsw_status put_counter(tsw_perfetto *e, int32_t node, const char *name, const char *series,
                              int64_t ns, double value) {
    const int64_t pid = tsw_perfetto_pid(e, node);
    tsw_perfetto_begin(e, "C", (tsw_thread){pid, pid}, name, ns);
    tsw_perfetto_key(e, series);
    tsw_put_double(e->out, isfinite(value) ? value : 0);
    return tsw_perfetto_end(e);
}

static tsw_status put_utilization(tsw_perfetto *e) {
    const tsw_utilization *bins = &e->model->results.utilization;
    for (size_t i = 0; i < bins->rows; i++) {
        const char *group = tsw_model_text(e->model, bins->group[i]);
        TSW_TRY(
            put_counter(e, bins->node[i], group, "utilization", bins->start_ns[i], bins->value[i]));
        if (i + 1 == bins->rows || bins->start_ns[i + 1] != bins->stop_ns[i])
            TSW_TRY(put_counter(e, bins->node[i], group, "utilization", bins->stop_ns[i], 0));
    }
    return TSW_OK;
}

static tsw_status put_live_bytes(const void *context, size_t track, int64_t ns, int64_t bytes) {
    tsw_perfetto *e = (tsw_perfetto *)context;
    return put_counter(e, e->model->trace.tracks.node[track],
                       tsw_perfetto_track_name(e->model, track), "bytes", ns, (double)bytes);
}

/* Marks a detailed snapshot, with the code that holds the most in it. */
static tsw_status put_snapshot(tsw_perfetto *e, tsw_thread at, size_t sample, int64_t ns) {
    const tsw_trace *trace = &e->model->trace;
    const tsw_heap_samples_row row = tsw_heap_samples_get(&trace->heap_samples, sample);
    const char *name = row.peak ? "peak" : "detailed snapshot";
    if (row.metric)
        name = tsw_model_text(e->model, row.metric);
    tsw_perfetto_slice(e, at, name, "snapshot", ns, ns);
    tsw_perfetto_number(e, "snapshot", row.snapshot);
    tsw_perfetto_number(e, "heap_bytes", row.heap_bytes);
    const tsw_heap_entries *entries = &trace->heap_entries;
    const tsw_rows tree = tsw_heap_tree(trace, sample);
    size_t top = tree.begin + 1;
    for (size_t i = top; i < tree.end; i++)
        if (entries->depth[i] == 1 && entries->bytes[i] > entries->bytes[top])
            top = i;
    if (top < tree.end) {
        const tsw_text label = trace->heap_frames.label[entries->frame[top]];
        tsw_perfetto_text(e, "top_site", tsw_model_text(e->model, label));
        tsw_perfetto_number(e, "top_site_bytes", entries->bytes[top]);
    }
    return tsw_perfetto_end(e);
}

/* Massif's other clocks count instructions or bytes; one of those is shown as a nanosecond. */
static const char *clock_note(const char *unit) {
    if (strcmp(unit, "ms") == 0)
        return "";
    if (unit[0] == 'i')
        return " (1 ns is 1 instruction)";
    if (unit[0] == 'B')
        return " (1 ns is 1 byte allocated or freed)";
    return " (the unit of time is not known)";
}

static tsw_status put_heap(tsw_perfetto *e, size_t index) {
    const tsw_heap_inputs_row input = tsw_heap_inputs_get(&e->model->trace.heap_inputs, index);
    const tsw_heap_samples *samples = &e->model->trace.heap_samples;
    const char *unit = tsw_model_text(e->model, input.time_unit);
    const bool real_time = strcmp(unit, "ms") == 0;
    const tsw_thread at = {tsw_perfetto_pid(e, input.node), e->next_tid++};
    TSW_TRY(tsw_perfetto_name(e, "thread_name", at, "Snapshots%s", clock_note(unit)));
    const tsw_rows rows = tsw_heap_samples_of(&e->model->trace, index);
    for (size_t i = rows.begin; i < rows.end; i++) {
        const int64_t ns = tsw_narrow((tsw_wide)samples->time[i] * (real_time ? 1000000 : 1));
        if (samples->detailed[i])
            TSW_TRY(put_snapshot(e, at, i, ns));
        if (input.measure == TSW_MEASURE_XTREE)
            continue;
        TSW_TRY(put_counter(e, input.node, "heap", "bytes", ns, (double)samples->heap_bytes[i]));
        TSW_TRY(put_counter(e, input.node, "extra", "bytes", ns, (double)samples->extra_bytes[i]));
        TSW_TRY(put_counter(e, input.node, "stack", "bytes", ns, (double)samples->stack_bytes[i]));
    }
    return TSW_OK;
}

/* A model keeps its metrics only as OTF2 events. This one borrows all else from it, and has side
 * tables of its own, so that exporting leaves the run as it is. */
typedef tsw_model metric_view;

static void metric_view_release(metric_view *view) {
#define RELEASE(name, ...) tsw_table_release(&view->trace.name.table);
    TSW_SIDE_TABLES(RELEASE)
#undef RELEASE
}

static tsw_status put_metrics(tsw_perfetto *e) {
    TSW_SCOPED(metric_view) view = *e->model;
#define EMPTY(name, id, ...) view.trace.name = TSW_EMPTY_TABLE(id);
    TSW_SIDE_TABLES(EMPTY)
#undef EMPTY
    tsw_job job = {&view, e->job->settings, e->job->comm, .lock = PTHREAD_MUTEX_INITIALIZER};
    TSW_TRY(tsw_otf2_restore_side_tables(&job));
    TSW_SCOPED(tsw_bytes) name = {0};
    for (size_t i = 0; i < view.trace.metric_samples.rows; i++) {
        const tsw_metric_samples_row sample = tsw_metric_samples_get(&view.trace.metric_samples, i);
        const tsw_metric_series_row series =
            tsw_metric_series_get(&view.trace.metric_series, (size_t)sample.series);
        name.size = 0;
        tsw_bytes_printf(&name, "%s (location %" PRIu64 ")", tsw_model_text(&view, series.name),
                         sample.location);
        TSW_TRY(tsw_bytes_status(&name));
        TSW_TRY(put_counter(e, sample.node, name.data,
                            series.unit ? tsw_model_text(&view, series.unit) : "value",
                            sample.time_ns, sample.value * pow(series.base, series.exponent)));
    }
    return TSW_OK;
}

tsw_status tsw_perfetto_put_counters(tsw_perfetto *e) {
    const tsw_trace *trace = &e->model->trace;
    TSW_TRY(put_utilization(e));
    for (size_t track = 0; track < trace->tracks.rows; track++)
        if (trace->tracks.type[track] == TSW_MEMORY)
            TSW_TRY(tsw_visit_memory(&trace->allocations, track, put_live_bytes, e));
    for (size_t input = 0; input < trace->heap_inputs.rows; input++)
        TSW_TRY(put_heap(e, input));
    return put_metrics(e);
}
