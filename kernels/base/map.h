/* A hash map from any 64-bit key to an index. A zeroed one is empty. One writer at a time; any
 * number of readers while nobody writes. */
#ifndef TSW_KERNELS_BASE_MAP_H
#define TSW_KERNELS_BASE_MAP_H

#include "kernels/base/status.h"

typedef struct {
    struct tsw_map_slot *slots;
    size_t count;
    size_t capacity;
} tsw_map;

/* The key's value, or -1. */
int64_t tsw_map_get(const tsw_map *map, uint64_t key);
/* Stores value (0 or more), replacing any earlier one. */
tsw_status tsw_map_set(tsw_map *map, uint64_t key, int64_t value);
/* Numbers keys in order of first appearance: a new key gets the old map->count. */
tsw_status tsw_map_number(tsw_map *map, uint64_t key, int64_t *number);
/* Makes room for this many keys in all. */
tsw_status tsw_map_reserve(tsw_map *map, size_t count);
void tsw_map_release(tsw_map *map);
/* For a loop over a large map: call it with the key that is TSW_MAP_AHEAD turns away. */
void tsw_map_prefetch(const tsw_map *map, uint64_t key);
enum { TSW_MAP_AHEAD = 16 };

/* XXH3, for fingerprints and composite keys. */
uint64_t tsw_hash(const void *data, size_t size, uint64_t seed);

/* Numbers 64-bit keys in order of first appearance, with a small cache before the map. A
 * zeroed one is empty. */
typedef struct {
    tsw_map map;
    struct {
        uint64_t key;
        uint32_t number_plus_one;
    } recent[256];
} tsw_numbering;

void tsw_numbering_release(tsw_numbering *numbering);
tsw_status tsw_number_uncached(tsw_numbering *numbering, size_t slot, uint64_t key);

static inline tsw_status tsw_number(tsw_numbering *numbering, uint64_t key, uint32_t *number) {
    const size_t slot = key * UINT64_C(0x9e3779b97f4a7c15) >> 56;
    if (numbering->recent[slot].key != key || !numbering->recent[slot].number_plus_one)
        TSW_TRY(tsw_number_uncached(numbering, slot, key));
    *number = numbering->recent[slot].number_plus_one - 1;
    return TSW_OK;
}

#endif
