/* Makes a prediction: the scenario's run time, critical path and slack. */
#include "engine/whatif/whatif.h"

#include "engine/whatif/opportunities.h"
#include "engine/whatif/scale.h"
#include "engine/whatif/scenario.h"

/* The time of the work that is nested in scaled work, and is not scaled itself. */
static tsw_status find_nested_time(const tsw_run_graph *graph, const bool *is_scaled,
                                   int64_t *nested_ns) {
    const tsw_spans *spans = &graph->model->trace.spans;
    const tsw_dag_vertices *pieces = &graph->dag.vertices;
    const int32_t *span_of = graph->span_of_piece.items;
    TSW_OWNED bool *inside = tsw_alloc(spans->rows, sizeof *inside);
    if (!inside)
        return TSW_E_MEMORY;
    for (size_t piece = 0; piece < graph->span_of_piece.count; piece++)
        inside[span_of[piece]] |= is_scaled[pieces->work_class[piece]];
    for (size_t span = 0; span < spans->rows; span++)
        inside[span] |= spans->parent[span] >= 0 && inside[spans->parent[span]];
    for (size_t piece = 0; piece < graph->span_of_piece.count; piece++)
        if (inside[span_of[piece]] && !is_scaled[pieces->work_class[piece]])
            *nested_ns = tsw_add(*nested_ns, pieces->length_ns[piece]);
    return TSW_OK;
}

static tsw_status add_change(tsw_replay *replay, const char *text, const bool *is_scaled,
                             tsw_scenario_row row) {
    const tsw_run_graph *graph = &replay->graph;
    for (size_t c = TSW_FIRST_WORK_CLASS; c < graph->classes.count; c++)
        if (is_scaled[c])
            row.running_ns = tsw_add(row.running_ns, graph->classes.items[c].running_ns);
    TSW_TRY(tsw_intern_string(replay->model.strings, text, &row.change));
    return tsw_scenario_push(&replay->model.results.scenario, row);
}

static tsw_status add_ideal(tsw_replay *replay, const char *name,
                            void (*scale)(const tsw_run_graph *, double, double *),
                            double *factors) {
    const size_t count = replay->graph.classes.count;
    TSW_OWNED double *own = tsw_scenarios_new(&replay->graph, 1);
    TSW_OWNED bool *is_scaled = tsw_alloc(count, sizeof *is_scaled);
    if (!own || !is_scaled)
        return TSW_E_MEMORY;
    scale(&replay->graph, 0, own);
    for (size_t c = 0; c < count; c++) {
        is_scaled[c] = own[c] == 0;
        factors[c] *= own[c];
    }
    return add_change(replay, name, is_scaled, (tsw_scenario_row){0});
}

/* Fills the factors, and the table that says what they change. */
static tsw_status make_scenario(tsw_replay *replay, const tsw_settings *settings, double *factors) {
    const tsw_run_graph *graph = &replay->graph;
    TSW_OWNED bool *is_scaled = tsw_alloc(graph->classes.count, sizeof *is_scaled);
    if (!is_scaled)
        return TSW_E_MEMORY;
    for (size_t i = 0; i < settings->scale_count; i++) {
        tsw_scenario_row row = {0};
        TSW_TRY(tsw_scale_apply(graph, settings->scales[i], factors, is_scaled));
        TSW_TRY(find_nested_time(graph, is_scaled, &row.nested_ns));
        TSW_TRY(add_change(replay, settings->scales[i], is_scaled, row));
    }
    if (settings->ideal_network)
        TSW_TRY(add_ideal(replay, "ideal network", tsw_scale_network, factors));
    if (settings->ideal_runtime)
        TSW_TRY(add_ideal(replay, "ideal runtime", tsw_scale_runtime, factors));
    return TSW_OK;
}

static tsw_status summarise_slack(tsw_replay *replay, tsw_dag_schedule schedule) {
    const tsw_run_graph *graph = &replay->graph;
    const tsw_trace *trace = &replay->model.trace;
    tsw_slack *slack = &replay->model.results.slack;
    TSW_OWNED int64_t *of_piece = tsw_alloc(graph->dag.vertices.rows, sizeof *of_piece);
    TSW_OWNED int64_t *of_class = tsw_alloc(graph->classes.count, sizeof *of_class);
    if (!of_piece || !of_class)
        return TSW_E_MEMORY;
    TSW_TRY(tsw_dag_slack(&graph->dag, schedule, of_piece));
    for (size_t c = 0; c < graph->classes.count; c++)
        of_class[c] = INT64_MAX;
    for (size_t piece = 0; piece < graph->span_of_piece.count; piece++) {
        int64_t *least_ns = &of_class[graph->dag.vertices.work_class[piece]];
        *least_ns = tsw_min(*least_ns, of_piece[piece]);
    }
    for (int32_t c = TSW_FIRST_WORK_CLASS; (size_t)c < graph->classes.count; c++) {
        const tsw_work_class *work = &graph->classes.items[c];
        if (trace->kinds.role[work->kind] == TSW_ROLE_IDLE)
            continue;
        TSW_TRY(tsw_slack_push(
            slack, (tsw_slack_row){trace->kinds.category[work->kind], trace->kinds.name[work->kind],
                                   of_class[c], tsw_dag_duration(schedule, work->running_ns, c)}));
    }
    return tsw_table_reduce(&slack->table, replay->model.strings, NULL);
}

