/* The processors, memories and channels of the whole run, with their kinds and labels. */
#include "io/legion/link.h"

#include "kernels/table/exchange.h"

/* In the order of Realm's Processor::Kind and Memory::Kind. */
enum { GPU = 1 };

static const char *const processor_kinds[] = {"External", "GPU", "CPU",    "Utility", "IO",
                                              "Group",    "Set", "OpenMP", "Python"};
static const char *const memory_kinds[] = {
    "None", "Global", "System",   "Registered", "Socket",   "Zero-Copy",   "Framebuffer", "Disk",
    "HDF5", "File",   "L3 Cache", "L2 Cache",   "L1 Cache", "GPU Managed", "GPU Dynamic"};
static const char *const channel_kinds[] = {"copy",           "gather", "scatter",
                                            "gather_scatter", "fill",   "partition"};

const char *tsw_channel_kind(tsw_place place) {
    return channel_kinds[place - TSW_ON_COPY];
}

typedef struct {
    const tsw_link *link;
    int64_t memory_shift;
} naming;

/* The kind of a processor or memory as logged, or -1. */
static int64_t logged_kind(const naming *from, tsw_name_type type, uint64_t id) {
    const int64_t row = tsw_names_find(&from->link->names, type, id, 0);
    return row < 0 ? -1 : from->link->names.table.value[row];
}

static const char *memory_kind(const naming *from, uint64_t id) {
    const int64_t kind = logged_kind(from, TSW_NAME_MEMORY, id);
    if (kind < 0 || kind + from->memory_shift >= (int64_t)TSW_COUNT(memory_kinds))
        return "Unknown";
    return memory_kinds[kind + from->memory_shift];
}

static const char *processor_kind(const naming *from, tsw_track_key key) {
    const int64_t kind = logged_kind(from, TSW_NAME_PROCESSOR, key.id);
    if (key.place == TSW_ON_DEVICE && (kind == GPU || kind < 0))
        return "GPU Device";
    if (kind < 0 || kind >= (int64_t)TSW_COUNT(processor_kinds))
        return "Unknown";
    return processor_kinds[kind];
}

static void put_memory(tsw_bytes *label, const naming *from, const char *before, uint64_t id) {
    if (id)
        tsw_bytes_printf(label, "%snode %u %s %u", before, tsw_resource_node(id),
                         memory_kind(from, id), tsw_resource_index(id));
}

static tsw_status add_track(const naming *from, tsw_track_key key) {
    tsw_model *model = from->link->job->model;
    tsw_tracks_row row = {key.node, TSW_CHANNEL, key.id, key.source,
                          .source_node = key.source ? tsw_resource_node(key.source) : -1};
    TSW_SCOPED(tsw_bytes) label = {0};
    const char *kind;
    if (key.place >= TSW_ON_COPY) {
        kind = tsw_channel_kind(key.place);
        tsw_bytes_puts(&label, kind);
        put_memory(&label, from, " from ", key.source);
        put_memory(&label, from, " to ", key.id);
    } else if (key.place == TSW_ON_MEMORY) {
        const int64_t described = tsw_names_find(&from->link->names, TSW_NAME_MEMORY, key.id, 0);
        if (described >= 0)
            row.capacity_bytes = from->link->names.table.extra[described];
        row.type = TSW_MEMORY;
        kind = memory_kind(from, key.id);
    } else {
        row.type = TSW_PROCESSOR;
        kind = processor_kind(from, key);
    }
    if (row.type != TSW_CHANNEL)
        tsw_bytes_printf(&label, "%s %u", kind, tsw_resource_index(key.id));
    TSW_TRY(tsw_bytes_status(&label));
    TSW_TRY(tsw_intern_string(model->strings, kind, &row.kind));
    TSW_TRY(tsw_intern(model->strings, label.data, label.size, &row.name));
    return tsw_tracks_push(&model->trace.tracks, row);
}

