/* A comparison for a terminal: one screen, unless it is verbose. */
#include "engine/compare/compare.h"
#include "engine/compare/words.h"
#include "engine/present/comparison/comparison.h"
#include "engine/present/text/grid.h"
#include "engine/present/text/render.h"

#include <math.h>
#include <string.h>

enum {
    WIDTH = 100,
    NAME_WIDTH = 32,

    MOST_CAUSES = 7,
    MOST_CHANGES = 5,
    MOST_NAMES = 4,
    MOST_FAILURES = 6
};

typedef struct {
    const tsw_model *diff;
    tsw_comparison_row verdict;
    bool verbose;
    tsw_bytes *out;
} page;

static const char *text_of(const page *p, tsw_text id) {
    return tsw_model_text(p->diff, id);
}

static size_t cut_at(const page *p, size_t width) {
    return p->verbose ? 0 : width;
}

static tsw_unit unit_named(const char *name) {
    tsw_unit unit = TSW_UNIT_FRACTION;
    while (unit > TSW_UNIT_COUNT && strcmp(tsw_unit_names[unit], name) != 0)
        unit--;
    return unit;
}

static void put_verdict(const page *p) {
    tsw_put_terminal(p->out, text_of(p, p->verdict.headline), 0);
    tsw_bytes_puts(p->out, "\n");
    if (p->verdict.advice) {
        tsw_put_terminal(p->out, text_of(p, p->verdict.advice), 0);
        tsw_bytes_puts(p->out, "\n");
    }
    const tsw_caveats *caveats = &p->diff->results.caveats;
    for (size_t row = 0; row < caveats->rows; row++) {
        const char *text = text_of(p, caveats->text[row]);
        if (!*text ||
            strstr(text_of(p, p->verdict.headline), text + 1)) /* it may open it, in capitals */
            continue;
        tsw_bytes_puts(p->out, caveats->blocking[row] ? "Not comparable: " : "Note: ");
        tsw_put_terminal(p->out, text, 0);
        tsw_bytes_puts(p->out, "\n");
    }
}

static tsw_status put_summary(const page *p) {
    TSW_SCOPED(tsw_bytes) copy = {0};
    tsw_bytes_puts(&copy, text_of(p, p->verdict.summary));
    TSW_TRY(tsw_bytes_status(&copy));
    char *rest = p->verdict.summary ? copy.data : NULL;
    for (const char *line; (line = strsep(&rest, "\n"));) {
        tsw_bytes_puts(p->out, "  ");
        tsw_put_terminal(p->out, line, 0);
        tsw_bytes_puts(p->out, "\n");
    }
    return TSW_OK;
}

static void put_signed(tsw_grid *grid, tsw_unit unit, double value) {
    tsw_grid_cell(grid, "%s%s", value > 0 ? "+" : "", tsw_show_figure(unit, value).text);
}

static void put_figures(tsw_grid *grid, tsw_unit unit, const double figures[2]) {
    put_signed(grid, unit, figures[1] - figures[0]);
    tsw_grid_cell(grid, "%s", tsw_show_figure(unit, figures[0]).text);
    tsw_grid_cell(grid, "%s", tsw_show_figure(unit, figures[1]).text);
}

static void put_cause(const page *p, size_t row, tsw_bytes *cell) {
    const tsw_causes *causes = &p->diff->results.causes;
    const bool by_path = p->verbose && causes->line[row] && causes->category[row] == TSW_REGION;
    tsw_put_shortened(cell, text_of(p, by_path ? causes->line[row] : causes->name[row]),
                      cut_at(p, 2 * NAME_WIDTH));
    if (tsw_has_source_line(causes, row)) {
        tsw_bytes_puts(cell, " at ");
        tsw_put_shortened(cell, text_of(p, causes->line[row]), cut_at(p, NAME_WIDTH));
    }
    tsw_bytes_puts(cell, causes->detail[row] ? ": " : "");
    tsw_put_shortened(cell, text_of(p, causes->detail[row]), cut_at(p, WIDTH));
    tsw_bytes_puts(cell, "\t");
}

