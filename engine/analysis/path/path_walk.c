#include "engine/analysis/path/path_walk.h"

#include "kernels/base/numbers.h"
#include "kernels/base/parallel.h"
#include "kernels/base/sort.h"

/* Damaged links can lead in a circle in which no time passes. */
enum { MAX_STALLS = 256, MAX_ROWS_SEARCHED = 4096 };

typedef struct {
    tsw_path_walk *walk;
    tsw_path_place *place;
    const tsw_trace *trace;
    int32_t root, node;
} step;

static tsw_status find_roots(void *context, size_t begin, size_t end) {
    const tsw_path_walk *walk = context;
    for (size_t i = begin; i < end; i++)
        walk->root_of_wait[i] = tsw_span_root(&walk->trace->spans, walk->trace->waits.span[i]);
    return TSW_OK;
}

tsw_status tsw_path_walk_init(tsw_path_walk *walk, const tsw_model *model, int64_t first_span) {
    *walk = (tsw_path_walk){&model->trace, first_span, model->start_ns};
    walk->root_of_wait = tsw_alloc(model->trace.waits.rows, sizeof *walk->root_of_wait);
    return walk->root_of_wait
               ? tsw_parallel_ranges(model->trace.waits.rows, TSW_GRAIN, find_roots, walk)
               : TSW_E_MEMORY;
}

void tsw_path_walk_release(tsw_path_walk *walk) {
    tsw_free(walk->segments.items);
    tsw_free(walk->root_of_wait);
    *walk = (tsw_path_walk){0};
}

/* Accounts for the time from segment.start_ns up to what is known already, if there is any. */
static tsw_status tell(const step *s, tsw_path_segment segment) {
    segment.start_ns = tsw_max(segment.start_ns, s->walk->start_ns);
    segment.stop_ns = s->place->told_ns;
    if (segment.start_ns >= segment.stop_ns)
        return TSW_OK;
    s->place->told_ns = segment.start_ns;
    s->place->stalls = 0;
    return TSW_PUSH(&s->walk->segments, segment);
}

static tsw_path_segment about(const step *s, int32_t span, int64_t start_ns, tsw_path_cause cause) {
    return (tsw_path_segment){start_ns,
                              0,
                              s->walk->first_span + span,
                              s->trace->spans.kind[span],
                              s->node,
                              (uint8_t)cause,
                              (uint8_t)s->place->inferred};
}

static tsw_path_segment running(const step *s, int32_t span, int64_t start_ns) {
    const uint8_t category = s->trace->kinds.category[s->trace->spans.kind[span]];
    const uint8_t role = s->trace->kinds.role[s->trace->spans.kind[span]];
    /* An outside thread is logged as one span that covers the run, which says nothing. */
    if (s->trace->launches.rows && s->trace->launches.flags[span] & TSW_FLAG_OUTSIDE)
        return (tsw_path_segment){
            start_ns, 0, -1, -1, s->node, TSW_PATH_RUNTIME, (uint8_t)s->place->inferred};
    tsw_path_segment segment =
        about(s, span, start_ns,
              category == TSW_REGION || category == TSW_PARTITION || role == TSW_ROLE_APPLICATION
                  ? TSW_PATH_RUNNING
              : role == TSW_ROLE_TRANSFER ? TSW_PATH_COPYING
                                          : TSW_PATH_RUNTIME);
    segment.worked = true;
    return segment;
}

/* The first row after `from` on its track that starts at `ns` or later. It is mostly near. */
static size_t first_starting(const tsw_spans *spans, size_t from, int64_t ns) {
    size_t low = from + 1, width = 1;
    for (; low + width <= spans->rows && spans->track[low + width - 1] == spans->track[from] &&
           spans->start_ns[low + width - 1] < ns;
         width *= 2)
        low += width;
    while (width /= 2)
        if (low + width <= spans->rows && spans->track[low + width - 1] == spans->track[from] &&
            spans->start_ns[low + width - 1] < ns)
            low += width;
    return low;
}

/* Accounts for a stretch in which the root ran, from `from_ns` on, when `open` was its innermost
 * span. Each moment goes to the innermost span. This goes forwards, then turns its segments round.
 */
