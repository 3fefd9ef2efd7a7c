/* When the iterations of deferred work end. Legion runs a task as soon as its inputs allow, so the
 * work of several iterations may be under way at once. */
#ifndef TSW_ENGINE_ANALYSIS_ITERATIONS_DEFERRED_H
#define TSW_ENGINE_ANALYSIS_ITERATIONS_DEFERRED_H

#include "engine/analysis/iterations/sequence.h"

/* Iteration k holds the items from starts[k] on; the last ends before the item `end`. */
typedef struct {
    const tsw_sequence *sequence;
    const uint32_t *starts;
    size_t count, end;
} tsw_issued_steps;

/* Fills count + 1 bounds. */
tsw_status tsw_bound_deferred_steps(const tsw_issued_steps *steps, int64_t *bounds_ns);

#endif
