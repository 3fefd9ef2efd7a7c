/* Speed-up and efficiency over runs of different sizes. */
#ifndef TSW_ENGINE_COMPARE_SCALING_H
#define TSW_ENGINE_COMPARE_SCALING_H

#include "engine/compare/runs.h"

/* Fills scaling, speedup and efficiency in the rows of trend, one for each run, and names the work
 * that scales worst. */
tsw_status tsw_find_scaling(tsw_model *trend, const tsw_trend_input *input);

#endif
