/* Where the threads of a process meet, as rows of otf2_syncs. Records say so best; where a tracer
 * logs only the regions of the calls, those stand in, with no name for the lock or the thread. */
#ifdef TSW_HAVE_OTF2
#include "io/otf2/calls.h"

#include <otf2/otf2.h>

/* The thread may have been blocked since the last region began or ended. */
static tsw_status wait_here(tsw_otf2_links *links, tsw_sync_type type, uint64_t object) {
    const tsw_otf2_position *at = links->at;
    const int64_t since_ns = links->boundary_span >= 0 ? links->boundary_ns : at->now_ns;
    return tsw_otf2_add_sync(links,
                             (tsw_thread_syncs_row){type, true, .object = object,
                                                    tsw_otf2_span_here(at), since_ns, at->now_ns});
}

static tsw_status signal_at(tsw_otf2_links *links, tsw_sync_type type, uint64_t object,
                            int32_t span, int64_t ns) {
    return tsw_otf2_add_sync(links,
                             (tsw_thread_syncs_row){type, false, .object = object, span, ns, ns});
}

static tsw_status signal_here(tsw_otf2_links *links, tsw_sync_type type, uint64_t object) {
    const int32_t span = tsw_otf2_span_here(links->at);
    if (span < 0)
        return signal_at(links, type, object, links->boundary_span, links->boundary_ns);
    return signal_at(links, type, object, span, links->at->now_ns);
}

/* For a record that makes the name of the region round it redundant. */
static tsw_status add_record(tsw_otf2_links *links, bool waits, tsw_sync_type type,
                             uint64_t object) {
    if (links->at->frames.count > 0) {
        uint8_t *behaviour = &links->at->frames.items[links->at->frames.count - 1].behaviour;
        if (*behaviour >= TSW_ACTS_LOCK && *behaviour <= TSW_ACTS_JOIN)
            *behaviour = TSW_ACTS_PLAIN;
    }
    return waits ? wait_here(links, type, object) : signal_here(links, type, object);
}

static void start_next_region(tsw_otf2_links *links, tsw_sync_type type, uint64_t object) {
    links->threads.starting = (tsw_thread_syncs_row){type, true, .object = object};
    links->threads.is_starting = true;
}

static tsw_status fork_team(tsw_otf2_links *links) {
    links->threads.forked = true;
    return signal_here(links, TSW_SYNC_TEAM_START, 0);
}

/* The thread that forked a team does not wait for the fork. */
static void begin_team(tsw_otf2_links *links) {
    if (!links->threads.forked)
        start_next_region(links, TSW_SYNC_TEAM_START, 0);
    links->threads.forked = false;
}

static uint64_t lock_of(uint64_t paradigm, uint64_t id) {
    return (paradigm + 1) << 32 | id;
}

/* A thread is named by its contingent and a number; a task by its team, creator and generation. */
static uint64_t object_of(const tsw_otf2_event *event) {
    if (event->field_count > 1 && event->fields[0] == OTF2_UNDEFINED_COMM)
        return 0;
    return tsw_hash(event->fields, event->field_count * sizeof *event->fields, 0) | 1;
}

static tsw_status team_event(tsw_otf2_links *links, const tsw_otf2_event *event) {
    tsw_otf2_thread_state *threads = &links->threads;
    if (event->fields[0] == OTF2_UNDEFINED_COMM)
        return TSW_OK;
    if (event->kind == TSW_ON_ThreadTeamEnd) {
        threads->teams.count -= threads->teams.count > 0;
        /* A team ends with a barrier. Where that is not logged, the join waits instead. */
        threads->team_to_join = threads->passed_barrier ? 0 : object_of(event);
        if (threads->passed_barrier)
            return TSW_OK;
        return signal_at(links, TSW_SYNC_THREAD_END, threads->team_to_join, links->boundary_span,
                         links->boundary_ns);
    }
    threads->passed_barrier = false;
    begin_team(links);
    return TSW_PUSH(&threads->teams, event->fields[0] + 1);
}

tsw_status tsw_otf2_threads_event(tsw_otf2_links *links, const tsw_otf2_event *event) {
    const uint64_t *fields = event->fields;
    const tsw_otf2_event_kind kind = event->kind;
    switch (kind) {
    case TSW_ON_OmpFork:
    case TSW_ON_ThreadFork:
        return fork_team(links);
    case TSW_ON_ThreadJoin:
        if (links->threads.team_to_join == 0)
            return TSW_OK;
        return wait_here(links, TSW_SYNC_THREAD_END, links->threads.team_to_join);
    case TSW_ON_ThreadTeamBegin:
    case TSW_ON_ThreadTeamEnd:
        return team_event(links, event);
    case TSW_ON_OmpAcquireLock:
    case TSW_ON_OmpReleaseLock:
        return add_record(links, kind == TSW_ON_OmpAcquireLock, TSW_SYNC_LOCK,
                          lock_of(OTF2_PARADIGM_OPENMP, fields[0]));
    case TSW_ON_ThreadAcquireLock:
    case TSW_ON_ThreadReleaseLock:
        return add_record(links, kind == TSW_ON_ThreadAcquireLock, TSW_SYNC_LOCK,
                          lock_of(fields[0], fields[1]));
    case TSW_ON_ThreadCreate:
        return add_record(links, false, TSW_SYNC_THREAD_START, object_of(event));
    case TSW_ON_ThreadBegin:
        start_next_region(links, TSW_SYNC_THREAD_START, object_of(event));
        return TSW_OK;
    case TSW_ON_ThreadWait:
    case TSW_ON_ThreadEnd:
        return add_record(links, kind == TSW_ON_ThreadWait, TSW_SYNC_THREAD_END, object_of(event));
    case TSW_ON_OmpTaskCreate:
    case TSW_ON_ThreadTaskCreate:
        TSW_TRY(TSW_PUSH(&links->threads.children, object_of(event)));
        return signal_here(links, TSW_SYNC_TASK_START, object_of(event));
    case TSW_ON_OmpTaskSwitch:
    case TSW_ON_ThreadTaskSwitch:
        links->threads.next_task = object_of(event);
        return TSW_OK;
    default:
        return TSW_OK;
    }
}

