/* Lists the processes and locations of an archive, and how much is known of each. */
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
#include <otf2/otf2.h>

static const char *kind_of(uint64_t type) {
    if (type == OTF2_LOCATION_TYPE_ACCELERATOR_STREAM)
        return "GPU Device";
    return type == OTF2_LOCATION_TYPE_METRIC ? "Metric" : "CPU";
}

tsw_status tsw_otf2_list_processes(tsw_job *job, const tsw_otf2_layout *layout, const char *path) {
    const tsw_otf2_catalog *catalog = &layout->catalog;
    tsw_model *model = job->model;
    tsw_trace *trace = &model->trace;
    tsw_tracks *tracks = &trace->tracks;
    for (size_t row = 0; row < trace->otf2_definitions.rows; row++) {
        const uint64_t *fields = tsw_otf2_fields(catalog, row);
        if (trace->otf2_definitions.kind[row] != TSW_DEF_Location ||
            tsw_otf2_find(catalog, TSW_FIELD_Location, fields[0]) != fields ||
            !tsw_node_selected(job->settings, layout->numbers[row]))
            continue;
        tsw_tracks_row track = {.node = layout->numbers[row],
                                .type = TSW_PROCESSOR,
                                .id = fields[0],
                                .name = tsw_otf2_text(catalog, fields[1]),
                                .source_node = -1};
        TSW_TRY(tsw_intern_string(model->strings, kind_of(fields[TSW_LOCATION_TYPE]), &track.kind));
        TSW_TRY(tsw_tracks_push(tracks, track));
    }
    if (tracks->rows == 0)
        return TSW_FAIL(TSW_E_INPUT, "%s: --nodes selects none of its processes, which are 0-%d",
                        path, layout->node_count - 1);
    TSW_TRY(tsw_table_sort(&tracks->table, model->strings));
    for (size_t i = 0; i < tracks->rows; i++) {
        if (i > 0 && tracks->node[i] == tracks->node[i - 1])
            continue;
        const uint64_t group =
            tsw_otf2_find(catalog, TSW_FIELD_Location, tracks->id[i])[TSW_LOCATION_GROUP];
        const tsw_text name = tsw_otf2_name(catalog, TSW_FIELD_LocationGroup, group);
        TSW_TRY(tsw_nodes_push(&trace->nodes, (tsw_nodes_row){tracks->node[i], name, true}));
    }
    return TSW_OK;
}

tsw_status tsw_otf2_bound_processes(tsw_job *job, int64_t *known_until, const char *path) {
    tsw_model *model = job->model;
    tsw_nodes *nodes = &model->trace.nodes;
    TSW_TRY(tsw_otf2_bound_run(job));
    if (model->start_ns > model->stop_ns)
        return TSW_FAIL(TSW_E_INPUT,
                        "%s: the archive holds no event that can be read; check that the folder "
                        "of .evt and .def files beside it is whole",
                        path);
    TSW_TRY(tsw_comm_reduce(job->comm, TSW_REDUCE_MIN, known_until, nodes->rows));
    for (size_t i = 0; i < nodes->rows; i++) {
        nodes->complete[i] = known_until[i] == INT64_MAX;
        nodes->known_until_ns[i] =
            nodes->complete[i] ? 0 : tsw_max(known_until[i], model->start_ns);
    }
    return TSW_OK;
}
#endif
