/* The rows of a stored table that are to be loaded, and the row that each becomes. It takes two
 * bits a row, so it can stand for a table that is far too large to load. */
#ifndef TSW_IO_HDF5_ROW_SET_H
#define TSW_IO_HDF5_ROW_SET_H

#include "kernels/base/status.h"

/* A zeroed one holds every row of any table, and is safe to release. */
typedef struct {
    size_t rows;    /* of the stored table */
    uint64_t *bits; /* one for each */
    size_t *before; /* for each word of `bits`, the rows held in the words before it */
} tsw_row_set;

/* Starts with none of `rows`. Add to it, then call tsw_row_set_finish before asking anything. */
tsw_status tsw_row_set_init(tsw_row_set *set, size_t rows);
void tsw_row_set_finish(tsw_row_set *set);
void tsw_row_set_release(tsw_row_set *set);

/* Threads may add at once, to different blocks of 64 rows. */
static inline void tsw_row_set_add(tsw_row_set *set, size_t row) {
    set->bits[row / 64] |= UINT64_C(1) << row % 64;
}

/* Threads may add any ranges at once. */
void tsw_row_set_add_range(tsw_row_set *set, size_t begin, size_t end);

static inline bool tsw_row_set_has(const tsw_row_set *set, size_t row) {
    return !set->bits || set->bits[row / 64] >> row % 64 & 1;
}

/* The rows held before `row`, which may be one past the last: so also the row that it becomes. */
static inline size_t tsw_row_set_rank(const tsw_row_set *set, size_t row) {
    if (!set->bits)
        return row;
    const uint64_t earlier = set->bits[row / 64] & ((UINT64_C(1) << row % 64) - 1);
    return set->before[row / 64] + (size_t)__builtin_popcountll(earlier);
}

/* Copies the cells of the rows that are held, of `count` from `first` on, which is a multiple
 * of 64. `cells` starts at that row, and may be `out`. */
void tsw_row_set_gather(const tsw_row_set *set, size_t first, size_t count, const void *cells,
                        size_t width, void *out);

#endif
