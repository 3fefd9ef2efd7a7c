/* --alloc-fn after the fact. As in Massif, a function is folded where it allocates, or calls one
 * that is folded; its callers move up to the root, and equal call chains merge. */
#include "engine/analysis/memory/heap.h"

#include "kernels/base/map.h"
#include "kernels/base/memory.h"
#include "kernels/base/numbers.h"
#include "kernels/base/parallel.h"
#include "kernels/base/sort.h"

#include <fnmatch.h>

typedef struct {
    const tsw_model *model;
    tsw_bytes glob;
    atomic_bool matched;
    bool *is_wrapper; /* by frame */
    size_t *new_size; /* by sample */
} folding;

static void folding_release(folding *f) {
    tsw_bytes_release(&f->glob);
    tsw_free(f->is_wrapper);
    tsw_free(f->new_size);
}

/* Only * and ? are wild, since brackets are common in C++ names. The glob is followed by a second
 * one that also takes any parameter list. */
static tsw_status make_globs(const char *pattern, tsw_bytes *glob) {
    glob->size = 0;
    for (int copy = 0; copy < 2; copy++) {
        for (const char *c = pattern; *c; c++) {
            if (*c == '[' || *c == '\\')
                tsw_bytes_puts(glob, "\\");
            tsw_bytes_append(glob, c, 1);
        }
        if (copy == 0)
            tsw_bytes_append(glob, "", 1);
    }
    tsw_bytes_puts(glob, "(*");
    return tsw_bytes_status(glob);
}

static tsw_status match_frames(void *context, size_t begin, size_t end) {
    folding *f = context;
    const tsw_heap_frames *frames = &f->model->trace.heap_frames;
    const char *with_parameters = f->glob.data + (f->glob.size - 1) / 2;
    for (size_t i = begin; i < end; i++) {
        const char *name = tsw_model_text(f->model, frames->function[i]);
        if (frames->kind[i] == TSW_FRAME_CODE &&
            (fnmatch(f->glob.data, name, 0) == 0 || fnmatch(with_parameters, name, 0) == 0)) {
            f->is_wrapper[i] = true;
            f->matched = true;
        }
    }
    return TSW_OK;
}

/* A node of the merged tree. A parent comes before its children, and 0 is the root. */
typedef struct {
    int32_t parent;
    int32_t frame;
    int64_t bytes;
    uint32_t size;  /* of its subtree */
    uint32_t taken; /* by its children so far */
    uint32_t place; /* within its parent's subtree, then within the tree */
    uint16_t depth;
} merged_node;

typedef struct {
    TSW_VEC(merged_node) nodes;
    TSW_VEC(int32_t) path; /* the node of each open entry */
    tsw_map children;
} merged_tree;

static void merged_tree_release(merged_tree *tree) {
    tsw_free(tree->nodes.items);
    tsw_free(tree->path.items);
    tsw_map_release(&tree->children);
}

/* "in 3 places" twice is not "in 3 places", so such entries are never merged. */
static tsw_status find_child(merged_tree *tree, int32_t parent, int32_t frame, bool merge,
                             int32_t *child) {
    const uint64_t key = (uint64_t)parent << 32 | (uint32_t)frame;
    *child = merge ? (int32_t)tsw_map_get(&tree->children, key) : -1;
    if (*child >= 0)
        return TSW_OK;
    *child = (int32_t)tree->nodes.count;
    const uint16_t depth = (uint16_t)(tree->nodes.items[parent].depth + 1);
    TSW_TRY(TSW_PUSH(&tree->nodes, (merged_node){parent, frame, .depth = depth}));
    return tsw_map_set(&tree->children, key, *child);
}

static bool is_folded(const folding *f, const merged_node *node) {
    return node->depth == 1 && f->is_wrapper[node->frame];
}

/* A wrapper stays as a leaf of the root, with the bytes that no logged caller accounts for. */
static tsw_status merge_entries(const folding *f, tsw_rows rows, merged_tree *tree) {
    const tsw_trace *trace = &f->model->trace;
    const tsw_heap_entries *entries = &trace->heap_entries;
    TSW_TRY(TSW_PUSH(&tree->nodes,
                     (merged_node){0, entries->frame[rows.begin], entries->bytes[rows.begin]}));
    TSW_TRY(TSW_PUSH(&tree->path, 0));
    for (size_t i = rows.begin + 1; i < rows.end; i++) {
        tree->path.count = entries->depth[i];
        int32_t parent = tree->path.items[tree->path.count - 1];
        merged_node *above = &tree->nodes.items[parent];
        if (is_folded(f, above)) {
            above->bytes = tsw_add(above->bytes, -entries->bytes[i]);
            parent = 0;
        }
        const int32_t frame = entries->frame[i];
        int32_t node;
        TSW_TRY(find_child(tree, parent, frame, trace->heap_frames.kind[frame] != TSW_FRAME_REST,
                           &node));
        tree->nodes.items[node].bytes = tsw_add(tree->nodes.items[node].bytes, entries->bytes[i]);
        TSW_TRY(TSW_PUSH(&tree->path, node));
    }
    return TSW_OK;
}

