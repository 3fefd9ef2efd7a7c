/* The verdict, and the change split into causes. docs/compare.md states the method. */
#include "engine/compare/steps.h"
#include "engine/compare/words.h"
#include "kernels/base/numbers.h"
#include "kernels/base/sort.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The spread of calls within a run is partly the program's own, so it can raise the threshold only
 * so far. */
static const double most_within = 0.10;
/* Stalls and a slower start-up beyond both of these are too much to put down to chance. */
static const double one_off_share = 0.25, one_off_ns = 2e9;
/* The runtime's own work varies between runs, which few baselines cannot show. */
static const double jitter_share = 0.05, jitter_ns = 50e6;
enum { NAME_WIDTH = 60 };

typedef struct {
    tsw_figures *figures;
    tsw_comparison_row verdict;
    tsw_causes *causes;
    tsw_bytes words;
    int64_t one_offs;       /* the change in stalls and start-up */
    double slower, faster;  /* the parts of the change that a change in the work confirms */
    tsw_map deepest_growth; /* for an allocating function, the call path that took most of it */
} cause_search;

static void cause_search_release(cause_search *j) {
    tsw_bytes_release(&j->words);
    tsw_map_release(&j->deepest_growth);
}

static bool on_heap(const cause_search *j) {
    return j->verdict.basis == TSW_BASIS_HEAP;
}

static tsw_contrast contrast_of(const cause_search *j, tsw_metric metric, const tsw_subject *part) {
    return tsw_figures_contrast(j->figures,
                                tsw_figures_find(j->figures, metric, part->category, part->name));
}

/* Until move_to_bytes, the _ns columns hold the figures whatever their unit. */
static tsw_status add_cause(cause_search *j, tsw_causes_row row) {
    row.delta_ns = row.candidate_ns - row.baseline_ns;
    TSW_TRY(tsw_keep_words(j->figures->diff, &j->words, &row.detail));
    return tsw_causes_push(j->causes, row);
}

/* Whether a node or processor newly fell behind in this work; if just one node did, it is named. */
static bool find_straggler(const cause_search *j, const tsw_subject *part, int32_t *node) {
    const tsw_outliers *outliers = &j->figures->diff->results.outliers;
    const tsw_processors *processors =
        &j->figures->runs[j->figures->baselines].model->results.processors;
    int64_t worst_ns = -1;
    for (size_t row = 0; row < outliers->rows; row++) {
        if (outliers->name[row] != part->name || outliers->category[row] != part->category ||
            outliers->in_baseline[row])
            continue;
        if (worst_ns < 0) {
            worst_ns = outliers->excess_ns[row];
            *node = outliers->node[row];
        } else if (outliers->node[row] != *node && outliers->excess_ns[row] > worst_ns / 2) {
            *node = -1;
        }
    }
    if (processors->rows == 0 || processors->node[0] == processors->node[processors->rows - 1])
        *node = -1;
    return worst_ns >= 0;
}

static void put_separator(tsw_bytes *words) {
    tsw_bytes_puts(words, words->size ? ", " : "");
}

static void describe_work(cause_search *j, const tsw_contrast *calls, const tsw_contrast *each) {
    if (calls->trend == TSW_APPEARED || calls->trend == TSW_VANISHED) {
        tsw_bytes_puts(&j->words, tsw_trend_labels[calls->trend]);
        return;
    }
    if (calls->trend != TSW_SAME) {
        tsw_bytes_puts(&j->words, calls->trend == TSW_HIGHER ? "more calls: " : "fewer calls: ");
        tsw_put_change(&j->words, TSW_UNIT_COUNT, calls->baseline, calls->candidate);
    }
    if (each->trend == TSW_HIGHER || each->trend == TSW_LOWER) {
        put_separator(&j->words);
        tsw_bytes_printf(&j->words,
                         "%s per call: ", each->trend == TSW_HIGHER ? "slower" : "faster");
        tsw_put_change(&j->words, TSW_UNIT_NS, each->baseline, each->candidate);
    }
}

