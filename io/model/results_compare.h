/* The tables of a comparison, and those that a single run keeps for one. */
#ifndef TSW_IO_MODEL_RESULTS_COMPARE_H
#define TSW_IO_MODEL_RESULTS_COMPARE_H

#include "io/model/labels.h"

// clang-format off
#define TSW_VERDICTS(L)                                                                        \
    L(TSW_NO_REGRESSION, "no_regression") L(TSW_REGRESSION, "regression")                      \
    L(TSW_IMPROVEMENT, "improvement") L(TSW_NOT_COMPARABLE, "not_comparable")                  \
    L(TSW_INCONCLUSIVE, "inconclusive")

#define TSW_BASES(L)                                                                           \
    L(TSW_BASIS_PATH, "critical_path") L(TSW_BASIS_RUNNING, "running_time")                    \
    L(TSW_BASIS_HEAP, "heap") L(TSW_BASIS_NONE, "none")

#define TSW_TRENDS(L)                                                                          \
    L(TSW_SAME, "same") L(TSW_HIGHER, "higher") L(TSW_LOWER, "lower")                          \
    L(TSW_APPEARED, "appeared") L(TSW_VANISHED, "vanished")

#define TSW_SCALINGS(L)                                                                        \
    L(TSW_NO_SCALING, "none") L(TSW_STRONG_SCALING, "strong") L(TSW_WEAK_SCALING, "weak")

#define TSW_COMPARE_ENUMS(E)                                                                   \
    E(verdict, TSW_VERDICTS) E(basis, TSW_BASES) E(trend, TSW_TRENDS) E(scaling, TSW_SCALINGS)
TSW_COMPARE_ENUMS(TSW_DECLARE_ENUM)

#define TSW_OUTLIERS(C)                                                                        \
    C(I32, rank, KEY, "", "1 for the one that lost the most time")                             \
    C(I32, node, ANY, "", "Node")                                                              \
    C(U64, id, ANY, "", "The processor's id; 0 for a whole node")                              \
    C(TEXT, kind, ANY, "", "Sort of processor; empty for a whole node")                        \
    C(ENUM, category, ANY, "", "Sort of work", TSW_LABELS(tsw_category_labels))                \
    C(TEXT, name, ANY, "", "The work in which it lost the most")                               \
    C(TEXT, reason, ANY, "", "slower_calls or more_work")                                      \
    C(F64, ratio, ANY, "", "Its time per call, or its application time, over that of its peers") \
    C(I64, excess_ns, ANY, "ns", "Time lost against its peers, per processor")                 \
    C(I64, start_ns, ANY, "ns", "Start of the stretch in which it fell behind")                \
    C(I64, stop_ns, ANY, "ns", "End of that stretch")                                          \
    C(U8, in_baseline, ANY, "", "In a comparison, 1 if it fell behind in a baseline too")

#define TSW_CRITICAL_QUEUES(C)                                                                 \
    C(ENUM, category, KEY, "", "Sort of work; none where nothing is known to have run",        \
      TSW_LABELS(tsw_category_labels))                                                         \
    C(TEXT, name, KEY, "", "The work that ran")                                                \
    C(I64, start_ns, KEY, "ns", "Start of a piece above 1% of the run; -1 for all shorter ones") \
    C(I64, count, SUM, "", "Pieces: one call's share of one queue")                            \
    C(I64, time_ns, SUM, "ns", "Their time")                                                   \
    C(I64, longest_ns, MAX, "ns", "The longest of them")

#define TSW_COMPARISON(C)                                                                      \
    C(ENUM, verdict, ANY, "", "The answer", TSW_LABELS(tsw_verdict_labels))                    \
    C(TEXT, headline, ANY, "", "The answer as a sentence")                                     \
    C(ENUM, basis, ANY, "", "What the causes were taken from", TSW_LABELS(tsw_basis_labels))   \
    C(I32, baselines, ANY, "", "Number of baseline runs")                                      \
    C(TEXT, unit, ANY, "", "ns for run time; bytes for Massif's peak heap")                    \
    C(I64, baseline, ANY, "", "Mean of the baselines")                                         \
    C(I64, candidate, ANY, "", "The candidate's figure")                                       \
    C(I64, delta, ANY, "", "Candidate minus baseline; the causes add up to it")                \
    C(I64, stalls, ANY, "", "The part of delta in start-up, shutdown and single slow iterations") \
    C(I64, threshold, ANY, "", "The least change that is not noise")                          \
    C(TEXT, summary, ANY, "", "Start-up, the number of iterations and their time, a line each") \
    C(TEXT, advice, ANY, "", "For an inconclusive verdict, what would settle it")

