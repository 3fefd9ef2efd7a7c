/* Gives each of a set of 64-bit ids a slot, for ids that come in families: the high bits name the
 * family, and the low 20 count up from the start, as the generations of a Realm event do. Each
 * family gets one stretch of slots, so a look-up reads a small directory and nothing else.
 * If most of those slots would stay empty, as when nodes are left out, a bitmap closes the gaps.
 * Ids of another shape still work, with families of eight. A zeroed one is safe to release. */
#ifndef TSW_KERNELS_BASE_IDRANGE_H
#define TSW_KERNELS_BASE_IDRANGE_H

#include "kernels/base/status.h"

typedef struct {
    const uint64_t *ids;
    size_t count;
} tsw_id_list;

typedef struct {
    uint64_t family;
    uint32_t first, length; /* length 0: free */
} tsw_id_family;

enum { TSW_ID_STRIPE_BITS = 6 }; /* the directory is built under one lock for each stripe */

typedef struct {
    tsw_id_family *families;
    size_t mask, count;
    size_t slots, first_slot; /* of its families together */
} tsw_id_stripe;

/* Of 32 places in the stretches: which are used, and how many before them are. */
typedef struct {
    uint32_t used, before;
} tsw_id_gaps;

typedef struct {
    int member_bits;
    size_t slots;      /* slot 0 is nobody's */
    tsw_id_gaps *gaps; /* NULL if a place is a slot */
    tsw_id_stripe stripes[1 << TSW_ID_STRIPE_BITS];
} tsw_idrange;

/* In parallel, leaving out id 0. Which family gets which stretch depends on the schedule. */
tsw_status tsw_idrange_build(tsw_idrange *range, const tsw_id_list *lists, size_t count);
void tsw_idrange_release(tsw_idrange *range);

static inline uint64_t tsw_family_hash(uint64_t family) {
    const unsigned __int128 product = (unsigned __int128)family * UINT64_C(0x9e3779b97f4a7c15);
    return ((uint64_t)product ^ (uint64_t)(product >> 64)) * UINT64_C(0xd6e8feb86659fd93) >> 16;
}

/* The family's entry, or the free one where it would go. */
static inline tsw_id_family *tsw_family_entry(const tsw_id_stripe *stripe, uint64_t family,
                                              uint64_t hash) {
    size_t at = hash >> TSW_ID_STRIPE_BITS & stripe->mask;
    while (stripe->families[at].family != family && stripe->families[at].length)
        at = (at + 1) & stripe->mask;
    return &stripe->families[at];
}

static inline uint32_t tsw_idrange_place(const tsw_idrange *range, uint64_t id) {
    const uint64_t family = id >> range->member_bits, hash = tsw_family_hash(family);
    const tsw_id_family *entry =
        tsw_family_entry(&range->stripes[hash % TSW_COUNT(range->stripes)], family, hash);
    const uint32_t member = (uint32_t)id & ((1u << range->member_bits) - 1);
    return member < entry->length ? entry->first + member : 0;
}

/* Baseline x86-64 has no instruction for this, and the compiler's stand-in is a call. */
static inline uint32_t tsw_count_bits(uint32_t bits) {
    bits -= bits >> 1 & 0x55555555;
    bits = (bits & 0x33333333) + (bits >> 2 & 0x33333333);
    return ((bits + (bits >> 4)) & 0x0f0f0f0f) * 0x01010101 >> 24;
}

/* 0 if the id has no slot. An id that was not in the lists may have one all the same. */
static inline uint32_t tsw_idrange_slot(const tsw_idrange *range, uint64_t id) {
    const uint32_t place = tsw_idrange_place(range, id);
    if (!range->gaps)
        return place;
    const tsw_id_gaps near = range->gaps[place / 32];
    const uint32_t bit = UINT32_C(1) << place % 32;
    return near.used & bit ? near.before + tsw_count_bits(near.used & (bit - 1)) : 0;
}

#endif
