/* The nodes and processors that fell behind, for a terminal. */
#include "engine/present/text/grid.h"
#include "engine/present/text/render.h"
#include "io/text/text.h"

#include <inttypes.h>
#include <string.h>

static void render_outlier(const tsw_model *model, tsw_outliers_row row, tsw_bytes *out) {
    tsw_bytes_printf(out, "  %9s  node %" PRId32, tsw_show_time((double)row.excess_ns).text,
                     row.node);
    if (row.kind != 0) {
        tsw_bytes_puts(out, " ");
        tsw_put_terminal(out, tsw_model_text(model, row.kind), 0);
        tsw_bytes_printf(out, model->format == TSW_FORMAT_LEGION ? " 0x%" PRIx64 : " %" PRIu64,
                         row.id);
    }
    const bool slower = strcmp(tsw_model_text(model, row.reason), "slower_calls") == 0;
    tsw_bytes_printf(out, ", %s to %s%s: %.1fx %s ", tsw_show_time((double)row.start_ns).text,
                     tsw_show_time((double)row.stop_ns).text, row.in_baseline ? ", as before" : "",
                     row.ratio, slower ? "per call of" : "the work, led by");
    enum { NAME_WIDTH = 40 };
    tsw_put_shortened(out, tsw_model_text(model, row.name), NAME_WIDTH);
    tsw_bytes_puts(out, "\n");
}

tsw_status tsw_render_outliers(const tsw_model *model, tsw_detail detail, tsw_bytes *out) {
    enum { IN_SUMMARY = 3 };
    const tsw_outliers *outliers = &model->results.outliers;
    const size_t most =
        detail == TSW_DETAIL_SUMMARY ? IN_SUMMARY : tsw_rows_shown(outliers->rows, detail);
    if (outliers->rows > 0)
        tsw_bytes_puts(out, "\nFell behind their peers\n");
    for (size_t i = 0; i < outliers->rows && i < most; i++)
        render_outlier(model, tsw_outliers_get(outliers, i), out);
    if (outliers->rows > most)
        tsw_bytes_printf(out, "  ... and %zu more%s\n", outliers->rows - most,
                         detail == TSW_DETAIL_FULL ? " (-v shows all)" : "");
    return tsw_bytes_status(out);
}
