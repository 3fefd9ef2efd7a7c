/* The enumerations of the model. Files hold their indices, so each list only grows at its end. */
#ifndef TSW_IO_MODEL_LABELS_H
#define TSW_IO_MODEL_LABELS_H

// clang-format off
#define TSW_CATEGORIES(L)                                                                      \
    L(TSW_TASK, "task") L(TSW_GPU_KERNEL, "gpu_kernel") L(TSW_META_TASK, "meta_task")          \
    L(TSW_MESSAGE, "message") L(TSW_MAPPER_CALL, "mapper_call")                                \
    L(TSW_RUNTIME_CALL, "runtime_call") L(TSW_APPLICATION_CALL, "application_call")            \
    L(TSW_PROF_TASK, "prof_task") L(TSW_COPY, "copy") L(TSW_FILL, "fill")                      \
    L(TSW_PARTITION, "partition") L(TSW_REGION, "region") L(TSW_NO_CATEGORY, "none")       \
    L(TSW_COMPUTATION, "computation")

/* Whose time it is. For OTF2, MPI and OpenMP runtime regions are meta. Measurement is the
 * profiler's own time, and idle that of a thread with nothing to do: neither is the program's. */
#define TSW_ROLES(L)                                                                           \
    L(TSW_ROLE_APPLICATION, "application") L(TSW_ROLE_META, "meta")                            \
    L(TSW_ROLE_MAPPER, "mapper") L(TSW_ROLE_TRANSFER, "transfer")                              \
    L(TSW_ROLE_MEASUREMENT, "measurement") L(TSW_ROLE_IDLE, "idle")

#define TSW_TRACK_TYPES(L)                                                                     \
    L(TSW_PROCESSOR, "processor") L(TSW_MEMORY, "memory") L(TSW_CHANNEL, "channel")

/* Only "event" suspends its span, and so comes off running_ns. */
#define TSW_WAIT_PATTERNS(L)                                                                   \
    L(TSW_WAIT_EVENT, "event") L(TSW_WAIT_LATE_SENDER, "late_sender")                          \
    L(TSW_WAIT_LATE_RECEIVER, "late_receiver") L(TSW_WAIT_COLLECTIVE, "collective")            \
    L(TSW_WAIT_EARLY_REDUCE, "early_reduce") L(TSW_WAIT_LATE_BROADCAST, "late_broadcast")      \
    L(TSW_WAIT_OMP_BARRIER, "omp_barrier") L(TSW_WAIT_LOCK, "lock")                            \
    L(TSW_WAIT_THREAD, "thread") L(TSW_WAIT_INIT, "mpi_init")                                  \
    L(TSW_WAIT_FINALIZE, "mpi_finalize") L(TSW_WAIT_EARLY_SCAN, "early_scan")                  \
    L(TSW_WAIT_HANDLE, "create_or_free") L(TSW_WAIT_ONE_SIDED, "one_sided")                    \
    L(TSW_WAIT_OMP_TASK, "omp_task") L(TSW_WAIT_OMP_IDLE, "omp_idle") L(TSW_WAIT_GPU, "gpu")

#define TSW_EVENT_KINDS(L)                                                                     \
    L(TSW_EVENT_MERGE, "merge") L(TSW_EVENT_TRIGGER, "trigger") L(TSW_EVENT_POISON, "poison")  \
    L(TSW_EVENT_BARRIER, "barrier") L(TSW_EVENT_RESERVATION, "reservation")                    \
    L(TSW_EVENT_INSTANCE_READY, "instance_ready") L(TSW_EVENT_REDISTRICT, "redistrict")        \
    L(TSW_EVENT_QUEUE, "completion_queue") L(TSW_EVENT_EXTERNAL, "external")                   \
    L(TSW_EVENT_DELETION, "instance_deletion")

/* What `cause` did at `cause_ns`: it finished, or it issued the event from within. "none" means
 * that nothing was waited for, "unknown" that the log does not say what. */
#define TSW_LINK_KINDS(L)                                                                      \
    L(TSW_LINK_NONE, "none") L(TSW_LINK_UNKNOWN, "unknown") L(TSW_LINK_FINISHED, "finished")   \
    L(TSW_LINK_ISSUED, "issued") L(TSW_LINK_INFERRED, "inferred")

#define TSW_PATH_CAUSES(L)                                                                     \
    L(TSW_PATH_RUNNING, "running") L(TSW_PATH_COPYING, "copying") L(TSW_PATH_QUEUED, "queued") \
    L(TSW_PATH_MESSAGE, "message") L(TSW_PATH_RUNTIME, "runtime")                              \
    L(TSW_PATH_UNEXPLAINED, "unexplained") L(TSW_PATH_START_UP, "start_up")                    \
    L(TSW_PATH_SHUTDOWN, "shutdown")

/* A note is no damage. Repaired damage fails --strict. A loss also makes the run incomplete. */
#define TSW_SEVERITIES(L) L(TSW_NOTE, "note") L(TSW_REPAIRED, "repaired") L(TSW_LOST, "lost")

#define TSW_FORMATS(L)                                                                         \
    L(TSW_FORMAT_LEGION, "legion") L(TSW_FORMAT_OTF2, "otf2") L(TSW_FORMAT_MASSIF, "massif")

#define TSW_ENUMS(E)                                                                           \
    E(category, TSW_CATEGORIES) E(role, TSW_ROLES) E(track_type, TSW_TRACK_TYPES)              \
    E(wait_pattern, TSW_WAIT_PATTERNS) E(event_kind, TSW_EVENT_KINDS)                          \
    E(link_kind, TSW_LINK_KINDS) E(path_cause, TSW_PATH_CAUSES) E(severity, TSW_SEVERITIES)    \
    E(format, TSW_FORMATS)

#define TSW_AS_CONSTANT(constant, label) constant,
#define TSW_AS_LABEL(constant, label) label,
/* Gives the type tsw_NAME and the NULL-terminated array tsw_NAME_labels. */
#define TSW_DECLARE_ENUM(name, LIST)                                                           \
    typedef enum { LIST(TSW_AS_CONSTANT) } tsw_##name;                                         \
    extern const char *const tsw_##name##_labels[];
#define TSW_DEFINE_ENUM(name, LIST)                                                            \
    const char *const tsw_##name##_labels[] = {LIST(TSW_AS_LABEL) NULL};

TSW_ENUMS(TSW_DECLARE_ENUM)
// clang-format on

#endif
