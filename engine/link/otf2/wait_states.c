/* Fills trace.waits for an MPI or threaded run. A call waits from when it is entered until its
 * partner is, or until it is left if that comes first. */
#include "engine/link/otf2/matching.h"
#include "engine/link/otf2/otf2.h"
#include "engine/link/otf2/thread_waits.h"
#include "kernels/base/numbers.h"
#include "kernels/base/parallel.h"
#include "kernels/base/sort.h"
#include "kernels/table/exchange.h"

typedef struct {
    const tsw_matching *m;
    const int64_t *starts; /* of each rank's spans */
    size_t *firsts;        /* of each range's waits */
    int32_t *owners;       /* of each wait; NULL while they are being counted */
} extraction;

static const uint8_t patterns[] = {
    [TSW_CALL_SEND] = TSW_WAIT_LATE_RECEIVER,      [TSW_CALL_ISEND] = TSW_WAIT_LATE_RECEIVER,
    [TSW_CALL_RECEIVE] = TSW_WAIT_LATE_SENDER,     [TSW_CALL_ALL_TO_ALL] = TSW_WAIT_COLLECTIVE,
    [TSW_CALL_ALL_TO_ONE] = TSW_WAIT_EARLY_REDUCE, [TSW_CALL_ONE_TO_ALL] = TSW_WAIT_LATE_BROADCAST};

static void store_wait(const extraction *e, size_t at, size_t row, int64_t start, int64_t ready,
                       bool caused) {
    const tsw_mpi_calls *calls = e->m->calls;
    const tsw_waits *waits = &e->m->job->model->trace.waits;
    const int64_t span = calls->span[tsw_call_end(calls, row)];
    const int64_t cause = caused ? calls->span[e->m->partner[row]] : -1;
    e->owners[at] = tsw_comm_owner(e->m->job->comm, e->starts, span);
    waits->span[at] = (int32_t)(span - e->starts[e->owners[at]]);
    waits->pattern[at] = patterns[calls->type[row]];
    waits->start_ns[at] = start;
    waits->ready_ns[at] = waits->stop_ns[at] = ready;
    waits->cause_kind[at] = cause < 0 ? TSW_LINK_UNKNOWN : TSW_LINK_ISSUED;
    waits->cause[at] = cause;
    waits->cause_ns[at] = cause < 0 ? 0 : ready;
}

static tsw_status extract_range(void *context, size_t begin, size_t end) {
    const extraction *e = context;
    const tsw_mpi_calls *calls = e->m->calls;
    const int64_t *offset_ns = e->m->offset_ns;
    size_t at = e->firsts[begin / TSW_GRAIN];
    for (size_t row = begin; row < end; row++) {
        const int32_t partner = e->m->partner[row];
        if (partner < 0)
            continue;
        const size_t last = tsw_call_end(calls, row);
        const int64_t start = calls->enter_ns[last] + offset_ns[calls->node[row]];
        const int64_t leave = calls->leave_ns[last] + offset_ns[calls->node[row]];
        const int64_t arrival = calls->enter_ns[partner] + offset_ns[calls->node[partner]];
        /* A send that returns before its receive is posted was buffered, and did not wait. */
        const bool buffered =
            calls->type[row] < TSW_CALL_RECEIVE &&
            (arrival >= leave || (calls->type[row] == TSW_CALL_ISEND && last == row));
        if (arrival <= start || leave <= start || buffered)
            continue;
        if (e->owners)
            store_wait(e, at, row, start, tsw_min(arrival, leave), arrival <= leave);
        at++;
    }
    if (!e->owners)
        e->firsts[begin / TSW_GRAIN] = at;
    return TSW_OK;
}

/* Finds the calls' waits, and sends each to the rank that holds its span. */
static tsw_status extract(const tsw_matching *m, const int64_t *starts) {
    tsw_model *model = m->job->model;
    const size_t ranges = m->call_count / TSW_GRAIN + 1;
    TSW_OWNED size_t *firsts = tsw_alloc(ranges, sizeof *firsts);
    if (!firsts)
        return TSW_E_MEMORY;
    extraction e = {m, starts, firsts, NULL};
    TSW_TRY(tsw_parallel_ranges(m->call_count, TSW_GRAIN, extract_range, &e));
    size_t total = 0;
    for (size_t i = 0; i < ranges; i++) {
        total += firsts[i];
        firsts[i] = total - firsts[i];
    }
    TSW_OWNED int32_t *owners = e.owners = tsw_alloc(total, sizeof *owners);
    if (!owners)
        return TSW_E_MEMORY;
    TSW_TRY(tsw_table_resize(&model->trace.waits.table, total));
    TSW_TRY(tsw_parallel_ranges(m->call_count, TSW_GRAIN, extract_range, &e));
    tsw_table_release(&m->calls->table);
    return tsw_table_route(&model->trace.waits.table, model->strings, m->job->comm, owners);
}

