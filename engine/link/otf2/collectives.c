/* Whom each member of a collective waits for: the last to arrive among those whose data it needs.
 */
#include "engine/link/otf2/matching.h"
#include "engine/link/otf2/waits.h"
#include "kernels/base/numbers.h"
#include "kernels/base/parallel.h"
#include "kernels/base/sort.h"

#include <stdlib.h>

static int compare_runs(const void *left, const void *right) {
    const tsw_call_run *a = left, *b = right;
    if (a->communicator != b->communicator)
        return TSW_ORDER(a->communicator, b->communicator);
    if (a->count != b->count)
        return TSW_ORDER(b->count, a->count);
    return TSW_ORDER(a->begin, b->begin);
}

tsw_status tsw_group_collectives(tsw_matching *m) {
    if (m->runs.count > 0)
        qsort(m->runs.items, m->runs.count, sizeof *m->runs.items, compare_runs);
    size_t rows = m->call_count;
    for (size_t first = 0, end = 0; first < m->runs.count; first = end) {
        const tsw_call_run *runs = m->runs.items + first;
        while (end < m->runs.count && m->runs.items[end].communicator == runs->communicator)
            end++;
        const uint32_t step = (uint32_t)(TSW_GRAIN / (end - first) + 1);
        for (uint32_t begin = 0; begin < runs->count; begin += step) {
            const uint32_t stop = (uint32_t)tsw_min(begin + step, runs->count);
            TSW_TRY(TSW_PUSH(&m->blocks,
                             (tsw_call_block){runs, end - first, begin, stop, rows + begin}));
        }
        rows += runs->count;
    }
    return tsw_table_resize(&m->calls->table, rows);
}

size_t tsw_list_members(const tsw_matching *m, const tsw_call_block *block, uint32_t place,
                        uint32_t *rows) {
    size_t count = 0;
    for (; count < block->run_count && place < block->runs[count].count; count++)
        rows[count] = m->order[block->runs[count].begin + place];
    return count;
}

/* One collective. */
typedef struct {
    const tsw_matching *m;
    uint32_t *rows;
    int64_t *keys; /* room for sorting the rows */
    size_t count;
    size_t copy; /* the row for a copy of the member that is waited for */
    /* By the members' group: only an intercommunicator has a second. -1 if there is none. */
    int32_t last[2];
    int32_t root;
} meeting;

static int group_of(const tsw_mpi_calls *calls, size_t row) {
    return (calls->flags[row] & TSW_CALL_SECOND_GROUP) != 0;
}

/* Of the members that entered last, the lowest node counts as the last. */
static void find_last_and_root(meeting *all) {
    const tsw_mpi_calls *calls = all->m->calls;
    int64_t last_ns[2] = {INT64_MIN, INT64_MIN};
    all->last[0] = all->last[1] = all->root = -1;
    for (size_t i = 0; i < all->count; i++) {
        const int32_t row = (int32_t)all->rows[i];
        if (calls->type[row] == TSW_CALL_BYSTANDER)
            continue;
        const int group = group_of(calls, (size_t)row);
        const int64_t ns = tsw_post_ns(all->m, (size_t)row);
        if (ns > last_ns[group] || (ns == last_ns[group] && row < all->last[group])) {
            all->last[group] = row;
            last_ns[group] = ns;
        }
        if (calls->peer[row] == calls->node[row] && row > all->root)
            all->root = row;
    }
}

/* On an intercommunicator, all data comes from the other group. */
static int32_t awaited_by(const meeting *all, size_t row) {
    const tsw_mpi_calls *calls = all->m->calls;
    const int32_t last = all->last[(calls->flags[row] & TSW_CALL_FIRST_GROUP) != 0];
    switch (calls->type[row]) {
    case TSW_CALL_ALL_TO_ALL:
        return last;
    case TSW_CALL_ALL_TO_ONE:
        return (int32_t)row == all->root ? last : -1;
    case TSW_CALL_ONE_TO_ALL:
        return all->root;
    default:
        return -1;
    }
}

