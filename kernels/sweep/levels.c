/* The lowest levels are scanned; those above them are kept in a tournament tree. */
#include "kernels/sweep/levels.h"

#include "kernels/base/memory.h"
#include "kernels/base/numbers.h"

/* Nearly every track fits in a few levels, where a scan beats any structure. */
enum { SCANNED = 16 };

/* When each further level becomes free: leaves from `leaves` on, each node the least below it. */
typedef struct {
    int64_t *free_at;
    size_t leaves;
} tree;

static void tree_release(tree *t) {
    tsw_free(t->free_at);
}

static tsw_status tree_double(tree *t) {
    const size_t leaves = t->leaves ? 2 * t->leaves : SCANNED;
    int64_t *free_at = tsw_alloc(2 * leaves, sizeof *free_at);
    if (!free_at)
        return TSW_E_MEMORY;
    for (size_t i = 0; i < leaves; i++)
        free_at[leaves + i] = i < t->leaves ? t->free_at[t->leaves + i] : INT64_MIN;
    for (size_t node = leaves - 1; node > 0; node--)
        free_at[node] = tsw_min(free_at[2 * node], free_at[2 * node + 1]);
    tsw_free(t->free_at);
    *t = (tree){free_at, leaves};
    return TSW_OK;
}

/* Takes the first leaf from *leaf on that is free at `start`. The last leaf is always free. */
static tsw_status tree_take(tree *t, size_t *leaf, int64_t start, int64_t stop) {
    while (*leaf >= t->leaves || t->free_at[2 * t->leaves - 1] != INT64_MIN)
        TSW_TRY(tree_double(t));
    size_t node = t->leaves + *leaf;
    while (t->free_at[node] > start)
        node = node % 2 ? node / 2 + 1 : node + 1;
    while (node < t->leaves)
        node = 2 * node + (t->free_at[2 * node] > start);
    *leaf = node - t->leaves;
    t->free_at[node] = stop;
    for (node /= 2; node > 0; node /= 2)
        t->free_at[node] = tsw_min(t->free_at[2 * node], t->free_at[2 * node + 1]);
    return TSW_OK;
}

tsw_status tsw_stack_levels(const int64_t *start, const int64_t *stop, const int32_t *parent,
                            size_t begin, size_t end, int32_t *level) {
    TSW_SCOPED(tree) upper = {0};
    int64_t free_at[SCANNED];
    for (size_t i = 0; i < SCANNED; i++)
        free_at[i] = INT64_MIN;
    for (size_t i = begin; i < end; i++) {
        size_t found = parent && parent[i] >= 0 ? (size_t)level[parent[i]] + 1 : 0;
        while (found < SCANNED && free_at[found] > start[i])
            found++;
        if (found < SCANNED) {
            free_at[found] = stop[i];
        } else {
            size_t leaf = found - SCANNED;
            TSW_TRY(tree_take(&upper, &leaf, start[i], stop[i]));
            found = SCANNED + leaf;
        }
        level[i] = (int32_t)found;
    }
    return TSW_OK;
}
