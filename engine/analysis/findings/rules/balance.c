/* The rules about work that some processors do while others wait for it. */
#include "engine/analysis/findings/call_time.h"
#include "engine/analysis/findings/delays.h"
#include "engine/analysis/findings/rules/rules.h"
#include "io/text/text.h"

#include <math.h>
#include <string.h>

static bool is_blamed(const tsw_diagnosis *d, tsw_text name) {
    return tsw_is_reported(d, TSW_IMBALANCE, name) || tsw_is_reported(d, TSW_LATE_PARTNER, name) ||
           tsw_is_reported(d, TSW_SERIAL_SECTION, name) ||
           tsw_is_reported(d, TSW_MEASUREMENT_OVERHEAD, name);
}

/* The row in kinds_by_processor of the node's only processor that ran this work, or -1. */
static int64_t only_processor(const tsw_processor_kinds *placed, tsw_text name, int32_t node) {
    int64_t only = -1;
    for (size_t row = 0; row < placed->rows; row++) {
        if (placed->name[row] != name || placed->node[row] != node)
            continue;
        if (only >= 0 && placed->id[only] != placed->id[row])
            return -1;
        only = (int64_t)row;
    }
    return only;
}

/* Work is serial if one processor of its node does all of it, and that one is busier than any of
 * the others by as much: they had nothing else to do. Tasks go to any free processor, so this says
 * nothing of them; see tsw_rule_task_chain. */
static tsw_status judge_serial(tsw_diagnosis *d, tsw_path_kind work) {
    const tsw_processor_kinds *placed = &d->model->results.kinds_by_processor;
    const tsw_processors *processors = &d->model->results.processors;
    const int64_t only = only_processor(placed, work.name, work.main_node);
    int64_t own_ns = 0, others_ns = 0, others = 0;
    for (size_t row = 0; row < processors->rows && only >= 0; row++) {
        if (processors->node[row] != work.main_node || processors->kind[row] != placed->kind[only])
            continue;
        if (processors->id[row] == placed->id[only]) {
            own_ns = processors->application_ns[row];
        } else {
            others_ns = tsw_max(others_ns, processors->application_ns[row]);
            others++;
        }
    }
    if (others == 0 || own_ns - others_ns < work.time_ns / 2)
        return TSW_OK;
    tsw_finding found = {TSW_SERIAL_SECTION,
                         work.name,
                         work.line,
                         work.node,
                         tsw_min(work.time_ns, own_ns - others_ns),
                         work.when};
    found.evidence = tsw_phrase(d,
                                "%s runs on only one of the %s processors of its %s, and the "
                                "others have little to do meanwhile.",
                                tsw_phrase_name(d, work.name), tsw_show_count(others + 1).text,
                                tsw_node_word(d->model->format));
    found.advice = "Share it among the processors, or overlap it with parallel work.";
    return tsw_report_cost(d, found);
}

static tsw_status judge_launching(tsw_diagnosis *d, tsw_path_kind work) {
    tsw_finding found = {TSW_SERIAL_SECTION, work.name,    work.line,
                         work.node,          work.time_ns, work.when};
    found.evidence = tsw_phrase(d,
                                "%s, which launches the other tasks, is itself on the critical "
                                "path: they wait for its own code.",
                                tsw_phrase_name(d, work.name));
    found.advice = "Move that code into tasks, or do it after launching work that can overlap it.";
    return tsw_report_cost(d, found);
}

tsw_status tsw_rule_serial_sections(tsw_diagnosis *d) {
    const tsw_program_time *program = &d->evidence->program;
    for (size_t row = 0; row < d->path->rows && d->path->use[row] == TSW_TIME_PROGRAM;) {
        const tsw_path_kind work = tsw_next_on_path(d->path, &row);
        if (!tsw_matters(d, work.time_ns))
            continue;
        const int32_t kind = tsw_kind_named(program, work.category, work.name);
        if (kind >= 0 && program->launches_work[kind])
            TSW_TRY(judge_launching(d, work));
        else if (work.category == TSW_REGION || work.category == TSW_COMPUTATION)
            TSW_TRY(judge_serial(d, work));
    }
    return TSW_OK;
}

