/* Where the reader is among one location's events: the time, and the regions that are open. The
 * timeline keeps it up to date, and the code for MPI calls and threads reads it. */
#ifndef TSW_IO_OTF2_POSITION_H
#define TSW_IO_OTF2_POSITION_H

#include "io/otf2/faults.h"
#include "io/otf2/layout.h"

/* A region that is open. */
typedef struct {
    int32_t span;
    int32_t kind;
    int32_t context; /* of the layout's, or -1 */
    uint8_t behaviour;
    bool sampled;      /* it was only seen on a stack, and has no Enter or Leave */
    size_t first_call; /* in `unclosed` */
    int64_t start_ns;
    int64_t idle_ns; /* when its last child ended, or it began */
} tsw_otf2_frame;

typedef struct {
    const tsw_otf2_layout *layout;
    tsw_trace *trace;
    int32_t node, track; /* a location that only records metrics has no track: -1 */
    bool has_siblings;   /* whether its process has other locations */
    bool is_accelerator;

    int64_t now_ns;
    int64_t previous_ns; /* the last Enter or Leave before this event, or else the first event */
    TSW_VEC(tsw_otf2_frame) frames;
    int32_t last_span;    /* the one that was left last, or -1 */
    int32_t outside_span; /* stands for the present time while no region is open; or -1 */
    tsw_otf2_viewpoint view;
    int64_t faults[TSW_OTF2_COUNTED_FAULTS];
} tsw_otf2_position;

/* The innermost open region, or NULL. */
static inline tsw_otf2_frame *tsw_otf2_top(const tsw_otf2_position *at) {
    return at->frames.count ? &at->frames.items[at->frames.count - 1] : NULL;
}

/* The span in which the present event happens, or -1. */
static inline int32_t tsw_otf2_span_here(const tsw_otf2_position *at) {
    return at->frames.count ? at->frames.items[at->frames.count - 1].span : at->outside_span;
}

#endif
