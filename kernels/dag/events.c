/* Fills the cells, lists the edges, and reads the answers. */
#include "kernels/dag/events_cell.h"

#include "kernels/base/parallel.h"

/* Realm keeps an event's generation in the low 20 bits of its id; the first is 1. */
enum { MAX_GENERATION = (1 << 20) - 1, ROW_GRAIN = TSW_GRAIN };

static size_t batch_of(size_t at, size_t end) {
    return end - at < TSW_EVENT_BATCH ? end - at : TSW_EVENT_BATCH;
}

static inline uint32_t cell_of(const tsw_event_graph *graph, uint64_t event) {
    const int64_t ghost = graph->ghost_count ? graph->ghost_of(graph->context, event) : -1;
    if (ghost >= 0)
        return (uint32_t)(graph->ids.slots + (size_t)ghost);
    return tsw_idrange_slot(&graph->ids, event);
}

static void fetch_slots(const tsw_event_graph *graph, const uint64_t *events, size_t count,
                        uint32_t *slots) {
    for (size_t i = 0; i < count; i++) {
        slots[i] = events[i] ? tsw_idrange_slot(&graph->ids, events[i]) : 0;
        __builtin_prefetch(&graph->cells[slots[i]]);
    }
}

typedef struct {
    tsw_event_graph *graph;
    const uint8_t *skip_work;
    atomic_size_t first_wins_rows;
} indexing;

static tsw_status index_work(void *context, size_t begin, size_t end) {
    const indexing *work = context;
    tsw_event_graph *graph = work->graph;
    int64_t repeats = 0;
    for (size_t at = begin, count; at < end; at += count) {
        uint32_t slots[TSW_EVENT_BATCH];
        count = batch_of(at, end);
        fetch_slots(graph, graph->work_event + at, count, slots);
        for (size_t i = 0, row = at; i < count; i++, row++) {
            if (!slots[i] || (work->skip_work && work->skip_work[row]))
                continue;
            tsw_event_cell *cell = &graph->cells[slots[i]];
            const bool taken = tsw_cell_lock(cell) != 0;
            repeats += taken;
            if (!taken || row + 1 < cell->origin) {
                cell->ns = graph->work_stop_ns[row];
                cell->origin = (uint32_t)row + 1;
            }
            atomic_store_explicit(&cell->control, TSW_CELL_IS_PRODUCED | TSW_CELL_IS_WORK,
                                  memory_order_release);
        }
    }
    graph->repeated_work += repeats;
    return TSW_OK;
}

/* Takes the adjacent rows of one event. Those of which the first input wins meet in an extra cell.
 * An event that is some work's is explained by that work, whatever else is logged of it. */
static inline void index_run(tsw_event_graph *graph, uint32_t slot, size_t begin, size_t end,
                             tsw_event_edge_list *list) {
    tsw_event_edge *const first = list->edges.items + list->edges.count, *edge = first;
    const bool first_wins = graph->kind[begin] == graph->first_wins_kind;
    const uint32_t to = first_wins ? (uint32_t)atomic_fetch_add(&graph->cell_count, 1) : slot;
    tsw_origin issued = {0};
    for (size_t row = begin; row < end; row++) {
        const bool repeated = row > begin &&
                              graph->performed_ns[row] == graph->performed_ns[row - 1] &&
                              graph->issuer[row] == graph->issuer[row - 1];
        if (!repeated && (graph->issuer[row] || graph->performed_ns[row]))
            issued = tsw_origin_choose(
                graph, issued,
                (tsw_origin){graph->performed_ns[row], (uint32_t)(1 + graph->work_count + row)},
                true);
        if (graph->precondition[row])
            *edge++ = (tsw_event_edge){to, cell_of(graph, graph->precondition[row]) & INT32_MAX};
    }
    uint32_t inputs = (uint32_t)(edge - first);
    if (first_wins) {
        graph->cells[to].control =
            TSW_CELL_IS_PRODUCED | TSW_CELL_IS_FIRST_WINS | inputs * TSW_CELL_ONE_INPUT;
        *edge++ = (tsw_event_edge){slot, to & INT32_MAX};
        inputs = 1;
    } else if (graph->kind[begin] == graph->barrier_kind &&
               (graph->event[begin] & MAX_GENERATION) > 1) {
        *edge++ = (tsw_event_edge){slot, cell_of(graph, graph->event[begin] - 1) & INT32_MAX, true};
        inputs++;
    }
    tsw_event_cell *cell = &graph->cells[slot];
    const uint32_t control = tsw_cell_lock(cell);
    if (control & TSW_CELL_IS_WORK) {
        atomic_store_explicit(&cell->control, control, memory_order_release);
        return;
    }
    tsw_cell_update(graph, cell, issued,
                    (control | TSW_CELL_IS_PRODUCED) + inputs * TSW_CELL_ONE_INPUT);
    list->edges.count += (size_t)(edge - first);
}

