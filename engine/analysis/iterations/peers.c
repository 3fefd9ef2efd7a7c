/* An iteration ends when its last work does, on whichever processor. The steps come from one
 * processor's calls; any other that makes the closing call just as often takes the same steps. */
#include "engine/analysis/iterations/steps.h"

typedef struct {
    const tsw_spans *spans;
    int64_t *closing; /* for each kind, 1 if it is the call that closes an iteration */
    size_t iterations;
    /* For each iteration, the closing calls made by its end; then those of the whole track. */
    int64_t *calls_by;
    int64_t *ends_ns;
} peers;

static void peers_release(peers *p) {
    tsw_free(p->closing);
    tsw_free(p->calls_by);
    tsw_free(p->ends_ns);
}

static void count_own_calls(peers *p, size_t track, const int64_t *bounds_ns) {
    const tsw_rows rows = tsw_track_rows(p->spans->track, p->spans->rows, track);
    int64_t calls = 0;
    size_t iteration = 0;
    for (size_t span = rows.begin; span < rows.end; span++) {
        if (!p->closing[p->spans->kind[span]])
            continue;
        while (iteration < p->iterations && p->spans->stop_ns[span] > bounds_ns[iteration + 1])
            p->calls_by[iteration++] = calls;
        calls++;
    }
    while (iteration <= p->iterations)
        p->calls_by[iteration++] = calls;
}

static void raise_to(int64_t *shared, int64_t value) {
    int64_t seen = __atomic_load_n(shared, __ATOMIC_RELAXED);
    while (seen < value && !__atomic_compare_exchange_n(shared, &seen, value, true,
                                                        __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
    }
}

static tsw_status add_track(void *context, size_t track) {
    const peers *p = context;
    const tsw_rows rows = tsw_track_rows(p->spans->track, p->spans->rows, track);
    int64_t calls = 0;
    for (size_t span = rows.begin; span < rows.end; span++)
        calls += p->closing[p->spans->kind[span]];
    if (calls != p->calls_by[p->iterations])
        return TSW_OK;
    calls = 0;
    for (size_t span = rows.begin, iteration = 0; span < rows.end; span++) {
        if (!p->closing[p->spans->kind[span]])
            continue;
        calls++;
        for (; iteration < p->iterations && p->calls_by[iteration] <= calls; iteration++)
            if (p->calls_by[iteration] == calls)
                raise_to(&p->ends_ns[iteration], p->spans->stop_ns[span]);
    }
    return TSW_OK;
}

tsw_status tsw_wait_for_peers(tsw_job *job, size_t track, tsw_steps *steps) {
    const tsw_trace *trace = &job->model->trace;
    const bool holds_steps = steps->bounds_ns.count > 0;
    int64_t *bounds_ns = steps->bounds_ns.items, bounds = (int64_t)steps->bounds_ns.count;
    TSW_TRY(tsw_comm_reduce(job->comm, TSW_REDUCE_MAX, &bounds, 1));
    TSW_SCOPED(peers) p = {&trace->spans, tsw_alloc(trace->kinds.rows, sizeof *p.closing),
                           (size_t)bounds - 1, tsw_alloc((size_t)bounds, sizeof *p.calls_by),
                           tsw_alloc((size_t)bounds, sizeof *p.ends_ns)};
    if (!p.closing || !p.calls_by || !p.ends_ns)
        return TSW_E_MEMORY;
    for (size_t kind = 0; kind < trace->kinds.rows && holds_steps; kind++)
        p.closing[kind] = trace->kinds.name[kind] == steps->last.name;
    if (holds_steps)
        count_own_calls(&p, track, bounds_ns);
    TSW_TRY(tsw_comm_reduce(job->comm, TSW_REDUCE_MAX, p.closing, trace->kinds.rows));
    TSW_TRY(tsw_comm_reduce(job->comm, TSW_REDUCE_MAX, p.calls_by, p.iterations + 1));
    for (size_t i = 0; i < p.iterations; i++)
        p.ends_ns[i] = INT64_MIN;
    TSW_TRY(tsw_parallel_for(trace->tracks.rows, add_track, &p));
    TSW_TRY(tsw_comm_reduce(job->comm, TSW_REDUCE_MAX, p.ends_ns, p.iterations));
    for (size_t i = 0; i < p.iterations && holds_steps; i++)
        bounds_ns[i + 1] = tsw_max(tsw_max(bounds_ns[i + 1], p.ends_ns[i]), bounds_ns[i]);
    return TSW_OK;
}
