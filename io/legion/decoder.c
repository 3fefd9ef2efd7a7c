#include "io/legion/decoder.h"

enum {
    ID_BYTES = sizeof(uint32_t),
    MAGIC_BYTES = sizeof TSW_BINARY_MAGIC - 1,
    PRIVILEGE_REDUCE = 4,
    MAX_CORRUPT_BYTES = 64 << 20,
    SOUND_CHAIN = 6,  /* records in a row that show where reading can go on after damage */
    LOOK_AHEAD = 2048 /* more than such a chain takes */
};

/* Lengths that are none. */
#define NEEDS_MORE ((size_t)0)
#define NO_RECORD SIZE_MAX

static uint32_t id_at(const char *data) {
    uint32_t id;
    memcpy(&id, data, sizeof id);
    return id;
}

static const tsw_plan *plan_at(const tsw_decoder *decoder, const char *data) {
    const uint32_t id = id_at(data);
    return id < decoder->preamble.ids ? decoder->preamble.by_id[id] : NULL;
}

static bool starts_log(const char *data, size_t size) {
    return size >= MAGIC_BYTES && memcmp(data, TSW_BINARY_MAGIC, MAGIC_BYTES) == 0;
}

/* Walks a record whose length varies, leaving its fields in `values`. Returns its length. */
static size_t unpack(const tsw_plan *plan, uint64_t max_dim, const char *data, size_t size,
                     uint64_t values[TSW_FIELD_COUNT + 1]) {
    size_t at = ID_BYTES;
    uint32_t previous = 0;
    for (size_t i = 0; i < plan->steps.count; i++) {
        const tsw_step step = plan->steps.items[i];
        size_t bytes = step.bytes;
        values[step.field] = tsw_load(data + at);
        if (step.width == TSW_WIDTH_STRING) {
            values[step.field] = (uintptr_t)(data + at);
            bytes = strnlen(data + at, size - at) + 1;
        } else if (step.width == TSW_WIDTH_POINT || step.width == TSW_WIDTH_RECTANGLE) {
            bytes *= max_dim * (step.width == TSW_WIDTH_POINT ? 1 : 2);
        } else if (step.width != TSW_WIDTH_FIXED) {
            bytes *= step.width == TSW_WIDTH_COUNTED ? previous : previous == PRIVILEGE_REDUCE;
        }
        if (at + bytes > TSW_MAX_RECORD_BYTES)
            return NO_RECORD;
        if (at + bytes > size)
            return NEEDS_MORE;
        previous = id_at(data + at) & (bytes < 4 ? (1u << 8 * bytes) - 1 : UINT32_MAX);
        at += bytes;
    }
    return at;
}

static tsw_status hand_over(tsw_intake *intake, tsw_record record, size_t count) {
    const tsw_record_type type = record.plan->type;
    tsw_tally *faults = &intake->shard.faults;
    intake->shard.records += (int64_t)count;
    if (type == TSW_R_UNKNOWN || record.plan->has_unknown_field) {
        const tsw_legion_fault fault =
            type == TSW_R_UNKNOWN ? TSW_FAULT_unknown_record : TSW_FAULT_unknown_field;
        tsw_intake_fault(intake, fault);
        faults->count[fault] += (int64_t)count - 1;
    }
    if (type <= TSW_R_IGNORED)
        return TSW_OK;
    const tsw_handler handler = type >= TSW_R_EventMergerInfo ? tsw_event_handler(type)
                                : type >= TSW_R_CopyInfo      ? tsw_data_handler(type)
                                : type >= TSW_R_TaskInfo      ? tsw_work_handler(type)
                                                              : tsw_description_handler(type);
    return handler(intake, record, count);
}

/* PRealm 25.06 declares a last field of SpawnInfo that it does not write. A time can pass for a
 * record's id only in the first microseconds of a run. */
static size_t spawn_bytes(const tsw_decoder *decoder, const tsw_plan *plan, const char *data,
                          size_t size, bool last) {
    const size_t short_bytes = plan->offset[TSW_F_create];
    if (size < short_bytes + ID_BYTES)
        return last && size >= short_bytes ? short_bytes : NEEDS_MORE;
    if (plan_at(decoder, data + short_bytes))
        return short_bytes;
    return size < plan->fixed_bytes ? NEEDS_MORE : plan->fixed_bytes;
}

