/* Hands each event to the rules that it bears on, and keeps the rows of otf2_calls. An operation
 * takes its row when it is posted, since that is the order in which MPI matches; the row is filled
 * in when it completes. */
#ifdef TSW_HAVE_OTF2
#include "io/otf2/calls.h"

/* Calls without records cannot be counted beforehand, and too few rows cost a second decoding. So a
 * location gets rows for MPI_Init and MPI_Finalize, and one that communicates some more. */
enum { SPARE_ROWS = 2, SPARE_ROWS_WITH_MPI = 64, RECORDS_PER_SPARE_ROW = 64 };

size_t tsw_otf2_links_plan(const int64_t *events) {
    const int64_t requests = events[TSW_ON_MpiIsend] + events[TSW_ON_MpiIrecvRequest];
    int64_t rows = events[TSW_ON_MpiSend] + events[TSW_ON_MpiIsend] + events[TSW_ON_MpiRecv] +
                   tsw_max(events[TSW_ON_MpiIrecv], events[TSW_ON_MpiIrecvRequest]) +
                   events[TSW_ON_MpiCollectiveEnd] + events[TSW_ON_NonBlockingCollectiveRequest] +
                   events[TSW_ON_RmaCollectiveEnd] + events[TSW_ON_RmaRequestLock] +
                   events[TSW_ON_RmaReleaseLock] + events[TSW_ON_MpiProbe];
    /* Where completions are not logged, each MPI_Wait takes a row of its own. */
    if (events[TSW_ON_MpiIrecv] < events[TSW_ON_MpiIrecvRequest] / 2)
        rows += requests;
    if (rows > 0)
        rows += SPARE_ROWS_WITH_MPI + rows / RECORDS_PER_SPARE_ROW;
    return (size_t)rows + SPARE_ROWS;
}

void tsw_otf2_links_start(tsw_otf2_links *links, tsw_otf2_position *at, size_t first_row,
                          size_t end_row) {
    *links = (tsw_otf2_links){.at = at,
                              .calls = {first_row, end_row},
                              .syncs = TSW_EMPTY_TABLE(thread_syncs),
                              .boundary_ns = -TSW_TIME_LIMIT,
                              .boundary_span = -1,
                              .polling = {.last_span = -1, .row = -1},
                              .mpi = {.recorded_span = -1, .collective_begin_ns = INT64_MAX},
                              .gpu_span = -1};
}

static void release_state(tsw_otf2_links *links) {
    tsw_map_release(&links->mpi.requests);
    tsw_map_release(&links->mpi.own_ranks);
    tsw_map_release(&links->mpi.window_locks);
    tsw_free(links->mpi.unclosed.items);
    tsw_free(links->mpi.posted.items);
    tsw_free(links->threads.teams.items);
    tsw_free(links->threads.tasks.items);
    tsw_free(links->threads.children.items);
    links->mpi = (tsw_otf2_mpi_state){0};
    links->threads = (tsw_otf2_thread_state){0};
}

tsw_status tsw_otf2_links_end(tsw_otf2_links *links) {
    /* Spare rows keep the table sorted by node. */
    for (; links->calls.next < links->calls.end; links->calls.next++)
        links->at->trace->otf2_calls.node[links->calls.next] = links->at->node;
    release_state(links);
    return TSW_OK;
}

void tsw_otf2_links_release(tsw_otf2_links *links) {
    release_state(links);
    tsw_table_release(&links->syncs.table);
    *links = (tsw_otf2_links){0};
}

const tsw_otf2_frame *tsw_otf2_current_call(const tsw_otf2_links *links) {
    for (size_t depth = links->at->frames.count; depth-- > 0;) {
        const tsw_otf2_frame *frame = &links->at->frames.items[depth];
        if (tsw_acts_as_mpi(frame->behaviour))
            return frame;
        if (!frame->sampled) /* only sampled frames lie within a call */
            break;
    }
    return NULL;
}

