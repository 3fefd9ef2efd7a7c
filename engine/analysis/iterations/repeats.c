/* Chooses the symbol that marks a step.
 *
 * Each repeated symbol is tried as a mark. It is a good one if its segments are alike: mostly made
 * of symbols that nearly all of them hold. Of good marks that lie within each other the most
 * frequent wins, so that a norm in every fifth step is a rarer step and not the iteration. Of loops
 * that follow each other, the longest wins. */
#include "engine/analysis/iterations/repeats.h"

#include "engine/analysis/iterations/median.h"
#include "kernels/base/numbers.h"
#include "kernels/base/sort.h"

#include <fnmatch.h>
#include <string.h>

/* These bound the search, so that it costs a few passes over the sequence. */
enum { MOST_SYMBOLS_TRIED = 64, MOST_STRIDE = 8, SAMPLED_SEGMENTS = 64, SAMPLED_ITEMS = 1 << 14 };
/* A stride takes every nth occurrence as a mark; this one takes the first of each run of them. */
enum { FIRST_OF_RUN = 0 };

typedef struct {
    const tsw_sequence *sequence;
    uint32_t *places;      /* of each symbol's occurrences, symbol by symbol */
    uint32_t *first_place; /* where each symbol's begin in `places`, and then their end */
    tsw_marking good[MOST_SYMBOLS_TRIED];
    size_t good_count;
} search;

static void tsw_marking_release(tsw_marking *marking) {
    tsw_free(marking->marks.items);
    tsw_free(marking->usual);
    *marking = (tsw_marking){0};
}

static void search_release(search *s) {
    tsw_free(s->places);
    tsw_free(s->first_place);
    for (size_t i = 0; i < MOST_SYMBOLS_TRIED; i++)
        tsw_marking_release(&s->good[i]);
}

static uint32_t occurrences(const search *s, uint32_t symbol) {
    return s->first_place[symbol + 1] - s->first_place[symbol];
}

static tsw_status index_symbols(search *s) {
    const tsw_sequence *sequence = s->sequence;
    s->places = tsw_realloc(NULL, sequence->items.count, sizeof *s->places);
    s->first_place = tsw_alloc(sequence->symbols.count + 2, sizeof *s->first_place);
    if (!s->places || !s->first_place)
        return TSW_E_MEMORY;
    /* A counting sort. Filling moves each start up by one symbol, into its place. */
    uint32_t *next = s->first_place + 1;
    for (size_t i = 0; i < sequence->items.count; i++)
        next[sequence->items.items[i].symbol + 1]++;
    for (size_t symbol = 0; symbol < sequence->symbols.count; symbol++)
        next[symbol + 1] += next[symbol];
    for (uint32_t i = 0; i < sequence->items.count; i++)
        s->places[next[sequence->items.items[i].symbol]++] = i;
    return TSW_OK;
}

typedef struct {
    size_t begin, end;
} segment_range;

/* The first and the last may reach into start-up and shutdown, so they go if others remain. */
static segment_range inner_segments(const tsw_marking *marking) {
    const size_t segments = marking->marks.count - 1;
    if (segments < 2 + TSW_LEAST_ITERATIONS)
        return (segment_range){0, segments};
    return (segment_range){1, segments - 1};
}

