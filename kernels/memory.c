#include "kernels/memory.h"

#include "kernels/parallel.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#ifndef __has_feature
#define __has_feature(feature) 0
#endif

enum { PAGE = 64 << 10 /* the largest on any machine */, HUGE_PAGE = 2 << 20, CACHE_LINE = 64 };

/* Sanitizers watch only what malloc gives out. */
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__) || \
    __has_feature(address_sanitizer) || __has_feature(thread_sanitizer)
#define MAP_FROM SIZE_MAX
#else
#define MAP_FROM ((size_t)HUGE_PAGE / 8)
#endif

#define MAX_BLOCK ((size_t)1 << 46)

/* Lies just before the caller's bytes. */
typedef struct {
    size_t size;
    size_t lead; /* from the start of the mapping to the caller's bytes; 0 if from malloc */
} header;

static atomic_size_t held, peak, refused;
static atomic_long countdown;

size_t tsw_memory_held(void) {
    return held;
}

size_t tsw_memory_peak(void) {
    return peak;
}

size_t tsw_memory_wanted(void) {
    return refused > peak ? refused : peak;
}

long tsw_memory_fail_at(long nth) {
    return atomic_exchange(&countdown, nth);
}

static void *refuse(size_t bytes) {
    tsw_message_set("out of memory: the system refused %zu more bytes, with %zu MiB in use", bytes,
                    (size_t)held >> 20);
    return NULL;
}

static bool charge(size_t bytes) {
    if (countdown > 0 && atomic_fetch_sub(&countdown, 1) == 1)
        return refuse(bytes);
    const tsw_budget *budget = tsw_budget_current();
    const size_t now = atomic_fetch_add(&held, bytes) + bytes;
    if (budget && budget->memory_bytes && now > budget->memory_bytes) {
        held -= bytes;
        refused = now;
        tsw_message_set("out of memory: %zu MiB would pass the limit of %zu MiB", (now >> 20) + 1,
                        budget->memory_bytes >> 20);
        return false;
    }
    for (size_t most = peak; now > most && !atomic_compare_exchange_weak(&peak, &most, now);)
        ;
    return true;
}

static size_t mapped_bytes(size_t lead, size_t size) {
    return (lead + size + PAGE - 1) / PAGE * PAGE;
}

/* A page fault costs far more than clearing the page, so large blocks start on a huge page. */
static char *map(size_t bytes) {
    const size_t spare = bytes >= HUGE_PAGE ? HUGE_PAGE : 0;
    char *raw =
        mmap(NULL, bytes + spare, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (raw == MAP_FAILED)
        return NULL;
    if (!spare)
        return raw;
    const size_t skip = -(uintptr_t)raw % HUGE_PAGE;
    if (skip)
        munmap(raw, skip);
    munmap(raw + skip + bytes, spare - skip);
    madvise(raw + skip, bytes, MADV_HUGEPAGE);
    return raw + skip;
}

static void *stamp(char *base, size_t lead, size_t size) {
    if (!base)
        return NULL;
    header *data = (header *)(base + (lead ? lead : sizeof(header)));
    data[-1] = (header){size, lead};
    return data;
}

static void *obtain(size_t size, bool zeroed) {
    if (size < MAP_FROM)
        return stamp(zeroed ? calloc(1, sizeof(header) + size) : malloc(sizeof(header) + size), 0,
                     size);
    /* Columns that are walked together must not all start in the same cache set. */
    static atomic_uint turn;
    const size_t lead = (size_t)CACHE_LINE * (1 + turn++ * 7 % 61);
    return stamp(map(mapped_bytes(lead, size)), lead, size);
}

static void give_back(void *block) {
    header *head = (header *)block - 1;
    if (head->lead)
        munmap((char *)block - head->lead, mapped_bytes(head->lead, head->size));
    else
        free(head);
}

/* Moves the pages instead of copying them. */
static void *remap(void *block, size_t size) {
    const header old = ((header *)block)[-1];
    char *base = (char *)block - old.lead;
    const size_t before = mapped_bytes(old.lead, old.size), after = mapped_bytes(old.lead, size);
    if (after <= before)
        return mremap(base, before, after, 0) == MAP_FAILED ? NULL : stamp(base, old.lead, size);
    char *place = map(after);
    if (!place)
        return NULL;
    if (mremap(base, before, after, MREMAP_MAYMOVE | MREMAP_FIXED, place) == MAP_FAILED) {
        munmap(place, after);
        return NULL;
    }
    if (after >= HUGE_PAGE)
        madvise(place, after, MADV_HUGEPAGE);
    return stamp(place, old.lead, size);
}

static void *resize(void *block, size_t size) {
    header *head = (header *)block - 1;
    if (head->lead)
        return remap(block, size);
    if (size < MAP_FROM)
        return stamp(realloc(head, sizeof *head + size), 0, size);
    void *moved = obtain(size, false);
    if (moved) {
        memcpy(moved, block, head->size);
        give_back(block);
    }
    return moved;
}

static void *allocate(void *block, size_t count, size_t item_bytes, bool zeroed) {
    size_t size;
    if (__builtin_mul_overflow(count, item_bytes, &size) || size > MAX_BLOCK)
        return refuse(MAX_BLOCK);
    const size_t old = block ? ((header *)block)[-1].size : 0;
    const size_t added = size > old ? size - old : 0;
    if (!charge(added))
        return NULL;
    void *result = block ? resize(block, size) : obtain(size, zeroed);
    held -= result ? old + added - size : added;
    return result ? result : refuse(size);
}

void *tsw_alloc(size_t count, size_t item_bytes) {
    return allocate(NULL, count, item_bytes, true);
}

void *tsw_realloc(void *block, size_t count, size_t item_bytes) {
    return allocate(block, count, item_bytes, false);
}

void tsw_free(void *block) {
    if (!block)
        return;
    held -= ((header *)block)[-1].size;
    give_back(block);
}

void tsw_free_indirect(void *pointer_to_block) {
    void *block;
    memcpy(&block, pointer_to_block, sizeof block);
    tsw_free(block);
}

tsw_status tsw_grow(void *pointer_to_items, size_t *capacity, size_t needed, size_t item_bytes) {
    size_t wanted =
        *capacity + (*capacity * item_bytes < 16u * HUGE_PAGE ? *capacity : *capacity / 4);
    if (wanted < needed)
        wanted = needed < 8 ? 8 : needed;
    void *items;
    memcpy(&items, pointer_to_items, sizeof items);
    items = tsw_realloc(items, wanted, item_bytes);
    if (!items)
        return TSW_E_MEMORY;
    memcpy(pointer_to_items, &items, sizeof items);
    *capacity = wanted;
    return TSW_OK;
}
