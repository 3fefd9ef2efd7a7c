/* Guesses from the other nodes' completions. Each rank takes a slice of the run's time, and gets
 * the completions and the questions that fall in it, so none holds the whole run. */
#include "engine/link/legion/infer.h"
#include "kernels/base/numbers.h"
#include "kernels/base/parallel.h"
#include "kernels/base/sort.h"
#include "kernels/table/exchange.h"

#define COMPLETIONS(C)           \
    C(I64, stop_ns, ANY, "", "") \
    C(I64, span, ANY, "", "")    \
    C(I32, node, ANY, "", "")
TSW_PRIVATE_TABLE(completions, COMPLETIONS)

/* Many of the latest completions may be the asking node's own. */
enum { REMOTE_REACH = 4 * TSW_INFER_REACH };

static tsw_status route_by_time(tsw_job *job, tsw_table *table, const int64_t *times) {
    const tsw_model *model = job->model;
    const int64_t ranks = job->comm->size;
    if (ranks == 1)
        return TSW_OK;
    const int64_t slice_ns = tsw_max(model->stop_ns - model->start_ns, 0) / ranks + 1;
    TSW_OWNED int32_t *rank_of_row = tsw_alloc(table->rows, sizeof *rank_of_row);
    if (!rank_of_row)
        return TSW_E_MEMORY;
    for (size_t row = 0; row < table->rows; row++)
        rank_of_row[row] =
            (int32_t)tsw_clamp((times[row] - model->start_ns) / slice_ns, 0, ranks - 1);
    return tsw_table_route(table, model->strings, job->comm, rank_of_row);
}

static tsw_status sort_by_stop(tsw_completions *done) {
    TSW_OWNED int64_t *keys = tsw_alloc(done->rows, sizeof *keys);
    TSW_OWNED uint32_t *order = tsw_alloc(done->rows, sizeof *order);
    if (!keys || !order)
        return TSW_E_MEMORY;
    for (size_t row = 0; row < done->rows; row++) {
        keys[row] = done->stop_ns[row];
        order[row] = (uint32_t)row;
    }
    TSW_TRY(tsw_sort_pairs(keys, order, done->rows));
    return tsw_table_take(&done->table, order, done->rows);
}

/* A search that starts in this rank's slice must see as far back as it would with one rank. */
static tsw_status add_earlier_slices(tsw_job *job, tsw_completions *done) {
    if (job->comm->size == 1)
        return TSW_OK;
    TSW_LOCAL_TABLE(completions, tails);
    for (size_t row = done->rows > REMOTE_REACH ? done->rows - REMOTE_REACH : 0; row < done->rows;
         row++)
        TSW_TRY(tsw_completions_push(&tails, tsw_completions_get(done, row)));
    TSW_TRY(tsw_table_allgather(&tails.table, job->model->strings, job->comm));
    if (done->rows > 0)
        TSW_TRY(tsw_table_resize(&tails.table,
                                 tsw_lower_bound(tails.stop_ns, tails.rows, done->stop_ns[0])));
    TSW_TRY(tsw_table_append(&tails.table, &done->table));
    tsw_table_swap(&tails.table, &done->table);
    return TSW_OK;
}

static tsw_status add_completion(const tsw_trace *trace, int64_t first_span, size_t span,
                                 int64_t stop_ns, tsw_completions *done) {
    const int32_t node = trace->tracks.node[trace->spans.track[span]];
    return tsw_completions_push(done,
                                (tsw_completions_row){stop_ns, first_span + (int64_t)span, node});
}

/* Those of application work; or else of runtime work, with the moments at which a task blocked,
 * as it does straight after it arrives at a barrier. */
