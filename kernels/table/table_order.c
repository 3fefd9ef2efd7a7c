/* Sorting and merging the rows of any table by its KEY columns. */
#include "kernels/base/memory.h"
#include "kernels/base/numbers.h"
#include "kernels/base/parallel.h"
#include "kernels/base/sort.h"
#include "kernels/table/table.h"

#include <string.h>

/* Small groups, and text with a long common prefix, are sorted by comparison. */
enum { SMALL_GROUP = 8, MAX_PREFIX_BYTES = 64 };

typedef struct {
    const tsw_table *table;
    const tsw_strings *strings;
} ordering;

static size_t next_key(const tsw_table_info *info, size_t column) {
    while (column < info->column_count && info->columns[column].rule != TSW_RULE_KEY)
        column++;
    return column;
}

static bool is_text(tsw_type type) {
    return type == TSW_TYPE_TEXT || type == TSW_TYPE_ENUM;
}

/* A signed integer that orders as the cell does; for text, equal only if the text is. */
static int64_t number_of(const tsw_table *table, size_t column, size_t row) {
    const tsw_type type = table->info->columns[column].type;
    if (type == TSW_TYPE_F64) {
        int64_t bits;
        memcpy(&bits, (const double *)tsw_table_column(table, column) + row, sizeof bits);
        return bits < 0 ? bits ^ INT64_MAX : bits;
    }
    return tsw_table_integer(table, column, row) ^ (type == TSW_TYPE_U64 ? INT64_MIN : 0);
}

static int compare_keys(const void *context, uint32_t a, uint32_t b) {
    const ordering *by = context;
    const tsw_table_info *info = by->table->info;
    for (size_t c = next_key(info, 0); c < info->column_count; c = next_key(info, c + 1)) {
        const int64_t x = number_of(by->table, c, a), y = number_of(by->table, c, b);
        if (x == y)
            continue;
        if (!is_text(info->columns[c].type))
            return TSW_ORDER(x, y);
        return strcmp(tsw_table_text(by->table, by->strings, c, a),
                      tsw_table_text(by->table, by->strings, c, b));
    }
    return 0;
}

/* Eight bytes of text as a number. Its low byte is 0 if the text ends among them. */
static int64_t prefix_of(const char *text) {
    uint64_t prefix = 0;
    for (int i = 0; i < 8 && text[i]; i++)
        prefix |= (uint64_t)(unsigned char)text[i] << (56 - 8 * i);
    return (int64_t)prefix ^ INT64_MIN;
}

/* Sorts rows that agree on the keys before `column`, and on `depth` bytes of that one. */
// NOLINTNEXTLINE(misc-no-recursion)
static tsw_status sort_group(const ordering *by, uint32_t *order, int64_t *keys, size_t count,
                             size_t column, size_t depth) {
    const tsw_table_info *info = by->table->info;
    column = next_key(info, column);
    if (column == info->column_count)
        return TSW_OK;
    if (count <= SMALL_GROUP || depth >= MAX_PREFIX_BYTES)
        return tsw_sort_order(order, count, compare_keys, by);
    bool differ = false;
    for (size_t i = 0; i < count; i++) {
        keys[i] = number_of(by->table, column, order[i]);
        differ |= keys[i] != keys[0];
    }
    const bool text = differ && is_text(info->columns[column].type);
    for (size_t i = 0; text && i < count; i++)
        keys[i] = prefix_of(tsw_table_text(by->table, by->strings, column, order[i]) + depth);
    TSW_TRY(tsw_sort_pairs(keys, order, count));
    for (size_t begin = 0, end; begin < count; begin = end) {
        for (end = begin + 1; end < count && keys[end] == keys[begin];)
            end++;
        if (end - begin == 1)
            continue;
        if (text && (keys[begin] & 0xff)) /* the text goes on past these eight bytes */
            TSW_TRY(sort_group(by, order + begin, keys + begin, end - begin, column, depth + 8));
        else
            TSW_TRY(sort_group(by, order + begin, keys + begin, end - begin, column + 1, 0));
    }
    return TSW_OK;
}

typedef struct {
    ordering by;
    atomic_bool unsorted, repeated;
} order_check;

