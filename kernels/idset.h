/* Numbers a set of 64-bit ids densely. Ids that differ only in their low six bits share one entry,
 * so the generations of an event stay together in the cache, and cost half a byte each.
 * A zeroed set is empty. */
#ifndef TSW_KERNELS_IDSET_H
#define TSW_KERNELS_IDSET_H

#include "kernels/status.h"

typedef struct {
    struct tsw_id_page *pages;
    size_t capacity;
    size_t pages_used;
    size_t count; /* of ids */
} tsw_idset;

typedef struct {
    const uint64_t *ids;
    size_t count;
} tsw_id_list;

/* Builds the set from the lists, in parallel, leaving out id 0. Which id gets which number depends
 * on the schedule. */
tsw_status tsw_idset_build(tsw_idset *set, const tsw_id_list *lists, size_t count);
/* In a built set, the id's number from 0 to set->count - 1; or -1. Any thread may call it. */
int64_t tsw_idset_find(const tsw_idset *set, uint64_t id);

/* Adds to a set that one thread fills. Its numbers mean nothing, but for -1. */
tsw_status tsw_idset_add(tsw_idset *set, uint64_t id, bool *is_new);

void tsw_idset_release(tsw_idset *set);

#endif
