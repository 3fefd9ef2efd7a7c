/* The running time of each span, and the stacking levels. */
#include "engine/analysis/time/time.h"
#include "kernels/base/numbers.h"
#include "kernels/base/parallel.h"
#include "kernels/sweep/levels.h"

/* Takes time off a span that other threads may be changing too. Stopping at zero, for a call that
 * overlaps its caller's wait, gives the same result in any order. */
static void deduct(tsw_spans *spans, int32_t span, int64_t time_ns) {
    int64_t *running_ns = &spans->running_ns[span];
    int64_t seen = __atomic_load_n(running_ns, __ATOMIC_RELAXED);
    while (!__atomic_compare_exchange_n(running_ns, &seen, tsw_max(seen - time_ns, 0), true,
                                        __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
    }
}

static tsw_status deduct_near_children(void *context, size_t begin, size_t end) {
    tsw_spans *spans = context;
    for (size_t i = begin; i < end; i++) {
        const int64_t duration_ns = spans->stop_ns[i] - spans->start_ns[i];
        const int32_t parent = spans->parent[i];
        spans->running_ns[i] = duration_ns;
        if (parent >= (int32_t)begin)
            spans->running_ns[parent] = tsw_max(spans->running_ns[parent] - duration_ns, 0);
    }
    return TSW_OK;
}

/* Children whose parent lies in an earlier range. Those of one parent are summed first, or every
 * thread would contend for `main`. */
static tsw_status deduct_far_children(void *context, size_t begin, size_t end) {
    tsw_spans *spans = context;
    int32_t parent = -1;
    int64_t children_ns = 0;
    for (size_t i = begin; i < end; i++) {
        if ((uint32_t)spans->parent[i] >= begin)
            continue;
        if (spans->parent[i] != parent && parent >= 0) {
            deduct(spans, parent, children_ns);
            children_ns = 0;
        }
        parent = spans->parent[i];
        children_ns = tsw_add(children_ns, spans->stop_ns[i] - spans->start_ns[i]);
    }
    if (parent >= 0)
        deduct(spans, parent, children_ns);
    return TSW_OK;
}

static tsw_status deduct_waits(void *context, size_t begin, size_t end) {
    tsw_trace *trace = context;
    const tsw_waits *waits = &trace->waits;
    for (size_t i = begin; i < end; i++)
        if (waits->pattern[i] == TSW_WAIT_EVENT)
            deduct(&trace->spans, waits->span[i], waits->stop_ns[i] - waits->start_ns[i]);
    return TSW_OK;
}

static tsw_status stack_track(void *context, size_t track) {
    tsw_trace *trace = context;
    if (trace->tracks.type[track] == TSW_MEMORY) {
        tsw_allocations *held = &trace->allocations;
        const tsw_rows rows = tsw_track_rows(held->track, held->rows, track);
        return tsw_stack_levels(held->ready_ns, held->destroy_ns, NULL, rows.begin, rows.end,
                                held->level);
    }
    tsw_spans *spans = &trace->spans;
    const tsw_rows rows = tsw_track_rows(spans->track, spans->rows, track);
    return tsw_stack_levels(spans->start_ns, spans->stop_ns, spans->parent, rows.begin, rows.end,
                            spans->level);
}

tsw_status tsw_measure_spans(tsw_job *job) {
    tsw_trace *trace = &job->model->trace;
    TSW_TRY(tsw_parallel_ranges(trace->spans.rows, TSW_GRAIN, deduct_near_children, &trace->spans));
    TSW_TRY(tsw_parallel_ranges(trace->spans.rows, TSW_GRAIN, deduct_far_children, &trace->spans));
    TSW_TRY(tsw_parallel_ranges(trace->waits.rows, TSW_GRAIN, deduct_waits, trace));
    if (job->settings->results_only)
        return TSW_OK;
    return tsw_parallel_for(trace->tracks.rows, stack_track, trace);
}
