/* One table of all names, indexed by a hash of their type and ids. */
#include "io/legion/names.h"

#include "io/legion/faults.h"
#include "kernels/base/memory.h"
#include "kernels/base/numbers.h"
#include "kernels/table/exchange.h"

#include <string.h>

TSW_DEFINE_TABLE(name_rows, TSW_NAME_ROWS, "names", TSW_SHARED, "")

static uint64_t hash_ids(tsw_name_type type, uint64_t a, uint64_t b) {
    const uint64_t words[] = {type, a, b};
    return tsw_hash(words, sizeof words, 0);
}

static uint64_t hash_row(const tsw_name_rows_row *row) {
    const uint64_t words[] = {row->type,           row->a, row->b, row->text, (uint64_t)row->value,
                              (uint64_t)row->extra};
    return tsw_hash(words, sizeof words, 0);
}

static tsw_status add_one(tsw_names *names, tsw_name_rows_row row) {
    int64_t at;
    TSW_TRY(tsw_table_reserve(&names->table.table, 1));
    TSW_TRY(tsw_map_number(&names->index, hash_row(&row), &at));
    if ((size_t)at == names->table.rows)
        return tsw_name_rows_push(&names->table, row);
    names->table.order[at] = tsw_min(names->table.order[at], row.order);
    return TSW_OK;
}

tsw_status tsw_names_add(tsw_names *names, const tsw_name_rows_row *rows, size_t count) {
    pthread_mutex_lock(&names->lock);
    tsw_status status = tsw_map_reserve(&names->index, count);
    for (size_t i = 0; i < count && status == TSW_OK; i++) {
        if (i + TSW_MAP_AHEAD < count)
            tsw_map_prefetch(&names->index, hash_row(&rows[i + TSW_MAP_AHEAD]));
        status = add_one(names, rows[i]);
    }
    pthread_mutex_unlock(&names->lock);
    return status;
}

tsw_status tsw_names_merge(tsw_names *names, tsw_job *job) {
    tsw_name_rows *table = &names->table;
    tsw_map_release(&names->index);
    TSW_TRY(tsw_table_allgather(&table->table, job->model->strings, job->comm));
    TSW_TRY(tsw_table_sort(&table->table, job->model->strings));
    TSW_OWNED uint32_t *winners = tsw_alloc(table->rows, sizeof *winners);
    if (!winners)
        return TSW_E_MEMORY;
    TSW_TRY(tsw_map_reserve(&names->index, table->rows));
    size_t count = 0;
    int64_t conflicts = 0;
    for (size_t first = 0, next; first < table->rows; first = next) {
        const size_t ahead = first + TSW_MAP_AHEAD;
        if (ahead < table->rows)
            tsw_map_prefetch(&names->index,
                             hash_ids(table->type[ahead], table->a[ahead], table->b[ahead]));
        bool differ = false;
        for (next = first + 1;
             next < table->rows && table->type[next] == table->type[first] &&
             table->a[next] == table->a[first] && table->b[next] == table->b[first];
             next++)
            differ |= table->text[next] != table->text[first] ||
                      table->value[next] != table->value[first] ||
                      table->extra[next] != table->extra[first];
        conflicts += differ && table->type[first] <= TSW_NAME_LAST_UNIQUE;
        TSW_TRY(tsw_map_set(&names->index,
                            hash_ids(table->type[first], table->a[first], table->b[first]),
                            (int64_t)count));
        winners[count++] = (uint32_t)first;
    }
    TSW_TRY(tsw_table_take(&table->table, winners, count));
    return tsw_legion_fault_report(job, TSW_FAULT_conflicting_description, "",
                                   job->comm->rank == 0 ? conflicts : 0);
}

int64_t tsw_names_find(const tsw_names *names, tsw_name_type type, uint64_t a, uint64_t b) {
    return tsw_map_get(&names->index, hash_ids(type, a, b));
}

tsw_text tsw_names_text(const tsw_names *names, tsw_name_type type, uint64_t a, uint64_t b) {
    const int64_t row = tsw_names_find(names, type, a, b);
    return row < 0 ? 0 : names->table.text[row];
}

tsw_text tsw_names_task(const tsw_names *names, uint64_t task) {
    const tsw_text final = tsw_names_text(names, TSW_NAME_TASK_FINAL, task, 0);
    return final ? final : tsw_names_text(names, TSW_NAME_TASK, task, 0);
}

uint64_t tsw_names_meta_kind(const tsw_names *names, const tsw_strings *strings, const char *name) {
    const tsw_name_rows *table = &names->table;
    for (size_t i = 0; i < table->rows && table->type[i] <= TSW_NAME_META; i++)
        if (table->type[i] == TSW_NAME_META &&
            strcmp(tsw_string(strings, table->text[i]), name) == 0)
            return table->a[i];
    return UINT64_MAX;
}

void tsw_names_release(tsw_names *names) {
    tsw_table_release(&names->table.table);
    tsw_map_release(&names->index);
}
