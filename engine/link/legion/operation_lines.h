/* The provenance, as logged, of the operations behind this rank's spans and allocations. Any rank's
 * log may hold it; the first that does counts. A zeroed one is safe to release. */
#ifndef TSW_ENGINE_LINK_LEGION_OPERATION_LINES_H
#define TSW_ENGINE_LINK_LEGION_OPERATION_LINES_H

#include "io/model/job.h"
#include "kernels/base/map.h"

/* Legion counts operations up from 0, so nearly all fit the array. */
typedef struct {
    tsw_text *of_low_id;
    size_t low_ids;
    tsw_map of_high_id;
} tsw_operation_lines;

/* Collective. */
tsw_status tsw_operation_lines_find(tsw_operation_lines *lines, tsw_job *job);
void tsw_operation_lines_release(tsw_operation_lines *lines);

/* 0 if there is none. */
static inline tsw_text tsw_operation_line(const tsw_operation_lines *lines, uint64_t op_id) {
    if (op_id < lines->low_ids)
        return lines->of_low_id[op_id];
    const int64_t line = tsw_map_get(&lines->of_high_id, op_id);
    return line < 0 ? 0 : (tsw_text)line;
}

#endif
