/* Accelerators. A kernel begins once it is launched and its stream is free; launches and kernels
 * are matched by order. A call that synchronises waits for the last kernel that ended before it
 * did. */
#include "engine/link/otf2/process.h"
#include "kernels/base/map.h"
#include "kernels/base/memory.h"
#include "kernels/base/numbers.h"

/* The launches for one stream, one call site or neither, whose kernels have not begun. */
typedef struct {
    int32_t first, last; /* first is -1 if there is none */
    int64_t drained_ns;  /* what was launched for this stream before then has run */
} launch_queue;

typedef struct {
    int32_t ended; /* the last kernel to end */
    bool awaited;  /* whether the whole device was synchronised since */
} stream;

typedef struct {
    tsw_process *process;
    const tsw_thread_syncs *syncs;
    tsw_map queue_numbers, stream_numbers; /* by object */
    TSW_VEC(launch_queue) queues;
    TSW_VEC(stream) streams;
    int32_t *next_launch; /* by sync of this process */
    int64_t drained_ns;   /* what was launched before then has run */
    int32_t ended;        /* the last kernel to end on any stream, or -1 */
} devices;

static void devices_release(devices *d) {
    tsw_map_release(&d->queue_numbers);
    tsw_map_release(&d->stream_numbers);
    tsw_free(d->queues.items);
    tsw_free(d->streams.items);
    tsw_free(d->next_launch);
}

static int32_t *next_launch(const devices *d, int32_t launch) {
    return &d->next_launch[(size_t)launch - d->process->own.begin];
}

static launch_queue *find_queue(const devices *d, uint64_t object) {
    const int64_t number = tsw_map_get(&d->queue_numbers, object);
    return number < 0 ? NULL : &d->queues.items[number];
}

static tsw_status add_launch(devices *d, int32_t launch) {
    int64_t number;
    TSW_TRY(tsw_map_number(&d->queue_numbers, d->syncs->object[launch], &number));
    if ((size_t)number == d->queues.count)
        TSW_TRY(TSW_PUSH(&d->queues, (launch_queue){-1, -1, INT64_MIN}));
    launch_queue *queue = &d->queues.items[number];
    *(queue->first < 0 ? &queue->first : next_launch(d, queue->last)) = launch;
    *next_launch(d, launch) = -1;
    queue->last = launch;
    return TSW_OK;
}

/* The oldest launch for the object, or -1. One that a synchronisation has outlived had no kernel in
 * the trace, and is passed over; or all later kernels would be taken for the wrong launches. */
static int32_t take_launch(const devices *d, uint64_t object) {
    launch_queue *queue = find_queue(d, object);
    if (!queue || queue->first < 0)
        return -1;
    int32_t launch = queue->first;
    while (d->syncs->start_ns[launch] < tsw_max(d->drained_ns, queue->drained_ns) &&
           *next_launch(d, launch) >= 0)
        launch = *next_launch(d, launch);
    queue->first = *next_launch(d, launch);
    return launch;
}

static uint64_t stream_of(const devices *d, size_t kernel) {
    return tsw_stream_object(d->process->trace->tracks.id[tsw_sync_track(d->process, kernel)]);
}

static tsw_status end_kernel(devices *d, size_t row) {
    int64_t number;
    TSW_TRY(tsw_map_number(&d->stream_numbers, stream_of(d, row), &number));
    if ((size_t)number == d->streams.count)
        TSW_TRY(TSW_PUSH(&d->streams, (stream){0}));
    d->ended = (int32_t)row;
    d->streams.items[number] = (stream){d->ended, false};
    return TSW_OK;
}

static tsw_signal end_of(const devices *d, int32_t kernel, tsw_link_kind kind) {
    if (kernel < 0)
        return (tsw_signal){-1, INT64_MIN};
    return (tsw_signal){d->syncs->span[kernel], d->syncs->stop_ns[kernel], kind};
}

/* The last end of a kernel so far: on the stream, or on any if that is 0. */
static tsw_signal last_end(const devices *d, uint64_t stream_object, tsw_link_kind kind) {
    if (stream_object == 0)
        return end_of(d, d->ended, kind);
    const size_t number = (size_t)tsw_map_get(&d->stream_numbers, stream_object);
    return end_of(d, number < d->streams.count ? d->streams.items[number].ended : -1, kind);
}

