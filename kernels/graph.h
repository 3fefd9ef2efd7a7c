/* Finds what made each event fire: the input that was observed last, followed back through any
 * number of events to the work that finished or to the task that issued one.
 *
 * Events are evaluated on demand, depth first with an explicit stack, by many threads at once. Two
 * threads may evaluate one event; both get the same answer, since ties break on the answer itself.
 * An event is cyclic exactly if a cycle lies behind it. */
#ifndef TSW_KERNELS_GRAPH_H
#define TSW_KERNELS_GRAPH_H

#include "kernels/idset.h"
#include "kernels/memory.h"

#include <stdatomic.h>

typedef enum {
    TSW_FIRED_NEVER_WAITED, /* it had no input and no issuer */
    TSW_FIRED_FINISHED,     /* `source` is the number of the work that finished */
    TSW_FIRED_ISSUED,       /* `source` is the issuer's event, or 0 */
    TSW_FIRED_UNKNOWN,      /* nothing produces it */
    TSW_FIRED_CYCLIC,
    TSW_FIRED_PENDING /* it depends on an event that is elsewhere */
} tsw_fired;

typedef struct {
    int64_t ns;
    uint64_t source;
    uint8_t how;
    bool partial; /* some other input was unknown, and may have come later */
} tsw_firing;

enum { TSW_GRAPH_HERE = -1, TSW_GRAPH_PENDING = -2 };

typedef struct {
    /* Work: each fires its event when it stops. An event of 0 is none. Its number is its row plus
     * first_work. */
    const uint64_t *work_event;
    const int64_t *work_stop_ns;
    size_t work_count;
    int64_t first_work;

    /* Events, one row for each input. */
    const uint64_t *event, *precondition, *issuer;
    const int64_t *performed_ns;
    const uint8_t *kind;
    size_t row_count;
    uint8_t first_wins_kind; /* fires with its earliest input; all others with their latest */
    uint8_t barrier_kind;    /* also follows the event whose id is one less, if that is known */

    /* Optional. Answers for events that the rows do not hold, or that override the work's: the
     * index of an entry of `others`, TSW_GRAPH_HERE or TSW_GRAPH_PENDING. Thread-safe. */
    int64_t (*elsewhere)(void *context, uint64_t event);
    void *context;
    const tsw_firing *others;

    /* Kept by graph.c. */
    tsw_idset ids;
    _Atomic uint32_t *head;  /* by id: 1 + a work row, or 1 + work_count + an event row */
    uint32_t *next;          /* by event row: the same, or 0 */
    _Atomic uint32_t *state; /* by event row */
    atomic_int_least64_t repeated_work; /* rows whose event an earlier row has too */
} tsw_graph;

/* One thread's stack. A zeroed one is empty. */
typedef struct {
    TSW_VEC(struct tsw_graph_frame) frames;
} tsw_graph_walk;

/* `skip_work`, if not NULL, marks work rows that are to fire nothing. */
tsw_status tsw_graph_index(tsw_graph *graph, const uint8_t *skip_work);
/* The row of the work whose event this is, or -1. */
int64_t tsw_graph_work(const tsw_graph *graph, uint64_t event);
tsw_status tsw_graph_fire(const tsw_graph *graph, tsw_graph_walk *walk, uint64_t event, tsw_firing *firing);
/* Forgets which events were pending, after entries of `others` have been settled. */
void tsw_graph_retry(tsw_graph *graph);

void tsw_graph_release(tsw_graph *graph);
void tsw_graph_walk_release(tsw_graph_walk *walk);

#endif
