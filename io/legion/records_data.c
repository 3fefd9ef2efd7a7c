/* Records of copies, fills, partitions and instances. */
#include "io/legion/loader.h"

static tsw_status read_transfer(tsw_loader *loader, tsw_record record) {
    static const uint8_t places[TSW_RECORD_COUNT] = {[TSW_R_CopyInfo] = TSW_ON_COPY,
                                                     [TSW_R_FillInfo] = TSW_ON_FILL,
                                                     [TSW_R_PartitionInfo] = TSW_ON_PARTITION};
    tsw_raw_transfer transfer = {.bytes = tsw_max((int64_t)TSW_GET(record, size), 0),
                                 .partition_op = (uint32_t)TSW_GET(record, part_op),
                                 .place = places[record.layout->type]};
    tsw_read_work(record, &transfer.work);
    if (!tsw_loader_check_times(loader, &transfer.work))
        return TSW_OK;
    /* Up to 22.09 a transfer names its own memories. */
    if (TSW_HAS(record, dst))
        TSW_TRY(TSW_PUSH(&loader->details,
                         (tsw_transfer_detail){.source = TSW_GET(record, src),
                                               .target = TSW_GET(record, dst),
                                               .transfer = (int64_t)loader->shard.transfers.count,
                                               .has_memories = true}));
    return TSW_PUSH(&loader->shard.transfers, transfer);
}
TSW_HANDLER(read_transfer)

static tsw_status read_detail(tsw_loader *loader, tsw_record record) {
    const tsw_shard *shard = &loader->shard;
    tsw_transfer_detail detail = {.fevent = TSW_GET(record, fevent),
                                  .source = TSW_GET(record, src),
                                  .target = TSW_GET(record, dst),
                                  .source_instance = TSW_GET(record, src_inst),
                                  .target_instance = TSW_GET(record, dst_inst),
                                  .transfer = -1,
                                  .fields = 1, /* from 22.12 there is one record for each field */
                                  .source_field = (uint32_t)TSW_GET(record, src_fid),
                                  .indirect = TSW_GET(record, indirect) != 0,
                                  .has_memories = TSW_HAS(record, dst)};
    if (TSW_HAS(record, num_fields))
        detail.fields = (uint16_t)TSW_GET(record, num_fields);
    if (shard->transfers.count &&
        shard->transfers.items[shard->transfers.count - 1].work.fevent == detail.fevent)
        detail.transfer = (int64_t)shard->transfers.count - 1;
    return TSW_PUSH(&loader->details, detail);
}
TSW_HANDLER(read_detail)

/* Up to 22.09 neither an instance's id nor its operation is unique, but the pair is. */
static uint64_t instance_key(tsw_record record) {
    if (TSW_HAS(record, inst_uid))
        return TSW_GET(record, inst_uid);
    if (TSW_HAS(record, fevent))
        return TSW_GET(record, fevent);
    return tsw_mix(TSW_GET(record, inst_id), TSW_GET(record, op_id), 1);
}

static tsw_status read_instance(tsw_loader *loader, tsw_record record) {
    tsw_shard *shard = &loader->shard;
    const uint64_t key = instance_key(record);
    const bool by_event = TSW_HAS(record, inst_uid) || TSW_HAS(record, fevent);
    int64_t at = key ? tsw_map_get(&loader->instance_of_key, key) : -1;
    /* A second life under one key is another instance, unless it is the very same. */
    const bool ends = record.layout->type == TSW_R_InstTimelineInfo;
    if (at >= 0 && ends && shard->instances.items[at].destroyed) {
        if (by_event ||
            shard->instances.items[at].destroy_ns == (int64_t)TSW_GET(record, destroy)) {
            tsw_loader_fault(loader, TSW_FAULT_duplicate_record);
            return TSW_OK;
        }
        const tsw_raw_instance again = shard->instances.items[at];
        at = (int64_t)shard->instances.count;
        TSW_TRY(TSW_PUSH(&shard->instances, again));
    } else if (at < 0) {
        at = (int64_t)shard->instances.count;
        TSW_TRY(TSW_PUSH(&shard->instances,
                         (tsw_raw_instance){key, by_event ? key : TSW_GET(record, inst_id),
                                            TSW_GET(record, op_id)}));
    }
    TSW_TRY(tsw_map_set(&loader->instance_of_key, key, at));
    tsw_raw_instance *instance = &shard->instances.items[at];
    instance->creator |= TSW_GET(record, creator);
    if (TSW_HAS(record, mem_id)) {
        instance->memory = TSW_GET(record, mem_id);
        instance->bytes = tsw_max((int64_t)TSW_GET(record, size), 0);
    }
    if (!TSW_HAS(record, create) || (instance->destroyed && !ends))
        return TSW_OK;
    /* An instance that is logged only as created has no stop to check its start against. */
    const int64_t last_start_ns = loader->last_start_ns;
    tsw_work life;
    tsw_read_work(record, &life);
    life.start_ns = life.ready_ns = tsw_record_time(record, TSW_F_ready, life.create_ns);
    life.stop_ns = ends ? (int64_t)TSW_GET(record, destroy) : life.start_ns;
    if (!tsw_loader_check_times(loader, &life))
        life = (tsw_work){0};
    loader->last_start_ns = last_start_ns;
    instance->create_ns = life.create_ns;
    instance->ready_ns = life.start_ns;
    instance->destroy_ns = life.stop_ns;
    instance->destroyed = ends;
    return TSW_OK;
}
TSW_HANDLER(read_instance)

