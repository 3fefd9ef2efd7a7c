/* Growing a set, which is an open-addressed table that is at most half full. */
#include "kernels/base/idset.h"

#include "kernels/base/memory.h"

tsw_status tsw_idset_grow(tsw_idset *set) {
    tsw_idset larger = {.capacity = set->capacity ? 4 * set->capacity : 128, .count = set->count};
    larger.pages = tsw_alloc(larger.capacity, sizeof *larger.pages);
    if (!larger.pages)
        return TSW_E_MEMORY;
    for (size_t i = 0; i < set->capacity; i++)
        if (set->pages[i].present)
            *tsw_idset_page(&larger, set->pages[i].family) = set->pages[i];
    tsw_free(set->pages);
    *set = larger;
    return TSW_OK;
}

void tsw_idset_release(tsw_idset *set) {
    tsw_free(set->pages);
    *set = (tsw_idset){0};
}