static tsw_status tell_running(const step *s, int32_t open, int64_t from_ns) {
    const tsw_spans *spans = &s->trace->spans;
    const int64_t until_ns = s->place->told_ns;
    const size_t first = s->walk->segments.count;
    int64_t now = from_ns = tsw_max(from_ns, s->walk->start_ns);
    for (size_t row = first_starting(spans, (size_t)open, from_ns); now < until_ns;) {
        const bool more = row < spans->rows && spans->track[row] == spans->track[open] &&
                          spans->start_ns[row] < until_ns;
        const int64_t next_ns = more ? spans->start_ns[row] : until_ns;
        const bool closes = open != s->root && spans->stop_ns[open] <= next_ns;
        if (!closes && more && (spans->parent[row] != open || spans->stop_ns[row] == next_ns)) {
            row++;
            continue;
        }
        tsw_path_segment segment = running(s, open, now);
        segment.stop_ns = now = tsw_max(now, closes ? spans->stop_ns[open] : next_ns);
        if (segment.stop_ns > segment.start_ns)
            TSW_TRY(TSW_PUSH(&s->walk->segments, segment));
        open = closes ? spans->parent[open] : more ? (int32_t)row++ : open;
    }
    tsw_path_segment *segments = s->walk->segments.items;
    for (size_t a = first, b = s->walk->segments.count; a + 1 < b; a++, b--) {
        const tsw_path_segment moved = segments[a];
        segments[a] = segments[b - 1];
        segments[b - 1] = moved;
    }
    s->place->stalls = from_ns < until_ns ? 0 : s->place->stalls;
    s->place->told_ns = tsw_min(from_ns, until_ns);
    return TSW_OK;
}

static void jump(const step *s, int32_t held, int64_t span, int64_t at_ns, tsw_path_cause gap,
                 bool inferred) {
    tsw_path_place *place = s->place;
    *place = (tsw_path_place){span,
                              place->told_ns,
                              at_ns,
                              s->walk->first_span + held,
                              s->trace->spans.kind[held],
                              s->node,
                              gap,
                              inferred,
                              place->steps_left,
                              place->stalls + 1};
}

static bool may_follow(const step *s, int64_t span) {
    return span >= 0 && s->place->stalls < MAX_STALLS;
}

/* Goes back through the root's waits. Sets *left if one of them leads to another span. */
static tsw_status pass_waits(const step *s, bool *left) {
    const tsw_waits *waits = &s->trace->waits;
    const size_t first = tsw_lower_bound32(s->walk->root_of_wait, waits->rows, s->root);
    if (first == waits->rows || s->walk->root_of_wait[first] != s->root)
        return TSW_OK;
    const size_t count =
        tsw_lower_bound32(s->walk->root_of_wait + first, waits->rows - first, s->root + 1);
    for (size_t w = first + tsw_lower_bound(waits->start_ns + first, count, s->place->told_ns + 1);
         w-- > first;) {
        const int32_t span = waits->span[w];
        const bool begins_thread =
            waits->pattern[w] == TSW_WAIT_THREAD && waits->start_ns[w] == waits->stop_ns[w];
        if (waits->start_ns[w] >= s->place->told_ns && !begins_thread)
            continue;
        /* The path may come in while the wait lasts: a call has sent before it blocked. */
        const bool ended = waits->ready_ns[w] <= s->place->told_ns;
        TSW_TRY(tell_running(s, span, waits->stop_ns[w]));
        TSW_TRY(tell(s, about(s, span, waits->ready_ns[w], TSW_PATH_QUEUED)));
        *left = ended && may_follow(s, waits->cause[w]) &&
                (waits->cause_ns[w] > waits->start_ns[w] || begins_thread);
        if (*left) {
            jump(s, span, waits->cause[w], waits->cause_ns[w], TSW_PATH_RUNTIME,
                 waits->cause_kind[w] == TSW_LINK_INFERRED);
            return TSW_OK;
        }
        if (waits->pattern[w] != TSW_WAIT_EVENT)
            TSW_TRY(tell(s, running(s, span, waits->start_ns[w])));
        TSW_TRY(
            tell(s, about(s, span, waits->start_ns[w],
                          waits->cause_kind[w] == TSW_LINK_UNKNOWN || !ended ? TSW_PATH_UNEXPLAINED
                                                                             : TSW_PATH_RUNTIME)));
    }
    return TSW_OK;
}

