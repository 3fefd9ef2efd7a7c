/* The analyses, in the order in which the pipeline runs them. Each is collective, reads and fills
 * tables of job->model, and does nothing when the tables that it needs are empty on every rank. */
#ifndef TSW_ENGINE_STAGES_H
#define TSW_ENGINE_STAGES_H

#include "io/job.h"

/* Over the whole run, straight after reading. */

/* Turns the events that the reader left in `creator` into links, and fills the causes of launches
 * and waits from the event graph. */
tsw_status tsw_find_event_causes(tsw_job *job);
/* Fills in creators and causes that the log does not state, marking guesses as inferred. */
tsw_status tsw_infer_causes(tsw_job *job);
/* Matches messages and collectives, corrects the clocks, and fills the waits and their causes. */
tsw_status tsw_find_wait_states(tsw_job *job);
/* Walks back along creators and causes to fill /results/critical_path. */
tsw_status tsw_find_critical_path(tsw_job *job);

/* Cuts the trace, the critical path, start_ns and stop_ns down to the trims and nodes. */
tsw_status tsw_trim(tsw_job *job);
/* Whether tsw_trim does anything. */
bool tsw_trims(const tsw_settings *settings);

/* Over what is left. These run again when a stored run is restricted, on emptied results. */

/* running_ns and the stacking levels. */
tsw_status tsw_measure_spans(tsw_job *job);
/* processors, memories, channels and utilization. */
tsw_status tsw_sweep_tracks(tsw_job *job);
/* kinds, overall and by node and processor. */
tsw_status tsw_summarise_kinds(tsw_job *job);
/* These two may run beside the rest, which must therefore not read their tables. */
tsw_status tsw_profile_critical_path(tsw_job *job);
/* critical_queues: what ran while the work on the path was queued. */
tsw_status tsw_explain_queues(tsw_job *job);
/* Message latency, provenance and the instances at each memory's peak. */
tsw_status tsw_summarise_launches(tsw_job *job);
/* Call paths, messages, wait states, metrics and I/O. */
tsw_status tsw_summarise_regions(tsw_job *job);
tsw_status tsw_summarise_heap(tsw_job *job);
/* The nodes and processors that fell behind. */
tsw_status tsw_find_outliers(tsw_job *job);

#endif
