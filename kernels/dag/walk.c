#include "kernels/dag/walk.h"

#include "kernels/base/parallel.h"
#include "kernels/base/sort.h"

#include <string.h>

enum {
    /* Damaged links can lead in a circle in which no time passes. No real chain has this many
     * steps within one nanosecond. */
    MAX_STANDSTILLS = UINT8_MAX,
    /* Bounds the search for earlier work among spans that overlap, so the walk stays linear. */
    MAX_ROWS_SEARCHED = 4096,
    /* A channel or a GPU runs a few spans at once, so the last to end is among the last to start.
     */
    OVERLAPPING_ROWS_SEARCHED = 8
};

static int32_t root_of(const tsw_winning_edges *edges, int32_t span) {
    while (edges->spans.parent[span] >= 0)
        span = edges->spans.parent[span];
    return span;
}

/* The first wait under `root` or a later one. */
static size_t first_wait(const tsw_walk *walk, size_t root) {
    return tsw_lower_bound32(walk->root_of_wait, walk->edges.waits.rows, (int32_t)root);
}

typedef struct {
    size_t begin, end;
} wait_range;

/* The waits under `root` that start at `ns` or earlier. */
static wait_range waits_begun(const tsw_walk *walk, int32_t root, int64_t ns) {
    const size_t first = first_wait(walk, (size_t)root);
    if (first == walk->edges.waits.rows || walk->root_of_wait[first] != root)
        return (wait_range){first, first};
    const size_t count = first_wait(walk, (size_t)root + 1) - first;
    return (wait_range){first,
                        first + tsw_lower_bound(walk->edges.waits.start_ns + first, count, ns + 1)};
}

int64_t tsw_walk_wait_at(const tsw_walk *walk, int32_t span, int64_t ns) {
    const wait_range begun = waits_begun(walk, root_of(&walk->edges, span), ns);
    if (begun.end == begun.begin || walk->edges.waits.stop_ns[begun.end - 1] <= ns)
        return -1;
    return (int64_t)begun.end - 1;
}

static tsw_status find_roots(void *context, size_t begin, size_t end) {
    const tsw_walk *walk = context;
    for (size_t wait = begin; wait < end; wait++)
        walk->root_of_wait[wait] = root_of(&walk->edges, walk->edges.waits.span[wait]);
    return TSW_OK;
}

static tsw_status sort_yields(void *context, size_t track) {
    const tsw_walk *walk = context;
    const tsw_winning_edges *edges = &walk->edges;
    size_t *bounds = walk->track_waits + track;
    for (size_t wait = bounds[0]; wait < bounds[1]; wait++) {
        const int32_t root = walk->root_of_wait[wait];
        walk->yield_ns[2 * wait] = edges->waits.start_ns[wait];
        walk->yield_ns[2 * wait + 1] = edges->spans.stop_ns[root];
        walk->yield_root[2 * wait] = walk->yield_root[2 * wait + 1] = (uint32_t)root;
    }
    return tsw_sort_pairs(walk->yield_ns + 2 * bounds[0], walk->yield_root + 2 * bounds[0],
                          2 * (bounds[1] - bounds[0]));
}

tsw_status tsw_walk_init(tsw_walk *walk, const tsw_winning_edges *edges) {
    *walk = (tsw_walk){*edges};
    walk->root_of_wait = tsw_alloc(edges->waits.rows, sizeof *walk->root_of_wait);
    if (!walk->root_of_wait)
        return TSW_E_MEMORY;
    TSW_TRY(tsw_parallel_ranges(edges->waits.rows, TSW_GRAIN, find_roots, walk));
    if (edges->launches.rows == 0)
        return TSW_OK; /* only launched work queues */
    walk->track_waits = tsw_alloc(edges->tracks.rows + 1, sizeof *walk->track_waits);
    walk->yield_ns = tsw_alloc(2 * edges->waits.rows, sizeof *walk->yield_ns);
    walk->yield_root = tsw_alloc(2 * edges->waits.rows, sizeof *walk->yield_root);
    if (!walk->track_waits || !walk->yield_ns || !walk->yield_root)
        return TSW_E_MEMORY;
    for (size_t track = 0; track <= edges->tracks.rows; track++)
        walk->track_waits[track] = first_wait(
            walk, tsw_lower_bound32(edges->spans.track, edges->spans.rows, (int32_t)track));
    return tsw_parallel_for(edges->tracks.rows, sort_yields, walk);
}

