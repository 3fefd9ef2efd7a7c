/* One step at a time back along the critical path, within the spans that this rank holds. */
#ifndef TSW_ENGINE_ANALYSIS_PATH_PATH_WALK_H
#define TSW_ENGINE_ANALYSIS_PATH_PATH_WALK_H

#include "io/model/model.h"
#include "kernels/base/memory.h"

/* Where the walk is. It passes from rank to rank, so it consists of integers only. */
typedef struct {
    int64_t span;    /* counted over all ranks; -1 once the walk has ended */
    int64_t told_ns; /* the path is known from here to the end of the run */
    int64_t at_ns;   /* when the span did what led on; the time up to told_ns is a gap */

    /* The work that the gap held up, and how it was reached. */
    int64_t held_span, held_kind, held_node, gap_cause, inferred;

    int64_t steps_left, stalls;
} tsw_path_place;

typedef struct {
    int64_t start_ns, stop_ns, span;
    int32_t kind, node; /* -1 for none */
    uint8_t cause, inferred, worked;
} tsw_path_segment;

typedef struct {
    const tsw_trace *trace;
    int64_t first_span;                 /* of this rank */
    int64_t start_ns;                   /* of the run */
    TSW_VEC(tsw_path_segment) segments; /* latest first */
    int32_t *root_of_wait;
} tsw_path_walk;

tsw_status tsw_path_walk_init(tsw_path_walk *walk, const tsw_model *model, int64_t first_span);
void tsw_path_walk_release(tsw_path_walk *walk);

/* Walks from `place`, whose span is this rank's, until the path leaves the rank or ends. */
tsw_status tsw_path_walk_back(tsw_path_walk *walk, tsw_path_place *place);

#endif
