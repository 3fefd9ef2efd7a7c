/* The Trace Event format, as the Perfetto UI reads it. A node is a process. The slices of a thread
 * must nest, so a track takes as many threads ("lanes") as it has outermost spans at once. */
#include "io/export/export.h"
#include "io/export/stream.h"
#include "io/model/heap.h"
#include "io/text/text.h"
#include "kernels/base/map.h"
#include "kernels/base/memory.h"
#include "kernels/base/numbers.h"
#include "kernels/base/sort.h"
#include "kernels/sweep/levels.h"

#include <math.h>
#include <string.h>

/* Process 0 means the kernel to Perfetto, and a thread must not take a process's number. */
enum { PATH_PID = 1, ALL_NODES_PID = 2, FIRST_NODE_PID = 3 };

typedef struct {
    const tsw_stream *stream;
    const tsw_model *model;
    tsw_bytes *out;
    int64_t shift_ns;   /* Perfetto drops negative times */
    tsw_map processes;  /* node -> number from FIRST_NODE_PID */
    tsw_map provenance; /* operation id -> text */
    int64_t next_tid;
    int64_t *first_tid; /* by track */
    int32_t *lane;      /* by span */
} exporter;

static void exporter_release(exporter *e) {
    tsw_map_release(&e->processes);
    tsw_map_release(&e->provenance);
    tsw_free(e->first_tid);
    tsw_free(e->lane);
}

typedef struct {
    int64_t pid, tid;
} place;

static int64_t pid_of(const exporter *e, int32_t node) {
    const int64_t number = tsw_map_get(&e->processes, (uint64_t)node);
    return number < 0 ? ALL_NODES_PID : FIRST_NODE_PID + number;
}

static place place_of(const exporter *e, int64_t span) {
    const int32_t track = e->model->trace.spans.track[span];
    return (place){pid_of(e, e->model->trace.tracks.node[track]),
                   e->first_tid[track] + e->lane[span]};
}

static void put_microseconds(tsw_bytes *out, int64_t ns) {
    ns = tsw_max(ns, 0);
    const char fraction[] = {'.', (char)('0' + ns / 100 % 10), (char)('0' + ns / 10 % 10),
                             (char)('0' + ns % 10)};
    tsw_put_signed(out, ns / 1000);
    tsw_bytes_append(out, fraction, sizeof fraction);
}

/* An event is begun, given more members, and ended. */
static void begin(const exporter *e, const char *phase, place at, const char *name, int64_t ns) {
    tsw_bytes_puts(e->out, ",\n{\"ph\":\"");
    tsw_bytes_puts(e->out, phase);
    tsw_bytes_puts(e->out, "\",\"pid\":");
    tsw_put_signed(e->out, at.pid);
    tsw_bytes_puts(e->out, ",\"tid\":");
    tsw_put_signed(e->out, at.tid);
    tsw_bytes_puts(e->out, ",\"name\":");
    tsw_put_json(e->out, name);
    tsw_bytes_puts(e->out, ",\"ts\":");
    put_microseconds(e->out, tsw_add(ns, e->shift_ns));
}

static void begin_slice(const exporter *e, place at, const char *name, const char *category,
                        int64_t start_ns, int64_t stop_ns) {
    begin(e, "X", at, name, start_ns);
    tsw_bytes_puts(e->out, ",\"dur\":");
    put_microseconds(e->out, tsw_add(stop_ns, -start_ns));
    tsw_bytes_puts(e->out, ",\"cat\":\"");
    tsw_bytes_puts(e->out, category);
    tsw_bytes_puts(e->out, "\"");
}

/* Starts the next argument; the first also starts the list. */
static void put_key(const exporter *e, const char *key, bool *has_arguments) {
    tsw_bytes_puts(e->out, *has_arguments ? ",\"" : ",\"args\":{\"");
    tsw_bytes_puts(e->out, key);
    tsw_bytes_puts(e->out, "\":");
    *has_arguments = true;
}

static void put_text(const exporter *e, const char *key, const char *text, bool *has_arguments) {
    if (text[0]) {
        put_key(e, key, has_arguments);
        tsw_put_json(e->out, text);
    }
}

