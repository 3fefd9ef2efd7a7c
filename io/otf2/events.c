/* Fields are decoded by their kind's signature in kinds.h. Bytes after the last field are skipped,
 * since that is where later versions of OTF2 add fields. */
#include "io/otf2/events.h"

/* A batch stays in the cache until its events have been followed. */
enum { BATCH_EVENTS = 1024 };

/* OTF2's types of attribute values. From STRING on they are ids, in the order of kinds.h. */
enum { UINT8 = 1, UINT16, UINT32, UINT64, INT8, INT16, INT32, INT64, FLOAT, DOUBLE, STRING };

typedef struct {
    uint64_t now;
    int64_t stamps;      /* so far */
    const int64_t *wild; /* the number of the next that is wild; the list ends with -1 */
} file_clock;

typedef struct {
    const tsw_otf2_decoding *task;
    tsw_otf2_log batch;
    TSW_VEC(uint64_t) attributes; /* of the next event */
    file_clock clock;
    int64_t unknown;
} decoder;

static void decoder_release(decoder *d) {
    tsw_otf2_log_release(&d->batch);
    tsw_free(d->attributes.items);
}

static inline uint64_t take_id(const decoder *d, tsw_otf2_body *body, size_t sort) {
    const tsw_otf2_mapping *mapping = &d->task->corrections->mappings[sort];
    if (sort == TSW_FIELD_Location)
        return tsw_otf2_global_id(mapping, tsw_otf2_take_packed(body, sizeof(uint64_t)));
    return (uint32_t)tsw_otf2_global_id(mapping, tsw_otf2_take_packed(body, sizeof(uint32_t)));
}

static inline uint64_t take_field(const decoder *d, tsw_otf2_body *body, tsw_otf2_field type) {
    if (type < (tsw_otf2_field)TSW_MAPPED_SORTS)
        return take_id(d, body, type);
    if (type == TSW_FIELD_U64 || type == TSW_FIELD_I64)
        return tsw_otf2_take_packed(body, sizeof(uint64_t));
    if (type == TSW_FIELD_U32)
        return tsw_otf2_take_packed(body, sizeof(uint32_t));
    return tsw_otf2_take(body, 1);
}

static uint64_t take_value(const decoder *d, tsw_otf2_body *body, uint64_t type) {
    switch (type) {
    case UINT8:
    case INT8:
        return tsw_otf2_take(body, sizeof(uint8_t));
    case UINT16:
    case INT16:
        return tsw_otf2_take(body, sizeof(uint16_t));
    case UINT32:
    case INT32:
        return tsw_otf2_take_packed(body, sizeof(uint32_t));
    case FLOAT:
        return tsw_otf2_take(body, sizeof(float));
    case DOUBLE:
        return tsw_otf2_take(body, sizeof(double));
    default:
        if (type >= STRING && type < STRING + TSW_MAPPED_SORTS)
            return take_id(d, body, type - STRING);
        return tsw_otf2_take_packed(body, sizeof(uint64_t)); /* OTF2 promises that of new types */
    }
}

static tsw_status take_attributes(decoder *d, tsw_otf2_body *body) {
    uint64_t count = tsw_otf2_take_packed(body, sizeof(uint32_t));
    for (; count > 0 && !body->invalid; count--) {
        TSW_TRY(TSW_RESERVE(&d->attributes, TSW_OTF2_ATTRIBUTE_WORDS));
        uint64_t *words = d->attributes.items + d->attributes.count;
        words[0] = take_id(d, body, TSW_FIELD_Attribute);
        words[1] = tsw_otf2_take(body, 1);
        words[2] = take_value(d, body, words[1]);
        d->attributes.count += TSW_OTF2_ATTRIBUTE_WORDS;
    }
    return TSW_OK;
}

/* Sets *first to the first field, and appends the others and the attributes to the batch's words.
 */
static inline tsw_status take_fields(decoder *d, tsw_otf2_body *body, tsw_otf2_event_kind kind,
                                     uint64_t *first) {
    tsw_otf2_event_words *words = &d->batch.words;
    const uint8_t *type = tsw_otf2_event_signatures[kind].fields;
    /* A valid field takes a byte at least; the first that is not ends an array. */
    const size_t most =
        (size_t)(body->end - body->next) + TSW_OTF2_MOST_FIELDS + d->attributes.count;
    if (words->rows + most > words->table.capacity)
        TSW_TRY(tsw_table_reserve(&words->table, most));
    uint64_t *word = words->word + words->rows;
    if (kind == TSW_ON_BufferFlush) /* its end is a timestamp, and those are never packed */
        *first = tsw_otf2_global_time(d->task->corrections, tsw_otf2_take(body, sizeof(uint64_t)));
    else if (*type != TSW_FIELD_END)
        *first = take_field(d, body, *type);
    for (type += *type != TSW_FIELD_END; *type < TSW_FIELD_Each; type++)
        *word++ = take_field(d, body, *type);
    if (*type == TSW_FIELD_Each)
        for (uint64_t left = word[-1]; left > 0 && !body->invalid; left--)
            for (const uint8_t *part = type + 1; *part != TSW_FIELD_END; part++)
                *word++ = take_field(d, body, *part);
    for (size_t i = 0; i < d->attributes.count; i++)
        *word++ = d->attributes.items[i];
    d->attributes.count = 0;
    if (!body->invalid)
        words->rows = (size_t)(word - words->word);
    return TSW_OK;
}

