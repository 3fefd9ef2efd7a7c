/* The checks of a gate. A rule has one row if it holds, and else one for each name that breaks it.
 */
#include "engine/compare/compare.h"
#include "engine/compare/steps.h"
#include "engine/compare/words.h"

typedef struct {
    const tsw_figures *figures;
    const tsw_rules *rules;
    tsw_bytes words;
} gate;

static void gate_release(gate *g) {
    tsw_bytes_release(&g->words);
}

static tsw_status add_check(gate *g, int line, const char *rule, tsw_text name, bool passed) {
    tsw_model *diff = g->figures->diff;
    tsw_checks_row row = {.line = line, .name = name, .passed = passed};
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
static tsw_status check_verdict(gate *g) {
    const tsw_model *diff = g->figures->diff;
    const tsw_comparison_row verdict = tsw_comparison_get(&diff->results.comparison, 0);
    const tsw_metric whole = verdict.basis == TSW_BASIS_HEAP ? TSW_HEAP_PEAK : TSW_RUN_TIME;
    for (size_t i = 0; i < g->rules->list.count; i++) {
        const tsw_gate_rule *rule = &g->rules->list.items[i];
        if (rule->metric == whole && rule->limits[TSW_MAX_INCREASE].set)
            return TSW_OK;
    }
    if (verdict.verdict == TSW_NOT_COMPARABLE)
        return TSW_OK;
    tsw_bytes_puts(&g->words, tsw_model_text(diff, verdict.headline));
    return add_check(g, 0, "no regression", 0, verdict.verdict != TSW_REGRESSION);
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

/* A run that skips work is fast for the wrong reason. */
static tsw_status check_vanished(gate *g) {
    static const char rule[] = "no work vanished";
    bool passed = true;
    for (size_t i = 0; i < g->figures->subjects.count; i++) {
        const tsw_subject *kind = &g->figures->subjects.items[i];
        if (kind->metric != TSW_CALLS)
            continue;
        const tsw_contrast calls = tsw_figures_contrast(g->figures, (int64_t)i);
        if (calls.trend != TSW_VANISHED || may_vanish(g, kind))
            continue;
        passed = false;
        tsw_bytes_printf(
            &g->words,
            "this %s vanished (calls in the baseline: %s); a [vanished] rule can allow that",
            tsw_category_labels[kind->category],
            tsw_show_figure(TSW_UNIT_COUNT, calls.baseline).text);
        TSW_TRY(add_check(g, 0, rule, kind->name, false));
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
    TSW_TRY(check_verdict(&g));
    TSW_TRY(check_vanished(&g));
    for (size_t i = 0; i < rules->list.count; i++)
        if (rules->list.items[i].kind == TSW_LIMITS_RULE)
            TSW_TRY(check_rule(&g, &rules->list.items[i]));
    return tsw_table_sort(&figures->diff->results.checks.table, figures->diff->strings);
}

bool tsw_diff_fails_gate(const tsw_model *diff) {
    for (size_t row = 0; row < diff->results.checks.rows; row++)
        if (!diff->results.checks.passed[row])
            return true;
    return diff->results.checks.rows == 0;
}
