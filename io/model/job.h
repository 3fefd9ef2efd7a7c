/* What readers, analyses and writers work on: the model, the settings and the other ranks. */
#ifndef TSW_IO_MODEL_JOB_H
#define TSW_IO_MODEL_JOB_H

#include "io/model/model.h"
#include "io/model/settings.h"
#include "kernels/base/comm.h"
#include "kernels/base/parallel.h"

#include <pthread.h>

typedef struct {
    tsw_model *model;
    const tsw_settings *settings;
    tsw_comm *comm;
    /* Optional. Called from one thread at a time; total is 0 when it is not known. */
    void (*progress)(void *context, const char *phase, int64_t done, int64_t total);
    void *progress_context;

    /* Optional, from the reader: the memory that the whole analysis will take for the inputs that
     * were read to their end, their size on disk, and that of all this rank's inputs. */
    struct {
        atomic_int_least64_t memory_bytes, input_bytes;
        int64_t all_input_bytes;
    } forecast;

    /* Kept by job.c. */
    pthread_mutex_t lock;
    const char *phase;
    int64_t phase_start_ns;
    int64_t done, total;
} tsw_job;

/* Ends the current phase, adding its times to /run/phases, and begins `name` (a literal) unless it
 * is NULL. `total` is the amount of work that tsw_job_advance will report, or 0. */
tsw_status tsw_job_phase(tsw_job *job, const char *name, int64_t total);
/* The times of the current phase so far, without its name. */
tsw_phases_row tsw_job_phase_times(const tsw_job *job);
/* Thread-safe. Fails once the job is cancelled. */
tsw_status tsw_job_advance(tsw_job *job, int64_t amount);

/* Whether steps that hold collectives can run at once, so that the serial parts of one hide behind
 * the loops of another. Ranks must meet in one order, so this takes a single process. */
bool tsw_job_can_overlap(const tsw_job *job);
/* Runs steps that do not depend on each other: at once if that can be, and otherwise in order. */
tsw_status tsw_job_overlap(const tsw_job *job, size_t count, tsw_task step, void *context);

/* Each module defines its own kinds, as constants. */
typedef struct {
    const char *name; /* snake_case; users' scripts rely on it */
    tsw_severity severity;
    const char *description; /* "What is wrong; what was done about it" */
} tsw_fault_kind;

/* Adds to /results/faults, from any thread of any rank; the pipeline merges the rows. Count in the
 * hot loop and call this once: a count of 0 does nothing. `input` is a tsw_input's name, or "";
 * `offset` is -1 if there is none. What every rank knows alike, only rank 0 reports. */
tsw_status tsw_job_fault(tsw_job *job, const tsw_fault_kind *kind, const char *input, int64_t count,
                         int64_t offset);

/* The same for a fault that moves or loses time: `effect_ns` says how much at most. */
tsw_status tsw_job_fault_effect(tsw_job *job, const tsw_fault_kind *kind, const char *input,
                                int64_t count, int64_t offset, int64_t effect_ns);

/* Adds to /run/inputs and to the model's `records`, from any thread of the rank that read it. */
tsw_status tsw_job_input_read(tsw_job *job, const char *path, int64_t bytes, uint64_t xxh3,
                              int64_t records);

#endif