void tsw_walk_release(tsw_walk *walk) {
    tsw_free(walk->segments.items);
    tsw_free(walk->root_of_wait);
    tsw_free(walk->track_waits);
    tsw_free(walk->yield_ns);
    tsw_free(walk->yield_root);
    *walk = (tsw_walk){0};
}

tsw_walk_position tsw_walk_start(int64_t span, int64_t acted_ns, int64_t stop_ns,
                                 tsw_walk_reason reason) {
    return (tsw_walk_position){.span = span,
                               .acted_ns = acted_ns,
                               .explained_ns = stop_ns,
                               .held_span = -1,
                               .held_kind = -1,
                               .held_node = -1,
                               .held_reason = (uint8_t)reason,
                               .queue_track = -1};
}

/* One step: the walk's way through one root, from where it comes in to where it leaves. */
typedef struct {
    tsw_walk *walk;
    const tsw_winning_edges *edges;
    tsw_walk_position *position;
    int32_t root, track;
    int64_t entered_ns; /* where the walk came in */
    bool has_left;      /* the position is that of the next step */
} step;

static bool on_channel(const step *s) {
    return s->edges->tracks.type[s->track] == s->edges->labels.channel;
}

static tsw_walk_segment segment_of(const step *s, int32_t span, int64_t start_ns,
                                   tsw_walk_reason reason) {
    return (tsw_walk_segment){.start_ns = start_ns,
                              .span = s->edges->first_span + span,
                              .kind = s->edges->spans.kind[span],
                              .node = s->edges->tracks.node[s->track],
                              .reason = (uint8_t)reason,
                              .inferred = s->position->inferred};
}

static void move_back(const step *s, int64_t ns) {
    if (ns >= s->position->explained_ns)
        return;
    s->position->explained_ns = ns;
    s->position->standstills = 0;
}

/* Accounts for the time from segment.start_ns up to what is explained already, if there is any. */
static tsw_status add_segment(const step *s, tsw_walk_segment segment) {
    segment.start_ns = tsw_max(segment.start_ns, s->edges->start_ns);
    segment.stop_ns = s->position->explained_ns;
    if (segment.start_ns >= segment.stop_ns)
        return TSW_OK;
    move_back(s, segment.start_ns);
    return TSW_PUSH(&s->walk->segments, segment);
}

static tsw_status explain(const step *s, int32_t span, int64_t start_ns, tsw_walk_reason reason) {
    return add_segment(s, segment_of(s, span, start_ns, reason));
}

static bool starts_before(const step *s, size_t row, int64_t ns) {
    return row < s->edges->spans.rows && s->edges->spans.track[row] == s->track &&
           s->edges->spans.start_ns[row] < ns;
}

/* The first row after `from` that is on another track, or starts at `ns` or later. It is mostly
 * near, so the search widens from there. */
static size_t first_starting(const step *s, size_t from, int64_t ns) {
    size_t low = from + 1, width = 1;
    for (; starts_before(s, low + width - 1, ns); width *= 2)
        low += width;
    while (width /= 2)
        if (starts_before(s, low + width - 1, ns))
            low += width;
    return low;
}

static void reverse(tsw_walk_segment *segments, size_t begin, size_t end) {
    for (; begin + 1 < end; begin++, end--) {
        const tsw_walk_segment moved = segments[begin];
        segments[begin] = segments[end - 1];
        segments[end - 1] = moved;
    }
}

/* Accounts for a stretch in which the root ran, from from_ns on, when `open` was its innermost
 * span. Each moment goes to the innermost span. Nesting is easier to follow forwards, so this goes
 * forwards and then turns its segments round. */
static tsw_status explain_running(const step *s, int32_t open, int64_t from_ns) {
    const int32_t *parent = s->edges->spans.parent;
    const int64_t *start_ns = s->edges->spans.start_ns, *stop_ns = s->edges->spans.stop_ns;
    const int64_t until_ns = s->position->explained_ns;
    const size_t first_segment = s->walk->segments.count;
    from_ns = tsw_max(from_ns, s->edges->start_ns);
    size_t next = first_starting(s, (size_t)open, from_ns);
    for (int64_t now_ns = from_ns; now_ns < until_ns;) {
        const bool has_next = starts_before(s, next, until_ns);
        int64_t change_ns = has_next ? start_ns[next] : until_ns;
        const bool closes = open != s->root && stop_ns[open] <= change_ns;
        if (closes) {
            change_ns = stop_ns[open];
        } else if (has_next && (parent[next] != open || stop_ns[next] == change_ns)) {
            next++; /* it is under another root, or takes no time */
            continue;
        }
        tsw_walk_segment segment = segment_of(s, open, now_ns, TSW_WALK_RUNNING);
        segment.stop_ns = now_ns = tsw_max(now_ns, change_ns);
        if (segment.stop_ns > segment.start_ns)
            TSW_TRY(TSW_PUSH(&s->walk->segments, segment));
        if (closes)
            open = parent[open];
        else if (has_next)
            open = (int32_t)next++;
    }
    reverse(s->walk->segments.items, first_segment, s->walk->segments.count);
    move_back(s, from_ns);
    return TSW_OK;
}

