/* MPI's records for messages, probes, requests and collectives, as rows of otf2_calls. */
#ifdef TSW_HAVE_OTF2
#include "io/otf2/calls.h"

#include <otf2/otf2.h>

/* An entry of mpi.requests is the row times REQUEST_SORTS, plus one of these. */
typedef enum { ENDED, SENDING, RECEIVING, COLLECTING, REQUEST_SORTS } request_sort;
/* Score-P never uses a request's id again, so past this many the ended ones are forgotten. */
enum { MANY_REQUESTS = 1024 };

enum { PEER, COMMUNICATOR, TAG, LENGTH, REQUEST };                /* the fields of a message */
enum { OPERATION, ROOT = 2, SENT, RECEIVED, COLLECTIVE_REQUEST }; /* and of a collective */
enum { PROBED_MESSAGE = 3 };
enum { COMM_GROUP = 2 };

static tsw_status address_message(tsw_otf2_links *links, size_t row, tsw_call_type type,
                                  const uint64_t *fields) {
    tsw_otf2_position *at = links->at;
    tsw_mpi_calls_row address = {type, TSW_CALL_BINDING, TSW_WAIT_LATE_SENDER,
                                 .tag = (int32_t)fields[TAG]};
    TSW_TRY(tsw_otf2_peer(&at->view, fields[COMMUNICATOR], fields[PEER], &address.peer));
    address.communicator = at->view.current->number;
    if (address.communicator < 0 || address.peer < 0) {
        at->faults[TSW_OTF2_UNDEFINED]++;
        return TSW_OK;
    }
    if (type == TSW_CALL_SEND) {
        const tsw_otf2_frame *call = tsw_otf2_current_call(links);
        const bool synchronous = call && call->behaviour == TSW_ACTS_SYNCHRONOUS_SEND;
        address.flags = synchronous ? TSW_CALL_SYNCHRONOUS : 0;
        address.pattern = TSW_WAIT_LATE_RECEIVER;
        address.size_bits = (uint8_t)(64 - __builtin_clzll(fields[LENGTH] | 1));
    }
    tsw_otf2_address(links, row, &address);
    return TSW_OK;
}

tsw_mpi_calls_row tsw_otf2_collective(const tsw_otf2_links *links, uint64_t operation) {
    const tsw_otf2_frame *call = tsw_otf2_current_call(links);
    if (call && call->behaviour == TSW_ACTS_INIT)
        return (tsw_mpi_calls_row){TSW_CALL_ALL_TO_ALL, .pattern = TSW_WAIT_INIT};
    if (call && call->behaviour == TSW_ACTS_FINALIZE)
        return (tsw_mpi_calls_row){TSW_CALL_ALL_TO_ALL, .pattern = TSW_WAIT_FINALIZE};
    switch (operation) {
    case OTF2_COLLECTIVE_OP_REDUCE:
    case OTF2_COLLECTIVE_OP_GATHER:
    case OTF2_COLLECTIVE_OP_GATHERV:
        return (tsw_mpi_calls_row){TSW_CALL_ALL_TO_ONE, .pattern = TSW_WAIT_EARLY_REDUCE};
    case OTF2_COLLECTIVE_OP_BCAST:
    case OTF2_COLLECTIVE_OP_SCATTER:
    case OTF2_COLLECTIVE_OP_SCATTERV:
        return (tsw_mpi_calls_row){TSW_CALL_ONE_TO_ALL, .pattern = TSW_WAIT_LATE_BROADCAST};
    case OTF2_COLLECTIVE_OP_SCAN:
    case OTF2_COLLECTIVE_OP_EXSCAN:
        return (tsw_mpi_calls_row){TSW_CALL_SCAN, .pattern = TSW_WAIT_EARLY_SCAN};
    default:
        break;
    }
    /* OTF2 lists the operations that make or free something last. */
    const bool handles = operation >= OTF2_COLLECTIVE_OP_CREATE_HANDLE;
    return (tsw_mpi_calls_row){TSW_CALL_ALL_TO_ALL,
                               .pattern = handles ? TSW_WAIT_HANDLE : TSW_WAIT_COLLECTIVE};
}

/* Whether the caller cannot have finished before all that it needs had begun. With no data to
 * receive it can, and so too where the counts may differ from member to member. */
