/* Two loops over the blocks: one decodes them, and one copies their rows. Between and after these,
 * the little that depends on the order is done by one thread. */
#include "io/legion/blocks.h"

#include "kernels/base/parallel.h"

typedef struct tsw_block {
    size_t first_run, end_run;
    tsw_loader loader;
    TSW_VEC(uint32_t) log_track, log_kind; /* by the block's own numbers */
    size_t first_work, first_operation, first_own_event, first_foreign_event; /* in the log */
} block;

typedef struct {
    tsw_blocks *blocks;
    tsw_loader *log;
} decoding;

static bool is_operation(tsw_record_type type) {
    return type == TSW_R_OperationInstance || type == TSW_R_MultiTask || type == TSW_R_SliceOwner;
}

static bool is_work_or_event(tsw_record_type type) {
    return (tsw_work_handlers[type] || tsw_event_handlers[type]) && type != TSW_R_SpawnInfo &&
           type != TSW_R_EventWaitInfo;
}

/* A record of varying length is unpacked as it is framed, so the decoder takes it at once. To keep
 * their order, it must then take all others whose rows go to the same place. */
void tsw_blocks_choose_types(tsw_blocks *blocks, const tsw_preamble *preamble) {
    bool operations_vary = false, work_varies = false;
    for (size_t id = 0; id < preamble->ids; id++) {
        const tsw_record_layout *layout = preamble->by_id[id];
        if (layout && !layout->fixed_bytes) {
            operations_vary |= is_operation(layout->type);
            work_varies |= is_work_or_event(layout->type);
        }
    }
    for (tsw_record_type type = 0; type < TSW_RECORD_COUNT; type++)
        blocks->takes[type] =
            (is_operation(type) && !operations_vary) || (is_work_or_event(type) && !work_varies);
}

static block empty_block(const tsw_loader *log) {
    const tsw_shard shard = {
        .input = log->shard.input, .node = log->shard.node, .first_ns = INT64_MAX};
    return (block){.loader = {.shard = shard, .job = log->job, .preamble = log->preamble}};
}

tsw_status tsw_blocks_add(tsw_blocks *blocks, const tsw_loader *log, tsw_record_run run) {
    if (blocks->used == 0 || run.offset - blocks->last_offset >= TSW_BLOCK_BYTES) {
        if (blocks->used == blocks->blocks.count)
            TSW_TRY(TSW_PUSH(&blocks->blocks, empty_block(log)));
        blocks->blocks.items[blocks->used++].first_run = blocks->runs.count;
        blocks->last_offset = run.offset;
    }
    blocks->blocks.items[blocks->used - 1].end_run = blocks->runs.count + 1;
    return TSW_PUSH(&blocks->runs, run);
}

static tsw_status decode_block(void *context, size_t index) {
    const tsw_blocks *blocks = ((const decoding *)context)->blocks;
    block *own = &blocks->blocks.items[index];
    for (size_t i = own->first_run; i < own->end_run; i++) {
        const tsw_record_run *run = &blocks->runs.items[i];
        own->loader.offset = run->offset;
        TSW_TRY(run->handler(&own->loader, run->first, run->count));
    }
    return TSW_OK;
}

static tsw_status number_keys(block *from, tsw_loader *log) {
    const tsw_shard *shard = &from->loader.shard;
    for (size_t t = 0; t < shard->tracks.count; t++) {
        tsw_track_key *key = &shard->tracks.items[t];
        const uint32_t rows = key->rows;
        key->rows = key->waits = 0; /* the waits are counted as they are appended */
        if (t == from->log_track.count) {
            TSW_TRY(TSW_PUSH(&from->log_track, 0));
            TSW_TRY(tsw_loader_track(log, *key, &from->log_track.items[t]));
        }
        log->shard.tracks.items[from->log_track.items[t]].rows += rows;
    }
    while (from->log_kind.count < shard->kinds.count) {
        tsw_work numbered;
        TSW_TRY(tsw_loader_kind(log, shard->kinds.items[from->log_kind.count], &numbered));
        TSW_TRY(TSW_PUSH(&from->log_kind, (uint32_t)numbered.kind));
    }
    return TSW_OK;
}

/* Adds unset rows to a vector, and leaves the place of the first in *first. */
#define EXTEND(vec, rows, first)         \
    do {                                 \
        TSW_TRY(TSW_RESERVE(vec, rows)); \
        *(first) = (vec)->count;         \
        (vec)->count += (rows);          \
    } while (0)

static tsw_status extend_events(tsw_raw_events *events, size_t rows, size_t *first) {
    EXTEND(&events->rows, rows, first);
    EXTEND(&events->kinds, rows, first);
    return TSW_OK;
}

static tsw_status make_room(block *from, tsw_shard *log) {
    const tsw_shard *shard = &from->loader.shard;
    EXTEND(&log->work, shard->work.count, &from->first_work);
    EXTEND(&log->operations, shard->operations.count, &from->first_operation);
    TSW_TRY(extend_events(&log->own_events, shard->own_events.rows.count, &from->first_own_event));
    return extend_events(&log->foreign_events, shard->foreign_events.rows.count,
                         &from->first_foreign_event);
}

