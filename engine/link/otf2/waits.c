/* Brings the waits into the form that io/model/trace_core.h promises: each within its span, in
 * order of time, and none overlapping another on its track. */
#include "engine/link/otf2/waits.h"

#include "kernels/base/memory.h"
#include "kernels/base/numbers.h"
#include "kernels/base/parallel.h"
#include "kernels/base/sort.h"

static bool is_on_track(const tsw_spans *spans, int32_t row, int32_t track) {
    return row >= 0 && (size_t)row < spans->rows && spans->track[row] == track;
}

tsw_status tsw_push_wait(tsw_waits *waits, const tsw_spans *spans, tsw_waits_row wait) {
    if (wait.start_ns >= spans->start_ns[wait.span])
        return tsw_waits_push(waits, wait);
    const int32_t track = spans->track[wait.span];
    const int64_t until_ns = wait.ready_ns;
    int32_t next = wait.span; /* the first span that has not begun */
    while (is_on_track(spans, next - 1, track) && spans->start_ns[next - 1] > wait.start_ns)
        next--;
    int32_t open = is_on_track(spans, next - 1, track) ? next - 1 : -1;
    while (wait.start_ns < until_ns) {
        int64_t change_ns = until_ns;
        if (is_on_track(spans, next, track))
            change_ns = tsw_min(change_ns, spans->start_ns[next]);
        const bool closes = open >= 0 && spans->stop_ns[open] <= change_ns;
        wait.span = open;
        wait.ready_ns = wait.stop_ns = closes ? spans->stop_ns[open] : change_ns;
        if (open >= 0 && wait.ready_ns > wait.start_ns)
            TSW_TRY(tsw_waits_push(waits, wait));
        wait.start_ns = tsw_max(wait.start_ns, wait.ready_ns);
        open = closes ? spans->parent[open] : next++;
    }
    return TSW_OK;
}

tsw_status tsw_split_waits(tsw_trace *trace) {
    tsw_waits *waits = &trace->waits;
    TSW_LOCAL_TABLE(waits, whole);
    /* Of the many requests that one loop may poll for, only the last has to be split. */
    TSW_TRY(tsw_order_waits(trace));
    tsw_table_swap(&whole.table, &waits->table);
    for (size_t row = 0; row < whole.rows; row++)
        TSW_TRY(tsw_push_wait(waits, &trace->spans, tsw_waits_get(&whole, row)));
    return TSW_OK;
}

typedef struct {
    const tsw_waits *waits;
    uint32_t *order;
    const size_t *begins; /* of each track's stretch of `order` */
    size_t *kept;         /* by track */
} ordering;

/* Of the waits in one call, a late sender counts first, and of several of those the latest. */
static int compare_waits(const void *context, uint32_t left, uint32_t right) {
    const tsw_waits_row a = tsw_waits_get(context, left), b = tsw_waits_get(context, right);
    const int64_t keys[][2] = {
        {a.start_ns, b.start_ns}, {a.ready_ns > a.start_ns, b.ready_ns > b.start_ns},
        {a.span, b.span},         {a.pattern, b.pattern},
        {b.ready_ns, a.ready_ns}, {a.cause_kind, b.cause_kind}};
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
static tsw_status order_track(void *context, size_t track) {
    const ordering *p = context;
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

typedef struct {
    const tsw_trace *trace;
    int32_t *tracks; /* by wait */
} track_lookup;

static tsw_status look_up_tracks(void *context, size_t begin, size_t end) {
    const track_lookup *lookup = context;
    for (size_t row = begin; row < end; row++)
        lookup->tracks[row] = lookup->trace->spans.track[lookup->trace->waits.span[row]];
    return TSW_OK;
}

/* A counting sort of the waits into `order`. The look-ups miss the cache, and so go in parallel. */
static tsw_status group_by_track(const tsw_trace *trace, size_t *begins, uint32_t *order) {
    const size_t count = trace->waits.rows;
    TSW_OWNED int32_t *tracks = tsw_alloc(count, sizeof *tracks);
    if (!tracks)
        return TSW_E_MEMORY;
    TSW_TRY(tsw_parallel_ranges(count, TSW_GRAIN, look_up_tracks, &(track_lookup){trace, tracks}));
    for (size_t row = 0; row < count; row++)
        begins[tracks[row] + 2]++;
    for (size_t track = 2; track < trace->tracks.rows + 2; track++)
        begins[track] += begins[track - 1];
    for (size_t row = 0; row < count; row++)
        order[begins[tracks[row] + 1]++] = (uint32_t)row;
    return TSW_OK;
}

tsw_status tsw_order_waits(tsw_trace *trace) {
    tsw_waits *waits = &trace->waits;
    const size_t tracks = trace->tracks.rows;
    TSW_OWNED size_t *begins = tsw_alloc(tracks + 2, sizeof *begins);
    TSW_OWNED size_t *kept = tsw_alloc(tracks, sizeof *kept);
    TSW_OWNED uint32_t *order = tsw_alloc(waits->rows, sizeof *order);
    if (!begins || !kept || !order)
        return TSW_E_MEMORY;
    TSW_TRY(group_by_track(trace, begins, order));
    TSW_TRY(tsw_parallel_for(tracks, order_track, &(ordering){waits, order, begins, kept}));
    size_t count = 0;
    bool moved = false;
    for (size_t track = 0; track < tracks; track++)
        for (size_t i = 0; i < kept[track]; i++, count++) {
            order[count] = order[begins[track] + i];
            moved |= order[count] != count;
        }
    return moved || count < waits->rows ? tsw_table_take(&waits->table, order, count) : TSW_OK;
}
