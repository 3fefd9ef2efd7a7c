/* Struct-of-arrays tables, each described once.
 *
 *   #define TSW_THINGS(C)                                               \
 *       C(TEXT, name,    KEY, "",   "What it is called")                \
 *       C(ENUM, colour,  KEY, "",   "Its colour", TSW_LABELS(colours))  \
 *       C(ROW,  track,   ANY, "",   "Where", .target = "tracks")        \
 *       C(I64,  time_ns, SUM, "ns", "How long")
 *   TSW_DECLARE_TABLE(things, TSW_THINGS)                               in a header
 *   TSW_DEFINE_TABLE(things, TSW_THINGS, "things", TSW_SPLIT, "...")    in one source file
 *
 * gives the type tsw_things (things->time_ns[i], things->rows, &things->table), tsw_things_row,
 * tsw_things_push, tsw_things_get and the descriptor tsw_things_info. The functions below work on
 * any table through its descriptor. A failed call leaves the table safe to release. */
#ifndef TSW_KERNELS_TABLE_TABLE_H
#define TSW_KERNELS_TABLE_TABLE_H

#include "kernels/base/strings.h"

#include <string.h>

typedef enum {
    TSW_TYPE_U8,
    TSW_TYPE_U16,
    TSW_TYPE_I32,
    TSW_TYPE_I64,
    TSW_TYPE_U64,
    TSW_TYPE_F64,
    TSW_TYPE_TEXT, /* an id in the string pool */
    TSW_TYPE_ENUM, /* an index into the column's labels */
    TSW_TYPE_ROW,  /* a row of the target table in this process, or -1 */
    TSW_TYPE_LINK  /* a row of the target table counted over all ranks, or -1 */
} tsw_type;

typedef uint8_t tsw_cell_U8, tsw_cell_ENUM;
typedef uint16_t tsw_cell_U16;
typedef int32_t tsw_cell_I32, tsw_cell_ROW;
typedef int64_t tsw_cell_I64, tsw_cell_LINK;
typedef uint64_t tsw_cell_U64;
typedef double tsw_cell_F64;
typedef tsw_text tsw_cell_TEXT;

/* KEY columns order the rows, in the order declared. The other rules say how tsw_table_reduce
 * merges rows of equal key: SUM, MIN and MAX are for integers, and ANY keeps the first. */
typedef enum { TSW_RULE_KEY, TSW_RULE_SUM, TSW_RULE_MIN, TSW_RULE_MAX, TSW_RULE_ANY } tsw_rule;

typedef struct {
    const char *name;
    tsw_type type;
    tsw_rule rule;
    const char *unit;
    const char *description;
    size_t offset;
    const char *const *labels; /* ENUM: NULL-terminated; append only, since files hold indices */
    const char *target;        /* ROW and LINK: the name of the table referred to */
} tsw_column_info;

#define TSW_LABELS(names) .labels = (names)

typedef enum {
    TSW_SPLIT,  /* each rank holds some rows; in rank order they make the table */
    TSW_SHARED, /* every rank holds the whole table */
    TSW_ROOT    /* rank 0 holds the whole table */
} tsw_scope;

typedef struct {
    const char *name;
    const char *description;
    tsw_scope scope;
    const tsw_column_info *columns;
    size_t column_count;
} tsw_table_info;

typedef struct {
    const tsw_table_info *info;
    size_t rows;
    size_t capacity;
    uint64_t
        unknown_columns; /* a bit for each that the stored run lacked; all if it lacked the table */
} tsw_table;

/* A table or column that a stored run lacks, because an older release wrote it, is unknown, not
 * empty or zero. Releasing the table, as a new analysis does first, makes it known. */
static inline bool tsw_table_unknown(const tsw_table *table) {
    return table->unknown_columns == UINT64_MAX && table->rows == 0;
}

static inline bool tsw_column_unknown(const tsw_table *table, size_t column) {
    return table->unknown_columns != UINT64_MAX && (table->unknown_columns >> column & 1);
}

#define TSW_MAX_ROWS ((size_t)INT32_MAX) /* in one table of one process */

size_t tsw_type_bytes(tsw_type type);

static inline void *tsw_table_column(const tsw_table *table, size_t column) {
    void *cells;
    memcpy(&cells, (const char *)table + table->info->columns[column].offset, sizeof cells);
    return cells;
}

/* The column's index, or -1. */
int tsw_table_find(const tsw_table_info *info, const char *column_name);

/* Any cell but F64, widened. */
static inline int64_t tsw_table_integer(const tsw_table *table, size_t column, size_t row) {
    const void *cells = tsw_table_column(table, column);
    switch (table->info->columns[column].type) {
    case TSW_TYPE_U8:
    case TSW_TYPE_ENUM:
        return ((const uint8_t *)cells)[row];
    case TSW_TYPE_U16:
        return ((const uint16_t *)cells)[row];
    case TSW_TYPE_TEXT:
        return ((const tsw_text *)cells)[row];
    case TSW_TYPE_I32:
    case TSW_TYPE_ROW:
        return ((const int32_t *)cells)[row];
    default:
        return ((const int64_t *)cells)[row];
    }
}

