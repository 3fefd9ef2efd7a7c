#include "engine/analysis/path/segments.h"

#include "engine/link/lines.h"
#include "kernels/base/parallel.h"
#include "kernels/table/exchange.h"

typedef struct {
    const tsw_trace *trace;
    const tsw_walk *walk;
    const tsw_critical_path *path;
    tsw_run_phases phases;
    size_t first_row; /* of the slab in hand */
    const tsw_lines *lines;
} storing;

static tsw_path_cause cause_of(const storing *work, const tsw_walk_segment *segment) {
    static const uint8_t of_held_work[] = {[TSW_WALK_QUEUED] = TSW_PATH_QUEUED,
                                           [TSW_WALK_LATENCY] = TSW_PATH_RUNTIME,
                                           [TSW_WALK_MESSAGE] = TSW_PATH_MESSAGE,
                                           [TSW_WALK_UNEXPLAINED] = TSW_PATH_UNEXPLAINED};
    if (segment->stop_ns <= work->phases.start_up_ns)
        return TSW_PATH_START_UP;
    if (segment->start_ns >= work->phases.shutdown_ns)
        return TSW_PATH_SHUTDOWN;
    if (segment->reason != TSW_WALK_RUNNING)
        return of_held_work[segment->reason];
    const uint8_t category = work->trace->kinds.category[segment->kind];
    const uint8_t role = work->trace->kinds.role[segment->kind];
    if (role == TSW_ROLE_IDLE)
        return TSW_PATH_UNEXPLAINED; /* what ended the idle time is not known */
    if (role == TSW_ROLE_APPLICATION || category == TSW_REGION || category == TSW_PARTITION)
        return TSW_PATH_RUNNING;
    if (role == TSW_ROLE_TRANSFER)
        return TSW_PATH_COPYING;
    return TSW_PATH_RUNTIME;
}

static tsw_status store_range(void *context, size_t begin, size_t end) {
    const storing *work = context;
    const tsw_critical_path path = *work->path;
    const tsw_kinds *kinds = &work->trace->kinds;
    for (size_t row = work->first_row + begin; row < work->first_row + end; row++) {
        tsw_walk_segment segment = work->walk->segments.items[path.rows - 1 - row];
        if (segment.reason == TSW_WALK_RUNNING &&
            tsw_is_outside_thread(work->trace,
                                  (size_t)(segment.span - work->walk->edges.first_span))) {
            segment.span = segment.kind = -1;
            segment.reason = TSW_WALK_LATENCY;
        }
        path.start_ns[row] = segment.start_ns;
        path.stop_ns[row] = segment.stop_ns;
        path.node[row] = segment.node;
        path.span[row] = segment.span;
        path.inferred[row] = segment.inferred;
        path.cause[row] = cause_of(work, &segment);
        path.worked[row] =
            segment.reason == TSW_WALK_RUNNING && path.cause[row] != TSW_PATH_UNEXPLAINED;
        path.in_queue[row] = segment.in_queue || segment.reason == TSW_WALK_QUEUED;
        path.category[row] = TSW_NO_CATEGORY;
        path.role[row] = TSW_ROLE_META;
        if (segment.kind >= 0) {
            path.category[row] = kinds->category[segment.kind];
            path.name[row] = kinds->name[segment.kind];
            path.role[row] = kinds->role[segment.kind];
        }
    }
    return TSW_OK;
}

/* Time in which work was held up counts for that work's line, or for the line at which it waited.
 * Time that the log does not explain, start-up and shutdown are no line's. */
static bool has_line(const tsw_critical_path *path, size_t row) {
    return path->span[row] >= 0 && path->cause[row] != TSW_PATH_UNEXPLAINED &&
           path->cause[row] != TSW_PATH_START_UP && path->cause[row] != TSW_PATH_SHUTDOWN;
}

static tsw_text line_of_wait(const storing *work, int32_t span, int64_t ns) {
    const int64_t wait = tsw_walk_wait_at(work->walk, span, ns);
    if (wait < 0)
        return 0;
    return tsw_line_of_provenance(work->lines, work->trace->waits.provenance[wait]);
}

static tsw_status find_lines(void *context, size_t begin, size_t end) {
    const storing *work = context;
    const tsw_critical_path *path = work->path;
    TSW_OWNED int32_t *spans = tsw_alloc(end - begin, sizeof *spans);
    TSW_OWNED tsw_text *lines = tsw_alloc(end - begin, sizeof *lines);
    if (!spans || !lines)
        return TSW_E_MEMORY;
    size_t count = 0;
    for (size_t row = begin; row < end; row++)
        if (has_line(path, row))
            spans[count++] = (int32_t)(path->span[row] - work->walk->edges.first_span);
    TSW_TRY(tsw_lines_of_spans(work->lines, spans, count, lines));
    for (size_t row = begin, i = 0; row < end; row++) {
        if (!has_line(path, row))
            continue;
        if (!path->worked[row] && work->lines->has_source_lines)
            path->line[row] = line_of_wait(work, spans[i], path->start_ns[row]);
        if (!path->line[row])
            path->line[row] = lines[i];
        i++;
    }
    return TSW_OK;
}

/* The work that a segment held up may be on another rank than the one that found the segment. */
static tsw_status send_to_spans(tsw_job *job, const int64_t *starts) {
    tsw_critical_path *path = &job->model->results.critical_path;
    if (job->comm->size == 1)
        return TSW_OK;
    TSW_OWNED int32_t *ranks = tsw_alloc(path->rows, sizeof *ranks);
    if (!ranks)
        return TSW_E_MEMORY;
    for (size_t row = 0; row < path->rows; row++)
        if (path->span[row] >= 0)
            ranks[row] = tsw_comm_owner(job->comm, starts, path->span[row]);
    return tsw_table_route(&path->table, job->model->strings, job->comm, ranks);
}

tsw_status tsw_store_segments(tsw_job *job, tsw_walk *walk, const int64_t *starts,
                              tsw_run_phases phases) {
    tsw_critical_path *path = &job->model->results.critical_path;
    TSW_SCOPED(tsw_lines) lines = {0};
    storing work = {&job->model->trace, walk, path, phases, .lines = &lines};
    TSW_TRY(tsw_table_resize(&path->table, walk->segments.count));
    /* A slab at a time, so that a long path is not held twice. */
    enum { SLAB = 64 * TSW_GRAIN };
    while (walk->segments.count > 0) {
        const size_t rows = (size_t)tsw_min(SLAB, (int64_t)walk->segments.count);
        work.first_row = path->rows - walk->segments.count;
        TSW_TRY(tsw_parallel_ranges(rows, TSW_GRAIN, store_range, &work));
        walk->segments.count -= rows;
        TSW_TRY(TSW_TRIM(&walk->segments));
    }
    TSW_TRY(tsw_lines_open(&lines, job));
    if (lines.has_source_lines || lines.has_call_paths) {
        TSW_TRY(send_to_spans(job, starts));
        TSW_TRY(tsw_parallel_ranges(path->rows, TSW_GRAIN, find_lines, &work));
    }
    if (job->comm->size == 1)
        return TSW_OK;
    TSW_TRY(tsw_table_gather(&path->table, job->model->strings, job->comm));
    return tsw_table_sort(&path->table, job->model->strings);
}
