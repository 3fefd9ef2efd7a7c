/* Which open region a Leave closes: the innermost of its name. Finding it takes time in proportion
 * to the regions above it, and none if it is not open, however deep the stack. A zeroed one is
 * empty. */
#ifndef TSW_IO_OTF2_NESTING_H
#define TSW_IO_OTF2_NESTING_H

#include "kernels/base/map.h"
#include "kernels/base/memory.h"

typedef struct {
    int32_t kind;
    uint64_t task; /* the id of the task that it is, if the tracer gives one; otherwise 0 */
} tsw_otf2_open_region;

typedef struct {
    TSW_VEC(tsw_otf2_open_region) regions;
    tsw_map open;   /* how often each kind is among the first `counted` */
    size_t counted; /* stays 0 until a Leave is out of order */
} tsw_otf2_nesting;

tsw_status tsw_otf2_nesting_search(tsw_otf2_nesting *nesting, int32_t kind, size_t *place);

/* Sets *place to 1 for the innermost region, 2 for its parent and so on, or to 0 if none fits. APEX
 * may rename a task while it runs, so the task's id counts before its name. */
static inline tsw_status tsw_otf2_nesting_find(tsw_otf2_nesting *nesting, tsw_otf2_open_region left,
                                               size_t *place) {
    if (nesting->regions.count > 0) {
        const tsw_otf2_open_region *top = &nesting->regions.items[nesting->regions.count - 1];
        *place = 1;
        if (top->kind == left.kind || (left.task && top->task == left.task))
            return TSW_OK;
    }
    return tsw_otf2_nesting_search(nesting, left.kind, place);
}

/* Takes all but the first `kept` regions out of the counts. */
tsw_status tsw_otf2_nesting_uncount(tsw_otf2_nesting *nesting, size_t kept);

static inline tsw_status tsw_otf2_nesting_pop(tsw_otf2_nesting *nesting) {
    if (--nesting->regions.count >= nesting->counted)
        return TSW_OK;
    return tsw_otf2_nesting_uncount(nesting, nesting->regions.count);
}

/* No device runs more kernels at once. The bound keeps a damaged file from taking square time. */
enum { TSW_MOST_OVERLAPPING = 1024 };

/* Makes the region in this place the innermost, and keeps the order of the others. */
tsw_status tsw_otf2_nesting_raise(tsw_otf2_nesting *nesting, size_t place);
void tsw_otf2_nesting_release(tsw_otf2_nesting *nesting);

#endif
