/* MPI matches in order within each sender, receiver, communicator and tag, and the nth collective
 * of one member with the nth of the others. So each node sorts its own calls into such channels,
 * and partners are then at equal places in two sorted runs: no table is ever sorted as a whole. */
#include "engine/link/otf2/matching.h"

#include "kernels/base/map.h"
#include "kernels/base/numbers.h"
#include "kernels/base/parallel.h"
#include "kernels/base/sort.h"
#include "kernels/table/exchange.h"

#include <string.h>

static const tsw_fault_kind unreceived = {"send_without_receive", TSW_REPAIRED,
                                          "No receive was logged for a message; it counts as sent, "
                                          "and a wait for it can only be inferred"};
static const tsw_fault_kind unsent = {
    "receive_without_send", TSW_REPAIRED,
    "No send was logged for a message; it is not counted, and a wait for it cannot be seen"};

typedef enum { SENDS, RECEIVES, COLLECTIVES } side;

/* One node's calls that are matched by order. */
typedef struct {
    tsw_map numbers; /* of the channels, tags aside */
    uint32_t *begin; /* each one's place in `order`, and then the end of the last */
    uint8_t *sides;  /* by channel, since the receiver's task may be sorting a run of sends */
} channels;

typedef struct {
    tsw_matching *m;
    channels *of_node;
    int32_t *destination; /* by call, the rank on which it meets its partner */
    atomic_int_least64_t unreceived, unsent;
    atomic_bool matches_by_time, has_trees;
} matcher;

static void matcher_release(matcher *work) {
    for (size_t node = 0; work->of_node && node < work->m->node_count; node++) {
        tsw_map_release(&work->of_node[node].numbers);
        tsw_free(work->of_node[node].begin);
        tsw_free(work->of_node[node].sides);
    }
    tsw_free(work->of_node);
}

static side side_of(uint8_t type) {
    if (tsw_is_collective(type))
        return COLLECTIVES;
    return type == TSW_CALL_SEND ? SENDS : RECEIVES;
}

static uint64_t channel_key(side which, int32_t peer, int32_t communicator) {
    return (uint64_t)which << 62 | (uint64_t)peer << 31 | (uint64_t)communicator;
}

static tsw_status sort_by_posting(const tsw_mpi_calls *calls, uint32_t *rows, size_t count) {
    TSW_OWNED int64_t *keys = tsw_alloc(count, sizeof *keys);
    if (!keys)
        return TSW_E_MEMORY;
    for (size_t i = 0; i < count; i++)
        keys[i] = calls->post_ns[rows[i]];
    return tsw_sort_pairs(keys, rows, count);
}

/* Puts a node's calls that are matched by order at `rows`, as posted by all its threads. */
static tsw_status list_posted(matcher *work, tsw_rows own, uint32_t *rows, size_t *count) {
    const tsw_mpi_calls *calls = work->m->calls;
    const tsw_communicators *communicators = &work->m->job->model->trace.otf2_communicators;
    size_t listed = 0;
    bool sorted = true, by_time = false, has_trees = false;
    for (size_t row = own.begin; row < own.end; row++) {
        const uint8_t type = calls->type[row];
        const size_t communicator = (size_t)calls->communicator[row];
        has_trees |= type >= TSW_CALL_ALL_TO_ONE && type <= TSW_CALL_SCAN;
        by_time |= type >= TSW_CALL_BLIND_PROBE;
        if (type == TSW_CALL_NONE || type >= TSW_CALL_BLIND_PROBE)
            continue;
        /* MPI_COMM_SELF is one communicator in the trace, but another on each rank. */
        if (tsw_is_collective(type) && communicator < communicators->rows &&
            communicators->members[communicator] <= 1)
            continue;
        sorted &= listed == 0 || calls->post_ns[rows[listed - 1]] <= calls->post_ns[row];
        rows[listed++] = (uint32_t)row;
    }
    if (by_time)
        work->matches_by_time = true;
    if (has_trees)
        work->has_trees = true;
    *count = listed;
    return sorted ? TSW_OK : sort_by_posting(calls, rows, listed);
}

