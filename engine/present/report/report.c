/* Writes the page, with the index of its tables and their blocks set into it. */
#include "engine/present/report/report.h"
#include "engine/present/report/parts.h"
#include "io/file/output.h"
#include "io/text/text.h"
#include "kernels/base/numbers.h"

#include <inttypes.h>
#include <string.h>

enum {
    /* Keeps a page near 25 MB, which a browser still opens at once and most mail servers accept. */
    DEFAULT_MAX_ITEMS = 1000000,
    LEAST_MAX_ITEMS = 1000 /* with fewer, a timeline has less than an item for each pixel */
};

static void tsw_report_release(tsw_report *report) {
    tsw_pack_release(&report->pack);
    tsw_bytes_release(&report->facts);
}

static void put_index(const tsw_report *report, const char *run_path, tsw_bytes *out) {
    const tsw_model *model = report->model;
    tsw_bytes_printf(
        out,
        "<script type=\"application/json\" id=\"index\">{\"version\":\"%s\","
        "\"format\":\"%s\",\"isDiff\":%d,\"hasTrace\":%d,\"complete\":%d,\"records\":%" PRId64
        ",\"start\":%" PRId64 ",\"stop\":%" PRId64 ",\"sliceItems\":%d,\"runPath\":",
        TSW_VERSION, tsw_format_labels[model->format], model->is_diff, model->has_trace,
        model->complete, model->records, model->start_ns, model->stop_ns,
        (int)tsw_min((int64_t)report->max_items, DEFAULT_MAX_ITEMS));
    tsw_put_json(out, run_path ? run_path : "");
    const char *slice = tsw_model_fact_text(model, "slice");
    tsw_bytes_puts(out, ",\"slice\":");
    tsw_put_json(out, slice ? slice : "");
    tsw_bytes_printf(out, ",\"isOld\":%d", tsw_table_unknown(&model->results.critical_lines.table));
    tsw_bytes_append(out, report->facts.data, report->facts.size);
    tsw_bytes_puts(out, ",\n\"tables\":{");
    tsw_bytes_append(out, report->pack.index.data, report->pack.index.size);
    tsw_bytes_puts(out, "}}</script>\n");
}

/* Copies the page up to the marker, and returns what follows it. */
static const char *put_page_until(tsw_bytes *out, const char *page, const char *marker) {
    const char *found = strstr(page, marker);
    tsw_bytes_append(out, page, (size_t)(found - page));
    return found + strlen(marker);
}

static void put_page(const tsw_report *report, const char *run_path, tsw_bytes *out) {
    const tsw_bytes *blocks = &report->pack.blocks;
    size_t early = report->early_bytes ? report->early_bytes : blocks->size;
    const char *page = put_page_until(out, (const char *)tsw_report_page, "<!-- early data -->");
    put_index(report, run_path, out);
    tsw_bytes_append(out, blocks->data, early);
    page = put_page_until(out, page, "<!-- late data -->");
    if (early < blocks->size)
        tsw_bytes_append(out, blocks->data + early, blocks->size - early);
    tsw_bytes_puts(out, page);
}

tsw_status tsw_report_write(tsw_job *job, const char *path) {
    const tsw_settings *settings = job->settings;
    int64_t max_items = settings->max_items ? settings->max_items : DEFAULT_MAX_ITEMS;
    if (max_items < LEAST_MAX_ITEMS || (size_t)max_items > TSW_MAX_ROWS)
        return TSW_FAIL(TSW_E_USAGE, "--max-items %" PRId64 ": out of range; give %d to %zu",
                        max_items, LEAST_MAX_ITEMS, TSW_MAX_ROWS);
    TSW_SCOPED(tsw_output) output = {0};
    TSW_TRY(tsw_output_open(&output, path, settings->force));

    TSW_SCOPED(tsw_report) report = {job, job->model, (size_t)max_items};
    report.pack.strings = job->model->strings;
    TSW_TRY(tsw_report_summary(&report));
    TSW_TRY(tsw_report_heap(&report));
    TSW_TRY(tsw_report_timeline(&report));
    TSW_TRY(tsw_bytes_status(&report.facts));

    TSW_SCOPED(tsw_bytes) page = {0};
    put_page(&report, settings->run_path, &page);
    TSW_TRY(tsw_output_drain(&output, &page));
    return tsw_output_commit(&output);
}
