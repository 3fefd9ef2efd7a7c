/* Merges the pieces of a scene into items, track by track in parallel, and describes each item. */
#include "engine/present/report/items.h"

#include "kernels/base/memory.h"
#include "kernels/base/numbers.h"
#include "kernels/base/parallel.h"

#include <string.h>

TSW_DEFINE_TABLE(drawn_items, TSW_DRAWN_ITEMS, "items", TSW_ROOT, "")
TSW_DEFINE_TABLE(item_details, TSW_ITEM_DETAILS, "details", TSW_ROOT, "")

typedef struct merging merging;
/* Handles the item in row `row`, which consists of pieces[0 .. count - 1]. */
typedef void (*item_visitor)(const merging *work, size_t row, const tsw_piece *pieces,
                             size_t count);

struct merging {
    const tsw_scene *scene;
    const tsw_trace *trace;
    const tsw_span_facts *facts;
    int scale;
    item_visitor visit;
    size_t *first_rows; /* of each track */
    tsw_drawn_items *items;
    tsw_item_details *details;
    int32_t *item_of_span;
};

static tsw_status visit_track(void *context, size_t index) {
    const merging *work = context;
    const tsw_track_layout *track = &work->scene->tracks[index];
    size_t row = work->first_rows[index];
    for (size_t begin = 0, end = 0; begin < track->count; begin = end) {
        for (end = begin + 1; end < track->count && track->pieces[end].joins_at <= work->scale;)
            end++;
        work->visit(work, row++, track->pieces + begin, end - begin);
    }
    return TSW_OK;
}

static tsw_status visit_items(merging work, item_visitor visit) {
    const tsw_scene *scene = work.scene;
    TSW_OWNED size_t *first_rows = tsw_alloc(scene->track_count, sizeof *first_rows);
    if (!first_rows)
        return TSW_E_MEMORY;
    size_t rows = 0;
    for (size_t t = 0; t < scene->track_count; t++) {
        first_rows[t] = rows;
        for (size_t i = 0; i < scene->tracks[t].count; i++)
            rows += scene->tracks[t].pieces[i].joins_at > work.scale;
    }
    work.trace = &scene->model->trace;
    work.first_rows = first_rows;
    work.visit = visit;
    return tsw_parallel_for(scene->track_count, visit_track, &work);
}

static bool is_wait(const tsw_piece *piece) {
    return piece->type != TSW_PIECE_SPAN && piece->type != TSW_PIECE_INSTANCE;
}

static tsw_text name_of(const tsw_trace *trace, const tsw_piece *piece) {
    if (piece->type == TSW_PIECE_INSTANCE)
        return trace->allocations.region[piece->row];
    return trace->kinds.name[trace->spans.kind[piece->span]];
}

static uint8_t category_of(const tsw_trace *trace, const tsw_piece *piece) {
    if (piece->type == TSW_PIECE_INSTANCE)
        return TSW_NO_CATEGORY;
    return trace->kinds.category[trace->spans.kind[piece->span]];
}

static int32_t track_of(const tsw_trace *trace, const tsw_piece *piece) {
    if (piece->type == TSW_PIECE_INSTANCE)
        return trace->allocations.track[piece->row];
    return trace->spans.track[piece->span];
}

static bool same_name(const tsw_trace *trace, const tsw_piece *a, const tsw_piece *b) {
    return name_of(trace, a) == name_of(trace, b) && category_of(trace, a) == category_of(trace, b);
}

static void fill_item(const merging *work, size_t row, const tsw_piece *pieces, size_t count) {
    const tsw_trace *trace = work->trace;
    const tsw_piece *majority = pieces;
    int64_t margin_ns = 0, covered_ns = 0, ready_ns = 0, stop_ns = pieces->start_ns;
    for (const tsw_piece *piece = pieces; piece < pieces + count; piece++) {
        int64_t length_ns = piece->stop_ns - piece->start_ns;
        /* Boyer and Moore's majority vote, weighted by time: it needs no table of names. */
        margin_ns = tsw_add(margin_ns, same_name(trace, piece, majority) ? length_ns : -length_ns);
        if (margin_ns < 0) {
            majority = piece;
            margin_ns = -margin_ns;
        }
        covered_ns = tsw_add(covered_ns, length_ns);
        stop_ns = tsw_max(stop_ns, piece->stop_ns);
        if (is_wait(piece) && piece->type != TSW_PIECE_WAIT_STATE)
            ready_ns =
                tsw_add(ready_ns, tsw_clamp(piece->stop_ns - trace->waits.ready_ns[piece->row], 0,
                                            length_ns));
    }
    tsw_drawn_items *items = work->items;
    items->track[row] = track_of(trace, pieces);
    items->lane[row] = pieces->lane;
    items->start_ns[row] = pieces->start_ns;
    items->length_ns[row] = stop_ns - pieces->start_ns;
    items->type[row] = majority->type;
    items->category[row] = category_of(trace, majority);
    items->name[row] = name_of(trace, majority);
    items->count[row] = (int64_t)count;
    items->gap_ns[row] = items->length_ns[row] - covered_ns;
    items->ready_ns[row] = ready_ns;
}

