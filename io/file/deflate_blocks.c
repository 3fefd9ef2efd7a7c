/* The byte planes of a trace's columns are mostly of three sorts: long runs, noise, and a few
 * common values in no order. Run-length, stored and Huffman-only blocks code those about as well as
 * a search for matches does, and several times faster. */
#include "io/file/deflate_blocks.h"

#include "io/file/deflate_bits.h"

enum { SYMBOLS = END_OF_BLOCK + 1, SYMBOL_BITS = 9 };

enum {
    MEAN_RUN = 64,         /* shorter runs are better served by a code of their own */
    SMALLEST_CODED = 4096, /* below this, the code's own size matters */
    SAMPLES = 2048,
    LONGEST_CODE = 14,
    NOISE_VALUES = 200, /* bytes that are spread like this many equally likely values are noise */
    SLOT_BITS = 11,
    /* In bits for each 256 bytes. */
    UNCODED_BITS = 8 * 256,
    WORTHWHILE_GAIN = UNCODED_BITS / 6
};

static inline uint64_t load_word(const uint8_t *data) {
    uint64_t word;
    memcpy(&word, data, sizeof word);
    return word;
}

static inline size_t run_length(const uint8_t *data, size_t size) {
    const uint64_t same = data[0] * UINT64_C(0x0101010101010101);
    size_t length = 0;
    for (; length + sizeof same <= size; length += sizeof same) {
        const uint64_t differs = load_word(data + length) ^ same;
        if (differs)
            return length + (size_t)__builtin_ctzll(differs) / 8;
    }
    while (length < size && data[length] == data[0])
        length++;
    return length;
}

/* Gives up, with 0, as soon as the runs turn out to be short. */
static size_t put_runs(const uint8_t *data, size_t size, uint8_t *start) {
    bit_writer out = begin_fixed_block(start);
    const bool constant = memcmp(data, data + 1, size - 1) == 0;
    for (size_t at = 0, runs = 0; at < size; runs++) {
        if (runs > 16 + at / MEAN_RUN)
            return 0;
        const uint8_t byte = data[at];
        size_t left = constant ? size : run_length(data + at, size - at);
        at += left--;
        put_fixed(&out, byte);
        for (; left >= LONGEST_MATCH; left -= LONGEST_MATCH)
            put_match(&out, LONGEST_MATCH, 1);
        if (left >= SHORTEST_MATCH)
            put_match(&out, (unsigned)left, 1);
        for (; left > 0 && left < SHORTEST_MATCH; left--)
            put_fixed(&out, byte);
        flush_bits(&out);
    }
    put_fixed(&out, END_OF_BLOCK);
    return finish(&out, start);
}

static size_t put_stored(const uint8_t *data, size_t size, uint8_t *out) {
    const uint8_t head[] = {0, size & 0xff, size >> 8, ~size & 0xff, ~size >> 8 & 0xff};
    memcpy(out, head, sizeof head);
    memcpy(out + sizeof head, data, size);
    return sizeof head + size;
}

/* Sorts by weight, which is in the bits above SYMBOL_BITS. */
static void sort_leaves(uint32_t *leaves) {
    uint32_t other[SYMBOLS], *from = leaves, *to = other;
    for (unsigned shift = SYMBOL_BITS; shift < SYMBOL_BITS + 16; shift += 8) {
        uint16_t next[257] = {0};
        for (size_t i = 0; i < SYMBOLS; i++)
            next[(from[i] >> shift & 0xff) + 1]++;
        for (size_t digit = 1; digit < 256; digit++)
            next[digit] += next[digit - 1];
        for (size_t i = 0; i < SYMBOLS; i++)
            to[next[from[i] >> shift & 0xff]++] = from[i];
        from = other;
        to = leaves;
    }
}

/* Huffman's method with two queues: the sorted leaves, and the inner nodes in the order made.
 * Returns the greatest length. */
