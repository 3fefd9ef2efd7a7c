/* The names and descriptions of a run. Any log may hold any of them, in any order and many times
 * over, so they are gathered in one table, and looked up only when every log has been read. */
#ifndef TSW_IO_LEGION_NAMES_H
#define TSW_IO_LEGION_NAMES_H

#include "io/model/job.h"
#include "kernels/base/map.h"

/* What is named, and by which ids a and b. */
typedef enum {
    TSW_NAME_PROCESSOR,   /* id; value: its kind */
    TSW_NAME_MEMORY,      /* id; value: its kind; extra: its capacity */
    TSW_NAME_META,        /* kind; value: 1 for a message, 0 for none, -1 if the log does not say */
    TSW_NAME_MESSAGE,     /* kind, up to 20.03 */
    TSW_NAME_MAPPER_CALL, /* kind */
    TSW_NAME_RUNTIME_CALL,                     /* kind */
    TSW_NAME_OPERATION,                        /* kind */
    TSW_NAME_LAST_UNIQUE = TSW_NAME_OPERATION, /* later types may differ from node to node */
    TSW_NAME_TASK,                             /* task */
    TSW_NAME_TASK_FINAL,                       /* task; overrides the above */
    TSW_NAME_VARIANT,                          /* task, variant */
    TSW_NAME_OLD_VARIANT,                      /* variant, before 18.02; value: its task */
    TSW_NAME_PROVENANCE,                       /* id */
    TSW_NAME_FIELD,                            /* field space, field */
    TSW_NAME_REGION,                           /* tree, index space */
    TSW_NAME_TREE                              /* tree */
} tsw_name_type;

// clang-format off
#define TSW_NAME_ROWS(C)                                                                       \
    C(U8, type, KEY, "", "") C(U64, a, KEY, "", "") C(U64, b, KEY, "", "")                     \
    C(I64, order, KEY, "", "Among rows for the same ids, the least wins")                      \
    C(TEXT, text, ANY, "", "") C(I64, value, ANY, "", "") C(I64, extra, ANY, "", "")
TSW_DECLARE_TABLE(name_rows, TSW_NAME_ROWS)
// clang-format on

typedef struct {
    tsw_name_rows table;
    tsw_map index;
    pthread_mutex_t lock;
} tsw_names;

#define TSW_NO_NAMES ((tsw_names){.table = TSW_EMPTY_TABLE(name_rows)})

/* Adds one log's rows. Thread-safe. */
tsw_status tsw_names_add(tsw_names *names, const tsw_name_rows_row *rows, size_t count);
/* Collective. Leaves the winner for each id, on every rank, sorted by type and ids. */
tsw_status tsw_names_merge(tsw_names *names, tsw_job *job);
/* The row, or -1. */
int64_t tsw_names_find(const tsw_names *names, tsw_name_type type, uint64_t a, uint64_t b);
/* The text, or 0. */
tsw_text tsw_names_text(const tsw_names *names, tsw_name_type type, uint64_t a, uint64_t b);
/* The name of a task kind, or 0. */
tsw_text tsw_names_task(const tsw_names *names, uint64_t task);
/* The first kind of meta task with this name, or UINT64_MAX. */
uint64_t tsw_names_meta_kind(const tsw_names *names, const tsw_strings *strings, const char *name);
void tsw_names_release(tsw_names *names);

#endif
