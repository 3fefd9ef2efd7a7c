/* MPI events as rows of otf2_calls. A request takes its rows when it is posted, since that is the
 * order in which MPI matches, and they are filled in when it completes. */
#ifdef TSW_HAVE_OTF2
#include "io/otf2/timeline.h"

#ifndef TSW_IO_OTF2_CALLS_H
#include <otf2/otf2.h>

/* An entry of timeline->requests is its first row times REQUEST_SORTS, plus one of these. */
typedef enum { ENDED, SENDING, RECEIVING, COLLECTING, REQUEST_SORTS } request_sort;
enum { MANY_REQUESTS = 1024 };

/* Notes the event's time and place in a row. */
static tsw_status mark(tsw_otf2_timeline *t, size_t row, tsw_call_type type) {
    if (row >= t->calls.end)
        return TSW_OK;
    tsw_mpi_calls *calls = &t->trace->otf2_calls;
    const tsw_otf2_frame *frame = tsw_otf2_innermost(t);
    calls->type[row] = type;
    calls->node[row] = t->tally.view.node;
    calls->span[row] = frame ? frame->span : -1;
    calls->enter_ns[row] = frame ? frame->start_ns : t->last_ns;
    calls->leave_ns[row] = calls->event_ns[row] = t->last_ns;
    return frame ? TSW_PUSH(&t->unclosed, row) : TSW_OK;
}

/* The communicator is the one in which the peer was just looked up. */
static void address(tsw_otf2_timeline *t, size_t row, tsw_call_type type, int32_t peer,
                    uint64_t tag) {
    const int32_t number = t->tally.view.current->number;
    const bool known = number >= 0 && (peer >= 0 || type >= TSW_CALL_ALL_TO_ALL);
    t->oddities[TSW_ODD_UNDEFINED] += !known;
    if (row >= t->calls.end)
        return;
    tsw_mpi_calls *calls = &t->trace->otf2_calls;
    calls->type[row] = known ? type : TSW_CALL_NONE;
    calls->peer[row] = peer;
    calls->communicator[row] = number;
    calls->tag[row] = (int32_t)tag;
}

/* The fields are the peer's rank, the communicator, the tag and the length. */
static tsw_status address_message(tsw_otf2_timeline *t, size_t row, tsw_call_type type,
                                  const uint64_t *fields) {
    int32_t peer;
    TSW_TRY(tsw_otf2_peer(&t->tally.view, fields[1], fields[0], &peer));
    address(t, row, type, peer, fields[2]);
    return type == TSW_CALL_RECEIVE ? TSW_OK : tsw_otf2_tally_message(&t->tally, peer, fields[3]);
}

static tsw_call_type collective_type(uint64_t operation) {
    switch (operation) {
    case OTF2_COLLECTIVE_OP_BARRIER:
    case OTF2_COLLECTIVE_OP_ALLGATHER:
    case OTF2_COLLECTIVE_OP_ALLGATHERV:
    case OTF2_COLLECTIVE_OP_ALLTOALL:
    case OTF2_COLLECTIVE_OP_ALLTOALLV:
    case OTF2_COLLECTIVE_OP_ALLTOALLW:
    case OTF2_COLLECTIVE_OP_ALLREDUCE:
    case OTF2_COLLECTIVE_OP_REDUCE_SCATTER:
    case OTF2_COLLECTIVE_OP_REDUCE_SCATTER_BLOCK:
        return TSW_CALL_ALL_TO_ALL;
    case OTF2_COLLECTIVE_OP_REDUCE:
    case OTF2_COLLECTIVE_OP_GATHER:
    case OTF2_COLLECTIVE_OP_GATHERV:
        return TSW_CALL_ALL_TO_ONE;
    case OTF2_COLLECTIVE_OP_BCAST:
    case OTF2_COLLECTIVE_OP_SCATTER:
    case OTF2_COLLECTIVE_OP_SCATTERV:
        return TSW_CALL_ONE_TO_ALL;
    default:
        return TSW_CALL_OTHER_COLLECTIVE;
    }
}

/* Whether the caller cannot have finished before those that it needs had begun. Where counts may be
 * zero it can. */
static bool is_binding(const uint64_t *fields) {
    switch (fields[0]) {
    case OTF2_COLLECTIVE_OP_BARRIER:
    case OTF2_COLLECTIVE_OP_ALLGATHER:
    case OTF2_COLLECTIVE_OP_ALLTOALL:
    case OTF2_COLLECTIVE_OP_ALLREDUCE:
        return true;
    case OTF2_COLLECTIVE_OP_BCAST:
    case OTF2_COLLECTIVE_OP_SCATTER:
    case OTF2_COLLECTIVE_OP_REDUCE:
    case OTF2_COLLECTIVE_OP_GATHER:
        return fields[4] > 0;
    default:
        return false;
    }
}

