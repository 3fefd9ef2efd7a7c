/* Sweeps every track, for /results/processors, memories, channels and utilization. */
#include "engine/analysis/time/time.h"
#include "engine/analysis/time/utilization.h"
#include "kernels/base/memory.h"
#include "kernels/base/parallel.h"
#include "kernels/base/sort.h"
#include "kernels/sweep/sweep.h"

static const tsw_fault_kind over_capacity = {
    "memory_over_capacity", TSW_REPAIRED,
    "A memory held more bytes than its capacity; its peak stands in for the capacity in "
    "utilization"};
static const tsw_fault_kind without_capacity = {
    "memory_without_capacity", TSW_NOTE,
    "A memory in use has zero or dynamic capacity; its peak stands in for the capacity in "
    "utilization"};

/* Where spans overlap, the later state here wins. Transfers have the first. */
enum { APPLICATION = 1, META, MAPPER };
enum { NOT_COUNTED = 0 }; /* the move from idle to idle */

/* One track's figures. Only the rank that holds the track sets them, so a sum collects them. */
typedef struct {
    int64_t count, total_ns, peak, peak_ns;
    int64_t moved_bytes, undestroyed_bytes;
    tsw_state_time busy;
    int64_t known_busy_ns, measurement_ns;
    tsw_wide_sum area;
} figures;

typedef struct {
    const tsw_trace *trace;
    tsw_usage usage;
    uint8_t *state_of_kind;
    bool has_measurement;
    uint8_t *moves; /* of each span */
    figures *figures;
} sweeper;

static void sweeper_release(sweeper *s) {
    tsw_usage_release(&s->usage);
    tsw_free(s->state_of_kind);
    tsw_free(s->moves);
    tsw_free(s->figures);
}

static uint8_t state_of_role(tsw_role role) {
    if (role == TSW_ROLE_MEASUREMENT || role == TSW_ROLE_IDLE)
        return TSW_IDLE;
    if (role == TSW_ROLE_MAPPER)
        return MAPPER;
    return role == TSW_ROLE_META ? META : APPLICATION;
}

/* A call without a task was made by an outside thread, or its task and waits were lost with the end
 * of the log. It says nothing about the processor, and nor does what is nested in it. */
static bool is_call(const tsw_trace *trace, int32_t span) {
    const tsw_category category = trace->kinds.category[trace->spans.kind[span]];
    return category == TSW_MAPPER_CALL || category == TSW_RUNTIME_CALL ||
           category == TSW_APPLICATION_CALL;
}

static tsw_status find_moves(void *context, size_t begin, size_t end) {
    const sweeper *s = context;
    const tsw_trace *trace = s->trace;
    const int32_t *kind = trace->spans.kind, *parents = trace->spans.parent;
    const uint8_t *state = s->state_of_kind;
    uint8_t *moves = s->moves;
    /* Another thread may not have set the move of a parent before `begin` yet. */
    int32_t far_parent = -1;
    bool far_outside = false;
    for (int32_t i = (int32_t)begin; i < (int32_t)end; i++) {
        const int32_t parent = parents[i];
        if (parent < 0) {
            moves[i] = is_call(trace, i) ? NOT_COUNTED : tsw_move(TSW_IDLE, state[kind[i]]);
            continue;
        }
        if (parent < (int32_t)begin && parent != far_parent) {
            far_parent = parent;
            far_outside =
                is_call(trace, parent) && is_call(trace, tsw_span_root(&trace->spans, parent));
        }
        bool outside = far_outside;
        if (parent >= (int32_t)begin)
            outside = moves[parent] == NOT_COUNTED && state[kind[parent]] != TSW_IDLE;
        moves[i] = outside ? NOT_COUNTED : tsw_move(state[kind[parent]], state[kind[i]]);
    }
    return TSW_OK;
}

/* The first row that belongs to `span` or a later one. It holds for waits too, although they are
 * sorted by outermost ancestor, as long as `span` is where a track begins. */
static tsw_rows rows_of_spans(const int32_t *span_column, size_t count, tsw_rows spans) {
    return (tsw_rows){tsw_lower_bound32(span_column, count, (int32_t)spans.begin),
                      tsw_lower_bound32(span_column, count, (int32_t)spans.end)};
}

static tsw_status sweep_spans(const sweeper *s, size_t track, tsw_rows rows, tsw_state_time *bins) {
    const tsw_spans *spans = &s->trace->spans;
    const tsw_waits *waits = &s->trace->waits;
    const tsw_rows own = rows_of_spans(waits->span, waits->rows, rows);
    TSW_LOCAL_VEC(int64_t, starts);
    TSW_LOCAL_VEC(int64_t, stops);
    TSW_LOCAL_VEC(uint8_t, moves);
    for (size_t i = own.begin; i < own.end; i++) {
        if (waits->pattern[i] != TSW_WAIT_EVENT || s->moves[waits->span[i]] == NOT_COUNTED)
            continue;
        const uint8_t state = s->state_of_kind[spans->kind[waits->span[i]]];
        TSW_TRY(TSW_PUSH(&starts, waits->start_ns[i]));
        TSW_TRY(TSW_PUSH(&stops, waits->stop_ns[i]));
        TSW_TRY(TSW_PUSH(&moves, tsw_move(state, TSW_IDLE)));
    }
    int64_t ends[TSW_BINS + 1];
    tsw_usage_ends(&s->usage, track, ends);
    const tsw_moves work = {spans->start_ns + rows.begin, spans->stop_ns + rows.begin,
                            s->moves + rows.begin, rows.end - rows.begin};
    return tsw_sweep_states(work, (tsw_moves){starts.items, stops.items, moves.items, moves.count},
                            ends, bins, &s->figures[track].peak);
}

