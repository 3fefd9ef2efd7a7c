/* What an archive's definitions mean in our model: which node each location belongs to, whom a rank
 * of a communicator names, and what sort of region each one is. Read-only once built. */
#ifndef TSW_IO_OTF2_LAYOUT_H
#define TSW_IO_OTF2_LAYOUT_H

#include "io/otf2/behaviours.h"
#include "io/otf2/metrics.h"
#include "io/otf2/regions.h"

/* A call stack. Calling contexts that differ only in their source lines are one. */
typedef struct {
    tsw_otf2_region region;
    int32_t parent;     /* or -1 */
    int32_t depth;      /* 1 for an outermost region */
    int32_t sampled_as; /* itself, or an idle ancestor: what a CPU runs while it idles is no work */
} tsw_otf2_context;

// clang-format off
#define TSW_OTF2_LOCATION_LIST(C) C(I32, node, KEY, "", "") C(U64, id, KEY, "", "")
TSW_DECLARE_TABLE(otf2_location_list, TSW_OTF2_LOCATION_LIST)
// clang-format on

typedef struct {
    tsw_otf2_catalog catalog;
    /* By definition: a location's node, the row of `communicators` for a communicator or a window,
     * and the entry of `contexts` for a calling context. */
    int32_t *numbers;
    tsw_otf2_region *regions; /* by definition */
    tsw_otf2_region *by_id;   /* the same for small ids, which most archives use */
    size_t small_ids;
    tsw_otf2_region undefined;
    TSW_VEC(tsw_otf2_context) contexts;
    tsw_map nodes; /* by the id of a process */
    int32_t node_count;
    tsw_otf2_location_list locations; /* sorted */
    tsw_kinds kinds;
    tsw_communicators communicators;
    tsw_otf2_metrics metrics;
    /* Whether the tracer logs when a thread is given work, so that it does none outside regions. */
    bool logs_scheduling;
    int64_t task_attribute; /* the id of the attribute that tells tasks apart, or -1 */
} tsw_otf2_layout;

tsw_status tsw_otf2_layout_build(tsw_otf2_layout *layout, const tsw_model *model);
void tsw_otf2_layout_release(tsw_otf2_layout *layout);

/* The id's entry in `numbers`, or -1. */
static inline int32_t tsw_otf2_number(const tsw_otf2_layout *layout, tsw_otf2_field sort,
                                      uint64_t id) {
    const int64_t row = tsw_map_get(&layout->catalog.rows[sort], id);
    return row < 0 ? -1 : layout->numbers[row];
}

static inline tsw_otf2_region tsw_otf2_region_of(const tsw_otf2_layout *layout, uint64_t id) {
    if (id < layout->small_ids)
        return layout->by_id[id];
    const int64_t row = tsw_map_get(&layout->catalog.rows[TSW_FIELD_Region], id);
    return row < 0 ? layout->undefined : layout->regions[row];
}

bool tsw_otf2_is_accelerator(const tsw_otf2_layout *layout, uint64_t location);

/* The id of the task that an Enter or Leave belongs to, or 0. */
uint64_t tsw_otf2_task_of(const tsw_otf2_layout *layout, const tsw_otf2_event *event);

typedef struct {
    uint64_t id;
    int32_t number; /* -1 if it is not defined */
    bool joins_groups;
    const uint64_t *group; /* that its ranks count in, or NULL */
} tsw_otf2_communicator;

/* Communicators as one node sees them. A zeroed one with `layout` and `node` set is ready. */
typedef struct {
    const tsw_otf2_layout *layout;
    int32_t node;
    tsw_map places;
    TSW_VEC(tsw_otf2_communicator) known;
    const tsw_otf2_communicator *current; /* the last one that was asked about */
} tsw_otf2_viewpoint;

/* Sets *peer to the node of a rank of a communicator, or to -1. */
tsw_status tsw_otf2_peer(tsw_otf2_viewpoint *view, uint64_t communicator, uint64_t rank,
                         int32_t *peer);
void tsw_otf2_viewpoint_release(tsw_otf2_viewpoint *view);

#endif
