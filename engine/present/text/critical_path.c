/* The critical path, for a terminal. */
#include "engine/present/text/critical_path.h"

#include "engine/present/text/grid.h"
#include "io/text/text.h"
#include "kernels/base/memory.h"
#include "kernels/base/numbers.h"

/* Any smaller share would print as 0.0%, or as 0%. */
#define LEAST_SHARE 0.0005
#define LEAST_PERCENT 0.005

/* With these the rows fit a line of 100 characters. */
enum { NAME_WIDTH = 52, LINE_WIDTH = 32, WORK_WIDTH = 44, CALL_PATH_WIDTH = 72 };

static size_t width_for(tsw_detail detail, size_t width) {
    return detail == TSW_DETAIL_VERBOSE ? 0 : width;
}

static tsw_status put_causes(const tsw_model *model, tsw_bytes *out) {
    const tsw_critical_path *path = &model->results.critical_path;
    int64_t by_cause[UINT8_MAX + 1] = {0}, whole = 0;
    for (size_t i = 0; i < path->rows; i++) {
        const int64_t ns = tsw_narrow((tsw_wide)path->stop_ns[i] - path->start_ns[i]);
        by_cause[path->cause[i]] = tsw_add(by_cause[path->cause[i]], ns);
        whole = tsw_add(whole, ns);
    }
    TSW_OWNED uint32_t *order = tsw_rows_ranked(by_cause, TSW_COUNT(by_cause));
    if (!order)
        return TSW_E_MEMORY;
    TSW_SCOPED(tsw_bytes) text = {0};
    tsw_bytes_puts(&text, "Critical path");
    for (size_t i = 0; i < TSW_COUNT(by_cause) && by_cause[order[i]] > 0; i++) {
        const double share = (double)by_cause[order[i]] / (double)tsw_max(whole, 1);
        const char *cause =
            order[i] == TSW_PATH_START_UP ? "start-up" : tsw_path_cause_labels[order[i]];
        if (share >= LEAST_PERCENT)
            tsw_bytes_printf(&text, "%s %s %.0f%%", i ? "," : ":", cause, 100 * share);
    }
    TSW_TRY(tsw_bytes_status(&text));
    tsw_bytes_puts(out, "\n");
    tsw_put_paragraph(out, text.data, 2);
    return tsw_bytes_status(out);
}

static size_t rows_left_out(size_t rows, size_t shown, tsw_detail detail) {
    return detail == TSW_DETAIL_SUMMARY ? 0 : rows - shown;
}

static tsw_status put_names(const tsw_model *model, bool inferred, tsw_detail detail,
                            tsw_bytes *out) {
    const tsw_critical_profile *profile = &model->results.critical_profile;
    TSW_OWNED uint32_t *order = tsw_rows_ranked(profile->time_ns, profile->rows);
    if (!order)
        return TSW_E_MEMORY;
    TSW_SCOPED(tsw_grid) grid = {"Time|Share|<Category|<Name"};
    if (inferred)
        grid.heads = "Time|Share|Inferred|<Category|<Name";
    const size_t shown = tsw_rows_shown(profile->rows, detail);
    for (size_t i = 0; i < shown; i++) {
        const tsw_critical_profile_row row = tsw_critical_profile_get(profile, order[i]);
        tsw_grid_time(&grid, (double)row.time_ns);
        tsw_grid_share(&grid, row.share);
        if (inferred)
            tsw_grid_time(&grid, (double)row.inferred_ns);
        tsw_grid_text(&grid,
                      row.category == TSW_NO_CATEGORY ? "-" : tsw_category_labels[row.category], 0);
        tsw_grid_text(&grid, tsw_model_text(model, row.name), width_for(detail, NAME_WIDTH));
    }
    return tsw_grid_put(&grid, rows_left_out(profile->rows, shown, detail), out);
}

