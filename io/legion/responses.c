/* A profiler task logs no launch of its own. It is launched along with the work or instance that it
 * reports on, and is ready when there is something to report. That matters to the critical path,
 * because a mapper that makes an instance waits for the report of its allocation. */
#include "io/legion/loader.h"

static void launch_with(tsw_work *task, uint64_t creator, int64_t create_ns, int64_t ready_ns) {
    task->creator = creator;
    task->ready_ns = tsw_min(ready_ns, task->start_ns);
    task->spawn_ns = task->create_ns = tsw_min(create_ns, task->ready_ns);
}

tsw_status tsw_loader_join_responses(tsw_loader *loader) {
    const tsw_shard *shard = &loader->shard;
    TSW_SCOPED(tsw_map) response_to = {0};
    for (size_t i = 0; i < loader->responses.count; i++) {
        const tsw_response response = loader->responses.items[i];
        const int64_t row = tsw_map_get(&loader->instance_of_key, response.subject);
        if (row < 0) {
            TSW_TRY(tsw_map_set(&response_to, response.subject, (int64_t)response.row));
            continue;
        }
        const tsw_raw_instance *instance = &shard->instances.items[row];
        tsw_work *task = &shard->work.items[response.row];
        launch_with(task, instance->creator, instance->create_ns,
                    response.completion ? instance->destroy_ns : instance->ready_ns);
    }
    /* Backwards, so that of a task and its kernel, which share an event, the task has the last
     * word. */
    for (size_t i = response_to.count ? shard->work.count + shard->transfers.count : 0; i-- > 0;) {
        const tsw_work *subject = tsw_shard_work(shard, i);
        const int64_t row = subject->fevent ? tsw_map_get(&response_to, subject->fevent) : -1;
        if (row < 0 || &shard->work.items[row] == subject)
            continue;
        launch_with(&shard->work.items[row], subject->creator, subject->create_ns,
                    subject->stop_ns);
        shard->work.items[row].critical = subject->fevent;
    }
    return TSW_OK;
}
