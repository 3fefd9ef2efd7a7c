/* Totals by function and by source line over each process's trees, and the lines that grow. */
#include "engine/analysis/memory/heap.h"

#include "engine/analysis/memory/growth.h"
#include "kernels/base/map.h"
#include "kernels/base/memory.h"
#include "kernels/base/numbers.h"
#include "kernels/base/parallel.h"
#include "kernels/base/sort.h"

#include <string.h>

// clang-format off
#define GROUP_COLUMNS(C) \
    C(TEXT, file, KEY, "", "") C(I32, line, KEY, "", "") C(TEXT, function, KEY, "", "")
TSW_PRIVATE_TABLE(heap_groups, GROUP_COLUMNS)
// clang-format on

/* The frames that count as one function, or as one line. Groups are in the order of their keys. */
typedef struct {
    tsw_heap_groups groups;
    int32_t *of_frame;
} grouping;

typedef struct {
    tsw_heap_functions functions;
    tsw_heap_lines lines;
    tsw_heap_growth growth;
} process_rows;

typedef struct {
    tsw_model *model;
    const tsw_heap_process *processes;
    size_t count;
    grouping by[2]; /* function, line */
    process_rows *rows;
} totalling;

static void totalling_release(totalling *t) {
    for (size_t i = 0; i < TSW_COUNT(t->by); i++) {
        tsw_table_release(&t->by[i].groups.table);
        tsw_free(t->by[i].of_frame);
    }
    for (size_t i = 0; t->rows && i < t->count; i++) {
        tsw_table_release(&t->rows[i].functions.table);
        tsw_table_release(&t->rows[i].lines.table);
        tsw_table_release(&t->rows[i].growth.table);
    }
    tsw_free(t->rows);
}

static tsw_status group_frames(void *context, size_t by_line) {
    totalling *t = context;
    const tsw_heap_frames *frames = &t->model->trace.heap_frames;
    grouping *by = &t->by[by_line];
    by->groups = TSW_EMPTY_TABLE(heap_groups);
    by->of_frame = tsw_alloc(frames->rows, sizeof *by->of_frame);
    if (!by->of_frame)
        return TSW_E_MEMORY;
    TSW_TRY(tsw_table_resize(&by->groups.table, frames->rows));
    for (size_t i = 0; i < frames->rows; i++) {
        by->groups.function[i] = by_line && frames->line[i] ? 0 : frames->function[i];
        if (by_line) {
            by->groups.file[i] = frames->file[i];
            by->groups.line[i] = frames->line[i];
        } else if (frames->file[i] &&
                   strcmp(tsw_model_text(t->model, frames->function[i]), "???") == 0) {
            TSW_TRY(tsw_intern_printf(t->model->strings, &by->groups.function[i], "??? (in %s)",
                                      tsw_model_text(t->model, frames->file[i])));
        }
    }
    return tsw_table_reduce(&by->groups.table, t->model->strings, by->of_frame);
}

/* One group in one process. */
typedef struct {
    int32_t frame;             /* the first one met */
    uint32_t entry;            /* one more than its latest outermost entry */
    uint16_t depth;            /* of that entry */
    int64_t tree;              /* the last tree that showed it, counting from 1 */
    int64_t bytes, self_bytes; /* in that tree */
    tsw_growth growth;
    bool growing, explained; /* explained: it calls a line that grows */
    tsw_heap_functions_row totals;
} history;

typedef struct {
    const tsw_model *model;
    const tsw_heap_process *process;
    const grouping *by;
    int64_t trees;
    tsw_map history_of_group;
    int32_t
        *history_of_frame; /* one more than it, once known; NULL if that would be mostly unused */
    TSW_VEC(history) histories;
    TSW_VEC(int32_t) shown; /* the histories that the current tree has touched */
} counter;

static void counter_release(counter *c) {
    tsw_map_release(&c->history_of_group);
    tsw_free(c->history_of_frame);
    tsw_free(c->histories.items);
    tsw_free(c->shown.items);
}

static inline bool counts(const tsw_trace *trace, size_t entry) {
    const tsw_heap_entries *entries = &trace->heap_entries;
    return entries->bytes[entry] > 0 && entries->depth[entry] > 0 &&
           trace->heap_frames.kind[entries->frame[entry]] == TSW_FRAME_CODE;
}

static tsw_status find_history(counter *c, int32_t frame, int64_t *index) {
    TSW_TRY(tsw_map_number(&c->history_of_group, (uint64_t)c->by->of_frame[frame], index));
    if (c->history_of_frame)
        c->history_of_frame[frame] = (int32_t)*index + 1;
    if ((size_t)*index < c->histories.count)
        return TSW_OK;
    return TSW_PUSH(&c->histories, (history){.frame = frame});
}

