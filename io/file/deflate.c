/* A zlib stream (RFC 1950) is a header, deflate blocks (RFC 1951) and a checksum. Here each plane
 * is flushed to a whole byte and refers to nothing before it, so it gets a Huffman code of its own,
 * or is stored as it is. */
#include "io/file/deflate.h"

#include "kernels/base/memory.h"
#include "kernels/base/numbers.h"

#include <isa-l/igzip_lib.h>

enum { MOST_AT_ONCE = 1 << 30 }; /* ISA-L counts in 32 bits */

#ifdef __x86_64__
__attribute__((target("avx"))) static void clear_wide_registers(void) {
    __builtin_ia32_vzeroupper();
}
#endif

/* ISA-L 2.30 returns with the upper halves of the vector registers in use, and until they are
 * cleared a portable build's SSE code runs several times slower. */
static void after_isal(void) {
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx"))
        clear_wide_registers();
#endif
}

tsw_inflater *tsw_inflater_new(void) {
    return tsw_realloc(NULL, 1, sizeof(tsw_inflater));
}

void tsw_inflater_reset(tsw_inflater *inflater) {
    isal_inflate_init(inflater);
    inflater->crc_flag = ISAL_GZIP;
}

static void set_buffers(tsw_inflater *inflater, tsw_view in, tsw_view out) {
    inflater->next_in = in.data;
    inflater->avail_in = (uint32_t)in.size;
    inflater->next_out = out.data;
    inflater->avail_out = (uint32_t)out.size;
}

tsw_inflate_state tsw_inflate(tsw_inflater *inflater, tsw_view *in, tsw_view *out) {
    set_buffers(inflater, *in, *out);
    const int code = isal_inflate(inflater);
    after_isal();
    *in = (tsw_view){inflater->next_in, inflater->avail_in};
    *out = (tsw_view){inflater->next_out, inflater->avail_out};
    if (code != ISAL_DECOMP_OK)
        return TSW_INFLATE_INVALID;
    /* A cut stream is no error to ISA-L. */
    return inflater->block_state == ISAL_BLOCK_FINISH ? TSW_INFLATE_END : TSW_INFLATE_MORE;
}

bool tsw_undeflate(const void *packed, size_t packed_size, void *out, size_t size) {
    tsw_inflater state;
    isal_inflate_init(&state);
    state.crc_flag = ISAL_ZLIB;
    set_buffers(&state, (tsw_view){(void *)packed, packed_size}, (tsw_view){out, size});
    const int code = isal_inflate_stateless(&state);
    after_isal();
    return code == ISAL_DECOMP_OK && state.block_state == ISAL_BLOCK_FINISH &&
           state.total_out == size;
}

/* The low bytes of times and ids are close to noise, which is the slowest to compress and gains
 * the least. Storing them takes 28% off the compression time of a large Legion run, and adds 4% to
 * its file. */
static bool is_noise(const uint8_t *plane, size_t size) {
    enum { SAMPLE_BYTES = 256, NOISY_VALUES = 60, LARGEST_STORED_BLOCK = 0xffff };
    if (size / 2 < SAMPLE_BYTES || size > LARGEST_STORED_BLOCK)
        return false;
    bool seen[256] = {0};
    size_t values = 0;
    for (const uint8_t *at = plane + size / 2; at < plane + size / 2 + SAMPLE_BYTES; at++) {
        values += !seen[*at];
        seen[*at] = true;
    }
    return values > NOISY_VALUES;
}

static tsw_status put_stored(const uint8_t *data, size_t size, tsw_bytes *out) {
    const uint8_t head[] = {0, size & 0xff, size >> 8, ~size & 0xff, ~size >> 8 & 0xff};
    tsw_bytes_append(out, head, sizeof head);
    tsw_bytes_append(out, data, size);
    return tsw_bytes_status(out);
}

static tsw_status put_compressed(const uint8_t *data, size_t size, tsw_bytes *scratch,
                                 tsw_bytes *out) {
    enum { TABLE_BYTES = ISAL_DEF_LVL1_SMALL }; /* they stay in the cache beside the plane */
    /* At worst ISA-L stores the bytes, which adds five to every 64 KiB. */
    const size_t room = size + size / 1024 + ISAL_DEF_MAX_HDR_SIZE;
    scratch->size = 0;
    struct isal_zstream *stream = tsw_bytes_extend(scratch, sizeof *stream + TABLE_BYTES);
    uint8_t *packed = tsw_bytes_extend(out, room);
    if (!stream || !packed)
        return TSW_E_MEMORY;
    isal_deflate_stateless_init(stream);
    stream->hist_bits = ISAL_DEF_MAX_HIST_BITS; /* which the init function leaves unset */
    stream->level = 1;
    stream->level_buf = (uint8_t *)(stream + 1);
    stream->level_buf_size = TABLE_BYTES;
    stream->flush = FULL_FLUSH;
    stream->next_in = (uint8_t *)data;
    stream->avail_in = (uint32_t)size;
    stream->next_out = packed;
    stream->avail_out = (uint32_t)room;
    const int code = isal_deflate_stateless(stream);
    after_isal();
    out->size -= room - stream->total_out;
    return code == COMP_OK ? TSW_OK : TSW_FAIL(TSW_E_IO, "ISA-L cannot compress: error %d", code);
}

tsw_status tsw_deflate_planes(const void *planes, size_t plane_bytes, size_t count,
                              tsw_bytes *scratch, tsw_bytes *out) {
    tsw_bytes_append(out, "\x78\x01", 2);
    const uint8_t *data = planes;
    for (size_t plane = 0; plane < count; plane++) {
        for (size_t left = plane_bytes, size; left > 0; left -= size, data += size) {
            size = (size_t)tsw_min((int64_t)left, MOST_AT_ONCE);
            if (count > 1 && is_noise(data, size))
                TSW_TRY(put_stored(data, size, out));
            else
                TSW_TRY(put_compressed(data, size, scratch, out));
        }
    }
    const uint32_t sum = isal_adler32(1, planes, plane_bytes * count);
    after_isal();
    /* An empty last block, and the checksum. */
    const uint8_t end[] = {3, 0, sum >> 24, sum >> 16 & 0xff, sum >> 8 & 0xff, sum & 0xff};
    tsw_bytes_append(out, end, sizeof end);
    return tsw_bytes_status(out);
}

tsw_status tsw_deflate(const void *data, size_t size, tsw_bytes *out) {
    TSW_SCOPED(tsw_bytes) scratch = {0};
    return tsw_deflate_planes(data, size, 1, &scratch, out);
}
