#ifdef TSW_HAVE_OTF2
#include "io/otf2/timeline.h"

enum { CONTEXT_REGION = 1, CONTEXT_PARENT = 3 };

void tsw_otf2_timeline_plan(const int64_t *events, size_t *spans, size_t *calls) {
    *spans = (size_t)events[TSW_ON_Enter];
    *calls =
        (size_t)(events[TSW_ON_MpiSend] + events[TSW_ON_MpiRecv] + events[TSW_ON_MpiCollectiveEnd] +
                 2 * (events[TSW_ON_MpiIsend] + events[TSW_ON_MpiIrecvRequest] +
                      events[TSW_ON_NonBlockingCollectiveRequest]) +
                 tsw_max(events[TSW_ON_MpiIrecv] - events[TSW_ON_MpiIrecvRequest], 0));
}

static inline tsw_status enter(tsw_otf2_timeline *t, uint64_t id, int32_t context) {
    const tsw_otf2_region region = tsw_otf2_region_of(t->layout, id);
    const size_t row = t->spans.next++;
    t->oddities[TSW_OTF2_UNDEFINED] += !region.defined;
    if (row < t->spans.end) {
        tsw_spans *spans = &t->trace->spans;
        spans->track[row] = t->track;
        spans->kind[row] = region.kind;
        spans->start_ns[row] = t->last_ns;
        spans->parent[row] = t->frames.count ? tsw_otf2_innermost(t)->span : -1;
    }
    TSW_TRY(TSW_PUSH(&t->nesting.kinds, region.kind));
    TSW_TRY(
        TSW_PUSH(&t->frames, (tsw_otf2_frame){(int32_t)row, region.kind, context, region.behaviour,
                                              t->unclosed.count, t->last_ns, t->last_ns}));
    return t->has_siblings && (region.behaviour || t->is_starting) ? tsw_otf2_thread_enters(t)
                                                                   : TSW_OK;
}

static inline tsw_status close_innermost(tsw_otf2_timeline *t) {
    const tsw_otf2_frame *frame = &t->frames.items[t->frames.count - 1];
    if ((uint32_t)frame->span < t->spans.end)
        t->trace->spans.stop_ns[frame->span] = t->last_ns;
    while (t->unclosed.count > frame->first_call)
        t->trace->otf2_calls.leave_ns[t->unclosed.items[--t->unclosed.count]] = t->last_ns;
    if (t->has_siblings) {
        t->last_span = frame->span;
        t->last_span_ns = t->last_ns;
        if (frame->behaviour)
            TSW_TRY(tsw_otf2_thread_leaves(t));
    }
    if (--t->frames.count > 0)
        t->frames.items[t->frames.count - 1].idle_ns = t->last_ns;
    return tsw_otf2_nesting_pop(&t->nesting);
}

/* Frames that come from unwinding are never left one by one, so closing them is no fault. */
static tsw_status close_early(tsw_otf2_timeline *t, size_t count, tsw_otf2_fault fault) {
    for (; count > 0; count--) {
        t->oddities[fault] += t->frames.items[t->frames.count - 1].context < 0;
        TSW_TRY(close_innermost(t));
    }
    return TSW_OK;
}

static inline tsw_status leave(tsw_otf2_timeline *t, uint64_t id) {
    size_t closed;
    TSW_TRY(tsw_otf2_nesting_find(&t->nesting, tsw_otf2_region_of(t->layout, id).kind, &closed));
    if (closed == 0) {
        t->oddities[TSW_OTF2_STRAY_LEAVE]++;
        return TSW_OK;
    }
    if (closed > 1)
        TSW_TRY(close_early(t, closed - 1, TSW_OTF2_CROSSED));
    return close_innermost(t);
}

/* Makes the open frames those of a calling context, whose last `fresh` were entered anew. */
static tsw_status unwind(tsw_otf2_timeline *t, int64_t context, uint64_t fresh) {
    const tsw_otf2_catalog *catalog = &t->layout->catalog;
    const int32_t *depths = t->layout->numbers;
    const tsw_otf2_frame *top = tsw_otf2_innermost(t);
    const size_t open = top && top->context >= 0 ? (size_t)depths[top->context] + 1 : 0;
    const size_t base = t->frames.count - open;
    TSW_LOCAL_VEC(int32_t, entered);
    size_t depth = (size_t)depths[context] + 1;
    for (; depth > 0; depth--) {
        if (entered.count >= fresh && depth <= open &&
            t->frames.items[base + depth - 1].context == context)
            break;
        TSW_TRY(TSW_PUSH(&entered, (int32_t)context));
        context = tsw_map_get(&catalog->rows[TSW_FIELD_CallingContext],
                              tsw_otf2_fields(catalog, (size_t)context)[CONTEXT_PARENT]);
    }
    TSW_TRY(close_early(t, open - depth, TSW_OTF2_CROSSED));
    while (entered.count > 0) {
        const int32_t next = entered.items[--entered.count];
        TSW_TRY(enter(t, tsw_otf2_fields(catalog, (size_t)next)[CONTEXT_REGION], next));
    }
    return TSW_OK;
}

