/* A stage is a function of a job. It is collective, reads and fills tables of job->model, and does
 * nothing when the tables that it needs are empty on every rank.
 *
 * From paths to an analysed model. The caller has bound a budget (kernels/base/parallel.h),
 * initialised job->model, and ends the work with tsw_comm_agree. */
#ifndef TSW_ENGINE_PIPELINE_PIPELINE_H
#define TSW_ENGINE_PIPELINE_PIPELINE_H

#include "io/model/job.h"

/* Collective. Finds the logs among `paths` (files, folders, or @FILE for a list of them), reads and
 * analyses them. Under --strict, damage is a failure. */
tsw_status tsw_pipeline_analyze(tsw_job *job, const char *const *paths, size_t count);

/* Applies the settings' trims and nodes to a model that was loaded with its trace, and computes its
 * results again. */
tsw_status tsw_pipeline_restrict(tsw_job *job);

/* These two take a model that was loaded with its whole trace, from a file of any release. The
 * first only brings its waits and causes up to date, and with keep_all_edges lists every
 * dependence. The second also finds all results anew, the critical path too, and applies the trims
 * and nodes. */
tsw_status tsw_pipeline_relink(tsw_job *job);
tsw_status tsw_pipeline_reanalyze(tsw_job *job);

#endif
