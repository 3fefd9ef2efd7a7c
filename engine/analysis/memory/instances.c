/* /results/memory_lines for the instances of a task-based run. */
#include "engine/analysis/memory/growth.h"
#include "engine/analysis/memory/memory.h"
#include "kernels/base/memory.h"
#include "kernels/base/numbers.h"
#include "kernels/table/exchange.h"
#include "kernels/table/range_tables.h"

// clang-format off
#define HOLDINGS(C)                                                                            \
    C(I32, node, KEY, "", "Node")                                                              \
    C(TEXT, line, KEY, "", "The source line")                                                  \
    C(I32, moment, KEY, "", "AT_PEAK, AT_END, or a sample counted from FIRST_SAMPLE")          \
    C(I64, bytes, SUM, "bytes", "Held at that moment")
TSW_PRIVATE_TABLE(holdings, HOLDINGS)

#define INSTANCES(C)                                                                           \
    C(U64, op_id, ANY, "", "The operation that made it")                                       \
    C(I32, track, ANY, "", "Its memory") C(TEXT, line, ANY, "", "The operation's source line") \
    C(I64, ready_ns, ANY, "ns", "") C(I64, destroy_ns, ANY, "ns", "") C(I64, bytes, ANY, "bytes", "")
TSW_PRIVATE_TABLE(lined_instances, INSTANCES)

#define TASK_STARTS(C) C(U64, op_id, ANY, "", "The task") C(I64, start_ns, ANY, "ns", "Its start")
TSW_PRIVATE_TABLE(task_starts, TASK_STARTS)
// clang-format on

/* A dozen samples are enough to tell growth from a step, and cost little for each instance. */
enum { AT_PEAK, AT_END, FIRST_SAMPLE, MOST_SAMPLES = 12 };

typedef struct {
    const tsw_trace *trace;
    const tsw_lines *lines;
    int64_t *peak_ns; /* by track */
    int64_t moment_ns[FIRST_SAMPLE + MOST_SAMPLES];
    int moments;
    tsw_lined_instances instances;
    bool alone;            /* no other rank holds tasks that made instances of this one */
    tsw_map maker_of;      /* numbers the operations that made the instances */
    int64_t *maker_starts; /* by that number; INT64_MIN if it is no task */
} sampling;

static void sampling_release(sampling *s) {
    tsw_free(s->peak_ns);
    tsw_table_release(&s->instances.table);
    tsw_map_release(&s->maker_of);
    tsw_free(s->maker_starts);
}

static tsw_status find_peaks(sampling *s, tsw_job *job) {
    const tsw_tracks *tracks = &s->trace->tracks;
    const tsw_memories *memories = &job->model->results.memories;
    s->peak_ns = tsw_alloc(tracks->rows, sizeof *s->peak_ns);
    if (!s->peak_ns)
        return TSW_E_MEMORY;
    for (size_t track = 0, row = 0; track < tracks->rows && row < memories->rows; track++)
        if (tracks->type[track] == TSW_MEMORY)
            s->peak_ns[track] = memories->peak_ns[row++];
    return tsw_comm_reduce(job->comm, TSW_REDUCE_SUM, s->peak_ns, tracks->rows);
}

static tsw_status list_instances(const void *context, size_t begin, size_t end, void *part) {
    const sampling *s = context;
    const tsw_allocations *all = &s->trace->allocations;
    for (size_t i = begin; i < end; i++)
        TSW_TRY(tsw_lined_instances_push(
            part, (tsw_lined_instances_row){all->op_id[i], all->track[i],
                                            tsw_line_of_operation(s->lines, all->op_id[i]),
                                            all->ready_ns[i], all->destroy_ns[i], all->bytes[i]}));
    return TSW_OK;
}

static tsw_status list_tasks(const void *context, size_t begin, size_t end, void *part) {
    const sampling *s = context;
    const tsw_trace *trace = s->trace;
    for (size_t i = begin; i < end; i++)
        if (trace->kinds.category[trace->spans.kind[i]] == TSW_TASK &&
            (!s->alone || tsw_map_get(&s->maker_of, trace->launches.op_id[i]) >= 0))
            TSW_TRY(tsw_task_starts_push(
                part, (tsw_task_starts_row){trace->launches.op_id[i], trace->spans.start_ns[i]}));
    return TSW_OK;
}

/* Brings the rows of one operation, from two tables, to one rank. */
static tsw_status route_by_operation(tsw_job *job, tsw_table *table, const uint64_t *op_ids) {
    TSW_OWNED int32_t *ranks = tsw_alloc(table->rows, sizeof *ranks);
    if (!ranks)
        return TSW_E_MEMORY;
    for (size_t row = 0; row < table->rows && job->comm->size > 1; row++)
        ranks[row] =
            (int32_t)(tsw_hash(&op_ids[row], sizeof *op_ids, 0) % (uint64_t)job->comm->size);
    return tsw_table_route(table, job->model->strings, job->comm, ranks);
}

/* The runtime maps tasks, and so makes their instances, many iterations ahead of running them.
 * Growth would then seem to stop early, so it counts an instance from the start of the task that
 * made it. */
