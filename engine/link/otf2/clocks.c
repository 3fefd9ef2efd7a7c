/* Clock offsets for MPI traces. That nothing ends before its cause only bounds each offset, and the
 * bounds are far apart for a rank that always waits. So clocks that are plainly unsynchronised are
 * first set by when their ranks leave barriers, and the bounds then correct that. */
#include "engine/link/otf2/matching.h"
#include "io/otf2/otf2.h"
#include "kernels/base/map.h"
#include "kernels/base/numbers.h"
#include "kernels/base/parallel.h"
#include "kernels/clock/skew.h"
#include "kernels/table/exchange.h"

#include <string.h>

static const tsw_fault_kind skewed = {
    "clock_skew", TSW_NOTE,
    "Messages or collectives ended before they began elsewhere; each node's times were shifted by "
    "offset_ns in /trace/nodes"};
static const tsw_fault_kind early = {
    "received_before_sent", TSW_NOTE,
    "Messages or collectives still end before they begin elsewhere, since clocks drift or were not "
    "corrected; their waits end with the call"};
static const tsw_fault_kind incomplete = {
    "collective_member_missing", TSW_REPAIRED,
    "A collective was not logged by every member; waits were measured among the others"};

/* Below this, clocks were synchronised already, and better than barriers could do it. */
enum { UNSYNCHRONISED_NS = 100000 };
/* Shifting changes who is last in a collective, which can bring new bounds to light. */
enum { MOST_ROUNDS = 8 };

// clang-format off
#define DELAYS(C)                                                                              \
    C(I32, source, KEY, "", "") C(I32, target, KEY, "", "") C(I64, delay_ns, MIN, "ns", "")
TSW_PRIVATE_TABLE(delays, DELAYS)
#define EXITS(C)                                                                               \
    C(I32, source, KEY, "", "") C(I32, target, KEY, "", "") C(I64, later_ns, KEY, "ns", "")
TSW_PRIVATE_TABLE(exits, EXITS)
// clang-format on

/* The time, as recorded, from when a call's partner acted to when the call ended; INT64_MAX if the
 * one need not precede the other. */
static inline int64_t recorded_delay(const tsw_matching *m, size_t row) {
    if (!(m->calls->flags[row] & TSW_CALL_BINDING) || m->partner[row] < 0)
        return INT64_MAX;
    return m->calls->leave_ns[row] - m->calls->post_ns[m->partner[row]];
}

typedef struct {
    int64_t violations; /* calls that end before their partners act */
    int64_t worst_ns;   /* by how much, at most */
    int64_t incomplete; /* collectives that lack a member */
} clock_check;

typedef struct {
    const tsw_matching *m;
    clock_check *checks; /* by range of calls */
    tsw_delays *parts;   /* by node */
} delay_scan;

static tsw_status check_range(void *context, size_t begin, size_t end) {
    const delay_scan *s = context;
    const tsw_matching *m = s->m;
    const int32_t *nodes = m->calls->node;
    clock_check found = {0};
    for (size_t row = begin; row < end; row++) {
        const int64_t recorded = recorded_delay(m, row);
        if (recorded == INT64_MAX)
            continue;
        const int64_t delay =
            recorded + m->offset_ns[nodes[row]] - m->offset_ns[nodes[m->partner[row]]];
        found.violations += delay < 0;
        found.worst_ns = tsw_max(found.worst_ns, -delay);
    }
    s->checks[begin / TSW_GRAIN] = found;
    return TSW_OK;
}

static tsw_status check(tsw_matching *m, clock_check *found) {
    const size_t ranges = m->call_count / TSW_GRAIN + 1;
    TSW_OWNED clock_check *checks = tsw_alloc(ranges, sizeof *checks);
    if (!checks)
        return TSW_E_MEMORY;
    *found = (clock_check){0};
    TSW_TRY(tsw_match_collectives(m, &found->incomplete));
    TSW_TRY(tsw_parallel_ranges(m->call_count, TSW_GRAIN, check_range, &(delay_scan){m, checks}));
    for (size_t i = 0; i < ranges; i++) {
        found->violations += checks[i].violations;
        found->worst_ns = tsw_max(found->worst_ns, checks[i].worst_ns);
    }
    int64_t sums[] = {found->violations, found->incomplete};
    TSW_TRY(tsw_comm_reduce(m->job->comm, TSW_REDUCE_SUM, sums, TSW_COUNT(sums)));
    found->violations = sums[0];
    found->incomplete = sums[1];
    return tsw_comm_reduce(m->job->comm, TSW_REDUCE_MAX, &found->worst_ns, 1);
}

