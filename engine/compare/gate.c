/* The checks of a gate. A rule has one row if it holds, and else one for each name that breaks it.
 */
#include "engine/compare/compare.h"
#include "engine/compare/steps.h"
#include "engine/compare/words.h"

#include <ctype.h>
#include <string.h>

enum { NAME_WIDTH = 60 };

typedef struct {
    const tsw_figures *figures;
    const tsw_rules *rules;
    tsw_bytes words;
    bool skips; /* the next check passes because the runs cannot tell */
} gate;

static void gate_release(gate *g) {
    tsw_bytes_release(&g->words);
}

static tsw_status add_check(gate *g, int line, const char *rule, tsw_text name, bool passed) {
    tsw_model *diff = g->figures->diff;
    tsw_checks_row row = {.line = line, .name = name, .passed = passed, .skipped = g->skips};
    g->skips = false;
    TSW_TRY(tsw_intern_string(diff->strings, rule, &row.rule));
    TSW_TRY(tsw_keep_words(diff, &g->words, &row.message));
    return tsw_checks_push(&diff->results.checks, row);
}

static tsw_status check_comparable(gate *g) {
    const tsw_model *diff = g->figures->diff;
    const tsw_caveats *caveats = &diff->results.caveats;
    for (size_t row = 0; row < caveats->rows; row++)
        if (caveats->blocking[row])
            tsw_bytes_printf(&g->words, "%s%s", g->words.size ? "; " : "",
                             tsw_model_text(diff, caveats->text[row]));
    const bool passed = g->words.size == 0;
    tsw_bytes_puts(&g->words, passed ? "the runs are complete and comparable" : "");
    return add_check(g, 0, "comparable", 0, passed);
}

/* A rule on the whole run's figure takes the place of the verdict. */
static bool verdict_is_replaced(const gate *g) {
    const tsw_basis basis = g->figures->diff->results.comparison.basis[0];
    const tsw_metric whole = basis == TSW_BASIS_HEAP ? TSW_HEAP_PEAK : TSW_RUN_TIME;
    for (size_t i = 0; i < g->rules->list.count; i++) {
        const tsw_gate_rule *rule = &g->rules->list.items[i];
        if (rule->metric == whole && rule->limits[TSW_MAX_INCREASE].set)
            return true;
    }
    return false;
}

/* The text of the first of that kind, or with NULL of the first that blocks; NULL if there is none.
 */
static const char *find_caveat(const tsw_model *diff, const char *kind) {
    const tsw_caveats *caveats = &diff->results.caveats;
    for (size_t row = 0; row < caveats->rows; row++)
        if (kind ? strcmp(tsw_model_text(diff, caveats->kind[row]), kind) == 0
                 : caveats->blocking[row])
            return tsw_model_text(diff, caveats->text[row]);
    return NULL;
}

static const char *size_caveat(const tsw_model *diff) {
    const char *nodes = find_caveat(diff, "node_count");
    return nodes ? nodes : find_caveat(diff, "processor_count");
}

/* The headline opens with whatever decides the gate, so that it agrees with the exit code. */
static void put_opening(gate *g, tsw_verdict verdict) {
    static const char *const openings[] = {[TSW_NO_REGRESSION] = "No regression",
                                           [TSW_REGRESSION] = "Regression",
                                           [TSW_IMPROVEMENT] = "No regression, an improvement",
                                           [TSW_NOT_COMPARABLE] = "Not comparable",
                                           [TSW_INCONCLUSIVE] = "Inconclusive"};
    const tsw_model *diff = g->figures->diff;
    const tsw_checks *checks = &diff->results.checks;
    size_t failed = 0;
    while (failed < checks->rows && checks->passed[failed])
        failed++;
    const bool verdict_fails =
        verdict == TSW_NOT_COMPARABLE || (verdict == TSW_REGRESSION && !verdict_is_replaced(g));
    if (failed < checks->rows && !verdict_fails) {
        tsw_bytes_printf(&g->words, "Fails the gate: the check \"%s\" does not hold",
                         tsw_model_text(diff, checks->rule[failed]));
        tsw_bytes_puts(&g->words, checks->name[failed] ? " for " : "");
        tsw_put_shortened(&g->words, tsw_model_text(diff, checks->name[failed]), NAME_WIDTH);
        tsw_bytes_puts(&g->words, "; ");
    } else if (verdict == TSW_REGRESSION && !verdict_fails) {
        tsw_bytes_puts(&g->words, "Worse, but within the rules: ");
    } else {
        tsw_bytes_printf(&g->words, "%s: ", openings[verdict]);
    }
}

