/* The former names of call_time.h. */
#include "engine/analysis/findings/call_time.h"

#define tsw_steady tsw_call_time
#define tsw_steady_calls tsw_call_time_of
#define tsw_steady_row tsw_call_time_of_row
#define tsw_steady_merge tsw_call_time_merge
#define tsw_steady_variance tsw_call_time_variance
