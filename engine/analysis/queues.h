/* The critical path names the work that was held up in a queue. This names what held it up. */
#ifndef TSW_ENGINE_ANALYSIS_QUEUES_H
#define TSW_ENGINE_ANALYSIS_QUEUES_H

#include "io/job.h"

/* Collective. Fills /results/critical_queues from the path and the spans' running times. */
tsw_status tsw_explain_queues(tsw_job *job);

#endif