/* path[d] is one more than the entry's ancestor of depth d. */
static tsw_status count_entry(counter *c, size_t entry, const uint32_t *path) {
    const tsw_heap_entries *entries = &c->model->trace.heap_entries;
    const int32_t frame = entries->frame[entry];
    int64_t index = c->history_of_frame ? c->history_of_frame[frame] - 1 : -1;
    if (index < 0)
        TSW_TRY(find_history(c, frame, &index));
    history *group = &c->histories.items[index];
    if (group->tree != c->trees) {
        group->tree = c->trees;
        group->bytes = group->self_bytes = 0;
        TSW_TRY(TSW_PUSH(&c->shown, (int32_t)index));
    }
    if (group->depth < entries->depth[entry] && path[group->depth] == group->entry)
        return TSW_OK; /* recursion counts once */
    group->entry = (uint32_t)entry + 1;
    group->depth = entries->depth[entry];
    group->bytes = tsw_add(group->bytes, entries->bytes[entry]);
    if (entries->depth[entry] == 1)
        group->self_bytes = tsw_add(group->self_bytes, entries->bytes[entry]);
    return TSW_OK;
}

static bool is_xtree(const tsw_heap_process *process) {
    return process->header.measure == TSW_MEASURE_XTREE;
}

static void close_tree(const counter *c, history *group, int64_t sample) {
    tsw_heap_functions_row *totals = &group->totals;
    tsw_growth_add(&group->growth, c->trees, group->bytes);
    if (sample == c->process->final_sites) {
        totals->final_bytes = group->bytes;
        totals->final_self_bytes = group->self_bytes;
    }
    if (sample == c->process->sites) {
        totals->peak_bytes = group->bytes;
        totals->peak_self_bytes = group->self_bytes;
    } else if (is_xtree(c->process)) {
        return; /* different metrics do not add up */
    }
    totals->total_bytes = tsw_add(totals->total_bytes, group->bytes);
    totals->total_self_bytes = tsw_add(totals->total_self_bytes, group->self_bytes);
    totals->max_bytes = tsw_max(totals->max_bytes, group->bytes);
}

static tsw_status count_tree(counter *c, int64_t sample) {
    const tsw_trace *trace = &c->model->trace;
    const tsw_rows rows = tsw_heap_tree(trace, (size_t)sample);
    c->trees++;
    c->shown.count = 0;
    uint32_t path[TSW_HEAP_MAX_DEPTH + 1];
    for (size_t i = rows.begin; i < rows.end; i++) {
        path[trace->heap_entries.depth[i]] = (uint32_t)i + 1;
        if (counts(trace, i))
            TSW_TRY(count_entry(c, i, path));
    }
    for (size_t i = 0; i < c->shown.count; i++)
        close_tree(c, &c->histories.items[c->shown.items[i]], sample);
    return TSW_OK;
}

/* The callers of a growing line grow with it, so only the innermost one of a chain is reported. */
static void mark_growth(counter *c) {
    const tsw_trace *trace = &c->model->trace;
    const tsw_heap_entries *entries = &trace->heap_entries;
    const tsw_rows rows = tsw_heap_tree(trace, (size_t)c->process->final_sites);
    int growing_depth = TSW_HEAP_MAX_DEPTH;
    for (size_t i = rows.begin; i < rows.end; i++) {
        const bool calls_growing = entries->depth[i] > growing_depth;
        if (!calls_growing)
            growing_depth = TSW_HEAP_MAX_DEPTH;
        if (!counts(trace, i))
            continue;
        const uint64_t key = (uint64_t)c->by->of_frame[entries->frame[i]];
        history *group = &c->histories.items[tsw_map_get(&c->history_of_group, key)];
        group->explained |= calls_growing;
        if (!calls_growing && tsw_growth_is_steady(&group->growth, c->trees)) {
            group->growing = true;
            growing_depth = entries->depth[i];
        }
    }
}

static tsw_status add_function(const counter *c, const history *group, process_rows *rows) {
    tsw_heap_functions_row row = group->totals;
    row.node = c->process->header.node;
    row.input = c->process->header.input;
    row.function = c->by->groups.function[c->by->of_frame[group->frame]];
    return tsw_heap_functions_push(&rows->functions, row);
}

#define AS_COPY(type, name, ...) .name = from->name,