/* A run belongs to the range in which it starts. */
static tsw_status index_rows(void *context, size_t begin, size_t end) {
    tsw_event_graph *graph = ((const indexing *)context)->graph;
    tsw_event_edge_list list = {0};
    TSW_TRY(TSW_RESERVE(&list.edges, end - begin));
    tsw_event_edge_list *kept = &graph->edge_lists[begin / ROW_GRAIN];
    tsw_status status = TSW_OK;
    size_t row = begin;
    while (row > 0 && row < end && graph->event[row] == graph->event[row - 1])
        row++;
    while (row < end && status == TSW_OK) {
        uint32_t slots[TSW_EVENT_BATCH] = {0};
        const size_t first = row, count = batch_of(row, end);
        fetch_slots(graph, graph->event + first, count, slots);
        for (size_t stop; row < first + count && status == TSW_OK; row = stop) {
            for (stop = row + 1;
                 stop < graph->row_count && graph->event[stop] == graph->event[row];)
                stop++;
            status = TSW_RESERVE(&list.edges, stop - row + 1);
            if (status == TSW_OK && slots[row - first])
                index_run(graph, slots[row - first], row, stop, &list);
        }
    }
    *kept = list;
    return status;
}

static tsw_status count_first_wins(void *context, size_t begin, size_t end) {
    indexing *work = context;
    const uint8_t *kind = work->graph->kind, first_wins = work->graph->first_wins_kind;
    uint32_t count = 0;
    for (size_t row = begin; row < end; row++)
        count += kind[row] == first_wins;
    work->first_wins_rows += count;
    return TSW_OK;
}

tsw_status tsw_event_graph_index(tsw_event_graph *graph, const uint8_t *skip_work) {
    indexing work = {graph, skip_work};
    const tsw_id_list lists[] = {{graph->work_event, graph->work_count},
                                 {graph->event, graph->row_count}};
    TSW_TRY(tsw_idrange_build(&graph->ids, lists, TSW_COUNT(lists)));
    TSW_TRY(tsw_parallel_ranges(graph->row_count, (size_t)8 * TSW_GRAIN, count_first_wins, &work));
    graph->cell_count = graph->ids.slots + graph->ghost_count;
    if (graph->cell_count + work.first_wins_rows > INT32_MAX ||
        graph->work_count + graph->row_count + graph->ghost_count >= UINT32_MAX)
        return TSW_FAIL(TSW_E_INPUT, "the event graph is too large for one process; select fewer "
                                     "nodes with --nodes, or spread them with tracesweep-mpi");
    graph->cells = tsw_alloc(graph->cell_count + work.first_wins_rows, sizeof *graph->cells);
    graph->answers = tsw_alloc(graph->ghost_count, sizeof *graph->answers);
    graph->edge_lists = tsw_alloc(graph->row_count / ROW_GRAIN + 1, sizeof *graph->edge_lists);
    if (!graph->cells || !graph->answers || !graph->edge_lists)
        return TSW_E_MEMORY;
    graph->edge_list_count = graph->row_count / ROW_GRAIN + 1;
    TSW_TRY(tsw_touch(graph->cells, graph->ids.slots * sizeof *graph->cells));
    for (size_t ghost = 0; ghost < graph->ghost_count; ghost++)
        atomic_init(&graph->cells[graph->ids.slots + ghost].control, TSW_CELL_ONE_INPUT);
    TSW_TRY(tsw_parallel_ranges(graph->work_count, TSW_GRAIN, index_work, &work));
    return tsw_parallel_ranges(graph->row_count, ROW_GRAIN, index_rows, &work);
}