size_t tsw_otf2_post(tsw_otf2_links *links) {
    const tsw_otf2_position *at = links->at;
    const tsw_otf2_frame *call = tsw_otf2_current_call(links);
    const size_t row = links->calls.next++;
    if (call)
        links->mpi.recorded_span = call->span;
    if (row >= links->calls.end)
        return row;
    tsw_mpi_calls *calls = &at->trace->otf2_calls;
    calls->node[row] = at->node;
    calls->wait_span[row] = -1;
    calls->post_span[row] = call ? call->span : tsw_otf2_span_here(at);
    calls->post_ns[row] =
        call ? call->start_ns : tsw_min(at->now_ns, links->mpi.collective_begin_ns);
    return row;
}

void tsw_otf2_address(tsw_otf2_links *links, size_t row, const tsw_mpi_calls_row *address) {
    if (row >= links->calls.end)
        return;
    tsw_mpi_calls *calls = &links->at->trace->otf2_calls;
    calls->type[row] = address->type;
    calls->flags[row] = address->flags;
    calls->pattern[row] = address->pattern;
    calls->size_bits[row] = address->size_bits;
    calls->peer[row] = address->peer;
    calls->communicator[row] = address->communicator;
    calls->tag[row] = address->tag;
}

void tsw_otf2_withdraw(tsw_otf2_links *links, size_t row) {
    if (row < links->calls.end)
        links->at->trace->otf2_calls.type[row] = TSW_CALL_NONE;
}

/* Score-P leaves out MPI_Test unless it is asked for, and then a request completes in the program's
 * own region. It may have polled ever since the last region began or ended. */
static void complete_outside_call(const tsw_otf2_links *links, size_t row) {
    const tsw_otf2_position *at = links->at;
    tsw_mpi_calls *calls = &at->trace->otf2_calls;
    calls->leave_ns[row] = at->now_ns;
    /* A stream's spans may overlap, and so cannot hold waits. */
    calls->wait_span[row] = at->is_accelerator ? -1 : tsw_otf2_span_here(at);
    calls->flags[row] |= TSW_CALL_INFERRED;
    if (links->mpi.collective_begin_ns != INT64_MAX) {
        calls->enter_ns[row] = links->mpi.collective_begin_ns;
        return;
    }
    calls->enter_ns[row] = links->boundary_span >= 0 ? links->boundary_ns : at->now_ns;
    calls->flags[row] |= TSW_CALL_DOUBTFUL;
}

tsw_status tsw_otf2_complete(tsw_otf2_links *links, size_t row) {
    const tsw_otf2_frame *call = tsw_otf2_current_call(links);
    if (call)
        links->mpi.recorded_span = call->span;
    if (row >= links->calls.end)
        return TSW_OK;
    if (!call || links->at->is_accelerator) {
        complete_outside_call(links, row);
        return TSW_OK;
    }
    tsw_mpi_calls *calls = &links->at->trace->otf2_calls;
    const tsw_otf2_polling *polling = &links->polling;
    calls->wait_span[row] = call->span;
    calls->enter_ns[row] = call->start_ns;
    if (call->span == polling->last_span && call->span != polling->first_span) {
        calls->enter_ns[row] = polling->start_ns;
        calls->flags[row] |= TSW_CALL_INFERRED;
    }
    return TSW_PUSH(&links->mpi.unclosed, row);
}

tsw_status tsw_otf2_add_call(tsw_otf2_links *links, const tsw_mpi_calls_row *address) {
    const size_t row = tsw_otf2_post(links);
    tsw_otf2_address(links, row, address);
    return tsw_otf2_complete(links, row);
}

tsw_status tsw_otf2_add_sync(tsw_otf2_links *links, tsw_thread_syncs_row sync) {
    sync.node = links->at->node;
    return sync.span < 0 ? TSW_OK : tsw_thread_syncs_push(&links->syncs, sync);
}

