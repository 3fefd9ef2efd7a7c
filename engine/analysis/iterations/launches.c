/* The sequence of a task's launches. Operations are numbered as they are issued, which gives the
 * order. A launch stands for all its points, and ends with the last work that it led to. Its
 * points may be in any node's log, so rank 0 puts it together. */
#include "engine/analysis/iterations/steps.h"
#include "kernels/base/numbers.h"
#include "kernels/base/parallel.h"
#include "kernels/base/sort.h"
#include "kernels/table/exchange.h"
#include "kernels/table/range_tables.h"

// clang-format off
#define OPERATION_WORK(C)                                                                      \
    C(U64, op_id, ANY, "", "The operation")                                                    \
    C(I64, start_ns, ANY, "ns", "Start of its task or kernel")                                 \
    C(I64, stop_ns, ANY, "ns", "Stop")                                                         \
    C(I32, kind, ANY, "", "The row of kinds")                                                  \
    C(TEXT, line, ANY, "", "The line that launched it")
TSW_PRIVATE_TABLE(operation_work, OPERATION_WORK)

#define OPERATION_LINKS(C)                                                                     \
    C(U64, op_id, ANY, "", "The operation")                                                    \
    C(U64, parent_id, ANY, "", "As in operations")                                             \
    C(U64, owner_id, ANY, "", "As in operations")
TSW_PRIVATE_TABLE(operation_links, OPERATION_LINKS)
// clang-format on

/* Slices and tasks nest a few deep. A damaged log may make a circle of them. */
enum { MOST_LEVELS = 16 };

typedef struct {
    uint64_t op_id, parent_id, owner_id;
    int64_t start_ns, stop_ns;
    int32_t kind; /* of its first task */
    tsw_text line;
    bool has_work;
} operation;

/* The launches of one task, as a range of `launches`. */
typedef struct {
    size_t begin, end;
    int64_t time_ns;
} task_launches;

typedef struct {
    TSW_VEC(operation) operations;
    /* Legion counts operations up from 0, so nearly all are found by the array. */
    uint32_t *row_plus_one;
    size_t low_ids;
    tsw_map row_of_high_id;
    TSW_VEC(uint32_t) launches; /* the operations with work, by parent and then as issued */
    TSW_VEC(task_launches) tasks;
} launch_tree;

static void launch_tree_release(launch_tree *tree) {
    tsw_free(tree->operations.items);
    tsw_free(tree->row_plus_one);
    tsw_map_release(&tree->row_of_high_id);
    tsw_free(tree->launches.items);
    tsw_free(tree->tasks.items);
}

static tsw_status list_work(const void *context, size_t begin, size_t end, void *part) {
    const tsw_lines *lines = context;
    const tsw_trace *trace = &lines->model->trace;
    for (size_t span = begin; span < end; span++) {
        const int32_t kind = trace->spans.kind[span];
        const uint8_t category = trace->kinds.category[kind];
        if ((category != TSW_TASK && category != TSW_GPU_KERNEL) ||
            trace->launches.flags[span] & TSW_FLAG_IMPLICIT)
            continue;
        const uint64_t op_id = trace->launches.op_id[span];
        TSW_TRY(tsw_operation_work_push(
            part,
            (tsw_operation_work_row){op_id, trace->spans.start_ns[span], trace->spans.stop_ns[span],
                                     kind, tsw_line_of_operation(lines, op_id)}));
    }
    return TSW_OK;
}

/* The row in `operations`, or -1. */
static int64_t row_of(const launch_tree *tree, uint64_t op_id) {
    if (op_id < tree->low_ids)
        return (int64_t)tree->row_plus_one[op_id] - 1;
    return tsw_map_get(&tree->row_of_high_id, op_id);
}

static tsw_status find_operation(launch_tree *tree, uint64_t op_id, operation **found) {
    int64_t row = row_of(tree, op_id);
    TSW_TRY(TSW_RESERVE(&tree->operations, 1));
    if (row < 0) {
        row = (int64_t)tree->operations.count++;
        tree->operations.items[row] = (operation){.op_id = op_id};
        if (op_id < tree->low_ids)
            tree->row_plus_one[op_id] = (uint32_t)row + 1;
        else
            TSW_TRY(tsw_map_set(&tree->row_of_high_id, op_id, row));
    }
    *found = &tree->operations.items[row];
    return TSW_OK;
}

