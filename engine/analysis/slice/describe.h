/* The facts `slice`, such as "node 7 of 32, 1.00 s to 2.00 s of 45.0 s, from run.h5", and
 * `slice_limits`, a sentence on what leaving out nodes has cost. */
#ifndef TSW_ENGINE_ANALYSIS_SLICE_DESCRIBE_H
#define TSW_ENGINE_ANALYSIS_SLICE_DESCRIBE_H

#include "io/model/job.h"

/* Comes before the model is cut, while it still knows the whole. */
tsw_status tsw_slice_describe(const tsw_job *job);
/* For a run that was read from its logs: says what --nodes, if given, made the readers miss. */
tsw_status tsw_slice_note_unread_nodes(const tsw_job *job);

#endif
