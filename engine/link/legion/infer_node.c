/* Guesses from the spans of one node. docs/legion.md gives the rules, in order of preference. */
#include "engine/link/legion/infer.h"
#include "kernels/base/numbers.h"
#include "kernels/base/sort.h"
#include "kernels/table/range_tables.h"

enum {
    /* Realm takes about this long to find that there is nothing to wait for. */
    UNDEFERRED_NS = 10 * 1000,
    /* A task sets its future, and may release its successors, a little before it stops. */
    EARLY_NS = 20 * 1000,
    /* How long a completion usually takes to reach whatever waits for it. */
    CLOSE_NS = 100 * 1000,
    /* On a busy node it can take this long, but then hardly most of the wait. */
    DELAYED_NS = 10 * 1000 * 1000,
    /* Every point of a launch goes through its dependences, newest first. */
    STATED_REACH = 256
};

/* A part of a span between its waits. */
typedef struct {
    int64_t end_ns;
    uint64_t op_id;
    int32_t span;
    /* Once sorted: how far back the pieces reach that end after its beginning. */
    int32_t overlapping;
} running_piece;

/* Sorted times, each with a span; or, if it has pieces, with the index of one. */
typedef struct {
    TSW_VEC(int64_t) times;
    TSW_VEC(uint32_t) items;
    TSW_VEC(running_piece) pieces;
} timeline;

typedef struct {
    const tsw_inference *inference;
    const tsw_trace *trace;
    tsw_rows spans, waits;
    int32_t node;
    timeline completions; /* of application work: spans, by stop */
    timeline runtime;     /* pieces of runtime tasks, by start */
    timeline launchers;   /* pieces of tasks that wait or make calls, by start */
    tsw_map task_of;      /* operation -> span */
    bool several_nodes;
} node_index;

/* Successive questions are close in time, so each search starts where the last one ended. */
typedef struct {
    const node_index *index;
    size_t completions, runtime, launchers;
} cursor;

static void node_index_release(node_index *index) {
    timeline *lines[] = {&index->completions, &index->runtime, &index->launchers};
    for (size_t i = 0; i < TSW_COUNT(lines); i++) {
        tsw_free(lines[i]->times.items);
        tsw_free(lines[i]->items.items);
        tsw_free(lines[i]->pieces.items);
    }
    tsw_map_release(&index->task_of);
}

static tsw_status timeline_add(timeline *line, int64_t time_ns, size_t item) {
    TSW_TRY(TSW_PUSH(&line->times, time_ns));
    return TSW_PUSH(&line->items, (uint32_t)item);
}

static size_t reach_back(size_t from) {
    return from > TSW_INFER_REACH ? from - TSW_INFER_REACH : 0;
}

static running_piece *piece_at(const timeline *line, size_t i) {
    return &line->pieces.items[line->items.items[i]];
}

static tsw_status sort_timeline(void *lines, size_t index) {
    timeline *line = ((timeline **)lines)[index];
    TSW_TRY(tsw_sort_pairs(line->times.items, line->items.items, line->times.count));
    for (size_t i = 0, first = 0; i < line->pieces.count; i++) {
        while (first < reach_back(i + 1) ||
               (first < i && piece_at(line, first)->end_ns < line->times.items[i]))
            first++;
        piece_at(line, i)->overlapping = (int32_t)(i - first);
    }
    return TSW_OK;
}

static size_t count_before(const timeline *line, int64_t time_ns, size_t *hint) {
    return tsw_lower_bound_near(line->times.items, line->times.count, time_ns, hint);
}

