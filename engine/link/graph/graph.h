/* The whole dependence graph of a run: every input of every piece of work, where /trace names only
 * the input that came last. It is built on demand, in one process, from a linked trace.
 *
 * A sequence is work that one thread of control does in order: in Legion an outermost span with all
 * that is nested in it, and in OTF2 a location. It is cut into pieces wherever it blocks or its
 * innermost span changes. The pieces are the first vertices of the graph, sequence by sequence.
 *
 * A wait that the log does not explain has only the piece before it as an input, and so keeps its
 * length, never its clock time. */
#ifndef TSW_ENGINE_LINK_GRAPH_GRAPH_H
#define TSW_ENGINE_LINK_GRAPH_GRAPH_H

#include "io/model/job.h"
#include "kernels/base/memory.h"
#include "kernels/dag/dag.h"

/* The classes of delays, after TSW_DAG_FIXED. The classes of work follow them. */
enum { TSW_CLASS_RUNTIME = 1, TSW_CLASS_NETWORK, TSW_FIRST_WORK_CLASS };

/* Work that every scenario scales alike. */
typedef struct {
    int32_t kind, track;
    tsw_text line;
    bool transfers; /* a copy, or a call that moves a message */
    int64_t running_ns;
} tsw_work_class;

/* A place where a sequence waited for another, or would have if that had come later. */
typedef struct {
    int64_t start_ns, stop_ns;
    int32_t span;
    int32_t wait;       /* its row of trace.waits, or -1 */
    int32_t sync_point; /* its row of trace.sync_points, or -1 */
    int32_t resumed;    /* the piece that follows it */
} tsw_pause;

/* A zeroed one is safe to release. */
typedef struct {
    const tsw_model *model;
    tsw_dag dag;
    TSW_VEC(tsw_work_class) classes; /* by class; those of delays are blank */
    TSW_VEC(tsw_pause) pauses;       /* by sequence, then time */
    TSW_VEC(int32_t) span_of_piece;  /* the innermost */
    int32_t *sequence_of_span;
    int32_t *first_piece; /* by sequence, and then the number of pieces */
    /* The vertices from here on stand for the moments at which tasks were ready. Such a task has
     * two inputs: that vertex, and the task before it on its processor. */
    int32_t first_ready_vertex;
    size_t meeting_count; /* one more than the highest of trace.sync_points */
    int64_t stalled_ns;   /* running time that belongs to no piece, over all processors */
} tsw_run_graph;

/* From job->model, which must outlive the graph. An OTF2 trace has to be linked under the setting
 * keep_all_edges, or its graph holds only the edges that won. */
tsw_status tsw_run_graph_build(tsw_run_graph *graph, tsw_job *job);
void tsw_run_graph_release(tsw_run_graph *graph);

static inline bool tsw_is_application_class(const tsw_run_graph *graph, size_t of_class) {
    return of_class >= TSW_FIRST_WORK_CLASS &&
           graph->model->trace.kinds.role[graph->classes.items[of_class].kind] ==
               TSW_ROLE_APPLICATION;
}

/* A moment of a sequence. */
typedef struct {
    int32_t piece;
    int64_t offset_ns;
} tsw_moment;

/* Where the span's sequence was at that time; if it was not running, where it had stopped. */
tsw_moment tsw_run_graph_moment(const tsw_run_graph *graph, int64_t span, int64_t ns);

static inline int32_t tsw_first_piece(const tsw_run_graph *graph, int64_t span) {
    return graph->first_piece[graph->sequence_of_span[span]];
}

static inline int32_t tsw_last_piece(const tsw_run_graph *graph, int64_t span) {
    return graph->first_piece[graph->sequence_of_span[span] + 1] - 1;
}

static inline int64_t tsw_piece_stop(const tsw_run_graph *graph, int32_t piece) {
    return graph->dag.vertices.start_ns[piece] + graph->dag.vertices.length_ns[piece];
}

/* Fills spans, launches and waits of `predicted`, which are empty, with the run as it goes under
 * the schedule: the new times, and the causes that win then. Spans may change places;
 * recorded_span, which has a cell for each, receives their rows in the recorded trace. */
tsw_status tsw_run_graph_retime(const tsw_run_graph *graph, tsw_dag_schedule schedule,
                                tsw_trace *predicted, uint32_t *recorded_span);

#endif
