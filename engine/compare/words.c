/* The pieces that a comparison's sentences are made of. */
#include "engine/compare/words.h"

#include <stdio.h>

tsw_shown tsw_show_figure(tsw_unit unit, double value) {
    tsw_shown shown;
    switch (unit) {
    case TSW_UNIT_NS:
        return tsw_show_time(value);
    case TSW_UNIT_BYTES:
        return tsw_show_bytes(value);
    case TSW_UNIT_BANDWIDTH:
        (void)snprintf(shown.text, sizeof shown.text, "%.28s/s", tsw_show_bytes(value).text);
        return shown;
    case TSW_UNIT_FRACTION:
        (void)snprintf(shown.text, sizeof shown.text, "%.1f%%", 100 * value);
        return shown;
    default:
        return tsw_show_count(tsw_whole(value));
    }
}

tsw_shown tsw_show_change(double baseline, double candidate) {
    if (baseline <= 0)
        return candidate > 0 ? (tsw_shown){"new"} : (tsw_shown){"+0.0%"};
    const double ratio = candidate / baseline;
    tsw_shown shown;
    if (ratio >= 2)
        (void)snprintf(shown.text, sizeof shown.text, "%.*fx", ratio < 100, ratio);
    else
        (void)snprintf(shown.text, sizeof shown.text, "%+.1f%%", 100 * (ratio - 1));
    return shown;
}

void tsw_put_change(tsw_bytes *out, tsw_unit unit, double baseline, double candidate) {
    tsw_bytes_printf(out, "%s to %s (%s)", tsw_show_figure(unit, baseline).text,
                     tsw_show_figure(unit, candidate).text,
                     tsw_show_change(baseline, candidate).text);
}

void tsw_put_cause(tsw_bytes *out, const tsw_model *diff, size_t row) {
    enum { NAME_WIDTH = 60 };
    const tsw_causes *causes = &diff->results.causes;
    tsw_put_shortened(out, tsw_model_text(diff, causes->name[row]), NAME_WIDTH);
    if (tsw_has_source_line(causes, row)) {
        tsw_bytes_puts(out, " at ");
        tsw_put_shortened(out, tsw_model_text(diff, causes->line[row]), NAME_WIDTH);
    }
    if (causes->node[row] >= 0)
        tsw_bytes_printf(out, ", on %s %d", tsw_node_word(diff->format), (int)causes->node[row]);
}

tsw_status tsw_keep_words(tsw_model *diff, tsw_bytes *words, tsw_text *id) {
    TSW_TRY(tsw_bytes_status(words));
    const size_t size = words->size;
    words->size = 0;
    return tsw_intern(diff->strings, size ? words->data : "", size, id);
}

tsw_status tsw_diff_verdict(const tsw_model *diff, tsw_comparison_row *verdict) {
    if (diff->results.comparison.rows != 1)
        return TSW_FAIL(TSW_E_INPUT, "the comparison holds no verdict; run 'compare' again");
    *verdict = tsw_comparison_get(&diff->results.comparison, 0);
    return TSW_OK;
}
