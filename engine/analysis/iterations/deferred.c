/* An iteration ends when its last work does. But where a part of the step does not depend on the
 * iteration before, the runtime may run that part far ahead, and the rest then queues behind it. By
 * their ends, the early iterations would have all the time and the late ones next to none. Such a
 * loop is cut by its progress instead. */
#include "engine/analysis/iterations/deferred.h"

#include "engine/analysis/iterations/median.h"
#include "kernels/base/numbers.h"
#include "kernels/base/sort.h"

#include <string.h>

/* Progress is the worse measure where work runs ahead on processors of its own, since that holds
 * nothing up. So it is taken only if it makes the short iterations this many times as long. */
enum { CLEARLY_LONGER = 2 };

static size_t end_of(const tsw_issued_steps *steps, size_t k) {
    return k + 1 < steps->count ? steps->starts[k + 1] : steps->end;
}

/* No iteration ends earlier than the one before. */
static void bound_by_ends(const tsw_issued_steps *steps, int64_t *bounds_ns) {
    const tsw_issued *items = steps->sequence->items.items;
    int64_t reached_ns = INT64_MIN;
    bounds_ns[0] = INT64_MAX;
    for (size_t k = 0; k < steps->count; k++) {
        for (size_t i = steps->starts[k]; i < end_of(steps, k); i++) {
            reached_ns = tsw_max(reached_ns, items[i].stop_ns);
            if (k == 0)
                bounds_ns[0] = tsw_min(bounds_ns[0], items[i].start_ns);
        }
        bounds_ns[k + 1] = reached_ns;
    }
}

/* A launch weighs what its like take on average, so that a stall is no progress. */
static tsw_status weigh_symbols(const tsw_issued_steps *steps, int64_t *weights) {
    const tsw_sequence *sequence = steps->sequence;
    TSW_OWNED int64_t *launches = tsw_alloc(sequence->symbols.count, sizeof *launches);
    if (!launches)
        return TSW_E_MEMORY;
    for (size_t i = steps->starts[0]; i < steps->end; i++) {
        const tsw_issued item = sequence->items.items[i];
        weights[item.symbol] = tsw_add(weights[item.symbol], item.stop_ns - item.start_ns);
        launches[item.symbol]++;
    }
    for (size_t symbol = 0; symbol < sequence->symbols.count; symbol++)
        weights[symbol] = tsw_max(weights[symbol] / tsw_max(launches[symbol], 1), 1);
    return TSW_OK;
}

/* An iteration ends when as much of the loop's work is done as it and those before it hold. If the
 * iterations do not overlap, that is when its last work ends. */
static tsw_status bound_by_progress(const tsw_issued_steps *steps, int64_t *bounds_ns) {
    const tsw_issued *items = steps->sequence->items.items;
    const size_t first = steps->starts[0], count = steps->end - first;
    TSW_OWNED int64_t *weights = tsw_alloc(steps->sequence->symbols.count, sizeof *weights);
    TSW_OWNED int64_t *stops_ns = tsw_alloc(count, sizeof *stops_ns);
    TSW_OWNED uint32_t *symbols = tsw_alloc(count, sizeof *symbols);
    if (!weights || !stops_ns || !symbols)
        return TSW_E_MEMORY;
    TSW_TRY(weigh_symbols(steps, weights));
    bounds_ns[0] = INT64_MAX;
    for (size_t i = 0; i < count; i++) {
        bounds_ns[0] = tsw_min(bounds_ns[0], items[first + i].start_ns);
        stops_ns[i] = items[first + i].stop_ns;
        symbols[i] = items[first + i].symbol;
    }
    TSW_TRY(tsw_sort_pairs(stops_ns, symbols, count));
    tsw_wide undone = 0;
    for (size_t k = 0, ended = 0; k < steps->count; k++) {
        for (size_t i = steps->starts[k]; i < end_of(steps, k); i++)
            undone += weights[items[i].symbol];
        while (undone > 0)
            undone -= weights[symbols[ended++]];
        bounds_ns[k + 1] = stops_ns[ended - 1];
    }
    return TSW_OK;
}

/* The lower quartile of the iterations' times. Unlike their spread, stalls leave it alone. */
static int64_t short_iteration_ns(const int64_t *bounds_ns, size_t count, int64_t *scratch) {
    for (size_t k = 0; k < count; k++)
        scratch[k] = bounds_ns[k + 1] - bounds_ns[k];
    return tsw_nth_value(scratch, count, count / 4);
}

tsw_status tsw_bound_deferred_steps(const tsw_issued_steps *steps, int64_t *bounds_ns) {
    const size_t count = steps->count;
    TSW_OWNED int64_t *by_progress_ns = tsw_alloc(count + 1, sizeof *by_progress_ns);
    TSW_OWNED int64_t *scratch = tsw_alloc(count, sizeof *scratch);
    if (!by_progress_ns || !scratch)
        return TSW_E_MEMORY;
    bound_by_ends(steps, bounds_ns);
    TSW_TRY(bound_by_progress(steps, by_progress_ns));
    if (short_iteration_ns(by_progress_ns, count, scratch) / CLEARLY_LONGER >
        short_iteration_ns(bounds_ns, count, scratch))
        memcpy(bounds_ns, by_progress_ns, (count + 1) * sizeof *bounds_ns);
    return TSW_OK;
}
