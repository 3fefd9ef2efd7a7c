/* For each wait, the work that the partner did in excess of the waiter since they last met: the
 * difference of two profiles. Where another rank holds the partner, the waiter's profile goes
 * there. */
#include "engine/analysis/findings/delays/steps.h"
#include "kernels/base/memory.h"
#include "kernels/base/numbers.h"
#include "kernels/base/sort.h"
#include "kernels/table/exchange.h"
#include "kernels/table/range_tables.h"

TSW_DEFINE_TABLE(excesses, TSW_EXCESSES, "excesses", TSW_SPLIT, "")

// clang-format off
#define SENT_PROFILES(C)                                                                       \
    C(I32, wait, ANY, "", "The wait, counted over all ranks; it has a row for each kind")      \
    C(I32, partner, ANY, "", "The track of its cause")                                         \
    C(I64, met_ns, ANY, "ns", "Start of the partner's interval")                               \
    C(I64, cause_ns, ANY, "ns", "Its end")                                                     \
    C(I32, kind, ANY, "", "Row in kinds, or TSW_DELAY_LATE_START")                             \
    C(I64, time_ns, ANY, "ns", "The waiter's time in it")
TSW_PRIVATE_TABLE(sent_profiles, SENT_PROFILES)
// clang-format on

enum { WAITS_PER_RANGE = 512 }; /* each takes microseconds */

typedef struct {
    const tsw_trace *trace;
    const tsw_held_waits *waits;
    const tsw_wait_charges *wanted;
    int64_t first_wait;
    size_t *span_starts, *wait_starts; /* by track */
    tsw_sent_profiles sent;
} search;

static void search_release(search *s) {
    tsw_free(s->span_starts);
    tsw_free(s->wait_starts);
    tsw_table_release(&s->sent.table);
}

/* Time by kind. Slots are kinds counted from TSW_DELAY_LATE_START, and all are 0 between waits. */
typedef struct {
    const search *search;
    struct {
        int64_t time_ns;
        bool used;
    } * slots;
    int32_t *used; /* the kinds in use, in order of first use */
    size_t used_count;
} profile;

static void profile_release(profile *p) {
    tsw_free(p->slots);
    tsw_free(p->used);
}

static tsw_status profile_init(profile *p, const search *s) {
    const size_t slots = s->trace->kinds.rows - TSW_DELAY_LATE_START;
    *p = (profile){s, tsw_alloc(slots, sizeof *p->slots), tsw_alloc(slots, sizeof *p->used)};
    return p->slots && p->used ? TSW_OK : TSW_E_MEMORY;
}

static inline void add_time(profile *p, int32_t kind, int64_t time_ns) {
    const int32_t slot = kind - TSW_DELAY_LATE_START;
    if (!p->slots[slot].used)
        p->used[p->used_count++] = kind;
    p->slots[slot].used = true;
    p->slots[slot].time_ns = tsw_add(p->slots[slot].time_ns, time_ns);
}

/* Returns the time of the i-th kind in use, and frees its slot. */
static inline int64_t take_time(profile *p, size_t i) {
    const int32_t slot = p->used[i] - TSW_DELAY_LATE_START;
    const int64_t time_ns = p->slots[slot].time_ns;
    p->slots[slot].time_ns = 0;
    p->slots[slot].used = false;
    return time_ns;
}

typedef struct {
    int64_t start_ns, stop_ns;
    int64_t sign; /* 1 for the partner, -1 for the waiter */
} interval;

static inline int64_t signed_overlap(interval within, int64_t start_ns, int64_t stop_ns) {
    return within.sign *
           tsw_max(tsw_min(stop_ns, within.stop_ns) - tsw_max(start_ns, within.start_ns), 0);
}

static inline void add_span(profile *p, const tsw_spans *spans, size_t span, interval within) {
    const int64_t time_ns = signed_overlap(within, spans->start_ns[span], spans->stop_ns[span]);
    add_time(p, spans->kind[span], time_ns);
    if (spans->parent[span] >= 0)
        add_time(p, spans->kind[spans->parent[span]], -time_ns);
}

