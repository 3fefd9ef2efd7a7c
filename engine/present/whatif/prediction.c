/* A prediction for a terminal, and as JSON. */
#include "engine/present/whatif/prediction.h"

#include "engine/present/text/critical_path.h"
#include "engine/present/text/grid.h"
#include "io/export/export.h"
#include "io/text/text.h"
#include "kernels/base/memory.h"
#include "kernels/base/numbers.h"

#include <inttypes.h>

enum { NAME_WIDTH = 48 };
/* Less than this share of the run is within what reruns differ by, and is not worth a line. */
#define LEAST_SHARE 0.01

static double share_of(int64_t part_ns, int64_t whole_ns) {
    return (double)part_ns / (double)tsw_max(whole_ns, 1);
}

static int64_t gain_of(tsw_prediction_row row) {
    return tsw_narrow((tsw_wide)row.observed_ns - row.predicted_ns);
}

static size_t name_width(tsw_detail detail) {
    return detail == TSW_DETAIL_VERBOSE ? 0 : NAME_WIDTH;
}

static void put_headline(tsw_prediction_row row, tsw_bytes *out) {
    const double gain_ns = (double)gain_of(row);
    const double percent = 100 * share_of(gain_of(row), row.observed_ns);
    tsw_bytes_printf(out, "Predicted run time %s, ", tsw_show_time((double)row.predicted_ns).text);
    if (gain_ns > 0)
        tsw_bytes_printf(out, "a gain of %s (%.1f%%) on", tsw_show_time(gain_ns).text, percent);
    else if (gain_ns < 0)
        tsw_bytes_printf(out, "a loss of %s (%.1f%%) on", tsw_show_time(-gain_ns).text, -percent);
    else
        tsw_bytes_puts(out, "no gain on");
    tsw_bytes_printf(out, " the recorded %s\n", tsw_show_time((double)row.observed_ns).text);
}

static void put_scenario(const tsw_model *model, tsw_detail detail, tsw_bytes *out) {
    const tsw_scenario *scenario = &model->results.scenario;
    for (size_t i = 0; i < scenario->rows; i++) {
        const tsw_scenario_row row = tsw_scenario_get(scenario, i);
        tsw_bytes_puts(out, "  with ");
        tsw_put_shortened(out, tsw_model_text(model, row.change), name_width(detail));
        tsw_bytes_printf(out, ", which changes %s of work over all processors\n",
                         tsw_show_time((double)row.running_ns).text);
        if (row.nested_ns > row.running_ns)
            tsw_bytes_printf(out,
                             "    The %s of work nested in it stays as it is. To scale that too, "
                             "name it%s\n",
                             tsw_show_time((double)row.nested_ns).text,
                             model->format == TSW_FORMAT_OTF2 ? ", as in '*NAME/*'" : "");
        else if (row.running_ns == 0)
            tsw_bytes_puts(out, "    That has no running time of its own; waits and nested work "
                                "do not count\n");
    }
}

static tsw_status put_opportunities(const tsw_model *model, tsw_detail detail, tsw_bytes *out) {
    const tsw_opportunities *all = &model->results.opportunities;
    const int64_t run_ns = model->results.prediction.observed_ns[0];
    tsw_bytes_printf(out, "Run time %s. The gain if each of these took half the time, or none:\n",
                     tsw_show_time((double)run_ns).text);
    TSW_SCOPED(tsw_grid) grid = {"Half|Share|None|Share|<Category|<Name"};
    for (size_t i = 0; i < all->rows; i++) {
        tsw_grid_time(&grid, (double)all->gain_half_ns[i]);
        tsw_grid_share(&grid, share_of(all->gain_half_ns[i], run_ns));
        tsw_grid_time(&grid, (double)all->gain_all_ns[i]);
        tsw_grid_share(&grid, share_of(all->gain_all_ns[i], run_ns));
        tsw_grid_text(&grid, tsw_model_text(model, all->category[i]), 0);
        tsw_grid_text(&grid, tsw_model_text(model, all->name[i]), name_width(detail));
    }
    TSW_TRY(tsw_grid_put(&grid, 0, out));
    tsw_bytes_puts(out, "  Gains do not add up. Try changes together with --scale NAME=FACTOR\n");
    return TSW_OK;
}