/* Gives each node its place in preorder, larger siblings first; an emptied wrapper gets size 0. */
static tsw_status place_nodes(const folding *f, merged_node *nodes, size_t count) {
    TSW_OWNED int64_t *keys = tsw_alloc(count, sizeof *keys);
    TSW_OWNED uint32_t *order = tsw_alloc(count, sizeof *order);
    if (!keys || !order)
        return TSW_E_MEMORY;
    nodes[0].size = 1;
    for (size_t i = count - 1; i > 0; i--) {
        nodes[i].bytes = tsw_clamp(nodes[i].bytes, 0, TSW_HEAP_MAX_VALUE);
        nodes[i].size += nodes[i].bytes > 0 || !is_folded(f, &nodes[i]);
        nodes[nodes[i].parent].size += nodes[i].size;
        keys[i] = -nodes[i].bytes;
        order[i] = (uint32_t)i;
    }
    TSW_TRY(tsw_sort_pairs(keys + 1, order + 1, count - 1));
    for (size_t i = 1; i < count; i++) {
        merged_node *node = &nodes[order[i]];
        node->place = 1 + nodes[node->parent].taken;
        nodes[node->parent].taken += node->size;
    }
    for (size_t i = 1; i < count; i++)
        nodes[i].place += nodes[nodes[i].parent].place;
    return TSW_OK;
}

/* A tree never grows, so it is rewritten at the front of its own rows. */
static tsw_status fold_tree(void *context, size_t sample) {
    const folding *f = context;
    const tsw_heap_entries *entries = &f->model->trace.heap_entries;
    const tsw_rows rows = tsw_heap_tree(&f->model->trace, sample);
    f->new_size[sample] = rows.end - rows.begin;
    bool any = false;
    for (size_t i = rows.begin; i < rows.end && !any; i++)
        any = entries->depth[i] == 1 && f->is_wrapper[entries->frame[i]];
    if (!any)
        return TSW_OK;
    TSW_SCOPED(merged_tree) tree = {0};
    TSW_TRY(merge_entries(f, rows, &tree));
    TSW_TRY(place_nodes(f, tree.nodes.items, tree.nodes.count));
    for (size_t i = 0; i < tree.nodes.count; i++) {
        const merged_node *node = &tree.nodes.items[i];
        if (node->size == 0)
            continue;
        entries->depth[rows.begin + node->place] = node->depth;
        entries->frame[rows.begin + node->place] = node->frame;
        entries->bytes[rows.begin + node->place] = node->bytes;
    }
    f->new_size[sample] = tree.nodes.items[0].size;
    return TSW_OK;
}

static tsw_status close_gaps(tsw_heap_entries *entries, const size_t *new_size) {
    TSW_LOCAL_VEC(uint32_t, kept);
    for (size_t i = 0, root = 0; i < entries->rows; i++) {
        if (entries->sample[i] != entries->sample[root])
            root = i;
        if (i - root < new_size[entries->sample[i]])
            TSW_TRY(TSW_PUSH(&kept, (uint32_t)i));
    }
    return tsw_table_take(&entries->table, kept.items, kept.count);
}

static tsw_status record_patterns(const tsw_job *job) {
    const tsw_heap_inputs *inputs = &job->model->trace.heap_inputs;
    TSW_SCOPED(tsw_bytes) text = {0};
    for (size_t i = 0; i < inputs->rows; i++) {
        text.size = 0;
        tsw_bytes_puts(&text, tsw_model_text(job->model, inputs->alloc_fns[i]));
        for (size_t j = 0; j < job->settings->alloc_fn_count; j++)
            tsw_bytes_printf(&text, "%s%s", text.size ? "\n" : "", job->settings->alloc_fns[j]);
        TSW_TRY(tsw_bytes_status(&text));
        TSW_TRY(tsw_intern(job->model->strings, text.data, text.size, &inputs->alloc_fns[i]));
    }
    return TSW_OK;
}

tsw_status tsw_heap_fold(tsw_job *job) {
    static const tsw_fault_kind unmatched = {
        "alloc_fn_unmatched", TSW_NOTE,
        "An --alloc-fn pattern matches no function in any tree; it changed nothing"};
    const tsw_settings *settings = job->settings;
    if (settings->alloc_fn_count == 0)
        return TSW_OK;
    tsw_trace *trace = &job->model->trace;
    TSW_SCOPED(folding) f = {.model = job->model};
    f.is_wrapper = tsw_alloc(trace->heap_frames.rows, sizeof *f.is_wrapper);
    f.new_size = tsw_alloc(trace->heap_samples.rows, sizeof *f.new_size);
    if (!f.is_wrapper || !f.new_size)
        return TSW_E_MEMORY;
    for (size_t i = 0; i < settings->alloc_fn_count; i++) {
        f.matched = false;
        TSW_TRY(make_globs(settings->alloc_fns[i], &f.glob));
        TSW_TRY(tsw_parallel_ranges(trace->heap_frames.rows, 1024, match_frames, &f));
        TSW_TRY(tsw_job_fault(job, &unmatched, "", !f.matched && job->comm->rank == 0, -1));
    }
    TSW_TRY(tsw_parallel_for(trace->heap_samples.rows, fold_tree, &f));
    TSW_TRY(close_gaps(&trace->heap_entries, f.new_size));
    return record_patterns(job);
}
