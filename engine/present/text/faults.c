/* What was skipped, repaired or lost. */
#include "engine/present/text/faults.h"

#include "engine/present/text/grid.h"
#include "engine/present/text/render.h"
#include "io/text/text.h"
#include "kernels/base/numbers.h"

#include <inttypes.h>
#include <string.h>

/* Healthy logs have these: what they describe was corrected, or changes no figure. */
static const char *const routine_faults[] = {"clock_skew_kept",
                                             "received_before_sent",
                                             "unlogged_event",
                                             "memory_without_capacity",
                                             "undestroyed_instance",
                                             "duplicate_definition",
                                             "location_event_count_wrong",
                                             "event_outside_clock_range",
                                             "enter_closed_by_outer_leave",
                                             "leave_without_enter"};

/* The rows of one kind, which are adjacent since the table is sorted. */
typedef struct {
    const char *name;
    size_t first, end;
    int64_t count;
    int64_t effect_ns;
    bool is_warning;
} fault_group;

static fault_group group_at(const tsw_model *model, size_t first) {
    const tsw_faults *faults = &model->results.faults;
    fault_group group = {tsw_model_text(model, faults->kind[first]), first, first};
    for (; group.end < faults->rows && faults->kind[group.end] == faults->kind[first];
         group.end++) {
        group.count = tsw_add(group.count, faults->count[group.end]);
        group.effect_ns = tsw_max(group.effect_ns, faults->effect_ns[group.end]);
    }
    /* A debug build is no damage, but it makes every figure misleading. */
    group.is_warning =
        faults->severity[first] != TSW_NOTE || strcmp(group.name, "debug_build") == 0;
    return group;
}

static bool bears_on_answer(const tsw_model *model, const fault_group *group) {
    enum { SMALLEST_SHARE = 100 }; /* under 1% of the run, no conclusion changes */
    const tsw_table *faults = &model->results.faults.table;
    /* Its effect is the shift that was made, which is no longer an error in the times. */
    if (strcmp(group->name, "clock_skew") == 0)
        return false;
    /* An older release did not measure its repairs, so they may be large. */
    if (group->is_warning &&
        tsw_column_unknown(faults, (size_t)tsw_table_find(faults->info, "effect_ns")))
        return true;
    for (size_t i = 0; i < TSW_COUNT(routine_faults); i++)
        if (strcmp(group->name, routine_faults[i]) == 0)
            return group->effect_ns > (model->stop_ns - model->start_ns) / SMALLEST_SHARE;
    return true;
}

/* Names a few inputs; of many, only the first. */
static void put_inputs(const tsw_model *model, const fault_group *group, tsw_bytes *out) {
    enum { MOST_NAMED = 4 };
    const tsw_faults *faults = &model->results.faults;
    size_t named = group->end - group->first;
    if (named > MOST_NAMED || (named > 1 && faults->first_offset[group->first] >= 0)) {
        tsw_bytes_printf(out, " in %s inputs, first", tsw_show_count((int64_t)named).text);
        named = 1;
    }
    const char *separator = " in ";
    for (size_t row = group->first; row < group->first + named; row++) {
        if (!faults->input[row])
            continue;
        tsw_bytes_puts(out, separator);
        tsw_put_terminal(out, tsw_model_text(model, faults->input[row]), 0);
        separator = ", ";
    }
    if (faults->first_offset[group->first] >= 0)
        tsw_bytes_printf(out, " at byte %" PRId64, faults->first_offset[group->first]);
}

static void put_group(const tsw_model *model, const fault_group *group, tsw_bytes *out) {
    tsw_bytes_puts(out, group->is_warning ? "warning: " : "note: ");
    tsw_put_terminal(out, group->name, 0);
    tsw_bytes_printf(out, " (%s", tsw_show_count(group->count).text);
    put_inputs(model, group, out);
    if (group->effect_ns > 0)
        tsw_bytes_printf(out, ", up to %s", tsw_show_time((double)group->effect_ns).text);
    tsw_bytes_puts(out, "): ");
    tsw_put_terminal(out, tsw_model_text(model, model->results.faults.description[group->first]),
                     0);
    tsw_bytes_puts(out, "\n");
}

static void put_fact(const tsw_model *model, const char *key, const char *label, tsw_bytes *out) {
    const char *text = tsw_model_fact_text(model, key);
    if (!text)
        return;
    tsw_bytes_printf(out, "note: %s", label);
    tsw_put_terminal(out, text, 0);
    tsw_bytes_puts(out, "\n");
}

tsw_status tsw_render_notes(const tsw_model *model, bool verbose, tsw_bytes *out) {
    put_fact(model, "slice", "this is a slice: ", out);
    put_fact(model, "slice_limits", "", out);
    if (verbose)
        put_fact(model, "ignored_files", "these are no logs, and were ignored: ", out);
    /* Notes first, so that the warnings are what stays on the screen. */
    for (int warnings = 0; warnings <= 1; warnings++) {
        for (size_t row = 0; row < model->results.faults.rows;) {
            const fault_group group = group_at(model, row);
            if (group.is_warning == warnings && (verbose || bears_on_answer(model, &group)))
                put_group(model, &group, out);
            row = group.end;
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
