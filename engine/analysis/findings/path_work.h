/* The critical path within one period, summed by work and place. Only rank 0 has any. */
#ifndef TSW_ENGINE_ANALYSIS_FINDINGS_PATH_WORK_H
#define TSW_ENGINE_ANALYSIS_FINDINGS_PATH_WORK_H

#include "engine/analysis/findings/program_time.h"

/* What a user would call time on the path. */
typedef enum {
    TSW_TIME_PROGRAM,
    TSW_TIME_RUNTIME,
    TSW_TIME_COMMUNICATION,
    TSW_TIME_MEASUREMENT,
    TSW_TIME_OTHER /* start-up, shutdown, or unexplained */
} tsw_time_use;

// clang-format off
#define TSW_PATH_WORK(C)                                                                       \
    C(U8, use, KEY, "", "A tsw_time_use")                                                      \
    C(TEXT, name, KEY, "", "The work; empty where none ran")                                   \
    C(U8, category, KEY, "", "A tsw_category")                                                 \
    C(TEXT, line, KEY, "", "Its source line or call path")                                     \
    C(I32, node, KEY, "", "Node")                                                              \
    C(I64, time_ns, SUM, "ns", "Time on the path")                                             \
    C(I64, queue_ns, SUM, "ns", "The part in which other work queued behind it")               \
    C(I64, start_ns, MIN, "ns", "When it was first on the path")                               \
    C(I64, stop_ns, MAX, "ns", "When it was last")
TSW_DECLARE_TABLE(path_work, TSW_PATH_WORK)
// clang-format on

/* Adds to `work`. */
tsw_status tsw_sum_path_work(const tsw_model *model, tsw_period period, tsw_path_work *work);
/* Fills an empty table for each period. */
tsw_status tsw_sum_two_periods(const tsw_model *model, const tsw_period periods[2],
                               tsw_path_work *const sums[2]);
/* The sum over the rows of one use. */
int64_t tsw_path_time(const tsw_path_work *work, tsw_time_use use);

/* The rows of one name, summed. A zeroed one is work that is not on the path. */
typedef struct {
    tsw_text name, line; /* the line that has most of its time */
    uint8_t category;
    int32_t main_node; /* where it has most of its time */
    int32_t node;      /* the same if that is nearly all of it; otherwise -1 */
    int64_t time_ns;
    tsw_period when;
} tsw_path_kind;

/* Sums the name that begins at *row, and moves past it. */
tsw_path_kind tsw_next_on_path(const tsw_path_work *work, size_t *row);
tsw_path_kind tsw_largest_on_path(const tsw_path_work *work, tsw_time_use use);
/* Only the program's own work is found. */
tsw_path_kind tsw_named_on_path(const tsw_path_work *work, tsw_text name);

#endif
