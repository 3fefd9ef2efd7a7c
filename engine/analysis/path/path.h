/* The critical path. These are stages (engine/pipeline/pipeline.h). */
#ifndef TSW_ENGINE_ANALYSIS_PATH_PATH_H
#define TSW_ENGINE_ANALYSIS_PATH_PATH_H

#include "io/model/job.h"

/* Walks back along creators and causes to fill /results/critical_path. */
tsw_status tsw_find_critical_path(tsw_job *job);
/* critical_profile, critical_lines and critical_queues. It may run beside the other summaries,
 * which must therefore not read those. */
tsw_status tsw_profile_critical_path(tsw_job *job);

#endif
