/* Arrows: for each step of the critical path to other work, and for each message. */
#include "io/export/perfetto/otf2_messages.h"
#include "io/export/perfetto/writer.h"
#include "kernels/base/numbers.h"

typedef struct {
    const char *name, *category;
    const char *start_marker, *finish_marker, *marker_category;
} flow_sort;

static const flow_sort path_step = {"critical path", "critical_path", "[path leaves]",
                                    "[path arrives]", "critical_step"};
static const flow_sort message = {"message", "message_flow", "[send]", "[receive]", "message_end"};

typedef struct {
    tsw_thread thread;
    int64_t ns;
    bool needs_marker; /* it is not at the edge of a slice */
} flow_end;

/* Perfetto binds a flow to the slice that began last on the thread, even if that has ended, and
 * draws it at that slice's edge. So an end in the middle of a span gets a tiny slice of its own. */
static tsw_status put_flow_end(tsw_perfetto *e, const flow_sort *sort, bool is_start, flow_end at) {
    if (at.needs_marker) {
        tsw_perfetto_slice(e, at.thread, is_start ? sort->start_marker : sort->finish_marker,
                           sort->marker_category, at.ns, at.ns + 1);
        TSW_TRY(tsw_perfetto_end(e));
    }
    tsw_perfetto_begin(e, is_start ? "s" : "f", at.thread, sort->name, at.ns);
    tsw_bytes_puts(e->out, ",\"cat\":\"");
    tsw_bytes_puts(e->out, sort->category);
    tsw_bytes_puts(e->out, is_start ? "\",\"id\":" : "\",\"bp\":\"e\",\"id\":");
    tsw_put_signed(e->out, e->flows);
    return tsw_perfetto_end(e);
}

/* Perfetto cannot draw an arrow back in time, as skewed clocks can leave one. */
static tsw_status put_flow(tsw_perfetto *e, const flow_sort *sort, flow_end from, flow_end to) {
    if (from.ns >= to.ns)
        return TSW_OK;
    e->flows++;
    TSW_TRY(put_flow_end(e, sort, true, from));
    return put_flow_end(e, sort, false, to);
}

static tsw_status put_path_flows(tsw_perfetto *e) {
    const tsw_critical_path *path = &e->model->results.critical_path;
    const tsw_spans *spans = &e->model->trace.spans;
    flow_end last = {0};
    int64_t last_span = -1;
    for (size_t i = 0; i < path->rows; i++) {
        const int64_t span = path->span[i];
        if (span < 0 || !path->worked[i])
            continue;
        const int64_t from = tsw_max(path->start_ns[i], spans->start_ns[span]);
        const int64_t to = tsw_min(path->stop_ns[i], spans->stop_ns[span]);
        if (from >= to)
            continue;
        const tsw_thread thread = tsw_perfetto_thread_of(e, span);
        const bool resumed = from > spans->start_ns[span];
        /* A step into a call or out of it needs no arrow. */
        if (last_span >= 0 && last_span != span && spans->parent[span] != last_span &&
            spans->parent[last_span] != span)
            TSW_TRY(put_flow(e, &path_step, last, (flow_end){thread, from, resumed}));
        last = (flow_end){thread, to - 1, resumed || to < spans->stop_ns[span]};
        last_span = span;
    }
    return TSW_OK;
}

/* A Legion message is a span of its own on the receiving node, and its creator is the sender. */
static tsw_status put_message_spans(tsw_perfetto *e) {
    const tsw_trace *trace = &e->model->trace;
    const tsw_spans *spans = &trace->spans;
    for (size_t i = 0; i < trace->launches.rows; i++) {
        const int64_t sender = trace->launches.creator[i];
        if (trace->kinds.category[spans->kind[i]] != TSW_MESSAGE || sender < 0 ||
            spans->start_ns[sender] == spans->stop_ns[sender] ||
            spans->start_ns[i] == spans->stop_ns[i])
            continue;
        const int64_t sent_ns = tsw_clamp(trace->launches.spawn_ns[i], spans->start_ns[sender],
                                          spans->stop_ns[sender] - 1);
        TSW_TRY(put_flow(e, &message, (flow_end){tsw_perfetto_thread_of(e, sender), sent_ns, true},
                         (flow_end){tsw_perfetto_thread_of(e, (int64_t)i), spans->start_ns[i]}));
    }
    return TSW_OK;
}

static tsw_thread first_thread_of(const tsw_perfetto *e, int32_t track) {
    return (tsw_thread){tsw_perfetto_pid(e, e->model->trace.tracks.node[track]),
                        e->first_tid[track]};
}

/* A receive is often logged at the very end of its call, so its marker ends there. */
static tsw_status put_mpi_message(void *context, tsw_message_end sent, tsw_message_end received) {
    tsw_perfetto *e = context;
    if (!e->first_tid[sent.track] || !e->first_tid[received.track])
        return TSW_OK;
    return put_flow(e, &message, (flow_end){first_thread_of(e, sent.track), sent.ns, true},
                    (flow_end){first_thread_of(e, received.track), received.ns - 1, true});
}

tsw_status tsw_perfetto_put_flows(tsw_perfetto *e) {
    TSW_TRY(put_path_flows(e));
    TSW_TRY(put_message_spans(e));
    return tsw_visit_otf2_messages(e->model, put_mpi_message, e);
}