static tsw_status read_instance_region(tsw_loader *loader, tsw_record record) {
    return TSW_PUSH(&loader->shard.instance_parts,
                    (tsw_instance_part){instance_key(record), TSW_GET(record, tree_id),
                                        TSW_SPACE_ID(record, ispace_id), .is_field = false});
}
TSW_HANDLER(read_instance_region)

static tsw_status read_instance_field(tsw_loader *loader, tsw_record record) {
    return TSW_PUSH(&loader->shard.instance_parts,
                    (tsw_instance_part){instance_key(record), TSW_SPACE_ID(record, fspace_id),
                                        TSW_GET(record, field_id), .is_field = true});
}
TSW_HANDLER(read_instance_field)

const tsw_handler tsw_data_handlers[TSW_RECORD_COUNT] = {
    [TSW_R_CopyInfo] = read_transfer_run,
    [TSW_R_FillInfo] = read_transfer_run,
    [TSW_R_PartitionInfo] = read_transfer_run,
    [TSW_R_CopyInstInfo] = read_detail_run,
    [TSW_R_FillInstInfo] = read_detail_run,
    [TSW_R_InstCreateInfo] = read_instance_run,
    [TSW_R_InstUsageInfo] = read_instance_run,
    [TSW_R_InstTimelineInfo] = read_instance_run,
    [TSW_R_PhysicalInstRegionDesc] = read_instance_region_run,
    [TSW_R_PhysicalInstLayoutDesc] = read_instance_field_run};

static void set_issuers(tsw_loader *loader) {
    tsw_shard *shard = &loader->shard;
    for (size_t i = 0; i < loader->instance_events.count; i++) {
        const tsw_instance_event ready = loader->instance_events.items[i];
        tsw_raw_events *events = ready.foreign ? &shard->foreign_events : &shard->own_events;
        const int64_t instance = tsw_map_get(&loader->instance_of_key, ready.instance_key);
        if (instance >= 0)
            events->rows.items[ready.row].issuer = shard->instances.items[instance].creator;
    }
}

tsw_status tsw_loader_join_instances(tsw_loader *loader) {
    tsw_shard *shard = &loader->shard;
    set_issuers(loader);
    size_t kept = 0;
    for (size_t i = 0; i < shard->instances.count; i++) {
        tsw_raw_instance instance = shard->instances.items[i];
        if (!instance.memory) {
            tsw_loader_fault(loader, TSW_FAULT_zero_id);
            continue;
        }
        const tsw_track_key track = {instance.memory, 0, tsw_resource_node(instance.memory),
                                     TSW_ON_MEMORY};
        TSW_TRY(tsw_loader_track(loader, track, &instance.track));
        /* With an event graph, an instance's unique event fires when it is deleted. */
        if (instance.key && instance.key == instance.instance &&
            loader->preamble->declares[TSW_R_EventMergerInfo])
            TSW_TRY(tsw_loader_event(
                loader, TSW_EVENT_DELETION,
                (tsw_raw_event){instance.key, .performed_ns = instance.destroy_ns}));
        if (!instance.destroyed)
            tsw_loader_fault(loader, TSW_FAULT_undestroyed_instance);
        shard->instances.items[kept++] = instance;
    }
    shard->instances.count = kept;
    return TSW_OK;
}
