/* Finds the partner of each MPI call in trace.otf2_calls: the other end of a message, or the member
 * of a collective that it has to wait for. Calls move to the rank on which they meet. */
#ifndef TSW_ENGINE_LINK_OTF2_MATCHING_H
#define TSW_ENGINE_LINK_OTF2_MATCHING_H

#include "io/model/job.h"
#include "kernels/base/memory.h"

/* One node's collectives on one communicator, as a stretch of `order`. */
typedef struct {
    int32_t communicator;
    uint32_t begin, count;
} tsw_call_run;

/* Some consecutive collectives of one communicator. */
typedef struct {
    const tsw_call_run *runs; /* longest first */
    size_t run_count;
    uint32_t begin, end;
    size_t first_stand_in;
} tsw_call_block;

/* A zeroed one is safe to release. */
typedef struct {
    tsw_job *job;
    /* Past `call_count`, each collective has a stand-in for the member that the others wait for.
     * Those lie side by side, where the members themselves are all over the table. */
    tsw_mpi_calls *calls;
    size_t call_count;
    size_t node_count;  /* one more than the highest node's number */
    int64_t *offset_ns; /* by node; to be added to the calls' times */
    int32_t *partner;   /* by call; -1 if there is none */

    uint32_t *order;
    TSW_VEC(tsw_call_run) runs;
    TSW_VEC(tsw_call_block) blocks;
} tsw_matching;

/* Collective. Matches the messages for good, and groups the collectives. */
tsw_status tsw_match_calls(tsw_matching *matching, tsw_job *job);
/* Sets the partners within collectives, which depend on the offsets. Counts those that lack a
 * member. */
tsw_status tsw_match_collectives(tsw_matching *matching, int64_t *incomplete);
void tsw_matching_release(tsw_matching *matching);

/* Which of its communicator's collectives this is, given its place among those on this rank. */
int64_t tsw_collective_number(const tsw_matching *matching, int32_t communicator, uint32_t place);

/* The row that tells when the call returned: its completion, if it has one. */
static inline size_t tsw_call_end(const tsw_mpi_calls *calls, size_t row) {
    return row + (row + 1 < calls->rows && calls->type[row + 1] == TSW_CALL_COMPLETION);
}

/* The time, as recorded, from when a call's partner acted to when the call ended; INT64_MAX if the
 * one need not precede the other. */
static inline int64_t tsw_call_delay(const tsw_matching *matching, size_t row) {
    const tsw_mpi_calls *calls = matching->calls;
    const int32_t partner = matching->partner[row];
    if (partner < 0 || calls->type[row] < TSW_CALL_RECEIVE)
        return INT64_MAX;
    const size_t end = tsw_call_end(calls, row);
    if (calls->type[row] == TSW_CALL_RECEIVE)
        return calls->event_ns[end] - calls->event_ns[partner];
    return calls->tag[row] ? calls->leave_ns[end] - calls->enter_ns[partner] : INT64_MAX;
}

/* Collective. If calls end before their partners act, finds offsets that put that right, and shifts
 * the run by them. Leaves the partners set. */
tsw_status tsw_align_clocks(tsw_matching *matching);

#endif
