/* OpenMP and POSIX threads. One that blocks goes on after the latest signal on its object, and a
 * barrier holds all that arrive before the first leaves. */
#include "engine/link/otf2/process.h"
#include "kernels/base/map.h"
#include "kernels/base/memory.h"
#include "kernels/base/numbers.h"

/* A lock, team, thread, task or barrier. */
typedef struct {
    int32_t latest;  /* the last signal or arrival, or -1 */
    int64_t exit_ns; /* when the first of the arrivals leaves */
} object;

typedef struct {
    int32_t previous; /* the arrival before this one at the same barrier, or -1 */
    int64_t exit_ns;  /* when the first of them all left */
} arrival;

typedef struct {
    tsw_process *process;
    const tsw_thread_syncs *syncs;
    tsw_map numbers;
    TSW_VEC(object) objects;
    arrival *arrivals; /* by sync of this process */
    int32_t last_task; /* the signal of the task that ended last, or -1 */
} threads;

static void threads_release(threads *t) {
    tsw_map_release(&t->numbers);
    tsw_free(t->objects.items);
    tsw_free(t->arrivals);
}

static tsw_status find_object(threads *t, size_t row, object **found) {
    int64_t number;
    TSW_TRY(tsw_map_number(&t->numbers, t->syncs->object[row] << 4 | t->syncs->type[row], &number));
    if ((size_t)number == t->objects.count)
        TSW_TRY(TSW_PUSH(&t->objects, (object){-1, INT64_MAX}));
    *found = &t->objects.items[number];
    return TSW_OK;
}

static arrival *arrival_of(const threads *t, size_t row) {
    return &t->arrivals[row - t->process->own.begin];
}

static tsw_signal signal_of(const threads *t, size_t row, bool inferred) {
    return (tsw_signal){t->syncs->span[row], t->syncs->start_ns[row],
                        inferred ? TSW_LINK_INFERRED : TSW_LINK_ISSUED};
}

static tsw_status open_barrier(const threads *t, object *barrier) {
    const size_t last = (size_t)barrier->latest;
    const bool inferred = t->syncs->object[last] == 0;
    const tsw_wait_pattern pattern =
        t->syncs->type[last] == TSW_SYNC_OMP_BARRIER ? TSW_WAIT_OMP_BARRIER : TSW_WAIT_THREAD;
    for (int32_t row = barrier->latest; row >= 0; row = arrival_of(t, (size_t)row)->previous) {
        const tsw_thread_syncs_row sync = tsw_thread_syncs_get(t->syncs, (size_t)row);
        arrival_of(t, (size_t)row)->exit_ns = barrier->exit_ns;
        TSW_TRY(tsw_process_signal(t->process, last, signal_of(t, (size_t)row, inferred)));
        TSW_TRY(
            tsw_process_waiter(t->process, last, sync.span, sync.start_ns, sync.stop_ns, inferred));
        if (tsw_sync_track(t->process, (size_t)row) != tsw_sync_track(t->process, last))
            TSW_TRY(tsw_process_wait(t->process, sync.span, pattern, sync.start_ns,
                                     signal_of(t, last, inferred)));
    }
    *barrier = (object){-1, INT64_MAX};
    return TSW_OK;
}

static tsw_status match_barriers(threads *t) {
    for (size_t i = 0; i < t->process->own.end - t->process->own.begin; i++) {
        const size_t row = t->process->order[i];
        object *barrier;
        if (!tsw_is_barrier(t->syncs->type[row]))
            continue;
        TSW_TRY(find_object(t, row, &barrier));
        if (t->syncs->start_ns[row] > barrier->exit_ns)
            TSW_TRY(open_barrier(t, barrier));
        arrival_of(t, row)->previous = barrier->latest;
        *barrier = (object){(int32_t)row, tsw_min(barrier->exit_ns, t->syncs->stop_ns[row])};
    }
    for (size_t i = 0; i < t->objects.count; i++)
        TSW_TRY(open_barrier(t, &t->objects.items[i]));
    return TSW_OK;
}

