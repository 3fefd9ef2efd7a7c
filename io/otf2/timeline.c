/* Follows the stack of open regions through one location's events. Time that passes while none is
 * open, or only the tracer's wrapper, is a gap. Time in which the tracer does not record is a
 * pause. Both get spans too. */
#ifdef TSW_HAVE_OTF2
#include "io/otf2/timeline.h"

#include <otf2/otf2.h>
#include <string.h>

static inline int32_t begin_span(tsw_otf2_timeline *t, int32_t kind) {
    const size_t row = t->spans.next++;
    if (row < t->spans.end) {
        const tsw_spans *spans = &t->at.trace->spans;
        spans->track[row] = t->at.track;
        spans->kind[row] = kind;
        spans->start_ns[row] = t->at.now_ns;
        spans->parent[row] = t->traits.overlaps ? -1 : tsw_otf2_span_here(&t->at);
    }
    return (int32_t)row;
}

static inline void end_span(const tsw_otf2_timeline *t, int32_t span, int64_t ns) {
    if ((uint32_t)span < t->spans.end)
        t->at.trace->spans.stop_ns[span] = ns;
}

/* Ends a span that stands for no region, and gives it its kind. */
static tsw_status end_gap(tsw_otf2_timeline *t, int32_t span, uint64_t key, int64_t ns) {
    int64_t number;
    TSW_TRY(tsw_map_number(&t->gap_numbers, key, &number));
    if ((size_t)number == t->gap_keys.count)
        TSW_TRY(TSW_PUSH(&t->gap_keys, key));
    if ((uint32_t)span < t->spans.end)
        t->at.trace->spans.kind[span] = (int32_t)(t->at.layout->kinds.rows + (size_t)number);
    end_span(t, span, ns);
    return TSW_OK;
}

static void open_gap(tsw_otf2_timeline *t) {
    if (t->at.outside_span < 0)
        t->at.outside_span = begin_span(t, 0);
}

static tsw_status close_gap(tsw_otf2_timeline *t, int32_t kind_after) {
    const int32_t span = t->at.outside_span;
    t->at.outside_span = -1;
    if (span < 0)
        return TSW_OK;
    const bool idle = t->idles || t->traits.is_worker;
    return end_gap(t, span, idle ? TSW_GAP_IDLE : tsw_otf2_gap_between(t->kind_before, kind_after),
                   t->at.now_ns);
}

/* Gives spans to the time up to the next event. A pause has to wait for this moment: the event that
 * fills a trace buffer is logged after the flush, but with the time at which the flush began. */
static tsw_status cover(tsw_otf2_timeline *t, int64_t until_ns) {
    if (t->at.frames.count == t->wrappers && t->traits.fills_gaps)
        open_gap(t);
    const uint64_t pause = t->pause;
    if (pause == TSW_GAP_FLUSH) {
        until_ns = tsw_min(until_ns, t->flush_stop_ns);
        t->pause = 0;
    }
    return pause && until_ns > t->at.now_ns ? end_gap(t, begin_span(t, 0), pause, until_ns)
                                            : TSW_OK;
}

static void note_pause(tsw_otf2_timeline *t, const tsw_otf2_event *event) {
    if (event->kind == TSW_ON_MeasurementOnOff) {
        t->pause = event->fields[0] == OTF2_MEASUREMENT_OFF ? TSW_GAP_MEASUREMENT_OFF : 0;
    } else if (t->pause != TSW_GAP_MEASUREMENT_OFF) {
        t->pause = TSW_GAP_FLUSH;
        t->flush_stop_ns = tsw_otf2_ns(&t->at.layout->catalog, t->traits.origin, event->fields[0]);
    }
}

/* These run for nearly every event, and the compiler would not inline them by itself. */
#define HOT static inline __attribute__((always_inline))

/* `event` may be NULL. */
HOT tsw_status enter(tsw_otf2_timeline *t, tsw_otf2_region region, int32_t context, bool sampled,
                     const tsw_otf2_event *event) {
    tsw_otf2_position *at = &t->at;
    at->faults[TSW_OTF2_UNDEFINED] += !region.defined;
    if (at->frames.count == t->wrappers) {
        t->idles |= region.is_parallel && t->traits.may_be_worker;
        TSW_TRY(close_gap(t, region.kind));
        if (region.is_wrapper && t->wrappers == 0) {
            t->wrappers = 1;
            t->kind_before = -1;
        }
    }
    const uint64_t task = event ? tsw_otf2_task_of(at->layout, event) : 0;
    const int32_t span = begin_span(t, region.kind);
    TSW_TRY(TSW_PUSH(&t->nesting.regions, (tsw_otf2_open_region){region.kind, task}));
    /* A sample does not show when a call began or ended, so no wait can be derived from it. */
    const uint8_t behaviour = sampled ? TSW_ACTS_PLAIN : region.behaviour;
    TSW_TRY(TSW_PUSH(&at->frames,
                     (tsw_otf2_frame){span, region.kind, context, behaviour, sampled, at->now_ns}));
    return tsw_otf2_links_enter(&t->links, event);
}

