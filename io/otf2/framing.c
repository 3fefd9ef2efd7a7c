/* A file is a row of chunks. Each has a header, then records, then zeros. A record is a marker
 * byte, a length and that many bytes; some events are just one packed number, whose first byte is
 * its length. */
#ifdef TSW_HAVE_OTF2
#include "io/otf2/framing.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

enum { END_OF_CHUNK = 0, END_OF_FILE = 2, CHUNK_HEADER = 3, TIMESTAMP = 5, ATTRIBUTE_LIST = 6 };
enum { MAPPING_TABLE = 5, GROUP = 18 }; /* the markers of two definitions */
enum { BIG_ENDIAN_MARK = 0x23, LITTLE_ENDIAN_MARK = 0x42 };
enum { HEADER_BYTES = 18, TIMESTAMP_BYTES = 9, LONG_FORM = 0xff, LONG_PREFIX_BYTES = 10 };

typedef struct {
    tsw_otf2_file file;
    size_t chunk_bytes;
    tsw_otf2_frames *frames;
    size_t offset; /* of the next byte in the file */
    bool big_endian, padding, timed, done;
    bool packed[UINT8_MAX + 1];
    int64_t counts[UINT8_MAX + 1];
} scanner;

static uint64_t number(bool big_endian, const uint8_t *data, size_t size) {
    uint64_t value = 0;
    for (size_t i = 0; i < size; i++)
        value = value << 8 | data[big_endian ? i : size - 1 - i];
    return value;
}

typedef struct {
    const uint8_t *next, *end;
    bool big_endian, overrun;
} body;

static uint64_t take(body *b, size_t size) {
    b->overrun |= size > sizeof(uint64_t) || size > (size_t)(b->end - b->next);
    if (b->overrun)
        return 0;
    b->next += size;
    return number(b->big_endian, b->next - size, size);
}

static uint64_t take_packed(body *b) {
    const uint64_t size = take(b, 1);
    return size == LONG_FORM ? UINT64_MAX : take(b, size);
}

/* libotf2 believes the length of an array, even one that runs past its buffer. */
static bool array_fits(const scanner *s, uint8_t marker, const uint8_t *data, size_t size) {
    body b = {data, data + size, s->big_endian, false};
    uint64_t numbers = 0;
    if (s->file == TSW_FILE_EVENTS) {
        if (marker == ATTRIBUTE_LIST)
            return take_packed(&b) <= size / 3 && !b.overrun;
        if (marker == tsw_otf2_event_signatures[TSW_ON_ProgramBegin].code) {
            take_packed(&b);
            numbers = take_packed(&b);
        }
    } else if (marker == GROUP) {
        take_packed(&b);
        take_packed(&b);
        take(&b, 1);
        numbers = take_packed(&b);
    } else if (marker == MAPPING_TABLE && s->file == TSW_FILE_LOCAL_DEFINITIONS) {
        take(&b, 1);
        numbers = take_packed(&b);
        const bool sparse = take(&b, 1) != 0;
        numbers *= sparse && numbers <= size ? 2 : 1;
    }
    for (; numbers > 0 && !b.overrun; numbers--)
        take_packed(&b);
    return !b.overrun;
}

static size_t finish(scanner *s, tsw_otf2_ending ending) {
    s->frames->ending = ending;
    s->done = true;
    return 0;
}

/* Each of these returns the bytes that it took, or 0 if it needs more or has finished. */

static size_t take_header(scanner *s, const uint8_t *data, size_t size) {
    if (size < HEADER_BYTES)
        return 0;
    if (data[0] != CHUNK_HEADER || (data[1] != BIG_ENDIAN_MARK && data[1] != LITTLE_ENDIAN_MARK))
        return finish(s, TSW_FRAMES_CORRUPT);
    s->big_endian = data[1] == BIG_ENDIAN_MARK;
    return HEADER_BYTES;
}

static size_t take_record(scanner *s, const uint8_t *data, size_t size, size_t room) {
    const uint8_t marker = data[0];
    if (marker == END_OF_FILE)
        return finish(s, TSW_FRAMES_WHOLE);
    if (marker == END_OF_CHUNK) {
        s->padding = true;
        return 1;
    }
    if (size < 2)
        return 0;
    size_t prefix = 2;
    uint64_t length = data[1];
    if (s->packed[marker]) {
        length = length == LONG_FORM ? 0 : length > sizeof length ? room : length;
    } else if (length == LONG_FORM) {
        if (size < LONG_PREFIX_BYTES)
            return 0;
        prefix = LONG_PREFIX_BYTES;
        length = number(s->big_endian, data + 2, sizeof length);
    }
    if (length >= room || prefix + length >= room)
        return finish(s, TSW_FRAMES_CORRUPT);
    if (prefix + length > size)
        return 0;
    if (!s->packed[marker] && !array_fits(s, marker, data + prefix, length))
        return finish(s, TSW_FRAMES_CORRUPT);
    s->counts[marker]++;
    return prefix + length;
}

