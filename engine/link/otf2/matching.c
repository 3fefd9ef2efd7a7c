/* MPI matches in order within each sender, receiver, communicator and tag, and the nth collective
 * of one member with the nth of the others. So each node sorts its own calls into such channels,
 * and partners are then at equal places in two sorted runs: no table is ever sorted as a whole. */
#include "engine/link/otf2/matching.h"

#include "kernels/base/map.h"
#include "kernels/base/numbers.h"
#include "kernels/base/parallel.h"
#include "kernels/base/sort.h"
#include "kernels/table/exchange.h"

#include <stdlib.h>
#include <string.h>

static const tsw_fault_kind unreceived = {
    "send_without_receive", TSW_REPAIRED,
    "No receive was logged for a message; it counts as sent, but a wait for it cannot be seen"};
static const tsw_fault_kind unsent = {
    "receive_without_send", TSW_REPAIRED,
    "No send was logged for a message; it is not counted, and a wait for it cannot be seen"};

typedef enum { SENDS, RECEIVES, COLLECTIVES } side;

typedef struct {
    tsw_map numbers; /* of the channels, tags aside */
    uint32_t *begin; /* each one's place in `order`, and then the end of the last */
} channels;

typedef struct {
    tsw_matching *m;
    channels *of_node;
    int32_t *destination; /* by call */
    const int64_t *owner; /* by node: its rank plus 1, or 0 if it has no calls */
    atomic_int_least64_t unreceived, unsent;
} matcher;

static void matcher_release(matcher *work) {
    for (size_t node = 0; work->of_node && node < work->m->node_count; node++) {
        tsw_map_release(&work->of_node[node].numbers);
        tsw_free(work->of_node[node].begin);
    }
    tsw_free(work->of_node);
}

static side side_of(uint8_t type) {
    if (type == TSW_CALL_RECEIVE)
        return RECEIVES;
    return type < TSW_CALL_RECEIVE ? SENDS : COLLECTIVES;
}

static uint64_t channel_key(side which, int32_t peer, int32_t communicator) {
    return (uint64_t)which << 62 | (uint64_t)peer << 31 | (uint64_t)communicator;
}

/* Puts a node's calls that may have partners at `rows`, in the order posted by all its threads. */
static tsw_status list_posted(const tsw_matching *m, tsw_rows own, uint32_t *rows, int64_t *keys,
                              size_t *count) {
    const tsw_mpi_calls *calls = m->calls;
    const int32_t *members = m->job->model->trace.otf2_communicators.members;
    size_t n = 0;
    for (size_t row = own.begin; row < own.end; row++) {
        const uint8_t type = calls->type[row];
        if (type == TSW_CALL_NONE || type == TSW_CALL_COMPLETION ||
            (side_of(type) == COLLECTIVES && members[calls->communicator[row]] <= 1))
            continue;
        keys[n] = calls->event_ns[row];
        rows[n++] = (uint32_t)row;
    }
    *count = n;
    return tsw_sort_pairs(keys, rows, n);
}

/* A message goes to its receiver's rank, and collectives are dealt out in turn. */
static tsw_status address_node(void *context, size_t node) {
    const matcher *work = context;
    const tsw_mpi_calls *calls = work->m->calls;
    const tsw_comm *comm = work->m->job->comm;
    const tsw_rows own = tsw_track_rows(calls->node, calls->rows, node);
    TSW_OWNED uint32_t *rows = tsw_alloc(own.end - own.begin, sizeof *rows);
    TSW_OWNED int64_t *keys = tsw_alloc(own.end - own.begin, sizeof *keys);
    TSW_SCOPED(tsw_map) so_far = {0};
    size_t count;
    if (!rows || !keys)
        return TSW_E_MEMORY;
    TSW_TRY(list_posted(work->m, own, rows, keys, &count));
    for (size_t row = own.begin; row < own.end; row++)
        work->destination[row] = comm->rank;
    for (size_t i = 0; i < count; i++) {
        const size_t row = rows[i];
        if (side_of(calls->type[row]) == COLLECTIVES) {
            const int32_t communicator = calls->communicator[row];
            const int64_t number = tsw_map_get(&so_far, (uint64_t)communicator) + 1;
            TSW_TRY(tsw_map_set(&so_far, (uint64_t)communicator, number));
            work->destination[row] = (int32_t)((number + communicator) % comm->size);
        } else if (side_of(calls->type[row]) == SENDS &&
                   (size_t)calls->peer[row] < work->m->node_count &&
                   work->owner[calls->peer[row]]) {
            work->destination[row] = (int32_t)work->owner[calls->peer[row]] - 1;
        }
        work->destination[tsw_call_end(calls, row)] = work->destination[row];
    }
    return TSW_OK;
}