HOT tsw_status close_innermost(tsw_otf2_timeline *t) {
    tsw_otf2_position *at = &t->at;
    const tsw_otf2_frame *frame = &at->frames.items[at->frames.count - 1];
    if (at->frames.count == t->wrappers) {
        t->wrappers = 0;
        TSW_TRY(close_gap(t, -1));
    }
    end_span(t, frame->span, at->now_ns);
    t->kind_before = frame->kind;
    TSW_TRY(tsw_otf2_links_leave(&t->links));
    at->frames.count--;
    return tsw_otf2_nesting_pop(&t->nesting);
}

static void note_fault(tsw_otf2_timeline *t, tsw_otf2_fault fault, int64_t doubtful_since_ns) {
    t->at.faults[fault]++;
    t->effects_ns[fault] = tsw_max(t->effects_ns[fault], t->at.now_ns - doubtful_since_ns);
}

/* Sampled frames are never left one by one, so closing them is no fault. */
static tsw_status close_early(tsw_otf2_timeline *t, size_t count, tsw_otf2_fault fault) {
    for (; count > 0; count--) {
        const tsw_otf2_frame *frame = &t->at.frames.items[t->at.frames.count - 1];
        if (!frame->sampled) {
            note_fault(t, fault, frame->start_ns);
            t->closed_early_kind = frame->kind;
            t->closed_early_ns = t->at.now_ns;
        }
        TSW_TRY(close_innermost(t));
    }
    return TSW_OK;
}

/* Kernels on one stream may run at once, and a Leave then ends only its own. */
static tsw_status close_overlapped(tsw_otf2_timeline *t, size_t place) {
    tsw_otf2_frame *frames = t->at.frames.items + t->at.frames.count - place;
    const tsw_otf2_frame ending = frames[0];
    memmove(frames, frames + 1, (place - 1) * sizeof *frames);
    frames[place - 1] = ending;
    t->found_overlap = true;
    TSW_TRY(tsw_otf2_nesting_raise(&t->nesting, place));
    return close_innermost(t);
}

HOT tsw_status leave(tsw_otf2_timeline *t, int32_t kind, const tsw_otf2_event *event) {
    const uint64_t task = event ? tsw_otf2_task_of(t->at.layout, event) : 0;
    size_t place;
    TSW_TRY(tsw_otf2_nesting_find(&t->nesting, (tsw_otf2_open_region){kind, task}, &place));
    if (place == 1)
        return close_innermost(t);
    if (place == 0) {
        /* Unless it is the late Leave of a region that was closed, it may have begun at any time.
         */
        note_fault(t, TSW_OTF2_STRAY_LEAVE,
                   kind == t->closed_early_kind ? t->closed_early_ns : t->first_ns);
        return TSW_OK;
    }
    if (t->at.is_accelerator && place <= TSW_MOST_OVERLAPPING)
        return close_overlapped(t, place);
    TSW_TRY(close_early(t, place - 1, TSW_OTF2_CROSSED));
    return close_innermost(t);
}

/* How many of the innermost frames come from samples, up to `most`. */
static size_t sampled_frames(const tsw_otf2_position *at, size_t most) {
    size_t count = 0;
    while (count < most && at->frames.items[at->frames.count - 1 - count].sampled)
        count++;
    return count;
}

/* Makes the open frames those of a calling context. The tracer says that its last `fresh` frames
 * were entered anew, but it also says so when it cannot tell. So that is not believed of the
 * outermost frame, nor of a call that was logged and has not returned. */
