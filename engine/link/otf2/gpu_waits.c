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
    uint64_t object;
    int32_t latest, previous; /* the last two kernels to begin, or -1 */
    int32_t awaited;          /* the last that the whole device was synchronised with */
} stream;

typedef struct {
    tsw_process *process;
    const tsw_thread_syncs *syncs;
    tsw_map queue_numbers, stream_numbers; /* by object, and by track */
    TSW_VEC(launch_queue) queues;
    TSW_VEC(stream) streams;
    int32_t *next_launch; /* by sync of this process */
    int64_t drained_ns;   /* what was launched before then has run */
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

/* The stream's last kernel to have ended by then, or -1. */
static int32_t last_ended(const devices *d, const stream *s, int64_t ns) {
    if (s->latest >= 0 && d->syncs->stop_ns[s->latest] <= ns)
        return s->latest;
    return s->previous >= 0 && d->syncs->stop_ns[s->previous] <= ns ? s->previous : -1;
}

static tsw_signal end_of(const devices *d, int32_t kernel, bool inferred) {
    if (kernel < 0)
        return (tsw_signal){-1, INT64_MIN};
    return (tsw_signal){d->syncs->span[kernel], d->syncs->stop_ns[kernel],
                        inferred ? TSW_LINK_INFERRED : TSW_LINK_FINISHED};
}

/* The same among all streams with this object, or among all if it is 0. */
static tsw_signal last_end(const devices *d, uint64_t object, int64_t ns, bool inferred) {
    tsw_signal last = end_of(d, -1, inferred);
    for (const stream *s = d->streams.items; s && s < d->streams.items + d->streams.count; s++) {
        const tsw_signal end = end_of(d, last_ended(d, s, ns), inferred);
        if ((object == 0 || s->object == object) && end.ns > last.ns)
            last = end;
    }
    return last;
}

static tsw_status find_stream(devices *d, size_t kernel, stream **found) {
    const int32_t track = tsw_sync_track(d->process, kernel);
    int64_t number;
    TSW_TRY(tsw_map_number(&d->stream_numbers, (uint64_t)track, &number));
    if ((size_t)number == d->streams.count)
        TSW_TRY(
            TSW_PUSH(&d->streams,
                     (stream){tsw_stream_object(d->process->trace->tracks.id[track]), -1, -1, -1}));
    *found = &d->streams.items[number];
    return TSW_OK;
}

static tsw_status begin_kernel(devices *d, size_t row) {
    tsw_process *p = d->process;
    const tsw_thread_syncs_row kernel = tsw_thread_syncs_get(d->syncs, row);
    stream *own;
    /* Score-P can fill the gaps of a stream with regions of their own. */
    if (p->trace->kinds.role[p->trace->spans.kind[kernel.span]] == TSW_ROLE_IDLE)
        return TSW_OK;
    TSW_TRY(find_stream(d, row, &own));
    const int32_t before = last_ended(d, own, kernel.start_ns);
    tsw_signal cause = end_of(d, before, false);
    const uint64_t objects[] = {own->object, kernel.object, 0};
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
    }
    /* A kernel that could have begun long before, and did as one on another stream ended, waited
     * for that: for an event, or for room on the device. */
    const tsw_signal other = last_end(d, 0, kernel.start_ns, true);
    if (launch >= 0 && other.ns > cause.ns &&
        tsw_ends_soon_after(cause.ns, other.ns, kernel.start_ns)) {
        cause = other;
        TSW_TRY(tsw_process_signal(p, row, other));
    }
    own->previous = own->latest;
    own->latest = (int32_t)row;
    if (cause.span < 0)
        return TSW_OK;
    const int64_t free_ns = before < 0 ? kernel.start_ns : d->syncs->stop_ns[before];
    TSW_TRY(tsw_process_waiter(p, row, kernel.span, free_ns, kernel.start_ns, true));
    return tsw_process_begin(p, kernel.span, TSW_WAIT_GPU, cause);
}

static tsw_status await_device(devices *d, size_t row) {
    d->drained_ns = d->syncs->start_ns[row];
    for (size_t i = 0; i < d->streams.count; i++) {
        stream *s = &d->streams.items[i];
        const int32_t kernel = last_ended(d, s, d->syncs->stop_ns[row]);
        if (kernel >= 0 && kernel != s->awaited)
            TSW_TRY(tsw_process_signal(d->process, row, end_of(d, kernel, false)));
        s->awaited = kernel;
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
    const tsw_signal cause = last_end(d, sync.object, sync.stop_ns, inferred);
    if (cause.span < 0)
        return TSW_OK;
    TSW_TRY(tsw_process_signal(p, row, cause));
    TSW_TRY(tsw_process_waiter(p, row, sync.span, sync.start_ns, sync.stop_ns, inferred));
    return tsw_process_wait(p, sync.span, TSW_WAIT_GPU, sync.start_ns, cause);
}

tsw_status tsw_link_gpus(tsw_process *process) {
    const size_t count = process->own.end - process->own.begin;
    TSW_SCOPED(devices) d = {process, &process->trace->otf2_syncs, .drained_ns = INT64_MIN};
    d.next_launch = tsw_alloc(count, sizeof *d.next_launch);
    if (!d.next_launch)
        return TSW_E_MEMORY;
    for (size_t i = 0; i < count; i++) {
        const uint32_t row = process->order[i];
        if (d.syncs->type[row] > TSW_SYNC_KERNEL)
            TSW_TRY(synchronise(&d, row));
        else if (d.syncs->type[row] == TSW_SYNC_KERNEL)
            TSW_TRY(d.syncs->waits[row] ? begin_kernel(&d, row) : add_launch(&d, (int32_t)row));
    }
    return TSW_OK;
}
