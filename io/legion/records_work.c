/* Records of what ran on processors, and of its waits. */
#include "io/legion/loader.h"

/* Completions are found by polling, which a busy host can hold up for a few time slices. */
enum { GPU_REORDERING_NS = 100 * 1000 * 1000 };

/* Work is built where it is to stay: copying a struct that was just written stalls the processor.
 * The place holds until the next call. */
static inline tsw_status next_work(tsw_loader *loader, tsw_work **work) {
    TSW_TRY(TSW_RESERVE(&loader->shard.work, 1));
    TSW_PREFETCH_END(&loader->shard.work);
    *work = &loader->shard.work.items[loader->shard.work.count];
    return TSW_OK;
}

/* Takes what next_work gave. Sets *kept to false if the work was dropped. */
__attribute__((always_inline)) static inline tsw_status
keep_work(tsw_loader *loader, tsw_work *work, uint64_t processor, tsw_place place,
          tsw_kind_key kind, bool *kept) {
    *kept = processor && tsw_loader_check_times(loader, work);
    if (!processor)
        tsw_loader_fault(loader, TSW_FAULT_zero_id);
    if (!*kept)
        return TSW_OK;
    const tsw_track_key track = {processor, 0, tsw_resource_node(processor), (uint8_t)place};
    if (loader->shard.node < 0)
        tsw_loader_set_node(loader, track.node);
    TSW_TRY(tsw_loader_track(loader, track, &work->track));
    TSW_TRY(tsw_loader_kind(loader, kind, work));
    loader->shard.tracks.items[work->track].rows++;
    loader->shard.work.count++;
    return TSW_OK;
}

__attribute__((always_inline)) static inline tsw_status
keep_task(tsw_loader *loader, tsw_record record, tsw_work *work, tsw_kind_key kind, bool *kept) {
    TSW_TRY(keep_work(loader, work, TSW_GET(record, proc_id), TSW_ON_PROCESSOR, kind, kept));
    if (!*kept)
        return TSW_OK;
    loader->last_task.exists = true;
    loader->last_task.row = loader->shard.work.count - 1;
    loader->last_task.owner_key = tsw_owner_key(work->op_id, kind);
    return TSW_HAS(record, spawn) ? tsw_loader_delay(loader, work) : TSW_OK;
}

/* The device's part of a task is launched by the host's part, and shares its finish event. */
static tsw_status read_kernel(tsw_loader *loader, tsw_record record, tsw_work host,
                              tsw_kind_key kind) {
    tsw_work *kernel;
    TSW_TRY(next_work(loader, &kernel));
    *kernel = (tsw_work){.start_ns = (int64_t)TSW_GET(record, gpu_start),
                         .stop_ns = (int64_t)TSW_GET(record, gpu_stop),
                         .op_id = host.op_id,
                         .creator = host.fevent,
                         .fevent = host.fevent};
    /* The two times come from different streams, so those of a tiny kernel can be the wrong way
     * round. That is no damage. */
    if (kernel->start_ns > kernel->stop_ns && kernel->stop_ns >= 0 &&
        kernel->start_ns - kernel->stop_ns <= GPU_REORDERING_NS)
        kernel->start_ns = kernel->stop_ns;
    kernel->spawn_ns = kernel->create_ns = kernel->ready_ns =
        tsw_min(kernel->start_ns, host.stop_ns);
    kind.type = TSW_WORK_KERNEL;
    bool kept;
    return keep_work(loader, kernel, TSW_GET(record, proc_id), TSW_ON_DEVICE, kind, &kept);
}

static inline tsw_status read_task(tsw_loader *loader, tsw_record record) {
    tsw_kind_key kind = {TSW_GET(record, task_id), TSW_GET(record, variant_id), TSW_WORK_TASK};
    tsw_work *work;
    TSW_TRY(next_work(loader, &work));
    tsw_read_work(record, work);
    if (record.layout->type == TSW_R_ImplicitTaskInfo) {
        kind.type = TSW_WORK_IMPLICIT;
        work->flags = TSW_FLAG_IMPLICIT;
    } else if (!TSW_HAS(record, task_id)) {
        kind.type = TSW_WORK_OLD_TASK;
    }
    bool kept;
    TSW_TRY(keep_task(loader, record, work, kind, &kept));
    return kept && TSW_HAS(record, gpu_start) ? read_kernel(loader, record, *work, kind) : TSW_OK;
}
TSW_HANDLER(read_task)

static inline tsw_status read_call(tsw_loader *loader, tsw_record record) {
    const tsw_record_type type = record.layout->type;
    static const uint8_t work_types[TSW_RECORD_COUNT] = {
        [TSW_R_MapperCallInfo] = TSW_WORK_MAPPER_CALL,
        [TSW_R_RuntimeCallInfo] = TSW_WORK_RUNTIME_CALL,
        [TSW_R_MessageInfo] = TSW_WORK_OLD_MESSAGE,
        [TSW_R_ApplicationCallInfo] = TSW_WORK_APPLICATION_CALL};
    /* A record has one of the two; an application's call is named by its provenance. */
    const uint64_t name = TSW_GET(record, kind) | TSW_GET(record, provenance);
    const tsw_kind_key kind = {name, 0, work_types[type]};
    const int64_t start_ns = (int64_t)TSW_GET(record, start);
    const int64_t stop_ns = (int64_t)TSW_GET(record, stop);
    if ((type == TSW_R_MapperCallInfo || type == TSW_R_RuntimeCallInfo) &&
        (uint64_t)stop_ns - (uint64_t)start_ns < (uint64_t)loader->job->settings->call_threshold_ns)
        return TSW_OK;
    const uint64_t op_id = TSW_GET(record, op_id), task = TSW_GET(record, fevent);
    tsw_work *work;
    TSW_TRY(next_work(loader, &work));
    *work = (tsw_work){start_ns, stop_ns, start_ns,        start_ns,
                       start_ns, op_id,   .creator = task, .flags = TSW_FLAG_CALL};
    bool kept;
    return keep_work(loader, work, TSW_GET(record, proc_id), TSW_ON_PROCESSOR, kind, &kept);
}
TSW_HANDLER(read_call)

