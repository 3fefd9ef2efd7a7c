/* A comparison for programs: JSON, and JUnit XML for CI systems. */
#include "engine/compare/compare.h"
#include "engine/compare/words.h"
#include "engine/present/comparison/comparison.h"
#include "io/export/export.h"

#include <inttypes.h>

tsw_status tsw_render_diff_json(const tsw_model *diff, tsw_bytes *out) {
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
    const tsw_results *r = &diff->results;
    const tsw_table *const tables[] = {&r->caveats.table, &r->causes.table, &r->outliers.table,
                                       &r->checks.table, &r->changes.table};
    for (size_t i = 0; i < TSW_COUNT(tables); i++) {
        tsw_bytes_printf(out, ",\n\"%s\":", tables[i]->info->name);
        tsw_put_table_json(out, diff, tables[i]);
    }
    tsw_bytes_puts(out, "}\n");
    return tsw_bytes_status(out);
}

static void put_test_case(const tsw_model *diff, const tsw_checks_row *check, tsw_bytes *out) {
    tsw_bytes_puts(out, "    <testcase classname=\"tracesweep.compare\" time=\"0\" name=\"");
    if (check->line > 0)
        tsw_bytes_printf(out, "line %d ", (int)check->line);
    tsw_put_xml(out, tsw_model_text(diff, check->rule));
    tsw_bytes_puts(out, check->name ? ": " : "");
    tsw_put_xml(out, tsw_model_text(diff, check->name));
    tsw_bytes_puts(out, check->passed ? "\"><system-out>" : "\"><failure message=\"");
    if (!check->passed) {
        tsw_put_xml(out, tsw_model_text(diff, check->message));
        tsw_bytes_puts(out, "\">");
    }
    tsw_put_xml(out, tsw_model_text(diff, check->message));
    tsw_bytes_printf(out, "</%s></testcase>\n", check->passed ? "system-out" : "failure");
}

tsw_status tsw_render_diff_junit(const tsw_model *diff, tsw_bytes *out) {
    TSW_SCOPED(tsw_bytes) text = {0};
    TSW_TRY(tsw_render_diff(diff, TSW_DETAIL_FULL, &text));
    const tsw_checks *checks = &diff->results.checks;
    size_t failures = 0;
    for (size_t row = 0; row < checks->rows; row++)
        failures += !checks->passed[row];
    tsw_bytes_printf(out,
                     "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
                     "<testsuites tests=\"%zu\" failures=\"%zu\">\n"
                     "  <testsuite name=\"tracesweep compare\" tests=\"%zu\" failures=\"%zu\" "
                     "errors=\"0\" skipped=\"0\" time=\"0\">\n",
                     checks->rows, failures, checks->rows, failures);
    for (size_t row = 0; row < checks->rows; row++) {
        const tsw_checks_row check = tsw_checks_get(checks, row);
        put_test_case(diff, &check, out);
    }
    tsw_bytes_puts(out, "    <system-out>");
    tsw_put_xml(out, text.data);
    tsw_bytes_puts(out, "</system-out>\n  </testsuite>\n</testsuites>\n");
    return tsw_bytes_status(out);
}
