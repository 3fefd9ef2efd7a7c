/* Records that describe the machine, name things, or list operations. */
#include "io/legion/loader.h"

static tsw_status add_name(tsw_loader *loader, tsw_name_rows_row row) {
    /* Earlier logs win. Within one the first name wins, unless it is meant to be overwritten. */
    const int64_t place = (int64_t)(loader->names.count & INT32_MAX);
    row.order = loader->name_order + (row.type == TSW_NAME_TASK_FINAL ? INT32_MAX - place : place);
    return TSW_PUSH(&loader->names, row);
}

static tsw_status read_name(tsw_loader *loader, tsw_record record) {
    tsw_name_rows_row row = {.a = TSW_GET(record, kind)};
    TSW_TRY(tsw_loader_text(loader, tsw_record_string(record, TSW_F_name), &row.text));
    if (!row.text)
        return TSW_OK;
    switch (record.layout->type) {
    case TSW_R_MetaDesc:
        row.type = TSW_NAME_META;
        row.value = TSW_HAS(record, message) ? TSW_GET(record, message) != 0 : -1;
        break;
    case TSW_R_MessageDesc:
        row.type = TSW_NAME_MESSAGE;
        break;
    case TSW_R_MapperCallDesc:
        row.type = TSW_NAME_MAPPER_CALL;
        break;
    case TSW_R_RuntimeCallDesc:
        row.type = TSW_NAME_RUNTIME_CALL;
        break;
    case TSW_R_OpDesc:
        row.type = TSW_NAME_OPERATION;
        break;
    case TSW_R_TaskKind:
        row.type = TSW_GET(record, overwrite) ? TSW_NAME_TASK_FINAL : TSW_NAME_TASK;
        row.a = TSW_GET(record, task_id);
        break;
    case TSW_R_TaskVariant:
        if (loader->preamble->tasks_lack_task_id)
            TSW_TRY(
                add_name(loader, (tsw_name_rows_row){.type = TSW_NAME_OLD_VARIANT,
                                                     .a = TSW_GET(record, variant_id),
                                                     .value = (int64_t)TSW_GET(record, task_id)}));
        row.type = TSW_NAME_VARIANT;
        row.a = TSW_GET(record, task_id);
        row.b = TSW_GET(record, variant_id);
        break;
    case TSW_R_Provenance:
        row.type = TSW_NAME_PROVENANCE;
        row.a = TSW_GET(record, provenance);
        break;
    case TSW_R_FieldDesc:
        row.type = TSW_NAME_FIELD;
        row.a = TSW_SPACE_ID(record, unique_id);
        row.b = TSW_GET(record, field_id);
        break;
    default:
        row.type = TSW_NAME_TREE;
        row.a = TSW_GET(record, tree_id);
        TSW_TRY(add_name(loader, row));
        row.type = TSW_NAME_REGION;
        row.b = TSW_SPACE_ID(record, ispace_id);
    }
    return add_name(loader, row);
}
TSW_HANDLER(read_name)

static tsw_status read_resource(tsw_loader *loader, tsw_record record) {
    const bool memory = record.layout->type == TSW_R_MemDesc;
    const tsw_name_rows_row row = {.type = memory ? TSW_NAME_MEMORY : TSW_NAME_PROCESSOR,
                                   .a = memory ? TSW_GET(record, mem_id) : TSW_GET(record, proc_id),
                                   .value = (int64_t)(uint32_t)TSW_GET(record, kind),
                                   .extra = tsw_max((int64_t)TSW_GET(record, capacity), 0)};
    if (row.a)
        return add_name(loader, row);
    tsw_loader_fault(loader, TSW_FAULT_zero_id);
    return TSW_OK;
}
TSW_HANDLER(read_resource)

static tsw_status read_setting(tsw_loader *loader, tsw_record record) {
    tsw_shard *shard = &loader->shard;
    switch (record.layout->type) {
    case TSW_R_MachineDesc:
        if (shard->node_count)
            return TSW_OK;
        tsw_loader_set_node(loader, TSW_GET(record, node_id));
        shard->node_count =
            (int32_t)tsw_clamp((int64_t)TSW_GET(record, num_nodes), 0, TSW_MAX_NODES);
        return tsw_loader_text(loader, tsw_record_string(record, TSW_F_hostname), &shard->host);
    case TSW_R_ZeroTime:
        shard->zero_ns = tsw_clamp((int64_t)TSW_GET(record, zero_time), 0, 4 * TSW_TIME_LIMIT);
        return TSW_OK;
    case TSW_R_MaxDimDesc:
        loader->max_dim = (uint32_t)TSW_GET(record, max_dim);
        return TSW_OK;
    case TSW_R_CalibrationErr:
        loader->has_shutdown = true;
        return TSW_OK;
    default: {
        uint64_t checks = 0;
        for (tsw_field field = TSW_F_debug; field <= TSW_F_bounds_checks; field++)
            checks |= tsw_record_get(record, field);
        if (checks)
            tsw_loader_fault(loader, TSW_FAULT_debug_build);
        loader->has_config = true;
        return TSW_OK;
    }
    }
}
TSW_HANDLER(read_setting)

static inline tsw_status read_operation(tsw_loader *loader, tsw_record record) {
    const tsw_record_type type = record.layout->type;
    tsw_raw_operation operation = {.op_id = TSW_GET(record, op_id),
                                   .provenance_id = TSW_GET(record, provenance),
                                   .kind = (uint32_t)TSW_GET(record, kind),
                                   .task = (uint32_t)TSW_GET(record, task_id),
                                   .has_kind = type == TSW_R_OperationInstance,
                                   .has_task = type == TSW_R_MultiTask};
    uint64_t *above = type == TSW_R_SliceOwner ? &operation.owner_id : &operation.parent_id;
    if (TSW_GET(record, parent_id) != UINT64_MAX) /* all ones: the top-level task */
        *above = TSW_GET(record, parent_id);
    if (record.layout->is_string[TSW_F_provenance])
        TSW_TRY(tsw_loader_text(loader, tsw_record_string(record, TSW_F_provenance),
                                &operation.provenance_text));
    return TSW_PUSH(&loader->shard.operations, operation);
}
TSW_HANDLER(read_operation)

const tsw_handler tsw_description_handlers[TSW_RECORD_COUNT] = {
    [TSW_R_MachineDesc] = read_setting_run,    [TSW_R_ZeroTime] = read_setting_run,
    [TSW_R_CalibrationErr] = read_setting_run, [TSW_R_RuntimeConfig] = read_setting_run,
    [TSW_R_MaxDimDesc] = read_setting_run,     [TSW_R_ProcDesc] = read_resource_run,
    [TSW_R_MemDesc] = read_resource_run,       [TSW_R_MetaDesc] = read_name_run,
    [TSW_R_MessageDesc] = read_name_run,       [TSW_R_MapperCallDesc] = read_name_run,
    [TSW_R_RuntimeCallDesc] = read_name_run,   [TSW_R_OpDesc] = read_name_run,
    [TSW_R_TaskKind] = read_name_run,          [TSW_R_TaskVariant] = read_name_run,
    [TSW_R_Provenance] = read_name_run,        [TSW_R_FieldDesc] = read_name_run,
    [TSW_R_LogicalRegionDesc] = read_name_run, [TSW_R_OperationInstance] = read_operation_run,
    [TSW_R_MultiTask] = read_operation_run,    [TSW_R_SliceOwner] = read_operation_run};
