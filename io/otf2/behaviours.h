/* What a visit to a region says about waiting, whether or not the tracer logs records within it. */
#ifndef TSW_IO_OTF2_BEHAVIOURS_H
#define TSW_IO_OTF2_BEHAVIOURS_H

#include <stdint.h>

/* What entering a region says about threads, for tracers that log nothing else about them. */
typedef enum {
    TSW_ACTS_PLAIN,
    TSW_ACTS_PARALLEL,
    TSW_ACTS_IMPLICIT_TASK,
    TSW_ACTS_OMP_BARRIER,
    TSW_ACTS_THREAD_BARRIER,
    TSW_ACTS_LOCK,
    TSW_ACTS_UNLOCK,
    TSW_ACTS_CREATE,
    TSW_ACTS_JOIN
} tsw_otf2_behaviour;

/* The role and paradigm are OTF2's. */
tsw_otf2_behaviour tsw_otf2_behaviour_of(const char *name, uint64_t role, uint64_t paradigm);

#endif
