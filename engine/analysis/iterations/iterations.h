/* A run's start-up, repeated step and shutdown. Two stages (engine/pipeline/pipeline.h). */
#ifndef TSW_ENGINE_ANALYSIS_ITERATIONS_ITERATIONS_H
#define TSW_ENGINE_ANALYSIS_ITERATIONS_ITERATIONS_H

#include "io/model/job.h"

/* Fills loop and iterations from the trace alone. Much of it is serial, so it runs beside others.
 */
tsw_status tsw_find_loop(tsw_job *job);
/* Drops a loop that is not the run's main one, and sums the work in each phase. It needs the other
 * results. */
tsw_status tsw_describe_iterations(tsw_job *job);

/* The loop is cut into this many samples at most: enough for a median, at a fixed cost. */
enum { TSW_MOST_SAMPLES = 64 };

/* When the application's work began, by /results/kinds; the start of the run if it has none. */
int64_t tsw_first_work_ns(const tsw_model *model);

#endif
