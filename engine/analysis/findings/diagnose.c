/* Gathers the evidence from the trace into result tables, and then applies the rules to those. */
#include "engine/analysis/findings/diagnose.h"

#include "engine/analysis/findings/delays/delays.h"
#include "engine/analysis/findings/evidence.h"
#include "engine/analysis/memory/memory.h"

static void tsw_evidence_release(tsw_evidence *evidence) {
    tsw_program_time_release(&evidence->program);
    tsw_lines_release(&evidence->lines);
    tsw_table_release(&evidence->working_path.table);
    tsw_table_release(&evidence->loop_path.table);
}

static tsw_status gather(tsw_job *job, tsw_evidence *evidence) {
    const tsw_program_time *program = &evidence->program;
    TSW_TRY(tsw_program_time_find(&evidence->program, job));
    TSW_TRY(tsw_lines_open(&evidence->lines, job));
    TSW_TRY(tsw_sum_path_work(job->model, program->working, &evidence->working_path));
    TSW_TRY(tsw_sum_path_work(job->model, program->loop, &evidence->loop_path));
    TSW_TRY(tsw_find_efficiency(job, evidence));
    TSW_TRY(tsw_find_delays(job, program->loop.start_ns, program->loop.stop_ns));
    TSW_TRY(tsw_confirm_outliers(job->model, evidence));
    TSW_TRY(tsw_find_blocking_waits(job, evidence));
    TSW_TRY(tsw_summarise_instances(job, &evidence->lines, program->working.stop_ns));
    return tsw_find_unfinished(job, evidence);
}

tsw_status tsw_diagnose(tsw_job *job) {
    TSW_SCOPED(tsw_evidence) evidence = {.working_path = TSW_EMPTY_TABLE(path_work),
                                         .loop_path = TSW_EMPTY_TABLE(path_work)};
    if (job->model->trace.tracks.rows > 0)
        TSW_TRY(gather(job, &evidence));
    return job->comm->rank == 0 ? tsw_apply_rules(job->model, &evidence) : TSW_OK;
}
