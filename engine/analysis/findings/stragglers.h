/* Finds the nodes and processors whose application work took longer than that of their peers: the
 * others with the same sort of processor. */
#ifndef TSW_ENGINE_ANALYSIS_FINDINGS_STRAGGLERS_H
#define TSW_ENGINE_ANALYSIS_FINDINGS_STRAGGLERS_H

#include "io/model/model.h"

enum { TSW_MOST_OUTLIERS = 100 }; /* the worst are kept */

// clang-format off
#define TSW_STRAGGLERS(C)                                                                      \
    C(I64, minus_excess_ns, KEY, "ns", "Time lost per processor, negated to put the worst first") \
    C(I32, node, KEY, "", "Node")                                                              \
    C(I32, track, KEY, "", "Row in tracks; -1 for all the node's processors of this sort")     \
    C(I32, kind, KEY, "", "Row in kinds of the work that lost the most")                       \
    C(TEXT, processor_kind, KEY, "", "Sort of processor")                                      \
    C(U8, slower_calls, KEY, "", "1 if its calls took longer; 0 if it had more work")          \
    C(F64, ratio, ANY, "", "Its figure over that of its peers")                                \
    C(I64, call_ns, ANY, "ns", "Its own usual running time per call")                          \
    C(I64, usual_ns, ANY, "ns", "A call that runs no longer than this loses no time")
TSW_DECLARE_TABLE(stragglers, TSW_STRAGGLERS)
// clang-format on

/* Reads /results, so only rank 0 finds any. */
tsw_status tsw_find_stragglers(const tsw_model *model, tsw_stragglers *found);

#endif
