/* The rule for iterations that took far longer than the others. */
#include "engine/analysis/findings/rules/rules.h"
#include "io/text/text.h"
#include "kernels/base/memory.h"

#include <inttypes.h>

// clang-format off
#define SLOW_ITERATIONS(C)                                                                     \
    C(TEXT, name, KEY, "", "The work that made them long") C(I32, node, KEY, "", "Where")      \
    C(TEXT, line, ANY, "", "") C(I64, count, SUM, "", "")                                      \
    C(I64, first, MIN, "", "") C(I64, last, MAX, "", "")                                       \
    C(I64, time_ns, SUM, "ns", "") C(I64, excess_ns, SUM, "ns", "")
TSW_PRIVATE_TABLE(slow_iterations, SLOW_ITERATIONS)
// clang-format on

static const char *phrase_iterations(tsw_diagnosis *d, tsw_slow_iterations_row slow) {
    const char *mean = tsw_phrase_time(d, (double)slow.time_ns / (double)slow.count);
    if (slow.count == 1)
        return tsw_phrase(d, "Iteration %" PRId64 " takes %s", slow.first, mean);
    if (slow.last - slow.first + 1 == slow.count)
        return tsw_phrase(d, "Iterations %" PRId64 " to %" PRId64 " take %s on average", slow.first,
                          slow.last, mean);
    return tsw_phrase(d, "%s iterations from %" PRId64 " to %" PRId64 " take %s on average",
                      tsw_show_count(slow.count).text, slow.first, slow.last, mean);
}

tsw_status tsw_rule_slow_iterations(tsw_diagnosis *d) {
    const tsw_iterations *iterations = &d->model->results.iterations;
    TSW_LOCAL_TABLE(slow_iterations, groups);
    for (size_t row = 0; row < iterations->rows; row++) {
        const tsw_iterations_row it = tsw_iterations_get(iterations, row);
        if (it.outlier)
            TSW_TRY(tsw_slow_iterations_push(
                &groups,
                (tsw_slow_iterations_row){it.name, it.node, it.line, 1, (int64_t)row, (int64_t)row,
                                          it.stop_ns - it.start_ns, it.excess_ns}));
    }
    TSW_TRY(tsw_table_reduce(&groups.table, d->model->strings, NULL));
    for (size_t row = 0; row < groups.rows; row++) {
        const tsw_slow_iterations_row slow = tsw_slow_iterations_get(&groups, row);
        tsw_finding found = {
            TSW_SLOW_ITERATION, slow.name,
            slow.line,          slow.node,
            slow.excess_ns,     {iterations->start_ns[slow.first], iterations->stop_ns[slow.last]}};
        const char *culprit = "";
        if (slow.name)
            culprit = tsw_phrase(d, ", because of %s%s", tsw_phrase_name(d, slow.name),
                                 tsw_phrase_on(d, slow.node));
        found.evidence = tsw_phrase(
            d, "%s instead of %s%s.", phrase_iterations(d, slow),
            tsw_phrase_time(d, (double)(slow.time_ns - slow.excess_ns) / (double)slow.count),
            culprit);
        found.advice =
            "Look at what differs there; if a rerun is slow elsewhere, suspect the machine.";
        if (slow.last == 0)
            found.advice = "This is warm-up, and matters less in a longer run.";
        TSW_TRY(tsw_report_cost(d, found));
    }
    return TSW_OK;
}
