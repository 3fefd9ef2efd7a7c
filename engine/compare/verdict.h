/* What a comparison concludes from the parts. */
#ifndef TSW_ENGINE_COMPARE_VERDICT_H
#define TSW_ENGINE_COMPARE_VERDICT_H

#include "engine/compare/parts.h"

/* Whatever the noise, a run that is this much slower is not called the same. */
#define TSW_NEVER_THE_SAME 0.10

/* Why a slower run is not a regression. */
typedef enum {
    TSW_NO_DOUBT,
    TSW_DOUBT_SIZE,
    TSW_DOUBT_MACHINE,
    TSW_DOUBT_NO_CAUSE,
    TSW_DOUBT_MEASUREMENT,
    TSW_DOUBT_OUTLIERS,
    TSW_DOUBT_START_UP,
    TSW_DOUBT_SHUTDOWN,
    TSW_DOUBT_COUNT
} tsw_doubt;

typedef struct {
    tsw_verdict verdict;
    tsw_doubt doubt;
    bool per_iteration;        /* only the time for each is judged */
    double step_ns[TSW_SIDES]; /* with slow iterations that recur, and without measurement */
    double threshold_ns;       /* the least change in a step that is not noise */
    bool step_changed, count_changed;
} tsw_judgement;

tsw_judgement tsw_judge(const tsw_split *split, bool per_iteration);

/* Whether a part that changed is evidence enough for a verdict: it has samples to go by. */
bool tsw_is_evidence(const tsw_split *split, const tsw_part *part);

/* Fills causes, most to blame first. */
tsw_status tsw_list_causes(const tsw_split *split, const tsw_judgement *judgement);
/* Fills comparison. It needs the causes. */
tsw_status tsw_state_verdict(const tsw_split *split, const tsw_judgement *judgement,
                             tsw_basis basis);

#endif
