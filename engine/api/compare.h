/* For the command line's `trend`, which may open hundreds of files. */
#ifndef TSW_ENGINE_API_COMPARE_H
#define TSW_ENGINE_API_COMPARE_H

#include "engine/tracesweep.h"

/* Opens those of the paths that are stored runs, and reads only their size, labels and times. It
 * leaves the other entries of `runs` NULL, for tsw_run_open; the caller frees all, even on failure.
 * tsw_run_trend reads the rest where it needs it, and such a run is good for nothing else. */
tsw_code tsw_runs_open_for_trend(const char *const *paths, size_t count, const tsw_options *options,
                                 tsw_run **runs);

#endif