/* The change in the work's total is split evenly between its two factors, and then scaled to the
 * share of the work that this part stands for. */
static void split_effects(tsw_causes_row *row, const tsw_contrast *calls,
                          const tsw_contrast *each) {
    const double change = (double)row->candidate_ns - (double)row->baseline_ns;
    const double totals = calls->baseline * each->baseline + calls->candidate * each->candidate;
    if (!each->in_baseline || !each->in_candidate || totals <= 0) {
        row->more_calls_ns = tsw_whole(change);
        return;
    }
    const double scale = ((double)row->baseline_ns + (double)row->candidate_ns) / totals / 2;
    row->more_calls_ns = tsw_whole(scale * (calls->candidate - calls->baseline) *
                                   (each->baseline + each->candidate));
    row->slower_calls_ns = tsw_whole(scale * (each->candidate - each->baseline) *
                                     (calls->baseline + calls->candidate));
}

static void explain_work(cause_search *j, const tsw_subject *part, tsw_causes_row *row) {
    const tsw_contrast calls = contrast_of(j, TSW_CALLS, part);
    const tsw_contrast each = contrast_of(j, TSW_TIME_PER_CALL, part);
    const double change = (double)row->candidate_ns - (double)row->baseline_ns;
    const bool straggled = change > 0 && find_straggler(j, part, &row->node);
    split_effects(row, &calls, &each);
    describe_work(j, &calls, &each);
    if (straggled) {
        put_separator(&j->words);
        if (row->node >= 0)
            tsw_bytes_printf(&j->words, "on node %d", (int)row->node);
        else
            tsw_bytes_puts(&j->words, "on some processors");
    }
    const tsw_trend along = change > 0 ? TSW_HIGHER : TSW_LOWER;
    row->significant = straggled || calls.trend == along || each.trend == along ||
                       calls.trend == (change > 0 ? TSW_APPEARED : TSW_VANISHED);
    if (row->significant && !part->runtime)
        *(change > 0 ? &j->slower : &j->faster) += fabs(change);
}

/* A path's callers come after it in the figures, so the last that qualifies is the deepest. */
static tsw_status find_deepest_growth(cause_search *j) {
    static const double most_of_it = 2.0 / 3;
    for (size_t i = 0; i < j->figures->subjects.count; i++) {
        const tsw_subject *path = &j->figures->subjects.items[i];
        if (path->metric != TSW_HEAP_SITE || path->site == path->name)
            continue;
        const tsw_subject site = {TSW_PART, TSW_NO_CATEGORY, path->site};
        const tsw_contrast all = contrast_of(j, TSW_PART, &site);
        const tsw_contrast own = tsw_figures_contrast(j->figures, (int64_t)i);
        const double change = all.candidate - all.baseline;
        if (change != 0 && (own.candidate - own.baseline) / change >= most_of_it)
            TSW_TRY(tsw_map_set(&j->deepest_growth, path->site, path->name));
    }
    return TSW_OK;
}

static void explain_site(cause_search *j, const tsw_subject *part, tsw_causes_row *row) {
    const tsw_trend trend = contrast_of(j, TSW_HEAP_SITE, part).trend;
    const int64_t path = tsw_map_get(&j->deepest_growth, part->name);
    row->significant = trend != TSW_SAME;
    if (trend == TSW_APPEARED || trend == TSW_VANISHED)
        tsw_bytes_puts(&j->words, tsw_trend_labels[trend]);
    if (path < 0)
        return;
    const char *callers = tsw_model_text(j->figures->diff, (tsw_text)path);
    const size_t own = strlen(tsw_model_text(j->figures->diff, part->name)) + strlen(" < ");
    put_separator(&j->words);
    tsw_bytes_printf(&j->words, "called by %s", callers + strnlen(callers, own));
}

