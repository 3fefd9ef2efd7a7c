#include "engine/link/legion/event_directory.h"

#include "io/model/event_id.h"
#include "kernels/base/numbers.h"
#include "kernels/base/parallel.h"
#include "kernels/table/exchange.h"

#include <string.h>

/* A span's finish event, on its way to the event's home. */
typedef struct {
    uint64_t event;
    int64_t span, stop_ns, is_kernel;
} finish;

/* A question carries the asker's number for its ghost, and the answer brings that back. */
typedef struct {
    uint64_t event, ghost;
} question;

typedef struct {
    uint64_t ghost;
    tsw_firing firing;
} answer;

#define ITEMS(bytes, type) ((type *)(bytes).data)
#define ITEM_COUNT(bytes, type) ((bytes).size / sizeof(type))

static int32_t home_of(const tsw_event_directory *directory, uint64_t event) {
    return directory->home_of_node ? directory->home_of_node[tsw_event_node(event)] : 0;
}

static bool is_foreign(const tsw_event_directory *directory, uint64_t event) {
    return directory->home_of_node && home_of(directory, event) != directory->job->comm->rank;
}

static int64_t ghost_of(const void *context, uint64_t event) {
    const tsw_event_directory *directory = context;
    if (!is_foreign(directory, event))
        return tsw_map_get(&directory->received, event);
    const int64_t number = tsw_map_get(&directory->foreign, event);
    return number < 0 ? -1 : (int64_t)directory->received.count + number;
}

/* A rank is home to the nodes from that of its first processor's work on. */
static tsw_status find_homes(tsw_event_directory *directory) {
    tsw_comm *comm = directory->job->comm;
    const tsw_trace *trace = &directory->job->model->trace;
    TSW_OWNED int64_t *firsts = tsw_alloc((size_t)comm->size, sizeof *firsts);
    directory->home_of_node = tsw_alloc(TSW_MAX_NODES, sizeof *directory->home_of_node);
    if (!firsts || !directory->home_of_node)
        return TSW_E_MEMORY;
    firsts[comm->rank] = trace->spans.rows ? trace->tracks.node[trace->spans.track[0]] + 1 : 0;
    TSW_TRY(tsw_comm_reduce(comm, TSW_REDUCE_MAX, firsts, (size_t)comm->size));
    for (int rank = 0; rank < comm->size; rank++)
        if (firsts[rank] > 0 && firsts[rank] <= TSW_MAX_NODES)
            directory->home_of_node[firsts[rank] - 1] = rank;
    for (size_t node = 1; node < TSW_MAX_NODES; node++)
        directory->home_of_node[node] =
            (int32_t)tsw_max(directory->home_of_node[node], directory->home_of_node[node - 1]);
    return TSW_OK;
}

static tsw_status send_events_home(tsw_event_directory *directory, const tsw_events **events) {
    const tsw_events *own = *events;
    int64_t any_foreign = 0;
    for (size_t row = 0; row < own->rows; row++)
        any_foreign |= is_foreign(directory, own->event[row]);
    TSW_TRY(tsw_comm_reduce(directory->job->comm, TSW_REDUCE_MAX, &any_foreign, 1));
    if (!any_foreign)
        return TSW_OK;
    TSW_OWNED int32_t *homes = tsw_alloc(own->rows, sizeof *homes);
    if (!homes)
        return TSW_E_MEMORY;
    for (size_t row = 0; row < own->rows; row++)
        homes[row] = home_of(directory, own->event[row]);
    *events = &directory->events_at_home;
    TSW_TRY(tsw_table_append(&directory->events_at_home.table, &own->table));
    return tsw_table_route(&directory->events_at_home.table, directory->job->model->strings,
                           directory->job->comm, homes);
}

typedef struct {
    const tsw_event_directory *directory;
    uint8_t *handling;
    bool has_kernels;
} handling_choice;

/* What becomes of a span's finish event. Any but 0 keeps it out of the graph's own index. */
enum { INDEXED, LEFT_OUT, SENT };

