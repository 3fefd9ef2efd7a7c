/* Each node's rows are summed up on their own, so that floating-point sums have one order for any
 * number of threads and ranks. */
#include "engine/analysis/records/records.h"

#include "kernels/base/map.h"
#include "kernels/base/memory.h"
#include "kernels/base/numbers.h"
#include "kernels/table/exchange.h"

#include <math.h>

typedef struct {
    tsw_message_stats messages;
    tsw_metric_stats metrics;
    tsw_io_stats io;
} node_sums;

typedef struct {
    const tsw_model *model;
    node_sums *nodes;
} summary;

static void summary_release(summary *s) {
    for (size_t i = 0; s->nodes && i < s->model->trace.nodes.rows; i++) {
        tsw_table_release(&s->nodes[i].messages.table);
        tsw_table_release(&s->nodes[i].metrics.table);
        tsw_table_release(&s->nodes[i].io.table);
    }
    tsw_free(s->nodes);
}

/* A node's rows of a table that is sorted by track. */
static tsw_rows rows_of(const tsw_tracks *tracks, int32_t node, const int32_t *track_column,
                        size_t rows) {
    const tsw_rows own = tsw_track_rows(tracks->node, tracks->rows, (size_t)node);
    return (tsw_rows){tsw_track_rows(track_column, rows, own.begin).begin,
                      tsw_track_rows(track_column, rows, own.end).begin};
}

static tsw_status sum_messages(const tsw_trace *trace, int32_t node, tsw_message_stats *sums) {
    const tsw_sends *sends = &trace->sends;
    const tsw_rows own = rows_of(&trace->tracks, node, sends->track, sends->rows);
    TSW_SCOPED(tsw_map) rows = {0};
    int64_t row = -1;
    for (size_t i = own.begin; i < own.end; i++) {
        if (row < 0 || sums->target[row] != sends->target[i])
            TSW_TRY(tsw_map_number(&rows, (uint64_t)sends->target[i], &row));
        if ((size_t)row == sums->rows)
            TSW_TRY(tsw_message_stats_push(sums, (tsw_message_stats_row){node, sends->target[i]}));
        sums->count[row]++;
        sums->bytes[row] = tsw_add(sums->bytes[row], sends->bytes[i]);
    }
    return TSW_OK;
}

static tsw_status sum_io(const tsw_model *model, int32_t node, tsw_io_stats *sums) {
    const tsw_io_operations *operations = &model->trace.io_operations;
    const tsw_rows own = rows_of(&model->trace.tracks, node, operations->track, operations->rows);
    TSW_SCOPED(tsw_map) rows = {0};
    for (size_t i = own.begin; i < own.end; i++) {
        const tsw_io_operations_row io = tsw_io_operations_get(operations, i);
        int64_t row;
        TSW_TRY(tsw_map_number(&rows, (uint64_t)io.file << 8 | io.operation, &row));
        if ((size_t)row == sums->rows) {
            tsw_io_stats_row first = {.file = io.file, .node = node};
            TSW_TRY(tsw_intern_string(model->strings, tsw_io_action_labels[io.operation],
                                      &first.operation));
            TSW_TRY(tsw_io_stats_push(sums, first));
        }
        sums->count[row]++;
        if (io.time_ns + io.duration_ns > model->stop_ns)
            continue; /* it completes after the end of a slice */
        sums->bytes[row] = tsw_add(sums->bytes[row], io.bytes);
        sums->time_ns[row] = tsw_add(sums->time_ns[row], io.duration_ns);
    }
    return TSW_OK;
}

typedef struct {
    uint64_t location;
    int32_t series;
    int64_t samples;
    double first, last, least, most, sum;
} series_sum;

/* Dividing by a power of ten is exact more often than multiplying by its inverse. */
static double in_unit(tsw_metric_series_row series, double value) {
    const double scale = pow(series.base, fabs((double)series.exponent));
    return series.exponent < 0 ? value / scale : value * scale;
}

