/* Figures as a comparison's sentences show them. */
#ifndef TSW_ENGINE_COMPARE_WORDS_H
#define TSW_ENGINE_COMPARE_WORDS_H

#include "engine/compare/figures.h"
#include "io/text/text.h"

tsw_shown tsw_show_figure(tsw_unit unit, double value);
/* "+12.5%", "4.2x" from twice on, or "new" from nothing. */
tsw_shown tsw_show_change(double baseline, double candidate);

/* "20.1 ms to 26.1 ms (+29.9%)" */
void tsw_put_change(tsw_bytes *out, tsw_unit unit, double baseline, double candidate);

/* A row of causes: "flux at heat.py:41, on node 1". */
void tsw_put_cause(tsw_bytes *out, const tsw_model *diff, size_t row);
/* Whether a cause's line is a source line. A call path ends in the cause's name, and only repeats
 * it. */
static inline bool tsw_has_source_line(const tsw_causes *causes, size_t row) {
    return causes->line[row] && causes->category[row] != TSW_REGION &&
           causes->category[row] != TSW_COMPUTATION;
}

/* Moves the text into the comparison's pool, and leaves the buffer empty. */
tsw_status tsw_keep_words(tsw_model *diff, tsw_bytes *words, tsw_text *id);

/* The one row of /results/comparison, which a file from elsewhere may lack. */
tsw_status tsw_diff_verdict(const tsw_model *diff, tsw_comparison_row *verdict);

#endif
