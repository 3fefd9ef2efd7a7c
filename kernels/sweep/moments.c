/* Wide sums are kept in limbs of 32 bits, each in 64, so that carries can wait until the end. */
#include "kernels/sweep/moments.h"

#include "kernels/base/memory.h"

#include <math.h>

enum { LIMB_BITS = 32, LIMBS = 4 };

double tsw_moments_stddev(const tsw_moments *moments, int64_t count) {
    if (count < 2)
        return 0;
    if (moments->sum == INT64_MAX)
        return NAN;
    /* Centre on the mean's whole part while still in integers: nothing is lost to cancellation. */
    const uint64_t whole = (uint64_t)(moments->sum / count);
    const uint64_t rest = (uint64_t)(moments->sum % count);
    const unsigned __int128 centred =
        moments->squares - (unsigned __int128)whole * ((uint64_t)moments->sum + rest);
    const double deviations = (double)centred - (double)rest * (double)rest / (double)count;
    return sqrt(deviations / (double)(count - 1));
}

void tsw_wide_sum_add(tsw_wide_sum *sum, unsigned __int128 value) {
    for (int limb = 0; value != 0; limb++, value >>= LIMB_BITS)
        __atomic_fetch_add(&sum->limbs[limb], (int64_t)(uint32_t)value, __ATOMIC_RELAXED);
}

unsigned __int128 tsw_wide_sum_value(const tsw_wide_sum *sum) {
    unsigned __int128 value = 0;
    for (int limb = LIMBS - 1; limb >= 0; limb--)
        value = (value << LIMB_BITS) + (uint64_t)sum->limbs[limb];
    return value;
}

tsw_status tsw_wide_sums_reduce(tsw_comm *comm, tsw_wide_sum *sums, size_t count) {
    return tsw_comm_reduce(comm, TSW_REDUCE_SUM, (int64_t *)sums, count * LIMBS);
}

tsw_status tsw_moments_reduce(tsw_comm *comm, tsw_moments *moments, size_t count) {
    TSW_OWNED tsw_wide_sum *sums = tsw_alloc(2 * count, sizeof *sums);
    TSW_OWNED int64_t *maxima = tsw_alloc(count, sizeof *maxima);
    if (!sums || !maxima)
        return TSW_E_MEMORY;
    for (size_t i = 0; i < count; i++) {
        tsw_wide_sum_add(&sums[2 * i], moments[i].squares);
        tsw_wide_sum_add(&sums[2 * i + 1], (uint64_t)moments[i].sum);
        maxima[i] = moments[i].max;
    }
    TSW_TRY(tsw_wide_sums_reduce(comm, sums, 2 * count));
    TSW_TRY(tsw_comm_reduce(comm, TSW_REDUCE_MAX, maxima, count));
    for (size_t i = 0; i < count; i++)
        moments[i] = (tsw_moments){
            .squares = tsw_wide_sum_value(&sums[2 * i]),
            .sum = tsw_narrow((tsw_wide)tsw_wide_sum_value(&sums[2 * i + 1])),
            .max = maxima[i],
        };
    return TSW_OK;
}
