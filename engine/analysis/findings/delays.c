/* /results/delays, in four steps: list the waits; find when each waiter last met its partner; find
 * the partner's excess since then (delay_excess.c); and pass the costs back along the chains of
 * waits. A chain may visit any rank, so rank 0 holds the list and does all but the third step.
 *
 * The third step reads every span several times, which would add a fifth to the time of a large
 * analysis. There the costs are passed back first, by the size of each excess alone, which the
 * waits give. Then only a sample of the excesses is found, drawn in proportion to their cost. */
#include "engine/analysis/findings/delays.h"

#include "kernels/base/map.h"
#include "kernels/base/memory.h"
#include "kernels/base/numbers.h"
#include "kernels/base/sort.h"
#include "kernels/table/exchange.h"
#include "kernels/table/range_tables.h"

#include <math.h>

TSW_DEFINE_TABLE(held_waits, TSW_HELD_WAITS, "held_waits", TSW_SPLIT, "")
TSW_DEFINE_TABLE(meetings, TSW_MEETINGS, "meetings", TSW_SPLIT, "")

/* Two processors that seldom meet would make the search quadratic. Work before this many waits
 * has long been absorbed by them. */
enum { MOST_WAITS_BACK = 64 };
/* Up to MOST_EXAMINED waits are all examined, in some 50 ms. A sample of this size gives work that
 * causes a twentieth of the waiting to within 3.5% (one standard error), and more to within less.
 */
enum { MOST_EXAMINED = 1 << 16, SAMPLE = 1 << 14 };

typedef struct {
    int64_t weight_ns; /* the partner's excess and its own waiting, which share the cost */
    int64_t passed_ns; /* the cost that later waits have passed on to this one */
    int64_t kept_ns;   /* the part of its length and of passed_ns that goes to the excess */
    int32_t unsettled; /* later waits that have yet to pass on their share; -1 once it has itself */
} cost;

typedef struct {
    tsw_model *model;
    int64_t loop_start_ns, loop_stop_ns;
    int64_t *cause_tracks; /* with several ranks, for each row of trace.waits */
    tsw_held_waits waits;
    tsw_held_waits own_waits; /* with several ranks, what `waits` was before it was gathered */
    int64_t *rank_starts;     /* of each rank's waits */
    bool sampled;
    size_t *wait_starts; /* by track */
    tsw_meetings meetings;
    tsw_excesses excesses;
    cost *costs; /* of each wait */
} analysis;

static void analysis_release(analysis *a) {
    tsw_free(a->cause_tracks);
    tsw_table_release(&a->waits.table);
    tsw_table_release(&a->own_waits.table);
    tsw_free(a->rank_starts);
    tsw_free(a->wait_starts);
    tsw_table_release(&a->meetings.table);
    tsw_table_release(&a->excesses.table);
    tsw_free(a->costs);
}

static tsw_status look_up_cause_tracks(analysis *a, tsw_comm *comm) {
    const tsw_trace *trace = &a->model->trace;
    a->cause_tracks = tsw_alloc(trace->waits.rows, sizeof *a->cause_tracks);
    TSW_OWNED int64_t *tracks = tsw_alloc(trace->spans.rows, sizeof *tracks);
    if (!a->cause_tracks || !tracks)
        return TSW_E_MEMORY;
    for (size_t i = 0; i < trace->waits.rows; i++)
        a->cause_tracks[i] = trace->waits.cause[i];
    for (size_t i = 0; i < trace->spans.rows; i++)
        tracks[i] = trace->spans.track[i];
    return tsw_links_lookup(comm, a->cause_tracks, trace->waits.rows, tracks, trace->spans.rows);
}

static tsw_status list_waits(const void *context, size_t begin, size_t end, void *part) {
    const analysis *a = context;
    const tsw_spans *spans = &a->model->trace.spans;
    const tsw_waits *waits = &a->model->trace.waits;
    TSW_TRY(tsw_table_reserve(part, end - begin));
    for (size_t i = begin; i < end; i++) {
        if (waits->pattern[i] == TSW_WAIT_EVENT)
            continue;
        tsw_held_waits_row row = {spans->track[waits->span[i]],
                                  spans->kind[waits->span[i]],
                                  waits->pattern[i],
                                  -1,
                                  waits->start_ns[i],
                                  tsw_max(waits->ready_ns[i], waits->start_ns[i]),
                                  tsw_min(waits->cause_ns[i], waits->ready_ns[i])};
        if (a->cause_tracks)
            row.partner = (int32_t)a->cause_tracks[i];
        else if (waits->cause[i] >= 0)
            row.partner = spans->track[waits->cause[i]];
        TSW_TRY(tsw_held_waits_push(part, row));
    }
    return TSW_OK;
}

