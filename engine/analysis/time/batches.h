/* The first half of the statistics by kind: this rank's spans, summed in batches. A batch is the
 * spans of one kind within one stretch of one track. Its durations are sorted, so that any set of
 * batches gives exact percentiles without another pass over the spans. */
#ifndef TSW_ENGINE_ANALYSIS_TIME_BATCHES_H
#define TSW_ENGINE_ANALYSIS_TIME_BATCHES_H

#include "io/model/model.h"
#include "kernels/sweep/moments.h"
#include "kernels/sweep/select.h"

typedef struct {
    tsw_moments duration, running;
    int64_t delay_ns;
    int64_t first_ns;
    int32_t kind, track;
    tsw_sorted durations;
} tsw_batch;

/* A zeroed one is safe to release. */
typedef struct {
    size_t count;
    const tsw_batch **items; /* by kind, then track */
    tsw_sorted *durations;   /* of each of those, side by side for kernels/sweep/select.h */
    int64_t *implicit;       /* for each kind, 1 if it has an implicit task */

    struct tsw_stretch *stretches;
    size_t stretch_count;
    int64_t *storage;
} tsw_batches;

/* Spans flagged TSW_FLAG_REPEAT are left out. */
tsw_status tsw_batches_make(tsw_batches *batches, const tsw_model *model);
void tsw_batches_release(tsw_batches *batches);

#endif
