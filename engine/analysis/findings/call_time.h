/* The usual running time of a call. A stall of the runtime or the machine holds up at most one call
 * on each processor, so each processor's longest call is left out, if it has enough others. */
#ifndef TSW_ENGINE_ANALYSIS_FINDINGS_CALL_TIME_H
#define TSW_ENGINE_ANALYSIS_FINDINGS_CALL_TIME_H

#include "io/model/model.h"

/* With fewer calls, leaving out the longest would bias the mean more than a stall is likely to. */
enum { TSW_USUAL_CALLS = 5 };

/* A zeroed one is empty. */
typedef struct {
    double calls;   /* all of them */
    double kept;    /* those that the mean is taken over */
    double mean_ns; /* each processor weighs by all its calls */
    double squares; /* of the deviations from the mean */
} tsw_call_time;

tsw_call_time tsw_call_time_of(int64_t count, int64_t running_ns, int64_t max_ns, double stddev_ns);
tsw_call_time tsw_call_time_of_row(const tsw_processor_kinds *table, size_t row);
void tsw_call_time_merge(tsw_call_time *sum, const tsw_call_time *other);
double tsw_call_time_variance(const tsw_call_time *time);

#endif
