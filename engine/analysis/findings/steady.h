/* The usual running time of a call. A stall holds up at most one call on each processor, so each
 * processor's longest call is left out, if it has enough others to go by. */
#ifndef TSW_ENGINE_ANALYSIS_FINDINGS_STEADY_H
#define TSW_ENGINE_ANALYSIS_FINDINGS_STEADY_H

#include "io/model/model.h"

enum { TSW_STEADY_CALLS = 5 };

/* A zeroed one is empty. */
typedef struct {
    double calls;   /* all of them */
    double kept;    /* those that the mean is taken over */
    double mean_ns; /* each processor weighs by all its calls */
    double squares; /* of the deviations from the mean */
} tsw_steady;

tsw_steady tsw_steady_calls(int64_t count, int64_t running_ns, int64_t max_ns, double stddev_ns);
tsw_steady tsw_steady_row(const tsw_processor_kinds *table, size_t row);
void tsw_steady_merge(tsw_steady *steady, const tsw_steady *other);
double tsw_steady_variance(const tsw_steady *steady);

#endif