static tsw_status begin_kernel(const devices *d, size_t row) {
    tsw_process *p = d->process;
    const tsw_thread_syncs_row kernel = tsw_thread_syncs_get(d->syncs, row);
    const uint64_t objects[] = {stream_of(d, row), kernel.object, 0};
    tsw_signal cause = last_end(d, objects[0], TSW_LINK_FINISHED);
    const int64_t free_ns = cause.span < 0 ? kernel.start_ns : cause.ns;
    int32_t launch = -1;
    for (size_t i = 0; launch < 0 && i < TSW_COUNT(objects); i++)
        launch = take_launch(d, objects[i]);
    if (launch >= 0) {
        const tsw_signal launched = {d->syncs->span[launch],
                                     tsw_min(d->syncs->stop_ns[launch], kernel.start_ns),
                                     TSW_LINK_INFERRED};
        TSW_TRY(tsw_process_signal(p, row, launched));
        if (launched.ns >= cause.ns)
            cause = launched;
        /* A kernel that could have begun long before, and did as one on another stream ended,
         * waited for that: for an event, or for room on the device. */
        const tsw_signal other = last_end(d, 0, TSW_LINK_INFERRED);
        if (other.ns > cause.ns && tsw_ends_soon_after(cause.ns, other.ns, kernel.start_ns)) {
            cause = other;
            TSW_TRY(tsw_process_signal(p, row, other));
        }
    }
    if (cause.span < 0)
        return TSW_OK;
    TSW_TRY(tsw_process_waiter(p, row, kernel.span, free_ns, kernel.start_ns, true));
    return tsw_process_begin(p, kernel.span, TSW_WAIT_GPU, cause);
}

static tsw_status await_device(devices *d, size_t row) {
    d->drained_ns = d->syncs->start_ns[row];
    for (size_t i = 0; d->process->keeps_edges && i < d->streams.count; i++) {
        stream *s = &d->streams.items[i];
        if (!s->awaited && s->ended != d->ended)
            TSW_TRY(tsw_process_signal(d->process, row, end_of(d, s->ended, TSW_LINK_FINISHED)));
        s->awaited = true;
    }
    return TSW_OK;
}

static tsw_status synchronise(devices *d, size_t row) {
    tsw_process *p = d->process;
    const tsw_thread_syncs_row sync = tsw_thread_syncs_get(d->syncs, row);
    const bool inferred = sync.type == TSW_SYNC_GPU_SOME;
    launch_queue *queue = find_queue(d, sync.object);
    if (!inferred && sync.object == 0)
        TSW_TRY(await_device(d, row));
    else if (!inferred && queue)
        queue->drained_ns = sync.start_ns;
    const tsw_signal cause =
        last_end(d, sync.object, inferred ? TSW_LINK_INFERRED : TSW_LINK_FINISHED);
    if (cause.span < 0)
        return TSW_OK;
    TSW_TRY(tsw_process_signal(p, row, cause));
    TSW_TRY(tsw_process_waiter(p, row, sync.span, sync.start_ns, sync.stop_ns, inferred));
    return tsw_process_wait(p, sync.span, TSW_WAIT_GPU, sync.start_ns, cause);
}

/* A stream's regions may be nested, and Score-P can fill its gaps with regions of their own. */
static bool is_kernel(const tsw_trace *trace, int32_t span) {
    return trace->spans.parent[span] < 0 &&
           trace->kinds.role[trace->spans.kind[span]] != TSW_ROLE_IDLE;
}

static tsw_status take_turn(devices *d, size_t row) {
    const tsw_thread_syncs_row sync = tsw_thread_syncs_get(d->syncs, row);
    if (sync.type >= TSW_SYNC_GPU_ALL)
        return synchronise(d, row);
    if (sync.type == TSW_SYNC_KERNEL && !sync.waits)
        return add_launch(d, (int32_t)row);
    if (!is_kernel(d->process->trace, sync.span))
        return TSW_OK;
    if (sync.type == TSW_SYNC_KERNEL)
        return begin_kernel(d, row);
    /* A kernel of no length is sorted after its own end, and must not wait for itself. */
    return sync.start_ns < sync.stop_ns ? end_kernel(d, row) : TSW_OK;
}

tsw_status tsw_link_gpus(tsw_process *process) {
    const size_t count = process->own.end - process->own.begin;
    TSW_SCOPED(devices) d = {process, &process->trace->otf2_syncs, .drained_ns = INT64_MIN,
                             .ended = -1};
    d.next_launch = tsw_alloc(count, sizeof *d.next_launch);
    if (!d.next_launch)
        return TSW_E_MEMORY;
    for (size_t i = 0; i < count; i++)
        if (d.syncs->type[process->order[i]] >= TSW_SYNC_KERNEL)
            TSW_TRY(take_turn(&d, process->order[i]));
    return TSW_OK;
}
