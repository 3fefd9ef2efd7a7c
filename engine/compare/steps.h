/* The steps of a comparison, in order. Each fills the figures, or tables of figures->diff. */
#ifndef TSW_ENGINE_COMPARE_STEPS_H
#define TSW_ENGINE_COMPARE_STEPS_H

#include "engine/compare/figures.h"
#include "engine/compare/rules.h"

/* Reads one run's metrics. */
tsw_status tsw_gather_metrics(tsw_figures *figures, size_t run);
/* Reads a Massif run's metrics, and splits its peak into parts. */
tsw_status tsw_gather_heap(tsw_figures *figures, size_t run);

tsw_basis tsw_choose_basis(const tsw_figures *figures);
/* Splits one run's time into parts and stalls. It needs the metrics of every run. */
tsw_status tsw_split_time(tsw_figures *figures, size_t run, tsw_basis basis);

tsw_status tsw_find_caveats(tsw_figures *figures, tsw_basis basis);
/* Fills causes and comparison. It needs the caveats and the outliers. */
tsw_status tsw_find_causes(tsw_figures *figures, tsw_basis basis);
/* Fills checks. */
tsw_status tsw_check_gate(const tsw_figures *figures, const tsw_rules *rules);

/* The part that takes the time which no other does. */
#define TSW_UNEXPLAINED "(unexplained)"
/* The excess of single calls that stand far above their fellows. */
#define TSW_STALLS "(stalls)"
/* The time up to the first application work. */
#define TSW_START_UP "(start-up)"
/* The own time of enclosing work, such as main. */
#define TSW_TOP_LEVEL "(top level)"

/* The figures's subject for a part or metric that is not a kind of work. */
tsw_status tsw_named_subject(tsw_figures *figures, tsw_metric metric, const char *name,
                             tsw_subject *subject);

#endif
