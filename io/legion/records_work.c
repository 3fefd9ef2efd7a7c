/* Records of what ran on processors, and of its waits. */
#include "io/legion/intake.h"

/* Work is built where it is to stay: copying a struct that was just written stalls the processor.
 * The place holds until the next call. */
static inline tsw_status next_work(tsw_intake *intake, tsw_work **work) {
    TSW_TRY(TSW_RESERVE(&intake->shard.work, 1));
    TSW_PREFETCH_END(&intake->shard.work);
    *work = &intake->shard.work.items[intake->shard.work.count];
    return TSW_OK;
}

/* Takes what next_work gave. Sets *kept to false if the work was dropped. */
__attribute__((always_inline)) static inline tsw_status
keep_work(tsw_intake *intake, tsw_work *work, uint64_t processor, tsw_place place,
          tsw_kind_key kind, bool *kept) {
    *kept = processor && tsw_intake_check_times(intake, work);
    if (!processor)
        tsw_intake_fault(intake, TSW_FAULT_zero_id);
    if (!*kept)
        return TSW_OK;
    const tsw_track_key track = {processor, 0, tsw_resource_node(processor), (uint8_t)place};
    if (intake->shard.node < 0)
        tsw_intake_set_node(intake, track.node);
    TSW_TRY(tsw_intake_track(intake, track, &work->track));
    TSW_TRY(tsw_intake_kind(intake, kind, work));
    intake->shard.tracks.items[work->track].rows++;
    intake->shard.work.count++;
    return TSW_OK;
}

__attribute__((always_inline)) static inline tsw_status
keep_owner(tsw_intake *intake, tsw_record record, tsw_work *work, tsw_kind_key kind, bool *kept) {
    TSW_TRY(keep_work(intake, work, TSW_GET(record, proc_id), TSW_ON_PROCESSOR, kind, kept));
    if (!*kept)
        return TSW_OK;
    intake->last_owner = tsw_owner_key(work->op_id, kind);
    intake->last_task = intake->shard.work.count - 1;
    return TSW_HAS(record, spawn) ? tsw_intake_delay(intake, work) : TSW_OK;
}

/* The device's part of a task is launched by the host's part, and shares its finish event. */
static tsw_status read_kernel(tsw_intake *intake, tsw_record record, tsw_work host,
                              tsw_kind_key kind) {
    tsw_work *kernel;
    TSW_TRY(next_work(intake, &kernel));
    *kernel = (tsw_work){.start_ns = (int64_t)TSW_GET(record, gpu_start),
                         .stop_ns = (int64_t)TSW_GET(record, gpu_stop),
                         .op_id = host.op_id,
                         .creator = host.fevent,
                         .fevent = host.fevent};
    kernel->spawn_ns = kernel->create_ns = kernel->ready_ns =
        tsw_min(kernel->start_ns, host.stop_ns);
    kind.sort = TSW_WORK_KERNEL;
    bool kept;
    return keep_work(intake, kernel, TSW_GET(record, proc_id), TSW_ON_DEVICE, kind, &kept);
}

static inline tsw_status read_task(tsw_intake *intake, tsw_record record) {
    const bool implicit = record.plan->type == TSW_R_ImplicitTaskInfo;
    const tsw_kind_key kind = {TSW_GET(record, task_id), TSW_GET(record, variant_id),
                               implicit                   ? TSW_WORK_IMPLICIT
                               : TSW_HAS(record, task_id) ? TSW_WORK_TASK
                                                          : TSW_WORK_OLD_TASK};
    tsw_work *work;
    TSW_TRY(next_work(intake, &work));
    tsw_read_work(record, work);
    work->flags = implicit ? TSW_FLAG_IMPLICIT : 0;
    bool kept;
    TSW_TRY(keep_owner(intake, record, work, kind, &kept));
    return kept && TSW_HAS(record, gpu_start) ? read_kernel(intake, record, *work, kind) : TSW_OK;
}
TSW_HANDLER(read_task)

static inline tsw_status read_call(tsw_intake *intake, tsw_record record) {
    const tsw_record_type type = record.plan->type;
    const tsw_kind_key kind = {TSW_GET(record, kind) | TSW_GET(record, provenance), 0,
                               type == TSW_R_MapperCallInfo    ? TSW_WORK_MAPPER_CALL
                               : type == TSW_R_RuntimeCallInfo ? TSW_WORK_RUNTIME_CALL
                               : type == TSW_R_MessageInfo     ? TSW_WORK_OLD_MESSAGE
                                                               : TSW_WORK_APPLICATION_CALL};
    const int64_t start_ns = (int64_t)TSW_GET(record, start);
    const int64_t stop_ns = (int64_t)TSW_GET(record, stop);
    if ((type == TSW_R_MapperCallInfo || type == TSW_R_RuntimeCallInfo) &&
        (uint64_t)stop_ns - (uint64_t)start_ns < (uint64_t)intake->job->settings->call_threshold_ns)
        return TSW_OK;
    const uint64_t op_id = TSW_GET(record, op_id), task = TSW_GET(record, fevent);
    tsw_work *work;
    TSW_TRY(next_work(intake, &work));
    *work = (tsw_work){start_ns, stop_ns, start_ns,        start_ns,
                       start_ns, op_id,   .creator = task, .flags = TSW_FLAG_CALL};
    bool kept;
    return keep_work(intake, work, TSW_GET(record, proc_id), TSW_ON_PROCESSOR, kind, &kept);
}
TSW_HANDLER(read_call)

