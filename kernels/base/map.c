/* An open-addressed table with linear probing, at most half full. */
#include "kernels/base/map.h"

#include "kernels/base/memory.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

struct tsw_map_slot {
    uint64_t key;
    uint64_t value_plus_one; /* 0: free */
};

uint64_t tsw_hash(const void *data, size_t size, uint64_t seed) {
    return XXH3_64bits_withSeed(data, size, seed);
}

static size_t first_slot(const tsw_map *map, uint64_t key) {
    return XXH3_64bits(&key, sizeof key) & (map->capacity - 1);
}

static struct tsw_map_slot *find(const tsw_map *map, uint64_t key) {
    const size_t mask = map->capacity - 1;
    size_t at = first_slot(map, key);
    while (map->slots[at].value_plus_one && map->slots[at].key != key)
        at = (at + 1) & mask;
    return &map->slots[at];
}

void tsw_map_prefetch(const tsw_map *map, uint64_t key) {
    if (map->count)
        __builtin_prefetch(&map->slots[first_slot(map, key)]);
}

tsw_status tsw_map_reserve(tsw_map *map, size_t count) {
    if (count <= map->capacity / 2)
        return TSW_OK;
    tsw_map larger = {.count = map->count, .capacity = 16};
    while (larger.capacity / 2 < count)
        larger.capacity *= 2;
    larger.slots = tsw_alloc(larger.capacity, sizeof *larger.slots);
    if (!larger.slots)
        return TSW_E_MEMORY;
    for (size_t i = 0; i < map->capacity; i++)
        if (map->slots[i].value_plus_one)
            *find(&larger, map->slots[i].key) = map->slots[i];
    tsw_free(map->slots);
    *map = larger;
    return TSW_OK;
}

int64_t tsw_map_get(const tsw_map *map, uint64_t key) {
    return map->count ? (int64_t)(find(map, key)->value_plus_one - 1) : -1;
}

tsw_status tsw_map_set(tsw_map *map, uint64_t key, int64_t value) {
    TSW_TRY(tsw_map_reserve(map, map->count + 1));
    struct tsw_map_slot *slot = find(map, key);
    map->count += !slot->value_plus_one;
    *slot = (struct tsw_map_slot){key, (uint64_t)value + 1};
    return TSW_OK;
}

tsw_status tsw_map_number(tsw_map *map, uint64_t key, int64_t *number) {
    TSW_TRY(tsw_map_reserve(map, map->count + 1));
    struct tsw_map_slot *slot = find(map, key);
    if (!slot->value_plus_one)
        *slot = (struct tsw_map_slot){key, ++map->count};
    *number = (int64_t)(slot->value_plus_one - 1);
    return TSW_OK;
}

void tsw_map_release(tsw_map *map) {
    tsw_free(map->slots);
    *map = (tsw_map){0};
}

tsw_status tsw_number_uncached(tsw_numbering *numbering, size_t slot, uint64_t key) {
    int64_t number;
    TSW_TRY(tsw_map_number(&numbering->map, key, &number));
    numbering->recent[slot].key = key;
    numbering->recent[slot].number_plus_one = (uint32_t)number + 1;
    return TSW_OK;
}

void tsw_numbering_release(tsw_numbering *numbering) {
    tsw_map_release(&numbering->map);
}
