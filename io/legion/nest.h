/* Nests the calls of one processor in its tasks, and gives each wait to the innermost of them. */
#ifndef TSW_IO_LEGION_NEST_H
#define TSW_IO_LEGION_NEST_H

#include "io/legion/shard.h"

/* `rows` are the track's spans and launches: sorted by start, tasks before calls, longer first;
 * calls have TSW_FLAG_CALL, which this clears. The waits go to trace.waits from `first_wait` on. */
tsw_status tsw_nest_track(tsw_trace *trace, const tsw_names *names, tsw_rows rows,
                          const tsw_raw_wait *waits, size_t wait_count, size_t first_wait,
                          tsw_fault_counts *faults);

#endif
