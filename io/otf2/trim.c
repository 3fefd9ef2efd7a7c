/* Cuts the stored events down to a window and some nodes, so that what is left is an archive in its
 * own right: regions that are open at an edge are entered or left there, and a message or a
 * collective that straddles the start is left out, since its rest would match the wrong partner. */
#include "io/otf2/otf2.h"

static bool has_events_to_trim(const tsw_job *job) {
    const tsw_settings *settings = job->settings;
    return job->model->trace.otf2_definitions.rows > 0 && !settings->results_only &&
           (settings->has_start_trim || settings->has_stop_trim || settings->node_range_count > 0);
}

#ifdef TSW_HAVE_OTF2
#include "io/otf2/layout.h"
#include "io/otf2/nesting.h"
#include "kernels/base/parallel.h"
#include "kernels/base/sort.h"
#include "kernels/table/exchange.h"

#include <string.h>

// clang-format off
/* How far each channel had got at the start. For collectives, the target is -1. */
#define PROGRESS(C)                                                                            \
    C(I32, source, KEY, "", "") C(I32, target, KEY, "", "") C(I64, communicator, KEY, "", "")  \
    C(I64, tag, KEY, "", "") C(I64, ahead, SUM, "", "")
TSW_PRIVATE_TABLE(progress, PROGRESS)
// clang-format on

typedef struct {
    tsw_otf2_event_kind leave;
    uint64_t id;
} open_region;

typedef struct {
    const struct trimmer *all;
    bool selected, is_accelerator;
    uint64_t from, to; /* timestamps; both edges are within the window */
    uint64_t now;
    tsw_otf2_viewpoint view;
    tsw_otf2_log log;
    tsw_progress progress;
    tsw_map channels; /* to rows of `progress` */

    tsw_otf2_nesting nesting;
    TSW_VEC(open_region) open;
    bool started, ended;
    bool in_collective;
} stream;

typedef struct trimmer {
    tsw_job *job;
    tsw_otf2_layout layout;
    tsw_otf2_cursor *cursors;
    stream *streams;
    size_t count;
    tsw_map ahead; /* channel to the number of receives or collectives to leave out */
} trimmer;

static void trimmer_release(trimmer *t) {
    for (size_t i = 0; t->streams && i < t->count; i++) {
        stream *s = &t->streams[i];
        tsw_otf2_viewpoint_release(&s->view);
        tsw_otf2_log_release(&s->log);
        tsw_table_release(&s->progress.table);
        tsw_map_release(&s->channels);
        tsw_otf2_nesting_release(&s->nesting);
        tsw_free(s->open.items);
    }
    tsw_free(t->streams);
    tsw_free(t->cursors);
    tsw_map_release(&t->ahead);
    tsw_otf2_layout_release(&t->layout);
}

static uint64_t key_of(tsw_progress_row channel) {
    const int64_t cells[] = {channel.source, channel.target, channel.communicator, channel.tag};
    return tsw_hash(cells, sizeof cells, 0);
}

/* `ahead` is 1 for a send or a collective, -1 for a receive, and 0 for any other event. */
static tsw_status channel_of(stream *s, const tsw_otf2_event *event, tsw_progress_row *channel) {
    const uint64_t *fields = event->fields;
    const int32_t node = s->view.node;
    const bool sends = event->kind == TSW_ON_MpiSend || event->kind == TSW_ON_MpiIsend;
    *channel = (tsw_progress_row){0};
    if (event->kind == TSW_ON_MpiCollectiveEnd ||
        event->kind == TSW_ON_NonBlockingCollectiveComplete)
        *channel = (tsw_progress_row){node, -1, (int64_t)fields[1], 0, 1};
    const bool takes = event->kind == TSW_ON_MpiProbe && fields[3] != UINT64_MAX;
    if (!sends && !takes && event->kind != TSW_ON_MpiRecv && event->kind != TSW_ON_MpiIrecv)
        return TSW_OK;
    int32_t peer;
    TSW_TRY(tsw_otf2_peer(&s->view, fields[1], fields[0], &peer));
    const int64_t communicator = (int64_t)fields[1], tag = (int64_t)fields[2];
    if (peer >= 0 && sends)
        *channel = (tsw_progress_row){node, peer, communicator, tag, 1};
    else if (peer >= 0)
        *channel = (tsw_progress_row){peer, node, communicator, tag, -1};
    return TSW_OK;
}