int64_t tsw_collective_number(const tsw_matching *m, int32_t communicator, uint32_t place) {
    const int size = m->job->comm->size;
    return (int64_t)place * size + (m->job->comm->rank + size - communicator % size) % size;
}

/* Rows arrive in order of rank, and so are still sorted by node. */
static tsw_status bring_together(tsw_matching *m) {
    tsw_mpi_calls *calls = m->calls;
    tsw_comm *comm = m->job->comm;
    TSW_OWNED int64_t *starts = tsw_alloc((size_t)comm->size + 1, sizeof *starts);
    TSW_OWNED int64_t *owner = tsw_alloc(m->node_count, sizeof *owner);
    TSW_OWNED int32_t *destination = tsw_alloc(calls->rows, sizeof *destination);
    if (!starts || !owner || !destination)
        return TSW_E_MEMORY;
    TSW_TRY(tsw_comm_offsets(comm, (int64_t)m->job->model->trace.spans.rows, starts));
    for (size_t row = 0; row < calls->rows; row++) {
        owner[calls->node[row]] = comm->rank + 1;
        calls->span[row] += calls->span[row] >= 0 ? starts[comm->rank] : 0;
    }
    TSW_TRY(tsw_comm_reduce(comm, TSW_REDUCE_MAX, owner, m->node_count));
    TSW_TRY(tsw_parallel_for(m->node_count, address_node,
                             &(matcher){.m = m, .destination = destination, .owner = owner}));
    return tsw_table_route(&calls->table, m->job->model->strings, comm, destination);
}

/* Counting sort of `rows` into `order`; each key is a channel. */
static void scatter(channels *all, uint32_t first, const uint32_t *rows, const int64_t *keys,
                    size_t count, uint32_t *order) {
    for (size_t i = 0; i < count; i++)
        all->begin[keys[i] + 2]++;
    all->begin[0] = all->begin[1] = first;
    for (size_t channel = 2; channel < all->numbers.count + 2; channel++)
        all->begin[channel] += all->begin[channel - 1];
    for (size_t i = 0; i < count; i++)
        order[all->begin[keys[i] + 1]++] = rows[i];
}

static tsw_status sort_node(void *context, size_t node) {
    const matcher *work = context;
    const tsw_mpi_calls *calls = work->m->calls;
    const tsw_rows own = tsw_track_rows(calls->node, calls->rows, node);
    channels *all = &work->of_node[node];
    TSW_OWNED uint32_t *rows = tsw_alloc(own.end - own.begin, sizeof *rows);
    TSW_OWNED int64_t *keys = tsw_alloc(own.end - own.begin, sizeof *keys);
    size_t count;
    if (!rows || !keys)
        return TSW_E_MEMORY;
    memset(work->m->partner + own.begin, -1, (own.end - own.begin) * sizeof *work->m->partner);
    TSW_TRY(list_posted(work->m, own, rows, keys, &count));
    for (size_t i = 0; i < count; i++) {
        const side which = side_of(calls->type[rows[i]]);
        const int32_t peer = which == COLLECTIVES ? 0 : calls->peer[rows[i]];
        TSW_TRY(tsw_map_number(&all->numbers,
                               channel_key(which, peer, calls->communicator[rows[i]]), &keys[i]));
    }
    all->begin = tsw_alloc(all->numbers.count + 2, sizeof *all->begin);
    if (!all->begin)
        return TSW_E_MEMORY;
    scatter(all, (uint32_t)own.begin, rows, keys, count, work->m->order);
    for (size_t channel = 0; channel < all->numbers.count; channel++) {
        uint32_t *run = work->m->order + all->begin[channel];
        const size_t length = all->begin[channel + 1] - all->begin[channel];
        if (side_of(calls->type[run[0]]) == COLLECTIVES)
            continue;
        for (size_t i = 0; i < length; i++)
            keys[i] = calls->tag[run[i]];
        TSW_TRY(tsw_sort_pairs(keys, run, length));
    }
    return TSW_OK;
}

