/* One row for each operation of each log, from the several records that describe it. */
#include "io/legion/link.h"

#include "kernels/base/parallel.h"
#include "kernels/base/sort.h"

typedef struct {
    const tsw_link *link;
    tsw_operations *parts;
} merging;

/* The first record to state a value wins. */
static void merge_record(const tsw_names *names, const tsw_raw_operation *record,
                         tsw_operations_row *row) {
    if (!row->parent_id)
        row->parent_id = record->parent_id;
    if (!row->owner_id)
        row->owner_id = record->owner_id;
    if (record->has_kind && !row->kind)
        row->kind = tsw_names_text(names, TSW_NAME_OPERATION, record->kind, 0);
    if (record->has_task && !row->name)
        row->name = tsw_names_task(names, record->task);
    if (!row->provenance)
        row->provenance = record->provenance_text;
    if (record->provenance_id && !row->provenance)
        row->provenance = tsw_names_text(names, TSW_NAME_PROVENANCE, record->provenance_id, 0);
}

static tsw_status merge_shard(void *context, size_t index) {
    const merging *work = context;
    tsw_shard *shard = &work->link->shards.items[index];
    const size_t count = shard->operations.count;
    TSW_OWNED tsw_raw_operation *records = shard->operations.items;
    shard->operations.items = NULL;
    TSW_OWNED int64_t *ids = tsw_realloc(NULL, count, sizeof *ids);
    TSW_OWNED uint32_t *order = tsw_realloc(NULL, count, sizeof *order);
    if (!ids || !order)
        return TSW_E_MEMORY;
    for (size_t i = 0; i < count; i++) {
        ids[i] = (int64_t)records[i].op_id ^ INT64_MIN; /* orders as the unsigned id does */
        order[i] = (uint32_t)i;
    }
    TSW_TRY(tsw_sort_pairs(ids, order, count));
    TSW_TRY(tsw_table_reserve(&work->parts[index].table, count));
    for (size_t i = 0; i < count;) {
        tsw_operations_row row = {.op_id = records[order[i]].op_id};
        for (const int64_t id = ids[i]; i < count && ids[i] == id; i++)
            merge_record(&work->link->names, &records[order[i]], &row);
        TSW_TRY(tsw_operations_push(&work->parts[index], row));
    }
    return TSW_OK;
}

tsw_status tsw_link_operations(tsw_link *link) {
    const size_t count = link->shards.count;
    TSW_OWNED tsw_operations *parts = tsw_alloc(count, sizeof *parts);
    // NOLINTNEXTLINE(bugprone-sizeof-expression): an array of pointers
    TSW_OWNED tsw_table **tables = tsw_alloc(count, sizeof *tables);
    if (!parts || !tables)
        return TSW_E_MEMORY;
    for (size_t i = 0; i < count; i++) {
        parts[i] = TSW_EMPTY_TABLE(operations);
        tables[i] = &parts[i].table;
    }
    tsw_status status = tsw_parallel_for(count, merge_shard, &(merging){link, parts});
    if (status == TSW_OK)
        status = tsw_table_concat(&link->job->model->trace.operations.table, tables, count);
    for (size_t i = 0; i < count; i++)
        tsw_table_release(tables[i]);
    return status;
}
