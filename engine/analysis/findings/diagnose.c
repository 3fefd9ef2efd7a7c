#include "engine/analysis/findings/diagnose.h"

tsw_status tsw_diagnose(tsw_job *job) {
    (void)job;
    return TSW_OK;
}
