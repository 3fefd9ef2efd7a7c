/* The rules that say what the critical path consists of. */
#include "engine/analysis/findings/rules/rules.h"
#include "io/text/text.h"

/* Every run spends something on its runtime and on communication. From a quarter, they bound it. */
static bool bounds_the_run(const tsw_diagnosis *d, int64_t time_ns) {
    return time_ns > 0 && time_ns >= tsw_period_length(d->period) / 4;
}

static tsw_finding finding_about(tsw_finding_kind kind, tsw_path_kind work) {
    return (tsw_finding){kind, work.name, work.line, work.node, work.time_ns, work.when};
}

/* A finding about all the time of one use, named after its largest part. */
static tsw_finding finding_about_use(const tsw_diagnosis *d, tsw_finding_kind kind,
                                     tsw_time_use use) {
    tsw_finding found = finding_about(kind, tsw_largest_on_path(d->path, use));
    found.cost_ns = tsw_path_time(d->path, use);
    found.when = d->period;
    return found;
}

static const char *phrase_largest(tsw_diagnosis *d, tsw_time_use use) {
    const tsw_path_kind largest = tsw_largest_on_path(d->path, use);
    if (!largest.name)
        return "";
    return tsw_phrase(d, "; its largest part is %s", tsw_phrase_name(d, largest.name));
}

tsw_status tsw_rule_hot_work(tsw_diagnosis *d) {
    const tsw_path_kind work = tsw_largest_on_path(d->path, TSW_TIME_PROGRAM);
    /* Below a fifth, the time is spread over too many kinds of work to name one. */
    if (work.time_ns < tsw_period_length(d->period) / 5)
        return TSW_OK;
    tsw_finding found = finding_about(TSW_HOT_WORK, work);
    found.evidence = tsw_phrase(d, "%s is the program's largest work on the critical path%s.",
                                tsw_phrase_name(d, work.name), tsw_phrase_on(d, work.node));
    found.advice = "Make it faster, or give it more processors.";
    return tsw_report_cost(d, found);
}

/* The runtime's first stalls and the detours of blocking reads have explanations of their own. */
static tsw_status subtract_explained(const tsw_diagnosis *d, int64_t *runtime_ns) {
    const tsw_iterations *iterations = &d->model->results.iterations;
    const tsw_findings *findings = &d->model->results.findings;
    tsw_period warm_up = {d->period.start_ns, d->period.start_ns};
    for (size_t row = 0; row < iterations->rows && d->in_loop && iterations->warm_up[row]; row++)
        warm_up.stop_ns = iterations->stop_ns[row];
    TSW_LOCAL_TABLE(path_work, path);
    TSW_TRY(tsw_sum_path_work(d->model, warm_up, &path));
    *runtime_ns -= tsw_path_time(&path, TSW_TIME_RUNTIME);
    for (size_t row = 0; row < findings->rows; row++)
        if (findings->kind[row] == TSW_BLOCKING_READ)
            *runtime_ns -= findings->cost_ns[row];
    return TSW_OK;
}

tsw_status tsw_rule_runtime(tsw_diagnosis *d) {
    tsw_finding found = finding_about_use(d, TSW_RUNTIME_BOUND, TSW_TIME_RUNTIME);
    TSW_TRY(subtract_explained(d, &found.cost_ns));
    if (!bounds_the_run(d, found.cost_ns))
        return TSW_OK;
    const tsw_kind_stats *kinds = &d->model->results.kinds;
    double tasks = 0, task_ns = 0, runtime_ns = 0;
    for (size_t row = 0; row < kinds->rows; row++) {
        if (kinds->category[row] == TSW_TASK && !kinds->covers_run[row]) {
            tasks += (double)kinds->count[row];
            task_ns += (double)kinds->total_ns[row];
        } else if (kinds->category[row] == TSW_GPU_KERNEL) {
            task_ns += (double)kinds->total_ns[row];
        } else if (kinds->role[row] == TSW_ROLE_META || kinds->role[row] == TSW_ROLE_MAPPER) {
            runtime_ns += (double)kinds->running_ns[row];
        }
    }
    if (tasks > 0 && runtime_ns > task_ns) {
        found.evidence =
            tsw_phrase(d,
                       "The tasks are too small for the runtime's cost for each: %s tasks take %s "
                       "on average, and the runtime works %s for each.",
                       tsw_show_count((int64_t)tasks).text, tsw_phrase_time(d, task_ns / tasks),
                       tsw_phrase_time(d, runtime_ns / tasks));
        found.advice = "Launch fewer and larger tasks, or let the runtime trace the loop and "
                       "replay its analysis.";
    } else {
        found.evidence = tsw_phrase(d, "The critical path runs through the runtime's own work%s.",
                                    phrase_largest(d, TSW_TIME_RUNTIME));
        found.advice =
            "Do more work for each call into the runtime, and leave it cores of its own.";
    }
    return tsw_report_cost(d, found);
}