/* The first cause, and others that are not lost in the noise; one last row takes all the rest. */
static tsw_status put_causes(const page *p) {
    static const char *const bases[] = {"along the critical path", "by running time",
                                        "at the heap's peak", ""};
    const tsw_causes *causes = &p->diff->results.causes;
    const bool heap = p->verdict.basis == TSW_BASIS_HEAP;
    const tsw_unit unit = heap ? TSW_UNIT_BYTES : TSW_UNIT_NS;
    const double noise = (double)p->verdict.threshold;
    if (causes->rows == 0)
        return TSW_OK;
    tsw_bytes_printf(p->out, "\nThe change %s (noise: up to %s, from %d baseline%s)\n",
                     bases[p->verdict.basis], tsw_show_figure(unit, noise).text,
                     (int)p->verdict.baselines, p->verdict.baselines == 1 ? "" : "s");
    TSW_SCOPED(tsw_grid) grid = {"Change|Baseline|Candidate|<Cause"};
    const int64_t *before = heap ? causes->baseline_bytes : causes->baseline_ns;
    const int64_t *after = heap ? causes->candidate_bytes : causes->candidate_ns;
    double rest[2] = {0};
    size_t shown = 0;
    for (size_t row = 0; row < causes->rows; row++) {
        const double figures[] = {(double)before[row], (double)after[row]};
        const double least = causes->significant[row] ? noise / 10 : noise / 2;
        if (p->verbose || row == 0 ||
            (fabs(figures[1] - figures[0]) > least && shown < MOST_CAUSES)) {
            put_figures(&grid, unit, figures);
            put_cause(p, row, &grid.cells);
            shown++;
        } else {
            rest[0] += figures[0];
            rest[1] += figures[1];
        }
    }
    if (shown < causes->rows) {
        put_figures(&grid, unit, rest);
        tsw_grid_cell(&grid, "all other parts (-v shows them)");
    }
    return tsw_grid_put(&grid, 0, p->out);
}

static bool is_metric(const page *p, size_t row, tsw_metric metric) {
    return strcmp(text_of(p, p->diff->results.changes.metric[row]), tsw_metrics[metric].name) == 0;
}

static bool is_application(tsw_category category) {
    return category == TSW_TASK || category == TSW_GPU_KERNEL || category == TSW_REGION ||
           category == TSW_APPLICATION_CALL;
}

/* How much a change deserves one of the few lines; 0 if the causes or another metric tell it. */
static int64_t interest(const page *p, size_t row) {
    static const tsw_metric shown_elsewhere[] = {
        TSW_RUN_TIME,       TSW_CRITICAL_TIME, TSW_RUNNING_TIME, TSW_P95_TIME,
        TSW_CALL_PATH_TIME, TSW_WAIT_TIME,     TSW_HEAP_PEAK,    TSW_HEAP_SITE};
    const tsw_changes_row change = tsw_changes_get(&p->diff->results.changes, row);
    if (change.trend != TSW_HIGHER && change.trend != TSW_LOWER)
        return 0;
    const double larger = fmax(change.baseline, change.candidate);
    const int64_t size = 1 + tsw_whole(1e6 * fabs(change.candidate - change.baseline) / larger);
    if (p->verbose)
        return size;
    /* With another number of iterations, every total differs. */
    const tsw_compared_runs *runs = &p->diff->results.compared_runs;
    const bool count_differs =
        runs->rows > 0 && runs->iterations[0] != runs->iterations[runs->rows - 1];
    if (count_differs && !is_metric(p, row, TSW_TIME_PER_CALL) &&
        !is_metric(p, row, TSW_MEMORY_PEAK))
        return 0;
    /* These vary by chance, or only echo a cause. */
    const bool echoes = is_metric(p, row, TSW_PROVENANCE_TIME) ||
                        is_metric(p, row, TSW_WAIT_COUNT) || is_metric(p, row, TSW_TIME_PER_WAIT) ||
                        is_metric(p, row, TSW_HEAP_FINAL);
    if (echoes && p->verdict.verdict != TSW_REGRESSION)
        return 0;
    for (size_t i = 0; i < TSW_COUNT(shown_elsewhere); i++)
        if (is_metric(p, row, shown_elsewhere[i]))
            return 0;
    const tsw_causes *causes = &p->diff->results.causes;
    for (size_t i = 0; i < causes->rows && i < MOST_CAUSES; i++)
        if (causes->name[i] == change.name && causes->significant[i])
            return 0;
    return change.category == TSW_NO_CATEGORY || is_application(change.category) ? size : 0;
}

static tsw_status put_changes(const page *p) {
    const tsw_changes *changes = &p->diff->results.changes;
    TSW_OWNED int64_t *interests = tsw_alloc(changes->rows, sizeof *interests);
    if (!interests)
        return TSW_E_MEMORY;
    size_t count = 0;
    for (size_t row = 0; row < changes->rows; row++)
        count += (interests[row] = interest(p, row)) > 0;
    TSW_OWNED uint32_t *order = tsw_rows_ranked(interests, changes->rows);
    if (!order || count == 0)
        return order ? TSW_OK : TSW_E_MEMORY;
    const size_t shown = p->verbose || count < MOST_CHANGES ? count : MOST_CHANGES;
    TSW_SCOPED(tsw_grid) grid = {"Change|Baseline|Candidate|<Metric|<Name"};
    for (size_t i = 0; i < shown; i++) {
        const tsw_changes_row change = tsw_changes_get(changes, order[i]);
        const tsw_unit unit = unit_named(text_of(p, change.unit));
        tsw_grid_cell(&grid, "%s", tsw_show_change(change.baseline, change.candidate).text);
        tsw_grid_cell(&grid, "%s", tsw_show_figure(unit, change.baseline).text);
        tsw_grid_cell(&grid, "%s", tsw_show_figure(unit, change.candidate).text);
        tsw_grid_text(&grid, text_of(p, change.metric), 0);
        tsw_grid_text(&grid, text_of(p, change.name), cut_at(p, WIDTH / 2));
    }
    tsw_bytes_puts(p->out, "\nOther changes\n");
    return tsw_grid_put(&grid, count - shown, p->out);
}

