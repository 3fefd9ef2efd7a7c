/* The slow path, for a Leave that does not close the innermost region. */
#include "io/otf2/nesting.h"

#include "kernels/base/numbers.h"

#include <string.h>

static tsw_status count(tsw_otf2_nesting *nesting, size_t index, int change) {
    const uint64_t kind = (uint64_t)nesting->regions.items[index].kind;
    return tsw_map_set(&nesting->open, kind,
                       tsw_max(tsw_map_get(&nesting->open, kind), 0) + change);
}

tsw_status tsw_otf2_nesting_search(tsw_otf2_nesting *nesting, int32_t kind, size_t *place) {
    while (nesting->counted < nesting->regions.count)
        TSW_TRY(count(nesting, nesting->counted++, 1));
    *place = 0;
    if (tsw_map_get(&nesting->open, (uint64_t)kind) > 0)
        while (nesting->regions.items[nesting->regions.count - ++*place].kind != kind)
            ;
    return TSW_OK;
}

tsw_status tsw_otf2_nesting_uncount(tsw_otf2_nesting *nesting, size_t kept) {
    while (nesting->counted > kept)
        TSW_TRY(count(nesting, --nesting->counted, -1));
    return TSW_OK;
}

tsw_status tsw_otf2_nesting_raise(tsw_otf2_nesting *nesting, size_t place) {
    TSW_TRY(tsw_otf2_nesting_uncount(nesting, nesting->regions.count - place));
    tsw_otf2_open_region *regions = nesting->regions.items + nesting->regions.count - place;
    const tsw_otf2_open_region raised = regions[0];
    memmove(regions, regions + 1, (place - 1) * sizeof *regions);
    regions[place - 1] = raised;
    return TSW_OK;
}

void tsw_otf2_nesting_release(tsw_otf2_nesting *nesting) {
    tsw_free(nesting->regions.items);
    tsw_map_release(&nesting->open);
    *nesting = (tsw_otf2_nesting){0};
}
