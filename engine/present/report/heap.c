/* Packs Massif's curves and trees. */
#include "engine/present/report/parts.h"
#include "kernels/base/map.h"
#include "kernels/base/memory.h"
#include "kernels/base/numbers.h"

enum {
    ITEMS_PER_SNAPSHOT = 4, /* their shares of --max-items */
    ITEMS_PER_ENTRY = 2,
    /* The peak is what people open first, so its tree keeps entries 2^8 times smaller than others.
     */
    OFF_PEAK_PENALTY = 8,
    RANKS = 64 + OFF_PEAK_PENALTY
};

// clang-format off
#define TREE_ENTRIES(C)                                                                        \
    C(I32, node, ANY, "", "The input's number")                                                \
    C(I64, snapshot, ANY, "", "The snapshot's id in its file")                                 \
    C(I32, depth, ANY, "", "0 for the root; entries are in preorder")                          \
    C(TEXT, function, ANY, "", "Function")                                                     \
    C(TEXT, file, ANY, "", "Source file or library")                                           \
    C(I32, line, ANY, "", "Source line, or 0")                                                 \
    C(I64, bytes, ANY, "bytes", "Held through this call chain")
TSW_PRIVATE_TABLE(tree_entries, TREE_ENTRIES)
// clang-format on

static int64_t total_bytes(const tsw_heap_snapshots *snapshots, size_t row) {
    return tsw_add(tsw_add(snapshots->heap_bytes[row], snapshots->extra_bytes[row]),
                   snapshots->stack_bytes[row]);
}

/* Of each run of a few snapshots, keeps the largest and any marked peak. */
static tsw_status pack_curves(tsw_report *report) {
    const tsw_heap_snapshots *all = &report->model->results.heap_snapshots;
    size_t joined = all->rows / (report->max_items / ITEMS_PER_SNAPSHOT) + 1;
    TSW_LOCAL_VEC(uint32_t, kept);
    for (size_t begin = 0, end = 0; begin < all->rows; begin = end) {
        size_t largest = begin;
        for (; end < all->rows && end - begin < joined && all->node[end] == all->node[begin]; end++)
            if (total_bytes(all, end) > total_bytes(all, largest))
                largest = end;
        for (size_t i = begin; i < end; i++)
            if (i == largest || all->peak[i])
                TSW_TRY(TSW_PUSH(&kept, (uint32_t)i));
    }
    return tsw_pack_rows(&report->pack, "results/heap_snapshots", &all->table, kept.items,
                         kept.count);
}

/* Every tree if there is a trace, and otherwise the one that /results keeps for each process. */
typedef struct {
    const tsw_model *model;
    size_t count;
    tsw_map peak_of_node; /* the snapshot of heap_sites */
} heap_trees;

static void heap_trees_release(heap_trees *trees) {
    tsw_map_release(&trees->peak_of_node);
}

static tsw_tree_entries_row tree_entry(const heap_trees *trees, size_t row) {
    const tsw_trace *trace = &trees->model->trace;
    if (trace->heap_entries.rows == 0) {
        tsw_heap_sites_row site = tsw_heap_sites_get(&trees->model->results.heap_sites, row);
        return (tsw_tree_entries_row){site.node,  tsw_map_get(&trees->peak_of_node, site.node),
                                      site.depth, site.function,
                                      site.file,  site.line,
                                      site.bytes};
    }
    tsw_heap_entries_row entry = tsw_heap_entries_get(&trace->heap_entries, row);
    return (tsw_tree_entries_row){trace->heap_inputs.node[trace->heap_samples.input[entry.sample]],
                                  trace->heap_samples.snapshot[entry.sample],
                                  entry.depth,
                                  trace->heap_frames.function[entry.frame],
                                  trace->heap_frames.file[entry.frame],
                                  trace->heap_frames.line[entry.frame],
                                  entry.bytes};
}

/* An entry's rank is about log2 of its root's bytes over its own: the highest go first. */
static void rank_entries(const heap_trees *trees, uint8_t *ranks, size_t *of_rank) {
    int root_zeros = 0, penalty = 0;
    for (size_t i = 0; i < trees->count; i++) {
        tsw_tree_entries_row entry = tree_entry(trees, i);
        int zeros = __builtin_clzll((uint64_t)entry.bytes | 1);
        if (entry.depth == 0) {
            root_zeros = zeros;
            bool peak = entry.snapshot == tsw_map_get(&trees->peak_of_node, entry.node);
            penalty = peak ? 0 : OFF_PEAK_PENALTY;
        }
        ranks[i] = (uint8_t)(tsw_max(zeros - root_zeros, 0) + penalty);
        of_rank[ranks[i]]++;
    }
}

static tsw_status pack_trees(tsw_report *report, const heap_trees *trees) {
    TSW_OWNED uint8_t *ranks = tsw_alloc(trees->count, sizeof *ranks);
    if (!ranks)
        return TSW_E_MEMORY;
    size_t of_rank[RANKS] = {0}, limit = report->max_items / ITEMS_PER_ENTRY;
    rank_entries(trees, ranks, of_rank);
    int last_rank = 0;
    for (size_t sum = of_rank[0]; last_rank + 1 < RANKS; last_rank++) {
        sum += of_rank[last_rank + 1];
        if (sum > limit)
            break;
    }
    TSW_LOCAL_TABLE(tree_entries, kept);
    int32_t dropped_depth = INT32_MAX; /* what lies under a dropped entry goes with it */
    for (size_t i = 0; i < trees->count && kept.rows < limit; i++) {
        tsw_tree_entries_row entry = tree_entry(trees, i);
        if (entry.depth > dropped_depth)
            continue;
        dropped_depth = ranks[i] > last_rank ? entry.depth : INT32_MAX;
        if (ranks[i] <= last_rank)
            TSW_TRY(tsw_tree_entries_push(&kept, entry));
    }
    tsw_bytes_printf(&report->facts, ",\"treeEntriesLeftOut\":%zu", trees->count - kept.rows);
    return tsw_pack_table(&report->pack, &kept.table);
}

tsw_status tsw_report_heap(tsw_report *report) {
    const tsw_model *model = report->model;
    const tsw_heap_processes *processes = &model->results.heap_processes;
    TSW_TRY(pack_curves(report));
    size_t entries = model->trace.heap_entries.rows;
    TSW_SCOPED(heap_trees) trees = {model, entries ? entries : model->results.heap_sites.rows};
    for (size_t i = 0; i < processes->rows; i++)
        if (processes->sites_snapshot[i] >= 0)
            TSW_TRY(
                tsw_map_set(&trees.peak_of_node, processes->node[i], processes->sites_snapshot[i]));
    return pack_trees(report, &trees);
}
