/* The tasks that a cut log shows as launched and never ended. An operation is logged when it is
 * made, but its span only when it ends. An index launch is cut into slices and those into points,
 * which are the tasks. The log names a launch and its slices, and gives a point's slice, once they
 * are mapped. */
#include "engine/analysis/findings/evidence.h"
#include "engine/link/legion/operation_set.h"
#include "kernels/base/memory.h"
#include "kernels/base/sort.h"
#include "kernels/table/exchange.h"

// clang-format off
#define LOST_TASKS(C)                                                                          \
    C(U64, op_id, KEY, "", "The task")                                                         \
    C(U64, slice_id, MAX, "", "The slice that it is a point of, or else op_id")                \
    C(U64, launch_id, MAX, "", "The launch that it is part of, or else op_id")                 \
    C(TEXT, name, ANY, "", "Empty if the log does not say")                                    \
    C(TEXT, line, ANY, "", "The source line that launched it")
TSW_PRIVATE_TABLE(lost_tasks, LOST_TASKS)
// clang-format on

/* Gives a name to each of this rank's task operations that ran, on whichever rank. */
static tsw_status find_ended(tsw_job *job, tsw_text task_kind, tsw_operation_set *ended) {
    const tsw_trace *trace = &job->model->trace;
    TSW_LOCAL_TABLE(operations, ran);
    for (size_t row = 0; row < trace->operations.rows; row++)
        if (trace->operations.kind[row] == task_kind)
            TSW_TRY(tsw_operation_set_add(ended, trace->operations.op_id[row]));
    for (size_t span = 0; span < trace->launches.rows; span++)
        if (trace->kinds.category[trace->spans.kind[span]] == TSW_TASK)
            TSW_TRY(tsw_operations_push(
                &ran, (tsw_operations_row){trace->launches.op_id[span], .name = task_kind}));
    return tsw_operation_set_fill(ended, job, &ran);
}

static tsw_status find_owners(tsw_job *job, const tsw_operations *tasks,
                              tsw_operation_set *owners) {
    for (size_t row = 0; row < tasks->rows; row++)
        if (tasks->owner_id[row])
            TSW_TRY(tsw_operation_set_add(owners, tasks->owner_id[row]));
    return tsw_operation_set_fill(owners, job, &job->model->trace.operations);
}

static tsw_status list_lost(tsw_job *job, const tsw_lines *lines, tsw_lost_tasks *lost) {
    const tsw_operations *operations = &job->model->trace.operations;
    tsw_text task_kind;
    TSW_TRY(tsw_intern_string(job->model->strings, "Task", &task_kind));
    TSW_SCOPED(tsw_operation_set) ended = TSW_EMPTY_OPERATION_SET;
    TSW_SCOPED(tsw_operation_set) owners = TSW_EMPTY_OPERATION_SET;
    TSW_LOCAL_TABLE(operations, open);
    TSW_TRY(find_ended(job, task_kind, &ended));
    for (size_t row = 0; row < operations->rows; row++)
        if (operations->kind[row] == task_kind && !operations->name[row] &&
            !tsw_operation_set_get(&ended, operations->op_id[row]).name)
            TSW_TRY(tsw_operations_push(&open, tsw_operations_get(operations, row)));
    TSW_TRY(find_owners(job, &open, &owners));
    for (size_t row = 0; row < open.rows; row++) {
        const tsw_operations_row op = tsw_operations_get(&open, row);
        const tsw_operations_row slice = tsw_operation_set_get(&owners, op.owner_id);
        const tsw_text line = tsw_line_of_provenance(lines, op.provenance);
        if (!op.owner_id)
            TSW_TRY(tsw_lost_tasks_push(
                lost, (tsw_lost_tasks_row){op.op_id, op.op_id, op.op_id, 0, line}));
        else if (slice.owner_id) /* otherwise it is a slice itself */
            TSW_TRY(
                tsw_lost_tasks_push(lost, (tsw_lost_tasks_row){op.op_id, op.owner_id,
                                                               slice.owner_id, slice.name, line}));
    }
    return tsw_table_unify(&lost->table, job->model->strings, job->comm, NULL);
}

/* What all ranks know of some operations. */
typedef struct {
    tsw_map index_of;
    int64_t *first_ns;   /* the first runtime work on its behalf */
    int64_t *has_child;  /* 1 if it launched others, and so had begun */
    int64_t *has_slices; /* 1 if it is an index launch, whose points stand for it */
} sightings;

