/* A run of spans as OTF2. Regions must nest, but tasks overlap while they wait, so each processor
 * or channel becomes as many locations (lanes) as it has spans open at once. A memory becomes a
 * location that records its use, and is the other end of the copies that read it. */
#ifdef TSW_HAVE_OTF2
#include "io/otf2/export/builder.h"
#include "kernels/base/memory.h"
#include "kernels/base/parallel.h"
#include "kernels/base/sort.h"
#include "kernels/sweep/levels.h"

#include <otf2/otf2.h>

enum { WINDOW = 0 };

/* The rows of a table, grouped by location and otherwise in order. */
typedef struct {
    uint32_t *rows;
    size_t *begins;
} grouping;

typedef struct {
    const tsw_model *model;
    int32_t *lane;           /* by span */
    int32_t *first_location; /* by track, and then the number of locations */
    tsw_map memories;        /* id to location */
    grouping spans, waits;
    uint64_t waiting, ready; /* two regions, after those of the kinds */
    int64_t origin_ns;
} span_export;

static void span_export_release(span_export *e) {
    void *blocks[] = {e->lane,         e->first_location, e->spans.rows,
                      e->spans.begins, e->waits.rows,     e->waits.begins};
    for (size_t i = 0; i < TSW_COUNT(blocks); i++)
        tsw_free(blocks[i]);
    tsw_map_release(&e->memories);
}

static tsw_status find_lanes(void *context, size_t track) {
    const span_export *e = context;
    const tsw_spans *spans = &e->model->trace.spans;
    const tsw_rows own = tsw_track_rows(spans->track, spans->rows, track);
    TSW_OWNED int64_t *starts = tsw_alloc(own.end - own.begin, sizeof *starts);
    TSW_OWNED int64_t *stops = tsw_alloc(own.end - own.begin, sizeof *stops);
    TSW_OWNED int32_t *levels = tsw_alloc(own.end - own.begin, sizeof *levels);
    if (!starts || !stops || !levels)
        return TSW_E_MEMORY;
    size_t roots = 0;
    for (size_t row = own.begin; row < own.end; row++)
        if (spans->parent[row] < 0) {
            starts[roots] = spans->start_ns[row];
            stops[roots++] = spans->stop_ns[row];
        }
    TSW_TRY(tsw_stack_levels(starts, stops, NULL, 0, roots, levels));
    int32_t lanes = 1;
    for (size_t row = own.begin, root = 0; row < own.end; row++) {
        e->lane[row] = spans->parent[row] < 0 ? levels[root++] : e->lane[spans->parent[row]];
        lanes = (int32_t)tsw_max(lanes, e->lane[row] + 1);
    }
    e->first_location[track + 1] = lanes;
    return TSW_OK;
}

/* Row i belongs where span span_of[i] does, or with span_of NULL, where span i does. */
static tsw_status group(const span_export *e, const int32_t *span_of, size_t count, grouping *g) {
    const tsw_trace *trace = &e->model->trace;
    const size_t locations = (size_t)e->first_location[trace->tracks.rows];
    TSW_OWNED int32_t *location = tsw_alloc(count, sizeof *location);
    g->rows = tsw_alloc(count, sizeof *g->rows);
    g->begins = tsw_alloc(locations + 2, sizeof *g->begins);
    if (!location || !g->rows || !g->begins)
        return TSW_E_MEMORY;
    for (size_t i = 0; i < count; i++) {
        const size_t span = span_of ? (size_t)span_of[i] : i;
        location[i] = e->first_location[trace->spans.track[span]] + e->lane[span];
        g->begins[location[i] + 2]++;
    }
    for (size_t i = 2; i < locations + 2; i++)
        g->begins[i] += g->begins[i - 1];
    for (size_t i = 0; i < count; i++)
        g->rows[g->begins[location[i] + 1]++] = (uint32_t)i;
    return TSW_OK;
}

