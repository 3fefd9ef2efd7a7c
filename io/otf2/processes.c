/* Lists the processes and locations of an archive, and finds when the run starts and stops. */
#include "io/otf2/processes.h"

#include "io/otf2/otf2.h"

tsw_status tsw_otf2_bound_run(tsw_job *job) {
    const tsw_extents *extents = &job->model->trace.otf2_extents;
    int64_t bounds[] = {-TSW_TIME_LIMIT, -TSW_TIME_LIMIT};
    for (size_t i = 0; i < extents->rows; i++) {
        bounds[0] = tsw_max(bounds[0], -extents->start_ns[i]);
        bounds[1] = tsw_max(bounds[1], extents->stop_ns[i]);
    }
    TSW_TRY(tsw_comm_reduce(job->comm, TSW_REDUCE_MAX, bounds, TSW_COUNT(bounds)));
    job->model->start_ns = -bounds[0];
    job->model->stop_ns = bounds[1];
    return TSW_OK;
}

#ifdef TSW_HAVE_OTF2
#include "kernels/base/sort.h"

#include <otf2/otf2.h>

tsw_status tsw_otf2_list_nodes(tsw_job *job, const tsw_otf2_layout *layout, const char *path) {
    const tsw_otf2_location_list *locations = &layout->locations;
    tsw_nodes *nodes = &job->model->trace.nodes;
    for (size_t i = 0; i < locations->rows; i++) {
        const int32_t node = locations->node[i];
        if ((i > 0 && node == locations->node[i - 1]) || !tsw_node_selected(job->settings, node))
            continue;
        const uint64_t *first =
            tsw_otf2_find(&layout->catalog, TSW_FIELD_Location, locations->id[i]);
        const tsw_text name =
            tsw_otf2_name(&layout->catalog, TSW_FIELD_LocationGroup, first[TSW_LOCATION_GROUP]);
        TSW_TRY(tsw_nodes_push(nodes, (tsw_nodes_row){node, name, true}));
    }
    if (nodes->rows == 0)
        return TSW_FAIL(TSW_E_INPUT, "%s: --nodes selects none of its processes, which are 0-%d",
                        path, layout->node_count - 1);
    return TSW_OK;
}

tsw_status tsw_otf2_list_tracks(tsw_model *model, const tsw_otf2_layout *layout) {
    const tsw_otf2_location_list *locations = &layout->locations;
    const tsw_nodes *nodes = &model->trace.nodes;
    for (size_t i = 0; i < locations->rows; i++) {
        const size_t node = tsw_lower_bound32(nodes->node, nodes->rows, locations->node[i]);
        const uint64_t *fields =
            tsw_otf2_find(&layout->catalog, TSW_FIELD_Location, locations->id[i]);
        if (node == nodes->rows || nodes->node[node] != locations->node[i] ||
            fields[TSW_LOCATION_TYPE] == OTF2_LOCATION_TYPE_METRIC)
            continue;
        tsw_tracks_row track = {.node = locations->node[i],
                                .type = TSW_PROCESSOR,
                                .id = locations->id[i],
                                .name = tsw_otf2_text(&layout->catalog, fields[1]),
                                .source_node = -1};
        const bool is_gpu = tsw_otf2_is_accelerator(layout, track.id);
        TSW_TRY(tsw_intern_string(model->strings, is_gpu ? "GPU Device" : "CPU", &track.kind));
        TSW_TRY(tsw_tracks_push(&model->trace.tracks, track));
    }
    return TSW_OK;
}
#endif