void tsw_event_graph_answer(tsw_event_graph *graph, size_t ghost, tsw_firing firing) {
    tsw_event_cell *cell = &graph->cells[graph->ids.slots + ghost];
    const bool has_source = firing.how == TSW_FIRED_FINISHED || firing.how == TSW_FIRED_ISSUED;
    graph->answers[ghost] = firing;
    cell->ns = firing.ns;
    cell->origin = has_source ? (uint32_t)(1 + graph->work_count + graph->row_count + ghost) : 0;
    uint32_t control = TSW_CELL_IS_PRODUCED;
    if (firing.how == TSW_FIRED_UNKNOWN)
        control = 0;
    else if (firing.partial)
        control |= TSW_CELL_IS_PARTIAL;
    atomic_store_explicit(&cell->control, control, memory_order_relaxed);
}

void tsw_event_graph_firings(const tsw_event_graph *graph, const uint64_t *events, size_t count,
                             tsw_firing *firings) {
    const tsw_event_cell *cells[TSW_EVENT_BATCH];
    for (size_t i = 0; i < count; i++) {
        cells[i] = &graph->cells[cell_of(graph, events[i])];
        __builtin_prefetch(cells[i]);
    }
    for (size_t i = 0; i < count; i++) {
        const size_t row = cells[i]->origin - 1 - graph->work_count;
        if (graph->row_count)
            __builtin_prefetch(&graph->issuer[row < graph->row_count ? row : 0]);
    }
    for (size_t i = 0; i < count; i++) {
        const uint32_t control = atomic_load_explicit(&cells[i]->control, memory_order_relaxed);
        if (control >= TSW_CELL_ONE_INPUT) {
            firings[i] = (tsw_firing){.how = TSW_FIRED_PENDING};
        } else if (cells[i]->origin) {
            firings[i] = tsw_origin_firing(graph, (tsw_origin){cells[i]->ns, cells[i]->origin});
            firings[i].partial = control & TSW_CELL_IS_PARTIAL;
        } else {
            const bool unknown = !control || control & TSW_CELL_IS_PARTIAL;
            firings[i] = (tsw_firing){.how = unknown ? TSW_FIRED_UNKNOWN : TSW_FIRED_NEVER_WAITED};
        }
    }
}

void tsw_event_graph_works(const tsw_event_graph *graph, const uint64_t *events, size_t count,
                           int64_t *works) {
    uint32_t slots[TSW_EVENT_BATCH];
    fetch_slots(graph, events, count, slots);
    for (size_t i = 0; i < count; i++) {
        const tsw_event_cell *cell = &graph->cells[slots[i]];
        const bool own =
            atomic_load_explicit(&cell->control, memory_order_relaxed) & TSW_CELL_IS_WORK;
        works[i] = own ? graph->first_work + cell->origin - 1 : -1;
    }
}

size_t tsw_event_graph_bytes(const tsw_event_graph *graph) {
    return graph->cell_count * sizeof *graph->cells;
}

void tsw_event_graph_release(tsw_event_graph *graph) {
    tsw_idrange_release(&graph->ids);
    for (size_t i = 0; i < graph->edge_list_count; i++)
        tsw_free(graph->edge_lists[i].edges.items);
    tsw_free(graph->edge_lists);
    tsw_free(graph->cells);
    tsw_free(graph->answers);
    *graph = (tsw_event_graph){0};
}
