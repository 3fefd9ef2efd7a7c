/* Sorts the pieces of each track into lanes, and finds the scale at which each one merges. */
#include "engine/present/report/scene.h"

#include "kernels/base/memory.h"
#include "kernels/base/numbers.h"
#include "kernels/base/parallel.h"
#include "kernels/base/sort.h"

TSW_DEFINE_ENUM(piece_type, TSW_PIECE_TYPES)

enum {
    MAX_OUTER_WAITS = 4, /* for each wait, so that deep recursion cannot multiply the waits */
    MAX_LEVEL = 1 << 29, /* keeps lanes within 32 bits */
    ITEMS_PER_TRACK = 5  /* the least on average that the limit must allow for */
};

typedef TSW_VEC(tsw_piece) piece_list;

static int32_t lane_of(const tsw_scene *scene, int32_t level, bool over) {
    int32_t deepest = scene->level_limit ? scene->level_limit - 1 : MAX_LEVEL;
    return (int32_t)tsw_clamp(level, 0, deepest) * 2 + over;
}

static tsw_status collect_work(const tsw_scene *scene, size_t track, piece_list *list) {
    const tsw_spans *spans = &scene->model->trace.spans;
    const tsw_allocations *instances = &scene->model->trace.allocations;
    tsw_rows work = tsw_track_rows(spans->track, spans->rows, track);
    tsw_rows held = tsw_track_rows(instances->track, instances->rows, track);
    TSW_TRY(TSW_RESERVE(list, work.end - work.begin + held.end - held.begin));
    for (size_t i = work.begin; i < work.end; i++)
        list->items[list->count++] = (tsw_piece){.start_ns = spans->start_ns[i],
                                                 .stop_ns = spans->stop_ns[i],
                                                 .row = (int32_t)i,
                                                 .span = (int32_t)i,
                                                 .lane = lane_of(scene, spans->level[i], false),
                                                 .type = TSW_PIECE_SPAN};
    for (size_t i = held.begin; i < held.end; i++)
        list->items[list->count++] =
            (tsw_piece){.start_ns = instances->ready_ns[i],
                        .stop_ns = tsw_max(instances->ready_ns[i], instances->destroy_ns[i]),
                        .row = (int32_t)i,
                        .span = -1,
                        .lane = lane_of(scene, instances->level[i], false),
                        .type = TSW_PIECE_INSTANCE};
    return TSW_OK;
}