static int64_t length_of(const tsw_held_waits *waits, size_t row) {
    return waits->ready_ns[row] - waits->start_ns[row];
}

/* Goes back through the waits of both, latest first. They met where one waited for the other, or
 * where both waited for one event, as in a collective. `end` is past the partner's last wait. */
static void find_meeting(const analysis *a, size_t row, size_t end) {
    const tsw_held_waits *waits = &a->waits;
    const int32_t waiter = waits->track[row], partner = waits->partner[row];
    size_t own = row, theirs = end;
    int64_t met_ns = a->model->start_ns, own_ns = length_of(waits, row), theirs_ns = 0;
    for (int steps = 1;; steps++) {
        const bool has_own = own > a->wait_starts[waiter],
                   has_theirs = theirs > a->wait_starts[partner];
        if (!has_own && !has_theirs)
            break;
        const bool own_is_later =
            !has_theirs || (has_own && waits->ready_ns[own - 1] >= waits->ready_ns[theirs - 1]);
        const size_t latest = own_is_later ? own - 1 : theirs - 1;
        const bool together = has_own && has_theirs && waits->partner[own - 1] >= 0 &&
                              waits->partner[own - 1] == waits->partner[theirs - 1] &&
                              waits->cause_ns[own - 1] == waits->cause_ns[theirs - 1];
        if (together || waits->partner[latest] == (own_is_later ? partner : waiter) ||
            steps == MOST_WAITS_BACK) {
            met_ns = waits->ready_ns[latest];
            break;
        }
        if (own_is_later)
            own_ns = tsw_add(own_ns, length_of(waits, --own));
        else
            theirs_ns = tsw_add(theirs_ns, length_of(waits, --theirs));
    }
    a->meetings.met_ns[row] = met_ns;
    a->meetings.first[row] = (int32_t)theirs;
    a->meetings.end[row] = (int32_t)end;
    a->meetings.examined[row] = !a->sampled;
    /* Both have had the same time since they met, so the one that waited less worked more. */
    if (a->sampled)
        a->costs[row].weight_ns = tsw_max(own_ns - theirs_ns, 0);
}

static tsw_status find_meetings(void *context, size_t begin, size_t end) {
    const analysis *a = context;
    const tsw_held_waits *waits = &a->waits;
    TSW_OWNED size_t *hints = tsw_alloc(a->model->trace.tracks.rows, sizeof *hints);
    if (!hints)
        return TSW_E_MEMORY;
    for (size_t row = begin; row < end; row++) {
        const int32_t partner = waits->partner[row];
        if (partner < 0 || length_of(waits, row) == 0)
            continue;
        const size_t first = a->wait_starts[partner], count = a->wait_starts[partner + 1] - first;
        find_meeting(a, row,
                     first + tsw_lower_bound_near(waits->ready_ns + first, count,
                                                  waits->cause_ns[row] + 1, &hints[partner]));
    }
    return TSW_OK;
}

static tsw_status meet(analysis *a) {
    a->wait_starts = tsw_track_starts(a->waits.track, a->waits.rows, a->model->trace.tracks.rows);
    a->costs = tsw_alloc(a->waits.rows, sizeof *a->costs);
    if (!a->wait_starts || !a->costs)
        return TSW_E_MEMORY;
    TSW_TRY(tsw_table_resize(&a->meetings.table, a->waits.rows));
    return tsw_parallel_ranges(a->waits.rows, TSW_GRAIN, find_meetings, a);
}

