/* Fills one table from a parallel loop. */
#ifndef TSW_KERNELS_TABLE_RANGE_TABLES_H
#define TSW_KERNELS_TABLE_RANGE_TABLES_H

#include "kernels/table/table.h"

/* Adds the rows for [begin, end) to `part`, an empty table of the caller's type. */
typedef tsw_status (*tsw_range_filler)(const void *context, size_t begin, size_t end, void *part);

/* Appends each range's rows to `table`, in the order of the ranges. */
tsw_status tsw_table_fill_ranges(tsw_table *table, size_t count, tsw_range_filler fill,
                                 const void *context);
/* The same in ranges of `grain`, for items that take far longer than those that TSW_GRAIN suits. */
tsw_status tsw_table_fill_small_ranges(tsw_table *table, size_t count, size_t grain,
                                       tsw_range_filler fill, const void *context);

#endif
