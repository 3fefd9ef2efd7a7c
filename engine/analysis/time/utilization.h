/* Use over time, for each kind of track on each node and overall. The sweeps add each track's bins
 * from any thread; tsw_usage_finish makes /results/utilization of them. */
#ifndef TSW_ENGINE_ANALYSIS_TIME_UTILIZATION_H
#define TSW_ENGINE_ANALYSIS_TIME_UTILIZATION_H

#include "io/model/job.h"
#include "kernels/sweep/moments.h"

enum { TSW_BINS = 256 };

typedef struct {
    const tsw_model *model;
    int64_t edges[TSW_BINS + 1];
    int64_t *known_until_ns; /* of each track, within the run */
    struct tsw_usage_curve *curves;
    size_t curve_count;
    size_t *curve_of_track; /* its node's curve */
    tsw_wide_sum *cells;
    size_t cell_count;
} tsw_usage;

tsw_status tsw_usage_init(tsw_usage *usage, const tsw_model *model);
void tsw_usage_release(tsw_usage *usage);

/* The ends of a track's bins, for kernels/sweep/sweep.h. One more bin takes the time that is not
 * known.
 */
void tsw_usage_ends(const tsw_usage *usage, size_t track, int64_t ends[TSW_BINS + 1]);

/* Adds TSW_BINS bins of busy time, or of bytes times time. `application` may be NULL. */
void tsw_usage_add(tsw_usage *usage, size_t track, const tsw_wide *used,
                   const tsw_wide *application);

/* Collective. capacity[track] is what full use would be: 1, a memory's bytes, or 0 to leave the
 * track out. */
tsw_status tsw_usage_finish(tsw_usage *usage, tsw_job *job, const int64_t *capacity);

#endif