static tsw_status put_lines(const tsw_model *model, tsw_detail detail, tsw_bytes *out) {
    const tsw_critical_lines *lines = &model->results.critical_lines;
    const bool call_paths = model->format == TSW_FORMAT_OTF2;
    TSW_OWNED uint32_t *order = tsw_rows_ranked(lines->time_ns, lines->rows);
    if (!order)
        return TSW_E_MEMORY;
    TSW_SCOPED(tsw_grid) grid = {call_paths ? "Time|Share|<Call path" : "Time|Share|<Line|<Work"};
    /* Work without a line may fill the few rows of a summary, so it goes on to the first lines. */
    enum { LEAST_LINES = 2 };
    size_t shown = 0, with_line = 0;
    for (size_t i = 0; i < lines->rows; i++) {
        const tsw_critical_lines_row row = tsw_critical_lines_get(lines, order[i]);
        const bool has_line = call_paths || row.line != row.name;
        if (i >= tsw_rows_shown(lines->rows, detail) && (!has_line || with_line >= LEAST_LINES))
            continue;
        shown++;
        with_line += has_line;
        const char *line = tsw_model_text(model, row.line);
        tsw_grid_time(&grid, (double)row.time_ns);
        tsw_grid_share(&grid, row.share);
        if (call_paths) {
            tsw_grid_tail(&grid, line, width_for(detail, CALL_PATH_WIDTH));
            continue;
        }
        tsw_grid_tail(&grid, has_line ? line : "-", width_for(detail, LINE_WIDTH));
        tsw_grid_text(&grid, tsw_model_text(model, row.name), width_for(detail, WORK_WIDTH));
    }
    return tsw_grid_put(&grid, rows_left_out(lines->rows, shown, detail), out);
}

/* Says how much of the path was work waiting for a processor, and what mostly held the processor:
 * more processors would shorten that part. */
static void put_queues(const tsw_model *model, double whole_ns, tsw_bytes *out) {
    const tsw_critical_queues *queues = &model->results.critical_queues;
    double queued_ns = 0, name_ns = 0, most_ns = 0;
    tsw_text most = 0;
    for (size_t i = 0; i < queues->rows; i++) {
        if (i > 0 && queues->name[i] != queues->name[i - 1])
            name_ns = 0;
        name_ns += (double)queues->time_ns[i];
        queued_ns += (double)queues->time_ns[i];
        if (queues->name[i] && name_ns > most_ns) {
            most_ns = name_ns;
            most = queues->name[i];
        }
    }
    if (queued_ns <= 0 || queued_ns < LEAST_PERCENT * whole_ns)
        return;
    tsw_bytes_printf(out, "  Queued for a processor: %s (%.0f%% of the path)",
                     tsw_show_time(queued_ns).text, 100 * queued_ns / whole_ns);
    if (most) {
        tsw_bytes_printf(out, ", %.0f%% behind ", 100 * most_ns / queued_ns);
        tsw_put_shortened(out, tsw_model_text(model, most), 32);
    }
    tsw_bytes_puts(out, "\n");
}

tsw_status tsw_render_path(const tsw_model *model, tsw_detail detail, tsw_bytes *out) {
    const tsw_critical_profile *profile = &model->results.critical_profile;
    if (!profile->rows)
        return TSW_OK;
    double whole_ns = 0, inferred_ns = 0;
    for (size_t i = 0; i < profile->rows; i++) {
        whole_ns += (double)profile->time_ns[i];
        inferred_ns += (double)profile->inferred_ns[i];
    }
    const bool inferred = whole_ns > 0 && inferred_ns / whole_ns >= LEAST_SHARE;
    const bool has_lines = model->results.critical_lines.rows > 0;
    TSW_TRY(put_causes(model, out));
    if (!has_lines || detail != TSW_DETAIL_SUMMARY)
        TSW_TRY(put_names(model, inferred, detail, out));
    if (has_lines && detail == TSW_DETAIL_SUMMARY)
        TSW_TRY(put_lines(model, detail, out));
    put_queues(model, whole_ns, out);
    if (inferred)
        tsw_bytes_printf(out,
                         "  %.1f%% of the path is inferred: the log does not state those "
                         "dependences\n",
                         100 * inferred_ns / whole_ns);
    if (has_lines && detail != TSW_DETAIL_SUMMARY) {
        tsw_bytes_puts(out, "\nCritical path, by place in the program\n");
        TSW_TRY(put_lines(model, detail, out));
    }
    return tsw_bytes_status(out);
}
