/* Analyses index by a model's cells without checking them, so a loaded one is checked here. */
#include "io/hdf5/check.h"

#include "io/model/heap.h"
#include "kernels/base/memory.h"
#include "kernels/base/numbers.h"
#include "kernels/base/parallel.h"

#include <string.h>

#define BROKEN(table, row, problem) \
    TSW_FAIL(TSW_E_INPUT, "row %zu of /trace/" table " " problem, (size_t)(row))

typedef struct {
    int64_t low, high; /* inclusive */
    bool backwards;    /* each cell is also below its own row */
} bounds;

static bounds reference_bounds(const tsw_model *model, tsw_group group, const tsw_table *table,
                               const tsw_column_info *info) {
    if (info->type == TSW_TYPE_ROW && strcmp(info->target, table->info->name) == 0)
        return (bounds){-1, INT64_MAX, true};
    const bool optional = info->type == TSW_TYPE_LINK || strstr(info->description, "-1");
    const tsw_table *target = tsw_model_find(model, TSW_GROUP_TRACE, info->target);
    if (target && !model->has_trace)
        return (bounds){-1, INT64_MAX};
    target = target ? target : tsw_model_find(model, group, info->target);
    return (bounds){optional ? -1 : 0, target ? (int64_t)target->rows - 1 : -1};
}

/* Returns false if any value will do. */
static bool find_bounds(const tsw_model *model, tsw_group group, const tsw_table *table,
                        const tsw_column_info *info, bounds *range) {
    const bool in_trace = group == TSW_GROUP_TRACE;
    if (info->type == TSW_TYPE_ROW || info->type == TSW_TYPE_LINK) {
        *range = reference_bounds(model, group, table, info);
    } else if (info->type == TSW_TYPE_ENUM) {
        *range = (bounds){0, -1};
        while (info->labels[range->high + 1])
            range->high++;
    } else if (info->type == TSW_TYPE_I64 && strcmp(info->unit, "ns") == 0 &&
               (in_trace || !strcmp(info->name, "start_ns") || !strcmp(info->name, "stop_ns"))) {
        *range = (bounds){-2 * TSW_TIME_LIMIT, 2 * TSW_TIME_LIMIT};
    } else if (in_trace && info->type == TSW_TYPE_I32 && strcmp(info->name, "level") == 0) {
        *range = (bounds){0, (int64_t)table->rows - 1};
    } else {
        return false;
    }
    return true;
}

typedef struct {
    tsw_group group;
    const tsw_table *table;
    size_t column;
    bounds range;
} column_check;

static inline int64_t cell_at(const void *cells, size_t width, size_t row) {
    if (width == sizeof(int64_t))
        return ((const int64_t *)cells)[row];
    if (width == sizeof(int32_t))
        return ((const int32_t *)cells)[row];
    return ((const uint8_t *)cells)[row];
}

static tsw_status check_cells(void *context, size_t begin, size_t end) {
    const column_check *check = context;
    const tsw_column_info *info = &check->table->info->columns[check->column];
    const void *cells = tsw_table_column(check->table, check->column);
    const size_t width = tsw_type_bytes(info->type);
    const bounds range = check->range;
    for (size_t row = begin; row < end; row++) {
        const int64_t cell = cell_at(cells, width, row);
        if (cell < range.low || cell > range.high || (range.backwards && cell >= (int64_t)row))
            return TSW_FAIL(TSW_E_INPUT, "row %zu of /%s/%s/%s is %lld, which is out of range", row,
                            tsw_group_names[check->group], check->table->info->name, info->name,
                            (long long)cell);
    }
    return TSW_OK;
}

static tsw_status check_table(const tsw_model *model, tsw_group group, const tsw_table *table) {
    column_check check = {group, table};
    for (; table->rows > 0 && check.column < table->info->column_count; check.column++)
        if (find_bounds(model, group, table, &table->info->columns[check.column], &check.range))
            TSW_TRY(tsw_parallel_ranges(table->rows, 4 * (size_t)TSW_GRAIN, check_cells, &check));
    return TSW_OK;
}

static int order_keys(const tsw_model *model, const tsw_table *table, size_t a, size_t b) {
    int order = 0;
    for (size_t c = 0; c < table->info->column_count && order == 0; c++) {
        const tsw_column_info *info = &table->info->columns[c];
        if (info->rule != TSW_RULE_KEY)
            continue;
        if (info->type == TSW_TYPE_TEXT || info->type == TSW_TYPE_ENUM) {
            order = strcmp(tsw_table_text(table, model->strings, c, a),
                           tsw_table_text(table, model->strings, c, b));
            continue;
        }
        const int64_t x = tsw_table_integer(table, c, a), y = tsw_table_integer(table, c, b);
        order = info->type == TSW_TYPE_U64 ? TSW_ORDER((uint64_t)x, (uint64_t)y) : TSW_ORDER(x, y);
    }
    return order;
}