static tsw_finding finding_about(const tsw_diagnosis *d, tsw_outliers_row outlier) {
    const tsw_period when = {outlier.start_ns, outlier.stop_ns};
    const bool outside =
        tsw_period_overlap(d->period, when.start_ns, when.stop_ns) < tsw_period_length(when) / 2;
    return (tsw_finding){TSW_IMBALANCE,
                         outlier.name,
                         tsw_named_on_path(&d->evidence->working_path, outlier.name).line,
                         outlier.node,
                         outlier.excess_ns,
                         when,
                         outside};
}

static const char *phrase_place(tsw_diagnosis *d, tsw_outliers_row outlier) {
    if (!outlier.kind)
        return tsw_phrase_node(d, outlier.node);
    return tsw_phrase(d, "one %s of %s", tsw_phrase_name(d, outlier.kind),
                      tsw_phrase_node(d, outlier.node));
}

static tsw_call_time time_per_call(const tsw_processor_kinds *placed, tsw_outliers_row outlier) {
    tsw_call_time sum = {0};
    for (size_t row = 0; row < placed->rows; row++) {
        const bool there =
            !outlier.kind || (placed->id[row] == outlier.id && placed->kind[row] == outlier.kind);
        if (placed->name[row] == outlier.name && placed->category[row] == outlier.category &&
            placed->node[row] == outlier.node && there) {
            const tsw_call_time calls = tsw_call_time_of_row(placed, row);
            tsw_call_time_merge(&sum, &calls);
        }
    }
    return sum;
}

tsw_status tsw_rule_slower_calls(tsw_diagnosis *d) {
    const tsw_outliers *outliers = &d->model->results.outliers;
    for (size_t row = 0; row < outliers->rows; row++) {
        const tsw_outliers_row outlier = tsw_outliers_get(outliers, row);
        if (!tsw_has_slower_calls(d->model, outlier) || is_blamed(d, outlier.name))
            continue;
        const tsw_call_time calls = time_per_call(&d->model->results.kinds_by_processor, outlier);
        const double call_ns = calls.mean_ns;
        /* The sentence is about its usual call, so a few long ones must not account for the gap. */
        if (call_ns - call_ns / outlier.ratio <
            3 * sqrt(tsw_call_time_variance(&calls) / calls.kept))
            continue;
        tsw_finding found = finding_about(d, outlier);
        found.evidence =
            tsw_phrase(d, "%s takes %s on %s and typically %s elsewhere; the others wait for it.",
                       tsw_phrase_name(d, outlier.name), tsw_phrase_time(d, call_ns),
                       phrase_place(d, outlier), tsw_phrase_time(d, call_ns / outlier.ratio));
        found.advice =
            "Give it a smaller share of this work; if the shares are equal, check its hardware.";
        TSW_TRY(tsw_report_cost(d, found));
    }
    return TSW_OK;
}

/* Where waits are recorded, tsw_rule_delays has said it better. */
tsw_status tsw_rule_more_work(tsw_diagnosis *d) {
    const tsw_outliers *outliers = &d->model->results.outliers;
    for (size_t row = 0; row < outliers->rows && d->model->results.delays.rows == 0; row++) {
        const tsw_outliers_row outlier = tsw_outliers_get(outliers, row);
        if (tsw_has_slower_calls(d->model, outlier) || is_blamed(d, outlier.name))
            continue;
        tsw_finding found = finding_about(d, outlier);
        found.evidence =
            tsw_phrase(d, "There is %.1f times as much work on %s as on its peers, led by %s.",
                       outlier.ratio, phrase_place(d, outlier), tsw_phrase_name(d, outlier.name));
        found.advice = "Spread these tasks more evenly, in the partition or in the mapper.";
        TSW_TRY(tsw_report_cost(d, found));
    }
    return TSW_OK;
}

/* The rows of /results/delays with one name. */
typedef struct {
    tsw_text name;
    int64_t direct_ns, indirect_ns, total_ns, loop_ns;
    int32_t node; /* the one that causes two thirds of it, or -1 */
} delay;

static delay next_delay(const tsw_delay_costs *delays, size_t *row) {
    delay sum = {delays->name[*row]};
    int64_t worst_ns = -1;
    for (; *row < delays->rows && delays->name[*row] == sum.name; ++*row) {
        const int64_t own_ns = tsw_add(delays->direct_ns[*row], delays->indirect_ns[*row]);
        sum.direct_ns = tsw_add(sum.direct_ns, delays->direct_ns[*row]);
        sum.indirect_ns = tsw_add(sum.indirect_ns, delays->indirect_ns[*row]);
        sum.loop_ns = tsw_add(sum.loop_ns, delays->loop_ns[*row]);
        if (own_ns > worst_ns) {
            worst_ns = own_ns;
            sum.node = delays->node[*row];
        }
    }
    sum.total_ns = tsw_add(sum.direct_ns, sum.indirect_ns);
    if (worst_ns < sum.total_ns / 3 * 2)
        sum.node = -1;
    return sum;
}

