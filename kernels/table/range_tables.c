/* Each range fills a table of its own, and these are then concatenated. */
#include "kernels/table/range_tables.h"

#include "kernels/base/memory.h"
#include "kernels/base/parallel.h"

typedef struct {
    tsw_range_filler fill;
    const void *context;
    size_t grain;
    tsw_table **tables; /* by range */
} filling;

static tsw_status fill_range(void *context, size_t begin, size_t end) {
    const filling *work = context;
    return work->fill(work->context, begin, end, work->tables[begin / work->grain]);
}

tsw_status tsw_table_fill_ranges(tsw_table *table, size_t count, tsw_range_filler fill,
                                 const void *context) {
    return tsw_table_fill_small_ranges(table, count, TSW_GRAIN, fill, context);
}

tsw_status tsw_table_fill_small_ranges(tsw_table *table, size_t count, size_t grain,
                                       tsw_range_filler fill, const void *context) {
    const size_t ranges = (count + grain - 1) / grain;
    const tsw_table_info *info = table->info;
    const size_t part_bytes = info->columns[info->column_count - 1].offset + sizeof(void *);
    TSW_OWNED char *parts = tsw_alloc(ranges, part_bytes);
    TSW_OWNED tsw_table **tables = tsw_alloc(ranges, sizeof *tables);
    if (!parts || !tables)
        return TSW_E_MEMORY;
    filling work = {fill, context, grain, tables};
    for (size_t i = 0; i < ranges; i++) {
        tables[i] = (void *)(parts + i * part_bytes);
        tables[i]->info = info;
    }
    tsw_status status = tsw_parallel_ranges(count, grain, fill_range, &work);
    if (status == TSW_OK)
        status = tsw_table_concat(table, tables, ranges);
    for (size_t i = 0; i < ranges; i++)
        tsw_table_release(tables[i]);
    return status;
}