static tsw_status arrange(span_export *e) {
    const tsw_trace *trace = &e->model->trace;
    e->lane = tsw_alloc(trace->spans.rows, sizeof *e->lane);
    e->first_location = tsw_alloc(trace->tracks.rows + 1, sizeof *e->first_location);
    if (!e->lane || !e->first_location)
        return TSW_E_MEMORY;
    TSW_TRY(tsw_parallel_for(trace->tracks.rows, find_lanes, e));
    for (size_t track = 0; track < trace->tracks.rows; track++) {
        e->first_location[track + 1] += e->first_location[track];
        if (trace->tracks.type[track] == TSW_MEMORY)
            TSW_TRY(tsw_map_set(&e->memories, trace->tracks.id[track], e->first_location[track]));
    }
    e->origin_ns = tsw_min(e->model->start_ns, 0);
    TSW_TRY(group(e, NULL, trace->spans.rows, &e->spans));
    return group(e, trace->waits.span, trace->waits.rows, &e->waits);
}

static uint64_t define_region(tsw_otf2_builder *builder, uint64_t name, const char *description,
                              uint64_t role) {
    const uint64_t text = tsw_otf2_builder_string(builder, "%s", description);
    const uint64_t none = tsw_otf2_builder_string(builder, "%s", "");
    return TSW_OTF2_DEFINE(builder, Region, name, name, text, role, OTF2_PARADIGM_USER,
                           OTF2_REGION_FLAG_NONE, none, 0, 0);
}

static void define_regions(span_export *e, tsw_otf2_builder *builder) {
    const tsw_kinds *kinds = &e->model->trace.kinds;
    for (size_t i = 0; i < kinds->rows; i++)
        define_region(
            builder,
            tsw_otf2_builder_string(builder, "%s", tsw_model_text(e->model, kinds->name[i])),
            tsw_category_labels[kinds->category[i]],
            kinds->role[i] == TSW_ROLE_TRANSFER ? OTF2_REGION_ROLE_DATA_TRANSFER
                                                : OTF2_REGION_ROLE_FUNCTION);
    e->waiting = define_region(builder, tsw_otf2_builder_string(builder, "[waiting]"),
                               "Blocked on an event", OTF2_REGION_ROLE_ARTIFICIAL);
    e->ready = define_region(builder, tsw_otf2_builder_string(builder, "[ready]"),
                             "Able to go on, but not yet running", OTF2_REGION_ROLE_ARTIFICIAL);
}

static void define_locations(const span_export *e, tsw_otf2_builder *builder) {
    const tsw_trace *trace = &e->model->trace;
    const uint64_t member =
        tsw_otf2_builder_byte_metric(builder, "memory_in_use", "Held by live instances");
    TSW_OTF2_DEFINE(builder, MetricClass, OTF2_METRIC_ASYNCHRONOUS, OTF2_RECORDER_KIND_UNKNOWN, 1,
                    member);
    for (size_t i = 0; i < trace->tracks.rows; i++) {
        const tsw_tracks_row track = tsw_tracks_get(&trace->tracks, i);
        const char *name = tsw_model_text(e->model, track.name ? track.name : track.kind);
        /* A channel may lead to a node whose log was not read. */
        const size_t process = (size_t)tsw_min(
            (int64_t)tsw_lower_bound32(trace->nodes.node, trace->nodes.rows, track.node),
            (int64_t)trace->nodes.rows - 1);
        for (int32_t lane = 0; lane < e->first_location[i + 1] - e->first_location[i]; lane++) {
            const uint64_t text = lane ? tsw_otf2_builder_string(builder, "%s (%d)", name, lane + 1)
                                       : tsw_otf2_builder_string(builder, "%s", name);
            if (track.type == TSW_MEMORY)
                tsw_otf2_builder_metric_location(builder, text, process);
            else
                TSW_OTF2_DEFINE(builder, Location, text, OTF2_LOCATION_TYPE_CPU_THREAD, 0, process);
        }
    }
}

