/* What happened besides spans: messages, metric samples and I/O. This is a stage
 * (engine/pipeline/pipeline.h). */
#ifndef TSW_ENGINE_ANALYSIS_RECORDS_RECORDS_H
#define TSW_ENGINE_ANALYSIS_RECORDS_RECORDS_H

#include "io/model/job.h"

/* Sums up the trace's side tables in the results messages, metrics and io, and empties them. */
tsw_status tsw_summarise_records(tsw_job *job);

#endif
