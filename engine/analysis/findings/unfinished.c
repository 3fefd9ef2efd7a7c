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

static tsw_status add_open_regions(tsw_model *model, const tsw_lines *lines) {
    const tsw_trace *trace = &model->trace;
    for (size_t i = 0; i < trace->open_regions.rows; i++) {
        const int32_t span = trace->open_regions.span[i], kind = trace->spans.kind[span];
        tsw_unfinished_row row = {trace->tracks.node[trace->spans.track[span]],
                                  TSW_ENTERED,
                                  trace->kinds.name[kind],
                                  .waits_for = trace->open_regions.peer[i],
                                  .since_ns = trace->spans.start_ns[span],
                                  .count = 1};
        if (trace->kinds.role[kind] == TSW_ROLE_META)
            row.state = TSW_WAITING;
        TSW_TRY(tsw_lines_of_spans(lines, &span, 1, &row.line));
        TSW_TRY(tsw_unfinished_push(&model->results.unfinished, row));
    }
    return TSW_OK;
}

/* The one node that is not in a call of this name, or -1. Both tables are sorted by node. */
static int32_t only_node_outside(const tsw_nodes *nodes, const tsw_unfinished *open,
                                 tsw_text name) {
    int32_t outside = -1;
    for (size_t i = 0; i < nodes->rows; i++) {
        tsw_rows rows = tsw_track_rows(open->node, open->rows, (size_t)nodes->node[i]);
        while (rows.begin < rows.end && open->name[rows.begin] != name)
            rows.begin++;
        if (rows.begin < rows.end)
            continue;
        if (outside >= 0)
            return -1;
        outside = nodes->node[i];
    }
    return outside;
}

/* A collective's members are logged only when it ends. But if all nodes but one are in the same MPI
 * call, that one is the one that they wait for. */
static tsw_status name_missing_members(const tsw_model *model, tsw_unfinished *open) {
    TSW_SCOPED(tsw_map) outside_plus_one = {0}; /* by name */
    for (size_t row = 0; row < open->rows; row++) {
        const tsw_text name = open->name[row];
        if (open->state[row] != TSW_WAITING || open->waits_for[row] >= 0 ||
            !tsw_is_mpi(tsw_model_text(model, name)))
            continue;
        if (tsw_map_get(&outside_plus_one, name) < 0)
            TSW_TRY(tsw_map_set(&outside_plus_one, name,
                                (int64_t)only_node_outside(&model->trace.nodes, open, name) + 1));
        open->waits_for[row] = (int32_t)(tsw_map_get(&outside_plus_one, name) - 1);
    }
    return TSW_OK;
}

/* The reader ends an open region and its callers at the last event, but they did not finish. */
static int32_t last_finished(const tsw_trace *trace, const tsw_program_time *program,
                             size_t track) {
    const tsw_rows rows = tsw_track_rows(trace->spans.track, trace->spans.rows, track);
    const size_t region =
        tsw_lower_bound32(trace->open_regions.span, trace->open_regions.rows, (int32_t)rows.begin);
    int32_t open = region < trace->open_regions.rows ? trace->open_regions.span[region] : -1,
            last = -1;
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
        const int32_t span = last_finished(trace, &evidence->program, track);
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
    int64_t cut_nodes = 0, open_regions = (int64_t)model->trace.open_regions.rows;
    for (size_t row = 0; row < model->trace.nodes.rows; row++)
        cut_nodes += !model->trace.nodes.complete[row];
    TSW_TRY(tsw_comm_reduce(job->comm, TSW_REDUCE_SUM, &open_regions, 1));
    /* In a slice, work that was left out would pass for unfinished. */
    if ((cut_nodes == 0 && open_regions == 0) || model->trace.nodes.rows == 0 ||
        tsw_model_fact_text(model, "slice"))
        return TSW_OK;
    TSW_TRY(add_open_regions(model, &evidence->lines));
    TSW_TRY(tsw_find_unfinished_tasks(job, &evidence->lines));
    TSW_TRY(tsw_table_collect(&model->results.unfinished.table, model->strings, job->comm));
    TSW_TRY(name_missing_members(model, &model->results.unfinished));
    return find_last_work(job, evidence);
}
