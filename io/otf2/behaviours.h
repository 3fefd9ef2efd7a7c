/* What a visit to a region says about waiting, whether or not the tracer logs records within it. */
#ifndef TSW_IO_OTF2_BEHAVIOURS_H
#define TSW_IO_OTF2_BEHAVIOURS_H

#include <stdbool.h>
#include <stdint.h>

typedef enum {
    TSW_ACTS_PLAIN,

    TSW_ACTS_MPI, /* any MPI call that is none of the following */
    TSW_ACTS_SYNCHRONOUS_SEND,
    TSW_ACTS_BUFFERED_SEND,
    TSW_ACTS_PROBE,
    TSW_ACTS_IPROBE,
    TSW_ACTS_TEST,
    TSW_ACTS_WAIT,
    TSW_ACTS_WAIT_ALL,
    TSW_ACTS_INIT,
    TSW_ACTS_FINALIZE,
    TSW_ACTS_HANDLE, /* makes or frees a communicator, window or file */
    TSW_ACTS_COLLECTIVE,
    TSW_ACTS_POST_COLLECTIVE,
    TSW_ACTS_WINDOW_POST,
    TSW_ACTS_WINDOW_START,
    TSW_ACTS_WINDOW_COMPLETE,

    TSW_ACTS_PARALLEL,
    TSW_ACTS_IMPLICIT_TASK,
    TSW_ACTS_TASK,
    TSW_ACTS_TASK_WAIT,
    TSW_ACTS_OMP_BARRIER,
    TSW_ACTS_THREAD_BARRIER,
    /* Some tracers log a record within these, which then counts instead. */
    TSW_ACTS_LOCK,
    TSW_ACTS_UNLOCK,
    TSW_ACTS_CONDITION_WAIT,
    TSW_ACTS_CONDITION_SIGNAL,
    TSW_ACTS_CREATE,
    TSW_ACTS_JOIN,

    TSW_ACTS_LAUNCH,
    TSW_ACTS_OFFLOAD, /* launches, and waits for what it launched */
    TSW_ACTS_DEVICE_SYNC,
    TSW_ACTS_STREAM_SYNC,
    TSW_ACTS_GPU_WAIT, /* waits for kernels that it does not name */
    TSW_ACTS_GPU_POLL
} tsw_otf2_behaviour;

/* The role and paradigm are OTF2's. */
tsw_otf2_behaviour tsw_otf2_behaviour_of(const char *name, uint64_t role, uint64_t paradigm);

static inline bool tsw_acts_as_mpi(uint8_t behaviour) {
    return behaviour >= TSW_ACTS_MPI && behaviour < TSW_ACTS_PARALLEL;
}

static inline bool tsw_acts_on_gpu(uint8_t behaviour) {
    return behaviour >= TSW_ACTS_LAUNCH;
}

#endif