static bool mostly_locks(const tsw_wait_states *states) {
    double locks_ns = 0, all_ns = 0;
    for (size_t row = 0; row < states->rows; row++) {
        all_ns += (double)states->time_ns[row];
        if (states->pattern[row] == TSW_WAIT_LOCK)
            locks_ns += (double)states->time_ns[row];
    }
    return locks_ns > 0 && locks_ns >= all_ns / 3;
}

static bool runs_on_most_workers(const tsw_diagnosis *d, tsw_text name) {
    const tsw_processor_kinds *placed = &d->model->results.kinds_by_processor;
    int64_t processors = 0;
    for (size_t row = 0; row < placed->rows; row++)
        processors += placed->name[row] == name;
    return processors > d->evidence->workers / 2;
}

static void word_delay(tsw_diagnosis *d, delay cause, tsw_finding *found) {
    const char *name = tsw_phrase_name(d, cause.name), *place = tsw_phrase_on(d, cause.node);
    const char *waiting = tsw_phrase(d, "%s in all", tsw_phrase_time(d, (double)cause.total_ns));
    if (cause.indirect_ns > cause.total_ns / 10)
        waiting = tsw_phrase(d, "%s directly, and %s more down the chain",
                             tsw_phrase_time(d, (double)cause.direct_ns),
                             tsw_phrase_time(d, (double)cause.indirect_ns));
    if (strcmp(name, TSW_LATE_START_NAME) == 0) {
        found->evidence = tsw_phrase(d, "The program starts late%s, and the others wait: %s.",
                                     cause.node < 0 ? " in some places" : place, waiting);
        found->advice = "Check the launcher, and how long the program takes to load there.";
    } else if (mostly_locks(&d->model->results.wait_states)) {
        found->kind = TSW_SERIAL_SECTION;
        found->evidence = tsw_phrase(d, "Threads take turns at a lock, and wait for %s%s: %s.",
                                     name, place, waiting);
        found->advice = "Do less while the lock is held, or give each thread data of its own.";
    } else if (runs_on_most_workers(d, cause.name)) {
        found->kind = TSW_IMBALANCE;
        found->evidence = tsw_phrase(d, "%s runs longer%s than on others, which wait for it: %s.",
                                     name, *place ? place : " on some processors", waiting);
        found->advice = "Divide this work more evenly between two synchronisations.";
    } else {
        found->evidence = tsw_phrase(d, "%s%s keeps the others waiting: %s.", name, place, waiting);
        found->advice =
            "Shorten it, share it out, or give the others work that does not depend on it.";
    }
}

/* Waiting is processor time. As run time, it is what each of the others loses on average, and no
 * more than the work's own time on the critical path. */
tsw_status tsw_rule_delays(tsw_diagnosis *d) {
    const tsw_delay_costs *delays = &d->model->results.delays;
    const int64_t others = tsw_max(d->evidence->workers - 1, 1);
    for (size_t row = 0; row < delays->rows;) {
        const delay cause = next_delay(delays, &row);
        if (!tsw_matters(d, cause.total_ns / others) || is_blamed(d, cause.name))
            continue;
        const bool outside = d->in_loop && cause.loop_ns < cause.total_ns / 2;
        const tsw_path_kind work =
            tsw_named_on_path(outside ? &d->evidence->working_path : d->path, cause.name);
        const int64_t waiting_ns = d->in_loop && !outside ? cause.loop_ns : cause.total_ns;
        tsw_finding found = {TSW_LATE_PARTNER,
                             cause.name,
                             work.line,
                             cause.node,
                             tsw_min(waiting_ns / others, work.time_ns),
                             work.when,
                             outside};
        if (strcmp(tsw_model_text(d->model, cause.name), TSW_LATE_START_NAME) == 0)
            found = (tsw_finding){TSW_LATE_PARTNER,
                                  cause.name,
                                  0,
                                  cause.node,
                                  cause.total_ns / others,
                                  {d->model->start_ns, d->evidence->program.working.start_ns},
                                  true};
        word_delay(d, cause, &found);
        TSW_TRY(tsw_report_cost(d, found));
    }
    return TSW_OK;
}