/* Sorts the rows by node first, so that the order of equal keys is the same on any rank. */
static tsw_status sort_members(const meeting *all, bool by_arrival) {
    for (size_t i = 0; i < all->count; i++)
        all->keys[i] = all->rows[i];
    TSW_TRY(tsw_sort_pairs(all->keys, all->rows, all->count));
    for (size_t i = 0; i < all->count; i++)
        all->keys[i] =
            by_arrival ? tsw_post_ns(all->m, all->rows[i]) : all->m->calls->tag[all->rows[i]];
    return tsw_sort_pairs(all->keys, all->rows, all->count);
}

/* Each member of a scan needs those of lower rank. */
static tsw_status match_scan(const meeting *all) {
    const tsw_matching *m = all->m;
    TSW_TRY(sort_members(all, false));
    int32_t last = -1;
    for (size_t i = 0; i < all->count; i++) {
        m->partner[all->rows[i]] = last;
        if (last < 0 || tsw_post_ns(m, all->rows[i]) > tsw_post_ns(m, (size_t)last))
            last = (int32_t)all->rows[i];
    }
    return TSW_OK;
}

/* The last member that came by then, or -1; the members are sorted by arrival. */
static int32_t last_by(const meeting *all, int64_t ns) {
    const size_t count = tsw_lower_bound(all->keys, all->count, ns + 1);
    return count > 0 ? (int32_t)all->rows[count - 1] : -1;
}

static bool left_early(const tsw_matching *m, size_t row) {
    const uint8_t not_for = TSW_CALL_BINDING | TSW_CALL_FIRST_GROUP | TSW_CALL_SECOND_GROUP;
    return !(m->calls->flags[row] & not_for) && m->partner[row] >= 0 &&
           m->calls->type[row] != TSW_CALL_ONE_TO_ALL && m->calls->wait_span[row] >= 0 &&
           tsw_leave_ns(m, row) < tsw_post_ns(m, (size_t)m->partner[row]);
}

/* A member that left before the last one came needed only some: as in MPI_Alltoallv, or where calls
 * of one name were on several communicators. It then waited for the last that came in time, unless
 * the very last is nearer to its exit, which is more likely an error of the clocks. */
static tsw_status match_early_leavers(const meeting *all) {
    const tsw_matching *m = all->m;
    TSW_TRY(sort_members(all, true));
    for (size_t i = 0; i < all->count; i++) {
        const uint32_t row = all->rows[i];
        if (!left_early(m, row))
            continue;
        const int64_t leave_ns = tsw_leave_ns(m, row);
        const int32_t in_time = last_by(all, leave_ns);
        const int64_t overshoot_ns = all->keys[all->count - 1] - leave_ns;
        if (in_time >= 0 && leave_ns - tsw_post_ns(m, (size_t)in_time) <= overshoot_ns)
            m->partner[row] = in_time;
    }
    return TSW_OK;
}

static tsw_status match_members(meeting *all) {
    const tsw_matching *m = all->m;
    const tsw_mpi_calls *calls = m->calls;
    find_last_and_root(all);
    /* The root, or else the last member, says which operation this is. Most members wait for that
     * one, so it is copied; in a reduction the root waits for the last. */
    int32_t awaited = all->root >= 0 ? all->root : (int32_t)tsw_max(all->last[0], all->last[1]);
    if (awaited < 0)
        return TSW_OK;
    const uint8_t type = calls->type[awaited];
    if (type == TSW_CALL_SCAN)
        return match_scan(all);
    if (type == TSW_CALL_ALL_TO_ONE && all->last[0] >= 0)
        awaited = all->last[0];
    calls->node[all->copy] = calls->node[awaited];
    calls->pattern[all->copy] = calls->pattern[awaited];
    calls->post_span[all->copy] = calls->post_span[awaited];
    calls->post_ns[all->copy] = calls->post_ns[awaited];
    bool some_left_early = false;
    for (size_t i = 0; i < all->count; i++) {
        const uint32_t row = all->rows[i];
        /* Members that disagree on the operation are not of one collective after all. */
        const int32_t partner = calls->type[row] == type ? awaited_by(all, row) : -1;
        m->partner[row] = partner == awaited ? (int32_t)all->copy : partner;
        some_left_early |= left_early(m, row);
    }
    return some_left_early ? match_early_leavers(all) : TSW_OK;
}

