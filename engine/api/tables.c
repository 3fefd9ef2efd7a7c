/* Reading a run's tables in place. */
#include "engine/api/handles.h"

#include <string.h>

typedef struct {
    const char *path;
    const tsw_table_info *(*info)(void);
    size_t offset; /* in tsw_model */
} listed_table;

#define AS_RESULT(name, id, ...) \
    {"results/" #name, tsw_##id##_info, offsetof(tsw_model, results.name)},
#define AS_TRACE(name, id, ...) {"trace/" #name, tsw_##id##_info, offsetof(tsw_model, trace.name)},
#define AS_RUN(name, id, ...) {"run/" #name, tsw_##id##_info, offsetof(tsw_model, run.name)},

static const listed_table tables[] = {TSW_RESULT_TABLES(AS_RESULT) TSW_TRACE_TABLES(AS_TRACE)
                                          TSW_RUN_TABLES(AS_RUN)};

static const tsw_cell_type cell_types[] = {
    [TSW_TYPE_U8] = TSW_CELL_UINT8,    [TSW_TYPE_U16] = TSW_CELL_UINT16,
    [TSW_TYPE_I32] = TSW_CELL_INT32,   [TSW_TYPE_I64] = TSW_CELL_INT64,
    [TSW_TYPE_U64] = TSW_CELL_UINT64,  [TSW_TYPE_F64] = TSW_CELL_DOUBLE,
    [TSW_TYPE_TEXT] = TSW_CELL_STRING, [TSW_TYPE_ENUM] = TSW_CELL_LABEL,
    [TSW_TYPE_ROW] = TSW_CELL_INT32,   [TSW_TYPE_LINK] = TSW_CELL_INT64};

static const listed_table *find_table(const char *path) {
    path += path[0] == '/';
    for (size_t i = 0; i < TSW_COUNT(tables); i++)
        if (strcmp(tables[i].path, path) == 0)
            return &tables[i];
    return NULL;
}

const char *tsw_table_name(size_t index) {
    return index < TSW_COUNT(tables) ? tables[index].path : NULL;
}

const char *tsw_column_name(const char *table, size_t index) {
    const listed_table *found = table ? find_table(table) : NULL;
    if (!found || index >= found->info()->column_count)
        return NULL;
    return found->info()->columns[index].name;
}

tsw_code tsw_run_attribute(const tsw_run *run, const char *name, int64_t *value) {
    TSW_REQUIRE(run && name && value);
    const tsw_model *model = &run->model;
    const struct {
        const char *name;
        int64_t value;
    } attributes[] = {{"complete", model->complete},
                      {"records", model->records},
                      {"start_ns", model->start_ns},
                      {"stop_ns", model->stop_ns}};
    for (size_t i = 0; i < TSW_COUNT(attributes); i++) {
        if (strcmp(attributes[i].name, name) == 0) {
            *value = attributes[i].value;
            return TSW_SUCCESS;
        }
    }
    return TSW_FAIL(TSW_ERROR_USAGE,
                    "attribute: expected complete, records, start_ns or stop_ns, not '%.80s'",
                    name);
}

tsw_code tsw_run_column(const tsw_run *run, const char *table, const char *name,
                        tsw_column *column) {
    TSW_REQUIRE(run && table && name && column);
    const listed_table *found = find_table(table);
    if (!found)
        return TSW_FAIL(TSW_ERROR_USAGE, "unknown table '%.80s'; names look like results/kinds",
                        table);
    const int index = tsw_table_find(found->info(), name);
    if (index < 0)
        return TSW_FAIL(TSW_ERROR_USAGE, "%s has no column '%.80s'", found->path, name);
    if (strncmp(found->path, "trace/", strlen("trace/")) == 0 && !run->model.has_trace)
        return TSW_FAIL(TSW_ERROR_USAGE, "%s: this run has results only, and no trace",
                        found->path);
    const tsw_table *cells = (const void *)((const char *)&run->model + found->offset);
    const tsw_column_info *info = &found->info()->columns[index];
    *column = (tsw_column){.name = info->name,
                           .unit = info->unit,
                           .description = info->description,
                           .type = cell_types[info->type],
                           .rows = cells->rows,
                           .data = tsw_table_column(cells, (size_t)index),
                           .labels = info->labels};
    return TSW_SUCCESS;
}

const char *tsw_run_cell_text(const tsw_run *run, const tsw_column *column, size_t row) {
    if (!run || !column || row >= column->rows)
        return NULL;
    if (column->type == TSW_CELL_STRING)
        return tsw_model_text(&run->model, ((const tsw_text *)column->data)[row]);
    if (column->type == TSW_CELL_LABEL)
        return column->labels[((const uint8_t *)column->data)[row]];
    return NULL;
}
