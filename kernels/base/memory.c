/* Small blocks come from malloc, middle ones are packed into huge pages, and large ones are mapped.
 */
#include "kernels/base/memory.h"

#include "kernels/base/pages.h"
#include "kernels/base/parallel.h"

#include <stdlib.h>
#include <string.h>

#ifndef __has_feature
#define __has_feature(feature) 0
#endif

enum { CACHE_LINE = 64, SMALLEST_PAGE = 4096 };

/* Sanitizers watch only what malloc gives out. */
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__) || \
    __has_feature(address_sanitizer) || __has_feature(thread_sanitizer)
#define PAGES_FROM SIZE_MAX
#else
#define PAGES_FROM ((size_t)16 << 10)
#endif

#define MAX_BLOCK ((size_t)1 << 46) /* half of the address space, so that sums cannot wrap */

/* Lies just before the caller's bytes. */
typedef struct {
    _Alignas(16) size_t size;
    void *region;
    uint32_t lead; /* from the start of the block to the caller's bytes */
    enum { FROM_MALLOC, PACKED, MAPPED } origin;
} header;

static atomic_size_t held, peak, refused;
static atomic_long countdown;

/* Relaxed, or each allocation would order the threads, and hide their races from a sanitizer. */
static size_t change_held(size_t bytes) {
    return atomic_fetch_add_explicit(&held, bytes, memory_order_relaxed) + bytes;
}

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
    const size_t now = change_held(bytes);
    if (budget && budget->memory_bytes && now > budget->memory_bytes) {
        change_held(-bytes);
        refused = now;
        tsw_message_set("out of memory: %zu MiB would pass the limit of %zu MiB", (now >> 20) + 1,
                        budget->memory_bytes >> 20);
        return false;
    }
    for (size_t most = peak;
         now > most && !atomic_compare_exchange_weak_explicit(
                           &peak, &most, now, memory_order_relaxed, memory_order_relaxed);)
        ;
    return true;
}

static void *put_header(char *base, header head) {
    if (!base)
        return NULL;
    header *data = (header *)(base + head.lead);
    data[-1] = head;
    return data;
}

/* A block that is `growing` will do so again, and had better not be copied each time. */
static void *obtain(size_t size, bool zeroed, bool growing) {
    header head = {size, NULL, sizeof head, FROM_MALLOC};
    /* An empty block gets a byte: leak checkers do not count a pointer to a block's end. */
    const size_t total = head.lead + size + (size == 0);
    if (size < PAGES_FROM)
        return put_header(zeroed ? calloc(1, total) : malloc(total), head);
    /* Columns that are walked together must not all start in the same cache set. A page has 64
     * lines, and steps of 7 modulo the prime 61 visit nearly all of them. */
    static atomic_uint turn;
    head.lead = CACHE_LINE * (1 + turn++ * 7 % 61);
    char *base = NULL;
    if (head.lead + size <= (growing ? TSW_GROWS_IN_PLACE : TSW_MAX_PACKED_BYTES))
        base = tsw_pages_pack(head.lead + size, zeroed, &head.region);
    head.origin = base ? PACKED : MAPPED;
    return put_header(base ? base : tsw_pages_map(head.lead + size), head);
}

static void give_back(void *block) {
    const header head = ((header *)block)[-1];
    char *base = (char *)block - head.lead;
    if (head.origin == FROM_MALLOC)
        free(base);
    else if (head.origin == PACKED)
        tsw_pages_unpack(head.region, base, head.lead + head.size);
    else
        tsw_pages_unmap(base, head.lead + head.size);
}

static void *resize(void *block, size_t size) {
    header head = ((header *)block)[-1];
    char *base = (char *)block - head.lead;
    const size_t old = head.size;
    head.size = size;
    if (head.origin == MAPPED)
        return put_header(tsw_pages_remap(base, head.lead + old, head.lead + size), head);
    if (head.origin == FROM_MALLOC && size < PAGES_FROM)
        return put_header(realloc(base, head.lead + size), head);
    if (head.origin == PACKED &&
        tsw_pages_repack(head.region, base, head.lead + old, head.lead + size))
        return put_header(base, head);
    void *moved = obtain(size, false, true);
    if (moved) {
        memcpy(moved, block, old);
        give_back(block);
    }
    return moved;
}

typedef enum { ZEROED, UNSET, GROWING } purpose;

static void *allocate(void *block, size_t count, size_t item_bytes, purpose wanted) {
    size_t size;
    if (__builtin_mul_overflow(count, item_bytes, &size) || size > MAX_BLOCK)
        return refuse(MAX_BLOCK);
    const size_t old = block ? ((header *)block)[-1].size : 0;
    const size_t added = size > old ? size - old : 0;
    if (!charge(added))
        return NULL;
    void *result = block ? resize(block, size) : obtain(size, wanted == ZEROED, wanted == GROWING);
    change_held(-(result ? old + added - size : added));
    return result ? result : refuse(size);
}

void *tsw_alloc(size_t count, size_t item_bytes) {
    return allocate(NULL, count, item_bytes, ZEROED);
}

void *tsw_realloc(void *block, size_t count, size_t item_bytes) {
    return allocate(block, count, item_bytes, UNSET);
}

void tsw_free(void *block) {
    if (!block)
        return;
    change_held(-((header *)block)[-1].size);
    give_back(block);
}

static tsw_status touch_pages(void *block, size_t begin, size_t end) {
    for (size_t at = begin; at < end; at += SMALLEST_PAGE)
        ((volatile char *)block)[at] = 0;
    return TSW_OK;
}

tsw_status tsw_touch(void *zeroed, size_t bytes) {
    return tsw_parallel_ranges(bytes, (size_t)2 * TSW_HUGE_PAGE, touch_pages, zeroed);
}

void tsw_free_indirect(void *pointer_to_block) {
    void *block;
    memcpy(&block, pointer_to_block, sizeof block);
    tsw_free(block);
}

static tsw_status set_capacity(void *pointer_to_items, size_t *capacity, size_t wanted,
                               size_t item_bytes) {
    void *items;
    memcpy(&items, pointer_to_items, sizeof items);
    items = allocate(items, wanted, item_bytes, GROWING);
    if (!items)
        return TSW_E_MEMORY;
    memcpy(pointer_to_items, &items, sizeof items);
    *capacity = wanted;
    return TSW_OK;
}

size_t tsw_grown_capacity(size_t capacity, size_t needed, size_t item_bytes) {
    /* Spare room counts against the limit, and a large array grows without being copied. */
    enum { LEAST_ITEMS = 8, LARGE_BYTES = 8 << 20 };
    size_t grown = capacity + LEAST_ITEMS;
    grown += capacity * item_bytes >= LARGE_BYTES ? capacity / 4 : capacity;
    return grown > needed ? grown : needed;
}

tsw_status tsw_grow(void *pointer_to_items, size_t *capacity, size_t needed, size_t item_bytes) {
    const size_t grown = tsw_grown_capacity(*capacity, needed, item_bytes);
    return set_capacity(pointer_to_items, capacity, grown, item_bytes);
}

tsw_status tsw_shrink(void *pointer_to_items, size_t *capacity, size_t count, size_t item_bytes) {
    return count < *capacity ? set_capacity(pointer_to_items, capacity, count, item_bytes) : TSW_OK;
}