static tsw_status bound_node(void *context, size_t node) {
    const delay_scan *s = context;
    const tsw_mpi_calls *calls = s->m->calls;
    const tsw_rows own = tsw_track_rows(calls->node, s->m->call_count, node);
    tsw_delays *part = &s->parts[node];
    TSW_SCOPED(tsw_map) sources = {0};
    for (size_t row = own.begin; row < own.end; row++) {
        const int64_t delay = recorded_delay(s->m, row);
        if (delay == INT64_MAX)
            continue;
        const int32_t source = calls->node[s->m->partner[row]];
        int64_t at;
        TSW_TRY(tsw_map_number(&sources, (uint64_t)source, &at));
        if ((size_t)at == part->rows)
            TSW_TRY(tsw_delays_push(part, (tsw_delays_row){source, (int32_t)node, delay}));
        part->delay_ns[at] = tsw_min(part->delay_ns[at], delay);
    }
    return TSW_OK;
}

/* Adds the least delay between each pair of nodes to `delays`, on every rank. */
static tsw_status add_delays(const tsw_matching *m, tsw_delays *delays) {
    tsw_strings *strings = m->job->model->strings;
    TSW_OWNED tsw_delays *parts = tsw_alloc(m->node_count, sizeof *parts);
    TSW_LOCAL_TABLE(delays, found);
    if (!parts)
        return TSW_E_MEMORY;
    for (size_t node = 0; node < m->node_count; node++)
        parts[node] = TSW_EMPTY_TABLE(delays);
    tsw_status status =
        tsw_parallel_for(m->node_count, bound_node, &(delay_scan){m, .parts = parts});
    for (size_t node = 0; node < m->node_count; node++) {
        status = status ? status : tsw_table_append(&found.table, &parts[node].table);
        tsw_table_release(&parts[node].table);
    }
    TSW_TRY(status);
    TSW_TRY(tsw_table_unify(&found.table, strings, m->job->comm, NULL));
    TSW_TRY(tsw_table_append(&delays->table, &found.table));
    return tsw_table_reduce(&delays->table, strings, NULL);
}

/* Sets the offsets to `base` plus the least that satisfies the delays; the smallest becomes 0. */
static tsw_status solve(const tsw_matching *m, const tsw_delays *delays, const int64_t *base) {
    TSW_OWNED tsw_skew_bound *bounds = tsw_alloc(delays->rows, sizeof *bounds);
    if (!bounds)
        return TSW_E_MEMORY;
    for (size_t i = 0; i < delays->rows; i++) {
        const tsw_delays_row row = tsw_delays_get(delays, i);
        bounds[i] = (tsw_skew_bound){row.source, row.target,
                                     row.delay_ns + base[row.target] - base[row.source]};
    }
    size_t unresolved;
    TSW_TRY(tsw_skew_estimate(bounds, delays->rows, m->node_count, m->offset_ns, &unresolved));
    const tsw_nodes *nodes = &m->job->model->trace.nodes;
    int64_t least = INT64_MAX;
    for (size_t i = 0; i < nodes->rows; i++)
        least = tsw_min(least, m->offset_ns[nodes->node[i]] + base[nodes->node[i]]);
    for (size_t node = 0; node < m->node_count; node++)
        m->offset_ns[node] =
            tsw_clamp(m->offset_ns[node] + base[node] - least, 0, TSW_TIME_LIMIT / 2);
    return TSW_OK;
}

/* The first 16 collectives, and then 8 in each doubling of their number: enough for a median, and
 * few enough to send to every rank. */
static bool is_sampled(int64_t number) {
    while (number >= 16 && number % 2 == 0)
        number /= 2;
    return number < 16;
}

/* How much later than the lowest node each other member left a blocking collective. */
static tsw_status sample_exits(const tsw_matching *m, const tsw_call_block *block, uint32_t place,
                               tsw_exits *exits) {
    const tsw_mpi_calls *calls = m->calls;
    uint32_t first = UINT32_MAX;
    size_t members = 0;
    for (; members < block->run_count && place < block->runs[members].count; members++)
        first = (uint32_t)tsw_min(first, m->order[block->runs[members].begin + place]);
    for (size_t i = 0; i < members; i++) {
        const uint32_t row = m->order[block->runs[i].begin + place];
        if (row != first && calls->type[row] == TSW_CALL_ALL_TO_ALL &&
            calls->flags[row] & TSW_CALL_BINDING && calls->post_ns[row] == calls->enter_ns[row])
            TSW_TRY(tsw_exits_push(exits,
                                   (tsw_exits_row){calls->node[first], calls->node[row],
                                                   calls->leave_ns[row] - calls->leave_ns[first]}));
    }
    return TSW_OK;
}