/* For the start of a team or thread: when its location's last region ended, or its first span
 * began. */
static int64_t unused_since(const threads *t, size_t row) {
    const tsw_spans *spans = &t->process->trace->spans;
    if (t->syncs->start_ns[row] > -TSW_TIME_LIMIT / 2)
        return t->syncs->start_ns[row];
    const size_t track = (size_t)tsw_sync_track(t->process, row);
    return spans->start_ns[tsw_track_rows(spans->track, spans->rows, track).begin];
}

/* A worker is idle from the end of its last team until the next is forked. OMPT shows that time
 * within the last team's closing barrier, which only the thread that forked it leaves at once. */
static tsw_status begin_team(const threads *t, size_t row, tsw_signal fork) {
    tsw_process *p = t->process;
    const tsw_thread_syncs_row sync = tsw_thread_syncs_get(t->syncs, row);
    int32_t idle_span = sync.span;
    int64_t idle_ns = unused_since(t, row);
    if (row > p->own.begin && t->syncs->type[row - 1] == TSW_SYNC_OMP_BARRIER &&
        tsw_sync_track(p, row - 1) == tsw_sync_track(p, row) &&
        t->syncs->stop_ns[row - 1] > fork.ns) {
        idle_span = t->syncs->span[row - 1];
        idle_ns = arrival_of(t, row - 1)->exit_ns;
    }
    TSW_TRY(tsw_process_wait(p, idle_span, TSW_WAIT_OMP_IDLE, idle_ns, fork));
    TSW_TRY(tsw_process_begin(p, sync.span, TSW_WAIT_THREAD, fork));
    TSW_TRY(tsw_process_signal(p, row, fork));
    return tsw_process_waiter(p, row, idle_span, tsw_min(idle_ns, sync.stop_ns), sync.stop_ns,
                              false);
}

static int32_t last_root(const tsw_spans *spans, int32_t track) {
    return tsw_span_root(spans,
                         (int32_t)tsw_track_rows(spans->track, spans->rows, (size_t)track).end - 1);
}

/* After their last team, workers are idle until the thread that forked it ends. */
static tsw_status end_workers(const threads *t, size_t last_fork) {
    tsw_process *p = t->process;
    const tsw_spans *spans = &p->trace->spans;
    const int32_t master = last_root(spans, tsw_sync_track(p, last_fork));
    const tsw_signal end = {master, spans->stop_ns[master], TSW_LINK_FINISHED};
    TSW_TRY(tsw_process_signal(p, last_fork, end));
    int32_t done = spans->track[master];
    for (size_t row = p->own.begin; row < p->own.end; row++) {
        if (t->syncs->type[row] != TSW_SYNC_TEAM_START || !t->syncs->waits[row] ||
            tsw_sync_track(p, row) == done)
            continue;
        done = tsw_sync_track(p, row);
        const int32_t idle = last_root(spans, done);
        if (p->trace->kinds.role[spans->kind[idle]] != TSW_ROLE_IDLE ||
            spans->stop_ns[idle] < end.ns || idle == master)
            continue;
        TSW_TRY(tsw_process_waiter(p, last_fork, idle, spans->start_ns[idle], spans->stop_ns[idle],
                                   false));
        TSW_TRY(tsw_process_wait(p, idle, TSW_WAIT_OMP_IDLE, spans->start_ns[idle], end));
    }
    return TSW_OK;
}

/* No record names the tasks that a task depends on. But if a thread had nothing to do, and yet took
 * up a task only as another ended, it was waiting for that one. */
static tsw_status follow_last_task(const threads *t, size_t row, tsw_signal *cause) {
    if (t->last_task < 0 ||
        tsw_sync_track(t->process, (size_t)t->last_task) == tsw_sync_track(t->process, row))
        return TSW_OK;
    const tsw_signal ended = signal_of(t, (size_t)t->last_task, true);
    if (!tsw_ends_soon_after(tsw_max(t->syncs->start_ns[row], cause->ns), ended.ns,
                             t->syncs->stop_ns[row]))
        return TSW_OK;
    *cause = ended;
    return tsw_process_signal(t->process, row, ended);
}

