/* Integer helpers. Figures come from untrusted logs, so sums saturate instead of overflowing. */
#ifndef TSW_KERNELS_BASE_NUMBERS_H
#define TSW_KERNELS_BASE_NUMBERS_H

#include <stdint.h>

/* Readers keep every time within +-TSW_TIME_LIMIT (36 years), so that differences cannot wrap. */
#define TSW_TIME_LIMIT (INT64_C(1) << 60)

typedef __int128 tsw_wide;

static inline int64_t tsw_min(int64_t a, int64_t b) {
    return a < b ? a : b;
}
static inline int64_t tsw_max(int64_t a, int64_t b) {
    return a > b ? a : b;
}

static inline int64_t tsw_clamp(int64_t value, int64_t low, int64_t high) {
    return tsw_min(tsw_max(value, low), high);
}

static inline int64_t tsw_add(int64_t a, int64_t b) {
    int64_t sum;
    if (__builtin_add_overflow(a, b, &sum))
        return b < 0 ? INT64_MIN : INT64_MAX;
    return sum;
}

static inline int64_t tsw_narrow(tsw_wide value) {
    if (value > INT64_MAX)
        return INT64_MAX;
    return value < INT64_MIN ? INT64_MIN : (int64_t)value;
}

/* -1, 0 or 1, for comparison functions. */
#define TSW_ORDER(a, b) (((a) > (b)) - ((a) < (b)))

#endif
