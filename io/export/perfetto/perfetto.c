/* A run as a timeline for the Perfetto UI: its processes, threads and slices. */
#include "io/export/export.h"
#include "io/export/perfetto/writer.h"
#include "io/text/text.h"
#include "kernels/base/memory.h"
#include "kernels/base/numbers.h"
#include "kernels/sweep/levels.h"

static tsw_status add_process(tsw_perfetto *e, int32_t node, const char *name) {
    if (node < 0 || tsw_map_get(&e->processes, (uint64_t)node) >= 0)
        return TSW_OK;
    int64_t number;
    TSW_TRY(tsw_map_number(&e->processes, (uint64_t)node, &number));
    const tsw_thread at = {FIRST_NODE_PID + number, FIRST_NODE_PID + number};
    TSW_TRY(
        tsw_perfetto_name(e, "process_name", at, "Node %d%s%s", node, name[0] ? ": " : "", name));
    const char *slice = tsw_model_fact_text(e->model, "slice");
    if (!slice)
        return TSW_OK;
    TSW_SCOPED(tsw_bytes) label = {0};
    tsw_bytes_printf(&label, "slice: %s", slice);
    TSW_TRY(tsw_bytes_status(&label));
    tsw_perfetto_begin(e, "M", at, "process_labels", -e->shift_ns);
    tsw_perfetto_text(e, "labels", label.data);
    return tsw_perfetto_end(e);
}

static tsw_status put_processes(tsw_perfetto *e) {
    const tsw_trace *trace = &e->model->trace;
    for (size_t i = 0; i < trace->nodes.rows; i++)
        TSW_TRY(
            add_process(e, trace->nodes.node[i], tsw_model_text(e->model, trace->nodes.name[i])));
    for (size_t i = 0; i < trace->tracks.rows; i++)
        TSW_TRY(add_process(e, trace->tracks.node[i], ""));
    e->next_tid = FIRST_NODE_PID + (int64_t)e->processes.count;
    if (trace->tracks.rows == 0)
        return TSW_OK;
    return tsw_perfetto_name(e, "process_name", (tsw_thread){ALL_NODES_PID, ALL_NODES_PID},
                             "All nodes");
}

static tsw_status assign_lanes(tsw_perfetto *e, tsw_rows rows, int32_t *lanes) {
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

static tsw_status put_threads(tsw_perfetto *e) {
    const tsw_trace *trace = &e->model->trace;
    e->first_tid = tsw_alloc(trace->tracks.rows, sizeof *e->first_tid);
    e->lane = tsw_alloc(trace->spans.rows, sizeof *e->lane);
    if (!e->first_tid || !e->lane)
        return TSW_E_MEMORY;
    for (size_t track = 0; track < trace->tracks.rows; track++) {
        int32_t lanes;
        TSW_TRY(
            assign_lanes(e, tsw_track_rows(trace->spans.track, trace->spans.rows, track), &lanes));
        e->first_tid[track] = lanes > 0 ? e->next_tid : 0;
        const char *name = tsw_perfetto_track_name(e->model, track);
        for (int32_t lane = 0; lane < lanes; lane++) {
            const tsw_thread at = {tsw_perfetto_pid(e, trace->tracks.node[track]), e->next_tid++};
            TSW_TRY(lane == 0 ? tsw_perfetto_name(e, "thread_name", at, "%s", name)
                              : tsw_perfetto_name(e, "thread_name", at, "%s (%d)", name, lane + 1));
        }
    }
    return TSW_OK;
}

static void put_launch(tsw_perfetto *e, const tsw_map *provenance_of, uint64_t op_id) {
    tsw_perfetto_key(e, "op_id");
    tsw_bytes_puts(e->out, "\"");
    tsw_put_unsigned(e->out, op_id);
    tsw_bytes_puts(e->out, "\"");
    const int64_t provenance = tsw_map_get(provenance_of, op_id);
    if (provenance >= 0)
        tsw_perfetto_text(e, "provenance", tsw_model_text(e->model, (tsw_text)provenance));
}

static tsw_status put_spans(tsw_perfetto *e) {
    const tsw_trace *trace = &e->model->trace;
    TSW_SCOPED(tsw_map) provenance_of = {0}; /* by operation */
    for (size_t i = 0; i < trace->operations.rows; i++)
        if (trace->operations.provenance[i])
            TSW_TRY(tsw_map_set(&provenance_of, trace->operations.op_id[i],
                                trace->operations.provenance[i]));
    for (size_t i = 0, transfer = 0; i < trace->spans.rows; i++) {
        const tsw_kinds_row kind = tsw_kinds_get(&trace->kinds, (size_t)trace->spans.kind[i]);
        const char *category = tsw_category_labels[kind.category];
        tsw_perfetto_slice(e, tsw_perfetto_thread_of(e, (int64_t)i),
                           kind.name ? tsw_model_text(e->model, kind.name) : category, category,
                           trace->spans.start_ns[i], trace->spans.stop_ns[i]);
        if (kind.variant != kind.name)
            tsw_perfetto_text(e, "variant", tsw_model_text(e->model, kind.variant));
        if (trace->launches.rows && trace->launches.op_id[i])
            put_launch(e, &provenance_of, trace->launches.op_id[i]);
        int64_t bytes = 0;
        for (; transfer < trace->transfers.rows && trace->transfers.span[transfer] == (int32_t)i;
             transfer++)
            bytes = tsw_add(bytes, trace->transfers.bytes[transfer]);
        if (bytes)
            tsw_perfetto_number(e, "bytes", bytes);
        TSW_TRY(tsw_perfetto_end(e));
    }
    return TSW_OK;
}

/* A wait is a slice within its span. It leaves out that span's children, so that all of it nests.
 */
static tsw_status put_waits(tsw_perfetto *e) {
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
                tsw_perfetto_slice(e, tsw_perfetto_thread_of(e, waits->span[i]), name, "wait", from,
                                   to);
                TSW_TRY(tsw_perfetto_end(e));
            }
            from = *child ? spans->stop_ns[*child] : stop;
        }
    }
    return TSW_OK;
}

