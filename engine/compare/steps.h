/* The steps of a comparison, in order. Each fills the figures, or tables of figures->diff. Those
 * that judge the run time are in parts.h and verdict.h. */
#ifndef TSW_ENGINE_COMPARE_STEPS_H
#define TSW_ENGINE_COMPARE_STEPS_H

#include "engine/compare/parts.h"
#include "engine/compare/rules.h"

/* Reads one run's metrics. */
tsw_status tsw_gather_metrics(tsw_figures *figures, size_t run);
/* Reads a Massif run's metrics, and splits its peak into parts. */
tsw_status tsw_gather_heap(tsw_figures *figures, size_t run);
/* The process of a Massif run that is compared; its node is -1 if there is none. */
tsw_heap_processes_row tsw_compared_process(const tsw_model *model);
/* The subject for a metric that is not of a kind of work. */
tsw_status tsw_named_subject(tsw_figures *figures, tsw_metric metric, const char *name,
                             tsw_subject *subject);

tsw_status tsw_add_caveat(tsw_model *diff, const char *kind, bool blocking, tsw_bytes *words);
tsw_status tsw_find_caveats(const tsw_split *split, tsw_basis basis);

/* Fills causes and comparison for Massif runs. Here and for the run time, the headline is only
 * what follows the verdict's word, and the row lacks what tsw_check_gate adds. */
tsw_status tsw_judge_heap(tsw_figures *figures);

/* Where a cause is ranked. Of those that decide the verdict, the largest comes first. */
typedef enum { TSW_DECIDES, TSW_BY_SIZE, TSW_NOT_TO_BLAME } tsw_standing;

/* Adds the cause that takes the rest of `whole`, and ranks them all. `standings` has one for each
 * cause, and one more for the rest. */
tsw_status tsw_rank_causes(tsw_model *diff, const double whole[TSW_SIDES], tsw_standing *standings,
                           bool falling);

/* Fills checks, and completes the verdict with what the caveats and the checks say. */
tsw_status tsw_check_gate(const tsw_figures *figures, const tsw_rules *rules);

#endif
