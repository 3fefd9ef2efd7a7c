/* The steps of tsw_find_delays, and the tables that pass between them. */
#ifndef TSW_ENGINE_ANALYSIS_FINDINGS_DELAYS_STEPS_H
#define TSW_ENGINE_ANALYSIS_FINDINGS_DELAYS_STEPS_H

#include "io/model/job.h"

/* Excess that is no kind of work. */
enum { TSW_DELAY_UNEXPLAINED = -1, TSW_DELAY_LATE_START = -2 };

// clang-format off
/* The waits, by track and time. One that holds no processor, as a suspended task's, has no length. */
#define TSW_HELD_WAITS(C)                                                                      \
    C(I32, track, ANY, "", "Where")                                                            \
    C(I32, kind, ANY, "", "The work that waited")                                              \
    C(U8, pattern, ANY, "", "A tsw_wait_pattern")                                              \
    C(I32, partner, ANY, "", "The track of its cause, or -1")                                  \
    C(I64, start_ns, ANY, "ns", "When it blocked")                                             \
    C(I64, ready_ns, ANY, "ns", "When it could go on")                                         \
    C(I64, cause_ns, ANY, "ns", "When the partner let it")
TSW_DECLARE_TABLE(held_waits, TSW_HELD_WAITS)

/* A wait whose partner's excess is wanted, and what is to be charged to that excess. */
#define TSW_WAIT_CHARGES(C)                                                                    \
    C(I32, wait, KEY, "", "The wait, counted over all ranks")                                  \
    C(I64, met_ns, ANY, "ns", "When the waiter and its partner last met")                      \
    C(I64, direct_ns, SUM, "ns", "From the wait's own length")                                 \
    C(I64, indirect_ns, SUM, "ns", "From what later waits passed on to it")
TSW_DECLARE_TABLE(wait_charges, TSW_WAIT_CHARGES)

#define TSW_EXCESSES(C)                                                                        \
    C(I32, wait, KEY, "", "The wait, counted over all ranks")                                  \
    C(I32, kind, ANY, "", "Row in kinds, or TSW_DELAY_LATE_START")                             \
    C(I64, time_ns, ANY, "ns", "How much longer the partner ran it than the waiter did")
TSW_DECLARE_TABLE(excesses, TSW_EXCESSES)
// clang-format on

typedef struct {
    const tsw_held_waits *waits; /* of all ranks */
    const size_t *track_starts;  /* of those */
    int64_t start_ns;            /* of the run */
} tsw_wait_list;

typedef struct {
    int64_t met_ns;
    size_t first, end; /* the partner's waits since then */
    int64_t excess_ns; /* how much longer the partner worked in all, as the waits alone tell */
} tsw_meeting;

/* When the track of this wait last met its partner. */
tsw_meeting tsw_find_meeting(const tsw_wait_list *list, size_t wait);

/* Passes the cost of every wait back along its chains, and lists what stays at each wait, in their
 * order. `excesses` are those of all waits; if it is NULL, a sample of the costs is followed. */
tsw_status tsw_pass_costs_back(const tsw_wait_list *list, const tsw_excesses *excesses,
                               tsw_wait_charges *charges);

/* Takes the share of `weight_ns` off an amount that `left_ns` of weight have yet to share. The last
 * share takes the rest, so that rounding loses nothing. */
int64_t tsw_take_share(int64_t *amount_ns, int64_t weight_ns, int64_t left_ns);

/* Collective. Takes this rank's waits, of which the first is `first_wait` over all ranks, and those
 * of them that are wanted. Leaves the excesses of all ranks' wanted waits on rank 0, in their
 * order. */
tsw_status tsw_find_excesses(tsw_job *job, const tsw_held_waits *waits, int64_t first_wait,
                             const tsw_wait_charges *wanted, tsw_excesses *excesses);

/* The first row of each track in a column that is sorted by track, and then the number of rows.
 * NULL if memory ran out; free it with tsw_free. */
size_t *tsw_track_starts(const int32_t *track_column, size_t rows, size_t tracks);

static inline int64_t tsw_wait_length(const tsw_held_waits *waits, size_t wait) {
    return waits->ready_ns[wait] - waits->start_ns[wait];
}

#endif
