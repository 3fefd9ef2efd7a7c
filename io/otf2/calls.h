/* Notes where one location may wait for another, as rows of otf2_calls and otf2_syncs
 * (io/model/links_otf2.h). The timeline feeds it every event; engine/link/otf2 finds the partners.
 *
 *   calls.c            the way in, and the rows of otf2_calls
 *   calls_messages.c   MPI's messages, probes, requests and collectives
 *   calls_one_sided.c  MPI's windows
 *   calls_inferred.c   MPI calls in which the tracer logged no record
 *   threads.c          OpenMP and POSIX threads
 *   devices.c          accelerators */
#ifndef TSW_IO_OTF2_CALLS_H
#define TSW_IO_OTF2_CALLS_H

#include "io/otf2/position.h"

/* Calls that only ask, such as MPI_Test, with no other region between them. */
typedef struct {
    int64_t start_ns;
    int32_t first_span;
    int32_t last_span; /* -1 once the answer has come */
    int64_t row;       /* stands for the loop, in otf2_calls; or -1 */
} tsw_otf2_polling;

typedef struct {
    TSW_VEC(size_t) unclosed; /* rows whose call has not returned yet */
    int32_t recorded_span;    /* the last call that got a row */
    tsw_map requests;
    int64_t open_requests;
    int64_t collective_begin_ns;
    tsw_map own_ranks;    /* by communicator */
    tsw_map window_locks; /* by window and target, the flags of the lock held */
    /* Rows of non-blocking collectives without records. Those from `oldest` on are pending, though
     * those before `maybe_done` may have completed unseen. */
    TSW_VEC(size_t) posted;
    size_t oldest, maybe_done;
} tsw_otf2_mpi_state;

typedef struct {
    uint64_t id;
    size_t first_child; /* in `children` */
} tsw_otf2_task;

typedef struct {
    TSW_VEC(uint64_t) teams;
    TSW_VEC(tsw_otf2_task) tasks;  /* the explicit tasks that are open here */
    TSW_VEC(uint64_t) children;    /* created here, and not waited for yet */
    uint64_t next_task;            /* named by the last switch */
    tsw_thread_syncs_row starting; /* belongs to the next region, if `is_starting` */
    bool is_starting, forked;
    bool passed_barrier;   /* since its team began */
    uint64_t team_to_join; /* the last to end here, if it had no barrier; or 0 */
} tsw_otf2_thread_state;

/* A zeroed one is safe to release. */
typedef struct {
    tsw_otf2_position *at;
    /* This location's rows of otf2_calls. Those past the end are only counted. */
    struct {
        size_t next, end;
    } calls;
    tsw_thread_syncs syncs;

    /* The last Enter or Leave before the present event. Frames seen only in samples do not count:
     * they show where a thread waits, not that it has stopped waiting. */
    int64_t boundary_ns;
    int32_t boundary_span;
    tsw_otf2_polling polling;
    tsw_otf2_mpi_state mpi;
    tsw_otf2_thread_state threads;
    uint64_t stream;  /* the object of the open launch, kernel or synchronisation */
    int32_t gpu_span; /* the last of those that got a row */
} tsw_otf2_links;

/* How many rows of otf2_calls a location with these numbers of events is likely to need. */
size_t tsw_otf2_links_plan(const int64_t *events);
void tsw_otf2_links_start(tsw_otf2_links *links, tsw_otf2_position *at, size_t first_row,
                          size_t end_row);
/* Takes any event that opens or closes no region. */
tsw_status tsw_otf2_links_event(tsw_otf2_links *links, const tsw_otf2_event *event);
/* Afterwards calls.next is calls.end, or more if the rows were too few. */
tsw_status tsw_otf2_links_end(tsw_otf2_links *links);
void tsw_otf2_links_release(tsw_otf2_links *links);

/* The rare parts of the next two. */
tsw_status tsw_otf2_links_entering(tsw_otf2_links *links, const tsw_otf2_event *event);
tsw_status tsw_otf2_links_leaving(tsw_otf2_links *links);

static inline void tsw_otf2_links_note_boundary(tsw_otf2_links *links,
                                                const tsw_otf2_frame *frame) {
    if (!frame->sampled) {
        links->boundary_ns = links->at->now_ns;
        links->boundary_span = frame->span;
    }
}

/* Call it once the frame is pushed. `event` may be NULL. */
static inline tsw_status tsw_otf2_links_enter(tsw_otf2_links *links, const tsw_otf2_event *event) {
    const tsw_otf2_frame *frame = &links->at->frames.items[links->at->frames.count - 1];
    if (frame->behaviour > TSW_ACTS_MPI || links->threads.is_starting || links->at->is_accelerator)
        TSW_TRY(tsw_otf2_links_entering(links, event));
    tsw_otf2_links_note_boundary(links, frame);
    return TSW_OK;
}

/* Call it before the frame is popped. */
static inline tsw_status tsw_otf2_links_leave(tsw_otf2_links *links) {
    const tsw_otf2_frame *frame = &links->at->frames.items[links->at->frames.count - 1];
    if (frame->behaviour != TSW_ACTS_PLAIN || links->at->is_accelerator)
        TSW_TRY(tsw_otf2_links_leaving(links));
    tsw_otf2_links_note_boundary(links, frame);
    return TSW_OK;
}

/* What follows is shared among the files named above. Each event happens at at->now_ns. */

/* The MPI call in which the present event happens, or NULL. */
const tsw_otf2_frame *tsw_otf2_current_call(const tsw_otf2_links *links);
/* Adds a row for an operation that begins in the present call, and gives it no partner yet. */
size_t tsw_otf2_post(tsw_otf2_links *links);
/* Sets the type, flags, pattern, size, peer, communicator and tag. */
void tsw_otf2_address(tsw_otf2_links *links, size_t row, const tsw_mpi_calls_row *address);
/* Notes that the operation completes in the present call, which may so have waited for it. */
tsw_status tsw_otf2_complete(tsw_otf2_links *links, size_t row);
/* All three, for a blocking call. */
tsw_status tsw_otf2_add_call(tsw_otf2_links *links, const tsw_mpi_calls_row *address);
/* Takes a row out of the matching. */
void tsw_otf2_withdraw(tsw_otf2_links *links, size_t row);
/* The type, pattern and flags of an OTF2 collective operation in the present call. */
tsw_mpi_calls_row tsw_otf2_collective(const tsw_otf2_links *links, uint64_t operation);
tsw_status tsw_otf2_add_sync(tsw_otf2_links *links, tsw_thread_syncs_row sync);

tsw_status tsw_otf2_message_event(tsw_otf2_links *links, const tsw_otf2_event *event);
tsw_status tsw_otf2_window_event(tsw_otf2_links *links, const tsw_otf2_event *event);
tsw_status tsw_otf2_infer_call(tsw_otf2_links *links, const tsw_otf2_frame *call);
tsw_status tsw_otf2_threads_event(tsw_otf2_links *links, const tsw_otf2_event *event);
tsw_status tsw_otf2_threads_enter(tsw_otf2_links *links);
tsw_status tsw_otf2_threads_leave(tsw_otf2_links *links);
void tsw_otf2_devices_parameter(tsw_otf2_links *links, const tsw_otf2_event *event);
void tsw_otf2_devices_enter(tsw_otf2_links *links, const tsw_otf2_event *event);
tsw_status tsw_otf2_devices_leave(tsw_otf2_links *links);

#endif
