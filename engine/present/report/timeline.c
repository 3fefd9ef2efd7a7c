/* Packs the rows of the timeline, and its items at a few scales: the tiers. */
#include "engine/present/report/items.h"
#include "engine/present/report/parts.h"
#include "engine/present/report/predictions.h"
#include "kernels/base/memory.h"
#include "kernels/base/numbers.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    TIER_RATIO = 8,       /* each tier has at most an eighth of the items of the next finer one */
    INSTANT_ITEMS = 30000 /* a tier this small loads and draws at once, and needs no coarser one */
};

// clang-format off
#define TIMELINE_ROWS(C)                                                                          \
    C(I32, track, ANY, "", "Row of the model's tracks")                                        \
    C(I32, node, ANY, "", "Node")                                                              \
    C(ENUM, type, ANY, "", "Sort of track", TSW_LABELS(tsw_track_type_labels))                 \
    C(U64, id, ANY, "", "The source's own id")                                                 \
    C(TEXT, kind, ANY, "", "Sort of processor, memory or channel")                             \
    C(TEXT, name, ANY, "", "Label")                                                            \
    C(I64, capacity_bytes, ANY, "bytes", "A memory's size, or 0")                              \
    C(I32, levels, ANY, "", "Stacking levels")
TSW_PRIVATE_TABLE(timeline_rows, TIMELINE_ROWS)
// clang-format on

static tsw_status pack_rows(tsw_report *report, const tsw_scene *scene) {
    const tsw_trace *trace = &report->model->trace;
    TSW_LOCAL_TABLE(timeline_rows, rows);
    for (size_t t = 0; t < scene->track_count; t++) {
        tsw_tracks_row track = tsw_tracks_get(&trace->tracks, t);
        if (tsw_scene_has_row(scene, t))
            TSW_TRY(tsw_timeline_rows_push(
                &rows, (tsw_timeline_rows_row){(int32_t)t, track.node, track.type, track.id,
                                               track.kind, track.name, track.capacity_bytes,
                                               scene->tracks[t].levels}));
    }
    TSW_TRY(tsw_pack_table(&report->pack, &rows.table));
    return tsw_pack_rows(&report->pack, "nodes", &trace->nodes.table, NULL,
                         tsw_min((int64_t)trace->nodes.rows, (int64_t)report->max_items));
}

/* Fills `scales`, finest first, and returns how many there are. */
static int choose_tiers(const tsw_scene *scene, int *scales) {
    int count = 0;
    scales[count++] = scene->finest_scale;
    for (int scale = scene->finest_scale + 1; scale < TSW_SCALES; scale++) {
        size_t finer = scene->items[scales[count - 1]];
        if (finer > INSTANT_ITEMS && scene->items[scale] <= finer / TIER_RATIO)
            scales[count++] = scale;
    }
    return count;
}

static int64_t first_start_ns(const tsw_scene *scene) {
    int64_t first_ns = scene->model->stop_ns;
    for (size_t t = 0; t < scene->track_count; t++)
        for (size_t i = 0; i < scene->tracks[t].count; i++)
            first_ns = tsw_min(first_ns, scene->tracks[t].pieces[i].start_ns);
    return first_ns;
}

static tsw_status pack_tiers(tsw_report *report, const tsw_scene *scene) {
    int scales[TSW_SCALES];
    int count = choose_tiers(scene, scales);
    tsw_bytes_printf(&report->facts,
                     ",\"timeline\":{\"pieces\":%zu,\"levelLimit\":%d,\"tracksLeftOut\":%zu,"
                     "\"firstStart\":%" PRId64 ",\"scales\":[",
                     scene->items[0], scene->level_limit,
                     report->model->trace.tracks.rows - scene->track_count, first_start_ns(scene));
    for (int tier = count - 1; tier >= 0; tier--) {
        TSW_LOCAL_TABLE(drawn_items, items);
        char name[32];
        (void)snprintf(name, sizeof name, "items_%d", scales[tier]);
        TSW_TRY(tsw_items_merge(scene, scales[tier], &items));
        TSW_TRY(tsw_pack_rows(&report->pack, name, &items.table, NULL, items.rows));
        tsw_bytes_printf(&report->facts, "%d%s", scales[tier], tier ? "," : "]}");
        if (tier == count - 1)
            report->early_bytes = report->pack.blocks.size;
    }
    return TSW_OK;
}

static tsw_status describe_items(tsw_report *report, const tsw_scene *scene, int32_t *item_of_span,
                                 tsw_item_details *details) {
    const size_t count = report->model->trace.spans.rows;
    TSW_SCOPED(tsw_lines) lines = {0};
    TSW_OWNED int32_t *spans = tsw_alloc(count, sizeof *spans);
    TSW_OWNED tsw_text *line = tsw_alloc(count, sizeof *line);
    if (!spans || !line)
        return TSW_E_MEMORY;
    for (size_t i = 0; i < count; i++)
        spans[i] = (int32_t)i;
    TSW_TRY(tsw_lines_open(&lines, report->job));
    TSW_TRY(tsw_lines_of_spans(&lines, spans, count, line));
    return tsw_items_describe(scene, &(tsw_span_facts){&lines, line}, item_of_span, details);
}

typedef struct {
    tsw_report *report;
    tsw_report_predictions *predictions;
    int32_t *item_of_span;
    size_t item_count;
} timeline_steps;

static tsw_status pack_trace(timeline_steps *steps) {
    tsw_report *report = steps->report;
    TSW_SCOPED(tsw_scene) scene = {0};
    TSW_LOCAL_TABLE(item_details, details);
    TSW_TRY(tsw_scene_build(&scene, report->model, report->max_items));
    TSW_TRY(describe_items(report, &scene, steps->item_of_span, &details));
    steps->item_count = details.rows;

    TSW_TRY(tsw_report_path(report, steps->item_of_span));
    TSW_TRY(pack_rows(report, &scene));
    TSW_TRY(pack_tiers(report, &scene));
    TSW_TRY(tsw_pack_table(&report->pack, &details.table));
    return tsw_report_operations(report, details.op_id, details.rows);
}

static tsw_status run_step(void *context, size_t step) {
    timeline_steps *steps = context;
    if (step == 0)
        return pack_trace(steps);
    return tsw_report_predictions_find(steps->predictions, steps->report->job);
}

/* A replay is mostly serial, so the trace is packed beside it. Where memory may be short it comes
 * last instead, so that it is the replay that fails, which the page can do without. */
static tsw_status run_steps(timeline_steps *steps) {
    const tsw_report *report = steps->report;
    if (report->model->trace.spans.rows <= report->max_items &&
        !report->job->settings->memory_bytes)
        return tsw_job_overlap(report->job, 2, run_step, steps);
    TSW_TRY(run_step(steps, 0));
    return run_step(steps, 1);
}

tsw_status tsw_report_timeline(tsw_report *report) {
    const tsw_model *model = report->model;
    if (!model->has_trace || model->trace.spans.rows + model->trace.allocations.rows == 0)
        return tsw_report_path(report, NULL);

    TSW_SCOPED(tsw_report_predictions) predictions = {0};
    TSW_OWNED int32_t *item_of_span = tsw_alloc(model->trace.spans.rows, sizeof *item_of_span);
    if (!item_of_span)
        return TSW_E_MEMORY;
    timeline_steps steps = {report, &predictions, item_of_span};
    TSW_TRY(run_steps(&steps));
    return tsw_report_predictions_pack(&predictions, report, item_of_span, steps.item_count);
}