static tsw_status add_parts(cause_search *j, tsw_text unexplained) {
    for (size_t i = 0; i < j->figures->subjects.count; i++) {
        const tsw_subject *part = &j->figures->subjects.items[i];
        if (part->metric != TSW_PART ||
            (part->category == TSW_NO_CATEGORY && part->name == unexplained))
            continue;
        const tsw_contrast c = tsw_figures_contrast(j->figures, (int64_t)i);
        tsw_causes_row row = {.category = part->category,
                              .name = part->name,
                              .node = -1,
                              .baseline_ns = tsw_whole(c.baseline),
                              .candidate_ns = tsw_whole(c.candidate)};
        if (row.baseline_ns == 0 && row.candidate_ns == 0)
            continue;
        if (on_heap(j))
            explain_site(j, part, &row);
        else if (part->category != TSW_NO_CATEGORY)
            explain_work(j, part, &row);
        TSW_TRY(add_cause(j, row));
    }
    return TSW_OK;
}

static tsw_status add_one_off(cause_search *j, const char *name, double baseline_ns,
                              double candidate_ns) {
    tsw_causes_row row = {.category = TSW_NO_CATEGORY,
                          .node = -1,
                          .baseline_ns = tsw_whole(baseline_ns),
                          .candidate_ns = tsw_whole(candidate_ns)};
    if (row.baseline_ns == 0 && row.candidate_ns == 0)
        return TSW_OK;
    j->one_offs += row.candidate_ns - row.baseline_ns;
    TSW_TRY(tsw_intern_string(j->figures->diff->strings, name, &row.name));
    return add_cause(j, row);
}

/* What happens once in a run has no spread to be judged by, and is set aside. */
static tsw_status add_one_offs(cause_search *j) {
    const tsw_figures *figures = j->figures;
    const tsw_compared_run *candidate = &figures->runs[figures->baselines];
    double start_up_ns = 0, stalls_ns = 0;
    for (size_t run = 0; run < figures->baselines; run++) {
        start_up_ns += figures->runs[run].start_up_ns / (double)figures->baselines;
        stalls_ns += figures->runs[run].stalls_ns / (double)figures->baselines;
    }
    TSW_TRY(add_one_off(j, TSW_START_UP, start_up_ns, candidate->start_up_ns));
    if (tsw_whole(candidate->stalls_ns) > 0)
        tsw_bytes_printf(&j->words, "the longest is %s, in %s",
                         tsw_show_time(candidate->longest_stall_ns).text,
                         tsw_model_text(figures->diff, candidate->stalled));
    TSW_TRY(add_one_off(j, TSW_STALLS, stalls_ns, candidate->stalls_ns));
    const int64_t allowance =
        tsw_whole(fmax(one_off_share * (double)j->verdict.baseline, one_off_ns));
    j->verdict.stalls = tsw_clamp(j->one_offs, -allowance, allowance);
    return TSW_OK;
}

/* What is left over, so that the parts add up to the whole exactly. */
static tsw_status add_rest(cause_search *j, tsw_text name) {
    tsw_wide baseline = j->verdict.baseline, candidate = j->verdict.candidate;
    for (size_t row = 0; row < j->causes->rows; row++) {
        baseline -= j->causes->baseline_ns[row];
        candidate -= j->causes->candidate_ns[row];
    }
    return add_cause(
        j, (tsw_causes_row){
               .category = TSW_NO_CATEGORY,
               .name = name,
               .node = -1,
               .baseline_ns = tsw_clamp(tsw_narrow(baseline), -TSW_TIME_LIMIT, TSW_TIME_LIMIT),
               .candidate_ns = tsw_clamp(tsw_narrow(candidate), -TSW_TIME_LIMIT, TSW_TIME_LIMIT)});
}

