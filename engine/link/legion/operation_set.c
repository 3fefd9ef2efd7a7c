#include "engine/link/legion/operation_set.h"

#include "kernels/base/memory.h"
#include "kernels/table/exchange.h"

/* Entries of a filter on the ids' low bits; it fits the first-level cache. */
enum { FILTER_SIZE = 1 << 14 };

#define REQUESTS(C)            \
    C(U64, op_id, ANY, "", "") \
    C(I32, rank, ANY, "", "Who asks")
TSW_PRIVATE_TABLE(operation_requests, REQUESTS)

tsw_status tsw_operation_set_add(tsw_operation_set *set, uint64_t op_id) {
    int64_t row;
    TSW_TRY(tsw_map_number(&set->row_of, op_id, &row));
    if ((size_t)row < set->found.rows)
        return TSW_OK;
    return tsw_operations_push(&set->found, (tsw_operations_row){.op_id = op_id});
}

static tsw_status add_all(tsw_operation_set *set, const uint64_t *op_ids, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (i + TSW_MAP_AHEAD < count)
            tsw_map_prefetch(&set->row_of, op_ids[i + TSW_MAP_AHEAD]);
        TSW_TRY(tsw_operation_set_add(set, op_ids[i]));
    }
    return TSW_OK;
}

tsw_operations_row tsw_operation_set_get(const tsw_operation_set *set, uint64_t op_id) {
    const int64_t row = tsw_map_get(&set->row_of, op_id);
    return row < 0 ? (tsw_operations_row){0} : tsw_operations_get(&set->found, (size_t)row);
}

void tsw_operation_set_release(tsw_operation_set *set) {
    tsw_table_release(&set->found.table);
    tsw_map_release(&set->row_of);
}

static void fill_from(tsw_operation_set *set, const tsw_operations *known) {
    tsw_operations *found = &set->found;
    if (!found->op_id || !known->op_id)
        return;
    /* The set is often small, and then this spares most rows the hash map. */
    bool maybe[FILTER_SIZE] = {0};
    for (size_t row = 0; row < found->rows; row++)
        maybe[found->op_id[row] % FILTER_SIZE] = true;
    for (size_t i = 0; i < known->rows; i++) {
        const uint64_t op_id = known->op_id[i];
        if (i + TSW_MAP_AHEAD < known->rows && found->rows > FILTER_SIZE)
            tsw_map_prefetch(&set->row_of, known->op_id[i + TSW_MAP_AHEAD]);
        const int64_t row = maybe[op_id % FILTER_SIZE] ? tsw_map_get(&set->row_of, op_id) : -1;
        if (row < 0)
            continue;
#define FILL(type, name, ...) \
    if (!found->name[row])    \
        found->name[row] = known->name[i];
        TSW_OPERATIONS(FILL)
#undef FILL
    }
}

/* Sends each row to the rank that its id hashes to. */
static tsw_status route_home(tsw_job *job, tsw_table *table, const uint64_t *op_ids) {
    TSW_OWNED int32_t *homes = tsw_alloc(table->rows, sizeof *homes);
    if (!homes)
        return TSW_E_MEMORY;
    for (size_t row = 0; row < table->rows; row++)
        homes[row] =
            (int32_t)(tsw_hash(&op_ids[row], sizeof *op_ids, 0) % (uint64_t)job->comm->size);
    return tsw_table_route(table, job->model->strings, job->comm, homes);
}

/* Collective. Copies the known rows that some rank may want: often very few. */
static tsw_status copy_wanted(const tsw_operation_set *set, tsw_comm *comm,
                              const tsw_operations *known, tsw_operations *rows) {
    TSW_OWNED int64_t *maybe = tsw_alloc(FILTER_SIZE, sizeof *maybe);
    if (!maybe)
        return TSW_E_MEMORY;
    for (size_t row = 0; row < set->found.rows; row++)
        maybe[set->found.op_id[row] % FILTER_SIZE] = 1;
    TSW_TRY(tsw_comm_reduce(comm, TSW_REDUCE_MAX, maybe, FILTER_SIZE));
    for (size_t row = 0; row < known->rows; row++)
        if (maybe[known->op_id[row] % FILTER_SIZE])
            TSW_TRY(tsw_operations_push(rows, tsw_operations_get(known, row)));
    return TSW_OK;
}

tsw_status tsw_operation_set_fill(tsw_operation_set *set, tsw_job *job,
                                  const tsw_operations *known) {
    if (job->comm->size == 1) {
        fill_from(set, known);
        return TSW_OK;
    }
    TSW_LOCAL_TABLE(operation_requests, requests);
    for (size_t row = 0; row < set->found.rows; row++)
        TSW_TRY(tsw_operation_requests_push(
            &requests, (tsw_operation_requests_row){set->found.op_id[row], job->comm->rank}));
    TSW_TRY(route_home(job, &requests.table, requests.op_id));

    TSW_LOCAL_TABLE(operations, rows);
    TSW_TRY(copy_wanted(set, job->comm, known, &rows));
    TSW_TRY(route_home(job, &rows.table, rows.op_id));
    TSW_SCOPED(tsw_operation_set) asked = TSW_EMPTY_OPERATION_SET;
    TSW_TRY(add_all(&asked, requests.op_id, requests.rows));
    fill_from(&asked, &rows);

    tsw_table_release(&rows.table);
    for (size_t row = 0; row < requests.rows; row++) {
        if (row + TSW_MAP_AHEAD < requests.rows)
            tsw_map_prefetch(&asked.row_of, requests.op_id[row + TSW_MAP_AHEAD]);
        TSW_TRY(tsw_operations_push(&rows, tsw_operation_set_get(&asked, requests.op_id[row])));
    }
    TSW_TRY(tsw_table_route(&rows.table, job->model->strings, job->comm, requests.rank));
    fill_from(set, &rows);
    return TSW_OK;
}