/* It comes after the other checks, which the headline speaks of. */
static tsw_status check_verdict(gate *g) {
    tsw_model *diff = g->figures->diff;
    tsw_comparison *row = &diff->results.comparison;
    const char *blocking = find_caveat(diff, NULL), *size = size_caveat(diff);
    if (blocking) {
        row->verdict[0] = TSW_NOT_COMPARABLE;
        row->advice[0] = 0;
    } else if (size) {
        tsw_bytes_printf(&g->words, "%c%s. ", toupper((unsigned char)size[0]), size + 1);
    }
    put_opening(g, row->verdict[0]);
    tsw_bytes_puts(&g->words, blocking ? blocking : tsw_model_text(diff, row->headline[0]));
    TSW_TRY(tsw_keep_words(diff, &g->words, &row->headline[0]));
    row->baselines[0] = (int32_t)g->figures->baselines;
    row->delta[0] = row->candidate[0] - row->baseline[0];
    TSW_TRY(tsw_intern_string(diff->strings, row->basis[0] == TSW_BASIS_HEAP ? "bytes" : "ns",
                              &row->unit[0]));
    if (blocking || verdict_is_replaced(g))
        return TSW_OK;
    tsw_bytes_puts(&g->words, tsw_model_text(diff, row->headline[0]));
    g->skips = row->verdict[0] == TSW_INCONCLUSIVE;
    if (g->skips)
        tsw_bytes_printf(&g->words, ". %s", tsw_model_text(diff, row->advice[0]));
    return add_check(g, 0, "no regression", 0, row->verdict[0] != TSW_REGRESSION);
}

static bool may_vanish(const gate *g, const tsw_subject *kind) {
    bool allowed = kind->runtime || kind->covers_run ||
                   (kind->category != TSW_TASK && kind->category != TSW_GPU_KERNEL &&
                    kind->category != TSW_REGION);
    for (size_t i = 0; i < g->rules->list.count && !allowed; i++) {
        const tsw_gate_rule *rule = &g->rules->list.items[i];
        allowed = rule->allow && tsw_rule_matches(rule, g->figures->diff->strings, kind);
    }
    return allowed;
}

/* A run that skips work is fast for the wrong reason. On another machine, though, some work is not
 * needed, such as combining the results of several processors. */
static tsw_status check_vanished(gate *g) {
    static const char rule[] = "no work vanished";
    const bool sizes_differ = size_caveat(g->figures->diff) != NULL;
    bool passed = true;
    for (size_t i = 0; i < g->figures->subjects.count; i++) {
        const tsw_subject *kind = &g->figures->subjects.items[i];
        if (kind->metric != TSW_CALLS)
            continue;
        const tsw_contrast calls = tsw_figures_contrast(g->figures, (int64_t)i);
        if (calls.trend != TSW_VANISHED || may_vanish(g, kind))
            continue;
        passed = false;
        g->skips = sizes_differ;
        tsw_bytes_printf(
            &g->words,
            "this %s vanished (calls in the baseline: %s); a [vanished] rule can allow that",
            tsw_category_labels[kind->category],
            tsw_show_figure(TSW_UNIT_COUNT, calls.baseline).text);
        TSW_TRY(add_check(g, 0, rule, kind->name, sizes_differ));
    }
    if (!passed || g->figures->diff->results.comparison.basis[0] >= TSW_BASIS_HEAP)
        return TSW_OK;
    tsw_bytes_puts(&g->words, "all the application's work still runs");
    return add_check(g, 0, rule, 0, true);
}