static tsw_status hand_on(decoder *d) {
    tsw_otf2_log *batch = &d->batch;
    TSW_TRY(d->task->take(d->task->context,
                          (tsw_otf2_cursor){&batch->events, &batch->words, 0, batch->events.rows, 0,
                                            batch->words.rows}));
    batch->events.rows = batch->words.rows = 0;
    return TSW_OK;
}

/* The events after a wild timestamp keep the time of those before it. */
static inline void take_timestamp(file_clock *c, tsw_otf2_corrections *corrections,
                                  uint64_t ticks) {
    if (c->stamps++ == *c->wild)
        c->wild++;
    else
        c->now = tsw_otf2_global_time(corrections, ticks);
}

/* Takes Enters and Leaves for as long as they come. It works on copies, which stay in registers. */
static inline void take_plain_events(decoder *d, tsw_otf2_block *block) {
    const tsw_otf2_events events = d->batch.events;
    tsw_otf2_corrections *corrections = d->task->corrections;
    file_clock c = d->clock;
    size_t row = events.rows;
    for (tsw_otf2_plain_event event; row < BATCH_EVENTS && tsw_otf2_next_plain_event(block, &event);
         row++) {
        if (event.has_timestamp)
            take_timestamp(&c, corrections, event.timestamp);
        events.field[row] =
            (uint32_t)tsw_otf2_global_id(&corrections->mappings[TSW_FIELD_Region], event.region);
        events.timestamp[row] = c.now;
        events.words[row] = 0;
        events.kind[row] = event.kind;
    }
    d->batch.events.rows = row;
    d->clock = c;
}

static inline tsw_status take_record(decoder *d, tsw_otf2_record *record) {
    if (record->has_timestamp)
        take_timestamp(&d->clock, d->task->corrections, record->timestamp);
    if (record->marker == TSW_MARK_ATTRIBUTES)
        return take_attributes(d, &record->body);
    const int kind = tsw_otf2_kind_of_marker[record->marker] - 1;
    if (kind < 0) {
        d->unknown++;
        d->attributes.count = 0;
        return TSW_OK;
    }
    const size_t words_before = d->batch.words.rows;
    uint64_t first = 0;
    TSW_TRY(take_fields(d, &record->body, kind, &first));
    if (record->body.invalid)
        return TSW_OK;
    const int32_t words = (int32_t)(d->batch.words.rows - words_before);
    return tsw_otf2_events_push(&d->batch.events,
                                (tsw_otf2_events_row){kind, d->clock.now, first, words});
}

static tsw_status decode_block(void *context, tsw_otf2_block *given) {
    decoder *d = context;
    tsw_otf2_block block = *given; /* a copy stays in registers */
    while (block.state == TSW_BLOCK_OPEN) {
        if (d->attributes.count == 0)
            take_plain_events(d, &block);
        if (d->batch.events.rows >= BATCH_EVENTS)
            TSW_TRY(hand_on(d));
        const uint8_t *start = block.next;
        tsw_otf2_record record;
        if (!tsw_otf2_next_record(&block, true, &record))
            break;
        TSW_TRY(take_record(d, &record));
        if (record.body.invalid) {
            block.next = start;
            block.state = TSW_BLOCK_CORRUPT;
        }
    }
    *given = block;
    return TSW_OK;
}

tsw_status tsw_otf2_decode_events(tsw_job *job, const tsw_otf2_decoding *decoding,
                                  tsw_otf2_decoded *decoded) {
    const tsw_otf2_scan *scan = decoding->scan;
    TSW_SCOPED(decoder) d = {decoding, tsw_otf2_log_empty()};
    TSW_LOCAL_VEC(int64_t, wild);
    for (size_t i = 0; i < scan->wild.count; i++)
        TSW_TRY(TSW_PUSH(&wild, scan->wild.items[i]));
    TSW_TRY(TSW_PUSH(&wild, -1));
    d.clock = (file_clock){tsw_otf2_global_time(decoding->corrections, scan->first.ticks),
                           .wild = wild.items};
    TSW_TRY(tsw_table_reserve(&d.batch.events.table, BATCH_EVENTS));
    TSW_TRY(tsw_otf2_read_file(job, decoding->path, decoding->chunk_bytes, decode_block, &d,
                               &decoded->frames));
    decoded->unknown = d.unknown;
    return hand_on(&d);
}
