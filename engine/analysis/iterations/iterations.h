/* A run's start-up, repeated step and shutdown. A stage (engine/pipeline/pipeline.h). */
#ifndef TSW_ENGINE_ANALYSIS_ITERATIONS_ITERATIONS_H
#define TSW_ENGINE_ANALYSIS_ITERATIONS_ITERATIONS_H

#include "io/model/job.h"

tsw_status tsw_find_iterations(tsw_job *job);

/* The loop is cut into this many samples at most: enough for a median, at a fixed cost. */
enum { TSW_MOST_SAMPLES = 64 };

/* When the application's work began, by /results/kinds; the start of the run if it has none. */
int64_t tsw_first_work_ns(const tsw_model *model);

#endif