/* An edge into the span `held` of this root. */
typedef struct {
    int32_t held;
    int64_t source; /* counted over all ranks */
    int64_t acted_ns;
    tsw_walk_reason reason;
    bool inferred;
} edge;

static void leave(step *s, edge along) {
    tsw_walk_position *position = s->position;
    position->span = along.source;
    position->acted_ns = along.acted_ns;
    position->held_span = s->edges->first_span + along.held;
    position->held_kind = s->edges->spans.kind[along.held];
    position->held_node = s->edges->tracks.node[s->track];
    position->held_on_channel = on_channel(s);
    position->held_reason = (uint8_t)along.reason;
    position->inferred = along.inferred;
    s->has_left = true;
}

/* Leaves along the edge, unless it has no source or may be part of a circle. */
static bool try_to_follow(step *s, edge along) {
    if (along.source < 0 || s->position->standstills == MAX_STANDSTILLS)
        return false;
    s->position->standstills++;
    leave(s, along);
    return true;
}

static bool follow_cause(step *s, int32_t held, const tsw_cause_columns *causes, size_t row) {
    return try_to_follow(s, (edge){held, causes->span[row], causes->ns[row], TSW_WALK_LATENCY,
                                   causes->kind[row] == s->edges->labels.inferred_cause});
}

/* The root that last gave up this track by `ns`, by stopping or by waiting; its source is -1 if
 * there is none. Rows from `end_row` on start too late. */
static edge last_holder(const step *s, size_t end_row, int64_t ns) {
    const tsw_winning_edges *edges = s->edges;
    edge best = {.source = -1, .acted_ns = INT64_MIN, .reason = TSW_WALK_QUEUED};
    for (size_t row = end_row; row-- > 0 && end_row - row <= OVERLAPPING_ROWS_SEARCHED;) {
        if (edges->spans.track[row] != s->track || (best.source >= 0 && !on_channel(s)))
            break;
        const int32_t root = root_of(edges, (int32_t)row);
        if (edges->spans.stop_ns[root] <= ns && edges->spans.stop_ns[root] > best.acted_ns) {
            best.source = edges->first_span + root;
            best.acted_ns = edges->spans.stop_ns[root];
        }
    }
    const size_t *waits = s->walk->track_waits + s->track;
    const int64_t *yield_ns = s->walk->yield_ns + 2 * waits[0];
    const size_t earlier = tsw_lower_bound(yield_ns, 2 * (waits[1] - waits[0]), ns + 1);
    if (earlier > 0 && yield_ns[earlier - 1] > best.acted_ns) {
        best.source = edges->first_span + s->walk->yield_root[2 * waits[0] + earlier - 1];
        best.acted_ns = yield_ns[earlier - 1];
    }
    return best;
}

/* Whether work that was ready from ready_ns had to wait for the holder. A processor runs one thing
 * at a time. A channel need not, and a copy may end by chance just before another starts; so there
 * it takes a holder that went first although the other was ready. */
static bool held_up(const step *s, edge holder, int64_t ready_ns) {
    if (holder.acted_ns <= ready_ns)
        return false;
    return !on_channel(s) ||
           s->edges->spans.start_ns[holder.source - s->edges->first_span] >= ready_ns;
}

/* The work that holds a track has mostly queued for it too. To count all those queues would count
 * nearly the whole path, where more processors would gain far less. So one queue counts at a time.
 * The next is that of work that ran mostly before the last input of the work in this one. */
static void enter_queue(const step *s, int64_t ready_ns, int64_t input_ns) {
    tsw_walk_position *position = s->position;
    const int64_t middle_ns = (position->explained_ns + s->entered_ns) / 2;
    if (position->queue_track >= 0 && middle_ns > position->queue_input_ns)
        return;
    position->queue_track = s->track;
    position->queue_since_ns = ready_ns;
    position->queue_input_ns = tsw_min(input_ns, ready_ns);
}

