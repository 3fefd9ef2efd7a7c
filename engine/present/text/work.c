/* What ran, and what of it decided the run time. */
#include "engine/present/text/grid.h"
#include "engine/present/text/render.h"
#include "io/text/text.h"
#include "kernels/base/memory.h"
#include "kernels/base/numbers.h"

#include <string.h>

#define LEAST_SHARE 0.0005 /* anything less would print as 0.0% */

static size_t name_width(tsw_detail detail, size_t room) {
    return detail == TSW_DETAIL_VERBOSE ? 0 : room;
}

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
        if (kinds->covers_run[row])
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
        put_kind_name(&grid, model, order[i], name_width(detail, 60));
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

tsw_status tsw_render_critical_path(const tsw_model *model, tsw_detail detail, tsw_bytes *out) {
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
        tsw_grid_text(&grid, tsw_model_text(model, row.name), name_width(detail, 52));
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
