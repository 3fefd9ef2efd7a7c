/* What tsw_diagnose gathers for the rules, and the steps that gather it. All are collective. */
#ifndef TSW_ENGINE_ANALYSIS_FINDINGS_EVIDENCE_H
#define TSW_ENGINE_ANALYSIS_FINDINGS_EVIDENCE_H

#include "engine/analysis/findings/path_work.h"
#include "engine/link/lines.h"

typedef struct {
    tsw_program_time program;
    tsw_lines lines;
    tsw_path_work working_path, loop_path; /* within program.working and program.loop */
    /* On rank 0, the number of processors of the sort that did the most useful work. */
    int64_t workers;
    bool lacks_nodes; /* some were not selected, or their logs are cut */
} tsw_evidence;

/* /results/efficiency and iteration_efficiency, and the workers. */
tsw_status tsw_find_efficiency(tsw_job *job, tsw_evidence *evidence);
/* /results/blocking_waits. */
tsw_status tsw_find_blocking_waits(tsw_job *job, const tsw_evidence *evidence);
/* /results/unfinished and last_work. */
tsw_status tsw_find_unfinished(tsw_job *job, const tsw_evidence *evidence);
/* Adds this rank's rows of /results/unfinished for the tasks that were launched and never ended. */
tsw_status tsw_find_unfinished_tasks(tsw_job *job, const tsw_lines *lines);
/* Drops the rows of /results/outliers that nobody waited for. It needs /results/delays. */
tsw_status tsw_confirm_outliers(tsw_model *model, const tsw_evidence *evidence);
bool tsw_has_slower_calls(const tsw_model *model, tsw_outliers_row outlier);
/* /results/findings, on rank 0 alone. */
tsw_status tsw_apply_rules(tsw_model *model, const tsw_evidence *evidence);

#endif