static tsw_status choose_handling(void *context, size_t begin, size_t end) {
    const handling_choice *work = context;
    const tsw_trace *trace = &work->directory->job->model->trace;
    for (size_t row = begin; row < end; row++) {
        if (trace->launches.flags[row] & TSW_FLAG_REPEAT) {
            work->handling[row] = LEFT_OUT;
            continue;
        }
        const bool is_kernel =
            work->has_kernels && trace->kinds.category[trace->spans.kind[row]] == TSW_GPU_KERNEL;
        if ((is_kernel || is_foreign(work->directory, trace->launches.event[row])) &&
            trace->launches.event[row])
            work->handling[row] = SENT;
    }
    return TSW_OK;
}

static tsw_status send_finishes(tsw_event_directory *directory, uint8_t *handling, tsw_mail *mail) {
    const tsw_trace *trace = &directory->job->model->trace;
    const size_t rows = trace->launches.rows;
    handling_choice work = {directory, handling,
                            trace->kinds.rows &&
                                memchr(trace->kinds.category, TSW_GPU_KERNEL, trace->kinds.rows)};
    TSW_TRY(tsw_parallel_ranges(rows, TSW_GRAIN, choose_handling, &work));
    TSW_TRY(tsw_mail_init(mail, directory->job->comm));
    for (const uint8_t *at = handling; (at = memchr(at, SENT, rows - (size_t)(at - handling)));
         at++) {
        const int64_t row = at - handling;
        const finish sent = {trace->launches.event[row], directory->graph.first_work + row,
                             trace->spans.stop_ns[row],
                             trace->kinds.category[trace->spans.kind[row]] == TSW_GPU_KERNEL};
        tsw_bytes_append(&mail->of[home_of(directory, sent.event)], &sent, sizeof sent);
    }
    TSW_TRY(tsw_comm_exchange(directory->job->comm, mail));
    int64_t ghost;
    for (int rank = 0; rank < mail->count; rank++)
        for (size_t i = 0; i < ITEM_COUNT(mail->of[rank], finish); i++)
            TSW_TRY(tsw_map_number(&directory->received, ITEMS(mail->of[rank], finish)[i].event,
                                   &ghost));
    return TSW_OK;
}

static tsw_firing finished(int64_t span, int64_t stop_ns) {
    return (tsw_firing){stop_ns, stop_ns, (uint64_t)span, TSW_FIRED_FINISHED};
}

/* Of several spans with one event the first counts. A kernel shares its host task's event: that
 * fires when both have ended, and names the host. Kernels come last, and all in order of rows. */
static void enter_finish(tsw_event_directory *directory, finish sent) {
    tsw_event_graph *graph = &directory->graph;
    const size_t ghost = (size_t)tsw_map_get(&directory->received, sent.event);
    tsw_firing firing = graph->answers[ghost];
    int64_t *span = &directory->span_of_received[ghost];
    if (firing.how != TSW_FIRED_FINISHED) {
        tsw_event_graph_works(graph, &sent.event, 1, span);
        if (*span >= 0)
            firing = finished(*span, graph->work_stop_ns[*span - graph->first_work]);
    }
    directory->repeated_events += !sent.is_kernel && *span >= 0;
    const bool is_first = *span < 0 || (!sent.is_kernel && sent.span < *span);
    if (is_first || (sent.is_kernel && sent.stop_ns > firing.ns))
        firing = finished(sent.span, sent.stop_ns);
    if (is_first)
        *span = sent.span;
    tsw_event_graph_answer(graph, ghost, firing);
}

static tsw_status enter_finishes(tsw_event_directory *directory, const tsw_mail *finishes) {
    directory->span_of_received =
        tsw_alloc(directory->received.count, sizeof *directory->span_of_received);
    if (!directory->span_of_received)
        return TSW_E_MEMORY;
    for (int kernels = 0; kernels < 2; kernels++)
        for (int rank = 0; rank < finishes->count; rank++)
            for (size_t i = 0; i < ITEM_COUNT(finishes->of[rank], finish); i++)
                if (ITEMS(finishes->of[rank], finish)[i].is_kernel == kernels)
                    enter_finish(directory, ITEMS(finishes->of[rank], finish)[i]);
    return TSW_OK;
}

