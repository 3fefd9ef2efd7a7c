#include "engine/pipeline/pipeline.h"

#include "engine/analysis/findings/diagnose.h"
#include "engine/analysis/findings/findings.h"
#include "engine/analysis/iterations/iterations.h"
#include "engine/analysis/memory/memory.h"
#include "engine/analysis/path/path.h"
#include "engine/analysis/records/records.h"
#include "engine/analysis/slice/slice.h"
#include "engine/analysis/time/time.h"
#include "engine/link/legion/legion.h"
#include "engine/link/otf2/otf2.h"
#include "engine/pipeline/allowance.h"
#include "engine/pipeline/inputs.h"
#include "io/otf2/otf2.h"
#include "io/text/text.h"
#include "kernels/table/exchange.h"

#include <inttypes.h>
#include <string.h>

typedef struct {
    const char *phase; /* NULL: part of the one before */
    tsw_status (*run)(tsw_job *job);
} stage;

/* Stages that run one after the other. */
typedef struct {
    stage stages[8];
} chain;

static const chain linking = {{{"event graph", tsw_find_event_causes},
                               {"infer", tsw_infer_causes},
                               {"wait states", tsw_find_wait_states}}};
static const chain walking = {{{"critical path", tsw_find_critical_path}}};
static const chain sweeping = {{{"sweep", tsw_trim},
                                {NULL, tsw_otf2_trim},
                                {NULL, tsw_measure_spans},
                                {NULL, tsw_sweep_tracks},
                                {"statistics", tsw_summarise_kinds}}};
static const chain loop_and_path = {
    {{"summaries", tsw_find_loop}, {NULL, tsw_profile_critical_path}}};
static const chain other_summaries = {{{NULL, tsw_summarise_launches},
                                       {NULL, tsw_summarise_records},
                                       {NULL, tsw_summarise_regions},
                                       {NULL, tsw_summarise_heap},
                                       {NULL, tsw_find_outliers}}};
static const chain conclusions = {
    {{"iterations", tsw_describe_iterations}, {"findings", tsw_diagnose}}};

static tsw_status run_chain(tsw_job *job, const chain *steps, bool timed) {
    for (const stage *s = steps->stages; s < steps->stages + TSW_COUNT(steps->stages) && s->run;
         s++) {
        if (timed && s->phase)
            TSW_TRY(tsw_job_phase(job, s->phase, 0));
        TSW_TRY(s->run(job));
    }
    return TSW_OK;
}

typedef struct {
    tsw_job *job;
    const chain *chains[2];
} pairing;

static tsw_status run_either(void *context, size_t index) {
    const pairing *pair = context;
    return run_chain(pair->job, pair->chains[index], false);
}

/* `phase` names the two when they run at once; NULL if the second depends on the first. */
static tsw_status run_both(tsw_job *job, const chain *first, const chain *second,
                           const char *phase) {
    if (!phase || !tsw_job_can_overlap(job)) {
        TSW_TRY(run_chain(job, first, true));
        return run_chain(job, second, true);
    }
    TSW_TRY(tsw_job_phase(job, phase, 0));
    return tsw_parallel_for(2, run_either, &(pairing){job, {first, second}});
}

/* Merges the faults on rank 0, and draws the consequences on all. */
static tsw_status judge_faults(tsw_job *job) {
    tsw_model *model = job->model;
    const tsw_faults *faults = &model->results.faults;
    TSW_TRY(tsw_table_collect(&model->results.faults.table, model->strings, job->comm));
    tsw_weigh_unlogged_events(model);
    size_t worst = 0, damaged = 0;
    for (size_t i = 0; i < faults->rows; i++) {
        worst = faults->severity[i] > faults->severity[worst] ? i : worst;
        damaged += faults->severity[i] != TSW_NOTE;
    }
    if (job->settings->strict && damaged) {
        const char *input = tsw_model_text(model, faults->input[worst]);
        TSW_SCOPED(tsw_bytes) place = {0};
        tsw_bytes_puts(&place, input[0] ? input : "the run");
        if (faults->first_offset[worst] >= 0)
            tsw_bytes_printf(&place, ", byte %" PRId64, faults->first_offset[worst]);
        TSW_TRY(tsw_bytes_status(&place));
        const char *description = tsw_model_text(model, faults->description[worst]);
        return TSW_FAIL(TSW_E_INPUT,
                        "%s: %s x %s (%.*s)%s; leave out --strict to analyse what can be saved",
                        place.data, tsw_model_text(model, faults->kind[worst]),
                        tsw_show_count(faults->count[worst]).text, (int)strcspn(description, ";"),
                        description, damaged > 1 ? ", and more damage" : "");
    }
    int64_t lost = faults->rows && faults->severity[worst] == TSW_LOST;
    TSW_TRY(tsw_comm_reduce(job->comm, TSW_REDUCE_MAX, &lost, 1));
    model->complete &= !lost;
    return TSW_OK;
}

static tsw_status record_run(tsw_job *job) {
    tsw_model *model = job->model;
    TSW_TRY(tsw_table_collect(&model->run.inputs.table, model->strings, job->comm));
    TSW_TRY(tsw_allowance_record(job));
    return tsw_table_sort(&model->run.facts.table, model->strings);
}

static tsw_status refuse_if_empty(tsw_job *job, const tsw_inputs *inputs) {
    tsw_model *model = job->model;
    TSW_TRY(tsw_comm_reduce(job->comm, TSW_REDUCE_SUM, &model->records, 1));
    if (model->records > 0 || model->format != TSW_FORMAT_LEGION)
        return TSW_OK;
    const char *path = inputs->logs.items[0].path;
    if (job->settings->node_range_count)
        return TSW_FAIL(TSW_E_USAGE,
                        "%s: no log is of a node that --nodes selects; name other nodes", path);
    return TSW_FAIL(TSW_E_INPUT, "%s: holds no whole profiler record; %s", path,
                    tsw_empty_log_advice);
}