/* Both runs are sorted by tag. Returns the number of pairs. */
static int64_t pair_up(const tsw_matching *m, tsw_rows sends, tsw_rows receives) {
    const tsw_mpi_calls *calls = m->calls;
    int64_t pairs = 0;
    for (size_t s = sends.begin, r = receives.begin; s < sends.end && r < receives.end;) {
        const uint32_t send = m->order[s], receive = m->order[r];
        const int order = TSW_ORDER(calls->tag[send], calls->tag[receive]);
        if (order == 0) {
            m->partner[send] = (int32_t)receive;
            m->partner[receive] = (int32_t)send;
            pairs++;
        }
        s += order <= 0;
        r += order >= 0;
    }
    /* Where sends were lost, the pairs may be the wrong ones, which says nothing about clocks. */
    if ((size_t)pairs < receives.end - receives.begin)
        for (size_t r = receives.begin; r < receives.end; r++)
            calls->event_ns[tsw_call_end(calls, m->order[r])] = 2 * TSW_TIME_LIMIT;
    return pairs;
}

static tsw_status match_node(void *context, size_t node) {
    matcher *work = context;
    const tsw_matching *m = work->m;
    const channels *all = &work->of_node[node];
    for (size_t channel = 0; channel < all->numbers.count; channel++) {
        const tsw_rows run = {all->begin[channel], all->begin[channel + 1]};
        const tsw_mpi_calls_row call = tsw_mpi_calls_get(m->calls, m->order[run.begin]);
        if (side_of(call.type) == COLLECTIVES || !tsw_node_selected(m->job->settings, call.peer))
            continue;
        *(side_of(call.type) == SENDS ? &work->unreceived : &work->unsent) +=
            (int64_t)(run.end - run.begin);
        if (side_of(call.type) == SENDS || (size_t)call.peer >= m->node_count)
            continue;
        const channels *theirs = &work->of_node[call.peer];
        const int64_t sends =
            tsw_map_get(&theirs->numbers, channel_key(SENDS, (int32_t)node, call.communicator));
        const int64_t pairs =
            sends < 0 ? 0
                      : pair_up(m, (tsw_rows){theirs->begin[sends], theirs->begin[sends + 1]}, run);
        work->unreceived -= pairs;
        work->unsent -= pairs;
    }
    return TSW_OK;
}

static int compare_runs(const void *left, const void *right) {
    const tsw_call_run *a = left, *b = right;
    return a->communicator != b->communicator ? TSW_ORDER(a->communicator, b->communicator)
           : a->count != b->count             ? TSW_ORDER(b->count, a->count)
                                              : TSW_ORDER(a->begin, b->begin);
}

static tsw_status group_collectives(const matcher *work) {
    tsw_matching *m = work->m;
    for (size_t node = 0; node < m->node_count; node++) {
        const channels *all = &work->of_node[node];
        for (size_t channel = 0; channel < all->numbers.count; channel++) {
            const uint32_t begin = all->begin[channel], row = m->order[begin];
            if (side_of(m->calls->type[row]) == COLLECTIVES)
                TSW_TRY(TSW_PUSH(&m->runs, (tsw_call_run){m->calls->communicator[row], begin,
                                                          all->begin[channel + 1] - begin}));
        }
    }
    if (m->runs.count > 0)
        qsort(m->runs.items, m->runs.count, sizeof *m->runs.items, compare_runs);
    size_t rows = m->call_count = m->calls->rows;
    for (size_t first = 0, end = 0; first < m->runs.count; first = end) {
        const tsw_call_run *runs = m->runs.items + first;
        while (end < m->runs.count && m->runs.items[end].communicator == runs->communicator)
            end++;
        const uint32_t step = (uint32_t)(TSW_GRAIN / (end - first) + 1);
        for (uint32_t begin = 0; begin < runs->count; begin += step)
            TSW_TRY(
                TSW_PUSH(&m->blocks, (tsw_call_block){runs, end - first, begin,
                                                      (uint32_t)tsw_min(begin + step, runs->count),
                                                      rows + begin}));
        rows += runs->count;
    }
    return tsw_table_resize(&m->calls->table, rows);
}

