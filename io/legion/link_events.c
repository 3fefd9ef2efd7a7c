/* Fills trace.events, node by node: first what the node logged of its own events, then what others
 * logged of them. A trigger issued away from its event's node is logged on both, and kept once. */
#include "io/legion/link.h"

#include "kernels/base/idset.h"
#include "kernels/base/parallel.h"
#include "kernels/base/sort.h"

#include <string.h>

/* Rows ahead at which to prefetch an event's entry in a set, and the row that names that entry. */
enum { AHEAD = 16, FAR_AHEAD = 96 };

/* Rows that go to one place in the table. */
typedef struct {
    const tsw_raw_event *rows;
    const uint8_t *kinds;
    size_t count, first_row;
    tsw_raw_events *owner; /* to be freed afterwards, or NULL */
    const tsw_link *link;
} segment;

typedef struct {
    tsw_link *link;
    tsw_idset *triggered;     /* by shard */
    uint32_t *shard_plus_one; /* by node; 0 if it logged no events of its own here */
    atomic_int_least64_t duplicates;
    tsw_raw_events foreign; /* what is left of all foreign events, by node */
    TSW_VEC(segment) segments;
} merging;

static void merging_release(merging *work) {
    for (size_t s = 0; work->triggered && s < work->link->shards.count; s++)
        tsw_idset_release(&work->triggered[s]);
    tsw_free(work->triggered);
    tsw_free(work->shard_plus_one);
    tsw_raw_events_release(&work->foreign);
    tsw_free(work->segments.items);
}

static int64_t shard_of(const merging *work, int32_t node) {
    return (int64_t)work->shard_plus_one[node] - 1;
}

static bool happens_once(uint8_t kind) {
    return kind == TSW_EVENT_TRIGGER || kind == TSW_EVENT_POISON;
}

static void keep_row(tsw_raw_events *events, size_t *kept, size_t row) {
    if (*kept != row) {
        events->rows.items[*kept] = events->rows.items[row];
        events->kinds.items[*kept] = events->kinds.items[row];
    }
    ++*kept;
}

static tsw_status drop_repeats(merging *work, tsw_raw_events *events, tsw_idset *seen) {
    size_t kept = 0;
    for (size_t i = 0; i < events->rows.count; i++) {
        bool is_new = true;
        if (i + FAR_AHEAD < events->rows.count) {
            __builtin_prefetch(&events->rows.items[i + FAR_AHEAD]);
            tsw_idset_prefetch(seen, events->rows.items[i + AHEAD].event);
        }
        if (happens_once(events->kinds.items[i]))
            TSW_TRY(tsw_idset_add(seen, events->rows.items[i].event, &is_new));
        if (is_new)
            keep_row(events, &kept, i);
    }
    work->duplicates += (int64_t)(events->rows.count - kept);
    events->rows.count = events->kinds.count = kept;
    return TSW_OK;
}

static tsw_status drop_own_repeats(void *context, size_t index) {
    merging *work = context;
    return drop_repeats(work, &work->link->shards.items[index].own_events, &work->triggered[index]);
}

static tsw_status drop_logged_at_home(void *context, size_t index) {
    const merging *work = context;
    tsw_raw_events *events = &work->link->shards.items[index].foreign_events;
    size_t kept = 0;
    for (size_t i = 0; i < events->rows.count; i++) {
        const uint64_t event = events->rows.items[i].event;
        if (i + FAR_AHEAD < events->rows.count)
            __builtin_prefetch(&events->rows.items[i + FAR_AHEAD]);
        const int64_t home =
            happens_once(events->kinds.items[i]) ? shard_of(work, tsw_event_node(event)) : -1;
        if (home < 0 || !tsw_idset_has(&work->triggered[home], event))
            keep_row(events, &kept, i);
    }
    events->rows.count = events->kinds.count = kept;
    return TSW_OK;
}

