/* The backward pass. An input that came some time before the last one could have come that much
 * later, and later still by the slack of the vertex that it leads to. */
#include "kernels/dag/dag.h"

#include "kernels/base/parallel.h"

typedef struct {
    const tsw_dag *dag;
    tsw_dag_schedule schedule;
    int64_t *slack_ns;
} pass;

/* Even work that nothing waits for has to stop before the run ends. */
static tsw_status bound_by_end(void *context, size_t begin, size_t end) {
    const pass *p = context;
    const int64_t end_ns = p->schedule.start_ns[p->dag->end];
    for (int32_t v = (int32_t)begin; v < (int32_t)end; v++) {
        const int64_t stop_ns = tsw_dag_time(p->dag, p->schedule, v, p->dag->vertices.length_ns[v]);
        p->slack_ns[v] = tsw_max(end_ns - stop_ns, 0);
    }
    return TSW_OK;
}

tsw_status tsw_dag_slack(const tsw_dag *dag, tsw_dag_schedule schedule, int64_t *slack_ns) {
    const tsw_dag_edges *edges = &dag->edges;
    TSW_TRY(tsw_parallel_ranges(dag->vertices.rows, TSW_GRAIN, bound_by_end,
                                &(pass){dag, schedule, slack_ns}));
    for (size_t i = dag->vertices.rows; i-- > 0;) {
        const int32_t v = (int32_t)dag->order[i];
        const int64_t latest_ns = tsw_add(tsw_dag_last_input(dag, schedule, v).ns, slack_ns[v]);
        for (int32_t e = dag->vertices.first_input[v]; e >= 0; e = edges->next_input[e]) {
            const int32_t from = edges->from[e];
            const int64_t input_ns = tsw_dag_time(dag, schedule, from, edges->offset_ns[e]);
            slack_ns[from] = tsw_min(slack_ns[from], tsw_add(latest_ns, -input_ns));
        }
    }
    return tsw_check_cancel();
}