static tsw_status unwind(tsw_otf2_timeline *t, int32_t context, uint64_t fresh,
                         const tsw_otf2_event *event) {
    const tsw_otf2_context *contexts = t->at.layout->contexts.items;
    const bool is_call = event->kind == TSW_ON_CallingContextEnter;
    const tsw_otf2_frame *top = tsw_otf2_top(&t->at);
    const size_t open = top && top->context >= 0 ? (size_t)contexts[top->context].depth : 0;
    const size_t base = t->at.frames.count - open, logged = open - sampled_frames(&t->at, open);
    if (!is_call)
        context = contexts[context].sampled_as;
    size_t depth = (size_t)contexts[context].depth;
    for (t->entered.count = 0; depth > 0; depth--, context = contexts[context].parent) {
        const bool is_open =
            depth <= open && t->at.frames.items[base + depth - 1].context == context;
        const bool is_new = (is_call && t->entered.count == 0) ||
                            (t->entered.count < fresh && depth > logged && depth > 1);
        if (is_open && !is_new)
            break;
        TSW_TRY(TSW_PUSH(&t->entered, context));
    }
    if (!is_call && depth < logged)
        return TSW_OK; /* the sample's stack lacks a call that is under way, so it is wrong */
    TSW_TRY(close_early(t, open - depth, TSW_OTF2_CROSSED));
    while (t->entered.count > 0) {
        const int32_t next = t->entered.items[--t->entered.count];
        const bool sampled = !is_call || t->entered.count > 0;
        TSW_TRY(enter(t, contexts[next].region, next, sampled, sampled ? NULL : event));
    }
    return TSW_OK;
}

static tsw_status context_event(tsw_otf2_timeline *t, const tsw_otf2_event *event) {
    const tsw_otf2_layout *layout = t->at.layout;
    const int32_t context = tsw_otf2_number(layout, TSW_FIELD_CallingContext, event->fields[0]);
    if (context < 0) {
        t->at.faults[TSW_OTF2_UNDEFINED] += event->fields[0] != OTF2_UNDEFINED_CALLING_CONTEXT;
        return TSW_OK;
    }
    if (event->kind == TSW_ON_CallingContextLeave) {
        /* Samples within the call may have its name too, as in a recursion. */
        const size_t sampled = sampled_frames(&t->at, t->at.frames.count);
        if (sampled < t->at.frames.count)
            TSW_TRY(close_early(t, sampled, TSW_OTF2_CROSSED));
        return leave(t, layout->contexts.items[context].region.kind, NULL);
    }
    /* The distance counts the first frame that was not left, too. */
    const uint64_t distance = event->fields[1];
    return unwind(t, context, distance > 0 && distance != UINT32_MAX ? distance - 1 : 0, event);
}

static tsw_status region_event(tsw_otf2_timeline *t, const tsw_otf2_event *event) {
    if (t->at.track < 0) { /* a location for metrics runs nothing */
        t->at.faults[TSW_OTF2_UNDEFINED]++;
        return TSW_OK;
    }
    if (event->kind == TSW_ON_Enter)
        return enter(t, tsw_otf2_region_of(t->at.layout, event->fields[0]), -1, false, event);
    if (event->kind == TSW_ON_Leave)
        return leave(t, tsw_otf2_region_of(t->at.layout, event->fields[0]).kind, event);
    return context_event(t, event);
}

/* A receive is logged only when it ends, so whom a hung one waits for has to be guessed. */
static tsw_status note_peer(tsw_otf2_timeline *t, const tsw_otf2_event *event) {
    const bool sends = event->kind == TSW_ON_MpiSend || event->kind == TSW_ON_MpiIsend;
    const tsw_otf2_frame *top = tsw_otf2_top(&t->at);
    if (!top || (!sends && event->kind != TSW_ON_MpiRecv && event->kind != TSW_ON_MpiIrecv))
        return TSW_OK;
    int32_t peer;
    TSW_TRY(tsw_otf2_peer(&t->at.view, event->fields[1], event->fields[0], &peer));
    if (!sends)
        return peer < 0 ? TSW_OK : tsw_map_set(&t->senders, (uint64_t)top->kind, peer);
    t->last_send = (tsw_open_regions_row){top->span, peer};
    return TSW_OK;
}

static tsw_open_regions_row innermost_open(const tsw_otf2_timeline *t) {
    const size_t logged = t->at.frames.count - sampled_frames(&t->at, t->at.frames.count);
    if (logged == 0)
        return (tsw_open_regions_row){-1, -1};
    const tsw_otf2_frame *frame = &t->at.frames.items[logged - 1];
    if (frame->span == t->last_send.span)
        return t->last_send;
    return (tsw_open_regions_row){frame->span,
                                  (int32_t)tsw_map_get(&t->senders, (uint64_t)frame->kind)};
}

