/* What the OTF2 reader hands to engine/link/otf2, and what that hands to the graph. Each table is
 * emptied by its consumer, and none is stored. */
#ifndef TSW_IO_MODEL_LINKS_OTF2_H
#define TSW_IO_MODEL_LINKS_OTF2_H

#include <stdint.h>

/* How the partner of an MPI operation is found. */
typedef enum {
    TSW_CALL_NONE, /* cancelled, never completed, or with no known partner */

    /* By order within a sender, receiver, communicator and tag. */
    TSW_CALL_SEND,
    TSW_CALL_RECEIVE,
    TSW_CALL_PROBE, /* sees the next message, and leaves it for a receive */

    /* By order within a communicator. */
    TSW_CALL_ALL_TO_ALL, /* barriers too */
    TSW_CALL_ALL_TO_ONE,
    TSW_CALL_ONE_TO_ALL,
    TSW_CALL_SCAN,
    TSW_CALL_BYSTANDER, /* passed MPI_PROC_NULL as the root, and so takes no part */

    /* By time, since no record names the partner. */
    TSW_CALL_BLIND_PROBE,   /* ends with any message to its node */
    TSW_CALL_BLIND_RECEIVE, /* ends with a message to its node for which no receive is logged */
    TSW_CALL_WINDOW_LOCK,
    TSW_CALL_WINDOW_UNLOCK
} tsw_call_type;

enum {
    /* It cannot end before its partner acts; if it seems to, the clocks are wrong. */
    TSW_CALL_BINDING = 1,
    TSW_CALL_INFERRED = 2,
    /* The trace does not show that the location was blocked: see tsw_ends_soon_after. */
    TSW_CALL_DOUBTFUL = 4,
    TSW_CALL_SYNCHRONOUS = 8, /* a send that always waits for its receive */
    TSW_CALL_EXCLUSIVE = 16,  /* of a window lock */
    /* On an intercommunicator, the group of the caller. */
    TSW_CALL_FIRST_GROUP = 32,
    TSW_CALL_SECOND_GROUP = 64,
    TSW_CALL_RELAYS = 128 /* set by tsw_match_relays */
};

/* What the threads and accelerator streams of one process meet on. */
typedef enum {
    TSW_SYNC_LOCK,
    TSW_SYNC_CONDITION, /* semaphores too */
    TSW_SYNC_TEAM_START,
    TSW_SYNC_THREAD_START,
    TSW_SYNC_THREAD_END,
    TSW_SYNC_TASK_START,
    TSW_SYNC_TASK_END,
    TSW_SYNC_OMP_BARRIER, /* at a barrier, each row both waits and signals */
    TSW_SYNC_THREAD_BARRIER,
    TSW_SYNC_KERNEL, /* a launch signals, and a kernel waits */
    TSW_SYNC_KERNEL_END,
    TSW_SYNC_GPU_ALL, /* waits for all that was launched on its stream, or on any */
    TSW_SYNC_GPU_SOME /* waits for kernels that the trace does not name */
} tsw_sync_type;

/* The object of a launch or a kernel is a stream or a call site, and never 0. */
static inline uint64_t tsw_stream_object(uint64_t location) {
    return location << 2 | 1;
}
static inline uint64_t tsw_call_site_object(uint64_t call_site) {
    return call_site << 2 | 2;
}

// clang-format off
#define TSW_MPI_CALLS(C)                                                                       \
    C(U8, type, ANY, "", "A tsw_call_type")                                                    \
    C(U8, flags, ANY, "", "TSW_CALL_BINDING and its like")                                     \
    C(U8, pattern, ANY, "", "The tsw_wait_pattern, should it wait")                            \
    C(U8, size_bits, ANY, "", "For a send, the number of binary digits in its length")         \
    C(I32, node, ANY, "", "The caller")                                                        \
    C(I32, peer, ANY, "", "The other end, the root or the target; -1 if there is none")        \
    C(I32, communicator, ANY, "",                                                              \
      "The row of otf2_communicators; past those, one for each name of a call without records")\
    C(I32, tag, ANY, "", "What further sets it apart: a tag, a lock, or in a scan its rank")   \
    C(I32, post_span, ANY, "", "The call that began it, among the spans of its node's rank")   \
    C(I32, wait_span, ANY, "", "The call that completed it, likewise; -1 if none can block")   \
    C(I64, post_ns, ANY, "ns", "When it began")                                                \
    C(I64, enter_ns, ANY, "ns", "From when the caller may have waited for it")                 \
    C(I64, leave_ns, ANY, "ns", "When the caller went on")

#define TSW_COMMUNICATORS(C)                                                                   \
    C(I32, members, ANY, "", "Its size")

#define TSW_THREAD_SYNCS(C)                                                                    \
    C(U8, type, ANY, "", "A tsw_sync_type")                                                    \
    C(U8, waits, ANY, "", "1 if it may have waited; 0 if it lets others go on")                \
    C(I32, node, ANY, "", "The process")                                                       \
    C(U64, object, ANY, "", "The lock, team, thread, task or stream; 0 if it is not logged")   \
    C(ROW, span, ANY, "", "Where it happened, or the span that it let begin", .target = "spans") \
    C(I64, start_ns, ANY, "ns", "Since when it may have waited; a launch's or kernel's start") \
    C(I64, stop_ns, ANY, "ns", "When it went on or signalled; a launch's or kernel's stop")

#define TSW_EXTENTS(C)                                                                         \
    C(I32, node, ANY, "", "A location's process")                                              \
    C(I64, start_ns, ANY, "ns", "The location's first event")                                  \
    C(I64, stop_ns, ANY, "ns", "Its last event")

/* Every dependence between locations, whether or not it held anything up; filled only under
 * keep_all_edges, in one process. A waiter cannot go on before all signals of its meeting are
 * given, so a collective of n members takes 2n rows and not n * n. */
#define TSW_SYNC_POINTS(C)                                                                     \
    C(I32, meeting, ANY, "", "Shared by the rows that belong together; not all numbers occur") \
    C(ROW, span, ANY, "", "The call that signals or waits", .target = "spans")                 \
    C(U8, waits, ANY, "", "1 for a waiter, 0 for a signal")                                    \
    C(I64, start_ns, ANY, "ns", "When a signal is given; from when a waiter can block")        \
    C(I64, stop_ns, ANY, "ns", "When a waiter went on")                                        \
    C(U8, network, ANY, "", "1 if the call's time, its waiting aside, is transfer")            \
    C(U8, inferred, ANY, "", "1 if a waiter was matched by order or by time")

#define TSW_OTF2_WORK_TABLES(T)                                                                \
    T(otf2_calls, mpi_calls, TSW_MPI_CALLS, TSW_SPLIT,                                         \
      "Never stored: MPI operations by location, in the order posted")                         \
    T(otf2_communicators, communicators, TSW_COMMUNICATORS, TSW_SHARED,                        \
      "Never stored: communicators and windows")                                               \
    T(otf2_syncs, thread_syncs, TSW_THREAD_SYNCS, TSW_SPLIT,                                   \
      "Never stored: where threads and accelerator streams meet, by location")                 \
    T(otf2_extents, extents, TSW_EXTENTS, TSW_SPLIT, "Never stored: the locations with events")\
    T(sync_points, sync_points, TSW_SYNC_POINTS, TSW_SPLIT,                                    \
      "Never stored: all dependences between locations")
// clang-format on

#endif
