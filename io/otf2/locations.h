/* Makes the trace's tables from the events of this rank's locations, wherever those come from: an
 * archive's files, or a stored run. */
#ifndef TSW_IO_OTF2_LOCATIONS_H
#define TSW_IO_OTF2_LOCATIONS_H

#include "io/model/job.h"
#include "io/otf2/counts.h"
#include "io/otf2/timeline.h"

typedef struct {
    /* Set by the caller. */
    int32_t node;
    uint64_t id;
    uint64_t origin;
    const tsw_otf2_counts *counts;
    bool is_damaged;

    int32_t track; /* -1 for a location that only records metrics */
    tsw_otf2_traits traits;
    size_t spans, calls, events; /* the rows that are planned for it */
    size_t first_span, first_event;
    tsw_otf2_timeline timeline;
    tsw_otf2_event_words words; /* of the events that are kept */
} tsw_otf2_location;

/* A zeroed one is safe to release. */
typedef struct tsw_otf2_locations {
    tsw_job *job;
    const tsw_otf2_layout *layout;
    tsw_otf2_location *items; /* by node, then id */
    size_t count;
    bool keep_events; /* in otf2_streams, otf2_events and otf2_event_words */
    /* Hands all of a location's events to tsw_otf2_location_add. It is called from many threads,
     * and for each location again if the rows were not as planned. */
    tsw_status (*feed)(void *context, size_t index);
    void *context;
} tsw_otf2_locations;

tsw_status tsw_otf2_location_add(const tsw_otf2_locations *all, size_t index,
                                 tsw_otf2_cursor events);

/* Collective. Needs nodes and tracks, and fills every other table of an OTF2 run but the
 * definitions. Sets the run's start and stop. */
tsw_status tsw_otf2_locations_follow(tsw_otf2_locations *all);
void tsw_otf2_locations_release(tsw_otf2_locations *all);

#endif
