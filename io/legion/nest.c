/* One sweep over the spans of a processor in order of start, with the waits merged in. */
#include "io/legion/nest.h"

#include "kernels/base/numbers.h"
#include "kernels/base/sort.h"

enum {
    MAX_DEPTH = 1000, /* far past any real nesting; it bounds the walks up through parents */
    RECENT = 8,       /* a call is nearly always made by one of the last few tasks to run */
    MAX_ALIKE = 64    /* tasks with the same times that are tried as the owner of a wait */
};

/* Of a task: its latest call, or itself, and its latest wait. Rows count from the track's first. */
typedef struct {
    uint32_t innermost;
    uint32_t last_wait_plus_one : 31, begun : 1;
    uint16_t depth;
} nesting;

typedef struct {
    tsw_spans spans;
    tsw_launches launches;
    tsw_waits waits;
    tsw_rows rows;
    size_t first_wait, wait_count;
    tsw_fault_counts *faults;

    nesting *state;
    uint32_t *root_of_wait;             /* by the wait's place in the table */
    uint32_t *by_start, *by_stop;       /* those places, in order of time */
    size_t recent[RECENT], activations; /* the tasks that last began or resumed */
    tsw_map task_of_event;
} sweep;

static void sweep_release(sweep *s) {
    tsw_free(s->state);
    tsw_free(s->root_of_wait);
    tsw_map_release(&s->task_of_event);
}

static bool is_call(const sweep *s, size_t row) {
    return s->launches.flags[row] & TSW_FLAG_CALL;
}

static nesting *state_of(const sweep *s, size_t row) {
    return &s->state[row - s->rows.begin];
}

static bool contains(const sweep *s, size_t row, int64_t start_ns, int64_t stop_ns) {
    return s->spans.start_ns[row] <= start_ns && stop_ns <= s->spans.stop_ns[row];
}

static size_t find_owner(const sweep *s, const tsw_raw_wait *wait) {
    size_t low = s->rows.begin;
    for (size_t high = s->rows.end; low < high;) {
        const size_t middle = (low + high) / 2;
        const int64_t start_ns = s->spans.start_ns[middle];
        if (start_ns < wait->owner_start_ns ||
            (start_ns == wait->owner_start_ns && !is_call(s, middle) &&
             s->spans.stop_ns[middle] > wait->owner_stop_ns))
            low = middle + 1;
        else
            high = middle;
    }
    for (size_t row = low; row < s->rows.end && row < low + MAX_ALIKE && !is_call(s, row) &&
                           s->spans.start_ns[row] == wait->owner_start_ns &&
                           s->spans.stop_ns[row] == wait->owner_stop_ns;
         row++)
        if (s->launches.op_id[row] == wait->owner_op_id)
            return row;
    return low;
}

static tsw_status order_by(const int64_t *times, int64_t *keys, uint32_t *order, size_t count) {
    for (size_t i = 0; i < count; i++) {
        keys[i] = times[i];
        order[i] = (uint32_t)i;
    }
    return tsw_sort_pairs(keys, order, count);
}

/* Writes the waits by task and start, each on its task for now. */
static tsw_status write_waits(sweep *s, const tsw_names *names, const tsw_raw_wait *raw) {
    const size_t count = s->wait_count;
    TSW_OWNED int64_t *keys = tsw_alloc(count, sizeof *keys);
    s->root_of_wait = tsw_alloc(3 * count, sizeof *s->root_of_wait);
    if (!keys || !s->root_of_wait)
        return TSW_E_MEMORY;
    uint32_t *order = s->by_start = s->root_of_wait + count;
    s->by_stop = s->by_start + count;
    for (size_t i = 0; i < count; i++)
        keys[i] = raw[i].start_ns;
    TSW_TRY(order_by(keys, keys, order, count));
    for (size_t i = 0; i < count; i++)
        keys[i] = (int64_t)find_owner(s, &raw[order[i]]);
    TSW_TRY(tsw_sort_pairs(keys, order, count));
    for (size_t i = 0, at = s->first_wait; i < count; i++, at++) {
        const tsw_raw_wait wait = raw[order[i]];
        int64_t free_ns = wait.start_ns; /* a task cannot wait twice at once */
        if (i > 0 && keys[i] == keys[i - 1])
            free_ns = s->waits.stop_ns[at - 1];
        if (free_ns > wait.start_ns)
            tsw_fault_counts_add(s->faults, TSW_FAULT_wait_outside_task, -1);
        s->root_of_wait[i] = (uint32_t)keys[i];
        s->waits.span[at] = (int32_t)keys[i];
        s->waits.start_ns[at] = tsw_max(wait.start_ns, free_ns);
        s->waits.ready_ns[at] = tsw_max(wait.ready_ns, free_ns);
        s->waits.stop_ns[at] = tsw_max(wait.stop_ns, free_ns);
        s->waits.event[at] = wait.event;
        if (wait.provenance_id)
            s->waits.provenance[at] =
                tsw_names_text(names, TSW_NAME_PROVENANCE, wait.provenance_id, 0);
    }
    if (count == 0)
        return TSW_OK;
    TSW_TRY(order_by(s->waits.start_ns + s->first_wait, keys, s->by_start, count));
    return order_by(s->waits.stop_ns + s->first_wait, keys, s->by_stop, count);
}

