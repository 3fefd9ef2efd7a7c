/* Where the memory went. A stage (engine/pipeline/pipeline.h). */
#ifndef TSW_ENGINE_ANALYSIS_MEMORY_MEMORY_H
#define TSW_ENGINE_ANALYSIS_MEMORY_MEMORY_H

#include "io/model/job.h"

tsw_status tsw_summarise_heap(tsw_job *job);

#endif