static tsw_status gather_waits(analysis *a, tsw_comm *comm) {
    const tsw_waits *waits = &a->model->trace.waits;
    if (comm->size > 1)
        TSW_TRY(look_up_cause_tracks(a, comm));
    TSW_TRY(tsw_table_fill_ranges(&a->waits.table, waits->rows, list_waits, a));
    a->rank_starts = tsw_alloc((size_t)comm->size + 1, sizeof *a->rank_starts);
    if (!a->rank_starts)
        return TSW_E_MEMORY;
    TSW_TRY(tsw_comm_offsets(comm, (int64_t)a->waits.rows, a->rank_starts));
    a->sampled = a->rank_starts[comm->size] > MOST_EXAMINED;
    if (comm->size > 1)
        TSW_TRY(tsw_table_append(&a->own_waits.table, &a->waits.table));
    return tsw_table_gather(&a->waits.table, a->model->strings, comm);
}

/* The meetings return to the ranks that hold the spans, and the excesses come to rank 0. */
static tsw_status examine(analysis *a, tsw_job *job) {
    if (job->comm->size == 1)
        return tsw_find_excesses(job, &a->waits, &a->meetings, 0, &a->excesses);
    TSW_LOCAL_TABLE(meetings, returned);
    TSW_TRY(tsw_table_append(&returned.table, &a->meetings.table));
    TSW_OWNED int32_t *ranks = tsw_alloc(returned.rows, sizeof *ranks);
    if (!ranks)
        return TSW_E_MEMORY;
    for (size_t row = 0; row < returned.rows; row++)
        ranks[row] = tsw_comm_owner(job->comm, a->rank_starts, (int64_t)row);
    TSW_TRY(tsw_table_route(&returned.table, a->model->strings, job->comm, ranks));
    return tsw_find_excesses(job, &a->own_waits, &returned, a->rank_starts[job->comm->rank],
                             &a->excesses);
}

/* The part of the partner's wait `theirs` that lies after the meeting of `row`. */
static int64_t waited_since_meeting(const analysis *a, size_t row, int32_t theirs) {
    return tsw_max(
        a->waits.ready_ns[theirs] - tsw_max(a->waits.start_ns[theirs], a->meetings.met_ns[row]), 0);
}

static void weigh(analysis *a) {
    for (size_t i = 0; i < a->excesses.rows; i++) {
        cost *c = &a->costs[a->excesses.wait[i]];
        c->weight_ns = tsw_add(c->weight_ns, a->excesses.time_ns[i]);
    }
    for (size_t row = 0; row < a->waits.rows; row++) {
        cost *c = &a->costs[row];
        for (int32_t theirs = a->meetings.first[row]; theirs < a->meetings.end[row]; theirs++) {
            c->weight_ns = tsw_add(c->weight_ns, waited_since_meeting(a, row, theirs));
            a->costs[theirs].unsettled++;
        }
    }
}

/* Takes the share of `weight_ns` off an amount that `left_ns` of weight have yet to share. The last
 * share takes the rest, so that rounding loses nothing. */
static int64_t take_share(int64_t *amount, int64_t weight_ns, int64_t left_ns) {
    int64_t share = *amount;
    if (weight_ns < left_ns)
        share = (int64_t)fmin((double)*amount * ((double)weight_ns / (double)left_ns),
                              (double)TSW_TIME_LIMIT);
    share = tsw_min(share, *amount);
    *amount -= share;
    return share;
}

typedef TSW_VEC(int32_t) wait_stack;

/* Passes on the share of the partner's waits, and stacks those that now have their whole cost. */
static tsw_status pass_on(analysis *a, size_t row, wait_stack *stack) {
    cost *c = &a->costs[row];
    c->unsettled = -1;
    c->kept_ns = tsw_add(a->waits.ready_ns[row] - a->waits.start_ns[row], c->passed_ns);
    int64_t left_ns = c->weight_ns;
    for (int32_t theirs = a->meetings.first[row]; theirs < a->meetings.end[row]; theirs++) {
        cost *earlier = &a->costs[theirs];
        const int64_t waited_ns = waited_since_meeting(a, row, theirs);
        if (earlier->unsettled < 0)
            continue; /* a circle, which only wrong clocks can make */
        if (waited_ns > 0)
            earlier->passed_ns =
                tsw_add(earlier->passed_ns, take_share(&c->kept_ns, waited_ns, left_ns));
        left_ns -= waited_ns;
        if (--earlier->unsettled == 0)
            TSW_TRY(TSW_PUSH(stack, theirs));
    }
    return TSW_OK;
}

