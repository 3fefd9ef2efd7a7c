/* The phases, progress and faults of a job. */
#include "io/model/job.h"

#include "kernels/base/numbers.h"

static void report_progress(const tsw_job *job) {
    if (job->progress && job->phase)
        job->progress(job->progress_context, job->phase, job->done, job->total);
}

tsw_phases_row tsw_job_phase_times(const tsw_job *job) {
    const tsw_budget *budget = tsw_budget_current();
    const int64_t wall_ns = tsw_now_ns() - job->phase_start_ns;
    return (tsw_phases_row){
        .wall_ns = wall_ns,
        .serial_ns = tsw_max(wall_ns - (budget ? budget->parallel_ns : 0), 0),
        .longest_task_ns = budget ? budget->longest_task_ns : 0,
    };
}

tsw_status tsw_job_phase(tsw_job *job, const char *name, int64_t total) {
    tsw_phases_row row = tsw_job_phase_times(job);
    tsw_budget *budget = tsw_budget_current();
    if (budget) {
        budget->parallel_ns = 0;
        budget->longest_task_ns = 0;
    }
    if (job->phase && job->comm->rank == 0) {
        TSW_TRY(tsw_intern_string(job->model->strings, job->phase, &row.name));
        TSW_TRY(tsw_phases_push(&job->model->run.phases, row));
    }
    job->phase = name;
    job->phase_start_ns += row.wall_ns;
    job->done = 0;
    job->total = total;
    report_progress(job);
    return name ? tsw_check_cancel() : TSW_OK;
}

tsw_status tsw_job_advance(tsw_job *job, int64_t amount) {
    pthread_mutex_lock(&job->lock);
    job->done = tsw_add(job->done, amount);
    report_progress(job);
    const bool alarmed = job->comm->hears_alarm && job->comm->hears_alarm(job->comm);
    pthread_mutex_unlock(&job->lock);
    return alarmed ? TSW_FAIL(TSW_E_CANCELLED, "another rank failed") : tsw_check_cancel();
}

bool tsw_job_can_overlap(const tsw_job *job) {
    return job->comm->size == 1 && tsw_threads() > 1;
}

tsw_status tsw_job_overlap(const tsw_job *job, size_t count, tsw_task step, void *context) {
    if (tsw_job_can_overlap(job))
        return tsw_parallel_for(count, step, context);
    for (size_t i = 0; i < count; i++)
        TSW_TRY(step(context, i));
    return TSW_OK;
}

tsw_status tsw_job_fault(tsw_job *job, const tsw_fault_kind *kind, const char *input, int64_t count,
                         int64_t offset) {
    return tsw_job_fault_effect(job, kind, input, count, offset, 0);
}

tsw_status tsw_job_fault_effect(tsw_job *job, const tsw_fault_kind *kind, const char *input,
                                int64_t count, int64_t offset, int64_t effect_ns) {
    if (count == 0)
        return TSW_OK;
    tsw_model *model = job->model;
    tsw_faults_row row = {
        .count = count, .first_offset = offset, .severity = kind->severity, .effect_ns = effect_ns};
    TSW_TRY(tsw_intern_string(model->strings, kind->name, &row.kind));
    TSW_TRY(tsw_intern_string(model->strings, input, &row.input));
    TSW_TRY(tsw_intern_string(model->strings, kind->description, &row.description));
    pthread_mutex_lock(&job->lock);
    const tsw_status status = tsw_faults_push(&model->results.faults, row);
    pthread_mutex_unlock(&job->lock);
    return status;
}

tsw_status tsw_job_input_read(tsw_job *job, const char *path, int64_t bytes, uint64_t xxh3,
                              int64_t records) {
    tsw_input_files_row row = {.bytes = bytes, .xxh3 = xxh3, .records = records};
    TSW_TRY(tsw_intern_string(job->model->strings, path, &row.path));
    pthread_mutex_lock(&job->lock);
    job->model->records += records;
    const tsw_status status = tsw_input_files_push(&job->model->run.inputs, row);
    pthread_mutex_unlock(&job->lock);
    return status;
}
