/* Where the threads of a process meet, as rows of otf2_syncs. Events say so best; where a tracer
 * logs only the regions of the calls, those stand in, with no name for the lock or the thread. */
#ifdef TSW_HAVE_OTF2
#include "io/otf2/timeline.h"

#ifndef TSW_IO_OTF2_CALLS_H
#include <otf2/otf2.h>

static tsw_status add(tsw_otf2_timeline *t, tsw_sync_type type, uint64_t object, int32_t span,
                      int64_t start_ns, int64_t stop_ns) {
    return tsw_thread_syncs_push(&t->syncs, (tsw_thread_syncs_row){type, t->tally.view.node, object,
                                                                   span, start_ns, stop_ns});
}

/* The event makes the region's own name redundant. */
static tsw_status add_here(tsw_otf2_timeline *t, tsw_sync_type type, uint64_t object) {
    tsw_otf2_frame *frame = tsw_otf2_innermost(t);
    if (!frame)
        return t->last_span < 0 || type % 2 == 0
                   ? TSW_OK
                   : add(t, type, object, t->last_span, t->last_span_ns, t->last_span_ns);
    if (frame->behaviour >= TSW_ACTS_LOCK)
        frame->behaviour = TSW_ACTS_PLAIN;
    return add(t, type, object, frame->span, frame->idle_ns, t->last_ns);
}

static void start_next_region(tsw_otf2_timeline *t, tsw_sync_type type, uint64_t object) {
    t->starting = (tsw_thread_syncs_row){.type = type, .object = object};
    t->is_starting = true;
}

static tsw_status fork_team(tsw_otf2_timeline *t) {
    t->forked = true;
    return add_here(t, TSW_SYNC_FORK, 0);
}

/* The thread that forked a team does not wait for the fork. */
static void begin_team(tsw_otf2_timeline *t) {
    if (!t->forked)
        start_next_region(t, TSW_SYNC_TEAM_BEGIN, 0);
    t->forked = false;
}

static uint64_t lock_of(uint64_t paradigm, uint64_t id) {
    return (paradigm + 1) << 32 | id;
}

/* The fields are the contingent and the number within it. */
static uint64_t thread_of(const uint64_t *fields) {
    if (fields[0] == OTF2_UNDEFINED_COMM)
        return 0;
    return tsw_hash(&fields[1], sizeof fields[1], fields[0]) | 1;
}

tsw_status tsw_otf2_thread_event(tsw_otf2_timeline *t, const tsw_otf2_event *event) {
    const uint64_t *fields = event->fields;
    switch (event->kind) {
    case TSW_ON_OmpFork:
    case TSW_ON_ThreadFork:
        return fork_team(t);
    case TSW_ON_ThreadTeamBegin:
        if (fields[0] == OTF2_UNDEFINED_COMM)
            return TSW_OK;
        begin_team(t);
        return TSW_PUSH(&t->teams, fields[0] + 1);
    case TSW_ON_ThreadTeamEnd:
        t->teams.count -= t->teams.count > 0 && fields[0] != OTF2_UNDEFINED_COMM;
        return TSW_OK;
    case TSW_ON_OmpAcquireLock:
        return add_here(t, TSW_SYNC_ACQUIRE, lock_of(OTF2_PARADIGM_OPENMP, fields[0]));
    case TSW_ON_OmpReleaseLock:
        return add_here(t, TSW_SYNC_RELEASE, lock_of(OTF2_PARADIGM_OPENMP, fields[0]));
    case TSW_ON_ThreadAcquireLock:
        return add_here(t, TSW_SYNC_ACQUIRE, lock_of(fields[0], fields[1]));
    case TSW_ON_ThreadReleaseLock:
        return add_here(t, TSW_SYNC_RELEASE, lock_of(fields[0], fields[1]));
    case TSW_ON_ThreadCreate:
        return add_here(t, TSW_SYNC_THREAD_CREATE, thread_of(fields));
    case TSW_ON_ThreadBegin:
        start_next_region(t, TSW_SYNC_THREAD_BEGIN, thread_of(fields));
        return TSW_OK;
    case TSW_ON_ThreadWait:
        return add_here(t, TSW_SYNC_THREAD_WAIT, thread_of(fields));
    case TSW_ON_ThreadEnd:
        return add_here(t, TSW_SYNC_THREAD_END, thread_of(fields));
    default:
        return TSW_OK;
    }
}

tsw_status tsw_otf2_thread_enters(tsw_otf2_timeline *t) {
    tsw_otf2_frame *frame = &t->frames.items[t->frames.count - 1];
    if (t->teams.count == 0 && frame->behaviour == TSW_ACTS_PARALLEL)
        TSW_TRY(fork_team(t));
    if (t->teams.count == 0 && frame->behaviour == TSW_ACTS_IMPLICIT_TASK)
        begin_team(t);
    /* OMPT logs the wait at a barrier as a second barrier within the first. */
    if (frame->behaviour == TSW_ACTS_OMP_BARRIER && t->frames.count > 1 &&
        frame[-1].behaviour == TSW_ACTS_OMP_BARRIER)
        frame[-1].behaviour = TSW_ACTS_PLAIN;
    if (!t->is_starting)
        return TSW_OK;
    t->is_starting = false;
    return add(t, t->starting.type, t->starting.object, frame->span, t->last_ns, t->last_ns);
}

tsw_status tsw_otf2_thread_leaves(tsw_otf2_timeline *t) {
    const tsw_otf2_frame frame = t->frames.items[t->frames.count - 1];
    const uint64_t team = t->teams.count ? t->teams.items[t->teams.count - 1] : 0;
    switch (frame.behaviour) {
    case TSW_ACTS_OMP_BARRIER:
        return add(t, TSW_SYNC_OMP_BARRIER, team, frame.span, frame.idle_ns, t->last_ns);
    case TSW_ACTS_THREAD_BARRIER:
        return add(t, TSW_SYNC_THREAD_BARRIER, 0, frame.span, frame.idle_ns, t->last_ns);
    case TSW_ACTS_LOCK:
        return add(t, TSW_SYNC_ACQUIRE, 0, frame.span, frame.idle_ns, t->last_ns);
    case TSW_ACTS_JOIN:
        return add(t, TSW_SYNC_THREAD_WAIT, 0, frame.span, frame.idle_ns, t->last_ns);
    case TSW_ACTS_UNLOCK:
        return add(t, TSW_SYNC_RELEASE, 0, frame.span, frame.start_ns, frame.start_ns);
    case TSW_ACTS_CREATE:
        return add(t, TSW_SYNC_THREAD_CREATE, 0, frame.span, frame.start_ns, frame.start_ns);
    default:
        return TSW_OK;
    }
}
#endif
#endif
