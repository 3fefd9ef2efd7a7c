/* The first pass over a file of events. It decodes no field: it counts the events, and finds the
 * timestamps that are wild. One wrong timestamp that was believed would stretch the run, or leave
 * no time for all that follows it. */
#ifndef TSW_IO_OTF2_SCAN_H
#define TSW_IO_OTF2_SCAN_H

#include "io/otf2/counts.h"
#include "io/otf2/framing.h"
#include "kernels/base/memory.h"

typedef struct {
    uint64_t ticks; /* without clock offsets */
    int64_t number; /* among the file's timestamps */
} tsw_otf2_stamp;

/* A zeroed one is safe to release. */
typedef struct {
    tsw_otf2_frames frames;
    tsw_otf2_counts counts;
    int64_t records;
    TSW_VEC(int64_t) wild; /* the numbers of the timestamps to ignore, in order */

    int64_t sound; /* timestamps that advanced the time; these are the two at either end */
    tsw_otf2_stamp first, second, second_last, last;
} tsw_otf2_scan;

/* `clock` is the archive's definition of it, or NULL. */
tsw_status tsw_otf2_scan_events(tsw_job *job, const char *path, size_t chunk_bytes,
                                const uint64_t *clock, tsw_otf2_scan *scan);
void tsw_otf2_scan_release(tsw_otf2_scan *scan);

/* No neighbour contradicts a first timestamp that is too early, or a last one that is too late. But
 * the archive states its length, and none of its events can be further than that from the next. */
typedef struct {
    int64_t locations;
    int64_t far_ends; /* first and last timestamps that are */
    int64_t too_long; /* locations that exceed the length even without those, and so disprove it */
} tsw_otf2_ends;

void tsw_otf2_count_far_ends(const tsw_otf2_scan *scan, uint64_t length, tsw_otf2_ends *ends);
/* Takes the scan's far ends for wild, if the counts over all locations speak for that. */
tsw_status tsw_otf2_drop_far_ends(tsw_otf2_scan *scan, uint64_t length, const tsw_otf2_ends *all);

#endif
