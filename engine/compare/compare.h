/* Comparing runs. This happens in one process, which holds the whole of each model. */
#ifndef TSW_ENGINE_COMPARE_COMPARE_H
#define TSW_ENGINE_COMPARE_COMPARE_H

#include "io/model/job.h"

/* Fills job->model, which is empty, with the comparison; it needs only the runs' results. */
tsw_status tsw_compare_models(tsw_job *job, const tsw_model *const *baselines, size_t count,
                              const tsw_model *candidate);
/* Whether a gate on this comparison fails. */
bool tsw_diff_fails_gate(const tsw_model *diff);

#endif
