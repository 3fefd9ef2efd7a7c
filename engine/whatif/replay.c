/* Opens a run for replays, and reads the critical path and the slack from one. */
#include "engine/whatif/replay.h"

#include "engine/analysis/path/path.h"
#include "engine/pipeline/pipeline.h"

/* An empty pool numbers texts in the order in which one thread adds them. */
static tsw_status copy_texts(tsw_strings *to, const tsw_strings *from) {
    const size_t count = tsw_strings_count(from);
    for (tsw_text id = 1, copy; id < count; id++)
        TSW_TRY(tsw_intern_string(to, tsw_string(from, id), &copy));
    return TSW_OK;
}

/* The edges of an OTF2 trace that did not win are never stored, so its records are linked again. */
static tsw_status link_again(tsw_replay *replay, const tsw_model *run) {
    const tsw_table *table;
    for (size_t i = 0; (table = tsw_model_table(run, TSW_GROUP_TRACE, i)); i++)
        if (table != &run->trace.spans.table && table != &run->trace.waits.table)
            TSW_TRY(tsw_table_append(tsw_model_table(&replay->model, TSW_GROUP_TRACE, i), table));
    return tsw_pipeline_relink(&replay->job);
}

tsw_status tsw_replay_open(tsw_replay *replay, const tsw_model *run) {
    *replay = (tsw_replay){.settings.keep_all_edges = true, .alone.size = 1};
    tsw_model *model = &replay->model;
    replay->job = (tsw_job){model, &replay->settings, &replay->alone};
    TSW_TRY(tsw_model_init(model));
    TSW_TRY(copy_texts(model->strings, run->strings));
    model->format = run->format;
    model->has_trace = true;
    model->complete = run->complete;
    model->start_ns = run->start_ns;
    model->stop_ns = run->stop_ns;
    replay->borrows_trace = run->trace.otf2_definitions.rows == 0;
    if (replay->borrows_trace) {
        model->trace = run->trace;
        /* Only linking may fill this one; a stored file could claim anything of it. */
        model->trace.sync_points = TSW_EMPTY_TABLE(sync_points);
    } else {
        TSW_TRY(link_again(replay, run));
    }
    return tsw_run_graph_build(&replay->graph, &replay->job);
}

void tsw_replay_release(tsw_replay *replay) {
    tsw_run_graph_release(&replay->graph);
    if (replay->borrows_trace)
        replay->model.trace = (tsw_trace){0};
    tsw_model_release(&replay->model);
    *replay = (tsw_replay){0};
}

static tsw_status find_path(tsw_job *job) {
    TSW_TRY(tsw_find_critical_path(job));
    return tsw_profile_critical_path(job);
}

/* Finds the path in the predicted trace, which differs from the recorded one in three tables. */
static tsw_status find_predicted_path(tsw_replay *replay, tsw_dag_schedule schedule,
                                      tsw_model *predicted) {
    TSW_OWNED uint32_t *recorded_span =
        tsw_alloc(replay->model.trace.spans.rows, sizeof *recorded_span);
    if (!recorded_span)
        return TSW_E_MEMORY;
    TSW_TRY(tsw_run_graph_retime(&replay->graph, schedule, &predicted->trace, recorded_span));
    predicted->stop_ns = schedule.start_ns[replay->graph.dag.end];
    TSW_TRY(find_path(&(tsw_job){predicted, &replay->settings, &replay->alone}));
    const tsw_critical_path *path = &predicted->results.critical_path;
    for (size_t row = 0; row < path->rows; row++)
        if (path->span[row] >= 0)
            path->span[row] = recorded_span[path->span[row]];
    return TSW_OK;
}

tsw_status tsw_replay_find_path(tsw_replay *replay, tsw_dag_schedule schedule) {
    if (!schedule.factors)
        return find_path(&replay->job);
    tsw_model predicted = replay->model;
    predicted.trace.spans = TSW_EMPTY_TABLE(spans);
    predicted.trace.launches = TSW_EMPTY_TABLE(launches);
    predicted.trace.waits = TSW_EMPTY_TABLE(waits);
    const tsw_status status = find_predicted_path(replay, schedule, &predicted);
    replay->model.results = predicted.results;
    tsw_table_release(&predicted.trace.spans.table);
    tsw_table_release(&predicted.trace.launches.table);
    tsw_table_release(&predicted.trace.waits.table);
    return status;
}

tsw_status tsw_replay_find_slack(const tsw_replay *replay, tsw_dag_schedule schedule,
                                 int64_t *slack_ns) {
    const tsw_run_graph *graph = &replay->graph;
    const tsw_dag_vertices *vertices = &graph->dag.vertices;
    TSW_OWNED int64_t *of_vertex = tsw_alloc(vertices->rows, sizeof *of_vertex);
    if (!of_vertex)
        return TSW_E_MEMORY;
    TSW_TRY(tsw_dag_slack(&graph->dag, schedule, of_vertex));
    for (size_t span = 0; span < replay->model.trace.spans.rows; span++)
        slack_ns[span] = INT64_MAX;
    for (size_t piece = 0; piece < graph->span_of_piece.count; piece++) {
        int64_t *least_ns = &slack_ns[graph->span_of_piece.items[piece]];
        *least_ns = tsw_min(*least_ns, of_vertex[piece]);
    }
    return TSW_OK;
}
