/* The parts of tsw_summarise_heap. */
#ifndef TSW_ENGINE_ANALYSIS_MEMORY_HEAP_H
#define TSW_ENGINE_ANALYSIS_MEMORY_HEAP_H

#include "io/model/heap.h"
#include "io/model/job.h"

/* Drops the inputs and snapshots that --nodes and the trims leave out. */
tsw_status tsw_heap_trim(tsw_job *job);

/* Folds the functions that --alloc-fn names into their callers, in every tree. */
tsw_status tsw_heap_fold(tsw_job *job);

/* One input that this rank holds snapshots of. Each choice is a row of heap_samples, or -1. */
typedef struct {
    tsw_heap_inputs_row header;
    tsw_rows samples;
    int64_t peak;
    int64_t largest;
    int64_t sites;
    int64_t final;
    int64_t final_sites;
} tsw_heap_process;

/* Fills this rank's rows of heap_functions, heap_lines and heap_growth, sorted by their keys. */
tsw_status tsw_heap_totals(tsw_model *model, const tsw_heap_process *processes, size_t count);

#endif
