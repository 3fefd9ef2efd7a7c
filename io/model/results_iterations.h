/* A run's start-up, iterations and shutdown, and the work in each. docs/iterations.md explains
 * them. */
#ifndef TSW_IO_MODEL_RESULTS_ITERATIONS_H
#define TSW_IO_MODEL_RESULTS_ITERATIONS_H

#include "io/model/labels.h"

// clang-format off
#define TSW_RUN_PHASES(L)                                                                      \
    L(TSW_PHASE_START_UP, "start_up") L(TSW_PHASE_LOOP, "loop") L(TSW_PHASE_SHUTDOWN, "shutdown") \
    L(TSW_PHASE_OUTLIERS, "outliers")
TSW_DECLARE_ENUM(run_phase, TSW_RUN_PHASES)

#define TSW_LOOP(C)                                                                            \
    C(I64, iterations, ANY, "", "Their number; 0 if nothing repeats")                          \
    C(I64, start_ns, ANY, "ns", "End of start-up; if nothing repeats, the first application work") \
    C(I64, stop_ns, ANY, "ns", "Start of shutdown; if nothing repeats, the end of the run") \
    C(TEXT, name, ANY, "", "The work that begins an iteration")                                \
    C(TEXT, line, ANY, "", "The source line that launches it, if logged")                      \
    C(I64, typical_ns, ANY, "ns", "Median time of an iteration")                               \
    C(I64, spread_ns, ANY, "ns", "Half of the iterations are within this of the median")       \
    C(F64, drift, ANY, "fraction",                                                             \
      "The median of the last third less that of the first, over typical_ns")

#define TSW_ITERATIONS(C)                                                                      \
    C(I64, index, KEY, "", "Counts from 0")                                                    \
    C(I64, start_ns, ANY, "ns", "Start, and end of the one before")                            \
    C(I64, stop_ns, ANY, "ns", "When its last work ended")                                     \
    C(U8, outlier, ANY, "", "1 if it took far longer than the iterations like it")             \
    C(U8, periodic, ANY, "", "1 if it is long because of a rarer step, such as a checkpoint")  \
    C(U8, warm_up, ANY, "", "1 if it is long because it is among the first; it is no outlier") \
    C(I64, excess_ns, ANY, "ns", "For an outlier or warm-up, the time lost; otherwise 0")      \
    C(ENUM, category, ANY, "", "Sort of the work named", TSW_LABELS(tsw_category_labels))      \
    C(TEXT, name, ANY, "", "The work that made it long, if it is and any did")               \
    C(TEXT, line, ANY, "", "That work's source line or call path")                             \
    C(I32, node, ANY, "", "The node on which it did; -1 if on several, or if no work is named")

#define TSW_PHASE_WORK(C)                                                                      \
    C(ENUM, phase, KEY, "", "start_up, loop, shutdown, or outliers (with warm-up; not in loop)", \
      TSW_LABELS(tsw_run_phase_labels))                                                        \
    C(ENUM, category, KEY, "", "Sort of work; none for time in which no work ran",             \
      TSW_LABELS(tsw_category_labels))                                                         \
    C(TEXT, name, KEY, "", "The work; for category none, the cause in brackets")               \
    C(TEXT, line, KEY, "", "For application work, its source line or call path")               \
    C(I32, node, KEY, "", "Node; -1 for category none")                                        \
    C(ENUM, role, MAX, "", "Whose time it is", TSW_LABELS(tsw_role_labels))                    \
    C(I64, calls, SUM, "", "Calls whose middle lies in the phase; 0 for enclosing work")       \
    C(I64, time_ns, SUM, "ns",                                                                 \
      "Their time less nested work and waits; for enclosing work and none, critical_ns")       \
    C(I64, critical_ns, SUM, "ns", "Time on the critical path within the phase")

#define TSW_ITERATION_WORK(C)                                                                  \
    C(ENUM, category, KEY, "", "Sort of work", TSW_LABELS(tsw_category_labels))                \
    C(TEXT, name, KEY, "", "The work")                                                         \
    C(TEXT, line, KEY, "", "For application work, its source line or call path")               \
    C(I32, samples, ANY, "", "Iterations in which it ran; of over 64, stretches of them")      \
    C(I64, call_ns, ANY, "ns", "Median, over the samples, of its mean time per call")          \
    C(I64, spread_ns, ANY, "ns", "Half of the samples are within this of the median")

#define TSW_ITERATIONS_RESULT_TABLES(T)                                                        \
    T(loop, loop, TSW_LOOP, TSW_SHARED, "The repeated step of the run, in one row")            \
    T(iterations, iterations, TSW_ITERATIONS, TSW_SHARED, "Each iteration; they tile the loop") \
    T(phase_work, phase_work, TSW_PHASE_WORK, TSW_ROOT,                                        \
      "Work by line and node, in start-up, the loop and shutdown")                             \
    T(iteration_work, iteration_work, TSW_ITERATION_WORK, TSW_ROOT,                            \
      "The typical time of a call within the loop")
// clang-format on

#endif
