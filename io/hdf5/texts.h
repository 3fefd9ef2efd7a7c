/* The columns that the file holds as text. Only rank 0 has their rows. */
#ifndef TSW_IO_HDF5_TEXTS_H
#define TSW_IO_HDF5_TEXTS_H

#include "io/file/deflate.h"
#include "io/hdf5/plan.h"

/* *longest is at least 1. */
tsw_status tsw_texts_measure(const tsw_plan *plan, const tsw_planned *column, size_t *longest,
                             size_t *bytes);

/* Fills a chunk with `rows` rows from `begin` on, and returns their part of the digest. */
uint64_t tsw_texts_spell(const tsw_plan *plan, const tsw_planned *column, size_t begin, size_t rows,
                         char *out);

/* Describes a chunk by its words, with `numbers` as room for one byte a row. False if it has too
 * many for that to pay. */
bool tsw_texts_as_words(const tsw_plan *plan, tsw_piece piece, uint8_t *numbers,
                        tsw_word_cells *cells, uint64_t *digest);

#endif
