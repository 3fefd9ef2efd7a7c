/* The heading of a run, and the order of its sections. */
#include "engine/present/text/grid.h"
#include "engine/present/text/render.h"
#include "io/text/text.h"

static void put_counted(tsw_bytes *out, int64_t count, const char *noun) {
    tsw_bytes_printf(out, "%s %s%s", tsw_show_count(count).text, noun, count == 1 ? "" : "s");
}

static int64_t count_nodes(const tsw_processors *processors) {
    int64_t nodes = 0;
    for (size_t i = 0; i < processors->rows; i++)
        nodes += i == 0 || processors->node[i] != processors->node[i - 1];
    return nodes;
}

static void put_heading(const tsw_model *model, tsw_bytes *out) {
    if (model->format == TSW_FORMAT_MASSIF) {
        tsw_bytes_puts(out, "Massif profile: ");
        put_counted(out, model->records, "snapshot");
    } else {
        const bool legion = model->format == TSW_FORMAT_LEGION;
        const tsw_processors *processors = &model->results.processors;
        const double start = (double)model->start_ns, stop = (double)model->stop_ns;
        tsw_bytes_printf(out, "%s: run time %s, from %s to %s; ",
                         legion ? "Legion run" : "OTF2 trace", tsw_show_time(stop - start).text,
                         tsw_show_time(start).text, tsw_show_time(stop).text);
        put_counted(out, count_nodes(processors), legion ? "node" : "rank");
        tsw_bytes_puts(out, ", ");
        put_counted(out, (int64_t)processors->rows, legion ? "processor" : "location");
        tsw_bytes_puts(out, ", ");
        put_counted(out, model->records, legion ? "record" : "event");
    }
    tsw_bytes_puts(out, "\n");
    if (!model->complete)
        tsw_bytes_puts(out,
                       "INCOMPLETE: part of the input was lost; these figures cover the rest\n");
}

static tsw_status render_labels(const tsw_model *model, tsw_detail detail, tsw_bytes *out) {
    const tsw_user_labels *labels = &model->run.labels;
    for (size_t i = 0; i < labels->rows && detail != TSW_DETAIL_SUMMARY; i++) {
        tsw_bytes_puts(out, "Label ");
        tsw_put_terminal(out, tsw_model_text(model, labels->key[i]), 0);
        tsw_bytes_puts(out, "=");
        tsw_put_terminal(out, tsw_model_text(model, labels->value[i]), 0);
        tsw_bytes_puts(out, "\n");
    }
    return tsw_bytes_status(out);
}

tsw_status tsw_render_run(const tsw_model *model, tsw_detail detail, tsw_bytes *out) {
    static tsw_status (*const sections[])(const tsw_model *, tsw_detail, tsw_bytes *) = {
        render_labels,      tsw_render_utilization, tsw_render_work,   tsw_render_critical_path,
        tsw_render_regions, tsw_render_outliers,    tsw_render_tracks, tsw_render_launches,
        tsw_render_heap,    tsw_render_faults};
    put_heading(model, out);
    for (size_t i = 0; i < TSW_COUNT(sections); i++)
        TSW_TRY(sections[i](model, detail, out));
    return tsw_bytes_status(out);
}
