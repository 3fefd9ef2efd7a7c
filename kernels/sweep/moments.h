/* Exact sums for the mean and standard deviation of values that are not negative. They are
 * integers, so merging in any order gives the same bits. A zeroed one is empty. */
#ifndef TSW_KERNELS_SWEEP_MOMENTS_H
#define TSW_KERNELS_SWEEP_MOMENTS_H

#include "kernels/base/comm.h"
#include "kernels/base/numbers.h"

typedef struct {
    unsigned __int128 squares; /* below sum * max, so it fits as long as the sum does */
    int64_t sum;               /* saturates */
    int64_t max;
} tsw_moments;

static inline void tsw_moments_add(tsw_moments *moments, int64_t value) {
    moments->squares += (unsigned __int128)(uint64_t)value * (uint64_t)value;
    moments->sum = tsw_add(moments->sum, value);
    moments->max = tsw_max(moments->max, value);
}

static inline void tsw_moments_merge(tsw_moments *moments, const tsw_moments *other) {
    moments->squares += other->squares;
    moments->sum = tsw_add(moments->sum, other->sum);
    moments->max = tsw_max(moments->max, other->max);
}

/* The sample standard deviation of `count` values: 0 for fewer than two, NaN if the sum saturated.
 */
double tsw_moments_stddev(const tsw_moments *moments, int64_t count);

/* Collective. Merges each of `count` moments over all ranks. */
tsw_status tsw_moments_reduce(tsw_comm *comm, tsw_moments *moments, size_t count);

/* A 128-bit sum that threads and ranks can add to with 64-bit operations. It is exact for up to
 * 2^30 terms, each below 2^127. A zeroed one is 0. */
typedef struct {
    int64_t limbs[4];
} tsw_wide_sum;

void tsw_wide_sum_add(tsw_wide_sum *sum, unsigned __int128 value); /* thread-safe */
unsigned __int128 tsw_wide_sum_value(const tsw_wide_sum *sum);
tsw_status tsw_wide_sums_reduce(tsw_comm *comm, tsw_wide_sum *sums, size_t count);

#endif