static unsigned find_lengths(const uint32_t *leaves, unsigned flatten, uint8_t *lengths) {
    enum { NODES = 2 * SYMBOLS - 1 };
    uint32_t weight[NODES];
    uint16_t parent[NODES];
    for (size_t i = 0; i < SYMBOLS; i++)
        weight[i] = (leaves[i] >> SYMBOL_BITS >> flatten) + 1;
    for (size_t leaf = 0, inner = SYMBOLS, made = SYMBOLS; made < NODES; made++) {
        uint32_t sum = 0;
        for (int child = 0; child < 2; child++) {
            const bool is_leaf = leaf < SYMBOLS && (inner == made || weight[leaf] <= weight[inner]);
            const size_t taken = is_leaf ? leaf++ : inner++;
            sum += weight[taken];
            parent[taken] = (uint16_t)made;
        }
        weight[made] = sum;
    }
    uint8_t depth[NODES] = {0};
    for (size_t i = NODES - 1; i-- > 0;)
        depth[i] = depth[parent[i]] + 1;
    for (size_t i = 0; i < SYMBOLS; i++)
        lengths[leaves[i] & ((1 << SYMBOL_BITS) - 1)] = depth[i];
    return depth[0];
}

/* Finds a code from a sample, so every symbol gets one. Returns the bits that it should need for
 * each 256 bytes. The stride is odd, so that it does not keep in step with pairs or fours. */
static unsigned choose_code(const uint8_t *data, size_t size, uint8_t *lengths) {
    uint16_t counts[2][SYMBOLS] = {{0}};
    const size_t stride = size / SAMPLES | 1;
    size_t samples = 0;
    for (size_t at = 0; at + stride < size; at += 2 * stride, samples += 2) {
        counts[0][data[at]]++;
        counts[1][data[at + stride]]++;
    }
    uint32_t leaves[SYMBOLS];
    size_t pairs = 0;
    for (uint32_t symbol = 0; symbol < SYMBOLS; symbol++) {
        const uint32_t count = counts[0][symbol] += counts[1][symbol];
        leaves[symbol] = 2 * count << SYMBOL_BITS | symbol;
        pairs += (size_t)count * (count - 1);
    }
    if (pairs * NOISE_VALUES <= samples * samples)
        return UNCODED_BITS;
    sort_leaves(leaves);
    for (unsigned flatten = 0; find_lengths(leaves, flatten, lengths) > LONGEST_CODE;)
        flatten++;
    size_t bits = 0;
    for (size_t symbol = 0; symbol < SYMBOLS; symbol++)
        bits += (size_t)counts[0][symbol] * lengths[symbol];
    return (unsigned)(bits * 256 / samples);
}

/* Starts a dynamic block, and gives each symbol its code. The lengths themselves go out as four
 * bits each; the two distance codes are never used. */
static void put_code(bit_writer *out, const uint8_t *lengths, uint16_t *codes) {
    put_bits(out, 4 | 0 << 3 | 1 << 8 | 15 << 13, 17);
    put_bits(out, 0, 3 * 3);
    flush_bits(out);
    put_bits(out, 04444444444444444, 16 * 3);
    flush_bits(out);
    uint32_t next[LONGEST_CODE + 2] = {0};
    for (size_t symbol = 0; symbol < SYMBOLS + 2; symbol++) {
        const unsigned length = symbol < SYMBOLS ? lengths[symbol] : 1;
        next[length + 1] += symbol < SYMBOLS ? 2 : 0;
        put_bits(out, (uint64_t)0xf7b3d591e6a2c480 >> 4 * length & 15, 4); /* reversed */
        flush_bits(out);
    }
    for (size_t length = 2; length <= LONGEST_CODE; length++)
        next[length] += 2 * next[length - 1];
    for (size_t symbol = 0; symbol < SYMBOLS; symbol++)
        codes[symbol] = (uint16_t)reversed(next[lengths[symbol]]++, lengths[symbol]);
}

