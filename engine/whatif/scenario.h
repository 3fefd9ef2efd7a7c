/* A scenario is a factor for each class of a run's graph. These calls multiply the factors. */
#ifndef TSW_ENGINE_WHATIF_SCENARIO_H
#define TSW_ENGINE_WHATIF_SCENARIO_H

#include "engine/link/graph/graph.h"

/* `count` scenarios, one after the other, that change nothing; NULL if memory ran out. */
double *tsw_scenarios_new(const tsw_run_graph *graph, size_t count);

/* All kinds of that name, or all work of that line. */
void tsw_scale_kind(const tsw_run_graph *graph, tsw_text name, double factor, double *factors);
void tsw_scale_line(const tsw_run_graph *graph, tsw_text line, double factor, double *factors);
/* Copies, the calls that move messages, and the time that anything takes between nodes. */
void tsw_scale_network(const tsw_run_graph *graph, double factor, double *factors);
/* All other work that is not the application's, and the time that it takes to notice an event. */
void tsw_scale_runtime(const tsw_run_graph *graph, double factor, double *factors);

#endif