/* Takes the record at `data`, and any like it that follow. Sets *bytes to their length. */
static tsw_status take_records(tsw_decoder *decoder, const char *data, size_t size, bool last,
                               size_t *bytes) {
    const tsw_plan *plan = size < ID_BYTES ? NULL : plan_at(decoder, data);
    *bytes = size < ID_BYTES ? NEEDS_MORE : NO_RECORD;
    if (!plan)
        return TSW_OK;
    uint64_t values[TSW_FIELD_COUNT + 1];
    size_t count = 1;
    if (!plan->fixed_bytes) {
        values[0] = 0; /* absent fields are read here, and masked */
        *bytes = unpack(plan, decoder->intake.max_dim, data, size, values);
        data = (const char *)values;
    } else if (plan->type == TSW_R_SpawnInfo &&
               plan->offset[TSW_F_create] + 8 == plan->fixed_bytes) {
        *bytes = spawn_bytes(decoder, plan, data, size, last);
    } else {
        const size_t step = plan->fixed_bytes;
        size_t end = 0;
        for (count = 0; end + step <= size && id_at(data + end) == id_at(data) && count < 256;
             count++)
            end += step;
        *bytes = end;
    }
    if (*bytes == NEEDS_MORE || *bytes == NO_RECORD)
        return TSW_OK;
    return hand_over(&decoder->intake, (tsw_record){plan, data}, count);
}

/* Whether the ids and times in a record look like ids and times. It must have one at least. */
static bool looks_sound(tsw_record record, bool *telling) {
    const uint64_t event =
        TSW_GET(record, result) ? TSW_GET(record, result) : TSW_GET(record, fevent);
    *telling |= event || TSW_HAS(record, proc_id);
    return (!TSW_HAS(record, proc_id) || TSW_GET(record, proc_id) >> 56 == 0x1d) &&
           (!event || event >> 63 || tsw_is_barrier(event)) &&
           TSW_GET(record, start) <= TSW_GET(record, stop) &&
           tsw_time_valid((int64_t)(TSW_GET(record, stop) | TSW_GET(record, performed)));
}

static bool starts_sound_chain(const tsw_decoder *decoder, const char *data, size_t size) {
    bool telling = false;
    for (size_t count = 0, at = 0; count < SOUND_CHAIN && at < size; count++) {
        const tsw_plan *plan = size - at < ID_BYTES ? NULL : plan_at(decoder, data + at);
        if (!plan || plan->fixed_bytes <= ID_BYTES || plan->fixed_bytes > size - at ||
            !looks_sound((tsw_record){plan, data + at}, &telling))
            return false;
        at += plan->fixed_bytes;
    }
    return telling;
}

/* Returns how much to skip. */
static size_t find_track(tsw_decoder *decoder, const char *data, size_t size, bool last) {
    size_t at = 0;
    for (; last ? at < size : at + LOOK_AHEAD < size; at++) {
        if (starts_log(data + at, size - at) || starts_sound_chain(decoder, data + at, size - at)) {
            decoder->state = TSW_IN_RECORDS;
            break;
        }
    }
    return at;
}

static void lose(tsw_decoder *decoder, tsw_legion_fault fault) {
    tsw_intake_fault(&decoder->intake, fault);
    decoder->intake.shard.damaged = true;
    decoder->lost_at = decoder->position;
}