/* The first wait under `root` or a later outermost span. */
static size_t first_wait(const tsw_trace *trace, size_t root) {
    size_t low = 0, high = trace->waits.rows;
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if ((size_t)tsw_span_root(&trace->spans, trace->waits.span[middle]) < root)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static tsw_status add_pieces(const tsw_trace *trace, timeline *line, size_t span, tsw_rows waits) {
    int64_t begin_ns = trace->spans.start_ns[span];
    for (size_t wait = waits.begin; wait <= waits.end; wait++) {
        const bool last = wait == waits.end;
        const int64_t end_ns = last ? trace->spans.stop_ns[span] : trace->waits.start_ns[wait];
        TSW_TRY(timeline_add(line, begin_ns, line->pieces.count));
        TSW_TRY(TSW_PUSH(&line->pieces,
                         (running_piece){end_ns, trace->launches.op_id[span], (int32_t)span}));
        begin_ns = last ? end_ns : trace->waits.stop_ns[wait];
    }
    return TSW_OK;
}

static tsw_status build_index(node_index *index) {
    const tsw_trace *trace = index->trace;
    const tsw_spans *spans = &trace->spans;
    tsw_rows waits = {.end = index->waits.begin};
    for (size_t span = index->spans.begin; span < index->spans.end; span++) {
        if (spans->parent[span] >= 0)
            continue;
        for (waits.begin = waits.end; waits.end < index->waits.end; waits.end++)
            if ((size_t)tsw_span_root(spans, trace->waits.span[waits.end]) != span)
                break;
        const uint8_t category = tsw_infer_category(trace, span);
        if (tsw_is_runtime_work(category))
            TSW_TRY(add_pieces(trace, &index->runtime, span, waits));
        if (tsw_is_application_work(category))
            TSW_TRY(timeline_add(&index->completions, spans->stop_ns[span], span));
        if (category != TSW_TASK)
            continue;
        TSW_TRY(tsw_map_set(&index->task_of, trace->launches.op_id[span], (int64_t)span));
        if (waits.end > waits.begin || (span + 1 < spans->rows && spans->parent[span + 1] >= 0))
            TSW_TRY(add_pieces(trace, &index->launchers, span, waits));
    }
    timeline *lines[] = {&index->runtime, &index->completions, &index->launchers};
    return tsw_parallel_for(TSW_COUNT(lines), sort_timeline, lines);
}

/* A span of this rank, and when it acted. */
typedef struct {
    int64_t span;
    int64_t time_ns;
} guess;

static const guess no_guess = {-1, INT64_MIN};

static guess later(guess a, guess b) {
    return b.time_ns > a.time_ns ? b : a;
}

/* The piece that was running at time_ns, one of `self`'s operation if possible; or else the one
 * that ended last. */
static guess last_running(const node_index *index, const timeline *line, size_t *hint,
                          int64_t time_ns, int32_t self) {
    const uint64_t op_id = index->trace->launches.op_id[self];
    const size_t end = count_before(line, time_ns, hint);
    guess best = no_guess;
    if (end == 0)
        return best;
    /* A waiter's own piece may be the last to begin, so the one before is always looked at. */
    const size_t count = (size_t)tsw_max(piece_at(line, end - 1)->overlapping + 1, 2);
    for (size_t i = end; i-- > 0 && end - i <= count;) {
        const running_piece piece = *piece_at(line, i);
        if (piece.span == self)
            continue;
        if (piece.end_ns >= time_ns && piece.op_id == op_id)
            return (guess){piece.span, time_ns};
        best = later(best, (guess){piece.span, tsw_min(piece.end_ns, time_ns)});
    }
    return best;
}

static uint64_t parent_of(const node_index *index, uint64_t op_id) {
    const tsw_operation_set *operations = &index->inference->operations;
    return operations->found.rows ? tsw_operation_set_get(operations, op_id).parent_id : 0;
}

/* The application work that completed last, unless that of `self`'s own operation, or of a child
 * of it, did so nearly as late. */
static guess last_completion(cursor *search, int64_t after_ns, int64_t time_ns, int32_t self) {
    const node_index *index = search->index;
    const timeline *line = &index->completions;
    const uint64_t *op_ids = index->trace->launches.op_id;
    const size_t end = count_before(line, time_ns + 1, &search->completions);
    guess best = no_guess;
    for (size_t i = end; i-- > reach_back(end) && line->times.items[i] > after_ns;) {
        const guess next = {line->items.items[i], line->times.items[i]};
        const uint64_t op_id = op_ids[next.span];
        if (next.span == self || index->trace->spans.start_ns[next.span] >= time_ns)
            continue;
        best = later(best, next);
        if (time_ns - next.time_ns > CLOSE_NS)
            break;
        if (op_id == op_ids[self] || (op_ids[self] && parent_of(index, op_id) == op_ids[self]))
            return next;
    }
    if (best.time_ns >= time_ns - CLOSE_NS || end == line->times.count)
        return best;
    const int64_t ending = line->items.items[end];
    const bool early = line->times.items[end] - time_ns <= EARLY_NS && ending != self &&
                       index->trace->spans.start_ns[ending] < time_ns - EARLY_NS;
    return early ? (guess){ending, time_ns} : best;
}

/* The last to finish of what the log says that the operation depends on. The span is counted over
 * all ranks. */
static guess last_stated(const tsw_inference *inference, uint64_t op_id,
                         const tsw_questions_row *question) {
    const tsw_dependences *edges = &inference->trace->dependences;
    size_t row = 0;
    for (size_t high = edges->rows; row < high;) {
        const size_t middle = row + (high - row) / 2;
        if (edges->target[middle] <= op_id)
            row = middle + 1;
        else
            high = middle;
    }
    guess best = no_guess;
    for (const size_t end = row;
         row-- > 0 && edges->target[row] == op_id && end - row <= STATED_REACH;) {
        const int64_t source = tsw_map_get(&inference->finish_of, edges->source[row]);
        const struct tsw_finish *finish = source < 0 ? NULL : &inference->finishes.items[source];
        if (finish && finish->stop_ns > question->after_ns && finish->stop_ns <= question->time_ns)
            best = later(best, (guess){finish->span, finish->stop_ns});
    }
    return best;
}

static void answer(const node_index *index, guess local, tsw_questions_row *question) {
    question->span = local.span < 0 ? -1 : index->inference->first_span + local.span;
    question->span_ns = local.time_ns;
}

/* Application work mostly waits for application work, so that is believed over a longer gap than
 * the runtime tasks that happen to run in between. */
static int64_t earliest_believed(const tsw_questions_row *question) {
    const int64_t waited_ns = question->time_ns - question->after_ns;
    return tsw_max(question->after_ns,
                   question->time_ns - tsw_clamp(waited_ns / 2, CLOSE_NS, DELAYED_NS));
}

static bool follows_stated(const node_index *index, int32_t self, tsw_questions_row *question) {
    const tsw_inference *inference = index->inference;
    if (inference->finishes.count == 0 || question->ask != TSW_ASK_LAUNCH_CAUSE)
        return false;
    const uint64_t op_id = index->trace->launches.op_id[self];
    const uint64_t owner = tsw_operation_set_get(&inference->operations, op_id).owner_id;
    const guess stated =
        later(last_stated(inference, op_id, question), last_stated(inference, owner, question));
    question->span = stated.span;
    question->span_ns = stated.time_ns;
    return stated.time_ns > earliest_believed(question);
}

/* True if no other node need be asked. */
static bool guess_cause(cursor *search, int32_t self, tsw_questions_row *question) {
    const node_index *index = search->index;
    const int64_t time_ns = question->time_ns;
    const uint8_t category = tsw_infer_category(index->trace, (size_t)self);
    const bool application = tsw_is_application_work(category);
    if (application && follows_stated(index, self, question))
        return true;
    guess best = last_completion(search, question->after_ns, time_ns, self);
    if (application) {
        question->application_after_ns = tsw_max(best.time_ns, earliest_believed(question));
        if (best.time_ns > earliest_believed(question)) {
            answer(index, best, question);
            question->after_ns = time_ns;
            /* A task's inputs come from other nodes by copies, which count as this node's. */
            return category == TSW_TASK && question->ask == TSW_ASK_LAUNCH_CAUSE;
        }
    }
    best = later(last_running(index, &index->runtime, &search->runtime, time_ns, self), best);
    if (best.time_ns < time_ns - CLOSE_NS)
        best =
            later(best, last_running(index, &index->launchers, &search->launchers, time_ns, self));
    answer(index, best.time_ns > question->after_ns ? best : no_guess, question);
    return !application && best.time_ns == time_ns;
}

/* The operation's task, if it was running at time_ns or had only just stopped. */
static guess task_near(const node_index *index, uint64_t op_id, int64_t time_ns, int32_t self) {
    const tsw_spans *spans = &index->trace->spans;
    const int64_t task = op_id ? tsw_map_get(&index->task_of, op_id) : -1;
    if (task < 0 || task == self || spans->start_ns[task] >= time_ns ||
        spans->stop_ns[task] < time_ns - CLOSE_NS)
        return no_guess;
    return (guess){task, tsw_min(spans->stop_ns[task], time_ns)};
}

static bool guess_creator(cursor *search, int32_t self, tsw_questions_row *question) {
    const node_index *index = search->index;
    const tsw_trace *trace = index->trace;
    const uint64_t op_id = trace->launches.op_id[self];
    const int64_t time_ns = question->time_ns;
    question->span = -1;
    if (index->several_nodes && trace->kinds.category[trace->spans.kind[self]] == TSW_MESSAGE)
        return false;
    guess best = last_running(index, &index->runtime, &search->runtime, time_ns, self);
    if (best.time_ns < time_ns || trace->launches.op_id[best.span] != op_id) {
        const guess own = task_near(index, op_id, time_ns, self);
        if (own.span >= 0) {
            answer(index, own, question);
            return true;
        }
    }
    if (best.time_ns < time_ns) {
        const guess launcher =
            last_running(index, &index->launchers, &search->launchers, time_ns, self);
        const guess parent = task_near(index, parent_of(index, op_id), time_ns, self);
        /* A parent among the launchers is there with its waits, which task_near does not see. */
        best = later(best, launcher);
        if (parent.span != launcher.span)
            best = later(best, parent);
    }
    if (best.time_ns < time_ns)
        best = later(best, last_completion(search, INT64_MIN, time_ns, self));
    answer(index, best, question);
    return best.time_ns == time_ns;
}

static tsw_status ask(cursor *search, tsw_questions *open, int32_t self,
                      tsw_questions_row question) {
    const node_index *index = search->index;
    question.application_after_ns = INT64_MAX;
    const bool settled = question.ask == TSW_ASK_CREATOR ? guess_creator(search, self, &question)
                                                         : guess_cause(search, self, &question);
    tsw_infer_record(index->inference->trace, &question);
    if (settled || !index->several_nodes)
        return TSW_OK;
    question.node = index->node;
    if (question.span >= 0)
        question.after_ns = tsw_max(question.after_ns, question.span_ns);
    return tsw_questions_push(open, question);
}

static tsw_status ask_of_span(cursor *search, tsw_questions *open, int32_t span) {
    const tsw_trace *trace = search->index->trace;
    const tsw_launches *launches = &trace->launches;
    const uint8_t category = trace->kinds.category[trace->spans.kind[span]];
    if (trace->spans.parent[span] >= 0 || launches->flags[span] & TSW_FLAG_IMPLICIT ||
        !(tsw_is_application_work(category) || tsw_is_runtime_work(category)))
        return TSW_OK;
    if (launches->creator[span] < 0)
        TSW_TRY(ask(search, open, span,
                    (tsw_questions_row){TSW_ASK_CREATOR, span, .after_ns = INT64_MIN,
                                        .time_ns = launches->spawn_ns[span]}));
    if (launches->cause_kind[span] != TSW_LINK_UNKNOWN ||
        launches->ready_ns[span] - launches->create_ns[span] <= UNDEFERRED_NS)
        return TSW_OK;
    return ask(search, open, span,
               (tsw_questions_row){TSW_ASK_LAUNCH_CAUSE, span,
                                   .after_ns = launches->create_ns[span],
                                   .time_ns = launches->ready_ns[span]});
}

/* The node's spans are numbered first, then its waits. */
static tsw_status ask_range(const void *context, size_t begin, size_t end, void *open) {
    const node_index *index = context;
    const tsw_waits *waits = &index->trace->waits;
    const size_t span_count = index->spans.end - index->spans.begin;
    cursor search = {index};
    for (size_t i = begin; i < end && i < span_count; i++)
        TSW_TRY(ask_of_span(&search, open, (int32_t)(index->spans.begin + i)));
    for (size_t i = begin > span_count ? begin : span_count; i < end; i++) {
        const size_t wait = index->waits.begin + i - span_count;
        if (waits->cause_kind[wait] == TSW_LINK_UNKNOWN)
            TSW_TRY(ask(&search, open, tsw_span_root(&index->trace->spans, waits->span[wait]),
                        (tsw_questions_row){TSW_ASK_WAIT_CAUSE, (int32_t)wait,
                                            .after_ns = waits->start_ns[wait],
                                            .time_ns = waits->ready_ns[wait]}));
    }
    return TSW_OK;
}

tsw_status tsw_infer_on_node(const tsw_inference *inference, tsw_rows spans, tsw_questions *open) {
    const tsw_trace *trace = inference->trace;
    TSW_SCOPED(node_index) index = {inference, trace, spans,
                                    .several_nodes = trace->nodes.rows > 1};
    index.waits = (tsw_rows){first_wait(trace, spans.begin), first_wait(trace, spans.end)};
    index.node = trace->tracks.node[trace->spans.track[spans.begin]];
    TSW_TRY(build_index(&index));

    const size_t count = spans.end - spans.begin + index.waits.end - index.waits.begin;
    return tsw_table_fill_ranges(&open->table, count, ask_range, &index);
}
