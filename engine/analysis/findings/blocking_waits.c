/* /results/blocking_waits. A task that launches the others should run far ahead of them. When it
 * waits for a result, the critical path leaves the computing tasks, and passes through it and
 * through the runtime's analysis of its next launches. That detour is the cost of the wait, up to
 * the moment at which a task starts again anywhere. */
#include "engine/analysis/findings/evidence.h"
#include "kernels/base/memory.h"
#include "kernels/base/sort.h"
#include "kernels/table/exchange.h"

// clang-format off
#define DETOURS(C)                                                                             \
    C(I64, span, ANY, "", "The launching task, counted over all ranks")                        \
    C(I64, running_ns, ANY, "ns", "When the path first finds it running")                      \
    C(I64, start_ns, ANY, "ns", "When the path left the computing tasks")                      \
    C(I64, stop_ns, ANY, "ns", "When it returned to them")
TSW_PRIVATE_TABLE(detours, DETOURS)

#define CAUSED_WAITS(C)                                                                        \
    TSW_BLOCKING_WAITS(C) C(I64, cause, ANY, "", "The span that ended it, counted over all ranks")
TSW_PRIVATE_TABLE(caused_waits, CAUSED_WAITS)
// clang-format on

static tsw_status list_detours(const tsw_model *model, const tsw_program_time *program,
                               tsw_detours *detours) {
    const tsw_critical_path *path = &model->results.critical_path;
    tsw_detours_row detour = {.span = -1, .start_ns = INT64_MAX};
    for (size_t i = 0; i < path->rows; i++) {
        if ((path->category[i] != TSW_TASK && path->category[i] != TSW_GPU_KERNEL) ||
            !path->worked[i])
            continue;
        const int32_t kind = tsw_kind_named(program, path->category[i], path->name[i]);
        if (kind >= 0 && program->launches_work[kind]) {
            if (detour.span < 0)
                detour = (tsw_detours_row){path->span[i], path->start_ns[i], detour.start_ns};
            continue;
        }
        detour.stop_ns = path->start_ns[i];
        if (detour.span >= 0 && detour.start_ns < detour.stop_ns)
            TSW_TRY(tsw_detours_push(detours, detour));
        detour = (tsw_detours_row){.span = -1, .start_ns = path->stop_ns[i]};
    }
    return TSW_OK;
}

typedef struct {
    const tsw_trace *trace;
    const tsw_program_time *program;
    const tsw_detours *detours;
} restart_search;