/* Waits are sorted by their outermost span, and so by track. */
static size_t first_wait(const tsw_trace *trace, size_t track) {
    size_t low = 0, high = trace->waits.rows;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if ((size_t)trace->spans.track[trace->waits.span[middle]] < track)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static tsw_status collect_waits(const tsw_scene *scene, size_t track, piece_list *list) {
    const tsw_trace *trace = &scene->model->trace;
    const tsw_waits *waits = &trace->waits;
    for (size_t i = first_wait(trace, track), end = first_wait(trace, track + 1); i < end; i++) {
        bool suspends = waits->pattern[i] == TSW_WAIT_EVENT;
        tsw_piece piece = {.start_ns = waits->start_ns[i],
                           .stop_ns = waits->stop_ns[i],
                           .row = (int32_t)i,
                           .span = waits->span[i],
                           .type = suspends ? TSW_PIECE_WAIT : TSW_PIECE_WAIT_STATE};
        for (int left = suspends ? MAX_OUTER_WAITS : 0; left >= 0 && piece.span >= 0; left--) {
            piece.lane = lane_of(scene, trace->spans.level[piece.span], true);
            TSW_TRY(TSW_PUSH(list, piece));
            piece.span = trace->spans.parent[piece.span];
            piece.type = TSW_PIECE_OUTER_WAIT;
        }
    }
    return TSW_OK;
}

/* Fills the track's pieces with the list's, by lane and then start. */
static tsw_status sort_into(tsw_track_layout *track, const piece_list *list) {
    TSW_OWNED int64_t *keys = tsw_alloc(list->count, sizeof *keys);
    TSW_OWNED uint32_t *order = tsw_alloc(list->count, sizeof *order);
    tsw_free(track->pieces);
    track->pieces = tsw_alloc(list->count, sizeof *track->pieces);
    if (!keys || !order || !track->pieces)
        return TSW_E_MEMORY;
    size_t waits_from = 0;
    for (size_t i = 0; i < list->count; i++) {
        keys[i] = list->items[i].start_ns;
        order[i] = (uint32_t)i;
        waits_from += list->items[i].lane % 2 == 0;
    }
    /* Work and waits share no lane, and the work, which is most of it, is in order already. */
    TSW_TRY(tsw_sort_pairs(keys, order, waits_from));
    TSW_TRY(tsw_sort_pairs(keys + waits_from, order + waits_from, list->count - waits_from));
    for (size_t i = 0; i < list->count; i++)
        keys[i] = list->items[order[i]].lane;
    TSW_TRY(tsw_sort_pairs(keys, order, list->count));
    for (size_t i = 0; i < list->count; i++)
        track->pieces[i] = list->items[order[i]];
    track->count = list->count;
    return TSW_OK;
}

/* The least s for which both starts lie in one bin of 2^s ns and both lengths are below 2^s ns:
 * one more than the highest bit in which the starts differ, or that a length has. */
static uint8_t joining_scale(const tsw_scene *scene, const tsw_piece *before,
                             const tsw_piece *piece) {
    if (before->lane != piece->lane)
        return TSW_SCALES;
    int64_t origin = scene->model->start_ns;
    uint64_t bits = (uint64_t)((before->start_ns - origin) ^ (piece->start_ns - origin)) |
                    (uint64_t)(before->stop_ns - before->start_ns) |
                    (uint64_t)(piece->stop_ns - piece->start_ns) | 1;
    return (uint8_t)tsw_min(64 - __builtin_clzll(bits), TSW_SCALES - 1);
}

static tsw_status lay_out_track(void *context, size_t index) {
    tsw_scene *scene = context;
    tsw_track_layout *track = &scene->tracks[index];
    TSW_OWNED piece_list list = {0};
    TSW_TRY(collect_work(scene, index, &list));
    TSW_TRY(collect_waits(scene, index, &list));
    TSW_TRY(sort_into(track, &list));
    for (size_t i = 0; i < track->count; i++) {
        tsw_piece *piece = &track->pieces[i];
        piece->joins_at = i ? joining_scale(scene, piece - 1, piece) : TSW_SCALES;
        track->levels = piece->lane / 2 + 1;
    }
    return TSW_OK;
}

static void count_items(tsw_scene *scene) {
    size_t joining_at[TSW_SCALES + 1] = {0};
    for (size_t t = 0; t < scene->track_count; t++)
        for (size_t i = 0; i < scene->tracks[t].count; i++)
            joining_at[scene->tracks[t].pieces[i].joins_at]++;
    size_t left = 0;
    for (int scale = TSW_SCALES - 1; scale >= 0; scale--)
        scene->items[scale] = left += joining_at[scale + 1];
}

/* A lane never merges into less than one item. The most levels, as a power of two, whose lanes
 * take up no more than `budget`. */
static int32_t levels_within(const tsw_scene *scene, size_t budget) {
    int32_t limit = MAX_LEVEL;
    for (; limit > 1; limit /= 2) {
        size_t lanes = 0;
        for (size_t t = 0; t < scene->track_count; t++)
            lanes += 2 * (size_t)tsw_min(scene->tracks[t].levels, limit);
        if (lanes <= budget)
            break;
    }
    return limit;
}

/* Stops between two nodes, unless the first alone has too many tracks. */
static size_t tracks_within(const tsw_scene *scene, size_t max_rows) {
    const int32_t *nodes = scene->model->trace.tracks.node;
    size_t rows = 0;
    for (size_t t = 0; t < scene->track_count; t++) {
        rows += tsw_scene_has_row(scene, t);
        if (rows > max_rows) {
            size_t whole = tsw_lower_bound32(nodes, t, nodes[t]);
            return whole ? whole : t;
        }
    }
    return scene->track_count;
}

static void keep_tracks(tsw_scene *scene, size_t count) {
    while (scene->track_count > count)
        tsw_free(scene->tracks[--scene->track_count].pieces);
}

tsw_status tsw_scene_build(tsw_scene *scene, const tsw_model *model, size_t max_items) {
    size_t count = model->trace.tracks.rows;
    *scene = (tsw_scene){.model = model, .tracks = tsw_alloc(count, sizeof *scene->tracks)};
    if (!scene->tracks)
        return TSW_E_MEMORY;
    scene->track_count = count;
    TSW_TRY(tsw_parallel_for(count, lay_out_track, scene));
    keep_tracks(scene, tracks_within(scene, max_items / ITEMS_PER_TRACK));
    count_items(scene);
    /* Deep stacks leave an item in every lane at any scale; they may have half of the limit. */
    if (scene->items[0] > max_items && scene->items[TSW_SCALES - 1] > max_items / 2) {
        scene->level_limit = levels_within(scene, max_items / 2);
        TSW_TRY(tsw_parallel_for(scene->track_count, lay_out_track, scene));
        count_items(scene);
    }
    while (scene->items[scene->finest_scale] > max_items && scene->finest_scale < TSW_SCALES - 1)
        scene->finest_scale++;
    return TSW_OK;
}

void tsw_scene_release(tsw_scene *scene) {
    keep_tracks(scene, 0);
    tsw_free(scene->tracks);
    scene->tracks = NULL;
}
