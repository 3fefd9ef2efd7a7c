/* A bitmap with a running count for each word. */
#include "io/hdf5/row_set.h"

#include "kernels/base/memory.h"

#include <string.h>

tsw_status tsw_row_set_init(tsw_row_set *set, size_t rows) {
    set->rows = rows;
    set->bits = tsw_alloc(rows / 64 + 1, sizeof *set->bits);
    set->before = tsw_alloc(rows / 64 + 1, sizeof *set->before);
    return set->bits && set->before ? TSW_OK : TSW_E_MEMORY;
}

void tsw_row_set_add_range(tsw_row_set *set, size_t begin, size_t end) {
    for (size_t word = begin / 64; begin < end; begin = ++word * 64) {
        uint64_t bits = UINT64_MAX << begin % 64;
        if (end / 64 == word)
            bits &= (UINT64_C(1) << end % 64) - 1;
        __atomic_fetch_or(&set->bits[word], bits, __ATOMIC_RELAXED);
    }
}

void tsw_row_set_finish(tsw_row_set *set) {
    for (size_t word = 0; word < set->rows / 64; word++)
        set->before[word + 1] = set->before[word] + (size_t)__builtin_popcountll(set->bits[word]);
}

void tsw_row_set_release(tsw_row_set *set) {
    tsw_free(set->bits);
    tsw_free(set->before);
    *set = (tsw_row_set){0};
}

void tsw_row_set_gather(const tsw_row_set *set, size_t first, size_t count, const void *cells,
                        size_t width, void *out) {
    char *next = out;
    for (size_t at = 0; at < count; at += 64) {
        for (uint64_t bits = set->bits[(first + at) / 64]; bits; bits &= bits - 1, next += width)
            memmove(next, (const char *)cells + (at + (size_t)__builtin_ctzll(bits)) * width,
                    width);
    }
}