/* Every byte as a literal. Four codes and what is waiting fit in one word. */
__attribute__((always_inline)) static inline size_t
code_literals(const uint8_t *data, size_t size, const uint8_t *lengths, uint8_t *start) {
    bit_writer head = {start};
    uint16_t codes[SYMBOLS];
    put_code(&head, lengths, codes);
    bit_writer out = head; /* its address is not taken, so it stays in registers */
    size_t at = 0;
    for (; at + 4 <= size; at += 4) {
        const uint8_t a = data[at], b = data[at + 1], c = data[at + 2], d = data[at + 3];
        const uint64_t first = codes[a] | (uint32_t)codes[b] << lengths[a];
        const uint64_t second = codes[c] | (uint32_t)codes[d] << lengths[c];
        const unsigned first_bits = lengths[a] + lengths[b];
        put_bits(&out, first | second << first_bits, first_bits + lengths[c] + lengths[d]);
        flush_bits(&out);
    }
    for (; at < size; at++)
        put_bits(&out, codes[data[at]], lengths[data[at]]);
    put_bits(&out, codes[END_OF_BLOCK], lengths[END_OF_BLOCK]);
    flush_bits(&out);
    return finish(&out, start);
}

#ifdef __x86_64__
/* The same code is twice as fast with shifts that take their count from any register. */
__attribute__((target("bmi2"))) static size_t
code_literals_bmi2(const uint8_t *data, size_t size, const uint8_t *lengths, uint8_t *start) {
    return code_literals(data, size, lengths, start);
}
#endif

static size_t put_literals(const uint8_t *data, size_t size, const uint8_t *lengths, uint8_t *start,
                           __attribute__((unused)) bool portable) {
#ifdef __x86_64__
    if (!portable && __builtin_cpu_supports("bmi2"))
        return code_literals_bmi2(data, size, lengths, start);
#endif
    return code_literals(data, size, lengths, start);
}

static inline size_t slot_of(uint64_t prefix) {
    return prefix * UINT64_C(0x9e3779b97f4a7c15) >> (64 - SLOT_BITS);
}

/* The bits that matches would save in 256 bytes, from parsing a few short stretches. Between them
 * only some places are noted, which is enough to find the long matches of data that repeats. */
static int64_t gain_of_matches(const uint8_t *data, size_t size, unsigned literal_bits) {
    enum { STRETCHES = 4, STRETCH = 128, NOTE_EVERY = 31, MATCH_BITS = 18 };
    uint16_t last[1 << SLOT_BITS] = {0};
    /* The dearer a literal is, the shorter the match that pays. */
    const uint64_t mask = literal_bits > UNCODED_BITS * 3 / 4 ? UINT32_MAX : UINT64_MAX;
    int64_t gain = 0;
    for (size_t stretch = 1, at = 1; stretch <= STRETCHES; stretch++) {
        const size_t end = size * stretch / STRETCHES - 2 * sizeof(uint64_t);
        for (; at < end - STRETCH; at += NOTE_EVERY)
            last[slot_of(load_word(data + at) & mask)] = (uint16_t)at;
        for (at = end - STRETCH; at < end;) {
            uint16_t *slot = &last[slot_of(load_word(data + at) & mask)];
            const size_t from = *slot < at ? *slot : 0;
            *slot = (uint16_t)at;
            size_t length = 0;
            if (((load_word(data + from) ^ load_word(data + at)) & mask) == 0)
                while (at + length < end && data[from + length] == data[at + length])
                    length++;
            if (length * literal_bits > (size_t)MATCH_BITS * 256)
                gain += (int64_t)(length * literal_bits / 256) - MATCH_BITS;
            at += length ? length : 1;
        }
    }
    return gain * 256 / ((int64_t)STRETCHES * STRETCH);
}

size_t tsw_deflate_simply(const uint8_t *data, size_t size, uint8_t *out, bool portable) {
    size_t written = put_runs(data, size, out);
    if (written > 0 || size < SMALLEST_CODED || size > TSW_SIMPLE_BYTES)
        return written;
    uint8_t lengths[SYMBOLS];
    const unsigned bits = choose_code(data, size, lengths);
    if (gain_of_matches(data, size, bits) > WORTHWHILE_GAIN)
        return 0;
    if (bits < UNCODED_BITS - UNCODED_BITS / 32)
        written = put_literals(data, size, lengths, out, portable);
    return written > 0 && written < size ? written : put_stored(data, size, out);
}
