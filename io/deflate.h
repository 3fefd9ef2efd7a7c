/* Whole zlib streams in memory, through ISA-L, or zlib where that is missing. Thread-safe. */
#ifndef TSW_IO_DEFLATE_H
#define TSW_IO_DEFLATE_H

#include "kernels/bytes.h"

/* Appends one stream. It favours speed over size. */
tsw_status tsw_deflate(const void *data, size_t size, tsw_bytes *out);

/* Whether `packed` is a sound stream of exactly `size` bytes, which are then in `out`. */
bool tsw_undeflate(const void *packed, size_t packed_size, void *out, size_t size);

#endif
