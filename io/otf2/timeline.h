/* Turns one location's events into spans, MPI calls and the places where threads meet.
 *
 * Spans and calls go straight into this location's stretch of the model's tables. Rows beyond the
 * stretch are only counted, so a caller that planned wrongly learns the right size. */
#ifndef TSW_IO_OTF2_TIMELINE_H
#define TSW_IO_OTF2_TIMELINE_H

#include "io/otf2/nesting.h"
#include "io/otf2/position.h"
#include "io/otf2/tally.h"

typedef struct {
    size_t next, end;
} tsw_otf2_stretch;

typedef struct {
    /* Set by the caller, who also starts `tally` and makes the two tables empty ones. */
    const tsw_otf2_layout *layout;
    tsw_trace *trace;
    int32_t track;
    bool has_siblings; /* whether its process has other locations */
    bool keep_events;
    uint64_t origin;
    tsw_otf2_stretch spans, calls;

    tsw_otf2_tally tally;
    tsw_otf2_log log;
    tsw_thread_syncs syncs;
    int64_t events, first_ns, last_ns;
    int64_t oddities[TSW_OTF2_COUNTED_FAULTS];

    tsw_otf2_nesting nesting;
    TSW_VEC(tsw_otf2_frame) frames;
    TSW_VEC(size_t) unclosed; /* calls whose region is still open */
    tsw_map requests;
    int64_t open_requests;
    TSW_VEC(uint64_t) teams;
    tsw_thread_syncs_row starting; /* belongs to the next region, if `is_starting` */
    bool is_starting, forked;
    int32_t last_span; /* the last one to be left; the caller sets it to -1 */
    int64_t last_span_ns;
} tsw_otf2_timeline;

/* How many spans and calls a location with these numbers of events is likely to have. */
void tsw_otf2_timeline_plan(const int64_t *events, size_t *spans, size_t *calls);
/* A tsw_otf2_visitor. */
tsw_status tsw_otf2_timeline_event(void *timeline, const tsw_otf2_event *event);
/* Closes what is still open, and frees all but the outputs. */
tsw_status tsw_otf2_timeline_end(tsw_otf2_timeline *timeline);
void tsw_otf2_timeline_release(tsw_otf2_timeline *timeline);

/* The parts in calls.c and threads.c; each event happens at timeline->last_ns. */
tsw_status tsw_otf2_mpi_event(tsw_otf2_timeline *timeline, const tsw_otf2_event *event);
tsw_status tsw_otf2_thread_event(tsw_otf2_timeline *timeline, const tsw_otf2_event *event);
tsw_status tsw_otf2_thread_enters(tsw_otf2_timeline *timeline);
tsw_status tsw_otf2_thread_leaves(tsw_otf2_timeline *timeline);

/* The innermost open region, or NULL. */
static inline tsw_otf2_frame *tsw_otf2_innermost(const tsw_otf2_timeline *timeline) {
    return timeline->frames.count ? &timeline->frames.items[timeline->frames.count - 1] : NULL;
}

#endif