/* Fills in the common symbols from segments in the middle, and says whether they are alike. */
static tsw_status compare_segments(const tsw_sequence *sequence, tsw_marking *marking,
                                   bool *alike) {
    TSW_OWNED struct {
        uint32_t items, segments, last_segment_plus_one;
    } *seen = tsw_alloc(sequence->symbols.count, sizeof *seen);
    marking->usual = tsw_alloc(sequence->symbols.count, sizeof *marking->usual);
    if (!seen || !marking->usual)
        return TSW_E_MEMORY;
    segment_range range = inner_segments(marking);
    if (range.end - range.begin > SAMPLED_SEGMENTS)
        range.begin = (range.end - SAMPLED_SEGMENTS) / 2 + 1;
    int64_t lengths[SAMPLED_SEGMENTS];
    uint32_t count = 0;
    uint64_t all_items = 0, common_items = 0;
    for (const uint32_t *mark = marking->marks.items + range.begin;
         count < SAMPLED_SEGMENTS && range.begin + count < range.end; mark++) {
        if (all_items > SAMPLED_ITEMS && count > TSW_LEAST_ITERATIONS)
            break;
        lengths[count++] = mark[1] - mark[0];
        all_items += mark[1] - mark[0];
        for (uint32_t i = mark[0]; i < mark[1]; i++) {
            const uint32_t symbol = sequence->items.items[i].symbol;
            seen[symbol].items++;
            seen[symbol].segments += seen[symbol].last_segment_plus_one != count;
            seen[symbol].last_segment_plus_one = count;
        }
    }
    for (size_t symbol = 0; symbol < sequence->symbols.count; symbol++) {
        const uint32_t segments = seen[symbol].segments;
        /* Nine in ten: a step may skip some work now and then. */
        if (segments == 0 || 10 * segments < 9 * count)
            continue;
        marking->usual[symbol] = (seen[symbol].items + segments / 2) / segments;
        marking->common_symbols++;
        common_items += seen[symbol].items;
    }
    const int64_t usual_length = tsw_median(lengths, count);
    uint32_t of_usual_length = 0;
    for (uint32_t i = 0; i < count; i++)
        of_usual_length += lengths[i] == usual_length;
    marking->uneven = 2 * of_usual_length <= count;
    /* In send, send, reduce the two sends are two thirds of the items, and neither is a step. */
    *alike = 3 * common_items > 2 * all_items;
    return TSW_OK;
}

/* Fills in the time, and says whether it is spread over the segments. Posting a message to each
 * neighbour repeats too, but then all the time lies in the few segments that hold the rest of the
 * step. */
static tsw_status time_segments(const tsw_sequence *sequence, tsw_marking *marking, bool *spread) {
    enum {
        MOST_STALLS = 2, /* as many as may happen to a run by chance */
        MOST_SKEW = 8    /* checkpoints may take several times as long as the steps between them */
    };
    const segment_range range = inner_segments(marking);
    size_t count = range.end - range.begin;
    TSW_OWNED int64_t *times = tsw_realloc(NULL, count, sizeof *times);
    if (!times)
        return TSW_E_MEMORY;
    const uint32_t *mark = marking->marks.items + range.begin;
    int64_t reached_ns = sequence->items.items[mark[0]].start_ns;
    for (size_t i = 0; i < count; i++) {
        times[i] = tsw_max(sequence->items.items[mark[i + 1]].start_ns - reached_ns, 0);
        reached_ns += times[i];
    }
    const size_t stalls = (size_t)tsw_min(MOST_STALLS, (int64_t)count / 4);
    (void)tsw_nth_value(times, count, count - stalls - 1);
    count -= stalls;
    for (size_t i = 0; i < count; i++)
        marking->time_ns += times[i];
    const int64_t lower_quartile_ns = tsw_nth_value(times, count, count / 4);
    *spread = lower_quartile_ns >= marking->time_ns / tsw_max((int64_t)count, 1) / MOST_SKEW;
    return TSW_OK;
}

static tsw_status place_marks(const search *s, uint32_t symbol, uint32_t stride,
                              tsw_marking *marking) {
    const uint32_t *places = s->places + s->first_place[symbol];
    tsw_marking_release(marking);
    marking->symbol = symbol;
    for (uint32_t i = 0; i < occurrences(s, symbol); i += stride == FIRST_OF_RUN ? 1 : stride)
        if (stride != FIRST_OF_RUN || i == 0 || places[i - 1] + 1 != places[i])
            TSW_TRY(TSW_PUSH(&marking->marks, places[i]));
    return TSW_OK;
}