/* Several nodes may each log a part of what is known of an operation. */
static tsw_status add_links(launch_tree *tree, const tsw_operation_links *links) {
    tree->row_plus_one = tsw_alloc(2 * links->rows, sizeof *tree->row_plus_one);
    if (!tree->row_plus_one)
        return TSW_E_MEMORY;
    tree->low_ids = 2 * links->rows;
    TSW_TRY(TSW_RESERVE(&tree->operations, links->rows));
    for (size_t row = 0; row < links->rows; row++) {
        operation *op;
        TSW_TRY(find_operation(tree, links->op_id[row], &op));
        if (links->parent_id[row] > op->parent_id)
            op->parent_id = links->parent_id[row];
        if (links->owner_id[row] > op->owner_id)
            op->owner_id = links->owner_id[row];
    }
    return TSW_OK;
}

/* The launch that a point or a slice is part of. */
static operation *launch_of(const launch_tree *tree, operation *op) {
    for (int level = 0; level < MOST_LEVELS && op->owner_id != 0; level++) {
        const int64_t owner = row_of(tree, op->owner_id);
        if (owner < 0)
            break;
        op = &tree->operations.items[owner];
    }
    return op;
}

typedef struct {
    const launch_tree *tree;
    const uint64_t *op_ids;
    int64_t *launch_rows; /* -1 for an operation that has no row yet */
} launch_search;

static tsw_status find_launches(void *context, size_t begin, size_t end) {
    const launch_search *search = context;
    operation *operations = search->tree->operations.items;
    for (size_t i = begin; i < end; i++) {
        const int64_t row = row_of(search->tree, search->op_ids[i]);
        search->launch_rows[i] =
            row < 0 ? -1 : launch_of(search->tree, &operations[row]) - operations;
    }
    return TSW_OK;
}

/* The way from a point to its launch is a chain of cache misses, so threads share that part. */
static tsw_status add_work(launch_tree *tree, const tsw_operation_work *work) {
    enum { TASKS_PER_RANGE = 4096 }; /* each takes far longer than the items that TSW_GRAIN suits */
    TSW_OWNED int64_t *launch_rows = tsw_realloc(NULL, work->rows, sizeof *launch_rows);
    if (!launch_rows)
        return TSW_E_MEMORY;
    TSW_TRY(tsw_parallel_ranges(work->rows, TASKS_PER_RANGE, find_launches,
                                &(launch_search){tree, work->op_id, launch_rows}));
    for (size_t i = 0; i < work->rows; i++) {
        const tsw_operation_work_row row = tsw_operation_work_get(work, i);
        operation *launch;
        if (launch_rows[i] < 0)
            TSW_TRY(find_operation(tree, row.op_id, &launch));
        else
            launch = &tree->operations.items[launch_rows[i]];
        if (!launch->has_work) {
            TSW_TRY(TSW_PUSH(&tree->launches, (uint32_t)(launch - tree->operations.items)));
            launch->has_work = true;
            launch->start_ns = launch->stop_ns = row.start_ns;
            launch->kind = row.kind;
        }
        launch->line = launch->line ? launch->line : row.line;
        launch->start_ns = tsw_min(launch->start_ns, row.start_ns);
        launch->stop_ns = tsw_max(launch->stop_ns, row.stop_ns);
    }
    return TSW_OK;
}

/* A task may return before the work that it launched has run. */
static void extend_to_children(const launch_tree *tree) {
    for (size_t i = 0; i < tree->launches.count; i++) {
        const operation *child = &tree->operations.items[tree->launches.items[i]];
        for (int level = 0; level < MOST_LEVELS && child->parent_id != 0; level++) {
            const int64_t row = row_of(tree, child->parent_id);
            operation *parent = row < 0 ? NULL : launch_of(tree, &tree->operations.items[row]);
            if (!parent || !parent->has_work || parent->stop_ns >= child->stop_ns)
                break;
            parent->stop_ns = child->stop_ns;
            child = parent;
        }
    }
}

