/* Says which part of which run a slice is. The words go into /run/facts, so they are stored with
 * the slice, and every output can quote them. */
#include "engine/analysis/slice/describe.h"

#include "io/text/text.h"
#include "kernels/base/numbers.h"

#include <string.h>

static const char cut_from_whole_run[] =
    "The critical path is the whole run's, and its time on other nodes counts as unexplained; "
    "copies that other nodes issued are left out";
static const char read_alone[] =
    "Only these nodes' logs were read, so clocks are not aligned with the others, and causes, "
    "source lines and copies that the others logged are missing; to keep the clocks and causes, "
    "analyze all logs and slice the stored run";

static tsw_status replace_fact(tsw_model *model, const char *key, const char *value) {
    tsw_facts *facts = &model->run.facts;
    for (size_t i = 0; i < facts->rows; i++)
        if (strcmp(tsw_model_text(model, facts->key[i]), key) == 0)
            return tsw_intern_string(model->strings, value, &facts->value[i]);
    TSW_TRY(tsw_model_fact(model, key, "%s", value));
    return tsw_table_sort(&facts->table, model->strings);
}

/* Names the selected nodes that the run has, as ranges. Returns their number. */
static size_t put_nodes(const tsw_job *job, tsw_bytes *out) {
    const tsw_nodes *nodes = &job->model->trace.nodes;
    TSW_SCOPED(tsw_bytes) list = {0};
    size_t selected = 0;
    for (size_t first = 0, end; first < nodes->rows; first = end) {
        end = first + 1;
        if (!tsw_node_selected(job->settings, nodes->node[first]))
            continue;
        while (end < nodes->rows && nodes->node[end] - 1 == nodes->node[end - 1] &&
               tsw_node_selected(job->settings, nodes->node[end]))
            end++;
        tsw_bytes_printf(&list, "%s%d", selected ? "," : "", nodes->node[first]);
        if (end - first > 1)
            tsw_bytes_printf(&list, "-%d", nodes->node[end - 1]);
        selected += end - first;
    }
    tsw_bytes_puts(out, selected == 1 ? "node " : "nodes ");
    tsw_bytes_append(out, list.data, list.size);
    if (selected < nodes->rows)
        tsw_bytes_printf(out, " of %zu", nodes->rows);
    out->failed |= list.failed;
    return selected;
}

static void put_window(const tsw_job *job, tsw_bytes *out) {
    const tsw_settings *settings = job->settings;
    int64_t start_ns = job->model->start_ns, stop_ns = job->model->stop_ns;
    if (settings->has_start_trim)
        start_ns = tsw_max(start_ns, settings->start_trim_ns);
    if (settings->has_stop_trim)
        stop_ns = tsw_min(stop_ns, settings->stop_trim_ns);
    tsw_bytes_printf(out, "%s to %s of %s", tsw_show_time((double)start_ns).text,
                     tsw_show_time((double)stop_ns).text,
                     tsw_show_time((double)job->model->stop_ns).text);
}

tsw_status tsw_slice_describe(const tsw_job *job) {
    const tsw_settings *settings = job->settings;
    tsw_model *model = job->model;
    if (job->comm->rank != 0)
        return TSW_OK;
    TSW_SCOPED(tsw_bytes) text = {0};
    const bool drops_nodes =
        settings->node_range_count > 0 && put_nodes(job, &text) < model->trace.nodes.rows;
    if (settings->has_start_trim || settings->has_stop_trim) {
        tsw_bytes_puts(&text, text.size ? ", " : "");
        put_window(job, &text);
    }
    if (settings->run_path)
        tsw_bytes_printf(&text, ", from %s", settings->run_path);
    const char *earlier = tsw_model_fact_text(model, "slice");
    if (earlier)
        tsw_bytes_printf(&text, ", itself %s", earlier);
    TSW_TRY(tsw_bytes_status(&text));
    TSW_TRY(replace_fact(model, "slice", text.data));
    /* Heap profiles have no links between nodes. */
    if (!drops_nodes || model->trace.tracks.rows == 0 || tsw_model_fact_text(model, "slice_limits"))
        return TSW_OK;
    return replace_fact(model, "slice_limits", cut_from_whole_run);
}

tsw_status tsw_slice_note_unread_nodes(const tsw_job *job) {
    if (job->comm->rank != 0 || job->settings->node_range_count == 0 ||
        job->model->trace.tracks.rows == 0)
        return TSW_OK;
    return replace_fact(job->model, "slice_limits", read_alone);
}