static tsw_status find_makers(sampling *s, tsw_job *job) {
    TSW_TRY(route_by_operation(job, &s->instances.table, s->instances.op_id));
    int64_t maker;
    for (size_t row = 0; row < s->instances.rows; row++)
        TSW_TRY(tsw_map_number(&s->maker_of, s->instances.op_id[row], &maker));
    s->maker_starts = tsw_alloc(s->maker_of.count, sizeof *s->maker_starts);
    if (!s->maker_starts)
        return TSW_E_MEMORY;
    for (size_t i = 0; i < s->maker_of.count; i++)
        s->maker_starts[i] = INT64_MIN;
    TSW_LOCAL_TABLE(task_starts, tasks);
    TSW_TRY(tsw_table_fill_ranges(&tasks.table, s->trace->launches.rows, list_tasks, s));
    TSW_TRY(route_by_operation(job, &tasks.table, tasks.op_id));
    for (size_t row = 0; row < tasks.rows; row++) {
        maker = tsw_map_get(&s->maker_of, tasks.op_id[row]);
        if (maker >= 0)
            s->maker_starts[maker] = tsw_max(s->maker_starts[maker], tasks.start_ns[row]);
    }
    return TSW_OK;
}

/* Samples are taken where iterations end, so that each sees the same part of one. Without
 * iterations nothing can be said to grow with them. */
static void choose_samples(sampling *s, const tsw_iterations *iterations) {
    const int64_t rows = (int64_t)iterations->rows, samples = tsw_min(rows, MOST_SAMPLES);
    for (int64_t i = 0; i < samples; i++)
        s->moment_ns[s->moments++] = iterations->stop_ns[i * (rows - 1) / tsw_max(samples - 1, 1)];
}

static tsw_status sample_range(const void *context, size_t begin, size_t end, void *part) {
    const sampling *s = context;
    const tsw_lined_instances *all = &s->instances;
    tsw_holdings *held = part;
    TSW_SCOPED(tsw_numbering) number_of = {0};
    for (size_t i = begin; i < end; i++) {
        const int32_t node = s->trace->tracks.node[all->track[i]];
        const tsw_text line = all->line[i];
        const int64_t used_ns = s->maker_starts[tsw_map_get(&s->maker_of, all->op_id[i])];
        uint32_t number;
        TSW_TRY(tsw_number(&number_of, (uint64_t)(uint32_t)node << 32 | line, &number));
        for (int moment = 0; moment < s->moments; moment++) {
            const size_t row = (size_t)number * (size_t)s->moments + (size_t)moment;
            if (row == held->rows)
                TSW_TRY(tsw_holdings_push(held, (tsw_holdings_row){node, line, moment}));
            const int64_t time_ns =
                moment == AT_PEAK ? s->peak_ns[all->track[i]] : s->moment_ns[moment];
            if (all->ready_ns[i] <= time_ns && time_ns < all->destroy_ns[i] &&
                (moment < FIRST_SAMPLE || used_ns < time_ns))
                held->bytes[row] = tsw_add(held->bytes[row], all->bytes[i]);
        }
    }
    return TSW_OK;
}

/* `first` is the line's first row. */
static tsw_status add_line(tsw_model *model, const tsw_holdings *held, size_t first, int moments) {
    tsw_growth growth = {0};
    for (int moment = FIRST_SAMPLE; moment < moments; moment++)
        if (held->bytes[first + (size_t)moment] > 0)
            tsw_growth_add(&growth, moment - FIRST_SAMPLE + 1, held->bytes[first + (size_t)moment]);
    tsw_memory_lines_row row = {held->node[first],
                                held->line[first],
                                0,
                                held->bytes[first + AT_PEAK],
                                held->bytes[first + AT_END],
                                tsw_growth_is_steady(&growth, moments - FIRST_SAMPLE)};
    if (row.growing)
        row.growth_bytes = tsw_growth_bytes(&growth);
    return tsw_memory_lines_push(&model->results.memory_lines, row);
}

tsw_status tsw_summarise_instances(tsw_job *job, const tsw_lines *lines, int64_t end_ns) {
    tsw_model *model = job->model;
    int64_t any = (int64_t)model->trace.allocations.rows;
    TSW_TRY(tsw_comm_reduce(job->comm, TSW_REDUCE_MAX, &any, 1));
    if (!any)
        return TSW_OK;
    TSW_SCOPED(sampling) s = {&model->trace,       lines,        NULL,
                              {[AT_END] = end_ns}, FIRST_SAMPLE, TSW_EMPTY_TABLE(lined_instances),
                              job->comm->size == 1};
    TSW_TRY(find_peaks(&s, job));
    TSW_TRY(tsw_table_fill_ranges(&s.instances.table, model->trace.allocations.rows, list_instances,
                                  &s));
    TSW_TRY(find_makers(&s, job));
    choose_samples(&s, &model->results.iterations);
    /* A slice clips what is still live to its end, and intervals are half-open. */
    for (int moment = AT_END; moment < s.moments; moment++)
        s.moment_ns[moment] = tsw_min(s.moment_ns[moment], model->stop_ns - 1);
    TSW_LOCAL_TABLE(holdings, held);
    TSW_TRY(tsw_table_fill_ranges(&held.table, s.instances.rows, sample_range, &s));
    TSW_TRY(tsw_table_collect(&held.table, model->strings, job->comm));
    for (size_t first = 0; first < held.rows; first += (size_t)s.moments)
        TSW_TRY(add_line(model, &held, first, s.moments));
    return TSW_OK;
}
