/* The two ways of evening the load. */
#include "engine/whatif/balance.h"

#include "kernels/base/map.h"

/* Work that can be shared out, on one processor or on several. */
typedef struct {
    int64_t running_ns;
    int64_t processors;
} load;

/* What brings one share of a load towards the mean. */
static double evening_factor(int64_t own_ns, load all, double factor) {
    const double even = (double)all.running_ns / (double)all.processors / (double)own_ns;
    return even + factor * (1 - even);
}

typedef struct {
    tsw_map numbers;
    TSW_VEC(load) loads;
} load_table;

static void load_table_release(load_table *table) {
    tsw_map_release(&table->numbers);
    tsw_free(table->loads.items);
}

static tsw_status find_load(load_table *table, uint32_t holder, tsw_text work, load **found) {
    int64_t number;
    TSW_TRY(tsw_map_number(&table->numbers, (uint64_t)holder << 32 | work, &number));
    if ((size_t)number == table->loads.count)
        TSW_TRY(TSW_PUSH(&table->loads, (load){0}));
    *found = &table->loads.items[number];
    return TSW_OK;
}

tsw_status tsw_balance_kinds(const tsw_run_graph *graph, double factor, double *factors) {
    enum { ADD_UP, SHARE_OUT, PASSES };
    const tsw_trace *trace = &graph->model->trace;
    TSW_SCOPED(load_table) of_processor = {0};
    TSW_SCOPED(load_table) of_sort = {0};
    for (int pass = ADD_UP; pass < PASSES; pass++) {
        for (size_t c = TSW_FIRST_WORK_CLASS; c < graph->classes.count; c++) {
            const tsw_work_class *work = &graph->classes.items[c];
            if (!tsw_is_application_class(graph, c) || work->running_ns == 0)
                continue;
            const tsw_text name = trace->kinds.name[work->kind];
            load *own, *all;
            TSW_TRY(find_load(&of_processor, (uint32_t)work->track, name, &own));
            TSW_TRY(find_load(&of_sort, trace->tracks.kind[work->track], name, &all));
            if (pass == ADD_UP) {
                all->processors += own->running_ns == 0;
                all->running_ns = tsw_add(all->running_ns, work->running_ns);
                own->running_ns = tsw_add(own->running_ns, work->running_ns);
            } else {
                factors[c] *= evening_factor(own->running_ns, *all, factor);
            }
        }
    }
    return TSW_OK;
}

/* What one sequence did between two barriers. */
typedef struct {
    int64_t running_ns;
    load *shared; /* of the barrier that ends it; NULL if none does */
} step;

/* Steps are classes of their own here, in place of the classes of work. */
typedef struct {
    const tsw_run_graph *graph;
    struct meeting {
        int32_t signals, waiters;
        load shared;
    } * meetings;
    TSW_VEC(step) steps;
    int32_t *step_of_vertex;
} step_list;

static void step_list_release(step_list *list) {
    tsw_free(list->meetings);
    tsw_free(list->steps.items);
    tsw_free(list->step_of_vertex);
}

/* Ends the current step, if the pause is at a meeting where several wait for each other. */
static tsw_status pass_pause(step_list *list, const tsw_pause *pause) {
    if (pause->sync_point < 0)
        return TSW_OK;
    struct meeting *met =
        &list->meetings[list->graph->model->trace.sync_points.meeting[pause->sync_point]];
    if (met->signals < 2 || met->waiters < 2)
        return TSW_OK;
    step *current = &list->steps.items[list->steps.count - 1];
    current->shared = &met->shared;
    met->shared.processors++;
    met->shared.running_ns = tsw_add(met->shared.running_ns, current->running_ns);
    return TSW_PUSH(&list->steps, (step){0});
}

static tsw_status list_steps(step_list *list) {
    const tsw_run_graph *graph = list->graph;
    const tsw_sync_points *points = &graph->model->trace.sync_points;
    for (size_t row = 0; row < points->rows; row++) {
        list->meetings[points->meeting[row]].waiters += points->waits[row];
        list->meetings[points->meeting[row]].signals += !points->waits[row];
    }
    while (list->steps.count < TSW_FIRST_WORK_CLASS)
        TSW_TRY(TSW_PUSH(&list->steps, (step){0}));
    size_t pause = 0;
    for (int32_t piece = 0; (size_t)piece < graph->span_of_piece.count; piece++) {
        if (piece == tsw_first_piece(graph, graph->span_of_piece.items[piece]))
            TSW_TRY(TSW_PUSH(&list->steps, (step){0}));
        for (; pause < graph->pauses.count && graph->pauses.items[pause].resumed <= piece; pause++)
            TSW_TRY(pass_pause(list, &graph->pauses.items[pause]));
        if (tsw_is_application_class(graph, (size_t)graph->dag.vertices.work_class[piece])) {
            step *current = &list->steps.items[list->steps.count - 1];
            current->running_ns += graph->dag.vertices.length_ns[piece];
            list->step_of_vertex[piece] = (int32_t)list->steps.count - 1;
        }
    }
    return TSW_OK;
}

tsw_status tsw_balance_steps(const tsw_run_graph *graph, const double *factors, size_t count,
                             int64_t *end_ns) {
    for (size_t i = 0; i < count; i++)
        end_ns[i] = graph->model->stop_ns;
    if (graph->meeting_count == 0)
        return TSW_OK;
    TSW_SCOPED(step_list) list = {graph, tsw_alloc(graph->meeting_count, sizeof *list.meetings)};
    list.step_of_vertex = tsw_alloc(graph->dag.vertices.rows, sizeof *list.step_of_vertex);
    if (!list.meetings || !list.step_of_vertex)
        return TSW_E_MEMORY;
    TSW_TRY(list_steps(&list));
    const size_t classes = list.steps.count;
    TSW_OWNED double *of_step = tsw_alloc(count * classes, sizeof *of_step);
    if (!of_step)
        return TSW_E_MEMORY;
    for (size_t i = 0; i < count * classes; i++) {
        const step own = list.steps.items[i % classes];
        of_step[i] = 1;
        /* Those with less than the mean take on the rest while they would have waited. */
        if (own.shared && own.running_ns > own.shared->running_ns / own.shared->processors)
            of_step[i] = evening_factor(own.running_ns, *own.shared, factors[i / classes]);
    }
    tsw_dag by_step = graph->dag;
    by_step.vertices.work_class = list.step_of_vertex;
    by_step.class_count = classes;
    return tsw_dag_predict(&by_step, of_step, count, end_ns);
}
