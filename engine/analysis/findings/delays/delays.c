/* /results/delays: lists the waits; passes their costs back along the chains of waits (chains.c);
 * and charges what stays at each to the partner's excess (excess.c). A chain may visit any rank, so
 * rank 0 holds the list, and the others only find excesses.
 *
 * To find every excess reads each span several times, which would add half to the time of a large
 * analysis. There, only a sample of the costs is followed, and only their excesses are found. */
#include "engine/analysis/findings/delays/delays.h"

#include "engine/analysis/findings/delays/steps.h"
#include "kernels/base/map.h"
#include "kernels/base/memory.h"
#include "kernels/base/numbers.h"
#include "kernels/base/sort.h"
#include "kernels/table/exchange.h"

TSW_DEFINE_TABLE(held_waits, TSW_HELD_WAITS, "held_waits", TSW_SPLIT, "")

// clang-format off
#define PATTERN_COSTS(C)                                                                       \
    C(TEXT, name, KEY, "", "") C(I32, node, KEY, "", "") C(U8, pattern, KEY, "", "")           \
    C(I64, direct_ns, SUM, "ns", "") C(I64, indirect_ns, SUM, "ns", "") C(I64, loop_ns, SUM, "ns", "")
TSW_PRIVATE_TABLE(pattern_costs, PATTERN_COSTS)
// clang-format on

enum { MOST_EXAMINED = 1 << 15 }; /* up to here, a sample would save little */

typedef struct {
    tsw_model *model;
    int64_t loop_start_ns, loop_stop_ns;
    tsw_held_waits waits;     /* of all ranks, on rank 0 */
    tsw_held_waits own_waits; /* with several ranks, this one's */
    tsw_wait_charges charges;
    tsw_excesses excesses;
    tsw_pattern_costs costs;
    tsw_numbering cost_of_key;
    int64_t *cause_tracks; /* with several ranks, for each row of trace.waits */
    int64_t *rank_starts;  /* of each rank's waits */
    size_t *track_starts;  /* of `waits` */
} analysis;

