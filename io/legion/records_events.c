/* Records of the event graph. Each becomes one row per input. */
#include "io/legion/loader.h"

static inline tsw_status add_event(tsw_loader *loader, tsw_event_kind kind, tsw_raw_event row) {
    if (!row.event || !tsw_time_valid(row.performed_ns)) {
        tsw_loader_fault(loader, row.event ? TSW_FAULT_unset_time : TSW_FAULT_zero_id);
        return TSW_OK;
    }
    loader->last_event_ns = tsw_max(loader->last_event_ns, row.performed_ns);
    tsw_shard *shard = &loader->shard;
    tsw_raw_events *events =
        tsw_event_node(row.event) == shard->node ? &shard->own_events : &shard->foreign_events;
    TSW_TRY(TSW_PUSH(&events->kinds, (uint8_t)kind));
    TSW_PREFETCH_END(&events->rows);
    return TSW_PUSH(&events->rows, row);
}

tsw_status tsw_loader_event(tsw_loader *loader, tsw_event_kind kind, tsw_raw_event row) {
    return add_event(loader, kind, row);
}

static inline tsw_raw_event read_row(tsw_record record) {
    return (tsw_raw_event){TSW_GET(record, result), TSW_GET(record, precondition),
                           TSW_GET(record, fevent), (int64_t)TSW_GET(record, performed)};
}

static inline tsw_status read_trigger(tsw_loader *loader, tsw_record record) {
    return add_event(loader, TSW_EVENT_TRIGGER, read_row(record));
}
TSW_HANDLER(read_trigger)

static inline tsw_status read_merger(tsw_loader *loader, tsw_record record) {
    const tsw_event_kind kind =
        record.layout->type == TSW_R_EventMergerInfo ? TSW_EVENT_MERGE : TSW_EVENT_QUEUE;
    tsw_raw_event row = read_row(record);
    bool any = false;
    for (tsw_field field = TSW_F_pre0; field <= TSW_F_pre3; field++) {
        row.precondition = tsw_record_get(record, field);
        any |= row.precondition != 0;
        if (row.precondition)
            TSW_TRY(add_event(loader, kind, row));
    }
    return any ? TSW_OK : add_event(loader, kind, row);
}
TSW_HANDLER(read_merger)

static tsw_status read_instance_ready(tsw_loader *loader, tsw_record record) {
    const tsw_shard *shard = &loader->shard;
    tsw_raw_event row = read_row(record);
    if (!row.event) /* it was ready at once */
        return TSW_OK;
    row.issuer = 0;
    const bool foreign = tsw_event_node(row.event) != shard->node;
    const tsw_raw_events *events = foreign ? &shard->foreign_events : &shard->own_events;
    const tsw_instance_event ready = {TSW_GET(record, inst_uid), events->rows.count, foreign};
    TSW_TRY(add_event(loader, TSW_EVENT_INSTANCE_READY, row));
    return ready.row < events->rows.count ? TSW_PUSH(&loader->instance_events, ready) : TSW_OK;
}
TSW_HANDLER(read_instance_ready)

static tsw_status read_rare(tsw_loader *loader, tsw_record record) {
    tsw_raw_event row = read_row(record);
    switch (record.layout->type) {
    case TSW_R_EventPoisonInfo:
        return add_event(loader, TSW_EVENT_POISON, row);
    case TSW_R_BarrierArrivalInfo:
        /* An arrival from outside the runtime, through a handshake, names itself. */
        if (row.issuer == row.event)
            row.issuer = 0;
        return add_event(loader, TSW_EVENT_BARRIER, row);
    case TSW_R_ReservationAcquireInfo:
        return add_event(loader, TSW_EVENT_RESERVATION, row);
    default:
        return row.event ? add_event(loader, TSW_EVENT_REDISTRICT, row) : TSW_OK;
    }
}
TSW_HANDLER(read_rare)

/* Something outside Legion fires it: a library that a task called, or Realm fetching data. */
static tsw_status read_external(tsw_loader *loader, tsw_record record) {
    tsw_raw_event issued = read_row(record);
    const tsw_raw_event fired = {issued.event, .performed_ns = (int64_t)TSW_GET(record, trigger)};
    /* One that has fired already is logged as issued just afterwards. */
    issued.performed_ns = tsw_min(issued.performed_ns, fired.performed_ns);
    if (issued.event && issued.issuer)
        TSW_TRY(add_event(loader, TSW_EVENT_EXTERNAL, issued));
    return add_event(loader, TSW_EVENT_EXTERNAL, fired);
}
TSW_HANDLER(read_external)

const tsw_handler tsw_event_handlers[TSW_RECORD_COUNT] = {
    [TSW_R_EventTriggerInfo] = read_trigger_run,
    [TSW_R_EventMergerInfo] = read_merger_run,
    [TSW_R_CompletionQueueInfo] = read_merger_run,
    [TSW_R_InstanceReadyInfo] = read_instance_ready_run,
    [TSW_R_EventPoisonInfo] = read_rare_run,
    [TSW_R_BarrierArrivalInfo] = read_rare_run,
    [TSW_R_ReservationAcquireInfo] = read_rare_run,
    [TSW_R_InstanceRedistrictInfo] = read_rare_run,
    [TSW_R_ExternalEventInfo] = read_external_run,
    [TSW_R_MakeValidInfo] = read_external_run,
    [TSW_R_FetchMetadataInfo] = read_external_run};
