/* The profiles by call path and by region name. */
#ifndef TSW_ENGINE_ANALYSIS_TIME_CALL_PATHS_H
#define TSW_ENGINE_ANALYSIS_TIME_CALL_PATHS_H

#include "io/model/job.h"

/* Collective. Fills call_paths, call_path_locations, regions and region_locations. They
 * leave out the time between regions, which the results by kind have. */
tsw_status tsw_profile_call_paths(tsw_job *job);

#endif
