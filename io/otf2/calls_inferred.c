/* MPI calls that can block, but in which the tracer logged no record. Score-P before 8 logs none
 * for MPI_Init, MPI_Finalize, probes, new communicators or non-blocking collectives, and EZTrace
 * none for the completion of a request. The region's name then has to do. */
#ifdef TSW_HAVE_OTF2
#include "io/otf2/calls.h"

/* The communicator is not known, so the calls of each name count as one, in which the nth call of a
 * rank meets the nth of the others. MPI_Init and MPI_Init_thread count as one name. */
static tsw_mpi_calls_row collective_by_name(const tsw_otf2_links *links, const tsw_otf2_frame *call,
                                            tsw_wait_pattern pattern) {
    const int32_t name = pattern == TSW_WAIT_INIT ? 0 : call->kind + 1;
    return (tsw_mpi_calls_row){TSW_CALL_ALL_TO_ALL, TSW_CALL_INFERRED, pattern, .peer = -1,
                               .communicator =
                                   (int32_t)links->at->layout->communicators.rows + name};
}

static tsw_status add_collective(tsw_otf2_links *links, const tsw_otf2_frame *call,
                                 tsw_wait_pattern pattern) {
    const tsw_mpi_calls_row address = collective_by_name(links, call, pattern);
    return tsw_otf2_add_call(links, &address);
}

/* One that a test or an MPI_Waitall may have completed is given up here. Otherwise each later
 * MPI_Wait would be taken for the collective before its own. */
static tsw_status post_collective(tsw_otf2_links *links, const tsw_otf2_frame *call) {
    tsw_otf2_mpi_state *mpi = &links->mpi;
    const tsw_mpi_calls_row address = collective_by_name(links, call, TSW_WAIT_COLLECTIVE);
    const size_t row = tsw_otf2_post(links);
    tsw_otf2_address(links, row, &address);
    if (mpi->oldest < mpi->maybe_done)
        mpi->oldest = mpi->maybe_done;
    return TSW_PUSH(&mpi->posted, row);
}

static tsw_mpi_calls_row any_message(tsw_call_type type) {
    return (tsw_mpi_calls_row){type, TSW_CALL_INFERRED | TSW_CALL_DOUBTFUL, TSW_WAIT_LATE_SENDER,
                               .peer = -1};
}

static bool has_open_receives(const tsw_otf2_links *links) {
    return links->at->faults[TSW_OTF2_OPEN_RECEIVE] > 0;
}

/* Completes the oldest `count` of the pending collectives, and receives whose end is not logged. */
static tsw_status wait_for(tsw_otf2_links *links, size_t count) {
    tsw_otf2_mpi_state *mpi = &links->mpi;
    for (; count > 0 && mpi->oldest < mpi->posted.count; count--)
        TSW_TRY(tsw_otf2_complete(links, mpi->posted.items[mpi->oldest++]));
    const tsw_mpi_calls_row address = any_message(TSW_CALL_BLIND_RECEIVE);
    return has_open_receives(links) ? tsw_otf2_add_call(links, &address) : TSW_OK;
}

/* A polling loop takes one row, which each further call stretches. A lone call blocks nobody. */
static tsw_status poll_for(tsw_otf2_links *links, const tsw_otf2_frame *call, tsw_call_type type) {
    tsw_otf2_polling *polling = &links->polling;
    if (call->span == polling->first_span)
        return TSW_OK;
    if (polling->row < 0) {
        const tsw_mpi_calls_row address = any_message(type);
        polling->row = (int64_t)tsw_otf2_post(links);
        tsw_otf2_address(links, (size_t)polling->row, &address);
    }
    return tsw_otf2_complete(links, (size_t)polling->row);
}

/* No record says which test succeeded, so the last before the next collective is taken for it. */
static tsw_status test(tsw_otf2_links *links, const tsw_otf2_frame *call) {
    const tsw_otf2_mpi_state *mpi = &links->mpi;
    if (mpi->oldest < mpi->posted.count && call->span != links->polling.first_span)
        TSW_TRY(tsw_otf2_complete(links, mpi->posted.items[mpi->oldest]));
    return has_open_receives(links) ? poll_for(links, call, TSW_CALL_BLIND_RECEIVE) : TSW_OK;
}

tsw_status tsw_otf2_infer_call(tsw_otf2_links *links, const tsw_otf2_frame *call) {
    const tsw_mpi_calls_row probe = any_message(TSW_CALL_BLIND_PROBE);
    switch (call->behaviour) {
    case TSW_ACTS_INIT:
        return add_collective(links, call, TSW_WAIT_INIT);
    case TSW_ACTS_FINALIZE:
        return add_collective(links, call, TSW_WAIT_FINALIZE);
    case TSW_ACTS_HANDLE:
        return add_collective(links, call, TSW_WAIT_HANDLE);
    case TSW_ACTS_COLLECTIVE:
        return add_collective(links, call, TSW_WAIT_COLLECTIVE);
    case TSW_ACTS_POST_COLLECTIVE:
        return post_collective(links, call);
    case TSW_ACTS_WAIT:
        return wait_for(links, 1);
    case TSW_ACTS_WAIT_ALL:
        return wait_for(links, SIZE_MAX);
    case TSW_ACTS_TEST:
        return test(links, call);
    case TSW_ACTS_PROBE:
        return tsw_otf2_add_call(links, &probe);
    case TSW_ACTS_IPROBE:
        return poll_for(links, call, TSW_CALL_BLIND_PROBE);
    default:
        return TSW_OK;
    }
}
#endif
