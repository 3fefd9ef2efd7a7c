/* The event graph of a run that may be spread over ranks. Each event has a home, the rank that holds
 * its node; other ranks ask there, in rounds, for just the events that they need. */
#ifndef TSW_ENGINE_ANALYSIS_EVENT_DIRECTORY_H
#define TSW_ENGINE_ANALYSIS_EVENT_DIRECTORY_H

#include "io/job.h"
#include "kernels/graph.h"
#include "kernels/map.h"

typedef struct {
    uint64_t event;
    int32_t rank; /* that asked */
    tsw_firing answer;
} tsw_event_request;

/* A zeroed one is safe to release. */
typedef struct {
    tsw_job *job;
    tsw_graph graph;
    int64_t repeated_events; /* spans whose finish event another span has too */

    int32_t *home_of_node; /* NULL with one rank */
    tsw_events rehomed;    /* used if the trace's rows are not all at home */

    /* Events that the graph's own rows do not answer: foreign ones, and those of device kernels. */
    tsw_map entry_of_event;
    TSW_VEC(tsw_firing) firings;
    TSW_VEC(int64_t) spans; /* beside them: the span whose event it is, or -1 */

    pthread_mutex_t lock;
    TSW_VEC(uint64_t) wanted;
    bool out_of_memory;
    TSW_VEC(tsw_event_request) requests; /* of other ranks, not answered yet */
} tsw_event_directory;

/* Collective. */
tsw_status tsw_event_directory_open(tsw_event_directory *directory, tsw_job *job);
void tsw_event_directory_release(tsw_event_directory *directory);

/* The span whose finish event this is, counted over all ranks, or -1. If the event is foreign and
 * no round has fetched it yet, that is -1 too, and the next round will. Thread-safe. */
int64_t tsw_event_directory_span(tsw_event_directory *directory, uint64_t event);

/* Collective. Asks for what was found pending, and answers what can be. Once *again is false,
 * whatever is still pending lies behind a cycle. */
tsw_status tsw_event_directory_round(tsw_event_directory *directory, bool *again);

#endif
