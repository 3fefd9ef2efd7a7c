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
// clang-format on

/* A dozen samples are enough to tell growth from a step, and cost little for each instance. */
enum { AT_PEAK, AT_END, FIRST_SAMPLE, MOST_SAMPLES = 12 };

typedef struct {
    const tsw_trace *trace;
    const tsw_lines *lines;
    const int64_t *peak_ns; /* by track */
    int64_t moment_ns[FIRST_SAMPLE + MOST_SAMPLES];
    int moments;
} sampling;

/* Samples are taken where iterations end, so that each sees the same part of one. Without
 * iterations nothing can be said to grow with them. */
static void choose_samples(sampling *s, const tsw_iterations *iterations) {
    const int64_t rows = (int64_t)iterations->rows, samples = tsw_min(rows, MOST_SAMPLES);
    for (int64_t i = 0; i < samples; i++)
        s->moment_ns[s->moments++] = iterations->stop_ns[i * (rows - 1) / tsw_max(samples - 1, 1)];
}

static tsw_status sample_range(const void *context, size_t begin, size_t end, void *part) {
    const sampling *s = context;
    const tsw_allocations *all = &s->trace->allocations;
    tsw_holdings *held = part;
    TSW_SCOPED(tsw_numbering) number_of = {0};
    for (size_t i = begin; i < end; i++) {
        const int32_t node = s->trace->tracks.node[all->track[i]];
        const tsw_text line = tsw_line_of_operation(s->lines, all->op_id[i]);
        uint32_t number;
        TSW_TRY(tsw_number(&number_of, (uint64_t)(uint32_t)node << 32 | line, &number));
        for (int moment = 0; moment < s->moments; moment++) {
            const size_t row = (size_t)number * (size_t)s->moments + (size_t)moment;
            if (row == held->rows)
                TSW_TRY(tsw_holdings_push(held, (tsw_holdings_row){node, line, moment}));
            const int64_t time_ns =
                moment == AT_PEAK ? s->peak_ns[all->track[i]] : s->moment_ns[moment];
            if (all->ready_ns[i] <= time_ns && time_ns < all->destroy_ns[i])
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
        row.growth_bytes = growth.last_bytes - growth.first_bytes;
    return tsw_memory_lines_push(&model->results.memory_lines, row);
}

tsw_status tsw_summarise_instances(tsw_job *job, const tsw_lines *lines, int64_t end_ns) {
    tsw_model *model = job->model;
    const tsw_tracks *tracks = &model->trace.tracks;
    const tsw_memories *memories = &model->results.memories;
    TSW_OWNED int64_t *peak_ns = tsw_alloc(tracks->rows, sizeof *peak_ns);
    if (!peak_ns)
        return TSW_E_MEMORY;
    for (size_t track = 0, row = 0; track < tracks->rows && row < memories->rows; track++)
        if (tracks->type[track] == TSW_MEMORY)
            peak_ns[track] = memories->peak_ns[row++];
    TSW_TRY(tsw_comm_reduce(job->comm, TSW_REDUCE_SUM, peak_ns, tracks->rows));

    /* A slice clips what is still live to its end, and intervals are half-open. */
    sampling s = {&model->trace, lines, peak_ns, {[AT_END] = end_ns}, FIRST_SAMPLE};
    choose_samples(&s, &model->results.iterations);
    for (int moment = AT_END; moment < s.moments; moment++)
        s.moment_ns[moment] = tsw_min(s.moment_ns[moment], model->stop_ns - 1);
    TSW_LOCAL_TABLE(holdings, held);
    TSW_TRY(tsw_table_fill_ranges(&held.table, model->trace.allocations.rows, sample_range, &s));
    TSW_TRY(tsw_table_collect(&held.table, model->strings, job->comm));
    for (size_t first = 0; first < held.rows; first += (size_t)s.moments)
        TSW_TRY(add_line(model, &held, first, s.moments));
    return TSW_OK;
}