/* Sets *count to the channel's `ahead` in this stream, with this event. */
static tsw_status advance(stream *s, tsw_progress_row channel, int64_t *count) {
    int64_t row;
    TSW_TRY(tsw_map_number(&s->channels, key_of(channel), &row));
    if ((size_t)row == s->progress.rows)
        TSW_TRY(tsw_progress_push(&s->progress, channel));
    else
        s->progress.ahead[row] += channel.ahead;
    *count = s->progress.ahead[row];
    return TSW_OK;
}

static tsw_status note_progress(void *context, const tsw_otf2_event *event) {
    stream *s = context;
    tsw_progress_row channel;
    int64_t count;
    if (event->timestamp > s->now)
        s->now = event->timestamp;
    if (s->now >= s->from)
        return TSW_OK;
    TSW_TRY(channel_of(s, event, &channel));
    return channel.ahead ? advance(s, channel, &count) : TSW_OK;
}

static tsw_status count_stream_before_start(void *context, size_t index) {
    const trimmer *t = context;
    stream *s = &t->streams[index];
    return s->selected ? tsw_otf2_replay(t->cursors[index], note_progress, s) : TSW_OK;
}

/* A message channel's entry is how many were under way. A communicator has one entry for the most
 * collectives that any node had finished, and one for each node's own number. */
static tsw_status count_before_start(trimmer *t) {
    TSW_LOCAL_TABLE(progress, all);
    TSW_TRY(tsw_parallel_for(t->count, count_stream_before_start, t));
    for (stream *s = t->streams; s < t->streams + t->count; s++) {
        for (size_t i = 0; i < s->progress.rows; i++)
            TSW_TRY(tsw_progress_push(&all, tsw_progress_get(&s->progress, i)));
        tsw_table_release(&s->progress.table);
        tsw_map_release(&s->channels);
        s->now = 0;
    }
    TSW_TRY(tsw_table_unify(&all.table, t->job->model->strings, t->job->comm, NULL));
    for (size_t i = 0; i < all.rows; i++) {
        tsw_progress_row channel = tsw_progress_get(&all, i);
        if (channel.ahead > 0)
            TSW_TRY(tsw_map_set(&t->ahead, key_of(channel), channel.ahead));
        channel.source = -1;
        if (channel.target < 0 && channel.ahead > tsw_map_get(&t->ahead, key_of(channel)))
            TSW_TRY(tsw_map_set(&t->ahead, key_of(channel), channel.ahead));
    }
    return TSW_OK;
}

static tsw_status straddles_start(stream *s, const tsw_otf2_event *event, bool *straddles) {
    const tsw_map *ahead = &s->all->ahead;
    tsw_progress_row channel;
    int64_t count;
    *straddles = false;
    TSW_TRY(channel_of(s, event, &channel));
    if (channel.ahead == 0 || (channel.ahead > 0 && channel.target >= 0))
        return TSW_OK;
    int64_t behind = tsw_max(tsw_map_get(ahead, key_of(channel)), 0);
    if (channel.target < 0)
        behind =
            tsw_map_get(ahead, key_of((tsw_progress_row){-1, -1, channel.communicator})) - behind;
    if (behind <= 0)
        return TSW_OK;
    TSW_TRY(advance(s, channel, &count));
    *straddles = count * channel.ahead <= behind;
    return TSW_OK;
}

static tsw_status put_edge(stream *s, tsw_otf2_event_kind kind, uint64_t timestamp, uint64_t id) {
    const uint64_t fields[] = {id, 2}; /* a calling context's unwind distance: one new frame */
    const size_t count = tsw_otf2_measure(&tsw_otf2_event_signatures[kind], fields, 2);
    return tsw_otf2_log_add(&s->log, &(tsw_otf2_event){kind, timestamp, fields, count});
}

static tsw_status close_regions(stream *s, size_t count, uint64_t timestamp) {
    for (; count > 0; count--) {
        const open_region region = s->open.items[--s->open.count];
        TSW_TRY(tsw_otf2_nesting_pop(&s->nesting));
        if (s->started)
            TSW_TRY(put_edge(s, region.leave, timestamp, region.id));
    }
    return TSW_OK;
}

