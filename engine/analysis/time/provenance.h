/* Time and bytes by source line: a part of tsw_summarise_launches. */
#ifndef TSW_ENGINE_ANALYSIS_TIME_PROVENANCE_H
#define TSW_ENGINE_ANALYSIS_TIME_PROVENANCE_H

#include "io/model/job.h"

/* Collective. Fills /results/provenance, unless no operation has any. */
tsw_status tsw_summarise_provenance(tsw_job *job);

#endif