static tsw_status find_completions(tsw_job *job, int64_t first_span, bool application,
                                   tsw_completions *done) {
    const tsw_trace *trace = &job->model->trace;
    const tsw_spans *spans = &trace->spans;
    for (size_t span = 0, wait = 0; span < spans->rows; span++) {
        if (spans->parent[span] >= 0)
            continue;
        const uint8_t category = tsw_infer_category(trace, span);
        if (application ? tsw_is_application_work(category) : tsw_is_runtime_work(category))
            TSW_TRY(add_completion(trace, first_span, span, spans->stop_ns[span], done));
        for (; !application && wait < trace->waits.rows &&
               (size_t)tsw_span_root(spans, trace->waits.span[wait]) == span;
             wait++)
            if (category != TSW_NO_CATEGORY)
                TSW_TRY(add_completion(trace, first_span, span, trace->waits.start_ns[wait], done));
    }
    TSW_TRY(route_by_time(job, &done->table, done->stop_ns));
    TSW_TRY(sort_by_stop(done));
    return add_earlier_slices(job, done);
}

enum { RUNTIME, APPLICATION };

typedef struct {
    tsw_job *job;
    int64_t first_span;
    tsw_questions *open;
    tsw_completions done[2];
} remote_search;

static void remote_search_release(remote_search *search) {
    tsw_table_release(&search->done[RUNTIME].table);
    tsw_table_release(&search->done[APPLICATION].table);
}

static tsw_status list_completions(void *context, size_t sort) {
    remote_search *search = context;
    return find_completions(search->job, search->first_span, sort == APPLICATION,
                            &search->done[sort]);
}

/* Answers with the last completion on another node, if it is later than after_ns. */
static bool answer_from(const remote_search *search, size_t sort, size_t *hints, int64_t after_ns,
                        size_t row) {
    const tsw_completions *done = &search->done[sort];
    tsw_questions *open = search->open;
    if (after_ns >= open->time_ns[row])
        return false;
    const size_t before =
        tsw_lower_bound_near(done->stop_ns, done->rows, open->time_ns[row], &hints[sort]);
    for (size_t i = before; i-- > 0 && before - i <= REMOTE_REACH && done->stop_ns[i] > after_ns;)
        if (done->node[i] != open->node[row]) {
            open->span[row] = done->span[i];
            open->span_ns[row] = done->stop_ns[i];
            return true;
        }
    return false;
}

static tsw_status answer_range(void *context, size_t begin, size_t end) {
    const remote_search *search = context;
    tsw_questions *open = search->open;
    size_t hints[2] = {0};
    for (size_t row = begin; row < end; row++) {
        open->span[row] = -1;
        if (answer_from(search, APPLICATION, hints, open->application_after_ns[row], row))
            continue;
        const bool found = answer_from(search, RUNTIME, hints, open->after_ns[row], row);
        answer_from(search, APPLICATION, hints, found ? open->span_ns[row] : open->after_ns[row],
                    row);
    }
    return TSW_OK;
}

static tsw_status record_range(void *context, size_t begin, size_t end) {
    const remote_search *search = context;
    for (size_t row = begin; row < end; row++) {
        const tsw_questions_row question = tsw_questions_get(search->open, row);
        tsw_infer_record(&search->job->model->trace, &question);
    }
    return TSW_OK;
}

tsw_status tsw_infer_across_nodes(tsw_job *job, int64_t first_span, tsw_questions *open) {
    TSW_SCOPED(remote_search) search = {
        job, first_span, open, {TSW_EMPTY_TABLE(completions), TSW_EMPTY_TABLE(completions)}};
    TSW_TRY(tsw_job_overlap(job, TSW_COUNT(search.done), list_completions, &search));
    for (size_t row = 0; row < open->rows; row++)
        open->rank[row] = job->comm->rank;
    TSW_TRY(route_by_time(job, &open->table, open->time_ns));
    TSW_TRY(tsw_parallel_ranges(open->rows, TSW_GRAIN / 8, answer_range, &search));
    TSW_TRY(tsw_table_route(&open->table, job->model->strings, job->comm, open->rank));
    return tsw_parallel_ranges(open->rows, TSW_GRAIN, record_range, &search);
}
