/* The verdict on Massif runs: a higher peak, or a site that newly grows. Until the end, the _ns
 * columns of causes hold the bytes, since ranking reads those. */
#include "engine/compare/steps.h"
#include "engine/compare/words.h"

#include <math.h>
#include <string.h>

typedef struct {
    tsw_figures *figures;
    tsw_model *diff;
    tsw_bytes words;
    tsw_map deepest_growth; /* for an allocating function, the call path that took most of it */
} heap_search;

static void heap_search_release(heap_search *s) {
    tsw_bytes_release(&s->words);
    tsw_map_release(&s->deepest_growth);
}

static tsw_contrast contrast_of(const heap_search *s, tsw_metric metric, tsw_text name) {
    return tsw_figures_contrast(s->figures,
                                tsw_figures_find(s->figures, metric, TSW_NO_CATEGORY, name));
}

/* A path's callers come after it in the figures, so the last that qualifies is the deepest. */
static tsw_status find_deepest_growth(heap_search *s) {
    static const double most_of_it = 2.0 / 3;
    for (size_t i = 0; i < s->figures->subjects.count; i++) {
        const tsw_subject *path = &s->figures->subjects.items[i];
        if (path->metric != TSW_HEAP_SITE || path->site == path->name)
            continue;
        const tsw_contrast all = contrast_of(s, TSW_PART, path->site);
        const tsw_contrast own = tsw_figures_contrast(s->figures, (int64_t)i);
        const double change = all.candidate - all.baseline;
        if (change != 0 && (own.candidate - own.baseline) / change >= most_of_it)
            TSW_TRY(tsw_map_set(&s->deepest_growth, path->site, path->name));
    }
    return TSW_OK;
}

static tsw_status add_site(heap_search *s, tsw_text name) {
    const tsw_contrast c = contrast_of(s, TSW_PART, name);
    const tsw_trend trend = contrast_of(s, TSW_HEAP_SITE, name).trend;
    tsw_causes_row row = {0,
                          TSW_NO_CATEGORY,
                          name,
                          tsw_whole(c.baseline),
                          tsw_whole(c.candidate),
                          .node = -1,
                          .significant = trend != TSW_SAME};
    if (row.baseline_ns == 0 && row.candidate_ns == 0)
        return TSW_OK;
    row.delta_ns = row.candidate_ns - row.baseline_ns;
    if (trend == TSW_APPEARED || trend == TSW_VANISHED)
        tsw_bytes_puts(&s->words, tsw_trend_labels[trend]);
    const int64_t path = tsw_map_get(&s->deepest_growth, name);
    if (path >= 0) {
        const char *callers = tsw_model_text(s->diff, (tsw_text)path);
        const size_t own = strlen(tsw_model_text(s->diff, name)) + strlen(" < ");
        tsw_bytes_printf(&s->words, "%scalled by %s", s->words.size ? ", " : "",
                         callers + strnlen(callers, own));
    }
    TSW_TRY(tsw_keep_words(s->diff, &s->words, &row.detail));
    return tsw_causes_push(&s->diff->results.causes, row);
}

/* Lines move, so a site is known by its function. A file of the first release has only heap_growth.
 */
static bool grows_in(const tsw_model *model, const char *function) {
    const tsw_memory_lines *lines = &model->results.memory_lines;
    for (size_t row = 0; row < lines->rows; row++)
        if (lines->growing[row] && strcmp(tsw_model_text(model, lines->name[row]), function) == 0)
            return true;
    return tsw_table_unknown(&lines->table) && model->results.heap_growth.rows > 0;
}

/* The row of the candidate's memory_lines that grows most, of those that no baseline's does; or -1.
 */
static int64_t find_new_growth(const tsw_figures *figures) {
    const tsw_model *candidate = figures->runs[figures->baselines].model;
    const tsw_memory_lines *lines = &candidate->results.memory_lines;
    int64_t worst = -1;
    for (size_t row = 0; row < lines->rows; row++) {
        bool is_new = lines->growing[row] &&
                      (double)lines->growth_bytes[row] >= figures->floors.bytes &&
                      (worst < 0 || lines->growth_bytes[row] > lines->growth_bytes[worst]);
        for (size_t run = 0; run < figures->baselines && is_new; run++)
            is_new =
                !grows_in(figures->runs[run].model, tsw_model_text(candidate, lines->name[row]));
        if (is_new)
            worst = (int64_t)row;
    }
    return worst;
}

