/* The nodes and tracks of an OTF2 run. */
#ifndef TSW_IO_OTF2_PROCESSES_H
#define TSW_IO_OTF2_PROCESSES_H

#include "io/model/job.h"
#include "io/otf2/layout.h"

/* Fills nodes and tracks with the processes that --nodes selects. `path` is for messages. */
tsw_status tsw_otf2_list_processes(tsw_job *job, const tsw_otf2_layout *layout, const char *path);

/* Collective. Sets the run's start and stop from otf2_extents, and marks nodes as incomplete.
 * `known_until` has an entry for each node: INT64_MAX unless this rank lost some of its events. */
tsw_status tsw_otf2_bound_processes(tsw_job *job, int64_t *known_until, const char *path);

#endif
