/* Each location writes into its own rows of the tables, whose number is planned from the counts of
 * its events. Where a plan was wrong, as for samples or for regions that cross, all locations are
 * followed again with the numbers that turned out to be needed. */
#ifdef TSW_HAVE_OTF2
#include "io/otf2/locations.h"

#include "io/otf2/otf2.h"
#include "kernels/base/sort.h"
#include "kernels/table/exchange.h"

#include <string.h>

/* One to find overlapping kernels, one to count the rows, and one to fill them. */
enum { MOST_PASSES = 3 };

static int64_t total_events(const tsw_otf2_counts *counts) {
    int64_t total = 0;
    for (size_t kind = 0; kind < TSW_ON_COUNT; kind++)
        total += counts->events[kind];
    return total;
}

/* The locations of the same process as items[first], which is its first. */
static tsw_rows process_from(const tsw_otf2_locations *all, size_t first) {
    size_t end = first;
    while (end < all->count && all->items[end].node == all->items[first].node)
        end++;
    return (tsw_rows){first, end};
}

/* `others_run` is whether another track of its process has events. */
static void plan_location(const tsw_otf2_locations *all, tsw_otf2_location *l, bool is_first,
                          bool others_run) {
    const tsw_otf2_counts *counts = l->counts;
    const int64_t *events = counts->events;
    const int64_t forks = events[TSW_ON_ThreadFork] + events[TSW_ON_OmpFork];
    tsw_otf2_traits *traits = &l->traits;
    traits->origin = l->origin;
    l->events = (size_t)total_events(counts);
    if (l->track < 0)
        return;
    traits->fills_gaps =
        !all->layout->logs_scheduling && !tsw_otf2_is_accelerator(all->layout, l->id);
    traits->may_be_worker = !is_first && forks == 0;
    /* A thread whose begin is logged has no time before it. */
    traits->is_worker = traits->fills_gaps && events[TSW_ON_ThreadTeamBegin] > forks &&
                        events[TSW_ON_ThreadBegin] == 0 && !is_first;
    traits->ends_in_region = events[TSW_ON_Enter] + events[TSW_ON_CallingContextEnter] >
                             events[TSW_ON_Leave] + events[TSW_ON_CallingContextLeave];
    traits->loses_events = l->is_damaged && others_run;
    int64_t spans = events[TSW_ON_Enter] + events[TSW_ON_BufferFlush] +
                    (events[TSW_ON_MeasurementOnOff] + 1) / 2 + traits->loses_events;
    if (traits->fills_gaps)
        spans += counts->gaps;
    if (traits->is_worker)
        spans += !counts->starts_in_gap + (!counts->in_gap && !traits->loses_events);
    l->spans = (size_t)spans;
    l->calls = tsw_otf2_links_plan(events);
}

static tsw_status plan(const tsw_otf2_locations *all) {
    const tsw_tracks *tracks = &all->job->model->trace.tracks;
    TSW_SCOPED(tsw_map) track_of = {0};
    for (size_t track = 0; track < tracks->rows; track++)
        TSW_TRY(tsw_map_set(&track_of, tracks->id[track], (int64_t)track));
    for (tsw_rows own = process_from(all, 0); own.begin < own.end;
         own = process_from(all, own.end)) {
        int64_t running = 0;
        for (tsw_otf2_location *l = all->items + own.begin; l < all->items + own.end; l++) {
            l->track = (int32_t)tsw_map_get(&track_of, l->id);
            running += l->track >= 0 && total_events(l->counts) > 0;
        }
        for (tsw_otf2_location *l = all->items + own.begin; l < all->items + own.end; l++) {
            const bool is_first = l->track <= 0 || tracks->node[l->track - 1] != l->node;
            plan_location(all, l, is_first, running > (total_events(l->counts) > 0));
        }
    }
    return TSW_OK;
}

static void keep_events(tsw_otf2_events *kept, size_t row, tsw_otf2_cursor from) {
    for (size_t column = 0; column < kept->info->column_count; column++) {
        const size_t width = tsw_type_bytes(kept->info->columns[column].type);
        memcpy((char *)tsw_table_column(&kept->table, column) + row * width,
               (const char *)tsw_table_column(&from.events->table, column) + from.event * width,
               (from.event_end - from.event) * width);
    }
}

tsw_status tsw_otf2_location_add(const tsw_otf2_locations *all, size_t index,
                                 tsw_otf2_cursor events) {
    tsw_otf2_location *l = &all->items[index];
    const size_t before = (size_t)l->timeline.events, count = events.event_end - events.event;
    if (all->keep_events && count > 0 && before + count <= l->events) {
        keep_events(&all->job->model->trace.otf2_events, l->first_event + before, events);
        TSW_TRY(tsw_table_append(&l->words.table, &events.words->table));
    }
    return tsw_otf2_timeline_add(&l->timeline, events);
}

