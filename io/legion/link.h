/* Turns the shards of all ranks into one trace. Every step is collective, and they run in the order
 * declared, but in one process those from kinds to events run at once. Shards are always in the
 * order of the inputs, which does not depend on the ranks. */
#ifndef TSW_IO_LEGION_LINK_H
#define TSW_IO_LEGION_LINK_H

#include "io/legion/shard.h"
#include "io/model/event_id.h"

typedef struct {
    tsw_job *job;
    tsw_names names;
    tsw_shards shards;

    /* By node number. */
    int64_t *offset_ns;
    bool *has_log;
    int32_t *rank_of_node; /* never decreases, so a rank's tracks are contiguous */

    tsw_rows own_tracks;
    tsw_text outside_name; /* of the task that stands for a thread outside the runtime */
} tsw_link;

/* Drops logs given twice, refuses two runs, and fills trace.nodes, the arrays above and stop_ns. */
tsw_status tsw_link_nodes(tsw_link *link);
/* Fills trace.tracks and trace.kinds, and each shard's track_row and kind_row. */
tsw_status tsw_link_tracks(tsw_link *link);
tsw_status tsw_link_kinds(tsw_link *link);
tsw_status tsw_link_operations(tsw_link *link);
tsw_status tsw_link_allocations(tsw_link *link);
/* Copies the work, waits and events that belong to other ranks there, as further shards. */
tsw_status tsw_link_exchange(tsw_link *link);
/* These two free the shards' rows as they go. */
tsw_status tsw_link_events(tsw_link *link);
tsw_status tsw_link_spans(tsw_link *link);

const char *tsw_channel_kind(tsw_place place);

static inline bool tsw_link_owns(const tsw_link *link, int32_t track) {
    return track >= 0 && (size_t)track >= link->own_tracks.begin &&
           (size_t)track < link->own_tracks.end;
}

#endif
