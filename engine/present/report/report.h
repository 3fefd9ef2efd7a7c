/* The report. It is written by one process, which holds the whole model. */
#ifndef TSW_ENGINE_PRESENT_REPORT_REPORT_H
#define TSW_ENGINE_PRESENT_REPORT_REPORT_H

#include "io/model/job.h"

/* One self-contained HTML file, of a run or of a comparison. */
tsw_status tsw_report_write(tsw_job *job, const char *path);

#endif
