/* A long track is cut into windows of WINDOW intervals, each lasting from its first start to the
 * next window's. Intervals that outlast their window join the unsorted ones in one sorted list of
 * steps, whose prefix sums give each window its opening state. The windows then run side by side.
 */
#include "kernels/sweep/sweep.h"

#include "kernels/base/memory.h"
#include "kernels/base/parallel.h"
#include "kernels/base/sort.h"

#include <string.h>

enum { WINDOW = 1 << 14 }; /* its intervals and its heap fit in the L2 cache */

typedef struct {
    int64_t time;
    uint8_t move;
} step;

typedef struct {
    TSW_VEC(uint32_t) outlasting;
    size_t first_step, end_step;
    int64_t opening[TSW_STATES];
    int64_t peak;
} window;

typedef struct {
    tsw_moves sorted;
    const int64_t *ends;
    tsw_state_time *bins;
    window *windows;
    size_t window_count;
    int64_t *step_time;
    uint32_t *step_move;
    size_t steps;
} sweep;

static void sweep_release(sweep *s) {
    for (size_t w = 0; s->windows && w < s->window_count; w++)
        tsw_free(s->windows[w].outlasting.items);
    tsw_free(s->windows);
    tsw_free(s->step_time);
    tsw_free(s->step_move);
}

static unsigned move_from(unsigned move) {
    return move / TSW_STATES;
}

static unsigned move_to(unsigned move) {
    return move % TSW_STATES;
}

static uint8_t reversed(unsigned move) {
    return tsw_move(move_to(move), move_from(move));
}

static bool moves_nothing(unsigned move) {
    return move_from(move) == move_to(move);
}

static size_t window_end(const sweep *s, size_t w) {
    return w + 1 < s->window_count ? (w + 1) * WINDOW : s->sorted.count;
}

static int64_t closing_time(const sweep *s, size_t w) {
    return w + 1 < s->window_count ? s->sorted.start[(w + 1) * WINDOW] : INT64_MAX;
}

static tsw_status find_outlasting(void *context, size_t w) {
    sweep *s = context;
    const int64_t closing = closing_time(s, w);
    const size_t end = window_end(s, w);
    for (size_t i = w * WINDOW; i < end; i++)
        if (s->sorted.stop[i] > closing && !moves_nothing(s->sorted.move[i]))
            TSW_TRY(TSW_PUSH(&s->windows[w].outlasting, (uint32_t)i));
    return TSW_OK;
}

static void add_steps(sweep *s, const tsw_moves *moves, size_t i) {
    s->step_time[s->steps] = moves->start[i];
    s->step_move[s->steps++] = moves->move[i];
    s->step_time[s->steps] = moves->stop[i];
    s->step_move[s->steps++] = reversed(moves->move[i]);
}

static tsw_status share_steps(sweep *s, const tsw_moves *others) {
    size_t intervals = others->count;
    for (size_t w = 0; w < s->window_count; w++)
        intervals += s->windows[w].outlasting.count;
    s->step_time = tsw_alloc(2 * intervals, sizeof *s->step_time);
    s->step_move = tsw_alloc(2 * intervals, sizeof *s->step_move);
    if (!s->step_time || !s->step_move)
        return TSW_E_MEMORY;
    for (size_t i = 0; i < others->count; i++)
        add_steps(s, others, i);
    for (size_t w = 0; w < s->window_count; w++)
        for (size_t i = 0; i < s->windows[w].outlasting.count; i++)
            add_steps(s, &s->sorted, s->windows[w].outlasting.items[i]);
    TSW_TRY(tsw_sort_pairs(s->step_time, s->step_move, s->steps));

    int64_t held[TSW_STATES] = {0};
    size_t next = 0;
    for (size_t w = 0; w < s->window_count; w++) {
        memcpy(s->windows[w].opening, held, sizeof held);
        s->windows[w].first_step = next;
        for (; next < s->steps && s->step_time[next] < closing_time(s, w); next++) {
            held[move_from(s->step_move[next])]--;
            held[move_to(s->step_move[next])]++;
        }
        s->windows[w].end_step = next;
    }
    return TSW_OK;
}

/* The sweep line of one window. */
typedef struct {
    const sweep *sweep;
    int64_t now;
    size_t bin;
    tsw_state_time spent; /* in the current bin */
    int64_t held[TSW_STATES];
    int64_t peak;
    size_t next_step, end_step;
    step *stops; /* a heap from index 1, earliest first */
    size_t stop_count;
} cursor;

static void leave_bin(cursor *c) {
    int64_t *in = c->sweep->bins[c->bin].in;
    for (int state = TSW_IDLE + 1; state < TSW_STATES; state++)
        if (c->sweep->window_count == 1)
            in[state] += c->spent.in[state];
        else if (c->spent.in[state] != 0)
            __atomic_fetch_add(&in[state], c->spent.in[state], __ATOMIC_RELAXED);
    c->spent = (tsw_state_time){0};
}

static inline void advance(cursor *c, int64_t time) {
    const int64_t busy = time > c->now ? -c->held[TSW_IDLE] : 0;
    const int highest = c->held[3] > 0 ? 3 : 1 + (c->held[2] > 0);
    const int state = busy > 0 ? highest : TSW_IDLE;
    c->peak = tsw_max(c->peak, busy);
    for (const int64_t *ends = c->sweep->ends; time > ends[c->bin]; c->bin++) {
        c->spent.in[state] += tsw_max(ends[c->bin] - c->now, 0);
        c->now = tsw_max(c->now, ends[c->bin]);
        leave_bin(c);
    }
    c->spent.in[state] += time - c->now;
    c->now = time;
}

