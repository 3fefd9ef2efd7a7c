/* Looks up operations by id. An operation is logged by whichever nodes handled it, which need not
 * be the node on which its work ran, so the answer may be on any rank. */
#ifndef TSW_ENGINE_LINK_LEGION_OPERATION_SET_H
#define TSW_ENGINE_LINK_LEGION_OPERATION_SET_H

#include "io/model/job.h"
#include "kernels/base/map.h"

/* TSW_SCOPED(tsw_operation_set) set = TSW_EMPTY_OPERATION_SET; */
typedef struct {
    tsw_operations found; /* a row for each id added; blank until it is filled */
    tsw_map row_of;
} tsw_operation_set;

#define TSW_EMPTY_OPERATION_SET \
    { TSW_EMPTY_TABLE(operations) }

tsw_status tsw_operation_set_add(tsw_operation_set *set, uint64_t op_id);
/* Collective. Fills each blank cell from the first row that has it, in all ranks' `known`. */
tsw_status tsw_operation_set_fill(tsw_operation_set *set, tsw_job *job,
                                  const tsw_operations *known);
/* A blank row if the id was not added. */
tsw_operations_row tsw_operation_set_get(const tsw_operation_set *set, uint64_t op_id);
void tsw_operation_set_release(tsw_operation_set *set);

#endif
