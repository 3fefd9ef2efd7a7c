/* Records of copies, fills, partitions and instances. */
#include "io/legion/intake.h"

/* Until it is joined, a move's `track` is its place and its `fields` its partition operation. */
static tsw_status read_move(tsw_intake *intake, tsw_record record) {
    const tsw_record_type type = record.plan->type;
    tsw_move move = {.bytes = tsw_max((int64_t)TSW_GET(record, size), 0),
                     .fields = (int32_t)(TSW_GET(record, part_op) & INT32_MAX),
                     .moves_data = type != TSW_R_PartitionInfo};
    tsw_read_work(record, &move.work);
    move.work.track = type == TSW_R_CopyInfo   ? TSW_ON_COPY
                      : type == TSW_R_FillInfo ? TSW_ON_FILL
                                               : TSW_ON_PARTITION;
    if (!tsw_intake_check_times(intake, &move.work))
        return TSW_OK;
    /* Up to 22.09 a move names its own memories. */
    if (TSW_HAS(record, dst))
        TSW_TRY(
            TSW_PUSH(&intake->details, (tsw_move_detail){.source = TSW_GET(record, src),
                                                         .target = TSW_GET(record, dst),
                                                         .move = (int64_t)intake->shard.moves.count,
                                                         .has_memories = true}));
    return TSW_PUSH(&intake->shard.moves, move);
}
TSW_HANDLER(read_move)

static tsw_status read_detail(tsw_intake *intake, tsw_record record) {
    const tsw_shard *shard = &intake->shard;
    tsw_move_detail detail = {TSW_GET(record, fevent),
                              TSW_GET(record, src),
                              TSW_GET(record, dst),
                              TSW_GET(record, src_inst),
                              TSW_GET(record, dst_inst),
                              -1,
                              TSW_HAS(record, num_fields) ? (uint16_t)TSW_GET(record, num_fields)
                                                          : 1,
                              TSW_GET(record, indirect) != 0,
                              TSW_HAS(record, dst)};
    if (shard->moves.count &&
        shard->moves.items[shard->moves.count - 1].work.fevent == detail.fevent)
        detail.move = (int64_t)shard->moves.count - 1;
    return TSW_PUSH(&intake->details, detail);
}
TSW_HANDLER(read_detail)

/* Up to 22.09 neither an instance's id nor its operation is unique, but the pair is. */
static uint64_t instance_key(tsw_record record) {
    if (TSW_HAS(record, inst_uid))
        return TSW_GET(record, inst_uid);
    return TSW_HAS(record, fevent) ? TSW_GET(record, fevent)
                                   : tsw_mix(TSW_GET(record, inst_id), TSW_GET(record, op_id), 1);
}

static tsw_status read_instance(tsw_intake *intake, tsw_record record) {
    tsw_shard *shard = &intake->shard;
    const uint64_t key = instance_key(record);
    const bool by_event = TSW_HAS(record, inst_uid) || TSW_HAS(record, fevent);
    int64_t at = key ? tsw_map_get(&intake->instance_of_key, key) : -1;
    /* A second life under one key is another instance, unless it is the very same. */
    const bool ends = record.plan->type == TSW_R_InstTimelineInfo;
    if (at >= 0 && ends && shard->instances.items[at].destroyed) {
        if (by_event ||
            shard->instances.items[at].destroy_ns == (int64_t)TSW_GET(record, destroy)) {
            tsw_intake_fault(intake, TSW_FAULT_duplicate_record);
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
    TSW_TRY(tsw_map_set(&intake->instance_of_key, key, at));
    tsw_raw_instance *instance = &shard->instances.items[at];
    instance->creator |= TSW_GET(record, creator);
    if (TSW_HAS(record, mem_id)) {
        instance->memory = TSW_GET(record, mem_id);
        instance->bytes = tsw_max((int64_t)TSW_GET(record, size), 0);
    }
    if (!TSW_HAS(record, create) || (instance->destroyed && !ends))
        return TSW_OK;
    tsw_work life;
    tsw_read_work(record, &life);
    life.start_ns = life.ready_ns = TSW_HAS(record, ready) ? life.ready_ns : life.create_ns;
    life.stop_ns = ends ? (int64_t)TSW_GET(record, destroy) : life.start_ns;
    if (!tsw_intake_check_times(intake, &life))
        life = (tsw_work){0};
    instance->create_ns = life.create_ns;
    instance->ready_ns = life.start_ns;
    instance->destroy_ns = life.stop_ns;
    instance->destroyed = ends;
    return TSW_OK;
}
TSW_HANDLER(read_instance)

static tsw_status read_instance_part(tsw_intake *intake, tsw_record record) {
    const bool field = record.plan->type == TSW_R_PhysicalInstLayoutDesc;
    const tsw_instance_part part = {
        instance_key(record), field ? TSW_SPACE_ID(record, fspace_id) : TSW_GET(record, tree_id),
        field ? TSW_GET(record, field_id) : TSW_SPACE_ID(record, ispace_id), field};
    return TSW_PUSH(&intake->shard.instance_parts, part);
}
TSW_HANDLER(read_instance_part)

tsw_handler tsw_data_handler(tsw_record_type type) {
    if (type >= TSW_R_CopyInfo && type <= TSW_R_PartitionInfo)
        return read_move_run;
    if (type == TSW_R_CopyInstInfo || type == TSW_R_FillInstInfo)
        return read_detail_run;
    if (type >= TSW_R_InstCreateInfo && type <= TSW_R_InstTimelineInfo)
        return read_instance_run;
    return type == TSW_R_PhysicalInstRegionDesc || type == TSW_R_PhysicalInstLayoutDesc
               ? read_instance_part_run
               : NULL;
}

static void name_issuers(tsw_intake *intake, tsw_raw_events *events) {
    const uint8_t *kinds = events->kinds.items;
    const uint8_t *end = kinds ? kinds + events->kinds.count : NULL;
    for (const uint8_t *at = kinds;
         kinds && (at = memchr(at, TSW_EVENT_INSTANCE_READY, (size_t)(end - at))); at++) {
        tsw_raw_event *row = &events->rows.items[at - kinds];
        const int64_t instance = tsw_map_get(&intake->instance_of_key, row->issuer);
        row->issuer = instance < 0 ? 0 : intake->shard.instances.items[instance].creator;
    }
}

tsw_status tsw_intake_join_instances(tsw_intake *intake) {
    tsw_shard *shard = &intake->shard;
    name_issuers(intake, &shard->own_events);
    name_issuers(intake, &shard->foreign_events);
    size_t kept = 0;
    for (size_t i = 0; i < shard->instances.count; i++) {
        tsw_raw_instance instance = shard->instances.items[i];
        if (!instance.memory) {
            tsw_intake_fault(intake, TSW_FAULT_zero_id);
            continue;
        }
        const tsw_track_key track = {instance.memory, 0, tsw_resource_node(instance.memory),
                                     TSW_ON_MEMORY};
        TSW_TRY(tsw_intake_track(intake, track, &instance.track));
        if (instance.key && instance.key == instance.instance &&
            intake->preamble->declares[TSW_R_EventMergerInfo])
            TSW_TRY(tsw_intake_event(
                intake, TSW_EVENT_DELETION,
                (tsw_raw_event){instance.key, .performed_ns = instance.destroy_ns}));
        if (!instance.destroyed)
            tsw_intake_fault(intake, TSW_FAULT_undestroyed_instance);
        shard->instances.items[kept++] = instance;
    }
    shard->instances.count = kept;
    return TSW_OK;
}
