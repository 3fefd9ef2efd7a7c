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
    bool sampled; /* it was only seen on a stack, and has no Enter or Leave */
    int64_t start_ns;
} tsw_otf2_frame;

typedef struct {
    const tsw_otf2_layout *layout;
    tsw_trace *trace;
    int32_t node, track; /* a location that only records metrics has no track: -1 */
    bool has_siblings;   /* whether its process has other locations */
    bool is_accelerator;

    int64_t now_ns;
    TSW_VEC(tsw_otf2_frame) frames;
    int32_t outside_span; /* stands for the present time if no region does; or -1 */
    tsw_otf2_viewpoint view;
    int64_t faults[TSW_OTF2_COUNTED_FAULTS];
} tsw_otf2_position;

/* The innermost open region, or NULL. */
static inline tsw_otf2_frame *tsw_otf2_top(const tsw_otf2_position *at) {
    return at->frames.count ? &at->frames.items[at->frames.count - 1] : NULL;
}

/* The span in which the present event happens, or -1. */
static inline int32_t tsw_otf2_span_here(const tsw_otf2_position *at) {
    if (at->outside_span >= 0 || at->frames.count == 0)
        return at->outside_span;
    return at->frames.items[at->frames.count - 1].span;
}

#endif