static __attribute__((noinline)) tsw_status other_event(tsw_otf2_timeline *t,
                                                        const tsw_otf2_event *event) {
    const tsw_otf2_event_kind kind = event->kind;
    if (kind == TSW_ON_Enter || kind == TSW_ON_Leave ||
        (kind >= TSW_ON_CallingContextEnter && kind <= TSW_ON_CallingContextSample))
        return region_event(t, event);
    TSW_TRY(tsw_otf2_side_rows_add(&t->side, &t->at.view, event, t->at.now_ns));
    if (t->at.track < 0)
        return TSW_OK;
    if (kind == TSW_ON_BufferFlush || kind == TSW_ON_MeasurementOnOff)
        note_pause(t, event);
    if (t->traits.ends_in_region)
        TSW_TRY(note_peer(t, event));
    return tsw_otf2_links_event(&t->links, event);
}

static inline tsw_status advance(tsw_otf2_timeline *t, uint64_t timestamp) {
    const tsw_otf2_catalog *catalog = &t->at.layout->catalog;
    const int64_t ns = tsw_otf2_ns(catalog, t->traits.origin, timestamp);
    if (catalog->clock &&
        timestamp - catalog->clock[TSW_CLOCK_OFFSET] > catalog->clock[TSW_CLOCK_LENGTH])
        t->at.faults[TSW_OTF2_OUTSIDE_CLOCK]++;
    if (ns < t->at.now_ns) {
        t->at.faults[TSW_OTF2_BACKWARDS]++;
        return TSW_OK;
    }
    if ((t->at.frames.count == t->wrappers || t->pause) && ns > t->at.now_ns)
        TSW_TRY(cover(t, ns));
    t->at.now_ns = ns;
    return TSW_OK;
}

static void start(tsw_otf2_timeline *t, uint64_t timestamp) {
    t->first_ns = t->at.now_ns = tsw_otf2_ns(&t->at.layout->catalog, t->traits.origin, timestamp);
    t->kind_before = t->closed_early_kind = t->last_send.span = -1;
    if (t->traits.is_worker) {
        open_gap(t);
        t->leading_span = t->at.outside_span;
    }
}

tsw_status tsw_otf2_timeline_add(tsw_otf2_timeline *t, tsw_otf2_cursor cursor) {
    const tsw_otf2_events events = *cursor.events;
    const tsw_otf2_layout *layout = t->at.layout;
    if (t->events == 0 && cursor.event < cursor.event_end)
        start(t, events.timestamp[cursor.event]);
    t->events += (int64_t)(cursor.event_end - cursor.event);
    for (; cursor.event < cursor.event_end; cursor.event++) {
        const size_t row = cursor.event;
        TSW_TRY(advance(t, events.timestamp[row]));
        /* Most events are an Enter or a Leave with no attributes. */
        const bool plain = events.words[row] == 0 && t->at.track >= 0;
        if (plain && events.kind[row] == TSW_ON_Enter) {
            TSW_TRY(enter(t, tsw_otf2_region_of(layout, events.field[row]), -1, false, NULL));
        } else if (plain && events.kind[row] == TSW_ON_Leave) {
            TSW_TRY(leave(t, tsw_otf2_region_of(layout, events.field[row]).kind, NULL));
        } else {
            tsw_otf2_event event;
            TSW_TRY(tsw_otf2_event_at(&cursor, &t->words, &event));
            TSW_TRY(other_event(t, &event));
        }
    }
    return TSW_OK;
}

tsw_status tsw_otf2_timeline_end(tsw_otf2_timeline *t) {
    t->left_open = innermost_open(t);
    TSW_TRY(close_early(t, t->at.frames.count, TSW_OTF2_NEVER_LEFT));
    if (t->traits.is_worker && !t->traits.loses_events) {
        open_gap(t);
        t->trailing_span = t->at.outside_span;
    }
    TSW_TRY(tsw_otf2_links_end(&t->links));
    TSW_TRY(close_gap(t, -1));
    t->at.faults[TSW_OTF2_UNDEFINED] += t->side.undefined_metrics;
    if (!t->traits.loses_events)
        return TSW_OK;
    t->trailing_span = begin_span(t, 0);
    if (t->events == 0)
        t->leading_span = t->trailing_span;
    return end_gap(t, t->trailing_span, TSW_GAP_LOST, t->at.now_ns);
}

void tsw_otf2_timeline_release(tsw_otf2_timeline *t) {
    tsw_free(t->at.frames.items);
    tsw_otf2_viewpoint_release(&t->at.view);
    tsw_otf2_nesting_release(&t->nesting);
    tsw_otf2_links_release(&t->links);
    tsw_otf2_side_rows_release(&t->side);
    tsw_map_release(&t->gap_numbers);
    tsw_map_release(&t->senders);
    tsw_free(t->gap_keys.items);
    tsw_free(t->words.items);
    tsw_free(t->entered.items);
    *t = (tsw_otf2_timeline){0};
}
#endif