static tsw_status sort_launches(launch_tree *tree) {
    const operation *operations = tree->operations.items;
    uint32_t *launches = tree->launches.items;
    TSW_OWNED int64_t *keys = tsw_realloc(NULL, tree->launches.count, sizeof *keys);
    if (!keys)
        return TSW_E_MEMORY;
    for (size_t i = 0; i < tree->launches.count; i++)
        keys[i] = (int64_t)operations[launches[i]].op_id;
    TSW_TRY(tsw_sort_pairs(keys, launches, tree->launches.count));
    for (size_t i = 0; i < tree->launches.count; i++)
        keys[i] = (int64_t)operations[launches[i]].parent_id;
    TSW_TRY(tsw_sort_pairs(keys, launches, tree->launches.count));
    for (size_t begin = 0, end = 0; begin < tree->launches.count; begin = end) {
        int64_t start_ns = INT64_MAX, stop_ns = INT64_MIN;
        for (; end < tree->launches.count && keys[end] == keys[begin]; end++) {
            start_ns = tsw_min(start_ns, operations[launches[end]].start_ns);
            stop_ns = tsw_max(stop_ns, operations[launches[end]].stop_ns);
        }
        TSW_TRY(TSW_PUSH(&tree->tasks, (task_launches){begin, end, stop_ns - start_ns}));
    }
    return TSW_OK;
}

/* The task whose launches cover the most time, and which has enough of them; NULL if none is left.
 * Of the shards of a replicated task, that is the one which the others wait for. */
static task_launches *longest_task(const launch_tree *tree) {
    task_launches *longest = NULL;
    for (task_launches *task = tree->tasks.items;
         task && task < tree->tasks.items + tree->tasks.count; task++)
        if (task->end - task->begin >= TSW_LEAST_ITERATIONS &&
            (!longest || task->time_ns > longest->time_ns))
            longest = task;
    return longest;
}

static tsw_status search_tasks(const tsw_job *job, launch_tree *tree, tsw_steps *steps) {
    const tsw_kinds *kinds = &job->model->trace.kinds;
    for (size_t attempt = 0; attempt < TSW_SEQUENCES_TRIED; attempt++) {
        task_launches *task = longest_task(tree);
        if (!task || !tsw_loop_is_better(task->time_ns, tsw_steps_ns(steps)))
            break;
        TSW_SCOPED(tsw_sequence) sequence = {.deferred = true};
        for (; task->begin < task->end; task->begin++) {
            const operation *op = &tree->operations.items[tree->launches.items[task->begin]];
            TSW_TRY(tsw_sequence_add(&sequence, (tsw_symbol){kinds->name[op->kind], op->line, true},
                                     op->start_ns, op->stop_ns));
        }
        TSW_SCOPED(tsw_steps) found = {0};
        TSW_TRY(tsw_steps_of_sequence(job, &sequence, &found));
        if (tsw_loop_is_better(tsw_steps_ns(&found), tsw_steps_ns(steps)))
            tsw_steps_swap(steps, &found);
    }
    return TSW_OK;
}

static tsw_status gather_links(tsw_job *job, launch_tree *tree) {
    const tsw_operations *operations = &job->model->trace.operations;
    TSW_LOCAL_TABLE(operation_links, links);
    TSW_TRY(tsw_table_reserve(&links.table, operations->rows));
    for (size_t row = 0; row < operations->rows; row++)
        TSW_TRY(tsw_operation_links_push(
            &links, (tsw_operation_links_row){operations->op_id[row], operations->parent_id[row],
                                              operations->owner_id[row]}));
    TSW_TRY(tsw_table_gather(&links.table, job->model->strings, job->comm));
    return add_links(tree, &links);
}

tsw_status tsw_steps_of_launches(tsw_job *job, const tsw_lines *lines, tsw_steps *steps) {
    TSW_SCOPED(launch_tree) tree = {0};
    TSW_TRY(gather_links(job, &tree));
    TSW_LOCAL_TABLE(operation_work, work);
    TSW_TRY(tsw_table_fill_ranges(&work.table, job->model->trace.launches.rows, list_work, lines));
    TSW_TRY(tsw_table_gather(&work.table, job->model->strings, job->comm));
    TSW_TRY(add_work(&tree, &work));
    extend_to_children(&tree);
    TSW_TRY(sort_launches(&tree));
    return search_tasks(job, &tree, steps);
}
