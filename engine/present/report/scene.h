/* The trace as it is drawn, and what it merges into at each level of detail.
 *
 * Everything with an extent in time is a piece. The pieces of a track lie in lanes, two for each
 * stacking level: the even one holds work or instances, the odd one the waits drawn over them.
 * At the scale s, neighbours in a lane become one item if both are shorter than 2^s ns and start in
 * the same bin of 2^s ns. Bins nest, so one number for each piece describes every scale at once. */
#ifndef TSW_ENGINE_PRESENT_REPORT_SCENE_H
#define TSW_ENGINE_PRESENT_REPORT_SCENE_H

#include "io/model/model.h"

// clang-format off
/* A "wait" suspends its span and frees the processor; in a "wait_state", as of MPI, the span goes on
 * running. An "outer_wait" repeats a wait on a span that encloses the waiting one. */
#define TSW_PIECE_TYPES(L)                                                                     \
    L(TSW_PIECE_SPAN, "span") L(TSW_PIECE_INSTANCE, "instance") L(TSW_PIECE_WAIT, "wait")      \
    L(TSW_PIECE_WAIT_STATE, "wait_state") L(TSW_PIECE_OUTER_WAIT, "outer_wait")
TSW_DECLARE_ENUM(piece_type, TSW_PIECE_TYPES)
// clang-format on

enum { TSW_SCALES = 64 }; /* nothing merges at scale 0 */

typedef struct {
    int64_t start_ns;
    int64_t stop_ns;
    int32_t row;  /* in spans, allocations or waits */
    int32_t span; /* the span that it is, or is drawn over; -1 for an instance */
    int32_t lane;
    uint8_t type;
    uint8_t joins_at; /* the least scale at which it joins the piece before; TSW_SCALES if none */
} tsw_piece;

typedef struct {
    tsw_piece *pieces; /* by lane, then start */
    size_t count;
    int32_t levels;
} tsw_track_layout;

typedef struct {
    const tsw_model *model;
    tsw_track_layout *tracks;
    size_t track_count;       /* the first tracks of the model; any others are left out */
    int32_t level_limit;      /* deeper levels were folded into the last one; 0 if none were */
    size_t items[TSW_SCALES]; /* how many are left at each scale */
    int finest_scale;         /* the first that leaves no more than were allowed */
} tsw_scene;

/* Lays out as many whole nodes, with as many levels, as can be merged into `max_items`. */
tsw_status tsw_scene_build(tsw_scene *scene, const tsw_model *model, size_t max_items);
void tsw_scene_release(tsw_scene *scene);

/* An idle processor is worth a row; a memory or channel that was never used is not. */
static inline bool tsw_scene_has_row(const tsw_scene *scene, size_t track) {
    return scene->tracks[track].count || scene->model->trace.tracks.type[track] == TSW_PROCESSOR;
}

#endif
