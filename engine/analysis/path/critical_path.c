/* Chooses where the critical path ends, has it walked, and fills /results/critical_path. */
#include "engine/analysis/path/path.h"
#include "engine/analysis/path/segments.h"
#include "kernels/base/parallel.h"
#include "kernels/dag/walk_ranks.h"

/* What the path would best end in: the run is over when the application is, and the runtime's work
 * after that is shutdown. An implicit task, such as a Python interpreter, outlasts the real work.
 */
typedef enum { NO_WORK, RUNTIME_WORK, IMPLICIT_TASK, APPLICATION_WORK } preference;

/* The first and the last work among some spans. It is sent between ranks. */
typedef struct {
    int64_t first_start_ns; /* of the application's work */
    int64_t last_preference, last_stop_ns, last_span;
} work_bounds;

static const work_bounds no_bounds = {.first_start_ns = INT64_MAX, .last_span = -1};

static void widen(work_bounds *bounds, work_bounds other) {
    const int64_t first_start_ns = tsw_min(bounds->first_start_ns, other.first_start_ns);
    if (other.last_preference > bounds->last_preference ||
        (other.last_preference == bounds->last_preference &&
         other.last_stop_ns > bounds->last_stop_ns))
        *bounds = other;
    bounds->first_start_ns = first_start_ns;
}

static preference preference_of(const tsw_trace *trace, size_t root) {
    if (tsw_is_outside_thread(trace, root))
        return NO_WORK;
    if (trace->launches.rows && trace->launches.flags[root] & TSW_FLAG_IMPLICIT)
        return IMPLICIT_TASK;
    const int32_t kind = trace->spans.kind[root];
    const uint8_t role = trace->kinds.role[kind];
    if (role == TSW_ROLE_IDLE || role == TSW_ROLE_MEASUREMENT)
        return NO_WORK;
    /* The program itself makes the calls that regions are, those to MPI too. */
    if (role == TSW_ROLE_APPLICATION || role == TSW_ROLE_TRANSFER ||
        (role == TSW_ROLE_META && trace->kinds.category[kind] == TSW_REGION))
        return APPLICATION_WORK;
    return RUNTIME_WORK;
}

typedef struct {
    const tsw_trace *trace;
    int64_t first_span;
    work_bounds *of_range;
} bounds_search;

static tsw_status bound_range(void *context, size_t begin, size_t end) {
    const bounds_search *search = context;
    const tsw_spans *spans = &search->trace->spans;
    work_bounds bounds = no_bounds;
    for (size_t row = begin; row < end; row++) {
        if (spans->parent[row] >= 0)
            continue;
        const preference preferred = preference_of(search->trace, row);
        work_bounds own = {INT64_MAX, preferred, spans->stop_ns[row],
                           search->first_span + (int64_t)row};
        if (preferred > RUNTIME_WORK)
            own.first_start_ns = spans->start_ns[row];
        if (preferred != NO_WORK)
            widen(&bounds, own);
    }
    search->of_range[begin / TSW_GRAIN] = bounds;
    return TSW_OK;
}

static tsw_status find_work_bounds(tsw_job *job, int64_t first_span, work_bounds *bounds) {
    const size_t rows = job->model->trace.spans.rows, ranges = (rows + TSW_GRAIN - 1) / TSW_GRAIN;
    TSW_OWNED work_bounds *of_range = tsw_alloc(ranges, sizeof *of_range);
    if (!of_range)
        return TSW_E_MEMORY;
    TSW_TRY(tsw_parallel_ranges(rows, TSW_GRAIN, bound_range,
                                &(bounds_search){&job->model->trace, first_span, of_range}));
    work_bounds own = *bounds = no_bounds;
    for (size_t i = 0; i < ranges; i++)
        widen(&own, of_range[i]);
    TSW_SCOPED(tsw_mail) mail = {0};
    TSW_TRY(tsw_comm_allgather(job->comm, &(tsw_bytes){(char *)&own, sizeof own}, &mail));
    for (int rank = 0; rank < mail.count; rank++)
        widen(bounds, *(const work_bounds *)mail.of[rank].data);
    return TSW_OK;
}

static tsw_winning_edges winning_edges(const tsw_model *model, int64_t first_span,
                                       const bool *launched_by_waiter) {
    const tsw_tracks *tracks = &model->trace.tracks;
    const tsw_spans *spans = &model->trace.spans;
    const tsw_launches *launches = &model->trace.launches;
    const tsw_waits *waits = &model->trace.waits;
    return (tsw_winning_edges){
        .start_ns = model->start_ns,
        .first_span = first_span,
        .tracks = {tracks->rows, tracks->node, tracks->type},
        .spans = {spans->rows, spans->track, spans->kind, spans->parent, spans->start_ns,
                  spans->stop_ns},
        .launches = {launches->rows, launches->spawn_ns, launches->create_ns, launches->ready_ns,
                     launches->creator, launches->flags,
                     .cause = {launches->cause_kind, launches->cause, launches->cause_ns}},
        .waits = {waits->rows, waits->span, waits->pattern, waits->start_ns, waits->ready_ns,
                  waits->stop_ns, .cause = {waits->cause_kind, waits->cause, waits->cause_ns}},
        .launched_by_waiter = launched_by_waiter,
        .labels = {TSW_CHANNEL, TSW_WAIT_EVENT, TSW_LINK_NONE, TSW_LINK_UNKNOWN, TSW_LINK_INFERRED,
                   TSW_FLAG_INFERRED_CREATOR}};
}