static tsw_status put_critical_path(tsw_perfetto *e) {
    const tsw_critical_path *path = &e->model->results.critical_path;
    if (path->rows == 0)
        return TSW_OK;
    const tsw_thread at = {PATH_PID, PATH_PID};
    TSW_TRY(tsw_perfetto_name(e, "process_name", at, "Critical path"));
    TSW_TRY(tsw_perfetto_name(e, "thread_name", at, "Critical path"));
    TSW_SCOPED(tsw_bytes) name = {0};
    for (size_t i = 0; i < path->rows; i++) {
        /* Named apart from the work itself, so that sums by name do not count it twice. */
        const char *work = tsw_model_text(e->model, path->name[i]);
        name.size = 0;
        tsw_bytes_printf(&name, "%s%s[%s]", work, work[0] ? " " : "",
                         tsw_path_cause_labels[path->cause[i]]);
        TSW_TRY(tsw_bytes_status(&name));
        tsw_perfetto_slice(e, at, name.data, "critical_path", path->start_ns[i], path->stop_ns[i]);
        tsw_perfetto_number(e, "node", path->node[i]);
        tsw_perfetto_text(e, "line", tsw_model_text(e->model, path->line[i]));
        TSW_TRY(tsw_perfetto_end(e));
    }
    return TSW_OK;
}

static void put_header(tsw_perfetto *e) {
    tsw_bytes_printf(e->out,
                     "{\"displayTimeUnit\":\"ns\",\"otherData\":{\"shift_ns\":%lld,\"complete\":%d",
                     (long long)e->shift_ns, e->model->complete);
    const char *slice = tsw_model_fact_text(e->model, "slice");
    if (slice) {
        tsw_bytes_puts(e->out, ",\"slice\":");
        tsw_put_json(e->out, slice);
    }
    /* Every later event starts with a comma, so the list needs a first one. */
    tsw_bytes_printf(e->out,
                     "},\"traceEvents\":[\n{\"ph\":\"M\",\"pid\":%d,\"tid\":%d,"
                     "\"name\":\"process_sort_index\",\"ts\":0,\"args\":{\"sort_index\":-1}}",
                     PATH_PID, PATH_PID);
}

static tsw_status produce(const tsw_stream *stream, const void *job) {
    const tsw_model *model = stream->model;
    TSW_SCOPED(tsw_perfetto) e = {job, model, stream, stream->text, tsw_max(-model->start_ns, 0)};
    put_header(&e);
    TSW_TRY(put_processes(&e));
    TSW_TRY(put_threads(&e));
    TSW_TRY(put_spans(&e));
    TSW_TRY(put_waits(&e));
    TSW_TRY(put_critical_path(&e));
    TSW_TRY(tsw_perfetto_put_flows(&e));
    TSW_TRY(tsw_perfetto_put_counters(&e));
    tsw_bytes_puts(e.out, "\n]}\n");
    return TSW_OK;
}

tsw_status tsw_export_perfetto(tsw_job *job, const char *path) {
    TSW_TRY(tsw_export_need_trace(job->model));
    return tsw_stream_to_file(job, path, produce, job);
}