/* The root before this one on its track, among those that have ended; or -1. */
static int32_t previous_root(const step *s) {
    const tsw_spans *spans = &s->trace->spans;
    int32_t row = s->root - 1;
    for (int tries = 0;
         row >= 0 && spans->track[row] == spans->track[s->root] && tries < MAX_ROWS_SEARCHED;
         tries++, row--) {
        const int32_t root = tsw_span_root(spans, row);
        if (spans->stop_ns[root] <= s->place->told_ns)
            return root;
    }
    return -1;
}

static tsw_status pass_launch(const step *s) {
    const tsw_launches *launches = &s->trace->launches;
    const int32_t root = s->root;
    if (launches->rows) {
        TSW_TRY(tell(s, about(s, root, launches->ready_ns[root], TSW_PATH_QUEUED)));
        if (may_follow(s, launches->cause[root])) {
            jump(s, root, launches->cause[root], launches->cause_ns[root], TSW_PATH_RUNTIME,
                 launches->cause_kind[root] == TSW_LINK_INFERRED);
            return TSW_OK;
        }
        TSW_TRY(tell(s, about(s, root, launches->create_ns[root],
                              launches->cause_kind[root] == TSW_LINK_NONE ? TSW_PATH_RUNTIME
                                                                          : TSW_PATH_UNEXPLAINED)));
        TSW_TRY(tell(s, about(s, root, launches->spawn_ns[root], TSW_PATH_MESSAGE)));
        if (may_follow(s, launches->creator[root])) {
            jump(s, root, launches->creator[root], launches->spawn_ns[root], TSW_PATH_RUNTIME,
                 launches->flags[root] & TSW_FLAG_INFERRED_CREATOR);
            return TSW_OK;
        }
        /* Text logs do not say who made an instance, but that is who waits for its report. */
        if (s->trace->kinds.category[s->trace->spans.kind[root]] == TSW_PROF_TASK &&
            may_follow(s, s->place->held_span)) {
            jump(s, root, s->place->held_span, launches->spawn_ns[root], TSW_PATH_RUNTIME,
                 launches->create_ns[root] == s->trace->spans.start_ns[root]);
            return TSW_OK;
        }
    }
    /* A thread's regions follow one another. A processor's tasks only may. */
    const int32_t previous = previous_root(s);
    const int64_t stalls = s->place->stalls;
    jump(s, root, previous < 0 ? -1 : s->walk->first_span + previous, s->place->told_ns,
         TSW_PATH_UNEXPLAINED, launches->rows > 0);
    s->place->stalls = stalls;
    return TSW_OK;
}

static tsw_status take_step(tsw_path_walk *walk, tsw_path_place *place) {
    const tsw_spans *spans = &walk->trace->spans;
    const int32_t root = tsw_span_root(spans, (int32_t)(place->span - walk->first_span));
    const step s = {walk, place, walk->trace, root, walk->trace->tracks.node[spans->track[root]]};
    const bool crossed =
        place->gap_cause == TSW_PATH_RUNTIME && place->held_node >= 0 && place->held_node != s.node;
    /* A channel is its target's, so a step to or from one need not cross nodes. */
    const bool on_channel =
        walk->trace->tracks.type[spans->track[root]] == TSW_CHANNEL ||
        (place->held_kind >= 0 && walk->trace->kinds.role[place->held_kind] == TSW_ROLE_TRANSFER);
    TSW_TRY(tell(&s, (tsw_path_segment){
                         tsw_min(place->at_ns, spans->stop_ns[root]), 0, place->held_span,
                         (int32_t)place->held_kind, (int32_t)place->held_node,
                         (uint8_t)(crossed && !on_channel ? TSW_PATH_MESSAGE : place->gap_cause),
                         (uint8_t)place->inferred}));
    bool left = false;
    TSW_TRY(pass_waits(&s, &left));
    if (left)
        return TSW_OK;
    TSW_TRY(tell_running(&s, root, spans->start_ns[root]));
    return pass_launch(&s);
}

tsw_status tsw_path_walk_back(tsw_path_walk *walk, tsw_path_place *place) {
    while (place->span >= walk->first_span &&
           (size_t)(place->span - walk->first_span) < walk->trace->spans.rows) {
        TSW_TRY(take_step(walk, place));
        if (--place->steps_left <= 0 || place->told_ns <= walk->start_ns)
            place->span = -1;
        if (place->steps_left % TSW_GRAIN == 0)
            TSW_TRY(tsw_check_cancel());
    }
    return TSW_OK;
}
