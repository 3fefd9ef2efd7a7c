/* Cuts a sequence into iterations at its marks.
 *
 * The mark need not come first in an iteration. What follows the last mark is an iteration's tail;
 * what the tail lacks of a whole step, and precedes the first mark, is its head. */
#include "engine/analysis/iterations/deferred.h"
#include "engine/analysis/iterations/median.h"
#include "engine/analysis/iterations/repeats.h"
#include "kernels/base/numbers.h"

typedef struct {
    uint32_t most;    /* in one segment; 0 if it is not part of the loop */
    uint32_t in_tail; /* of the last iteration */
    uint32_t in_head; /* the most that a head may hold */
    uint32_t count;   /* in the stretch being looked at; 0 between looks */
} symbol_use;

typedef struct {
    const tsw_sequence *sequence;
    const tsw_marking *marking;
    symbol_use *uses;
    TSW_VEC(uint32_t) starts; /* of the iterations; until heads are added, their marks */
    size_t end;               /* of the last iteration */
} cutter;

static void cutter_release(cutter *c) {
    tsw_free(c->uses);
    tsw_free(c->starts.items);
}

static uint32_t symbol_at(const cutter *c, size_t place) {
    return c->sequence->items.items[place].symbol;
}

static void clear_counts(cutter *c, size_t begin, size_t end) {
    for (size_t i = begin; i < end; i++)
        c->uses[symbol_at(c, i)].count = 0;
}

/* How many of the common symbols a stretch holds. If it is `in_loop`, its symbols are the loop's.
 */
static size_t count_common(cutter *c, size_t begin, size_t end, bool in_loop) {
    size_t common = 0;
    for (size_t i = begin; i < end; i++) {
        const uint32_t symbol = symbol_at(c, i);
        symbol_use *use = &c->uses[symbol];
        common += use->count++ == 0 && c->marking->usual[symbol] > 0;
        if (in_loop && use->count > use->most)
            use->most = use->count;
    }
    clear_counts(c, begin, end);
    return common;
}

static bool is_whole(cutter *c, size_t segment) {
    const uint32_t *marks = c->marking->marks.items;
    return c->marking->given ||
           count_common(c, marks[segment], marks[segment + 1], false) == c->marking->common_symbols;
}

/* Keeps the marks from the first whole segment to the end of the last. One between them whose
 * segment lacks most of a step is a call in a rarer step. */
static tsw_status keep_marks(cutter *c, size_t *last_mark) {
    const tsw_marking *marking = c->marking;
    const uint32_t *marks = marking->marks.items;
    size_t first = 0, last = marking->marks.count - 1;
    while (first < last && !is_whole(c, first))
        first++;
    while (first < last && !is_whole(c, last - 1))
        last--;
    TSW_TRY(TSW_RESERVE(&c->starts, marking->marks.count));
    for (size_t i = first; i < last; i++) {
        /* The last segment may reach into shutdown. */
        const bool in_loop = i + 1 < last || marking->given || i == first;
        const size_t common = count_common(c, marks[i], marks[i + 1], in_loop);
        if (marking->given || 2 * common > marking->common_symbols)
            c->starts.items[c->starts.count++] = marks[i];
    }
    c->starts.items[c->starts.count++] = marks[last];
    *last_mark = last;
    return TSW_OK;
}

/* The tail ends where the loop's symbols do, or where one comes more often than in any step. If
 * `lenient`, it goes on past other symbols to those of the step that it still lacks. */
static void find_tail(cutter *c, bool lenient) {
    const size_t mark = c->starts.items[c->starts.count - 1];
    for (size_t symbol = 0; symbol < c->sequence->symbols.count; symbol++)
        c->uses[symbol].in_tail = 0;
    bool left_loop = false;
    c->end = mark + 1;
    for (size_t i = mark; i < c->sequence->items.count; i++) {
        const uint32_t symbol = symbol_at(c, i);
        symbol_use *use = &c->uses[symbol];
        const bool still_due = c->marking->usual[symbol] > 0 && use->in_tail == 0;
        left_loop |= use->most == 0;
        if (use->most == 0 && lenient)
            continue;
        if (!still_due && (left_loop || use->in_tail >= use->most))
            break;
        use->in_tail++;
        c->end = i + 1;
    }
}

/* Where the head before a mark begins; it begins no earlier than `limit`. */
static uint32_t find_head(cutter *c, uint32_t mark, uint32_t limit) {
    uint32_t start = mark;
    for (; start > limit; start--) {
        symbol_use *use = &c->uses[symbol_at(c, start - 1)];
        if (use->count >= use->in_head)
            break;
        use->count++;
    }
    clear_counts(c, start, mark);
    return start;
}

/* Sets what a head may hold, and says whether the first head and the tail make a whole step. */
static bool fit_heads(cutter *c) {
    const uint32_t *usual = c->marking->usual;
    const size_t symbols = c->sequence->symbols.count;
    for (size_t symbol = 0; symbol < symbols; symbol++) {
        symbol_use *use = &c->uses[symbol];
        use->in_head = usual[symbol] > use->in_tail ? usual[symbol] - use->in_tail : 0;
        if (usual[symbol] > 0 && use->in_tail == 0) /* it may be an inner loop of any length */
            use->in_head = use->most;
    }
    const uint32_t mark = c->starts.items[0], start = find_head(c, mark, 0);
    for (uint32_t i = start; i < mark; i++)
        c->uses[symbol_at(c, i)].count++;
    bool whole = true;
    for (size_t symbol = 0; symbol < symbols; symbol++) {
        symbol_use *use = &c->uses[symbol];
        whole &= usual[symbol] == 0 || use->in_tail > 0 || use->count > 0;
        if (use->count == 0)
            use->in_head = 0;
        use->count = 0;
    }
    return whole;
}