/* A thread that picks up a task at a barrier or a taskwait had nothing else to do until then. */
static tsw_status enter_task(tsw_otf2_links *links, const tsw_otf2_frame *parent) {
    tsw_otf2_thread_state *threads = &links->threads;
    const uint64_t id = threads->next_task;
    threads->next_task = 0;
    TSW_TRY(TSW_PUSH(&threads->tasks, (tsw_otf2_task){id, threads->children.count}));
    if (!parent ||
        (parent->behaviour != TSW_ACTS_OMP_BARRIER && parent->behaviour != TSW_ACTS_TASK_WAIT))
        return TSW_OK;
    return tsw_otf2_add_sync(links, (tsw_thread_syncs_row){TSW_SYNC_TASK_START, true, .object = id,
                                                           parent->span, links->boundary_ns,
                                                           links->at->now_ns});
}

tsw_status tsw_otf2_threads_enter(tsw_otf2_links *links) {
    tsw_otf2_thread_state *threads = &links->threads;
    tsw_otf2_frame *frame = &links->at->frames.items[links->at->frames.count - 1];
    tsw_otf2_frame *parent = links->at->frames.count > 1 ? frame - 1 : NULL;
    if (threads->teams.count == 0 && frame->behaviour == TSW_ACTS_PARALLEL)
        TSW_TRY(fork_team(links));
    if (threads->teams.count == 0 && frame->behaviour == TSW_ACTS_IMPLICIT_TASK)
        begin_team(links);
    if (frame->behaviour == TSW_ACTS_TASK)
        TSW_TRY(enter_task(links, parent));
    /* OMPT logs the wait at a barrier as a second barrier within the first. */
    if (frame->behaviour == TSW_ACTS_OMP_BARRIER && parent &&
        parent->behaviour == TSW_ACTS_OMP_BARRIER)
        parent->behaviour = TSW_ACTS_PLAIN;
    if (!threads->is_starting)
        return TSW_OK;
    threads->is_starting = false;
    tsw_thread_syncs_row sync = threads->starting;
    sync.span = frame->span;
    sync.stop_ns = links->at->now_ns;
    sync.start_ns = links->boundary_ns;
    return tsw_otf2_add_sync(links, sync);
}

/* The children of the innermost task are the last in the list. */
static size_t first_child(const tsw_otf2_thread_state *threads) {
    return threads->tasks.count ? threads->tasks.items[threads->tasks.count - 1].first_child : 0;
}

static tsw_status leave_task_wait(tsw_otf2_links *links) {
    tsw_otf2_thread_state *threads = &links->threads;
    const size_t first = first_child(threads);
    if (threads->children.count == first)
        return wait_here(links, TSW_SYNC_TASK_END, 0);
    while (threads->children.count > first)
        TSW_TRY(wait_here(links, TSW_SYNC_TASK_END,
                          threads->children.items[--threads->children.count]));
    return TSW_OK;
}

tsw_status tsw_otf2_threads_leave(tsw_otf2_links *links) {
    tsw_otf2_thread_state *threads = &links->threads;
    const tsw_otf2_frame *frame = &links->at->frames.items[links->at->frames.count - 1];
    switch (frame->behaviour) {
    case TSW_ACTS_OMP_BARRIER:
        threads->passed_barrier = true;
        threads->children.count = first_child(threads); /* a barrier completes all tasks */
        return wait_here(links, TSW_SYNC_OMP_BARRIER,
                         threads->teams.count ? threads->teams.items[threads->teams.count - 1] : 0);
    case TSW_ACTS_TASK:
        threads->children.count = first_child(threads);
        return signal_here(links, TSW_SYNC_TASK_END,
                           threads->tasks.items[--threads->tasks.count].id);
    case TSW_ACTS_TASK_WAIT:
        return leave_task_wait(links);
    case TSW_ACTS_THREAD_BARRIER:
        return wait_here(links, TSW_SYNC_THREAD_BARRIER, 0);
    case TSW_ACTS_LOCK:
        return wait_here(links, TSW_SYNC_LOCK, 0);
    case TSW_ACTS_CONDITION_WAIT:
        return wait_here(links, TSW_SYNC_CONDITION, 0);
    case TSW_ACTS_JOIN:
        return wait_here(links, TSW_SYNC_THREAD_END, 0);
    /* The other thread may go on before these return, so their start counts. */
    case TSW_ACTS_UNLOCK:
        return signal_at(links, TSW_SYNC_LOCK, 0, frame->span, frame->start_ns);
    case TSW_ACTS_CONDITION_SIGNAL:
        return signal_at(links, TSW_SYNC_CONDITION, 0, frame->span, frame->start_ns);
    case TSW_ACTS_CREATE:
        return signal_at(links, TSW_SYNC_THREAD_START, 0, frame->span, frame->start_ns);
    default:
        return TSW_OK;
    }
}
#endif
