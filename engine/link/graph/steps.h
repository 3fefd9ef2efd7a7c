/* The steps that build a run's graph, in the order in which graph.c takes them. */
#ifndef TSW_ENGINE_LINK_GRAPH_STEPS_H
#define TSW_ENGINE_LINK_GRAPH_STEPS_H

#include "engine/link/graph/graph.h"

/* Adds a pause for each waiter of trace.sync_points. */
tsw_status tsw_graph_list_meetings(tsw_run_graph *graph);
/* Marks the spans whose running time goes into moving a message. */
void tsw_graph_mark_transfers(const tsw_trace *trace, bool *moves_message);
/* Cuts the sequences into pieces at their pauses, and leads an edge from each piece to the next. */
tsw_status tsw_graph_cut_pieces(tsw_run_graph *graph, tsw_job *job);
/* Legion: takes the time out of a piece in which it evidently stood still. */
tsw_status tsw_graph_remove_stalls(tsw_run_graph *graph);
/* OTF2: messages, collectives, locks, forks and joins. */
tsw_status tsw_graph_link_meetings(tsw_run_graph *graph);
/* Legion: every input of the events that work waited for. */
tsw_status tsw_graph_link_events(tsw_run_graph *graph);
/* Legion: what a Spy log says of operations that have no events. */
tsw_status tsw_graph_link_dependences(tsw_run_graph *graph);
/* Legion: processors and channels as resources, and the order of the tasks on each processor. */
tsw_status tsw_graph_link_processors(tsw_run_graph *graph);

/* An edge from that moment. */
tsw_status tsw_graph_add_input(tsw_run_graph *graph, int32_t vertex, tsw_moment moment);

/* An edge from what the span was doing at that time. */
static inline tsw_status tsw_graph_depend(tsw_run_graph *graph, int32_t vertex, int64_t span,
                                          int64_t ns) {
    return tsw_graph_add_input(graph, vertex, tsw_run_graph_moment(graph, span, ns));
}

/* An edge from the end of a piece. */
static inline tsw_status tsw_graph_follow(tsw_run_graph *graph, int32_t vertex, int32_t piece) {
    return tsw_dag_add_edge(&graph->dag, piece, graph->dag.vertices.length_ns[piece], vertex);
}

#endif
