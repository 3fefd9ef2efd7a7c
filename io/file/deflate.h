/* Whole zlib streams in memory, through ISA-L, or zlib where that is missing. Thread-safe. */
#ifndef TSW_IO_FILE_DEFLATE_H
#define TSW_IO_FILE_DEFLATE_H

#include "kernels/base/bytes.h"

/* Appends one stream. It favours speed over size. */
tsw_status tsw_deflate(const void *data, size_t size, tsw_bytes *out);

/* The same for `count` planes of `plane_bytes` each, such as the byte planes of some integers. Each
 * plane is coded in the way that suits it. `scratch` is working memory, kept between calls. */
tsw_status tsw_deflate_planes(const void *planes, size_t plane_bytes, size_t count,
                              tsw_bytes *scratch, tsw_bytes *out);

enum { TSW_MOST_WORDS = 256, TSW_NARROWEST_CELL = 3, TSW_WIDEST_CELL = 4096 };

/* Cells of one width, each of which holds one of a few words, padded with zeros. */
typedef struct {
    struct {
        const char *text;
        size_t size;
    } words[TSW_MOST_WORDS];
    size_t word_count, width;
    const uint8_t *word_of_cell;
    size_t cell_count; /* the cells take at most 16 MiB */
} tsw_word_cells;

/* Appends one stream of the cells, without ever spelling them out. */
tsw_status tsw_deflate_cells(const tsw_word_cells *cells, tsw_bytes *out);

/* Whether `packed` is a sound stream of exactly `size` bytes, which are then in `out`. Both sizes
 * are under 4 GiB. */
bool tsw_undeflate(const void *packed, size_t packed_size, void *out, size_t size);

#endif
