/* What a program issued, in order: the calls on one processor, or the launches of one task. Its
 * order is free of timing noise, so that is where repeats are looked for. */
#ifndef TSW_ENGINE_ANALYSIS_ITERATIONS_SEQUENCE_H
#define TSW_ENGINE_ANALYSIS_ITERATIONS_SEQUENCE_H

#include "io/model/model.h"
#include "kernels/base/map.h"
#include "kernels/base/memory.h"

/* What was issued. Symbols are numbered in order of first appearance. */
typedef struct {
    tsw_text name, line;
    bool application; /* otherwise it is a call to the runtime, such as MPI's */
} tsw_symbol;

typedef struct {
    uint32_t symbol;
    int64_t start_ns, stop_ns; /* of all the work that it led to */
} tsw_issued;

/* A zeroed one is empty. */
typedef struct {
    TSW_VEC(tsw_issued) items;
    TSW_VEC(tsw_symbol) symbols;
    tsw_numbering numbers;
    /* Launches run ahead of their work, which may overlap and end in any order. Calls do not. */
    bool deferred;
    bool cut_short; /* a log is cut, so the last iteration may be too */
} tsw_sequence;

static inline void tsw_sequence_release(tsw_sequence *sequence) {
    tsw_free(sequence->items.items);
    tsw_free(sequence->symbols.items);
    tsw_numbering_release(&sequence->numbers);
}

static inline tsw_status tsw_sequence_add(tsw_sequence *sequence, tsw_symbol symbol,
                                          int64_t start_ns, int64_t stop_ns) {
    uint32_t number;
    TSW_TRY(tsw_number(&sequence->numbers, (uint64_t)symbol.line << 32 | symbol.name, &number));
    if (number == sequence->symbols.count)
        TSW_TRY(TSW_PUSH(&sequence->symbols, symbol));
    return TSW_PUSH(&sequence->items, (tsw_issued){number, start_ns, stop_ns});
}

/* The iterations of a sequence. A zeroed one has none. */
typedef struct {
    TSW_VEC(int64_t) bounds_ns; /* one more than there are iterations */
    tsw_symbol first, last;     /* what begins each, and the last symbol that all of them hold */
} tsw_steps;

static inline void tsw_steps_release(tsw_steps *steps) {
    tsw_free(steps->bounds_ns.items);
    *steps = (tsw_steps){0};
}

static inline void tsw_steps_swap(tsw_steps *a, tsw_steps *b) {
    const tsw_steps kept = *a;
    *a = *b;
    *b = kept;
}

static inline int64_t tsw_steps_ns(const tsw_steps *steps) {
    const size_t count = steps->bounds_ns.count;
    return count ? steps->bounds_ns.items[count - 1] - steps->bounds_ns.items[0] : 0;
}

/* Two of anything may be chance, and have no median. */
enum { TSW_LEAST_ITERATIONS = 3 };

/* Finds the repeated step, if there is one. */
tsw_status tsw_find_steps(const tsw_sequence *sequence, tsw_steps *steps);
/* Begins an iteration at each item whose name or line matches `marker`. */
tsw_status tsw_find_marked_steps(const tsw_sequence *sequence, const tsw_strings *strings,
                                 const char *marker, tsw_steps *steps);
/* Whether the text is the marker, or fits it as a shell pattern. */
bool tsw_marker_matches(const char *marker, const char *text);

#endif
