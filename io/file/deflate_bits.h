/* The bits of a zlib stream (RFC 1950) and its blocks (RFC 1951), for io/deflate*.c. */
#ifndef TSW_IO_FILE_DEFLATE_BITS_H
#define TSW_IO_FILE_DEFLATE_BITS_H

#include "kernels/base/bytes.h"

#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "words are stored as they are");

enum { SHORTEST_MATCH = 3, LONGEST_MATCH = 258, FARTHEST_MATCH = 32768, END_OF_BLOCK = 256 };

typedef struct {
    uint8_t *next;
    uint64_t bits;
    unsigned count;
} bit_writer;

static inline bit_writer begin_fixed_block(uint8_t *start) {
    return (bit_writer){start, 2, 3};
}

static inline void put_bits(bit_writer *out, uint64_t bits, unsigned count) {
    out->bits |= bits << out->count;
    out->count += count;
}

/* Leaves at most 7 bits waiting. It stores 8 bytes, whatever it keeps of them. */
static inline void flush_bits(bit_writer *out) {
    memcpy(out->next, &out->bits, sizeof out->bits);
    out->next += out->count / 8;
    out->bits >>= out->count & 56;
    out->count %= 8;
}

/* Huffman codes go out with their highest bit first. */
static inline uint32_t reversed(uint32_t code, unsigned length) {
    code = (code & 0x5555) << 1 | (code >> 1 & 0x5555);
    code = (code & 0x3333) << 2 | (code >> 2 & 0x3333);
    code = (code & 0x0f0f) << 4 | (code >> 4 & 0x0f0f);
    return ((code & 0xff) << 8 | code >> 8) >> (16 - length);
}

/* A symbol in deflate's fixed code. */
static inline void put_fixed(bit_writer *out, unsigned symbol) {
    if (symbol < 144)
        put_bits(out, reversed(0x30 + symbol, 8), 8);
    else if (symbol < 256)
        put_bits(out, reversed(0x190 + symbol - 144, 9), 9);
    else if (symbol < 280)
        put_bits(out, reversed(symbol - 256, 7), 7);
    else
        put_bits(out, reversed(0xc0 + symbol - 280, 8), 8);
}

/* A match in the fixed code. */
static inline void put_match(bit_writer *out, unsigned length, unsigned distance) {
    const unsigned over = length - SHORTEST_MATCH;
    const unsigned extra = length == LONGEST_MATCH || over < 8 ? 0 : 29 - __builtin_clz(over);
    put_fixed(out, length == LONGEST_MATCH ? 285 : 257 + 4 * extra + (over >> extra));
    put_bits(out, over & ((1U << extra) - 1), extra);
    const unsigned back = distance - 1, back_extra = back < 4 ? 0 : 30 - __builtin_clz(back);
    put_bits(out, reversed(2 * back_extra + (back >> back_extra), 5), 5);
    put_bits(out, back & ((1U << back_extra) - 1), back_extra);
    flush_bits(out);
}

/* An empty stored block brings the stream to a whole byte. */
static inline size_t finish(bit_writer *out, const uint8_t *start) {
    put_bits(out, 0, 3);
    out->count = (out->count + 7) / 8 * 8;
    flush_bits(out);
    put_bits(out, 0xffff0000, 32);
    flush_bits(out);
    return (size_t)(out->next - start);
}

static inline void begin_stream(tsw_bytes *out) {
    tsw_bytes_append(out, "\x78\x01", 2);
}

/* An empty last block, and the Adler-32 checksum. */
static inline tsw_status end_stream(tsw_bytes *out, uint32_t sum) {
    const uint8_t end[] = {3, 0, sum >> 24, sum >> 16 & 0xff, sum >> 8 & 0xff, sum & 0xff};
    tsw_bytes_append(out, end, sizeof end);
    return tsw_bytes_status(out);
}

#endif
