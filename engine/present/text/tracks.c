/* How busy the processors, memories and channels were. */
#include "engine/present/text/grid.h"
#include "engine/present/text/render.h"
#include "io/text/text.h"
#include "kernels/base/memory.h"
#include "kernels/base/numbers.h"

#include <inttypes.h>
#include <math.h>

enum { KIND_WIDTH = 24, TENTHS = 10 };

// clang-format off
#define PROCESSOR_SORTS(C)                                                                               \
    C(TEXT, kind, KEY, "", "")                                                                 \
    C(I64, count, SUM, "", "")                                                                 \
    C(I64, billionths, SUM, "", "Of utilisation, summed over the processors")                  \
    C(I64, busy_ns, SUM, "ns", "")                                                             \
    C(I64, application_ns, SUM, "ns", "")                                                      \
    C(I64, meta_ns, SUM, "ns", "")                                                             \
    C(I64, mapper_ns, SUM, "ns", "")
TSW_PRIVATE_TABLE(processor_sorts, PROCESSOR_SORTS)
// clang-format on

static tsw_status put_sorts(const tsw_model *model, tsw_bytes *out) {
    const tsw_processors *processors = &model->results.processors;
    TSW_LOCAL_TABLE(processor_sorts, sorts);
    for (size_t i = 0; i < processors->rows; i++) {
        const tsw_processors_row p = tsw_processors_get(processors, i);
        const int64_t billionths = (int64_t)(1e9 * fmin(fmax(p.utilization, 0), 1));
        TSW_TRY(tsw_processor_sorts_push(
            &sorts, (tsw_processor_sorts_row){p.kind, 1, billionths, p.busy_ns, p.application_ns,
                                              p.meta_ns, p.mapper_ns}));
    }
    TSW_TRY(tsw_table_reduce(&sorts.table, model->strings, NULL));
    const bool legion = model->format == TSW_FORMAT_LEGION;
    TSW_SCOPED(tsw_grid)
    grid = {legion ? "<Processors|Count|Use|Busy|Application|Runtime|Mapper"
                   : "<Locations|Count|Use|Busy|Application|Library calls"};
    for (size_t i = 0; i < sorts.rows; i++) {
        tsw_grid_text(&grid, tsw_model_text(model, sorts.kind[i]), KIND_WIDTH);
        tsw_grid_count(&grid, sorts.count[i]);
        tsw_grid_share(&grid, (double)sorts.billionths[i] / 1e9 / (double)sorts.count[i]);
        tsw_grid_time(&grid, (double)sorts.busy_ns[i]);
        tsw_grid_time(&grid, (double)sorts.application_ns[i]);
        tsw_grid_time(&grid, (double)sorts.meta_ns[i]);
        if (legion)
            tsw_grid_time(&grid, (double)sorts.mapper_ns[i]);
    }
    tsw_bytes_puts(out, "\nUtilisation\n");
    return tsw_grid_put(&grid, 0, out);
}

/* Averages the bins [first, end) of one curve over each tenth of the run. */
static void put_tenths(tsw_grid *grid, const tsw_model *model, size_t first, size_t end) {
    const tsw_utilization *use = &model->results.utilization;
    const double width = ((double)model->stop_ns - (double)model->start_ns) / TENTHS;
    for (int tenth = 0; tenth < TENTHS; tenth++) {
        const double from = (double)model->start_ns + tenth * width;
        double known = 0, used = 0;
        for (size_t i = first; i < end; i++) {
            const double overlap =
                fmin((double)use->stop_ns[i], from + width) - fmax((double)use->start_ns[i], from);
            if (overlap > 0 && isfinite(use->value[i])) {
                known += overlap;
                used += overlap * use->value[i];
            }
        }
        if (known > 0)
            tsw_grid_cell(grid, "%3.0f%%", 100 * used / known);
        else
            tsw_grid_cell(grid, "?");
    }
}

static tsw_status put_curves(const tsw_model *model, tsw_detail detail, tsw_bytes *out) {
    const tsw_utilization *use = &model->results.utilization;
    TSW_SCOPED(tsw_grid) grid = {"<Group|Node|1|2|3|4|5|6|7|8|9|10"};
    for (size_t first = 0, end = 0; first < use->rows; first = end) {
        while (end < use->rows && use->group[end] == use->group[first] &&
               use->node[end] == use->node[first])
            end++;
        if (use->node[first] >= 0 && detail != TSW_DETAIL_VERBOSE)
            continue;
        tsw_grid_text(&grid, tsw_model_text(model, use->group[first]), KIND_WIDTH);
        if (use->node[first] < 0)
            tsw_grid_cell(&grid, "all");
        else
            tsw_grid_cell(&grid, "%d", use->node[first]);
        put_tenths(&grid, model, first, end);
    }
    tsw_bytes_puts(out, "\nUtilisation in each tenth of the run\n");
    return tsw_grid_put(&grid, 0, out);
}

tsw_status tsw_render_measurement(const tsw_model *model, tsw_detail detail, tsw_bytes *out) {
    const tsw_kind_stats *kinds = &model->results.kinds;
    size_t shown = 0;
    for (size_t row = 0; row < kinds->rows && shown < tsw_rows_shown(kinds->rows, detail); row++) {
        if (kinds->role[row] != TSW_ROLE_MEASUREMENT)
            continue;
        tsw_bytes_printf(out, "%sNot counted as the program's time: %s in ", shown++ ? "" : "\n",
                         tsw_show_time((double)kinds->running_ns[row]).text);
        tsw_put_shortened(out, tsw_model_text(model, kinds->name[row]), 2 * (size_t)KIND_WIDTH);
        tsw_bytes_puts(out, "\n");
    }
    return tsw_bytes_status(out);
}

