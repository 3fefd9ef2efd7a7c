/* A slice of a run: some of its nodes and time. A stage (engine/pipeline/pipeline.h). */
#ifndef TSW_ENGINE_ANALYSIS_SLICE_SLICE_H
#define TSW_ENGINE_ANALYSIS_SLICE_SLICE_H

#include "io/model/job.h"

/* Cuts the trace, the critical path, start_ns and stop_ns down to the trims and nodes. */
tsw_status tsw_trim(tsw_job *job);
/* Whether tsw_trim does anything. */
bool tsw_trims(const tsw_settings *settings);

#endif
