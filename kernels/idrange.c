#include "kernels/idrange.h"

#include "kernels/memory.h"
#include "kernels/parallel.h"

#include <pthread.h>

enum { STRIPES = 1 << TSW_ID_STRIPE_BITS, RECENT = 4096, GENERATION_BITS = 20, FALLBACK_BITS = 3 };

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

static tsw_status enter(building *work, tsw_id_family seen) {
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

static tsw_status survey_range(void *context, size_t begin, size_t end) {
    building *work = context;
    const int bits = work->range->member_bits;
    const uint64_t *ids = work->ids;
    TSW_OWNED tsw_id_family *recent = tsw_alloc(RECENT, sizeof *recent);
    if (!recent)
        return TSW_E_MEMORY;
    for (size_t i = begin; i < end; i++) {
        const uint64_t family = ids[i] >> bits;
        const uint32_t length = ((uint32_t)ids[i] & ((1u << bits) - 1)) + (ids[i] != 0);
        tsw_id_family *held = &recent[tsw_family_hash(family) % RECENT];
        if (held->family != family) {
            if (held->length)
                TSW_TRY(enter(work, *held));
            *held = (tsw_id_family){family};
        }
        held->length = length > held->length ? length : held->length;
    }
    for (size_t i = 0; i < RECENT; i++)
        if (recent[i].length)
            TSW_TRY(enter(work, recent[i]));
    return TSW_OK;
}

static tsw_status survey(tsw_idrange *range, const tsw_id_list *lists, size_t count, int bits) {
    tsw_idrange_release(range);
    range->member_bits = bits;
    building work = {range};
    for (size_t s = 0; s < STRIPES; s++)
        TSW_TRY(resize(&range->stripes[s], 8));
    for (size_t i = 0; i < count; i++) {
        work.ids = lists[i].ids;
        TSW_TRY(tsw_parallel_ranges(lists[i].count, (size_t)2 * TSW_GRAIN, survey_range, &work));
    }
    /* From here on, a stripe's `slots` is where its own begin. */
    range->slots = 1;
    for (size_t s = 0; s < STRIPES; s++) {
        const size_t own = range->stripes[s].slots;
        range->stripes[s].slots = range->slots;
        range->slots += own;
    }
    return TSW_OK;
}

static tsw_status place_families(void *context, size_t index) {
    const tsw_id_stripe *stripe = &((const tsw_idrange *)context)->stripes[index];
    size_t next = stripe->slots;
    for (size_t i = 0; i <= stripe->mask; next += stripe->families[i++].length)
        stripe->families[i].first = (uint32_t)next;
    return TSW_OK;
}

tsw_status tsw_idrange_build(tsw_idrange *range, const tsw_id_list *lists, size_t count) {
    size_t ids = 0;
    for (size_t i = 0; i < count; i++)
        ids += lists[i].count;
    TSW_TRY(survey(range, lists, count, GENERATION_BITS));
    if (range->slots > 4 * ids + 4096)
        TSW_TRY(survey(range, lists, count, FALLBACK_BITS));
    return tsw_parallel_for(STRIPES, place_families, range);
}

void tsw_idrange_release(tsw_idrange *range) {
    for (size_t s = 0; s < STRIPES; s++)
        tsw_free(range->stripes[s].families);
    *range = (tsw_idrange){0};
}
