/* A stream (RFC 1950) is a header, any number of deflate blocks (RFC 1951) and a checksum. Here
 * each plane's blocks start and end on a whole byte and refer to nothing before them, so planes
 * that were coded in different ways can follow each other. */
#include "io/file/deflate.h"

#include "io/file/deflate_bits.h"
#include "io/file/deflate_blocks.h"
#include "io/file/inflate.h"

#include <string.h>

#ifdef TSW_HAVE_ISAL
#include <isa-l/igzip_lib.h>
#else
#define ZLIB_CONST
#include <zlib.h>
#endif

enum { MOST_AT_ONCE = 1 << 30 };

#ifdef TSW_HAVE_ISAL

static uint32_t add_checksum(uint32_t sum, const uint8_t *data, size_t size) {
    sum = isal_adler32(sum, data, size);
    tsw_after_isal();
    return sum;
}

/* Returns the bytes written, or 0 if memory ran out. */
static size_t find_matches(const uint8_t *data, size_t size, tsw_bytes *scratch, uint8_t *out) {
    enum { TABLES = ISAL_DEF_LVL1_MEDIUM };
    scratch->size = 0;
    struct isal_zstream *stream = tsw_bytes_extend(scratch, sizeof *stream + TABLES);
    if (!stream)
        return 0;
    isal_deflate_stateless_init(stream);
    stream->hist_bits = ISAL_DEF_MAX_HIST_BITS; /* which the init function leaves unset */
    stream->level = 1;
    stream->level_buf = (uint8_t *)(stream + 1);
    stream->level_buf_size = TABLES;
    stream->flush = FULL_FLUSH;
    stream->next_in = (uint8_t *)data;
    stream->avail_in = (uint32_t)size;
    stream->next_out = out;
    stream->avail_out = (uint32_t)tsw_deflate_room(size);
    const int code = isal_deflate_stateless(stream);
    tsw_after_isal();
    return code == COMP_OK ? stream->total_out : 0;
}

bool tsw_undeflate(const void *packed, size_t packed_size, void *out, size_t size) {
    struct inflate_state state;
    isal_inflate_init(&state);
    state.crc_flag = ISAL_ZLIB;
    state.next_in = (uint8_t *)packed;
    state.avail_in = (uint32_t)packed_size;
    state.next_out = out;
    state.avail_out = (uint32_t)size;
    const int code = isal_inflate_stateless(&state);
    tsw_after_isal();
    return code == ISAL_DECOMP_OK && state.block_state == ISAL_BLOCK_FINISH &&
           state.total_out == size;
}

#else

static uint32_t add_checksum(uint32_t sum, const uint8_t *data, size_t size) {
    return (uint32_t)adler32_z(sum, data, size);
}

static size_t find_matches(const uint8_t *data, size_t size, tsw_bytes *scratch, uint8_t *out) {
    (void)scratch;
    z_stream stream = {.next_in = data,
                       .avail_in = (uInt)size,
                       .next_out = out,
                       .avail_out = (uInt)tsw_deflate_room(size)};
    if (deflateInit2(&stream, 1, Z_DEFLATED, -MAX_WBITS, 8, Z_DEFAULT_STRATEGY) != Z_OK)
        return 0;
    const bool done = deflate(&stream, Z_SYNC_FLUSH) == Z_OK && stream.avail_out > 0;
    deflateEnd(&stream);
    return done ? stream.total_out : 0;
}

bool tsw_undeflate(const void *packed, size_t packed_size, void *out, size_t size) {
    uLongf got = size;
    return uncompress(out, &got, packed, packed_size) == Z_OK && got == size;
}

#endif

static tsw_status put_plane(const uint8_t *data, size_t size, tsw_bytes *scratch, tsw_bytes *out) {
    const size_t start = out->size;
    uint8_t *room = tsw_bytes_extend(out, tsw_deflate_room(size));
    if (!room)
        return TSW_E_MEMORY;
    size_t written = tsw_deflate_simply(data, size, room, false);
    if (written == 0)
        written = find_matches(data, size, scratch, room);
    out->size = start + written;
    return written ? TSW_OK : TSW_FAIL(TSW_E_MEMORY, "out of memory while compressing");
}

tsw_status tsw_deflate_planes(const void *planes, size_t plane_bytes, size_t count,
                              tsw_bytes *scratch, tsw_bytes *out) {
    begin_stream(out);
    const uint8_t *data = planes;
    uint32_t sum = 1;
    for (size_t plane = 0; plane < count; plane++) {
        for (size_t left = plane_bytes, size; left > 0; left -= size, data += size) {
            size = left < MOST_AT_ONCE ? left : MOST_AT_ONCE;
            TSW_TRY(put_plane(data, size, scratch, out));
            sum = add_checksum(sum, data, size);
        }
    }
    return end_stream(out, sum);
}

tsw_status tsw_deflate(const void *data, size_t size, tsw_bytes *out) {
    TSW_SCOPED(tsw_bytes) scratch = {0};
    return tsw_deflate_planes(data, size, 1, &scratch, out);
}
