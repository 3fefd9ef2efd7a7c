/* The form of a provenance string that people read. */
#ifndef TSW_ENGINE_ANALYSIS_TIME_PROVENANCE_H
#define TSW_ENGINE_ANALYSIS_TIME_PROVENANCE_H

#include "io/model/job.h"

/* Legion's convention, which Legate follows, is JSON: ["for people", {for programs}]. Gives the
 * first part; failing that FILE:LINE from the second; failing that the whole string. */
tsw_status tsw_provenance_label(tsw_strings *strings, tsw_text logged, tsw_text *label);

/* Collective. Fills /results/provenance, unless no operation has any. */
tsw_status tsw_summarise_provenance(tsw_job *job);

#endif