static tsw_status send_questions(tsw_event_directory *directory, tsw_mail *questions) {
    const tsw_trace *trace = &directory->job->model->trace;
    const tsw_id_list lists[] = {{directory->graph.precondition, directory->graph.row_count},
                                 {trace->launches.precondition, trace->launches.rows},
                                 {trace->waits.event, trace->waits.rows}};
    TSW_TRY(tsw_mail_init(questions, directory->job->comm));
    for (const tsw_id_list *list = lists;
         directory->home_of_node && list < lists + TSW_COUNT(lists); list++) {
        for (size_t i = 0; i < list->count; i++) {
            const uint64_t event = list->ids[i];
            const size_t known = directory->foreign.count;
            int64_t number;
            if (event && is_foreign(directory, event))
                TSW_TRY(tsw_map_number(&directory->foreign, event, &number));
            if (directory->foreign.count > known)
                tsw_bytes_append(&questions->of[home_of(directory, event)],
                                 &(question){event, directory->received.count + known},
                                 sizeof(question));
        }
    }
    return tsw_comm_exchange(directory->job->comm, questions);
}

/* Answers what is settled, and keeps the other questions. */
static void answer_rank(const tsw_event_graph *graph, tsw_bytes *asked, tsw_bytes *answers) {
    question *questions = ITEMS(*asked, question);
    const size_t total = ITEM_COUNT(*asked, question);
    size_t open = 0;
    for (size_t at = 0; at < total; at += TSW_EVENT_BATCH) {
        const size_t count = (size_t)tsw_min((int64_t)(total - at), TSW_EVENT_BATCH);
        uint64_t events[TSW_EVENT_BATCH] = {0};
        tsw_firing firings[TSW_EVENT_BATCH];
        for (size_t i = 0; i < count; i++)
            events[i] = questions[at + i].event;
        tsw_event_graph_firings(graph, events, count, firings);
        for (size_t i = 0; i < count; i++) {
            if (firings[i].how == TSW_FIRED_PENDING)
                questions[open++] = questions[at + i];
            else
                tsw_bytes_append(answers, &(answer){questions[at + i].ghost, firings[i]},
                                 sizeof(answer));
        }
    }
    asked->size = open * sizeof(question);
}

/* One round for each time that a chain of events, with no work between them, changes rank. */
static tsw_status settle_in_rounds(tsw_event_directory *directory, tsw_mail *questions) {
    tsw_comm *comm = directory->job->comm;
    for (int64_t answered = 1; answered;) {
        TSW_TRY(tsw_event_graph_settle(&directory->graph));
        TSW_SCOPED(tsw_mail) answers = {0};
        TSW_TRY(tsw_mail_init(&answers, comm));
        for (int rank = 0; rank < comm->size; rank++)
            answer_rank(&directory->graph, &questions->of[rank], &answers.of[rank]);
        TSW_TRY(tsw_comm_exchange(comm, &answers));
        answered = 0;
        for (int rank = 0; rank < comm->size; rank++)
            for (size_t i = 0; i < ITEM_COUNT(answers.of[rank], answer); i++, answered = 1)
                tsw_event_graph_answer(&directory->graph, ITEMS(answers.of[rank], answer)[i].ghost,
                                       ITEMS(answers.of[rank], answer)[i].firing);
        TSW_TRY(tsw_comm_reduce(comm, TSW_REDUCE_MAX, &answered, 1));
    }
    return TSW_OK;
}

tsw_status tsw_event_directory_open(tsw_event_directory *directory, tsw_job *job) {
    const tsw_trace *trace = &job->model->trace;
    const tsw_events *events = &trace->events;
    *directory = (tsw_event_directory){job, .events_at_home = TSW_EMPTY_TABLE(events)};
    TSW_OWNED int64_t *starts = tsw_alloc((size_t)job->comm->size + 1, sizeof *starts);
    TSW_OWNED uint8_t *handling = tsw_alloc(trace->launches.rows, sizeof *handling);
    if (!starts || !handling)
        return TSW_E_MEMORY;
    TSW_TRY(tsw_comm_offsets(job->comm, (int64_t)trace->spans.rows, starts));
    if (job->comm->size > 1) {
        TSW_TRY(find_homes(directory));
        TSW_TRY(send_events_home(directory, &events));
    }
    directory->graph = (tsw_event_graph){
        trace->launches.event, trace->spans.stop_ns, trace->launches.rows, starts[job->comm->rank],
        events->event,         events->precondition, events->issuer,       events->performed_ns,
        events->kind,          events->rows,         TSW_EVENT_QUEUE,      TSW_EVENT_BARRIER,
        TSW_EVENT_EXTERNAL,    .ghost_of = ghost_of, .context = directory};
    TSW_SCOPED(tsw_mail) finishes = {0};
    TSW_SCOPED(tsw_mail) questions = {0};
    TSW_TRY(send_finishes(directory, handling, &finishes));
    TSW_TRY(send_questions(directory, &questions));
    directory->graph.ghost_count = directory->received.count + directory->foreign.count;
    TSW_TRY(tsw_event_graph_index(&directory->graph, handling));
    directory->repeated_events = directory->graph.repeated_work;
    TSW_TRY(enter_finishes(directory, &finishes));
    tsw_mail_release(&finishes);
    return settle_in_rounds(directory, &questions);
}

