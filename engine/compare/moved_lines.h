/* Matches a baseline's source lines with the candidate's. An edit above a line changes its number,
 * but not its order among the others, nor the work that it launches. */
#ifndef TSW_ENGINE_COMPARE_MOVED_LINES_H
#define TSW_ENGINE_COMPARE_MOVED_LINES_H

#include "io/model/model.h"
#include "kernels/base/map.h"

/* Fills `moved` with an entry for each source line of the baseline that launched application work:
 * from its text in the baseline's pool to that of its match in the candidate's, or to 0 if the
 * candidate has none. */
tsw_status tsw_match_lines(const tsw_model *baseline, const tsw_model *candidate, tsw_map *moved);

#endif
