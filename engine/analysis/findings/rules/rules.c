/* Applies the rules, keeps them from counting the same time twice, and ranks what they find. */
#include "engine/analysis/findings/rules/rules.h"

#include "io/text/text.h"
#include "kernels/base/memory.h"
#include "kernels/base/sort.h"

#include <inttypes.h>

/* The more particular explanation comes first, since a later rule gets only the time that is left.
 */
static tsw_status (*const rules[])(tsw_diagnosis *) = {
    tsw_rule_unfinished,     tsw_rule_memory_growth,   tsw_rule_memory_imbalance,
    tsw_rule_measurement,    tsw_rule_slow_iterations, tsw_rule_blocking_reads,
    tsw_rule_launching_task, tsw_rule_slower_calls,    tsw_rule_delays,
    tsw_rule_more_work,      tsw_rule_task_chain,      tsw_rule_runtime,
    tsw_rule_transfers,      tsw_rule_hot_work};

/* Equal runs differ by about a twentieth, so a user could not even see a smaller cost go away. */
enum { LEAST_PART = 20, LEAST_PART_OF_REST = 6 };

static const char *keep_phrase(tsw_diagnosis *d, const tsw_bytes *text) {
    tsw_text id = 0;
    d->failed |= text->failed || (text->size > 0 && tsw_intern(d->model->strings, text->data,
                                                               text->size, &id) != TSW_OK);
    return tsw_model_text(d->model, id);
}

const char *tsw_phrase(tsw_diagnosis *d, const char *format, ...) {
    TSW_SCOPED(tsw_bytes) text = {0};
    va_list arguments;
    va_start(arguments, format);
    tsw_bytes_vprintf(&text, format, arguments);
    va_end(arguments);
    return keep_phrase(d, &text);
}

const char *tsw_phrase_name(tsw_diagnosis *d, tsw_text name) {
    enum { NAME_WIDTH = 60 };
    TSW_SCOPED(tsw_bytes) text = {0};
    /* Time that no region covers is named "between MPI_Send and MPI_Recv", or the like. */
    if (tsw_kind_named(&d->evidence->program, TSW_COMPUTATION, name) >= 0 &&
        tsw_model_text(d->model, name)[0] != '(')
        tsw_bytes_puts(&text, "computation ");
    tsw_put_shortened(&text, name ? tsw_model_text(d->model, name) : "unnamed work", NAME_WIDTH);
    return keep_phrase(d, &text);
}

const char *tsw_phrase_time(tsw_diagnosis *d, double ns) {
    return tsw_phrase(d, "%s", tsw_show_time(ns).text);
}

const char *tsw_phrase_node(tsw_diagnosis *d, int32_t node) {
    return tsw_phrase(d, "%s %" PRId32, tsw_node_word(d->model->format), node);
}

const char *tsw_phrase_on(tsw_diagnosis *d, int32_t node) {
    if (node < 0 || d->model->trace.nodes.rows < 2)
        return "";
    return tsw_phrase(d, " on %s", tsw_phrase_node(d, node));
}

bool tsw_matters(const tsw_diagnosis *d, int64_t time_ns) {
    return time_ns > 0 && time_ns >= tsw_period_length(d->period) / LEAST_PART;
}

bool tsw_is_reported(const tsw_diagnosis *d, tsw_finding_kind kind, tsw_text name) {
    const tsw_findings *findings = &d->model->results.findings;
    for (size_t row = 0; row < findings->rows; row++)
        if (findings->kind[row] == kind && findings->name[row] == name)
            return true;
    return false;
}

tsw_status tsw_report_fact(tsw_diagnosis *d, tsw_finding finding) {
    const tsw_iterations *iterations = &d->model->results.iterations;
    tsw_findings_row row = {0,
                            finding.kind,
                            finding.name,
                            finding.line,
                            finding.node,
                            finding.cost_ns,
                            .start_ns = finding.when.start_ns,
                            .stop_ns = finding.when.stop_ns,
                            .first_iteration = -1,
                            .last_iteration = -1};
    const size_t first = tsw_lower_bound(iterations->stop_ns, iterations->rows, row.start_ns + 1);
    const size_t end = tsw_lower_bound(iterations->start_ns, iterations->rows, row.stop_ns);
    if (first < end && !finding.outside_period) {
        row.first_iteration = (int32_t)first;
        row.last_iteration = (int32_t)end - 1;
    }
    TSW_TRY(tsw_intern_string(d->model->strings, finding.evidence, &row.text));
    TSW_TRY(tsw_intern_string(d->model->strings, finding.advice, &row.advice));
    return tsw_findings_push(&d->model->results.findings, row);
}

