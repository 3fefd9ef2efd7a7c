/* Finds the highest member of each family in parallel, then lays the families end to end. */
#include "kernels/base/idrange.h"

#include "kernels/base/memory.h"
#include "kernels/base/parallel.h"

#include <pthread.h>

enum {
    STRIPES = 1 << TSW_ID_STRIPE_BITS,
    OWN_ENTRIES = 8192,   /* of a range's own directory, which must stay in the L2 cache */
    GENERATION_BITS = 20, /* of a Realm event */
    FALLBACK_BITS = 3     /* wastes at most seven places for each id, whatever the ids */
};
enum { MOST_PLACES_PER_ID = 32 }; /* a place costs two bits */

typedef struct {
    tsw_idrange *range;
    const uint64_t *ids;
    pthread_mutex_t locks[STRIPES];
} building;

static tsw_status resize(tsw_id_stripe *stripe, size_t capacity) {
    tsw_id_stripe larger = {tsw_alloc(capacity, sizeof *larger.families), capacity - 1,
                            stripe->count, stripe->slots};
    if (!larger.families)
        return TSW_E_MEMORY;
    for (size_t i = 0; stripe->families && i <= stripe->mask; i++) {
        const tsw_id_family moved = stripe->families[i];
        if (moved.length)
            *tsw_family_entry(&larger, moved.family, tsw_family_hash(moved.family)) = moved;
    }
    tsw_free(stripe->families);
    *stripe = larger;
    return TSW_OK;
}

static tsw_status merge_family(building *work, tsw_id_family seen) {
    const uint64_t hash = tsw_family_hash(seen.family);
    tsw_id_stripe *stripe = &work->range->stripes[hash % STRIPES];
    pthread_mutex_lock(&work->locks[hash % STRIPES]);
    /* A sparse small directory is faster, because a second probe is a mispredicted branch. */
    const bool full = stripe->count > stripe->mask / (stripe->mask < 1024 ? 8 : 2);
    const tsw_status status = full ? resize(stripe, 2 * (stripe->mask + 1)) : TSW_OK;
    tsw_id_family *entry = tsw_family_entry(stripe, seen.family, hash);
    if (status == TSW_OK && seen.length > entry->length) {
        stripe->count += entry->length == 0;
        stripe->slots += seen.length - entry->length;
        *entry = seen;
    }
    pthread_mutex_unlock(&work->locks[hash % STRIPES]);
    return status;
}

static tsw_status merge_families(building *work, tsw_id_family *own) {
    for (size_t i = 0; i < OWN_ENTRIES; i++) {
        if (own[i].length)
            TSW_TRY(merge_family(work, own[i]));
        own[i] = (tsw_id_family){0};
    }
    return TSW_OK;
}

/* A range keeps a directory of its own, so that it takes a lock for each family, not each id. */
static tsw_status measure_range(void *context, size_t begin, size_t end) {
    building *work = context;
    const int bits = work->range->member_bits;
    const uint64_t *ids = work->ids;
    TSW_OWNED tsw_id_family *families = tsw_alloc(OWN_ENTRIES, sizeof *families);
    if (!families)
        return TSW_E_MEMORY;
    const tsw_id_stripe own = {families, OWN_ENTRIES - 1};
    for (size_t i = begin, count = 0; i < end; i++) {
        if (!ids[i])
            continue;
        const uint64_t family = ids[i] >> bits;
        const uint32_t length = ((uint32_t)ids[i] & ((1u << bits) - 1)) + 1;
        tsw_id_family *held = tsw_family_entry(&own, family, tsw_family_hash(family));
        if (held->length) {
            held->length = length > held->length ? length : held->length;
            continue;
        }
        *held = (tsw_id_family){family, .length = length};
        if (++count % (OWN_ENTRIES / 2) == 0)
            TSW_TRY(merge_families(work, families));
    }
    return merge_families(work, families);
}

static tsw_status measure_families(tsw_idrange *range, const tsw_id_list *lists, size_t count,
                                   int bits) {
    tsw_idrange_release(range);
    range->member_bits = bits;
    building work = {range};
    for (size_t s = 0; s < STRIPES; s++)
        TSW_TRY(resize(&range->stripes[s], 8));
    for (size_t i = 0; i < count; i++) {
        work.ids = lists[i].ids;
        TSW_TRY(tsw_parallel_ranges(lists[i].count, (size_t)4 * TSW_GRAIN, measure_range, &work));
    }

    range->slots = 1;
    for (size_t s = 0; s < STRIPES; s++) {
        range->stripes[s].first_slot = range->slots;
        range->slots += range->stripes[s].slots;
    }
    return TSW_OK;
}

static tsw_status place_families(void *context, size_t index) {
    const tsw_id_stripe *stripe = &((const tsw_idrange *)context)->stripes[index];
    size_t next = stripe->first_slot;
    for (size_t i = 0; i <= stripe->mask; next += stripe->families[i++].length)
        stripe->families[i].first = (uint32_t)next;
    return TSW_OK;
}

static tsw_status mark_range(void *context, size_t begin, size_t end) {
    enum { BATCH = 64 };
    const building *work = context;
    tsw_id_gaps *gaps = work->range->gaps;
    while (begin < end) {
        uint32_t places[BATCH];
        size_t count = 0;
        for (; count < BATCH && begin < end; count++, begin++) {
            places[count] = work->ids[begin] ? tsw_idrange_place(work->range, work->ids[begin]) : 0;
            __builtin_prefetch(&gaps[places[count] / 32]);
        }
        for (size_t i = 0; i < count; i++)
            if (i == 0 || places[i] != places[i - 1])
                __atomic_fetch_or(&gaps[places[i] / 32].used, UINT32_C(1) << places[i] % 32,
                                  __ATOMIC_RELAXED);
    }
    return TSW_OK;
}

static tsw_status close_gaps(tsw_idrange *range, const tsw_id_list *lists, size_t count) {
    const size_t words = range->slots / 32 + 1;
    range->gaps = tsw_alloc(words, sizeof *range->gaps);
    if (!range->gaps)
        return TSW_E_MEMORY;
    range->gaps[0].used = 1;
    for (size_t i = 0; i < count; i++)
        TSW_TRY(tsw_parallel_ranges(lists[i].count, (size_t)2 * TSW_GRAIN, mark_range,
                                    &(building){range, lists[i].ids}));
    range->slots = 0;
    for (size_t i = 0; i < words; i++) {
        range->gaps[i].before = (uint32_t)range->slots;
        range->slots += tsw_count_bits(range->gaps[i].used);
    }
    return TSW_OK;
}

tsw_status tsw_idrange_build(tsw_idrange *range, const tsw_id_list *lists, size_t count) {
    size_t ids = 0;
    for (size_t i = 0; i < count; i++)
        ids += lists[i].count;
    TSW_TRY(measure_families(range, lists, count, GENERATION_BITS));
    if (range->slots > MOST_PLACES_PER_ID * ids + 4096 || range->slots > UINT32_MAX)
        TSW_TRY(measure_families(range, lists, count, FALLBACK_BITS));
    TSW_TRY(tsw_parallel_for(STRIPES, place_families, range));
    const bool sparse = range->slots > ids + ids / 2 && range->slots <= UINT32_MAX;
    return sparse ? close_gaps(range, lists, count) : TSW_OK;
}

void tsw_idrange_release(tsw_idrange *range) {
    for (size_t s = 0; s < STRIPES; s++)
        tsw_free(range->stripes[s].families);
    tsw_free(range->gaps);
    *range = (tsw_idrange){0};
}
