/* What the machine, Slurm and cgroups allow this process. */
#ifndef TSW_ENGINE_PIPELINE_ALLOWANCE_H
#define TSW_ENGINE_PIPELINE_ALLOWANCE_H

#include "io/model/job.h"
#include "kernels/base/parallel.h"

/* Fills the budget's threads and memory_bytes from the settings, or else from the environment. */
void tsw_allowance_find(const tsw_settings *settings, tsw_budget *budget);

/* Collective. Adds the host, the allowance, its use so far and any Slurm job to /run/facts. */
tsw_status tsw_allowance_record(tsw_job *job);

typedef struct {
    int64_t bytes;
    bool estimated; /* otherwise the need is not known yet, and is more than `bytes` */
} tsw_memory_need;

/* After a job has run out of memory: the limit under which this rank would finish. */
tsw_memory_need tsw_allowance_need(const tsw_job *job);

typedef struct {
    const char *root; /* what stands before /proc and /sys: "", or a folder of mock files */
    int usable_cpus;  /* in this process's affinity mask */
    int online_cpus;
} tsw_host;

typedef struct {
    int64_t amount;
    const char *source; /* what set it; NULL if nothing did */
} tsw_limit;

typedef struct {
    tsw_limit threads;
    tsw_limit memory_bytes;
} tsw_allowance;

/* The decision behind tsw_allowance_find. What a whole host may use is shared evenly among the
 * ranks that the launcher started on it. Unreadable files and malformed values set no limit. */
tsw_allowance tsw_allowance_on(const tsw_host *host, const tsw_settings *settings);

#endif