/* Makes the site a cause, with whatever it holds at the peak, and gives its row. */
static tsw_status add_growth(heap_search *s, size_t growing, size_t *row) {
    const size_t run = s->figures->baselines;
    const tsw_model *candidate = s->figures->runs[run].model;
    const tsw_memory_lines_row site =
        tsw_memory_lines_get(&candidate->results.memory_lines, growing);
    tsw_causes *causes = &s->diff->results.causes;
    tsw_text name;
    TSW_TRY(tsw_figures_name(s->figures, run, site.name ? site.name : site.line, &name));
    for (*row = 0;
         *row < causes->rows && (causes->name[*row] != name || causes->delta_ns[*row] < 0);)
        ++*row;
    if (*row == causes->rows)
        TSW_TRY(tsw_causes_push(causes, (tsw_causes_row){0, TSW_NO_CATEGORY, name}));
    causes->node[*row] = tsw_size_of(candidate).nodes > 1 ? site.node : -1;
    causes->significant[*row] = true;
    tsw_bytes_printf(&s->words, "grows steadily, by %s, and did not before",
                     tsw_show_bytes((double)site.growth_bytes).text);
    TSW_TRY(tsw_keep_words(s->diff, &s->words, &causes->detail[*row]));
    return tsw_figures_name(s->figures, run, site.line, &causes->line[*row]);
}

static tsw_status list_causes(heap_search *s, const tsw_contrast *peak, int64_t growing,
                              bool falling) {
    tsw_causes *causes = &s->diff->results.causes;
    TSW_TRY(find_deepest_growth(s));
    for (size_t i = 0; i < s->figures->subjects.count; i++)
        if (s->figures->subjects.items[i].metric == TSW_PART)
            TSW_TRY(add_site(s, s->figures->subjects.items[i].name));
    size_t grown = SIZE_MAX;
    if (growing >= 0)
        TSW_TRY(add_growth(s, (size_t)growing, &grown));
    TSW_OWNED tsw_standing *standings = tsw_alloc(causes->rows + 1, sizeof *standings);
    if (!standings)
        return TSW_E_MEMORY;
    for (size_t row = 0; row <= causes->rows; row++)
        standings[row] = row == grown ? TSW_DECIDES : TSW_BY_SIZE;
    TSW_TRY(
        tsw_rank_causes(s->diff, (double[]){peak->baseline, peak->candidate}, standings, falling));
    for (size_t row = 0; row < causes->rows; row++) {
        causes->baseline_bytes[row] = causes->baseline_ns[row];
        causes->candidate_bytes[row] = causes->candidate_ns[row];
        causes->delta_bytes[row] = causes->delta_ns[row];
        causes->baseline_ns[row] = causes->candidate_ns[row] = causes->delta_ns[row] = 0;
    }
    return TSW_OK;
}

tsw_status tsw_judge_heap(tsw_figures *figures) {
    TSW_SCOPED(heap_search) s = {figures, figures->diff};
    const tsw_contrast peak = contrast_of(&s, TSW_HEAP_PEAK, 0);
    const double threshold =
        fmax(fmax(figures->floors.relative * peak.baseline, figures->floors.bytes), peak.between);
    const int64_t growing = find_new_growth(figures);
    tsw_comparison_row row = {
        TSW_NO_REGRESSION, .basis = TSW_BASIS_HEAP, .baseline = tsw_whole(peak.baseline),
        .candidate = tsw_whole(peak.candidate), .threshold = tsw_whole(threshold)};
    if (growing >= 0 || peak.candidate - peak.baseline > threshold)
        row.verdict = TSW_REGRESSION;
    else if (peak.baseline - peak.candidate > threshold)
        row.verdict = TSW_IMPROVEMENT;
    TSW_TRY(list_causes(&s, &peak, growing, row.verdict == TSW_IMPROVEMENT));
    if (growing >= 0) {
        tsw_put_cause(&s.words, s.diff, 0);
        tsw_bytes_puts(&s.words, s.diff->results.causes.node[0] >= 0 ? "," : "");
        tsw_bytes_printf(&s.words, " %s; ",
                         tsw_model_text(s.diff, s.diff->results.causes.detail[0]));
    }
    tsw_bytes_puts(&s.words, "the peak heap went from ");
    tsw_put_change(&s.words, TSW_UNIT_BYTES, peak.baseline, peak.candidate);
    if (row.verdict == TSW_NO_REGRESSION && peak.candidate > peak.baseline) {
        tsw_bytes_puts(&s.words, ", which is within noise");
    } else if (row.verdict != TSW_NO_REGRESSION && growing < 0) {
        tsw_bytes_puts(&s.words, "; the main cause is ");
        tsw_put_cause(&s.words, s.diff, 0);
    }
    TSW_TRY(tsw_keep_words(s.diff, &s.words, &row.headline));
    return tsw_comparison_push(&s.diff->results.comparison, row);
}
