/* Legion's rules for what waited for what. These are stages (engine/pipeline/pipeline.h). */
#ifndef TSW_ENGINE_LINK_LEGION_LEGION_H
#define TSW_ENGINE_LINK_LEGION_LEGION_H

#include "io/model/job.h"

/* Turns the events that the reader left in `creator` into links, and fills the causes of launches
 * and waits from the event graph. */
tsw_status tsw_find_event_causes(tsw_job *job);
/* Fills in creators and causes that the log does not state, marking guesses as inferred. */
tsw_status tsw_infer_causes(tsw_job *job);

/* Once the path is found and the faults are merged: events without a source matter as much as they
 * leave the path unexplained, so that becomes their fault's effect_ns. */
void tsw_weigh_unlogged_events(const tsw_model *model);

#endif