/* When the row's last input came; `otherwise_ns` if that is not known. */
static int64_t input_time(const tsw_cause_columns *causes, size_t row, int64_t otherwise_ns) {
    return causes->span[row] >= 0 ? causes->ns[row] : otherwise_ns;
}

/* `held` was ready from ready_ns, and got its track at the time that the walk has reached. If other
 * work held the track meanwhile, that work's end is the input that came last. */
static tsw_status pass_queue(step *s, int32_t held, int64_t ready_ns, int64_t input_ns) {
    const int64_t now_ns = s->position->explained_ns;
    if (s->edges->launches.rows && ready_ns < now_ns) {
        size_t end_row = (size_t)s->root;
        if (now_ns > s->edges->spans.start_ns[s->root])
            end_row = first_starting(s, (size_t)s->root, now_ns);
        edge holder = last_holder(s, end_row, now_ns);
        holder.held = held;
        if (held_up(s, holder, ready_ns) && try_to_follow(s, holder)) {
            enter_queue(s, ready_ns, input_ns);
            return TSW_OK;
        }
    }
    return explain(s, held, ready_ns, TSW_WALK_QUEUED);
}

/* Accounts for one wait and the running after it, unless the path leaves the root there. */
static tsw_status pass_wait(step *s, size_t wait) {
    const tsw_winning_edges *edges = s->edges;
    const int32_t span = edges->waits.span[wait];
    const int64_t start_ns = edges->waits.start_ns[wait], stop_ns = edges->waits.stop_ns[wait];
    const int64_t ready_ns = edges->waits.ready_ns[wait];
    const bool suspends = edges->waits.pattern[wait] == edges->labels.suspending;
    /* A wait of no length says what let its span begin: a thread, a task or a kernel. */
    const bool begins = !suspends && start_ns == stop_ns;
    if (start_ns == s->position->explained_ns && !begins)
        return TSW_OK;
    /* The path may come in while the wait lasts: a call has sent before it blocked. */
    const bool has_ended = ready_ns <= s->position->explained_ns;
    TSW_TRY(explain_running(s, span, stop_ns));
    TSW_TRY(pass_queue(s, span, ready_ns, input_time(&edges->waits.cause, wait, ready_ns)));
    if (s->has_left)
        return TSW_OK;
    if (has_ended && (begins || edges->waits.cause.ns[wait] > start_ns) &&
        follow_cause(s, span, &edges->waits.cause, wait))
        return TSW_OK;
    if (!suspends)
        return explain(s, span, start_ns, TSW_WALK_RUNNING);
    if (!has_ended || edges->waits.cause.kind[wait] == edges->labels.unknown)
        return explain(s, span, start_ns, TSW_WALK_UNEXPLAINED);
    return explain(s, span, start_ns, TSW_WALK_LATENCY);
}

static tsw_status pass_waits(step *s) {
    const wait_range begun = waits_begun(s->walk, s->root, s->position->explained_ns);
    for (size_t wait = begun.end; wait-- > begun.begin && !s->has_left;)
        TSW_TRY(pass_wait(s, wait));
    return TSW_OK;
}

/* From the root's start, through its queue, its precondition and its message, to its creator. */
static tsw_status pass_launch(step *s) {
    const tsw_winning_edges *edges = s->edges;
    const int32_t root = s->root;
    const int64_t ready_ns = edges->launches.ready_ns[root];
    TSW_TRY(
        pass_queue(s, root, ready_ns, input_time(&edges->launches.cause, (size_t)root, ready_ns)));
    if (s->has_left || follow_cause(s, root, &edges->launches.cause, (size_t)root))
        return TSW_OK;
    const int64_t create_ns = edges->launches.create_ns[root];
    if (edges->launches.cause.kind[root] == edges->labels.no_cause)
        TSW_TRY(explain(s, root, create_ns, TSW_WALK_LATENCY));
    else
        TSW_TRY(explain(s, root, create_ns, TSW_WALK_UNEXPLAINED));
    edge launch = {root, edges->launches.creator[root], edges->launches.spawn_ns[root],
                   TSW_WALK_LATENCY, edges->launches.flags[root] & edges->labels.inferred_creator};
    TSW_TRY(explain(s, root, launch.acted_ns, TSW_WALK_MESSAGE));
    /* Work that merely came next on the track did not wait for this root. */
    const bool was_waited_for = s->position->held_reason == TSW_WALK_LATENCY;
    if (launch.source < 0 && was_waited_for && edges->launched_by_waiter[edges->spans.kind[root]]) {
        launch.source = s->position->held_span;
        launch.inferred = create_ns == edges->spans.start_ns[root]; /* no launch time is logged */
    }
    try_to_follow(s, launch);
    return TSW_OK;
}