tsw_status tsw_otf2_links_event(tsw_otf2_links *links, const tsw_otf2_event *event) {
    const tsw_otf2_event_kind kind = event->kind;
    if (kind >= TSW_ON_RmaWinCreate && kind <= TSW_ON_RmaOpCompleteRemote)
        return tsw_otf2_window_event(links, event);
    if (kind == TSW_ON_ParameterUnsignedInt) {
        tsw_otf2_devices_parameter(links, event);
        return TSW_OK;
    }
    const bool of_threads = (kind >= TSW_ON_OmpFork && kind <= TSW_ON_OmpTaskComplete) ||
                            (kind >= TSW_ON_ThreadFork && kind <= TSW_ON_ThreadEnd);
    if (!of_threads)
        return tsw_otf2_message_event(links, event);
    if (!links->at->has_siblings || links->at->is_accelerator)
        return TSW_OK;
    return tsw_otf2_threads_event(links, event);
}

static bool polls(uint8_t behaviour) {
    return behaviour == TSW_ACTS_TEST || behaviour == TSW_ACTS_IPROBE ||
           behaviour == TSW_ACTS_GPU_POLL;
}

tsw_status tsw_otf2_links_entering(tsw_otf2_links *links, const tsw_otf2_event *event) {
    const tsw_otf2_position *at = links->at;
    const tsw_otf2_frame *frame = &at->frames.items[at->frames.count - 1];
    tsw_otf2_polling *polling = &links->polling;
    if (polls(frame->behaviour)) {
        if (polling->last_span < 0 || polling->last_span != links->boundary_span)
            *polling = (tsw_otf2_polling){frame->start_ns, frame->span, .row = -1};
        polling->last_span = frame->span;
    }
    if (!at->has_siblings)
        return TSW_OK;
    if (at->is_accelerator || tsw_acts_on_gpu(frame->behaviour))
        tsw_otf2_devices_enter(links, event);
    return at->is_accelerator ? TSW_OK : tsw_otf2_threads_enter(links);
}

static tsw_status leave_call(tsw_otf2_links *links, const tsw_otf2_frame *call) {
    tsw_otf2_mpi_state *mpi = &links->mpi;
    tsw_otf2_polling *polling = &links->polling;
    const bool recorded = mpi->recorded_span >= call->span;
    if (!recorded)
        TSW_TRY(tsw_otf2_infer_call(links, call));
    if (call->behaviour == TSW_ACTS_TEST || call->behaviour == TSW_ACTS_WAIT_ALL)
        mpi->maybe_done = mpi->posted.count;
    /* A record ends a polling loop, and says what it was for. */
    if (recorded && call->span == polling->last_span) {
        polling->last_span = -1;
        if (polling->row >= 0)
            tsw_otf2_withdraw(links, (size_t)polling->row);
        /* Its row is mostly the last, and is used again, so that the planned rows last. */
        if (polling->row >= 0 && (size_t)polling->row + 1 == links->calls.next)
            links->calls.next--;
    }
    tsw_mpi_calls *calls = &links->at->trace->otf2_calls;
    while (mpi->unclosed.count > 0 &&
           calls->wait_span[mpi->unclosed.items[mpi->unclosed.count - 1]] >= call->span)
        calls->leave_ns[mpi->unclosed.items[--mpi->unclosed.count]] = links->at->now_ns;
    return TSW_OK;
}

tsw_status tsw_otf2_links_leaving(tsw_otf2_links *links) {
    const tsw_otf2_position *at = links->at;
    const tsw_otf2_frame *frame = &at->frames.items[at->frames.count - 1];
    if (tsw_acts_as_mpi(frame->behaviour))
        return leave_call(links, frame);
    if (!at->has_siblings)
        return TSW_OK;
    if (at->is_accelerator || tsw_acts_on_gpu(frame->behaviour))
        return tsw_otf2_devices_leave(links);
    return tsw_otf2_threads_leave(links);
}
#endif