/* An idle processor counts too, but only on a node whose log shows that it was idle. */
static tsw_status add_described(const naming *from) {
    const tsw_link *link = from->link;
    const tsw_name_rows *names = &link->names.table;
    for (size_t i = 0; i < names->rows && names->type[i] <= TSW_NAME_MEMORY; i++) {
        const bool memory = names->type[i] == TSW_NAME_MEMORY;
        tsw_track_key key = {names->a[i], 0, tsw_resource_node(names->a[i]),
                             memory ? TSW_ON_MEMORY : TSW_ON_PROCESSOR};
        if (tsw_is_processor_group(key.id) || !link->has_log[key.node] ||
            link->rank_of_node[key.node] != link->job->comm->rank)
            continue;
        TSW_TRY(add_track(from, key));
        key.place = TSW_ON_DEVICE;
        if (!memory && names->value[i] == GPU)
            TSW_TRY(add_track(from, key));
    }
    return TSW_OK;
}

static tsw_status add_used(const naming *from, tsw_shard *shard) {
    const tsw_job *job = from->link->job;
    shard->track_row = tsw_alloc(shard->tracks.count, sizeof *shard->track_row);
    if (!shard->track_row)
        return TSW_E_MEMORY;
    for (size_t i = 0; i < shard->tracks.count; i++) {
        const bool selected = tsw_node_selected(job->settings, shard->tracks.items[i].node);
        shard->track_row[i] = selected ? (int32_t)job->model->trace.tracks.rows : -1;
        if (selected)
            TSW_TRY(add_track(from, shard->tracks.items[i]));
    }
    return TSW_OK;
}

/* Other nodes' logs can show work on a node that has no log of its own. */
static tsw_status check_tracks(tsw_link *link) {
    tsw_model *model = link->job->model;
    const tsw_tracks *tracks = &model->trace.tracks;
    const int rank = link->job->comm->rank;
    int64_t undescribed = 0;
    for (size_t t = 0; t < tracks->rows; t++) {
        const int32_t node = tracks->node[t];
        link->own_tracks.begin += link->rank_of_node[node] < rank;
        link->own_tracks.end += link->rank_of_node[node] <= rank;
        if (!link->has_log[node] && (t == 0 || tracks->node[t - 1] != node))
            TSW_TRY(
                tsw_nodes_push(&model->trace.nodes,
                               (tsw_nodes_row){.node = node, .known_until_ns = model->stop_ns}));
        const tsw_name_type type =
            tracks->type[t] == TSW_MEMORY ? TSW_NAME_MEMORY : TSW_NAME_PROCESSOR;
        undescribed += tracks->type[t] != TSW_CHANNEL &&
                       tsw_names_find(&link->names, type, tracks->id[t], 0) < 0;
    }
    TSW_TRY(tsw_table_sort(&model->trace.nodes.table, model->strings));
    return tsw_legion_fault_report(link->job, TSW_FAULT_undescribed_resource, "",
                                   rank == 0 ? undescribed : 0);
}

tsw_status tsw_link_tracks(tsw_link *link) {
    tsw_model *model = link->job->model;
    /* 21.06 put "none" before the kinds of memory, and retired this meta task. */
    const naming from = {
        link, tsw_names_meta_kind(&link->names, model->strings, "Select Tunable") != UINT64_MAX};
    TSW_TRY(add_described(&from));
    for (size_t s = 0; s < link->shards.count; s++)
        TSW_TRY(add_used(&from, &link->shards.items[s]));
    TSW_OWNED int32_t *new_row = tsw_alloc(model->trace.tracks.rows, sizeof *new_row);
    if (!new_row)
        return TSW_E_MEMORY;
    TSW_TRY(tsw_table_unify(&model->trace.tracks.table, model->strings, link->job->comm, new_row));
    for (size_t s = 0; s < link->shards.count; s++) {
        const tsw_shard *shard = &link->shards.items[s];
        for (size_t i = 0; i < shard->tracks.count; i++)
            if (shard->track_row[i] >= 0)
                shard->track_row[i] = new_row[shard->track_row[i]];
    }
    return check_tracks(link);
}
