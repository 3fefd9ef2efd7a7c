/* A run's start-up, repeated step and shutdown. A stage (engine/pipeline/pipeline.h). */
#ifndef TSW_ENGINE_ANALYSIS_ITERATIONS_ITERATIONS_H
#define TSW_ENGINE_ANALYSIS_ITERATIONS_ITERATIONS_H

#include "io/model/job.h"

tsw_status tsw_find_iterations(tsw_job *job);

#endif
