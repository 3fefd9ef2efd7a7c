/* Turns the walk's segments into the rows of /results/critical_path. */
#ifndef TSW_ENGINE_ANALYSIS_PATH_SEGMENTS_H
#define TSW_ENGINE_ANALYSIS_PATH_SEGMENTS_H

#include "io/model/job.h"
#include "kernels/dag/walk.h"

typedef struct {
    int64_t start_up_ns; /* start-up lasts until then */
    int64_t shutdown_ns; /* shutdown begins then */
} tsw_run_phases;

/* Collective. Empties the walk's segments. `starts` numbers the spans as tsw_comm_offsets does. */
tsw_status tsw_store_segments(tsw_job *job, tsw_walk *walk, const int64_t *starts,
                              tsw_run_phases phases);

/* An outside thread is logged as one span as long as the run, which says nothing of its work. */
static inline bool tsw_is_outside_thread(const tsw_trace *trace, size_t span) {
    return trace->launches.rows && trace->launches.flags[span] & TSW_FLAG_OUTSIDE;
}

#endif
