/* Packs what ties the items together: the critical path, and Legion's operations. */
#include "engine/link/legion/operation_set.h"
#include "engine/present/report/items.h"
#include "engine/present/report/parts.h"

#include "kernels/base/memory.h"
#include "kernels/base/numbers.h"
#include "kernels/base/sort.h"

enum { ITEMS_PER_STEP = 4, ITEMS_PER_EDGE = 2 }; /* their shares of --max-items */

// clang-format off
#define PATH_STEPS(C)                                                                          \
    C(I64, start_ns, ANY, "ns", "Start")                                                       \
    C(I64, length_ns, ANY, "ns", "Stop minus start")                                           \
    C(I64, count, ANY, "", "Segments merged into it; the rest describes the longest")          \
    C(I32, node, ANY, "", "Where; -1 if nowhere")                                              \
    C(ENUM, category, ANY, "", "Sort of work", TSW_LABELS(tsw_category_labels))                \
    C(TEXT, name, ANY, "", "The work that ran, or that was held up")                           \
    C(TEXT, line, ANY, "", "Its source line or call path")                                     \
    C(ENUM, cause, ANY, "", "Why the time passed", TSW_LABELS(tsw_path_cause_labels))          \
    C(U8, worked, ANY, "", "1 if the work was running, and not held up")                       \
    C(U8, inferred, ANY, "", "1 if the step to the next segment is a guess")                   \
    C(I32, item, ANY, "", "The work among the finest items, or -1")
TSW_PRIVATE_TABLE(path_steps, PATH_STEPS)

#define SHOWN_OPERATIONS(C)                                                                    \
    C(I64, op_id, ANY, "", "Operation id")                                                     \
    C(I64, parent_id, ANY, "", "The task that launched it, or 0")                              \
    C(I64, owner_id, ANY, "", "The launch that it is part of, or 0")                           \
    C(TEXT, kind, ANY, "", "Sort of operation")                                                \
    C(TEXT, name, ANY, "", "For an index launch, its task's name")
TSW_PRIVATE_TABLE(shown_operations, SHOWN_OPERATIONS)
// clang-format on

static int64_t segment_ns(const tsw_critical_path *path, size_t row) {
    return tsw_clamp(path->stop_ns[row], -TSW_TIME_LIMIT, TSW_TIME_LIMIT) -
           tsw_clamp(path->start_ns[row], -TSW_TIME_LIMIT, TSW_TIME_LIMIT);
}

/* Segments join for as long as they are no longer than this together. Any two neighbouring steps
 * are then longer, so there are at most `limit`. Negative if the path is short enough as it is. */
static int64_t step_width(const tsw_critical_path *path, size_t limit) {
    if (path->rows <= limit)
        return -1;
    int64_t total_ns = 0;
    for (size_t i = 0; i < path->rows; i++)
        total_ns = tsw_add(total_ns, segment_ns(path, i));
    return total_ns / tsw_max((int64_t)limit / 2, 1) + 1;
}

tsw_status tsw_report_path(tsw_report *report, const int32_t *item_of_span) {
    const tsw_critical_path *path = &report->model->results.critical_path;
    const tsw_spans *spans = &report->model->trace.spans;
    int64_t width_ns = step_width(path, report->max_items / ITEMS_PER_STEP);
    TSW_LOCAL_TABLE(path_steps, steps);
    for (size_t begin = 0, end = 0; begin < path->rows; begin = end) {
        size_t longest = begin;
        int64_t length_ns = segment_ns(path, begin);
        for (end = begin + 1;
             end < path->rows && tsw_add(length_ns, segment_ns(path, end)) <= width_ns; end++) {
            length_ns = tsw_add(length_ns, segment_ns(path, end));
            if (segment_ns(path, end) > segment_ns(path, longest))
                longest = end;
        }
        tsw_critical_path_row lead = tsw_critical_path_get(path, longest);
        TSW_TRY(tsw_path_steps_push(
            &steps, (tsw_path_steps_row){
                        path->start_ns[begin], length_ns, (int64_t)(end - begin), lead.node,
                        lead.category, lead.name, lead.line, lead.cause, lead.worked, lead.inferred,
                        item_of_span ? tsw_item_of(item_of_span, spans, lead.span) : -1}));
    }
    return tsw_pack_table(&report->pack, &steps.table);
}

/* The operations, then their owners: a point's is a slice, and a slice's is a launch. */
static tsw_status find_operations(tsw_job *job, const int64_t *op_ids, size_t count,
                                  tsw_operation_set *set) {
    const tsw_operations *logged = &job->model->trace.operations;
    for (size_t i = 0; i < count; i++)
        if (op_ids[i] > 0 && (i == 0 || op_ids[i] != op_ids[i - 1]))
            TSW_TRY(tsw_operation_set_add(set, (uint64_t)op_ids[i]));
    for (int hop = 0; hop < 2; hop++) {
        TSW_TRY(tsw_operation_set_fill(set, job, logged));
        for (size_t i = 0, end = set->found.rows; i < end; i++)
            if (set->found.owner_id[i])
                TSW_TRY(tsw_operation_set_add(set, set->found.owner_id[i]));
    }
    return tsw_operation_set_fill(set, job, logged);
}

/* In order of their ids, which the page searches. */
static tsw_status pack_operations(tsw_report *report, const tsw_operations *found) {
    TSW_OWNED int64_t *ids = tsw_alloc(found->rows, sizeof *ids);
    TSW_OWNED uint32_t *rows = tsw_alloc(found->rows, sizeof *rows);
    if (!ids || !rows)
        return TSW_E_MEMORY;
    for (size_t i = 0; i < found->rows; i++) {
        ids[i] = (int64_t)found->op_id[i];
        rows[i] = (uint32_t)i;
    }
    TSW_TRY(tsw_sort_pairs(ids, rows, found->rows));
    TSW_LOCAL_TABLE(shown_operations, shown);
    for (size_t i = 0; i < found->rows; i++) {
        tsw_operations_row row = tsw_operations_get(found, rows[i]);
        TSW_TRY(tsw_shown_operations_push(
            &shown, (tsw_shown_operations_row){ids[i], (int64_t)row.parent_id,
                                               (int64_t)row.owner_id, row.kind, row.name}));
    }
    return tsw_pack_table(&report->pack, &shown.table);
}

static tsw_status pack_dependences(tsw_report *report, const tsw_map *wanted) {
    const tsw_dependences *all = &report->model->trace.dependences;
    TSW_LOCAL_VEC(uint32_t, rows);
    for (size_t i = 0; i < all->rows && rows.count < report->max_items / ITEMS_PER_EDGE; i++)
        if (tsw_map_get(wanted, all->target[i]) >= 0 || tsw_map_get(wanted, all->source[i]) >= 0)
            TSW_TRY(TSW_PUSH(&rows, (uint32_t)i));
    return tsw_pack_rows(&report->pack, "dependences", &all->table, rows.items, rows.count);
}

tsw_status tsw_report_operations(tsw_report *report, const int64_t *op_ids, size_t count) {
    TSW_SCOPED(tsw_operation_set) set = TSW_EMPTY_OPERATION_SET;
    TSW_TRY(find_operations(report->job, op_ids, count, &set));
    TSW_TRY(pack_operations(report, &set.found));
    return pack_dependences(report, &set.row_of);
}
