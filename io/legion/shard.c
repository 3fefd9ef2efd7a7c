/* Shifting, moving and releasing shards. */
#include "io/legion/shard.h"

void tsw_raw_wait_shift(tsw_raw_wait *wait, int64_t ns) {
    int64_t *times[] = {&wait->start_ns, &wait->ready_ns, &wait->stop_ns, &wait->owner_start_ns,
                        &wait->owner_stop_ns};
    for (size_t t = 0; t < TSW_COUNT(times); t++)
        *times[t] += ns;
}

static void shift_events(const tsw_raw_events *events, int64_t ns) {
    for (size_t i = 0; i < events->rows.count; i++)
        if (events->rows.items[i].performed_ns)
            events->rows.items[i].performed_ns += ns;
}

void tsw_shard_shift(tsw_shard *shard, int64_t ns) {
    for (size_t i = 0; i < shard->work.count + shard->transfers.count; i++) {
        tsw_work *work = tsw_shard_work(shard, i);
        int64_t *times[] = {&work->spawn_ns, &work->create_ns, &work->ready_ns, &work->start_ns,
                            &work->stop_ns};
        for (size_t t = 0; t < TSW_COUNT(times); t++)
            *times[t] += ns;
    }
    for (size_t i = 0; i < shard->waits.count; i++)
        tsw_raw_wait_shift(&shard->waits.items[i], ns);
    for (size_t i = 0; i < shard->instances.count; i++) {
        shard->instances.items[i].create_ns += ns;
        shard->instances.items[i].ready_ns += ns;
        shard->instances.items[i].destroy_ns += ns;
    }
    shift_events(&shard->own_events, ns);
    shift_events(&shard->foreign_events, ns);
}

void tsw_raw_events_release(tsw_raw_events *events) {
    tsw_free(events->rows.items);
    tsw_free(events->kinds.items);
    *events = (tsw_raw_events){0};
}

void tsw_shard_release(tsw_shard *shard) {
    void *arrays[] = {shard->tracks.items,    shard->kinds.items,
                      shard->work.items,      shard->transfers.items,
                      shard->waits.items,     shard->operations.items,
                      shard->instances.items, shard->instance_parts.items,
                      shard->delays.items,    shard->track_row,
                      shard->kind_row};
    for (size_t i = 0; i < TSW_COUNT(arrays); i++)
        tsw_free(arrays[i]);
    tsw_raw_events_release(&shard->own_events);
    tsw_raw_events_release(&shard->foreign_events);
    *shard = (tsw_shard){0};
}

tsw_status tsw_shards_move(tsw_shards *shards, tsw_shards *from) {
    TSW_TRY(TSW_RESERVE(shards, from->count));
    for (size_t i = 0; i < from->count; i++)
        shards->items[shards->count++] = from->items[i];
    from->count = 0;
    tsw_shards_release(from);
    return TSW_OK;
}

void tsw_shards_release(tsw_shards *shards) {
    for (size_t i = 0; i < shards->count; i++)
        tsw_shard_release(&shards->items[i]);
    tsw_free(shards->items);
    *shards = (tsw_shards){0};
}