typedef struct {
    const tsw_event_directory *directory;
    const uint64_t *events;
    int64_t *spans;
    atomic_int_least64_t unknown;
} lookup;

/* Foreign events come out as -1 here, and are counted at their home. */
static tsw_status look_up_range(void *context, size_t begin, size_t end) {
    lookup *work = context;
    const tsw_event_directory *directory = work->directory;
    int64_t unknown = 0;
    for (size_t first = begin; first < end; first += TSW_EVENT_BATCH) {
        const size_t count = (size_t)tsw_min((int64_t)(end - first), TSW_EVENT_BATCH);
        int64_t spans[TSW_EVENT_BATCH];
        tsw_event_graph_works(&directory->graph, work->events + first, count, spans);
        for (size_t i = 0; i < count; i++) {
            const uint64_t event = work->events[first + i];
            const int64_t ghost = tsw_map_get(&directory->received, event);
            if (ghost >= 0)
                spans[i] = directory->span_of_received[ghost];
            unknown += spans[i] < 0 && event && !is_foreign(directory, event) &&
                       tsw_node_selected(directory->job->settings, tsw_event_node(event));
            work->spans[first + i] = spans[i];
        }
    }
    work->unknown += unknown;
    return TSW_OK;
}

tsw_status tsw_event_directory_spans(const tsw_event_directory *directory, const uint64_t *events,
                                     size_t count, int64_t *spans, int64_t *unknown) {
    tsw_comm *comm = directory->job->comm;
    TSW_SCOPED(tsw_mail) asked = {0};
    TSW_SCOPED(tsw_mail) rows = {0};
    TSW_TRY(tsw_mail_init(&asked, comm));
    TSW_TRY(tsw_mail_init(&rows, comm));
    for (uint32_t row = 0; directory->home_of_node && row < count; row++) {
        const uint64_t event = events[row];
        if (event && is_foreign(directory, event)) {
            tsw_bytes_append(&asked.of[home_of(directory, event)], &event, sizeof event);
            tsw_bytes_append(&rows.of[home_of(directory, event)], &row, sizeof row);
        }
    }
    lookup work = {directory, events, spans};
    TSW_TRY(tsw_parallel_ranges(count, TSW_GRAIN, look_up_range, &work));
    TSW_TRY(tsw_comm_exchange(comm, &asked));
    for (int rank = 0; rank < comm->size; rank++) {
        /* Each answer takes the place of its question in the mail. */
        work.events = ITEMS(asked.of[rank], uint64_t);
        work.spans = ITEMS(asked.of[rank], int64_t);
        TSW_TRY(tsw_parallel_ranges(ITEM_COUNT(asked.of[rank], int64_t), TSW_GRAIN, look_up_range,
                                    &work));
    }
    TSW_TRY(tsw_comm_exchange(comm, &asked));
    for (int rank = 0; rank < comm->size; rank++) {
        TSW_TRY(tsw_bytes_status(&rows.of[rank]));
        for (size_t i = 0; i < ITEM_COUNT(rows.of[rank], uint32_t); i++)
            spans[ITEMS(rows.of[rank], uint32_t)[i]] = ITEMS(asked.of[rank], int64_t)[i];
    }
    *unknown = work.unknown;
    return TSW_OK;
}

void tsw_event_directory_release(tsw_event_directory *directory) {
    tsw_event_graph_release(&directory->graph);
    tsw_table_release(&directory->events_at_home.table);
    tsw_map_release(&directory->received);
    tsw_map_release(&directory->foreign);
    tsw_free(directory->home_of_node);
    tsw_free(directory->span_of_received);
    *directory = (tsw_event_directory){0};
}
