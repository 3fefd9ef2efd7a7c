/* Cuts a trace's spans into the pieces of its graph, and gives each piece its class. */
#include "engine/link/graph/steps.h"
#include "engine/link/lines.h"
#include "kernels/base/map.h"
#include "kernels/base/sort.h"

/* Returns their number. A location's regions follow one another, unless they overlap, as the
 * kernels on a GPU can. */
static size_t number_sequences(const tsw_trace *trace, int32_t *sequence_of_span) {
    const tsw_spans *spans = &trace->spans;
    int32_t count = 0;
    for (size_t span = 0, root = 0; span < spans->rows; span++) {
        if (spans->parent[span] >= 0) {
            sequence_of_span[span] = sequence_of_span[spans->parent[span]];
            continue;
        }
        const bool goes_on = span > 0 && trace->launches.rows == 0 &&
                             spans->track[span] == spans->track[root] &&
                             spans->start_ns[span] >= spans->stop_ns[root];
        count += !goes_on;
        sequence_of_span[span] = count - 1;
        root = span;
    }
    return (size_t)count;
}

/* Of the pauses of one call, the longest comes first, and the others end where it does. */
static int compare_pauses(const void *context, uint32_t left, uint32_t right) {
    const tsw_run_graph *graph = context;
    const tsw_pause *a = &graph->pauses.items[left], *b = &graph->pauses.items[right];
    const int32_t *sequence = graph->sequence_of_span;
    if (sequence[a->span] != sequence[b->span])
        return TSW_ORDER(sequence[a->span], sequence[b->span]);
    if (a->start_ns != b->start_ns)
        return TSW_ORDER(a->start_ns, b->start_ns);
    return TSW_ORDER(b->stop_ns, a->stop_ns);
}

static tsw_status list_pauses(tsw_run_graph *graph) {
    const tsw_waits *waits = &graph->model->trace.waits;
    for (int32_t row = 0; (size_t)row < waits->rows; row++)
        TSW_TRY(TSW_PUSH(&graph->pauses, (tsw_pause){waits->start_ns[row], waits->stop_ns[row],
                                                     waits->span[row], row, .sync_point = -1}));
    TSW_TRY(tsw_graph_list_meetings(graph));
    const size_t count = graph->pauses.count;
    TSW_OWNED uint32_t *order = tsw_alloc(count, sizeof *order);
    TSW_OWNED tsw_pause *unsorted = tsw_alloc(count, sizeof *unsorted);
    if (!order || !unsorted)
        return TSW_E_MEMORY;
    for (uint32_t i = 0; i < count; i++) {
        order[i] = i;
        unsorted[i] = graph->pauses.items[i];
    }
    TSW_TRY(tsw_sort_order(order, count, compare_pauses, graph));
    for (size_t i = 0; i < count; i++)
        graph->pauses.items[i] = unsorted[order[i]];
    return TSW_OK;
}

/* Goes through one sequence after the other, in order of time. */
typedef struct {
    tsw_run_graph *graph;
    const tsw_spans *spans;
    size_t next_pause;
    int32_t sequence;
    int64_t now_ns;    /* the sequence is cut up to here */
    int64_t paused_ns; /* the start of the pause that the last piece follows, if it is empty */
} cutter;

static int32_t last_piece(const cutter *c) {
    return (int32_t)c->graph->dag.vertices.rows - 1;
}

/* An empty piece at now_ns. */
static tsw_status begin_piece(cutter *c, int32_t span) {
    tsw_run_graph *graph = c->graph;
    TSW_TRY(TSW_PUSH(&graph->span_of_piece, span));
    TSW_TRY(tsw_dag_vertices_push(
        &graph->dag.vertices,
        (tsw_dag_vertices_row){c->now_ns, .dispatch_class = TSW_CLASS_RUNTIME,
                               .resource = TSW_DAG_NONE, .first_input = TSW_DAG_NONE}));
    const int32_t piece = last_piece(c);
    if (piece == graph->first_piece[c->sequence])
        return TSW_OK;
    return tsw_graph_follow(graph, piece, piece - 1);
}

/* Time between spans, and in those that only stand for idle time, is a gap between pieces. */
static tsw_status run_until(cutter *c, int32_t span, int64_t until_ns) {
    const tsw_dag_vertices *pieces = &c->graph->dag.vertices;
    if (until_ns <= c->now_ns)
        return TSW_OK;
    if (span >= 0 && c->graph->model->trace.kinds.role[c->spans->kind[span]] != TSW_ROLE_IDLE) {
        if (pieces->start_ns[last_piece(c)] < c->now_ns)
            TSW_TRY(begin_piece(c, span));
        c->graph->span_of_piece.items[last_piece(c)] = span;
        pieces->length_ns[last_piece(c)] = until_ns - c->now_ns;
    }
    c->now_ns = until_ns;
    c->paused_ns = INT64_MIN;
    return TSW_OK;
}