static void put_number(const exporter *e, const char *key, int64_t value, bool *has_arguments) {
    put_key(e, key, has_arguments);
    tsw_put_signed(e->out, value);
}

static tsw_status end(const exporter *e, bool has_arguments) {
    tsw_bytes_puts(e->out, has_arguments ? "}}" : "}");
    return tsw_stream_drain_if_full(e->stream);
}

TSW_PRINTF(4)
static tsw_status put_name(const exporter *e, const char *what, place at, const char *format, ...) {
    TSW_SCOPED(tsw_bytes) name = {0};
    va_list arguments;
    va_start(arguments, format);
    tsw_bytes_vprintf(&name, format, arguments);
    va_end(arguments);
    TSW_TRY(tsw_bytes_status(&name));
    bool has_arguments = false;
    begin(e, "M", at, what, -e->shift_ns);
    put_text(e, "name", name.data, &has_arguments);
    return end(e, has_arguments);
}

static tsw_status add_process(exporter *e, int32_t node, const char *name) {
    if (node < 0 || tsw_map_get(&e->processes, (uint64_t)node) >= 0)
        return TSW_OK;
    int64_t number;
    TSW_TRY(tsw_map_number(&e->processes, (uint64_t)node, &number));
    const place at = {FIRST_NODE_PID + number, FIRST_NODE_PID + number};
    return put_name(e, "process_name", at, "Node %d%s%s", node, name[0] ? ": " : "", name);
}

static tsw_status put_processes(exporter *e) {
    const tsw_trace *trace = &e->model->trace;
    for (size_t i = 0; i < trace->nodes.rows; i++)
        TSW_TRY(
            add_process(e, trace->nodes.node[i], tsw_model_text(e->model, trace->nodes.name[i])));
    for (size_t i = 0; i < trace->tracks.rows; i++)
        TSW_TRY(add_process(e, trace->tracks.node[i], ""));
    e->next_tid = FIRST_NODE_PID + (int64_t)e->processes.count;
    if (trace->tracks.rows == 0)
        return TSW_OK;
    return put_name(e, "process_name", (place){ALL_NODES_PID, ALL_NODES_PID}, "All nodes");
}

static tsw_status assign_lanes(const exporter *e, tsw_rows rows, int32_t *lanes) {
    const tsw_spans *spans = &e->model->trace.spans;
    TSW_OWNED int64_t *start = tsw_alloc(rows.end - rows.begin, sizeof *start);
    TSW_OWNED int64_t *stop = tsw_alloc(rows.end - rows.begin, sizeof *stop);
    TSW_OWNED int32_t *level = tsw_alloc(rows.end - rows.begin, sizeof *level);
    if (!start || !stop || !level)
        return TSW_E_MEMORY;
    size_t roots = 0;
    for (size_t i = rows.begin; i < rows.end; i++) {
        start[roots] = spans->start_ns[i];
        stop[roots] = spans->stop_ns[i];
        roots += spans->parent[i] < 0;
    }
    TSW_TRY(tsw_stack_levels(start, stop, NULL, 0, roots, level));
    *lanes = 0;
    for (size_t i = rows.begin, root = 0; i < rows.end; i++) {
        e->lane[i] = spans->parent[i] < 0 ? level[root++] : e->lane[spans->parent[i]];
        *lanes = (int32_t)tsw_max(*lanes, e->lane[i] + 1);
    }
    return TSW_OK;
}

static const char *track_name(const tsw_model *model, size_t track) {
    const tsw_tracks *tracks = &model->trace.tracks;
    return tsw_model_text(model, tracks->name[track] ? tracks->name[track] : tracks->kind[track]);
}

