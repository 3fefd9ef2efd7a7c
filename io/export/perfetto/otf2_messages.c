/* MPI does not let messages overtake each other: within a sender, receiver, communicator and tag,
 * the nth send meets the nth receive that was posted. */
#include "io/export/perfetto/otf2_messages.h"

#ifdef TSW_HAVE_OTF2
#include "io/otf2/layout.h"
#include "kernels/base/sort.h"

// clang-format off
#define ENDS(C)                                                                                \
    C(I32, source, KEY, "", "") C(I32, target, KEY, "", "") C(U64, communicator, KEY, "", "")  \
    C(U64, tag, KEY, "", "") C(U8, is_receive, KEY, "", "") C(I64, posted_ns, KEY, "", "")     \
    C(I32, track, ANY, "", "") C(I64, ns, ANY, "", "")
TSW_PRIVATE_TABLE(message_ends, ENDS)
// clang-format on

/* The places of a point-to-point event's fields. A probe has its message's id as the fourth. */
enum { PEER, COMMUNICATOR, TAG, PROBED_MESSAGE, REQUEST };

typedef struct {
    tsw_message_ends *ends;
    tsw_otf2_viewpoint view;
    int32_t track;
    uint64_t origin;
    int64_t offset_ns;
    tsw_map posted; /* from a receive's request to the ticks since `origin` when it was posted */
} location;

static void location_release(location *l) {
    tsw_otf2_viewpoint_release(&l->view);
    tsw_map_release(&l->posted);
}

static int64_t time_of(const location *l, uint64_t timestamp) {
    return tsw_add(tsw_otf2_ns(&l->view.layout->catalog, l->origin, timestamp), l->offset_ns);
}

static tsw_status take_event(void *context, const tsw_otf2_event *event) {
    location *l = context;
    const uint64_t *fields = event->fields;
    if (event->kind == TSW_ON_MpiIrecvRequest)
        return tsw_map_set(&l->posted, fields[0],
                           (int64_t)((event->timestamp - l->origin) & INT64_MAX));
    const bool sends = event->kind == TSW_ON_MpiSend || event->kind == TSW_ON_MpiIsend;
    const bool receives = event->kind == TSW_ON_MpiRecv || event->kind == TSW_ON_MpiIrecv ||
                          (event->kind == TSW_ON_MpiProbe && fields[PROBED_MESSAGE] != UINT64_MAX);
    if (!sends && !receives)
        return TSW_OK;
    int32_t peer;
    TSW_TRY(tsw_otf2_peer(&l->view, fields[COMMUNICATOR], fields[PEER], &peer));
    const int64_t ns = time_of(l, event->timestamp);
    tsw_message_ends_row end = {l->view.node, peer, fields[COMMUNICATOR], fields[TAG], receives, ns,
                                l->track,     ns};
    if (receives) {
        end.source = peer;
        end.target = l->view.node;
    }
    if (event->kind == TSW_ON_MpiIrecv && tsw_map_get(&l->posted, fields[REQUEST]) >= 0)
        end.posted_ns = time_of(l, l->origin + (uint64_t)tsw_map_get(&l->posted, fields[REQUEST]));
    return peer < 0 ? TSW_OK : tsw_message_ends_push(l->ends, end);
}

static tsw_status list_ends(const tsw_model *model, tsw_message_ends *ends) {
    const tsw_trace *trace = &model->trace;
    TSW_SCOPED(tsw_otf2_layout) layout = {0};
    TSW_SCOPED(tsw_map) tracks = {0};
    TSW_OWNED tsw_otf2_cursor *cursors = NULL;
    TSW_TRY(tsw_otf2_layout_build(&layout, model));
    TSW_TRY(tsw_otf2_cursors(trace, &cursors));
    for (size_t track = 0; track < trace->tracks.rows; track++)
        TSW_TRY(tsw_map_set(&tracks, trace->tracks.id[track], (int64_t)track));
    for (size_t i = 0; i < trace->otf2_streams.rows; i++) {
        const tsw_otf2_streams_row stream = tsw_otf2_streams_get(&trace->otf2_streams, i);
        const size_t node = tsw_lower_bound32(trace->nodes.node, trace->nodes.rows, stream.process);
        const int32_t track = (int32_t)tsw_map_get(&tracks, stream.location);
        if (track < 0 || node == trace->nodes.rows)
            continue;
        TSW_SCOPED(location) l = {
            ends, {&layout, stream.process}, track, stream.origin, trace->nodes.offset_ns[node]};
        TSW_TRY(tsw_otf2_replay(cursors[i], take_event, &l));
    }
    return tsw_table_sort(&ends->table, model->strings);
}

static bool on_one_channel(const tsw_message_ends *ends, size_t a, size_t b) {
    return ends->source[a] == ends->source[b] && ends->target[a] == ends->target[b] &&
           ends->communicator[a] == ends->communicator[b] && ends->tag[a] == ends->tag[b];
}

tsw_status tsw_visit_otf2_messages(const tsw_model *model, tsw_message_visitor visit,
                                   void *context) {
    if (model->trace.otf2_definitions.rows == 0)
        return TSW_OK;
    TSW_LOCAL_TABLE(message_ends, ends);
    TSW_TRY(list_ends(model, &ends));
    /* A channel's sends come first. Those before the window of a slice are gone, and so are the
     * receives that they met. */
    for (size_t row = 0, send = 0; row < ends.rows; row++) {
        if (!on_one_channel(&ends, send, row))
            send = row;
        if (!ends.is_receive[row] || ends.is_receive[send])
            continue;
        TSW_TRY(visit(context, (tsw_message_end){ends.track[send], ends.ns[send]},
                      (tsw_message_end){ends.track[row], ends.ns[row]}));
        send++;
    }
    return TSW_OK;
}

#else
tsw_status tsw_visit_otf2_messages(const tsw_model *model, tsw_message_visitor visit,
                                   void *context) {
    (void)model, (void)visit, (void)context;
    return TSW_OK;
}
#endif