static tsw_status wait_for_task(const threads *t, size_t row, int32_t signal) {
    const tsw_thread_syncs_row sync = tsw_thread_syncs_get(t->syncs, row);
    tsw_signal cause = {-1, INT64_MIN};
    if (signal >= 0 && sync.object != 0) {
        cause = signal_of(t, (size_t)signal, false);
        TSW_TRY(tsw_process_signal(t->process, row, cause));
    }
    if (sync.type == TSW_SYNC_TASK_START || sync.object == 0)
        TSW_TRY(follow_last_task(t, row, &cause));
    TSW_TRY(tsw_process_waiter(t->process, row, sync.span, sync.start_ns, sync.stop_ns,
                               cause.kind == TSW_LINK_INFERRED));
    return tsw_process_wait(t->process, sync.span, TSW_WAIT_OMP_TASK, sync.start_ns, cause);
}

static tsw_status wait_for(const threads *t, size_t row, int32_t signal) {
    tsw_process *p = t->process;
    const tsw_thread_syncs_row sync = tsw_thread_syncs_get(t->syncs, row);
    if (sync.type == TSW_SYNC_TASK_START || sync.type == TSW_SYNC_TASK_END)
        return wait_for_task(t, row, signal);
    if (signal < 0 || tsw_sync_track(p, (size_t)signal) == tsw_sync_track(p, row))
        return TSW_OK;
    if (sync.type == TSW_SYNC_TEAM_START)
        return begin_team(t, row, signal_of(t, (size_t)signal, false));
    const bool inferred = sync.object == 0;
    const tsw_signal cause = signal_of(t, (size_t)signal, inferred);
    /* An earlier signal on an unnamed lock or condition may well have been on another. */
    if (inferred && sync.type <= TSW_SYNC_CONDITION && cause.ns <= sync.start_ns)
        return TSW_OK;
    TSW_TRY(tsw_process_signal(p, row, cause));
    if (sync.type == TSW_SYNC_THREAD_START) {
        /* A new location exists only once its thread is created; a tracer may also reuse one. */
        const int64_t unused_ns = unused_since(t, row);
        const int64_t begun_ns = cause.ns <= unused_ns ? unused_ns : sync.stop_ns;
        TSW_TRY(tsw_process_waiter(p, row, sync.span, unused_ns, begun_ns, inferred));
        return tsw_process_begin(p, sync.span, TSW_WAIT_THREAD, cause);
    }
    TSW_TRY(tsw_process_waiter(p, row, sync.span, sync.start_ns, sync.stop_ns, inferred));
    return tsw_process_wait(p, sync.span,
                            sync.type == TSW_SYNC_LOCK ? TSW_WAIT_LOCK : TSW_WAIT_THREAD,
                            sync.start_ns, cause);
}

tsw_status tsw_link_threads(tsw_process *process) {
    const size_t count = process->own.end - process->own.begin;
    TSW_SCOPED(threads) t = {process, &process->trace->otf2_syncs, .last_task = -1};
    t.arrivals = tsw_alloc(count, sizeof *t.arrivals);
    if (!t.arrivals)
        return TSW_E_MEMORY;
    TSW_TRY(match_barriers(&t));
    size_t last_fork = SIZE_MAX;
    for (size_t i = 0; i < count; i++) {
        const size_t row = process->order[i];
        object *shared;
        if (t.syncs->type[row] >= TSW_SYNC_OMP_BARRIER)
            continue;
        TSW_TRY(find_object(&t, row, &shared));
        if (t.syncs->waits[row]) {
            TSW_TRY(wait_for(&t, row, shared->latest));
            continue;
        }
        shared->latest = (int32_t)row;
        if (t.syncs->type[row] == TSW_SYNC_TASK_END)
            t.last_task = (int32_t)row;
        if (t.syncs->type[row] == TSW_SYNC_TEAM_START)
            last_fork = row;
    }
    return last_fork == SIZE_MAX ? TSW_OK : end_workers(&t, last_fork);
}