/* Only -v lists work that is too small, or has too little slack, to be worth moving. */
static tsw_status put_slack(const tsw_model *model, tsw_detail detail, tsw_bytes *out) {
    const tsw_slack *slack = &model->results.slack;
    const double least_ns = LEAST_SHARE * (double)model->results.prediction.predicted_ns[0];
    TSW_OWNED uint32_t *order = tsw_rows_ranked(slack->running_ns, slack->rows);
    if (!order)
        return TSW_E_MEMORY;
    size_t count = 0;
    for (size_t i = 0; i < slack->rows; i++)
        if (detail == TSW_DETAIL_VERBOSE || ((double)slack->least_ns[order[i]] >= least_ns &&
                                             (double)slack->running_ns[order[i]] >= least_ns))
            order[count++] = order[i];
    if (count == 0)
        return TSW_OK;
    tsw_bytes_puts(out, "\nSlack: any one call of this work could be so much later at no cost\n");
    TSW_SCOPED(tsw_grid) grid = {"Slack|Running|<Category|<Name"};
    const size_t shown = tsw_rows_shown(count, detail);
    for (size_t i = 0; i < shown; i++) {
        const tsw_slack_row row = tsw_slack_get(slack, order[i]);
        tsw_grid_time(&grid, (double)row.least_ns);
        tsw_grid_time(&grid, (double)row.running_ns);
        tsw_grid_text(&grid, tsw_category_labels[row.category], 0);
        tsw_grid_text(&grid, tsw_model_text(model, row.name), name_width(detail));
    }
    return tsw_grid_put(&grid, count - shown, out);
}

static void put_trust(const tsw_model *model, tsw_bytes *out) {
    const tsw_prediction_row row = tsw_prediction_get(&model->results.prediction, 0);
    tsw_bytes_printf(out,
                     "\nHow far to trust this\n"
                     "  Of the %s path, %.1f%% is inferred (guessed) and %.1f%% is unexplained\n",
                     model->results.scenario.rows ? "predicted" : "critical",
                     100 * share_of(row.inferred_ns, row.predicted_ns),
                     100 * share_of(row.unexplained_ns, row.predicted_ns));
    if ((double)row.stalled_ns >= LEAST_SHARE * (double)row.observed_ns)
        tsw_bytes_printf(out, "  Tasks stood still together for %s in all; that is not scaled\n",
                         tsw_show_time((double)row.stalled_ns).text);
    const char *slice = tsw_model_fact_text(model, "slice");
    if (slice) {
        tsw_bytes_puts(out, "  It is for a slice, and knows of no dependence outside that: ");
        tsw_put_shortened(out, slice, 0);
        tsw_bytes_puts(out, "\n");
    }
    if (!model->complete)
        tsw_bytes_puts(out, "  Part of the log is lost, and so are the dependences in that part\n");
    tsw_bytes_puts(out,
                   "  Held fixed: the placement of work, the order of tasks on each processor, "
                   "and the length of\n  unexplained waits. The model has no contention for "
                   "cores, memory or the network\n");
}

tsw_status tsw_render_prediction(const tsw_model *model, tsw_detail detail, tsw_bytes *out) {
    if (model->results.scenario.rows) {
        put_headline(tsw_prediction_get(&model->results.prediction, 0), out);
        put_scenario(model, detail, out);
        tsw_bytes_puts(out, "\nWhat would bound the run then:");
        const tsw_detail of_path = detail == TSW_DETAIL_VERBOSE ? detail : TSW_DETAIL_SUMMARY;
        TSW_TRY(tsw_render_path(model, of_path, out));
    } else {
        TSW_TRY(put_opportunities(model, detail, out));
    }
    TSW_TRY(put_slack(model, detail, out));
    put_trust(model, out);
    return tsw_bytes_status(out);
}

tsw_status tsw_render_prediction_json(const tsw_model *model, tsw_bytes *out) {
    const tsw_results *results = &model->results;
    const tsw_prediction_row row = tsw_prediction_get(&results->prediction, 0);
    tsw_bytes_printf(out,
                     "{\"observed_ns\":%" PRId64 ",\"predicted_ns\":%" PRId64
                     ",\"gain_ns\":%" PRId64 ",\n\"inferred_ns\":%" PRId64
                     ",\"unexplained_ns\":%" PRId64 ",\"stalled_ns\":%" PRId64 ",\"complete\":%s",
                     row.observed_ns, row.predicted_ns, gain_of(row), row.inferred_ns,
                     row.unexplained_ns, row.stalled_ns, model->complete ? "true" : "false");
    const tsw_table *const tables[] = {&results->scenario.table, &results->opportunities.table,
                                       &results->critical_profile.table,
                                       &results->critical_lines.table, &results->slack.table};
    for (size_t i = 0; i < TSW_COUNT(tables); i++) {
        tsw_bytes_printf(out, ",\n\"%s\":", tables[i]->info->name);
        tsw_put_table_json(out, model, tables[i]);
    }
    tsw_bytes_puts(out, "}\n");
    return tsw_bytes_status(out);
}