/* The application's work, source lines and allocating functions by name. The runtime's work comes
 * and goes by chance, so it is only counted beside them. */
static void put_appearances(const page *p, tsw_trend trend, const char *heading) {
    const tsw_changes *changes = &p->diff->results.changes;
    size_t named = 0, others = 0;
    for (size_t row = 0; row < changes->rows; row++) {
        const char *name = text_of(p, changes->name[row]);
        if (changes->trend[row] != trend)
            continue;
        const bool site = (is_metric(p, row, TSW_HEAP_SITE) && !strstr(name, " < ")) ||
                          is_metric(p, row, TSW_PROVENANCE_TIME);
        if (!site && !is_metric(p, row, TSW_CALLS))
            continue;
        if (!p->verbose &&
            (named == MOST_NAMES || !(site || is_application(changes->category[row])))) {
            others++;
            continue;
        }
        tsw_bytes_puts(p->out, named++ ? ", " : heading);
        const char *folder_end = is_metric(p, row, TSW_PROVENANCE_TIME) ? strrchr(name, '/') : NULL;
        tsw_put_shortened(p->out, folder_end ? folder_end + 1 : name, cut_at(p, NAME_WIDTH));
    }
    if (named > 0 && others > 0)
        tsw_bytes_printf(p->out, " and %zu more (-v shows all)", others);
    tsw_bytes_puts(p->out, named > 0 ? "\n" : "");
}

/* Without rules or vanished work, the verdict has said it all. */
static void put_checks(const page *p) {
    const tsw_checks *checks = &p->diff->results.checks;
    size_t rules = 0, shown = 0, hidden = 0;
    for (size_t row = 0; row < checks->rows; row++)
        rules += checks->line[row] > 0 || (checks->name[row] != 0 && !checks->skipped[row]);
    if (rules == 0)
        return;
    tsw_bytes_printf(p->out, "\nThe gate %s\n", tsw_diff_fails_gate(p->diff) ? "fails" : "passes");
    for (size_t row = 0; row < checks->rows; row++) {
        const tsw_checks_row check = tsw_checks_get(checks, row);
        if (!p->verbose && (check.passed || shown++ >= MOST_FAILURES)) {
            hidden += !check.passed;
            continue;
        }
        const char *passed = check.skipped ? "  skip  " : "  ok    ";
        tsw_bytes_puts(p->out, check.passed ? passed : "  FAIL  ");
        if (check.line > 0)
            tsw_bytes_printf(p->out, "line %d ", (int)check.line);
        tsw_put_shortened(p->out, text_of(p, check.rule), cut_at(p, 2 * NAME_WIDTH));
        tsw_bytes_puts(p->out, check.name ? ": " : "");
        tsw_put_shortened(p->out, text_of(p, check.name), cut_at(p, NAME_WIDTH));
        if (check.message != p->verdict.headline) {
            tsw_bytes_puts(p->out, ": ");
            tsw_put_terminal(p->out, text_of(p, check.message), 0);
        }
        tsw_bytes_puts(p->out, "\n");
    }
    if (hidden > 0)
        tsw_bytes_printf(p->out, "  ... and %zu more (-v shows all)\n", hidden);
}

tsw_status tsw_render_diff(const tsw_model *diff, tsw_detail detail, tsw_bytes *out) {
    if (diff->results.trend.rows > 0)
        return tsw_render_trend(diff, detail, out);
    page p = {diff, .verbose = detail == TSW_DETAIL_VERBOSE, .out = out};
    TSW_TRY(tsw_diff_verdict(diff, &p.verdict));
    put_verdict(&p);
    TSW_TRY(put_summary(&p));
    TSW_TRY(put_causes(&p));
    TSW_TRY(tsw_render_outliers(diff, p.verbose ? detail : TSW_DETAIL_SUMMARY, out));
    TSW_TRY(put_changes(&p));
    const size_t before = out->size;
    put_appearances(&p, TSW_APPEARED, "\nAppeared: ");
    put_appearances(&p, TSW_VANISHED, out->size == before ? "\nVanished: " : "Vanished: ");
    put_checks(&p);
    return tsw_bytes_status(out);
}
