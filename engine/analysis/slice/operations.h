/* Which of Legion's operations a slice needs. They have no time or node of their own. */
#ifndef TSW_ENGINE_ANALYSIS_SLICE_OPERATIONS_H
#define TSW_ENGINE_ANALYSIS_SLICE_OPERATIONS_H

#include "io/model/job.h"

/* Collective. Marks the rows of trace.operations that are not behind the trace's spans and
 * allocations, either themselves or as an owner or parent of one that is. */
tsw_status tsw_mark_unused_operations(tsw_job *job, bool *unused);

#endif
