/* Exact order statistics of values that lie in several sorted runs, or on several ranks. The values
 * never move: the search halves a range of values and counts what lies below the cut. Values are
 * not negative. */
#ifndef TSW_KERNELS_SWEEP_SELECT_H
#define TSW_KERNELS_SWEEP_SELECT_H

#include "kernels/base/comm.h"

typedef struct {
    const int64_t *values; /* ascending */
    size_t count;          /* at least 1 */
} tsw_sorted;

/* Makes a run. Durations have a long tail, which slows the general sort but not this one. `spare`
 * holds `count` values. */
tsw_status tsw_sort_values(int64_t *values, int64_t *spare, size_t count);

/* The place, from 0, of a percentile among `count` values, by nearest rank. */
static inline int64_t tsw_percentile_place(int64_t count, int percent) {
    return (count * percent + 99) / 100 - 1;
}

/* The value that would be at `place` if the runs were merged. `scratch` holds 2 * count runs. */
int64_t tsw_select(const tsw_sorted *runs, size_t count, int64_t place, tsw_sorted *scratch);

typedef struct {
    const tsw_sorted *runs; /* this rank's part of the values; there may be none */
    size_t count;
    int64_t place;     /* among the values of all ranks */
    int64_t low, high; /* bounds on the answer; afterwards both are the answer */
} tsw_selection;

/* Collective. Every rank passes the same places and bounds. */
tsw_status tsw_select_across(tsw_comm *comm, tsw_selection *selections, size_t count);

#endif
