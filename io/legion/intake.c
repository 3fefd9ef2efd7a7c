#include "io/legion/intake.h"

#include "kernels/base/sort.h"

enum { MAX_OWNERS_TRIED = 64 };

#define RESERVE_PAGES(vec) TSW_RESERVE(vec, TSW_GROWS_IN_PLACE / sizeof *(vec)->items + 1)

tsw_status tsw_intake_reserve(tsw_intake *intake) {
    tsw_shard *shard = &intake->shard;
    if (shard->from_text || shard->input->bytes < 2 * (int64_t)TSW_GROWS_IN_PLACE)
        return TSW_OK;
    TSW_TRY(RESERVE_PAGES(&shard->work));
    TSW_TRY(RESERVE_PAGES(&shard->own_events.rows));
    return RESERVE_PAGES(&shard->foreign_events.rows);
}

tsw_status tsw_intake_new_kind(tsw_intake *intake, tsw_kind_key key) {
    if (intake->shard.kinds.count == TSW_MAX_KINDS)
        return TSW_FAIL(
            TSW_E_INPUT,
            "%s: over %d kinds of work by byte %lld; the log is damaged, so leave it out",
            intake->shard.input->path, TSW_MAX_KINDS, (long long)intake->offset);
    return TSW_PUSH(&intake->shard.kinds, key);
}

void tsw_intake_set_node(tsw_intake *intake, uint64_t node) {
    if (intake->shard.node >= 0 || node >= TSW_MAX_NODES)
        return;
    intake->shard.node = (int32_t)node;
    intake->unwanted = !tsw_node_selected(intake->job->settings, (int64_t)node);
}

tsw_status tsw_intake_text(tsw_intake *intake, const char *text, tsw_text *id) {
    const size_t size = strlen(text);
    if (!tsw_utf8_valid(text, size))
        tsw_intake_fault(intake, TSW_FAULT_invalid_utf8);
    return tsw_intern(intake->job->model->strings, text, size, id);
}

bool tsw_intake_repair_times(tsw_intake *intake, tsw_work *work) {
    int64_t *const times[] = {&work->stop_ns, &work->start_ns, &work->ready_ns, &work->create_ns,
                              &work->spawn_ns};
    const bool keep = tsw_time_valid(work->start_ns) || tsw_time_valid(work->stop_ns);
    bool unset = false;
    for (size_t i = 0; i < TSW_COUNT(times); i++) {
        if (!tsw_time_valid(*times[i])) {
            *times[i] = *times[i ? i - 1 : 1];
            unset = true;
        }
    }
    if (unset)
        tsw_intake_fault(intake, TSW_FAULT_unset_time);
    if (!keep)
        return false;
    if (work->start_ns > work->stop_ns)
        tsw_intake_fault(intake, TSW_FAULT_start_after_stop);
    else if (work->create_ns > work->ready_ns || work->ready_ns > work->start_ns)
        tsw_intake_fault(intake, TSW_FAULT_times_out_of_order);
    const bool sent = work->spawn_ns != work->create_ns;
    work->start_ns = tsw_min(work->start_ns, work->stop_ns);
    work->ready_ns = tsw_min(work->ready_ns, work->start_ns);
    work->create_ns = tsw_min(work->create_ns, work->ready_ns);
    work->spawn_ns = sent ? work->spawn_ns : work->create_ns;
    return true;
}

tsw_status tsw_intake_delay(tsw_intake *intake, const tsw_work *message) {
    const tsw_skew_bound bound = {tsw_event_node(message->creator), intake->shard.node,
                                  message->create_ns - message->spawn_ns};
    if (!message->creator || bound.source == bound.target)
        return TSW_OK;
    uint32_t at;
    TSW_TRY(tsw_number(&intake->senders, (uint64_t)bound.source, &at));
    if (at == intake->shard.delays.count)
        return TSW_PUSH(&intake->shard.delays, bound);
    int64_t *least = &intake->shard.delays.items[at].least_delay_ns;
    *least = tsw_min(*least, bound.least_delay_ns);
    return TSW_OK;
}

tsw_status tsw_intake_wait(tsw_intake *intake, tsw_raw_wait wait, const tsw_work *owner) {
    const tsw_raw_wait logged = wait;
    wait.start_ns = tsw_clamp(wait.start_ns, owner->start_ns, owner->stop_ns);
    wait.stop_ns = tsw_clamp(wait.stop_ns, wait.start_ns, owner->stop_ns);
    wait.ready_ns = tsw_clamp(wait.ready_ns, wait.start_ns, wait.stop_ns);
    if (wait.start_ns != logged.start_ns || wait.stop_ns != logged.stop_ns) {
        tsw_intake_fault(intake, TSW_FAULT_wait_outside_task);
        if (wait.start_ns == wait.stop_ns)
            return TSW_OK;
    }
    wait.owner_start_ns = owner->start_ns;
    wait.owner_stop_ns = owner->stop_ns;
    wait.owner_op_id = owner->op_id;
    wait.track = owner->track;
    intake->shard.tracks.items[wait.track].waits++;
    return TSW_PUSH(&intake->shard.waits, wait);
}

static bool can_wait(const tsw_shard *shard, const tsw_work *work) {
    const tsw_work_sort sort = shard->kinds.items[work->kind].sort;
    return sort <= TSW_WORK_IMPLICIT || sort == TSW_WORK_META || sort == TSW_WORK_MESSAGE;
}

