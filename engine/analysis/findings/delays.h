/* The cost of delays, after Böhme et al., "Identifying the root causes of wait states in
 * large-scale parallel applications" (ICPP 2010). A wait is charged to the work that its partner
 * did in excess of the waiter's own since the two last met. Where the partner was itself waiting in
 * that time, a share passes on to those waits, and so to their causes. */
#ifndef TSW_ENGINE_ANALYSIS_FINDINGS_DELAYS_H
#define TSW_ENGINE_ANALYSIS_FINDINGS_DELAYS_H

#include "io/model/job.h"

/* Excess that is no kind of work. */
enum { TSW_DELAY_UNEXPLAINED = -1, TSW_DELAY_LATE_START = -2 };
#define TSW_UNEXPLAINED_NAME "(unexplained)"
#define TSW_LATE_START_NAME "(late start)"

// clang-format off
/* The waits that hold a processor, by track and time. A suspended task holds none. */
#define TSW_HELD_WAITS(C)                                                                      \
    C(I32, track, ANY, "", "Where")                                                            \
    C(I32, kind, ANY, "", "The work that waited")                                              \
    C(U8, pattern, ANY, "", "A tsw_wait_pattern")                                              \
    C(I32, partner, ANY, "", "The track of its cause, or -1")                                  \
    C(I64, start_ns, ANY, "ns", "When it blocked")                                             \
    C(I64, ready_ns, ANY, "ns", "When it could go on")                                         \
    C(I64, cause_ns, ANY, "ns", "When the partner let it")
TSW_DECLARE_TABLE(held_waits, TSW_HELD_WAITS)

#define TSW_MEETINGS(C)                                                                        \
    C(I64, met_ns, ANY, "ns", "When the waiter and its partner last met")                      \
    C(I32, first, ANY, "", "The first of the partner's waits since then")                      \
    C(I32, end, ANY, "", "One past the last")                                              \
    C(U8, examined, ANY, "", "1 if the partner's excess is wanted")
TSW_DECLARE_TABLE(meetings, TSW_MEETINGS)

#define TSW_EXCESSES(C)                                                                        \
    C(I32, wait, KEY, "", "The wait, counted over all ranks")                                  \
    C(I32, kind, ANY, "", "Row in kinds, or TSW_DELAY_LATE_START")                             \
    C(I64, time_ns, ANY, "ns", "How much longer the partner ran it than the waiter did")
TSW_DECLARE_TABLE(excesses, TSW_EXCESSES)
// clang-format on

/* Collective. Fills /results/delays. Waits that end in [loop_start_ns, loop_stop_ns] count towards
 * its loop_ns. */
tsw_status tsw_find_delays(tsw_job *job, int64_t loop_start_ns, int64_t loop_stop_ns);

/* Collective. Takes this rank's waits, of which the first is `first_wait` over all ranks, with a
 * row of `meetings` for each. Leaves the excesses of all waits on rank 0, in their order. */
tsw_status tsw_find_excesses(tsw_job *job, const tsw_held_waits *waits,
                             const tsw_meetings *meetings, int64_t first_wait,
                             tsw_excesses *excesses);

/* The first row of each track in a column that is sorted by track, and then the number of rows.
 * NULL if memory ran out; free it with tsw_free. */
size_t *tsw_track_starts(const int32_t *track_column, size_t rows, size_t tracks);

#endif
