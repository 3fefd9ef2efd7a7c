/* Every dependence between MPI calls, as rows of trace.sync_points: also those that held nothing up
 * in this run, but would after a change. Where the trace does not show that a call needs its
 * partner, only a wait that did happen gives an edge. */
#include "engine/link/otf2/matching.h"
#include "engine/link/otf2/waits.h"
#include "kernels/base/numbers.h"
#include "kernels/base/parallel.h"
#include "kernels/base/sort.h"

enum {
    /* Common MPI libraries send no more than 64 KiB before the receive is posted. */
    RENDEZVOUS_SIZE_BITS = 17,
    /* Beside the last to come, a member of a scan depends on this many of the ranks just below it,
     * so that the edges do not grow with the square of the ranks. */
    SCAN_NEIGHBOURS = 32
};

/* The library's start-up and shutdown are not the network's doing. */
static bool uses_network(const tsw_matching *m, size_t row) {
    return m->calls->pattern[row] != TSW_WAIT_INIT && m->calls->pattern[row] != TSW_WAIT_FINALIZE;
}

static tsw_status add_signal(const tsw_matching *m, size_t meeting, size_t row) {
    return tsw_sync_points_push(&m->job->model->trace.sync_points,
                                (tsw_sync_points_row){(int32_t)meeting, m->calls->post_span[row],
                                                      false, tsw_post_ns(m, row),
                                                      .network = uses_network(m, row)});
}

static tsw_status add_waiter(const tsw_matching *m, size_t meeting, size_t row) {
    const uint8_t flags = m->calls->flags[row];
    tsw_sync_points_row waiter = {(int32_t)meeting, m->calls->wait_span[row], true,
                                  tsw_enter_ns(m, row), tsw_leave_ns(m, row)};
    waiter.network = uses_network(m, row);
    waiter.inferred = (flags & TSW_CALL_INFERRED) != 0;
    /* It was at work until then, but could not have gone further. */
    if (flags & TSW_CALL_DOUBTFUL && !tsw_call_waited(m, row))
        waiter.start_ns = waiter.stop_ns;
    return tsw_sync_points_push(&m->job->model->trace.sync_points, waiter);
}

static bool can_wait(const tsw_matching *m, size_t row) {
    return m->partner[row] >= 0 && m->calls->wait_span[row] >= 0;
}

static tsw_status add_pair(const tsw_matching *m, size_t row) {
    TSW_TRY(add_signal(m, row, (size_t)m->partner[row]));
    return add_waiter(m, row, row);
}

/* Any send may be under way just as its receive is posted; one that was held up ends soon after. */
static bool was_held_up(const tsw_matching *m, size_t send) {
    return tsw_call_waited(m, send) &&
           tsw_ends_soon_after(tsw_enter_ns(m, send), tsw_post_ns(m, (size_t)m->partner[send]),
                               tsw_leave_ns(m, send));
}

/* From which size on sends wait for their receives. The trace does not state it, but shows it: no
 * such send ends before its receive is posted. */
static int64_t rendezvous_size_bits(const tsw_matching *m) {
    const tsw_mpi_calls *calls = m->calls;
    int64_t largest_eager = 0;
    uint64_t held_up = UINT64_MAX << RENDEZVOUS_SIZE_BITS; /* a bit for each size */
    for (size_t row = 0; row < m->call_count; row++) {
        if (calls->type[row] != TSW_CALL_SEND || !can_wait(m, row) ||
            calls->flags[row] & TSW_CALL_SYNCHRONOUS)
            continue;
        if (tsw_leave_ns(m, row) < tsw_post_ns(m, (size_t)m->partner[row]))
            largest_eager = tsw_max(largest_eager, calls->size_bits[row]);
        else if (calls->size_bits[row] < RENDEZVOUS_SIZE_BITS && was_held_up(m, row))
            held_up |= UINT64_C(1) << calls->size_bits[row];
    }
    int64_t bits = largest_eager + 1;
    while (bits < RENDEZVOUS_SIZE_BITS && !(held_up >> bits & 1))
        bits++;
    return bits;
}

static tsw_status add_messages(const tsw_matching *m) {
    const tsw_mpi_calls *calls = m->calls;
    const int64_t rendezvous_bits = rendezvous_size_bits(m);
    for (size_t row = 0; row < m->call_count; row++) {
        const uint8_t type = calls->type[row];
        if (!can_wait(m, row) || tsw_is_collective(type))
            continue;
        bool depends = type == TSW_CALL_RECEIVE || type == TSW_CALL_PROBE;
        if (type == TSW_CALL_SEND)
            depends = calls->flags[row] & TSW_CALL_SYNCHRONOUS ||
                      calls->size_bits[row] >= rendezvous_bits;
        if (depends || tsw_call_waited(m, row))
            TSW_TRY(add_pair(m, row));
    }
    return TSW_OK;
}

/* The members of one collective. */
typedef struct {
    const tsw_matching *m;
    uint32_t *rows;
    int64_t *keys; /* room for sorting the rows */
    size_t count;
} members;

