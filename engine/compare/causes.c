/* The rows of causes: each part's effect on the run, in words, most to blame first. */
#include "engine/analysis/iterations/iterations.h"
#include "engine/compare/steps.h"
#include "engine/compare/verdict.h"
#include "engine/compare/words.h"

#include <math.h>
#include <string.h>

enum { MOST_RANGES = 6 }; /* of iterations that are listed */

typedef struct {
    const tsw_split *split;
    const tsw_judgement *judgement;
    tsw_model *diff;
    tsw_bytes words;
    TSW_VEC(tsw_standing) standings;                     /* row for row with causes */
    double listed_ns[TSW_PHASE_OUTLIERS + 1][TSW_SIDES]; /* of each phase, in rows of their own */
} lister;

static void lister_release(lister *l) {
    tsw_bytes_release(&l->words);
    tsw_free(l->standings.items);
}

/* The detail is what `words` holds. */
static tsw_status add_row(lister *l, tsw_causes_row row, const double ns[TSW_SIDES],
                          tsw_standing standing) {
    row.baseline_ns = tsw_whole(ns[TSW_BEFORE]);
    row.candidate_ns = row.baseline_ns + tsw_whole(ns[TSW_AFTER] - ns[TSW_BEFORE]);
    row.delta_ns = row.candidate_ns - row.baseline_ns;
    TSW_TRY(tsw_keep_words(l->diff, &l->words, &row.detail));
    if (row.baseline_ns == 0 && row.candidate_ns == 0 && !row.significant)
        return TSW_OK;
    TSW_TRY(TSW_PUSH(&l->standings, standing));
    return tsw_causes_push(&l->diff->results.causes, row);
}

static void put_separator(tsw_bytes *words) {
    tsw_bytes_puts(words, words->size ? ", " : "");
}

static bool is_blamed(const lister *l, const tsw_model *model, size_t i, const tsw_part *part) {
    const tsw_iterations *all = &model->results.iterations;
    if (part->phase == TSW_PHASE_OUTLIERS ? !all->outlier[i] : !all->periodic[i])
        return false;
    return part->category == TSW_NO_CATEGORY ? part->phase == TSW_PHASE_OUTLIERS
                                             : strcmp(tsw_model_text(model, all->name[i]),
                                                      tsw_model_text(l->diff, part->name)) == 0;
}

/* The iterations that the part made long, on the side where it takes longer: "8-12, 17". */
static tsw_status name_iterations(lister *l, const tsw_part *part, tsw_text *text) {
    if (part->phase == TSW_PHASE_START_UP || part->phase == TSW_PHASE_SHUTDOWN)
        return tsw_intern_string(l->diff->strings,
                                 part->phase == TSW_PHASE_START_UP ? "start-up" : "shutdown", text);
    const tsw_figures *figures = l->split->figures;
    const tsw_model *model = figures->runs[part->effect_ns < 0 ? 0 : figures->baselines].model;
    const size_t count = l->split->method == TSW_BY_ITERATION ? tsw_iterations_of(model) : 0;
    const double samples = fmax(part->call[TSW_BEFORE].samples, part->call[TSW_AFTER].samples);
    const bool rare = samples > 0 && samples < fmin(l->split->steps, TSW_MOST_SAMPLES) / 2;
    TSW_SCOPED(tsw_bytes) list = {0};
    for (size_t i = 0, ranges = 0; i < count && (rare || part->phase == TSW_PHASE_OUTLIERS); i++) {
        if (!is_blamed(l, model, i, part))
            continue;
        if (ranges++ == MOST_RANGES) {
            tsw_bytes_puts(&list, ", ...");
            break;
        }
        tsw_bytes_printf(&list, "%s%zu", list.size ? ", " : "", i);
        const size_t first = i;
        while (i + 1 < count && is_blamed(l, model, i + 1, part))
            i++;
        if (i > first)
            tsw_bytes_printf(&list, "-%zu", i);
    }
    if (count > 0 && list.size == 0 && part->phase == TSW_PHASE_LOOP)
        tsw_bytes_puts(&list, rare ? "some" : "all");
    return tsw_keep_words(l->diff, &list, text);
}

