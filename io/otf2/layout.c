/* Derives nodes, kinds and communicators from an archive's definitions. */
#ifdef TSW_HAVE_OTF2
#include "io/otf2/layout.h"

#include "kernels/base/memory.h"
#include "kernels/base/sort.h"

#include <otf2/otf2.h>
#include <string.h>

enum { PROCESS_TYPE = 2, PROCESS_CREATOR = 4 };
enum { WINDOW_COMM = 2 };

TSW_DEFINE_TABLE(otf2_location_list, TSW_OTF2_LOCATION_LIST, "locations", TSW_SHARED, "")

static tsw_status list_regions(tsw_otf2_layout *layout) {
    TSW_TRY(tsw_otf2_list_regions(&layout->catalog, &layout->kinds, layout->regions,
                                  &layout->undefined));
    const size_t count = layout->catalog.rows[TSW_FIELD_Region].count;
    layout->by_id = tsw_alloc(count, sizeof *layout->by_id);
    if (!layout->by_id)
        return TSW_E_MEMORY;
    for (size_t id = 0; id < count; id++)
        layout->by_id[id] = tsw_otf2_region_of(layout, id);
    layout->small_ids = count;
    return TSW_OK;
}

/* A location's group, or for an accelerator's group the process that created it. */
static uint64_t process_of(const tsw_otf2_catalog *catalog, size_t location_row) {
    const uint64_t id = tsw_otf2_fields(catalog, location_row)[TSW_LOCATION_GROUP];
    const uint64_t *group = tsw_otf2_find(catalog, TSW_FIELD_LocationGroup, id);
    const bool created = group && group[PROCESS_TYPE] != OTF2_LOCATION_GROUP_TYPE_PROCESS &&
                         group[PROCESS_CREATOR] != OTF2_UNDEFINED_LOCATION_GROUP;
    return created ? group[PROCESS_CREATOR] : id;
}

static tsw_status number_ranks(tsw_otf2_layout *layout) {
    const tsw_otf2_catalog *catalog = &layout->catalog;
    const uint64_t *ranks = catalog->ranks[OTF2_PARADIGM_MPI];
    layout->node_count = ranks ? (int32_t)ranks[TSW_GROUP_SIZE] : 0;
    for (int32_t rank = layout->node_count; rank-- > 0;) {
        const uint64_t member = ranks[TSW_GROUP_MEMBERS + rank];
        const int64_t row = tsw_map_get(&catalog->rows[TSW_FIELD_Location], member);
        if (ranks[TSW_GROUP_TYPE] == TSW_GROUP_OF_PROCESSES) {
            TSW_TRY(tsw_map_set(&layout->nodes, member, rank));
        } else if (row >= 0) {
            layout->numbers[row] = rank;
            TSW_TRY(tsw_map_set(&layout->nodes, process_of(catalog, (size_t)row), rank));
        }
    }
    return TSW_OK;
}

/* A process's node is its MPI rank. Those without one follow, in the order of their ids. */
static tsw_status number_nodes(tsw_otf2_layout *layout) {
    const tsw_otf2_catalog *catalog = &layout->catalog;
    const tsw_otf2_definitions *definitions = &catalog->model->trace.otf2_definitions;
    TSW_TRY(number_ranks(layout));
    TSW_LOCAL_VEC(int64_t, processes);
    TSW_LOCAL_VEC(uint32_t, rows);
    for (size_t row = 0; row < definitions->rows; row++) {
        const uint64_t *fields = tsw_otf2_fields(catalog, row);
        if (definitions->kind[row] != TSW_DEF_Location ||
            tsw_otf2_find(catalog, TSW_FIELD_Location, fields[0]) != fields)
            continue;
        TSW_TRY(TSW_PUSH(&processes, (int64_t)process_of(catalog, row)));
        TSW_TRY(TSW_PUSH(&rows, (uint32_t)row));
    }
    TSW_TRY(tsw_sort_pairs(processes.items, rows.items, rows.count));
    for (size_t i = 0; i < rows.count; i++) {
        const uint64_t process = (uint64_t)processes.items[i];
        int32_t *node = &layout->numbers[rows.items[i]];
        if (tsw_map_get(&layout->nodes, process) < 0)
            TSW_TRY(tsw_map_set(&layout->nodes, process, layout->node_count++));
        if (*node < 0)
            *node = (int32_t)tsw_map_get(&layout->nodes, process);
        const uint64_t id = tsw_otf2_fields(catalog, rows.items[i])[0];
        TSW_TRY(tsw_otf2_location_list_push(&layout->locations,
                                            (tsw_otf2_location_list_row){*node, id}));
    }
    return tsw_table_sort(&layout->locations.table, catalog->model->strings);
}

static int32_t group_size(const tsw_otf2_catalog *catalog, uint64_t id) {
    const uint64_t *group = tsw_otf2_find(catalog, TSW_FIELD_Group, id);
    if (!group)
        return 0;
    return group[TSW_GROUP_TYPE] == OTF2_GROUP_TYPE_COMM_SELF ? 1 : (int32_t)group[TSW_GROUP_SIZE];
}

