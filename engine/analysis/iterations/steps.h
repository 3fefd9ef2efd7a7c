/* The parts of tsw_describe_iterations, in the order in which it runs them. */
#ifndef TSW_ENGINE_ANALYSIS_ITERATIONS_STEPS_H
#define TSW_ENGINE_ANALYSIS_ITERATIONS_STEPS_H

#include "engine/analysis/iterations/iterations.h"
#include "engine/analysis/iterations/sequence.h"
#include "engine/link/lines.h"
#include "kernels/base/numbers.h"

/* Sequences looked at before the search gives up. The first nearly always holds the loop. */
enum { TSW_SEQUENCES_TRIED = 4 };

/* Both are collective, and leave the steps on one rank. */
tsw_status tsw_steps_of_launches(tsw_job *job, const tsw_lines *lines, tsw_steps *steps);
tsw_status tsw_steps_of_calls(tsw_job *job, tsw_steps *steps);

/* Collective. Moves the end of each iteration to when the last processor ended it. `track` is the
 * one on which the steps were found. */
tsw_status tsw_wait_for_peers(tsw_job *job, size_t track, tsw_steps *steps);

/* Finds the steps of a sequence, by --iteration if that was given. */
static inline tsw_status tsw_steps_of_sequence(const tsw_job *job, tsw_sequence *sequence,
                                               tsw_steps *steps) {
    const char *marker = job->settings->iteration;
    const tsw_nodes *nodes = &job->model->trace.nodes;
    for (size_t i = 0; i < nodes->rows; i++)
        sequence->cut_short |= !nodes->complete[i];
    if (marker)
        return tsw_find_marked_steps(sequence, job->model->strings, marker, steps);
    return tsw_find_steps(sequence, steps);
}

/* Whether a later sequence's loop replaces the one found so far. Equal runs should choose alike, so
 * a little longer is not enough. */
static inline bool tsw_loop_is_better(int64_t loop_ns, int64_t best_ns) {
    return loop_ns / 2 > best_ns || (best_ns == 0 && loop_ns > 0);
}

/* Fills in the loop's figures, and marks the outliers and the periodic iterations by their times.
 */
tsw_status tsw_judge_iterations(tsw_loop *loop, tsw_iterations *iterations);

/* What a row of work_sums is summed over. */
typedef enum { TSW_OVER_PHASE, TSW_OVER_SAMPLE, TSW_OVER_ITERATION } tsw_sum_scope;

// clang-format off
#define TSW_WORK_SUMS(C)                                                                       \
    C(U8, scope, KEY, "", "A tsw_sum_scope")                                                   \
    C(ENUM, category, KEY, "", "Sort of work", TSW_LABELS(tsw_category_labels))                \
    C(TEXT, name, KEY, "", "The work")                                                         \
    C(TEXT, line, KEY, "", "As in phase_work")                                                 \
    C(I32, node, KEY, "", "Node; -1 in a sample, which is over all of them")                   \
    C(I32, index, KEY, "", "The phase, the sample or the iteration")                           \
    C(U8, role, MAX, "", "Whose time it is")                                                   \
    C(I64, calls, SUM, "", "As in phase_work")                                                 \
    C(I64, time_ns, SUM, "ns", "Their own time")                                               \
    C(I64, critical_ns, SUM, "ns", "Time on the critical path")
TSW_DECLARE_TABLE(work_sums, TSW_WORK_SUMS)
// clang-format on

/* Sets `examined` for the long iterations whose work is worth looking at. */
tsw_status tsw_choose_examined(const tsw_iterations *iterations, bool *examined);
/* Collective. Leaves the sums on rank 0: over each phase, sample and examined iteration. */
tsw_status tsw_sum_work(tsw_job *job, const tsw_lines *lines, const bool *examined,
                        tsw_work_sums *sums);
/* Fills phase_work and iteration_work. */
tsw_status tsw_store_work(tsw_model *model, const tsw_work_sums *sums);
/* Names the work that made each examined iteration long. An outlier that proves to be a rarer step
 * is one no longer. */
tsw_status tsw_name_slow_work(tsw_results *results, const tsw_work_sums *sums,
                              bool *outliers_changed);

/* Whether two rows have one scope, and sum one kind of work at one line. */
static inline bool tsw_same_work(const tsw_work_sums *sums, size_t a, size_t b) {
    return sums->scope[a] == sums->scope[b] && sums->category[a] == sums->category[b] &&
           sums->name[a] == sums->name[b] && sums->line[a] == sums->line[b];
}

#endif
