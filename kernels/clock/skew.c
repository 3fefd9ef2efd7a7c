/* The bounds are difference constraints, offset[target] >= offset[source] - delay, and the offsets
 * are their least solution. Clocks that drift make the constraints contradict each other; the
 * bounds are then loosened by as little as it takes. */
#include "kernels/clock/skew.h"

#include "kernels/base/memory.h"
#include "kernels/base/numbers.h"
#include "kernels/base/parallel.h"
#include "kernels/base/sort.h"

enum { DETACHED = -1 };

/* The clocks form a tree by which one last pushed which, kept as a list in preorder. */
typedef struct {
    tsw_wide offset;
    size_t first_edge;
    int32_t before, after, depth;
    bool queued;
} vertex;

typedef struct {
    size_t clocks;
    vertex *vertices; /* the one past the last clock is the root of the tree */
    int32_t *targets;
    int64_t *delays;
    int32_t *queue;
} graph;

static void graph_release(graph *g) {
    tsw_free(g->vertices);
    tsw_free(g->targets);
    tsw_free(g->delays);
    tsw_free(g->queue);
}

static bool usable(const tsw_skew_bound *bound, size_t clocks) {
    return bound->source != bound->target && (size_t)bound->source < clocks &&
           (size_t)bound->target < clocks;
}

/* Two clocks that contradict each other share the error, so that it spreads no further. */
static void split_pair_errors(graph *g) {
    for (size_t source = 0; source < g->clocks; source++) {
        const vertex *from = &g->vertices[source];
        for (size_t e = from[0].first_edge; e < from[1].first_edge; e++) {
            const vertex *to = &g->vertices[g->targets[e]];
            const size_t back =
                to[0].first_edge + tsw_lower_bound32(g->targets + to[0].first_edge,
                                                     to[1].first_edge - to[0].first_edge,
                                                     (int32_t)source);
            if (back == to[1].first_edge || g->targets[back] != (int32_t)source)
                continue;
            const int64_t round_trip = g->delays[e] + g->delays[back];
            if (round_trip < 0) {
                g->delays[e] -= round_trip / 2;
                g->delays[back] = -g->delays[e];
            }
        }
    }
}

/* One edge for each pair of clocks, sorted by source and target. */
static tsw_status build(graph *g, const tsw_skew_bound *bounds, size_t count) {
    TSW_OWNED int64_t *keys = tsw_alloc(count, sizeof *keys);
    TSW_OWNED uint32_t *order = tsw_alloc(count, sizeof *order);
    g->vertices = tsw_alloc(g->clocks + 1, sizeof *g->vertices);
    g->targets = tsw_alloc(count, sizeof *g->targets);
    g->delays = tsw_alloc(count, sizeof *g->delays);
    g->queue = tsw_alloc(g->clocks, sizeof *g->queue);
    if (!keys || !order || !g->vertices || !g->targets || !g->delays || !g->queue)
        return TSW_E_MEMORY;
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (usable(&bounds[i], g->clocks)) {
            keys[kept] = bounds[i].source * (int64_t)g->clocks + bounds[i].target;
            order[kept++] = (uint32_t)i;
        }
    TSW_TRY(tsw_sort_pairs(keys, order, kept));
    size_t edges = 0;
    for (size_t i = 0; i < kept; i++) {
        const tsw_skew_bound *bound = &bounds[order[i]];
        const int64_t delay =
            tsw_clamp(bound->least_delay_ns, -2 * TSW_TIME_LIMIT, 2 * TSW_TIME_LIMIT);
        if (i > 0 && keys[i] == keys[i - 1]) {
            g->delays[edges - 1] = tsw_min(g->delays[edges - 1], delay);
            continue;
        }
        g->targets[edges] = bound->target;
        g->delays[edges++] = delay;
        g->vertices[bound->source + 1].first_edge++;
    }
    for (size_t v = 0; v < g->clocks; v++)
        g->vertices[v + 1].first_edge += g->vertices[v].first_edge;
    split_pair_errors(g);
    return TSW_OK;
}

