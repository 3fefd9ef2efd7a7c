/* The median and the spread of a few or of many times. */
#ifndef TSW_ENGINE_ANALYSIS_ITERATIONS_MEDIAN_H
#define TSW_ENGINE_ANALYSIS_ITERATIONS_MEDIAN_H

#include "kernels/base/status.h"

/* The value that would be at `place` if they were sorted. It reorders them. */
int64_t tsw_nth_value(int64_t *values, size_t count, size_t place);
/* The lower median, or 0 of none. It reorders the values. */
int64_t tsw_median(int64_t *values, size_t count);
/* The median absolute deviation. It overwrites the values. */
int64_t tsw_median_deviation(int64_t *values, size_t count, int64_t median);

/* Of normal noise, the standard deviation is this many median absolute deviations. */
#define TSW_DEVIATIONS_PER_SIGMA 1.4826

#endif