tsw_status tsw_render_utilization(const tsw_model *model, tsw_detail detail, tsw_bytes *out) {
    if (model->results.processors.rows)
        TSW_TRY(put_sorts(model, out));
    if (model->results.utilization.rows && detail != TSW_DETAIL_SUMMARY)
        TSW_TRY(put_curves(model, detail, out));
    return TSW_OK;
}

static void put_id(tsw_grid *grid, const tsw_model *model, uint64_t id) {
    if (model->format != TSW_FORMAT_LEGION)
        tsw_grid_cell(grid, "%" PRIu64, id);
    else if (id)
        tsw_grid_cell(grid, "0x%" PRIx64, id);
    else
        tsw_grid_cell(grid, "-");
}

static void put_processor(tsw_grid *grid, const tsw_model *model, size_t row) {
    const tsw_processors_row p = tsw_processors_get(&model->results.processors, row);
    tsw_grid_cell(grid, "%d", p.node);
    put_id(grid, model, p.id);
    tsw_grid_text(grid, tsw_model_text(model, p.kind), KIND_WIDTH);
    tsw_grid_share(grid, p.utilization);
    tsw_grid_time(grid, (double)p.busy_ns);
    tsw_grid_time(grid, (double)p.application_ns);
    tsw_grid_time(grid, (double)p.meta_ns);
    if (model->format == TSW_FORMAT_LEGION)
        tsw_grid_time(grid, (double)p.mapper_ns);
}

static void put_memory(tsw_grid *grid, const tsw_model *model, size_t row) {
    const tsw_memories_row m = tsw_memories_get(&model->results.memories, row);
    tsw_grid_cell(grid, "%d", m.node);
    put_id(grid, model, m.id);
    tsw_grid_text(grid, tsw_model_text(model, m.kind), KIND_WIDTH);
    if (m.partial && m.peak_bytes == 0) {
        for (int column = 0; column < 3; column++)
            tsw_grid_cell(grid, "unknown");
    } else {
        tsw_grid_cell(grid, "%s%s", m.partial ? ">= " : "",
                      tsw_show_bytes((double)m.peak_bytes).text);
        tsw_grid_time(grid, (double)m.peak_ns);
        tsw_grid_bytes(grid, m.mean_bytes);
    }
    if (m.capacity_bytes)
        tsw_grid_bytes(grid, (double)m.capacity_bytes);
    else
        tsw_grid_cell(grid, "-");
    tsw_grid_count(grid, m.instances);
}

static void note_undestroyed(const tsw_model *model, tsw_bytes *out) {
    const tsw_memories *memories = &model->results.memories;
    double bytes = 0;
    for (size_t i = 0; i < memories->rows; i++)
        bytes += (double)memories->undestroyed_bytes[i];
    if (bytes > 0)
        tsw_bytes_printf(out, "  Not counted: %s in instances whose end the log lacks\n",
                         tsw_show_bytes(bytes).text);
}

static void put_channel(tsw_grid *grid, const tsw_model *model, size_t row) {
    const tsw_channels_row c = tsw_channels_get(&model->results.channels, row);
    put_id(grid, model, c.source);
    put_id(grid, model, c.target);
    tsw_grid_text(grid, tsw_model_text(model, c.kind), KIND_WIDTH);
    tsw_grid_count(grid, c.count);
    tsw_grid_bytes(grid, (double)c.bytes);
    tsw_grid_time(grid, (double)c.busy_ns);
    tsw_grid_count(grid, c.peak_concurrent);
}

typedef struct {
    const char *title;
    const char *heads;
    size_t rows;
    const int64_t *weights;
    void (*put_row)(tsw_grid *grid, const tsw_model *model, size_t row);
    void (*put_note)(const tsw_model *model, tsw_bytes *out); /* optional */
} listing;

static tsw_status put_listing(const tsw_model *model, const listing *list, tsw_detail detail,
                              tsw_bytes *out) {
    if (!list->rows)
        return TSW_OK;
    TSW_OWNED uint32_t *order = tsw_rows_ranked(list->weights, list->rows);
    if (!order)
        return TSW_E_MEMORY;
    TSW_SCOPED(tsw_grid) grid = {list->heads};
    const size_t shown = tsw_rows_shown(list->rows, detail);
    for (size_t i = 0; i < shown; i++)
        list->put_row(&grid, model, order[i]);
    tsw_bytes_printf(out, "\n%s\n", list->title);
    TSW_TRY(tsw_grid_put(&grid, list->rows - shown, out));
    if (list->put_note)
        list->put_note(model, out);
    return tsw_bytes_status(out);
}

tsw_status tsw_render_tracks(const tsw_model *model, tsw_detail detail, tsw_bytes *out) {
    const tsw_results *r = &model->results;
    const bool legion = model->format == TSW_FORMAT_LEGION;
    const listing lists[] = {
        {legion ? "Processors, busiest first" : "Locations, busiest first",
         legion ? "Node|Id|<Kind|Use|Busy|Application|Runtime|Mapper"
                : "Rank|Id|<Kind|Use|Busy|Application|Library calls",
         r->processors.rows, r->processors.busy_ns, put_processor},
        {"Memories, by peak", "Node|Id|<Kind|Peak|At|Mean|Capacity|Instances", r->memories.rows,
         r->memories.peak_bytes, put_memory, note_undestroyed},
        {"Channels, busiest first", "Source|Target|<Kind|Count|Bytes|Busy|At once",
         r->channels.rows, r->channels.busy_ns, put_channel}};
    for (size_t i = 0; i < TSW_COUNT(lists) && detail != TSW_DETAIL_SUMMARY; i++)
        TSW_TRY(put_listing(model, &lists[i], detail, out));
    return TSW_OK;
}
