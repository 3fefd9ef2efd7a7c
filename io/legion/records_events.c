/* Records of the event graph. Each becomes one row per input. */
#include "io/legion/intake.h"

static inline tsw_status add_event(tsw_intake *intake, tsw_event_kind kind, tsw_raw_event row) {
    if (!row.event || !tsw_time_valid(row.performed_ns)) {
        tsw_intake_fault(intake, row.event ? TSW_FAULT_unset_time : TSW_FAULT_zero_id);
        return TSW_OK;
    }
    tsw_shard *shard = &intake->shard;
    tsw_raw_events *events =
        tsw_event_node(row.event) == shard->node ? &shard->own_events : &shard->foreign_events;
    TSW_TRY(TSW_PUSH(&events->kinds, (uint8_t)kind));
    TSW_PREFETCH_END(&events->rows);
    return TSW_PUSH(&events->rows, row);
}

tsw_status tsw_intake_event(tsw_intake *intake, tsw_event_kind kind, tsw_raw_event row) {
    return add_event(intake, kind, row);
}

static inline tsw_raw_event read_row(tsw_record record) {
    return (tsw_raw_event){TSW_GET(record, result), TSW_GET(record, precondition),
                           TSW_GET(record, fevent), (int64_t)TSW_GET(record, performed)};
}

static inline tsw_status read_trigger(tsw_intake *intake, tsw_record record) {
    return add_event(intake, TSW_EVENT_TRIGGER, read_row(record));
}
TSW_HANDLER(read_trigger)

static inline tsw_status read_merger(tsw_intake *intake, tsw_record record) {
    const tsw_event_kind kind =
        record.plan->type == TSW_R_EventMergerInfo ? TSW_EVENT_MERGE : TSW_EVENT_QUEUE;
    tsw_raw_event row = read_row(record);
    bool any = false;
    for (tsw_field field = TSW_F_pre0; field <= TSW_F_pre3; field++) {
        row.precondition = tsw_record_get(record, field);
        any |= row.precondition != 0;
        if (row.precondition)
            TSW_TRY(add_event(intake, kind, row));
    }
    return any ? TSW_OK : add_event(intake, kind, row);
}
TSW_HANDLER(read_merger)

static tsw_status read_rare(tsw_intake *intake, tsw_record record) {
    tsw_raw_event row = read_row(record);
    switch (record.plan->type) {
    case TSW_R_EventPoisonInfo:
        return add_event(intake, TSW_EVENT_POISON, row);
    case TSW_R_BarrierArrivalInfo:
        /* An arrival from outside the runtime, through a handshake, names itself. */
        row.issuer = row.issuer == row.event ? 0 : row.issuer;
        return add_event(intake, TSW_EVENT_BARRIER, row);
    case TSW_R_ReservationAcquireInfo:
        return add_event(intake, TSW_EVENT_RESERVATION, row);
    case TSW_R_InstanceReadyInfo:
        /* tsw_intake_join_instances replaces the instance by its creator. */
        row.issuer = TSW_GET(record, inst_uid);
        return row.event ? add_event(intake, TSW_EVENT_INSTANCE_READY, row) : TSW_OK;
    case TSW_R_InstanceRedistrictInfo:
        return row.event ? add_event(intake, TSW_EVENT_REDISTRICT, row) : TSW_OK;
    default:
        /* Nothing is known of these but when they fired. */
        row.performed_ns = (int64_t)TSW_GET(record, trigger);
        row.issuer = 0;
        return add_event(intake, TSW_EVENT_EXTERNAL, row);
    }
}
TSW_HANDLER(read_rare)

tsw_handler tsw_event_handler(tsw_record_type type) {
    if (type == TSW_R_EventTriggerInfo)
        return read_trigger_run;
    if (type == TSW_R_EventMergerInfo || type == TSW_R_CompletionQueueInfo)
        return read_merger_run;
    return type >= TSW_R_EventMergerInfo ? read_rare_run : NULL;
}