/* With no edge to follow, the path goes to the last root on this track that has ended. That is
 * certain for a thread, whose regions follow one another, and a guess for launched work. It cannot
 * lead in a circle, since it always goes to an earlier row. */
static void leave_for_previous(step *s) {
    const tsw_winning_edges *edges = s->edges;
    edge previous = {s->root, -1, s->position->explained_ns, TSW_WALK_UNEXPLAINED,
                     edges->launches.rows > 0};
    for (int32_t row = s->root - 1; row >= 0 && s->root - row <= MAX_ROWS_SEARCHED &&
                                    edges->spans.track[row] == s->track && previous.source < 0;
         row--) {
        const int32_t root = root_of(edges, row);
        if (edges->spans.stop_ns[root] <= s->position->explained_ns)
            previous.source = edges->first_span + root;
    }
    leave(s, previous);
}

/* Accounts for the time between this root's act and the work that it let go on. */
static tsw_status explain_arrival(const step *s) {
    const tsw_walk_position *position = s->position;
    tsw_walk_segment segment = {.start_ns =
                                    tsw_min(position->acted_ns, s->edges->spans.stop_ns[s->root]),
                                .span = position->held_span,
                                .kind = position->held_kind,
                                .node = position->held_node,
                                .reason = position->held_reason,
                                .inferred = position->inferred};
    const bool changes_node = segment.node >= 0 && segment.node != s->edges->tracks.node[s->track];
    /* A channel counts as its target's, so a step to or from one need not cross nodes. */
    if (segment.reason == TSW_WALK_LATENCY && changes_node && !on_channel(s) &&
        !position->held_on_channel)
        segment.reason = TSW_WALK_MESSAGE;
    return add_segment(s, segment);
}

/* Marks the time from since_ns on, in the segments from `first` on, as spent in a queue. */
static tsw_status mark_queue(tsw_walk *walk, size_t first, int64_t since_ns) {
    size_t i = first;
    for (; i < walk->segments.count && walk->segments.items[i].start_ns >= since_ns; i++)
        walk->segments.items[i].in_queue = true;
    if (i == walk->segments.count || walk->segments.items[i].stop_ns <= since_ns)
        return TSW_OK;
    TSW_TRY(TSW_RESERVE(&walk->segments, 1));
    tsw_walk_segment *later = &walk->segments.items[i], *earlier = later + 1;
    memmove(earlier, later, (walk->segments.count++ - i) * sizeof *later);
    later->start_ns = earlier->stop_ns = since_ns;
    later->in_queue = true;
    return TSW_OK;
}

static tsw_status take_step(tsw_walk *walk, tsw_walk_position *position) {
    const tsw_winning_edges *edges = &walk->edges;
    const int32_t root = root_of(edges, (int32_t)(position->span - edges->first_span));
    step s = {walk, edges, position, root, edges->spans.track[root]};
    if (position->queue_track != s.track || position->queue_input_ns >= position->explained_ns) {
        position->queue_track = -1;
        position->queue_since_ns = position->queue_input_ns = 0;
    }
    const tsw_walk_position arrival = *position;
    const size_t first_segment = walk->segments.count;
    TSW_TRY(explain_arrival(&s));
    s.entered_ns = position->explained_ns;
    TSW_TRY(pass_waits(&s));
    if (!s.has_left)
        TSW_TRY(explain_running(&s, root, edges->spans.start_ns[root]));
    if (!s.has_left && edges->launches.rows)
        TSW_TRY(pass_launch(&s));
    if (!s.has_left)
        leave_for_previous(&s);
    if (arrival.queue_track < 0)
        return TSW_OK;
    return mark_queue(walk, first_segment, arrival.queue_since_ns);
}

tsw_status tsw_walk_back(tsw_walk *walk, tsw_walk_position *position, int64_t until_ns) {
    for (size_t steps = 1; tsw_walk_is_here(walk, position); steps++) {
        TSW_TRY(take_step(walk, position));
        if (position->explained_ns <= walk->edges.start_ns)
            position->span = -1;
        if (position->explained_ns < until_ns)
            break;
        if (steps % TSW_GRAIN == 0)
            TSW_TRY(tsw_check_cancel());
    }
    return TSW_OK;
}
