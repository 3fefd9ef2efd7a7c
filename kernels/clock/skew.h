/* Estimates a constant offset for each clock from the rule that nothing arrives before it is sent.
 */
#ifndef TSW_KERNELS_CLOCK_SKEW_H
#define TSW_KERNELS_CLOCK_SKEW_H

#include "kernels/base/status.h"

/* The least (receive time - send time) seen from one clock to another, as recorded. */
typedef struct {
    int32_t source;
    int32_t target;
    int64_t least_delay_ns;
} tsw_skew_bound;

/* Fills offset_ns[0 .. clocks - 1], to be added to each clock's times, so that every delay becomes
 * zero or more where constant offsets can do that; *unresolved counts the bounds still broken. All
 * offsets are 0 when no bound is negative, and none is ever negative. The order of the bounds does
 * not matter. */
tsw_status tsw_skew_estimate(const tsw_skew_bound *bounds, size_t count, size_t clocks,
                             int64_t *offset_ns, size_t *unresolved);

#endif
