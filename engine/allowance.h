/* What the machine, Slurm and cgroups allow this process. */
#ifndef TSW_ENGINE_ALLOWANCE_H
#define TSW_ENGINE_ALLOWANCE_H

#include "io/job.h"
#include "kernels/parallel.h"

/* Fills the budget's threads and memory_bytes from the settings, or else from the environment. */
void tsw_allowance_find(const tsw_settings *settings, tsw_budget *budget);

/* Adds the host, the threads, the ranks and any Slurm job to /run/facts. */
tsw_status tsw_allowance_record(tsw_job *job);

#endif