/* One window over all locations, in which a location's rank is its id. */
static tsw_status define_window(tsw_otf2_builder *builder) {
    const size_t count = builder->next[TSW_FIELD_Location];
    TSW_OWNED uint64_t *group = tsw_alloc(TSW_GROUP_MEMBERS + count, sizeof *group);
    if (!group)
        return TSW_E_MEMORY;
    const uint64_t name = group[1] = tsw_otf2_builder_string(builder, "Copies");
    group[TSW_GROUP_TYPE] = OTF2_GROUP_TYPE_COMM_LOCATIONS;
    group[TSW_GROUP_PARADIGM] = OTF2_PARADIGM_HARDWARE;
    group[TSW_GROUP_SIZE] = count;
    for (size_t i = 0; i < count; i++)
        group[TSW_GROUP_MEMBERS + i] = i;
    tsw_otf2_builder_add(builder, TSW_DEF_Group, group, TSW_GROUP_MEMBERS + count);
    group[TSW_GROUP_TYPE] = OTF2_GROUP_TYPE_COMM_GROUP;
    const uint64_t ranks =
        tsw_otf2_builder_add(builder, TSW_DEF_Group, group, TSW_GROUP_MEMBERS + count);
    const uint64_t communicator =
        TSW_OTF2_DEFINE(builder, Comm, name, ranks, OTF2_UNDEFINED_COMM, 0);
    TSW_OTF2_DEFINE(builder, RmaWin, name, communicator, 0);
    return TSW_OK;
}

typedef struct {
    const span_export *e;
    tsw_otf2_visitor write;
    void *sink;
    size_t wait, wait_end; /* in e->waits.rows */
    int32_t open;          /* the innermost span that was entered and not left, or -1 */
    int32_t entered;       /* the last one that was entered */
} lane;

static uint64_t timestamp(const span_export *e, int64_t ns) {
    return (uint64_t)(tsw_max(ns, e->origin_ns) - e->origin_ns);
}

static tsw_status put_region(const lane *l, uint64_t region, int64_t start_ns, int64_t stop_ns) {
    if (start_ns == stop_ns)
        return TSW_OK;
    TSW_TRY(TSW_EMIT(l->write, l->sink, Enter, timestamp(l->e, start_ns), region));
    return TSW_EMIT(l->write, l->sink, Leave, timestamp(l->e, stop_ns), region);
}

/* The open span's waits that are over by `ns`. One that a child cuts into is left out. */
static tsw_status put_waits(lane *l, int64_t ns) {
    for (; l->wait < l->wait_end; l->wait++) {
        const tsw_waits_row wait =
            tsw_waits_get(&l->e->model->trace.waits, l->e->waits.rows[l->wait]);
        if (wait.span > l->entered || (wait.span <= l->open && wait.start_ns >= ns))
            break;
        if (wait.span != l->open || wait.stop_ns > ns)
            continue;
        TSW_TRY(put_region(l, l->e->waiting, wait.start_ns, wait.ready_ns));
        TSW_TRY(put_region(l, l->e->ready, wait.ready_ns, wait.stop_ns));
    }
    return TSW_OK;
}

/* A copy gets its bytes from the source memory, or if that is unknown puts them in the target. */
static tsw_status put_transfer(const lane *l, int32_t span, bool begins) {
    const tsw_trace *trace = &l->e->model->trace;
    if (trace->kinds.category[trace->spans.kind[span]] != TSW_COPY)
        return TSW_OK;
    const size_t row = tsw_lower_bound32(trace->transfers.span, trace->transfers.rows, span);
    const int64_t source =
        tsw_map_get(&l->e->memories, trace->tracks.source[trace->spans.track[span]]);
    const int64_t target = tsw_map_get(&l->e->memories, trace->tracks.id[trace->spans.track[span]]);
    if (row == trace->transfers.rows || trace->transfers.span[row] != span ||
        (source < 0 && target < 0))
        return TSW_OK;
    if (!begins)
        return TSW_EMIT(l->write, l->sink, RmaOpCompleteBlocking,
                        timestamp(l->e, trace->spans.stop_ns[span]), WINDOW, row);
    const uint64_t fields[] = {WINDOW, source < 0 ? target : source, trace->transfers.bytes[row],
                               row};
    return l->write(l->sink, &(tsw_otf2_event){source < 0 ? TSW_ON_RmaPut : TSW_ON_RmaGet,
                                               timestamp(l->e, trace->spans.start_ns[span]), fields,
                                               TSW_COUNT(fields)});
}