/* A wait's turn comes when all that depend on it have had theirs. The second round breaks circles.
 */
static tsw_status propagate(analysis *a) {
    TSW_OWNED wait_stack stack = {0};
    for (int round = 0; round < 2; round++)
        for (size_t row = a->waits.rows; row-- > 0;) {
            if (a->costs[row].unsettled < 0 || (round == 0 && a->costs[row].unsettled > 0))
                continue;
            TSW_TRY(pass_on(a, row, &stack));
            while (stack.count > 0)
                TSW_TRY(pass_on(a, (size_t)stack.items[--stack.count], &stack));
        }
    return TSW_OK;
}

/* A large cost stands for itself. The small ones are laid end to end and cut into equal strata, and
 * the wait at one point of each stratum takes all of it. The points are scattered by a hash, or
 * they would keep step with the program's loop. */
static void draw_sample(analysis *a) {
    int64_t total_ns = 0;
    for (size_t row = 0; row < a->waits.rows; row++)
        total_ns = tsw_add(total_ns, a->costs[row].kept_ns);
    const int64_t stratum_ns = total_ns / SAMPLE + 1;
    int64_t undrawn_ns = 0, point_ns = 0; /* both from the start of the next stratum */
    cost *drawn = NULL;
    for (size_t row = 0; row < a->waits.rows; row++) {
        cost *c = &a->costs[row];
        if (c->kept_ns < stratum_ns) {
            undrawn_ns += c->kept_ns;
            c->kept_ns = 0;
        }
        while (undrawn_ns > point_ns) {
            drawn = c;
            c->kept_ns += stratum_ns;
            undrawn_ns -= stratum_ns;
            point_ns =
                (int64_t)(tsw_hash(&row, sizeof row, (uint64_t)c->kept_ns) % (uint64_t)stratum_ns);
        }
        a->meetings.examined[row] = c->kept_ns > 0;
    }
    /* The last stratum is not whole. */
    if (drawn)
        drawn->kept_ns += undrawn_ns;
}

// clang-format off
#define PATTERN_COSTS(C)                                                                       \
    C(TEXT, name, KEY, "", "") C(I32, node, KEY, "", "") C(U8, pattern, KEY, "", "")           \
    C(I64, direct_ns, SUM, "ns", "") C(I64, indirect_ns, SUM, "ns", "") C(I64, loop_ns, SUM, "ns", "")
TSW_PRIVATE_TABLE(pattern_costs, PATTERN_COSTS)
// clang-format on

/* One range's costs. */
typedef struct {
    const analysis *analysis;
    tsw_pattern_costs *table;
    tsw_numbering row_of;
} totals;

static void totals_release(totals *t) {
    tsw_numbering_release(&t->row_of);
}

static tsw_status add_row(totals *t, int32_t kind, int32_t node, uint8_t pattern) {
    const tsw_model *model = t->analysis->model;
    tsw_pattern_costs_row row = {.node = node, .pattern = pattern};
    if (kind >= 0)
        row.name = model->trace.kinds.name[kind];
    else
        TSW_TRY(tsw_intern_string(
            model->strings,
            kind == TSW_DELAY_LATE_START ? TSW_LATE_START_NAME : TSW_UNEXPLAINED_NAME, &row.name));
    return tsw_pattern_costs_push(t->table, row);
}

static tsw_status charge(totals *t, size_t wait, int32_t kind, int64_t time_ns) {
    const analysis *a = t->analysis;
    const int32_t partner = a->waits.partner[wait];
    const int32_t node = partner < 0 ? -1 : a->model->trace.tracks.node[partner];
    const int32_t key[] = {kind, node, a->waits.pattern[wait]};
    uint32_t row;
    TSW_TRY(tsw_number(&t->row_of, tsw_hash(key, sizeof key, 0), &row));
    if (row == t->table->rows)
        TSW_TRY(add_row(t, kind, node, a->waits.pattern[wait]));
    const int64_t ready_ns = a->waits.ready_ns[wait], own_ns = ready_ns - a->waits.start_ns[wait];
    if (ready_ns > a->loop_start_ns && ready_ns <= a->loop_stop_ns)
        t->table->loop_ns[row] = tsw_add(t->table->loop_ns[row], time_ns);
    const int64_t direct_ns =
        take_share(&time_ns, own_ns, tsw_add(own_ns, a->costs[wait].passed_ns));
    t->table->direct_ns[row] = tsw_add(t->table->direct_ns[row], direct_ns);
    t->table->indirect_ns[row] = tsw_add(t->table->indirect_ns[row], time_ns);
    return TSW_OK;
}

