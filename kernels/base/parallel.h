/* The only place that opens OpenMP regions. Loops nest: an inner loop's iterations become tasks
 * that idle threads pick up. The host's OpenMP settings are never changed. */
#ifndef TSW_KERNELS_BASE_PARALLEL_H
#define TSW_KERNELS_BASE_PARALLEL_H

#include "kernels/base/status.h"

#include <locale.h>
#include <stdatomic.h>

/* What one library call may use. Bound to the calling thread, and inherited by its loops. */
typedef struct {
    int threads; /* lowered by the first loop, if the system will not start so many */
    bool threads_checked;
    locale_t locale;                  /* optional; its tasks run in it */
    locale_t callers_locale;          /* to go back to when the call ends */
    size_t memory_bytes;              /* 0: no limit */
    bool (*cancelled)(void *context); /* optional; polled from any thread between tasks */
    void *context;
    atomic_int_least64_t parallel_ns;     /* wall time in loops, less their serial time */
    atomic_int_least64_t longest_task_ns; /* the longest iteration that held no loop itself */
} tsw_budget;

/* Binds a budget to this thread and returns the previous one. NULL: one thread, no limit. */
tsw_budget *tsw_budget_bind(tsw_budget *budget);
tsw_budget *tsw_budget_current(void);
int tsw_threads(void);

/* TSW_E_CANCELLED once the caller has asked to stop. Long serial loops call this now and then. */
tsw_status tsw_check_cancel(void);

int64_t tsw_now_ns(void);

/* Runs task(context, 0 .. count - 1), starting them in order: put the largest first. If some fail,
 * the status and message of the lowest index are returned and later ones may be skipped. */
typedef tsw_status (*tsw_task)(void *context, size_t index);
tsw_status tsw_parallel_for(size_t count, tsw_task task, void *context);

/* The same over [begin, end) ranges of `grain` items; the ranges do not depend on the threads. */
typedef tsw_status (*tsw_range_task)(void *context, size_t begin, size_t end);
tsw_status tsw_parallel_ranges(size_t count, size_t grain, tsw_range_task task, void *context);

enum { TSW_GRAIN = 1 << 15 }; /* suits a few nanoseconds of work per item */

#endif
