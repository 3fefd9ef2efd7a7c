/* A Massif run's readings. They come from its process with the largest peak, which is the one that
 * runs out of memory, so runs with different numbers of processes compare. Sites are matched by
 * their functions: addresses and line numbers change with every build. */
#include "engine/compare/steps.h"
#include "kernels/base/bytes.h"

#include <string.h>

enum { MOST_FRAMES = 8 };

static tsw_status add_bytes(tsw_figures *figures, size_t run, tsw_metric metric, const char *name,
                            tsw_text site, int64_t bytes) {
    tsw_subject subject;
    TSW_TRY(tsw_named_subject(figures, metric, name, &subject));
    subject.site = site;
    return tsw_figures_add(figures, run, subject, (tsw_reading){.value = (double)bytes});
}

static void put_frame(tsw_bytes *path, const tsw_model *model, const tsw_heap_sites_row *site) {
    const char *function = tsw_model_text(model, site->function);
    const char *file = tsw_model_text(model, site->file), *slash = strrchr(file, '/');
    tsw_bytes_printf(path, "%s%s", site->depth > 1 ? " < " : "", function);
    if (strcmp(function, "???") == 0 && *file)
        tsw_bytes_printf(path, " in %s", slash ? slash + 1 : file);
}

static tsw_status gather_sites(tsw_figures *figures, size_t run, int32_t node) {
    const tsw_model *model = figures->runs[run].model;
    TSW_SCOPED(tsw_bytes) path = {0};
    size_t length[MOST_FRAMES + 1] = {0}; /* of the path down to each depth */
    int32_t deepest = 0;
    tsw_text allocator = 0;
    for (size_t row = 0; row < model->results.heap_sites.rows; row++) {
        const tsw_heap_sites_row site = tsw_heap_sites_get(&model->results.heap_sites, row);
        if (site.node != node || site.depth < 1 || site.depth > deepest + 1 ||
            site.depth > MOST_FRAMES)
            continue;
        deepest = site.depth - (site.kind != TSW_FRAME_CODE);
        if (site.kind != TSW_FRAME_CODE && site.depth == 1)
            TSW_TRY(add_bytes(figures, run, TSW_PART, "(below threshold)", 0, site.bytes));
        if (site.kind != TSW_FRAME_CODE || site.bytes == 0)
            continue;
        path.size = length[site.depth - 1];
        put_frame(&path, model, &site);
        TSW_TRY(tsw_bytes_status(&path));
        length[site.depth] = path.size;
        if (site.depth == 1) {
            TSW_TRY(tsw_intern_string(figures->diff->strings, path.data, &allocator));
            TSW_TRY(add_bytes(figures, run, TSW_PART, path.data, 0, site.bytes));
        }
        TSW_TRY(add_bytes(figures, run, TSW_HEAP_SITE, path.data, allocator, site.bytes));
    }
    return TSW_OK;
}

static tsw_status gather_overheads(tsw_figures *figures, size_t run,
                                   const tsw_heap_processes_row *process) {
    const tsw_heap_snapshots *snapshots = &figures->runs[run].model->results.heap_snapshots;
    for (size_t row = 0; row < snapshots->rows; row++) {
        if (snapshots->node[row] != process->node ||
            snapshots->snapshot[row] != process->largest_snapshot)
            continue;
        TSW_TRY(add_bytes(figures, run, TSW_PART, "(allocator overhead)", 0,
                          snapshots->extra_bytes[row]));
        return add_bytes(figures, run, TSW_PART, "(stacks)", 0, snapshots->stack_bytes[row]);
    }
    return TSW_OK;
}

/* Files of different measures are not ranked against each other: the heap's come first, then those
 * of pages, and an xtree file only when there is nothing else. */
tsw_heap_processes_row tsw_compared_process(const tsw_model *model) {
    const tsw_heap_processes *processes = &model->results.heap_processes;
    tsw_heap_processes_row largest = {.node = -1};
    for (size_t row = 0; row < processes->rows; row++)
        if (row == 0 || processes->measure[row] < largest.measure ||
            (processes->measure[row] == largest.measure &&
             processes->largest_bytes[row] > largest.largest_bytes))
            largest = tsw_heap_processes_get(processes, row);
    return largest;
}

tsw_status tsw_gather_heap(tsw_figures *figures, size_t run) {
    const tsw_heap_processes_row largest = tsw_compared_process(figures->runs[run].model);
    TSW_TRY(add_bytes(figures, run, TSW_HEAP_PEAK, "", 0, largest.largest_bytes));
    TSW_TRY(add_bytes(figures, run, TSW_HEAP_FINAL, "", 0, largest.final_bytes));
    TSW_TRY(gather_sites(figures, run, largest.node));
    return gather_overheads(figures, run, &largest);
}