/* Adds the track's exclusive time in each kind, less its waits. */
static void add_track(profile *p, int32_t track, interval within) {
    const search *s = p->search;
    const tsw_spans *spans = &s->trace->spans;
    const size_t begin = s->span_starts[track], end = s->span_starts[track + 1];
    if (begin == end || within.start_ns >= within.stop_ns)
        return;
    size_t span = begin + tsw_lower_bound(spans->start_ns + begin, end - begin, within.start_ns);
    if (span == begin)
        add_time(p, TSW_DELAY_LATE_START,
                 signed_overlap(within, INT64_MIN, spans->start_ns[begin]));
    else
        for (int32_t open = (int32_t)span - 1; open >= 0; open = spans->parent[open])
            add_span(p, spans, (size_t)open, within);
    for (; span < end && spans->start_ns[span] < within.stop_ns; span++)
        add_span(p, spans, span, within);

    const tsw_held_waits *waits = s->waits;
    const size_t first = s->wait_starts[track], last = s->wait_starts[track + 1];
    size_t wait =
        first + tsw_lower_bound(waits->ready_ns + first, last - first, within.start_ns + 1);
    for (; wait < last && waits->start_ns[wait] < within.stop_ns; wait++)
        add_time(p, waits->kind[wait],
                 -signed_overlap(within, waits->start_ns[wait], waits->ready_ns[wait]));
}

/* Completes a profile that holds the waiter's side. To be idle is no cause of anything. */
static tsw_status add_excesses(profile *p, tsw_sent_profiles_row wait, tsw_excesses *excesses) {
    const uint8_t *roles = p->search->trace->kinds.role;
    add_track(p, wait.partner, (interval){wait.met_ns, wait.cause_ns, 1});
    for (size_t i = 0; i < p->used_count; i++) {
        const int32_t kind = p->used[i];
        const int64_t time_ns = take_time(p, i);
        if (time_ns > 0 && (kind < 0 || roles[kind] != TSW_ROLE_IDLE))
            TSW_TRY(tsw_excesses_push(excesses, (tsw_excesses_row){wait.wait, kind, time_ns}));
    }
    p->used_count = 0;
    return TSW_OK;
}

static bool holds_track(const search *s, int32_t track) {
    return s->span_starts[track] < s->span_starts[track + 1];
}

/* Starts the profile of a wanted wait, if this rank holds its partner or not, as `held` asks. */
static bool begin_wait(profile *p, size_t wanted, bool held, tsw_sent_profiles_row *wait) {
    const search *s = p->search;
    const tsw_held_waits *waits = s->waits;
    const size_t row = (size_t)(s->wanted->wait[wanted] - s->first_wait);
    if (waits->partner[row] < 0 || holds_track(s, waits->partner[row]) != held)
        return false;
    *wait = (tsw_sent_profiles_row){s->wanted->wait[wanted], waits->partner[row],
                                    s->wanted->met_ns[wanted], waits->cause_ns[row]};
    add_time(p, TSW_DELAY_LATE_START, 0); /* so that every wait is sent */
    add_track(p, waits->track[row], (interval){wait->met_ns, waits->start_ns[row], -1});
    return true;
}

static tsw_status compare_held(const void *context, size_t begin, size_t end, void *excesses) {
    TSW_SCOPED(profile) p = {0};
    TSW_TRY(profile_init(&p, context));
    tsw_sent_profiles_row wait;
    for (size_t row = begin; row < end; row++)
        if (begin_wait(&p, row, true, &wait))
            TSW_TRY(add_excesses(&p, wait, excesses));
    return TSW_OK;
}

