/* A comparison for programs: JSON, and JUnit XML for CI systems. */
#include "engine/compare/compare.h"
#include "engine/compare/words.h"
#include "engine/present/comparison/comparison.h"
#include "io/export/export.h"

#include <inttypes.h>

tsw_status tsw_render_diff_json(const tsw_model *diff, tsw_bytes *out) {
    const tsw_results *r = &diff->results;
    if (r->trend.rows > 0) {
        tsw_bytes_printf(
            out, "{\"scaling\":\"%s\",\n\"trend\":", tsw_scaling_labels[r->trend.scaling[0]]);
        tsw_put_table_json(out, diff, &r->trend.table);
        tsw_bytes_puts(out, "}\n");
        return tsw_bytes_status(out);
    }
    tsw_comparison_row v;
    TSW_TRY(tsw_diff_verdict(diff, &v));
    tsw_bytes_printf(out, "{\"verdict\":\"%s\",\"gate_passed\":%s,\"headline\":",
                     tsw_verdict_labels[v.verdict], tsw_diff_fails_gate(diff) ? "false" : "true");
    tsw_put_json(out, tsw_model_text(diff, v.headline));
    tsw_bytes_printf(out,
                     ",\n\"basis\":\"%s\",\"baselines\":%d,\"unit\":", tsw_basis_labels[v.basis],
                     (int)v.baselines);
    tsw_put_json(out, tsw_model_text(diff, v.unit));
    tsw_bytes_printf(out,
                     ",\"baseline\":%" PRId64 ",\"candidate\":%" PRId64 ",\"delta\":%" PRId64
                     ",\"stalls\":%" PRId64 ",\"threshold\":%" PRId64,
                     v.baseline, v.candidate, v.delta, v.stalls, v.threshold);
    tsw_bytes_puts(out, ",\n\"summary\":");
    tsw_put_json(out, tsw_model_text(diff, v.summary));
    tsw_bytes_puts(out, ",\"advice\":");
    tsw_put_json(out, tsw_model_text(diff, v.advice));
    const tsw_table *const tables[] = {&r->caveats.table,  &r->causes.table,
                                       &r->outliers.table, &r->checks.table,
                                       &r->changes.table,  &r->compared_runs.table};
    for (size_t i = 0; i < TSW_COUNT(tables); i++) {
        tsw_bytes_printf(out, ",\n\"%s\":", tables[i]->info->name);
        tsw_put_table_json(out, diff, tables[i]);
    }
    tsw_bytes_puts(out, "}\n");
    return tsw_bytes_status(out);
}

/* The rows of one check: a rule has one for each name that breaks it. */
static size_t end_of_check(const tsw_checks *checks, size_t first) {
    size_t end = first + 1;
    while (end < checks->rows && checks->line[end] == checks->line[first] &&
           checks->rule[end] == checks->rule[first])
        end++;
    return end;
}

static void put_messages(const tsw_model *diff, size_t first, size_t end, tsw_bytes *out) {
    const tsw_checks *checks = &diff->results.checks;
    for (size_t row = first; row < end; row++) {
        tsw_bytes_puts(out, row > first ? "; " : "");
        tsw_put_xml(out, tsw_model_text(diff, checks->name[row]));
        tsw_bytes_puts(out, checks->name[row] ? ": " : "");
        tsw_put_xml(out, tsw_model_text(diff, checks->message[row]));
    }
}

/* A case is named for its check alone, since CI systems follow a case by its name. */
static void put_test_case(const tsw_model *diff, size_t first, tsw_bytes *out) {
    const tsw_checks_row check = tsw_checks_get(&diff->results.checks, first);
    const size_t end = end_of_check(&diff->results.checks, first);
    tsw_bytes_puts(out, "    <testcase classname=\"tracesweep.compare\" time=\"0\" name=\"");
    if (check.line > 0)
        tsw_bytes_printf(out, "line %d ", (int)check.line);
    tsw_put_xml(out, tsw_model_text(diff, check.rule));
    const char *element = check.passed ? "system-out" : "failure";
    if (check.skipped)
        element = "skipped";
    tsw_bytes_printf(out, "\"><%s", element);
    if (!check.passed || check.skipped) {
        tsw_bytes_puts(out, " message=\"");
        put_messages(diff, first, end, out);
        tsw_bytes_puts(out, "\"");
    }
    tsw_bytes_puts(out, ">");
    put_messages(diff, first, end, out);
    tsw_bytes_printf(out, "</%s></testcase>\n", element);
}

tsw_status tsw_render_diff_junit(const tsw_model *diff, tsw_bytes *out) {
    if (diff->results.trend.rows > 0)
        return TSW_FAIL(TSW_E_USAGE, "JUnit is a layout for a comparison, not for a trend");
    TSW_SCOPED(tsw_bytes) text = {0};
    TSW_TRY(tsw_render_diff(diff, TSW_DETAIL_FULL, &text));
    const tsw_checks *checks = &diff->results.checks;
    size_t cases = 0, failures = 0, skipped = 0;
    for (size_t row = 0; row < checks->rows; row = end_of_check(checks, row)) {
        cases++;
        failures += !checks->passed[row];
        skipped += checks->skipped[row] != 0;
    }
    tsw_bytes_printf(out,
                     "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
                     "<testsuites tests=\"%zu\" failures=\"%zu\">\n"
                     "  <testsuite name=\"tracesweep compare\" tests=\"%zu\" failures=\"%zu\" "
                     "errors=\"0\" skipped=\"%zu\" time=\"0\">\n",
                     cases, failures, cases, failures, skipped);
    for (size_t row = 0; row < checks->rows; row = end_of_check(checks, row))
        put_test_case(diff, row, out);
    tsw_bytes_puts(out, "    <system-out>");
    tsw_put_xml(out, text.data);
    tsw_bytes_puts(out, "</system-out>\n  </testsuite>\n</testsuites>\n");
    return tsw_bytes_status(out);
}
