/* A rule reads result tables on rank 0, and reports what it finds in words. To add one, write it in
 * this folder, declare it here, and list it in rules.c. docs/findings.md describes each. */
#ifndef TSW_ENGINE_ANALYSIS_FINDINGS_RULES_RULES_H
#define TSW_ENGINE_ANALYSIS_FINDINGS_RULES_RULES_H

#include "engine/analysis/findings/evidence.h"

typedef struct {
    tsw_model *model;
    const tsw_evidence *evidence;
    bool in_loop;              /* whether the iterations are most of the program's time */
    tsw_period period;         /* then the loop; otherwise all of that time */
    const tsw_path_work *path; /* within the period */
    bool failed;               /* memory ran out in making a phrase */
} tsw_diagnosis;

typedef struct {
    tsw_finding_kind kind;
    tsw_text name, line;
    int32_t node;
    int64_t cost_ns;
    tsw_period when;
    bool outside_period; /* its cost is then a share of the whole run */
    const char *evidence, *advice;
} tsw_finding;

/* Adds a finding, less the time that earlier ones charge to the same work, if enough is left. */
tsw_status tsw_report_cost(tsw_diagnosis *d, tsw_finding finding);
/* Adds a finding whose weight is not in time, whatever its cost. */
tsw_status tsw_report_fact(tsw_diagnosis *d, tsw_finding finding);
/* Whether a time is enough of the period for a finding. */
bool tsw_matters(const tsw_diagnosis *d, int64_t time_ns);
bool tsw_is_reported(const tsw_diagnosis *d, tsw_finding_kind kind, tsw_text name);

/* Words for a finding. They live as long as the model. */
const char *tsw_phrase(tsw_diagnosis *d, const char *format, ...) TSW_PRINTF(2);
const char *tsw_phrase_name(tsw_diagnosis *d, tsw_text name); /* cut to a length that reads */
const char *tsw_phrase_time(tsw_diagnosis *d, double ns);
const char *tsw_phrase_node(tsw_diagnosis *d, int32_t node); /* "rank 2" */
const char *tsw_phrase_on(tsw_diagnosis *d,
                          int32_t node); /* " on rank 2"; "" for -1 or the only node */

tsw_status tsw_rule_unfinished(tsw_diagnosis *d);
tsw_status tsw_rule_memory_growth(tsw_diagnosis *d);
tsw_status tsw_rule_memory_imbalance(tsw_diagnosis *d);
tsw_status tsw_rule_measurement(tsw_diagnosis *d);
tsw_status tsw_rule_slow_iterations(tsw_diagnosis *d);
tsw_status tsw_rule_blocking_reads(tsw_diagnosis *d);
tsw_status tsw_rule_launching_task(tsw_diagnosis *d);
tsw_status tsw_rule_slower_calls(tsw_diagnosis *d);
tsw_status tsw_rule_delays(tsw_diagnosis *d);
tsw_status tsw_rule_more_work(tsw_diagnosis *d);
tsw_status tsw_rule_task_chain(tsw_diagnosis *d);
tsw_status tsw_rule_runtime(tsw_diagnosis *d);
tsw_status tsw_rule_transfers(tsw_diagnosis *d);
tsw_status tsw_rule_hot_work(tsw_diagnosis *d);

#endif
