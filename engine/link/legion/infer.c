/* Decides whether anything needs guessing, and prepares what the log does state. */
#include "engine/link/legion/infer.h"

#include "engine/link/legion/legion.h"
#include "kernels/base/parallel.h"
#include "kernels/table/exchange.h"

TSW_DEFINE_TABLE(questions, TSW_QUESTIONS, "questions", TSW_SPLIT, "")

#define FINISHES(C)              \
    C(U64, op_id, ANY, "", "")   \
    C(I64, stop_ns, ANY, "", "") \
    C(I64, span, ANY, "", "")
TSW_PRIVATE_TABLE(source_finishes, FINISHES)

/* A whole event graph still leaves a few causes unknown. They are not worth indexing the run. */
enum { SPANS_PER_TOLERATED_UNKNOWN = 100 };

static void tsw_inference_release(tsw_inference *inference) {
    tsw_operation_set_release(&inference->operations);
    tsw_map_release(&inference->finish_of);
    tsw_free(inference->finishes.items);
}

void tsw_infer_record(tsw_trace *trace, const tsw_questions_row *question) {
    const int32_t row = question->row;
    if (question->span < 0)
        return;
    if (question->ask == TSW_ASK_CREATOR) {
        trace->launches.creator[row] = question->span;
        trace->launches.flags[row] |= TSW_FLAG_INFERRED_CREATOR;
        return;
    }
    if (question->ask == TSW_ASK_WAIT_CAUSE) {
        trace->waits.cause_kind[row] = TSW_LINK_INFERRED;
        trace->waits.cause[row] = question->span;
        trace->waits.cause_ns[row] = question->span_ns;
    } else {
        trace->launches.cause_kind[row] = TSW_LINK_INFERRED;
        trace->launches.cause[row] = question->span;
        trace->launches.cause_ns[row] = question->span_ns;
    }
}

static int64_t count_unknown(const uint8_t *cause_kinds, size_t rows) {
    int64_t count = 0;
    for (size_t row = 0; row < rows; row++)
        count += cause_kinds[row] == TSW_LINK_UNKNOWN;
    return count;
}

static tsw_status find_operations(tsw_job *job, tsw_inference *inference) {
    const tsw_trace *trace = inference->trace;
    int64_t any_parent = 0;
    for (size_t row = 0; row < trace->operations.rows; row++)
        any_parent |= trace->operations.parent_id[row] != 0;
    TSW_TRY(tsw_comm_reduce(job->comm, TSW_REDUCE_MAX, &any_parent, 1));
    if (!any_parent)
        return TSW_OK;
    for (size_t span = 0; span < trace->launches.rows; span++) {
        const uint8_t category = tsw_infer_category(trace, span);
        if (tsw_is_application_work(category) ||
            (tsw_is_runtime_work(category) && trace->launches.creator[span] < 0))
            TSW_TRY(tsw_operation_set_add(&inference->operations, trace->launches.op_id[span]));
    }
    return tsw_operation_set_fill(&inference->operations, job, &trace->operations);
}

static tsw_status note_finish(tsw_inference *inference, uint64_t id, struct tsw_finish finish) {
    int64_t index;
    TSW_TRY(tsw_map_number(&inference->finish_of, id, &index));
    if ((size_t)index == inference->finishes.count)
        return TSW_PUSH(&inference->finishes, finish);
    if (finish.stop_ns > inference->finishes.items[index].stop_ns)
        inference->finishes.items[index] = finish;
    return TSW_OK;
}