static tsw_status put_threads(exporter *e) {
    const tsw_trace *trace = &e->model->trace;
    e->first_tid = tsw_alloc(trace->tracks.rows, sizeof *e->first_tid);
    e->lane = tsw_alloc(trace->spans.rows, sizeof *e->lane);
    if (!e->first_tid || !e->lane)
        return TSW_E_MEMORY;
    for (size_t track = 0; track < trace->tracks.rows; track++) {
        int32_t lanes;
        TSW_TRY(
            assign_lanes(e, tsw_track_rows(trace->spans.track, trace->spans.rows, track), &lanes));
        e->first_tid[track] = e->next_tid;
        const char *name = track_name(e->model, track);
        for (int32_t lane = 0; lane < lanes; lane++) {
            const place at = {pid_of(e, trace->tracks.node[track]), e->next_tid++};
            TSW_TRY(lane == 0 ? put_name(e, "thread_name", at, "%s", name)
                              : put_name(e, "thread_name", at, "%s (%d)", name, lane + 1));
        }
    }
    return TSW_OK;
}

static void put_launch(const exporter *e, uint64_t op_id, bool *has_arguments) {
    put_key(e, "op_id", has_arguments);
    tsw_bytes_puts(e->out, "\"");
    tsw_put_unsigned(e->out, op_id);
    tsw_bytes_puts(e->out, "\"");
    const int64_t provenance = tsw_map_get(&e->provenance, op_id);
    if (provenance >= 0)
        put_text(e, "provenance", tsw_model_text(e->model, (tsw_text)provenance), has_arguments);
}

static tsw_status put_spans(exporter *e) {
    const tsw_trace *trace = &e->model->trace;
    for (size_t i = 0; i < trace->operations.rows; i++)
        if (trace->operations.provenance[i])
            TSW_TRY(tsw_map_set(&e->provenance, trace->operations.op_id[i],
                                trace->operations.provenance[i]));
    for (size_t i = 0, transfer = 0; i < trace->spans.rows; i++) {
        const tsw_kinds_row kind = tsw_kinds_get(&trace->kinds, (size_t)trace->spans.kind[i]);
        const char *category = tsw_category_labels[kind.category];
        begin_slice(e, place_of(e, (int64_t)i),
                    kind.name ? tsw_model_text(e->model, kind.name) : category, category,
                    trace->spans.start_ns[i], trace->spans.stop_ns[i]);
        bool has_arguments = false;
        if (kind.variant != kind.name)
            put_text(e, "variant", tsw_model_text(e->model, kind.variant), &has_arguments);
        if (trace->launches.rows && trace->launches.op_id[i])
            put_launch(e, trace->launches.op_id[i], &has_arguments);
        int64_t bytes = 0;
        for (; transfer < trace->transfers.rows && trace->transfers.span[transfer] == (int32_t)i;
             transfer++)
            bytes = tsw_add(bytes, trace->transfers.bytes[transfer]);
        if (bytes)
            put_number(e, "bytes", bytes, &has_arguments);
        TSW_TRY(end(e, has_arguments));
    }
    return TSW_OK;
}

/* A wait is a slice within its span. It leaves out that span's children, so that all of it nests.
 */
static tsw_status put_waits(const exporter *e) {
    const tsw_spans *spans = &e->model->trace.spans;
    const tsw_waits *waits = &e->model->trace.waits;
    /* Row 0 is nobody's child, so 0 ends a list. */
    TSW_OWNED int32_t *next_child = tsw_alloc(spans->rows, sizeof *next_child);
    TSW_OWNED int32_t *sibling = tsw_alloc(spans->rows, sizeof *sibling);
    if (!next_child || !sibling)
        return TSW_E_MEMORY;
    for (int32_t i = (int32_t)spans->rows - 1; i > 0; i--) {
        if (spans->parent[i] >= 0 && spans->start_ns[i] < spans->stop_ns[i]) {
            sibling[i] = next_child[spans->parent[i]];
            next_child[spans->parent[i]] = i;
        }
    }
    for (size_t i = 0; i < waits->rows; i++) {
        const char *name = waits->pattern[i] == TSW_WAIT_EVENT
                               ? "waiting"
                               : tsw_wait_pattern_labels[waits->pattern[i]];
        int32_t *child = &next_child[waits->span[i]];
        for (int64_t from = waits->start_ns[i], stop = waits->stop_ns[i]; from < stop;) {
            while (*child && spans->stop_ns[*child] <= from)
                *child = sibling[*child];
            const int64_t to = *child ? tsw_min(spans->start_ns[*child], stop) : stop;
            if (from < to) {
                begin_slice(e, place_of(e, waits->span[i]), name, "wait", from, to);
                TSW_TRY(end(e, false));
            }
            from = *child ? spans->stop_ns[*child] : stop;
        }
    }
    return TSW_OK;
}

