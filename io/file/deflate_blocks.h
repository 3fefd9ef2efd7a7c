/* Deflate blocks for bytes in which a search for matches would be wasted. For io/file/deflate.c. */
#ifndef TSW_IO_FILE_DEFLATE_BLOCKS_H
#define TSW_IO_FILE_DEFLATE_BLOCKS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { TSW_SIMPLE_BYTES = 0xffff }; /* more than this is coded only if it is runs */

/* Writes blocks that are not final and end on a whole byte, and returns their size; or returns 0 if
 * the bytes are better left to a library. `out` has room for tsw_deflate_room(size) bytes.
 * `portable` keeps to the instructions that every processor has; the bytes are the same. */
size_t tsw_deflate_simply(const uint8_t *data, size_t size, uint8_t *out, bool portable);

/* Enough for any way of coding; a code that was chosen from a sample can nearly double the size. */
static inline size_t tsw_deflate_room(size_t size) {
    return size + (size <= TSW_SIMPLE_BYTES ? size : size / 2) + 512;
}

#endif
