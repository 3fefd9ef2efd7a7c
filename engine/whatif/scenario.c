/* The changes that a scenario is made of. */
#include "engine/whatif/scenario.h"

#include "kernels/base/map.h"

double *tsw_scenarios_new(const tsw_run_graph *graph, size_t count) {
    double *factors = tsw_alloc(count * graph->classes.count, sizeof *factors);
    for (size_t i = 0; factors && i < count * graph->classes.count; i++)
        factors[i] = 1;
    return factors;
}

void tsw_scale_kind(const tsw_run_graph *graph, tsw_text name, double factor, double *factors) {
    for (size_t c = TSW_FIRST_WORK_CLASS; c < graph->classes.count; c++)
        if (graph->model->trace.kinds.name[graph->classes.items[c].kind] == name)
            factors[c] *= factor;
}

void tsw_scale_line(const tsw_run_graph *graph, tsw_text line, double factor, double *factors) {
    for (size_t c = TSW_FIRST_WORK_CLASS; c < graph->classes.count; c++)
        if (graph->classes.items[c].line == line)
            factors[c] *= factor;
}

static bool is_application(const tsw_run_graph *graph, size_t c) {
    return graph->model->trace.kinds.role[graph->classes.items[c].kind] == TSW_ROLE_APPLICATION;
}

void tsw_scale_network(const tsw_run_graph *graph, double factor, double *factors) {
    factors[TSW_CLASS_NETWORK] *= factor;
    for (size_t c = TSW_FIRST_WORK_CLASS; c < graph->classes.count; c++)
        if (graph->classes.items[c].transfers)
            factors[c] *= factor;
}

void tsw_scale_runtime(const tsw_run_graph *graph, double factor, double *factors) {
    factors[TSW_CLASS_RUNTIME] *= factor;
    for (size_t c = TSW_FIRST_WORK_CLASS; c < graph->classes.count; c++)
        if (!graph->classes.items[c].transfers && !is_application(graph, c))
            factors[c] *= factor;
}

/* Work that can be shared out, on one processor or on all of a sort. */
typedef struct {
    int64_t running_ns;
    int64_t processors;
} load;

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

tsw_status tsw_scale_imbalance(const tsw_run_graph *graph, bool by_kind, double factor,
                               double *factors) {
    enum { ADD_UP, SHARE_OUT, PASSES };
    const tsw_trace *trace = &graph->model->trace;
    TSW_SCOPED(load_table) of_processor = {0};
    TSW_SCOPED(load_table) of_sort = {0};
    for (int pass = ADD_UP; pass < PASSES; pass++) {
        for (size_t c = TSW_FIRST_WORK_CLASS; c < graph->classes.count; c++) {
            const tsw_work_class *work = &graph->classes.items[c];
            if (!is_application(graph, c) || work->running_ns == 0)
                continue;
            const tsw_text name = by_kind ? trace->kinds.name[work->kind] : 0;
            load *own, *all;
            TSW_TRY(find_load(&of_processor, (uint32_t)work->track, name, &own));
            TSW_TRY(find_load(&of_sort, trace->tracks.kind[work->track], name, &all));
            if (pass == ADD_UP) {
                all->processors += own->running_ns == 0;
                all->running_ns = tsw_add(all->running_ns, work->running_ns);
                own->running_ns = tsw_add(own->running_ns, work->running_ns);
            } else {
                const double mean_ns = (double)all->running_ns / (double)all->processors;
                const double even = mean_ns / (double)own->running_ns;
                factors[c] *= even + factor * (1 - even);
            }
        }
    }
    return TSW_OK;
}