/* Makes `child` a leaf under `parent`. Its old descendants are about to be pushed again, so they
 * leave the tree: that keeps long chains linear. False if `parent` was one of them, a cycle. */
static bool reparent(vertex *v, int32_t parent, int32_t child) {
    if (v[child].depth != DETACHED) {
        int32_t next = v[child].after;
        for (; v[next].depth > v[child].depth; next = v[next].after) {
            if (next == parent)
                return false;
            v[next].depth = DETACHED;
        }
        v[v[child].before].after = next;
        v[next].before = v[child].before;
    }
    v[child].depth = v[parent].depth + 1;
    v[child].before = parent;
    v[child].after = v[parent].after;
    v[v[parent].after].before = child;
    v[parent].after = child;
    return true;
}

/* Bellman-Ford with subtree disassembly, with `slack` added to every delay. False if there is no
 * solution. */
static bool solve(graph *g, int64_t slack) {
    vertex *v = g->vertices;
    const int32_t root = (int32_t)g->clocks;
    for (int32_t i = 0; i <= root; i++) {
        v[i] = (vertex){.first_edge = v[i].first_edge,
                        .before = i > 0 ? i - 1 : root,
                        .after = i < root ? i + 1 : 0,
                        .depth = i < root,
                        .queued = true};
        if (i < root)
            g->queue[i] = i;
    }
    for (size_t head = 0, tail = g->clocks; head < tail; head++) {
        const int32_t source = g->queue[head % g->clocks];
        v[source].queued = false;
        if (v[source].depth == DETACHED)
            continue;
        for (size_t e = v[source].first_edge; e < v[source + 1].first_edge; e++) {
            const int32_t target = g->targets[e];
            const tsw_wide needed = v[source].offset - g->delays[e] - slack;
            if (needed <= v[target].offset)
                continue;
            if (!reparent(v, source, target))
                return false;
            v[target].offset = needed;
            if (!v[target].queued)
                g->queue[tail++ % g->clocks] = target;
            v[target].queued = true;
        }
    }
    return true;
}

/* Solves with the least slack that works, to within a part in 64: each further digit would cost a
 * whole solution, and drift makes it meaningless. */
static tsw_status solve_loosened(graph *g) {
    int64_t fails = 0;
    int64_t works = 2 * TSW_TIME_LIMIT;
    while (works - fails > 1 + fails / 64) {
        TSW_TRY(tsw_check_cancel());
        /* First find the order of magnitude, then the leading digits. */
        const int apart = __builtin_clzll((uint64_t)fails + 1) - __builtin_clzll((uint64_t)works);
        const int64_t slack = apart > 1 ? works >> (apart / 2) : fails + (works - fails) / 2;
        if (solve(g, slack))
            works = slack;
        else
            fails = slack;
    }
    solve(g, works);
    return TSW_OK;
}

tsw_status tsw_skew_estimate(const tsw_skew_bound *bounds, size_t count, size_t clocks,
                             int64_t *offset_ns, size_t *unresolved) {
    TSW_SCOPED(graph) g = {.clocks = clocks};
    TSW_TRY(build(&g, bounds, count));
    if (!solve(&g, 0))
        TSW_TRY(solve_loosened(&g));
    for (size_t i = 0; i < clocks; i++)
        offset_ns[i] = tsw_min(tsw_narrow(g.vertices[i].offset), TSW_TIME_LIMIT);
    *unresolved = 0;
    for (size_t i = 0; i < count; i++) {
        const tsw_skew_bound *bound = &bounds[i];
        const int64_t gain =
            usable(bound, clocks) ? offset_ns[bound->target] - offset_ns[bound->source] : 0;
        *unresolved += tsw_add(bound->least_delay_ns, gain) < 0;
    }
    return TSW_OK;
}
