#include "engine/analysis/event_directory.h"

#include "io/model/event_id.h"
#include "kernels/exchange.h"
#include "kernels/numbers.h"
#include "kernels/parallel.h"

/* A span's finish event, on its way to the event's home. */
typedef struct {
    uint64_t event;
    int64_t span, stop_ns, is_kernel;
} finish;

typedef struct {
    uint64_t event;
    int64_t span;
    tsw_firing firing;
} answer;

static int32_t home_of(const tsw_event_directory *directory, uint64_t event) {
    return directory->home_of_node ? directory->home_of_node[tsw_event_node(event)] : 0;
}

static bool is_foreign(const tsw_event_directory *directory, uint64_t event) {
    return directory->home_of_node && home_of(directory, event) != directory->job->comm->rank;
}

static int64_t find_entry(void *context, uint64_t event) {
    tsw_event_directory *directory = context;
    const int64_t entry = tsw_map_get(&directory->entry_of_event, event);
    if (entry >= 0 || !is_foreign(directory, event))
        return entry;
    pthread_mutex_lock(&directory->lock);
    directory->out_of_memory |= TSW_PUSH(&directory->wanted, event) != TSW_OK;
    pthread_mutex_unlock(&directory->lock);
    return TSW_GRAPH_PENDING;
}

int64_t tsw_event_directory_span(tsw_event_directory *directory, uint64_t event) {
    const int64_t entry = event && directory->graph.elsewhere ? find_entry(directory, event) : TSW_GRAPH_HERE;
    if (entry != TSW_GRAPH_HERE)
        return entry < 0 ? -1 : directory->spans.items[entry];
    const int64_t row = event ? tsw_graph_work(&directory->graph, event) : -1;
    return row < 0 ? -1 : directory->graph.first_work + row;
}

/* A new entry is pending. */
static tsw_status open_entry(tsw_event_directory *directory, uint64_t event, int64_t *entry, bool *is_new) {
    TSW_TRY(tsw_map_number(&directory->entry_of_event, event, entry));
    *is_new = (size_t)*entry == directory->firings.count;
    if (!*is_new)
        return TSW_OK;
    if (*entry >= 1 << 28)
        return TSW_FAIL(TSW_E_INPUT, "too many events cross between ranks; use more ranks");
    TSW_TRY(TSW_PUSH(&directory->firings, (tsw_firing){.how = TSW_FIRED_PENDING}));
    directory->graph.others = directory->firings.items;
    return TSW_PUSH(&directory->spans, -1);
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
        directory->home_of_node[node] = (int32_t)tsw_max(directory->home_of_node[node], directory->home_of_node[node - 1]);
    return TSW_OK;
}

static tsw_status rehome_events(tsw_event_directory *directory, const tsw_events **events) {
    const tsw_events *own = *events;
    int64_t astray = 0;
    for (size_t row = 0; row < own->rows; row++)
        astray |= is_foreign(directory, own->event[row]);
    TSW_TRY(tsw_comm_reduce(directory->job->comm, TSW_REDUCE_MAX, &astray, 1));
    if (!astray)
        return TSW_OK;
    TSW_OWNED int32_t *homes = tsw_alloc(own->rows, sizeof *homes);
    if (!homes)
        return TSW_E_MEMORY;
    for (size_t row = 0; row < own->rows; row++)
        homes[row] = home_of(directory, own->event[row]);
    *events = &directory->rehomed;
    TSW_TRY(tsw_table_append(&directory->rehomed.table, &own->table));
    return tsw_table_route(&directory->rehomed.table, directory->job->model->strings, directory->job->comm, homes);
}

typedef struct {
    const tsw_event_directory *directory;
    uint8_t *apart;
} sorting;

enum { INDEXED, LEFT_OUT, SENT };

static tsw_status set_apart(void *context, size_t begin, size_t end) {
    const sorting *work = context;
    const tsw_trace *trace = &work->directory->job->model->trace;
    for (size_t row = begin; row < end; row++) {
        const uint64_t event = trace->launches.event[row];
        if (trace->launches.flags[row] & TSW_FLAG_REPEAT)
            work->apart[row] = LEFT_OUT;
        else if (event && (trace->kinds.category[trace->spans.kind[row]] == TSW_GPU_KERNEL || is_foreign(work->directory, event)))
            work->apart[row] = SENT;
    }
    return TSW_OK;
}