static void move_events(const tsw_raw_events *to, size_t first, tsw_raw_events *from) {
    if (from->rows.count == 0)
        return;
    memcpy(to->rows.items + first, from->rows.items, from->rows.count * sizeof *from->rows.items);
    memcpy(to->kinds.items + first, from->kinds.items, from->kinds.count);
    from->rows.count = from->kinds.count = 0;
}

static tsw_status move_rows(void *context, size_t index) {
    const decoding *all = context;
    block *from = &all->blocks->blocks.items[index];
    tsw_shard *shard = &from->loader.shard;
    const tsw_shard *log = &all->log->shard;
    for (size_t i = 0; i < shard->work.count; i++) {
        const tsw_work *work = &shard->work.items[i];
        tsw_work *moved = &log->work.items[from->first_work + i];
        *moved = *work;
        moved->track = from->log_track.items[work->track];
        moved->kind = from->log_kind.items[work->kind] % TSW_MAX_KINDS;
    }
    for (size_t i = 0; i < shard->operations.count; i++)
        log->operations.items[from->first_operation + i] = shard->operations.items[i];
    shard->work.count = shard->operations.count = 0;
    move_events(&log->own_events, from->first_own_event, &shard->own_events);
    move_events(&log->foreign_events, from->first_foreign_event, &shard->foreign_events);
    return TSW_OK;
}

/* Waits that come before the block's first task may belong to the last one of the block before. */
static tsw_status move_waits(block *from, tsw_loader *log) {
    tsw_loader *own = &from->loader;
    for (size_t i = 0; i < own->unmatched_waits.count; i++) {
        const tsw_unmatched_wait *wait = &own->unmatched_waits.items[i];
        if (wait->follows_task)
            TSW_TRY(TSW_PUSH(&log->unmatched_waits, *wait));
        else
            TSW_TRY(tsw_loader_match_wait(log, *wait));
    }
    for (size_t i = 0; i < own->shard.waits.count; i++) {
        tsw_raw_wait wait = own->shard.waits.items[i];
        wait.track = from->log_track.items[wait.track];
        log->shard.tracks.items[wait.track].waits++;
        TSW_TRY(TSW_PUSH(&log->shard.waits, wait));
    }
    if (own->last_task.exists) {
        log->last_task = own->last_task;
        log->last_task.row += from->first_work;
    }
    own->unmatched_waits.count = own->shard.waits.count = 0;
    own->last_task.exists = false;
    return TSW_OK;
}

/* What refers to rows by their place, and what sums the block up. */
static tsw_status move_rest(block *from, tsw_loader *log) {
    tsw_loader *own = &from->loader;
    for (size_t i = 0; i < own->responses.count; i++) {
        own->responses.items[i].row += from->first_work;
        TSW_TRY(TSW_PUSH(&log->responses, own->responses.items[i]));
    }
    for (size_t i = 0; i < own->instance_events.count; i++) {
        tsw_instance_event *ready = &own->instance_events.items[i];
        ready->row += ready->foreign ? from->first_foreign_event : from->first_own_event;
        TSW_TRY(TSW_PUSH(&log->instance_events, *ready));
    }
    own->responses.count = own->instance_events.count = 0;
    for (size_t i = 0; i < own->shard.delays.count; i++)
        TSW_TRY(tsw_loader_bound(log, own->shard.delays.items[i]));
    tsw_fault_counts_move(&log->shard.faults, &own->shard.faults);
    log->shard.first_ns = tsw_min(log->shard.first_ns, own->shard.first_ns);
    log->shard.last_ns = tsw_max(log->shard.last_ns, own->shard.last_ns);
    log->last_start_ns = tsw_max(log->last_start_ns, own->last_start_ns);
    log->last_event_ns = tsw_max(log->last_event_ns, own->last_event_ns);
    return TSW_OK;
}

tsw_status tsw_blocks_decode(tsw_blocks *blocks, tsw_loader *log) {
    const size_t count = blocks->used;
    decoding all = {blocks, log};
    TSW_TRY(tsw_parallel_for(count, decode_block, &all));
    for (size_t i = 0; i < count; i++) {
        TSW_TRY(number_keys(&blocks->blocks.items[i], log));
        TSW_TRY(make_room(&blocks->blocks.items[i], &log->shard));
    }
    TSW_TRY(tsw_parallel_for(count, move_rows, &all));
    const int64_t offset = log->offset;
    for (size_t i = 0; i < count; i++) {
        TSW_TRY(move_waits(&blocks->blocks.items[i], log));
        TSW_TRY(move_rest(&blocks->blocks.items[i], log));
    }
    log->offset = offset;
    blocks->used = blocks->runs.count = 0;
    return TSW_OK;
}

void tsw_blocks_release(tsw_blocks *blocks) {
    for (size_t i = 0; i < blocks->blocks.count; i++) {
        tsw_loader_release(&blocks->blocks.items[i].loader);
        tsw_free(blocks->blocks.items[i].log_track.items);
        tsw_free(blocks->blocks.items[i].log_kind.items);
    }
    tsw_free(blocks->blocks.items);
    tsw_free(blocks->runs.items);
    *blocks = (tsw_blocks){0};
}