static void start_location(const tsw_otf2_locations *all, tsw_otf2_location *l, size_t first_call) {
    tsw_trace *trace = &all->job->model->trace;
    const tsw_rows threads =
        tsw_track_rows(trace->tracks.node, trace->tracks.rows, (size_t)l->node);
    tsw_otf2_timeline_release(&l->timeline);
    tsw_table_release(&l->words.table);
    l->words = TSW_EMPTY_TABLE(otf2_event_words);
    l->timeline =
        (tsw_otf2_timeline){.at = {.layout = all->layout,
                                   .trace = trace,
                                   .node = l->node,
                                   .track = l->track,
                                   .has_siblings = threads.end - threads.begin > 1,
                                   .is_accelerator = tsw_otf2_is_accelerator(all->layout, l->id),
                                   .outside_span = -1,
                                   .view = {all->layout, l->node}},
                            .traits = l->traits,
                            .spans = {l->first_span, l->first_span + l->spans},
                            .side = tsw_otf2_side_rows_empty(l->node, l->id, l->track),
                            .leading_span = -1,
                            .trailing_span = -1};
    tsw_otf2_links_start(&l->timeline.links, &l->timeline.at, first_call, first_call + l->calls);
}

static tsw_status allocate(tsw_table *table, size_t rows) {
    tsw_table_release(table);
    return tsw_table_resize(table, rows);
}

typedef struct {
    const tsw_otf2_locations *all;
    const uint32_t *largest_first;
} pass;

static tsw_status follow_location(void *context, size_t turn) {
    const pass *p = context;
    const size_t index = p->largest_first[turn];
    TSW_TRY(p->all->feed(p->all->context, index));
    return tsw_otf2_timeline_end(&p->all->items[index].timeline);
}

/* Follows every location into its planned rows, and then makes the plan what was needed. */
static tsw_status run_pass(const tsw_otf2_locations *all, const uint32_t *largest_first,
                           bool *as_planned) {
    tsw_trace *trace = &all->job->model->trace;
    size_t spans = 0, calls = 0, events = 0;
    for (tsw_otf2_location *l = all->items; l < all->items + all->count; l++) {
        l->first_span = spans;
        l->first_event = events;
        start_location(all, l, calls);
        spans += l->spans;
        calls += l->calls;
        events += l->events;
    }
    TSW_TRY(allocate(&trace->spans.table, spans));
    TSW_TRY(allocate(&trace->otf2_calls.table, calls));
    if (all->keep_events)
        TSW_TRY(allocate(&trace->otf2_events.table, events));
    TSW_TRY(tsw_parallel_for(all->count, follow_location, &(pass){all, largest_first}));
    *as_planned = true;
    for (tsw_otf2_location *l = all->items; l < all->items + all->count; l++) {
        const tsw_otf2_timeline *t = &l->timeline;
        *as_planned &= t->spans.next == t->spans.end && t->links.calls.next == t->links.calls.end &&
                       (size_t)t->events == l->events && t->found_overlap == l->traits.overlaps;
        l->spans = t->spans.next - l->first_span;
        l->calls += t->links.calls.next - t->links.calls.end;
        l->events = (size_t)t->events;
        l->traits.overlaps = t->found_overlap;
    }
    return TSW_OK;
}

static tsw_status run_passes(const tsw_otf2_locations *all) {
    TSW_OWNED int64_t *keys = tsw_alloc(all->count, sizeof *keys);
    TSW_OWNED uint32_t *largest_first = tsw_alloc(all->count, sizeof *largest_first);
    if (!keys || !largest_first)
        return TSW_E_MEMORY;
    for (size_t i = 0; i < all->count; i++) {
        keys[i] = -(int64_t)all->items[i].events;
        largest_first[i] = (uint32_t)i;
    }
    TSW_TRY(tsw_sort_pairs(keys, largest_first, all->count));
    for (int i = 0; i < MOST_PASSES; i++) {
        bool as_planned;
        TSW_TRY(run_pass(all, largest_first, &as_planned));
        if (as_planned)
            return TSW_OK;
    }
    return TSW_FAIL(TSW_E_IO, "the archive changed while it was read; try again");
}

/* A worker is idle, and a thread that lost events is unknown, for as long as the process runs. */
static void extend_to_process(const tsw_otf2_locations *all, tsw_rows own) {
    const tsw_spans *spans = &all->job->model->trace.spans;
    int64_t first_ns = INT64_MAX, last_ns = INT64_MIN;
    for (const tsw_otf2_location *l = all->items + own.begin; l < all->items + own.end; l++)
        if (l->track >= 0 && l->events > 0) {
            first_ns = tsw_min(first_ns, l->timeline.first_ns);
            last_ns = tsw_max(last_ns, l->timeline.at.now_ns);
        }
    for (const tsw_otf2_location *l = all->items + own.begin; l < all->items + own.end; l++) {
        if (l->timeline.leading_span >= 0 && first_ns <= last_ns)
            spans->start_ns[l->timeline.leading_span] = first_ns;
        if (l->timeline.trailing_span >= 0 && first_ns <= last_ns)
            spans->stop_ns[l->timeline.trailing_span] = last_ns;
    }
}

typedef struct {
    const tsw_otf2_locations *all;
    const tsw_map *gap_rows; /* from a gap's key to its row before sorting */
    const int32_t *sorted;   /* by that row */
} renumbering;

