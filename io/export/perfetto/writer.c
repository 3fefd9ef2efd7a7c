/* The JSON of one event. */
#include "io/export/perfetto/writer.h"

#include "io/text/text.h"
#include "kernels/base/memory.h"
#include "kernels/base/numbers.h"

void tsw_perfetto_release(tsw_perfetto *e) {
    tsw_map_release(&e->processes);
    tsw_free(e->first_tid);
    tsw_free(e->lane);
}

int64_t tsw_perfetto_pid(const tsw_perfetto *e, int32_t node) {
    const int64_t number = tsw_map_get(&e->processes, (uint64_t)node);
    return number < 0 ? ALL_NODES_PID : FIRST_NODE_PID + number;
}

tsw_thread tsw_perfetto_thread_of(const tsw_perfetto *e, int64_t span) {
    const int32_t track = e->model->trace.spans.track[span];
    return (tsw_thread){tsw_perfetto_pid(e, e->model->trace.tracks.node[track]),
                        e->first_tid[track] + e->lane[span]};
}

static void put_microseconds(tsw_bytes *out, int64_t ns) {
    ns = tsw_max(ns, 0);
    const char fraction[] = {'.', (char)('0' + ns / 100 % 10), (char)('0' + ns / 10 % 10),
                             (char)('0' + ns % 10)};
    tsw_put_signed(out, ns / 1000);
    tsw_bytes_append(out, fraction, sizeof fraction);
}

void tsw_perfetto_begin(tsw_perfetto *e, const char *phase, tsw_thread at, const char *name,
                        int64_t ns) {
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

void tsw_perfetto_slice(tsw_perfetto *e, tsw_thread at, const char *name, const char *category,
                        int64_t start_ns, int64_t stop_ns) {
    tsw_perfetto_begin(e, "X", at, name, start_ns);
    tsw_bytes_puts(e->out, ",\"dur\":");
    put_microseconds(e->out, tsw_add(stop_ns, -start_ns));
    tsw_bytes_puts(e->out, ",\"cat\":\"");
    tsw_bytes_puts(e->out, category);
    tsw_bytes_puts(e->out, "\"");
}

/* Starts the next argument; the first also starts the list. */
void tsw_perfetto_key(tsw_perfetto *e, const char *key) {
    tsw_bytes_puts(e->out, e->has_arguments ? "," : ",\"args\":{");
    tsw_put_json(e->out, key);
    tsw_bytes_puts(e->out, ":");
    e->has_arguments = true;
}

void tsw_perfetto_text(tsw_perfetto *e, const char *key, const char *text) {
    if (text[0]) {
        tsw_perfetto_key(e, key);
        tsw_put_json(e->out, text);
    }
}

void tsw_perfetto_number(tsw_perfetto *e, const char *key, int64_t value) {
    tsw_perfetto_key(e, key);
    tsw_put_signed(e->out, value);
}

tsw_status tsw_perfetto_end(tsw_perfetto *e) {
    tsw_bytes_puts(e->out, e->has_arguments ? "}}" : "}");
    e->has_arguments = false;
    return tsw_stream_drain_if_full(e->stream);
}

tsw_status tsw_perfetto_name(tsw_perfetto *e, const char *what, tsw_thread at, const char *format,
                             ...) {
    TSW_SCOPED(tsw_bytes) name = {0};
    va_list arguments;
    va_start(arguments, format);
    tsw_bytes_vprintf(&name, format, arguments);
    va_end(arguments);
    TSW_TRY(tsw_bytes_status(&name));
    tsw_perfetto_begin(e, "M", at, what, -e->shift_ns);
    tsw_perfetto_text(e, "name", name.data);
    return tsw_perfetto_end(e);
}

const char *tsw_perfetto_track_name(const tsw_model *model, size_t track) {
    const tsw_tracks *tracks = &model->trace.tracks;
    return tsw_model_text(model, tracks->name[track] ? tracks->name[track] : tracks->kind[track]);
}
