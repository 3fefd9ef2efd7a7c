/* Derives nodes, kinds and communicators from an archive's definitions. */
#ifdef TSW_HAVE_OTF2
#include "io/otf2/layout.h"

#include "kernels/base/memory.h"
#include "kernels/base/sort.h"

#include <otf2/otf2.h>
#include <string.h>
#include <strings.h>

enum { REGION_ROLE = 4, REGION_PARADIGM };
enum { PROCESS_CREATOR = 4 };

/* EZTrace calls every region a user function, so the names of library calls have to count too. */
static const char *const library_prefixes[] = {"MPI_",
                                               "pthread_",
                                               "OpenMP barrier",
                                               "OpenMP implicit barrier",
                                               "GOMP_barrier",
                                               "!$omp barrier",
                                               "!$omp implicit barrier",
                                               "!$omp idle",
                                               "omp_set_lock",
                                               "omp_set_nest_lock",
                                               "omp_unset_"};
/* What runs in these is the program's own code, whatever role the tracer gives them. */
static const char *const parallel_prefixes[] = {"OpenMP parallel", "!$omp parallel",
                                                "OpenMP implicit task", "!$omp implicit task",
                                                "!$omp implicit_task"};

static bool starts_with_any(const char *name, const char *const *prefixes, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (strncasecmp(name, prefixes[i], strlen(prefixes[i])) == 0)
            return true;
    return false;
}

static tsw_role role_of(const char *name, uint64_t role, uint64_t paradigm) {
    if (starts_with_any(name, library_prefixes, TSW_COUNT(library_prefixes)))
        return TSW_ROLE_META;
    if (starts_with_any(name, parallel_prefixes, TSW_COUNT(parallel_prefixes)))
        return TSW_ROLE_APPLICATION;
    switch (paradigm) {
    case OTF2_PARADIGM_MPI:
    case OTF2_PARADIGM_SHMEM:
    case OTF2_PARADIGM_GASPI:
    case OTF2_PARADIGM_MEASUREMENT_SYSTEM:
        return TSW_ROLE_META;
    case OTF2_PARADIGM_USER:
    case OTF2_PARADIGM_COMPILER:
        return TSW_ROLE_APPLICATION;
    default:
        break;
    }
    switch (role) {
    case OTF2_REGION_ROLE_WRAPPER:
    case OTF2_REGION_ROLE_BARRIER:
    case OTF2_REGION_ROLE_IMPLICIT_BARRIER:
    case OTF2_REGION_ROLE_CRITICAL:
    case OTF2_REGION_ROLE_ORDERED:
    case OTF2_REGION_ROLE_FLUSH:
    case OTF2_REGION_ROLE_TASK_CREATE:
    case OTF2_REGION_ROLE_TASK_WAIT:
        return TSW_ROLE_META;
    default:
        return TSW_ROLE_APPLICATION;
    }
}

static tsw_status add_region(tsw_otf2_layout *layout, size_t row) {
    const uint64_t *fields = tsw_otf2_fields(&layout->catalog, row);
    const tsw_text text = tsw_otf2_text(&layout->catalog, fields[1]);
    const char *name = tsw_model_text(layout->catalog.model, text);
    const uint64_t role = fields[REGION_ROLE], paradigm = fields[REGION_PARADIGM];
    layout->regions[row] = (tsw_otf2_region){(int32_t)layout->kinds.rows,
                                             tsw_otf2_behaviour_of(name, role, paradigm), true};
    return tsw_kinds_push(&layout->kinds,
                          (tsw_kinds_row){TSW_REGION, text, 0, role_of(name, role, paradigm)});
}

/* Regions of one name are one kind. */
static tsw_status merge_regions(tsw_otf2_layout *layout) {
    const tsw_model *model = layout->catalog.model;
    tsw_kinds_row undefined = {TSW_REGION};
    TSW_TRY(tsw_intern_string(model->strings, "(undefined region)", &undefined.name));
    TSW_TRY(tsw_kinds_push(&layout->kinds, undefined));
    const size_t count = layout->kinds.rows;
    TSW_OWNED int32_t *merged = tsw_alloc(count, sizeof *merged);
    layout->by_id = tsw_alloc(count, sizeof *layout->by_id);
    if (!merged || !layout->by_id)
        return TSW_E_MEMORY;
    TSW_TRY(tsw_table_reduce(&layout->kinds.table, model->strings, merged));
    layout->undefined.kind = merged[count - 1];
    for (size_t row = 0; row < model->trace.otf2_definitions.rows; row++)
        if (layout->regions[row].defined)
            layout->regions[row].kind = merged[layout->regions[row].kind];
    for (size_t id = 0; id < count; id++)
        layout->by_id[id] = tsw_otf2_region_of(layout, id);
    layout->small_ids = count;
    return TSW_OK;
}

/* A location's group, or for an accelerator's group the process that created it. */
static uint64_t process_of(const tsw_otf2_catalog *catalog, size_t location_row) {
    const uint64_t id = tsw_otf2_fields(catalog, location_row)[TSW_LOCATION_GROUP];
    const uint64_t *group = tsw_otf2_find(catalog, TSW_FIELD_LocationGroup, id);
    const bool created = group && group[2] != OTF2_LOCATION_GROUP_TYPE_PROCESS &&
                         group[PROCESS_CREATOR] != OTF2_UNDEFINED_LOCATION_GROUP;
    return created ? group[PROCESS_CREATOR] : id;
}

