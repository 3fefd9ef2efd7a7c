/* What is known of a location before its events are followed: enough to foresee its rows, so that
 * the tables are allocated once. A zeroed one has seen nothing. */
#ifndef TSW_IO_OTF2_COUNTS_H
#define TSW_IO_OTF2_COUNTS_H

#include "io/otf2/records.h"

typedef struct {
    int64_t events[TSW_ON_COUNT];
    int64_t gaps; /* stretches of time in which no region is open */
    bool starts_in_gap, in_gap;
    int64_t depth;
} tsw_otf2_counts;

/* Call it when an event is later than the one before, ahead of tsw_otf2_count_event. */
static inline void tsw_otf2_count_time(tsw_otf2_counts *counts) {
    if (counts->depth > 0 || counts->in_gap)
        return;
    counts->gaps++;
    counts->in_gap = true;
    counts->starts_in_gap |= counts->events[TSW_ON_Enter] == 0;
}

static inline void tsw_otf2_count_event(tsw_otf2_counts *counts, tsw_otf2_event_kind kind) {
    const bool enters = kind == TSW_ON_Enter;
    counts->events[kind]++;
    counts->depth += enters - ((kind == TSW_ON_Leave) & (counts->depth > 0));
    counts->in_gap &= !enters;
}

#endif
