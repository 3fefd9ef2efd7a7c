/* Climbs from the operations with work to their owners and parents, a level in each round. Any rank
 * may have logged the next level, so all ranks share the ids that are needed. */
#include "engine/analysis/slice/operations.h"

#include "kernels/base/map.h"
#include "kernels/table/exchange.h"

#define OPERATION_IDS(C) C(U64, op_id, KEY, "", "")
TSW_PRIVATE_TABLE(needed_operations, OPERATION_IDS)

/* Real programs nest far less deeply. Past this, all are kept, since each round is a pass. */
enum { MOST_LEVELS = 32 };

typedef struct {
    tsw_map needed;
    tsw_needed_operations added; /* by this rank, in this round */
} search;

static void search_release(search *s) {
    tsw_map_release(&s->needed);
    tsw_table_release(&s->added.table);
}

static tsw_status need(search *s, uint64_t op_id) {
    if (tsw_map_get(&s->needed, op_id) >= 0)
        return TSW_OK;
    TSW_TRY(tsw_map_set(&s->needed, op_id, 1));
    return tsw_needed_operations_push(&s->added, (tsw_needed_operations_row){op_id});
}

/* The ids count only from the next round on, so that no rank gets further than another. */
static tsw_status climb(search *s, const tsw_operations *operations, bool *unused) {
    for (size_t i = 0; i < operations->rows; i++) {
        if (!unused[i] || tsw_map_get(&s->needed, operations->op_id[i]) < 0)
            continue;
        unused[i] = false;
        const uint64_t above[] = {operations->owner_id[i], operations->parent_id[i]};
        for (size_t k = 0; k < TSW_COUNT(above); k++)
            if (tsw_map_get(&s->needed, above[k]) < 0)
                TSW_TRY(
                    tsw_needed_operations_push(&s->added, (tsw_needed_operations_row){above[k]}));
    }
    return TSW_OK;
}

tsw_status tsw_mark_unused_operations(tsw_job *job, bool *unused) {
    const tsw_trace *trace = &job->model->trace;
    TSW_SCOPED(search) s = {.added = TSW_EMPTY_TABLE(needed_operations)};
    for (size_t i = 0; i < trace->launches.rows; i++)
        TSW_TRY(need(&s, trace->launches.op_id[i]));
    for (size_t i = 0; i < trace->allocations.rows; i++)
        TSW_TRY(need(&s, trace->allocations.op_id[i]));
    for (size_t i = 0; i < trace->operations.rows; i++)
        unused[i] = true;
    for (int level = 0; level < MOST_LEVELS; level++) {
        TSW_TRY(tsw_table_allgather(&s.added.table, job->model->strings, job->comm));
        if (s.added.rows == 0)
            return TSW_OK;
        for (size_t i = 0; i < s.added.rows; i++)
            TSW_TRY(tsw_map_set(&s.needed, s.added.op_id[i], 1));
        s.added.rows = 0;
        TSW_TRY(climb(&s, &trace->operations, unused));
    }
    for (size_t i = 0; i < trace->operations.rows; i++)
        unused[i] = false;
    return TSW_OK;
}
