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

/* Moves the text into the comparison's pool, and leaves the buffer empty. */
tsw_status tsw_keep_words(tsw_model *diff, tsw_bytes *words, tsw_text *id);

/* The one row of /results/comparison, which a file from elsewhere may lack. */
tsw_status tsw_diff_verdict(const tsw_model *diff, tsw_comparison_row *verdict);

#endif