/* An index launch finishes with its last point, and a barrier with its last arrival. */
static tsw_status find_finishes(tsw_job *job, tsw_inference *inference) {
    const tsw_trace *trace = inference->trace;
    const tsw_dependences *edges = &trace->dependences;
    if (edges->rows == 0)
        return TSW_OK;
    TSW_LOCAL_TABLE(source_finishes, all);
    for (size_t span = 0; span < trace->launches.rows; span++) {
        if (!tsw_is_application_work(tsw_infer_category(trace, span)))
            continue;
        tsw_source_finishes_row row = {trace->launches.op_id[span], trace->spans.stop_ns[span],
                                       inference->first_span + (int64_t)span};
        TSW_TRY(tsw_source_finishes_push(&all, row));
        row.op_id = tsw_operation_set_get(&inference->operations, row.op_id).owner_id;
        if (row.op_id)
            TSW_TRY(tsw_source_finishes_push(&all, row));
    }
    TSW_TRY(tsw_table_allgather(&all.table, job->model->strings, job->comm));
    for (size_t row = 0; row < all.rows; row++)
        TSW_TRY(note_finish(inference, all.op_id[row],
                            (struct tsw_finish){all.stop_ns[row], all.span[row]}));
    for (size_t row = 0; row < edges->rows; row++) {
        const int64_t source = tsw_map_get(&inference->finish_of, edges->source[row]);
        if (edges->kind[row] == TSW_DEPENDENCE_ARRIVAL && source >= 0)
            TSW_TRY(note_finish(inference, edges->target[row], inference->finishes.items[source]));
    }
    return TSW_OK;
}

typedef struct {
    const tsw_inference *inference;
    TSW_VEC(struct node_work {
        tsw_rows spans;
        tsw_questions open;
    }) nodes;
} node_list;

static void node_list_release(node_list *list) {
    for (size_t i = 0; i < list->nodes.count; i++)
        tsw_table_release(&list->nodes.items[i].open.table);
    tsw_free(list->nodes.items);
}

static tsw_status list_nodes(node_list *list) {
    const tsw_tracks *tracks = &list->inference->trace->tracks;
    const tsw_spans *spans = &list->inference->trace->spans;
    for (size_t begin = 0, end; begin < spans->rows; begin = end) {
        size_t last = (size_t)spans->track[begin];
        while (last + 1 < tracks->rows && tracks->node[last + 1] == tracks->node[last])
            last++;
        end = tsw_track_rows(spans->track, spans->rows, last).end;
        TSW_TRY(
            TSW_PUSH(&list->nodes, (struct node_work){{begin, end}, TSW_EMPTY_TABLE(questions)}));
    }
    return TSW_OK;
}

static tsw_status infer_on_node(void *context, size_t index) {
    node_list *list = context;
    struct node_work *node = &list->nodes.items[index];
    return tsw_infer_on_node(list->inference, node->spans, &node->open);
}

static tsw_status infer(tsw_job *job, tsw_inference *inference) {
    TSW_TRY(find_operations(job, inference));
    TSW_TRY(find_finishes(job, inference));
    TSW_SCOPED(node_list) list = {inference};
    TSW_TRY(list_nodes(&list));
    TSW_TRY(tsw_parallel_for(list.nodes.count, infer_on_node, &list));
    if (inference->trace->nodes.rows <= 1)
        return TSW_OK;
    TSW_LOCAL_TABLE(questions, open);
    TSW_OWNED tsw_table **parts = tsw_alloc(list.nodes.count, sizeof *parts);
    if (!parts)
        return TSW_E_MEMORY;
    for (size_t i = 0; i < list.nodes.count; i++)
        parts[i] = &list.nodes.items[i].open.table;
    TSW_TRY(tsw_table_concat(&open.table, parts, list.nodes.count));
    return tsw_infer_across_nodes(job, inference->first_span, &open);
}

tsw_status tsw_infer_causes(tsw_job *job) {
    tsw_trace *trace = &job->model->trace;
    const tsw_launches *launches = &trace->launches;
    int64_t counts[] = {(int64_t)launches->rows,
                        count_unknown(launches->cause_kind, launches->rows) +
                            count_unknown(trace->waits.cause_kind, trace->waits.rows)};
    TSW_TRY(tsw_comm_reduce(job->comm, TSW_REDUCE_SUM, counts, TSW_COUNT(counts)));
    if (counts[0] == 0 || counts[1] <= counts[0] / SPANS_PER_TOLERATED_UNKNOWN)
        return TSW_OK;

    TSW_OWNED int64_t *starts = tsw_alloc((size_t)job->comm->size + 1, sizeof *starts);
    if (!starts)
        return TSW_E_MEMORY;
    TSW_TRY(tsw_comm_offsets(job->comm, (int64_t)trace->spans.rows, starts));
    TSW_SCOPED(tsw_inference) inference = {trace, starts[job->comm->rank], TSW_EMPTY_OPERATION_SET};
    return infer(job, &inference);
}
