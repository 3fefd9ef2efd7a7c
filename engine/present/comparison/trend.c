/* A trend for a terminal: its changes or its scaling in words, and then its runs. */
#include "engine/compare/words.h"
#include "engine/present/comparison/comparison.h"
#include "engine/present/text/grid.h"

#include <string.h>

/* A longer history shows only its ends, and the runs on both sides of each change. */
enum { MOST_RUNS = 20, NAME_WIDTH = 40 };

static void put_remark(const tsw_model *trend, size_t run, tsw_bytes *out) {
    const tsw_trend_runs_row row = tsw_trend_runs_get(&trend->results.trend, run);
    tsw_bytes_printf(out, "  Run %zu, ", run);
    tsw_put_terminal(out, tsw_model_text(trend, row.input), 0);
    if (row.labels) {
        tsw_bytes_puts(out, " (");
        tsw_put_terminal(out, tsw_model_text(trend, row.labels), 0);
        tsw_bytes_puts(out, ")");
    }
    tsw_bytes_puts(out, ": ");
    tsw_put_terminal(out, tsw_model_text(trend, row.detail), 0);
    tsw_bytes_puts(out, row.changed && run + 1 == trend->results.trend.rows
                            ? "; no later run confirms it yet\n"
                            : "\n");
}

static void put_headline(const tsw_trend_runs *runs, tsw_bytes *out) {
    size_t changes = 0, smallest = 0, largest = 0;
    for (size_t run = 0; run < runs->rows; run++) {
        changes += runs->changed[run] != 0;
        smallest = runs->processors[run] < runs->processors[smallest] ? run : smallest;
        largest = runs->processors[run] >= runs->processors[largest] ? run : largest;
    }
    if (runs->scaling[0] != TSW_NO_SCALING)
        tsw_bytes_printf(
            out,
            "%s scaling from %d to %d processors: a speed-up of %.2f, an efficiency of %.0f%%\n",
            runs->scaling[0] == TSW_WEAK_SCALING ? "Weak" : "Strong",
            (int)runs->processors[smallest], (int)runs->processors[largest], runs->speedup[largest],
            100 * runs->efficiency[largest]);
    else if (changes == 0)
        tsw_bytes_printf(out, "History of %zu runs: the time did not change for good\n",
                         runs->rows);
    else
        tsw_bytes_printf(out, "History of %zu runs: the time changed for good at %zu of them\n",
                         runs->rows, changes);
}

static void put_run(const tsw_model *trend, size_t run, size_t width, tsw_grid *grid) {
    const tsw_trend_runs_row row = tsw_trend_runs_get(&trend->results.trend, run);
    tsw_grid_cell(grid, "%s%zu", row.changed ? "* " : "", run);
    tsw_grid_time(grid, (double)row.run_ns);
    tsw_grid_cell(grid, "%s", row.iterations ? tsw_show_count(row.iterations).text : "-");
    tsw_grid_cell(grid, "%s", row.iterations ? tsw_show_time((double)row.iteration_ns).text : "-");
    if (trend->results.trend.scaling[0] != TSW_NO_SCALING) {
        tsw_grid_count(grid, row.nodes);
        tsw_grid_count(grid, row.processors);
        tsw_grid_cell(grid, "%.2f", row.speedup);
        tsw_grid_share(grid, row.efficiency);
    }
    const char *input = tsw_model_text(trend, row.input);
    const size_t characters = tsw_text_characters(input, strlen(input));
    if (width > 0 && characters > width) { /* the end of a path tells runs apart */
        tsw_bytes_puts(&grid->cells, "...");
        input = tsw_text_skip(input, characters - width);
    }
    tsw_put_terminal(&grid->cells, input, 0);
    tsw_bytes_puts(&grid->cells, row.labels ? "  " : "");
    tsw_grid_text(grid, tsw_model_text(trend, row.labels), width);
}

tsw_status tsw_render_trend(const tsw_model *trend, tsw_detail detail, tsw_bytes *out) {
    const tsw_trend_runs *runs = &trend->results.trend;
    const bool verbose = detail == TSW_DETAIL_VERBOSE;
    put_headline(runs, out);
    for (size_t run = 0; run < runs->rows; run++)
        if (runs->detail[run])
            put_remark(trend, run, out);
    tsw_bytes_puts(out, "\n");
    TSW_SCOPED(tsw_grid) grid = {"Run|Time|Iterations|Each|<Input"};
    if (runs->scaling[0] != TSW_NO_SCALING)
        grid.heads = "Run|Time|Iterations|Each|Nodes|Processors|Speed-up|Efficiency|<Input";
    size_t left_out = 0;
    for (size_t run = 0; run < runs->rows; run++) {
        if (verbose || runs->rows <= MOST_RUNS || run == 0 || run + 1 == runs->rows ||
            runs->detail[run] || runs->changed[run + 1])
            put_run(trend, run, verbose ? 0 : NAME_WIDTH, &grid);
        else
            left_out++;
    }
    return tsw_grid_put(&grid, left_out, out);
}
