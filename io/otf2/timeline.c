/* Follows the stack of open regions through one location's events. */
#ifdef TSW_HAVE_OTF2
#include "io/otf2/timeline.h"

static inline tsw_status enter(tsw_otf2_timeline *t, uint64_t id, int32_t context) {
    const tsw_otf2_region region = tsw_otf2_region_of(t->at.layout, id);
    const size_t row = t->spans.next++;
    t->at.faults[TSW_OTF2_UNDEFINED] += !region.defined;
    if (row < t->spans.end) {
        tsw_spans *spans = &t->at.trace->spans;
        spans->track[row] = t->at.track;
        spans->kind[row] = region.kind;
        spans->start_ns[row] = t->at.now_ns;
        spans->parent[row] = tsw_otf2_span_here(&t->at);
    }
    TSW_TRY(TSW_PUSH(&t->nesting.kinds, region.kind));
    TSW_TRY(
        TSW_PUSH(&t->at.frames, (tsw_otf2_frame){(int32_t)row, region.kind, context,
                                                 region.behaviour, 0, t->at.now_ns, t->at.now_ns}));
    return tsw_otf2_links_enter(&t->links, NULL);
}

static inline tsw_status close_innermost(tsw_otf2_timeline *t) {
    const tsw_otf2_frame *frame = &t->at.frames.items[t->at.frames.count - 1];
    if ((uint32_t)frame->span < t->spans.end)
        t->at.trace->spans.stop_ns[frame->span] = t->at.now_ns;
    TSW_TRY(tsw_otf2_links_leave(&t->links));
    if (--t->at.frames.count > 0)
        t->at.frames.items[t->at.frames.count - 1].idle_ns = t->at.now_ns;
    return tsw_otf2_nesting_pop(&t->nesting);
}

/* Frames that come from unwinding are never left one by one, so closing them is no fault. */
static tsw_status close_early(tsw_otf2_timeline *t, size_t count, tsw_otf2_fault fault) {
    for (; count > 0; count--) {
        t->at.faults[fault] += t->at.frames.items[t->at.frames.count - 1].context < 0;
        TSW_TRY(close_innermost(t));
    }
    return TSW_OK;
}

static inline tsw_status leave(tsw_otf2_timeline *t, uint64_t id) {
    size_t closed;
    TSW_TRY(tsw_otf2_nesting_find(&t->nesting, tsw_otf2_region_of(t->at.layout, id).kind, &closed));
    if (closed == 0) {
        t->at.faults[TSW_OTF2_STRAY_LEAVE]++;
        return TSW_OK;
    }
    if (closed > 1)
        TSW_TRY(close_early(t, closed - 1, TSW_OTF2_CROSSED));
    return close_innermost(t);
}

/* Makes the open frames those of a calling context, whose last `fresh` were entered anew. */
static tsw_status unwind(tsw_otf2_timeline *t, int64_t context, uint64_t fresh) {
    const tsw_otf2_catalog *catalog = &t->at.layout->catalog;
    const int32_t *depths = t->at.layout->numbers;
    const tsw_otf2_frame *top = tsw_otf2_top(&t->at);
    const size_t open = top && top->context >= 0 ? (size_t)depths[top->context] + 1 : 0;
    const size_t base = t->at.frames.count - open;
    TSW_LOCAL_VEC(int32_t, entered);
    size_t depth = (size_t)depths[context] + 1;
    for (; depth > 0; depth--) {
        if (entered.count >= fresh && depth <= open &&
            t->at.frames.items[base + depth - 1].context == context)
            break;
        TSW_TRY(TSW_PUSH(&entered, (int32_t)context));
        context = tsw_map_get(&catalog->rows[TSW_FIELD_CallingContext],
                              tsw_otf2_fields(catalog, (size_t)context)[TSW_CONTEXT_PARENT]);
    }
    TSW_TRY(close_early(t, open - depth, TSW_OTF2_CROSSED));
    while (entered.count > 0) {
        const int32_t next = entered.items[--entered.count];
        TSW_TRY(enter(t, tsw_otf2_fields(catalog, (size_t)next)[TSW_CONTEXT_REGION], next));
    }
    return TSW_OK;
}

static tsw_status context_event(tsw_otf2_timeline *t, const tsw_otf2_event *event) {
    const tsw_otf2_catalog *catalog = &t->at.layout->catalog;
    const int64_t context = tsw_map_get(&catalog->rows[TSW_FIELD_CallingContext], event->fields[0]);
    if (context < 0) {
        t->at.faults[TSW_OTF2_UNDEFINED] += event->fields[0] != UINT32_MAX;
        return TSW_OK;
    }
    if (event->kind == TSW_ON_CallingContextLeave)
        return leave(t, tsw_otf2_fields(catalog, (size_t)context)[TSW_CONTEXT_REGION]);
    /* The distance counts the first frame that was not left, too. */
    const uint64_t distance = event->fields[1];
    const uint64_t least = event->kind == TSW_ON_CallingContextEnter;
    return unwind(t, context, distance > 1 && distance != UINT32_MAX ? distance - 1 : least);
}

static tsw_status other_event(tsw_otf2_timeline *t, const tsw_otf2_event *event) {
    const tsw_otf2_event_kind kind = event->kind;
    if (kind >= TSW_ON_CallingContextEnter && kind <= TSW_ON_CallingContextSample)
        return context_event(t, event);
    TSW_TRY(tsw_otf2_side_rows_add(&t->side, &t->at.view, event, t->at.now_ns));
    return tsw_otf2_links_event(&t->links, event);
}

tsw_status tsw_otf2_timeline_event(void *timeline, const tsw_otf2_event *event) {
    tsw_otf2_timeline *t = timeline;
    const uint64_t *clock = t->at.layout->catalog.clock;
    const int64_t ns = tsw_otf2_ns(&t->at.layout->catalog, t->origin, event->timestamp);
    if (t->events++ == 0)
        t->first_ns = t->at.now_ns = ns;
    if (ns >= t->at.now_ns)
        t->at.now_ns = ns;
    else
        t->at.faults[TSW_OTF2_BACKWARDS]++;
    if (clock && event->timestamp - clock[TSW_CLOCK_OFFSET] > clock[TSW_CLOCK_LENGTH])
        t->at.faults[TSW_OTF2_OUTSIDE_CLOCK]++;
    if (t->keep_events)
        TSW_TRY(tsw_otf2_log_add(&t->log, event));
    if (event->kind == TSW_ON_Enter)
        return enter(t, event->fields[0], -1);
    if (event->kind == TSW_ON_Leave)
        return leave(t, event->fields[0]);
    return other_event(t, event);
}

tsw_status tsw_otf2_timeline_end(tsw_otf2_timeline *t) {
    TSW_TRY(close_early(t, t->at.frames.count, TSW_OTF2_NEVER_LEFT));
    t->at.faults[TSW_OTF2_UNDEFINED] += t->side.undefined_metrics;
    return tsw_otf2_links_end(&t->links);
}

void tsw_otf2_timeline_release(tsw_otf2_timeline *t) {
    tsw_free(t->at.frames.items);
    tsw_otf2_viewpoint_release(&t->at.view);
    tsw_otf2_nesting_release(&t->nesting);
    tsw_otf2_links_release(&t->links);
    tsw_otf2_side_rows_release(&t->side);
    tsw_otf2_log_release(&t->log);
    *t = (tsw_otf2_timeline){0};
}
#endif
