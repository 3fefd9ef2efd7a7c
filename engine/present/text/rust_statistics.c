/* The headings and labels of `legion_prof statistics`, for scripts that scrape them. */
#include "engine/present/text/grid.h"
#include "engine/present/text/render.h"
#include "io/text/text.h"
#include "kernels/base/memory.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *const headings[] = {NULL, "Task", "Runtime", "Mapper"};

/* That tool leaves out application calls and transfers, whose heading stays 0. */
static const struct {
    size_t heading;
    const char *label;
} places[TSW_NO_CATEGORY + 1] = {
    [TSW_TASK] = {1, "Task "},
    [TSW_GPU_KERNEL] = {1, "GPU Kernel for Task "},
    [TSW_META_TASK] = {2, "Meta-Task "},
    [TSW_MESSAGE] = {2, "Meta-Task "},
    [TSW_RUNTIME_CALL] = {2, "Runtime Call "},
    [TSW_PROF_TASK] = {2, " Profiler Response"},
    [TSW_MAPPER_CALL] = {3, "Mapper Call "},
};

/* From a second up the figure is in Rust's scientific form, such as 2.328e6. */
static void put_time(tsw_bytes *out, const char *label, double ns) {
    char figure[32];
    snprintf(figure, sizeof figure, ns < 1e9 ? "%.3f" : "%.3e", ns / 1e3);
    const char *exponent = strchr(figure, 'e');
    if (exponent)
        tsw_bytes_printf(out, "\n          %s: %.*se%ld us", label, (int)(exponent - figure),
                         figure, strtol(exponent + 1, NULL, 10));
    else
        tsw_bytes_printf(out, "\n          %s: %s us", label, figure);
}

static void put_kind(const tsw_model *model, tsw_kind_stats_row k, tsw_bytes *out) {
    tsw_bytes_printf(out, "\n      %s", places[k.category].label);
    if (k.category != TSW_PROF_TASK)
        tsw_put_terminal(out, tsw_model_text(model, k.name), 0);
    if (places[k.category].heading == 1) {
        tsw_bytes_puts(out, " Variant ");
        tsw_put_terminal(out, tsw_model_text(model, k.variant ? k.variant : k.name), 0);
    }
    tsw_bytes_printf(out, "\n          Invocations: %" PRId64, k.count);
    put_time(out, "Total time", (double)k.total_ns);
    put_time(out, "Running time", (double)k.running_ns);
    tsw_bytes_printf(out, " (%.2f%%)",
                     k.total_ns ? 100 * (double)k.running_ns / (double)k.total_ns : 0);
    put_time(out, "Average time", k.mean_ns);
    put_time(out, "Std Dev", k.stddev_ns);
    put_time(out, "Min time", (double)k.min_ns);
    put_time(out, "Max time", (double)k.max_ns);
    tsw_bytes_puts(out, "\n");
}

tsw_status tsw_render_rust_statistics(const tsw_model *model, tsw_bytes *out) {
    static const char rule[] = "  -------------------------\n";
    const tsw_kind_stats *kinds = &model->results.kinds;
    TSW_OWNED uint32_t *order = tsw_rows_ranked(kinds->running_ns, kinds->rows);
    if (!order)
        return TSW_E_MEMORY;
    for (size_t heading = 1; heading < TSW_COUNT(headings); heading++) {
        tsw_bytes_printf(out, "\n%s  %s Statistics\n%s", rule, headings[heading], rule);
        for (size_t i = 0; i < kinds->rows; i++) {
            const tsw_kind_stats_row kind = tsw_kind_stats_get(kinds, order[i]);
            if (kind.category < TSW_COUNT(places) && places[kind.category].heading == heading)
                put_kind(model, kind, out);
        }
    }
    return tsw_bytes_status(out);
}
