/* The nodes and tracks of an OTF2 run. */
#ifndef TSW_IO_OTF2_PROCESSES_H
#define TSW_IO_OTF2_PROCESSES_H

#include "io/model/job.h"
#include "io/otf2/layout.h"

/* Fills nodes with the processes that --nodes selects. `path` is for messages. */
tsw_status tsw_otf2_list_nodes(tsw_job *job, const tsw_otf2_layout *layout, const char *path);

/* Fills tracks with the nodes' locations, but for those that only record metrics. */
tsw_status tsw_otf2_list_tracks(tsw_model *model, const tsw_otf2_layout *layout);

#endif
