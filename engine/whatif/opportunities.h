/* Ranks the changes that would gain the most. */
#ifndef TSW_ENGINE_WHATIF_OPPORTUNITIES_H
#define TSW_ENGINE_WHATIF_OPPORTUNITIES_H

#include "engine/whatif/replay.h"

/* Fills results.opportunities of the replay's model. `recorded` holds the run's critical path. */
tsw_status tsw_rank_opportunities(tsw_replay *replay, const tsw_results *recorded);

#endif