static inline tsw_status read_meta(tsw_loader *loader, tsw_record record) {
    /* Up to 20.03 this name meant a message handler inside a meta task. */
    const bool message = record.layout->type == TSW_R_MessageInfo;
    if (message && !TSW_HAS(record, lg_id))
        return read_call(loader, record);
    const tsw_kind_key kind = {TSW_GET(record, lg_id), 0,
                               message ? TSW_WORK_MESSAGE : TSW_WORK_META};
    tsw_work *work;
    TSW_TRY(next_work(loader, &work));
    tsw_read_work(record, work);
    bool kept;
    return keep_task(loader, record, work, kind, &kept);
}
TSW_HANDLER(read_meta)

/* An asynchronous effect is what a task left running, such as a GPU kernel. */
static tsw_status read_effect(tsw_loader *loader, tsw_record record) {
    const tsw_kind_key kind = {TSW_GET(record, provenance), 0, TSW_WORK_EFFECT};
    tsw_work *work;
    TSW_TRY(next_work(loader, &work));
    tsw_read_work(record, work);
    bool kept;
    return keep_work(loader, work, TSW_GET(record, proc_id), TSW_ON_DEVICE, kind, &kept);
}
TSW_HANDLER(read_effect)

static inline tsw_status read_profiler_task(tsw_loader *loader, tsw_record record) {
    /* Its "creator" is only what it reports on: see responses.c. */
    const tsw_response response = {loader->shard.work.count, TSW_GET(record, creator),
                                   TSW_GET(record, completion)};
    tsw_work *work;
    TSW_TRY(next_work(loader, &work));
    tsw_read_work(record, work);
    work->creator = 0;
    bool kept;
    TSW_TRY(keep_work(loader, work, TSW_GET(record, proc_id), TSW_ON_PROCESSOR,
                      (tsw_kind_key){.type = TSW_WORK_PROFILER}, &kept));
    const bool responds = kept && response.subject && TSW_HAS(record, completion);
    return responds ? TSW_PUSH(&loader->responses, response) : TSW_OK;
}
TSW_HANDLER(read_profiler_task)

static inline tsw_status read_wait(tsw_loader *loader, tsw_record record) {
    const tsw_kind_key kind = {TSW_GET(record, lg_id), TSW_GET(record, variant_id),
                               record.layout->type == TSW_R_MetaWaitInfo ? TSW_WORK_META
                                                                         : TSW_WORK_TASK};
    const tsw_unmatched_wait found = {
        {(int64_t)TSW_GET(record, wait_start), (int64_t)TSW_GET(record, wait_ready),
         (int64_t)TSW_GET(record, wait_end), TSW_GET(record, wait_event)},
        tsw_owner_key(TSW_GET(record, op_id), kind),
        loader->offset};
    return tsw_loader_match_wait(loader, found);
}
TSW_HANDLER(read_wait)

static tsw_status read_wait_line(tsw_loader *loader, tsw_record record) {
    const tsw_wait_line line = {TSW_GET(record, fevent), TSW_GET(record, wait_event),
                                TSW_GET(record, provenance)};
    return line.provenance_id ? TSW_PUSH(&loader->wait_lines, line) : TSW_OK;
}
TSW_HANDLER(read_wait_line)

static tsw_status read_spawn(tsw_loader *loader, tsw_record record) {
    return TSW_PUSH(&loader->spawns,
                    (tsw_spawn){TSW_GET(record, fevent), (int64_t)TSW_GET(record, spawn)});
}
TSW_HANDLER(read_spawn)

const tsw_handler tsw_work_handlers[TSW_RECORD_COUNT] = {
    [TSW_R_TaskInfo] = read_task_run,           [TSW_R_GPUTaskInfo] = read_task_run,
    [TSW_R_ImplicitTaskInfo] = read_task_run,   [TSW_R_MetaInfo] = read_meta_run,
    [TSW_R_MessageInfo] = read_meta_run,        [TSW_R_ProfTaskInfo] = read_profiler_task_run,
    [TSW_R_AsyncEffectInfo] = read_effect_run,  [TSW_R_MapperCallInfo] = read_call_run,
    [TSW_R_RuntimeCallInfo] = read_call_run,    [TSW_R_ApplicationCallInfo] = read_call_run,
    [TSW_R_TaskWaitInfo] = read_wait_run,       [TSW_R_MetaWaitInfo] = read_wait_run,
    [TSW_R_EventWaitInfo] = read_wait_line_run, [TSW_R_SpawnInfo] = read_spawn_run};