tsw_status tsw_items_merge(const tsw_scene *scene, int scale, tsw_drawn_items *items) {
    TSW_TRY(tsw_table_resize(&items->table, scene->items[scale]));
    return visit_items((merging){.scene = scene, .scale = scale, .items = items}, fill_item);
}

static void note_spans(const merging *work, size_t row, const tsw_piece *pieces, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (pieces[i].type == TSW_PIECE_SPAN)
            work->item_of_span[pieces[i].span] = (int32_t)row;
}

static int32_t item_of(const merging *work, int64_t span) {
    return tsw_item_of(work->item_of_span, &work->trace->spans, span);
}

static int64_t operation(uint64_t op_id) {
    return op_id && op_id <= INT64_MAX ? (int64_t)op_id : -1;
}

static void describe_span(const merging *work, size_t row, int32_t span) {
    const tsw_trace *trace = work->trace;
    tsw_item_details *details = work->details;
    details->note[row] = trace->kinds.variant[trace->spans.kind[span]];
    details->line[row] = work->facts->line[span];
    details->application[row] = trace->kinds.role[trace->spans.kind[span]] == TSW_ROLE_APPLICATION;
    if (trace->tracks.type[trace->spans.track[span]] == TSW_CHANNEL) {
        tsw_rows moved = tsw_track_rows(trace->transfers.span, trace->transfers.rows, (size_t)span);
        for (size_t i = moved.begin; i < moved.end; i++)
            details->bytes[row] =
                tsw_add(tsw_max(details->bytes[row], 0), trace->transfers.bytes[i]);
    }
    if (trace->launches.rows == 0)
        return;
    tsw_launches_row launch = tsw_launches_get(&trace->launches, (size_t)span);
    details->op_id[row] = operation(launch.op_id);
    details->queued_ns[row] = trace->spans.start_ns[span] - launch.ready_ns;
    details->pending_ns[row] = launch.ready_ns - launch.create_ns;
    details->transit_ns[row] = launch.create_ns - launch.spawn_ns;
    details->flags[row] = launch.flags;
    details->creator[row] = item_of(work, launch.creator);
    details->cause[row] = item_of(work, launch.cause);
    details->cause_kind[row] = launch.cause_kind;
}

static void describe_piece(const merging *work, size_t row, const tsw_piece *piece) {
    tsw_item_details *details = work->details;
    if (piece->type == TSW_PIECE_SPAN) {
        describe_span(work, row, piece->span);
    } else if (piece->type == TSW_PIECE_INSTANCE) {
        tsw_allocations_row held = tsw_allocations_get(&work->trace->allocations, piece->row);
        details->note[row] = held.fields;
        details->line[row] = tsw_line_of_operation(work->facts->lines, held.op_id);
        details->op_id[row] = operation(held.op_id);
        details->pending_ns[row] = held.ready_ns - held.create_ns;
        details->bytes[row] = held.bytes;
        details->flags[row] = held.undestroyed;
    } else {
        tsw_waits_row wait = tsw_waits_get(&work->trace->waits, piece->row);
        details->line[row] = tsw_line_of_provenance(work->facts->lines, wait.provenance);
        if (!details->line[row])
            details->line[row] = work->facts->line[wait.span];
        details->pattern[row] = wait.pattern;
        details->cause[row] = item_of(work, wait.cause);
        details->cause_kind[row] = wait.cause_kind;
    }
}

static void fill_details(const merging *work, size_t row, const tsw_piece *pieces, size_t count) {
    const tsw_spans *spans = &work->trace->spans;
    tsw_item_details *details = work->details;
    details->op_id[row] = details->bytes[row] = details->creator[row] = details->cause[row] = -1;
    details->parent[row] =
        item_of(work, pieces->type == TSW_PIECE_SPAN ? spans->parent[pieces->span] : pieces->span);
    for (const tsw_piece *piece = pieces; piece < pieces + count; piece++) {
        details->mixed[row] |= !same_name(work->trace, piece, pieces);
        if (piece->type == TSW_PIECE_SPAN)
            details->idle_ns[row] = tsw_add(details->idle_ns[row],
                                            tsw_add(piece->stop_ns - piece->start_ns,
                                                    -tsw_max(spans->running_ns[piece->span], 0)));
    }
    if (count == 1)
        describe_piece(work, row, pieces);
}

tsw_status tsw_items_describe(const tsw_scene *scene, const tsw_span_facts *facts,
                              int32_t *item_of_span, tsw_item_details *details) {
    merging work = {
        .scene = scene, .scale = scene->finest_scale, .facts = facts, .details = details};
    work.item_of_span = item_of_span;
    memset(item_of_span, 0xFF, scene->model->trace.spans.rows * sizeof *item_of_span);
    TSW_TRY(tsw_table_resize(&details->table, scene->items[work.scale]));
    TSW_TRY(visit_items(work, note_spans));
    return visit_items(work, fill_details);
}
