/* Sweeps over the half-open intervals of one track. Time is cut into bins by `ends`, which ascends
 * to INT64_MAX: bin b ends at ends[b], and the first bin has no start. */
#ifndef TSW_KERNELS_SWEEP_SWEEP_H
#define TSW_KERNELS_SWEEP_SWEEP_H

#include "kernels/base/numbers.h"
#include "kernels/base/status.h"

/* While an interval lasts, it moves one activity from one state to another: a task from idle to its
 * state, a nested call from its caller's state to its own, a wait back to idle. The track is busy
 * while any activity is not idle, and is then in the highest state that holds one. */
enum { TSW_IDLE = 0, TSW_STATES = 4 };

static inline uint8_t tsw_move(unsigned from, unsigned to) {
    return (uint8_t)(from * TSW_STATES + to);
}

typedef struct {
    const int64_t *start;
    const int64_t *stop;
    const uint8_t *move;
    size_t count;
} tsw_moves;

typedef struct {
    int64_t in[TSW_STATES]; /* the time in each state; idle time is not counted */
} tsw_state_time;

/* Adds to bins[], and sets *peak to the most activities that were busy at once. `sorted` is in
 * order of start, and a long one is swept in parallel; `others` may be in any order. */
tsw_status tsw_sweep_states(tsw_moves sorted, tsw_moves others, const int64_t *ends,
                            tsw_state_time *bins, int64_t *peak);

typedef struct {
    const int64_t *start; /* ascending */
    const int64_t *stop;
    const int64_t *amount; /* not negative */
    size_t count;
} tsw_amounts;

typedef struct {
    int64_t amount;
    int64_t time; /* when it was first reached; unchanged if the amount is 0 */
} tsw_peak;

/* Adds to area[] the integral over each bin of the amount that is live, and finds its peak. */
tsw_status tsw_sweep_amounts(tsw_amounts amounts, const int64_t *ends, tsw_wide *area,
                             tsw_peak *peak);

#endif