static tsw_status context_event(tsw_otf2_timeline *t, const tsw_otf2_event *event) {
    const tsw_otf2_catalog *catalog = &t->layout->catalog;
    const int64_t context = tsw_map_get(&catalog->rows[TSW_FIELD_CallingContext], event->fields[0]);
    if (context < 0) {
        t->oddities[TSW_OTF2_UNDEFINED] += event->fields[0] != UINT32_MAX;
        return TSW_OK;
    }
    if (event->kind == TSW_ON_CallingContextLeave)
        return leave(t, tsw_otf2_fields(catalog, (size_t)context)[CONTEXT_REGION]);
    /* The distance counts the first frame that was not left, too. */
    const uint64_t distance = event->fields[1];
    const uint64_t least = event->kind == TSW_ON_CallingContextEnter;
    return unwind(t, context, distance > 1 && distance != UINT32_MAX ? distance - 1 : least);
}

static tsw_status other_event(tsw_otf2_timeline *t, const tsw_otf2_event *event) {
    const tsw_otf2_event_kind kind = event->kind;
    if ((kind >= TSW_ON_MpiSend && kind <= TSW_ON_MpiCollectiveEnd) ||
        kind == TSW_ON_NonBlockingCollectiveRequest || kind == TSW_ON_NonBlockingCollectiveComplete)
        return tsw_otf2_mpi_event(t, event);
    if (kind >= TSW_ON_CallingContextEnter && kind <= TSW_ON_CallingContextSample)
        return context_event(t, event);
    if (tsw_otf2_tallied(kind))
        return tsw_otf2_tally_event(&t->tally, event, t->last_ns);
    return t->has_siblings ? tsw_otf2_thread_event(t, event) : TSW_OK;
}

tsw_status tsw_otf2_timeline_event(void *timeline, const tsw_otf2_event *event) {
    tsw_otf2_timeline *t = timeline;
    const uint64_t *clock = t->layout->catalog.clock;
    const int64_t ns = tsw_otf2_ns(&t->layout->catalog, t->origin, event->timestamp);
    if (t->events++ == 0)
        t->first_ns = t->last_ns = ns;
    if (ns >= t->last_ns)
        t->last_ns = ns;
    else
        t->oddities[TSW_OTF2_BACKWARDS]++;
    if (clock && event->timestamp - clock[TSW_CLOCK_OFFSET] > clock[TSW_CLOCK_LENGTH])
        t->oddities[TSW_OTF2_OUTSIDE_CLOCK]++;
    if (t->keep_events)
        TSW_TRY(tsw_otf2_log_add(&t->log, event));
    if (event->kind == TSW_ON_Enter)
        return enter(t, event->fields[0], -1);
    if (event->kind == TSW_ON_Leave)
        return leave(t, event->fields[0]);
    return other_event(t, event);
}

static void release_scratch(tsw_otf2_timeline *t) {
    tsw_otf2_nesting_release(&t->nesting);
    tsw_map_release(&t->requests);
    tsw_free(t->frames.items);
    tsw_free(t->unclosed.items);
    tsw_free(t->teams.items);
    t->frames.items = NULL;
    t->unclosed.items = NULL;
    t->teams.items = NULL;
}

tsw_status tsw_otf2_timeline_end(tsw_otf2_timeline *t) {
    TSW_TRY(close_early(t, t->frames.count, TSW_OTF2_NEVER_LEFT));
    t->oddities[TSW_OTF2_UNDEFINED] += t->tally.undefined;
    release_scratch(t);
    return TSW_OK;
}

void tsw_otf2_timeline_release(tsw_otf2_timeline *t) {
    release_scratch(t);
    tsw_otf2_tally_release(&t->tally);
    tsw_otf2_log_release(&t->log);
    tsw_table_release(&t->syncs.table);
    *t = (tsw_otf2_timeline){0};
}
#endif
