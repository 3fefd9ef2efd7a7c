/* The path may have millions of segments, so ranges of it are summed side by side. */
#include "engine/analysis/findings/path_work.h"

#include "kernels/base/parallel.h"
#include "kernels/base/sort.h"
#include "kernels/table/range_tables.h"

TSW_DEFINE_TABLE(path_work, TSW_PATH_WORK, "path_work", TSW_ROOT, "")

static tsw_time_use use_of_gap(tsw_path_cause cause) {
    if (cause == TSW_PATH_MESSAGE || cause == TSW_PATH_COPYING)
        return TSW_TIME_COMMUNICATION;
    return cause == TSW_PATH_RUNTIME || cause == TSW_PATH_QUEUED ? TSW_TIME_RUNTIME
                                                                 : TSW_TIME_OTHER;
}

static tsw_time_use use_of_segment(const tsw_model *model, size_t row) {
    const tsw_critical_path *path = &model->results.critical_path;
    const char *name = tsw_model_text(model, path->name[row]);
    if (!path->worked[row])
        return use_of_gap(path->cause[row]);
    if (path->role[row] == TSW_ROLE_MEASUREMENT || path->category[row] == TSW_PROF_TASK)
        return TSW_TIME_MEASUREMENT;
    /* MPI's file I/O is the program's own doing. */
    if (path->role[row] == TSW_ROLE_APPLICATION || tsw_is_mpi_io(name))
        return TSW_TIME_PROGRAM;
    if (path->role[row] == TSW_ROLE_IDLE || tsw_starts_or_ends_mpi(name))
        return TSW_TIME_OTHER;
    if (path->role[row] == TSW_ROLE_TRANSFER || tsw_is_mpi(name))
        return TSW_TIME_COMMUNICATION;
    return TSW_TIME_RUNTIME;
}

typedef struct {
    const tsw_model *model;
    tsw_period period;
    size_t first_row;
} summing;

static tsw_status sum_range(const void *context, size_t begin, size_t end, void *part) {
    const summing *s = context;
    const tsw_critical_path *path = &s->model->results.critical_path;
    tsw_path_work *work = part;
    TSW_SCOPED(tsw_numbering) places = {0}; /* names at lines */
    _Static_assert(TSW_GRAIN <= 1 << 16, "a range's places are numbered in 16 bits");
    TSW_SCOPED(tsw_numbering) row_of = {0};
    for (size_t i = s->first_row + begin; i < s->first_row + end; i++) {
        tsw_path_work_row key = {.category = TSW_NO_CATEGORY, .node = -1};
        if (path->worked[i])
            key = (tsw_path_work_row){0, path->name[i], path->category[i], path->line[i],
                                      path->node[i]};
        uint32_t place, row;
        TSW_TRY(tsw_number(&places, (uint64_t)key.name << 32 | key.line, &place));
        const uint32_t sort = place << 16 | (uint32_t)key.category << 8 | path->cause[i];
        TSW_TRY(tsw_number(&row_of, (uint64_t)sort << 32 | (uint32_t)key.node, &row));
        if (row == work->rows) {
            key.use = use_of_segment(s->model, i);
            key.start_ns = tsw_max(path->start_ns[i], s->period.start_ns);
            TSW_TRY(tsw_path_work_push(work, key));
        }
        const int64_t time_ns = tsw_period_overlap(s->period, path->start_ns[i], path->stop_ns[i]);
        work->time_ns[row] = tsw_add(work->time_ns[row], time_ns);
        if (path->in_queue[i])
            work->queue_ns[row] = tsw_add(work->queue_ns[row], time_ns);
        work->stop_ns[row] = tsw_min(path->stop_ns[i], s->period.stop_ns);
    }
    return TSW_OK;
}