static bool breaks(const tsw_gate_rule *rule, tsw_limit_kind kind, const tsw_contrast *c) {
    const tsw_limit *limit = &rule->limits[kind];
    if (!limit->set)
        return false;
    if (kind == TSW_MAX || kind == TSW_MIN)
        return kind == TSW_MAX ? c->candidate > limit->value : c->candidate < limit->value;
    if ((rule->beyond_noise && c->trend == TSW_SAME) ||
        (!c->in_baseline && !tsw_metrics[rule->metric].adds_up))
        return false;
    const double change = (kind == TSW_MAX_INCREASE ? 1 : -1) * (c->candidate - c->baseline);
    /* The slack lets a change of exactly the limit pass, whatever the rounding. */
    return change > limit->value * (limit->relative ? c->baseline : 1) * (1 + 1e-12);
}

static void put_figures(gate *g, const tsw_gate_rule *rule, const tsw_contrast *c) {
    const tsw_metric_info *metric = &tsw_metrics[rule->metric];
    if (c->in_baseline || metric->adds_up)
        tsw_put_change(&g->words, metric->unit, c->baseline, c->candidate);
    else
        tsw_bytes_puts(&g->words, tsw_show_figure(metric->unit, c->candidate).text);
}

static tsw_status check_subject(gate *g, const tsw_gate_rule *rule, tsw_text name,
                                const tsw_contrast *c, bool *passed) {
    for (tsw_limit_kind kind = 0; kind < TSW_LIMITS; kind++) {
        if (!breaks(rule, kind, c))
            continue;
        const tsw_limit *limit = &rule->limits[kind];
        const tsw_unit unit = limit->relative ? TSW_UNIT_FRACTION : tsw_metrics[rule->metric].unit;
        put_figures(g, rule, c);
        tsw_bytes_printf(&g->words, " breaks %s = %s", tsw_rule_keys[kind],
                         tsw_show_figure(unit, limit->value).text);
        *passed = false;
        return add_check(g, rule->line, tsw_model_text(g->figures->diff, rule->title), name, false);
    }
    return TSW_OK;
}

static tsw_status check_rule(gate *g, const tsw_gate_rule *rule) {
    const bool adds_up = tsw_metrics[rule->metric].adds_up;
    const bool needs_baseline =
        !adds_up && !rule->limits[TSW_MAX].set && !rule->limits[TSW_MIN].set;
    size_t checked = 0, gone = 0;
    bool passed = true;
    tsw_contrast last = {0};
    for (size_t i = 0; i < g->figures->subjects.count; i++) {
        const tsw_subject *subject = &g->figures->subjects.items[i];
        if (subject->metric != rule->metric ||
            !tsw_rule_matches(rule, g->figures->diff->strings, subject))
            continue;
        const tsw_contrast c = tsw_figures_contrast(g->figures, (int64_t)i);
        gone += !c.in_candidate;
        if (c.in_candidate && (c.in_baseline || !needs_baseline)) {
            checked++;
            last = c;
        }
        if (c.in_candidate || adds_up)
            TSW_TRY(check_subject(g, rule, subject->name, &c, &passed));
    }
    if (!passed)
        return TSW_OK;
    if (checked == 1)
        put_figures(g, rule, &last);
    else if (checked > 1)
        tsw_bytes_printf(&g->words, "holds for %zu names", checked);
    else
        tsw_bytes_printf(&g->words, "matches nothing%s%s",
                         gone ? " in the candidate" : " to compare",
                         rule->optional ? "" : "; correct the name, or set optional = yes");
    return add_check(g, rule->line, tsw_model_text(g->figures->diff, rule->title), 0,
                     checked > 0 || rule->optional);
}

tsw_status tsw_check_gate(const tsw_figures *figures, const tsw_rules *rules) {
    TSW_SCOPED(gate) g = {figures, rules};
    TSW_TRY(check_comparable(&g));
    TSW_TRY(check_vanished(&g));
    for (size_t i = 0; i < rules->list.count; i++)
        if (rules->list.items[i].kind == TSW_LIMITS_RULE)
            TSW_TRY(check_rule(&g, &rules->list.items[i]));
    TSW_TRY(check_verdict(&g));
    return tsw_table_sort(&figures->diff->results.checks.table, figures->diff->strings);
}

bool tsw_diff_fails_gate(const tsw_model *diff) {
    for (size_t row = 0; row < diff->results.checks.rows; row++)
        if (!diff->results.checks.passed[row])
            return true;
    return diff->results.checks.rows == 0;
}