static void sightings_release(sightings *s) {
    tsw_map_release(&s->index_of);
    tsw_free(s->first_ns);
    tsw_free(s->has_child);
    tsw_free(s->has_slices);
}

static void mark(const sightings *s, int64_t *flags, uint64_t op_id) {
    const int64_t index = tsw_map_get(&s->index_of, op_id);
    if (index >= 0)
        flags[index] = 1;
}

static tsw_status find_sightings(tsw_job *job, const tsw_lost_tasks *lost, sightings *s) {
    const tsw_trace *trace = &job->model->trace;
    int64_t index;
    for (size_t row = 0; row < lost->rows; row++) {
        TSW_TRY(tsw_map_number(&s->index_of, lost->op_id[row], &index));
        TSW_TRY(tsw_map_number(&s->index_of, lost->slice_id[row], &index));
        TSW_TRY(tsw_map_number(&s->index_of, lost->launch_id[row], &index));
    }
    const size_t count = s->index_of.count;
    s->first_ns = tsw_alloc(count, sizeof *s->first_ns);
    s->has_child = tsw_alloc(count, sizeof *s->has_child);
    s->has_slices = tsw_alloc(count, sizeof *s->has_slices);
    if (!s->first_ns || !s->has_child || !s->has_slices)
        return TSW_E_MEMORY;
    for (size_t i = 0; i < count; i++)
        s->first_ns[i] = INT64_MAX;
    for (size_t span = 0; span < trace->launches.rows; span++) {
        index = tsw_map_get(&s->index_of, trace->launches.op_id[span]);
        if (index >= 0)
            s->first_ns[index] = tsw_min(s->first_ns[index], trace->launches.create_ns[span]);
    }
    for (size_t row = 0; row < trace->operations.rows; row++) {
        mark(s, s->has_child, trace->operations.parent_id[row]);
        mark(s, s->has_slices, trace->operations.owner_id[row]);
    }
    TSW_TRY(tsw_comm_reduce(job->comm, TSW_REDUCE_MIN, s->first_ns, count));
    TSW_TRY(tsw_comm_reduce(job->comm, TSW_REDUCE_MAX, s->has_child, count));
    return tsw_comm_reduce(job->comm, TSW_REDUCE_MAX, s->has_slices, count);
}

static tsw_status add_task(tsw_model *model, const sightings *s, tsw_lost_tasks_row task) {
    const tsw_nodes *nodes = &model->trace.nodes;
    const int64_t own = tsw_map_get(&s->index_of, task.op_id);
    /* Node n of N numbers its operations n, n + N, n + 2N and so on. */
    const int32_t node =
        (int32_t)(task.op_id % ((uint64_t)tsw_max(nodes->node[nodes->rows - 1], 0) + 1));
    const size_t row = tsw_lower_bound32(nodes->node, nodes->rows, node);
    if (s->has_slices[own] || (row < nodes->rows && nodes->complete[row]))
        return TSW_OK;
    int64_t since_ns = row < nodes->rows ? nodes->known_until_ns[row] : model->stop_ns;
    const uint64_t ids[] = {task.op_id, task.slice_id, task.launch_id};
    for (size_t i = 0; i < TSW_COUNT(ids); i++)
        since_ns = tsw_min(since_ns, s->first_ns[tsw_map_get(&s->index_of, ids[i])]);
    return tsw_unfinished_push(&model->results.unfinished,
                               (tsw_unfinished_row){node,
                                                    s->has_child[own] ? TSW_ENTERED : TSW_LAUNCHED,
                                                    task.name, task.line, -1, since_ns, 1});
}

tsw_status tsw_find_unfinished_tasks(tsw_job *job, const tsw_lines *lines) {
    TSW_LOCAL_TABLE(lost_tasks, lost);
    TSW_SCOPED(sightings) seen = {0};
    TSW_TRY(list_lost(job, lines, &lost));
    TSW_TRY(find_sightings(job, &lost, &seen));
    for (size_t row = 0; row < lost.rows && job->comm->rank == 0; row++)
        TSW_TRY(add_task(job->model, &seen, tsw_lost_tasks_get(&lost, row)));
    return TSW_OK;
}
