/* Memory from the system, in huge pages. Mostly for kernels/base/memory.c; thread-safe.
 *
 * A fault on a small page costs about fifteen times as much per byte as one on a huge page, and an
 * analysis touches most of its memory only a few times. So blocks of middle size are packed side by
 * side into regions of huge pages, and a page goes back to the system when a large block leaves it
 * empty.
 *
 * Without the packing, the large benchmark run takes 16% more memory (blocks from 512 KiB mapped
 * one by one), or 10% more memory and 9% more time (blocks up to 2 MiB from malloc). */
#ifndef TSW_KERNELS_BASE_PAGES_H
#define TSW_KERNELS_BASE_PAGES_H

#include "kernels/base/status.h"

enum { TSW_HUGE_PAGE = 2 << 20, TSW_MAX_PACKED_BYTES = 32 << 20 };

/* Up to TSW_MAX_PACKED_BYTES, or NULL. *region is needed to give the block back. */
void *tsw_pages_pack(size_t bytes, bool zeroed, void **region);
/* Whether the block could take its new size where it is. */
bool tsw_pages_repack(void *region, void *block, size_t bytes, size_t new_bytes);
void tsw_pages_unpack(void *region, void *block, size_t bytes);
/* Gives back the gaps between blocks too. That breaks up their huge pages, so do it seldom. */
void tsw_pages_trim(void);

/* A zeroed mapping of its own, or NULL. It grows without being copied. */
void *tsw_pages_map(size_t bytes);
void *tsw_pages_remap(void *block, size_t bytes, size_t new_bytes);
void tsw_pages_unmap(void *block, size_t bytes);

#endif
