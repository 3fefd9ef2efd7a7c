/* Turns one location's events into spans, and hands them on to the side tables and to the code for
 * MPI calls and threads.
 *
 * Spans go straight into this location's rows of the model's table. Spans beyond those rows are
 * only counted, so a caller that planned wrongly learns the right number. */
#ifndef TSW_IO_OTF2_TIMELINE_H
#define TSW_IO_OTF2_TIMELINE_H

#include "io/otf2/calls.h"
#include "io/otf2/nesting.h"
#include "io/otf2/side_tables.h"

typedef struct {
    /* Set by the caller, who also starts `links`. */
    tsw_otf2_position at;
    bool keep_events;
    uint64_t origin;
    struct {
        size_t next, end;
    } spans;
    tsw_otf2_links links;
    tsw_otf2_side_rows side;
    tsw_otf2_log log;

    int64_t events, first_ns;
    tsw_otf2_nesting nesting;
} tsw_otf2_timeline;

/* A tsw_otf2_visitor. */
tsw_status tsw_otf2_timeline_event(void *timeline, const tsw_otf2_event *event);
/* Closes what is still open. */
tsw_status tsw_otf2_timeline_end(tsw_otf2_timeline *timeline);
void tsw_otf2_timeline_release(tsw_otf2_timeline *timeline);

#endif
