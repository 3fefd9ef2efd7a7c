/* Sorting durations, and selecting from sorted runs by bisecting their values. */
#include "kernels/sweep/select.h"

#include "kernels/base/memory.h"
#include "kernels/base/numbers.h"
#include "kernels/base/parallel.h"
#include "kernels/base/sort.h"

#include <string.h>

/* Least significant digit first, counting each digit while the one before is being moved. */
tsw_status tsw_sort_values(int64_t *values, int64_t *spare, size_t count) {
    /* Below FEW, clearing the counters costs more than sorting; above MOST_BITS they leave L1. */
    enum { FEW = 48, MOST_BITS = 11 };
    if (count < FEW || count > UINT32_MAX)
        return tsw_sort_pairs(values, NULL, count);
    int64_t differing = 0;
    for (size_t i = 0; i < count; i++)
        differing |= values[i] ^ values[0];
    if (differing == 0)
        return TSW_OK;
    const int bits = 64 - __builtin_clzll((uint64_t)differing);
    const int widest = (int)tsw_min(64 - __builtin_clzll(count), MOST_BITS);
    const int passes = (bits + widest - 1) / widest, width = (bits + passes - 1) / passes;
    const size_t digits = (size_t)1 << width, mask = digits - 1;
    uint32_t counts[1 << MOST_BITS], next[1 << MOST_BITS];
    memset(counts, 0, digits * sizeof *counts);
    for (size_t i = 0; i < count; i++)
        counts[(size_t)values[i] & mask]++;
    int64_t *from = values, *to = spare;
    for (int shift = 0; shift < bits; shift += width) {
        for (uint32_t digit = 0, place = 0; digit < digits; digit++) {
            next[digit] = place;
            place += counts[digit];
            counts[digit] = 0;
        }
        const bool last = shift + width >= bits;
        for (size_t i = 0; i < count; i++) {
            const uint64_t rest = (uint64_t)from[i] >> shift;
            to[next[rest & mask]++] = from[i];
            if (!last)
                counts[rest >> width & mask]++;
        }
        int64_t *const sorted = to;
        to = from;
        from = sorted;
    }
    if (from != values)
        memcpy(values, from, count * sizeof *values);
    return TSW_OK;
}

static size_t count_up_to(tsw_sorted run, int64_t limit) {
    const int64_t *base = run.values;
    for (size_t left = run.count; left > 1; left -= left / 2)
        base += base[left / 2 - 1] <= limit ? left / 2 : 0;
    return (size_t)(base - run.values) + (*base <= limit);
}

/* A cut with low <= cut < high. Durations span many powers of two, so a wide range is halved in its
 * exponent. */
static int64_t choose_cut(int64_t low, int64_t high) {
    const int low_bits = 64 - __builtin_clzll((uint64_t)low | 1);
    const int high_bits = 64 - __builtin_clzll((uint64_t)high);
    if (high_bits - low_bits > 2)
        return INT64_C(1) << (low_bits + high_bits) / 2;
    return low + (high - low) / 2;
}

int64_t tsw_select(const tsw_sorted *runs, size_t count, int64_t place, tsw_sorted *scratch) {
    tsw_sorted *const kept = scratch, *const lower = scratch + count;
    while (count > 1) {
        int64_t low = INT64_MAX, high = 0, total = 0;
        for (size_t i = 0; i < count; i++) {
            low = tsw_min(low, runs[i].values[0]);
            high = tsw_max(high, runs[i].values[runs[i].count - 1]);
            total += (int64_t)runs[i].count;
        }
        if (low == high || place == 0 || place == total - 1)
            return place == 0 ? low : high;

        const int64_t cut = choose_cut(low, high);
        int64_t below = 0;
        for (size_t i = 0; i < count; i++) {
            lower[i] = (tsw_sorted){runs[i].values, count_up_to(runs[i], cut)};
            below += (int64_t)lower[i].count;
        }
        /* Runs that empty are dropped, so many short runs cost little more than a few long ones. */
        const bool upper = place >= below;
        size_t left = 0;
        for (size_t i = 0; i < count; i++) {
            const size_t skip = lower[i].count;
            kept[left] =
                upper ? (tsw_sorted){runs[i].values + skip, runs[i].count - skip} : lower[i];
            left += kept[left].count > 0;
        }
        place -= upper ? below : 0;
        runs = kept;
        count = left;
    }
    return runs[0].values[place];
}

typedef struct {
    tsw_selection **open;
    int64_t *below; /* for each open selection and cut, the values up to the cut */
    int cuts;
} search;

static int64_t cut_at(const tsw_selection *selection, int cut, int cuts) {
    const tsw_wide width = selection->high - selection->low;
    return selection->low + (int64_t)(width * (cut + 1) / (cuts + 1));
}

static tsw_status count_below(void *context, size_t begin, size_t end) {
    const search *s = context;
    for (size_t i = begin; i < end; i++)
        for (int cut = 0; cut < s->cuts; cut++) {
            const tsw_selection *selection = s->open[i];
            const int64_t limit = cut_at(selection, cut, s->cuts);
            size_t below = 0;
            for (size_t run = 0; run < selection->count; run++)
                below += count_up_to(selection->runs[run], limit);
            s->below[i * (size_t)s->cuts + (size_t)cut] = (int64_t)below;
        }
    return TSW_OK;
}

static void narrow(tsw_selection *selection, const int64_t *below, int cuts) {
    int cut = 0;
    while (cut < cuts && below[cut] <= selection->place)
        cut++;
    const int64_t low = cut > 0 ? cut_at(selection, cut - 1, cuts) + 1 : selection->low;
    selection->high = cut < cuts ? cut_at(selection, cut, cuts) : selection->high;
    selection->low = low;
}

tsw_status tsw_select_across(tsw_comm *comm, tsw_selection *selections, size_t count) {
    /* Few selections take many cuts in few rounds; many take one, which sends the least. */
    enum { MOST_CUTS = 31, COUNTS_PER_ROUND = 1 << 17 };
    TSW_OWNED tsw_selection **open = tsw_alloc(count, sizeof(tsw_selection *));
    TSW_OWNED int64_t *below = tsw_alloc(count + COUNTS_PER_ROUND, sizeof *below);
    if (!open || !below)
        return TSW_E_MEMORY;
    for (;;) {
        size_t left = 0;
        for (size_t i = 0; i < count; i++)
            if (selections[i].low < selections[i].high)
                open[left++] = &selections[i];
        if (left == 0)
            return TSW_OK;
        search s = {open, below, (int)tsw_clamp((int64_t)(COUNTS_PER_ROUND / left), 1, MOST_CUTS)};
        TSW_TRY(tsw_parallel_ranges(left, 64, count_below, &s));
        TSW_TRY(tsw_comm_reduce(comm, TSW_REDUCE_SUM, below, left * (size_t)s.cuts));
        for (size_t i = 0; i < left; i++)
            narrow(open[i], below + i * (size_t)s.cuts, s.cuts);
    }
}
