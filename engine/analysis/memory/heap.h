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

/* Whether a sample has a tree that counts. Of an xtree's, only the two chosen ones hold bytes. */
static inline bool tsw_heap_counts_tree(const tsw_model *model, const tsw_heap_process *process,
                                        int64_t sample) {
    if (process->header.measure == TSW_MEASURE_XTREE)
        return sample == process->sites || sample == process->final_sites;
    return model->trace.heap_samples.detailed[sample];
}

/* In order of how well a frame answers "which code holds this memory?". */
typedef enum { TSW_FRAME_OF_ALLOCATOR, TSW_FRAME_OF_SYSTEM, TSW_FRAME_OF_PROGRAM } tsw_frame_origin;
tsw_frame_origin tsw_heap_frame_origin(const tsw_model *model, size_t frame);

/* Fills this rank's rows of memory_lines, sorted by their keys. */
tsw_status tsw_heap_owners(tsw_model *model, const tsw_heap_process *processes, size_t count);

/* Fills this rank's rows of heap_functions, heap_lines and heap_growth, sorted by their keys. */
tsw_status tsw_heap_totals(tsw_model *model, const tsw_heap_process *processes, size_t count);

#endif
