/* Start-up, the count and time of the iterations, their rarer steps and their outliers. */
#include "engine/present/text/iterations.h"

#include "engine/present/text/grid.h"
#include "io/text/text.h"
#include "kernels/base/memory.h"

#include <math.h>

enum { NAME_WIDTH = 32, OUTLIERS_IN_SUMMARY = 3 };

static void put_work(const tsw_model *model, size_t row, size_t width, tsw_bytes *out) {
    const tsw_iterations_row it = tsw_iterations_get(&model->results.iterations, row);
    tsw_put_shortened(out, it.name ? tsw_model_text(model, it.name) : "no one kind of work", width);
    if (it.line && it.category != TSW_REGION && it.category != TSW_COMPUTATION) {
        tsw_bytes_puts(out, " at ");
        tsw_put_shortened(out, tsw_model_text(model, it.line), width);
    }
    const tsw_processors *processors = &model->results.processors;
    if (it.node >= 0 && processors->rows &&
        processors->node[0] != processors->node[processors->rows - 1])
        tsw_bytes_printf(out, " on %s %d", tsw_node_word(model->format), (int)it.node);
}

static void put_times(const tsw_model *model, const tsw_loop_row *loop, tsw_bytes *out) {
    const tsw_iterations *iterations = &model->results.iterations;
    double warm_up_ns = 0;
    for (size_t row = 0; row < iterations->rows && iterations->warm_up[row]; row++)
        warm_up_ns += (double)iterations->excess_ns[row];
    tsw_bytes_printf(out, "Iterations: %s of %s (spread %s, drift %+.0f%%); start-up %s",
                     tsw_show_count(loop->iterations).text,
                     tsw_show_time((double)loop->typical_ns).text,
                     tsw_show_time((double)loop->spread_ns).text, round(100 * loop->drift) + 0.0,
                     tsw_show_time((double)loop->start_ns - (double)model->start_ns).text);
    if (warm_up_ns > 0)
        tsw_bytes_printf(out, ", warm-up %s", tsw_show_time(warm_up_ns).text);
    tsw_bytes_printf(out, ", shutdown %s\n",
                     tsw_show_time((double)model->stop_ns - (double)loop->stop_ns).text);
}

static void put_rarer_step(const tsw_model *model, tsw_bytes *out) {
    const tsw_iterations *iterations = &model->results.iterations;
    size_t count = 0, first = 0, last = 0, named = SIZE_MAX;
    double time_ns = 0;
    for (size_t row = 0; row < iterations->rows; row++) {
        if (!iterations->periodic[row] || iterations->outlier[row])
            continue;
        first = count++ ? first : row;
        last = row;
        time_ns += (double)iterations->stop_ns[row] - (double)iterations->start_ns[row];
        if (iterations->name[row] && named == SIZE_MAX)
            named = row;
    }
    if (count < 2)
        return;
    tsw_bytes_printf(out, "  A rarer step: %s iterations, about one in %.0f, take %s",
                     tsw_show_count((int64_t)count).text,
                     (double)(last - first) / (double)(count - 1),
                     tsw_show_time(time_ns / (double)count).text);
    if (named != SIZE_MAX) {
        tsw_bytes_puts(out, " with ");
        put_work(model, named, NAME_WIDTH, out);
    }
    tsw_bytes_puts(out, "\n");
}

static void put_first_work(const tsw_model *model, const tsw_loop_row *loop, tsw_bytes *out) {
    tsw_bytes_puts(out, "  Each begins with ");
    tsw_put_shortened(out, tsw_model_text(model, loop->name), NAME_WIDTH);
    tsw_bytes_puts(out, loop->line ? " at " : "");
    tsw_put_shortened(out, tsw_model_text(model, loop->line), NAME_WIDTH);
    tsw_bytes_puts(out, "\n");
}

/* The summary has one line for them, and the findings say more. */
static void put_outliers_briefly(const tsw_model *model, const uint32_t *order, size_t count,
                                 tsw_bytes *out) {
    const tsw_iterations *iterations = &model->results.iterations;
    tsw_bytes_puts(out, "  Outliers: ");
    size_t shown = 0;
    for (; shown < count && shown < OUTLIERS_IN_SUMMARY; shown++) {
        const size_t row = order[shown], next = order[shown + 1 < count ? shown + 1 : shown];
        tsw_bytes_printf(out, "%s%zu (+%s", shown ? ", " : "", row,
                         tsw_show_time((double)iterations->excess_ns[row]).text);
        const bool same_next = next != row && shown + 1 < OUTLIERS_IN_SUMMARY &&
                               iterations->name[next] == iterations->name[row];
        if (iterations->name[row] && !same_next) {
            tsw_bytes_puts(out, ", ");
            put_work(model, row, NAME_WIDTH, out);
        }
        tsw_bytes_puts(out, ")");
    }
    if (shown < count)
        tsw_bytes_printf(out, " and %zu more", count - shown);
    tsw_bytes_puts(out, "\n");
}

static tsw_status put_outliers(const tsw_model *model, tsw_detail detail, tsw_bytes *out) {
    const tsw_iterations *iterations = &model->results.iterations;
    TSW_OWNED int64_t *lost_ns = tsw_alloc(iterations->rows, sizeof *lost_ns);
    if (!lost_ns)
        return TSW_E_MEMORY;
    size_t count = 0;
    for (size_t row = 0; row < iterations->rows; row++) {
        if (iterations->outlier[row] && iterations->excess_ns[row] > 0) {
            lost_ns[row] = iterations->excess_ns[row];
            count++;
        }
    }
    if (count == 0)
        return TSW_OK;
    TSW_OWNED uint32_t *order = tsw_rows_ranked(lost_ns, iterations->rows);
    if (!order)
        return TSW_E_MEMORY;
    if (detail == TSW_DETAIL_SUMMARY) {
        put_outliers_briefly(model, order, count, out);
        return TSW_OK;
    }
    const size_t shown = tsw_rows_shown(count, detail);
    TSW_SCOPED(tsw_grid) grid = {"Outlier|Start|Time|Lost|<What was slow"};
    for (size_t i = 0; i < shown; i++) {
        const tsw_iterations_row it = tsw_iterations_get(iterations, order[i]);
        tsw_grid_count(&grid, it.index);
        tsw_grid_time(&grid, (double)it.start_ns);
        tsw_grid_time(&grid, (double)it.stop_ns - (double)it.start_ns);
        tsw_grid_time(&grid, (double)it.excess_ns);
        put_work(model, order[i], detail == TSW_DETAIL_VERBOSE ? 0 : NAME_WIDTH, &grid.cells);
        tsw_bytes_puts(&grid.cells, "\t");
    }
    return tsw_grid_put(&grid, count - shown, out);
}

tsw_status tsw_render_iterations(const tsw_model *model, tsw_detail detail, tsw_bytes *out) {
    if (model->results.loop.rows == 0)
        return TSW_OK;
    const tsw_loop_row loop = tsw_loop_get(&model->results.loop, 0);
    tsw_bytes_puts(out, "\n");
    if (loop.iterations == 0) {
        tsw_bytes_puts(
            out, "No iterations: nothing repeats. --iteration NAME can say what begins one\n");
        return tsw_bytes_status(out);
    }
    put_times(model, &loop, out);
    if (detail != TSW_DETAIL_SUMMARY)
        put_first_work(model, &loop, out);
    put_rarer_step(model, out);
    TSW_TRY(put_outliers(model, detail, out));
    return tsw_bytes_status(out);
}
