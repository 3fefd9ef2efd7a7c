/* The summaries of an OTF2 run, for a terminal. */
#include "engine/present/text/grid.h"
#include "engine/present/text/render.h"
#include "io/text/text.h"
#include "kernels/base/memory.h"
#include "kernels/base/numbers.h"

#include <inttypes.h>

enum { NAME_WIDTH = 40, UNIT_WIDTH = 8, SUMMARY_ROWS = 3, DEEPEST_INDENT = 16 };

typedef struct {
    const tsw_model *model;
    tsw_detail detail;
    tsw_bytes *out;
} page;

static void put_name(const page *p, tsw_grid *grid, tsw_text name) {
    tsw_grid_text(grid, name ? tsw_model_text(p->model, name) : "-",
                  p->detail == TSW_DETAIL_VERBOSE ? 0 : NAME_WIDTH);
}

typedef void (*row_writer)(const page *p, tsw_grid *grid, const void *table, size_t row);

/* The rows of greatest `weight` first; those of no weight are left out unless `all` is set. */
static tsw_status put_ranked(const page *p, const char *title, const char *heads,
                             const tsw_table *table, const int64_t *weight, bool all,
                             row_writer put) {
    TSW_OWNED uint32_t *order = tsw_rows_ranked(weight, table->rows);
    if (!order)
        return TSW_E_MEMORY;
    size_t rows = table->rows;
    while (!all && rows > 0 && weight[order[rows - 1]] <= 0)
        rows--;
    if (rows == 0)
        return TSW_OK;
    const bool brief = p->detail == TSW_DETAIL_SUMMARY;
    const size_t shown =
        brief ? (size_t)tsw_min((int64_t)rows, SUMMARY_ROWS) : tsw_rows_shown(rows, p->detail);
    TSW_SCOPED(tsw_grid) grid = {heads};
    for (size_t i = 0; i < shown; i++)
        put(p, &grid, table, order[i]);
    tsw_bytes_printf(p->out, "\n%s\n", title);
    return tsw_grid_put(&grid, brief ? 0 : rows - shown, p->out);
}

// clang-format off
#define WAIT_TOTALS(C)                                                                         \
    C(U8, pattern, KEY, "", "") C(TEXT, name, KEY, "", "") C(I64, time_ns, SUM, "ns", "")      \
    C(I64, count, SUM, "", "") C(I32, worst_node, ANY, "", "") C(I64, worst_ns, ANY, "ns", "")
TSW_PRIVATE_TABLE(wait_totals, WAIT_TOTALS)
// clang-format on

static void put_wait(const page *p, tsw_grid *grid, const void *table, size_t row) {
    const tsw_wait_totals_row wait = tsw_wait_totals_get(table, row);
    tsw_grid_time(grid, (double)wait.time_ns);
    tsw_grid_count(grid, wait.count);
    tsw_grid_cell(grid, "%d", wait.worst_node);
    tsw_grid_time(grid, (double)wait.worst_ns);
    tsw_grid_cell(grid, "%s", tsw_wait_pattern_labels[wait.pattern]);
    put_name(p, grid, wait.name);
}

static tsw_status put_waits(const page *p) {
    const tsw_wait_states *states = &p->model->results.wait_states;
    TSW_LOCAL_TABLE(wait_totals, totals);
    for (size_t i = 0; i < states->rows; i++) {
        const tsw_wait_states_row state = tsw_wait_states_get(states, i);
        if (i == 0 || state.pattern != states->pattern[i - 1] || state.name != states->name[i - 1])
            TSW_TRY(
                tsw_wait_totals_push(&totals, (tsw_wait_totals_row){state.pattern, state.name}));
        const size_t last = totals.rows - 1;
        totals.time_ns[last] = tsw_add(totals.time_ns[last], state.time_ns);
        totals.count[last] = tsw_add(totals.count[last], state.count);
        if (state.time_ns > totals.worst_ns[last]) {
            totals.worst_ns[last] = state.time_ns;
            totals.worst_node[last] = state.node;
        }
    }
    return put_ranked(p, "Wait states", "Time lost|Waits|Worst node|Its time|<Pattern|<Region",
                      &totals.table, totals.time_ns, false, put_wait);
}

static void put_imbalance(const page *p, tsw_grid *grid, const void *table, size_t row) {
    const tsw_region_stats_row region = tsw_region_stats_get(table, row);
    tsw_grid_time(grid, (double)region.imbalance_ns);
    tsw_grid_time(grid, (double)region.max_node_ns - (double)region.imbalance_ns);
    tsw_grid_time(grid, (double)region.max_node_ns);
    tsw_grid_cell(grid, "%d", region.max_node);
    put_name(p, grid, region.name);
}