/* The fields are the operation, the communicator, the root's rank and the bytes out and in. */
static tsw_status address_collective(tsw_otf2_timeline *t, size_t row, const uint64_t *fields) {
    tsw_otf2_viewpoint *view = &t->tally.view;
    int32_t root;
    TSW_TRY(tsw_otf2_peer(view, fields[1], fields[2], &root));
    /* The members of one group of an intercommunicator need not wait for each other. */
    address(t, row, collective_type(fields[0]),
            fields[2] == OTF2_COLLECTIVE_ROOT_SELF ? view->node : root,
            is_binding(fields) && !view->current->joins_groups);
    return TSW_OK;
}

static void count_open(tsw_otf2_timeline *t, request_sort sort, int change) {
    t->open_requests += change;
    if (sort != COLLECTING)
        t->oddities[sort == SENDING ? TSW_ODD_OPEN_SEND : TSW_ODD_OPEN_RECEIVE] += change;
}

static tsw_status post(tsw_otf2_timeline *t, uint64_t id, request_sort sort) {
    const size_t row = t->calls.next;
    t->calls.next += 2;
    TSW_TRY(mark(t, row, TSW_CALL_NONE));
    if (row + 1 < t->calls.end)
        t->trace->otf2_calls.node[row + 1] = t->tally.view.node;
    /* Score-P never uses an id again, so forget those that have ended. */
    if (t->open_requests == 0 && t->requests.count > MANY_REQUESTS)
        tsw_map_release(&t->requests);
    count_open(t, sort, 1);
    return tsw_map_set(&t->requests, id, (int64_t)(row * REQUEST_SORTS + sort));
}

/* Ends the request if it is open and of this sort; *row is then its first row, and otherwise -1. */
static tsw_status end(tsw_otf2_timeline *t, uint64_t id, request_sort sort, int64_t *row) {
    const int64_t entry = tsw_map_get(&t->requests, id);
    *row = entry >= 0 && entry % REQUEST_SORTS == sort ? entry / REQUEST_SORTS : -1;
    if (*row < 0)
        return TSW_OK;
    count_open(t, sort, -1);
    return tsw_map_set(&t->requests, id, ENDED);
}

/* One that was not posted on this location counts as a blocking call. */
static tsw_status complete(tsw_otf2_timeline *t, uint64_t id, request_sort sort, size_t *row) {
    int64_t posted;
    TSW_TRY(end(t, id, sort, &posted));
    if (posted < 0 && sort == SENDING)
        return TSW_OK;
    *row = posted < 0 ? t->calls.next++ : (size_t)posted;
    return posted < 0 ? mark(t, *row, TSW_CALL_NONE) : mark(t, *row + 1, TSW_CALL_COMPLETION);
}

static tsw_status cancel(tsw_otf2_timeline *t, uint64_t id) {
    for (request_sort sort = SENDING; sort < REQUEST_SORTS; sort++) {
        int64_t row;
        TSW_TRY(end(t, id, sort, &row));
        if (row >= 0 && (size_t)row < t->calls.end)
            t->trace->otf2_calls.type[row] = TSW_CALL_NONE;
    }
    return TSW_OK;
}

tsw_status tsw_otf2_mpi_event(tsw_otf2_timeline *t, const tsw_otf2_event *event) {
    const uint64_t *fields = event->fields;
    size_t row = t->calls.next;
    switch (event->kind) {
    case TSW_ON_MpiSend:
    case TSW_ON_MpiRecv:
        TSW_TRY(mark(t, t->calls.next++, TSW_CALL_NONE));
        return address_message(
            t, row, event->kind == TSW_ON_MpiSend ? TSW_CALL_SEND : TSW_CALL_RECEIVE, fields);
    case TSW_ON_MpiIsend:
        TSW_TRY(post(t, fields[4], SENDING));
        return address_message(t, row, TSW_CALL_ISEND, fields);
    case TSW_ON_MpiIsendComplete:
        return complete(t, fields[0], SENDING, &row);
    case TSW_ON_MpiIrecvRequest:
        return post(t, fields[0], RECEIVING);
    case TSW_ON_MpiIrecv:
        TSW_TRY(complete(t, fields[4], RECEIVING, &row));
        return address_message(t, row, TSW_CALL_RECEIVE, fields);
    case TSW_ON_MpiRequestCancelled:
        return cancel(t, fields[0]);
    case TSW_ON_MpiCollectiveEnd:
        TSW_TRY(mark(t, t->calls.next++, TSW_CALL_NONE));
        return address_collective(t, row, fields);
    case TSW_ON_NonBlockingCollectiveRequest:
        return post(t, fields[0], COLLECTING);
    case TSW_ON_NonBlockingCollectiveComplete:
        TSW_TRY(complete(t, fields[5], COLLECTING, &row));
        return address_collective(t, row, fields);
    default:
        return TSW_OK;
    }
}
#endif
#endif
