/* The synchronisation of MPI's windows, as rows of otf2_calls. A window counts as a communicator of
 * its own. Puts and gets block nobody, and so have no rows. */
#ifdef TSW_HAVE_OTF2
#include "io/otf2/calls.h"

#include <otf2/otf2.h>

enum { WINDOW_COMMUNICATOR = 2 };

/* Post, start, complete and wait are matched as messages with these tags. A library may block
 * for the target's post in the origin's start or in its complete, so the post is sent to both. */
enum { POST_TO_START, POST_TO_COMPLETE, COMPLETE_TO_WAIT };

static int32_t window_number(tsw_otf2_links *links, uint64_t window) {
    const int32_t number = tsw_otf2_number(links->at->layout, TSW_FIELD_RmaWin, window);
    links->at->faults[TSW_OTF2_UNDEFINED] += number < 0;
    return number;
}

/* Sets *node to the node of a rank of a window that is defined, or to -1. */
static tsw_status find_target(tsw_otf2_position *at, uint64_t window, uint64_t rank,
                              int32_t *node) {
    const uint64_t *fields = tsw_otf2_find(&at->layout->catalog, TSW_FIELD_RmaWin, window);
    return tsw_otf2_peer(&at->view, fields[WINDOW_COMMUNICATOR], rank, node);
}

/* Fences, and making or freeing a window. None is binding: a fence's assertions may say that
 * there is nothing to wait for. */
static tsw_status collective(tsw_otf2_links *links, uint64_t operation, uint64_t window,
                             uint64_t root) {
    tsw_mpi_calls_row address = tsw_otf2_collective(links, operation);
    address.communicator = window_number(links, window);
    if (address.communicator < 0)
        return TSW_OK;
    TSW_TRY(find_target(links->at, window, root, &address.peer));
    if (operation == OTF2_COLLECTIVE_OP_BARRIER)
        address.pattern = TSW_WAIT_ONE_SIDED;
    return tsw_otf2_add_call(links, &address);
}

static void notify(tsw_otf2_links *links, tsw_mpi_calls_row address, int32_t tag) {
    address.type = TSW_CALL_SEND;
    address.tag = tag;
    tsw_otf2_address(links, tsw_otf2_post(links), &address);
}

static tsw_status await(tsw_otf2_links *links, tsw_mpi_calls_row address, int32_t tag) {
    address.type = TSW_CALL_RECEIVE;
    address.tag = tag;
    return tsw_otf2_add_call(links, &address);
}

static tsw_status synchronise_with(tsw_otf2_links *links, uint8_t behaviour,
                                   tsw_mpi_calls_row address) {
    switch (behaviour) {
    case TSW_ACTS_WINDOW_POST:
        notify(links, address, POST_TO_START);
        notify(links, address, POST_TO_COMPLETE);
        return TSW_OK;
    case TSW_ACTS_WINDOW_START:
        return await(links, address, POST_TO_START);
    case TSW_ACTS_WINDOW_COMPLETE:
        notify(links, address, COMPLETE_TO_WAIT);
        return await(links, address, POST_TO_COMPLETE);
    default: /* MPI_Win_wait or MPI_Win_test */
        return await(links, address, COMPLETE_TO_WAIT);
    }
}

/* The record is the same in all four calls, so the region has to say which this is. */
static tsw_status synchronise_group(tsw_otf2_links *links, uint64_t window, uint64_t group_id) {
    const tsw_otf2_frame *call = tsw_otf2_current_call(links);
    const uint64_t *group = tsw_otf2_find(&links->at->layout->catalog, TSW_FIELD_Group, group_id);
    tsw_mpi_calls_row address = {.pattern = TSW_WAIT_ONE_SIDED,
                                 .communicator = window_number(links, window)};
    if (!call || !group || address.communicator < 0 ||
        group[TSW_GROUP_TYPE] != OTF2_GROUP_TYPE_COMM_GROUP)
        return TSW_OK;
    /* The members of such a group are ranks of the world, and so nodes. */
    for (uint64_t i = 0; i < group[TSW_GROUP_SIZE]; i++)
        if (group[TSW_GROUP_MEMBERS + i] < (uint64_t)links->at->layout->node_count) {
            address.peer = (int32_t)group[TSW_GROUP_MEMBERS + i];
            TSW_TRY(synchronise_with(links, call->behaviour, address));
        }
    return TSW_OK;
}

/* MPI_Win_lock_all names no target. The record of a release does not say what sort of lock it was.
 */
static tsw_status lock(tsw_otf2_links *links, tsw_call_type type, const uint64_t *fields) {
    enum { WINDOW, TARGET, LOCK_ID, LOCK_TYPE };
    tsw_mpi_calls_row address = {type, TSW_CALL_INFERRED | TSW_CALL_DOUBTFUL, TSW_WAIT_LOCK,
                                 .communicator = window_number(links, fields[WINDOW]),
                                 .tag = (int32_t)fields[LOCK_ID]};
    if (address.communicator < 0)
        return TSW_OK;
    TSW_TRY(find_target(links->at, fields[WINDOW], fields[TARGET], &address.peer));
    const uint64_t key = fields[WINDOW] << 32 | (uint32_t)fields[TARGET];
    if (type == TSW_CALL_WINDOW_LOCK)
        TSW_TRY(tsw_map_set(&links->mpi.window_locks, key,
                            fields[LOCK_TYPE] == OTF2_LOCK_EXCLUSIVE ? TSW_CALL_EXCLUSIVE : 0));
    if (tsw_map_get(&links->mpi.window_locks, key) == TSW_CALL_EXCLUSIVE)
        address.flags |= TSW_CALL_EXCLUSIVE;
    return tsw_otf2_add_call(links, &address);
}

tsw_status tsw_otf2_window_event(tsw_otf2_links *links, const tsw_otf2_event *event) {
    const uint64_t *fields = event->fields;
    switch (event->kind) {
    case TSW_ON_RmaCollectiveEnd:
        return collective(links, fields[0], fields[2], fields[3]);
    case TSW_ON_RmaGroupSync:
        return synchronise_group(links, fields[1], fields[2]);
    case TSW_ON_RmaRequestLock:
    case TSW_ON_RmaAcquireLock:
        return lock(links, TSW_CALL_WINDOW_LOCK, fields);
    case TSW_ON_RmaReleaseLock:
        return lock(links, TSW_CALL_WINDOW_UNLOCK, fields);
    default:
        return TSW_OK;
    }
}
#endif
