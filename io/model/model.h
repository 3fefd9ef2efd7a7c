/* One run in memory: exactly what an HDF5 file holds. Readers fill `trace`, analyses fill
 * `results`, and writers need nothing else. Every table always exists, and may be empty.
 *
 * A table list has entries T(name in the file, type without tsw_, COLUMNS, scope, description). */
#ifndef TSW_IO_MODEL_MODEL_H
#define TSW_IO_MODEL_MODEL_H

#include "io/model/labels.h"
#include "io/model/results_activity.h"
#include "io/model/results_compare.h"
#include "io/model/results_core.h"
#include "io/model/results_findings.h"
#include "io/model/results_iterations.h"
#include "io/model/results_prediction.h"
#include "io/model/tables_legion.h"
#include "io/model/tables_massif.h"
#include "io/model/tables_otf2.h"
#include "io/model/trace_core.h"
#include "kernels/table/table.h"

// clang-format off
#define TSW_TRACE_TABLES(T)                                                                    \
    TSW_CORE_TRACE_TABLES(T) TSW_LEGION_TRACE_TABLES(T) TSW_OTF2_TRACE_TABLES(T)               \
    TSW_MASSIF_TRACE_TABLES(T)
#define TSW_RESULT_TABLES(T)                                                                   \
    TSW_ACTIVITY_RESULT_TABLES(T) TSW_CORE_RESULT_TABLES(T) TSW_LEGION_RESULT_TABLES(T)        \
    TSW_OTF2_RESULT_TABLES(T) TSW_MASSIF_RESULT_TABLES(T) TSW_COMPARE_RESULT_TABLES(T)       \
    TSW_ITERATIONS_RESULT_TABLES(T) TSW_FINDINGS_RESULT_TABLES(T) TSW_PREDICTION_RESULT_TABLES(T)

#define TSW_AS_DECLARATION(name, id, COLUMNS, ...) TSW_DECLARE_TABLE(id, COLUMNS)
#define TSW_AS_MEMBER(name, id, ...) tsw_##id name;

TSW_TRACE_TABLES(TSW_AS_DECLARATION)
TSW_RESULT_TABLES(TSW_AS_DECLARATION)
TSW_RUN_TABLES(TSW_AS_DECLARATION)

typedef struct { TSW_TRACE_TABLES(TSW_AS_MEMBER) } tsw_trace;
typedef struct { TSW_RESULT_TABLES(TSW_AS_MEMBER) } tsw_results;
typedef struct { TSW_RUN_TABLES(TSW_AS_MEMBER) } tsw_about;
// clang-format on

typedef struct {
    tsw_strings *strings;
    tsw_trace trace;
    tsw_results results;
    tsw_about run;

    tsw_format format;
    bool has_trace; /* false if /trace was not stored or not loaded */
    bool is_diff;   /* the result of a comparison */
    bool complete;
    int64_t records;
    int64_t start_ns; /* the stretch of time that the results cover */
    int64_t stop_ns;
} tsw_model;

typedef enum { TSW_GROUP_RESULTS, TSW_GROUP_TRACE, TSW_GROUP_RUN, TSW_GROUP_COUNT } tsw_group;
extern const char *const tsw_group_names[TSW_GROUP_COUNT]; /* "results", "trace", "run" */

/* A zeroed or released model is safe to release; init makes it usable. */
tsw_status tsw_model_init(tsw_model *model);
void tsw_model_release(tsw_model *model);

/* The group's tables in turn; NULL past the last. */
tsw_table *tsw_model_table(const tsw_model *model, tsw_group group, size_t index);
/* By name within a group, or NULL. */
tsw_table *tsw_model_find(const tsw_model *model, tsw_group group, const char *name);

/* Adds a row to /run/facts. */
tsw_status tsw_model_fact(tsw_model *model, const char *key, const char *format, ...) TSW_PRINTF(3);
/* The value of a row of /run/facts, or NULL. The fact "slice" says which part of which run it is.
 */
const char *tsw_model_fact_text(const tsw_model *model, const char *key);

static inline const char *tsw_model_text(const tsw_model *model, tsw_text id) {
    return tsw_string(model->strings, id);
}

/* This process's rows of one track, in a table sorted by its `track` column. */
typedef struct {
    size_t begin;
    size_t end;
} tsw_rows;
tsw_rows tsw_track_rows(const int32_t *track_column, size_t rows, size_t track);

/* Calls `visit` with the bytes that are live in a memory, at each time that they change. */
typedef tsw_status (*tsw_memory_visitor)(const void *context, size_t track, int64_t ns,
                                         int64_t bytes);
tsw_status tsw_visit_memory(const tsw_allocations *all, size_t track, tsw_memory_visitor visit,
                            const void *context);

/* The span's outermost ancestor, or itself. */
static inline int32_t tsw_span_root(const tsw_spans *spans, int32_t span) {
    while (spans->parent[span] >= 0)
        span = spans->parent[span];
    return span;
}

#endif