static inline void take(cursor *c, step taken) {
    advance(c, taken.time);
    c->held[move_from(taken.move)]--;
    c->held[move_to(taken.move)]++;
}

static inline void push_stop(cursor *c, step stop) {
    size_t at = ++c->stop_count;
    for (; at > 1 && c->stops[at / 2].time > stop.time; at /= 2)
        c->stops[at] = c->stops[at / 2];
    c->stops[at] = stop;
}

static inline step pop_stop(cursor *c) {
    const step first = c->stops[1], last = c->stops[c->stop_count--];
    size_t at = 1;
    for (size_t child = 2; child <= c->stop_count; at = child, child *= 2) {
        child += child < c->stop_count && c->stops[child + 1].time < c->stops[child].time;
        if (c->stops[child].time >= last.time)
            break;
        c->stops[at] = c->stops[child];
    }
    c->stops[at] = last;
    return first;
}

/* Takes the stops and the shared steps up to `time`, and returns when the next of them is due. */
static int64_t catch_up(cursor *c, int64_t time) {
    for (;;) {
        const int64_t own = c->stop_count > 0 ? c->stops[1].time : INT64_MAX;
        const int64_t shared =
            c->next_step < c->end_step ? c->sweep->step_time[c->next_step] : INT64_MAX;
        if (tsw_min(own, shared) > time)
            return tsw_min(own, shared);
        if (own <= shared)
            take(c, pop_stop(c));
        else
            take(c, (step){shared, (uint8_t)c->sweep->step_move[c->next_step++]});
    }
}

static tsw_status sweep_window(void *context, size_t w) {
    const sweep *s = context;
    window *own = &s->windows[w];
    const size_t begin = w * WINDOW, end = window_end(s, w);
    TSW_OWNED step *stops = tsw_realloc(NULL, end - begin + 1, sizeof *stops);
    if (!stops)
        return TSW_E_MEMORY;
    cursor c = {
        .sweep = s, .next_step = own->first_step, .end_step = own->end_step, .stops = stops};
    c.now = w > 0 ? s->sorted.start[begin] : -2 * TSW_TIME_LIMIT;
    memcpy(c.held, own->opening, sizeof c.held);

    const int64_t closing = closing_time(s, w);
    int64_t due = INT64_MIN;
    for (size_t i = begin; i < end; i++) {
        const int64_t start = s->sorted.start[i], stop = s->sorted.stop[i];
        const uint8_t move = s->sorted.move[i];
        if (moves_nothing(move) || stop > closing)
            continue;
        if (due <= start)
            due = catch_up(&c, start);
        take(&c, (step){start, move});
        /* Most intervals end before anything else happens, and need not enter the heap. */
        if (stop <= due && i + 1 < end && stop <= s->sorted.start[i + 1]) {
            take(&c, (step){stop, reversed(move)});
        } else {
            push_stop(&c, (step){stop, reversed(move)});
            due = tsw_min(due, stop);
        }
    }
    catch_up(&c, INT64_MAX - 1);
    if (closing != INT64_MAX)
        advance(&c, closing);
    leave_bin(&c);
    own->peak = c.peak;
    return TSW_OK;
}

tsw_status tsw_sweep_states(tsw_moves sorted, tsw_moves others, const int64_t *ends,
                            tsw_state_time *bins, int64_t *peak) {
    TSW_SCOPED(sweep) s = {.sorted = sorted, .ends = ends, .bins = bins};
    s.window_count = sorted.count > 0 ? (sorted.count - 1) / WINDOW + 1 : 1;
    s.windows = tsw_alloc(s.window_count, sizeof *s.windows);
    if (!s.windows)
        return TSW_E_MEMORY;
    TSW_TRY(tsw_parallel_for(s.window_count - 1, find_outlasting, &s));
    TSW_TRY(share_steps(&s, &others));
    TSW_TRY(tsw_parallel_for(s.window_count, sweep_window, &s));
    *peak = 0;
    for (size_t w = 0; w < s.window_count; w++)
        *peak = tsw_max(*peak, s.windows[w].peak);
    return TSW_OK;
}

tsw_status tsw_sweep_amounts(tsw_amounts amounts, const int64_t *ends, tsw_wide *area,
                             tsw_peak *peak) {
    TSW_OWNED int64_t *stops = tsw_alloc(amounts.count, sizeof *stops);
    TSW_OWNED uint32_t *owners = tsw_alloc(amounts.count, sizeof *owners);
    if (!stops || !owners)
        return TSW_E_MEMORY;
    for (size_t i = 0; i < amounts.count; i++) {
        stops[i] = amounts.stop[i];
        owners[i] = (uint32_t)i;
    }
    TSW_TRY(tsw_sort_pairs(stops, owners, amounts.count));

    peak->amount = 0;
    tsw_wide live = 0;
    int64_t now = -2 * TSW_TIME_LIMIT;
    for (size_t started = 0, stopped = 0, bin = 0; stopped < amounts.count;) {
        const bool starts = started < amounts.count && amounts.start[started] <= stops[stopped];
        const int64_t time = starts ? amounts.start[started] : stops[stopped];
        const int64_t held = tsw_narrow(live);
        if (time > now && held > peak->amount)
            *peak = (tsw_peak){held, now};
        while (now < time) {
            while (ends[bin] <= now)
                bin++;
            const int64_t until = tsw_min(time, ends[bin]);
            area[bin] += (tsw_wide)held * (until - now);
            now = until;
        }
        live += starts ? amounts.amount[started++] : -amounts.amount[owners[stopped++]];
    }
    return TSW_OK;
}