/* A message goes to its receiver's rank, the locks of a window to one rank, and collectives are
 * dealt out in turn. */
static tsw_status address_node(void *context, size_t node) {
    matcher *work = context;
    const tsw_matching *m = work->m;
    const tsw_mpi_calls *calls = m->calls;
    const tsw_comm *comm = m->job->comm;
    const tsw_rows own = tsw_track_rows(calls->node, calls->rows, node);
    TSW_OWNED uint32_t *rows = tsw_alloc(own.end - own.begin, sizeof *rows);
    TSW_SCOPED(tsw_map) last_numbers = {0};
    size_t count;
    if (!rows)
        return TSW_E_MEMORY;
    for (size_t row = own.begin; row < own.end; row++) {
        work->destination[row] = comm->rank;
        if (calls->type[row] == TSW_CALL_SEND && (size_t)calls->peer[row] < m->node_count)
            work->destination[row] = (int32_t)m->rank_of_node[calls->peer[row]];
        if (calls->type[row] >= TSW_CALL_WINDOW_LOCK)
            work->destination[row] = calls->communicator[row] % comm->size;
    }
    TSW_TRY(list_posted(work, own, rows, &count));
    for (size_t i = 0; i < count; i++) {
        if (!tsw_is_collective(calls->type[rows[i]]))
            continue;
        const int32_t communicator = calls->communicator[rows[i]];
        const int64_t number = tsw_map_get(&last_numbers, (uint64_t)communicator) + 1;
        TSW_TRY(tsw_map_set(&last_numbers, (uint64_t)communicator, number));
        work->destination[rows[i]] = (int32_t)((number + communicator) % comm->size);
    }
    return TSW_OK;
}

int64_t tsw_collective_number(const tsw_matching *m, int32_t communicator, uint32_t place) {
    const int size = m->job->comm->size;
    return (int64_t)place * size + (m->job->comm->rank + size - communicator % size) % size;
}

/* Rows arrive in order of rank, and so are still sorted by node. */
static tsw_status route_calls(tsw_matching *m) {
    tsw_mpi_calls *calls = m->calls;
    tsw_comm *comm = m->job->comm;
    TSW_OWNED int32_t *destination = tsw_alloc(calls->rows, sizeof *destination);
    if (!destination)
        return TSW_E_MEMORY;
    for (size_t row = 0; row < calls->rows; row++)
        m->rank_of_node[calls->node[row]] = comm->rank;
    TSW_TRY(tsw_comm_reduce(comm, TSW_REDUCE_MAX, m->rank_of_node, m->node_count));
    TSW_TRY(tsw_parallel_for(m->node_count, address_node,
                             &(matcher){.m = m, .destination = destination}));
    return tsw_table_route(&calls->table, m->job->model->strings, comm, destination);
}

/* A counting sort of `rows` into `order`, by their channels. */
static void scatter(channels *all, uint32_t first, const uint32_t *rows, const uint32_t *channel_of,
                    size_t count, uint32_t *order) {
    for (size_t i = 0; i < count; i++)
        all->begin[channel_of[i] + 2]++;
    all->begin[0] = all->begin[1] = first;
    for (size_t channel = 2; channel < all->numbers.count + 2; channel++)
        all->begin[channel] += all->begin[channel - 1];
    for (size_t i = 0; i < count; i++)
        order[all->begin[channel_of[i] + 1]++] = rows[i];
}