/* A TEXT or ENUM cell. */
const char *tsw_table_text(const tsw_table *table, const tsw_strings *strings, size_t column,
                           size_t row);

tsw_status tsw_table_reserve(tsw_table *table, size_t extra_rows);
/* Added rows are zero. */
tsw_status tsw_table_resize(tsw_table *table, size_t rows);
/* Frees the columns and leaves an empty, usable table. */
void tsw_table_release(tsw_table *table);
void tsw_table_swap(tsw_table *a, tsw_table *b);

tsw_status tsw_table_append(tsw_table *table, const tsw_table *source);
/* Appends the parts in order, in parallel, and releases them. ROW cells are not renumbered. */
tsw_status tsw_table_concat(tsw_table *table, tsw_table *const *parts, size_t count);
/* Keeps rows[0 .. count - 1], in that order: a permutation, a filter or both. */
tsw_status tsw_table_take(tsw_table *table, const uint32_t *rows, size_t count);

/* Stable sort by the KEY columns; TEXT and ENUM order by their text. */
tsw_status tsw_table_sort(tsw_table *table, const tsw_strings *strings);
/* Sorts, then merges rows of equal key by the columns' rules. If new_row is not NULL, it receives
 * the new index of each old row. */
tsw_status tsw_table_reduce(tsw_table *table, const tsw_strings *strings, int32_t *new_row);

// clang-format off
// NOLINTBEGIN(bugprone-macro-parentheses)
#define TSW_AS_POINTER(type, name, ...) tsw_cell_##type *name;
#define TSW_AS_CELL(type, name, ...) tsw_cell_##type name;
#define TSW_AS_STORE(type, name, ...) table->name[table->rows] = cells.name;
#define TSW_AS_LOAD(type, name, ...) .name = table->name[index],
#define TSW_AS_INFO(type, name, rule, unit, description, ...)                                  \
    {#name, TSW_TYPE_##type, TSW_RULE_##rule, unit, description,                               \
     .offset = offsetof(described, name), __VA_ARGS__},

#define TSW_DECLARE_TABLE(id, COLUMNS)                                                         \
    typedef struct {                                                                           \
        union {                                                                                \
            tsw_table table;                                                                   \
            struct { const tsw_table_info *info; size_t rows; };                               \
        };                                                                                     \
        COLUMNS(TSW_AS_POINTER)                                                                \
    } tsw_##id;                                                                                \
    typedef struct { COLUMNS(TSW_AS_CELL) } tsw_##id##_row;                                    \
    const tsw_table_info *tsw_##id##_info(void);                                               \
    __attribute__((unused))                                                                    \
    static inline tsw_status tsw_##id##_push(tsw_##id *table, tsw_##id##_row cells) {          \
        if (table->rows == table->table.capacity)                                              \
            TSW_TRY(tsw_table_reserve(&table->table, 1));                                      \
        COLUMNS(TSW_AS_STORE)                                                                  \
        table->rows++;                                                                         \
        return TSW_OK;                                                                         \
    }                                                                                          \
    __attribute__((unused))                                                                    \
    static inline tsw_##id##_row tsw_##id##_get(const tsw_##id *table, size_t index) {         \
        return (tsw_##id##_row){COLUMNS(TSW_AS_LOAD)};                                         \
    }

#define TSW_DEFINE_TABLE(id, COLUMNS, name, scope, description)                                \
    const tsw_table_info *tsw_##id##_info(void) {                                              \
        typedef tsw_##id described;                                                            \
        static const tsw_column_info columns[] = {COLUMNS(TSW_AS_INFO)};                       \
        static const tsw_table_info info = {name, description, scope, columns,                 \
                                            TSW_COUNT(columns)};                               \
        return &info;                                                                          \
    }

/* A table that one source file uses for its own work. */
#define TSW_PRIVATE_TABLE(id, COLUMNS)                                                         \
    TSW_DECLARE_TABLE(id, COLUMNS)                                                             \
    TSW_DEFINE_TABLE(id, COLUMNS, #id, TSW_SPLIT, "")

#define TSW_EMPTY_TABLE(id) ((tsw_##id){.info = tsw_##id##_info()})

/* TSW_LOCAL_TABLE(things, found); is an empty table that is released when the scope ends. */
#define TSW_LOCAL_TABLE(id, name)                                                              \
    __attribute__((cleanup(tsw_table_release_any))) tsw_##id name = TSW_EMPTY_TABLE(id)
// NOLINTEND(bugprone-macro-parentheses)
// clang-format on

void tsw_table_release_any(void *table);

#endif