static void count_transfers(const tsw_trace *trace, tsw_rows rows, figures *out) {
    out->count = (int64_t)(rows.end - rows.begin);
    for (size_t i = rows.begin; i < rows.end; i++)
        out->total_ns = tsw_add(out->total_ns, trace->spans.stop_ns[i] - trace->spans.start_ns[i]);
    const tsw_rows own = rows_of_spans(trace->transfers.span, trace->transfers.rows, rows);
    for (size_t i = own.begin; i < own.end; i++)
        out->moved_bytes = tsw_add(out->moved_bytes, trace->transfers.bytes[i]);
}

static void count_measurement(const tsw_trace *trace, tsw_rows rows, figures *out) {
    for (size_t i = rows.begin; i < rows.end; i++)
        if (trace->kinds.role[trace->spans.kind[i]] == TSW_ROLE_MEASUREMENT)
            out->measurement_ns = tsw_add(out->measurement_ns, trace->spans.running_ns[i]);
}

static tsw_status sweep_work(sweeper *s, size_t track) {
    const tsw_rows rows = tsw_track_rows(s->trace->spans.track, s->trace->spans.rows, track);
    if (rows.begin == rows.end)
        return TSW_OK;
    tsw_state_time bins[TSW_BINS + 1] = {0};
    TSW_TRY(sweep_spans(s, track, rows, bins));

    figures *out = &s->figures[track];
    tsw_wide used[TSW_BINS + 1], application[TSW_BINS + 1];
    for (size_t bin = 0; bin <= TSW_BINS; bin++) {
        const int64_t *in = bins[bin].in;
        application[bin] = in[APPLICATION];
        used[bin] = in[APPLICATION] + in[META] + in[MAPPER];
        out->known_busy_ns += bin < TSW_BINS ? (int64_t)used[bin] : 0;
        for (int state = APPLICATION; state <= MAPPER; state++)
            out->busy.in[state] += in[state];
    }
    if (s->has_measurement)
        count_measurement(s->trace, rows, out);
    const bool channel = s->trace->tracks.type[track] == TSW_CHANNEL;
    if (channel)
        count_transfers(s->trace, rows, out);
    tsw_usage_add(&s->usage, track, used, channel ? NULL : application);
    return TSW_OK;
}

static tsw_status sweep_memory(sweeper *s, size_t track) {
    const tsw_allocations *held = &s->trace->allocations;
    const tsw_rows rows = tsw_track_rows(held->track, held->rows, track);
    if (rows.begin == rows.end)
        return TSW_OK;
    int64_t ends[TSW_BINS + 1];
    tsw_usage_ends(&s->usage, track, ends);
    tsw_wide area[TSW_BINS + 1] = {0}, known_area = 0;
    tsw_peak peak = {0};
    const tsw_amounts amounts = {held->ready_ns + rows.begin, held->destroy_ns + rows.begin,
                                 held->bytes + rows.begin, rows.end - rows.begin};
    TSW_TRY(tsw_sweep_amounts(amounts, ends, area, &peak));
    for (size_t bin = 0; bin < TSW_BINS; bin++)
        known_area += area[bin];

    figures *out = &s->figures[track];
    *out = (figures){.count = (int64_t)amounts.count, .peak = peak.amount, .peak_ns = peak.time};
    for (size_t i = rows.begin; i < rows.end; i++)
        if (held->undestroyed[i])
            out->undestroyed_bytes = tsw_add(out->undestroyed_bytes, held->bytes[i]);
    tsw_wide_sum_add(&out->area, (unsigned __int128)known_area);
    tsw_usage_add(&s->usage, track, area, NULL);
    return TSW_OK;
}

static tsw_status sweep_track(void *context, size_t track) {
    sweeper *s = context;
    return s->trace->tracks.type[track] == TSW_MEMORY ? sweep_memory(s, track)
                                                      : sweep_work(s, track);
}

static bool is_cut(const tsw_nodes *nodes, int32_t node) {
    const size_t row = tsw_lower_bound32(nodes->node, nodes->rows, node);
    return row < nodes->rows && nodes->node[row] == node && !nodes->complete[row];
}