tsw_status tsw_match_calls(tsw_matching *m, tsw_job *job) {
    tsw_trace *trace = &job->model->trace;
    m->job = job;
    m->calls = &trace->otf2_calls;
    m->node_count = (size_t)trace->nodes.node[trace->nodes.rows - 1] + 1;
    if (job->comm->size > 1)
        TSW_TRY(bring_together(m));
    TSW_SCOPED(matcher) work = {m, tsw_alloc(m->node_count, sizeof *work.of_node)};
    m->offset_ns = tsw_alloc(m->node_count, sizeof *m->offset_ns);
    m->partner = tsw_alloc(m->calls->rows, sizeof *m->partner);
    m->order = tsw_alloc(m->calls->rows, sizeof *m->order);
    if (!work.of_node || !m->offset_ns || !m->partner || !m->order)
        return TSW_E_MEMORY;
    TSW_TRY(tsw_parallel_for(m->node_count, sort_node, &work));
    TSW_TRY(tsw_parallel_for(m->node_count, match_node, &work));
    TSW_TRY(tsw_job_fault(job, &unreceived, "", work.unreceived, -1));
    TSW_TRY(tsw_job_fault(job, &unsent, "", work.unsent, -1));
    return group_collectives(&work);
}

typedef struct {
    const tsw_matching *m;
    atomic_int_least64_t incomplete;
} meetings;

/* Of the members that entered last, the lowest node counts as the last. */
static size_t meet(const tsw_matching *m, const tsw_call_block *block, uint32_t place) {
    const tsw_mpi_calls *calls = m->calls;
    int32_t last = -1, root = -1;
    int64_t last_ns = INT64_MIN;
    size_t members = 0;
    for (; members < block->run_count && place < block->runs[members].count; members++) {
        const int32_t row = (int32_t)m->order[block->runs[members].begin + place];
        const int64_t ns = calls->enter_ns[row] + m->offset_ns[calls->node[row]];
        if (ns > last_ns || (ns == last_ns && row < last)) {
            last = row;
            last_ns = ns;
        }
        if (calls->peer[row] == calls->node[row] && row > root)
            root = row;
    }
    const uint8_t type = calls->type[root < 0 ? last : root];
    const int32_t awaited = type == TSW_CALL_ONE_TO_ALL ? root : last;
    const size_t stand_in = block->first_stand_in + place - block->begin;
    if (awaited >= 0) {
        calls->node[stand_in] = calls->node[awaited];
        calls->span[stand_in] = calls->span[awaited];
        calls->enter_ns[stand_in] = calls->enter_ns[awaited];
    }
    for (size_t i = 0; i < members; i++) {
        const int32_t row = (int32_t)m->order[block->runs[i].begin + place];
        const bool waits = awaited >= 0 && calls->type[row] == type &&
                           type != TSW_CALL_OTHER_COLLECTIVE &&
                           (type != TSW_CALL_ALL_TO_ONE || row == root);
        m->partner[row] = waits ? (int32_t)stand_in : -1;
    }
    return members;
}

static tsw_status meet_block(void *context, size_t index) {
    meetings *work = context;
    const tsw_call_block *block = &work->m->blocks.items[index];
    const size_t size =
        (size_t)work->m->job->model->trace.otf2_communicators.members[block->runs->communicator];
    int64_t incomplete = 0;
    for (uint32_t place = block->begin; place < block->end; place++)
        incomplete += meet(work->m, block, place) < size;
    work->incomplete += incomplete;
    return TSW_OK;
}

tsw_status tsw_match_collectives(tsw_matching *m, int64_t *incomplete) {
    meetings work = {m};
    TSW_TRY(tsw_parallel_for(m->blocks.count, meet_block, &work));
    *incomplete = work.incomplete;
    return TSW_OK;
}

void tsw_matching_release(tsw_matching *m) {
    tsw_free(m->offset_ns);
    tsw_free(m->partner);
    tsw_free(m->order);
    tsw_free(m->runs.items);
    tsw_free(m->blocks.items);
    *m = (tsw_matching){0};
}
