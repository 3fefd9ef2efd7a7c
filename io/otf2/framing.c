/* Follows a file's chunks, and checks definitions for what libotf2 would take on trust. */
#include "io/otf2/framing.h"

#include "kernels/base/numbers.h"

#include <errno.h>
#include <sys/stat.h>

enum { CHUNK_HEADER = 3, MAPPING_TABLE = 5, GROUP = 18 }; /* markers; the last two of definitions */
enum { BIG_ENDIAN_MARK = 0x23, LITTLE_ENDIAN_MARK = 0x42 };
enum { HEADER_BYTES = 18 }; /* the marker, the byte order, and the first and last event's number */

// clang-format off
#define BY_MARKER(name, label, marker, ...) [marker] = 1 + TSW_ON_##name,
const uint8_t tsw_otf2_kind_of_marker[UINT8_MAX + 1] = {TSW_OTF2_EVENT_KINDS(BY_MARKER, BY_MARKER)};
// clang-format on

typedef struct {
    size_t chunk_bytes;
    tsw_otf2_block_reader read;
    void *context;
    tsw_otf2_frames *frames;
    size_t offset; /* of the next byte in the file */
    tsw_otf2_block block;
} chunk_reader;

static void take_header(tsw_otf2_block *block) {
    const uint8_t *data = block->next;
    if (block->end - data < HEADER_BYTES)
        return;
    if (data[0] != CHUNK_HEADER || (data[1] != BIG_ENDIAN_MARK && data[1] != LITTLE_ENDIAN_MARK)) {
        block->state = TSW_BLOCK_CORRUPT;
        return;
    }
    block->big_endian = data[1] == BIG_ENDIAN_MARK;
    block->state = TSW_BLOCK_OPEN;
    block->next += HEADER_BYTES;
}

/* Zeros that cover records, as a crashed file system leaves them, must not pass for padding. */
static void take_padding(tsw_otf2_block *block) {
    while (block->next < block->end && *block->next == 0)
        block->next++;
    if (block->next < block->end)
        block->state = TSW_BLOCK_CORRUPT;
}

static bool has_ended(const tsw_otf2_block *block) {
    return block->state == TSW_BLOCK_ENDS_FILE || block->state == TSW_BLOCK_CORRUPT;
}

static tsw_status consume(void *context, const char *data, size_t size, bool last, size_t *used) {
    chunk_reader *r = context;
    tsw_otf2_block *block = &r->block;
    size_t at = 0;
    for (size_t taken = 1; taken > 0 && at < size && !has_ended(block); at += taken) {
        const size_t room = r->chunk_bytes - r->offset % r->chunk_bytes;
        const size_t at_hand = (size_t)tsw_min((int64_t)room, (int64_t)(size - at));
        const uint8_t *first = (const uint8_t *)data + at;
        *block = (tsw_otf2_block){first, first + at_hand, room - at_hand, block->big_endian,
                                  block->state};
        const bool is_padding = room < r->chunk_bytes && block->state == TSW_BLOCK_ENDS_CHUNK;
        if (is_padding)
            take_padding(block);
        else if (room == r->chunk_bytes)
            take_header(block);
        else
            TSW_TRY(r->read(r->context, block));
        taken = (size_t)(block->next - first);
        r->offset += taken;
        if (!is_padding)
            r->frames->good_bytes = (int64_t)r->offset;
    }
    /* What follows the end is passed over, but still counts for the file's hash. */
    *used = has_ended(block) || last ? size : at;
    return TSW_OK;
}