static tsw_status check_order(void *context, size_t begin, size_t end) {
    order_check *found = context;
    for (size_t i = begin ? begin : 1; i < end && !found->unsorted; i++) {
        const int order = compare_keys(&found->by, (uint32_t)i - 1, (uint32_t)i);
        if (order > 0)
            found->unsorted = true;
        if (order >= 0 && !found->repeated)
            found->repeated = true;
    }
    return TSW_OK;
}

/* *order receives the old index of each row, unless no row moved. *distinct is set only if it is
 * known that no two keys are equal. */
static tsw_status sort_rows(tsw_table *table, const tsw_strings *strings, uint32_t **order,
                            bool *distinct) {
    order_check found = {{table, strings}};
    TSW_TRY(tsw_parallel_ranges(table->rows, TSW_GRAIN, check_order, &found));
    *distinct = !found.repeated;
    if (!found.unsorted)
        return TSW_OK;
    TSW_OWNED int64_t *keys = tsw_realloc(NULL, table->rows, sizeof *keys);
    *order = tsw_realloc(NULL, table->rows, sizeof **order);
    if (!keys || !*order)
        return TSW_E_MEMORY;
    for (size_t i = 0; i < table->rows; i++)
        (*order)[i] = (uint32_t)i;
    TSW_TRY(sort_group(&found.by, *order, keys, table->rows, 0, 0));
    return tsw_table_take(table, *order, table->rows);
}

tsw_status tsw_table_sort(tsw_table *table, const tsw_strings *strings) {
    TSW_OWNED uint32_t *order = NULL;
    bool distinct;
    return sort_rows(table, strings, &order, &distinct);
}

static bool same_keys(const tsw_table *table, size_t a, size_t b) {
    const tsw_table_info *info = table->info;
    for (size_t c = next_key(info, 0); c < info->column_count; c = next_key(info, c + 1))
        if (number_of(table, c, a) != number_of(table, c, b))
            return false;
    return true;
}

static void copy_cell(tsw_table *table, size_t column, size_t to, size_t from) {
    const size_t width = tsw_type_bytes(table->info->columns[column].type);
    char *cells = tsw_table_column(table, column);
    memcpy(cells + to * width, cells + from * width, width);
}

static void add_cell(tsw_table *table, size_t column, size_t to, size_t from) {
    const int64_t sum =
        tsw_add(tsw_table_integer(table, column, to), tsw_table_integer(table, column, from));
    void *cells = tsw_table_column(table, column);
    switch (tsw_type_bytes(table->info->columns[column].type)) {
    case 1:
        ((uint8_t *)cells)[to] = (uint8_t)tsw_min(sum, UINT8_MAX);
        break;
    case 2:
        ((uint16_t *)cells)[to] = (uint16_t)tsw_min(sum, UINT16_MAX);
        break;
    case 4:
        ((int32_t *)cells)[to] = (int32_t)tsw_clamp(sum, INT32_MIN, INT32_MAX);
        break;
    default:
        ((int64_t *)cells)[to] = sum;
    }
}

static void merge_row(tsw_table *table, size_t to, size_t from) {
    for (size_t c = 0; c < table->info->column_count; c++) {
        const tsw_rule rule = table->info->columns[c].rule;
        if (rule == TSW_RULE_SUM)
            add_cell(table, c, to, from);
        else if ((rule == TSW_RULE_MIN && number_of(table, c, from) < number_of(table, c, to)) ||
                 (rule == TSW_RULE_MAX && number_of(table, c, from) > number_of(table, c, to)))
            copy_cell(table, c, to, from);
    }
}

tsw_status tsw_table_reduce(tsw_table *table, const tsw_strings *strings, int32_t *new_row) {
    TSW_OWNED uint32_t *order = NULL;
    bool distinct;
    TSW_TRY(sort_rows(table, strings, &order, &distinct));
    size_t kept = 0;
    for (size_t i = 0; i < table->rows; i++) {
        if (!distinct && kept && same_keys(table, kept - 1, i)) {
            merge_row(table, kept - 1, i);
        } else {
            for (size_t c = 0; kept != i && c < table->info->column_count; c++)
                copy_cell(table, c, kept, i);
            kept++;
        }
        if (new_row)
            new_row[order ? order[i] : i] = (int32_t)kept - 1;
    }
    table->rows = kept;
    return TSW_OK;
}
