/* A radix sort for keys, and a merge sort for comparisons. Logs are made of long sorted stretches,
 * so both look for order before they move anything. */
#include "kernels/base/sort.h"

#include "kernels/base/memory.h"
#include "kernels/base/numbers.h"
#include "kernels/base/parallel.h"

#include <string.h>

enum {
    SMALL = 32,            /* up to here, insertion beats counting */
    MAX_DIGIT_BITS = 11,   /* the counters and the ends of the buckets stay in the L1 cache */
    FEW_RUNS = 8,          /* three merging passes, about the cost of one radix pass */
    SHARED_FROM = 1 << 16, /* about a millisecond of work: worth sharing among threads */
    BUCKETS_PER_TASK = 32
};

typedef struct {
    int64_t *keys;
    uint32_t *values; /* may be NULL */
} pairs;

static inline void move(pairs to, size_t at, pairs from, size_t index) {
    to.keys[at] = from.keys[index];
    if (to.values && from.values)
        to.values[at] = from.values[index];
}

static pairs slice(pairs whole, size_t begin) {
    return (pairs){whole.keys + begin, whole.values ? whole.values + begin : NULL};
}

static void copy(pairs to, pairs from, size_t count) {
    memcpy(to.keys, from.keys, count * sizeof *to.keys);
    if (to.values && from.values)
        memcpy(to.values, from.values, count * sizeof *to.values);
}

static void insertion_sort(pairs data, size_t count) {
    for (size_t i = 1; i < count; i++) {
        const int64_t key = data.keys[i];
        if (key >= data.keys[i - 1])
            continue;
        const uint32_t value = data.values ? data.values[i] : 0;
        size_t at = i;
        for (; at > 0 && data.keys[at - 1] > key; at--)
            move(data, at, data, at - 1);
        data.keys[at] = key;
        if (data.values)
            data.values[at] = value;
    }
}

/* Merges [0, middle) and [middle, count), skipping the front that is already in place. */
static void merge(pairs data, pairs spare, size_t middle, size_t count) {
    size_t out = tsw_lower_bound(data.keys, middle, data.keys[middle]);
    size_t left = 0, right = middle;
    const size_t waiting = middle - out;
    copy(spare, slice(data, out), waiting);
    while (left < waiting && right < count) {
        if (data.keys[right] < spare.keys[left])
            move(data, out++, data, right++);
        else
            move(data, out++, spare, left++);
    }
    copy(slice(data, out), slice(spare, left), waiting - left);
}

static void merge_runs(pairs data, pairs spare, size_t count) {
    size_t starts[FEW_RUNS + 1] = {0}, runs = 1;
    for (size_t i = 1; i < count; i++)
        if (data.keys[i] < data.keys[i - 1])
            starts[runs++] = i;
    starts[runs] = count;
    for (size_t width = 1; width < runs; width *= 2)
        for (size_t r = 0; r + width < runs; r += 2 * width)
            merge(slice(data, starts[r]), spare, starts[r + width] - starts[r],
                  starts[r + 2 * width < runs ? r + 2 * width : runs] - starts[r]);
}

typedef struct {
    pairs data, spare;
    const uint32_t *ends;
} bucket_list;

static tsw_status sort_buckets(void *context, size_t first, size_t last);

/* Most significant digit first, over the range that the keys really span: times come in bursts, so
 * most buckets are soon small or in order. Each level takes at least five bits off the range. */
// NOLINTNEXTLINE(misc-no-recursion)
static tsw_status sort_range(pairs data, pairs spare, size_t count) {
    if (count <= SMALL) {
        insertion_sort(data, count);
        return TSW_OK;
    }
    int64_t low = data.keys[0], high = low;
    size_t descents = 0;
    for (size_t i = 1; i < count; i++) {
        low = tsw_min(low, data.keys[i]);
        high = tsw_max(high, data.keys[i]);
        descents += data.keys[i] < data.keys[i - 1];
    }
    if (descents < FEW_RUNS) {
        if (descents)
            merge_runs(data, spare, count);
        return TSW_OK;
    }
    const int range_bits = 64 - __builtin_clzll((uint64_t)high - (uint64_t)low);
    const int digit_bits = (int)tsw_min(63 - __builtin_clzll(count), MAX_DIGIT_BITS);
    const int shift = range_bits > digit_bits ? range_bits - digit_bits : 0;
    const size_t buckets = (((uint64_t)high - (uint64_t)low) >> shift) + 1;
    uint32_t next[(1 << MAX_DIGIT_BITS) + 1];
    memset(next, 0, (buckets + 1) * sizeof *next);
    for (size_t i = 0; i < count; i++)
        next[(((uint64_t)data.keys[i] - (uint64_t)low) >> shift) + 1]++;
    for (size_t b = 1; b < buckets; b++)
        next[b] += next[b - 1];
    for (size_t i = 0; i < count; i++)
        move(spare, next[((uint64_t)data.keys[i] - (uint64_t)low) >> shift]++, data, i);
    copy(data, spare, count);
    bucket_list list = {data, spare, next};
    if (shift == 0)
        return TSW_OK;
    if (count < SHARED_FROM)
        return sort_buckets(&list, 0, buckets);
    return tsw_parallel_ranges(buckets, BUCKETS_PER_TASK, sort_buckets, &list);
}

