/* How tracesweep-mpi spreads the public calls over ranks. Not exported. */
#ifndef TSW_ENGINE_API_RANKS_H
#define TSW_ENGINE_API_RANKS_H

#include "engine/tracesweep.h"
#include "kernels/base/comm.h"

/* Collective. Agrees on `code`, the outcome of building the options, which may be NULL if that
 * failed. From then on tsw_check_output, tsw_run_open and tsw_run_save are collective when given
 * these options, and rank 0 holds the results. */
tsw_code tsw_options_join(tsw_options *options, tsw_comm *comm, tsw_code code);

#endif
