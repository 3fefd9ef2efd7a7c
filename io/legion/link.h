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

/* The logs of all ranks, in the order of the inputs. */
// clang-format off
#define TSW_LOGS(C)                                                                            \
    C(I32, node, ANY, "", "-1 if the log is not used")                                         \
    C(I32, node_count, ANY, "", "") C(I32, rank, ANY, "", "") C(U8, damaged, ANY, "", "")      \
    C(TEXT, path, ANY, "", "") C(TEXT, name, ANY, "", "") C(TEXT, host, ANY, "", "")           \
    C(I64, zero_ns, ANY, "", "") C(I64, first_ns, ANY, "", "") C(I64, last_ns, ANY, "", "")    \
    C(I64, records, ANY, "", "")                                                               \
    C(I64, shift_ns, ANY, "", "What was added to every time in its shard")
TSW_DECLARE_TABLE(logs, TSW_LOGS)
// clang-format on

/* Drops logs given twice, refuses two runs, and fills trace.nodes, the arrays above and stop_ns. */
tsw_status tsw_link_nodes(tsw_link *link);
/* Part of that: fills offset_ns, and shifts the logs that need it. */
tsw_status tsw_link_clocks(tsw_link *link, const tsw_logs *logs);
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