static int64_t charged_already(const tsw_findings *findings, const tsw_finding *finding) {
    int64_t time_ns = 0;
    for (size_t row = 0; row < findings->rows && finding->name; row++) {
        const bool same_place = findings->node[row] == finding->node || findings->node[row] < 0 ||
                                finding->node < 0 || finding->kind == TSW_HOT_WORK;
        if (findings->name[row] == finding->name && same_place &&
            findings->kind[row] != TSW_UNFINISHED &&
            tsw_period_overlap(finding->when, findings->start_ns[row], findings->stop_ns[row]) > 0)
            time_ns = tsw_add(time_ns, findings->cost_ns[row]);
    }
    return time_ns;
}

tsw_status tsw_report_cost(tsw_diagnosis *d, tsw_finding finding) {
    const int64_t run_ns = d->model->stop_ns - d->model->start_ns;
    const int64_t whole_ns = finding.outside_period ? run_ns : tsw_period_length(d->period);
    const char *whole = "run";
    if (d->in_loop && !finding.outside_period)
        whole = "loop";
    else if (whole_ns < run_ns - run_ns / 100)
        whole = "working time";
    const int64_t charged_ns = charged_already(&d->model->results.findings, &finding);
    finding.cost_ns = tsw_min(finding.cost_ns, whole_ns) - charged_ns;
    /* The rest of what another finding explains is a second story only if it is large by itself. */
    const int64_t least_ns = whole_ns / (charged_ns > 0 ? LEAST_PART_OF_REST : LEAST_PART);
    if (finding.cost_ns <= 0 || finding.cost_ns < least_ns)
        return TSW_OK;
    finding.evidence = tsw_phrase(d, "%s Costs %s (%.0f%% of the %s)%s.", finding.evidence,
                                  tsw_phrase_time(d, (double)finding.cost_ns),
                                  100 * (double)finding.cost_ns / (double)whole_ns, whole,
                                  charged_ns ? " besides what other findings count" : "");
    return tsw_report_fact(d, finding);
}

/* By cost. A dead job costs the whole run, and so leads. Memory that grows costs no time until it
 * ends the job, so it takes the last place of the summary at worst. */
static tsw_status rank_findings(tsw_findings *findings) {
    TSW_LOCAL_VEC(int64_t, keys);
    TSW_LOCAL_VEC(uint32_t, order);
    for (size_t row = 0; row < findings->rows; row++) {
        TSW_TRY(TSW_PUSH(&keys, -findings->cost_ns[row]));
        TSW_TRY(TSW_PUSH(&order, (uint32_t)row));
    }
    TSW_TRY(tsw_sort_pairs(keys.items, order.items, order.count));
    size_t growth = 0;
    while (growth < order.count && findings->kind[order.items[growth]] != TSW_MEMORY_GROWTH)
        growth++;
    for (; growth < order.count && growth >= TSW_LEADING_FINDINGS; growth--) {
        const uint32_t row = order.items[growth];
        order.items[growth] = order.items[growth - 1];
        order.items[growth - 1] = row;
    }
    TSW_TRY(tsw_table_take(&findings->table, order.items, order.count));
    for (size_t row = 0; row < findings->rows; row++)
        findings->rank[row] = (int32_t)row + 1;
    return TSW_OK;
}

tsw_status tsw_apply_rules(tsw_model *model, const tsw_evidence *evidence) {
    const tsw_program_time *program = &evidence->program;
    tsw_diagnosis d = {model, evidence, false, program->working, &evidence->working_path};
    if (tsw_period_length(program->loop) > tsw_period_length(program->working) / 2)
        d = (tsw_diagnosis){model, evidence, true, program->loop, &evidence->loop_path};
    for (size_t i = 0; i < TSW_COUNT(rules); i++)
        TSW_TRY(rules[i](&d));
    return d.failed ? TSW_E_MEMORY : rank_findings(&model->results.findings);
}
