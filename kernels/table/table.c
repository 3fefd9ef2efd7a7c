/* Sizing, moving and reading the columns of any table, through its descriptor. */
#include "kernels/table/table.h"

#include "kernels/base/memory.h"
#include "kernels/base/numbers.h"
#include "kernels/base/parallel.h"

#include <string.h>

size_t tsw_type_bytes(tsw_type type) {
    switch (type) {
    case TSW_TYPE_U8:
    case TSW_TYPE_ENUM:
        return 1;
    case TSW_TYPE_U16:
        return 2;
    case TSW_TYPE_I32:
    case TSW_TYPE_TEXT:
    case TSW_TYPE_ROW:
        return 4;
    default:
        return 8;
    }
}

static size_t width_of(const tsw_table *table, size_t column) {
    return tsw_type_bytes(table->info->columns[column].type);
}

static void set_column(tsw_table *table, size_t column, void *cells) {
    memcpy((char *)table + table->info->columns[column].offset, &cells, sizeof cells);
}

int tsw_table_find(const tsw_table_info *info, const char *column_name) {
    for (size_t c = 0; c < info->column_count; c++)
        if (strcmp(info->columns[c].name, column_name) == 0)
            return (int)c;
    return -1;
}

const char *tsw_table_text(const tsw_table *table, const tsw_strings *strings, size_t column,
                           size_t row) {
    const tsw_column_info *info = &table->info->columns[column];
    const int64_t cell = tsw_table_integer(table, column, row);
    return info->type == TSW_TYPE_ENUM ? info->labels[cell] : tsw_string(strings, (tsw_text)cell);
}

static tsw_status check_rows(const tsw_table *table, size_t rows, size_t extra) {
    if (extra > TSW_MAX_ROWS - rows)
        return TSW_FAIL(TSW_E_INPUT,
                        "the table %s would pass %zu rows in one process; select fewer nodes with "
                        "--nodes, or spread them with tracesweep-mpi",
                        table->info->name, TSW_MAX_ROWS);
    return TSW_OK;
}

/* With `zeroed`, the table must not have columns yet. */
static tsw_status set_capacity(tsw_table *table, size_t capacity, bool zeroed) {
    for (size_t c = 0; c < table->info->column_count; c++) {
        const size_t width = width_of(table, c);
        void *cells = zeroed ? tsw_alloc(capacity, width)
                             : tsw_realloc(tsw_table_column(table, c), capacity, width);
        if (!cells)
            return TSW_E_MEMORY;
        set_column(table, c, cells);
    }
    table->capacity = capacity;
    return TSW_OK;
}

tsw_status tsw_table_reserve(tsw_table *table, size_t extra_rows) {
    TSW_TRY(check_rows(table, table->rows, extra_rows));
    const size_t needed = table->rows + extra_rows;
    if (needed <= table->capacity)
        return TSW_OK;
    const size_t capacity = tsw_grown_capacity(table->capacity, needed, sizeof(int64_t));
    return set_capacity(table, (size_t)tsw_min((int64_t)capacity, TSW_MAX_ROWS), false);
}

tsw_status tsw_table_resize(tsw_table *table, size_t rows) {
    TSW_TRY(check_rows(table, 0, rows));
    if (table->rows == 0 && rows > table->capacity) {
        /* Fresh pages are zero already, and the threads that fill them take the faults. */
        tsw_table_release(table);
        TSW_TRY(set_capacity(table, rows, true));
    } else if (rows > table->rows) {
        TSW_TRY(tsw_table_reserve(table, rows - table->rows));
        for (size_t c = 0; c < table->info->column_count; c++)
            memset((char *)tsw_table_column(table, c) + table->rows * width_of(table, c), 0,
                   (rows - table->rows) * width_of(table, c));
    }
    table->rows = rows;
    return TSW_OK;
}

void tsw_table_release(tsw_table *table) {
    for (size_t c = 0; table->info && c < table->info->column_count; c++) {
        tsw_free(tsw_table_column(table, c));
        set_column(table, c, NULL);
    }
    table->rows = table->capacity = 0;
    table->unknown_columns = 0;
}

void tsw_table_release_any(void *table) {
    tsw_table_release(table);
}

void tsw_table_swap(tsw_table *a, tsw_table *b) {
    for (size_t c = 0; c < a->info->column_count; c++) {
        void *cells = tsw_table_column(a, c);
        set_column(a, c, tsw_table_column(b, c));
        set_column(b, c, cells);
    }
    const tsw_table head = *a;
    *a = *b;
    *b = head;
}

static void copy_rows(tsw_table *table, size_t first, const tsw_table *source) {
    for (size_t c = 0; source->rows && c < table->info->column_count; c++)
        memcpy((char *)tsw_table_column(table, c) + first * width_of(table, c),
               tsw_table_column(source, c), source->rows * width_of(table, c));
}

tsw_status tsw_table_append(tsw_table *table, const tsw_table *source) {
    TSW_TRY(tsw_table_reserve(table, source->rows));
    copy_rows(table, table->rows, source);
    table->rows += source->rows;
    return TSW_OK;
}

typedef struct {
    tsw_table *table;
    tsw_table *const *parts;
    const size_t *firsts;
} concatenation;

static tsw_status move_part(void *context, size_t index) {
    const concatenation *work = context;
    copy_rows(work->table, work->firsts[index], work->parts[index]);
    tsw_table_release(work->parts[index]);
    return TSW_OK;
}

tsw_status tsw_table_concat(tsw_table *table, tsw_table *const *parts, size_t count) {
    if (count == 1 && table->rows == 0) {
        tsw_table_release(table);
        tsw_table_swap(table, parts[0]);
        return TSW_OK;
    }
    TSW_OWNED size_t *firsts = tsw_alloc(count, sizeof *firsts);
    if (!firsts)
        return TSW_E_MEMORY;
    size_t rows = table->rows;
    for (size_t i = 0; i < count; rows += parts[i++]->rows)
        firsts[i] = rows;
    TSW_TRY(tsw_table_reserve(table, rows - table->rows));
    TSW_TRY(tsw_parallel_for(count, move_part, &(concatenation){table, parts, firsts}));
    table->rows = rows;
    return TSW_OK;
}

typedef struct {
    void *to;
    const void *from;
    size_t width;
    const uint32_t *rows;
} gathering;

#define GATHER(type)                     \
    for (size_t i = begin; i < end; i++) \
    ((type *)work.to)[i] = ((const type *)work.from)[work.rows[i]]

static tsw_status gather_range(void *context, size_t begin, size_t end) {
    const gathering work = *(const gathering *)context;
    if (work.width == 8)
        GATHER(uint64_t);
    else if (work.width == 4)
        GATHER(uint32_t);
    else if (work.width == 2)
        GATHER(uint16_t);
    else
        GATHER(uint8_t);
    return TSW_OK;
}

/* One column at a time, so that it needs little more memory than the table. */
tsw_status tsw_table_take(tsw_table *table, const uint32_t *rows, size_t count) {
    for (size_t c = 0; c < table->info->column_count; c++) {
        gathering work = {NULL, tsw_table_column(table, c), width_of(table, c), rows};
        work.to = tsw_realloc(NULL, count, work.width);
        const tsw_status status =
            work.to ? tsw_parallel_ranges(count, TSW_GRAIN, gather_range, &work) : TSW_E_MEMORY;
        tsw_free(tsw_table_column(table, c));
        set_column(table, c, work.to);
        if (status != TSW_OK) {
            tsw_table_release(table);
            return status;
        }
    }
    table->rows = table->capacity = count;
    return TSW_OK;
}
