/* Threads take the indices of a loop from one counter, so uneven tasks balance themselves. */
#include "kernels/base/parallel.h"

#include "kernels/base/numbers.h"
#include "kernels/base/threads.h"

#include <pthread.h>
#include <stdio.h>
#include <time.h>

static _Thread_local tsw_budget *bound;
static _Thread_local bool in_region;

/* Of the task that this thread is running. */
typedef struct {
    bool holds_loop;
    int64_t parallel_ns; /* the time in its loops that more cores would shorten */
} task_times;
static _Thread_local task_times *running;

/* A loop with fewer tasks than this is a few steps side by side, and cannot occupy a node. */
enum { WIDE_LOOP = 8 };

typedef struct {
    tsw_task task;
    void *context;
    size_t count;
    tsw_budget *budget;
    atomic_size_t next;
    atomic_int_least64_t serial_ns; /* the most that any of its tasks had */

    pthread_mutex_t lock;
    size_t failed_index;
    tsw_status status;
    char *message;
} loop;

tsw_budget *tsw_budget_bind(tsw_budget *budget) {
    tsw_budget *previous = bound;
    bound = budget;
    return previous;
}

tsw_budget *tsw_budget_current(void) {
    return bound;
}

int tsw_threads(void) {
    return bound && bound->threads > 1 ? bound->threads : 1;
}

tsw_status tsw_check_cancel(void) {
    if (bound && bound->cancelled && bound->cancelled(bound->context))
        return TSW_FAIL(TSW_E_CANCELLED, "cancelled; no output was written");
    return TSW_OK;
}

int64_t tsw_now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

static void raise_to(atomic_int_least64_t *most, int64_t value) {
    int_least64_t seen = atomic_load_explicit(most, memory_order_relaxed);
    while (value > seen && !atomic_compare_exchange_weak_explicit(
                               most, &seen, value, memory_order_relaxed, memory_order_relaxed))
        ;
}

/* A task that is one of many, and holds no loop, is parallel work. In any other, the time outside
 * its loops is serial, though it may hide behind the serial time of the tasks beside it. */
static tsw_status run_one(loop *work, size_t index) {
    TSW_TRY(tsw_check_cancel());
    if (!bound || work->count == 1)
        return work->task(work->context, index);
    task_times times = {0}, *const outer = running;
    running = &times;
    const int64_t start_ns = tsw_now_ns();
    const tsw_status status = work->task(work->context, index);
    const int64_t took_ns = tsw_now_ns() - start_ns;
    running = outer;
    if (!times.holds_loop)
        raise_to(&bound->longest_task_ns, took_ns);
    if (times.holds_loop || work->count < WIDE_LOOP)
        raise_to(&work->serial_ns, took_ns - times.parallel_ns);
    return status;
}

/* Indices are handed out in order, so all those below a failure still run: the lowest one to fail
 * is the same for any number of threads. */
static void run_indices(loop *work, bool shared) {
    tsw_budget *const outer_budget = tsw_budget_bind(work->budget);
    const locale_t outer_locale = uselocale(bound ? bound->locale : (locale_t)0); /* 0 only asks */
    const bool outer_region = in_region;
    in_region = outer_region || shared;
    for (size_t index;
         (index = atomic_fetch_add_explicit(&work->next, 1, memory_order_relaxed)) < work->count;) {
        const tsw_status status = run_one(work, index);
        if (status == TSW_OK)
            continue;
        work->next = work->count;
        pthread_mutex_lock(&work->lock);
        if (work->status == TSW_OK || index < work->failed_index) {
            work->failed_index = index;
            work->status = status;
            (void)snprintf(work->message, TSW_MESSAGE_BYTES, "%s", tsw_message());
        }
        pthread_mutex_unlock(&work->lock);
    }
    in_region = outer_region;
    uselocale(outer_locale);
    tsw_budget_bind(outer_budget);
}

/* The loop waits for its own tasks alone. A taskwait would also wait for those of the loop around
 * it, and so leave all the rest of that one to the other threads. */
static void share_with_team(loop *work, size_t tasks) {
    if (tasks == 0) { /* with one thread there is no region of ours */
        run_indices(work, true);
        return;
    }
#pragma omp taskgroup
    {
        for (size_t i = 0; i < tasks; i++) {
#pragma omp task default(none) firstprivate(work)
            run_indices(work, true);
        }
        run_indices(work, true);
    }
}

static void open_region(loop *work) {
    tsw_budget *budget = work->budget;
    if (!budget->threads_checked && budget->threads > 1)
        budget->threads = tsw_threads_available(budget->threads);
    budget->threads_checked = true;
    const int threads = tsw_threads();
    if (threads == 1) {
        run_indices(work, true);
    } else {
#pragma omp parallel num_threads(threads) default(none) firstprivate(work)
        run_indices(work, true);
    }
}

static void run_timed(loop *work) {
    const int64_t start_ns = tsw_now_ns();
    if (in_region)
        share_with_team(work, (size_t)tsw_min((int64_t)work->count, tsw_threads()) - 1);
    else
        open_region(work);
    const int64_t parallel_ns = tsw_now_ns() - start_ns - work->serial_ns;
    if (running) {
        running->holds_loop = true;
        running->parallel_ns += parallel_ns;
    } else {
        work->budget->parallel_ns += parallel_ns;
    }
}

tsw_status tsw_parallel_for(size_t count, tsw_task task, void *context) {
    char message[TSW_MESSAGE_BYTES];
    loop work = {
        task, context, count, bound, .lock = PTHREAD_MUTEX_INITIALIZER, .message = message};
    if (count <= 1 || !bound)
        run_indices(&work, false);
    else
        run_timed(&work);
    return work.status == TSW_OK ? TSW_OK : TSW_FAIL(work.status, "%s", message);
}

typedef struct {
    tsw_range_task task;
    void *context;
    size_t count;
    size_t grain;
} ranges;

static tsw_status run_range(void *context, size_t index) {
    const ranges *work = context;
    const size_t begin = index * work->grain, left = work->count - begin;
    return work->task(work->context, begin, begin + (left < work->grain ? left : work->grain));
}

tsw_status tsw_parallel_ranges(size_t count, size_t grain, tsw_range_task task, void *context) {
    ranges work = {task, context, count, grain ? grain : 1};
    return tsw_parallel_for((count + work.grain - 1) / work.grain, run_range, &work);
}
