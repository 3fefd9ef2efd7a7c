/* Calls whose partner no record names: a probe, the end of a request, a window's lock. Such a call
 * ends when what it waits for happens, so its partner is the last that could have ended it. */
#include "engine/link/otf2/matching.h"
#include "engine/link/otf2/waits.h"
#include "kernels/base/map.h"
#include "kernels/base/numbers.h"
#include "kernels/base/parallel.h"
#include "kernels/base/sort.h"

/* Keeps the search linear when very many ranks unlock other targets of a window meanwhile. */
enum { MOST_CANDIDATES = 1024 };

/* The calls that can end another, sorted by scope and then time. */
typedef struct {
    const tsw_matching *m;
    int64_t *scopes, *times;
    uint32_t *rows;
    size_t count;
    /* The keys of messages with more sends than receives. There, any send may be one whose receive
     * is not logged, and the nth receive may belong to a later send than the nth. */
    tsw_map unsure;
} signals;

/* A message matters to its receiver, and an unlock to all users of its window. */
static int64_t scope_of(const tsw_mpi_calls *calls, size_t row) {
    if (calls->type[row] >= TSW_CALL_WINDOW_LOCK)
        return -1 - (int64_t)calls->communicator[row];
    return calls->type[row] == TSW_CALL_SEND ? calls->peer[row] : calls->node[row];
}

static bool is_signal(const tsw_matching *m, size_t row) {
    const tsw_mpi_calls *calls = m->calls;
    return calls->type[row] == TSW_CALL_WINDOW_UNLOCK ||
           (calls->type[row] == TSW_CALL_SEND && calls->pattern[row] != TSW_WAIT_ONE_SIDED &&
            tsw_node_selected(m->job->settings, calls->peer[row]));
}

static bool locks_conflict(const tsw_mpi_calls *calls, size_t a, size_t b) {
    const bool same_target =
        calls->peer[a] == calls->peer[b] || calls->peer[a] < 0 || calls->peer[b] < 0;
    return same_target && calls->tag[a] == calls->tag[b] && calls->node[a] != calls->node[b] &&
           (calls->flags[a] | calls->flags[b]) & TSW_CALL_EXCLUSIVE;
}

/* The same for both ends of all messages that are matched in one order. */
static uint64_t message_key(const tsw_mpi_calls *calls, size_t row) {
    const bool sends = calls->type[row] == TSW_CALL_SEND;
    const int32_t own = calls->node[row], peer = calls->peer[row];
    const int32_t parts[] = {sends ? own : peer, sends ? peer : own, calls->communicator[row],
                             calls->tag[row]};
    return tsw_hash(parts, sizeof parts, 0);
}

static bool can_end(const signals *all, size_t signal, size_t waiter) {
    const tsw_matching *m = all->m;
    switch (m->calls->type[waiter]) {
    case TSW_CALL_RECEIVE:
        return message_key(m->calls, signal) == message_key(m->calls, waiter);
    case TSW_CALL_BLIND_RECEIVE:
        return tsw_map_get(&all->unsure, message_key(m->calls, signal)) >= 0;
    case TSW_CALL_WINDOW_LOCK:
        return locks_conflict(m->calls, signal, waiter);
    case TSW_CALL_WINDOW_UNLOCK: /* some libraries take the lock only here */
        return locks_conflict(m->calls, signal, waiter) &&
               tsw_leave_ns(m, signal) < tsw_leave_ns(m, waiter);
    default:
        return true;
    }
}

static int32_t find_partner(const signals *all, size_t waiter) {
    const tsw_matching *m = all->m;
    const int64_t scope = scope_of(m->calls, waiter);
    const size_t first = tsw_lower_bound(all->scopes, all->count, scope);
    const size_t count = tsw_lower_bound(all->scopes + first, all->count - first, scope + 1);
    const size_t end =
        first + tsw_lower_bound(all->times + first, count, tsw_leave_ns(m, waiter) + 1);
    for (size_t i = end; i-- > first && end - i <= MOST_CANDIDATES;) {
        if (all->times[i] <= tsw_enter_ns(m, waiter))
            break;
        if (can_end(all, all->rows[i], waiter))
            return (int32_t)all->rows[i];
    }
    return -1;
}

static void correct_receive(const signals *all, size_t row) {
    const tsw_matching *m = all->m;
    if (m->partner[row] < 0 || tsw_map_get(&all->unsure, message_key(m->calls, row)) < 0)
        return;
    const int32_t later = find_partner(all, row);
    const int64_t free_ns = tsw_max(tsw_enter_ns(m, row), tsw_post_ns(m, (size_t)m->partner[row]));
    if (later < 0 ||
        !tsw_ends_soon_after(free_ns, tsw_post_ns(m, (size_t)later), tsw_leave_ns(m, row)))
        return;
    m->partner[row] = later;
    m->calls->flags[row] |= TSW_CALL_INFERRED;
}

static tsw_status match_range(void *context, size_t begin, size_t end) {
    const signals *all = context;
    for (size_t row = begin; row < end; row++)
        if (all->m->calls->type[row] >= TSW_CALL_BLIND_PROBE)
            all->m->partner[row] = find_partner(all, row);
        else if (all->m->calls->type[row] == TSW_CALL_RECEIVE && all->unsure.count > 0)
            correct_receive(all, row);
    return TSW_OK;
}

tsw_status tsw_match_by_time(tsw_matching *m) {
    if (!m->matches_by_time && !m->lacks_receives)
        return TSW_OK;
    TSW_LOCAL_VEC(uint32_t, rows);
    TSW_SCOPED(tsw_map) unsure = {0};
    for (size_t row = 0; row < m->call_count; row++) {
        if (!is_signal(m, row))
            continue;
        TSW_TRY(TSW_PUSH(&rows, (uint32_t)row));
        if (m->calls->type[row] == TSW_CALL_SEND && m->partner[row] < 0)
            TSW_TRY(tsw_map_set(&unsure, message_key(m->calls, row), 0));
    }
    TSW_OWNED int64_t *scopes = tsw_alloc(rows.count, sizeof *scopes);
    TSW_OWNED int64_t *times = tsw_alloc(rows.count, sizeof *times);
    if (!scopes || !times)
        return TSW_E_MEMORY;
    for (size_t i = 0; i < rows.count; i++)
        times[i] = tsw_post_ns(m, rows.items[i]);
    TSW_TRY(tsw_sort_pairs(times, rows.items, rows.count));
    for (size_t i = 0; i < rows.count; i++)
        scopes[i] = scope_of(m->calls, rows.items[i]);
    TSW_TRY(tsw_sort_pairs(scopes, rows.items, rows.count));
    for (size_t i = 0; i < rows.count; i++)
        times[i] = tsw_post_ns(m, rows.items[i]);
    return tsw_parallel_ranges(m->call_count, TSW_GRAIN, match_range,
                               &(signals){m, scopes, times, rows.items, rows.count, unsure});
}
