/* A short cut for the command line's legion_prof layouts. Not exported. */
#ifndef TSW_ENGINE_API_TOTALS_H
#define TSW_ENGINE_API_TOTALS_H

#include "engine/tracesweep.h"

/* Logs opened with these options get only the totals that those layouts show: no critical path,
 * iterations or findings. Such a run must not be saved. */
void tsw_options_totals_only(tsw_options *options);

#endif
