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

typedef struct {
    tsw_job *job;
    tsw_evidence *evidence;
} gathering;

static tsw_status gather_all_but_delays(tsw_job *job, tsw_evidence *evidence) {
    const tsw_program_time *program = &evidence->program;
    TSW_TRY(tsw_lines_open(&evidence->lines, job));
    TSW_TRY(
        tsw_sum_two_periods(job->model, (tsw_period[]){program->working, program->loop},
                            (tsw_path_work *[]){&evidence->working_path, &evidence->loop_path}));
    TSW_TRY(tsw_find_efficiency(job, evidence));
    TSW_TRY(tsw_find_blocking_waits(job, evidence));
    TSW_TRY(tsw_summarise_instances(job, &evidence->lines, program->working.stop_ns));
    return tsw_find_unfinished(job, evidence);
}

/* Following the chains of waits is serial, so it goes beside the passes over the spans. */
static tsw_status gather_part(void *context, size_t part) {
    const gathering *g = context;
    const tsw_period loop = g->evidence->program.loop;
    if (part == 0)
        return tsw_find_delays(g->job, loop.start_ns, loop.stop_ns);
    return gather_all_but_delays(g->job, g->evidence);
}

static tsw_status gather(tsw_job *job, tsw_evidence *evidence) {
    const tsw_nodes *nodes = &job->model->trace.nodes;
    evidence->lacks_nodes = job->settings->node_range_count > 0;
    for (size_t row = 0; row < nodes->rows; row++)
        evidence->lacks_nodes |= !nodes->complete[row];
    TSW_TRY(tsw_program_time_find(&evidence->program, job));
    TSW_TRY(tsw_job_overlap(job, 2, gather_part, &(gathering){job, evidence}));
    return tsw_confirm_outliers(job->model, evidence);
}

tsw_status tsw_diagnose(tsw_job *job) {
    TSW_SCOPED(tsw_evidence) evidence = {.working_path = TSW_EMPTY_TABLE(path_work),
                                         .loop_path = TSW_EMPTY_TABLE(path_work)};
    if (job->model->trace.tracks.rows > 0)
        TSW_TRY(gather(job, &evidence));
    return job->comm->rank == 0 ? tsw_apply_rules(job->model, &evidence) : TSW_OK;
}
