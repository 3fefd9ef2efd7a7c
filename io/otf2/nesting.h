/* Which open region a Leave closes: the innermost of its name, and with it all that are above it.
 * Finding it takes constant time on average, however deep the stack. A zeroed one is empty. */
#ifndef TSW_IO_OTF2_NESTING_H
#define TSW_IO_OTF2_NESTING_H

#include "kernels/base/map.h"
#include "kernels/base/memory.h"

typedef struct {
    TSW_VEC(int32_t) kinds;
    tsw_map open;   /* how often each kind is among the first `counted` */
    size_t counted; /* stays 0 until a Leave is out of order */
} tsw_otf2_nesting;

/* Sets *closed to the number of regions that the Leave closes; 0 if none of its kind is open. */
tsw_status tsw_otf2_nesting_search(tsw_otf2_nesting *nesting, int32_t kind, size_t *closed);

static inline tsw_status tsw_otf2_nesting_find(tsw_otf2_nesting *nesting, int32_t kind,
                                               size_t *closed) {
    *closed = 1;
    if (nesting->kinds.count > 0 && nesting->kinds.items[nesting->kinds.count - 1] == kind)
        return TSW_OK;
    return tsw_otf2_nesting_search(nesting, kind, closed);
}

static inline tsw_status tsw_otf2_nesting_pop(tsw_otf2_nesting *nesting) {
    if (--nesting->kinds.count >= nesting->counted)
        return TSW_OK;
    const uint64_t kind = (uint64_t)nesting->kinds.items[--nesting->counted];
    return tsw_map_set(&nesting->open, kind, tsw_map_get(&nesting->open, kind) - 1);
}

void tsw_otf2_nesting_release(tsw_otf2_nesting *nesting);

#endif
