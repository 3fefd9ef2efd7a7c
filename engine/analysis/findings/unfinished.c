/* /results/unfinished and last_work: where each node of a dead job had got to. */
#include "engine/analysis/findings/evidence.h"
#include "kernels/base/memory.h"
#include "kernels/base/sort.h"
#include "kernels/table/exchange.h"

// clang-format off
#define ENDINGS(C)                                                                             \
    C(I32, node, KEY, "", "Node")                                                              \
    C(I64, minus_stop_ns, KEY, "ns", "Negated, to put the latest first")                       \
    C(TEXT, name, ANY, "", "The work") C(TEXT, line, ANY, "", "Its line")
TSW_PRIVATE_TABLE(track_endings, ENDINGS)
// clang-format on

/* A collective's partners are logged only when it ends. But if exactly one node is not in that
 * call, it is the one that the others wait for. */
static void name_missing_member(const tsw_model *model, tsw_unfinished *open) {
    const tsw_nodes *nodes = &model->trace.nodes;
    for (size_t first = 0; first < open->rows &&
                           open->node[first] <= nodes->node[tsw_min(1, (int64_t)nodes->rows - 1)];
         first++) {
        if (open->state[first] != TSW_WAITING || open->waits_for[first] >= 0)
            continue;
        int64_t missing = 0, absent = (int64_t)nodes->rows;
        for (size_t row = 0; row < nodes->rows; row++)
            missing += nodes->node[row];
        for (size_t row = 0, last = SIZE_MAX; row < open->rows; row++)
            if (open->name[row] == open->name[first] &&
                (last == SIZE_MAX || open->node[last] != open->node[row])) {
                missing -= open->node[row];
                absent--;
                last = row;
            }
        for (size_t row = 0; row < open->rows && absent == 1; row++)
            if (open->name[row] == open->name[first] && open->waits_for[row] < 0)
                open->waits_for[row] = (int32_t)missing;
    }
}

/* The reader ends an open region at its location's last event, so of regions only those count that
 * stop before it, or have something after them. */
static int32_t last_finished(const tsw_model *model, const tsw_program_time *program,
                             size_t track) {
    const tsw_trace *trace = &model->trace;
    const tsw_rows rows = tsw_track_rows(trace->spans.track, trace->spans.rows, track);
    int32_t open = -1, last = -1;
    for (size_t span = rows.end; span-- > rows.begin;) {
        if ((int32_t)span == open)
            open = trace->spans.parent[span];
        else if (tsw_is_computing(program, &trace->kinds, trace->spans.kind[span]) &&
                 (last < 0 || trace->spans.stop_ns[span] > trace->spans.stop_ns[last]))
            last = (int32_t)span;
    }
    return last;
}

static tsw_status find_last_work(tsw_job *job, const tsw_evidence *evidence) {
    tsw_model *model = job->model;
    const tsw_trace *trace = &model->trace;
    TSW_LOCAL_TABLE(track_endings, endings);
    for (size_t track = 0; track < trace->tracks.rows; track++) {
        const int32_t span = last_finished(model, &evidence->program, track);
        if (span < 0)
            continue;
        tsw_track_endings_row row = {trace->tracks.node[track], -trace->spans.stop_ns[span],
                                     trace->kinds.name[trace->spans.kind[span]]};
        TSW_TRY(tsw_lines_of_spans(&evidence->lines, &span, 1, &row.line));
        TSW_TRY(tsw_track_endings_push(&endings, row));
    }
    TSW_TRY(tsw_table_collect(&endings.table, model->strings, job->comm));
    const tsw_unfinished *open = &model->results.unfinished;
    for (size_t i = 0; i < trace->nodes.rows && job->comm->rank == 0; i++) {
        const int32_t node = trace->nodes.node[i];
        const tsw_rows own = tsw_track_rows(endings.node, endings.rows, (size_t)node);
        const tsw_rows unfinished = tsw_track_rows(open->node, open->rows, (size_t)node);
        tsw_last_work_row row = {node, .complete = trace->nodes.complete[i] &&
                                                   unfinished.begin == unfinished.end};
        if (own.begin < own.end)
            row = (tsw_last_work_row){node, endings.name[own.begin], endings.line[own.begin],
                                      -endings.minus_stop_ns[own.begin], row.complete};
        TSW_TRY(tsw_last_work_push(&model->results.last_work, row));
    }
    return TSW_OK;
}

tsw_status tsw_find_unfinished(tsw_job *job, const tsw_evidence *evidence) {
    tsw_model *model = job->model;
    int64_t cut_nodes = 0, open_regions = 0;
    for (size_t row = 0; row < model->trace.nodes.rows; row++)
        cut_nodes += !model->trace.nodes.complete[row];
    TSW_TRY(tsw_comm_reduce(job->comm, TSW_REDUCE_SUM, &open_regions, 1));
    /* In a slice, work that was left out would pass for unfinished. */
    if ((cut_nodes == 0 && open_regions == 0) || tsw_model_fact_text(model, "slice"))
        return TSW_OK;
    TSW_TRY(tsw_find_unfinished_tasks(job, &evidence->lines));
    TSW_TRY(tsw_table_collect(&model->results.unfinished.table, model->strings, job->comm));
    name_missing_member(model, &model->results.unfinished);
    return find_last_work(job, evidence);
}
