#include "kernels/idset.h"

#include "kernels/memory.h"
#include "kernels/parallel.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#define RELAXED memory_order_relaxed

/* A build starts with room for ids that come this many to a page, and starts again if they don't. */
enum { HOPED_IDS_PER_PAGE = 16, MAX_PROBES = 64 };

typedef struct tsw_id_page {
    _Atomic uint64_t key; /* the ids with their low six bits set; 0: free */
    _Atomic uint64_t present;
    uint64_t first_number;
} page;

static inline size_t home_of(const tsw_idset *set, uint64_t key) {
    return XXH3_64bits(&key, sizeof key) & (set->capacity - 1);
}

static inline page *find_page(const tsw_idset *set, uint64_t key) {
    for (size_t at = home_of(set, key);; at = (at + 1) & (set->capacity - 1)) {
        const uint64_t held = atomic_load_explicit(&set->pages[at].key, RELAXED);
        if (held == key || !held)
            return &set->pages[at];
    }
}

/* The default x86-64 target has no instruction for this, and the library call is slow. */
static inline uint64_t count_bits(uint64_t bits) {
    bits -= bits >> 1 & UINT64_C(0x5555555555555555);
    bits = (bits & UINT64_C(0x3333333333333333)) + (bits >> 2 & UINT64_C(0x3333333333333333));
    return ((bits + (bits >> 4)) & UINT64_C(0x0f0f0f0f0f0f0f0f)) * UINT64_C(0x0101010101010101) >> 56;
}

int64_t tsw_idset_find(const tsw_idset *set, uint64_t id) {
    if (set->count == 0)
        return -1;
    const page *found = find_page(set, id | 63);
    const uint64_t present = atomic_load_explicit(&found->present, RELAXED);
    const uint64_t bit = UINT64_C(1) << (id & 63);
    return present & bit ? (int64_t)(found->first_number + count_bits(present & (bit - 1))) : -1;
}

typedef struct {
    tsw_idset *set;
    const uint64_t *ids;
    atomic_size_t pages_used;
    atomic_bool full;
} filling;

static tsw_status insert_range(void *context, size_t begin, size_t end) {
    filling *work = context;
    const tsw_idset set = *work->set;
    const uint64_t *ids = work->ids;
    size_t opened = 0;
    for (size_t i = begin; i < end && !atomic_load_explicit(&work->full, RELAXED); i++) {
        if (!ids[i])
            continue;
        const uint64_t key = ids[i] | 63;
        size_t at = home_of(&set, key);
        for (size_t probes = 0;; at = (at + 1) & (set.capacity - 1)) {
            uint64_t held = atomic_load_explicit(&set.pages[at].key, RELAXED);
            if (!held && atomic_compare_exchange_strong(&set.pages[at].key, &held, key))
                opened++;
            if (!held || held == key)
                break;
            if (++probes % MAX_PROBES == 0 && (probes >= set.capacity || work->pages_used + opened > set.capacity / 2)) {
                work->full = true;
                return TSW_OK;
            }
        }
        atomic_fetch_or_explicit(&set.pages[at].present, UINT64_C(1) << (ids[i] & 63), RELAXED);
    }
    if (atomic_fetch_add(&work->pages_used, opened) + opened > set.capacity / 4 * 3)
        work->full = true;
    return TSW_OK;
}

typedef struct {
    page *pages;
    atomic_size_t count;
} numbering;

static tsw_status number_range(void *context, size_t begin, size_t end) {
    numbering *work = context;
    size_t count = 0;
    for (size_t i = begin; i < end; i++)
        count += count_bits(atomic_load_explicit(&work->pages[i].present, RELAXED));
    size_t next = atomic_fetch_add(&work->count, count);
    for (size_t i = begin; i < end; i++) {
        work->pages[i].first_number = next;
        next += count_bits(atomic_load_explicit(&work->pages[i].present, RELAXED));
    }
    return TSW_OK;
}

static tsw_status start_empty(tsw_idset *set, size_t capacity) {
    *set = (tsw_idset){.pages = tsw_alloc(capacity, sizeof *set->pages), .capacity = capacity};
    return set->pages ? TSW_OK : TSW_E_MEMORY;
}

tsw_status tsw_idset_build(tsw_idset *set, const tsw_id_list *lists, size_t count) {
    size_t ids = 0, capacity = 64;
    for (size_t i = 0; i < count; i++)
        ids += lists[i].count;
    while (capacity < ids / HOPED_IDS_PER_PAGE)
        capacity *= 2;
    for (bool full = true; full; capacity *= capacity < ids / 2 ? 4 : 2) {
        tsw_idset_release(set);
        TSW_TRY(start_empty(set, capacity));
        filling work = {set};
        for (size_t i = 0; i < count; i++) {
            work.ids = lists[i].ids;
            TSW_TRY(tsw_parallel_ranges(lists[i].count, TSW_GRAIN, insert_range, &work));
        }
        full = work.full;
    }
    numbering numbers = {set->pages};
    TSW_TRY(tsw_parallel_ranges(set->capacity, TSW_GRAIN, number_range, &numbers));
    set->count = numbers.count;
    return TSW_OK;
}

static tsw_status grow(tsw_idset *set) {
    tsw_idset larger;
    TSW_TRY(start_empty(&larger, set->capacity ? 4 * set->capacity : 64));
    for (size_t i = 0; i < set->capacity; i++) {
        const uint64_t key = atomic_load_explicit(&set->pages[i].key, RELAXED);
        if (key)
            *find_page(&larger, key) = set->pages[i];
    }
    tsw_free(set->pages);
    set->pages = larger.pages;
    set->capacity = larger.capacity;
    return TSW_OK;
}

tsw_status tsw_idset_add(tsw_idset *set, uint64_t id, bool *is_new) {
    if (set->pages_used >= set->capacity / 2)
        TSW_TRY(grow(set));
    page *found = find_page(set, id | 63);
    const uint64_t present = atomic_load_explicit(&found->present, RELAXED);
    const uint64_t bit = UINT64_C(1) << (id & 63);
    set->pages_used += !present;
    atomic_store_explicit(&found->key, id | 63, RELAXED);
    atomic_store_explicit(&found->present, present | bit, RELAXED);
    *is_new = !(present & bit);
    set->count += *is_new;
    return TSW_OK;
}

void tsw_idset_release(tsw_idset *set) {
    tsw_free(set->pages);
    *set = (tsw_idset){0};
}