/* The innermost span of the task that is still open when the interval starts. */
static size_t open_span(const sweep *s, size_t root, int64_t start_ns, int64_t stop_ns) {
    nesting *task = state_of(s, root);
    size_t row = task->begun ? s->rows.begin + task->innermost : root;
    while (row != root && s->spans.stop_ns[row] <= start_ns && s->spans.stop_ns[row] < stop_ns)
        row = (size_t)s->spans.parent[row];
    task->innermost = (uint32_t)(row - s->rows.begin);
    return row;
}

static void place_wait(const sweep *s, uint32_t wait) {
    const size_t root = s->root_of_wait[wait], at = s->first_wait + wait;
    size_t row = open_span(s, root, s->waits.start_ns[at], s->waits.stop_ns[at]);
    while (row != root && !contains(s, row, s->waits.start_ns[at], s->waits.stop_ns[at]))
        row = (size_t)s->spans.parent[row];
    s->waits.span[at] = (int32_t)row;
    state_of(s, root)->last_wait_plus_one = (wait + 1) & INT32_MAX;
}

static bool is_blocked(const sweep *s, size_t root, int64_t ns) {
    const size_t wait = state_of(s, root)->last_wait_plus_one;
    return wait && ns < s->waits.stop_ns[s->first_wait + wait - 1];
}

/* Before 24.03 a call does not name its task: it is the one that was running. *root may be -1. */
static tsw_status find_task(sweep *s, size_t call, int64_t *root) {
    const uint64_t event = (uint64_t)s->launches.creator[call];
    const int64_t start_ns = s->spans.start_ns[call];
    for (size_t back = 1; back <= RECENT && back <= s->activations; back++) {
        const size_t row = s->recent[(s->activations - back) % RECENT];
        *root = (int64_t)row;
        if (event && s->launches.event[row] == event)
            return TSW_OK;
        if (!event && contains(s, row, start_ns, s->spans.stop_ns[call]) &&
            !is_blocked(s, row, start_ns))
            return TSW_OK;
    }
    if (event && s->task_of_event.count == 0) {
        TSW_TRY(tsw_map_set(&s->task_of_event, 0, 0)); /* marks the map as built */
        for (size_t row = s->rows.begin; row < s->rows.end; row++)
            if (s->launches.event[row])
                TSW_TRY(tsw_map_set(&s->task_of_event, s->launches.event[row], (int64_t)row));
    }
    *root = event ? tsw_map_get(&s->task_of_event, event) : -1;
    return TSW_OK;
}

static tsw_status place_call(sweep *s, size_t call) {
    const int64_t start_ns = s->spans.start_ns[call], stop_ns = s->spans.stop_ns[call];
    int64_t root;
    s->launches.flags[call] &= (uint8_t)~TSW_FLAG_CALL;
    TSW_TRY(find_task(s, call, &root));
    if (root < 0)
        return TSW_OK;
    const bool inside = (size_t)root < call && start_ns <= s->spans.stop_ns[root];
    const size_t parent = inside ? open_span(s, (size_t)root, start_ns, stop_ns) : 0;
    const bool nests = inside && state_of(s, parent)->depth < MAX_DEPTH;
    if (!nests || stop_ns > s->spans.stop_ns[parent])
        tsw_fault_counts_add(s->faults, TSW_FAULT_call_outside_task, -1);
    if (!nests)
        return TSW_OK;
    s->spans.stop_ns[call] = tsw_min(stop_ns, s->spans.stop_ns[parent]);
    s->spans.parent[call] = (int32_t)parent;
    state_of(s, call)->depth = state_of(s, parent)->depth + 1;
    state_of(s, (size_t)root)->innermost = (uint32_t)(call - s->rows.begin);
    state_of(s, (size_t)root)->begun = true;
    return TSW_OK;
}

tsw_status tsw_nest_track(tsw_trace *trace, const tsw_names *names, tsw_rows rows,
                          const tsw_raw_wait *waits, size_t wait_count, size_t first_wait,
                          tsw_fault_counts *faults) {
    TSW_SCOPED(sweep) s = {trace->spans, trace->launches, trace->waits, rows,
                           first_wait,   wait_count,      faults};
    s.state = tsw_alloc(rows.end - rows.begin, sizeof *s.state);
    if (!s.state)
        return TSW_E_MEMORY;
    TSW_TRY(write_waits(&s, names, waits));
    size_t begun = 0, ended = 0;
    for (size_t row = rows.begin; row < rows.end; row++) {
        const int64_t now = s.spans.start_ns[row];
        for (; begun < wait_count && s.waits.start_ns[first_wait + s.by_start[begun]] < now;
             begun++)
            place_wait(&s, s.by_start[begun]);
        for (; ended < wait_count && s.waits.stop_ns[first_wait + s.by_stop[ended]] <= now; ended++)
            if (s.root_of_wait[s.by_stop[ended]] < row)
                s.recent[s.activations++ % RECENT] = s.root_of_wait[s.by_stop[ended]];
        if (is_call(&s, row))
            TSW_TRY(place_call(&s, row));
        else
            s.recent[s.activations++ % RECENT] = row;
    }
    for (; begun < wait_count; begun++)
        place_wait(&s, s.by_start[begun]);
    return TSW_OK;
}
