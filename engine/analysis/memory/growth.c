/* The one rule for growth, which Massif's trees and Legion's instances share. */
#include "engine/analysis/memory/growth.h"

#include "kernels/base/numbers.h"

void tsw_growth_add(tsw_growth *growth, int64_t sample, int64_t bytes) {
    if (growth->first_sample == 0) {
        growth->first_sample = sample;
        growth->first_bytes = bytes;
    } else if (growth->last_sample != sample - 1 || bytes < growth->last_bytes) {
        growth->falls++;
    } else if (bytes > growth->last_bytes) {
        growth->rises++;
        growth->largest_rise_bytes =
            tsw_max(growth->largest_rise_bytes, bytes - growth->last_bytes);
        growth->last_rise = sample;
    }
    growth->last_sample = sample;
    growth->last_bytes = bytes;
    growth->most_bytes = tsw_max(growth->most_bytes, bytes);
}

bool tsw_growth_is_steady(const tsw_growth *growth, int64_t samples) {
    const int64_t steps = samples - growth->first_sample;
    /* One rise is a step up. Two may be chance, unless they span a third of the run; but start-up,
     * such as MPI_Init, may take most of the samples, so three count wherever they are. */
    const bool repeats = growth->rises >= 3 || (growth->rises == 2 && 3 * steps >= samples - 1);
    /* Massif often takes several trees in one turn of a loop, so a leak need not rise in each. A
     * container that grows may move, and so fall now and then. */
    const bool steady = 4 * growth->rises >= steps && 10 * growth->falls <= steps;
    /* A structure that fills up at the start has no late rise, and one that is freed ends low. */
    const bool goes_on = 3 * (samples - growth->last_rise) <= steps &&
                         growth->last_sample == samples &&
                         growth->last_bytes >= growth->most_bytes - growth->most_bytes / 10;
    return repeats && steady && goes_on && growth->last_bytes > growth->first_bytes;
}

/* A line may make one array and a trickle of scalars. A rise that is most of the whole is such a
 * step, and no growth; that of a container which doubles is only half. */
int64_t tsw_growth_bytes(const tsw_growth *growth) {
    const int64_t bytes = growth->last_bytes - growth->first_bytes;
    if (growth->largest_rise_bytes > bytes - bytes / 4)
        return tsw_max(bytes - growth->largest_rise_bytes, 0);
    return bytes;
}