#define TSW_CAVEATS(C)                                                                         \
    C(TEXT, kind, KEY, "", "Name of the caveat")                                               \
    C(TEXT, text, KEY, "", "What differs, and in which run")                                   \
    C(U8, blocking, MAX, "", "1 if it makes the runs not comparable")

#define TSW_CAUSES(C)                                                                          \
    C(I32, rank, KEY, "", "1 for the cause most to blame")                                     \
    C(ENUM, category, ANY, "", "Sort of work; none for other time and for heap sites",         \
      TSW_LABELS(tsw_category_labels))                                                         \
    C(TEXT, name, ANY, "", "The work or allocating function; other parts are in brackets")     \
    C(I64, baseline_ns, ANY, "ns", "Its part of the baselines' mean run time")                 \
    C(I64, candidate_ns, ANY, "ns", "That part, with its effect on the run time added")        \
    C(I64, delta_ns, ANY, "ns", "Candidate minus baseline")                                    \
    C(I64, more_calls_ns, ANY, "ns", "The part of delta_ns due to the number of calls")        \
    C(I64, slower_calls_ns, ANY, "ns", "The part of delta_ns due to the time per call")        \
    C(I64, baseline_bytes, ANY, "bytes", "Massif: its part of the baselines' mean peak")       \
    C(I64, candidate_bytes, ANY, "bytes", "Massif: its part of the candidate's peak")          \
    C(I64, delta_bytes, ANY, "bytes", "Massif: candidate minus baseline")                      \
    C(I32, node, ANY, "", "The one node on which it changed, or -1")                           \
    C(U8, significant, ANY, "", "1 if the work itself changed by more than its noise")         \
    C(TEXT, detail, ANY, "", "How it changed, in words")                                       \
    C(TEXT, line, ANY, "", "Its source line, as numbered in the candidate, or its call path")  \
    C(TEXT, iterations, ANY, "", "Where it changed: all, a list such as 8-12, start-up or shutdown")

#define TSW_CHANGES(C)                                                                         \
    C(TEXT, metric, KEY, "", "What was measured")                                              \
    C(ENUM, category, KEY, "", "Sort of work, or none", TSW_LABELS(tsw_category_labels))       \
    C(TEXT, name, KEY, "", "What it was measured on")                                          \
    C(TEXT, unit, ANY, "", "ns, bytes, bytes/s, fraction, or empty for a count")               \
    C(F64, baseline, ANY, "", "Mean of the baselines")                                         \
    C(F64, candidate, ANY, "", "The candidate's figure")                                       \
    C(F64, noise, ANY, "", "Three standard errors of the difference")                          \
    C(ENUM, trend, ANY, "", "same, unless the change passes the noise and the floors",         \
      TSW_LABELS(tsw_trend_labels))

#define TSW_CHECKS(C)                                                                          \
    C(I32, line, KEY, "", "Line in the rules file; 0 for a built-in check")                    \
    C(TEXT, rule, KEY, "", "The check")                                                        \
    C(TEXT, name, KEY, "", "What failed it; empty if it concerns the whole rule")              \
    C(U8, passed, MIN, "", "0 fails the gate")                                                 \
    C(TEXT, message, ANY, "", "The figures and the limit")                                     \
    C(U8, skipped, MAX, "", "1 if it passed because the runs cannot tell")

