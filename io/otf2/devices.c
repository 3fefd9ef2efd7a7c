/* Launches, kernels and the host's waits for them, as rows of otf2_syncs. OTF2 has no records for
 * these. Score-P's CUDA and OpenCL adapters may name the stream in an attribute of the call; its
 * HIP adapter gives a launch and its kernel the same parameter. */
#ifdef TSW_HAVE_OTF2
#include "io/otf2/calls.h"

#include <otf2/otf2.h>

void tsw_otf2_devices_enter(tsw_otf2_links *links, const tsw_otf2_event *event) {
    enum { TYPE = 1, VALUE };
    links->stream = 0;
    for (size_t i = 0; event && !links->at->is_accelerator && i < event->attribute_count; i++) {
        const uint64_t *attribute =
            event->fields + event->field_count + i * TSW_OTF2_ATTRIBUTE_WORDS;
        if (attribute[TYPE] == OTF2_TYPE_LOCATION)
            links->stream = tsw_stream_object(attribute[VALUE]);
    }
}

void tsw_otf2_devices_parameter(tsw_otf2_links *links, const tsw_otf2_event *event) {
    const tsw_otf2_frame *frame = tsw_otf2_top(links->at);
    if (frame && links->stream == 0 &&
        (links->at->is_accelerator || frame->behaviour == TSW_ACTS_LAUNCH))
        links->stream = tsw_call_site_object(event->fields[1]);
}

static tsw_status add(tsw_otf2_links *links, const tsw_otf2_frame *frame, tsw_sync_type type,
                      bool waits) {
    links->gpu_span = frame->span;
    return tsw_otf2_add_sync(links, (tsw_thread_syncs_row){type, waits, .object = links->stream,
                                                           frame->span, frame->start_ns,
                                                           links->at->now_ns});
}

/* A polling loop takes one row, which each further call stretches. A lone call blocks nobody. */
static tsw_status poll_device(tsw_otf2_links *links, const tsw_otf2_frame *frame) {
    tsw_thread_syncs *syncs = &links->syncs;
    if (frame->span == links->polling.first_span)
        return TSW_OK;
    syncs->rows -= syncs->rows > 0 && syncs->type[syncs->rows - 1] == TSW_SYNC_GPU_SOME &&
                   syncs->span[syncs->rows - 1] > links->polling.first_span;
    tsw_otf2_frame loop = *frame;
    loop.start_ns = links->polling.start_ns;
    return add(links, &loop, TSW_SYNC_GPU_SOME, true);
}

tsw_status tsw_otf2_devices_leave(tsw_otf2_links *links) {
    const tsw_otf2_position *at = links->at;
    const tsw_otf2_frame *frame = &at->frames.items[at->frames.count - 1];
    if (at->is_accelerator) {
        TSW_TRY(add(links, frame, TSW_SYNC_KERNEL, true));
        return add(links, frame, TSW_SYNC_KERNEL_END, false);
    }
    /* A runtime's call holds the driver's, which says more. */
    if (links->gpu_span > frame->span)
        return TSW_OK;
    switch (frame->behaviour) {
    case TSW_ACTS_LAUNCH:
        return add(links, frame, TSW_SYNC_KERNEL, false);
    case TSW_ACTS_OFFLOAD:
        TSW_TRY(add(links, frame, TSW_SYNC_KERNEL, false));
        return add(links, frame, TSW_SYNC_GPU_SOME, true);
    case TSW_ACTS_DEVICE_SYNC:
        links->stream = 0;
        return add(links, frame, TSW_SYNC_GPU_ALL, true);
    case TSW_ACTS_STREAM_SYNC:
        return add(links, frame, links->stream ? TSW_SYNC_GPU_ALL : TSW_SYNC_GPU_SOME, true);
    case TSW_ACTS_GPU_POLL:
        return poll_device(links, frame);
    default:
        return add(links, frame, TSW_SYNC_GPU_SOME, true);
    }
}
#endif