/* Collective. When the node's first span starts; INT64_MAX if it has none. */
static tsw_status find_node_start(tsw_job *job, int32_t node, int64_t *start_ns) {
    const tsw_trace *trace = &job->model->trace;
    *start_ns = INT64_MAX;
    for (size_t track = 0; track < trace->tracks.rows; track++) {
        if (trace->tracks.node[track] != node)
            continue;
        const tsw_rows rows = tsw_track_rows(trace->spans.track, trace->spans.rows, track);
        if (rows.begin < rows.end)
            *start_ns = tsw_min(*start_ns, trace->spans.start_ns[rows.begin]);
    }
    return tsw_comm_reduce(job->comm, TSW_REDUCE_MIN, start_ns, 1);
}

/* Accounts for the time before the walk's end. It is start-up until the run's first work, or until
 * the node on which the path begins has started, if that is later. The path failed to reach the
 * rest. */
static tsw_status add_head(tsw_job *job, tsw_walk *walk, const tsw_walk_position *end,
                           int64_t *start_up_ns) {
    int64_t node_start_ns;
    TSW_TRY(find_node_start(job, end->held_node, &node_start_ns));
    if (node_start_ns <= end->explained_ns)
        *start_up_ns = tsw_max(*start_up_ns, node_start_ns);
    const int64_t start_ns = job->model->start_ns;
    const int64_t split_ns = tsw_clamp(*start_up_ns, start_ns, end->explained_ns);
    if (job->comm->rank != 0)
        return TSW_OK;
    if (split_ns < end->explained_ns)
        TSW_TRY(TSW_PUSH(&walk->segments, (tsw_walk_segment){split_ns, end->explained_ns, -1, -1,
                                                             -1, TSW_WALK_UNEXPLAINED}));
    if (start_ns < split_ns)
        TSW_TRY(TSW_PUSH(&walk->segments, (tsw_walk_segment){start_ns, split_ns, -1, -1,
                                                             end->held_node, TSW_WALK_LATENCY}));
    return TSW_OK;
}

static bool is_whole(const tsw_nodes *nodes) {
    for (size_t i = 0; i < nodes->rows; i++)
        if (!nodes->complete[i])
            return false;
    return true;
}

tsw_status tsw_find_critical_path(tsw_job *job) {
    const tsw_model *model = job->model;
    const tsw_kinds *kinds = &model->trace.kinds;
    TSW_OWNED int64_t *starts = tsw_alloc((size_t)job->comm->size + 1, sizeof *starts);
    TSW_OWNED bool *launched_by_waiter = tsw_alloc(kinds->rows, sizeof *launched_by_waiter);
    if (!starts || !launched_by_waiter)
        return TSW_E_MEMORY;
    TSW_TRY(tsw_comm_offsets(job->comm, (int64_t)model->trace.spans.rows, starts));
    if (starts[job->comm->size] == 0)
        return TSW_OK;
    work_bounds work;
    TSW_TRY(find_work_bounds(job, starts[job->comm->rank], &work));

    /* A text log does not say who made an instance, but that is who waits for its report. */
    for (size_t kind = 0; kind < kinds->rows; kind++)
        launched_by_waiter[kind] = kinds->category[kind] == TSW_PROF_TASK;
    const tsw_winning_edges edges =
        winning_edges(model, starts[job->comm->rank], launched_by_waiter);
    TSW_SCOPED(tsw_walk) walk = {0};
    TSW_TRY(tsw_walk_init(&walk, &edges));
    tsw_walk_position position =
        tsw_walk_start(work.last_span, work.last_stop_ns, model->stop_ns, TSW_WALK_UNEXPLAINED);
    TSW_TRY(tsw_walk_all_ranks(&walk, &position, job->comm, starts));

    /* A cut log does not say what came after its last work. */
    tsw_run_phases phases = {work.first_start_ns, INT64_MAX};
    if (work.last_span >= 0 && is_whole(&model->trace.nodes))
        phases.shutdown_ns = work.last_stop_ns;
    TSW_TRY(add_head(job, &walk, &position, &phases.start_up_ns));
    return tsw_store_segments(job, &walk, starts, phases);
}
