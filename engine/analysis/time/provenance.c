/* Time and bytes by the source line that launched the work. */
#include "engine/analysis/time/provenance.h"

#include "engine/link/lines.h"
#include "kernels/base/memory.h"
#include "kernels/base/numbers.h"
#include "kernels/table/exchange.h"
#include "kernels/table/range_tables.h"

/* One range's costs, by provenance as logged. */
typedef struct {
    const tsw_trace *trace;
    const tsw_operation_lines *lines;
    tsw_provenance *table;
    tsw_numbering row_of;
} line_costs;

static void line_costs_release(line_costs *costs) {
    tsw_numbering_release(&costs->row_of);
}

static inline tsw_status find_row(line_costs *costs, uint64_t op_id, uint32_t *row) {
    const tsw_text logged = tsw_operation_line(costs->lines, op_id);
    TSW_TRY(tsw_number(&costs->row_of, logged, row));
    if (*row < costs->table->rows)
        return TSW_OK;
    return tsw_provenance_push(costs->table, (tsw_provenance_row){logged});
}

static void add_to(int64_t *sum, int64_t amount) {
    *sum = tsw_add(*sum, amount);
}

static tsw_status charge_span(line_costs *costs, size_t span) {
    const tsw_trace *trace = costs->trace;
    const uint8_t category = trace->kinds.category[trace->spans.kind[span]];
    if (category == TSW_PROF_TASK || trace->launches.flags[span] & TSW_FLAG_REPEAT)
        return TSW_OK;
    uint32_t row;
    TSW_TRY(find_row(costs, tsw_span_operation(trace, span), &row));
    tsw_provenance *table = costs->table;
    int64_t *time_ns = table->runtime_ns;
    if (category == TSW_TASK || category == TSW_APPLICATION_CALL)
        time_ns = table->task_ns;
    else if (category == TSW_GPU_KERNEL)
        time_ns = table->gpu_ns;
    else if (category == TSW_COPY || category == TSW_FILL || category == TSW_PARTITION)
        time_ns = table->transfer_ns;
    add_to(&time_ns[row], trace->spans.running_ns[span]);
    table->tasks[row] += category == TSW_TASK;
    table->transfers[row] += time_ns == table->transfer_ns;
    return TSW_OK;
}

typedef struct {
    const tsw_trace *trace;
    tsw_operation_lines lines;
} charging;

static void charging_release(charging *work) {
    tsw_operation_lines_release(&work->lines);
}

/* Spans, transfers and allocations share the loop: each has the rows of the range that it has. */
static tsw_status charge_range(const void *context, size_t begin, size_t end, void *part) {
    const tsw_trace *trace = ((const charging *)context)->trace;
    TSW_SCOPED(line_costs) costs = {trace, &((const charging *)context)->lines, part};
    uint32_t row;
    for (size_t span = begin; span < end && span < trace->launches.rows; span++)
        TSW_TRY(charge_span(&costs, span));
    for (size_t i = begin; i < end && i < trace->transfers.rows && trace->launches.rows; i++) {
        TSW_TRY(find_row(&costs, trace->launches.op_id[trace->transfers.span[i]], &row));
        add_to(&costs.table->transfer_bytes[row], trace->transfers.bytes[i]);
    }
    for (size_t i = begin; i < end && i < trace->allocations.rows; i++) {
        TSW_TRY(find_row(&costs, trace->allocations.op_id[i], &row));
        add_to(&costs.table->allocated_bytes[row], trace->allocations.bytes[i]);
    }
    return TSW_OK;
}

tsw_status tsw_summarise_provenance(tsw_job *job) {
    const tsw_trace *trace = &job->model->trace;
    int64_t any = 0;
    for (size_t row = 0; row < trace->operations.rows; row++)
        any |= trace->operations.provenance[row];
    TSW_TRY(tsw_comm_reduce(job->comm, TSW_REDUCE_MAX, &any, 1));
    if (!any)
        return TSW_OK;

    TSW_SCOPED(charging) work = {trace};
    TSW_TRY(tsw_operation_lines_find(&work.lines, job));

    tsw_strings *strings = job->model->strings;
    tsw_provenance *costs = &job->model->results.provenance;
    const int64_t rows =
        tsw_max(tsw_max((int64_t)trace->launches.rows, (int64_t)trace->transfers.rows),
                (int64_t)trace->allocations.rows);
    TSW_TRY(tsw_table_fill_ranges(&costs->table, (size_t)rows, charge_range, &work));
    TSW_TRY(tsw_table_reduce(&costs->table, strings, NULL));
    for (size_t row = 0; row < costs->rows; row++)
        TSW_TRY(tsw_provenance_text(strings, costs->provenance[row], &costs->provenance[row]));
    return tsw_table_collect(&costs->table, strings, job->comm);
}