/* The sequence's next pause, if it starts before that time. */
static tsw_pause *pause_before(const cutter *c, int64_t ns) {
    if (c->next_pause == c->graph->pauses.count)
        return NULL;
    tsw_pause *pause = &c->graph->pauses.items[c->next_pause];
    const bool own = c->graph->sequence_of_span[pause->span] == c->sequence;
    return own && pause->start_ns < ns ? pause : NULL;
}

/* Whether the pause is what a thread or a kernel waited for before it could begin at all. */
static bool precedes_sequence(const cutter *c, const tsw_pause *pause) {
    const tsw_trace *trace = &c->graph->model->trace;
    const int32_t first = c->graph->first_piece[c->sequence];
    const int64_t went_on_ns =
        pause->sync_point >= 0 ? trace->sync_points.stop_ns[pause->sync_point] : pause->stop_ns;
    return trace->launches.rows == 0 && last_piece(c) == first &&
           went_on_ns <= c->graph->dag.vertices.start_ns[first];
}

static tsw_status take_pause(cutter *c, tsw_pause *pause) {
    const bool within_last_pause = c->paused_ns != INT64_MIN && pause->stop_ns <= c->now_ns &&
                                   (pause->start_ns < c->now_ns || pause->start_ns == c->paused_ns);
    if (!within_last_pause && !precedes_sequence(c, pause)) {
        c->now_ns = tsw_max(c->now_ns, pause->stop_ns);
        c->paused_ns = pause->start_ns;
        TSW_TRY(begin_piece(c, pause->span));
    }
    pause->resumed = last_piece(c);
    c->next_pause++;
    return TSW_OK;
}

/* Cuts the time up to `until_ns`, in which `span` is the innermost, or none is if that is -1. */
static tsw_status advance(cutter *c, int32_t span, int64_t until_ns) {
    for (tsw_pause *pause; (pause = pause_before(c, until_ns));) {
        TSW_TRY(run_until(c, span, pause->start_ns));
        TSW_TRY(take_pause(c, pause));
    }
    return run_until(c, span, until_ns);
}

/* `rows` are the sequence's spans, each before those nested in it. */
static tsw_status cut_sequence(cutter *c, const int32_t *rows, size_t count) {
    const tsw_spans *spans = c->spans;
    c->graph->first_piece[c->sequence] = last_piece(c) + 1;
    c->now_ns = spans->start_ns[rows[0]];
    c->paused_ns = INT64_MIN;
    TSW_TRY(begin_piece(c, rows[0]));
    int32_t open = -1;
    for (size_t i = 0; i < count; i++) {
        for (; open >= 0 && open != spans->parent[rows[i]]; open = spans->parent[open])
            TSW_TRY(advance(c, open, spans->stop_ns[open]));
        TSW_TRY(advance(c, open, spans->start_ns[rows[i]]));
        open = rows[i];
    }
    for (; open >= 0; open = spans->parent[open])
        TSW_TRY(advance(c, open, spans->stop_ns[open]));
    for (tsw_pause *pause; (pause = pause_before(c, INT64_MAX));)
        TSW_TRY(take_pause(c, pause));
    return TSW_OK;
}

/* Sequences take turns on a processor, so their spans are first brought together, by counting. */
static tsw_status cut_sequences(tsw_run_graph *graph, size_t count) {
    const tsw_spans *spans = &graph->model->trace.spans;
    TSW_OWNED int32_t *rows = tsw_alloc(spans->rows, sizeof *rows);
    TSW_OWNED int32_t *begin = tsw_alloc(count + 2, sizeof *begin);
    if (!rows || !begin)
        return TSW_E_MEMORY;
    for (size_t span = 0; span < spans->rows; span++)
        begin[graph->sequence_of_span[span] + 2]++;
    for (size_t i = 2; i < count + 2; i++)
        begin[i] += begin[i - 1];
    for (int32_t span = 0; (size_t)span < spans->rows; span++)
        rows[begin[graph->sequence_of_span[span] + 1]++] = span;
    cutter c = {graph, spans};
    for (; (size_t)c.sequence < count; c.sequence++)
        TSW_TRY(cut_sequence(&c, rows + begin[c.sequence],
                             (size_t)(begin[c.sequence + 1] - begin[c.sequence])));
    graph->first_piece[count] = last_piece(&c) + 1;
    return TSW_OK;
}

