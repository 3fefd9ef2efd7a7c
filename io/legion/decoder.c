/* Frames records, and finds them again after damage. */
#include "io/legion/decoder.h"

enum {
    ID_BYTES = sizeof(uint32_t),
    MAGIC_BYTES = sizeof TSW_BINARY_MAGIC - 1,
    PRIVILEGE_REDUCE = 4,         /* LEGION_REDUCE */
    MAX_CORRUPT_BYTES = 64 << 20, /* the search goes byte by byte, so it must end somewhere */
    MAX_RUN = 256,                /* records taken at once: framing leaves them in the L1 cache */
    SOUND_CHAIN = 6,  /* records in a row that show where reading can go on after damage */
    LOOK_AHEAD = 2048 /* more than such a chain takes */
};

/* In place of a length: the record goes on in the next block; these bytes are no record. */
#define NEEDS_MORE ((size_t)0)
#define NO_RECORD SIZE_MAX

static uint32_t id_at(const char *data) {
    uint32_t id;
    memcpy(&id, data, sizeof id);
    return id;
}

static const tsw_record_layout *layout_at(const tsw_decoder *decoder, const char *data) {
    const uint32_t id = id_at(data);
    return id < decoder->preamble.ids ? decoder->preamble.by_id[id] : NULL;
}

static bool starts_log(const char *data, size_t size) {
    return size >= MAGIC_BYTES && memcmp(data, TSW_BINARY_MAGIC, MAGIC_BYTES) == 0;
}

/* Walks a record whose length varies, leaving its fields in `values`. Returns its length. */
static size_t unpack(const tsw_record_layout *layout, uint64_t max_dim, const char *data,
                     size_t size, uint64_t values[TSW_FIELD_COUNT + 1]) {
    size_t at = ID_BYTES;
    uint32_t previous = 0;
    for (size_t i = 0; i < layout->fields.count; i++) {
        const tsw_field_layout declared = layout->fields.items[i];
        size_t bytes = declared.bytes;
        values[declared.field] = tsw_load(data + at);
        if (declared.width == TSW_WIDTH_STRING) {
            values[declared.field] = (uintptr_t)(data + at);
            bytes = strnlen(data + at, size - at) + 1;
        } else if (declared.width == TSW_WIDTH_POINT) {
            bytes *= max_dim;
        } else if (declared.width == TSW_WIDTH_RECTANGLE) {
            bytes *= 2 * max_dim;
        } else if (declared.width == TSW_WIDTH_COUNTED) {
            bytes *= previous;
        } else if (declared.width == TSW_WIDTH_IF_REDUCING && previous != PRIVILEGE_REDUCE) {
            bytes = 0;
        }
        if (at + bytes > TSW_MAX_RECORD_BYTES)
            return NO_RECORD;
        if (at + bytes > size)
            return NEEDS_MORE;
        previous = id_at(data + at) & (uint32_t)tsw_byte_mask(bytes);
        at += bytes;
    }
    return at;
}

static tsw_handler handler_of(tsw_record_type type) {
    const tsw_handler *const tables[] = {tsw_event_handlers, tsw_work_handlers, tsw_data_handlers,
                                         tsw_description_handlers};
    for (size_t i = 0; i < TSW_COUNT(tables); i++)
        if (tables[i][type])
            return tables[i][type];
    return NULL;
}

static tsw_status load_records(tsw_decoder *decoder, tsw_record record, size_t count) {
    tsw_loader *loader = &decoder->loader;
    const tsw_record_type type = record.layout->type;
    tsw_fault_counts *faults = &loader->shard.faults;
    loader->shard.records += (int64_t)count;
    if (type == TSW_R_UNKNOWN || record.layout->has_unknown_field) {
        const tsw_legion_fault fault =
            type == TSW_R_UNKNOWN ? TSW_FAULT_unknown_record : TSW_FAULT_unknown_field;
        tsw_loader_fault(loader, fault);
        faults->count[fault] += (int64_t)count - 1;
    }
    const tsw_handler handler = handler_of(type);
    if (decoder->in_blocks && decoder->blocks.takes[type] && loader->shard.node >= 0)
        return tsw_blocks_add(&decoder->blocks, loader,
                              (tsw_record_run){handler, record, count, loader->offset});
    return handler ? handler(loader, record, count) : TSW_OK;
}

/* PRealm 25.06 declares a last field of SpawnInfo that it does not write. A time can pass for a
 * record's id only in the first microseconds of a run. */