static tsw_status add_communicator(tsw_otf2_layout *layout, size_t row, int64_t members) {
    layout->numbers[row] = (int32_t)layout->communicators.rows;
    return tsw_communicators_push(&layout->communicators,
                                  (tsw_communicators_row){(int32_t)tsw_min(members, INT32_MAX)});
}

/* `stacks` numbers the contexts by parent and kind. A parent that is defined later counts as none,
 * so chains cannot loop. */
static tsw_status add_context(tsw_otf2_layout *layout, tsw_map *stacks, size_t row) {
    const uint64_t *fields = tsw_otf2_fields(&layout->catalog, row);
    const tsw_otf2_region region = tsw_otf2_region_of(layout, fields[TSW_CONTEXT_REGION]);
    const int32_t parent =
        tsw_otf2_number(layout, TSW_FIELD_CallingContext, fields[TSW_CONTEXT_PARENT]);
    int64_t number;
    TSW_TRY(tsw_map_number(stacks, (uint64_t)(parent + 1) << 32 | (uint32_t)region.kind, &number));
    layout->numbers[row] = (int32_t)number;
    if ((size_t)number < layout->contexts.count)
        return TSW_OK;
    tsw_otf2_context context = {region, parent, .depth = 1, .sampled_as = (int32_t)number};
    if (parent >= 0) {
        const tsw_otf2_context *contexts = layout->contexts.items;
        const int32_t above = contexts[parent].sampled_as;
        context.depth += contexts[parent].depth;
        if (layout->kinds.role[contexts[above].region.kind] == TSW_ROLE_IDLE)
            context.sampled_as = above;
    }
    return TSW_PUSH(&layout->contexts, context);
}

static tsw_status add_definition(tsw_otf2_layout *layout, tsw_map *stacks, size_t row) {
    const tsw_otf2_catalog *catalog = &layout->catalog;
    const uint64_t *fields = tsw_otf2_fields(catalog, row);
    switch (catalog->model->trace.otf2_definitions.kind[row]) {
    case TSW_DEF_CallingContext:
        return add_context(layout, stacks, row);
    case TSW_DEF_Comm:
        return add_communicator(layout, row, group_size(catalog, fields[TSW_COMM_GROUP]));
    case TSW_DEF_InterComm:
        return add_communicator(layout, row,
                                (int64_t)group_size(catalog, fields[TSW_COMM_GROUP]) +
                                    group_size(catalog, fields[TSW_COMM_OTHER_GROUP]));
    case TSW_DEF_RmaWin: {
        const uint64_t *comm = tsw_otf2_find(catalog, TSW_FIELD_Comm, fields[WINDOW_COMM]);
        return add_communicator(layout, row, comm ? group_size(catalog, comm[TSW_COMM_GROUP]) : 0);
    }
    case TSW_DEF_Attribute: /* APEX's name for it */
        if (strcmp(tsw_model_text(catalog->model, tsw_otf2_text(catalog, fields[1])), "GUID") == 0)
            layout->task_attribute = (int64_t)fields[0];
        return TSW_OK;
    default:
        return TSW_OK;
    }
}

tsw_status tsw_otf2_layout_build(tsw_otf2_layout *layout, const tsw_model *model) {
    const size_t rows = model->trace.otf2_definitions.rows;
    layout->kinds = TSW_EMPTY_TABLE(kinds);
    layout->communicators = TSW_EMPTY_TABLE(communicators);
    layout->locations = TSW_EMPTY_TABLE(otf2_location_list);
    layout->task_attribute = -1;
    /* APEX logs the tasks of a runtime, as our export of a Legion run does; lo2s a CPU's threads.
     */
    layout->logs_scheduling = tsw_otf2_created_by(model, "APEX") ||
                              tsw_otf2_created_by(model, "tracesweep") ||
                              tsw_otf2_created_by(model, "lo2s");
    TSW_TRY(tsw_otf2_catalog_build(&layout->catalog, model));
    layout->numbers = tsw_alloc(rows, sizeof *layout->numbers);
    layout->regions = tsw_alloc(rows, sizeof *layout->regions);
    if (!layout->numbers || !layout->regions)
        return TSW_E_MEMORY;
    memset(layout->numbers, -1, rows * sizeof *layout->numbers);
    TSW_TRY(list_regions(layout));
    TSW_SCOPED(tsw_map) stacks = {0};
    for (size_t row = 0; row < rows; row++)
        TSW_TRY(add_definition(layout, &stacks, row));
    TSW_TRY(tsw_otf2_metrics_build(&layout->metrics, &layout->catalog));
    return number_nodes(layout);
}

