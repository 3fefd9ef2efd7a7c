/* The cost of delays, after Böhme et al., "Identifying the root causes of wait states in
 * large-scale parallel applications" (ICPP 2010). A wait is charged to the work that its partner
 * did in excess of the waiter's own since the two last met. Where the partner was itself waiting in
 * that time, a share passes on to those waits, and so to their causes. */
#ifndef TSW_ENGINE_ANALYSIS_FINDINGS_DELAYS_DELAYS_H
#define TSW_ENGINE_ANALYSIS_FINDINGS_DELAYS_DELAYS_H

#include "io/model/job.h"

/* The names of causes that are no kind of work. */
#define TSW_UNEXPLAINED_NAME "(unexplained)"
#define TSW_LATE_START_NAME "(late start)"

/* Collective. Fills /results/delays. Waits that end after loop_start_ns and by loop_stop_ns count
 * towards its loop_ns. */
tsw_status tsw_find_delays(tsw_job *job, int64_t loop_start_ns, int64_t loop_stop_ns);

#endif