static size_t take_records(scanner *s, const uint8_t *data, size_t size, size_t room) {
    const bool events = s->file == TSW_FILE_EVENTS;
    size_t at = 0;
    while (at < size && !s->padding) {
        const uint8_t *record = data + at;
        size_t stamp = 0;
        if (events && record[0] == TIMESTAMP) {
            stamp = TIMESTAMP_BYTES;
            if (stamp >= room - at)
                return at + finish(s, TSW_FRAMES_CORRUPT);
            if (stamp >= size - at)
                break;
            if (!s->timed)
                s->frames->first_timestamp = number(s->big_endian, record + 1, sizeof(uint64_t));
            s->timed = true;
        }
        const size_t taken = take_record(s, record + stamp, size - at - stamp, room - at - stamp);
        if (taken == 0)
            break;
        at += stamp + taken;
    }
    return at;
}

/* Zeros that cover records, as a crashed file system leaves them, must not pass for padding. */
static size_t take_padding(scanner *s, const uint8_t *data, size_t size, size_t room) {
    size_t zeros = 0;
    while (zeros < size && zeros < room && data[zeros] == END_OF_CHUNK)
        zeros++;
    return zeros < size && zeros < room ? finish(s, TSW_FRAMES_CORRUPT) : zeros;
}

static tsw_status consume(void *context, const char *data, size_t size, bool last, size_t *used) {
    scanner *s = context;
    size_t at = 0;
    for (size_t taken = 1; taken > 0 && at < size && !s->done; at += taken, s->offset += taken) {
        const uint8_t *next = (const uint8_t *)data + at;
        const size_t room = s->chunk_bytes - s->offset % s->chunk_bytes;
        if (room == s->chunk_bytes) {
            s->padding = false;
            taken = take_header(s, next, size - at);
        } else if (s->padding) {
            taken = take_padding(s, next, size - at, room);
            continue;
        } else {
            taken = take_records(s, next, size - at, room);
        }
        s->frames->good_bytes = (int64_t)(s->offset + taken);
    }
    *used = s->done || last ? size : at;
    return TSW_OK;
}

tsw_status tsw_otf2_scan(tsw_job *job, const char *path, tsw_otf2_file file, size_t chunk_bytes,
                         tsw_otf2_frames *frames) {
    static const tsw_otf2_event_kind packed[] = {
        TSW_ON_Enter,           TSW_ON_Leave,          TSW_ON_MpiIsendComplete,
        TSW_ON_MpiIrecvRequest, TSW_ON_MpiRequestTest, TSW_ON_MpiRequestCancelled,
        TSW_ON_OmpFork,         TSW_ON_OmpTaskCreate,  TSW_ON_OmpTaskSwitch,
        TSW_ON_OmpTaskComplete};
    *frames = (tsw_otf2_frames){TSW_FRAMES_MISSING};
    struct stat status;
    if (stat(path, &status) != 0)
        return errno == ENOENT || errno == ENOTDIR
                   ? TSW_OK
                   : TSW_FAIL(TSW_E_IO, "%s: cannot read it: %s", path, strerror(errno));
    if (!S_ISREG(status.st_mode))
        return TSW_OK;
    frames->ending = TSW_FRAMES_CUT;
    frames->file_bytes = status.st_size;
    scanner s = {.file = file, .chunk_bytes = chunk_bytes, .frames = frames};
    for (size_t i = 0; file == TSW_FILE_EVENTS && i < TSW_COUNT(packed); i++)
        s.packed[tsw_otf2_event_signatures[packed[i]].code] = true;
    tsw_source_report report = {0};
    TSW_TRY(tsw_source_stream(job, &(tsw_input){path, path, status.st_size}, false, consume, &s,
                              &report));
    frames->xxh3 = report.xxh3;
    if (report.members > 0)
        return TSW_FAIL(TSW_E_INPUT, "%s: libotf2 cannot read a gzip file; unpack it first", path);
    for (size_t marker = 0; marker <= UINT8_MAX; marker++)
        if (file != TSW_FILE_EVENTS || marker != ATTRIBUTE_LIST)
            frames->records += s.counts[marker];
    for (size_t kind = 0; file == TSW_FILE_EVENTS && kind < TSW_ON_COUNT; kind++)
        frames->events[kind] = s.counts[tsw_otf2_event_signatures[kind].code];
    return TSW_OK;
}

static void take_texts(body *b, uint64_t count) {
    for (; count > 0 && !b->overrun; count--)
        while (take(b, 1) != 0)
            ;
}

/* The second format added properties and an id, and the third two counts. */
bool tsw_otf2_anchor_sound(const char *data, size_t size) {
    enum { FORMAT = 7, FIXED_BYTES = 46, TEXTS = 3 };
    if (size < FIXED_BYTES)
        return false;
    const uint8_t *bytes = (const uint8_t *)data;
    body b = {bytes + FIXED_BYTES, bytes + size, bytes[1] == BIG_ENDIAN_MARK};
    take_texts(&b, TEXTS);
    if (bytes[FORMAT] > 1) {
        take_texts(&b, 2 * take(&b, sizeof(uint32_t)));
        take(&b, sizeof(uint64_t));
    }
    if (bytes[FORMAT] > 2)
        take(&b, 2 * sizeof(uint32_t));
    return !b.overrun;
}
#endif
