/* Repairs single times that lie far from the rest of their log, as after a flipped bit. Each would
 * otherwise set the length of the run, or the clock of a whole node.
 *
 * A log states no length of its own, so the latest start stands in for it. One wild value cannot
 * move that, because a start after its stop has been moved back already. And whatever really ends
 * late is followed by the runtime's own tasks, which clean up after it and shut down. */
#include "io/legion/loader.h"

#include "kernels/base/sort.h"

#define SECOND_NS INT64_C(1000000000)

static bool has_runtime_tasks(const tsw_shard *shard) {
    for (size_t i = 0; i < shard->kinds.count; i++)
        if (shard->kinds.items[i].type == TSW_WORK_META)
            return true;
    return false;
}

/* A cut log may lack the work that followed its longest task, so it gets far more room. */
static int64_t latest_credible_ns(const tsw_loader *loader) {
    const tsw_wide factor = loader->lacks_end ? 100 : 2;
    return tsw_narrow(factor * loader->last_start_ns + SECOND_NS);
}

static int64_t repair_stop(tsw_loader *loader, int64_t start_ns, int64_t stop_ns,
                           int64_t limit_ns) {
    if (stop_ns > limit_ns) {
        tsw_loader_fault(loader, TSW_FAULT_unset_time);
        stop_ns = start_ns;
    }
    loader->shard.last_ns = tsw_max(loader->shard.last_ns, stop_ns);
    return stop_ns;
}

static void repair_stops(tsw_loader *loader, int64_t limit_ns) {
    tsw_shard *shard = &loader->shard;
    shard->last_ns = 0;
    for (size_t i = 0; i < shard->work.count + shard->transfers.count; i++) {
        tsw_work *work = tsw_shard_work(shard, i);
        work->stop_ns = repair_stop(loader, work->start_ns, work->stop_ns, limit_ns);
    }
    for (size_t i = 0; i < shard->instances.count; i++) {
        tsw_raw_instance *life = &shard->instances.items[i];
        if (life->ready_ns > limit_ns)
            life->create_ns = life->ready_ns = loader->last_start_ns;
        life->destroy_ns = repair_stop(loader, life->ready_ns, life->destroy_ns, limit_ns);
    }
    /* A task that now takes no time has no room for its waits. */
    size_t kept = 0;
    for (size_t i = 0; i < shard->waits.count; i++) {
        const tsw_raw_wait wait = shard->waits.items[i];
        if (wait.owner_stop_ns <= limit_ns) {
            shard->waits.items[kept++] = wait;
        } else {
            tsw_loader_fault(loader, TSW_FAULT_wait_outside_task);
            shard->tracks.items[wait.track].waits--;
        }
    }
    shard->waits.count = kept;
}

/* An event without a time fires with its inputs. What another node issued is on that one's clock,
 * and cannot be judged here. */
static void repair_events(tsw_loader *loader, const tsw_raw_events *events, int64_t limit_ns) {
    for (size_t i = 0; i < events->rows.count; i++) {
        tsw_raw_event *row = &events->rows.items[i];
        if (row->performed_ns > limit_ns && tsw_event_clock(row) == loader->shard.node) {
            tsw_loader_fault(loader, TSW_FAULT_unset_time);
            row->performed_ns = 0;
        }
    }
}

/* `rows` are the messages from one node, by delay. Skew moves all their delays alike, so one that
 * is a second below both zero and their median is damage. The drift of a long run can add a
 * thousandth of its length. */
static void repair_sender(tsw_loader *loader, const uint32_t *rows, size_t count) {
    tsw_work *work = loader->shard.work.items;
    const int64_t median_ns = tsw_work_delay_ns(&work[rows[count / 2]]);
    const int64_t least_ns = tsw_min(median_ns, 0) - SECOND_NS - loader->shard.last_ns / 1000;
    size_t wild = 0;
    for (; tsw_work_delay_ns(&work[rows[wild]]) < least_ns; wild++) {
        tsw_loader_fault(loader, TSW_FAULT_unset_time);
        work[rows[wild]].spawn_ns = work[rows[wild]].create_ns = work[rows[wild]].ready_ns;
    }
    const int64_t sender = tsw_map_get(&loader->senders.map, tsw_event_node(work[rows[0]].creator));
    if (wild > 0 && sender >= 0)
        loader->shard.delays.items[sender].least_delay_ns = tsw_work_delay_ns(&work[rows[wild]]);
}

static tsw_status repair_messages(tsw_loader *loader) {
    const tsw_work *work = loader->shard.work.items;
    TSW_LOCAL_VEC(int64_t, keys);
    TSW_LOCAL_VEC(uint32_t, rows);
    for (uint32_t i = 0; i < loader->shard.work.count; i++) {
        if (work[i].creator && tsw_work_delay_ns(&work[i]) != 0) {
            TSW_TRY(TSW_PUSH(&keys, tsw_work_delay_ns(&work[i])));
            TSW_TRY(TSW_PUSH(&rows, i));
        }
    }
    TSW_TRY(tsw_sort_pairs(keys.items, rows.items, rows.count));
    for (size_t i = 0; i < rows.count; i++)
        keys.items[i] = tsw_event_node(work[rows.items[i]].creator);
    TSW_TRY(tsw_sort_pairs(keys.items, rows.items, rows.count));
    for (size_t begin = 0, end; begin < rows.count; begin = end) {
        end = tsw_lower_bound(keys.items, rows.count, keys.items[begin] + 1);
        if (end - begin >= 3) /* enough to outvote one */
            repair_sender(loader, rows.items + begin, end - begin);
    }
    return TSW_OK;
}

tsw_status tsw_loader_repair_wild_times(tsw_loader *loader) {
    tsw_shard *shard = &loader->shard;
    const int64_t limit_ns = has_runtime_tasks(shard) ? latest_credible_ns(loader) : INT64_MAX;
    if (shard->last_ns > limit_ns)
        repair_stops(loader, limit_ns);
    if (loader->last_event_ns > limit_ns) {
        repair_events(loader, &shard->own_events, limit_ns);
        repair_events(loader, &shard->foreign_events, limit_ns);
    }
    for (size_t i = 0; i < shard->delays.count; i++)
        if (shard->delays.items[i].least_delay_ns < -SECOND_NS)
            return repair_messages(loader);
    return TSW_OK;
}
