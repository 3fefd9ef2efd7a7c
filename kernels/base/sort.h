/* Stable sorts and searches. Run many side by side; only a long tsw_sort_pairs uses threads itself.
 */
#ifndef TSW_KERNELS_BASE_SORT_H
#define TSW_KERNELS_BASE_SORT_H

#include "kernels/base/status.h"

/* Sorts keys, moving values (which may be NULL) with them. Sorted input costs one pass. */
tsw_status tsw_sort_pairs(int64_t *keys, uint32_t *values, size_t count);

/* Sorts the indices in `order` by a comparison of two indices. */
typedef int (*tsw_compare_rows)(const void *context, uint32_t a, uint32_t b);
tsw_status tsw_sort_order(uint32_t *order, size_t count, tsw_compare_rows compare,
                          const void *context);

/* The first index whose value is at least `value`, or count. */
size_t tsw_lower_bound(const int64_t *sorted, size_t count, int64_t value);
size_t tsw_lower_bound32(const int32_t *sorted, size_t count, int32_t value);
/* The same as tsw_lower_bound, for values that come close together. It widens its search from
 * *hint, which is at most `count`, and leaves the answer there. */
size_t tsw_lower_bound_near(const int64_t sorted[], size_t count, int64_t value, size_t *hint);

#endif
