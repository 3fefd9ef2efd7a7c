/* The walk of walk.h over a graph that is spread over ranks. */
#ifndef TSW_KERNELS_DAG_WALK_RANKS_H
#define TSW_KERNELS_DAG_WALK_RANKS_H

#include "kernels/base/comm.h"
#include "kernels/dag/walk.h"

/* Collective. Walks from *position, which is the same on every rank, to the end of the path. Each
 * rank's `walk` gets the segments that it found, and *position is left at the path's end. `starts`
 * numbers the spans as tsw_comm_offsets does. */
tsw_status tsw_walk_all_ranks(tsw_walk *walk, tsw_walk_position *position, tsw_comm *comm,
                              const int64_t *starts);

#endif
