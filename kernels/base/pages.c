/* A region is a mapping with a bitmap of the units in use; a block takes the first run that fits.
 * Each region has its own lock, and an allocation passes over one that is locked, so threads that
 * allocate at once spread over several regions instead of waiting. */
#include "kernels/base/pages.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum {
    LARGEST_SMALL_PAGE = 64 << 10, /* on any machine */
    UNIT = 4096,
    REGION_BYTES = 64 << 20,
    UNITS = REGION_BYTES / UNIT,
    UNITS_PER_PAGE = TSW_HUGE_PAGE / UNIT,
    /* Freeing less keeps the page, or a loop that takes a buffer for each file would fault on every
     * turn: that costs a tenth of the time on an OTF2 archive. */
    RELEASE_FROM = UNITS_PER_PAGE,
    TRIM_FROM = 64 /* a smaller gap is not worth a system call */
};

typedef struct region {
    _Atomic(struct region *) next;
    pthread_mutex_t lock;
    atomic_size_t no_run_of; /* no free run is this long; it may be read without the lock */
    char *base;              /* NULL while the region is empty */
    uint64_t used[UNITS / 64];
    size_t units_used;
    bool dirty[REGION_BYTES / TSW_HUGE_PAGE]; /* its free units may hold old bytes */
} region;

/* The list only grows, so it is walked without a lock. */
static _Atomic(region *) regions;

static size_t rounded_up(size_t bytes, size_t page) {
    return (bytes + page - 1) / page * page;
}

/* A tail of small pages would stay so when the mapping grows. */
static size_t mapped_bytes(size_t bytes) {
    return rounded_up(bytes, TSW_HUGE_PAGE);
}