// NOLINTNEXTLINE(misc-no-recursion)
static tsw_status sort_buckets(void *context, size_t first, size_t last) {
    const bucket_list list = *(const bucket_list *)context;
    size_t begin = first ? list.ends[first - 1] : 0;
    const pairs spare = slice(list.spare, begin);
    for (size_t b = first; b < last; begin = list.ends[b++])
        if (list.ends[b] - begin > 1)
            TSW_TRY(sort_range(slice(list.data, begin), spare, list.ends[b] - begin));
    return TSW_OK;
}

// NOLINTNEXTLINE(readability-non-const-parameter): both are written through `data`
tsw_status tsw_sort_pairs(int64_t *keys, uint32_t *values, size_t count) {
    const pairs data = {keys, values};
    if (count <= SMALL) {
        insertion_sort(data, count);
        return TSW_OK;
    }
    size_t in_order = 1;
    while (in_order < count && keys[in_order - 1] <= keys[in_order])
        in_order++;
    if (in_order == count)
        return TSW_OK;
    if (count > UINT32_MAX)
        return TSW_FAIL(TSW_E_INPUT, "too many rows for one process; use more MPI ranks");
    TSW_OWNED int64_t *spare =
        tsw_realloc(NULL, count, sizeof *keys + (values ? sizeof *values : 0));
    if (!spare)
        return TSW_E_MEMORY;
    return sort_range(data, (pairs){spare, values ? (uint32_t *)(spare + count) : NULL}, count);
}

tsw_status tsw_sort_order(uint32_t *order, size_t count, tsw_compare_rows compare,
                          const void *context) {
    uint32_t small[SMALL];
    TSW_OWNED uint32_t *large = count > SMALL ? tsw_realloc(NULL, count, sizeof *large) : NULL;
    uint32_t *spare = count > SMALL ? large : small;
    if (!spare)
        return TSW_E_MEMORY;
    for (size_t width = 1; width < count; width *= 2) {
        for (size_t begin = 0; begin + width < count; begin += 2 * width) {
            size_t out = begin, left = 0, right = begin + width;
            const size_t end = count - right < width ? count : right + width;
            if (compare(context, order[right - 1], order[right]) <= 0)
                continue;
            memcpy(spare, order + begin, width * sizeof *order);
            while (left < width) {
                if (right < end && compare(context, spare[left], order[right]) > 0)
                    order[out++] = order[right++];
                else
                    order[out++] = spare[left++];
            }
        }
    }
    return TSW_OK;
}

#define DEFINE_LOWER_BOUND(name, type)                            \
    size_t name(const type sorted[], size_t count, type value) {  \
        size_t low = 0;                                           \
        while (count > 0) {                                       \
            const size_t half = count / 2;                        \
            low += sorted[low + half] < value ? count - half : 0; \
            count = half;                                         \
        }                                                         \
        return low;                                               \
    }

DEFINE_LOWER_BOUND(tsw_lower_bound, int64_t)
DEFINE_LOWER_BOUND(tsw_lower_bound32, int32_t)

size_t tsw_lower_bound_near(const int64_t sorted[], size_t count, int64_t value, size_t *hint) {
    size_t low = *hint, high = *hint;
    for (size_t step = 1; low > 0 && sorted[low - 1] >= value; step *= 2) {
        high = low - 1;
        low = high > step ? high - step : 0;
    }
    for (size_t step = 1; high < count && sorted[high] < value; step *= 2) {
        low = high + 1;
        high = count - low > step ? low + step : count;
    }
    *hint = low == high ? low : low + tsw_lower_bound(sorted + low, high - low, value);
    return *hint;
}