/* Follows the regions as the reader does; *keep is cleared for a Leave that closes none. */
static tsw_status follow_regions(stream *s, const tsw_otf2_event *event, bool *keep) {
    const tsw_otf2_layout *layout = &s->all->layout;
    const bool enters = event->kind == TSW_ON_Enter || event->kind == TSW_ON_CallingContextEnter;
    const bool plain = event->kind == TSW_ON_Enter || event->kind == TSW_ON_Leave;
    if (!enters && !plain && event->kind != TSW_ON_CallingContextLeave)
        return TSW_OK;
    const uint64_t *context =
        plain ? NULL : tsw_otf2_find(&layout->catalog, TSW_FIELD_CallingContext, event->fields[0]);
    const uint64_t id = context ? context[TSW_CONTEXT_REGION] : event->fields[0];
    const tsw_otf2_open_region region = {tsw_otf2_region_of(layout, id).kind,
                                         tsw_otf2_task_of(layout, event)};
    if (enters) {
        TSW_TRY(TSW_PUSH(&s->nesting.regions, region));
        return TSW_PUSH(&s->open, (open_region){event->kind + 1, event->fields[0]});
    }
    size_t closed;
    TSW_TRY(tsw_otf2_nesting_find(&s->nesting, region, &closed));
    if (closed > 1 && s->is_accelerator && closed <= TSW_MOST_OVERLAPPING) {
        open_region *open = s->open.items + s->open.count - closed;
        const open_region ending = open[0];
        memmove(open, open + 1, (closed - 1) * sizeof *open);
        open[closed - 1] = ending;
        TSW_TRY(tsw_otf2_nesting_raise(&s->nesting, closed));
        closed = 1;
    }
    TSW_TRY(close_regions(s, closed > 0 ? closed - 1 : 0, s->now));
    *keep &= closed > 0 && s->open.items[s->open.count - 1].id == event->fields[0];
    if (closed == 0 || !*keep)
        return close_regions(s, closed > 0, s->now);
    s->open.count--;
    return tsw_otf2_nesting_pop(&s->nesting);
}

static tsw_status start(stream *s) {
    s->started = true;
    for (size_t i = 0; i < s->open.count; i++)
        TSW_TRY(put_edge(s, s->open.items[i].leave - 1, s->from, s->open.items[i].id));
    return s->in_collective ? put_edge(s, TSW_ON_MpiCollectiveBegin, s->from, 0) : TSW_OK;
}

/* Takes back the begin of a collective whose end is not kept. */
static void abandon_collective(stream *s) {
    tsw_otf2_events *events = &s->log.events;
    if (events->rows > 0 && events->kind[events->rows - 1] == TSW_ON_MpiCollectiveBegin)
        s->log.words.rows -= (size_t)events->words[--events->rows];
}

static tsw_status finish(stream *s, uint64_t timestamp) {
    s->ended = true;
    abandon_collective(s);
    return close_regions(s, s->open.count, timestamp);
}

static tsw_status cut_event(void *context, const tsw_otf2_event *event) {
    stream *s = context;
    if (event->timestamp > s->now)
        s->now = event->timestamp;
    if (s->ended)
        return TSW_OK;
    if (!s->started && s->now >= s->from)
        TSW_TRY(start(s));
    if (s->now > s->to)
        return finish(s, s->to);
    bool keep = s->started, straddles;
    if (event->kind == TSW_ON_MpiCollectiveBegin || event->kind == TSW_ON_MpiCollectiveEnd)
        s->in_collective = event->kind == TSW_ON_MpiCollectiveBegin;
    TSW_TRY(follow_regions(s, event, &keep));
    if (!keep)
        return TSW_OK;
    TSW_TRY(straddles_start(s, event, &straddles));
    if (straddles) {
        abandon_collective(s);
        return TSW_OK;
    }
    return tsw_otf2_log_add(&s->log, event);
}

static tsw_status trim_stream(void *context, size_t index) {
    const trimmer *t = context;
    stream *s = &t->streams[index];
    if (!s->selected)
        return TSW_OK;
    TSW_TRY(tsw_otf2_replay(t->cursors[index], cut_event, s));
    return s->ended ? TSW_OK : finish(s, s->now);
}

