/* The columns that the file holds as text. Only rank 0 has their rows. */
#ifndef TSW_IO_HDF5_TEXTS_H
#define TSW_IO_HDF5_TEXTS_H

#include "io/hdf5/plan.h"

/* *longest is at least 1. */
tsw_status tsw_texts_measure(const tsw_plan *plan, const tsw_planned *column, size_t *longest,
                             size_t *bytes);

/* Fills a chunk with `rows` rows from `begin` on, and returns their part of the digest. */
uint64_t tsw_texts_spell(const tsw_plan *plan, const tsw_planned *column, size_t begin, size_t rows,
                         char *out);

#endif
