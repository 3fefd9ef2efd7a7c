/* The waits of matched MPI calls. A call waits from when it is entered until its partner is, or
 * until it is left if that comes first. */
#include "engine/link/otf2/matching.h"
#include "engine/link/otf2/waits.h"
#include "kernels/base/numbers.h"
#include "kernels/base/parallel.h"
#include "kernels/table/exchange.h"

bool tsw_call_waited(const tsw_matching *m, size_t row) {
    const tsw_mpi_calls *calls = m->calls;
    if (calls->wait_span[row] < 0)
        return false;
    const int64_t enter_ns = tsw_enter_ns(m, row), leave_ns = tsw_leave_ns(m, row);
    const int64_t arrival_ns = tsw_post_ns(m, (size_t)m->partner[row]);
    if (arrival_ns <= enter_ns || leave_ns <= enter_ns)
        return false;
    if (calls->flags[row] & TSW_CALL_DOUBTFUL &&
        !tsw_ends_soon_after(enter_ns, arrival_ns, leave_ns))
        return false;
    /* A send that returns before its receive is posted was buffered. */
    if (calls->type[row] == TSW_CALL_SEND)
        return arrival_ns < leave_ns;
    /* Any other call that seems to may have been held up all the same, if the clocks are a little
     * wrong: by less than the call lasted. */
    return calls->flags[row] & TSW_CALL_BINDING || arrival_ns - leave_ns < leave_ns - enter_ns;
}

typedef struct {
    const tsw_matching *m;
    size_t *firsts;  /* of each range's waits */
    int32_t *owners; /* of each wait, the rank that holds its span; NULL in one process */
} extraction;

/* Takes the partner from each call that did not wait, and counts the others. */
static tsw_status count_range(void *context, size_t begin, size_t end) {
    const extraction *e = context;
    size_t count = 0;
    for (size_t row = begin; row < end; row++) {
        if (e->m->partner[row] < 0)
            continue;
        if (tsw_call_waited(e->m, row))
            count++;
        else
            e->m->partner[row] = -1;
    }
    e->firsts[begin / TSW_GRAIN] = count;
    return TSW_OK;
}

static void store_wait(const tsw_matching *m, size_t row, size_t at) {
    const tsw_mpi_calls *calls = m->calls;
    const tsw_waits *waits = &m->job->model->trace.waits;
    const size_t partner = (size_t)m->partner[row];
    const int64_t arrival_ns = tsw_post_ns(m, partner), leave_ns = tsw_leave_ns(m, row);
    waits->span[at] = calls->wait_span[row];
    waits->pattern[at] = calls->pattern[row];
    waits->start_ns[at] = tsw_enter_ns(m, row);
    waits->ready_ns[at] = waits->stop_ns[at] = tsw_min(arrival_ns, leave_ns);
    /* MPI_Finalize has much work of its own, which may fill the time until the last rank comes. So
     * unless it ends soon after, no time counts as lost; the path still goes to that rank. */
    if (calls->pattern[row] == TSW_WAIT_FINALIZE &&
        !tsw_ends_soon_after(waits->start_ns[at], arrival_ns, leave_ns))
        waits->start_ns[at] = waits->ready_ns[at];
    if (arrival_ns > leave_ns || calls->post_span[partner] < 0) {
        waits->cause_kind[at] = TSW_LINK_UNKNOWN;
        waits->cause[at] = -1;
        return;
    }
    waits->cause_kind[at] =
        calls->flags[row] & TSW_CALL_INFERRED ? TSW_LINK_INFERRED : TSW_LINK_ISSUED;
    waits->cause[at] =
        m->first_spans[m->rank_of_node[calls->node[partner]]] + calls->post_span[partner];
    waits->cause_ns[at] = arrival_ns;
}

static tsw_status store_range(void *context, size_t begin, size_t end) {
    const extraction *e = context;
    size_t at = e->firsts[begin / TSW_GRAIN];
    for (size_t row = begin; row < end; row++) {
        if (e->m->partner[row] < 0)
            continue;
        if (e->owners)
            e->owners[at] = (int32_t)e->m->rank_of_node[e->m->calls->node[row]];
        store_wait(e->m, row, at++);
    }
    return TSW_OK;
}

/* Whether some wait begins before its span. Only inferred ones can, and those with no cause. */
static bool has_polling(const tsw_trace *trace) {
    const tsw_waits *waits = &trace->waits;
    for (size_t row = 0; row < waits->rows; row++)
        if (waits->cause_kind[row] != TSW_LINK_ISSUED &&
            waits->start_ns[row] < trace->spans.start_ns[waits->span[row]])
            return true;
    return false;
}

tsw_status tsw_list_mpi_waits(const tsw_matching *m) {
    tsw_model *model = m->job->model;
    const size_t ranges = m->call_count / TSW_GRAIN + 1;
    TSW_OWNED size_t *firsts = tsw_alloc(ranges, sizeof *firsts);
    TSW_OWNED int32_t *owners = NULL;
    if (!firsts)
        return TSW_E_MEMORY;
    TSW_TRY(tsw_parallel_ranges(m->call_count, TSW_GRAIN, count_range, &(extraction){m, firsts}));
    size_t total = 0;
    for (size_t i = 0; i < ranges; i++) {
        total += firsts[i];
        firsts[i] = total - firsts[i];
    }
    if (m->job->comm->size > 1) {
        owners = tsw_alloc(total, sizeof *owners);
        if (!owners)
            return TSW_E_MEMORY;
    }
    TSW_TRY(tsw_table_resize(&model->trace.waits.table, total));
    TSW_TRY(tsw_parallel_ranges(m->call_count, TSW_GRAIN, store_range,
                                &(extraction){m, firsts, owners}));
    tsw_table_release(&m->calls->table);
    if (owners)
        TSW_TRY(tsw_table_route(&model->trace.waits.table, model->strings, m->job->comm, owners));
    return has_polling(&model->trace) ? tsw_split_waits(&model->trace) : TSW_OK;
}
