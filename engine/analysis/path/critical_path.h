/* Which row of critical_profile a segment of the critical path counts for. */
#ifndef TSW_ENGINE_ANALYSIS_PATH_CRITICAL_PATH_H
#define TSW_ENGINE_ANALYSIS_PATH_CRITICAL_PATH_H

#include "io/model/model.h"

/* NULL if the segment counts for its own category and name. Otherwise the name under which it
 * counts, with category none: its cause in brackets. */
const char *tsw_path_idle_name(const tsw_critical_path *path, size_t row);

#endif
