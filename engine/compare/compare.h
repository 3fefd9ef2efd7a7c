/* Comparing runs. This happens in one process, and needs only the runs' results. */
#ifndef TSW_ENGINE_COMPARE_COMPARE_H
#define TSW_ENGINE_COMPARE_COMPARE_H

#include "engine/compare/runs.h"
#include "io/model/job.h"

/* Each fills job->model, which is empty. For a comparison, the last run is the candidate. */
tsw_status tsw_compare_runs(tsw_job *job, const tsw_named_run *runs, size_t count);
tsw_status tsw_find_trend(tsw_job *job, const tsw_trend_input *input);

/* Whether a gate on this comparison fails. */
bool tsw_diff_fails_gate(const tsw_model *diff);

#endif
