/* The one allocator. It counts what the library holds against the memory limit, and backs large
 * blocks with huge pages. Thread-safe. On failure it returns NULL with the message already set, so
 * callers just return TSW_E_MEMORY. A request for zero items succeeds. */
#ifndef TSW_KERNELS_BASE_MEMORY_H
#define TSW_KERNELS_BASE_MEMORY_H

#include "kernels/base/status.h"

/* Zeroed. Pages of a large block cost nothing until they are touched. */
void *tsw_alloc(size_t count, size_t item_bytes);
/* Added bytes are not zeroed. On failure the old block stays valid. */
void *tsw_realloc(void *block, size_t count, size_t item_bytes);
void tsw_free(void *block);
/* Takes the page faults of a zeroed block in a parallel loop. Threads that write all over a fresh
 * block would meet on each huge page, and all clear one. */
tsw_status tsw_touch(void *zeroed, size_t bytes);

/* Bytes held by the library in this process, now and at most. */
size_t tsw_memory_held(void);
size_t tsw_memory_peak(void);
/* The peak, or what would have been held had the last request past a limit been granted. */
size_t tsw_memory_wanted(void);

/* For tests: the nth allocation from now fails (1 is the next; 0 turns this off). Returns what was
 * left of the previous countdown. */
long tsw_memory_fail_at(long nth);

void tsw_free_indirect(void *pointer_to_block);
/* TSW_OWNED int64_t *times = tsw_alloc(n, sizeof *times); is freed when the scope ends. */
#define TSW_OWNED __attribute__((cleanup(tsw_free_indirect)))

/* A growing array: TSW_VEC(thing) things = {0}; release it with tsw_free(things.items). */
#define TSW_VEC(type)    \
    struct {             \
        type *items;     \
        size_t count;    \
        size_t capacity; \
    }

/* An array of more bytes than this is never copied again. */
enum { TSW_GROWS_IN_PLACE = 4 << 20 };

/* The next capacity of an array that must hold `needed` items. */
size_t tsw_grown_capacity(size_t capacity, size_t needed, size_t item_bytes);
tsw_status tsw_grow(void *pointer_to_items, size_t *capacity, size_t needed, size_t item_bytes);

/* Makes room for `extra` more items. */
#define TSW_RESERVE(vec, extra)                                              \
    ((vec)->count + (extra) <= (vec)->capacity                               \
         ? TSW_OK                                                            \
         : tsw_grow(&(vec)->items, &(vec)->capacity, (vec)->count + (extra), \
                    sizeof *(vec)->items))

#define TSW_PUSH(vec, ...) \
    (TSW_RESERVE(vec, 1) ? TSW_E_MEMORY : ((vec)->items[(vec)->count++] = (__VA_ARGS__), TSW_OK))

/* For a loop that does little but push: without this, its stores queue up behind their misses. */
#define TSW_PREFETCH_END(vec) \
    __builtin_prefetch(       \
        (const void *)((uintptr_t)(vec)->items + (vec)->count * sizeof *(vec)->items + 1024), 1)

/* Gives back the room for further items. */
#define TSW_TRIM(vec) \
    tsw_shrink(&(vec)->items, &(vec)->capacity, (vec)->count, sizeof *(vec)->items)
tsw_status tsw_shrink(void *pointer_to_items, size_t *capacity, size_t count, size_t item_bytes);

/* TSW_LOCAL_VEC(int64_t, times); is an empty array that is freed when the scope ends. */
#define TSW_LOCAL_VEC(type, name) TSW_OWNED TSW_VEC(type) name = {0}

#endif
