/* The verdict on the run time in words: the headline, what changed, and what would settle a doubt.
 */
#include "engine/compare/verdict.h"
#include "engine/compare/words.h"

#include <math.h>
#include <string.h>

static void put_doubt(const tsw_split *split, const tsw_judgement *j, tsw_bytes *out) {
    const tsw_run_times *before = &split->times[TSW_BEFORE], *after = &split->times[TSW_AFTER];
    const tsw_model *diff = split->figures->diff;
    const tsw_causes *causes = &diff->results.causes;
    switch (j->doubt) {
    case TSW_DOUBT_SIZE:
        tsw_bytes_puts(out, "; no kind of work is slower for each call");
        return;
    case TSW_DOUBT_MACHINE:
        tsw_bytes_printf(out,
                         "; most work is at least %.0f%% slower, as on a "
                         "slower or busier machine",
                         100 * (split->machine_slower - 1));
        return;
    case TSW_DOUBT_MEASUREMENT:
        tsw_bytes_puts(out, "; the time went to the profiler's own work");
        return;
    case TSW_DOUBT_OUTLIERS:
        tsw_bytes_printf(out, "; single slow iterations lost %s",
                         tsw_show_time(after->outliers_ns - before->outliers_ns).text);
        break;
    case TSW_DOUBT_START_UP:
        tsw_bytes_printf(out, "; start-up took %s longer",
                         tsw_show_time(after->start_up_ns - before->start_up_ns).text);
        break;
    case TSW_DOUBT_SHUTDOWN:
        tsw_bytes_printf(out, "; shutdown took %s longer",
                         tsw_show_time(after->shutdown_ns - before->shutdown_ns).text);
        break;
    case TSW_DOUBT_COUNT:
        tsw_bytes_puts(out,
                       "; it took more iterations, but the baselines vary as much in their number");
        return;
    default:
        tsw_bytes_puts(out, "; no kind of work changed by more than its noise");
        return;
    }
    if (causes->category[0] != TSW_NO_CATEGORY && causes->detail[0]) {
        tsw_bytes_puts(out, ", most of all in ");
        tsw_put_cause(out, diff, 0);
    }
}

static const char *advice_for(tsw_doubt doubt) {
    switch (doubt) {
    case TSW_NO_DOUBT:
        return "";
    case TSW_DOUBT_SIZE:
        return "Compare runs of one size; 'tracesweep trend' shows how they scale.";
    case TSW_DOUBT_MACHINE:
    case TSW_DOUBT_NO_CAUSE:
        return "Run the baseline and the candidate again, one after the other, on the same idle "
               "machine.";
    case TSW_DOUBT_MEASUREMENT:
        return "Record the candidate again with a larger trace buffer, or with fewer regions.";
    case TSW_DOUBT_COUNT:
        return "Fix the number of iterations, or judge each with --per-iteration.";
    default:
        return "It happened once, so run the candidate again: if it is slow in the same place, the "
               "program is the cause. A [run_time] rule fails such a run.";
    }
}

static void put_headline(const tsw_split *split, const tsw_judgement *j, tsw_bytes *out) {
    const tsw_run_times *before = &split->times[TSW_BEFORE], *after = &split->times[TSW_AFTER];
    if (j->per_iteration) {
        tsw_bytes_puts(out, "the time per iteration went from ");
        tsw_put_change(out, TSW_UNIT_NS, j->step_ns[TSW_BEFORE], j->step_ns[TSW_AFTER]);
    } else {
        tsw_bytes_puts(out, "the run time went from ");
        tsw_put_change(out, TSW_UNIT_NS, before->run_ns, after->run_ns);
        if (j->step_changed && split->method == TSW_BY_ITERATION)
            tsw_bytes_printf(out, ", and each iteration by %s",
                             tsw_show_change(j->step_ns[TSW_BEFORE], j->step_ns[TSW_AFTER]).text);
    }
    const tsw_model *diff = split->figures->diff;
    const bool decided = j->verdict == TSW_REGRESSION || j->verdict == TSW_IMPROVEMENT;
    if (decided &&
        strcmp(tsw_model_text(diff, diff->results.causes.name[0]), TSW_ITERATION_COUNT) == 0) {
        tsw_bytes_printf(out, ", because it ran %s iterations, not %s",
                         tsw_show_figure(TSW_UNIT_COUNT, after->steps).text,
                         tsw_show_figure(TSW_UNIT_COUNT, before->steps).text);
    } else if (decided) {
        tsw_bytes_puts(out, "; the main cause is ");
        tsw_put_cause(out, diff, 0);
    } else if (j->verdict == TSW_INCONCLUSIVE) {
        put_doubt(split, j, out);
    } else if (j->per_iteration ? !j->step_changed : after->run_ns > before->run_ns) {
        tsw_bytes_puts(out, ", which is within noise");
    }
}