static inline tsw_status read_meta(tsw_intake *intake, tsw_record record) {
    /* Up to 20.03 this name meant a message handler inside a meta task. */
    const bool message = record.plan->type == TSW_R_MessageInfo;
    if (message && !TSW_HAS(record, lg_id))
        return read_call(intake, record);
    const tsw_kind_key kind = {TSW_GET(record, lg_id), 0,
                               message ? TSW_WORK_MESSAGE : TSW_WORK_META};
    tsw_work *work;
    TSW_TRY(next_work(intake, &work));
    tsw_read_work(record, work);
    bool kept;
    return keep_owner(intake, record, work, kind, &kept);
}
TSW_HANDLER(read_meta)

static inline tsw_status read_other(tsw_intake *intake, tsw_record record) {
    const bool effect = record.plan->type == TSW_R_AsyncEffectInfo;
    const tsw_kind_key kind = {TSW_GET(record, provenance), 0,
                               effect ? TSW_WORK_EFFECT : TSW_WORK_PROFILER};
    tsw_work *work;
    TSW_TRY(next_work(intake, &work));
    tsw_read_work(record, work);
    /* A profiler task's "creator" is only what it reports on. */
    const tsw_response response = {intake->shard.work.count, work->creator,
                                   TSW_GET(record, completion)};
    work->creator = effect ? work->creator : 0;
    bool kept;
    TSW_TRY(keep_work(intake, work, TSW_GET(record, proc_id),
                      effect ? TSW_ON_DEVICE : TSW_ON_PROCESSOR, kind, &kept));
    const bool responds = kept && response.subject && TSW_HAS(record, completion);
    return responds ? TSW_PUSH(&intake->responses, response) : TSW_OK;
}
TSW_HANDLER(read_other)

static inline tsw_status read_wait(tsw_intake *intake, tsw_record record) {
    const tsw_kind_key kind = {TSW_GET(record, lg_id), TSW_GET(record, variant_id),
                               record.plan->type == TSW_R_MetaWaitInfo ? TSW_WORK_META
                                                                       : TSW_WORK_TASK};
    const tsw_stray_wait found = {{(int64_t)TSW_GET(record, wait_start),
                                   (int64_t)TSW_GET(record, wait_ready),
                                   (int64_t)TSW_GET(record, wait_end), TSW_GET(record, wait_event)},
                                  tsw_owner_key(TSW_GET(record, op_id), kind),
                                  intake->offset};
    if (intake->shard.work.count && found.owner == intake->last_owner) {
        const tsw_work *owner = &intake->shard.work.items[intake->last_task];
        if (owner->start_ns <= found.wait.start_ns && found.wait.stop_ns <= owner->stop_ns)
            return tsw_intake_wait(intake, found.wait, owner);
    }
    return TSW_PUSH(&intake->stray_waits, found);
}
TSW_HANDLER(read_wait)

static tsw_status read_spawn(tsw_intake *intake, tsw_record record) {
    return TSW_PUSH(&intake->spawns,
                    (tsw_spawn){TSW_GET(record, fevent), (int64_t)TSW_GET(record, spawn)});
}
TSW_HANDLER(read_spawn)

tsw_handler tsw_work_handler(tsw_record_type type) {
    static const tsw_handler handlers[TSW_RECORD_COUNT] = {
        [TSW_R_TaskInfo] = read_task_run,         [TSW_R_GPUTaskInfo] = read_task_run,
        [TSW_R_ImplicitTaskInfo] = read_task_run, [TSW_R_MetaInfo] = read_meta_run,
        [TSW_R_MessageInfo] = read_meta_run,      [TSW_R_ProfTaskInfo] = read_other_run,
        [TSW_R_AsyncEffectInfo] = read_other_run, [TSW_R_MapperCallInfo] = read_call_run,
        [TSW_R_RuntimeCallInfo] = read_call_run,  [TSW_R_ApplicationCallInfo] = read_call_run,
        [TSW_R_TaskWaitInfo] = read_wait_run,     [TSW_R_MetaWaitInfo] = read_wait_run,
        [TSW_R_SpawnInfo] = read_spawn_run};
    return handlers[type];
}
