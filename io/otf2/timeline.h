/* Turns one location's events into spans, and hands them on to the side tables and to the code for
 * MPI calls and threads.
 *
 * Spans go straight into this location's rows of the model's table. Spans beyond those rows are
 * only counted, so a caller that planned wrongly learns the right number. */
#ifndef TSW_IO_OTF2_TIMELINE_H
#define TSW_IO_OTF2_TIMELINE_H

#include "io/otf2/calls.h"
#include "io/otf2/gaps.h"
#include "io/otf2/nesting.h"
#include "io/otf2/side_tables.h"

/* What is decided about a location before its events are followed. */
typedef struct {
    uint64_t origin;
    bool fills_gaps;    /* whether time outside all regions gets spans */
    bool may_be_worker; /* it is not the first thread of its process, and forks no team */
    bool is_worker;     /* of OpenMP: it is idle outside regions, for as long as its process runs */
    bool loses_events;  /* and its process goes on without it */
    bool ends_in_region; /* it has more Enters than Leaves */
    bool overlaps;       /* its regions do not nest: each is outermost */
} tsw_otf2_traits;

typedef struct {
    /* Set by the caller, who also starts `links`. */
    tsw_otf2_position at;
    tsw_otf2_traits traits;
    struct {
        size_t next, end;
    } spans;
    tsw_otf2_links links;
    tsw_otf2_side_rows side;

    int64_t events, first_ns;
    int64_t
        effects_ns[TSW_OTF2_COUNTED_FAULTS]; /* the longest time that each fault leaves in doubt */
    /* The spans that the caller extends to the process's first and last event, or -1. */
    int32_t leading_span, trailing_span;
    /* Numbers the keys of gaps.h. In spans.kind, they follow the layout's kinds. */
    tsw_map gap_numbers;
    TSW_VEC(uint64_t) gap_keys;
    tsw_open_regions_row left_open; /* its span is -1 if all regions were left */
    bool found_overlap;             /* the caller should start again, with traits.overlaps */

    tsw_otf2_nesting nesting;
    size_t wrappers; /* 1 while the outermost region is the tracer's wrapper; otherwise 0 */
    int32_t closed_early_kind; /* of the last region that was closed without its Leave, or -1 */
    int64_t closed_early_ns;
    int32_t kind_before; /* of the outermost region that was left last, or -1 */
    bool idles;          /* it has turned out to be an OpenMP worker */
    uint64_t pause;      /* the key of the gap in the measurement that is under way, or 0 */
    int64_t flush_stop_ns;
    tsw_map senders; /* by kind, the last node that such a region received from */
    tsw_open_regions_row last_send;
    tsw_otf2_scratch words;   /* for an event's fields */
    TSW_VEC(int32_t) entered; /* for a stack's new frames */
} tsw_otf2_timeline;

/* Follows the next events. */
tsw_status tsw_otf2_timeline_add(tsw_otf2_timeline *timeline, tsw_otf2_cursor events);
/* Closes what is still open. */
tsw_status tsw_otf2_timeline_end(tsw_otf2_timeline *timeline);
void tsw_otf2_timeline_release(tsw_otf2_timeline *timeline);

#endif
