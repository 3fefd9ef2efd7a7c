/* The statistics of each kind of work. */
#include "engine/present/text/grid.h"
#include "engine/present/text/render.h"
#include "io/text/text.h"
#include "kernels/base/memory.h"
#include "kernels/base/numbers.h"

static void put_kind_name(tsw_grid *grid, const tsw_model *model, size_t row, size_t most) {
    const tsw_kind_stats *kinds = &model->results.kinds;
    TSW_SCOPED(tsw_bytes) name = {0};
    tsw_bytes_puts(&name, tsw_model_text(model, kinds->name[row]));
    if (kinds->variant[row] && kinds->variant[row] != kinds->name[row])
        tsw_bytes_printf(&name, " [%s]", tsw_model_text(model, kinds->variant[row]));
    tsw_grid_text(grid, name.data ? name.data : "", most);
    grid->cells.failed |= name.failed;
}

static tsw_status put_top_work(const tsw_model *model, const uint32_t *order, tsw_bytes *out) {
    const tsw_kind_stats *kinds = &model->results.kinds;
    TSW_SCOPED(tsw_grid) grid = {"Running|Count|Mean|Max|<Category|<Name"};
    size_t left = tsw_rows_shown(kinds->rows, TSW_DETAIL_SUMMARY);
    for (size_t i = 0; i < kinds->rows && left; i++) {
        const size_t row = order[i];
        if (kinds->covers_run[row] || kinds->role[row] == TSW_ROLE_IDLE ||
            kinds->role[row] == TSW_ROLE_MEASUREMENT)
            continue;
        left--;
        tsw_grid_time(&grid, (double)kinds->running_ns[row]);
        tsw_grid_count(&grid, kinds->count[row]);
        tsw_grid_time(&grid, kinds->mean_ns[row]);
        tsw_grid_time(&grid, (double)kinds->max_ns[row]);
        tsw_grid_text(&grid, tsw_category_labels[kinds->category[row]], 0);
        put_kind_name(&grid, model, row, 44);
    }
    tsw_bytes_puts(out, "\nTop work, by running time\n");
    return tsw_grid_put(&grid, 0, out);
}

static tsw_status put_category(const tsw_model *model, const uint32_t *order, size_t category,
                               tsw_detail detail, tsw_bytes *out) {
    const tsw_kind_stats *kinds = &model->results.kinds;
    const bool all = detail == TSW_DETAIL_VERBOSE;
    TSW_SCOPED(tsw_grid)
    grid = {all ? "Running|Total|Count|Mean|Std dev|Min|Median|95%|99%|Max|Mean delay|<Name"
                : "Running|Total|Count|Mean|Std dev|Median|95%|Max|<Name"};
    const size_t most = tsw_rows_shown(kinds->rows, detail);
    size_t found = 0;
    for (size_t i = 0; i < kinds->rows; i++) {
        const tsw_kind_stats_row k = tsw_kind_stats_get(kinds, order[i]);
        if (k.category != category || found++ >= most)
            continue;
        tsw_grid_time(&grid, (double)k.running_ns);
        tsw_grid_time(&grid, (double)k.total_ns);
        tsw_grid_count(&grid, k.count);
        tsw_grid_time(&grid, k.mean_ns);
        tsw_grid_time(&grid, k.stddev_ns);
        if (all)
            tsw_grid_time(&grid, (double)k.min_ns);
        tsw_grid_time(&grid, (double)k.p50_ns);
        tsw_grid_time(&grid, (double)k.p95_ns);
        if (all)
            tsw_grid_time(&grid, (double)k.p99_ns);
        tsw_grid_time(&grid, (double)k.max_ns);
        if (all)
            tsw_grid_time(&grid, (double)k.delay_ns / (double)tsw_max(k.count, 1));
        put_kind_name(&grid, model, order[i], tsw_width_shown(60, detail));
    }
    if (!found)
        return TSW_OK;
    tsw_bytes_printf(out, "\nWork of category %s\n", tsw_category_labels[category]);
    return tsw_grid_put(&grid, found > most ? found - most : 0, out);
}

tsw_status tsw_render_work(const tsw_model *model, tsw_detail detail, tsw_bytes *out) {
    const tsw_kind_stats *kinds = &model->results.kinds;
    if (!kinds->rows)
        return TSW_OK;
    TSW_OWNED uint32_t *order = tsw_rows_ranked(kinds->running_ns, kinds->rows);
    if (!order)
        return TSW_E_MEMORY;
    if (detail == TSW_DETAIL_SUMMARY)
        return put_top_work(model, order, out);
    for (size_t category = 0; tsw_category_labels[category]; category++)
        TSW_TRY(put_category(model, order, category, detail, out));
    return TSW_OK;
}