#define TSW_CURVES(C)                                                                          \
    C(TEXT, run, KEY, "", "baseline (the one of median run time) or candidate")                \
    C(TEXT, group, KEY, "", "A kind of processor, over all nodes")                             \
    C(I64, start_ns, KEY, "ns", "Start of the bin, from the start of its run")                 \
    C(I64, stop_ns, ANY, "ns", "End of the bin")                                               \
    C(F64, value, ANY, "fraction", "Mean use within the bin")                                  \
    C(F64, application, ANY, "fraction", "The part of value in application code")

#define TSW_RUN_COLUMNS(C)                                                                     \
    C(I32, index, KEY, "", "Place among the runs, from 0")                                     \
    C(TEXT, input, ANY, "", "The run as it was named")                                         \
    C(TEXT, labels, ANY, "", "What --label gave, as KEY=VALUE joined by commas")               \
    C(I32, nodes, ANY, "", "Nodes")                                                            \
    C(I32, processors, ANY, "", "Processors of the sorts that ran application work")           \
    C(I64, run_ns, ANY, "ns", "Run time")                                                      \
    C(I64, start_up_ns, ANY, "ns", "Time before the first iteration; 0 without iterations")    \
    C(I64, iterations, ANY, "", "Their number; 0 if nothing repeats, or it is not known")      \
    C(I64, iteration_ns, ANY, "ns", "Their mean time, without warm-up and outliers")

#define TSW_COMPARED_RUNS(C)                                                                   \
    TSW_RUN_COLUMNS(C)                                                                         \
    C(TEXT, run, ANY, "", "baseline, or candidate for the last")

#define TSW_COMPARED_ITERATIONS(C)                                                             \
    C(I32, run, KEY, "", "The index in compared_runs")                                         \
    C(I64, index, KEY, "", "Counts from 0")                                                    \
    C(I64, start_ns, ANY, "ns", "Start, from the start of its run")                            \
    C(I64, stop_ns, ANY, "ns", "End")                                                          \
    C(U8, outlier, ANY, "", "As in iterations")

#define TSW_TREND_RUNS(C)                                                                      \
    TSW_RUN_COLUMNS(C)                                                                         \
    C(ENUM, scaling, ANY, "", "none if all runs have one size", TSW_LABELS(tsw_scaling_labels)) \
    C(F64, speedup, ANY, "", "Over the first of the smallest runs; for weak scaling, in work done") \
    C(F64, efficiency, ANY, "fraction", "The speed-up over the growth in processors")          \
    C(U8, changed, ANY, "", "1 if the time changed at this run, and stayed changed")           \
    C(TEXT, cause, ANY, "", "The work that changed, or else that scales worst; empty if none") \
    C(TEXT, line, ANY, "", "Its source line or call path")                                     \
    C(TEXT, detail, ANY, "", "The change, or the loss in scaling, in words")

#define TSW_COMPARE_RESULT_TABLES(T)                                                           \
    T(outliers, outliers, TSW_OUTLIERS, TSW_ROOT, "The nodes and processors that fell behind") \
    T(critical_queues, critical_queues, TSW_CRITICAL_QUEUES, TSW_ROOT,                         \
      "What ran on the processor while the critical path was queued")                          \
    T(comparison, comparison, TSW_COMPARISON, TSW_ROOT, "A comparison's verdict, in one row")  \
    T(caveats, caveats, TSW_CAVEATS, TSW_ROOT, "How the compared runs differ in kind")         \
    T(causes, causes, TSW_CAUSES, TSW_ROOT, "The change, split into parts that add up")        \
    T(changes, changes, TSW_CHANGES, TSW_ROOT, "Every compared figure")                        \
    T(checks, checks, TSW_CHECKS, TSW_ROOT, "What the gate checked")                           \
    T(utilization_curves, curves, TSW_CURVES, TSW_ROOT, "Use over time in the compared runs")  \
    T(compared_runs, compared_runs, TSW_COMPARED_RUNS, TSW_ROOT, "The runs of a comparison")   \
    T(compared_iterations, compared_iterations, TSW_COMPARED_ITERATIONS, TSW_ROOT,             \
      "Their iterations")                                                                      \
    T(trend, trend_runs, TSW_TREND_RUNS, TSW_ROOT, "The runs of a trend, in order")
// clang-format on

#endif