static tsw_status add_row(tsw_model *model, size_t index, const figures *f, int64_t known_ns) {
    const tsw_tracks_row track = tsw_tracks_get(&model->trace.tracks, index);
    const int64_t busy_ns = f->busy.in[APPLICATION] + f->busy.in[META] + f->busy.in[MAPPER];
    known_ns = tsw_max(known_ns - f->measurement_ns, f->known_busy_ns);
    const double known = (double)tsw_max(known_ns, 1);
    if (track.type == TSW_PROCESSOR)
        return tsw_processors_push(&model->results.processors,
                                   (tsw_processors_row){
                                       .node = track.node,
                                       .id = track.id,
                                       .kind = track.kind,
                                       .busy_ns = busy_ns,
                                       .utilization = (double)f->known_busy_ns / known,
                                       .application_ns = f->busy.in[APPLICATION],
                                       .meta_ns = f->busy.in[META],
                                       .mapper_ns = f->busy.in[MAPPER],
                                       .known_ns = known_ns,
                                       .measurement_ns = f->measurement_ns,
                                   });
    if (track.type == TSW_MEMORY)
        return tsw_memories_push(&model->results.memories,
                                 (tsw_memories_row){
                                     .node = track.node,
                                     .id = track.id,
                                     .kind = track.kind,
                                     .capacity_bytes = track.capacity_bytes,
                                     .instances = f->count,
                                     .peak_bytes = f->peak,
                                     .peak_ns = f->peak_ns,
                                     .undestroyed_bytes = f->undestroyed_bytes,
                                     .mean_bytes = (double)tsw_wide_sum_value(&f->area) / known,
                                     .partial = is_cut(&model->trace.nodes, track.node),
                                 });
    if (f->count == 0)
        return TSW_OK;
    return tsw_channels_push(&model->results.channels, (tsw_channels_row){
                                                           .source = track.source,
                                                           .target = track.id,
                                                           .kind = track.kind,
                                                           .node = track.node,
                                                           .source_node = track.source_node,
                                                           .count = f->count,
                                                           .bytes = f->moved_bytes,
                                                           .total_ns = f->total_ns,
                                                           .busy_ns = busy_ns,
                                                           .peak_concurrent = f->peak,
                                                       });
}

static tsw_status add_rows(tsw_job *job, const sweeper *s) {
    tsw_model *model = job->model;
    const tsw_tracks *tracks = &model->trace.tracks;
    int64_t overfull = 0, unbounded = 0;
    for (size_t track = 0; track < tracks->rows; track++) {
        const figures *f = &s->figures[track];
        TSW_TRY(add_row(model, track, f, s->usage.known_until_ns[track] - model->start_ns));
        if (tracks->type[track] == TSW_MEMORY && f->peak > tracks->capacity_bytes[track]) {
            overfull += tracks->capacity_bytes[track] > 0;
            unbounded += tracks->capacity_bytes[track] <= 0;
        }
    }
    TSW_TRY(tsw_job_fault(job, &over_capacity, "", overfull, -1));
    TSW_TRY(tsw_job_fault(job, &without_capacity, "", unbounded, -1));
    return tsw_table_sort(&model->results.channels.table, model->strings);
}

/* An idle processor counts; a memory or channel that was never used does not. */
static int64_t capacity_of(const tsw_tracks *tracks, size_t track, const figures *f) {
    if (tracks->type[track] == TSW_PROCESSOR)
        return 1;
    if (f->count == 0)
        return 0;
    return tracks->type[track] == TSW_MEMORY ? tsw_max(tracks->capacity_bytes[track], f->peak) : 1;
}

tsw_status tsw_sweep_tracks(tsw_job *job) {
    const tsw_trace *trace = &job->model->trace;
    const size_t tracks = trace->tracks.rows;
    if (tracks == 0)
        return TSW_OK;
    TSW_SCOPED(sweeper) s = {.trace = trace};
    s.state_of_kind = tsw_alloc(trace->kinds.rows, sizeof *s.state_of_kind);
    s.moves = tsw_alloc(trace->spans.rows, sizeof *s.moves);
    s.figures = tsw_alloc(tracks, sizeof *s.figures);
    TSW_OWNED int64_t *capacity = tsw_alloc(tracks, sizeof *capacity);
    if (!s.state_of_kind || !s.moves || !s.figures || !capacity)
        return TSW_E_MEMORY;
    TSW_TRY(tsw_usage_init(&s.usage, job->model));
    for (size_t kind = 0; kind < trace->kinds.rows; kind++) {
        s.state_of_kind[kind] = state_of_role(trace->kinds.role[kind]);
        s.has_measurement |= trace->kinds.role[kind] == TSW_ROLE_MEASUREMENT;
    }

    TSW_TRY(tsw_parallel_ranges(trace->spans.rows, TSW_GRAIN, find_moves, &s));
    TSW_TRY(tsw_parallel_for(tracks, sweep_track, &s));
    TSW_TRY(tsw_comm_reduce(job->comm, TSW_REDUCE_SUM, (int64_t *)s.figures,
                            tracks * (sizeof *s.figures / sizeof(int64_t))));
    for (size_t track = 0; track < tracks; track++)
        capacity[track] = capacity_of(&trace->tracks, track, &s.figures[track]);
    TSW_TRY(tsw_usage_finish(&s.usage, job, capacity));
    return job->comm->rank == 0 ? add_rows(job, &s) : TSW_OK;
}