static tsw_status add_line(const counter *c, const history *group, process_rows *rows) {
    const tsw_heap_frames_row frame =
        tsw_heap_frames_get(&c->model->trace.heap_frames, (size_t)group->frame);
    const tsw_heap_inputs_row *owner = &c->process->header;
    const tsw_heap_functions_row *from = &group->totals;
    TSW_TRY(tsw_heap_lines_push(
        &rows->lines, (tsw_heap_lines_row){owner->node, owner->input, frame.file, frame.line,
                                           frame.function, TSW_HEAP_TOTAL_COLUMNS(AS_COPY)}));
    if (!group->growing || (group->explained && group->self_bytes == 0))
        return TSW_OK;
    return tsw_heap_growth_push(
        &rows->growth,
        (tsw_heap_growth_row){owner->node, owner->input, frame.file, frame.line, frame.function,
                              .first_bytes = group->growth.first_bytes, .final_bytes = group->bytes,
                              .steps = c->trees - group->growth.first_sample,
                              .rises = group->growth.rises});
}

static tsw_status add_rows(const counter *c, bool by_line, process_rows *rows) {
    TSW_OWNED int64_t *keys = tsw_alloc(c->histories.count, sizeof *keys);
    TSW_OWNED uint32_t *order = tsw_alloc(c->histories.count, sizeof *order);
    if (!keys || !order)
        return TSW_E_MEMORY;
    for (size_t i = 0; i < c->histories.count; i++) {
        keys[i] = c->by->of_frame[c->histories.items[i].frame];
        order[i] = (uint32_t)i;
    }
    TSW_TRY(tsw_sort_pairs(keys, order, c->histories.count));
    for (size_t i = 0; i < c->histories.count; i++)
        TSW_TRY((by_line ? add_line : add_function)(c, &c->histories.items[order[i]], rows));
    return TSW_OK;
}

static tsw_status total_process(void *context, size_t task) {
    const totalling *t = context;
    const bool by_line = task % 2;
    const tsw_heap_process *process = &t->processes[task / 2];
    TSW_SCOPED(counter) c = {.model = t->model, .process = process, .by = &t->by[by_line]};
    const tsw_trace *trace = &t->model->trace;
    const size_t entries = tsw_heap_tree(trace, process->samples.end - 1).end -
                           tsw_heap_tree(trace, process->samples.begin).begin;
    if (trace->heap_frames.rows <= entries) {
        c.history_of_frame = tsw_alloc(trace->heap_frames.rows, sizeof *c.history_of_frame);
        if (!c.history_of_frame)
            return TSW_E_MEMORY;
    }
    for (int64_t i = (int64_t)process->samples.begin; i < (int64_t)process->samples.end; i++)
        if (tsw_heap_counts_tree(t->model, process, i))
            TSW_TRY(count_tree(&c, i));
    if (by_line && c.histories.items && !is_xtree(process))
        mark_growth(&c);
    return add_rows(&c, by_line, &t->rows[task / 2]);
}

static tsw_status join_rows(const totalling *t) {
    tsw_results *results = &t->model->results;
    TSW_OWNED tsw_table **parts = tsw_alloc(3 * t->count, sizeof(tsw_table *));
    if (!parts)
        return TSW_E_MEMORY;
    for (size_t i = 0; i < t->count; i++) {
        parts[i] = &t->rows[i].functions.table;
        parts[t->count + i] = &t->rows[i].lines.table;
        parts[2 * t->count + i] = &t->rows[i].growth.table;
    }
    TSW_TRY(tsw_table_concat(&results->heap_functions.table, parts, t->count));
    TSW_TRY(tsw_table_concat(&results->heap_lines.table, parts + t->count, t->count));
    return tsw_table_concat(&results->heap_growth.table, parts + 2 * t->count, t->count);
}

tsw_status tsw_heap_totals(tsw_model *model, const tsw_heap_process *processes, size_t count) {
    TSW_SCOPED(totalling) t = {.model = model, .processes = processes, .count = count};
    t.rows = tsw_alloc(count, sizeof *t.rows);
    if (!t.rows)
        return TSW_E_MEMORY;
    for (size_t i = 0; i < count; i++)
        t.rows[i] = (process_rows){TSW_EMPTY_TABLE(heap_functions), TSW_EMPTY_TABLE(heap_lines),
                                   TSW_EMPTY_TABLE(heap_growth)};
    TSW_TRY(tsw_parallel_for(2, group_frames, &t));
    TSW_TRY(tsw_parallel_for(2 * count, total_process, &t));
    return join_rows(&t);
}
