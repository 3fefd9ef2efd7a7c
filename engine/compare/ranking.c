/* The last step of the causes, for run time and for a heap: the rest, and the order. */
#include "engine/compare/steps.h"
#include "kernels/base/numbers.h"
#include "kernels/base/sort.h"

#include <string.h>

typedef struct {
    const tsw_model *diff;
    const tsw_standing *standings;
    int sign;
} ranking;

/* What is left over, so that the parts add up to the whole exactly. */
static tsw_status add_rest(tsw_model *diff, const double whole[TSW_SIDES]) {
    tsw_causes *causes = &diff->results.causes;
    tsw_wide baseline = tsw_whole(whole[TSW_BEFORE]), candidate = tsw_whole(whole[TSW_AFTER]);
    for (size_t row = 0; row < causes->rows; row++) {
        baseline -= causes->baseline_ns[row];
        candidate -= causes->candidate_ns[row];
    }
    tsw_causes_row rest = {.category = TSW_NO_CATEGORY, .node = -1};
    rest.baseline_ns = tsw_clamp(tsw_narrow(baseline), -TSW_TIME_LIMIT, TSW_TIME_LIMIT);
    rest.candidate_ns = tsw_clamp(tsw_narrow(candidate), -TSW_TIME_LIMIT, TSW_TIME_LIMIT);
    rest.delta_ns = rest.candidate_ns - rest.baseline_ns;
    TSW_TRY(tsw_intern_string(diff->strings, TSW_UNEXPLAINED, &rest.name));
    return tsw_causes_push(causes, rest);
}

/* Only the largest of the causes that decide goes before larger ones that do not. */
static int compare_blame(const void *context, uint32_t a, uint32_t b) {
    const ranking *r = context;
    const tsw_causes *causes = &r->diff->results.causes;
    if (r->standings[a] != r->standings[b])
        return TSW_ORDER(r->standings[a], r->standings[b]);
    if (causes->delta_ns[a] != causes->delta_ns[b])
        return r->sign * TSW_ORDER(causes->delta_ns[b], causes->delta_ns[a]);
    return strcmp(tsw_model_text(r->diff, causes->name[a]),
                  tsw_model_text(r->diff, causes->name[b]));
}

tsw_status tsw_rank_causes(tsw_model *diff, const double whole[TSW_SIDES], tsw_standing *standings,
                           bool falling) {
    tsw_causes *causes = &diff->results.causes;
    TSW_TRY(add_rest(diff, whole));
    TSW_OWNED uint32_t *order = tsw_alloc(causes->rows, sizeof *order);
    if (!order)
        return TSW_E_MEMORY;
    const ranking r = {diff, standings, falling ? -1 : 1};
    uint32_t first = 0;
    for (uint32_t row = 0; row < causes->rows; row++) {
        order[row] = row;
        if (standings[row] == TSW_DECIDES && r.sign * causes->delta_ns[row] < 0)
            standings[row] = TSW_BY_SIZE;
        if (compare_blame(&r, row, first) < 0)
            first = row;
    }
    for (uint32_t row = 0; row < causes->rows; row++)
        if (standings[row] == TSW_DECIDES && row != first)
            standings[row] = TSW_BY_SIZE;
    TSW_TRY(tsw_sort_order(order, causes->rows, compare_blame, &r));
    TSW_TRY(tsw_table_take(&causes->table, order, causes->rows));
    for (size_t row = 0; row < causes->rows; row++)
        causes->rank[row] = (int32_t)row + 1;
    return TSW_OK;
}
