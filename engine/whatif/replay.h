/* A run with its whole graph, and what can be read from one replay of it. */
#ifndef TSW_ENGINE_WHATIF_REPLAY_H
#define TSW_ENGINE_WHATIF_REPLAY_H

#include "engine/link/graph/graph.h"

/* It must not be moved while it is open. A zeroed one is safe to release. */
typedef struct {
    /* The run's trace, with empty results. Every text of the run has the same id here. */
    tsw_model model;
    bool borrows_trace;
    tsw_settings settings;
    tsw_comm alone;
    tsw_job job;
    tsw_run_graph graph;
} tsw_replay;

/* `run` has a trace with spans. It is only read, and must outlive the replay. */
tsw_status tsw_replay_open(tsw_replay *replay, const tsw_model *run);
void tsw_replay_release(tsw_replay *replay);

static inline tsw_dag_schedule tsw_replay_recorded(const tsw_replay *replay) {
    return (tsw_dag_schedule){replay->graph.dag.vertices.start_ns};
}

/* Fills the critical path of the schedule, and its summaries, into the model's results. */
tsw_status tsw_replay_find_path(tsw_replay *replay, tsw_dag_schedule schedule);
/* For each span, how much later it could be at no cost; INT64_MAX if it never runs itself. */
tsw_status tsw_replay_find_slack(const tsw_replay *replay, tsw_dag_schedule schedule,
                                 int64_t *slack_ns);

#endif
