/* /results/outliers: the stragglers, each with the stretch of time in which it fell behind. */
#include "engine/analysis/findings/evidence.h"
#include "engine/analysis/findings/findings.h"
#include "engine/analysis/findings/stragglers.h"
#include "kernels/base/memory.h"
#include "kernels/base/numbers.h"
#include "kernels/base/parallel.h"
#include "kernels/base/sort.h"
#include "kernels/table/exchange.h"

#include <string.h>

typedef struct {
    const tsw_trace *trace;
    const tsw_stragglers *stragglers;
    int64_t start_ns[TSW_MOST_OUTLIERS], stop_ns[TSW_MOST_OUTLIERS];
} stretches;

/* Widens the stretch by the track's run of consecutive calls that loses the most time, if that is a
 * fair part of the whole loss. A call counts for a few usual ones at most, or a stall would win. */
static void widen_stretch(stretches *s, size_t index, size_t track) {
    enum { MOST_CALLS = 4, FAIR_PART = 4 };
    const tsw_spans *spans = &s->trace->spans;
    const tsw_stragglers_row straggler = tsw_stragglers_get(s->stragglers, index);
    const tsw_rows rows = tsw_track_rows(spans->track, spans->rows, track);
    struct {
        int64_t lost_ns, start_ns, stop_ns;
    } current = {0}, worst = {0};
    for (size_t i = rows.begin; i < rows.end; i++) {
        if (spans->kind[i] != straggler.kind)
            continue;
        if (current.lost_ns <= 0) {
            current.lost_ns = 0;
            current.start_ns = current.stop_ns = spans->start_ns[i];
        }
        const int64_t counted_ns = tsw_min(spans->running_ns[i], MOST_CALLS * straggler.call_ns);
        current.lost_ns = tsw_add(current.lost_ns, counted_ns - straggler.usual_ns);
        current.stop_ns = tsw_max(current.stop_ns, spans->stop_ns[i]);
        if (current.lost_ns > worst.lost_ns)
            worst = current;
    }
    const bool whole_node = straggler.track < 0;
    const int64_t least_ns = whole_node ? -straggler.minus_excess_ns / FAIR_PART : 0;
    if (worst.lost_ns > least_ns) {
        s->start_ns[index] = tsw_min(s->start_ns[index], worst.start_ns);
        s->stop_ns[index] = tsw_max(s->stop_ns[index], worst.stop_ns);
    }
}

static tsw_status find_stretch(void *context, size_t index) {
    stretches *s = context;
    const tsw_tracks *tracks = &s->trace->tracks;
    const tsw_stragglers_row straggler = tsw_stragglers_get(s->stragglers, index);
    s->start_ns[index] = INT64_MAX;
    s->stop_ns[index] = INT64_MIN;
    for (size_t track = tsw_lower_bound32(tracks->node, tracks->rows, straggler.node);
         track < tracks->rows && tracks->node[track] == straggler.node; track++)
        if (tracks->kind[track] == straggler.processor_kind &&
            (straggler.track < 0 || straggler.track == (int)track))
            widen_stretch(s, index, track);
    return TSW_OK;
}

static tsw_status add_outlier(tsw_model *model, const stretches *s, size_t index) {
    const tsw_stragglers_row straggler = tsw_stragglers_get(s->stragglers, index);
    tsw_outliers_row row = {
        .rank = (int32_t)index + 1,
        .node = straggler.node,
        .category = model->trace.kinds.category[straggler.kind],
        .name = model->trace.kinds.name[straggler.kind],
        .ratio = straggler.ratio,
        .excess_ns = -straggler.minus_excess_ns,
        .start_ns = model->start_ns,
        .stop_ns = model->stop_ns,
    };
    if (straggler.track >= 0) {
        row.id = model->trace.tracks.id[straggler.track];
        row.kind = straggler.processor_kind;
    }
    if (s->start_ns[index] <= s->stop_ns[index]) {
        row.start_ns = s->start_ns[index];
        row.stop_ns = s->stop_ns[index];
    }
    TSW_TRY(tsw_intern_string(model->strings, straggler.slower_calls ? "slower_calls" : "more_work",
                              &row.reason));
    return tsw_outliers_push(&model->results.outliers, row);
}

tsw_status tsw_find_outliers(tsw_job *job) {
    tsw_model *model = job->model;
    if (model->trace.tracks.rows == 0)
        return TSW_OK;
    TSW_LOCAL_TABLE(stragglers, stragglers);
    TSW_TRY(tsw_find_stragglers(model, &stragglers));
    if (stragglers.rows > TSW_MOST_OUTLIERS)
        TSW_TRY(tsw_table_resize(&stragglers.table, TSW_MOST_OUTLIERS));
    TSW_TRY(tsw_table_allgather(&stragglers.table, model->strings, job->comm));

    stretches s = {&model->trace, &stragglers};
    TSW_TRY(tsw_parallel_for(stragglers.rows, find_stretch, &s));
    TSW_TRY(tsw_comm_reduce(job->comm, TSW_REDUCE_MIN, s.start_ns, stragglers.rows));
    TSW_TRY(tsw_comm_reduce(job->comm, TSW_REDUCE_MAX, s.stop_ns, stragglers.rows));
    for (size_t i = 0; i < stragglers.rows && job->comm->rank == 0; i++)
        TSW_TRY(add_outlier(model, &s, i));
    return TSW_OK;
}

bool tsw_has_slower_calls(const tsw_model *model, tsw_outliers_row outlier) {
    return strcmp(tsw_model_text(model, outlier.reason), "slower_calls") == 0;
}

/* How long each of the others waited for this work on this node. A task that waits for another has
 * not started, and leaves no wait in the log, so for tasks the critical path is the evidence. A
 * chain of tasks is as long on many processors as on one, so more tasks hold others up only as far
 * as they make them queue. */
static int64_t waited_for(const tsw_model *model, const tsw_evidence *evidence,
                          tsw_outliers_row outlier) {
    const tsw_path_work *path = &evidence->working_path;
    const tsw_delay_costs *delays = &model->results.delays;
    int64_t time_ns = 0;
    for (size_t row = 0; row < delays->rows; row++)
        if (delays->name[row] == outlier.name && delays->node[row] == outlier.node)
            time_ns = tsw_add(delays->direct_ns[row], delays->indirect_ns[row]) /
                      tsw_max(evidence->workers - 1, 1);
    if (outlier.category == TSW_REGION || outlier.category == TSW_COMPUTATION)
        return time_ns;
    const int64_t *on_path_ns =
        tsw_has_slower_calls(model, outlier) ? path->time_ns : path->queue_ns;
    for (size_t row = 0; row < path->rows; row++)
        if (path->name[row] == outlier.name && path->node[row] == outlier.node)
            time_ns = tsw_add(time_ns, on_path_ns[row]);
    return time_ns;
}

tsw_status tsw_confirm_outliers(tsw_model *model, const tsw_evidence *evidence) {
    tsw_outliers *outliers = &model->results.outliers;
    TSW_LOCAL_VEC(uint32_t, kept);
    for (size_t row = 0; row < outliers->rows; row++) {
        const tsw_outliers_row outlier = tsw_outliers_get(outliers, row);
        /* Two stragglers share the blame, so neither is charged all of its excess. */
        if (waited_for(model, evidence, outlier) < outlier.excess_ns / 4)
            continue;
        TSW_TRY(TSW_PUSH(&kept, (uint32_t)row));
        outliers->rank[row] = (int32_t)kept.count;
    }
    return tsw_table_take(&outliers->table, kept.items, kept.count);
}