/* Of several spans with one event the first counts. A kernel shares its host task's event: that
 * fires when both have ended, and names the host. Kernels come last, and all in order of rows. */
static tsw_status enter_finish(tsw_event_directory *directory, finish sent) {
    int64_t entry;
    bool is_new;
    TSW_TRY(open_entry(directory, sent.event, &entry, &is_new));
    tsw_firing *firing = &directory->firings.items[entry];
    int64_t *span = &directory->spans.items[entry];
    const int64_t row = is_new ? tsw_graph_work(&directory->graph, sent.event) : -1;
    if (row >= 0) {
        *span = directory->graph.first_work + row;
        *firing = (tsw_firing){directory->graph.work_stop_ns[row], (uint64_t)*span, TSW_FIRED_FINISHED};
    }
    directory->repeated_events += !sent.is_kernel && *span >= 0;
    if (*span < 0 || (sent.is_kernel ? sent.stop_ns > firing->ns : sent.span < *span))
        *firing = (tsw_firing){sent.stop_ns, (uint64_t)sent.span, TSW_FIRED_FINISHED};
    if (*span < 0 || (!sent.is_kernel && sent.span < *span))
        *span = sent.span;
    return TSW_OK;
}

static tsw_status send_finishes(tsw_event_directory *directory, const uint8_t *apart) {
    const tsw_trace *trace = &directory->job->model->trace;
    TSW_SCOPED(tsw_mail) mail = {0};
    TSW_TRY(tsw_mail_init(&mail, directory->job->comm));
    for (size_t row = 0; row < trace->launches.rows; row++) {
        if (apart[row] != SENT)
            continue;
        const finish sent = {trace->launches.event[row], directory->graph.first_work + (int64_t)row, trace->spans.stop_ns[row],
                             trace->kinds.category[trace->spans.kind[row]] == TSW_GPU_KERNEL};
        tsw_bytes_append(&mail.of[home_of(directory, sent.event)], &sent, sizeof sent);
    }
    TSW_TRY(tsw_comm_exchange(directory->job->comm, &mail));
    for (int kernels = 0; kernels < 2; kernels++) {
        for (int rank = 0; rank < mail.count; rank++) {
            const finish *sent = (const finish *)mail.of[rank].data;
            for (size_t i = 0; i < mail.of[rank].size / sizeof *sent; i++)
                if (sent[i].is_kernel == kernels)
                    TSW_TRY(enter_finish(directory, sent[i]));
        }
    }
    return TSW_OK;
}

tsw_status tsw_event_directory_open(tsw_event_directory *directory, tsw_job *job) {
    const tsw_trace *trace = &job->model->trace;
    const tsw_events *events = &trace->events;
    *directory = (tsw_event_directory){job, .rehomed = TSW_EMPTY_TABLE(events)};
    TSW_OWNED int64_t *starts = tsw_alloc((size_t)job->comm->size + 1, sizeof *starts);
    TSW_OWNED uint8_t *apart = tsw_alloc(trace->launches.rows, sizeof *apart);
    if (!starts || !apart)
        return TSW_E_MEMORY;
    TSW_TRY(tsw_comm_offsets(job->comm, (int64_t)trace->spans.rows, starts));
    if (job->comm->size > 1) {
        TSW_TRY(find_homes(directory));
        TSW_TRY(rehome_events(directory, &events));
    }
    directory->graph = (tsw_graph){trace->launches.event, trace->spans.stop_ns, trace->launches.rows, starts[job->comm->rank],
                                   events->event, events->precondition, events->issuer, events->performed_ns, events->kind,
                                   events->rows, TSW_EVENT_QUEUE, TSW_EVENT_BARRIER, .context = directory};
    TSW_TRY(tsw_parallel_ranges(trace->launches.rows, TSW_GRAIN, set_apart, &(sorting){directory, apart}));
    TSW_TRY(tsw_graph_index(&directory->graph, apart));
    directory->repeated_events = directory->graph.repeated_work;
    TSW_TRY(send_finishes(directory, apart));
    if (job->comm->size > 1 || directory->firings.count)
        directory->graph.elsewhere = find_entry;
    return TSW_OK;
}

