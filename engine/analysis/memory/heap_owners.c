/* /results/memory_lines for heap profiles. Each byte of a tree has one owner: the innermost frame
 * of its call chain that is the program's own; failing that, the innermost that is no allocator. */
#include "engine/analysis/memory/growth.h"
#include "engine/analysis/memory/heap.h"
#include "kernels/base/map.h"
#include "kernels/base/memory.h"
#include "kernels/base/numbers.h"
#include "kernels/base/parallel.h"

#include <inttypes.h>

/* What is known of a frame. Few frames are ever asked about, so each is filled when first needed.
 */
typedef struct {
    tsw_frame_origin origin;
    int32_t owner; /* its row of `owners`; for an allocator, the row of what has no owner */
} frame_facts;

typedef struct {
    tsw_memory_lines_row row;
    int64_t tree, bytes; /* the latest tree that showed it, from 1, and what it held there */
    tsw_growth growth;
} owner;

typedef struct {
    const tsw_model *model;
    const tsw_heap_process *process;
    tsw_numbering number_of_frame;
    TSW_VEC(frame_facts) frames;
    tsw_map owner_of_line;
    TSW_VEC(owner) owners;
    TSW_VEC(int32_t) shown;     /* the owners that the current tree has touched */
    TSW_VEC(frame_facts) chain; /* by depth, the best owner so far */
    int64_t trees;
} attribution;

static void attribution_release(attribution *a) {
    tsw_numbering_release(&a->number_of_frame);
    tsw_free(a->frames.items);
    tsw_map_release(&a->owner_of_line);
    tsw_free(a->owners.items);
    tsw_free(a->shown.items);
    tsw_free(a->chain.items);
}

static tsw_status learn_frame(attribution *a, size_t frame) {
    const tsw_heap_frames_row code = tsw_heap_frames_get(&a->model->trace.heap_frames, frame);
    const tsw_frame_origin origin = tsw_heap_frame_origin(a->model, frame);
    tsw_memory_lines_row row = {a->process->header.node};
    if (origin != TSW_FRAME_OF_ALLOCATOR) {
        row.name = code.function;
        row.line = code.file;
        if (code.line > 0)
            TSW_TRY(tsw_intern_printf(a->model->strings, &row.line, "%s:%" PRId32,
                                      tsw_model_text(a->model, code.file), code.line));
    }
    int64_t index;
    TSW_TRY(tsw_map_number(&a->owner_of_line, (uint64_t)row.line << 32 | row.name, &index));
    if ((size_t)index == a->owners.count)
        TSW_TRY(TSW_PUSH(&a->owners, (owner){row}));
    return TSW_PUSH(&a->frames, (frame_facts){origin, (int32_t)index});
}

static tsw_status add_bytes(attribution *a, int32_t index, int64_t bytes) {
    owner *o = &a->owners.items[index];
    if (o->tree != a->trees) {
        o->tree = a->trees;
        o->bytes = 0;
        TSW_TRY(TSW_PUSH(&a->shown, index));
    }
    o->bytes = tsw_add(o->bytes, bytes);
    return TSW_OK;
}

/* An entry that is a better owner than those it called takes its bytes over from them. */
static tsw_status attribute_tree(attribution *a, tsw_rows rows) {
    const tsw_heap_entries *entries = &a->model->trace.heap_entries;
    for (size_t i = rows.begin; i < rows.end; i++) {
        const size_t depth = a->chain.count = entries->depth[i];
        uint32_t number;
        TSW_TRY(tsw_number(&a->number_of_frame, (uint64_t)entries->frame[i], &number));
        if (number == a->frames.count)
            TSW_TRY(learn_frame(a, (size_t)entries->frame[i]));
        frame_facts best = a->frames.items[number];
        if (depth == 0) {
            TSW_TRY(add_bytes(a, best.owner, entries->bytes[i]));
        } else if (best.origin > a->chain.items[depth - 1].origin) {
            TSW_TRY(add_bytes(a, a->chain.items[depth - 1].owner, -entries->bytes[i]));
            TSW_TRY(add_bytes(a, best.owner, entries->bytes[i]));
        } else {
            best = a->chain.items[depth - 1];
        }
        TSW_TRY(TSW_PUSH(&a->chain, best));
        while (best.origin == TSW_FRAME_OF_PROGRAM && i + 1 < rows.end &&
               entries->depth[i + 1] > depth)
            i++;
    }
    return TSW_OK;
}

static tsw_status count_tree(attribution *a, int64_t sample) {
    a->trees++;
    a->shown.count = 0;
    TSW_TRY(attribute_tree(a, tsw_heap_tree(&a->model->trace, (size_t)sample)));
    for (size_t i = 0; i < a->shown.count; i++) {
        owner *o = &a->owners.items[a->shown.items[i]];
        if (o->bytes <= 0)
            continue;
        tsw_growth_add(&o->growth, a->trees, o->bytes);
        if (sample == a->process->sites)
            o->row.peak_bytes = o->bytes;
        if (sample == a->process->final_sites)
            o->row.final_bytes = o->bytes;
    }
    return TSW_OK;
}

typedef struct {
    const tsw_model *model;
    const tsw_heap_process *processes;
    tsw_memory_lines *parts; /* by process */
} attributions;

static tsw_status attribute_process(void *context, size_t index) {
    const attributions *all = context;
    const tsw_heap_process *process = &all->processes[index];
    TSW_SCOPED(attribution) a = {.model = all->model, .process = process};
    for (int64_t i = (int64_t)process->samples.begin; i < (int64_t)process->samples.end; i++)
        if (tsw_heap_counts_tree(all->model, process, i))
            TSW_TRY(count_tree(&a, i));
    for (size_t i = 0; i < a.owners.count; i++) {
        const tsw_growth *growth = &a.owners.items[i].growth;
        tsw_memory_lines_row row = a.owners.items[i].row;
        /* What has no owner is mostly what fell below Massif's threshold, which rises with the
         * heap. */
        row.growing = row.name && tsw_growth_is_steady(growth, a.trees);
        if (row.growing)
            row.growth_bytes = tsw_growth_bytes(growth);
        if (row.peak_bytes > 0 || row.final_bytes > 0)
            TSW_TRY(tsw_memory_lines_push(&all->parts[index], row));
    }
    return tsw_table_sort(&all->parts[index].table, all->model->strings);
}

tsw_status tsw_heap_owners(tsw_model *model, const tsw_heap_process *processes, size_t count) {
    TSW_OWNED tsw_memory_lines *parts = tsw_alloc(count, sizeof *parts);
    if (!parts)
        return TSW_E_MEMORY;
    for (size_t i = 0; i < count; i++)
        parts[i] = TSW_EMPTY_TABLE(memory_lines);
    tsw_status status =
        tsw_parallel_for(count, attribute_process, &(attributions){model, processes, parts});
    for (size_t i = 0; i < count; i++) {
        if (status == TSW_OK)
            status = tsw_table_append(&model->results.memory_lines.table, &parts[i].table);
        tsw_table_release(&parts[i].table);
    }
    return status;
}
