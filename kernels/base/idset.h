/* A set of 64-bit ids. Ids that differ only in their low six bits share one entry, so the
 * generations of an event stay together in the cache. A zeroed set is empty. One writer at a time;
 * any number of readers while nobody writes. */
#ifndef TSW_KERNELS_BASE_IDSET_H
#define TSW_KERNELS_BASE_IDSET_H

#include "kernels/base/idrange.h"

typedef struct {
    uint64_t family;
    uint64_t present; /* 0: free */
} tsw_id_page;

typedef struct {
    tsw_id_page *pages;
    size_t capacity, count;
} tsw_idset;

tsw_status tsw_idset_grow(tsw_idset *set);
void tsw_idset_release(tsw_idset *set);

static inline tsw_id_page *tsw_idset_page(const tsw_idset *set, uint64_t family) {
    size_t at = tsw_family_hash(family) & (set->capacity - 1);
    while (set->pages[at].family != family && set->pages[at].present)
        at = (at + 1) & (set->capacity - 1);
    return &set->pages[at];
}

static inline void tsw_idset_prefetch(const tsw_idset *set, uint64_t id) {
    if (set->count)
        __builtin_prefetch(&set->pages[tsw_family_hash(id / 64) & (set->capacity - 1)]);
}

static inline bool tsw_idset_has(const tsw_idset *set, uint64_t id) {
    return set->count && tsw_idset_page(set, id / 64)->present >> id % 64 & 1;
}

static inline tsw_status tsw_idset_add(tsw_idset *set, uint64_t id, bool *is_new) {
    if (set->count >= set->capacity / 2)
        TSW_TRY(tsw_idset_grow(set));
    tsw_id_page *page = tsw_idset_page(set, id / 64);
    set->count += !page->present;
    *is_new = !(page->present >> id % 64 & 1);
    *page = (tsw_id_page){id / 64, page->present | UINT64_C(1) << id % 64};
    return TSW_OK;
}

#endif