tsw_status tsw_rule_transfers(tsw_diagnosis *d) {
    tsw_finding found = finding_about_use(d, TSW_TRANSFER_BOUND, TSW_TIME_COMMUNICATION);
    /* A wait for a partner whose log is missing cannot be told from a transfer. */
    if (d->evidence->lacks_nodes || !bounds_the_run(d, found.cost_ns))
        return TSW_OK;
    found.evidence = tsw_phrase(
        d, "The critical path runs through communication, apart from waits for late partners%s.",
        phrase_largest(d, TSW_TIME_COMMUNICATION));
    found.advice = "Send less data or fewer messages, or overlap them with work.";
    return tsw_report_cost(d, found);
}

tsw_status tsw_rule_measurement(tsw_diagnosis *d) {
    tsw_finding found = finding_about_use(d, TSW_MEASUREMENT_OVERHEAD, TSW_TIME_MEASUREMENT);
    found.evidence = tsw_phrase(d,
                                "Measurement distorted the run: part of the critical path is not "
                                "the program's recorded work%s.",
                                phrase_largest(d, TSW_TIME_MEASUREMENT));
    found.advice = "Record again with a larger buffer or fewer events, and with recording left on.";
    return tsw_report_cost(d, found);
}

tsw_status tsw_rule_blocking_reads(tsw_diagnosis *d) {
    enum {
        FEWEST_WAITS = 3
    }; /* most programs wait once for their set-up, and once for their result */
    const tsw_blocking_waits *waits = &d->model->results.blocking_waits;
    for (size_t row = 0; row < waits->rows; row++) {
        const tsw_blocking_waits_row wait = tsw_blocking_waits_get(waits, row);
        if (wait.count < FEWEST_WAITS || !tsw_matters(d, wait.restart_ns))
            continue;
        tsw_finding found = {TSW_BLOCKING_READ, wait.name,
                             wait.line,         -1,
                             wait.restart_ns,   {wait.start_ns, wait.stop_ns}};
        found.evidence = tsw_phrase(
            d,
            "%s waits for a result%s%s, %s times on the critical path; each time the tasks stop "
            "for %s until the next are launched and mapped.",
            tsw_phrase_name(d, wait.name), wait.line ? " of " : "",
            wait.line ? tsw_phrase_name(d, wait.line) : "", tsw_show_count(wait.count).text,
            tsw_phrase_time(d, (double)wait.restart_ns / (double)wait.count));
        found.advice =
            "Read the result less often, or an iteration later, so that launches run ahead.";
        TSW_TRY(tsw_report_cost(d, found));
    }
    return TSW_OK;
}

tsw_status tsw_rule_launching_task(tsw_diagnosis *d) {
    const tsw_program_time *program = &d->evidence->program;
    for (size_t row = 0; row < d->path->rows && d->path->use[row] == TSW_TIME_PROGRAM;) {
        const tsw_path_kind work = tsw_next_on_path(d->path, &row);
        const int32_t kind = tsw_kind_named(program, work.category, work.name);
        if (kind < 0 || !program->launches_work[kind])
            continue;
        tsw_finding found = finding_about(TSW_SERIAL_SECTION, work);
        found.evidence = tsw_phrase(d,
                                    "%s, which launches other tasks, is itself on the critical "
                                    "path: they wait for its own code.",
                                    tsw_phrase_name(d, work.name));
        found.advice =
            "Move that code into tasks, or do it after launching work that can overlap it.";
        TSW_TRY(tsw_report_cost(d, found));
    }
    return TSW_OK;
}

/* Tasks that depend on each other leave processors idle, with no wait to show for it. */
tsw_status tsw_rule_task_chain(tsw_diagnosis *d) {
    const tsw_results *results = &d->model->results;
    const tsw_path_kind work = tsw_largest_on_path(d->path, TSW_TIME_PROGRAM);
    const double *metrics =
        d->in_loop ? results->iteration_efficiency.value : results->efficiency.value;
    if (!metrics || work.category != TSW_TASK || work.time_ns < tsw_period_length(d->period) / 2 ||
        tsw_is_reported(d, TSW_SERIAL_SECTION, work.name) ||
        tsw_is_reported(d, TSW_IMBALANCE, work.name))
        return TSW_OK;
    const double parallel = metrics[0];
    if (parallel >= 0.5)
        return TSW_OK;
    tsw_finding found = finding_about(TSW_SERIAL_SECTION, work);
    found.cost_ns = (int64_t)((double)work.time_ns * (1 - parallel));
    found.evidence = tsw_phrase(
        d,
        "%s runs for %s on the critical path, and on average only %.1f of %s processors have work.",
        tsw_phrase_name(d, work.name), tsw_phrase_time(d, (double)work.time_ns),
        parallel * (double)d->evidence->workers, tsw_show_count(d->evidence->workers).text);
    found.advice = "Split it into tasks that can run at once, or run on fewer processors.";
    return tsw_report_cost(d, found);
}