tsw_status tsw_otf2_read_file(tsw_job *job, const char *path, size_t chunk_bytes,
                              tsw_otf2_block_reader read, void *context, tsw_otf2_frames *frames) {
    *frames = (tsw_otf2_frames){TSW_FRAMES_MISSING};
    struct stat status;
    if (stat(path, &status) != 0) {
        if (errno == ENOENT || errno == ENOTDIR)
            return TSW_OK;
        return TSW_FAIL(TSW_E_IO, "%s: cannot read it: %s", path, strerror(errno));
    }
    if (!S_ISREG(status.st_mode))
        return TSW_OK;
    chunk_reader r = {chunk_bytes, read, context, frames};
    tsw_source_report report = {0};
    TSW_TRY(tsw_source_stream(job, &(tsw_input){path, path, status.st_size}, false, consume, &r,
                              &report));
    if (report.members > 0)
        return TSW_FAIL(TSW_E_INPUT,
                        "%s: the files of an OTF2 archive cannot be gzip files; unpack it first",
                        path);
    frames->file_bytes = status.st_size;
    frames->xxh3 = report.xxh3;
    frames->ending = TSW_FRAMES_CUT;
    if (has_ended(&r.block))
        frames->ending = r.block.state == TSW_BLOCK_CORRUPT ? TSW_FRAMES_CORRUPT : TSW_FRAMES_WHOLE;
    return TSW_OK;
}

/* libotf2 believes the length of an array, even one that runs past its buffer. */
static bool array_fits(tsw_otf2_file file, uint8_t marker, tsw_otf2_body body) {
    const uint64_t size = (uint64_t)(body.end - body.next);
    uint64_t numbers = 0;
    if (marker == GROUP) {
        tsw_otf2_take_packed(&body, sizeof(uint64_t)); /* its id */
        tsw_otf2_take_packed(&body, sizeof(uint64_t)); /* its name */
        tsw_otf2_take(&body, 1);                       /* its type */
        numbers = tsw_otf2_take_packed(&body, sizeof(uint64_t));
    } else if (marker == MAPPING_TABLE && file == TSW_FILE_LOCAL_DEFINITIONS) {
        tsw_otf2_take(&body, 1); /* what it maps */
        numbers = tsw_otf2_take_packed(&body, sizeof(uint64_t));
        const bool has_pairs = tsw_otf2_take(&body, 1) != 0;
        if (has_pairs && numbers <= size)
            numbers *= 2;
    }
    for (; numbers > 0 && !body.invalid; numbers--)
        tsw_otf2_take_packed(&body, sizeof(uint64_t));
    return !body.invalid;
}

typedef struct {
    tsw_otf2_file file;
    int64_t records;
} definition_count;

static tsw_status count_definitions(void *context, tsw_otf2_block *block) {
    definition_count *count = context;
    tsw_otf2_record record;
    for (tsw_otf2_block before = *block; tsw_otf2_next_record(block, false, &record);
         before = *block) {
        if (!array_fits(count->file, record.marker, record.body)) {
            block->next = before.next;
            block->state = TSW_BLOCK_CORRUPT;
            break;
        }
        count->records++;
    }
    return TSW_OK;
}

tsw_status tsw_otf2_count_definitions(tsw_job *job, const char *path, tsw_otf2_file file,
                                      size_t chunk_bytes, tsw_otf2_frames *frames,
                                      int64_t *records) {
    definition_count count = {file};
    TSW_TRY(tsw_otf2_read_file(job, path, chunk_bytes, count_definitions, &count, frames));
    *records = count.records;
    return TSW_OK;
}

/* Returns the offset after `count` strings, or one past `size` if they do not fit. */
static size_t skip_texts(const char *data, size_t size, size_t offset, uint64_t count) {
    for (; count > 0 && offset <= size; count--)
        offset += strnlen(data + offset, size - offset) + 1;
    return offset;
}

/* The second format added properties and an id, and the third two counts. */
bool tsw_otf2_anchor_sound(const char *data, size_t size) {
    enum { FORMAT = 7, FIXED_BYTES = 46, TEXTS = 3 };
    size_t end = skip_texts(data, size, FIXED_BYTES, TEXTS);
    if (end > size || (uint8_t)data[FORMAT] < 2)
        return end <= size;
    uint32_t properties;
    if (size - end < sizeof properties)
        return false;
    memcpy(&properties, data + end, sizeof properties);
    properties = data[1] == BIG_ENDIAN_MARK ? be32toh(properties) : le32toh(properties);
    end = skip_texts(data, size, end + sizeof properties, 2 * (uint64_t)properties) +
          sizeof(uint64_t);
    if ((uint8_t)data[FORMAT] > 2)
        end += 2 * sizeof(uint32_t);
    return end <= size;
}
