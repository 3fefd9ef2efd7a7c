/* Legion's own summaries, for a terminal. */
#include "engine/present/text/grid.h"
#include "engine/present/text/render.h"
#include "io/text/text.h"
#include "kernels/base/memory.h"
#include "kernels/base/numbers.h"

#include <inttypes.h>
#include <string.h>

enum { KIND_WIDTH = 12, NAME_WIDTH = 20, LINE_WIDTH = 36 };

static void put_text(tsw_grid *grid, const tsw_model *model, tsw_text text, size_t width) {
    tsw_grid_text(grid, text ? tsw_model_text(model, text) : "-", width);
}

/* Memories are numbered within their node in the low bits of their id. */
static void put_memory(tsw_grid *grid, const tsw_model *model, int32_t node, uint64_t id,
                       tsw_text kind) {
    tsw_grid_cell(grid, "%d:%" PRIu64, node, id & 0xfff);
    put_text(grid, model, kind, KIND_WIDTH);
}

static tsw_status put_copy_matrix(const tsw_model *model, tsw_detail detail, tsw_bytes *out) {
    const tsw_copy_matrix *matrix = &model->results.copy_matrix;
    const size_t shown = tsw_rows_shown(matrix->rows, detail);
    TSW_OWNED uint32_t *order = tsw_rows_ranked(matrix->bytes, matrix->rows);
    if (!order)
        return TSW_E_MEMORY;
    TSW_SCOPED(tsw_grid) grid = {"From|<|To|<|<Where|Copies|Bytes|Time|Bandwidth"};
    for (size_t i = 0; i < shown; i++) {
        const tsw_copy_matrix_row pair = tsw_copy_matrix_get(matrix, order[i]);
        put_memory(&grid, model, pair.source_node, pair.source, pair.source_kind);
        put_memory(&grid, model, pair.target_node, pair.target, pair.target_kind);
        tsw_grid_cell(&grid, "%s", pair.remote ? "remote" : "local");
        tsw_grid_count(&grid, pair.count);
        tsw_grid_bytes(&grid, (double)pair.bytes);
        tsw_grid_time(&grid, (double)pair.time_ns);
        tsw_grid_cell(&grid, "%s/s", tsw_show_bytes(pair.bandwidth).text);
    }
    tsw_bytes_puts(out, "\nCopies between memories (node:index)\n");
    return tsw_grid_put(&grid, matrix->rows - shown, out);
}

static tsw_status put_latency(const tsw_model *model, tsw_detail detail, tsw_bytes *out) {
    const tsw_message_latency *pairs = &model->results.message_latency;
    const size_t shown = tsw_rows_shown(pairs->rows, detail);
    TSW_OWNED uint32_t *order = tsw_rows_ranked(pairs->total_ns, pairs->rows);
    if (!order)
        return TSW_E_MEMORY;
    TSW_SCOPED(tsw_grid) grid = {"From node|To node|Messages|Mean|Least|Most"};
    for (size_t i = 0; i < shown; i++) {
        const tsw_message_latency_row pair = tsw_message_latency_get(pairs, order[i]);
        tsw_grid_cell(&grid, "%d", pair.source);
        tsw_grid_cell(&grid, "%d", pair.target);
        tsw_grid_count(&grid, pair.count);
        tsw_grid_time(&grid, pair.mean_ns);
        tsw_grid_time(&grid, (double)pair.min_ns);
        tsw_grid_time(&grid, (double)pair.max_ns);
    }
    tsw_bytes_puts(out, "\nMessage latency\n");
    return tsw_grid_put(&grid, pairs->rows - shown, out);
}

static tsw_status put_provenance(const tsw_model *model, tsw_detail detail, tsw_bytes *out) {
    const tsw_provenance *lines = &model->results.provenance;
    const size_t shown = tsw_rows_shown(lines->rows, detail);
    TSW_OWNED int64_t *cost_ns = tsw_alloc(lines->rows, sizeof *cost_ns);
    for (size_t row = 0; cost_ns && row < lines->rows; row++)
        cost_ns[row] = lines->provenance[row]
                           ? tsw_add(tsw_add(lines->task_ns[row], lines->gpu_ns[row]),
                                     tsw_add(lines->runtime_ns[row], lines->transfer_ns[row]))
                           : -1;
    TSW_OWNED uint32_t *order = cost_ns ? tsw_rows_ranked(cost_ns, lines->rows) : NULL;
    if (!order)
        return TSW_E_MEMORY;
    TSW_SCOPED(tsw_grid) grid = {"Tasks|Host|GPU|Runtime|Transfers|Moved|<Launched at"};
    for (size_t i = 0; i < shown; i++) {
        const tsw_provenance_row line = tsw_provenance_get(lines, order[i]);
        tsw_grid_count(&grid, line.tasks);
        tsw_grid_time(&grid, (double)line.task_ns);
        tsw_grid_time(&grid, (double)line.gpu_ns);
        tsw_grid_time(&grid, (double)line.runtime_ns);
        tsw_grid_time(&grid, (double)line.transfer_ns);
        tsw_grid_bytes(&grid, (double)line.transfer_bytes);
        tsw_grid_tail(&grid, line.provenance ? tsw_model_text(model, line.provenance) : "(none)",
                      tsw_width_shown(LINE_WIDTH, detail));
    }
    tsw_bytes_puts(out, "\nTime by source line\n");
    return tsw_grid_put(&grid, lines->rows - shown, out);
}

static tsw_status put_peak_instances(const tsw_model *model, tsw_detail detail, tsw_bytes *out) {
    const tsw_peak_instances *live = &model->results.peak_instances;
    const size_t shown = tsw_rows_shown(live->rows, detail);
    TSW_OWNED uint32_t *order = tsw_rows_ranked(live->bytes, live->rows);
    if (!order)
        return TSW_E_MEMORY;
    TSW_SCOPED(tsw_grid) grid = {"<Memory|Size|<Region|<Fields|<Owner"};
    for (size_t i = 0; i < shown; i++) {
        const tsw_peak_instances_row held = tsw_peak_instances_get(live, order[i]);
        tsw_grid_cell(&grid, "0x%" PRIx64, held.memory);
        tsw_grid_bytes(&grid, (double)held.bytes);
        put_text(&grid, model, held.region, tsw_width_shown(NAME_WIDTH, detail));
        put_text(&grid, model, held.fields, tsw_width_shown(NAME_WIDTH, detail));
        put_text(&grid, model, held.owner, tsw_width_shown(NAME_WIDTH, detail));
    }
    tsw_bytes_puts(out, "\nInstances live at each memory's peak, largest first\n");
    return tsw_grid_put(&grid, live->rows - shown, out);
}

tsw_status tsw_render_launches(const tsw_model *model, tsw_detail detail, tsw_bytes *out) {
    const tsw_results *results = &model->results;
    if (results->provenance.rows)
        TSW_TRY(put_provenance(model, detail, out));
    if (detail == TSW_DETAIL_SUMMARY)
        return TSW_OK;
    if (results->copy_matrix.rows)
        TSW_TRY(put_copy_matrix(model, detail, out));
    if (results->message_latency.rows)
        TSW_TRY(put_latency(model, detail, out));
    return results->peak_instances.rows ? put_peak_instances(model, detail, out) : TSW_OK;
}
