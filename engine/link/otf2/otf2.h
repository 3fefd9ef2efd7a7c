/* The rules of MPI and threads for what waited for what. A stage (engine/pipeline/pipeline.h). */
#ifndef TSW_ENGINE_LINK_OTF2_OTF2_H
#define TSW_ENGINE_LINK_OTF2_OTF2_H

#include "io/model/job.h"

/* Matches messages and collectives, corrects the clocks, and fills the waits and their causes. */
tsw_status tsw_find_wait_states(tsw_job *job);

#endif