static tsw_status note_if_idle(tsw_job *job) {
    static const tsw_fault_kind no_work = {
        "no_work", TSW_NOTE,
        "The logs describe the machine but hold no work, as when a job is killed before Legion "
        "empties its buffers; run it with -lg:prof_footprint 1"};
    int64_t spans = (int64_t)job->model->trace.spans.rows;
    TSW_TRY(tsw_comm_reduce(job->comm, TSW_REDUCE_SUM, &spans, 1));
    const bool idle = spans == 0 && job->model->format == TSW_FORMAT_LEGION;
    return tsw_job_fault(job, &no_work, "", idle && job->comm->rank == 0, -1);
}

/* From a trace whose waits have their causes, to every result. */
static tsw_status analyze_linked(tsw_job *job) {
    /* The walk is serial, so it goes beside the sweeps, unless a trim must cut both in between. */
    TSW_TRY(run_both(job, &walking, &sweeping,
                     tsw_trims(job->settings) ? NULL : "path and statistics"));
    TSW_TRY(run_both(job, &loop_and_path, &other_summaries, "summaries"));
    return run_chain(job, &conclusions, true);
}

static tsw_status analyze_trace(tsw_job *job) {
    if (!job->settings->totals_only) {
        TSW_TRY(run_chain(job, &linking, true));
        return analyze_linked(job);
    }
    /* No total needs the causes, but finding them is what finds damage to the event graph. */
    TSW_TRY(tsw_job_phase(job, "event graph", 0));
    TSW_TRY(tsw_find_event_causes(job));
    TSW_TRY(run_chain(job, &sweeping, true));
    return tsw_summarise_launches(job);
}

static tsw_status analyze(tsw_job *job, const char *const *paths, size_t count) {
    TSW_SCOPED(tsw_inputs) inputs = {0};
    TSW_TRY(tsw_job_phase(job, "find", 0));
    TSW_TRY(tsw_inputs_find(job, paths, count, &inputs));
    job->model->format = inputs.reader->format;
    job->model->has_trace = true;
    TSW_TRY(inputs.reader->load(job, inputs.logs.items, inputs.logs.count));
    TSW_TRY(refuse_if_empty(job, &inputs));
    TSW_TRY(note_if_idle(job));
    TSW_TRY(analyze_trace(job));
    TSW_TRY(judge_faults(job));
    TSW_TRY(record_run(job));
    return tsw_job_phase(job, NULL, 0);
}

static void explain_memory(const tsw_job *job, const char *path) {
    const tsw_memory_need need = tsw_allowance_need(job);
    const char *where = job->comm->size > 1 ? " on each rank" : "";
    const char *advice =
        "raise --memory-limit or the job's --mem, select fewer nodes with --nodes, "
        "or spread the work with tracesweep-mpi";
    if (need.estimated)
        tsw_message_set("%s: %s; the analysis needs about %" PRId64 " MiB%s; %s", path,
                        tsw_message(), (need.bytes >> 20) + 1, where, advice);
    else
        tsw_message_set("%s: %s; the analysis needs more than %" PRId64
                        " MiB%s, and how much more is not known yet; %s",
                        path, tsw_message(), need.bytes >> 20, where, advice);
}

tsw_status tsw_pipeline_analyze(tsw_job *job, const char *const *paths, size_t count) {
    const tsw_status status = analyze(job, paths, count);
    if (status == TSW_E_MEMORY && job->comm->failed == TSW_OK)
        explain_memory(job, paths[0]);
    return status;
}

/* Runs stages on a stored run. They would count again what its faults hold already. */
static tsw_status run_keeping_faults(tsw_job *job, tsw_status (*stages)(tsw_job *job)) {
    tsw_table *faults = &job->model->results.faults.table;
    TSW_LOCAL_TABLE(faults, stored);
    tsw_table_swap(&stored.table, faults);
    TSW_TRY(stages(job));
    tsw_table_swap(&stored.table, faults);
    return tsw_job_phase(job, NULL, 0);
}

static void release_results(tsw_model *model, const tsw_table *kept) {
    tsw_table *table;
    for (size_t i = 0; (table = tsw_model_table(model, TSW_GROUP_RESULTS, i)); i++)
        if (table != kept)
            tsw_table_release(table);
}

static tsw_status restrict_stored(tsw_job *job) {
    release_results(job->model, &job->model->results.critical_path.table);
    TSW_TRY(tsw_otf2_restore_side_tables(job));
    TSW_TRY(run_chain(job, &sweeping, true));
    TSW_TRY(run_both(job, &loop_and_path, &other_summaries, "summaries"));
    return run_chain(job, &conclusions, true);
}

/* A Legion trace is stored with its causes. An OTF2 trace is stored with its records too, so its
 * waits are found again, by today's rules. */
static tsw_status relink_stored(tsw_job *job) {
    TSW_TRY(tsw_otf2_reload(job));
    return tsw_find_wait_states(job);
}

static tsw_status reanalyze_stored(tsw_job *job) {
    release_results(job->model, NULL);
    TSW_TRY(relink_stored(job));
    return analyze_linked(job);
}

tsw_status tsw_pipeline_restrict(tsw_job *job) {
    return run_keeping_faults(job, restrict_stored);
}

tsw_status tsw_pipeline_relink(tsw_job *job) {
    return run_keeping_faults(job, relink_stored);
}

tsw_status tsw_pipeline_reanalyze(tsw_job *job) {
    return run_keeping_faults(job, reanalyze_stored);
}