static void put_line(tsw_bytes *out, const char *what, tsw_unit unit, double before, double after) {
    tsw_bytes_printf(out, "%s%s: ", out->size ? "\n" : "", what);
    tsw_put_change(out, unit, before, after);
}

static void put_summary(const tsw_split *split, const tsw_judgement *j, tsw_bytes *out) {
    const tsw_run_times *before = &split->times[TSW_BEFORE], *after = &split->times[TSW_AFTER];
    const double noise_ns = split->figures->floors.relative * before->step_ns * split->steps;
    const bool warms_up = before->warm_up_ns > 0 || after->warm_up_ns > 0;
    if (fabs(after->start_up_ns - before->start_up_ns) > noise_ns)
        put_line(out, warms_up ? "Start-up and warm-up" : "Start-up", TSW_UNIT_NS,
                 before->start_up_ns, after->start_up_ns);
    if (split->method != TSW_BY_ITERATION)
        return;
    if (after->steps != before->steps)
        put_line(out, "Iterations", TSW_UNIT_COUNT, before->steps, after->steps);
    put_line(out, "Time per iteration", TSW_UNIT_NS, j->step_ns[TSW_BEFORE], j->step_ns[TSW_AFTER]);
    tsw_bytes_puts(out, j->step_changed ? "" : ", within noise");
    if (fabs(after->outliers_ns - before->outliers_ns) > noise_ns)
        put_line(out, "Lost in slow iterations", TSW_UNIT_NS, before->outliers_ns,
                 after->outliers_ns);
    if (fabs(after->shutdown_ns - before->shutdown_ns) > noise_ns)
        put_line(out, "Shutdown", TSW_UNIT_NS, before->shutdown_ns, after->shutdown_ns);
}

tsw_status tsw_state_verdict(const tsw_split *split, const tsw_judgement *judgement,
                             tsw_basis basis) {
    const tsw_run_times *before = &split->times[TSW_BEFORE], *after = &split->times[TSW_AFTER];
    tsw_model *diff = split->figures->diff;
    tsw_comparison_row row = {judgement->verdict, .basis = basis,
                              .baseline = tsw_whole(before->run_ns),
                              .candidate = tsw_whole(after->run_ns),
                              .threshold = tsw_whole(judgement->threshold_ns * split->steps)};
    const double loops_ns = after->steps * judgement->step_ns[TSW_AFTER] -
                            before->steps * judgement->step_ns[TSW_BEFORE];
    row.stalls = tsw_whole(after->run_ns - before->run_ns - loops_ns);
    TSW_SCOPED(tsw_bytes) words = {0};
    put_headline(split, judgement, &words);
    TSW_TRY(tsw_keep_words(diff, &words, &row.headline));
    put_summary(split, judgement, &words);
    TSW_TRY(tsw_keep_words(diff, &words, &row.summary));
    TSW_TRY(tsw_intern_string(diff->strings, advice_for(judgement->doubt), &row.advice));
    return tsw_comparison_push(&diff->results.comparison, row);
}
