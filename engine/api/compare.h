/* For the command line's `trend`, which may open hundreds of files. */
#ifndef TSW_ENGINE_API_COMPARE_H
#define TSW_ENGINE_API_COMPARE_H

#include "engine/tracesweep.h"

/* As tsw_run_open, but of a stored run it may read only the size, the times and the faults.
 * tsw_run_trend reads the rest where it needs it; such a run is good for nothing else. */
tsw_code tsw_run_open_for_trend(const char *path, const tsw_options *options, tsw_run **run);

#endif
