/* Stacking levels for a timeline. */
#ifndef TSW_KERNELS_SWEEP_LEVELS_H
#define TSW_KERNELS_SWEEP_LEVELS_H

#include "kernels/base/status.h"

/* Gives each of the intervals begin .. end - 1, which are sorted by start, the lowest level that is
 * free at its start and lies above its parent's. `parent` holds earlier indices or -1, and may be
 * NULL. Intervals are half-open, so those that touch can share a level. */
tsw_status tsw_stack_levels(const int64_t *start, const int64_t *stop, const int32_t *parent,
                            size_t begin, size_t end, int32_t *level);

#endif
