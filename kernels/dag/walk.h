/* Walks the critical path: back from the end of a run along the winning edges, those of the inputs
 * that came last, accounting for every moment on the way.
 *
 * Within an outermost span (a root) the walk goes back to its latest wait, and from there to what
 * ended the wait. At a root's start it goes to what launched or released it. Where ready work stood
 * in a queue, it goes to the work that held the processor instead.
 *
 * The walk is serial, and its time goes into cache misses. walk_ranks.h spreads it over ranks. */
#ifndef TSW_KERNELS_DAG_WALK_H
#define TSW_KERNELS_DAG_WALK_H

#include "kernels/base/memory.h"
#include "kernels/base/numbers.h"

/* What ended each row's wait for its inputs. */
typedef struct {
    const uint8_t *kind; /* see tsw_winning_edges.labels */
    const int64_t *span; /* counted over all ranks, or -1 */
    const int64_t *ns;   /* when that span did so */
} tsw_cause_columns;

/* This rank's part of the graph, as borrowed columns. Spans are sorted by track, then start, and
 * waits by their span's root, then start. */
typedef struct {
    int64_t start_ns;   /* of the run */
    int64_t first_span; /* the number of this rank's first, counted over all ranks */
    struct {
        size_t rows;
        const int32_t *node;
        const uint8_t *type;
    } tracks;
    struct {
        size_t rows;
        const int32_t *track, *kind, *parent;
        const int64_t *start_ns, *stop_ns;
    } spans;
    /* Row for row with the spans; without rows if the spans of a track just follow one another. */
    struct {
        size_t rows;
        const int64_t *spawn_ns, *create_ns, *ready_ns, *creator;
        const uint8_t *flags;
        tsw_cause_columns cause;
    } launches;
    struct {
        size_t rows;
        const int32_t *span;
        const uint8_t *pattern;
        const int64_t *start_ns, *ready_ns, *stop_ns;
        tsw_cause_columns cause;
    } waits;
    /* By kind: with no known creator, such work counts as launched by whatever waits for it. */
    const bool *launched_by_waiter;
    /* The cell values that mean something to the walk. */
    struct {
        uint8_t channel;                           /* a track's type */
        uint8_t suspending;                        /* the pattern of a wait that frees its track */
        uint8_t no_cause, unknown, inferred_cause; /* kinds of cause */
        uint8_t inferred_creator;                  /* a flag of a launch */
    } labels;
} tsw_winning_edges;

/* Why the time of a segment passed. */
typedef enum {
    TSW_WALK_RUNNING,    /* its span ran; in all the others, its span was held up */
    TSW_WALK_QUEUED,     /* it was ready, and its track was not */
    TSW_WALK_LATENCY,    /* its last input had come, and it was not ready yet */
    TSW_WALK_MESSAGE,    /* the same, for an input from another node */
    TSW_WALK_UNEXPLAINED /* the log does not say */
} tsw_walk_reason;

typedef struct {
    int64_t start_ns, stop_ns;
    int64_t span;       /* counted over all ranks, or -1 */
    int32_t kind, node; /* of the span, or -1 */
    uint8_t reason;     /* a tsw_walk_reason */
    bool inferred;      /* the step from this span to the next on the path is a guess */
    bool in_queue;      /* later work on the path was waiting for this track meanwhile */
} tsw_walk_segment;

/* Where the walk stands. All that it does next follows from this. It is sent between ranks, and
 * hashed, so it has no padding. */
typedef struct {
    int64_t span;         /* where to go on, counted over all ranks; -1 once the walk has ended */
    int64_t acted_ns;     /* when that span did what led on */
    int64_t explained_ns; /* the path is known from here to the end of the run */

    /* The work that was held up between those two times, and why. */
    int64_t held_span;
    int32_t held_kind, held_node;
    uint8_t held_on_channel, held_reason;

    uint8_t inferred;       /* the step to `span` is a guess */
    uint8_t standstills;    /* steps taken since explained_ns last moved */
    int32_t queue_track;    /* the track whose queue the walk is in, or -1 */
    int64_t queue_since_ns; /* when the work that waits in it became ready */
    int64_t queue_input_ns; /* when that work's last input came */
} tsw_walk_position;

/* A zeroed one is safe to release. */
typedef struct {
    tsw_winning_edges edges;
    TSW_VEC(tsw_walk_segment) segments; /* latest first */

    int32_t *root_of_wait;
    size_t *track_waits; /* the first wait of each track, and their end */
    /* Two entries for each wait, sorted by time within each track: when a root that waits gave up
     * its track, and which root. */
    int64_t *yield_ns;
    uint32_t *yield_root;
} tsw_walk;

tsw_status tsw_walk_init(tsw_walk *walk, const tsw_winning_edges *edges);
void tsw_walk_release(tsw_walk *walk);

/* The wait of this rank's `span` that covers the time `ns`, or -1. */
int64_t tsw_walk_wait_at(const tsw_walk *walk, int32_t span, int64_t ns);

/* The position at which a walk starts: `span` ended the work at acted_ns, and the time from there
 * to stop_ns passed for `reason`. */
tsw_walk_position tsw_walk_start(int64_t span, int64_t acted_ns, int64_t stop_ns,
                                 tsw_walk_reason reason);

static inline bool tsw_walk_is_here(const tsw_walk *walk, const tsw_walk_position *position) {
    const int64_t row = position->span - walk->edges.first_span;
    return row >= 0 && (size_t)row < walk->edges.spans.rows;
}

/* Adds segments, and moves the position, until the path leaves this rank or ends, or a step has
 * taken it back past until_ns. The segments tile the time between the two positions. */
tsw_status tsw_walk_back(tsw_walk *walk, tsw_walk_position *position, int64_t until_ns);

#endif
