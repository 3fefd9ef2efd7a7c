/* Notes where one location may wait for another, as rows of otf2_calls and otf2_syncs. */
#ifndef TSW_IO_OTF2_CALLS_H
#define TSW_IO_OTF2_CALLS_H

#include "io/otf2/position.h"

/* A zeroed one is safe to release. */
typedef struct {
    tsw_otf2_position *at;
    /* This location's rows of otf2_calls. Those past the end are only counted. */
    struct {
        size_t next, end;
    } calls;
    tsw_thread_syncs syncs;

    TSW_VEC(size_t) unclosed; /* calls whose region is still open */
    tsw_map requests;
    int64_t open_requests;
    TSW_VEC(uint64_t) teams;
    tsw_thread_syncs_row starting; /* belongs to the next region, if `is_starting` */
    bool is_starting, forked;
    int32_t last_span;
    int64_t last_span_ns;
} tsw_otf2_links;

/* How many rows of otf2_calls a location with these numbers of events is likely to need. */
size_t tsw_otf2_links_plan(const int64_t *events);
void tsw_otf2_links_start(tsw_otf2_links *links, tsw_otf2_position *at, size_t first_row,
                          size_t end_row);
/* Takes any event that opens or closes no region. */
tsw_status tsw_otf2_links_event(tsw_otf2_links *links, const tsw_otf2_event *event);
/* Afterwards calls.next is calls.end, or more if the rows were too few. */
tsw_status tsw_otf2_links_end(tsw_otf2_links *links);
void tsw_otf2_links_release(tsw_otf2_links *links);

tsw_status tsw_otf2_threads_event(tsw_otf2_links *links, const tsw_otf2_event *event);
tsw_status tsw_otf2_threads_enters(tsw_otf2_links *links);
tsw_status tsw_otf2_threads_leaves(tsw_otf2_links *links);

/* Call it once the frame is pushed. `event` may be NULL. */
static inline tsw_status tsw_otf2_links_enter(tsw_otf2_links *links, const tsw_otf2_event *event) {
    (void)event;
    tsw_otf2_frame *frame = &links->at->frames.items[links->at->frames.count - 1];
    frame->first_call = links->unclosed.count;
    if (links->at->has_siblings && (frame->behaviour || links->is_starting))
        return tsw_otf2_threads_enters(links);
    return TSW_OK;
}

/* Call it before the frame is popped. */
static inline tsw_status tsw_otf2_links_leave(tsw_otf2_links *links) {
    const tsw_otf2_position *at = links->at;
    const tsw_otf2_frame *frame = &at->frames.items[at->frames.count - 1];
    while (links->unclosed.count > frame->first_call)
        at->trace->otf2_calls.leave_ns[links->unclosed.items[--links->unclosed.count]] = at->now_ns;
    if (!at->has_siblings)
        return TSW_OK;
    links->last_span = frame->span;
    links->last_span_ns = at->now_ns;
    return frame->behaviour ? tsw_otf2_threads_leaves(links) : TSW_OK;
}

#endif
