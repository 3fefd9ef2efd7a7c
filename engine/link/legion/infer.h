/* Guesses at what a log does not say: what ended each wait, and what launched each span. The
 * evidence is coincidence in time, so the parts here are indexes by time. */
#ifndef TSW_ENGINE_LINK_LEGION_INFER_H
#define TSW_ENGINE_LINK_LEGION_INFER_H

#include "engine/link/legion/operation_set.h"
#include "kernels/base/memory.h"

/* How many entries of an index one guess looks at, however many processors there are. */
enum { TSW_INFER_REACH = 8 };

/* Tasks, kernels and transfers, whose completions the application waits for. */
static inline bool tsw_is_application_work(uint8_t category) {
    return category == TSW_TASK || category == TSW_GPU_KERNEL || category == TSW_COPY ||
           category == TSW_FILL || category == TSW_PARTITION;
}

static inline bool tsw_is_runtime_work(uint8_t category) {
    return category == TSW_META_TASK || category == TSW_MESSAGE;
}

/* An outside thread's span covers the run and says nothing, so it has no category here. */
static inline uint8_t tsw_infer_category(const tsw_trace *trace, size_t span) {
    if (trace->launches.flags[span] & TSW_FLAG_OUTSIDE)
        return TSW_NO_CATEGORY;
    return trace->kinds.category[trace->spans.kind[span]];
}

typedef enum { TSW_ASK_CREATOR, TSW_ASK_LAUNCH_CAUSE, TSW_ASK_WAIT_CAUSE } tsw_ask;

/* What created or released a row of launches or waits at time_ns? */
// clang-format off
#define TSW_QUESTIONS(C)                                                                       \
    C(U8, ask, ANY, "", "A tsw_ask")                                                           \
    C(I32, row, ANY, "", "")                                                                   \
    C(I64, time_ns, ANY, "", "")                                                               \
    C(I64, after_ns, ANY, "", "Only what happened later can be the answer")                    \
    C(I64, application_after_ns, ANY, "", "Application work that stopped later is preferred")  \
    C(I32, node, ANY, "", "Where the row is")                                                  \
    C(I32, rank, ANY, "", "")                                                                  \
    C(I64, span, ANY, "", "The answer, counted over all ranks, or -1")                         \
    C(I64, span_ns, ANY, "", "When it acted")
// clang-format on
TSW_DECLARE_TABLE(questions, TSW_QUESTIONS)

/* What the guesses on every node share. */
typedef struct {
    tsw_trace *trace;
    int64_t first_span;           /* this rank's, counted over all ranks */
    tsw_operation_set operations; /* of the tasks, and of spans without a creator */
    /* Of each operation or barrier that a stated dependence leads from: its last span to stop. */
    tsw_map finish_of;
    TSW_VEC(struct tsw_finish {
        int64_t stop_ns;
        int64_t span;
    }) finishes;
} tsw_inference;

/* Enters the answer, if there is one, in the trace. */
void tsw_infer_record(tsw_trace *trace, const tsw_questions_row *question);

/* Guesses from one node's own spans. Adds to `open` the questions that another node may answer
 * better. */
tsw_status tsw_infer_on_node(const tsw_inference *inference, tsw_rows spans, tsw_questions *open);

/* Collective. Answers the open questions from the other nodes' completions. */
tsw_status tsw_infer_across_nodes(tsw_job *job, int64_t first_span, tsw_questions *open);

#endif
