/* One gzip member at a time, through ISA-L, or zlib where that is missing. */
#ifndef TSW_IO_FILE_INFLATE_H
#define TSW_IO_FILE_INFLATE_H

#include "kernels/base/comm.h"

typedef struct tsw_inflater tsw_inflater;

typedef enum { TSW_INFLATE_MORE, TSW_INFLATE_END, TSW_INFLATE_INVALID } tsw_inflate_state;

tsw_inflater *tsw_inflater_new(void);
void tsw_inflater_free(tsw_inflater *inflater);
/* Prepares for another member. */
void tsw_inflater_reset(tsw_inflater *inflater);

/* Inflates until `in` is used up, `out` is full or the member ends, and moves both past what it
 * used. Each is under 4 GiB. A member's header must arrive in one piece. */
tsw_inflate_state tsw_inflate(tsw_inflater *inflater, tsw_view *in, tsw_view *out);

/* Follows each call to ISA-L. Version 2.30 returns with the upper halves of the vector registers in
 * use, and until they are cleared a portable build's SSE code runs several times slower. */
void tsw_after_isal(void);

#endif
