#include "io/deflate_blocks.h"

#include <stdbool.h>
#include <string.h>

enum { SHORTEST_MATCH = 3, LONGEST_MATCH = 258, MEAN_RUN = 64 };

typedef struct {
    uint8_t *next;
    uint64_t bits;
    unsigned count;
} bit_writer;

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

/* Repeats the last byte: a match at distance 1, whose code is five zero bits. */
static inline void put_repeat(bit_writer *out, unsigned length) {
    const unsigned over = length - SHORTEST_MATCH;
    const unsigned extra = length == LONGEST_MATCH || over < 8 ? 0 : 29 - __builtin_clz(over);
    put_fixed(out, length == LONGEST_MATCH ? 285 : 257 + 4 * extra + (over >> extra));
    put_bits(out, over & ((1U << extra) - 1), extra + 5);
    flush_bits(out);
}

/* An empty stored block brings the stream to a whole byte. */
static size_t finish(bit_writer *out, const uint8_t *start) {
    put_bits(out, 0, 3);
    out->count = (out->count + 7) / 8 * 8;
    flush_bits(out);
    put_bits(out, 0xffff0000, 32);
    flush_bits(out);
    return (size_t)(out->next - start);
}

static inline size_t run_length(const uint8_t *data, size_t size) {
    const uint64_t same = data[0] * UINT64_C(0x0101010101010101);
    size_t length = 0;
    for (uint64_t word; length + sizeof word <= size; length += sizeof word) {
        memcpy(&word, data + length, sizeof word);
        if (word != same)
            return length + (size_t)__builtin_ctzll(word ^ same) / 8;
    }
    while (length < size && data[length] == data[0])
        length++;
    return length;
}

/* Gives up, with 0, as soon as the runs turn out to be short. */
static size_t put_runs(const uint8_t *data, size_t size, uint8_t *start) {
    bit_writer out = {start, 2, 3};
    const bool constant = memcmp(data, data + 1, size - 1) == 0;
    for (size_t at = 0, runs = 0; at < size; runs++) {
        if (runs > 16 + at / MEAN_RUN)
            return 0;
        const uint8_t byte = data[at];
        size_t left = constant ? size : run_length(data + at, size - at);
        at += left--;
        put_fixed(&out, byte);
        for (; left >= LONGEST_MATCH; left -= LONGEST_MATCH)
            put_repeat(&out, LONGEST_MATCH);
        if (left >= SHORTEST_MATCH)
            put_repeat(&out, (unsigned)left);
        for (; left > 0 && left < SHORTEST_MATCH; left--)
            put_fixed(&out, byte);
        flush_bits(&out);
    }
    put_fixed(&out, 256);
    return finish(&out, start);
}

size_t tsw_deflate_simply(const uint8_t *data, size_t size, uint8_t *out) {
    return put_runs(data, size, out);
}
