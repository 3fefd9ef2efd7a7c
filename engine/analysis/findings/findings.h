/* The stragglers of a run. A stage (engine/pipeline/pipeline.h). */
#ifndef TSW_ENGINE_ANALYSIS_FINDINGS_FINDINGS_H
#define TSW_ENGINE_ANALYSIS_FINDINGS_FINDINGS_H

#include "io/model/job.h"

/* The nodes and processors that fell behind. tsw_diagnose keeps those that others waited for. */
tsw_status tsw_find_outliers(tsw_job *job);

#endif