static bool is_binding(const uint64_t *fields) {
    switch (fields[OPERATION]) {
    case OTF2_COLLECTIVE_OP_BARRIER:
        return true;
    case OTF2_COLLECTIVE_OP_ALLGATHER:
    case OTF2_COLLECTIVE_OP_ALLTOALL:
    case OTF2_COLLECTIVE_OP_ALLREDUCE:
    case OTF2_COLLECTIVE_OP_BCAST:
    case OTF2_COLLECTIVE_OP_SCATTER:
    case OTF2_COLLECTIVE_OP_REDUCE:
    case OTF2_COLLECTIVE_OP_GATHER:
        return fields[RECEIVED] > 0;
    default:
        return false;
    }
}

/* The caller's rank in a communicator of `members`, or 0 if it is not among them. */
static tsw_status find_own_rank(tsw_otf2_links *links, uint64_t communicator, int32_t members,
                                int32_t *rank) {
    tsw_otf2_position *at = links->at;
    *rank = (int32_t)tsw_map_get(&links->mpi.own_ranks, communicator);
    if (*rank >= 0)
        return TSW_OK;
    *rank = 0;
    /* In most communicators, the rank is the node's number. */
    for (int64_t i = 0; i < members; i++) {
        const int64_t candidate = (at->node + i) % members;
        int32_t node;
        TSW_TRY(tsw_otf2_peer(&at->view, communicator, (uint64_t)candidate, &node));
        if (node == at->node) {
            *rank = (int32_t)candidate;
            break;
        }
    }
    return tsw_map_set(&links->mpi.own_ranks, communicator, *rank);
}

/* On an intercommunicator, ranks count in the group that the caller is not in. */
static uint8_t own_group(const tsw_otf2_position *at) {
    const tsw_otf2_communicator *communicator = at->view.current;
    if (!communicator->joins_groups)
        return 0;
    const uint64_t *fields = tsw_otf2_find(&at->layout->catalog, TSW_FIELD_Comm, communicator->id);
    const bool others_are_first =
        communicator->group && communicator->group[0] == fields[COMM_GROUP];
    return others_are_first ? TSW_CALL_SECOND_GROUP : TSW_CALL_FIRST_GROUP;
}

static tsw_status address_collective(tsw_otf2_links *links, size_t row, const uint64_t *fields) {
    tsw_otf2_position *at = links->at;
    tsw_mpi_calls_row address = tsw_otf2_collective(links, fields[OPERATION]);
    TSW_TRY(tsw_otf2_peer(&at->view, fields[COMMUNICATOR], fields[ROOT], &address.peer));
    address.communicator = at->view.current->number;
    if (address.communicator < 0) {
        at->faults[TSW_OTF2_UNDEFINED]++;
        return TSW_OK;
    }
    address.flags = own_group(at);
    if (address.flags == 0 && is_binding(fields))
        address.flags = TSW_CALL_BINDING;
    if (fields[ROOT] == OTF2_COLLECTIVE_ROOT_SELF)
        address.peer = at->node;
    if (fields[ROOT] == OTF2_COLLECTIVE_ROOT_THIS_GROUP)
        address.type = TSW_CALL_BYSTANDER;
    if (address.type == TSW_CALL_SCAN)
        TSW_TRY(find_own_rank(links, fields[COMMUNICATOR],
                              at->layout->communicators.members[address.communicator],
                              &address.tag));
    tsw_otf2_address(links, row, &address);
    return TSW_OK;
}

static void count_open(tsw_otf2_links *links, request_sort sort, int change) {
    links->mpi.open_requests += change;
    if (sort != COLLECTING)
        links->at->faults[sort == SENDING ? TSW_OTF2_OPEN_SEND : TSW_OTF2_OPEN_RECEIVE] += change;
}

static tsw_status open_request(tsw_otf2_links *links, uint64_t id, request_sort sort, size_t row) {
    tsw_otf2_mpi_state *mpi = &links->mpi;
    if (mpi->open_requests == 0 && mpi->requests.count > MANY_REQUESTS)
        tsw_map_release(&mpi->requests);
    count_open(links, sort, 1);
    return tsw_map_set(&mpi->requests, id, (int64_t)(row * REQUEST_SORTS + sort));
}

