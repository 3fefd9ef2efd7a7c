/* Turns the records of one log into a shard. records_*.c take one record at a time; loader.c joins
 * those that refer to each other when the log ends. */
#ifndef TSW_IO_LEGION_LOADER_H
#define TSW_IO_LEGION_LOADER_H

#include "io/legion/preamble.h"
#include "io/legion/shard.h"
#include "io/model/event_id.h"
#include "kernels/base/numbers.h"

/* A wait that did not directly follow its task, and is matched with it when the log ends. */
typedef struct {
    tsw_raw_wait wait;
    uint64_t owner_key;
    int64_t offset;
    bool follows_task; /* it was tried against the task before it */
} tsw_unmatched_wait;

/* One row of CopyInstInfo or FillInstInfo, or the channel of an older copy. */
typedef struct {
    uint64_t fevent, source, target, source_instance, target_instance;
    int64_t transfer; /* -1 until it is joined */
    int32_t fields;
    uint32_t source_field;
    bool indirect, has_memories;
} tsw_transfer_detail;

typedef struct {
    uint64_t fevent;
    int64_t spawn_ns;
} tsw_spawn;

/* The source line at which a task waited for an event. */
typedef struct {
    uint64_t task_event, event, provenance_id;
} tsw_wait_line;

/* A profiler task, and the work or instance that it reports on. */
typedef struct {
    size_t row; /* in the shard's work */
    uint64_t subject;
    bool completion; /* it reports the subject's end, not an instance's allocation */
} tsw_response;

/* An InstanceReadyInfo names an instance, whose creator becomes the issuer of the event's row. */
typedef struct {
    uint64_t instance_key;
    size_t row;
    bool foreign; /* the row is among the shard's foreign events */
} tsw_instance_event;

/* A zeroed one is safe to release. */
typedef struct {
    tsw_shard shard;
    tsw_job *job;
    const tsw_preamble *preamble;
    int64_t name_order; /* the place of this log's names among all logs' */
    int64_t offset;     /* of the current record */
    uint64_t max_dim;
    int64_t last_start_ns, last_event_ns; /* the latest so far */
    bool unwanted;                        /* --nodes leaves this node out */
    bool has_config, has_shutdown;
    bool lacks_end; /* the log is cut, or damaged from some place on */

    tsw_numbering tracks, kinds, senders;
    tsw_map instance_of_key;
    struct {
        bool exists;
        size_t row;
        uint64_t owner_key;
    } last_task; /* waits follow their task */
    TSW_VEC(tsw_wait_line) wait_lines;
    TSW_VEC(tsw_name_rows_row) names;
    TSW_VEC(tsw_unmatched_wait) unmatched_waits;
    TSW_VEC(tsw_transfer_detail) details;
    TSW_VEC(tsw_spawn) spawns;
    TSW_VEC(tsw_response) responses;
    TSW_VEC(tsw_instance_event) instance_events;
} tsw_loader;

/* Takes `count` records of one layout, which lie end to end from `first`. */
typedef tsw_status (*tsw_handler)(tsw_loader *loader, tsw_record first, size_t count);

/* By record type. Each table has the handlers of one records_*.c, and NULL for the other types. */
extern const tsw_handler tsw_description_handlers[TSW_RECORD_COUNT],
    tsw_work_handlers[TSW_RECORD_COUNT], tsw_data_handlers[TSW_RECORD_COUNT],
    tsw_event_handlers[TSW_RECORD_COUNT];

/* Makes the handler NAME_run of a function NAME(loader, record), which the loop inlines. */
#define TSW_HANDLER(name)                                                               \
    static tsw_status name##_run(tsw_loader *loader, tsw_record record, size_t count) { \
        const size_t bytes = record.layout->fixed_bytes;                                \
        for (; count; count--, record.data += bytes, loader->offset += (int64_t)bytes)  \
            TSW_TRY(name(loader, record));                                              \
        return TSW_OK;                                                                  \
    }

/* Spares a large log the copies of its growing arrays. */
tsw_status tsw_loader_reserve(tsw_loader *loader);
/* Joins what is left to join, and adds the log's names to `names`. */
tsw_status tsw_loader_finish(tsw_loader *loader, tsw_names *names);
tsw_status tsw_loader_repair_wild_times(tsw_loader *loader);
tsw_status tsw_loader_join_responses(tsw_loader *loader);
tsw_status tsw_loader_join_transfers(tsw_loader *loader);
tsw_status tsw_loader_join_instances(tsw_loader *loader);
void tsw_loader_release(tsw_loader *loader);

void tsw_loader_set_node(tsw_loader *loader, uint64_t node);
tsw_status tsw_loader_text(tsw_loader *loader, const char *text, tsw_text *id);
tsw_status tsw_loader_event(tsw_loader *loader, tsw_event_kind kind, tsw_raw_event row);

static inline void tsw_loader_fault(tsw_loader *loader, tsw_legion_fault fault) {
    tsw_fault_counts_add(&loader->shard.faults, fault, loader->offset);
}

