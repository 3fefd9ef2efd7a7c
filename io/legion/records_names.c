/* Records that describe the machine, name things, or list operations. */
#include "io/legion/intake.h"

static tsw_status add_name(tsw_intake *intake, tsw_name_rows_row row) {
    /* Earlier logs win. Within one the first name wins, unless it is meant to be overwritten. */
    const int64_t place = (int64_t)(intake->names.count & INT32_MAX);
    row.order = intake->name_order + (row.sort == TSW_NAME_TASK_FINAL ? INT32_MAX - place : place);
    return TSW_PUSH(&intake->names, row);
}

static tsw_status read_name(tsw_intake *intake, tsw_record record) {
    tsw_name_rows_row row = {.a = TSW_GET(record, kind)};
    TSW_TRY(tsw_intake_text(intake, tsw_record_string(record, TSW_F_name), &row.text));
    if (!row.text)
        return TSW_OK;
    switch (record.plan->type) {
    case TSW_R_MetaDesc:
        row.sort = TSW_NAME_META;
        row.value = TSW_HAS(record, message) ? TSW_GET(record, message) != 0 : -1;
        break;
    case TSW_R_MessageDesc:
        row.sort = TSW_NAME_MESSAGE;
        break;
    case TSW_R_MapperCallDesc:
        row.sort = TSW_NAME_MAPPER_CALL;
        break;
    case TSW_R_RuntimeCallDesc:
        row.sort = TSW_NAME_RUNTIME_CALL;
        break;
    case TSW_R_OpDesc:
        row.sort = TSW_NAME_OPERATION;
        break;
    case TSW_R_TaskKind:
        row.sort = TSW_GET(record, overwrite) ? TSW_NAME_TASK_FINAL : TSW_NAME_TASK;
        row.a = TSW_GET(record, task_id);
        break;
    case TSW_R_TaskVariant:
        if (intake->preamble->tasks_lack_task_id)
            TSW_TRY(
                add_name(intake, (tsw_name_rows_row){.sort = TSW_NAME_OLD_VARIANT,
                                                     .a = TSW_GET(record, variant_id),
                                                     .value = (int64_t)TSW_GET(record, task_id)}));
        row.sort = TSW_NAME_VARIANT;
        row.a = TSW_GET(record, task_id);
        row.b = TSW_GET(record, variant_id);
        break;
    case TSW_R_Provenance:
        row.sort = TSW_NAME_PROVENANCE;
        row.a = TSW_GET(record, provenance);
        break;
    case TSW_R_FieldDesc:
        row.sort = TSW_NAME_FIELD;
        row.a = TSW_SPACE_ID(record, unique_id);
        row.b = TSW_GET(record, field_id);
        break;
    default:
        row.sort = TSW_NAME_TREE;
        row.a = TSW_GET(record, tree_id);
        TSW_TRY(add_name(intake, row));
        row.sort = TSW_NAME_REGION;
        row.b = TSW_SPACE_ID(record, ispace_id);
    }
    return add_name(intake, row);
}
TSW_HANDLER(read_name)

static tsw_status read_resource(tsw_intake *intake, tsw_record record) {
    const bool memory = record.plan->type == TSW_R_MemDesc;
    const tsw_name_rows_row row = {.sort = memory ? TSW_NAME_MEMORY : TSW_NAME_PROCESSOR,
                                   .a = memory ? TSW_GET(record, mem_id) : TSW_GET(record, proc_id),
                                   .value = (int64_t)(uint32_t)TSW_GET(record, kind),
                                   .extra = tsw_max((int64_t)TSW_GET(record, capacity), 0)};
    if (row.a)
        return add_name(intake, row);
    tsw_intake_fault(intake, TSW_FAULT_zero_id);
    return TSW_OK;
}
TSW_HANDLER(read_resource)

static tsw_status read_setting(tsw_intake *intake, tsw_record record) {
    tsw_shard *shard = &intake->shard;
    switch (record.plan->type) {
    case TSW_R_MachineDesc:
        if (shard->node_count)
            return TSW_OK;
        tsw_intake_set_node(intake, TSW_GET(record, node_id));
        shard->node_count =
            (int32_t)tsw_clamp((int64_t)TSW_GET(record, num_nodes), 0, TSW_MAX_NODES);
        return tsw_intake_text(intake, tsw_record_string(record, TSW_F_hostname), &shard->host);
    case TSW_R_ZeroTime:
        shard->zero_ns = tsw_clamp((int64_t)TSW_GET(record, zero_time), 0, 4 * TSW_TIME_LIMIT);
        return TSW_OK;
    case TSW_R_MaxDimDesc:
        intake->max_dim = (uint32_t)TSW_GET(record, max_dim);
        return TSW_OK;
    case TSW_R_CalibrationErr:
        intake->has_shutdown = true;
        return TSW_OK;
    default: {
        uint64_t checks = 0;
        for (tsw_field field = TSW_F_debug; field <= TSW_F_bounds_checks; field++)
            checks |= tsw_record_get(record, field);
        if (checks)
            tsw_intake_fault(intake, TSW_FAULT_debug_build);
        intake->has_config = true;
        return TSW_OK;
    }
    }
}
TSW_HANDLER(read_setting)

static inline tsw_status read_operation(tsw_intake *intake, tsw_record record) {
    const tsw_record_type type = record.plan->type;
    const uint64_t parent =
        TSW_GET(record, parent_id) == UINT64_MAX ? 0 : TSW_GET(record, parent_id);
    tsw_raw_operation operation = {.op_id = TSW_GET(record, op_id),
                                   .parent_id = type == TSW_R_SliceOwner ? 0 : parent,
                                   .owner_id = type == TSW_R_SliceOwner ? parent : 0,
                                   .provenance = TSW_GET(record, provenance),
                                   .kind = (uint32_t)TSW_GET(record, kind),
                                   .task = (uint32_t)TSW_GET(record, task_id),
                                   .has_kind = type == TSW_R_OperationInstance,
                                   .has_task = type == TSW_R_MultiTask,
                                   .has_text = record.plan->is_string[TSW_F_provenance]};
    if (operation.has_text) {
        tsw_text text;
        TSW_TRY(tsw_intake_text(intake, tsw_record_string(record, TSW_F_provenance), &text));
        operation.provenance = text;
    }
    return TSW_PUSH(&intake->shard.operations, operation);
}
TSW_HANDLER(read_operation)

tsw_handler tsw_description_handler(tsw_record_type type) {
    if (type >= TSW_R_MachineDesc && type <= TSW_R_MaxDimDesc)
        return read_setting_run;
    if (type == TSW_R_ProcDesc || type == TSW_R_MemDesc)
        return read_resource_run;
    if (type >= TSW_R_MetaDesc && type <= TSW_R_LogicalRegionDesc)
        return read_name_run;
    return type >= TSW_R_OperationInstance && type <= TSW_R_SliceOwner ? read_operation_run : NULL;
}