/* Bounds in both directions that make each pair leave together, by the median. */
static tsw_status align_exits(const tsw_matching *m, int64_t *base) {
    tsw_strings *strings = m->job->model->strings;
    TSW_LOCAL_TABLE(exits, exits);
    TSW_LOCAL_TABLE(delays, medians);
    for (size_t i = 0; i < m->blocks.count; i++) {
        const tsw_call_block *block = &m->blocks.items[i];
        for (uint32_t place = block->begin; place < block->end; place++)
            if (is_sampled(tsw_collective_number(m, block->runs->communicator, place)))
                TSW_TRY(sample_exits(m, block, place, &exits));
    }
    TSW_TRY(tsw_table_allgather(&exits.table, strings, m->job->comm));
    TSW_TRY(tsw_table_sort(&exits.table, strings));
    for (size_t first = 0, end = 0; first < exits.rows; first = end) {
        const int32_t source = exits.source[first], target = exits.target[first];
        while (end < exits.rows && exits.source[end] == source && exits.target[end] == target)
            end++;
        const int64_t median = exits.later_ns[(first + end) / 2];
        TSW_TRY(tsw_delays_push(&medians, (tsw_delays_row){source, target, median}));
        TSW_TRY(tsw_delays_push(&medians, (tsw_delays_row){target, source, -median}));
    }
    TSW_TRY(solve(m, &medians, base));
    memcpy(base, m->offset_ns, m->node_count * sizeof *base);
    return TSW_OK;
}

typedef struct {
    int64_t *offset_ns;
    int64_t violations;
} attempt;

static tsw_status try_offsets(tsw_matching *m, attempt *best, clock_check *found) {
    TSW_TRY(check(m, found));
    if (found->violations < best->violations) {
        best->violations = found->violations;
        memcpy(best->offset_ns, m->offset_ns, m->node_count * sizeof *m->offset_ns);
    }
    return TSW_OK;
}

/* One wrong timestamp can ask for a shift that breaks everything else, so of all the attempts, no
 * shift included, the one with the fewest violations stands. */
static tsw_status estimate(tsw_matching *m, clock_check *found) {
    TSW_OWNED int64_t *base = tsw_alloc(m->node_count, sizeof *base);
    TSW_OWNED int64_t *kept = tsw_alloc(m->node_count, sizeof *kept);
    TSW_LOCAL_TABLE(delays, delays);
    attempt best = {kept, found->violations};
    if (!base || !kept)
        return TSW_E_MEMORY;
    if (found->worst_ns > UNSYNCHRONISED_NS) {
        TSW_TRY(align_exits(m, base));
        TSW_TRY(try_offsets(m, &best, found));
    }
    for (int round = 0; round < MOST_ROUNDS && found->violations > 0; round++) {
        const int64_t before = found->violations;
        TSW_TRY(add_delays(m, &delays));
        TSW_TRY(solve(m, &delays, base));
        TSW_TRY(try_offsets(m, &best, found));
        if (round > 0 && found->violations == before)
            break;
    }
    memcpy(m->offset_ns, kept, m->node_count * sizeof *kept);
    return found->violations == 0 ? TSW_OK : check(m, found);
}

static tsw_status shift_spans(void *context, size_t begin, size_t end) {
    const tsw_matching *m = context;
    const tsw_trace *trace = &m->job->model->trace;
    for (size_t row = begin; row < end; row++) {
        const int64_t offset = m->offset_ns[trace->tracks.node[trace->spans.track[row]]];
        trace->spans.start_ns[row] += offset;
        trace->spans.stop_ns[row] += offset;
    }
    return TSW_OK;
}

static tsw_status shift(tsw_matching *m) {
    tsw_trace *trace = &m->job->model->trace;
    for (size_t i = 0; i < trace->nodes.rows; i++) {
        trace->nodes.offset_ns[i] = m->offset_ns[trace->nodes.node[i]];
        trace->nodes.known_until_ns[i] += trace->nodes.complete[i] ? 0 : trace->nodes.offset_ns[i];
    }
    for (size_t i = 0; i < trace->otf2_extents.rows; i++) {
        trace->otf2_extents.start_ns[i] += m->offset_ns[trace->otf2_extents.node[i]];
        trace->otf2_extents.stop_ns[i] += m->offset_ns[trace->otf2_extents.node[i]];
    }
    tsw_otf2_shift_side_tables(trace);
    TSW_TRY(tsw_parallel_ranges(trace->spans.rows, TSW_GRAIN, shift_spans, m));
    return tsw_otf2_bound_run(m->job);
}

tsw_status tsw_align_clocks(tsw_matching *m) {
    tsw_job *job = m->job;
    clock_check found;
    TSW_TRY(check(m, &found));
    const int64_t recorded = found.violations;
    if (recorded > 0 && !job->settings->keep_clocks)
        TSW_TRY(estimate(m, &found));
    if (found.violations < recorded)
        TSW_TRY(shift(m));
    if (job->comm->rank > 0)
        return TSW_OK;
    int64_t largest_ns = 0;
    for (size_t i = 0; i < job->model->trace.nodes.rows; i++)
        largest_ns = tsw_max(largest_ns, job->model->trace.nodes.offset_ns[i]);
    TSW_TRY(tsw_job_fault_effect(job, &skewed, "", recorded - found.violations, -1, largest_ns));
    TSW_TRY(tsw_job_fault_effect(job, &early, "", found.violations, -1, found.worst_ns));
    return tsw_job_fault(job, &incomplete, "",
                         job->settings->node_range_count ? 0 : found.incomplete, -1);
}