static tsw_metric_stats_row describe_series(const tsw_trace *trace, int32_t node,
                                            const series_sum *sum) {
    const tsw_metric_series_row series =
        tsw_metric_series_get(&trace->metric_series, (size_t)sum->series);
    const double total = series.mode == TSW_METRIC_INCREMENT ? sum->sum : sum->last - sum->first;
    return (tsw_metric_stats_row){.name = series.name,
                                  .node = node,
                                  .location = sum->location,
                                  .unit = series.unit,
                                  .mode = series.mode,
                                  .samples = sum->samples,
                                  .min = in_unit(series, sum->least),
                                  .max = in_unit(series, sum->most),
                                  .mean = in_unit(series, sum->sum / (double)sum->samples),
                                  .total = in_unit(series, total)};
}

static tsw_status sum_metrics(const tsw_trace *trace, int32_t node, tsw_metric_stats *metrics) {
    const tsw_metric_samples *samples = &trace->metric_samples;
    const tsw_rows own = tsw_track_rows(samples->node, samples->rows, (size_t)node);
    TSW_SCOPED(tsw_map) numbers = {0};
    TSW_LOCAL_VEC(series_sum, sums);
    uint64_t locations = 0;
    for (size_t i = own.begin; i < own.end; i++) {
        const double value = samples->value[i];
        int64_t number;
        if (i > own.begin && samples->location[i] != samples->location[i - 1])
            locations++;
        TSW_TRY(tsw_map_number(&numbers, locations << 32 | (uint32_t)samples->series[i], &number));
        if ((size_t)number == sums.count)
            TSW_TRY(TSW_PUSH(&sums, (series_sum){samples->location[i], samples->series[i],
                                                 .first = value, .least = value, .most = value}));
        series_sum *sum = &sums.items[number];
        sum->samples++;
        sum->last = value;
        sum->sum += value;
        if (value < sum->least)
            sum->least = value;
        if (value > sum->most)
            sum->most = value;
    }
    for (size_t i = 0; i < sums.count; i++)
        TSW_TRY(tsw_metric_stats_push(metrics, describe_series(trace, node, &sums.items[i])));
    return TSW_OK;
}

static tsw_status sum_node(void *context, size_t row) {
    const summary *s = context;
    node_sums *sums = &s->nodes[row];
    const int32_t node = s->model->trace.nodes.node[row];
    TSW_TRY(sum_messages(&s->model->trace, node, &sums->messages));
    TSW_TRY(sum_metrics(&s->model->trace, node, &sums->metrics));
    return sum_io(s->model, node, &sums->io);
}

tsw_status tsw_summarise_records(tsw_job *job) {
    tsw_model *model = job->model;
    tsw_trace *trace = &model->trace;
    tsw_results *results = &model->results;
    TSW_SCOPED(summary) s = {model, tsw_alloc(trace->nodes.rows, sizeof(node_sums))};
    if (!s.nodes)
        return TSW_E_MEMORY;
    for (size_t i = 0; i < trace->nodes.rows; i++)
        s.nodes[i] = (node_sums){TSW_EMPTY_TABLE(message_stats), TSW_EMPTY_TABLE(metric_stats),
                                 TSW_EMPTY_TABLE(io_stats)};
    TSW_TRY(tsw_parallel_for(trace->nodes.rows, sum_node, &s));
    for (size_t i = 0; i < trace->nodes.rows; i++) {
        TSW_TRY(tsw_table_append(&results->messages.table, &s.nodes[i].messages.table));
        TSW_TRY(tsw_table_append(&results->metrics.table, &s.nodes[i].metrics.table));
        TSW_TRY(tsw_table_append(&results->io.table, &s.nodes[i].io.table));
    }
    tsw_table_release(&trace->sends.table);
    tsw_table_release(&trace->metric_series.table);
    tsw_table_release(&trace->metric_samples.table);
    tsw_table_release(&trace->io_operations.table);
    TSW_TRY(tsw_table_collect(&results->messages.table, model->strings, job->comm));
    TSW_TRY(tsw_table_collect(&results->io.table, model->strings, job->comm));
    /* Two metrics of one name stay two rows. */
    TSW_TRY(tsw_table_gather(&results->metrics.table, model->strings, job->comm));
    return tsw_table_sort(&results->metrics.table, model->strings);
}
