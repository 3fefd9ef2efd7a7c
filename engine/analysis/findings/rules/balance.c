/* The rules about work that some processors do while others wait for it. */
#include "engine/analysis/findings/call_time.h"
#include "engine/analysis/findings/delays/delays.h"
#include "engine/analysis/findings/rules/rules.h"
#include "io/text/text.h"

#include <math.h>
#include <string.h>

static bool is_blamed(const tsw_diagnosis *d, tsw_text name) {
    return tsw_is_reported(d, TSW_IMBALANCE, name) || tsw_is_reported(d, TSW_LATE_PARTNER, name) ||
           tsw_is_reported(d, TSW_SERIAL_SECTION, name) ||
           tsw_is_reported(d, TSW_MEASUREMENT_OVERHEAD, name);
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

/* Where waits are recorded, tsw_rule_delays has said it better. What precedes the loop is mostly
 * the runtime's first stalls, which land on whichever task is running. */
tsw_status tsw_rule_more_work(tsw_diagnosis *d) {
    const tsw_outliers *outliers = &d->model->results.outliers;
    for (size_t row = 0; row < outliers->rows && d->model->results.delays.rows == 0; row++) {
        const tsw_outliers_row outlier = tsw_outliers_get(outliers, row);
        if (tsw_has_slower_calls(d->model, outlier) || is_blamed(d, outlier.name))
            continue;
        tsw_finding found = finding_about(d, outlier);
        if (found.outside_period)
            continue;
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
    uint8_t pattern; /* of the node that causes most */
    int32_t node;    /* the one that causes two thirds of it, or -1 */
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
            sum.pattern = delays->pattern[*row];
            sum.node = delays->node[*row];
        }
    }
    sum.total_ns = tsw_add(sum.direct_ns, sum.indirect_ns);
    if (worst_ns < sum.total_ns / 3 * 2)
        sum.node = -1;
    return sum;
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
    } else if (cause.pattern == TSW_WAIT_OMP_IDLE) {
        found->kind = TSW_SERIAL_SECTION;
        found->evidence = tsw_phrase(d, "%s runs on one thread%s while the others idle: %s.", name,
                                     place, waiting);
        found->advice = "Share it among the threads, or overlap it with parallel work.";
    } else if (cause.pattern == TSW_WAIT_LOCK) {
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
    for (size_t row = 0; row < delays->rows;) {
        const delay cause = next_delay(delays, &row);
        /* In a serial section one thread of each node works. To wait for a GPU is the normal way to
         * use it. */
        const int64_t working = cause.pattern == TSW_WAIT_OMP_IDLE && cause.node < 0
                                    ? (int64_t)d->model->trace.nodes.rows
                                    : 1;
        const int64_t others = tsw_max(d->evidence->workers - working, 1);
        if (cause.pattern == TSW_WAIT_GPU || !tsw_matters(d, cause.total_ns / others) ||
            is_blamed(d, cause.name))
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