/* Where the nodes did not change alike, the figures are those of the one that changed most. */
static void describe_work(lister *l, const tsw_part *part) {
    const tsw_amounts *side = part->uneven ? part->on_node : part->side;
    const tsw_amounts before = side[TSW_BEFORE], after = side[TSW_AFTER];
    const double steps = part->phase == TSW_PHASE_LOOP ? l->split->steps : 1;
    if (part->side[TSW_BEFORE].calls == 0 && after.calls > 0 && part->calls_changed)
        tsw_bytes_puts(&l->words, part->line && part->category != TSW_REGION ? "new at this line"
                                                                             : "appeared");
    if (part->side[TSW_AFTER].calls == 0 && before.calls > 0 && part->calls_changed)
        tsw_bytes_puts(&l->words, "vanished");
    if (before.calls + after.calls == 0 && part->time_changed)
        tsw_bytes_puts(&l->words, "its own time, outside the work that it calls");
    if (before.calls == 0 || after.calls == 0)
        return;
    if (part->calls_changed) {
        tsw_bytes_puts(&l->words, after.calls > before.calls ? "more calls: " : "fewer calls: ");
        tsw_put_change(&l->words, TSW_UNIT_COUNT, before.calls * steps, after.calls * steps);
    }
    if (part->time_changed) {
        put_separator(&l->words);
        tsw_bytes_puts(&l->words, after.time_ns / after.calls < before.time_ns / before.calls
                                      ? "faster per call: "
                                      : "slower per call: ");
        tsw_put_change(&l->words, TSW_UNIT_NS, before.time_ns / before.calls,
                       after.time_ns / after.calls);
    }
}

static void describe_other(lister *l, const tsw_part *part) {
    const tsw_split *split = l->split;
    if (tsw_part_is(split, part, TSW_MESSAGES)) {
        double bytes[TSW_SIDES];
        tsw_message_sizes(split->figures, bytes);
        tsw_bytes_puts(&l->words, bytes[TSW_AFTER] > bytes[TSW_BEFORE] ? "larger messages: "
                                                                       : "smaller messages: ");
        tsw_put_change(&l->words, TSW_UNIT_BYTES, bytes[TSW_BEFORE], bytes[TSW_AFTER]);
    } else if (tsw_part_is(split, part, TSW_BLOCKING_READ)) {
        tsw_bytes_printf(&l->words, "waits for a result in each iteration: %.1f to %.1f",
                         part->on_node[TSW_BEFORE].calls, part->on_node[TSW_AFTER].calls);
    } else if (tsw_part_is(split, part, TSW_OVERLAP)) {
        tsw_bytes_printf(&l->words, "the same work, with %s of it side by side",
                         part->effect_ns > 0 ? "less" : "more");
    } else {
        describe_work(l, part);
    }
}

static void describe(lister *l, const tsw_part *part, const tsw_causes_row *row) {
    const char *iterations = tsw_model_text(l->diff, row->iterations);
    if (part->phase == TSW_PHASE_OUTLIERS)
        tsw_bytes_puts(&l->words, part->effect_ns < 0 ? "slow in the baseline" : "slow");
    else if (tsw_part_changed(part))
        describe_other(l, part);
    if (l->words.size == 0)
        return;
    if (row->node >= 0)
        tsw_bytes_printf(&l->words, ", on %s %d", tsw_node_word(l->diff->format), (int)row->node);
    else if (part->uneven && part->category != TSW_NO_CATEGORY)
        tsw_bytes_printf(&l->words, ", most on %s %d", tsw_node_word(l->diff->format),
                         (int)part->worst_node);
    if (*iterations >= '0' && *iterations <= '9')
        tsw_bytes_printf(&l->words, ", in iteration%s %s", strpbrk(iterations, ",-") ? "s" : "",
                         iterations);
    else if (part->phase == TSW_PHASE_START_UP || part->phase == TSW_PHASE_SHUTDOWN)
        tsw_bytes_printf(&l->words, ", in %s", iterations);
}

/* A total is a count times a mean. The effect is shared as the two factors share its change. */
static void split_effect(const tsw_part *part, double effect_ns, tsw_causes_row *row) {
    const tsw_amounts before = part->side[TSW_BEFORE], after = part->side[TSW_AFTER];
    if (part->category == TSW_NO_CATEGORY)
        return;
    double of_calls = part->calls_changed ? 1 : 0;
    if (part->calls_changed && part->time_changed && before.time_ns > 0 &&
        after.time_ns != before.time_ns && after.calls > 0)
        of_calls = log(after.calls / before.calls) / log(after.time_ns / before.time_ns);
    row->more_calls_ns = tsw_whole(effect_ns * fmin(fmax(of_calls, 0), 1));
    row->slower_calls_ns = tsw_whole(effect_ns) - row->more_calls_ns;
}

static tsw_standing standing_of(const lister *l, const tsw_part *part) {
    if (part->role == TSW_ROLE_MEASUREMENT)
        return TSW_NOT_TO_BLAME;
    const bool outside = part->phase == TSW_PHASE_START_UP || part->phase == TSW_PHASE_SHUTDOWN;
    if (outside && l->judgement->per_iteration)
        return TSW_NOT_TO_BLAME;
    const bool decided =
        l->judgement->verdict == TSW_REGRESSION || l->judgement->verdict == TSW_IMPROVEMENT;
    return decided && tsw_is_evidence(l->split, part) ? TSW_DECIDES : TSW_BY_SIZE;
}

