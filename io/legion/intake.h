/* Turns the records of one log into a shard. records_*.c take one record at a time; intake.c joins
 * those that refer to each other when the log ends. */
#ifndef TSW_IO_LEGION_INTAKE_H
#define TSW_IO_LEGION_INTAKE_H

#include "io/legion/preamble.h"
#include "io/legion/shard.h"
#include "io/model/event_id.h"
#include "kernels/base/numbers.h"

/* A wait that did not directly follow its task. */
typedef struct {
    tsw_raw_wait wait;
    uint64_t owner;
    int64_t offset;
} tsw_stray_wait;

/* One row of CopyInstInfo or FillInstInfo, or the channel of an older copy. */
typedef struct {
    uint64_t fevent, source, target, source_instance, target_instance;
    int64_t move; /* -1 until it is joined */
    int32_t fields;
    bool indirect, has_memories;
} tsw_move_detail;

typedef struct {
    uint64_t fevent;
    int64_t spawn_ns;
} tsw_spawn;

/* A profiler task, and the work or instance that it reports on. */
typedef struct {
    size_t row; /* in the shard's work */
    uint64_t subject;
    bool completion; /* it reports the subject's end, not an instance's allocation */
} tsw_response;

/* A zeroed one is safe to release. */
typedef struct {
    tsw_shard shard;
    tsw_job *job;
    const tsw_preamble *preamble;
    int64_t name_order; /* the place of this log's names among all logs' */
    int64_t offset;     /* of the current record */
    uint64_t max_dim;
    bool unwanted; /* --nodes leaves this node out */
    bool has_config, has_shutdown;

    tsw_numbering tracks, kinds, senders;
    tsw_map instance_of_key;
    uint64_t last_owner; /* what a wait must match to belong to last_task */
    size_t last_task;
    TSW_VEC(tsw_name_rows_row) names;
    TSW_VEC(tsw_stray_wait) stray_waits;
    TSW_VEC(tsw_move_detail) details;
    TSW_VEC(tsw_spawn) spawns;
    TSW_VEC(tsw_response) responses;
} tsw_intake;

/* Takes `count` records of one layout, which lie end to end from `first`. */
typedef tsw_status (*tsw_handler)(tsw_intake *intake, tsw_record first, size_t count);

/* Each returns NULL for a type that is not its own. */
tsw_handler tsw_description_handler(tsw_record_type type);
tsw_handler tsw_work_handler(tsw_record_type type);
tsw_handler tsw_data_handler(tsw_record_type type);
tsw_handler tsw_event_handler(tsw_record_type type);

/* Makes the handler NAME_run of a function NAME(intake, record), which the loop inlines. */
#define TSW_HANDLER(name)                                                               \
    static tsw_status name##_run(tsw_intake *intake, tsw_record record, size_t count) { \
        const size_t bytes = record.plan->fixed_bytes;                                  \
        for (; count; count--, record.data += bytes, intake->offset += (int64_t)bytes)  \
            TSW_TRY(name(intake, record));                                              \
        return TSW_OK;                                                                  \
    }

/* Spares a large log the copies of its growing arrays. */
tsw_status tsw_intake_reserve(tsw_intake *intake);
/* Joins what is left to join, and gives the names to the pool. */
tsw_status tsw_intake_finish(tsw_intake *intake, tsw_names *names);
tsw_status tsw_intake_join_responses(tsw_intake *intake);
tsw_status tsw_intake_join_moves(tsw_intake *intake);
tsw_status tsw_intake_join_instances(tsw_intake *intake);
void tsw_intake_release(tsw_intake *intake);

void tsw_intake_set_node(tsw_intake *intake, uint64_t node);
tsw_status tsw_intake_text(tsw_intake *intake, const char *text, tsw_text *id);
tsw_status tsw_intake_event(tsw_intake *intake, tsw_event_kind kind, tsw_raw_event row);

static inline void tsw_intake_fault(tsw_intake *intake, tsw_legion_fault fault) {
    tsw_tally_add(&intake->shard.faults, fault, intake->offset);
}

/* Tells apart any two triples that a real log holds. */
static inline uint64_t tsw_mix(uint64_t a, uint64_t b, uint64_t sort) {
    const unsigned __int128 product =
        (unsigned __int128)(b << 4 ^ b >> 60 ^ sort) * UINT64_C(0x9e3779b97f4a7c15);
    return a ^ (uint64_t)product ^ (uint64_t)(product >> 64);
}

