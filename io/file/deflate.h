/* The deflate format, through ISA-L: gzip members read in steps, and whole zlib streams in memory.
 * Thread-safe, but one inflater serves one thread at a time. */
#ifndef TSW_IO_FILE_DEFLATE_H
#define TSW_IO_FILE_DEFLATE_H

#include "kernels/base/bytes.h"
#include "kernels/base/comm.h"

typedef struct inflate_state tsw_inflater;
typedef enum { TSW_INFLATE_MORE, TSW_INFLATE_END, TSW_INFLATE_INVALID } tsw_inflate_state;

/* NULL if memory fails. Release it with tsw_free. */
tsw_inflater *tsw_inflater_new(void);
/* Comes before each gzip member. */
void tsw_inflater_reset(tsw_inflater *inflater);
/* Inflates until `in` is used up, `out` is full or the member ends, and moves both past what it
 * used. Each is under 4 GiB. A member's header must arrive in one piece. */
tsw_inflate_state tsw_inflate(tsw_inflater *inflater, tsw_view *in, tsw_view *out);

/* Appends one zlib stream. It favours speed over size. */
tsw_status tsw_deflate(const void *data, size_t size, tsw_bytes *out);
/* The same for `count` planes of `plane_bytes` each, such as the byte planes of some integers.
 * `scratch` is working memory, kept between calls. */
tsw_status tsw_deflate_planes(const void *planes, size_t plane_bytes, size_t count,
                              tsw_bytes *scratch, tsw_bytes *out);

/* Whether `packed` is a sound zlib stream of exactly `size` bytes, which are then in `out`. Both
 * sizes are under 4 GiB. */
bool tsw_undeflate(const void *packed, size_t packed_size, void *out, size_t size);

#endif