typedef struct {
    int64_t span;
    int64_t ns;
    bool inside; /* the span ran before this segment, or runs on after it */
} flow_end;

/* Perfetto binds a flow to the slice that began last on the thread, even if that has ended, and
 * draws it at that slice's edge. So an end in the middle of a span gets a tiny slice of its own. */
static tsw_status put_flow_end(const exporter *e, bool is_start, size_t id, flow_end at) {
    const place thread = place_of(e, at.span);
    if (at.inside) {
        begin_slice(e, thread, is_start ? "[path leaves]" : "[path arrives]", "critical_step",
                    at.ns, at.ns + 1);
        TSW_TRY(end(e, false));
    }
    begin(e, is_start ? "s" : "f", thread, "critical path", at.ns);
    tsw_bytes_printf(e->out, ",\"cat\":\"critical_path\",\"id\":%zu%s", id,
                     is_start ? "" : ",\"bp\":\"e\"");
    return end(e, false);
}

static tsw_status put_flows(const exporter *e) {
    const tsw_critical_path *path = &e->model->results.critical_path;
    const tsw_spans *spans = &e->model->trace.spans;
    flow_end last = {.span = -1};
    for (size_t i = 0; i < path->rows; i++) {
        const int64_t span = path->span[i];
        if (span < 0 || !path->worked[i])
            continue;
        const int64_t from = tsw_max(path->start_ns[i], spans->start_ns[span]);
        const int64_t to = tsw_min(path->stop_ns[i], spans->stop_ns[span]);
        if (from >= to)
            continue;
        const bool resumed = from > spans->start_ns[span];
        /* A step into a call or out of it needs no arrow. */
        if (last.span >= 0 && last.span != span && spans->parent[span] != last.span &&
            spans->parent[last.span] != span) {
            TSW_TRY(put_flow_end(e, true, i, last));
            TSW_TRY(put_flow_end(e, false, i, (flow_end){span, from, resumed}));
        }
        last = (flow_end){span, to - 1, resumed || to < spans->stop_ns[span]};
    }
    return TSW_OK;
}

static tsw_status put_critical_path(const exporter *e) {
    const tsw_critical_path *path = &e->model->results.critical_path;
    if (path->rows == 0)
        return TSW_OK;
    const place at = {PATH_PID, PATH_PID};
    TSW_TRY(put_name(e, "process_name", at, "Critical path"));
    TSW_TRY(put_name(e, "thread_name", at, "Critical path"));
    TSW_SCOPED(tsw_bytes) name = {0};
    for (size_t i = 0; i < path->rows; i++) {
        /* Named apart from the work itself, so that sums by name do not count it twice. */
        const char *work = tsw_model_text(e->model, path->name[i]);
        name.size = 0;
        tsw_bytes_printf(&name, "%s%s[%s]", work, work[0] ? " " : "",
                         tsw_path_cause_labels[path->cause[i]]);
        TSW_TRY(tsw_bytes_status(&name));
        begin_slice(e, at, name.data, "critical_path", path->start_ns[i], path->stop_ns[i]);
        bool has_arguments = false;
        put_number(e, "node", path->node[i], &has_arguments);
        TSW_TRY(end(e, has_arguments));
    }
    return put_flows(e);
}

static tsw_status put_counter(const exporter *e, int32_t node, const char *name, const char *series,
                              int64_t ns, double value) {
    const int64_t pid = pid_of(e, node);
    bool has_arguments = false;
    begin(e, "C", (place){pid, pid}, name, ns);
    put_key(e, series, &has_arguments);
    tsw_put_double(e->out, isfinite(value) ? value : 0);
    return end(e, has_arguments);
}

static tsw_status put_utilization(const exporter *e) {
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
    const exporter *e = context;
    return put_counter(e, e->model->trace.tracks.node[track], track_name(e->model, track), "bytes",
                       ns, (double)bytes);
}