/* What was set aside is not to blame. */
static int64_t blame(const cause_search *j, uint32_t row) {
    const char *name = tsw_model_text(j->figures->diff, j->causes->name[row]);
    const bool one_off = j->causes->category[row] == TSW_NO_CATEGORY &&
                         (strcmp(name, TSW_STALLS) == 0 || strcmp(name, TSW_START_UP) == 0);
    const int64_t delta = j->causes->delta_ns[row];
    return one_off ? tsw_min(delta, tsw_max(j->one_offs - j->verdict.stalls, 0)) : delta;
}

static int compare_blame(const void *context, uint32_t a, uint32_t b) {
    const cause_search *j = context;
    const int64_t left = blame(j, a), right = blame(j, b);
    if (left != right)
        return TSW_ORDER(right, left);
    return strcmp(tsw_model_text(j->figures->diff, j->causes->name[a]),
                  tsw_model_text(j->figures->diff, j->causes->name[b]));
}

static tsw_status rank_causes(cause_search *j) {
    TSW_OWNED uint32_t *order = tsw_alloc(j->causes->rows, sizeof *order);
    if (!order)
        return TSW_E_MEMORY;
    for (uint32_t row = 0; row < j->causes->rows; row++)
        order[row] = row;
    TSW_TRY(tsw_sort_order(order, j->causes->rows, compare_blame, j));
    TSW_TRY(tsw_table_take(&j->causes->table, order, j->causes->rows));
    for (size_t row = 0; row < j->causes->rows; row++)
        j->causes->rank[row] = (int32_t)row + 1;
    return TSW_OK;
}

static void move_to_bytes(tsw_causes *causes) {
    for (size_t row = 0; row < causes->rows; row++) {
        causes->baseline_bytes[row] = causes->baseline_ns[row];
        causes->candidate_bytes[row] = causes->candidate_ns[row];
        causes->delta_bytes[row] = causes->delta_ns[row];
        causes->baseline_ns[row] = causes->candidate_ns[row] = causes->delta_ns[row] = 0;
    }
}

/* The noise of the whole is that of its parts, without stalls and start-up. */
static tsw_status find_threshold(cause_search *j, size_t whole) {
    const tsw_figures *figures = j->figures;
    TSW_OWNED tsw_reading *steady = tsw_alloc(figures->baselines + 1, sizeof *steady);
    if (!steady)
        return TSW_E_MEMORY;
    for (size_t run = 0; run <= figures->baselines; run++) {
        steady[run].value = tsw_figures_readings(figures, whole)[run].value -
                            figures->runs[run].stalls_ns - figures->runs[run].start_up_ns;
        for (size_t i = 0; i < figures->subjects.count; i++)
            if (figures->subjects.items[i].metric == TSW_PART)
                steady[run].variance += tsw_figures_readings(figures, i)[run].variance;
    }
    const tsw_contrast c = tsw_contrast_readings(steady, figures->baselines, true);
    const double floor = fmax(figures->floors.relative * c.baseline,
                              on_heap(j) ? figures->floors.bytes : figures->floors.time_ns);
    const double noise = fmax(c.between, fmin(c.within, most_within * c.baseline));
    j->verdict.threshold = tsw_whole(fmax(floor, noise));
    return TSW_OK;
}

/* Whether the run changed in the direction `sign`, of which `confirmed` shows in the work itself.
 */
static bool has_changed(const cause_search *j, double sign, double confirmed) {
    const double threshold = (double)j->verdict.threshold, raw = sign * (double)j->verdict.delta;
    const double steady = raw - sign * (double)j->verdict.stalls;
    if (steady <= threshold)
        return false;
    if (on_heap(j) || confirmed > threshold / 2)
        return true;
    const double jitter = fmax(jitter_share * (double)j->verdict.baseline, jitter_ns);
    return fmin(raw, steady) > threshold + jitter / (double)j->figures->baselines;
}