typedef struct {
    tsw_run_graph *graph;
    tsw_lines lines;
    tsw_text *line_of_piece;
    bool *moves_message; /* by span */
} classifier;

static void classifier_release(classifier *work) {
    tsw_lines_release(&work->lines);
    tsw_free(work->line_of_piece);
    tsw_free(work->moves_message);
}

static tsw_status find_lines(void *context, size_t begin, size_t end) {
    const classifier *work = context;
    return tsw_lines_of_spans(&work->lines, work->graph->span_of_piece.items + begin, end - begin,
                              work->line_of_piece + begin);
}

/* Takes the pieces of one track, from *piece on. */
static tsw_status classify_track(const classifier *work, size_t *piece) {
    tsw_run_graph *graph = work->graph;
    const tsw_trace *trace = &graph->model->trace;
    const int32_t *span_of = graph->span_of_piece.items;
    const int32_t track = trace->spans.track[span_of[*piece]];
    const size_t first_class = graph->classes.count;
    TSW_SCOPED(tsw_numbering) numbers = {0};
    for (; *piece < graph->span_of_piece.count; ++*piece) {
        const int32_t span = span_of[*piece], kind = trace->spans.kind[span];
        if (trace->spans.track[span] != track)
            break;
        /* An outside thread is logged as running throughout, which says nothing: it stays fixed. */
        if (trace->launches.rows && trace->launches.flags[span] & TSW_FLAG_OUTSIDE)
            continue;
        const tsw_work_class own = {kind, track, work->line_of_piece[*piece],
                                    work->moves_message[span] ||
                                        trace->kinds.role[kind] == TSW_ROLE_TRANSFER};
        uint32_t number;
        TSW_TRY(tsw_number(&numbers, (uint64_t)own.line << 32 | (uint64_t)kind << 1 | own.transfers,
                           &number));
        if (first_class + number == graph->classes.count)
            TSW_TRY(TSW_PUSH(&graph->classes, own));
        int64_t *running_ns = &graph->classes.items[first_class + number].running_ns;
        *running_ns = tsw_add(*running_ns, graph->dag.vertices.length_ns[*piece]);
        graph->dag.vertices.work_class[*piece] = (int32_t)(first_class + number);
    }
    return TSW_OK;
}

static tsw_status classify(tsw_run_graph *graph, tsw_job *job) {
    const tsw_trace *trace = &graph->model->trace;
    const size_t pieces = graph->span_of_piece.count;
    TSW_SCOPED(classifier)
    work = {graph, .line_of_piece = tsw_alloc(pieces, sizeof *work.line_of_piece),
            .moves_message = tsw_alloc(trace->spans.rows, sizeof *work.moves_message)};
    if (!work.line_of_piece || !work.moves_message)
        return TSW_E_MEMORY;
    TSW_TRY(tsw_lines_open(&work.lines, job));
    TSW_TRY(tsw_parallel_ranges(pieces, TSW_GRAIN, find_lines, &work));
    tsw_graph_mark_transfers(trace, work.moves_message);
    while (graph->classes.count < TSW_FIRST_WORK_CLASS)
        TSW_TRY(TSW_PUSH(&graph->classes, (tsw_work_class){0}));
    for (size_t piece = 0; piece < pieces;)
        TSW_TRY(classify_track(&work, &piece));
    graph->dag.class_count = graph->classes.count;
    return TSW_OK;
}

tsw_status tsw_graph_cut_pieces(tsw_run_graph *graph, tsw_job *job) {
    const tsw_trace *trace = &graph->model->trace;
    graph->sequence_of_span = tsw_alloc(trace->spans.rows, sizeof *graph->sequence_of_span);
    if (!graph->sequence_of_span)
        return TSW_E_MEMORY;
    const size_t count = number_sequences(trace, graph->sequence_of_span);
    graph->first_piece = tsw_alloc(count + 1, sizeof *graph->first_piece);
    if (!graph->first_piece)
        return TSW_E_MEMORY;
    TSW_TRY(list_pauses(graph));
    /* A nested span adds two pieces at most, and a pause one. */
    const size_t most_pieces = 2 * trace->spans.rows - count + graph->pauses.count;
    TSW_TRY(tsw_table_reserve(&graph->dag.vertices.table, most_pieces));
    TSW_TRY(tsw_table_reserve(&graph->dag.edges.table, most_pieces));
    TSW_TRY(cut_sequences(graph, count));
    return classify(graph, job);
}