/* A process's node is its MPI rank. Those without one follow, in the order of their ids. */
static tsw_status number_nodes(tsw_otf2_layout *layout) {
    const tsw_otf2_catalog *catalog = &layout->catalog;
    const tsw_otf2_definitions *definitions = &catalog->model->trace.otf2_definitions;
    TSW_SCOPED(tsw_map) nodes = {0};
    const uint64_t *ranks = catalog->ranks[OTF2_PARADIGM_MPI];
    layout->node_count = ranks ? (int32_t)ranks[TSW_GROUP_SIZE] : 0;
    for (int32_t rank = layout->node_count; rank-- > 0;) {
        const int64_t row =
            tsw_map_get(&catalog->rows[TSW_FIELD_Location], ranks[TSW_GROUP_MEMBERS + rank]);
        if (row >= 0) {
            layout->numbers[row] = rank;
            TSW_TRY(tsw_map_set(&nodes, process_of(catalog, (size_t)row), rank));
        }
    }
    TSW_LOCAL_VEC(int64_t, processes);
    TSW_LOCAL_VEC(uint32_t, rows);
    for (size_t row = 0; row < definitions->rows; row++)
        if (definitions->kind[row] == TSW_DEF_Location && layout->numbers[row] < 0) {
            TSW_TRY(TSW_PUSH(&processes, (int64_t)process_of(catalog, row)));
            TSW_TRY(TSW_PUSH(&rows, (uint32_t)row));
        }
    TSW_TRY(tsw_sort_pairs(processes.items, rows.items, rows.count));
    for (size_t i = 0; i < rows.count; i++) {
        const uint64_t process = (uint64_t)processes.items[i];
        if (tsw_map_get(&nodes, process) < 0)
            TSW_TRY(tsw_map_set(&nodes, process, layout->node_count++));
        layout->numbers[rows.items[i]] = (int32_t)tsw_map_get(&nodes, process);
    }
    return TSW_OK;
}

static int32_t group_size(const tsw_otf2_catalog *catalog, uint64_t id) {
    const uint64_t *group = tsw_otf2_find(catalog, TSW_FIELD_Group, id);
    if (!group)
        return 0;
    return group[TSW_GROUP_TYPE] == OTF2_GROUP_TYPE_COMM_SELF ? 1 : (int32_t)group[TSW_GROUP_SIZE];
}

static tsw_status add_definition(tsw_otf2_layout *layout, size_t row) {
    const tsw_otf2_catalog *catalog = &layout->catalog;
    const uint64_t *fields = tsw_otf2_fields(catalog, row);
    const tsw_otf2_definition_kind kind = catalog->model->trace.otf2_definitions.kind[row];
    if (kind == TSW_DEF_Region)
        return add_region(layout, row);
    /* A parent that is defined later counts as none, so chains cannot loop. */
    if (kind == TSW_DEF_CallingContext)
        layout->numbers[row] =
            tsw_otf2_number(layout, TSW_FIELD_CallingContext, fields[TSW_CONTEXT_PARENT]) + 1;
    if (kind != TSW_DEF_Comm && kind != TSW_DEF_InterComm)
        return TSW_OK;
    int64_t members = group_size(catalog, fields[TSW_COMM_GROUP]);
    if (kind == TSW_DEF_InterComm)
        members += group_size(catalog, fields[TSW_COMM_OTHER_GROUP]);
    layout->numbers[row] = (int32_t)layout->communicators.rows;
    return tsw_communicators_push(&layout->communicators,
                                  (tsw_communicators_row){(int32_t)tsw_min(members, INT32_MAX)});
}

tsw_status tsw_otf2_layout_build(tsw_otf2_layout *layout, const tsw_model *model) {
    const size_t rows = model->trace.otf2_definitions.rows;
    layout->kinds = TSW_EMPTY_TABLE(kinds);
    layout->communicators = TSW_EMPTY_TABLE(communicators);
    TSW_TRY(tsw_otf2_catalog_build(&layout->catalog, model));
    layout->numbers = tsw_alloc(rows, sizeof *layout->numbers);
    layout->regions = tsw_alloc(rows, sizeof *layout->regions);
    if (!layout->numbers || !layout->regions)
        return TSW_E_MEMORY;
    memset(layout->numbers, -1, rows * sizeof *layout->numbers);
    for (size_t row = 0; row < rows; row++)
        TSW_TRY(add_definition(layout, row));
    TSW_TRY(merge_regions(layout));
    TSW_TRY(tsw_otf2_metrics_build(&layout->metrics, &layout->catalog));
    return number_nodes(layout);
}

void tsw_otf2_layout_release(tsw_otf2_layout *layout) {
    tsw_otf2_catalog_release(&layout->catalog);
    tsw_free(layout->numbers);
    tsw_free(layout->regions);
    tsw_free(layout->by_id);
    tsw_table_release(&layout->kinds.table);
    tsw_table_release(&layout->communicators.table);
    tsw_otf2_metrics_release(&layout->metrics);
    *layout = (tsw_otf2_layout){0};
}

static int32_t member_node(const tsw_otf2_viewpoint *view, const uint64_t *group, uint64_t rank) {
    if (group[TSW_GROUP_TYPE] == OTF2_GROUP_TYPE_COMM_SELF)
        return rank == 0 ? view->node : -1;
    if (rank >= group[TSW_GROUP_SIZE])
        return -1;
    const uint64_t member = group[TSW_GROUP_MEMBERS + rank];
    if (group[TSW_GROUP_TYPE] != OTF2_GROUP_TYPE_COMM_GROUP)
        return tsw_otf2_number(view->layout, TSW_FIELD_Location, member);
    const uint64_t *all = view->layout->catalog.ranks[(uint8_t)group[TSW_GROUP_PARADIGM]];
    if (!all || member >= all[TSW_GROUP_SIZE])
        return -1;
    if (group[TSW_GROUP_PARADIGM] == OTF2_PARADIGM_MPI)
        return (int32_t)member;
    return tsw_otf2_number(view->layout, TSW_FIELD_Location, all[TSW_GROUP_MEMBERS + member]);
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