typedef struct {
    const tsw_waits *waits;
    uint32_t *order;
    const size_t *begins; /* of each track's stretch of `order` */
    size_t *kept;         /* by track */
} placement;

/* Of the waits in one call, a late sender counts first, and of several of those the latest. */
static int compare_waits(const void *context, uint32_t left, uint32_t right) {
    const tsw_waits_row a = tsw_waits_get(context, left), b = tsw_waits_get(context, right);
    const int64_t keys[][2] = {{a.start_ns, b.start_ns},
                               {a.ready_ns > a.start_ns, b.ready_ns > b.start_ns},
                               {a.span, b.span},
                               {a.pattern, b.pattern},
                               {b.ready_ns, a.ready_ns}};
    for (size_t i = 0; i < TSW_COUNT(keys); i++)
        if (keys[i][0] != keys[i][1])
            return TSW_ORDER(keys[i][0], keys[i][1]);
    return TSW_ORDER((uint64_t)a.cause, (uint64_t)b.cause);
}

static tsw_status sort_track(const tsw_waits *waits, uint32_t *order, size_t count) {
    TSW_OWNED int64_t *keys = tsw_alloc(count, sizeof *keys);
    if (!keys)
        return TSW_E_MEMORY;
    for (size_t i = 0; i < count; i++)
        keys[i] = waits->start_ns[order[i]];
    TSW_TRY(tsw_sort_pairs(keys, order, count));
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && keys[end] == keys[first])
            end++;
        if (end - first > 1)
            TSW_TRY(tsw_sort_order(order + first, end - first, compare_waits, waits));
    }
    return TSW_OK;
}

/* A location waits for one thing at a time, so each wait keeps only what earlier ones leave. */
static tsw_status place_track(void *context, size_t track) {
    const placement *p = context;
    const tsw_waits *waits = p->waits;
    uint32_t *order = p->order + p->begins[track];
    const size_t count = p->begins[track + 1] - p->begins[track];
    TSW_TRY(sort_track(waits, order, count));
    int64_t free_from = INT64_MIN;
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        const uint32_t row = order[i];
        if (waits->start_ns[row] < free_from && waits->ready_ns[row] <= free_from)
            continue;
        waits->start_ns[row] = tsw_max(waits->start_ns[row], free_from);
        free_from = waits->ready_ns[row];
        order[kept++] = row;
    }
    p->kept[track] = kept;
    return TSW_OK;
}

static tsw_status place(tsw_trace *trace) {
    tsw_waits *waits = &trace->waits;
    const size_t tracks = trace->tracks.rows;
    TSW_OWNED size_t *begins = tsw_alloc(tracks + 2, sizeof *begins);
    TSW_OWNED size_t *kept = tsw_alloc(tracks, sizeof *kept);
    TSW_OWNED uint32_t *order = tsw_alloc(waits->rows, sizeof *order);
    if (!begins || !kept || !order)
        return TSW_E_MEMORY;
    for (size_t row = 0; row < waits->rows; row++)
        begins[trace->spans.track[waits->span[row]] + 2]++;
    for (size_t track = 2; track < tracks + 2; track++)
        begins[track] += begins[track - 1];
    for (size_t row = 0; row < waits->rows; row++)
        order[begins[trace->spans.track[waits->span[row]] + 1]++] = (uint32_t)row;
    TSW_TRY(tsw_parallel_for(tracks, place_track, &(placement){waits, order, begins, kept}));
    size_t count = 0;
    bool moved = false;
    for (size_t track = 0; track < tracks; track++)
        for (size_t i = 0; i < kept[track]; i++, count++) {
            order[count] = order[begins[track] + i];
            moved |= order[count] != count;
        }
    return moved || count < waits->rows ? tsw_table_take(&waits->table, order, count) : TSW_OK;
}

tsw_status tsw_find_wait_states(tsw_job *job) {
    tsw_trace *trace = &job->model->trace;
    if (trace->otf2_definitions.rows == 0)
        return TSW_OK;
    TSW_OWNED int64_t *starts = tsw_alloc((size_t)job->comm->size + 1, sizeof *starts);
    TSW_SCOPED(tsw_matching) matching = {0};
    if (!starts)
        return TSW_E_MEMORY;
    TSW_TRY(tsw_comm_offsets(job->comm, (int64_t)trace->spans.rows, starts));
    TSW_TRY(tsw_match_calls(&matching, job));
    TSW_TRY(tsw_align_clocks(&matching));
    TSW_TRY(extract(&matching, starts));
    TSW_TRY(tsw_find_thread_waits(trace, starts[job->comm->rank], matching.offset_ns));
    tsw_matching_release(&matching);
    tsw_table_release(&trace->otf2_syncs.table);
    tsw_table_release(&trace->otf2_communicators.table);
    tsw_table_release(&trace->otf2_extents.table);
    return place(trace);
}