tsw_status tsw_sum_path_work(const tsw_model *model, tsw_period period, tsw_path_work *work) {
    const tsw_critical_path *path = &model->results.critical_path;
    if (tsw_period_length(period) == 0)
        return TSW_OK;
    const size_t first = tsw_lower_bound(path->stop_ns, path->rows, period.start_ns + 1);
    const size_t end = tsw_lower_bound(path->start_ns, path->rows, period.stop_ns);
    if (first < end)
        TSW_TRY(tsw_table_fill_ranges(&work->table, end - first, sum_range,
                                      &(summing){model, period, first}));
    return tsw_table_reduce(&work->table, model->strings, NULL);
}

/* The periods mostly coincide, so what they share is summed once. */
tsw_status tsw_sum_two_periods(const tsw_model *model, const tsw_period periods[2],
                               tsw_path_work *const sums[2]) {
    tsw_period shared = {tsw_max(periods[0].start_ns, periods[1].start_ns),
                         tsw_min(periods[0].stop_ns, periods[1].stop_ns)};
    shared.stop_ns = tsw_max(shared.start_ns, shared.stop_ns);
    TSW_TRY(tsw_sum_path_work(model, shared, sums[0]));
    TSW_TRY(tsw_table_append(&sums[1]->table, &sums[0]->table));
    for (size_t i = 0; i < 2; i++) {
        const tsw_period before = {periods[i].start_ns,
                                   tsw_min(periods[i].stop_ns, shared.start_ns)};
        TSW_TRY(tsw_sum_path_work(model, before, sums[i]));
        TSW_TRY(
            tsw_sum_path_work(model, (tsw_period){shared.stop_ns, periods[i].stop_ns}, sums[i]));
    }
    return TSW_OK;
}

int64_t tsw_path_time(const tsw_path_work *work, tsw_time_use use) {
    int64_t time_ns = 0;
    for (size_t row = 0; row < work->rows; row++)
        if (work->use[row] == use)
            time_ns = tsw_add(time_ns, work->time_ns[row]);
    return time_ns;
}

tsw_path_kind tsw_next_on_path(const tsw_path_work *work, size_t *row) {
    const size_t first = *row;
    tsw_path_kind sum = {work->name[first], .when = {INT64_MAX, INT64_MIN}};
    int64_t line_ns = 0, most_line_ns = -1, most_node_ns = -1, node_ns = 0;
    for (; *row < work->rows && work->name[*row] == sum.name && work->use[*row] == work->use[first];
         ++*row) {
        const tsw_path_work_row part = tsw_path_work_get(work, *row);
        sum.time_ns = tsw_add(sum.time_ns, part.time_ns);
        sum.when = (tsw_period){tsw_min(sum.when.start_ns, part.start_ns),
                                tsw_max(sum.when.stop_ns, part.stop_ns)};
        if (*row > first && part.line != work->line[*row - 1])
            line_ns = 0;
        line_ns = tsw_add(line_ns, part.time_ns);
        if (line_ns > most_line_ns) {
            most_line_ns = line_ns;
            sum.line = part.line;
            sum.category = part.category;
        }
        if (part.time_ns > most_node_ns) {
            most_node_ns = part.time_ns;
            sum.main_node = part.node;
        }
    }
    for (size_t i = first; i < *row; i++)
        if (work->node[i] == sum.main_node)
            node_ns = tsw_add(node_ns, work->time_ns[i]);
    sum.node = node_ns >= sum.time_ns - sum.time_ns / 10 ? sum.main_node : -1;
    return sum;
}

tsw_path_kind tsw_largest_on_path(const tsw_path_work *work, tsw_time_use use) {
    tsw_path_kind largest = {.node = -1};
    for (size_t row = 0; row < work->rows;) {
        const bool wanted = work->use[row] == use && work->name[row];
        const tsw_path_kind kind = tsw_next_on_path(work, &row);
        if (wanted && kind.time_ns > largest.time_ns)
            largest = kind;
    }
    return largest;
}

tsw_path_kind tsw_named_on_path(const tsw_path_work *work, tsw_text name) {
    for (size_t row = 0; row < work->rows && work->use[row] == TSW_TIME_PROGRAM; row++)
        if (work->name[row] == name)
            return tsw_next_on_path(work, &row);
    return (tsw_path_kind){.node = -1};
}