/* A symbol may occur several times in a step, so its strides are tried in turn. */
static tsw_status try_symbol(search *s, uint32_t symbol, bool timed) {
    static const uint32_t strides[MOST_STRIDE + 1] = {1, FIRST_OF_RUN, 2, 3, 4, 5, 6, 7, 8};
    tsw_marking *marking = &s->good[s->good_count];
    for (size_t i = 0; i < TSW_COUNT(strides); i++) {
        TSW_TRY(place_marks(s, symbol, strides[i], marking));
        bool alike = false, spread = false;
        if (marking->marks.count >= TSW_LEAST_ITERATIONS)
            TSW_TRY(compare_segments(s->sequence, marking, &alike));
        if (alike)
            TSW_TRY(time_segments(s->sequence, marking, &spread));
        if (alike && (spread || !timed)) {
            s->good_count++;
            break;
        }
    }
    return TSW_OK;
}

static int more_occurrences(const void *context, uint32_t a, uint32_t b) {
    return TSW_ORDER(occurrences(context, b), occurrences(context, a));
}

/* Symbols that occur equally often in one stretch would all find one loop, so the first stands for
 * them. */
static tsw_status try_symbols(search *s, bool timed) {
    const size_t count = s->sequence->symbols.count;
    TSW_OWNED uint32_t *order = tsw_alloc(count, sizeof *order);
    if (!order)
        return TSW_E_MEMORY;
    for (uint32_t symbol = 0; symbol < count; symbol++)
        order[symbol] = symbol;
    TSW_TRY(tsw_sort_order(order, count, more_occurrences, s));
    uint32_t last_tried = 0;
    for (size_t i = 0, attempts = 0; i < count && attempts < MOST_SYMBOLS_TRIED; i++) {
        const uint32_t symbol = order[i];
        if (occurrences(s, symbol) < TSW_LEAST_ITERATIONS)
            break;
        if (attempts > 0 && occurrences(s, symbol) == occurrences(s, last_tried) &&
            s->places[s->first_place[symbol]] < s->places[s->first_place[last_tried + 1] - 1])
            continue;
        TSW_TRY(try_symbol(s, symbol, timed));
        last_tried = symbol;
        attempts++;
    }
    return TSW_OK;
}

/* Whether segments that each hold several of the inner ones are the iterations. */
static bool outer_is_step(const tsw_sequence *sequence, const tsw_marking *outer,
                          const tsw_marking *inner) {
    /* A rarer step comes at fixed intervals. A time step has work of its own round an inner loop,
     * which runs until it converges. */
    if (outer->uneven && outer->common_symbols >= inner->common_symbols + 2)
        return true;
    if (inner->common_symbols > 1)
        return false;
    /* Samples find one function many times in a row, and then another. */
    for (size_t symbol = 0; symbol < sequence->symbols.count; symbol++)
        if (symbol != inner->symbol && outer->usual[symbol] >= TSW_LEAST_ITERATIONS &&
            sequence->symbols.items[symbol].application)
            return true;
    /* One line of array code launches the same operation a few times in a row. */
    const size_t inner_per_outer = inner->marks.count / outer->marks.count;
    return sequence->deferred && outer->marks.count > inner_per_outer;
}

/* Of two cuts of one loop into as many iterations, that by the rarer symbol has no stray marks in
 * start-up or shutdown. In a cut log, though, the symbols early in the step are the more frequent.
 */
static bool cuts_better(const tsw_sequence *sequence, const tsw_steps *by_rarer,
                        const tsw_steps *steps) {
    if (by_rarer->bounds_ns.count != steps->bounds_ns.count)
        return by_rarer->bounds_ns.count > steps->bounds_ns.count;
    return !sequence->cut_short;
}

static int more_marks(const void *context, uint32_t a, uint32_t b) {
    const tsw_marking *good = context;
    return TSW_ORDER(good[b].marks.count, good[a].marks.count);
}

