/* The slow path, for a Leave that does not close the innermost region. */
#include "io/otf2/nesting.h"

#include "kernels/base/numbers.h"

tsw_status tsw_otf2_nesting_search(tsw_otf2_nesting *nesting, int32_t kind, size_t *closed) {
    for (; nesting->counted < nesting->kinds.count; nesting->counted++) {
        const uint64_t key = (uint64_t)nesting->kinds.items[nesting->counted];
        TSW_TRY(tsw_map_set(&nesting->open, key, tsw_max(tsw_map_get(&nesting->open, key), 0) + 1));
    }
    *closed = 0;
    if (tsw_map_get(&nesting->open, (uint64_t)kind) > 0)
        while (nesting->kinds.items[nesting->kinds.count - ++*closed] != kind)
            ;
    return TSW_OK;
}

void tsw_otf2_nesting_release(tsw_otf2_nesting *nesting) {
    tsw_free(nesting->kinds.items);
    tsw_map_release(&nesting->open);
    *nesting = (tsw_otf2_nesting){0};
}
