/* The changes that a scenario is made of. */
#include "engine/whatif/scenario.h"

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

void tsw_scale_network(const tsw_run_graph *graph, double factor, double *factors) {
    factors[TSW_CLASS_NETWORK] *= factor;
    for (size_t c = TSW_FIRST_WORK_CLASS; c < graph->classes.count; c++)
        if (graph->classes.items[c].transfers)
            factors[c] *= factor;
}

void tsw_scale_runtime(const tsw_run_graph *graph, double factor, double *factors) {
    factors[TSW_CLASS_RUNTIME] *= factor;
    for (size_t c = TSW_FIRST_WORK_CLASS; c < graph->classes.count; c++)
        if (!graph->classes.items[c].transfers && !tsw_is_application_class(graph, c))
            factors[c] *= factor;
}