static void put_message(const page *p, tsw_grid *grid, const void *table, size_t row) {
    const tsw_message_stats_row pair = tsw_message_stats_get(table, row);
    (void)p;
    tsw_grid_cell(grid, "%d", pair.source);
    tsw_grid_cell(grid, "%d", pair.target);
    tsw_grid_count(grid, pair.count);
    tsw_grid_bytes(grid, (double)pair.bytes);
}

static void put_io(const page *p, tsw_grid *grid, const void *table, size_t row) {
    const tsw_io_stats_row io = tsw_io_stats_get(table, row);
    tsw_grid_cell(grid, "%d", io.node);
    tsw_grid_count(grid, io.count);
    tsw_grid_bytes(grid, (double)io.bytes);
    tsw_grid_time(grid, (double)io.time_ns);
    put_name(p, grid, io.operation);
    put_name(p, grid, io.file);
}

static void put_metric(const page *p, tsw_grid *grid, const void *table, size_t row) {
    const tsw_metric_stats_row metric = tsw_metric_stats_get(table, row);
    tsw_grid_cell(grid, "%" PRIu64, metric.location);
    tsw_grid_count(grid, metric.samples);
    tsw_grid_cell(grid, "%.4g", metric.mean);
    tsw_grid_cell(grid, "%.4g", metric.max);
    tsw_grid_cell(grid, metric.mode == TSW_METRIC_LEVEL ? "-" : "%.4g", metric.total);
    tsw_grid_text(grid, tsw_model_text(p->model, metric.unit), UNIT_WIDTH);
    put_name(p, grid, metric.name);
}

static tsw_status put_path(const page *p, tsw_grid *grid, size_t row) {
    const tsw_call_paths_row path = tsw_call_paths_get(&p->model->results.call_paths, row);
    const int indent = (int)tsw_clamp(path.depth, 0, DEEPEST_INDENT);
    TSW_SCOPED(tsw_bytes) name = {0};
    tsw_bytes_printf(&name, "%*s%s", indent, "", tsw_model_text(p->model, path.name));
    TSW_TRY(tsw_bytes_status(&name));
    tsw_grid_time(grid, (double)path.inclusive_ns);
    tsw_grid_time(grid, (double)path.exclusive_ns);
    tsw_grid_count(grid, path.visits);
    tsw_grid_text(grid, name.data,
                  p->detail == TSW_DETAIL_VERBOSE ? 0 : NAME_WIDTH + DEEPEST_INDENT);
    return TSW_OK;
}

/* No path takes longer than its caller, so the longest ones make a tree. */
static tsw_status put_call_tree(const page *p) {
    const tsw_call_paths *paths = &p->model->results.call_paths;
    const size_t shown = tsw_rows_shown(paths->rows, p->detail);
    TSW_OWNED uint32_t *order = tsw_rows_ranked(paths->inclusive_ns, paths->rows);
    TSW_OWNED bool *chosen = tsw_alloc(paths->rows, sizeof *chosen);
    if (!order || !chosen)
        return TSW_E_MEMORY;
    for (size_t i = 0; i < shown; i++)
        chosen[order[i]] = true;
    TSW_SCOPED(tsw_grid) grid = {"Inclusive|Exclusive|Visits|<Call path"};
    for (size_t row = 0; row < paths->rows; row++)
        if (chosen[row])
            TSW_TRY(put_path(p, &grid, row));
    tsw_bytes_puts(p->out, "\nCall tree\n");
    return tsw_grid_put(&grid, paths->rows - shown, p->out);
}

tsw_status tsw_render_regions(const tsw_model *model, tsw_detail detail, tsw_bytes *out) {
    const tsw_results *r = &model->results;
    const page p = {model, detail, out};
    TSW_TRY(put_waits(&p));
    if (detail == TSW_DETAIL_SUMMARY)
        return TSW_OK;
    if (r->call_paths.rows > 0)
        TSW_TRY(put_call_tree(&p));
    TSW_TRY(put_ranked(&p, "Imbalance of exclusive time", "Excess|Mean|Most|On node|<Region",
                       &r->regions.table, r->regions.imbalance_ns, false, put_imbalance));
    /* Legion's messages are shown with their latency. */
    if (r->message_latency.rows == 0)
        TSW_TRY(put_ranked(&p, "Messages", "From node|To node|Messages|Bytes", &r->messages.table,
                           r->messages.bytes, true, put_message));
    TSW_TRY(put_ranked(&p, "I/O", "Node|Count|Bytes|Time|<Operation|<File", &r->io.table,
                       r->io.time_ns, true, put_io));
    return put_ranked(&p, "Metrics", "Location|Samples|Mean|Most|Total|<Unit|<Metric",
                      &r->metrics.table, r->metrics.samples, true, put_metric);
}
