/* Matches are looked for among the cells' word numbers, so the cost is by the cell, not the byte.
 */
#include "io/file/deflate.h"

#include "io/file/deflate_bits.h"

enum { ADLER_MODULUS = 65521, PAIR_SLOTS = 1024 };

/* A cell adds `sum` to Adler-32's first half, and `weighted` to its second. */
static uint32_t checksum(const tsw_word_cells *cells) {
    uint64_t sum[TSW_MOST_WORDS] = {0}, weighted[TSW_MOST_WORDS] = {0}, low = 1, high = 0;
    for (size_t word = 0; word < cells->word_count; word++) {
        for (size_t i = 0; i < cells->words[word].size; i++) {
            const uint8_t byte = (uint8_t)cells->words[word].text[i];
            sum[word] += byte;
            weighted[word] += (cells->width - i) * byte;
        }
    }
    for (size_t i = 0; i < cells->cell_count; i++) {
        high += cells->width * low + weighted[cells->word_of_cell[i]];
        low += sum[cells->word_of_cell[i]];
    }
    return (uint32_t)(high % ADLER_MODULUS << 16 | low % ADLER_MODULUS);
}

/* `length` is at least SHORTEST_MATCH. */
static inline void put_long_match(bit_writer *out, size_t length, size_t distance) {
    for (size_t part; length > 0; length -= part) {
        part = length <= LONGEST_MATCH                   ? length
               : length < LONGEST_MATCH + SHORTEST_MATCH ? length - SHORTEST_MATCH
                                                         : LONGEST_MATCH;
        put_match(out, (unsigned)part, (unsigned)distance);
    }
}

static inline void spell(bit_writer *out, const char *text, size_t size, size_t width) {
    const size_t literals = size + 1 + SHORTEST_MATCH <= width ? size + 1 : width;
    for (size_t i = 0; i < literals; i++) {
        put_fixed(out, i < size ? (uint8_t)text[i] : 0);
        flush_bits(out);
    }
    put_long_match(out, width - literals, 1);
}

static inline size_t pair_slot(const uint8_t *words, size_t at, size_t count) {
    return (words[at] * 37U + (at + 1 < count ? words[at + 1] : 0)) % PAIR_SLOTS;
}

/* The cells from `at` on that repeat those from `from_plus_one`, if that is a cell within reach. */
static inline size_t matching(const tsw_word_cells *cells, size_t from_plus_one, size_t at) {
    const uint8_t *words = cells->word_of_cell;
    if (!from_plus_one || (at + 1 - from_plus_one) * cells->width > FARTHEST_MATCH)
        return 0;
    size_t length = 0;
    while (at + length < cells->cell_count &&
           words[from_plus_one - 1 + length] == words[at + length])
        length++;
    return length;
}

tsw_status tsw_deflate_cells(const tsw_word_cells *cells, tsw_bytes *out) {
    const uint8_t *words = cells->word_of_cell;
    const size_t count = cells->cell_count, width = cells->width;
    begin_stream(out);
    const size_t before = out->size;
    /* A literal takes at most nine bits, and a match less than two bytes for each of its own. */
    uint8_t *start = tsw_bytes_extend(out, 2 * count * width + 32);
    if (!start)
        return TSW_E_MEMORY;
    bit_writer bits = begin_fixed_block(start);
    uint32_t last_word[TSW_MOST_WORDS] = {0}, last_pair[PAIR_SLOTS] = {0}; /* cells, plus one */
    for (size_t at = 0; at < count;) {
        const size_t near = last_word[words[at]], far = last_pair[pair_slot(words, at, count)];
        const size_t near_length = matching(cells, near, at);
        const size_t far_length = far == near ? 0 : matching(cells, far, at);
        const size_t length = far_length > near_length ? far_length : near_length;
        if (length)
            put_long_match(&bits, length * width,
                           (at + 1 - (length > near_length ? far : near)) * width);
        else
            spell(&bits, cells->words[words[at]].text, cells->words[words[at]].size, width);
        for (const size_t end = at + (length ? length : 1); at < end; at++)
            last_word[words[at]] = last_pair[pair_slot(words, at, count)] = (uint32_t)at + 1;
    }
    put_fixed(&bits, END_OF_BLOCK);
    out->size = before + finish(&bits, start);
    return end_stream(out, checksum(cells));
}
