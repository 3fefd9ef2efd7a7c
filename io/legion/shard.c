/* Moving and releasing shards. */
#include "io/legion/shard.h"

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
