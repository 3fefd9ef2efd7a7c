/* The event graph of a run that may be spread over ranks. Each event has a home, the rank that
 * holds its node. Other ranks keep a ghost of each foreign event that they wait for, and ask there.
 */
#ifndef TSW_ENGINE_LINK_LEGION_EVENT_DIRECTORY_H
#define TSW_ENGINE_LINK_LEGION_EVENT_DIRECTORY_H

#include "io/model/job.h"
#include "kernels/base/map.h"
#include "kernels/dag/events.h"

/* A zeroed one is safe to release. */
typedef struct {
    tsw_job *job;
    tsw_event_graph graph;
    int64_t repeated_events; /* spans whose finish event another span has too */

    int32_t *home_of_node;     /* NULL with one rank */
    tsw_events events_at_home; /* used if the trace's rows are not all at home */

    /* The first ghosts are events that are at home here, but whose spans the graph cannot index:
     * those of other ranks, and device kernels. */
    tsw_map received, foreign;
    int64_t *span_of_received;
} tsw_event_directory;

/* Collective. Leaves the graph settled: whatever is still pending lies behind a cycle. */
tsw_status tsw_event_directory_open(tsw_event_directory *directory, tsw_job *job);
void tsw_event_directory_release(tsw_event_directory *directory);

/* Collective. Finds the span that each event is the finish event of, counted over all ranks, or -1.
 * `spans` may be the memory of `events`. *unknown counts the events other than 0 that have no span,
 * on the nodes selected. */
tsw_status tsw_event_directory_spans(const tsw_event_directory *directory, const uint64_t *events,
                                     size_t count, int64_t *spans, int64_t *unknown);

#endif