/* Where the runtime is slow, the path stays in it long after other tasks have started again. */
static tsw_status end_at_first_task(void *context, size_t begin, size_t end) {
    const restart_search *search = context;
    const tsw_spans *spans = &search->trace->spans;
    const tsw_detours *detours = search->detours;
    size_t hint = 0;
    for (size_t i = begin; i < end; i++) {
        if (!tsw_is_computing(search->program, &search->trace->kinds, spans->kind[i]))
            continue;
        const size_t next =
            tsw_lower_bound_near(detours->running_ns, detours->rows, spans->start_ns[i], &hint);
        if (next == 0)
            continue;
        int64_t *stop_ns = &detours->stop_ns[next - 1],
                seen = __atomic_load_n(stop_ns, __ATOMIC_RELAXED);
        while (spans->start_ns[i] < seen &&
               !__atomic_compare_exchange_n(stop_ns, &seen, spans->start_ns[i], true,
                                            __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
        }
    }
    return TSW_OK;
}

/* The first wait of the task, or of a later one, that ends after `time_ns`. */
static size_t first_wait_after(const tsw_trace *trace, int32_t task, int64_t time_ns) {
    size_t low = 0, high = trace->waits.rows;
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        const int32_t root = tsw_span_root(&trace->spans, trace->waits.span[middle]);
        if (root < task || (root == task && trace->waits.stop_ns[middle] <= time_ns))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* The task's last wait in the detour: to read a result, Legate waits for a fence and then for the
 * value. Gives -1 if the task ran without waking from one; it is then slow to launch, and was never
 * ahead. */
static int64_t last_wait(const tsw_trace *trace, int32_t task, tsw_detours_row detour) {
    if (first_wait_after(trace, task, detour.start_ns - 1) >=
        first_wait_after(trace, task, detour.running_ns))
        return -1;
    return (int64_t)first_wait_after(trace, task, tsw_max(detour.stop_ns, detour.running_ns)) - 1;
}

static tsw_status find_waits(const tsw_lines *lines, const tsw_detours *detours, int64_t first_span,
                             tsw_caused_waits *found) {
    const tsw_trace *trace = &lines->model->trace;
    for (size_t row = 0; row < detours->rows; row++) {
        const tsw_detours_row detour = tsw_detours_get(detours, row);
        if (detour.span < first_span || detour.span >= first_span + (int64_t)trace->spans.rows)
            continue;
        const int32_t task = tsw_span_root(&trace->spans, (int32_t)(detour.span - first_span));
        const int64_t wait = last_wait(trace, task, detour);
        if (wait >= 0)
            TSW_TRY(tsw_caused_waits_push(
                found,
                (tsw_caused_waits_row){tsw_line_of_provenance(lines, trace->waits.provenance[wait]),
                                       trace->kinds.name[trace->spans.kind[task]], 1,
                                       detour.stop_ns - detour.start_ns, detour.start_ns,
                                       detour.stop_ns, trace->waits.cause[wait]}));
    }
    return TSW_OK;
}

/* Legate's waits have no line of their own. They get that of the operation whose result they read.
 */
static tsw_status add_waits(tsw_job *job, const tsw_lines *lines, const int64_t *starts,
                            tsw_caused_waits *found) {
    TSW_OWNED int32_t *ranks = tsw_alloc(found->rows, sizeof *ranks);
    if (!ranks)
        return TSW_E_MEMORY;
    for (size_t row = 0; row < found->rows; row++)
        if (found->cause[row] >= 0)
            ranks[row] = tsw_comm_owner(job->comm, starts, found->cause[row]);
    TSW_TRY(tsw_table_route(&found->table, job->model->strings, job->comm, ranks));
    for (size_t row = 0; row < found->rows; row++) {
        tsw_caused_waits_row wait = tsw_caused_waits_get(found, row);
        const int32_t cause = (int32_t)(wait.cause - starts[job->comm->rank]);
        if (!wait.line && wait.cause >= 0)
            TSW_TRY(tsw_lines_of_spans(lines, &cause, 1, &wait.line));
        TSW_TRY(tsw_blocking_waits_push(&job->model->results.blocking_waits,
                                        (tsw_blocking_waits_row){wait.line, wait.name, 1,
                                                                 wait.restart_ns, wait.start_ns,
                                                                 wait.stop_ns}));
    }
    return tsw_table_collect(&job->model->results.blocking_waits.table, job->model->strings,
                             job->comm);
}

tsw_status tsw_find_blocking_waits(tsw_job *job, const tsw_evidence *evidence) {
    tsw_model *model = job->model;
    TSW_LOCAL_TABLE(detours, detours);
    TSW_TRY(list_detours(model, &evidence->program, &detours));
    TSW_TRY(tsw_table_allgather(&detours.table, model->strings, job->comm));
    if (detours.rows == 0)
        return TSW_OK;
    const size_t spans = model->trace.spans.rows;
    TSW_TRY(tsw_parallel_ranges(spans, TSW_GRAIN, end_at_first_task,
                                &(restart_search){&model->trace, &evidence->program, &detours}));
    TSW_TRY(tsw_comm_reduce(job->comm, TSW_REDUCE_MIN, detours.stop_ns, detours.rows));
    TSW_OWNED int64_t *starts = tsw_alloc((size_t)job->comm->size + 1, sizeof *starts);
    if (!starts)
        return TSW_E_MEMORY;
    TSW_TRY(tsw_comm_offsets(job->comm, (int64_t)spans, starts));
    TSW_LOCAL_TABLE(caused_waits, found);
    TSW_TRY(find_waits(&evidence->lines, &detours, starts[job->comm->rank], &found));
    return add_waits(job, &evidence->lines, starts, &found);
}