void *tsw_pages_map(size_t bytes) {
    bytes = mapped_bytes(bytes);
    char *raw = mmap(NULL, bytes + TSW_HUGE_PAGE, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (raw == MAP_FAILED)
        return NULL;
    const size_t skip = -(uintptr_t)raw % TSW_HUGE_PAGE;
    if (skip)
        munmap(raw, skip);
    munmap(raw + skip + bytes, TSW_HUGE_PAGE - skip);
    madvise(raw + skip, bytes, MADV_HUGEPAGE);
    return raw + skip;
}

void *tsw_pages_remap(void *block, size_t bytes, size_t new_bytes) {
    const size_t before = mapped_bytes(bytes), after = mapped_bytes(new_bytes);
    if (after <= before) {
        const size_t kept = rounded_up(new_bytes, LARGEST_SMALL_PAGE);
        if (after < before && mremap(block, before, after, 0) == MAP_FAILED)
            return NULL;
        if (new_bytes < bytes)
            madvise((char *)block + kept, after - kept, MADV_DONTNEED);
        return block;
    }
    /* The system would choose a place that splits the huge pages. */
    void *place = tsw_pages_map(after);
    if (place && mremap(block, before, after, MREMAP_MAYMOVE | MREMAP_FIXED, place) == MAP_FAILED) {
        munmap(place, after);
        return NULL;
    }
    return place;
}

void tsw_pages_unmap(void *block, size_t bytes) {
    munmap(block, mapped_bytes(bytes));
}

static size_t units_for(size_t bytes) {
    return (bytes + UNIT - 1) / UNIT;
}

/* The first unit from `at` on that is used, or that is free; UNITS if there is none. */
static size_t next_unit(const region *r, size_t at, bool used) {
    for (; at < UNITS; at = (at / 64 + 1) * 64) {
        const uint64_t bits = (used ? r->used[at / 64] : ~r->used[at / 64]) >> at % 64;
        if (bits)
            return at + (size_t)__builtin_ctzll(bits);
    }
    return UNITS;
}

static void flip(region *r, size_t first, size_t end) {
    for (size_t at = first, count; at < end; at += count) {
        count = end - at < 64 - at % 64 ? end - at : 64 - at % 64;
        r->used[at / 64] ^= UINT64_MAX >> (64 - count) << at % 64;
    }
}

/* Returns a bit for each of the region's pages that may hold old bytes. */
static uint64_t take(region *r, size_t first, size_t end) {
    uint64_t dirty = 0;
    flip(r, first, end);
    r->units_used += end - first;
    for (size_t page = first / UNITS_PER_PAGE; page * UNITS_PER_PAGE < end; page++)
        dirty |= (uint64_t)r->dirty[page] << page;
    return dirty;
}

static size_t find_run(region *r, size_t units) {
    for (size_t first = next_unit(r, 0, false), end; first < UNITS;
         first = next_unit(r, end, false)) {
        end = next_unit(r, first, true);
        if (end - first >= units)
            return first;
    }
    r->no_run_of = units;
    return UNITS;
}

/* The region that `link` leads to, which is added if there is none. NULL if that fails. */
static region *region_at(_Atomic(region *) *link) {
    region *found = *link;
    if (found)
        return found;
    region *added = calloc(1, sizeof *added);
    if (!added)
        return NULL;
    added->no_run_of = UNITS + 1;
    if (atomic_compare_exchange_strong(link, &found, added))
        return added;
    free(added);
    return found;
}

/* Returns, locked, the first region that has a free run of `units`; NULL if none can be had. */
static region *lock_region_with(size_t units, size_t *first) {
    for (region *r = region_at(&regions); r; r = region_at(&r->next)) {
        if (units >= r->no_run_of || pthread_mutex_trylock(&r->lock) != 0)
            continue;
        *first = find_run(r, units);
        if (*first < UNITS && !r->base)
            r->base = tsw_pages_map(REGION_BYTES);
        if (*first < UNITS && r->base)
            return r;
        pthread_mutex_unlock(&r->lock);
        if (*first < UNITS)
            return NULL;
    }
    return NULL;
}

void *tsw_pages_pack(size_t bytes, bool zeroed, void **owner) {
    const size_t units = units_for(bytes);
    size_t first;
    region *r = *owner = lock_region_with(units, &first);
    if (!r)
        return NULL;
    const uint64_t dirty = take(r, first, first + units);
    pthread_mutex_unlock(&r->lock);
    for (size_t at = first * UNIT, end = at + bytes, stop; zeroed && at < end; at = stop) {
        stop = (at / TSW_HUGE_PAGE + 1) * TSW_HUGE_PAGE;
        if (dirty >> at / TSW_HUGE_PAGE & 1)
            memset(r->base + at, 0, (stop < end ? stop : end) - at);
    }
    return r->base + first * UNIT;
}

static void give_back(region *r, size_t first, size_t end) {
    flip(r, first, end);
    r->units_used -= end - first;
    r->no_run_of = UNITS + 1;
    size_t low = first / UNITS_PER_PAGE, high = (end + UNITS_PER_PAGE - 1) / UNITS_PER_PAGE;
    memset(r->dirty + low, true, high - low);
    low += next_unit(r, low * UNITS_PER_PAGE, true) < (low + 1) * UNITS_PER_PAGE;
    high -= next_unit(r, (high - 1) * UNITS_PER_PAGE, true) < high * UNITS_PER_PAGE;
    if (end - first >= RELEASE_FROM && low < high &&
        madvise(r->base + low * TSW_HUGE_PAGE, (high - low) * TSW_HUGE_PAGE, MADV_DONTNEED) == 0)
        memset(r->dirty + low, 0, high - low);
}

bool tsw_pages_repack(void *owner, void *block, size_t bytes, size_t new_bytes) {
    region *r = owner;
    const size_t first = (size_t)((char *)block - r->base) / UNIT;
    const size_t end = first + units_for(bytes), new_end = first + units_for(new_bytes);
    pthread_mutex_lock(&r->lock);
    const bool fits = new_end <= end || next_unit(r, end, true) >= new_end;
    if (new_end < end)
        give_back(r, new_end, end);
    else if (fits && new_end > end)
        take(r, end, new_end);
    pthread_mutex_unlock(&r->lock);
    return fits;
}

void tsw_pages_unpack(void *owner, void *block, size_t bytes) {
    region *r = owner;
    const size_t first = (size_t)((char *)block - r->base) / UNIT;
    pthread_mutex_lock(&r->lock);
    give_back(r, first, first + units_for(bytes));
    if (r->units_used == 0) {
        tsw_pages_unmap(r->base, REGION_BYTES);
        r->base = NULL;
        memset(r->dirty, 0, sizeof r->dirty);
    }
    pthread_mutex_unlock(&r->lock);
}

void tsw_pages_trim(void) {
    enum { ALIGNMENT = LARGEST_SMALL_PAGE / UNIT };
    for (region *r = regions; r; r = r->next) {
        pthread_mutex_lock(&r->lock);
        for (size_t first = next_unit(r, 0, false), end; r->base && first < UNITS;
             first = next_unit(r, end, false)) {
            end = next_unit(r, first, true);
            const size_t low = rounded_up(first, ALIGNMENT), high = end / ALIGNMENT * ALIGNMENT;
            if (low + TRIM_FROM <= high)
                madvise(r->base + low * UNIT, (high - low) * UNIT, MADV_DONTNEED);
        }
        pthread_mutex_unlock(&r->lock);
    }
}
