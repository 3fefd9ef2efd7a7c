/* HDF5's shuffle filter, done outside libhdf5 so that threads can share the work. Plane b holds
 * byte b of each of `count` cells. The width is 1, 2, 4 or 8. */
#ifndef TSW_IO_HDF5_SHUFFLE_H
#define TSW_IO_HDF5_SHUFFLE_H

#include <stddef.h>
#include <stdint.h>

void tsw_shuffle(const void *cells, size_t count, size_t width, uint8_t *planes);
/* Restores only the first `wanted` cells. */
void tsw_unshuffle(const uint8_t *planes, size_t count, size_t width, size_t wanted, void *cells);

#endif