/* Among `rows`, which are sorted by start: the latest that contains the wait, or else the nearest.
 */
static const tsw_work *pick_owner(const tsw_work *work, const uint32_t *rows, size_t count,
                                  const tsw_raw_wait *wait) {
    size_t later = 0;
    for (size_t high = count; later < high;) {
        const size_t middle = (later + high) / 2;
        if (work[rows[middle]].start_ns <= wait->start_ns)
            later = middle + 1;
        else
            high = middle;
    }
    for (size_t i = later; i > 0 && later - i < MAX_OWNERS_TRIED; i--)
        if (work[rows[i - 1]].stop_ns >= wait->stop_ns)
            return &work[rows[i - 1]];
    return &work[rows[later ? later - 1 : 0]];
}

/* Threads that write at once can part a task from its waits. */
static tsw_status join_stray_waits(tsw_intake *intake) {
    const tsw_shard *shard = &intake->shard;
    if (intake->stray_waits.count == 0)
        return TSW_OK;
    TSW_OWNED int64_t *keys = tsw_alloc(shard->work.count, sizeof *keys);
    TSW_OWNED uint32_t *rows = tsw_alloc(shard->work.count, sizeof *rows);
    if (!keys || !rows)
        return TSW_E_MEMORY;
    size_t count = 0;
    for (size_t i = 0; i < shard->work.count; i++) {
        keys[count] = shard->work.items[i].start_ns;
        rows[count] = (uint32_t)i;
        count += can_wait(shard, &shard->work.items[i]);
    }
    TSW_TRY(tsw_sort_pairs(keys, rows, count));
    for (size_t i = 0; i < count; i++) {
        const tsw_work *work = &shard->work.items[rows[i]];
        keys[i] = (int64_t)(tsw_owner_key(work->op_id, shard->kinds.items[work->kind]) >> 1 << 1);
    }
    TSW_TRY(tsw_sort_pairs(keys, rows, count));
    for (size_t i = 0; i < intake->stray_waits.count; i++) {
        const tsw_stray_wait *stray = &intake->stray_waits.items[i];
        const int64_t key = (int64_t)(stray->owner >> 1 << 1);
        const size_t begin = tsw_lower_bound(keys, count, key),
                     end = tsw_lower_bound(keys, count, key + 1);
        intake->offset = stray->offset;
        if (begin == end)
            tsw_intake_fault(intake, TSW_FAULT_orphan_detail);
        else
            TSW_TRY(tsw_intake_wait(
                intake, stray->wait,
                pick_owner(shard->work.items, rows + begin, end - begin, &stray->wait)));
    }
    return TSW_OK;
}

/* PRealm logs when a remote task was sent in a record of its own. */
static tsw_status join_spawns(tsw_intake *intake) {
    TSW_SCOPED(tsw_map) sent = {0};
    for (size_t i = 0; i < intake->spawns.count; i++)
        if (intake->spawns.items[i].fevent && tsw_time_valid(intake->spawns.items[i].spawn_ns))
            TSW_TRY(tsw_map_set(&sent, intake->spawns.items[i].fevent,
                                intake->spawns.items[i].spawn_ns));
    for (size_t i = 0; sent.count && i < intake->shard.work.count; i++) {
        tsw_work *work = &intake->shard.work.items[i];
        const int64_t spawn_ns = tsw_map_get(&sent, work->fevent);
        if (spawn_ns >= 0) {
            work->spawn_ns = spawn_ns;
            TSW_TRY(tsw_intake_delay(intake, work));
        }
    }
    return TSW_OK;
}

/* An old log in which nothing ran says whose it is only by the memories that it uses. */
static void guess_node(tsw_intake *intake) {
    const tsw_shard *shard = &intake->shard;
    if (shard->instances.count)
        tsw_intake_set_node(intake, tsw_resource_node(shard->instances.items[0].memory));
    if (shard->moves.count)
        tsw_intake_set_node(
            intake, intake->details.count ? tsw_resource_node(intake->details.items[0].target) : 0);
}

tsw_status tsw_intake_finish(tsw_intake *intake, tsw_names *names) {
    guess_node(intake);
    TSW_TRY(join_stray_waits(intake));
    intake->offset = -1;
    TSW_TRY(join_spawns(intake));
    TSW_TRY(tsw_intake_join_responses(intake));
    TSW_TRY(tsw_intake_join_moves(intake));
    TSW_TRY(tsw_intake_join_instances(intake));
    tsw_shard *shard = &intake->shard;
    TSW_TRY(TSW_TRIM(&shard->work));
    TSW_TRY(TSW_TRIM(&shard->moves));
    TSW_TRY(TSW_TRIM(&shard->operations));
    TSW_TRY(TSW_TRIM(&shard->own_events.rows));
    TSW_TRY(TSW_TRIM(&shard->foreign_events.rows));
    return tsw_names_add(names, intake->names.items, intake->names.count);
}

void tsw_intake_release(tsw_intake *intake) {
    tsw_shard_release(&intake->shard);
    tsw_numbering_release(&intake->tracks);
    tsw_numbering_release(&intake->kinds);
    tsw_numbering_release(&intake->senders);
    tsw_map_release(&intake->instance_of_key);
    tsw_free(intake->names.items);
    tsw_free(intake->stray_waits.items);
    tsw_free(intake->details.items);
    tsw_free(intake->spawns.items);
    tsw_free(intake->responses.items);
    *intake = (tsw_intake){0};
}