static void put_main_cause(cause_search *j) {
    const char *name = tsw_model_text(j->figures->diff, j->causes->name[0]);
    tsw_bytes_puts(&j->words, "; the main cause is ");
    tsw_put_shortened(&j->words, name, NAME_WIDTH);
    if (j->causes->node[0] >= 0)
        tsw_bytes_printf(&j->words, ", on node %d", (int)j->causes->node[0]);
}

static void put_change_in_whole(cause_search *j) {
    const tsw_comparison_row *v = &j->verdict;
    tsw_bytes_printf(&j->words, "the %s went from ", on_heap(j) ? "peak heap" : "run time");
    tsw_put_change(&j->words, on_heap(j) ? TSW_UNIT_BYTES : TSW_UNIT_NS, (double)v->baseline,
                   (double)v->candidate);
    if (llabs(v->stalls) > v->threshold / 2)
        tsw_bytes_printf(
            &j->words, ", or %s without stalls and start-up",
            tsw_show_change((double)v->baseline, (double)v->candidate - (double)v->stalls).text);
    if (v->verdict == TSW_REGRESSION)
        put_main_cause(j);
    else if (v->verdict == TSW_NO_REGRESSION && v->delta > v->stalls)
        tsw_bytes_puts(&j->words, ", which is within noise");
}

static tsw_status conclude(cause_search *j) {
    static const char *const openings[] = {"No regression", "Regression",
                                           "No regression, an improvement", "Not comparable"};
    tsw_model *diff = j->figures->diff;
    const tsw_caveats *caveats = &diff->results.caveats;
    size_t blocking = 0;
    while (blocking < caveats->rows && !caveats->blocking[blocking])
        blocking++;
    j->verdict.verdict = blocking < caveats->rows        ? TSW_NOT_COMPARABLE
                         : has_changed(j, 1, j->slower)  ? TSW_REGRESSION
                         : has_changed(j, -1, j->faster) ? TSW_IMPROVEMENT
                                                         : TSW_NO_REGRESSION;
    tsw_bytes_printf(&j->words, "%s: ", openings[j->verdict.verdict]);
    if (blocking < caveats->rows)
        tsw_bytes_puts(&j->words, tsw_model_text(diff, caveats->text[blocking]));
    else
        put_change_in_whole(j);
    TSW_TRY(tsw_keep_words(diff, &j->words, &j->verdict.headline));
    TSW_TRY(tsw_intern_string(diff->strings, on_heap(j) ? "bytes" : "ns", &j->verdict.unit));
    return tsw_comparison_push(&diff->results.comparison, j->verdict);
}

tsw_status tsw_find_causes(tsw_figures *figures, tsw_basis basis) {
    TSW_SCOPED(cause_search) j = {figures,
                                  {.basis = basis, .baselines = (int32_t)figures->baselines},
                                  &figures->diff->results.causes};
    const int64_t whole =
        tsw_figures_find(figures, on_heap(&j) ? TSW_HEAP_PEAK : TSW_RUN_TIME, TSW_NO_CATEGORY, 0);
    if (whole < 0)
        return conclude(&j);
    const tsw_contrast c = tsw_figures_contrast(figures, whole);
    j.verdict.baseline = tsw_whole(c.baseline);
    j.verdict.candidate = tsw_whole(c.candidate);
    j.verdict.delta = j.verdict.candidate - j.verdict.baseline;

    tsw_text unexplained;
    TSW_TRY(tsw_intern_string(figures->diff->strings, TSW_UNEXPLAINED, &unexplained));
    TSW_TRY(find_threshold(&j, (size_t)whole));
    TSW_TRY(find_deepest_growth(&j));
    TSW_TRY(add_parts(&j, unexplained));
    TSW_TRY(add_one_offs(&j));
    TSW_TRY(add_rest(&j, unexplained));
    TSW_TRY(rank_causes(&j));
    if (on_heap(&j))
        move_to_bytes(j.causes);
    return conclude(&j);
}
