/* Threads share a clock, so order in time is enough to match them: one that blocks goes on after
 * the latest signal on its object, and a barrier holds all that arrive before the first leaves. */
#include "engine/link/otf2/thread_waits.h"

#include "kernels/base/map.h"
#include "kernels/base/memory.h"
#include "kernels/base/numbers.h"
#include "kernels/base/parallel.h"
#include "kernels/base/sort.h"

typedef struct {
    const tsw_trace *trace;
    int64_t first_span;
    const int64_t *offset_ns;
    tsw_waits *parts; /* by row of nodes */
} search;

typedef struct {
    int32_t latest;  /* the last signal or arrival, or -1 */
    int64_t exit_ns; /* when the first of the arrivals leaves */
} object;

typedef struct {
    const search *all;
    tsw_waits *waits;
    size_t first;      /* the node's first sync */
    int32_t *previous; /* for each arrival, the one before it at the same barrier */
} process;

static bool is_barrier(uint8_t type) {
    return type >= TSW_SYNC_OMP_BARRIER;
}

static int64_t time_of(const tsw_thread_syncs *syncs, size_t row) {
    return is_barrier(syncs->type[row]) ? syncs->start_ns[row] : syncs->stop_ns[row];
}

static tsw_status add_wait(const process *p, size_t row, size_t cause) {
    const tsw_thread_syncs *syncs = &p->all->trace->otf2_syncs;
    const int32_t *tracks = p->all->trace->spans.track;
    const uint8_t type = syncs->type[row];
    const bool begins = type == TSW_SYNC_TEAM_BEGIN || type == TSW_SYNC_THREAD_BEGIN;
    const int64_t offset = p->all->offset_ns[syncs->node[row]];
    const int64_t start = syncs->start_ns[row] + offset, caused = time_of(syncs, cause) + offset;
    if (tracks[syncs->span[row]] == tracks[syncs->span[cause]] || (!begins && caused <= start))
        return TSW_OK;
    const tsw_wait_pattern pattern = type == TSW_SYNC_ACQUIRE       ? TSW_WAIT_LOCK
                                     : type == TSW_SYNC_OMP_BARRIER ? TSW_WAIT_OMP_BARRIER
                                                                    : TSW_WAIT_THREAD;
    const int64_t ready = begins ? start : caused;
    return tsw_waits_push(p->waits,
                          (tsw_waits_row){syncs->span[row], pattern, start, ready, ready, 0,
                                          TSW_LINK_ISSUED, p->all->first_span + syncs->span[cause],
                                          caused});
}

static tsw_status open_barrier(const process *p, object *barrier) {
    for (int32_t row = barrier->latest; row >= 0; row = p->previous[(size_t)row - p->first])
        TSW_TRY(add_wait(p, (size_t)row, (size_t)barrier->latest));
    *barrier = (object){-1, INT64_MAX};
    return TSW_OK;
}

static tsw_status take_turn(const process *p, object *o, size_t row) {
    const tsw_thread_syncs *syncs = &p->all->trace->otf2_syncs;
    if (is_barrier(syncs->type[row])) {
        if (syncs->start_ns[row] > o->exit_ns)
            TSW_TRY(open_barrier(p, o));
        p->previous[row - p->first] = o->latest;
        o->exit_ns = tsw_min(o->exit_ns, syncs->stop_ns[row]);
    } else if (syncs->type[row] % 2 == 0) {
        return o->latest < 0 ? TSW_OK : add_wait(p, row, (size_t)o->latest);
    }
    o->latest = (int32_t)row;
    return TSW_OK;
}

static tsw_status search_node(void *context, size_t index) {
    const search *all = context;
    const tsw_thread_syncs *syncs = &all->trace->otf2_syncs;
    const tsw_rows own =
        tsw_track_rows(syncs->node, syncs->rows, (size_t)all->trace->nodes.node[index]);
    const size_t count = own.end - own.begin;
    TSW_OWNED int64_t *keys = tsw_alloc(count, sizeof *keys);
    TSW_OWNED uint32_t *rows = tsw_alloc(count, sizeof *rows);
    TSW_OWNED int32_t *previous = tsw_alloc(count, sizeof *previous);
    if (!keys || !rows || !previous)
        return TSW_E_MEMORY;
    for (size_t i = 0, row = own.begin; i < count; i++, row++) {
        keys[i] = 2 * time_of(syncs, row) + (syncs->type[row] % 2 == 0); /* signals first */
        rows[i] = (uint32_t)row;
    }
    TSW_TRY(tsw_sort_pairs(keys, rows, count));
    const process p = {all, &all->parts[index], own.begin, previous};
    TSW_SCOPED(tsw_map) numbers = {0};
    TSW_LOCAL_VEC(object, objects);
    for (size_t i = 0; i < count; i++) {
        int64_t number;
        TSW_TRY(tsw_map_number(&numbers, syncs->object[rows[i]] << 3 | syncs->type[rows[i]] / 2,
                               &number));
        if ((size_t)number == objects.count)
            TSW_TRY(TSW_PUSH(&objects, (object){-1, INT64_MAX}));
        TSW_TRY(take_turn(&p, &objects.items[number], rows[i]));
    }
    for (size_t i = 0; i < objects.count; i++)
        if (objects.items[i].exit_ns != INT64_MAX)
            TSW_TRY(open_barrier(&p, &objects.items[i]));
    return TSW_OK;
}

tsw_status tsw_find_thread_waits(tsw_trace *trace, int64_t first_span, const int64_t *offset_ns) {
    const size_t count = trace->otf2_syncs.rows ? trace->nodes.rows : 0;
    TSW_OWNED tsw_waits *parts = tsw_alloc(count, sizeof *parts);
    TSW_OWNED tsw_table **tables = tsw_alloc(count, sizeof(tsw_table *));
    if (!parts || !tables)
        return TSW_E_MEMORY;
    for (size_t i = 0; i < count; i++) {
        parts[i] = TSW_EMPTY_TABLE(waits);
        tables[i] = &parts[i].table;
    }
    tsw_status status =
        tsw_parallel_for(count, search_node, &(search){trace, first_span, offset_ns, parts});
    if (status == TSW_OK)
        status = tsw_table_concat(&trace->waits.table, tables, count);
    for (size_t i = 0; i < count; i++)
        tsw_table_release(tables[i]);
    return status;
}
