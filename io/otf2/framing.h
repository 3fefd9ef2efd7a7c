/* Splits a file of an archive into records.
 *
 * A file is a row of chunks of one size. Each has a header, then records, then zeros. A record is a
 * marker byte, a length and that many bytes, and an event may have a timestamp before it. Most
 * numbers are packed: a byte for their length, then the bytes that are not zero. A few events are
 * just one such number, with no length of their own. */
#ifndef TSW_IO_OTF2_FRAMING_H
#define TSW_IO_OTF2_FRAMING_H

#include "io/file/source.h"
#include "io/otf2/records.h"

#include <endian.h>
#include <string.h>

typedef enum { TSW_FILE_EVENTS, TSW_FILE_LOCAL_DEFINITIONS, TSW_FILE_DEFINITIONS } tsw_otf2_file;

typedef enum {
    TSW_FRAMES_MISSING,
    TSW_FRAMES_CUT,
    TSW_FRAMES_CORRUPT,
    TSW_FRAMES_WHOLE
} tsw_otf2_ending;

typedef struct {
    tsw_otf2_ending ending;
    int64_t good_bytes; /* before the damage */
    int64_t file_bytes;
    uint64_t xxh3;
} tsw_otf2_frames;

/* Bytes of a record. Eight more may be read past their end, but mean nothing. */
typedef struct {
    const uint8_t *next, *end;
    bool big_endian;
    bool invalid; /* sticky: a number ran past the end, or was too long */
} tsw_otf2_body;

/* A number of 0 to 8 bytes. */
static inline uint64_t tsw_otf2_load(bool big_endian, const uint8_t *data, size_t size) {
    static const uint64_t masks[] = {0,          0xff,         0xffff,         0xffffff,
                                     0xffffffff, 0xffffffffff, 0xffffffffffff, 0xffffffffffffff,
                                     UINT64_MAX};
    uint64_t word;
    memcpy(&word, data, sizeof word);
    if (big_endian && size > 0)
        return be64toh(word) >> (64 - 8 * size);
    return le64toh(word) & masks[size];
}

static inline uint64_t tsw_otf2_take(tsw_otf2_body *body, size_t size) {
    if (size > (size_t)(body->end - body->next)) {
        body->invalid = true;
        return 0;
    }
    body->next += size;
    return tsw_otf2_load(body->big_endian, body->next - size, size);
}

/* In place of a packed number's length it means all ones; of a record's, that 8 bytes hold it. */
enum { TSW_OTF2_ESCAPE = 0xff };

/* A packed number whose type has `width` bytes. */
static inline uint64_t tsw_otf2_take_packed(tsw_otf2_body *body, size_t width) {
    const size_t size = tsw_otf2_take(body, 1);
    if (size <= width)
        return tsw_otf2_take(body, size);
    body->invalid |= size != TSW_OTF2_ESCAPE;
    return UINT64_MAX >> (64 - 8 * width);
}

typedef enum {
    TSW_BLOCK_OPEN,
    TSW_BLOCK_ENDS_CHUNK,
    TSW_BLOCK_ENDS_FILE,
    TSW_BLOCK_CORRUPT
} tsw_otf2_block_state;

/* The bytes of one chunk that are at hand. */
typedef struct {
    const uint8_t *next, *end;
    size_t beyond; /* bytes of the chunk after `end` */
    bool big_endian;
    tsw_otf2_block_state state;
} tsw_otf2_block;

typedef struct {
    uint8_t marker;
    bool has_timestamp;
    uint64_t timestamp;
    tsw_otf2_body body;
} tsw_otf2_record;

enum {
    TSW_MARK_END_OF_CHUNK = 0,
    TSW_MARK_END_OF_FILE = 2,
    TSW_MARK_TIMESTAMP = 5,
    TSW_MARK_ATTRIBUTES = 6
};

/* By marker: an event's kind plus one, or 0 if the marker is unknown. */
extern const uint8_t tsw_otf2_kind_of_marker[UINT8_MAX + 1];

/* The events of OTF2 1.0 that have a single packed field. Later versions add none. */
static inline bool tsw_otf2_is_bare_number(uint8_t marker) {
    static const bool bare[TSW_ON_COUNT + 1] = {[1 + TSW_ON_Enter] = true,
                                                [1 + TSW_ON_Leave] = true,
                                                [1 + TSW_ON_MpiIsendComplete] = true,
                                                [1 + TSW_ON_MpiIrecvRequest] = true,
                                                [1 + TSW_ON_MpiRequestTest] = true,
                                                [1 + TSW_ON_MpiRequestCancelled] = true,
                                                [1 + TSW_ON_OmpFork] = true,
                                                [1 + TSW_ON_OmpTaskCreate] = true,
                                                [1 + TSW_ON_OmpTaskSwitch] = true,
                                                [1 + TSW_ON_OmpTaskComplete] = true};
    return bare[tsw_otf2_kind_of_marker[marker]];
}

