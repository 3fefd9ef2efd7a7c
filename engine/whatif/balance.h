/* What a run would gain if its processors had equal shares of the application's work. Each way of
 * evening them takes a factor: 0 leaves no difference between the shares, and 0.5 half of it. */
#ifndef TSW_ENGINE_WHATIF_BALANCE_H
#define TSW_ENGINE_WHATIF_BALANCE_H

#include "engine/link/graph/graph.h"

/* Evens each kind among the processors of one sort that run it. Multiplies a scenario's factors. */
tsw_status tsw_balance_kinds(const tsw_run_graph *graph, double factor, double *factors);

/* Evens all that the members of a collective or barrier did since their last one. That finds an
 * imbalance between kinds, and one that moves from step to step. end_ns receives the end of the
 * run for each of the `count` factors. */
tsw_status tsw_balance_steps(const tsw_run_graph *graph, const double *factors, size_t count,
                             int64_t *end_ns);

#endif