static tsw_status choose_marking(const search *s, tsw_steps *steps) {
    uint32_t order[MOST_SYMBOLS_TRIED];
    for (uint32_t i = 0; i < s->good_count; i++)
        order[i] = i;
    TSW_TRY(tsw_sort_order(order, s->good_count, more_marks, s->good));
    const tsw_marking *best = NULL;
    for (size_t i = 0; i < s->good_count; i++) {
        const tsw_marking *other = &s->good[order[i]];
        const bool holds_best = best && other->usual[best->symbol] > 0;
        /* A few more marks than the other has are calls in start-up or in a rarer step. */
        const bool same_loop = holds_best && 4 * other->marks.count >= 3 * best->marks.count;
        if (holds_best && !same_loop && !outer_is_step(s->sequence, other, best))
            continue;
        if (best && !holds_best && other->time_ns <= best->time_ns)
            continue;
        TSW_SCOPED(tsw_steps) found = {0};
        TSW_TRY(tsw_cut_steps(s->sequence, other, &found));
        if (found.bounds_ns.count <= TSW_LEAST_ITERATIONS ||
            (same_loop && !cuts_better(s->sequence, &found, steps)))
            continue;
        tsw_steps_swap(steps, &found);
        best = other;
    }
    return TSW_OK;
}

tsw_status tsw_find_steps(const tsw_sequence *sequence, tsw_steps *steps) {
    TSW_SCOPED(search) s = {sequence};
    TSW_TRY(index_symbols(&s));
    /* The times of deferred work are too uneven to go by. */
    TSW_TRY(try_symbols(&s, !sequence->deferred));
    if (s.good_count == 0 && !sequence->deferred)
        TSW_TRY(try_symbols(&s, false));
    return choose_marking(&s, steps);
}

bool tsw_marker_matches(const char *marker, const char *text) {
    return *text && (strcmp(marker, text) == 0 || fnmatch(marker, text, 0) == 0);
}

typedef enum { UNMARKED, BY_NAME, BY_LINE } marker_match;

/* A line may launch several operations, of which the first begins the iteration. */
static tsw_status place_given_marks(const tsw_sequence *sequence, const uint8_t *matches,
                                    bool whole_lines, tsw_marking *marking) {
    const tsw_issued *items = sequence->items.items;
    marking->marks.count = 0;
    for (uint32_t i = 0; i < sequence->items.count; i++) {
        const bool follows = i > 0 && matches[items[i - 1].symbol] == BY_LINE;
        if (matches[items[i].symbol] != UNMARKED && !(whole_lines && follows))
            TSW_TRY(TSW_PUSH(&marking->marks, i));
    }
    return TSW_OK;
}

tsw_status tsw_find_marked_steps(const tsw_sequence *sequence, const tsw_strings *strings,
                                 const char *marker, tsw_steps *steps) {
    TSW_OWNED uint8_t *matches = tsw_alloc(sequence->symbols.count, sizeof *matches);
    if (!matches)
        return TSW_E_MEMORY;
    for (size_t i = 0; i < sequence->symbols.count; i++) {
        const tsw_symbol *symbol = &sequence->symbols.items[i];
        const char *line = tsw_string(strings, symbol->line), *folder_end = strrchr(line, '/');
        if (tsw_marker_matches(marker, tsw_string(strings, symbol->name)))
            matches[i] = BY_NAME;
        else if (tsw_marker_matches(marker, line) ||
                 (folder_end && tsw_marker_matches(marker, folder_end + 1)))
            matches[i] = BY_LINE;
    }
    TSW_SCOPED(tsw_marking) marking = {.given = true};
    TSW_TRY(place_given_marks(sequence, matches, true, &marking));
    if (marking.marks.count == 1) /* the line is the whole of the loop */
        TSW_TRY(place_given_marks(sequence, matches, false, &marking));
    if (marking.marks.count == 0)
        return TSW_OK;
    bool alike;
    TSW_TRY(compare_segments(sequence, &marking, &alike));
    return tsw_cut_steps(sequence, &marking, steps);
}