/* Sets *bytes to the length of the preamble. */
static tsw_status begin_log(tsw_decoder *decoder, const char *data, size_t size, bool last,
                            size_t *bytes) {
    const size_t limit = size < TSW_MAX_PREAMBLE_BYTES ? size : TSW_MAX_PREAMBLE_BYTES;
    const char *end = memmem(data, limit, "\n\n", 2);
    *bytes = NEEDS_MORE;
    if (!end && !last && size < TSW_MAX_PREAMBLE_BYTES)
        return TSW_OK;
    tsw_intake *intake = &decoder->intake;
    *intake = (tsw_intake){.shard = {.input = decoder->input,
                                     .node = -1,
                                     .from_text = decoder->text_node_plus_one > 0},
                           .job = decoder->job,
                           .preamble = &decoder->preamble,
                           .name_order = (int64_t)decoder->input_index << 31,
                           .offset = decoder->position};
    if (decoder->text_node_plus_one > 0)
        tsw_intake_set_node(intake, (uint64_t)decoder->text_node_plus_one - 1);
    if (decoder->position > 0)
        tsw_intake_fault(intake, TSW_FAULT_joined_logs);
    else
        TSW_TRY(tsw_intake_reserve(intake));
    if (!end)
        lose(decoder, TSW_FAULT_cut_preamble);
    *bytes = end ? (size_t)(end - data) + 2 : limit;
    decoder->state = end ? TSW_IN_RECORDS : TSW_LOST_TRACK;
    return tsw_preamble_compile(&decoder->preamble, data, end ? *bytes : 0);
}

/* Makes one move: it takes bytes, changes the state, or sets *stuck. */
static tsw_status advance(tsw_decoder *decoder, const char *data, size_t size, bool last,
                          size_t *bytes, bool *stuck) {
    const unsigned before = decoder->state;
    *bytes = 0;
    decoder->intake.offset = decoder->position;
    if (decoder->state == TSW_BETWEEN_LOGS)
        TSW_TRY(begin_log(decoder, data, size, last, bytes));
    else if (decoder->state == TSW_LOST_TRACK)
        *bytes = find_track(decoder, data, size, last);
    else
        TSW_TRY(take_records(decoder, data, size, last, bytes));
    if (*bytes == NO_RECORD) {
        *bytes = 0;
        if (starts_log(data, size)) {
            TSW_TRY(tsw_decoder_end(decoder, false, false));
        } else if (last || size >= MAGIC_BYTES) {
            lose(decoder, TSW_FAULT_corrupt_stretch);
            decoder->state = TSW_LOST_TRACK;
            *bytes = 1;
        }
    }
    *stuck = *bytes == 0 && decoder->state == before;
    return TSW_OK;
}

tsw_status tsw_decoder_take(void *context, const char *data, size_t size, bool last, size_t *used) {
    tsw_decoder *decoder = context;
    size_t at = 0;
    for (bool stuck = false; at < size && !stuck && !decoder->intake.unwanted;) {
        size_t bytes;
        TSW_TRY(advance(decoder, data + at, size - at, last, &bytes, &stuck));
        at += bytes;
        decoder->position += (int64_t)bytes;
    }
    decoder->stopped =
        decoder->intake.unwanted || (decoder->state == TSW_LOST_TRACK &&
                                     decoder->position - decoder->lost_at > MAX_CORRUPT_BYTES);
    if (last && at < size && !decoder->stopped)
        lose(decoder, TSW_FAULT_cut_record);
    *used = decoder->stopped ? TSW_SOURCE_STOP : at;
    return TSW_OK;
}

tsw_status tsw_decoder_end(tsw_decoder *decoder, bool damaged, bool plain) {
    tsw_intake *intake = &decoder->intake;
    if (decoder->state != TSW_BETWEEN_LOGS && !intake->unwanted) {
        intake->offset = decoder->position;
        intake->shard.damaged |= damaged;
        if (plain && !intake->shard.damaged && intake->has_config && !intake->has_shutdown &&
            decoder->preamble.declares[TSW_R_CalibrationErr])
            lose(decoder, TSW_FAULT_no_shutdown);
        TSW_TRY(tsw_intake_finish(intake, decoder->names));
        TSW_TRY(TSW_PUSH(decoder->shards, intake->shard));
        decoder->records += intake->shard.records;
        intake->shard = (tsw_shard){0};
    }
    tsw_intake_release(intake);
    decoder->state = TSW_BETWEEN_LOGS;
    return TSW_OK;
}

void tsw_decoder_release(tsw_decoder *decoder) {
    tsw_intake_release(&decoder->intake);
    tsw_preamble_release(&decoder->preamble);
}
