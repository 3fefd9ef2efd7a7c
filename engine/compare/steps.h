/* The steps of a comparison, in order. Each fills the ledger, or tables of ledger->diff. */
#ifndef TSW_ENGINE_COMPARE_STEPS_H
#define TSW_ENGINE_COMPARE_STEPS_H

#include "engine/compare/ledger.h"
#include "engine/compare/rules.h"

/* Reads one run's metrics. */
tsw_status tsw_gather_metrics(tsw_ledger *ledger, size_t run);
/* Reads a Massif run's metrics, and splits its peak into parts. */
tsw_status tsw_gather_heap(tsw_ledger *ledger, size_t run);

tsw_basis tsw_choose_basis(const tsw_ledger *ledger);
/* Splits one run's time into parts and stalls. It needs the metrics of every run. */
tsw_status tsw_split_time(tsw_ledger *ledger, size_t run, tsw_basis basis);

tsw_status tsw_find_caveats(tsw_ledger *ledger, tsw_basis basis);
/* Fills causes and comparison. It needs the caveats and the outliers. */
tsw_status tsw_find_causes(tsw_ledger *ledger, tsw_basis basis);
/* Fills checks. */
tsw_status tsw_check_gate(const tsw_ledger *ledger, const tsw_rules *rules);

/* The part that takes the time which no other does. */
#define TSW_UNEXPLAINED "(unexplained)"
/* The excess of single calls that stand far above their fellows. */
#define TSW_STALLS "(stalls)"
/* The time up to the first application work. */
#define TSW_START_UP "(start-up)"
/* The own time of work that merely covers the run. */
#define TSW_TOP_LEVEL "(top level)"

/* The ledger's subject for a part or metric that is not a kind of work. */
tsw_status tsw_named_subject(tsw_ledger *ledger, tsw_metric metric, const char *name,
                             tsw_subject *subject);

#endif
