/* What one node's log says, in the order logged and on that node's clock. Decoding fills a shard;
 * linking (io/legion/link.h) turns the shards into the trace. A zeroed one is empty. */
#ifndef TSW_IO_LEGION_SHARD_H
#define TSW_IO_LEGION_SHARD_H

#include "io/file/source.h"
#include "io/legion/faults.h"
#include "io/legion/names.h"
#include "io/model/event_id.h"
#include "kernels/base/memory.h"
#include "kernels/clock/skew.h"

typedef enum {
    TSW_ON_PROCESSOR,
    TSW_ON_DEVICE, /* the device beside a GPU's processor */
    TSW_ON_MEMORY,
    TSW_ON_COPY,
    TSW_ON_GATHER,
    TSW_ON_SCATTER,
    TSW_ON_GATHER_SCATTER,
    TSW_ON_FILL,
    TSW_ON_PARTITION
} tsw_place;

typedef struct {
    uint64_t id; /* for a channel, the target memory */
    uint64_t source;
    uint16_t node;
    uint8_t place;
    uint32_t rows, waits;         /* how many the shard has on it */
    uint32_t next_row, next_wait; /* for linking: where they go among those of all shards */
} tsw_track_key;

/* The record that a kind of work comes from, which says what its ids a and b are. */
typedef enum {
    TSW_WORK_TASK,     /* task, variant */
    TSW_WORK_OLD_TASK, /* 0, variant */
    TSW_WORK_IMPLICIT, /* task */
    TSW_WORK_KERNEL,   /* task, variant */
    TSW_WORK_EFFECT,   /* provenance */
    TSW_WORK_META,     /* kind */
    TSW_WORK_MESSAGE,  /* kind of meta task */
    TSW_WORK_PROFILER,
    TSW_WORK_TRANSFER,        /* place, partition operation */
    TSW_WORK_OLD_MESSAGE,     /* kind; this and the rest are nested in other work */
    TSW_WORK_MAPPER_CALL,     /* kind */
    TSW_WORK_RUNTIME_CALL,    /* kind */
    TSW_WORK_APPLICATION_CALL /* provenance */
} tsw_work_type;

typedef struct {
    uint64_t a, b;
    tsw_work_type type;
} tsw_kind_key;

enum { TSW_FLAG_CALL = 128 }; /* beside the model's flags, while linking */

/* `track` and `kind` index the shard's keys. A call's `creator` is
 * the work that it is nested in. */
typedef struct {
    int64_t start_ns, stop_ns;
    int64_t spawn_ns, create_ns, ready_ns;
    uint64_t op_id;
    uint64_t creator, critical, fevent;
    uint32_t track;
    uint32_t kind : 24, flags : 8;
} tsw_work;

/* How long a message seems to have taken, between two clocks. 0 for other work. */
static inline int64_t tsw_work_delay_ns(const tsw_work *work) {
    return work->create_ns - work->spawn_ns;
}

enum { TSW_MAX_KINDS = 1 << 24 }; /* what tsw_work.kind holds */

/* A copy, fill or partition on one channel. It gets its track and kind when the log ends. */
typedef struct {
    tsw_work work;
    int64_t bytes;
    uint64_t source_instance, target_instance;
    int32_t fields;
    uint32_t partition_op;
    uint8_t place; /* by its record: TSW_ON_COPY, TSW_ON_FILL or TSW_ON_PARTITION */
} tsw_raw_transfer;

/* Its owner is known by its place and times, which survive sorting and sending. */
typedef struct {
    int64_t start_ns, ready_ns, stop_ns;
    uint64_t event;
    int64_t owner_start_ns, owner_stop_ns;
    uint64_t owner_op_id, owner_event;
    uint64_t provenance_id;
    uint32_t track;
} tsw_raw_wait;

typedef struct {
    uint64_t event, precondition, issuer;
    int64_t performed_ns;
} tsw_raw_event;

/* The node on whose clock the row's time is, whichever node logged it. */
static inline uint16_t tsw_event_clock(const tsw_raw_event *row) {
    return tsw_event_node(row->issuer ? row->issuer : row->event);
}

/* Events come in long runs of one kind, so the kinds are kept beside them. */
typedef struct {
    TSW_VEC(tsw_raw_event) rows;
    TSW_VEC(uint8_t) kinds;
} tsw_raw_events;

typedef struct {
    uint64_t op_id, parent_id, owner_id;
    uint64_t provenance_id;   /* from 24.06 */
    tsw_text provenance_text; /* up to 24.03 */
    uint32_t kind, task;
    bool has_kind, has_task;
} tsw_raw_operation;

typedef struct {
    uint64_t key; /* unique in the shard */
    uint64_t instance, op_id, memory, creator;
    int64_t bytes, create_ns, ready_ns, destroy_ns;
    bool destroyed;
    uint32_t track;
} tsw_raw_instance;

/* A region (a: tree, b: index space) or a field (a: field space, b: field) of an instance. */
typedef struct {
    uint64_t instance_key, a, b;
    bool is_field;
} tsw_instance_part;

typedef struct {
    const tsw_input *input; /* NULL for rows received from another rank */
    int32_t node;           /* -1 until a record tells */
    int32_t node_count;
    tsw_text host;
    int64_t zero_ns;  /* on the wall clock; 0 if not logged */
    int64_t first_ns; /* the earliest start in it, or INT64_MAX */
    int64_t last_ns;  /* the latest stop */

    int64_t records;
    bool damaged;
    bool from_text;
    tsw_fault_counts faults;

    TSW_VEC(tsw_track_key) tracks;
    TSW_VEC(tsw_kind_key) kinds;
    TSW_VEC(tsw_work) work; /* on processors */
    TSW_VEC(tsw_raw_transfer) transfers;
    TSW_VEC(tsw_raw_wait) waits;
    tsw_raw_events own_events, foreign_events; /* by the node that owns them */
    TSW_VEC(tsw_raw_operation) operations;
    TSW_VEC(tsw_raw_instance) instances;
    TSW_VEC(tsw_instance_part) instance_parts;
    TSW_VEC(tsw_skew_bound) delays; /* of the messages from each other node */

    /* For linking: where each key is in the trace, or -1. Received rows hold the trace's kinds
     * already, so their shard has no kind_row. */
    int32_t *track_row, *kind_row;
} tsw_shard;

/* Counts through the work on processors, and then through the transfers. */
static inline tsw_work *tsw_shard_work(const tsw_shard *shard, size_t index) {
    if (index < shard->work.count)
        return &shard->work.items[index];
    return &shard->transfers.items[index - shard->work.count].work;
}

void tsw_raw_wait_shift(tsw_raw_wait *wait, int64_t ns);
/* Adds to the time of every row, whichever node's clock it is on. */
void tsw_shard_shift(tsw_shard *shard, int64_t ns);

typedef TSW_VEC(tsw_shard) tsw_shards;

/* Appends `from` to `shards`, and leaves it empty. */
tsw_status tsw_shards_move(tsw_shards *shards, tsw_shards *from);
void tsw_shards_release(tsw_shards *shards);
void tsw_raw_events_release(tsw_raw_events *events);
void tsw_shard_release(tsw_shard *shard);

#endif
