/* The critical path, for a terminal. */
#include "engine/present/text/critical_path.h"

#include "engine/present/text/grid.h"
#include "io/text/text.h"
#include "kernels/base/memory.h"
#include "kernels/base/numbers.h"

#include <string.h>

#define LEAST_SHARE 0.0005 /* anything less would print as 0.0% */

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
    tsw_bytes_puts(out, "\nCritical path");
    for (size_t i = 0; i < TSW_COUNT(by_cause) && by_cause[order[i]] > 0; i++) {
        const double share = (double)by_cause[order[i]] / (double)tsw_max(whole, 1);
        if (share >= LEAST_SHARE)
            tsw_bytes_printf(out, "%s %s %.*f%%", i ? "," : ":", tsw_path_cause_labels[order[i]],
                             share < 0.01, 100 * share);
    }
    tsw_bytes_puts(out, "\n");
    return tsw_bytes_status(out);
}

/* A Legion run starts before its first task, and that time would pass for steady overhead. */
static void put_start_up(const tsw_model *model, double whole, tsw_bytes *out) {
    const tsw_critical_path *path = &model->results.critical_path;
    if (model->format != TSW_FORMAT_LEGION || !path->rows || path->start_ns[0] > 0)
        return;
    double ns = 0;
    for (size_t i = 0; i < path->rows && path->cause[i] == TSW_PATH_RUNTIME; i++)
        ns = (double)path->stop_ns[i];
    if (ns > 0.05 * whole)
        tsw_bytes_printf(out, "  Of (runtime), %s is start-up, before any work ran\n",
                         tsw_show_time(ns).text);
}

static bool same_work(const tsw_critical_queues *queues, size_t a, size_t b) {
    return queues->category[a] == queues->category[b] && queues->name[a] == queues->name[b];
}

/* A path that is mostly queued names no culprit by itself. */
static tsw_status put_queues(const tsw_model *model, double whole, tsw_bytes *out) {
    const tsw_critical_queues *queues = &model->results.critical_queues;
    TSW_OWNED int64_t *sums = tsw_alloc(queues->rows, sizeof *sums); /* at a name's first row */
    if (!sums)
        return TSW_E_MEMORY;
    double queued = 0;
    for (size_t i = 0, first = 0; i < queues->rows; i++) {
        first = same_work(queues, first, i) ? first : i;
        if (queues->category[i] != TSW_NO_CATEGORY)
            sums[first] = tsw_add(sums[first], queues->time_ns[i]);
        queued += (double)queues->time_ns[i];
    }
    if (queued <= 0.1 * whole)
        return TSW_OK;
    TSW_OWNED uint32_t *order = tsw_rows_ranked(sums, queues->rows);
    if (!order)
        return TSW_E_MEMORY;
    /* Runtime names differ only at their ends, so fewer are shown rather than all of them cut. */
    enum { ROOM = 82, SHARE_AND_COMMA = 7 };
    size_t shown = 0;
    for (size_t used = 0;
         shown < 3 && shown < queues->rows && (double)sums[order[shown]] >= 0.05 * queued;
         shown++) {
        const char *name = tsw_model_text(model, queues->name[order[shown]]);
        used += strlen(name) + SHARE_AND_COMMA;
        if (shown && used > ROOM)
            break;
        tsw_bytes_puts(out, shown ? ", " : "  Queued behind: ");
        tsw_put_shortened(out, name, ROOM - SHARE_AND_COMMA);
        tsw_bytes_printf(out, " %.0f%%", 100 * (double)sums[order[shown]] / queued);
    }
    tsw_bytes_puts(out, shown ? "\n" : "");
    return TSW_OK;
}

tsw_status tsw_render_path(const tsw_model *model, tsw_detail detail, tsw_bytes *out) {
    const tsw_critical_profile *profile = &model->results.critical_profile;
    if (!profile->rows)
        return TSW_OK;
    TSW_TRY(put_causes(model, out));
    TSW_OWNED uint32_t *order = tsw_rows_ranked(profile->time_ns, profile->rows);
    if (!order)
        return TSW_E_MEMORY;
    double whole = 0, inferred = 0;
    for (size_t i = 0; i < profile->rows; i++) {
        whole += (double)profile->time_ns[i];
        inferred += (double)profile->inferred_ns[i];
    }
    const bool guessed = whole > 0 && inferred / whole >= LEAST_SHARE;
    TSW_SCOPED(tsw_grid)
    grid = {guessed ? "Time|Share|Inferred|<Category|<Name" : "Time|Share|<Category|<Name"};
    const size_t shown = tsw_rows_shown(profile->rows, detail);
    for (size_t i = 0; i < shown; i++) {
        const tsw_critical_profile_row row = tsw_critical_profile_get(profile, order[i]);
        tsw_grid_time(&grid, (double)row.time_ns);
        tsw_grid_share(&grid, row.share);
        if (guessed)
            tsw_grid_time(&grid, (double)row.inferred_ns);
        tsw_grid_text(&grid,
                      row.category == TSW_NO_CATEGORY ? "-" : tsw_category_labels[row.category], 0);
        tsw_grid_text(&grid, tsw_model_text(model, row.name),
                      detail == TSW_DETAIL_VERBOSE ? 0 : 52);
    }
    TSW_TRY(tsw_grid_put(&grid, detail == TSW_DETAIL_SUMMARY ? 0 : profile->rows - shown, out));
    TSW_TRY(put_queues(model, whole, out));
    put_start_up(model, whole, out);
    if (guessed)
        tsw_bytes_printf(out,
                         "  %.1f%% of the path is inferred: the log does not state those "
                         "dependences\n",
                         100 * inferred / whole);
    return tsw_bytes_status(out);
}
