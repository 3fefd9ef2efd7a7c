/* The last stage (engine/pipeline/pipeline.h): it may read every other result. */
#ifndef TSW_ENGINE_ANALYSIS_FINDINGS_DIAGNOSE_H
#define TSW_ENGINE_ANALYSIS_FINDINGS_DIAGNOSE_H

#include "io/model/job.h"

tsw_status tsw_diagnose(tsw_job *job);

#endif