/* Work in start-up and shutdown has a row of its own only if it changed enough to matter. */
static tsw_status add_part(lister *l, const tsw_part *part) {
    const double steps = part->phase == TSW_PHASE_LOOP ? l->split->steps : 1;
    const double before_ns = part->side[TSW_BEFORE].critical_ns * steps,
                 effect_ns = part->effect_ns * steps;
    const double noise_ns = l->judgement->threshold_ns * l->split->steps;
    const bool matters =
        part->role == TSW_ROLE_APPLICATION && tsw_part_changed(part) && fabs(effect_ns) > noise_ns;
    if ((part->phase == TSW_PHASE_START_UP || part->phase == TSW_PHASE_SHUTDOWN) && !matters)
        return TSW_OK;
    const bool is_new = part->line && part->calls_changed && part->side[TSW_BEFORE].calls == 0;
    if (tsw_part_is(l->split, part, TSW_UNEXPLAINED) ||
        (before_ns == 0 && effect_ns == 0 && !is_new))
        return TSW_OK;
    tsw_causes_row row = {.category = part->category,
                          .name = part->name,
                          .line = part->line,
                          .node = -1,
                          .significant = tsw_part_changed(part)};
    if (row.significant || part->phase == TSW_PHASE_OUTLIERS)
        row.node = part->node;
    TSW_TRY(name_iterations(l, part, &row.iterations));
    describe(l, part, &row);
    split_effect(part, effect_ns, &row);
    const double ns[TSW_SIDES] = {before_ns, before_ns + effect_ns};
    for (int side = 0; side < TSW_SIDES; side++)
        l->listed_ns[part->phase][side] += ns[side];
    return add_row(l, row, ns, standing_of(l, part));
}

static tsw_status add_named(lister *l, const char *name, const double ns[TSW_SIDES],
                            tsw_standing standing) {
    tsw_causes_row row = {
        .category = TSW_NO_CATEGORY, .node = -1, .significant = standing == TSW_DECIDES};
    TSW_TRY(tsw_intern_string(l->diff->strings, name, &row.name));
    return add_row(l, row, ns, standing);
}

static tsw_status add_phases(lister *l) {
    const tsw_run_times *times = l->split->times;
    const tsw_judgement *j = l->judgement;
    const tsw_standing standing = j->per_iteration ? TSW_NOT_TO_BLAME : TSW_BY_SIZE;
    double start_up_ns[TSW_SIDES], shutdown_ns[TSW_SIDES], further_ns[TSW_SIDES];
    for (int side = 0; side < TSW_SIDES; side++) {
        start_up_ns[side] = times[side].start_up_ns - l->listed_ns[TSW_PHASE_START_UP][side];
        shutdown_ns[side] = times[side].shutdown_ns - l->listed_ns[TSW_PHASE_SHUTDOWN][side];
        further_ns[side] = (times[side].steps - l->split->steps) * times[side].step_ns;
    }
    TSW_TRY(add_named(l, TSW_START_UP, start_up_ns, standing));
    TSW_TRY(add_named(l, TSW_SHUTDOWN, shutdown_ns, standing));
    tsw_bytes_puts(&l->words, times[TSW_AFTER].steps > times[TSW_BEFORE].steps ? "more of them: "
                                                                               : "fewer of them: ");
    tsw_put_change(&l->words, TSW_UNIT_COUNT, times[TSW_BEFORE].steps, times[TSW_AFTER].steps);
    return add_named(l, TSW_ITERATION_COUNT, further_ns,
                     j->count_changed && !j->per_iteration ? TSW_DECIDES : standing);
}

tsw_status tsw_list_causes(const tsw_split *split, const tsw_judgement *judgement) {
    TSW_SCOPED(lister) l = {split, judgement, split->figures->diff};
    for (size_t i = 0; i < split->parts.count; i++)
        TSW_TRY(add_part(&l, &split->parts.items[i]));
    TSW_TRY(add_phases(&l));
    const double run_ns[TSW_SIDES] = {split->times[TSW_BEFORE].run_ns,
                                      split->times[TSW_AFTER].run_ns};
    TSW_TRY(TSW_PUSH(&l.standings, TSW_BY_SIZE));
    bool faster = judgement->verdict == TSW_IMPROVEMENT;
    if (judgement->verdict == TSW_NO_REGRESSION)
        faster = run_ns[TSW_AFTER] < run_ns[TSW_BEFORE] && !judgement->per_iteration;
    return tsw_rank_causes(l.diff, run_ns, l.standings.items, faster);
}
