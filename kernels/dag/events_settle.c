/* Carries answers along the edges. */
#include "kernels/dag/events_cell.h"

#include "kernels/base/parallel.h"

/* Edges between a prefetch and its use: about as many misses as a core keeps in flight. */
enum { AHEAD = 24 };

/* Folds the edge's source into its target if the source is settled. */
static inline bool follow(const tsw_event_graph *graph, tsw_event_edge edge) {
    const tsw_event_cell *from = &graph->cells[edge.from];
    const uint32_t control = atomic_load_explicit(&from->control, memory_order_acquire);
    if (control >= TSW_CELL_ONE_INPUT)
        return false;
    const bool partial = !edge.optional && (!control || control & TSW_CELL_IS_PARTIAL);
    tsw_event_cell *to = &graph->cells[edge.to];
    const uint32_t before = tsw_cell_lock(to);
    tsw_cell_update(graph, to, (tsw_origin){from->ns, from->origin},
                    (before | (partial ? TSW_CELL_IS_PARTIAL : 0)) - TSW_CELL_ONE_INPUT);
    return true;
}

static tsw_status pass_over(void *context, size_t index) {
    const tsw_event_graph *graph = context;
    tsw_event_edge *edges = graph->edge_lists[index].edges.items;
    const size_t count = graph->edge_lists[index].edges.count;
    size_t left = 0;
    for (size_t i = 0; i < count; i++) {
        if (i + AHEAD < count) {
            __builtin_prefetch(&graph->cells[edges[i + AHEAD].from]);
            __builtin_prefetch(&graph->cells[edges[i + AHEAD].to], 1);
        }
        edges[left] = edges[i];
        left += !follow(graph, edges[i]);
    }
    graph->edge_lists[index].edges.count = left;
    return TSW_TRIM(&graph->edge_lists[index].edges);
}

static size_t edges_left(const tsw_event_graph *graph) {
    size_t count = 0;
    for (size_t i = 0; i < graph->edge_list_count; i++)
        count += graph->edge_lists[i].edges.count;
    return count;
}

typedef struct {
    tsw_event_edge *edge;
    uint32_t next; /* 1 + the next edge from the same cell, or in the queue; 0 at the end */
} chained_edge;

/* Takes each edge once, in whatever order they depend on each other. An edge that has been
 * followed is turned towards cell 0, which no other edge leads to. */
static tsw_status follow_successors(tsw_event_graph *graph, size_t count) {
    TSW_OWNED chained_edge *chain = tsw_alloc(count, sizeof *chain);
    TSW_OWNED uint32_t *first_from = tsw_alloc(graph->cell_count, sizeof *first_from);
    if (!chain || !first_from)
        return TSW_E_MEMORY;
    uint32_t ready = 0, number = 0;
    for (const tsw_event_edge_list *list = graph->edge_lists;
         list < graph->edge_lists + graph->edge_list_count; list++) {
        for (size_t i = 0; i < list->edges.count; i++) {
            tsw_event_edge *edge = &list->edges.items[i];
            uint32_t *head = graph->cells[edge->from].control < TSW_CELL_ONE_INPUT
                                 ? &ready
                                 : &first_from[edge->from];
            chain[number] = (chained_edge){edge, *head};
            *head = ++number;
        }
    }
    while (ready) {
        tsw_event_edge *edge = chain[ready - 1].edge;
        const uint32_t to = edge->to;
        ready = chain[ready - 1].next;
        follow(graph, *edge);
        edge->to = 0;
        for (uint32_t at; graph->cells[to].control < TSW_CELL_ONE_INPUT && (at = first_from[to]);) {
            first_from[to] = chain[at - 1].next;
            chain[at - 1].next = ready;
            ready = at;
        }
    }
    for (tsw_event_edge_list *list = graph->edge_lists;
         list < graph->edge_lists + graph->edge_list_count; list++) {
        size_t left = 0;
        for (size_t i = 0; i < list->edges.count; i++)
            if (list->edges.items[i].to)
                list->edges.items[left++] = list->edges.items[i];
        list->edges.count = left;
    }
    return TSW_OK;
}

tsw_status tsw_event_graph_settle(tsw_event_graph *graph) {
    size_t left = edges_left(graph);
    /* A pass is worth its cost while it takes an eighth of the edges, or while they are few. */
    for (size_t before = SIZE_MAX, passes = 0; left > 0; passes++) {
        if (left == before)
            return TSW_OK;
        if (left > before - before / 8 && passes * left > graph->cell_count / 4)
            return follow_successors(graph, left);
        before = left;
        TSW_TRY(tsw_parallel_for(graph->edge_list_count, pass_over, graph));
        left = edges_left(graph);
    }
    return TSW_OK;
}
