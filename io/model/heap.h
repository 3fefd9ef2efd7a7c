/* Helpers over the tables of io/model/tables_massif.h. */
#ifndef TSW_IO_MODEL_HEAP_H
#define TSW_IO_MODEL_HEAP_H

#include "io/model/model.h"

/* Whether a whole trace, whose ROW cells are in range or -1, keeps the promises of those tables.
 * The message has no file name: the caller adds it. */
tsw_status tsw_heap_check(const tsw_model *model);

/* The entries of one sample; none unless it is detailed. */
static inline tsw_rows tsw_heap_tree(const tsw_trace *trace, size_t sample) {
    return tsw_track_rows(trace->heap_entries.sample, trace->heap_entries.rows, sample);
}

/* This process's samples of one row of heap_inputs. */
static inline tsw_rows tsw_heap_samples_of(const tsw_trace *trace, size_t input) {
    return tsw_track_rows(trace->heap_samples.input, trace->heap_samples.rows, input);
}

#endif