/* Ends the request if it is open and of this sort; *row is then its row, and otherwise -1. */
static tsw_status close_request(tsw_otf2_links *links, uint64_t id, request_sort sort,
                                int64_t *row) {
    const int64_t entry = tsw_map_get(&links->mpi.requests, id);
    *row = entry >= 0 && entry % REQUEST_SORTS == sort ? entry / REQUEST_SORTS : -1;
    if (*row < 0)
        return TSW_OK;
    count_open(links, sort, -1);
    return tsw_map_set(&links->mpi.requests, id, ENDED);
}

static tsw_status cancel(tsw_otf2_links *links, uint64_t id) {
    for (request_sort sort = SENDING; sort < REQUEST_SORTS; sort++) {
        int64_t row;
        TSW_TRY(close_request(links, id, sort, &row));
        if (row >= 0)
            tsw_otf2_withdraw(links, (size_t)row);
    }
    return TSW_OK;
}

/* A receive or collective whose request was not posted on this location counts as blocking. */
static tsw_status finish(tsw_otf2_links *links, request_sort sort, int64_t posted,
                         const uint64_t *fields) {
    const size_t row = posted < 0 ? tsw_otf2_post(links) : (size_t)posted;
    TSW_TRY(sort == RECEIVING ? address_message(links, row, TSW_CALL_RECEIVE, fields)
                              : address_collective(links, row, fields));
    return tsw_otf2_complete(links, row);
}

static tsw_status finish_request(tsw_otf2_links *links, request_sort sort, uint64_t id,
                                 const uint64_t *fields) {
    int64_t row;
    TSW_TRY(close_request(links, id, sort, &row));
    if (sort == SENDING)
        return row < 0 ? TSW_OK : tsw_otf2_complete(links, (size_t)row);
    return finish(links, sort, row, fields);
}

static tsw_status send(tsw_otf2_links *links, const tsw_otf2_event *event) {
    const size_t row = tsw_otf2_post(links);
    TSW_TRY(address_message(links, row, TSW_CALL_SEND, event->fields));
    if (event->kind == TSW_ON_MpiIsend)
        return open_request(links, event->fields[REQUEST], SENDING, row);
    const tsw_otf2_frame *call = tsw_otf2_current_call(links);
    return call && call->behaviour != TSW_ACTS_BUFFERED_SEND ? tsw_otf2_complete(links, row)
                                                             : TSW_OK;
}

/* MPI_Mprobe takes the message out of the matching, and so is the receive that waits for it. The
 * MPI_Mrecv that follows only moves the data. */
static tsw_status probe(tsw_otf2_links *links, const uint64_t *fields) {
    const size_t row = tsw_otf2_post(links);
    const bool takes = fields[PROBED_MESSAGE] != OTF2_UNDEFINED_UINT64;
    TSW_TRY(address_message(links, row, takes ? TSW_CALL_RECEIVE : TSW_CALL_PROBE, fields));
    return tsw_otf2_complete(links, row);
}

tsw_status tsw_otf2_message_event(tsw_otf2_links *links, const tsw_otf2_event *event) {
    const uint64_t *fields = event->fields;
    switch (event->kind) {
    case TSW_ON_MpiSend:
    case TSW_ON_MpiIsend:
        return send(links, event);
    case TSW_ON_MpiIsendComplete:
        return finish_request(links, SENDING, fields[0], fields);
    case TSW_ON_MpiRecv:
        return finish(links, RECEIVING, -1, fields);
    case TSW_ON_MpiIrecvRequest:
        return open_request(links, fields[0], RECEIVING, tsw_otf2_post(links));
    case TSW_ON_MpiIrecv:
        return finish_request(links, RECEIVING, fields[REQUEST], fields);
    case TSW_ON_MpiProbe:
        return probe(links, fields);
    case TSW_ON_MpiRequestCancelled:
        return cancel(links, fields[0]);
    case TSW_ON_MpiCollectiveBegin:
        links->mpi.collective_begin_ns = links->at->now_ns;
        return TSW_OK;
    case TSW_ON_MpiCollectiveEnd:
        TSW_TRY(finish(links, COLLECTING, -1, fields));
        links->mpi.collective_begin_ns = INT64_MAX;
        return TSW_OK;
    case TSW_ON_NonBlockingCollectiveRequest:
        return open_request(links, fields[0], COLLECTING, tsw_otf2_post(links));
    case TSW_ON_NonBlockingCollectiveComplete:
        return finish_request(links, COLLECTING, fields[COLLECTIVE_REQUEST], fields);
    default:
        return TSW_OK;
    }
}
#endif