/* Takes the next whole record. If there is none, the block's state says why; it stays open if more
 * bytes are needed. The bytes may be read before it is known that they are there, since a source
 * has slack behind its data. */
static inline bool tsw_otf2_next_record(tsw_otf2_block *block, bool events,
                                        tsw_otf2_record *record) {
    const uint8_t *data = block->next;
    const size_t at_hand = (size_t)(block->end - data);
    record->has_timestamp = events && data[0] == TSW_MARK_TIMESTAMP;
    record->timestamp = tsw_otf2_load(block->big_endian, data + 1, sizeof(uint64_t));
    size_t begin = record->has_timestamp ? 1 + sizeof(uint64_t) : 0;
    record->marker = data[begin++];
    if (begin <= at_hand &&
        (record->marker == TSW_MARK_END_OF_CHUNK || record->marker == TSW_MARK_END_OF_FILE)) {
        block->next += begin;
        block->state =
            record->marker == TSW_MARK_END_OF_FILE ? TSW_BLOCK_ENDS_FILE : TSW_BLOCK_ENDS_CHUNK;
        return false;
    }
    uint64_t size = data[begin];
    const bool is_bare = events && tsw_otf2_is_bare_number(record->marker);
    const size_t length_bytes = size == TSW_OTF2_ESCAPE && !is_bare ? 1 + sizeof size : 1;
    if (begin + length_bytes > at_hand) {
        block->state = block->beyond > 0 ? TSW_BLOCK_OPEN : TSW_BLOCK_CORRUPT;
        return false;
    }
    if (is_bare) {
        size = size == TSW_OTF2_ESCAPE ? 1 : 1 + size;
    } else {
        if (length_bytes > 1)
            size = tsw_otf2_load(block->big_endian, data + begin + 1, sizeof size);
        begin += length_bytes;
    }
    /* A chunk keeps a byte for the marker of its end. */
    if (size >= at_hand + block->beyond - begin) {
        block->state = TSW_BLOCK_CORRUPT;
        return false;
    }
    if (begin + size > at_hand)
        return false;
    record->body = (tsw_otf2_body){data + begin, data + begin + size, block->big_endian};
    block->next = data + begin + size;
    return true;
}

/* Most records are an Enter or a Leave with a timestamp of its own or none, written by a
 * little-endian machine. This takes such a record at a fraction of the general cost, and leaves any
 * other, and those near the end of the block, to tsw_otf2_next_record. */
typedef struct {
    bool has_timestamp;
    uint64_t timestamp;
    tsw_otf2_event_kind kind;
    uint32_t region; /* the local id */
} tsw_otf2_plain_event;

static inline bool tsw_otf2_next_plain_event(tsw_otf2_block *block, tsw_otf2_plain_event *event) {
    enum { ENTER = 12, LEAVE, LONGEST = 1 + sizeof(uint64_t) + 2 + sizeof(uint32_t) };
    const uint8_t *data = block->next;
    if (block->end - data <= LONGEST || block->big_endian)
        return false;
    event->has_timestamp = data[0] == TSW_MARK_TIMESTAMP;
    event->timestamp = tsw_otf2_load(false, data + 1, sizeof(uint64_t));
    if (event->has_timestamp)
        data += 1 + sizeof(uint64_t);
    if ((uint8_t)(data[0] - ENTER) > LEAVE - ENTER || data[1] > sizeof(uint32_t))
        return false;
    event->kind = TSW_ON_Enter + (data[0] - ENTER);
    event->region = (uint32_t)tsw_otf2_load(false, data + 2, data[1]);
    block->next = data + 2 + data[1];
    return true;
}

/* Takes records from the block until there is none. It may also mark the block as corrupt. */
typedef tsw_status (*tsw_otf2_block_reader)(void *context, tsw_otf2_block *block);

/* A file that is missing or damaged is no failure: `frames` says so. */
tsw_status tsw_otf2_read_file(tsw_job *job, const char *path, size_t chunk_bytes,
                              tsw_otf2_block_reader read, void *context, tsw_otf2_frames *frames);

/* Counts the whole records in a file of definitions. libotf2 does not notice where a file is cut,
 * and goes on into stale memory, so it is never asked for more than these. */
tsw_status tsw_otf2_count_definitions(tsw_job *job, const char *path, tsw_otf2_file file,
                                      size_t chunk_bytes, tsw_otf2_frames *frames,
                                      int64_t *records);

/* Whether the anchor file has all its parts. */
bool tsw_otf2_anchor_sound(const char *data, size_t size);

#endif