static tsw_status send_questions(tsw_event_directory *directory) {
    TSW_SCOPED(tsw_mail) mail = {0};
    TSW_TRY(tsw_mail_init(&mail, directory->job->comm));
    if (directory->out_of_memory)
        return TSW_FAIL(TSW_E_MEMORY, "out of memory while following events between ranks");
    for (size_t i = 0; i < directory->wanted.count; i++) {
        const uint64_t event = directory->wanted.items[i];
        int64_t entry;
        bool is_new;
        TSW_TRY(open_entry(directory, event, &entry, &is_new));
        if (is_new)
            tsw_bytes_append(&mail.of[home_of(directory, event)], &event, sizeof event);
    }
    directory->wanted.count = 0;
    TSW_TRY(tsw_comm_exchange(directory->job->comm, &mail));
    for (int rank = 0; rank < mail.count; rank++)
        for (size_t i = 0; i < mail.of[rank].size / sizeof(uint64_t); i++)
            TSW_TRY(TSW_PUSH(&directory->requests, (tsw_event_request){((const uint64_t *)mail.of[rank].data)[i], rank}));
    return TSW_OK;
}

static tsw_status consider_requests(void *context, size_t begin, size_t end) {
    tsw_event_directory *directory = context;
    TSW_SCOPED(tsw_graph_walk) walk = {0};
    for (tsw_event_request *request = directory->requests.items + begin; request < directory->requests.items + end; request++)
        TSW_TRY(tsw_graph_fire(&directory->graph, &walk, request->event, &request->answer));
    return TSW_OK;
}

static tsw_status send_answers(tsw_event_directory *directory, int64_t *answered) {
    TSW_SCOPED(tsw_mail) mail = {0};
    TSW_TRY(tsw_mail_init(&mail, directory->job->comm));
    TSW_TRY(tsw_parallel_ranges(directory->requests.count, TSW_GRAIN / 4, consider_requests, directory));
    size_t open = 0;
    for (size_t i = 0; i < directory->requests.count; i++) {
        const tsw_event_request request = directory->requests.items[i];
        if (request.answer.how == TSW_FIRED_PENDING)
            directory->requests.items[open++] = request;
        else
            tsw_bytes_append(&mail.of[request.rank], &(answer){request.event, tsw_event_directory_span(directory, request.event), request.answer}, sizeof(answer));
    }
    *answered = (int64_t)(directory->requests.count - open);
    directory->requests.count = open;
    TSW_TRY(tsw_comm_exchange(directory->job->comm, &mail));
    for (int rank = 0; rank < mail.count; rank++) {
        const answer *answers = (const answer *)mail.of[rank].data;
        for (size_t i = 0; i < mail.of[rank].size / sizeof *answers; i++) {
            const int64_t entry = tsw_map_get(&directory->entry_of_event, answers[i].event);
            directory->firings.items[entry] = answers[i].firing;
            directory->spans.items[entry] = answers[i].span;
        }
    }
    return TSW_OK;
}

tsw_status tsw_event_directory_round(tsw_event_directory *directory, bool *again) {
    *again = false;
    if (directory->job->comm->size == 1)
        return TSW_OK;
    int64_t progress;
    TSW_TRY(send_questions(directory));
    TSW_TRY(send_answers(directory, &progress));
    progress += (int64_t)directory->wanted.count + directory->out_of_memory;
    TSW_TRY(tsw_comm_reduce(directory->job->comm, TSW_REDUCE_MAX, &progress, 1));
    *again = progress > 0;
    tsw_graph_retry(&directory->graph);
    return TSW_OK;
}

void tsw_event_directory_release(tsw_event_directory *directory) {
    tsw_graph_release(&directory->graph);
    tsw_table_release(&directory->rehomed.table);
    tsw_map_release(&directory->entry_of_event);
    void *arrays[] = {directory->home_of_node, directory->firings.items, directory->spans.items, directory->wanted.items, directory->requests.items};
    for (size_t i = 0; i < TSW_COUNT(arrays); i++)
        tsw_free(arrays[i]);
    *directory = (tsw_event_directory){0};
}