static tsw_status write_profiles(const void *context, size_t begin, size_t end, void *sent) {
    TSW_SCOPED(profile) p = {0};
    TSW_TRY(profile_init(&p, context));
    tsw_sent_profiles_row wait;
    for (size_t row = begin; row < end; row++) {
        if (!begin_wait(&p, row, false, &wait))
            continue;
        for (size_t i = 0; i < p.used_count; i++) {
            wait.kind = p.used[i];
            wait.time_ns = take_time(&p, i);
            TSW_TRY(tsw_sent_profiles_push(sent, wait));
        }
        p.used_count = 0;
    }
    return TSW_OK;
}

/* A range takes the waits whose first row lies in it. */
static tsw_status compare_received(const void *context, size_t begin, size_t end, void *excesses) {
    const tsw_sent_profiles *sent = &((const search *)context)->sent;
    TSW_SCOPED(profile) p = {0};
    TSW_TRY(profile_init(&p, context));
    for (size_t first = begin; first < end; first++) {
        if (first > 0 && sent->wait[first - 1] == sent->wait[first])
            continue;
        for (size_t row = first; row < sent->rows && sent->wait[row] == sent->wait[first]; row++)
            add_time(&p, sent->kind[row], sent->time_ns[row]);
        TSW_TRY(add_excesses(&p, tsw_sent_profiles_get(sent, first), excesses));
    }
    return TSW_OK;
}

static tsw_status send_profiles(tsw_job *job, search *s) {
    const size_t tracks = s->trace->tracks.rows;
    TSW_TRY(tsw_table_fill_small_ranges(&s->sent.table, s->wanted->rows, WAITS_PER_RANGE,
                                        write_profiles, s));
    TSW_OWNED int64_t *holder = tsw_alloc(tracks, sizeof *holder);
    TSW_OWNED int32_t *ranks = tsw_alloc(s->sent.rows, sizeof *ranks);
    if (!holder || !ranks)
        return TSW_E_MEMORY;
    for (size_t track = 0; track < tracks; track++)
        if (holds_track(s, (int32_t)track))
            holder[track] = job->comm->rank;
    TSW_TRY(tsw_comm_reduce(job->comm, TSW_REDUCE_MAX, holder, tracks));
    for (size_t row = 0; row < s->sent.rows; row++)
        ranks[row] = (int32_t)holder[s->sent.partner[row]];
    return tsw_table_route(&s->sent.table, job->model->strings, job->comm, ranks);
}

size_t *tsw_track_starts(const int32_t *track_column, size_t rows, size_t tracks) {
    size_t *starts = tsw_alloc(tracks + 1, sizeof *starts);
    for (size_t track = 0; starts && track <= tracks; track++)
        starts[track] = tsw_lower_bound32(track_column, rows, (int32_t)track);
    return starts;
}

tsw_status tsw_find_excesses(tsw_job *job, const tsw_held_waits *waits, int64_t first_wait,
                             const tsw_wait_charges *wanted, tsw_excesses *excesses) {
    const tsw_trace *trace = &job->model->trace;
    TSW_SCOPED(search) s = {trace, waits, wanted, first_wait,
                            .sent = TSW_EMPTY_TABLE(sent_profiles)};
    s.span_starts = tsw_track_starts(trace->spans.track, trace->spans.rows, trace->tracks.rows);
    s.wait_starts = tsw_track_starts(waits->track, waits->rows, trace->tracks.rows);
    if (!s.span_starts || !s.wait_starts)
        return TSW_E_MEMORY;
    TSW_TRY(tsw_table_fill_small_ranges(&excesses->table, wanted->rows, WAITS_PER_RANGE,
                                        compare_held, &s));
    if (job->comm->size == 1)
        return TSW_OK;
    TSW_TRY(send_profiles(job, &s));
    TSW_TRY(tsw_table_fill_ranges(&excesses->table, s.sent.rows, compare_received, &s));
    TSW_TRY(tsw_table_gather(&excesses->table, job->model->strings, job->comm));
    return tsw_table_sort(&excesses->table, job->model->strings);
}
