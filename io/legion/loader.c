/* Repairs to times, and the joins that need the whole log. */
#include "io/legion/loader.h"

#include "kernels/base/sort.h"

enum { MAX_OWNERS_TRIED = 64 }; /* for one wait, so that a damaged log cannot take quadratic time */

#define RESERVE_PAGES(vec) TSW_RESERVE(vec, TSW_GROWS_IN_PLACE / sizeof *(vec)->items + 1)

tsw_status tsw_loader_reserve(tsw_loader *loader) {
    tsw_shard *shard = &loader->shard;
    if (shard->from_text || shard->input->bytes < 2 * (int64_t)TSW_GROWS_IN_PLACE)
        return TSW_OK;
    TSW_TRY(RESERVE_PAGES(&shard->work));
    TSW_TRY(RESERVE_PAGES(&shard->own_events.rows));
    return RESERVE_PAGES(&shard->foreign_events.rows);
}

tsw_status tsw_loader_new_kind(tsw_loader *loader, tsw_kind_key key) {
    if (loader->shard.kinds.count == TSW_MAX_KINDS)
        return TSW_FAIL(
            TSW_E_INPUT,
            "%s: over %d kinds of work by byte %lld; the log is damaged, so leave it out",
            loader->shard.input->path, TSW_MAX_KINDS, (long long)loader->offset);
    return TSW_PUSH(&loader->shard.kinds, key);
}

void tsw_loader_set_node(tsw_loader *loader, uint64_t node) {
    if (loader->shard.node >= 0 || node >= TSW_MAX_NODES)
        return;
    loader->shard.node = (int32_t)node;
    loader->unwanted = !tsw_node_selected(loader->job->settings, (int64_t)node);
}

tsw_status tsw_loader_text(tsw_loader *loader, const char *text, tsw_text *id) {
    const size_t size = strlen(text);
    if (!tsw_utf8_valid(text, size))
        tsw_loader_fault(loader, TSW_FAULT_invalid_utf8);
    return tsw_intern(loader->job->model->strings, text, size, id);
}

/* An unset stop becomes the start; any other unset time becomes the next later one. */
bool tsw_loader_repair_times(tsw_loader *loader, tsw_work *work) {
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
        tsw_loader_fault(loader, TSW_FAULT_unset_time);
    if (!keep)
        return false;
    if (work->start_ns > work->stop_ns)
        tsw_loader_fault(loader, TSW_FAULT_start_after_stop);
    else if (work->create_ns > work->ready_ns || work->ready_ns > work->start_ns)
        tsw_loader_fault(loader, TSW_FAULT_times_out_of_order);
    const bool sent = work->spawn_ns != work->create_ns;
    work->start_ns = tsw_min(work->start_ns, work->stop_ns);
    work->ready_ns = tsw_min(work->ready_ns, work->start_ns);
    work->create_ns = tsw_min(work->create_ns, work->ready_ns);
    if (!sent)
        work->spawn_ns = work->create_ns;
    return true;
}

tsw_status tsw_loader_delay(tsw_loader *loader, const tsw_work *message) {
    const tsw_skew_bound bound = {tsw_event_node(message->creator), loader->shard.node,
                                  tsw_work_delay_ns(message)};
    if (!message->creator || bound.source == bound.target)
        return TSW_OK;
    return tsw_loader_bound(loader, bound);
}

tsw_status tsw_loader_bound(tsw_loader *loader, tsw_skew_bound bound) {
    uint32_t at;
    TSW_TRY(tsw_number(&loader->senders, (uint64_t)bound.source, &at));
    if (at == loader->shard.delays.count)
        return TSW_PUSH(&loader->shard.delays, bound);
    int64_t *least = &loader->shard.delays.items[at].least_delay_ns;
    *least = tsw_min(*least, bound.least_delay_ns);
    return TSW_OK;
}

/* Cuts the wait to fit its owner. */
static tsw_status keep_wait(tsw_loader *loader, tsw_raw_wait wait, const tsw_work *owner) {
    const tsw_raw_wait logged = wait;
    wait.start_ns = tsw_clamp(wait.start_ns, owner->start_ns, owner->stop_ns);
    wait.stop_ns = tsw_clamp(wait.stop_ns, wait.start_ns, owner->stop_ns);
    wait.ready_ns = tsw_clamp(wait.ready_ns, wait.start_ns, wait.stop_ns);
    if (wait.start_ns != logged.start_ns || wait.stop_ns != logged.stop_ns) {
        tsw_loader_fault(loader, TSW_FAULT_wait_outside_task);
        if (wait.start_ns == wait.stop_ns)
            return TSW_OK;
    }
    wait.owner_start_ns = owner->start_ns;
    wait.owner_stop_ns = owner->stop_ns;
    wait.owner_op_id = owner->op_id;
    wait.owner_event = owner->fevent;
    wait.track = owner->track;
    loader->shard.tracks.items[wait.track].waits++;
    return TSW_PUSH(&loader->shard.waits, wait);
}

tsw_status tsw_loader_match_wait(tsw_loader *loader, tsw_unmatched_wait found) {
    found.follows_task = loader->last_task.exists;
    if (found.follows_task && found.owner_key == loader->last_task.owner_key) {
        const tsw_work *owner = &loader->shard.work.items[loader->last_task.row];
        loader->offset = found.offset;
        if (owner->start_ns <= found.wait.start_ns && found.wait.stop_ns <= owner->stop_ns)
            return keep_wait(loader, found.wait, owner);
    }
    return TSW_PUSH(&loader->unmatched_waits, found);
}

