/* Where the time went. These are stages (engine/pipeline/pipeline.h). */
#ifndef TSW_ENGINE_ANALYSIS_TIME_TIME_H
#define TSW_ENGINE_ANALYSIS_TIME_TIME_H

#include "io/model/job.h"

/* running_ns and the stacking levels. */
tsw_status tsw_measure_spans(tsw_job *job);
/* processors, memories, channels and utilization. */
tsw_status tsw_sweep_tracks(tsw_job *job);
/* kinds, overall and by node and processor. */
tsw_status tsw_summarise_kinds(tsw_job *job);
/* Message latency, provenance and the instances at each memory's peak. */
tsw_status tsw_summarise_launches(tsw_job *job);
/* Call paths, messages, wait states, metrics and I/O. */
tsw_status tsw_summarise_regions(tsw_job *job);

#endif
