/* Between the two halves of tsw_find_steps: repeats.c chooses the symbol that marks the step, and
 * cut.c cuts the sequence there. The stretch from one mark up to the next is a segment. */
#ifndef TSW_ENGINE_ANALYSIS_ITERATIONS_REPEATS_H
#define TSW_ENGINE_ANALYSIS_ITERATIONS_REPEATS_H

#include "engine/analysis/iterations/sequence.h"

/* A zeroed one has no marks. */
typedef struct {
    uint32_t symbol;
    bool given;              /* by --iteration: every mark begins an iteration */
    TSW_VEC(uint32_t) marks; /* places in the sequence */
    /* For each common symbol, which is in nearly every segment, how often; for the others 0. */
    uint32_t *usual;
    size_t common_symbols;
    bool uneven;     /* most segments differ in length, as those round a solver's own loop do */
    int64_t time_ns; /* of the segments, without the longest few */
} tsw_marking;

/* Leaves out the marks of start-up and shutdown, and finds where each iteration begins and ends. */
tsw_status tsw_cut_steps(const tsw_sequence *sequence, const tsw_marking *marking,
                         tsw_steps *steps);

#endif