static tsw_status renumber_kinds(void *context, size_t index) {
    const renumbering *r = context;
    const tsw_otf2_location *l = &r->all->items[index];
    const int32_t regions = (int32_t)r->all->layout->kinds.rows;
    int32_t *kinds = r->all->job->model->trace.spans.kind;
    TSW_LOCAL_VEC(int32_t, gaps);
    for (size_t i = 0; i < l->timeline.gap_keys.count; i++)
        TSW_TRY(
            TSW_PUSH(&gaps, r->sorted[tsw_map_get(r->gap_rows, l->timeline.gap_keys.items[i])]));
    for (size_t row = l->first_span; row < l->first_span + l->spans; row++)
        kinds[row] =
            kinds[row] < regions ? r->sorted[kinds[row]] : gaps.items[kinds[row] - regions];
    return TSW_OK;
}

/* Collective. The kinds are those of the regions, and those of the gaps that any rank has found. */
static tsw_status list_kinds(const tsw_otf2_locations *all) {
    tsw_model *model = all->job->model;
    tsw_kinds *kinds = &model->trace.kinds;
    TSW_SCOPED(tsw_map) gap_rows = {0};
    TSW_TRY(tsw_table_append(&kinds->table, &all->layout->kinds.table));
    for (const tsw_otf2_location *l = all->items; l < all->items + all->count; l++)
        for (size_t i = 0; i < l->timeline.gap_keys.count; i++) {
            const uint64_t key = l->timeline.gap_keys.items[i];
            if (tsw_map_get(&gap_rows, key) >= 0)
                continue;
            TSW_TRY(tsw_map_set(&gap_rows, key, (int64_t)kinds->rows));
            TSW_TRY(tsw_otf2_add_gap_kind(kinds, model->strings, key));
        }
    TSW_OWNED int32_t *sorted = tsw_alloc(kinds->rows, sizeof *sorted);
    if (!sorted)
        return TSW_E_MEMORY;
    TSW_TRY(tsw_table_unify(&kinds->table, model->strings, all->job->comm, sorted));
    if (gap_rows.count == 0 && kinds->rows == all->layout->kinds.rows)
        return TSW_OK;
    return tsw_parallel_for(all->count, renumber_kinds, &(renumbering){all, &gap_rows, sorted});
}

/* Appends to `table` the one that lies `offset` bytes into each location. */
static tsw_status join(const tsw_otf2_locations *all, tsw_table *table, size_t offset) {
    TSW_LOCAL_VEC(tsw_table *, parts);
    for (size_t i = 0; i < all->count; i++)
        TSW_TRY(TSW_PUSH(&parts, (tsw_table *)((char *)&all->items[i] + offset)));
    return tsw_table_concat(table, parts.items, parts.count);
}

static tsw_status join_tables(const tsw_otf2_locations *all) {
    tsw_trace *trace = &all->job->model->trace;
    TSW_LOCAL_VEC(tsw_otf2_side_rows *, sides);
    for (tsw_otf2_location *l = all->items; l < all->items + all->count; l++) {
        TSW_TRY(TSW_PUSH(&sides, &l->timeline.side));
        if (l->timeline.left_open.span >= 0)
            TSW_TRY(tsw_open_regions_push(&trace->open_regions, l->timeline.left_open));
        if (l->events > 0)
            TSW_TRY(tsw_extents_push(
                &trace->otf2_extents,
                (tsw_extents_row){l->node, l->timeline.first_ns, l->timeline.at.now_ns}));
        if (all->keep_events)
            TSW_TRY(tsw_otf2_streams_push(
                &trace->otf2_streams, (tsw_otf2_streams_row){l->node, l->id, (int64_t)l->events,
                                                             (int64_t)l->words.rows, l->origin}));
    }
    TSW_TRY(tsw_otf2_side_rows_join(trace, all->layout, sides.items, sides.count));
    TSW_TRY(tsw_table_append(&trace->otf2_communicators.table, &all->layout->communicators.table));
    if (all->keep_events)
        TSW_TRY(join(all, &trace->otf2_event_words.table, offsetof(tsw_otf2_location, words)));
    return join(all, &trace->otf2_syncs.table, offsetof(tsw_otf2_location, timeline.links.syncs));
}

tsw_status tsw_otf2_locations_follow(tsw_otf2_locations *all) {
    TSW_TRY(plan(all));
    TSW_TRY(run_passes(all));
    for (tsw_rows own = process_from(all, 0); own.begin < own.end; own = process_from(all, own.end))
        extend_to_process(all, own);
    TSW_TRY(list_kinds(all));
    TSW_TRY(join_tables(all));
    return tsw_otf2_bound_run(all->job);
}

void tsw_otf2_locations_release(tsw_otf2_locations *all) {
    for (size_t i = 0; all->items && i < all->count; i++) {
        tsw_otf2_timeline_release(&all->items[i].timeline);
        tsw_table_release(&all->items[i].words.table);
    }
    tsw_free(all->items);
    *all = (tsw_otf2_locations){0};
}
#endif
