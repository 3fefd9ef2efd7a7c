/* Predictions from one run, by replaying its graph. These run in one process, only read the run,
 * and need its trace. */
#ifndef TSW_ENGINE_WHATIF_WHATIF_H
#define TSW_ENGINE_WHATIF_WHATIF_H

#include "io/model/job.h"

/* Fills job->model, which is empty, with the prediction for the settings' scales and ideals, or
 * with the ranked opportunities if there are none. */
tsw_status tsw_predict(tsw_job *job, const tsw_model *run);

/* The run's time as a function of the speed of single kinds. A zeroed one is safe to release. */
typedef struct {
    size_t count;
    tsw_text *name;        /* of each kind that matters, the most important first */
    int64_t *predicted_ns; /* [kind * factor_count + factor] */
    /* By row of trace.spans: how much later it could be at no cost; INT64_MAX if it never runs
     * itself. NULL for an old OTF2 file that was not analysed afresh, which has other spans. */
    int64_t *slack_ns;
} tsw_speed_curves;

/* For at most `most_kinds` kinds of job->model, which has been analysed. */
tsw_status tsw_speed_curves_find(tsw_speed_curves *curves, const tsw_job *job,
                                 const double *factors, size_t factor_count, size_t most_kinds);
void tsw_speed_curves_release(tsw_speed_curves *curves);

#endif