/* A hash of two ids and a small type, cheap enough for every record. The multiplier is 2^64 over
 * the golden ratio, which spreads neighbouring ids far apart. */
static inline uint64_t tsw_mix(uint64_t a, uint64_t b, uint64_t type) {
    const unsigned __int128 product =
        (unsigned __int128)(b << 4 ^ b >> 60 ^ type) * UINT64_C(0x9e3779b97f4a7c15);
    return a ^ (uint64_t)product ^ (uint64_t)(product >> 64);
}

/* The next hash to try, should two keys have the same one, as those of a damaged log may. */
static inline uint64_t tsw_rehash_ids(uint64_t taken, uint64_t a, uint64_t b, uint64_t type) {
    const uint64_t words[] = {a, b, type};
    return tsw_hash(words, sizeof words, taken);
}

static inline tsw_status tsw_loader_track(tsw_loader *loader, tsw_track_key key, uint32_t *track) {
    for (uint64_t mixed = tsw_mix(key.id, key.source, key.place);;
         mixed = tsw_rehash_ids(mixed, key.id, key.source, key.place)) {
        TSW_TRY(tsw_number(&loader->tracks, mixed, track));
        if (*track == loader->shard.tracks.count)
            return TSW_PUSH(&loader->shard.tracks, key);
        const tsw_track_key *known = &loader->shard.tracks.items[*track];
        if (known->id == key.id && known->source == key.source && known->place == key.place)
            return TSW_OK;
    }
}

tsw_status tsw_loader_new_kind(tsw_loader *loader, tsw_kind_key key);

static inline tsw_status tsw_loader_kind(tsw_loader *loader, tsw_kind_key key, tsw_work *work) {
    for (uint64_t mixed = tsw_mix(key.a, key.b, key.type);;
         mixed = tsw_rehash_ids(mixed, key.a, key.b, key.type)) {
        uint32_t kind;
        TSW_TRY(tsw_number(&loader->kinds, mixed, &kind));
        work->kind = kind % TSW_MAX_KINDS;
        if (kind == loader->shard.kinds.count)
            return tsw_loader_new_kind(loader, key);
        const tsw_kind_key *known = &loader->shard.kinds.items[kind];
        if (known->a == key.a && known->b == key.b && known->type == key.type)
            return TSW_OK;
    }
}

/* A quarter of the model's limit, which leaves room for clock corrections. */
static inline bool tsw_time_valid(int64_t ns) {
    return (uint64_t)ns < TSW_TIME_LIMIT / 4;
}

/* Returns false if the work must be dropped. */
bool tsw_loader_repair_times(tsw_loader *loader, tsw_work *work);

static inline bool tsw_loader_check_times(tsw_loader *loader, tsw_work *work) {
    const bool sound = work->create_ns >= 0 && work->create_ns <= work->ready_ns &&
                       work->ready_ns <= work->start_ns && work->start_ns <= work->stop_ns &&
                       tsw_time_valid(work->stop_ns) && tsw_time_valid(work->spawn_ns);
    if (!sound && !tsw_loader_repair_times(loader, work))
        return false;
    loader->shard.first_ns = tsw_min(loader->shard.first_ns, work->start_ns);
    loader->last_start_ns = tsw_max(loader->last_start_ns, work->start_ns);
    loader->shard.last_ns = tsw_max(loader->shard.last_ns, work->stop_ns);
    return true;
}

/* The times and events that tasks, copies and calls share; a time that a record lacks is
 * the next later one. */
static inline void tsw_read_work(tsw_record record, tsw_work *work) {
    work->stop_ns = (int64_t)TSW_GET(record, stop);
    work->start_ns = (int64_t)TSW_GET(record, start);
    work->ready_ns = tsw_record_time(record, TSW_F_ready, work->start_ns);
    work->create_ns = tsw_record_time(record, TSW_F_create, work->ready_ns);
    work->spawn_ns = tsw_record_time(record, TSW_F_spawn, work->create_ns);
    work->op_id = TSW_GET(record, op_id);
    work->creator = TSW_GET(record, creator);
    work->critical = TSW_GET(record, critical);
    work->fevent = TSW_GET(record, fevent);
    work->track = work->kind = work->flags = 0;
}

/* What a wait and its owner both know. Tasks and meta tasks of one operation do not match. */
static inline uint64_t tsw_owner_key(uint64_t op_id, tsw_kind_key kind) {
    if (kind.type == TSW_WORK_META || kind.type == TSW_WORK_MESSAGE)
        return tsw_mix(op_id, kind.a, TSW_WORK_META);
    return tsw_mix(op_id, kind.b, TSW_WORK_TASK);
}

/* Notes how long a message from another node took. */
tsw_status tsw_loader_delay(tsw_loader *loader, const tsw_work *message);
tsw_status tsw_loader_bound(tsw_loader *loader, tsw_skew_bound bound);
/* Gives the wait to the last task if it is that one's, and else keeps it until the log ends. */
tsw_status tsw_loader_match_wait(tsw_loader *loader, tsw_unmatched_wait found);

#endif