/* A damaged key may mix to the same number as another, and then tries this one. */
static inline uint64_t tsw_mix_again(uint64_t taken, uint64_t a, uint64_t b, uint64_t sort) {
    const uint64_t words[] = {a, b, sort};
    return tsw_hash(words, sizeof words, taken);
}

static inline tsw_status tsw_intake_track(tsw_intake *intake, tsw_track_key key, uint32_t *track) {
    for (uint64_t mixed = tsw_mix(key.id, key.source, key.place);;
         mixed = tsw_mix_again(mixed, key.id, key.source, key.place)) {
        TSW_TRY(tsw_number(&intake->tracks, mixed, track));
        if (*track == intake->shard.tracks.count)
            return TSW_PUSH(&intake->shard.tracks, key);
        const tsw_track_key *known = &intake->shard.tracks.items[*track];
        if (known->id == key.id && known->source == key.source && known->place == key.place)
            return TSW_OK;
    }
}

tsw_status tsw_intake_new_kind(tsw_intake *intake, tsw_kind_key key);

static inline tsw_status tsw_intake_kind(tsw_intake *intake, tsw_kind_key key, tsw_work *work) {
    for (uint64_t mixed = tsw_mix(key.a, key.b, key.sort);;
         mixed = tsw_mix_again(mixed, key.a, key.b, key.sort)) {
        uint32_t kind;
        TSW_TRY(tsw_number(&intake->kinds, mixed, &kind));
        work->kind = kind % TSW_MAX_KINDS;
        if (kind == intake->shard.kinds.count)
            return tsw_intake_new_kind(intake, key);
        const tsw_kind_key *known = &intake->shard.kinds.items[kind];
        if (known->a == key.a && known->b == key.b && known->sort == key.sort)
            return TSW_OK;
    }
}

/* A quarter of the model's limit, which leaves room for clock corrections. */
static inline bool tsw_time_valid(int64_t ns) {
    return (uint64_t)ns < TSW_TIME_LIMIT / 4;
}

/* Returns false if the work must be dropped. */
bool tsw_intake_repair_times(tsw_intake *intake, tsw_work *work);

static inline bool tsw_intake_check_times(tsw_intake *intake, tsw_work *work) {
    const bool sound = work->create_ns >= 0 && work->create_ns <= work->ready_ns &&
                       work->ready_ns <= work->start_ns && work->start_ns <= work->stop_ns &&
                       tsw_time_valid(work->stop_ns) && tsw_time_valid(work->spawn_ns);
    if (!sound && !tsw_intake_repair_times(intake, work))
        return false;
    intake->shard.last_ns = tsw_max(intake->shard.last_ns, work->stop_ns);
    return true;
}

/* The times and events that tasks, copies and calls share; what a record lacks is its start. */
static inline void tsw_read_work(tsw_record record, tsw_work *work) {
    const int64_t start_ns = (int64_t)TSW_GET(record, start);
    const int64_t ready_ns = TSW_HAS(record, ready) ? (int64_t)TSW_GET(record, ready) : start_ns;
    const int64_t create_ns = TSW_HAS(record, create) ? (int64_t)TSW_GET(record, create) : ready_ns;
    work->start_ns = start_ns;
    work->stop_ns = (int64_t)TSW_GET(record, stop);
    work->spawn_ns = TSW_HAS(record, spawn) ? (int64_t)TSW_GET(record, spawn) : create_ns;
    work->create_ns = create_ns;
    work->ready_ns = ready_ns;
    work->op_id = TSW_GET(record, op_id);
    work->creator = TSW_GET(record, creator);
    work->critical = TSW_GET(record, critical);
    work->fevent = TSW_GET(record, fevent);
    work->track = work->kind = work->flags = 0;
}

/* What a wait and its owner both know. Tasks and meta tasks of one operation do not match. */
static inline uint64_t tsw_owner_key(uint64_t op_id, tsw_kind_key kind) {
    const bool meta = kind.sort == TSW_WORK_META || kind.sort == TSW_WORK_MESSAGE;
    return tsw_mix(op_id, meta ? kind.a : kind.b, meta ? 1 : 2);
}

/* Notes how long a message from another node took. */
tsw_status tsw_intake_delay(tsw_intake *intake, const tsw_work *message);
/* Cuts the wait to fit its owner, and keeps it. */
tsw_status tsw_intake_wait(tsw_intake *intake, tsw_raw_wait wait, const tsw_work *owner);

#endif