static tsw_status sort_node(void *context, size_t node) {
    matcher *work = context;
    const tsw_mpi_calls *calls = work->m->calls;
    const tsw_rows own = tsw_track_rows(calls->node, calls->rows, node);
    channels *all = &work->of_node[node];
    TSW_OWNED uint32_t *rows = tsw_alloc(own.end - own.begin, sizeof *rows);
    TSW_OWNED uint32_t *channel_of = tsw_alloc(own.end - own.begin, sizeof *channel_of);
    TSW_SCOPED(tsw_numbering) numbering = {0};
    size_t count;
    if (!rows || !channel_of)
        return TSW_E_MEMORY;
    memset(work->m->partner + own.begin, -1, (own.end - own.begin) * sizeof *work->m->partner);
    TSW_TRY(list_posted(work, own, rows, &count));
    for (size_t i = 0; i < count; i++) {
        const side which = side_of(calls->type[rows[i]]);
        const int32_t peer = which == COLLECTIVES ? 0 : calls->peer[rows[i]];
        TSW_TRY(tsw_number(&numbering, channel_key(which, peer, calls->communicator[rows[i]]),
                           &channel_of[i]));
    }
    all->numbers = numbering.map;
    numbering.map = (tsw_map){0};
    all->begin = tsw_alloc(all->numbers.count + 2, sizeof *all->begin);
    all->sides = tsw_alloc(all->numbers.count, sizeof *all->sides);
    if (!all->begin || !all->sides)
        return TSW_E_MEMORY;
    scatter(all, (uint32_t)own.begin, rows, channel_of, count, work->m->order);
    for (size_t channel = 0; channel < all->numbers.count; channel++)
        all->sides[channel] = side_of(calls->type[work->m->order[all->begin[channel]]]);
    return TSW_OK;
}

static tsw_status sort_by_tag(const tsw_matching *m, tsw_rows run) {
    TSW_OWNED int64_t *keys = tsw_alloc(run.end - run.begin, sizeof *keys);
    if (!keys)
        return TSW_E_MEMORY;
    for (size_t i = run.begin; i < run.end; i++)
        keys[i - run.begin] = m->calls->tag[m->order[i]];
    return tsw_sort_pairs(keys, m->order + run.begin, run.end - run.begin);
}

/* Most programs receive in the order sent, so the rest of both runs is sorted by tag only once two
 * tags differ. */
static tsw_status pair_up(const tsw_matching *m, tsw_rows sends, tsw_rows receives) {
    const tsw_mpi_calls *calls = m->calls;
    bool by_tag = false;
    while (sends.begin < sends.end && receives.begin < receives.end) {
        const uint32_t send = m->order[sends.begin], receive = m->order[receives.begin];
        if (calls->tag[send] == calls->tag[receive]) {
            m->partner[receive] = (int32_t)send;
            receives.begin++;
            if (calls->type[receive] != TSW_CALL_PROBE) {
                m->partner[send] = (int32_t)receive;
                sends.begin++;
            }
        } else if (!by_tag) {
            TSW_TRY(sort_by_tag(m, sends));
            TSW_TRY(sort_by_tag(m, receives));
            by_tag = true;
        } else if (calls->tag[send] < calls->tag[receive]) {
            sends.begin++;
        } else {
            receives.begin++;
        }
    }
    return TSW_OK;
}

static tsw_rows run_of(const channels *all, size_t channel) {
    return (tsw_rows){all->begin[channel], all->begin[channel + 1]};
}

static tsw_status match_node(void *context, size_t node) {
    const matcher *work = context;
    const tsw_matching *m = work->m;
    const channels *all = &work->of_node[node];
    for (size_t channel = 0; channel < all->numbers.count; channel++) {
        if (all->sides[channel] != RECEIVES)
            continue;
        const uint32_t first = m->order[all->begin[channel]];
        if ((size_t)m->calls->peer[first] >= m->node_count)
            continue;
        const channels *theirs = &work->of_node[m->calls->peer[first]];
        const int64_t sends = tsw_map_get(
            &theirs->numbers, channel_key(SENDS, (int32_t)node, m->calls->communicator[first]));
        if (sends >= 0)
            TSW_TRY(pair_up(m, run_of(theirs, (size_t)sends), run_of(all, channel)));
    }
    return TSW_OK;
}

/* Counts the messages that lack their other end. Partners that --nodes leaves out are no fault, and
 * neither is what only stands for a window's synchronisation. */
