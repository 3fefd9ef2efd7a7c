/* Finds the partner of each MPI operation in trace.otf2_calls: the other end of a message, or the
 * member of a collective that it has to wait for. Rows move to the rank on which they meet. */
#ifndef TSW_ENGINE_LINK_OTF2_MATCHING_H
#define TSW_ENGINE_LINK_OTF2_MATCHING_H

#include "io/model/job.h"
#include "kernels/base/memory.h"

/* One node's collectives on one communicator, as a stretch of `order`. */
typedef struct {
    int32_t communicator;
    uint32_t begin, count;
} tsw_call_run;

/* Some consecutive collectives of one communicator: the work of one task. */
typedef struct {
    const tsw_call_run *runs; /* one for each member, longest first */
    size_t run_count;
    uint32_t begin, end; /* places within the runs */
    size_t first_copy;   /* see tsw_matching.calls */
} tsw_call_block;

/* A zeroed one is safe to release. */
typedef struct {
    tsw_job *job;
    /* Past `call_count`, each collective has a copy of the member that the others wait for. Those
     * lie side by side, where the members themselves are all over the table. */
    tsw_mpi_calls *calls;
    size_t call_count;
    size_t node_count;    /* one more than the highest node's number */
    int64_t *first_spans; /* by rank, the number of spans on lower ranks */
    int64_t *rank_of_node;
    int64_t *offset_ns; /* by node; to be added to the calls' times */
    int32_t *partner;   /* by call; -1 if there is none */

    uint32_t *order; /* the calls by node and channel, in the order posted */
    TSW_VEC(tsw_call_run) runs;
    TSW_VEC(tsw_call_block) blocks;
    bool lacks_receives;  /* whether some message has a send, but no receive */
    bool matches_by_time; /* whether some call needs tsw_match_by_time */
    bool has_trees;       /* whether some call needs tsw_match_relays */
} tsw_matching;

/* Collective. Matches the messages for good, and groups the collectives. */
tsw_status tsw_match_calls(tsw_matching *matching, tsw_job *job);
void tsw_matching_release(tsw_matching *matching);

/* Sorts the runs, and divides them into blocks. */
tsw_status tsw_group_collectives(tsw_matching *matching);
/* Sets the partners within collectives, which depend on the offsets. Counts those that lack a
 * member. */
tsw_status tsw_match_collectives(tsw_matching *matching, int64_t *incomplete);
/* Puts the members of one collective at `rows`, which has room for block->run_count, and counts
 * them. */
size_t tsw_list_members(const tsw_matching *matching, const tsw_call_block *block, uint32_t place,
                        uint32_t *rows);
/* Which of its communicator's collectives this is, given its place among those on this rank. */
int64_t tsw_collective_number(const tsw_matching *matching, int32_t communicator, uint32_t place);

/* Collective. If calls end before their partners act, finds offsets that put that right, and shifts
 * the run by them. Leaves the partners within collectives set. */
tsw_status tsw_align_clocks(tsw_matching *matching);

/* Sets the partners of the calls whose records name none, and corrects those that missing receives
 * have put wrong. It needs the clocks aligned. */
tsw_status tsw_match_by_time(tsw_matching *matching);

/* Gives the members of rooted collectives and scans a later partner than MPI's rules demand, where
 * the times show one. It needs the clocks aligned. */
tsw_status tsw_match_relays(tsw_matching *matching);

/* These fill trace.sync_points, in one process: the first before tsw_match_relays, and the second
 * after. Their meetings have numbers below twice call_count. */
tsw_status tsw_list_mpi_edges(const tsw_matching *matching);
tsw_status tsw_list_relay_edges(const tsw_matching *matching);
/* Collective. Fills trace.waits, in no order, and releases the calls. */
tsw_status tsw_list_mpi_waits(const tsw_matching *matching);

static inline bool tsw_is_collective(uint8_t type) {
    return type >= TSW_CALL_ALL_TO_ALL && type <= TSW_CALL_BYSTANDER;
}

/* A call's times on the common clock. */
static inline int64_t tsw_post_ns(const tsw_matching *m, size_t row) {
    return m->calls->post_ns[row] + m->offset_ns[m->calls->node[row]];
}
static inline int64_t tsw_enter_ns(const tsw_matching *m, size_t row) {
    return m->calls->enter_ns[row] + m->offset_ns[m->calls->node[row]];
}
static inline int64_t tsw_leave_ns(const tsw_matching *m, size_t row) {
    return m->calls->leave_ns[row] + m->offset_ns[m->calls->node[row]];
}

/* Whether the call was held up by its partner, which it must have. */
bool tsw_call_waited(const tsw_matching *matching, size_t row);

#endif