static void analysis_release(analysis *a) {
    tsw_table_release(&a->waits.table);
    tsw_table_release(&a->own_waits.table);
    tsw_table_release(&a->charges.table);
    tsw_table_release(&a->excesses.table);
    tsw_table_release(&a->costs.table);
    tsw_numbering_release(&a->cost_of_key);
    tsw_free(a->cause_tracks);
    tsw_free(a->rank_starts);
    tsw_free(a->track_starts);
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

static tsw_status list_waits(void *context, size_t begin, size_t end) {
    enum { AHEAD = 16 }; /* causes lie anywhere among the spans */
    const analysis *a = context;
    const tsw_spans *spans = &a->model->trace.spans;
    const tsw_waits *waits = &a->model->trace.waits;
    const tsw_held_waits held = a->waits;
    for (size_t i = begin; i < end; i++) {
        held.track[i] = spans->track[waits->span[i]];
        held.kind[i] = spans->kind[waits->span[i]];
        held.pattern[i] = waits->pattern[i];
        held.start_ns[i] = held.ready_ns[i] = waits->start_ns[i];
        held.partner[i] = -1;
        if (waits->pattern[i] == TSW_WAIT_EVENT)
            continue;
        held.ready_ns[i] = tsw_max(waits->ready_ns[i], waits->start_ns[i]);
        held.cause_ns[i] = tsw_min(waits->cause_ns[i], held.ready_ns[i]);
        if (a->cause_tracks) {
            held.partner[i] = (int32_t)a->cause_tracks[i];
        } else if (waits->cause[i] >= 0) {
            __builtin_prefetch(
                &spans->track[tsw_max(waits->cause[i + AHEAD < end ? i + AHEAD : i], 0)]);
            held.partner[i] = spans->track[waits->cause[i]];
        }
    }
    return TSW_OK;
}

static tsw_status gather_waits(analysis *a, tsw_comm *comm) {
    const tsw_trace *trace = &a->model->trace;
    if (comm->size > 1)
        TSW_TRY(look_up_cause_tracks(a, comm));
    TSW_TRY(tsw_table_resize(&a->waits.table, trace->waits.rows));
    TSW_TRY(tsw_parallel_ranges(trace->waits.rows, TSW_GRAIN, list_waits, a));
    if (comm->size > 1)
        TSW_TRY(tsw_table_append(&a->own_waits.table, &a->waits.table));
    TSW_TRY(tsw_table_gather(&a->waits.table, a->model->strings, comm));
    a->rank_starts = tsw_alloc((size_t)comm->size + 1, sizeof *a->rank_starts);
    a->track_starts = tsw_track_starts(a->waits.track, a->waits.rows, trace->tracks.rows);
    if (!a->rank_starts || !a->track_starts)
        return TSW_E_MEMORY;
    return tsw_comm_offsets(comm, (int64_t)trace->waits.rows, a->rank_starts);
}

/* The wanted waits go to the ranks that hold their spans, and their excesses come to rank 0. */
static tsw_status examine(analysis *a, tsw_job *job, const tsw_wait_charges *wanted) {
    TSW_LOCAL_TABLE(wait_charges, own);
    TSW_TRY(tsw_table_append(&own.table, &wanted->table));
    TSW_OWNED int32_t *ranks = tsw_alloc(own.rows, sizeof *ranks);
    if (!ranks)
        return TSW_E_MEMORY;
    for (size_t row = 0; row < own.rows; row++)
        ranks[row] = tsw_comm_owner(job->comm, a->rank_starts, own.wait[row]);
    TSW_TRY(tsw_table_route(&own.table, a->model->strings, job->comm, ranks));
    return tsw_find_excesses(job, job->comm->size > 1 ? &a->own_waits : &a->waits,
                             a->rank_starts[job->comm->rank], &own, &a->excesses);
}

static tsw_status examine_all(analysis *a, tsw_job *job, const tsw_wait_list *list) {
    TSW_LOCAL_TABLE(wait_charges, all);
    for (size_t wait = 0; wait < a->waits.rows; wait++)
        if (tsw_wait_length(&a->waits, wait) > 0)
            TSW_TRY(tsw_wait_charges_push(
                &all, (tsw_wait_charges_row){(int32_t)wait, tsw_find_meeting(list, wait).met_ns}));
    return examine(a, job, &all);
}

static tsw_status add_cost_row(analysis *a, int32_t kind, int32_t node, uint8_t pattern) {
    tsw_pattern_costs_row row = {.node = node, .pattern = pattern};
    if (kind >= 0)
        row.name = a->model->trace.kinds.name[kind];
    else
        TSW_TRY(tsw_intern_string(
            a->model->strings,
            kind == TSW_DELAY_LATE_START ? TSW_LATE_START_NAME : TSW_UNEXPLAINED_NAME, &row.name));
    return tsw_pattern_costs_push(&a->costs, row);
}

/* Moves the share of `weight_ns` from a wait's charge to a kind of work on the partner's node. */
static tsw_status charge(analysis *a, tsw_wait_charges_row *left, int32_t kind, int64_t weight_ns,
                         int64_t left_ns) {
    const tsw_held_waits_row wait = tsw_held_waits_get(&a->waits, (size_t)left->wait);
    const int32_t node = wait.partner < 0 ? -1 : a->model->trace.tracks.node[wait.partner];
    const int64_t direct_ns = tsw_take_share(&left->direct_ns, weight_ns, left_ns);
    const int64_t indirect_ns = tsw_take_share(&left->indirect_ns, weight_ns, left_ns);
    if (direct_ns == 0 && indirect_ns == 0)
        return TSW_OK;
    const int32_t key[] = {kind, node, wait.pattern};
    uint32_t row;
    TSW_TRY(tsw_number(&a->cost_of_key, tsw_hash(key, sizeof key, 0), &row));
    if (row == a->costs.rows)
        TSW_TRY(add_cost_row(a, kind, node, wait.pattern));
    a->costs.direct_ns[row] = tsw_add(a->costs.direct_ns[row], direct_ns);
    a->costs.indirect_ns[row] = tsw_add(a->costs.indirect_ns[row], indirect_ns);
    if (wait.ready_ns > a->loop_start_ns && wait.ready_ns <= a->loop_stop_ns)
        a->costs.loop_ns[row] = tsw_add(a->costs.loop_ns[row], tsw_add(direct_ns, indirect_ns));
    return TSW_OK;
}

static tsw_status charge_excesses(analysis *a) {
    const tsw_excesses *excesses = &a->excesses;
    for (size_t row = 0; row < a->charges.rows; row++) {
        tsw_wait_charges_row left = tsw_wait_charges_get(&a->charges, row);
        const tsw_rows own = tsw_track_rows(excesses->wait, excesses->rows, (size_t)left.wait);
        int64_t left_ns = 0;
        for (size_t i = own.begin; i < own.end; i++)
            left_ns = tsw_add(left_ns, excesses->time_ns[i]);
        for (size_t i = own.begin; i < own.end; i++) {
            TSW_TRY(charge(a, &left, excesses->kind[i], excesses->time_ns[i], left_ns));
            left_ns -= excesses->time_ns[i];
        }
        TSW_TRY(charge(a, &left, TSW_DELAY_UNEXPLAINED, 1, 1));
    }
    return tsw_table_reduce(&a->costs.table, a->model->strings, NULL);
}

/* Merging keeps the pattern of a key's first row, so the dearest goes first. */
static tsw_status store_costs(const analysis *a) {
    TSW_LOCAL_VEC(int64_t, keys);
    TSW_LOCAL_VEC(uint32_t, order);
    for (size_t row = 0; row < a->costs.rows; row++) {
        TSW_TRY(TSW_PUSH(&keys, -tsw_add(a->costs.direct_ns[row], a->costs.indirect_ns[row])));
        TSW_TRY(TSW_PUSH(&order, (uint32_t)row));
    }
    TSW_TRY(tsw_sort_pairs(keys.items, order.items, order.count));
    tsw_delay_costs *delays = &a->model->results.delays;
    for (size_t i = 0; i < order.count; i++) {
        const tsw_pattern_costs_row c = tsw_pattern_costs_get(&a->costs, order.items[i]);
        TSW_TRY(tsw_delay_costs_push(delays,
                                     (tsw_delay_costs_row){c.name, c.node, c.direct_ns,
                                                           c.indirect_ns, c.loop_ns, c.pattern}));
    }
    return tsw_table_reduce(&delays->table, a->model->strings, NULL);
}

tsw_status tsw_find_delays(tsw_job *job, int64_t loop_start_ns, int64_t loop_stop_ns) {
    tsw_model *model = job->model;
    int64_t any = 0;
    for (size_t i = 0; i < model->trace.waits.rows && !any; i++)
        any = model->trace.waits.pattern[i] != TSW_WAIT_EVENT;
    TSW_TRY(tsw_comm_reduce(job->comm, TSW_REDUCE_MAX, &any, 1));
    if (!any)
        return TSW_OK;
    TSW_SCOPED(analysis) a = {model,
                              loop_start_ns,
                              loop_stop_ns,
                              TSW_EMPTY_TABLE(held_waits),
                              TSW_EMPTY_TABLE(held_waits),
                              TSW_EMPTY_TABLE(wait_charges),
                              TSW_EMPTY_TABLE(excesses),
                              TSW_EMPTY_TABLE(pattern_costs)};
    TSW_TRY(gather_waits(&a, job->comm));
    const tsw_wait_list list = {&a.waits, a.track_starts, model->start_ns};
    if (a.rank_starts[job->comm->size] <= MOST_EXAMINED) {
        TSW_TRY(examine_all(&a, job, &list));
        TSW_TRY(tsw_pass_costs_back(&list, &a.excesses, &a.charges));
    } else {
        TSW_TRY(tsw_pass_costs_back(&list, NULL, &a.charges));
        TSW_TRY(examine(&a, job, &a.charges));
    }
    TSW_TRY(charge_excesses(&a));
    return store_costs(&a);
}