static tsw_status count_unmatched(void *context, size_t node) {
    matcher *work = context;
    const tsw_matching *m = work->m;
    const tsw_mpi_calls *calls = m->calls;
    const channels *all = &work->of_node[node];
    for (size_t channel = 0; channel < all->numbers.count; channel++) {
        const tsw_rows run = run_of(all, channel);
        const tsw_mpi_calls_row first = tsw_mpi_calls_get(calls, m->order[run.begin]);
        if (tsw_is_collective(first.type) || first.pattern == TSW_WAIT_ONE_SIDED ||
            !tsw_node_selected(m->job->settings, first.peer))
            continue;
        int64_t unmatched = 0;
        for (size_t i = run.begin; i < run.end; i++)
            unmatched += m->partner[m->order[i]] < 0 && calls->type[m->order[i]] != TSW_CALL_PROBE;
        if (first.type == TSW_CALL_SEND) {
            work->unreceived += unmatched;
            continue;
        }
        work->unsent += unmatched;
        /* Where sends were lost, the pairs may be the wrong ones, which says nothing about clocks.
         */
        for (size_t i = run.begin; unmatched > 0 && i < run.end; i++)
            calls->flags[m->order[i]] &= (uint8_t)~TSW_CALL_BINDING;
    }
    return TSW_OK;
}

static tsw_status list_runs(const matcher *work) {
    tsw_matching *m = work->m;
    for (size_t node = 0; node < m->node_count; node++) {
        const channels *all = &work->of_node[node];
        for (size_t channel = 0; channel < all->numbers.count; channel++) {
            const uint32_t begin = all->begin[channel], row = m->order[begin];
            if (all->sides[channel] == COLLECTIVES)
                TSW_TRY(TSW_PUSH(&m->runs, (tsw_call_run){m->calls->communicator[row], begin,
                                                          all->begin[channel + 1] - begin}));
        }
    }
    return TSW_OK;
}

tsw_status tsw_match_calls(tsw_matching *m, tsw_job *job) {
    tsw_trace *trace = &job->model->trace;
    m->job = job;
    m->calls = &trace->otf2_calls;
    m->node_count = (size_t)trace->nodes.node[trace->nodes.rows - 1] + 1;
    m->first_spans = tsw_alloc((size_t)job->comm->size + 1, sizeof *m->first_spans);
    m->rank_of_node = tsw_alloc(m->node_count, sizeof *m->rank_of_node);
    m->offset_ns = tsw_alloc(m->node_count, sizeof *m->offset_ns);
    if (!m->first_spans || !m->rank_of_node || !m->offset_ns)
        return TSW_E_MEMORY;
    TSW_TRY(tsw_comm_offsets(job->comm, (int64_t)trace->spans.rows, m->first_spans));
    if (job->comm->size > 1)
        TSW_TRY(route_calls(m));
    m->call_count = m->calls->rows;
    TSW_SCOPED(matcher) work = {m, tsw_alloc(m->node_count, sizeof *work.of_node)};
    m->partner = tsw_alloc(m->call_count, sizeof *m->partner);
    m->order = tsw_alloc(m->call_count, sizeof *m->order);
    if (!work.of_node || !m->partner || !m->order)
        return TSW_E_MEMORY;
    TSW_TRY(tsw_parallel_for(m->node_count, sort_node, &work));
    TSW_TRY(tsw_parallel_for(m->node_count, match_node, &work));
    TSW_TRY(tsw_parallel_for(m->node_count, count_unmatched, &work));
    m->matches_by_time = work.matches_by_time;
    m->has_trees = work.has_trees;
    m->lacks_receives = work.unreceived > 0;
    TSW_TRY(tsw_job_fault(job, &unreceived, "", work.unreceived, -1));
    TSW_TRY(tsw_job_fault(job, &unsent, "", work.unsent, -1));
    TSW_TRY(list_runs(&work));
    return tsw_group_collectives(m);
}

void tsw_matching_release(tsw_matching *m) {
    tsw_free(m->first_spans);
    tsw_free(m->rank_of_node);
    tsw_free(m->offset_ns);
    tsw_free(m->partner);
    tsw_free(m->order);
    tsw_free(m->runs.items);
    tsw_free(m->blocks.items);
    *m = (tsw_matching){0};
}
