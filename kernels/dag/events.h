/* Finds what made each event fire: the input that was observed last, followed back through any
 * number of events to the work that finished or to the task that issued one.
 *
 * Each event has a cell with its answer so far and a count of the inputs that it still lacks. Real
 * chains of events are short, so a few parallel passes over the edges settle nearly all of them;
 * what is left is settled by following successors. Ties break on the answer itself, so the order
 * of all this does not matter. An event that stays pending has a cycle or a ghost behind it.
 *
 * A ghost stands for an event whose answer another rank works out.
 *
 * The time goes into cache misses, so everything works in batches that prefetch their cells. */
#ifndef TSW_KERNELS_DAG_EVENTS_H
#define TSW_KERNELS_DAG_EVENTS_H

#include "kernels/base/idrange.h"
#include "kernels/base/memory.h"

#include <stdatomic.h>

typedef enum {
    TSW_FIRED_NEVER_WAITED, /* it had no input and no issuer */
    TSW_FIRED_FINISHED,     /* `source` is the number of the work that finished */
    TSW_FIRED_ISSUED,       /* `source` is the issuer's event, or 0 */
    TSW_FIRED_UNKNOWN,      /* nothing produces it */
    TSW_FIRED_PENDING
} tsw_fired;

typedef struct {
    int64_t ns;
    int64_t
        acted_ns; /* when the source did its part: before `ns` if an outside effect came between */
    uint64_t source;
    uint8_t how;
    bool partial; /* some other input was unknown, and may have come later */
} tsw_firing;

/* Enough look-ups to overlap their cache misses, and few enough for the stack. */
enum { TSW_EVENT_BATCH = 128 };

typedef struct {
    /* Work: each fires its event when it stops. An event of 0 is none. Its number is its row plus
     * first_work. */
    const uint64_t *work_event;
    const int64_t *work_stop_ns;
    size_t work_count;
    int64_t first_work;

    /* Events, one row for each input. An outside effect has two in a row: who started it and when,
     * then when it ended, with no issuer. */
    const uint64_t *event, *precondition, *issuer;
    const int64_t *performed_ns;
    const uint8_t *kind;
    size_t row_count;
    uint8_t first_wins_kind; /* fires with its earliest input; all others with their latest */
    uint8_t barrier_kind;    /* also follows the event whose id is one less, if that is known */
    uint8_t effect_kind;     /* an outside effect, such as I/O */

    /* Ghosts are events whose answers come from outside, through tsw_event_graph_answer. If there
     * are any, ghost_of gives an event's number among them, or -1; it must be thread-safe. */
    size_t ghost_count;
    int64_t (*ghost_of)(const void *context, uint64_t event);
    const void *context;

    /* Kept by the graph. */
    tsw_idrange ids;
    struct tsw_event_cell *cells; /* the ids' slots, the ghosts, then extra ones */
    atomic_size_t cell_count;
    tsw_firing *answers;                    /* by ghost */
    struct tsw_event_edge_list *edge_lists; /* those not followed yet, by range of rows */
    size_t edge_list_count;
    atomic_int_least64_t repeated_work; /* rows whose event an earlier row has too */
} tsw_event_graph;

/* `skip_work`, if not NULL, marks work rows that are to fire nothing. Ghosts start out pending. */
tsw_status tsw_event_graph_index(tsw_event_graph *graph, const uint8_t *skip_work);
void tsw_event_graph_answer(tsw_event_graph *graph, size_t ghost, tsw_firing firing);
/* Settles all that the answers so far allow. */
tsw_status tsw_event_graph_settle(tsw_event_graph *graph);
size_t tsw_event_graph_bytes(const tsw_event_graph *graph);
void tsw_event_graph_release(tsw_event_graph *graph);

/* For up to TSW_EVENT_BATCH events, from any thread: how each fired; */
void tsw_event_graph_firings(const tsw_event_graph *graph, const uint64_t *events, size_t count,
                             tsw_firing *firings);
/* and the number of the work whose event it is, or -1, without regard to ghosts. */
void tsw_event_graph_works(const tsw_event_graph *graph, const uint64_t *events, size_t count,
                           int64_t *works);

#endif