static size_t spawn_bytes(const tsw_decoder *decoder, const tsw_record_layout *layout,
                          const char *data, size_t size, bool last) {
    const size_t short_bytes = layout->offset[TSW_F_create];
    if (size < short_bytes + ID_BYTES)
        return last && size >= short_bytes ? short_bytes : NEEDS_MORE;
    if (layout_at(decoder, data + short_bytes))
        return short_bytes;
    return size < layout->fixed_bytes ? NEEDS_MORE : layout->fixed_bytes;
}

/* Takes the record at `data`, and any like it that follow. Sets *bytes to their length. */
static tsw_status take_records(tsw_decoder *decoder, const char *data, size_t size, bool last,
                               size_t *bytes) {
    *bytes = NEEDS_MORE;
    if (size < ID_BYTES)
        return TSW_OK;
    const tsw_record_layout *layout = layout_at(decoder, data);
    *bytes = NO_RECORD;
    if (!layout)
        return TSW_OK;
    uint64_t values[TSW_FIELD_COUNT + 1];
    size_t count = 1;
    if (!layout->fixed_bytes) {
        values[0] = 0; /* absent fields are read here, and masked */
        *bytes = unpack(layout, decoder->loader.max_dim, data, size, values);
        data = (const char *)values;
    } else if (layout->type == TSW_R_SpawnInfo &&
               layout->offset[TSW_F_create] + 8 == layout->fixed_bytes) {
        *bytes = spawn_bytes(decoder, layout, data, size, last);
    } else {
        const size_t step = layout->fixed_bytes;
        size_t end = 0;
        for (count = 0; end + step <= size && id_at(data + end) == id_at(data) && count < MAX_RUN;
             count++)
            end += step;
        *bytes = end;
    }
    if (*bytes == NEEDS_MORE || *bytes == NO_RECORD)
        return TSW_OK;
    return load_records(decoder, (tsw_record){layout, data}, count);
}

/* Whether the ids and times in a record look like ids and times. Sets *has_id if it has an event
 * or a processor, since a stretch of zeros passes the other tests. */
static bool looks_sound(tsw_record record, bool *has_id) {
    const uint64_t event =
        TSW_GET(record, result) ? TSW_GET(record, result) : TSW_GET(record, fevent);
    *has_id |= event || TSW_HAS(record, proc_id);
    return (!TSW_HAS(record, proc_id) || tsw_is_processor(TSW_GET(record, proc_id))) &&
           (!event || tsw_is_event(event) || tsw_is_barrier(event)) &&
           TSW_GET(record, start) <= TSW_GET(record, stop) &&
           tsw_time_valid((int64_t)(TSW_GET(record, stop) | TSW_GET(record, performed)));
}

static bool starts_sound_chain(const tsw_decoder *decoder, const char *data, size_t size) {
    bool has_id = false;
    for (size_t count = 0, at = 0; count < SOUND_CHAIN && at < size; count++) {
        const tsw_record_layout *layout =
            size - at < ID_BYTES ? NULL : layout_at(decoder, data + at);
        if (!layout || layout->fixed_bytes <= ID_BYTES || layout->fixed_bytes > size - at ||
            !looks_sound((tsw_record){layout, data + at}, &has_id))
            return false;
        at += layout->fixed_bytes;
    }
    return has_id;
}

/* Returns how many bytes lie before the next sound record, or can be skipped without missing it. */
static size_t skip_damage(tsw_decoder *decoder, const char *data, size_t size, bool last) {
    size_t at = 0;
    for (; last ? at < size : at + LOOK_AHEAD < size; at++) {
        if (starts_log(data + at, size - at) || starts_sound_chain(decoder, data + at, size - at)) {
            decoder->state = TSW_IN_RECORDS;
            break;
        }
    }
    return at;
}

static void note_loss(tsw_decoder *decoder, tsw_legion_fault fault) {
    tsw_loader_fault(&decoder->loader, fault);
    decoder->loader.shard.damaged = true;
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
    tsw_loader *loader = &decoder->loader;
    *loader = (tsw_loader){.shard = {.input = decoder->input,
                                     .node = -1,
                                     .first_ns = INT64_MAX,
                                     .from_text = decoder->text_node_plus_one > 0},
                           .job = decoder->job,
                           .preamble = &decoder->preamble,
                           .name_order = (int64_t)decoder->input_index << 31,
                           .offset = decoder->position};
    if (decoder->text_node_plus_one > 0)
        tsw_loader_set_node(loader, (uint64_t)decoder->text_node_plus_one - 1);
    if (decoder->position > 0)
        tsw_loader_fault(loader, TSW_FAULT_joined_logs);
    else
        TSW_TRY(tsw_loader_reserve(loader));
    if (!end)
        note_loss(decoder, TSW_FAULT_cut_preamble);
    *bytes = end ? (size_t)(end - data) + 2 : limit;
    decoder->state = end ? TSW_IN_RECORDS : TSW_IN_DAMAGE;
    TSW_TRY(tsw_preamble_compile(&decoder->preamble, data, end ? *bytes : 0));
    tsw_blocks_choose_types(&decoder->blocks, &decoder->preamble);
    return TSW_OK;
}

