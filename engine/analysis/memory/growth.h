/* Whether what one source line holds grows steadily, from samples of it that are numbered from 1.
 */
#ifndef TSW_ENGINE_ANALYSIS_MEMORY_GROWTH_H
#define TSW_ENGINE_ANALYSIS_MEMORY_GROWTH_H

#include "kernels/base/status.h"

/* A zeroed one has no samples. */
typedef struct {
    int64_t first_sample, last_sample;
    int64_t first_bytes, last_bytes, most_bytes;
    int64_t rises, falls;
    int64_t largest_rise_bytes;
    int64_t last_rise; /* the sample that showed it */
} tsw_growth;

/* Samples come in order. Leave out those in which the line holds nothing. */
void tsw_growth_add(tsw_growth *growth, int64_t sample, int64_t bytes);
/* `samples` is how many were taken in all. */
bool tsw_growth_is_steady(const tsw_growth *growth, int64_t samples);
/* By how much a steady one grew. */
int64_t tsw_growth_bytes(const tsw_growth *growth);

#endif