static bool can_wait(const tsw_shard *shard, const tsw_work *work) {
    const tsw_work_type type = shard->kinds.items[work->kind].type;
    return type <= TSW_WORK_IMPLICIT || type == TSW_WORK_META || type == TSW_WORK_MESSAGE;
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

/* Drops the top two bits, so that adding one to a key cannot wrap. */
static int64_t sortable(uint64_t key) {
    return (int64_t)(key << 2 >> 2);
}

/* Threads that write at once can part a task from its waits. */
static tsw_status join_unmatched_waits(tsw_loader *loader) {
    const tsw_shard *shard = &loader->shard;
    if (loader->unmatched_waits.count == 0)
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
        keys[i] = sortable(tsw_owner_key(work->op_id, shard->kinds.items[work->kind]));
    }
    TSW_TRY(tsw_sort_pairs(keys, rows, count));
    for (size_t i = 0; i < loader->unmatched_waits.count; i++) {
        const tsw_unmatched_wait *unmatched = &loader->unmatched_waits.items[i];
        const int64_t key = sortable(unmatched->owner_key);
        const size_t begin = tsw_lower_bound(keys, count, key),
                     end = tsw_lower_bound(keys, count, key + 1);
        loader->offset = unmatched->offset;
        if (begin == end)
            tsw_loader_fault(loader, TSW_FAULT_orphan_detail);
        else
            TSW_TRY(keep_wait(
                loader, unmatched->wait,
                pick_owner(shard->work.items, rows + begin, end - begin, &unmatched->wait)));
    }
    return TSW_OK;
}

/* A task can block on an event only once, so of several lines for one pair the first is taken. */
static tsw_status join_wait_lines(tsw_loader *loader) {
    TSW_SCOPED(tsw_map) line_of_pair = {0};
    for (size_t i = loader->wait_lines.count; i-- > 0;) {
        const tsw_wait_line *line = &loader->wait_lines.items[i];
        TSW_TRY(tsw_map_set(&line_of_pair, tsw_mix(line->task_event, line->event, 0), (int64_t)i));
    }
    for (size_t i = 0; i < loader->shard.waits.count; i++) {
        tsw_raw_wait *wait = &loader->shard.waits.items[i];
        const int64_t line = tsw_map_get(&line_of_pair, tsw_mix(wait->owner_event, wait->event, 0));
        if (line >= 0)
            wait->provenance_id = loader->wait_lines.items[line].provenance_id;
    }
    return TSW_OK;
}

/* PRealm logs when a remote task was sent in a record of its own. */
static tsw_status join_spawns(tsw_loader *loader) {
    TSW_SCOPED(tsw_map) sent = {0};
    for (size_t i = 0; i < loader->spawns.count; i++)
        if (loader->spawns.items[i].fevent && tsw_time_valid(loader->spawns.items[i].spawn_ns))
            TSW_TRY(tsw_map_set(&sent, loader->spawns.items[i].fevent,
                                loader->spawns.items[i].spawn_ns));
    for (size_t i = 0; sent.count && i < loader->shard.work.count; i++) {
        tsw_work *work = &loader->shard.work.items[i];
        const int64_t spawn_ns = tsw_map_get(&sent, work->fevent);
        if (spawn_ns >= 0) {
            work->spawn_ns = spawn_ns;
            TSW_TRY(tsw_loader_delay(loader, work));
        }
    }
    return TSW_OK;
}

/* An old log in which nothing ran says whose it is only by the memories that it uses. */
static void guess_node(tsw_loader *loader) {
    const tsw_shard *shard = &loader->shard;
    if (shard->instances.count)
        tsw_loader_set_node(loader, tsw_resource_node(shard->instances.items[0].memory));
    if (shard->transfers.count)
        tsw_loader_set_node(
            loader, loader->details.count ? tsw_resource_node(loader->details.items[0].target) : 0);
}

tsw_status tsw_loader_finish(tsw_loader *loader, tsw_names *names) {
    guess_node(loader);
    TSW_TRY(join_unmatched_waits(loader));
    loader->offset = -1;
    TSW_TRY(join_wait_lines(loader));
    TSW_TRY(join_spawns(loader));
    TSW_TRY(tsw_loader_repair_wild_times(loader));
    TSW_TRY(tsw_loader_join_responses(loader));
    TSW_TRY(tsw_loader_join_transfers(loader));
    TSW_TRY(tsw_loader_join_instances(loader));
    tsw_shard *shard = &loader->shard;
    TSW_TRY(TSW_TRIM(&shard->work));
    TSW_TRY(TSW_TRIM(&shard->transfers));
    TSW_TRY(TSW_TRIM(&shard->operations));
    TSW_TRY(TSW_TRIM(&shard->own_events.rows));
    TSW_TRY(TSW_TRIM(&shard->foreign_events.rows));
    return tsw_names_add(names, loader->names.items, loader->names.count);
}

void tsw_loader_release(tsw_loader *loader) {
    tsw_shard_release(&loader->shard);
    tsw_numbering_release(&loader->tracks);
    tsw_numbering_release(&loader->kinds);
    tsw_numbering_release(&loader->senders);
    tsw_map_release(&loader->instance_of_key);
    tsw_free(loader->names.items);
    tsw_free(loader->wait_lines.items);
    tsw_free(loader->unmatched_waits.items);
    tsw_free(loader->details.items);
    tsw_free(loader->spawns.items);
    tsw_free(loader->responses.items);
    tsw_free(loader->instance_events.items);
    *loader = (tsw_loader){0};
}
