/* The sequence of a processor's calls, for runs that log no launches.
 *
 * A call that is made again and again is one item, whatever it calls in turn. One that is not, such
 * as main or a solver, may hold the loop, and so stands aside for the calls within it. */
#include "engine/analysis/iterations/steps.h"
#include "kernels/base/sort.h"

typedef struct {
    size_t calls;
    bool marked;       /* it matches --iteration */
    bool holds_marked; /* it calls such work */
} kind_use;

static void count_calls(const tsw_spans *spans, tsw_rows rows, kind_use *uses) {
    for (size_t span = rows.begin; span < rows.end; span++) {
        kind_use *use = &uses[spans->kind[span]];
        use->calls++;
        for (int32_t caller = spans->parent[span]; use->marked && caller >= 0;
             caller = spans->parent[caller]) {
            if (uses[spans->kind[caller]].holds_marked)
                break;
            uses[spans->kind[caller]].holds_marked = true;
        }
    }
}

/* Time between calls and the profiler's own work were not issued by the program. */
static bool is_issued(const tsw_kinds *kinds, int32_t kind) {
    return kinds->category[kind] != TSW_COMPUTATION && kinds->role[kind] != TSW_ROLE_MEASUREMENT &&
           kinds->role[kind] != TSW_ROLE_IDLE;
}

static bool may_hold_loop(const tsw_model *model, const kind_use *use, tsw_rows track,
                          size_t span) {
    const tsw_spans *spans = &model->trace.spans;
    const int64_t duration_ns = spans->stop_ns[span] - spans->start_ns[span];
    const bool has_calls = span + 1 < spans->rows && spans->parent[span + 1] == (int32_t)span;
    if (use->marked || !has_calls)
        return false;
    if (use->holds_marked || use->calls < TSW_LEAST_ITERATIONS)
        return true;
    /* Of a solver that is called a few times, one call may hold most of the time and of the calls.
     */
    const int64_t half_of_run_ns = (model->stop_ns - model->start_ns) / 2;
    if (duration_ns <= half_of_run_ns)
        return false;
    const size_t own_calls =
        tsw_lower_bound(spans->start_ns + span, track.end - span, spans->stop_ns[span]);
    return own_calls > (track.end - track.begin) / 2;
}

static tsw_status list_calls(const tsw_model *model, size_t track, kind_use *uses,
                             tsw_sequence *sequence) {
    const tsw_spans *spans = &model->trace.spans;
    const tsw_kinds *kinds = &model->trace.kinds;
    const tsw_rows rows = tsw_track_rows(spans->track, spans->rows, track);
    for (size_t kind = 0; kind < kinds->rows; kind++)
        uses[kind] = (kind_use){.marked = uses[kind].marked};
    count_calls(spans, rows, uses);
    /* Spans follow their callers, so a caller at or after the last item is within that item. */
    int32_t last_item = INT32_MAX, end_of_item = 0;
    for (size_t span = rows.begin; span < rows.end; span++) {
        if (spans->parent[span] >= last_item && spans->parent[span] < end_of_item) {
            end_of_item = (int32_t)span + 1;
            continue;
        }
        const int32_t kind = spans->kind[span];
        if (may_hold_loop(model, &uses[kind], rows, span) ||
            !(uses[kind].marked || is_issued(kinds, kind)))
            continue;
        const tsw_symbol symbol = {kinds->name[kind], 0, kinds->role[kind] == TSW_ROLE_APPLICATION};
        TSW_TRY(tsw_sequence_add(sequence, symbol, spans->start_ns[span], spans->stop_ns[span]));
        last_item = (int32_t)span;
        end_of_item = last_item + 1;
    }
    return TSW_OK;
}

/* The first processor; the next, in case that only hands out work; the first of the next node; and
 * the last. -1 where there is none. */
static void choose_tracks(const tsw_tracks *tracks, int64_t chosen[TSW_SEQUENCES_TRIED]) {
    enum { FIRST, SECOND, NEXT_NODE, LAST };
    for (size_t i = 0; i < TSW_SEQUENCES_TRIED; i++)
        chosen[i] = -1;
    for (int64_t track = 0; track < (int64_t)tracks->rows; track++) {
        size_t slot = LAST;
        if (tracks->type[track] != TSW_PROCESSOR)
            continue;
        if (chosen[FIRST] < 0)
            slot = FIRST;
        else if (chosen[NEXT_NODE] < 0 && tracks->node[track] != tracks->node[chosen[FIRST]])
            slot = NEXT_NODE;
        else if (chosen[SECOND] < 0)
            slot = SECOND;
        chosen[slot] = track;
    }
}

/* The first track that runs the marked work. */
static tsw_status choose_marked_track(tsw_job *job, kind_use *uses,
                                      int64_t chosen[TSW_SEQUENCES_TRIED]) {
    const tsw_trace *trace = &job->model->trace;
    for (size_t kind = 0; kind < trace->kinds.rows; kind++)
        uses[kind].marked = tsw_marker_matches(job->settings->iteration,
                                               tsw_model_text(job->model, trace->kinds.name[kind]));
    size_t span = 0;
    while (span < trace->spans.rows && !uses[trace->spans.kind[span]].marked)
        span++;
    int64_t track = span < trace->spans.rows ? trace->spans.track[span] : INT64_MAX;
    TSW_TRY(tsw_comm_reduce(job->comm, TSW_REDUCE_MIN, &track, 1));
    for (size_t i = 0; i < TSW_SEQUENCES_TRIED; i++)
        chosen[i] = i == 0 && track != INT64_MAX ? track : -1;
    return TSW_OK;
}

tsw_status tsw_steps_of_calls(tsw_job *job, tsw_steps *steps) {
    const tsw_model *model = job->model;
    TSW_OWNED kind_use *uses = tsw_alloc(model->trace.kinds.rows, sizeof *uses);
    if (!uses)
        return TSW_E_MEMORY;
    int64_t tracks[TSW_SEQUENCES_TRIED], best_ns = 0, best_track = -1;
    if (job->settings->iteration)
        TSW_TRY(choose_marked_track(job, uses, tracks));
    else
        choose_tracks(&model->trace.tracks, tracks);
    for (size_t i = 0; i < TSW_SEQUENCES_TRIED; i++) {
        if (tracks[i] < 0 || !tsw_loop_is_better(model->stop_ns - model->start_ns, best_ns))
            continue;
        TSW_SCOPED(tsw_sequence) sequence = {0};
        TSW_SCOPED(tsw_steps) found = {0};
        TSW_TRY(list_calls(model, (size_t)tracks[i], uses, &sequence));
        TSW_TRY(tsw_steps_of_sequence(job, &sequence, &found));
        int64_t loop_ns = tsw_steps_ns(&found);
        TSW_TRY(tsw_comm_reduce(job->comm, TSW_REDUCE_MAX, &loop_ns, 1));
        if (!tsw_loop_is_better(loop_ns, best_ns))
            continue;
        best_ns = loop_ns;
        best_track = tracks[i];
        tsw_steps_swap(steps, &found);
    }
    return best_track < 0 ? TSW_OK : tsw_wait_for_peers(job, (size_t)best_track, steps);
}
