/* Deflate blocks for bytes in which a search for matches would be wasted. For io/deflate.c. */
#ifndef TSW_IO_DEFLATE_BLOCKS_H
#define TSW_IO_DEFLATE_BLOCKS_H

#include <stddef.h>
#include <stdint.h>

/* Writes blocks that are not final and end on a whole byte, and returns their size; or returns 0 if
 * the bytes are better left to a library. `out` has room for size + size / 8 + 512 bytes. */
size_t tsw_deflate_simply(const uint8_t *data, size_t size, uint8_t *out);

#endif