static tsw_status check_sorted(const tsw_model *model, const tsw_table *table, bool unique) {
    for (size_t row = 1; row < table->rows; row++)
        if (order_keys(model, table, row - 1, row) >= !unique)
            return TSW_FAIL(TSW_E_INPUT, "row %zu of /trace/%s is out of order", row,
                            table->info->name);
    return TSW_OK;
}

/* Also finds each span's outermost ancestor, which a walk would make quadratic in the depth. */
static tsw_status check_spans(const tsw_trace *trace, int32_t *root) {
    const tsw_spans *spans = &trace->spans;
    TSW_OWNED int32_t *last_child = tsw_alloc(spans->rows, sizeof *last_child);
    if (!last_child)
        return TSW_E_MEMORY;
    for (size_t i = 0; i < spans->rows; i++) {
        const int64_t start = spans->start_ns[i], stop = spans->stop_ns[i];
        const int32_t track = spans->track[i], parent = spans->parent[i];
        if (start > stop || start < -TSW_TIME_LIMIT || stop > TSW_TIME_LIMIT)
            return BROKEN("spans", i, "is not an interval of time");
        if (spans->running_ns[i] < 0 || spans->running_ns[i] > stop - start)
            return BROKEN("spans", i, "has a running time that does not fit it");
        if (trace->tracks.type[track] == TSW_MEMORY)
            return BROKEN("spans", i, "runs on a memory");
        if (i > 0 && (track < spans->track[i - 1] ||
                      (track == spans->track[i - 1] && start < spans->start_ns[i - 1])))
            return BROKEN("spans", i, "is out of order");
        root[i] = parent < 0 ? (int32_t)i : root[parent];
        if (parent < 0)
            continue;
        if (track != spans->track[parent] || stop > spans->stop_ns[parent])
            return BROKEN("spans", i, "is not within its parent");
        const int32_t sibling = last_child[parent]; /* row 0 is nobody's child */
        if (sibling && start < spans->stop_ns[sibling] && start < stop)
            return BROKEN("spans", i, "overlaps a sibling");
        if (start < stop)
            last_child[parent] = (int32_t)i;
    }
    return TSW_OK;
}

static tsw_status check_waits(const tsw_trace *trace, const int32_t *root) {
    const tsw_waits *waits = &trace->waits;
    for (size_t i = 0; i < waits->rows; i++) {
        const int32_t span = waits->span[i];
        if (waits->start_ns[i] < trace->spans.start_ns[span] ||
            waits->start_ns[i] > waits->stop_ns[i] ||
            waits->stop_ns[i] > trace->spans.stop_ns[span])
            return BROKEN("waits", i, "is not within its span");
        const int order = i > 0 ? TSW_ORDER(root[span], root[waits->span[i - 1]]) : 1;
        if (order < 0 || (order == 0 && waits->start_ns[i] < waits->stop_ns[i - 1]))
            return BROKEN("waits", i, "is out of order");
    }
    return TSW_OK;
}

static tsw_status check_data(const tsw_model *model) {
    const tsw_trace *trace = &model->trace;
    for (size_t i = 1; i < trace->transfers.rows; i++)
        if (trace->transfers.span[i] < trace->transfers.span[i - 1])
            return BROKEN("transfers", i, "is out of order");
    for (size_t i = 0; i < trace->allocations.rows; i++)
        if (trace->tracks.type[trace->allocations.track[i]] != TSW_MEMORY)
            return BROKEN("allocations", i, "is not in a memory");
    return check_sorted(model, &trace->allocations.table, false);
}

static tsw_status check_trace(const tsw_model *model) {
    const tsw_trace *trace = &model->trace;
    TSW_TRY(check_sorted(model, &trace->nodes.table, true));
    TSW_TRY(check_sorted(model, &trace->tracks.table, false));
    TSW_TRY(check_sorted(model, &trace->kinds.table, false));
    if (trace->launches.rows != 0 && trace->launches.rows != trace->spans.rows)
        return TSW_FAIL(TSW_E_INPUT, "/trace/launches does not have one row for each span");
    TSW_OWNED int32_t *root = tsw_alloc(trace->spans.rows, sizeof *root);
    if (!root)
        return TSW_E_MEMORY;
    TSW_TRY(check_spans(trace, root));
    TSW_TRY(check_waits(trace, root));
    TSW_TRY(check_data(model));
    return tsw_heap_check(model);
}

tsw_status tsw_check_model(const tsw_model *model) {
    if (model->start_ns > model->stop_ns || model->start_ns < -TSW_TIME_LIMIT ||
        model->stop_ns > TSW_TIME_LIMIT)
        return TSW_FAIL(TSW_E_INPUT, "start_ns and stop_ns are not an interval of time");
    for (tsw_group group = 0; group < TSW_GROUP_COUNT; group++) {
        const tsw_table *table;
        for (size_t t = 0; (table = tsw_model_table(model, group, t)); t++)
            TSW_TRY(check_table(model, group, table));
    }
    return check_trace(model);
}