static tsw_status gather_foreign(merging *work) {
    const tsw_shards *shards = &work->link->shards;
    TSW_SCOPED(tsw_raw_events) all = {0};
    for (size_t s = 0; s < shards->count; s++) {
        tsw_raw_events *events = &shards->items[s].foreign_events;
        for (size_t i = 0; i < events->rows.count; i++) {
            TSW_TRY(TSW_PUSH(&all.rows, events->rows.items[i]));
            TSW_TRY(TSW_PUSH(&all.kinds, events->kinds.items[i]));
        }
        tsw_raw_events_release(events);
    }
    TSW_SCOPED(tsw_idset) seen = {0};
    TSW_TRY(drop_repeats(work, &all, &seen));
    TSW_OWNED int64_t *nodes = tsw_alloc(all.rows.count, sizeof *nodes);
    TSW_OWNED uint32_t *order = tsw_alloc(all.rows.count, sizeof *order);
    if (!nodes || !order)
        return TSW_E_MEMORY;
    for (size_t i = 0; i < all.rows.count; i++) {
        nodes[i] = tsw_event_node(all.rows.items[i].event);
        order[i] = (uint32_t)i;
    }
    TSW_TRY(tsw_sort_pairs(nodes, order, all.rows.count));
    for (size_t i = 0; i < all.rows.count; i++) {
        TSW_TRY(TSW_PUSH(&work->foreign.rows, all.rows.items[order[i]]));
        TSW_TRY(TSW_PUSH(&work->foreign.kinds, all.kinds.items[order[i]]));
    }
    return TSW_OK;
}

static tsw_status lay_out(merging *work) {
    const tsw_nodes *nodes = &work->link->job->model->trace.nodes;
    const tsw_raw_events *foreign = &work->foreign;
    size_t rows = 0, begin = 0;
    for (size_t n = 0; n <= nodes->rows; n++) {
        const int32_t node = n < nodes->rows ? nodes->node[n] : TSW_MAX_NODES;
        size_t end = begin;
        while (end < foreign->rows.count && tsw_event_node(foreign->rows.items[end].event) < node)
            end++;
        if (end > begin)
            TSW_TRY(TSW_PUSH(&work->segments,
                             (segment){foreign->rows.items + begin, foreign->kinds.items + begin,
                                       end - begin, rows, NULL, work->link}));
        rows += end - begin;
        begin = end;
        const int64_t shard = shard_of(work, node);
        if (shard < 0)
            continue;
        tsw_raw_events *own = &work->link->shards.items[shard].own_events;
        TSW_TRY(TSW_PUSH(&work->segments, (segment){own->rows.items, own->kinds.items,
                                                    own->rows.count, rows, own, work->link}));
        rows += own->rows.count;
    }
    return tsw_table_resize(&work->link->job->model->trace.events.table, rows);
}

static tsw_status copy_range(void *context, size_t begin, size_t end) {
    const segment from = *(const segment *)context;
    const tsw_events out = from.link->job->model->trace.events;
    const int64_t *offset_ns = from.link->offset_ns;
    memcpy(out.kind + from.first_row + begin, from.kinds + begin, end - begin);
    for (size_t i = begin, at = from.first_row + begin; i < end; i++, at++) {
        const tsw_raw_event row = from.rows[i];
        out.event[at] = row.event;
        out.precondition[at] = row.precondition;
        out.issuer[at] = row.issuer;
        out.performed_ns[at] = row.performed_ns + offset_ns[tsw_event_clock(&row)];
    }
    return TSW_OK;
}

static tsw_status copy_segment(void *context, size_t index) {
    segment *from = &((merging *)context)->segments.items[index];
    TSW_TRY(tsw_parallel_ranges(from->count, TSW_GRAIN, copy_range, from));
    if (from->owner)
        tsw_raw_events_release(from->owner);
    return TSW_OK;
}

tsw_status tsw_link_events(tsw_link *link) {
    const size_t count = link->shards.count;
    TSW_SCOPED(merging) work = {link, tsw_alloc(count, sizeof(tsw_idset)),
                                tsw_alloc(TSW_MAX_NODES + 1, sizeof(uint32_t))};
    if (!work.triggered || !work.shard_plus_one)
        return TSW_E_MEMORY;
    for (size_t s = 0; s < count; s++)
        if (link->shards.items[s].own_events.rows.count)
            work.shard_plus_one[link->shards.items[s].node] = (uint32_t)s + 1;
    TSW_TRY(tsw_parallel_for(count, drop_own_repeats, &work));
    TSW_TRY(tsw_parallel_for(count, drop_logged_at_home, &work));
    TSW_TRY(gather_foreign(&work));
    TSW_TRY(lay_out(&work));
    TSW_TRY(tsw_parallel_for(work.segments.count, copy_segment, &work));
    return tsw_legion_fault_report(link->job, TSW_FAULT_duplicate_trigger, "", work.duplicates);
}