static tsw_status charge_range(const void *context, size_t begin, size_t end, void *part) {
    const analysis *a = context;
    TSW_SCOPED(totals) t = {a, part};
    size_t last = tsw_lower_bound32(a->excesses.wait, a->excesses.rows, (int32_t)begin);
    for (size_t wait = begin; wait < end; wait++) {
        const size_t first = last;
        while (last < a->excesses.rows && (size_t)a->excesses.wait[last] == wait)
            last++;
        int64_t kept_ns = a->costs[wait].kept_ns, left_ns = 0;
        for (size_t i = first; i < last; i++)
            left_ns = tsw_add(left_ns, a->excesses.time_ns[i]);
        for (size_t i = first; i < last && kept_ns > 0; i++) {
            TSW_TRY(charge(&t, wait, a->excesses.kind[i],
                           take_share(&kept_ns, a->excesses.time_ns[i], left_ns)));
            left_ns -= a->excesses.time_ns[i];
        }
        if (kept_ns > 0)
            TSW_TRY(charge(&t, wait, TSW_DELAY_UNEXPLAINED, kept_ns));
    }
    return TSW_OK;
}

/* Merging keeps the pattern of a key's first row, so the dearest goes first. */
static tsw_status store_costs(const analysis *a) {
    TSW_LOCAL_TABLE(pattern_costs, costs);
    TSW_TRY(tsw_table_fill_ranges(&costs.table, a->waits.rows, charge_range, a));
    TSW_TRY(tsw_table_reduce(&costs.table, a->model->strings, NULL));
    TSW_LOCAL_VEC(int64_t, keys);
    TSW_LOCAL_VEC(uint32_t, order);
    for (size_t row = 0; row < costs.rows; row++) {
        TSW_TRY(TSW_PUSH(&keys, -tsw_add(costs.direct_ns[row], costs.indirect_ns[row])));
        TSW_TRY(TSW_PUSH(&order, (uint32_t)row));
    }
    TSW_TRY(tsw_sort_pairs(keys.items, order.items, order.count));
    tsw_delay_costs *delays = &a->model->results.delays;
    for (size_t i = 0; i < order.count; i++) {
        const tsw_pattern_costs_row c = tsw_pattern_costs_get(&costs, order.items[i]);
        TSW_TRY(tsw_delay_costs_push(delays,
                                     (tsw_delay_costs_row){c.name, c.node, c.direct_ns,
                                                           c.indirect_ns, c.loop_ns, c.pattern}));
    }
    return tsw_table_reduce(&delays->table, a->model->strings, NULL);
}

tsw_status tsw_find_delays(tsw_job *job, int64_t loop_start_ns, int64_t loop_stop_ns) {
    tsw_model *model = job->model;
    const tsw_waits *waits = &model->trace.waits;
    int64_t any = 0;
    for (size_t i = 0; i < waits->rows && !any; i++)
        any = waits->pattern[i] != TSW_WAIT_EVENT;
    TSW_TRY(tsw_comm_reduce(job->comm, TSW_REDUCE_MAX, &any, 1));
    if (!any)
        return TSW_OK;
    TSW_SCOPED(analysis) a = {model,
                              loop_start_ns,
                              loop_stop_ns,
                              .waits = TSW_EMPTY_TABLE(held_waits),
                              .own_waits = TSW_EMPTY_TABLE(held_waits),
                              .meetings = TSW_EMPTY_TABLE(meetings),
                              .excesses = TSW_EMPTY_TABLE(excesses)};
    TSW_TRY(gather_waits(&a, job->comm));
    TSW_TRY(meet(&a));
    if (!a.sampled)
        TSW_TRY(examine(&a, job));
    weigh(&a);
    TSW_TRY(propagate(&a));
    if (a.sampled) {
        draw_sample(&a);
        TSW_TRY(examine(&a, job));
    }
    return store_costs(&a);
}