/* Marks a detailed snapshot, with the code that holds the most in it. */
static tsw_status put_snapshot(const exporter *e, place at, size_t sample, int64_t ns) {
    const tsw_trace *trace = &e->model->trace;
    const tsw_heap_samples_row row = tsw_heap_samples_get(&trace->heap_samples, sample);
    const char *name = row.metric ? tsw_model_text(e->model, row.metric)
                       : row.peak ? "peak"
                                  : "detailed snapshot";
    begin_slice(e, at, name, "snapshot", ns, ns);
    bool has_arguments = false;
    put_number(e, "snapshot", row.snapshot, &has_arguments);
    put_number(e, "heap_bytes", row.heap_bytes, &has_arguments);
    const tsw_heap_entries *entries = &trace->heap_entries;
    const tsw_rows tree = tsw_heap_tree(trace, sample);
    size_t top = tree.begin + 1;
    for (size_t i = top; i < tree.end; i++)
        if (entries->depth[i] == 1 && entries->bytes[i] > entries->bytes[top])
            top = i;
    if (top < tree.end) {
        const tsw_text label = trace->heap_frames.label[entries->frame[top]];
        put_text(e, "top_site", tsw_model_text(e->model, label), &has_arguments);
        put_number(e, "top_site_bytes", entries->bytes[top], &has_arguments);
    }
    return end(e, has_arguments);
}

/* Massif's other clocks count instructions or bytes; one of those is shown as a nanosecond. */
static tsw_status put_heap(exporter *e, size_t index) {
    const tsw_heap_inputs_row input = tsw_heap_inputs_get(&e->model->trace.heap_inputs, index);
    const tsw_heap_samples *samples = &e->model->trace.heap_samples;
    const char *unit = tsw_model_text(e->model, input.time_unit);
    const bool real_time = strcmp(unit, "ms") == 0;
    const char *note = real_time        ? ""
                       : unit[0] == 'i' ? " (1 ns is 1 instruction)"
                       : unit[0] == 'B' ? " (1 ns is 1 byte allocated or freed)"
                                        : " (the unit of time is not known)";
    const place at = {pid_of(e, input.node), e->next_tid++};
    TSW_TRY(put_name(e, "thread_name", at, "Snapshots%s", note));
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

static tsw_status produce(const tsw_stream *stream, const void *context) {
    (void)context;
    const tsw_model *model = stream->model;
    TSW_SCOPED(exporter) e = {stream, model, stream->text, tsw_max(-model->start_ns, 0)};
    /* Every later event starts with a comma, so the list needs a first one. */
    tsw_bytes_printf(
        e.out,
        "{\"displayTimeUnit\":\"ns\",\"otherData\":{\"shift_ns\":%lld,\"complete\":%d},"
        "\"traceEvents\":[\n{\"ph\":\"M\",\"pid\":%d,\"tid\":%d,"
        "\"name\":\"process_sort_index\",\"ts\":0,\"args\":{\"sort_index\":-1}}",
        (long long)e.shift_ns, model->complete, PATH_PID, PATH_PID);
    TSW_TRY(put_processes(&e));
    TSW_TRY(put_threads(&e));
    TSW_TRY(put_spans(&e));
    TSW_TRY(put_waits(&e));
    TSW_TRY(put_critical_path(&e));
    TSW_TRY(put_utilization(&e));
    for (size_t track = 0; track < model->trace.tracks.rows; track++)
        if (model->trace.tracks.type[track] == TSW_MEMORY)
            TSW_TRY(tsw_visit_memory(&e.model->trace.allocations, track, put_live_bytes, &e));
    for (size_t input = 0; input < model->trace.heap_inputs.rows; input++)
        TSW_TRY(put_heap(&e, input));
    tsw_bytes_puts(e.out, "\n]}\n");
    return TSW_OK;
}

tsw_status tsw_export_perfetto(tsw_job *job, const char *path) {
    TSW_TRY(tsw_export_need_trace(job->model));
    return tsw_stream_to_file(job, path, produce, NULL);
}