static tsw_status leave_until(lane *l, int32_t parent) {
    const tsw_spans *spans = &l->e->model->trace.spans;
    for (; l->open > parent; l->open = spans->parent[l->open]) {
        TSW_TRY(put_waits(l, spans->stop_ns[l->open]));
        TSW_TRY(put_transfer(l, l->open, false));
        TSW_TRY(TSW_EMIT(l->write, l->sink, Leave, timestamp(l->e, spans->stop_ns[l->open]),
                         spans->kind[l->open]));
    }
    return TSW_OK;
}

static tsw_status put_lane(lane *l, size_t location) {
    const span_export *e = l->e;
    const tsw_spans *spans = &e->model->trace.spans;
    for (size_t i = e->spans.begins[location]; i < e->spans.begins[location + 1]; i++) {
        const int32_t span = (int32_t)e->spans.rows[i];
        TSW_TRY(leave_until(l, spans->parent[span]));
        TSW_TRY(put_waits(l, spans->start_ns[span]));
        TSW_TRY(TSW_EMIT(l->write, l->sink, Enter, timestamp(e, spans->start_ns[span]),
                         spans->kind[span]));
        TSW_TRY(put_transfer(l, span, true));
        /* Only a span of no length can come after its parent was left. */
        if (spans->parent[span] == l->open)
            l->open = span;
        else
            TSW_TRY(TSW_EMIT(l->write, l->sink, Leave, timestamp(e, spans->stop_ns[span]),
                             spans->kind[span]));
        l->entered = span;
    }
    return leave_until(l, -1);
}

static tsw_status put_live_bytes(const void *context, size_t track, int64_t ns, int64_t bytes) {
    const lane *l = context;
    (void)track;
    return TSW_EMIT(l->write, l->sink, Metric, timestamp(l->e, ns), TSW_OTF2_METRIC_CLASS, 1,
                    OTF2_TYPE_UINT64, bytes);
}

static tsw_status produce(void *context, uint64_t location, tsw_otf2_visitor write, void *sink) {
    const span_export *e = context;
    const tsw_tracks *tracks = &e->model->trace.tracks;
    const size_t track =
        tsw_lower_bound32(e->first_location, tracks->rows, (int32_t)location + 1) - 1;
    lane l = {e, write, sink, e->waits.begins[location], e->waits.begins[location + 1], -1, -1};
    return tracks->type[track] == TSW_MEMORY
               ? tsw_visit_memory(&e->model->trace.allocations, track, put_live_bytes, &l)
               : put_lane(&l, location);
}

tsw_status tsw_otf2_export_spans(tsw_job *job, const char *path) {
    TSW_SCOPED(span_export) e = {job->model};
    TSW_SCOPED(tsw_otf2_builder) builder = {0};
    TSW_TRY(arrange(&e));
    TSW_TRY(tsw_otf2_builder_start(&builder, job->model, TSW_NS_PER_SECOND, "A Legion profile"));
    define_regions(&e, &builder);
    define_locations(&e, &builder);
    TSW_TRY(define_window(&builder));
    return tsw_otf2_builder_save(&builder, job,
                                 (tsw_otf2_content){.produce = produce, .context = &e}, path);
}
#endif