/* One step of the state machine: it takes bytes, changes the state, or sets *stuck. */
static tsw_status advance(tsw_decoder *decoder, const char *data, size_t size, bool last,
                          size_t *bytes, bool *stuck) {
    const unsigned before = decoder->state;
    *bytes = 0;
    decoder->loader.offset = decoder->position;
    if (decoder->state == TSW_BETWEEN_LOGS)
        TSW_TRY(begin_log(decoder, data, size, last, bytes));
    else if (decoder->state == TSW_IN_DAMAGE)
        *bytes = skip_damage(decoder, data, size, last);
    else
        TSW_TRY(take_records(decoder, data, size, last, bytes));
    if (*bytes == NO_RECORD) {
        *bytes = 0;
        if (starts_log(data, size)) {
            TSW_TRY(tsw_decoder_end(decoder, false, false));
        } else if (last || size >= MAGIC_BYTES) {
            note_loss(decoder, TSW_FAULT_corrupt_stretch);
            decoder->state = TSW_IN_DAMAGE;
            *bytes = 1;
        }
    }
    *stuck = *bytes == 0 && decoder->state == before;
    return TSW_OK;
}

tsw_status tsw_decoder_take(void *context, const char *data, size_t size, bool last, size_t *used) {
    tsw_decoder *decoder = context;
    decoder->in_blocks = decoder->has_spare_threads && size >= (size_t)4 * TSW_BLOCK_BYTES;
    size_t at = 0;
    for (bool stuck = false; at < size && !stuck && !decoder->loader.unwanted;) {
        size_t bytes;
        TSW_TRY(advance(decoder, data + at, size - at, last, &bytes, &stuck));
        at += bytes;
        decoder->position += (int64_t)bytes;
    }
    TSW_TRY(tsw_blocks_decode(&decoder->blocks, &decoder->loader));
    decoder->stopped =
        decoder->loader.unwanted || (decoder->state == TSW_IN_DAMAGE &&
                                     decoder->position - decoder->lost_at > MAX_CORRUPT_BYTES);
    if (last && at < size && !decoder->stopped)
        note_loss(decoder, TSW_FAULT_cut_record);
    *used = decoder->stopped ? TSW_SOURCE_STOP : at;
    return TSW_OK;
}

tsw_status tsw_decoder_end(tsw_decoder *decoder, bool damaged, bool plain) {
    tsw_loader *loader = &decoder->loader;
    TSW_TRY(tsw_blocks_decode(&decoder->blocks, loader));
    tsw_blocks_release(&decoder->blocks);
    if (decoder->state != TSW_BETWEEN_LOGS && !loader->unwanted) {
        loader->offset = decoder->position;
        loader->shard.damaged |= damaged;
        if (plain && !loader->shard.damaged && loader->has_config && !loader->has_shutdown &&
            decoder->preamble.declares[TSW_R_CalibrationErr])
            note_loss(decoder, TSW_FAULT_no_shutdown);
        const int64_t *faults = loader->shard.faults.count;
        loader->lacks_end = damaged || decoder->state == TSW_IN_DAMAGE ||
                            faults[TSW_FAULT_cut_record] || faults[TSW_FAULT_no_shutdown];
        TSW_TRY(tsw_loader_finish(loader, decoder->names));
        TSW_TRY(TSW_PUSH(decoder->shards, loader->shard));
        decoder->records += loader->shard.records;
        loader->shard = (tsw_shard){0};
    }
    tsw_loader_release(loader);
    decoder->state = TSW_BETWEEN_LOGS;
    return TSW_OK;
}

void tsw_decoder_release(tsw_decoder *decoder) {
    tsw_loader_release(&decoder->loader);
    tsw_blocks_release(&decoder->blocks);
    tsw_preamble_release(&decoder->preamble);
}