static tsw_status add_prediction(tsw_replay *replay, int64_t end_ns) {
    tsw_model *model = &replay->model;
    const tsw_critical_path *path = &model->results.critical_path;
    tsw_prediction_row row = {model->stop_ns - model->start_ns, end_ns - model->start_ns,
                              .stalled_ns = replay->graph.stalled_ns};
    for (size_t i = 0; i < path->rows; i++) {
        const int64_t ns = path->stop_ns[i] - path->start_ns[i];
        if (path->cause[i] == TSW_PATH_UNEXPLAINED)
            row.unexplained_ns += ns;
        else if (path->inferred[i])
            row.inferred_ns += ns;
    }
    model->stop_ns = end_ns;
    return tsw_prediction_push(&model->results.prediction, row);
}

static tsw_status copy_path(const tsw_results *from, tsw_results *to) {
    TSW_TRY(tsw_table_append(&to->critical_path.table, &from->critical_path.table));
    TSW_TRY(tsw_table_append(&to->critical_profile.table, &from->critical_profile.table));
    TSW_TRY(tsw_table_append(&to->critical_lines.table, &from->critical_lines.table));
    return tsw_table_append(&to->critical_queues.table, &from->critical_queues.table);
}

static tsw_status rank_changes(tsw_replay *replay, const tsw_model *run) {
    /* The path in a file of the first release stops at queues, and has no lines. */
    const bool has_path = !tsw_table_unknown(&run->results.critical_lines.table);
    if (!has_path)
        TSW_TRY(tsw_replay_find_path(replay, tsw_replay_recorded(replay)));
    TSW_TRY(summarise_slack(replay, tsw_replay_recorded(replay)));
    TSW_TRY(tsw_rank_opportunities(replay, has_path ? &run->results : &replay->model.results));
    tsw_dag_release(&replay->graph.dag); /* so that the copy does not add to the peak memory */
    if (has_path)
        TSW_TRY(copy_path(&run->results, &replay->model.results));
    return add_prediction(replay, replay->model.stop_ns);
}

static tsw_status try_scenario(tsw_replay *replay, const tsw_settings *settings) {
    const tsw_dag *dag = &replay->graph.dag;
    TSW_OWNED double *factors = tsw_scenarios_new(&replay->graph, 1);
    TSW_OWNED int64_t *start_ns = tsw_alloc(dag->vertices.rows, sizeof *start_ns);
    if (!factors || !start_ns)
        return TSW_E_MEMORY;
    TSW_TRY(make_scenario(replay, settings, factors));
    TSW_TRY(tsw_dag_replay(dag, factors, start_ns));
    const tsw_dag_schedule schedule = {start_ns, factors};
    TSW_TRY(tsw_replay_find_path(replay, schedule));
    TSW_TRY(summarise_slack(replay, schedule));
    return add_prediction(replay, start_ns[dag->end]);
}

/* Gives the replay's results to the prediction, along with what the run says of its inputs. */
static tsw_status hand_over(tsw_model *from, const tsw_model *run, tsw_model *prediction) {
    const char *slice = tsw_model_fact_text(run, "slice");
    if (slice)
        TSW_TRY(tsw_model_fact(from, "slice", "%s", slice));
    TSW_TRY(tsw_table_append(&from->run.inputs.table, &run->run.inputs.table));
    TSW_TRY(tsw_table_append(&from->run.labels.table, &run->run.labels.table));
    tsw_table_release(&from->results.faults.table);
    TSW_TRY(tsw_table_append(&from->results.faults.table, &run->results.faults.table));
    const tsw_model empty = *prediction;
    *prediction = *from;
    *from = empty;
    from->trace = prediction->trace;
    prediction->trace = empty.trace;
    prediction->has_trace = false;
    prediction->records = run->records;
    return TSW_OK;
}

tsw_status tsw_predict(tsw_job *job, const tsw_model *run) {
    const tsw_settings *settings = job->settings;
    for (size_t i = 0; i < settings->scale_count; i++)
        TSW_TRY(tsw_scale_check(settings->scales[i]));
    TSW_SCOPED(tsw_replay) replay = {0};
    TSW_TRY(tsw_replay_open(&replay, run));
    if (settings->scale_count || settings->ideal_network || settings->ideal_runtime)
        TSW_TRY(try_scenario(&replay, settings));
    else
        TSW_TRY(rank_changes(&replay, run));
    return hand_over(&replay.model, run, job->model);
}
