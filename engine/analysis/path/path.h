/* The critical path. These are stages (engine/pipeline/pipeline.h). */
#ifndef TSW_ENGINE_ANALYSIS_PATH_PATH_H
#define TSW_ENGINE_ANALYSIS_PATH_PATH_H

#include "io/model/job.h"

/* Walks back along creators and causes to fill /results/critical_path. */
tsw_status tsw_find_critical_path(tsw_job *job);
/* These two may run beside the other summaries, which must therefore not read their tables. */
tsw_status tsw_profile_critical_path(tsw_job *job);
/* critical_queues: what ran while the work on the path was queued. */
tsw_status tsw_explain_queues(tsw_job *job);

#endif