static uint64_t timestamp_of(const trimmer *t, uint64_t origin, int64_t ns) {
    const tsw_wide ticks =
        origin + (tsw_wide)ns * t->layout.catalog.ticks_per_second / TSW_NS_PER_SECOND;
    if (ticks < 0)
        return 0;
    return ticks > UINT64_MAX ? UINT64_MAX : (uint64_t)ticks;
}

static void start_stream(const trimmer *t, size_t index) {
    const tsw_model *model = t->job->model;
    const tsw_settings *settings = t->job->settings;
    const tsw_nodes *nodes = &model->trace.nodes;
    const tsw_otf2_streams_row row = tsw_otf2_streams_get(&model->trace.otf2_streams, index);
    const size_t node = tsw_lower_bound32(nodes->node, nodes->rows, row.process);
    stream *s = &t->streams[index];
    *s = (stream){.all = t,
                  .selected = node < nodes->rows && nodes->node[node] == row.process,
                  .view = {&t->layout, row.process},
                  .is_accelerator = tsw_otf2_is_accelerator(&t->layout, row.location),
                  .to = UINT64_MAX,
                  .log = tsw_otf2_log_empty(),
                  .progress = TSW_EMPTY_TABLE(progress)};
    if (s->selected && settings->has_start_trim)
        s->from = timestamp_of(t, row.origin, model->start_ns - nodes->offset_ns[node]);
    if (s->selected && settings->has_stop_trim)
        s->to = timestamp_of(t, row.origin, model->stop_ns - nodes->offset_ns[node]);
}

static tsw_status replace_events(const trimmer *t) {
    tsw_trace *trace = &t->job->model->trace;
    TSW_OWNED tsw_otf2_log **logs = tsw_alloc(t->count, sizeof(tsw_otf2_log *));
    TSW_LOCAL_VEC(uint32_t, kept);
    if (!logs)
        return TSW_E_MEMORY;
    for (size_t i = 0; i < t->count; i++)
        if (t->streams[i].selected) {
            trace->otf2_streams.events[i] = (int64_t)t->streams[i].log.events.rows;
            trace->otf2_streams.words[i] = (int64_t)t->streams[i].log.words.rows;
            logs[kept.count] = &t->streams[i].log;
            TSW_TRY(TSW_PUSH(&kept, (uint32_t)i));
        }
    tsw_table_release(&trace->otf2_events.table);
    tsw_table_release(&trace->otf2_event_words.table);
    TSW_TRY(tsw_otf2_logs_join(trace, logs, kept.count));
    TSW_TRY(tsw_table_take(&trace->otf2_streams.table, kept.items, kept.count));
    TSW_TRY(tsw_otf2_set_property(t->job->model, "OTF2::MPI_COMMUNICATION_COMPLETE", "false"));
    return tsw_otf2_set_property(t->job->model, TSW_OTF2_TRIMMED, "true");
}

tsw_status tsw_otf2_trim(tsw_job *job) {
    const tsw_settings *settings = job->settings;
    tsw_model *model = job->model;
    if (!has_events_to_trim(job))
        return TSW_OK;
    TSW_SCOPED(trimmer) t = {job, .count = model->trace.otf2_streams.rows};
    TSW_TRY(tsw_otf2_layout_build(&t.layout, model));
    TSW_TRY(tsw_otf2_cursors(&model->trace, &t.cursors));
    t.streams = tsw_alloc(t.count, sizeof *t.streams);
    if (!t.streams)
        return TSW_E_MEMORY;
    for (size_t i = 0; i < t.count; i++)
        start_stream(&t, i);
    if (settings->has_start_trim)
        TSW_TRY(count_before_start(&t));
    TSW_TRY(tsw_parallel_for(t.count, trim_stream, &t));
    return replace_events(&t);
}

#else
tsw_status tsw_otf2_trim(tsw_job *job) {
    if (!has_events_to_trim(job))
        return TSW_OK;
    return TSW_FAIL(TSW_E_INPUT, "cannot trim an OTF2 run: " TSW_OTF2_ABSENT);
}
#endif