/* Application work that goes on repeating, after other work of the step has ended, is still the
 * loop. One further call of it is shutdown. */
static bool keep_last_marks(cutter *c, size_t last_mark) {
    const tsw_marking *marking = c->marking;
    if (!c->sequence->symbols.items[marking->symbol].application)
        return false;
    const size_t kept = c->starts.count;
    size_t place = marking->marks.items[last_mark];
    for (size_t i = last_mark + 1; i < marking->marks.count; i++) {
        while (place < marking->marks.items[i] && c->uses[symbol_at(c, place)].most > 0)
            place++;
        if (place < marking->marks.items[i])
            break;
        c->starts.items[c->starts.count++] = marking->marks.items[i];
    }
    return c->starts.count > kept;
}

static void add_heads(cutter *c, size_t last_mark) {
    bool whole = fit_heads(c);
    if (!whole) { /* the last iteration may hold work that no other does */
        find_tail(c, true);
        whole = fit_heads(c);
    }
    if (!whole) {
        if (!keep_last_marks(c, last_mark) && c->starts.count > 1)
            c->starts.count--;
        find_tail(c, false);
        return;
    }
    for (size_t i = c->starts.count; i-- > 0;)
        c->starts.items[i] = find_head(c, c->starts.items[i], i ? c->starts.items[i - 1] + 1 : 0);
}

static int64_t gap_before(const cutter *c, size_t place) {
    const tsw_issued *items = c->sequence->items.items;
    if (place == 0 || place == c->sequence->items.count)
        return 0;
    return tsw_max(items[place].start_ns - items[place - 1].stop_ns, 0);
}

/* Calls: with only MPI's recorded, the step's computation is the gap between two iterations' calls.
 * It opens the iteration if such a gap precedes the first, and otherwise closes it. */
static void bound_by_calls(const cutter *c, int64_t *bounds_ns) {
    const tsw_issued *items = c->sequence->items.items;
    const uint32_t *starts = c->starts.items;
    const size_t count = c->starts.count;
    for (size_t k = 1; k < count; k++)
        bounds_ns[k] = gap_before(c, starts[k]);
    const int64_t usual_gap_ns = tsw_median(bounds_ns + 1, count - 1);
    const bool gap_opens = !c->marking->given && 2 * gap_before(c, starts[0]) >= usual_gap_ns &&
                           !c->sequence->symbols.items[symbol_at(c, starts[0])].application;
    for (size_t k = 0; k < count; k++)
        bounds_ns[k] = items[starts[k]].start_ns - (gap_opens ? gap_before(c, starts[k]) : 0);
    bounds_ns[0] = tsw_max(bounds_ns[0], items[starts[0]].start_ns - usual_gap_ns);
    bounds_ns[count] = items[c->end - 1].stop_ns;
    if (!gap_opens)
        bounds_ns[count] += tsw_min(usual_gap_ns, gap_before(c, c->end));
    for (size_t k = 1; k <= count; k++) /* calls on a GPU's stream may overlap */
        bounds_ns[k] = tsw_max(bounds_ns[k], bounds_ns[k - 1]);
}

/* The shards of a task, or one task for each node, are launched in a row but run side by side. */
static bool run_side_by_side(const cutter *c, const int64_t *bounds_ns) {
    for (size_t i = c->starts.items[c->starts.count - 1]; i < c->end; i++)
        if (c->sequence->items.items[i].start_ns >= bounds_ns[1])
            return false;
    return !c->marking->given;
}

static tsw_symbol last_common_symbol(const cutter *c) {
    size_t place = c->end - 1;
    while (place > c->starts.items[c->starts.count - 1] && !c->marking->usual[symbol_at(c, place)])
        place--;
    return c->sequence->symbols.items[symbol_at(c, place)];
}

tsw_status tsw_cut_steps(const tsw_sequence *sequence, const tsw_marking *marking,
                         tsw_steps *steps) {
    TSW_SCOPED(cutter) c = {sequence, marking, tsw_alloc(sequence->symbols.count, sizeof *c.uses)};
    if (!c.uses)
        return TSW_E_MEMORY;
    size_t last_mark;
    TSW_TRY(keep_marks(&c, &last_mark));
    find_tail(&c, marking->given);
    if (!marking->given)
        add_heads(&c, last_mark);
    TSW_TRY(TSW_RESERVE(&steps->bounds_ns, c.starts.count + 1));
    steps->bounds_ns.count = c.starts.count + 1;
    steps->first = sequence->symbols.items[symbol_at(&c, c.starts.items[0])];
    steps->last = last_common_symbol(&c);
    if (!sequence->deferred) {
        bound_by_calls(&c, steps->bounds_ns.items);
        return TSW_OK;
    }
    TSW_TRY(tsw_bound_deferred_steps(
        &(tsw_issued_steps){sequence, c.starts.items, c.starts.count, c.end},
        steps->bounds_ns.items));
    if (run_side_by_side(&c, steps->bounds_ns.items))
        tsw_steps_release(steps);
    return TSW_OK;
}