void tsw_otf2_layout_release(tsw_otf2_layout *layout) {
    tsw_otf2_catalog_release(&layout->catalog);
    tsw_free(layout->numbers);
    tsw_free(layout->regions);
    tsw_free(layout->by_id);
    tsw_free(layout->contexts.items);
    tsw_map_release(&layout->nodes);
    tsw_table_release(&layout->locations.table);
    tsw_table_release(&layout->kinds.table);
    tsw_table_release(&layout->communicators.table);
    tsw_otf2_metrics_release(&layout->metrics);
    *layout = (tsw_otf2_layout){0};
}

bool tsw_otf2_is_accelerator(const tsw_otf2_layout *layout, uint64_t location) {
    const uint64_t *fields = tsw_otf2_find(&layout->catalog, TSW_FIELD_Location, location);
    return fields && fields[TSW_LOCATION_TYPE] == OTF2_LOCATION_TYPE_ACCELERATOR_STREAM;
}

uint64_t tsw_otf2_task_of(const tsw_otf2_layout *layout, const tsw_otf2_event *event) {
    const uint64_t *attribute = event->fields + event->field_count;
    for (size_t i = 0; i < event->attribute_count; i++, attribute += TSW_OTF2_ATTRIBUTE_WORDS)
        if ((int64_t)attribute[0] == layout->task_attribute)
            return attribute[2];
    return 0;
}

/* The node of a member of a group that lists locations or processes. */
static int32_t listed_node(const tsw_otf2_layout *layout, const uint64_t *list, uint64_t place) {
    const uint64_t member = list[TSW_GROUP_MEMBERS + place];
    if (list[TSW_GROUP_TYPE] == TSW_GROUP_OF_PROCESSES)
        return (int32_t)tsw_map_get(&layout->nodes, member);
    return tsw_otf2_number(layout, TSW_FIELD_Location, member);
}

static int32_t member_node(const tsw_otf2_viewpoint *view, const uint64_t *group, uint64_t rank) {
    if (group[TSW_GROUP_TYPE] == OTF2_GROUP_TYPE_COMM_SELF)
        return rank == 0 ? view->node : -1;
    if (rank >= group[TSW_GROUP_SIZE])
        return -1;
    if (group[TSW_GROUP_TYPE] != OTF2_GROUP_TYPE_COMM_GROUP)
        return listed_node(view->layout, group, rank);
    const uint64_t member = group[TSW_GROUP_MEMBERS + rank];
    const uint64_t *all = view->layout->catalog.ranks[(uint8_t)group[TSW_GROUP_PARADIGM]];
    if (!all || member >= all[TSW_GROUP_SIZE])
        return -1;
    if (group[TSW_GROUP_PARADIGM] == OTF2_PARADIGM_MPI)
        return (int32_t)member;
    return listed_node(view->layout, all, member);
}

/* Ranks of an intercommunicator count in the group that the caller is not in. */
static tsw_otf2_communicator look_up(const tsw_otf2_viewpoint *view, uint64_t id) {
    const tsw_otf2_catalog *catalog = &view->layout->catalog;
    const int64_t row = tsw_map_get(&catalog->rows[TSW_FIELD_Comm], id);
    if (row < 0)
        return (tsw_otf2_communicator){id, -1};
    const uint64_t *fields = tsw_otf2_fields(catalog, (size_t)row);
    const uint64_t *group = tsw_otf2_find(catalog, TSW_FIELD_Group, fields[TSW_COMM_GROUP]);
    const bool joins = catalog->model->trace.otf2_definitions.kind[row] == TSW_DEF_InterComm;
    for (uint64_t rank = 0; joins && group && rank < group[TSW_GROUP_SIZE]; rank++)
        if (member_node(view, group, rank) == view->node) {
            group = tsw_otf2_find(catalog, TSW_FIELD_Group, fields[TSW_COMM_OTHER_GROUP]);
            break;
        }
    if (group && (group[TSW_GROUP_FLAGS] & OTF2_GROUP_FLAG_GLOBAL_MEMBERS))
        group = catalog->ranks[(uint8_t)group[TSW_GROUP_PARADIGM]];
    return (tsw_otf2_communicator){id, view->layout->numbers[row], joins, group};
}

tsw_status tsw_otf2_peer(tsw_otf2_viewpoint *view, uint64_t communicator, uint64_t rank,
                         int32_t *peer) {
    if (!view->current || view->current->id != communicator) {
        int64_t place;
        TSW_TRY(tsw_map_number(&view->places, communicator, &place));
        if ((size_t)place == view->known.count)
            TSW_TRY(TSW_PUSH(&view->known, look_up(view, communicator)));
        view->current = &view->known.items[place];
    }
    *peer = view->current->group ? member_node(view, view->current->group, rank) : -1;
    return TSW_OK;
}

void tsw_otf2_viewpoint_release(tsw_otf2_viewpoint *view) {
    tsw_map_release(&view->places);
    tsw_free(view->known.items);
    *view = (tsw_otf2_viewpoint){0};
}
#endif
