/* Turns one location's sends, metric values and I/O events into rows of the side tables
 * (io/model/tables_otf2.h). */
#ifndef TSW_IO_OTF2_SIDE_TABLES_H
#define TSW_IO_OTF2_SIDE_TABLES_H

#include "io/otf2/layout.h"

/* A zeroed one is safe to release. */
typedef struct {
    int32_t node;
    uint64_t location;
    int32_t track; /* -1 for a location that only records metrics */
    tsw_sends sends;
    tsw_metric_samples samples;
    tsw_io_operations io;
    tsw_map pending; /* from an I/O request to its row of `io` plus one; 0 once it has completed */
    int64_t pending_count;
    int64_t undefined_metrics;
} tsw_otf2_side_rows;

tsw_otf2_side_rows tsw_otf2_side_rows_empty(int32_t node, uint64_t location, int32_t track);
/* Ignores the events that have no row. */
tsw_status tsw_otf2_side_rows_add(tsw_otf2_side_rows *rows, tsw_otf2_viewpoint *view,
                                  const tsw_otf2_event *event, int64_t ns);
void tsw_otf2_side_rows_release(tsw_otf2_side_rows *rows);

/* Makes the locations' rows, which are in order of node and id, the trace's side tables. */
tsw_status tsw_otf2_side_rows_join(tsw_trace *trace, const tsw_otf2_layout *layout,
                                   tsw_otf2_side_rows *const *locations, size_t count);

#endif
