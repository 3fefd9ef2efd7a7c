/* What the OTF2 reader hands to engine/link/otf2, which empties it. None of it is stored. */
#ifndef TSW_IO_MODEL_LINKS_OTF2_H
#define TSW_IO_MODEL_LINKS_OTF2_H

// clang-format off
/* A non-blocking operation takes two rows: where it was posted, and then its TSW_CALL_COMPLETION. */
typedef enum {
    TSW_CALL_NONE, /* cancelled, never completed, or with no known partner */
    TSW_CALL_SEND,
    TSW_CALL_ISEND,
    TSW_CALL_RECEIVE,
    TSW_CALL_ALL_TO_ALL, /* barriers too; this and all that follow but the last are collectives */
    TSW_CALL_ALL_TO_ONE,
    TSW_CALL_ONE_TO_ALL,
    TSW_CALL_OTHER_COLLECTIVE,
    TSW_CALL_COMPLETION
} tsw_call_type;

#define TSW_MPI_CALLS(C)                                                                       \
    C(U8, type, ANY, "", "A tsw_call_type")                                                    \
    C(I32, node, ANY, "", "The caller")                                                        \
    C(I32, peer, ANY, "", "The other end, or the root; -1 if there is none")                   \
    C(I32, communicator, ANY, "", "The row of communicators")                                  \
    C(I32, tag, ANY, "", "A message's tag; 1 for a collective that cannot end before its input")\
    C(LINK, span, ANY, "", "The region round the event", .target = "spans")                    \
    C(I64, enter_ns, ANY, "ns", "That region's start")                                         \
    C(I64, leave_ns, ANY, "ns", "That region's stop")                                          \
    C(I64, event_ns, ANY, "ns", "The event's own time")

#define TSW_COMMUNICATORS(C)                                                                   \
    C(I32, members, ANY, "", "Its size")

/* Each sort that blocks is followed by the sort that lets it go on. */
typedef enum {
    TSW_SYNC_ACQUIRE, TSW_SYNC_RELEASE,
    TSW_SYNC_TEAM_BEGIN, TSW_SYNC_FORK,
    TSW_SYNC_THREAD_BEGIN, TSW_SYNC_THREAD_CREATE,
    TSW_SYNC_THREAD_WAIT, TSW_SYNC_THREAD_END,
    TSW_SYNC_OMP_BARRIER, /* the last to arrive lets the others go on */
    TSW_SYNC_THREAD_BARRIER = TSW_SYNC_OMP_BARRIER + 2
} tsw_sync_type;

#define TSW_THREAD_SYNCS(C)                                                                    \
    C(U8, type, ANY, "", "A tsw_sync_type")                                                    \
    C(I32, node, ANY, "", "The process")                                                       \
    C(U64, object, ANY, "", "The lock, team or thread; 0 if the trace does not say")           \
    C(ROW, span, ANY, "", "The region in which it happened", .target = "spans")                \
    C(I64, start_ns, ANY, "ns", "Since when the thread may have been blocked")                 \
    C(I64, stop_ns, ANY, "ns", "When it happened")

#define TSW_EXTENTS(C)                                                                         \
    C(I32, node, ANY, "", "A location's process")                                              \
    C(I64, start_ns, ANY, "ns", "The location's first event")                                  \
    C(I64, stop_ns, ANY, "ns", "Its last event")

#define TSW_OTF2_WORK_TABLES(T)                                                                \
    T(otf2_calls, mpi_calls, TSW_MPI_CALLS, TSW_SPLIT,                                         \
      "Never stored: MPI calls by location, in the order posted")                              \
    T(otf2_communicators, communicators, TSW_COMMUNICATORS, TSW_SHARED,                        \
      "Never stored: communicators")                                                           \
    T(otf2_syncs, thread_syncs, TSW_THREAD_SYNCS, TSW_SPLIT,                                   \
      "Never stored: where threads meet, by location")                                         \
    T(otf2_extents, extents, TSW_EXTENTS, TSW_SPLIT, "Never stored: the locations with events")
// clang-format on

#endif
