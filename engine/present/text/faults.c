/* What was skipped, repaired or lost. */
#include "engine/present/text/faults.h"

#include "engine/present/text/grid.h"
#include "engine/present/text/render.h"
#include "io/text/text.h"
#include "kernels/base/numbers.h"

#include <inttypes.h>
#include <string.h>

/* A debug build is no damage, but it makes every figure misleading. */
static bool warrants_warning(const tsw_model *model, size_t row) {
    const tsw_faults *faults = &model->results.faults;
    return faults->severity[row] != TSW_NOTE ||
           strcmp(tsw_model_text(model, faults->kind[row]), "debug_build") == 0;
}

/* The rows of one kind are adjacent, since the table is sorted. */
static void put_warning(const tsw_model *model, size_t first, size_t end, tsw_bytes *out) {
    const tsw_faults *faults = &model->results.faults;
    int64_t count = 0;
    for (size_t i = first; i < end; i++)
        count = tsw_add(count, faults->count[i]);
    tsw_bytes_puts(out, warrants_warning(model, first) ? "warning: " : "note: ");
    tsw_put_terminal(out, tsw_model_text(model, faults->kind[first]), 0);
    tsw_bytes_printf(out, " (%s", tsw_show_count(count).text);
    if (end - first > 1)
        tsw_bytes_printf(out, " in %s inputs, first", tsw_show_count((int64_t)(end - first)).text);
    if (faults->input[first]) {
        tsw_bytes_puts(out, " in ");
        tsw_put_terminal(out, tsw_model_text(model, faults->input[first]), 0);
    }
    if (faults->first_offset[first] >= 0)
        tsw_bytes_printf(out, " at byte %" PRId64, faults->first_offset[first]);
    tsw_bytes_puts(out, "): ");
    tsw_put_terminal(out, tsw_model_text(model, faults->description[first]), 0);
    tsw_bytes_puts(out, "\n");
}

tsw_status tsw_render_warnings(const tsw_model *model, tsw_bytes *out) {
    return tsw_render_notes(model, false, out);
}

tsw_status tsw_render_notes(const tsw_model *model, bool verbose, tsw_bytes *out) {
    (void)verbose;
    const tsw_faults *faults = &model->results.faults;
    /* Notes first, so that the warnings are what stays on the screen. */
    for (int warnings = 0; warnings <= 1; warnings++) {
        for (size_t first = 0, end = 0; first < faults->rows; first = end) {
            while (end < faults->rows && faults->kind[end] == faults->kind[first])
                end++;
            if (warrants_warning(model, first) == warnings)
                put_warning(model, first, end, out);
        }
    }
    return tsw_bytes_status(out);
}

tsw_status tsw_render_faults(const tsw_model *model, tsw_detail detail, tsw_bytes *out) {
    const tsw_faults *faults = &model->results.faults;
    if (!faults->rows || detail == TSW_DETAIL_SUMMARY)
        return TSW_OK;
    TSW_SCOPED(tsw_grid) grid = {"<Kind|<Severity|Count|First byte|<Input"};
    const size_t shown = tsw_rows_shown(faults->rows, detail);
    for (size_t i = 0; i < shown; i++) {
        tsw_grid_text(&grid, tsw_model_text(model, faults->kind[i]), 0);
        tsw_grid_text(&grid, tsw_severity_labels[faults->severity[i]], 0);
        tsw_grid_count(&grid, faults->count[i]);
        if (faults->first_offset[i] < 0)
            tsw_grid_cell(&grid, "-");
        else
            tsw_grid_count(&grid, faults->first_offset[i]);
        tsw_grid_text(&grid, faults->input[i] ? tsw_model_text(model, faults->input[i]) : "-", 0);
    }
    tsw_bytes_puts(out, "\nFaults\n");
    return tsw_grid_put(&grid, faults->rows - shown, out);
}