static tsw_status add_scan(const members *all) {
    const tsw_matching *m = all->m;
    for (size_t i = 0; i < all->count; i++)
        all->keys[i] = m->calls->tag[all->rows[i]];
    TSW_TRY(tsw_sort_pairs(all->keys, all->rows, all->count));
    for (size_t i = 0; i < all->count; i++) {
        if (!can_wait(m, all->rows[i]))
            continue;
        TSW_TRY(add_pair(m, all->rows[i]));
        for (size_t lower = i; lower-- > 0 && i - lower <= SCAN_NEIGHBOURS;)
            TSW_TRY(add_signal(m, all->rows[i], all->rows[lower]));
    }
    return TSW_OK;
}

/* Whether the members stayed until all had come. If not, it is unknown who needs whom. */
static bool synchronises(const members *all) {
    const tsw_matching *m = all->m;
    int64_t last_post_ns = INT64_MIN, first_leave_ns = INT64_MAX;
    for (size_t i = 0; i < all->count; i++) {
        const size_t row = all->rows[i];
        if (m->calls->flags[row] &
                (TSW_CALL_BINDING | TSW_CALL_FIRST_GROUP | TSW_CALL_SECOND_GROUP) ||
            m->calls->type[row] == TSW_CALL_ONE_TO_ALL)
            return true;
        last_post_ns = tsw_max(last_post_ns, tsw_post_ns(m, row));
        if (can_wait(m, row))
            first_leave_ns = tsw_min(first_leave_ns, tsw_leave_ns(m, row));
    }
    return last_post_ns <= first_leave_ns;
}

/* One meeting for the waiters of a group, which is 0 unless on an intercommunicator. */
static tsw_status add_group(const members *all, uint8_t group) {
    const tsw_matching *m = all->m;
    const uint8_t groups = TSW_CALL_FIRST_GROUP | TSW_CALL_SECOND_GROUP;
    size_t first = SIZE_MAX;
    for (size_t i = 0; i < all->count; i++) {
        const size_t row = all->rows[i];
        if (!can_wait(m, row) || (m->calls->flags[row] & groups) != group)
            continue;
        if (first == SIZE_MAX)
            first = row;
        TSW_TRY(add_waiter(m, first, row));
    }
    if (first == SIZE_MAX)
        return TSW_OK;
    if (m->calls->type[first] == TSW_CALL_ONE_TO_ALL)
        return add_signal(m, first, (size_t)m->partner[first]);
    for (size_t i = 0; i < all->count; i++)
        if (!(m->calls->flags[all->rows[i]] & group) &&
            m->calls->type[all->rows[i]] != TSW_CALL_BYSTANDER)
            TSW_TRY(add_signal(m, first, all->rows[i]));
    return TSW_OK;
}

static tsw_status add_collective(const members *all) {
    const tsw_matching *m = all->m;
    if (m->calls->type[all->rows[0]] == TSW_CALL_SCAN)
        return add_scan(all);
    if (!synchronises(all)) {
        for (size_t i = 0; i < all->count; i++)
            if (can_wait(m, all->rows[i]) && tsw_call_waited(m, all->rows[i]))
                TSW_TRY(add_pair(m, all->rows[i]));
        return TSW_OK;
    }
    if (!(m->calls->flags[all->rows[0]] & (TSW_CALL_FIRST_GROUP | TSW_CALL_SECOND_GROUP)))
        return add_group(all, 0);
    TSW_TRY(add_group(all, TSW_CALL_FIRST_GROUP));
    return add_group(all, TSW_CALL_SECOND_GROUP);
}

static tsw_status add_block(const tsw_matching *m, const tsw_call_block *block) {
    TSW_OWNED uint32_t *rows = tsw_alloc(block->run_count, sizeof *rows);
    TSW_OWNED int64_t *keys = tsw_alloc(block->run_count, sizeof *keys);
    if (!rows || !keys)
        return TSW_E_MEMORY;
    for (uint32_t place = block->begin; place < block->end; place++)
        TSW_TRY(add_collective(&(members){m, rows, keys, tsw_list_members(m, block, place, rows)}));
    return tsw_check_cancel();
}

tsw_status tsw_list_mpi_edges(const tsw_matching *m) {
    /* Most calls give a signal and a waiter, or one of the two. */
    TSW_TRY(tsw_table_reserve(&m->job->model->trace.sync_points.table, 2 * m->call_count));
    TSW_TRY(add_messages(m));
    for (size_t i = 0; i < m->blocks.count; i++)
        TSW_TRY(add_block(m, &m->blocks.items[i]));
    return TSW_OK;
}

tsw_status tsw_list_relay_edges(const tsw_matching *m) {
    for (size_t row = 0; row < m->call_count; row++)
        if (m->calls->flags[row] & TSW_CALL_RELAYS) {
            TSW_TRY(add_signal(m, m->call_count + row, (size_t)m->partner[row]));
            TSW_TRY(add_waiter(m, m->call_count + row, row));
        }
    return TSW_OK;
}
