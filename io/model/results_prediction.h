/* What `whatif` foretells. */
#ifndef TSW_IO_MODEL_RESULTS_PREDICTION_H
#define TSW_IO_MODEL_RESULTS_PREDICTION_H

#include "io/model/labels.h"

// clang-format off
#define TSW_PREDICTION(C)                                                                      \
    C(I64, observed_ns, ANY, "ns", "The run's time as recorded")                               \
    C(I64, predicted_ns, ANY, "ns", "Its time under the scenario; observed_ns if there is none") \
    C(I64, inferred_ns, ANY, "ns", "Time on the predicted path that a guessed step leads to")  \
    C(I64, unexplained_ns, ANY, "ns", "Time on the predicted path that the log does not explain") \
    C(I64, stalled_ns, ANY, "ns", "Time in which tasks evidently stood still; --scale leaves it")

#define TSW_SCENARIO(C)                                                                        \
    C(TEXT, change, ANY, "", "One --scale as typed, or `ideal network` or `ideal runtime`")    \
    C(I64, running_ns, ANY, "ns", "Recorded running time of the work that it changes")         \
    C(I64, nested_ns, ANY, "ns", "Time of other work nested in that, which it leaves as it is")

#define TSW_OPPORTUNITIES(C)                                                                   \
    C(I32, rank, KEY, "", "From 1, by falling gain_half_ns")                                   \
    C(TEXT, category, ANY, "", "A kind's category; or `line`; or `ideal`")                     \
    C(TEXT, name, ANY, "",                                                                     \
      "The kind or line; or `ideal network`, `ideal runtime` or `even load`")                  \
    C(I64, gain_half_ns, ANY, "ns", "The run's gain if the work took half the time")           \
    C(I64, gain_all_ns, ANY, "ns", "The run's gain if it took none")

#define TSW_SLACK(C)                                                                           \
    C(ENUM, category, KEY, "", "Sort of work", TSW_LABELS(tsw_category_labels))                \
    C(TEXT, name, KEY, "", "The kind")                                                         \
    C(I64, least_ns, MIN, "ns", "The least by which one of its calls could be late at no cost") \
    C(I64, running_ns, SUM, "ns", "Its running time")

#define TSW_PREDICTION_RESULT_TABLES(T)                                                        \
    T(prediction, prediction, TSW_PREDICTION, TSW_ROOT,                                        \
      "whatif: the run's time, in one row; the file's critical path is the predicted one")     \
    T(scenario, scenario, TSW_SCENARIO, TSW_ROOT, "whatif: the changes that were asked for")   \
    T(opportunities, opportunities, TSW_OPPORTUNITIES, TSW_ROOT,                               \
      "whatif with no scenario: what each change would gain")                                  \
    T(slack, slack, TSW_SLACK, TSW_ROOT, "whatif: how much later each kind of work could be")
// clang-format on

#endif