/* Libraries pass the data of a rooted collective or a scan along a tree, which the trace does not
 * show. A member that stayed until just after another came was waiting for that one. */
static tsw_status match_relays(meeting *all) {
    const tsw_matching *m = all->m;
    const tsw_mpi_calls *calls = m->calls;
    if (calls->type[all->rows[0]] == TSW_CALL_ALL_TO_ALL ||
        calls->flags[all->rows[0]] & (TSW_CALL_FIRST_GROUP | TSW_CALL_SECOND_GROUP))
        return TSW_OK;
    TSW_TRY(sort_members(all, true));
    for (size_t i = 0; i < all->count; i++) {
        const uint32_t row = all->rows[i];
        const int64_t leave_ns = tsw_leave_ns(m, row);
        const int32_t last = last_by(all, leave_ns);
        int64_t free_ns = tsw_enter_ns(m, row);
        if (m->partner[row] >= 0)
            free_ns = tsw_max(free_ns, tsw_post_ns(m, (size_t)m->partner[row]));
        if (calls->wait_span[row] < 0 || last < 0 || free_ns >= leave_ns ||
            !tsw_ends_soon_after(free_ns, tsw_post_ns(m, (size_t)last), leave_ns))
            continue;
        m->partner[row] = last;
        calls->flags[row] |= TSW_CALL_INFERRED | TSW_CALL_RELAYS;
        if (calls->type[row] == TSW_CALL_ONE_TO_ALL && calls->peer[row] == calls->node[row])
            calls->pattern[row] = TSW_WAIT_LATE_RECEIVER;
    }
    return TSW_OK;
}

typedef struct {
    const tsw_matching *m;
    tsw_status (*match)(meeting *all);
    atomic_int_least64_t incomplete;
} block_matching;

static tsw_status match_block(void *context, size_t index) {
    block_matching *work = context;
    const tsw_call_block *block = &work->m->blocks.items[index];
    const tsw_communicators *communicators = &work->m->job->model->trace.otf2_communicators;
    const size_t communicator = (size_t)block->runs->communicator;
    const size_t size =
        communicator < communicators->rows ? (size_t)communicators->members[communicator] : 0;
    TSW_OWNED uint32_t *rows = tsw_alloc(block->run_count, sizeof *rows);
    TSW_OWNED int64_t *keys = tsw_alloc(block->run_count, sizeof *keys);
    if (!rows || !keys)
        return TSW_E_MEMORY;
    int64_t incomplete = 0;
    for (uint32_t place = block->begin; place < block->end; place++) {
        meeting all = {work->m, rows, keys, tsw_list_members(work->m, block, place, rows),
                       block->first_copy + place - block->begin};
        incomplete += all.count < size;
        TSW_TRY(work->match(&all));
    }
    work->incomplete += incomplete;
    return TSW_OK;
}

tsw_status tsw_match_collectives(tsw_matching *m, int64_t *incomplete) {
    block_matching work = {m, match_members};
    TSW_TRY(tsw_parallel_for(m->blocks.count, match_block, &work));
    *incomplete = work.incomplete;
    return TSW_OK;
}

tsw_status tsw_match_relays(tsw_matching *m) {
    if (!m->has_trees)
        return TSW_OK;
    return tsw_parallel_for(m->blocks.count, match_block, &(block_matching){m, match_relays});
}
