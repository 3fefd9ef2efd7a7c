/* The stretches of a run that efficiencies and findings refer to, and which work is the program's.
 */
#ifndef TSW_ENGINE_ANALYSIS_FINDINGS_PROGRAM_TIME_H
#define TSW_ENGINE_ANALYSIS_FINDINGS_PROGRAM_TIME_H

#include "io/model/job.h"
#include "kernels/base/map.h"
#include "kernels/base/numbers.h"

typedef struct {
    int64_t start_ns, stop_ns;
} tsw_period;

/* The same on every rank. A zeroed one is safe to release. */
typedef struct {
    /* From the end of MPI_Init to the start of MPI_Finalize; without them, from the first
     * application work to the last. */
    tsw_period working;
    tsw_period loop; /* the iterations; empty if there are none */
    /* By kind: 1 for a task such as the top-level one, which only launches the others and waits. */
    int64_t *launches_work;
    tsw_map kind_of_name;
} tsw_program_time;

/* Collective. */
tsw_status tsw_program_time_find(tsw_program_time *program, tsw_job *job);
void tsw_program_time_release(tsw_program_time *program);

/* The first row of trace.kinds with this category and name, or -1. */
int32_t tsw_kind_named(const tsw_program_time *program, uint8_t category, tsw_text name);
/* Whether a kind is the program's computing, as opposed to a launching task or a call within a
 * task. */
bool tsw_is_computing(const tsw_program_time *program, const tsw_kinds *kinds, int32_t kind);
/* Sorts of MPI call, by name. */
bool tsw_is_mpi(const char *name);
bool tsw_is_mpi_io(const char *name);
bool tsw_starts_or_ends_mpi(const char *name);

static inline int64_t tsw_period_length(tsw_period period) {
    return period.stop_ns > period.start_ns ? period.stop_ns - period.start_ns : 0;
}

static inline int64_t tsw_period_overlap(tsw_period period, int64_t start_ns, int64_t stop_ns) {
    return tsw_period_length(
        (tsw_period){tsw_max(period.start_ns, start_ns), tsw_min(period.stop_ns, stop_ns)});
}

#endif
