#include "engine/analysis/iterations/iterations.h"

tsw_status tsw_find_iterations(tsw_job *job) {
    (void)job;
    return TSW_OK;
}
