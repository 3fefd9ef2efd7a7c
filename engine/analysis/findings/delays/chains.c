/* Follows the cost of each wait back along the chain of waits behind it, latest wait first, so that
 * each has all that is passed on to it before its own turn comes. */
#include "engine/analysis/findings/delays/steps.h"
#include "kernels/base/map.h"
#include "kernels/base/memory.h"
#include "kernels/base/numbers.h"
#include "kernels/base/sort.h"

#include <math.h>

TSW_DEFINE_TABLE(wait_charges, TSW_WAIT_CHARGES, "wait_charges", TSW_SPLIT, "")

/* Two processors that seldom meet would make the search quadratic. Work before this many waits has
 * long been absorbed by them. */
enum { MOST_WAITS_BACK = 64 };
/* A sample of this size gives work that causes a twentieth of the waiting to within 3.5% (one
 * standard error), and more to within less. */
enum { SAMPLE = 1 << 14 };
/* A wait has more than one turn only if it ends at the same instant as one that it causes. Wrong
 * clocks can make a circle of those, which this ends. */
enum { MOST_TURNS_PER_WAIT = 16 };

/* Goes back through the waits of both, latest first. They met where one waited for the other, or
 * where both waited for one event, as in a collective. */
tsw_meeting tsw_find_meeting(const tsw_wait_list *list, size_t wait) {
    const tsw_held_waits *waits = list->waits;
    const int32_t waiter = waits->track[wait], partner = waits->partner[wait];
    if (partner < 0)
        return (tsw_meeting){0};
    const size_t own_first = list->track_starts[waiter], their_first = list->track_starts[partner];
    const size_t end = their_first + tsw_lower_bound(waits->ready_ns + their_first,
                                                     list->track_starts[partner + 1] - their_first,
                                                     waits->cause_ns[wait] + 1);
    size_t own = wait, theirs = end;
    int64_t met_ns = list->start_ns, own_ns = tsw_wait_length(waits, wait), theirs_ns = 0;
    for (int steps = 1; own > own_first || theirs > their_first; steps++) {
        const bool both = own > own_first && theirs > their_first;
        const bool own_is_later =
            both ? waits->ready_ns[own - 1] >= waits->ready_ns[theirs - 1] : own > own_first;
        const size_t latest = own_is_later ? own - 1 : theirs - 1;
        const bool together = both && waits->partner[own - 1] >= 0 &&
                              waits->partner[own - 1] == waits->partner[theirs - 1] &&
                              waits->cause_ns[own - 1] == waits->cause_ns[theirs - 1];
        if (together || waits->partner[latest] == (own_is_later ? partner : waiter) ||
            steps == MOST_WAITS_BACK) {
            met_ns = waits->ready_ns[latest];
            break;
        }
        if (own_is_later)
            own_ns = tsw_add(own_ns, tsw_wait_length(waits, --own));
        else
            theirs_ns = tsw_add(theirs_ns, tsw_wait_length(waits, --theirs));
    }
    /* Both have had the same time since they met, so the one that waited less worked more. */
    return (tsw_meeting){met_ns, theirs, end, tsw_max(own_ns - theirs_ns, 0)};
}

int64_t tsw_take_share(int64_t *amount_ns, int64_t weight_ns, int64_t left_ns) {
    int64_t share_ns = *amount_ns;
    if (weight_ns < left_ns)
        share_ns = (int64_t)fmin((double)*amount_ns * ((double)weight_ns / (double)left_ns),
                                 (double)TSW_TIME_LIMIT);
    share_ns = tsw_min(share_ns, *amount_ns);
    *amount_ns -= share_ns;
    return share_ns;
}

/* A cost that awaits its wait's turn. */
typedef struct {
    int64_t ready_ns;
    size_t wait;
    int64_t direct_ns, indirect_ns;
} cost;

typedef struct {
    const tsw_wait_list *list;
    const tsw_excesses *excesses;
    int64_t least_ns; /* costs are followed in pieces of at least this: 1, or a sample's worth */
    TSW_VEC(cost) heap;
    size_t turns;
} follower;

static void follower_release(follower *f) {
    tsw_free(f->heap.items);
}

static bool is_later(const cost *a, const cost *b) {
    return a->ready_ns != b->ready_ns ? a->ready_ns > b->ready_ns : a->wait > b->wait;
}

static tsw_status push(follower *f, size_t wait, int64_t direct_ns, int64_t indirect_ns) {
    const cost added = {f->list->waits->ready_ns[wait], wait, direct_ns, indirect_ns};
    size_t at = f->heap.count;
    TSW_TRY(TSW_PUSH(&f->heap, added));
    for (; at > 0 && is_later(&added, &f->heap.items[(at - 1) / 2]); at = (at - 1) / 2)
        f->heap.items[at] = f->heap.items[(at - 1) / 2];
    f->heap.items[at] = added;
    return TSW_OK;
}

static cost pop(follower *f) {
    cost *heap = f->heap.items;
    const cost latest = heap[0], moved = heap[--f->heap.count];
    size_t at = 0;
    for (size_t child = 1; child < f->heap.count; child = 2 * at + 1) {
        child += child + 1 < f->heap.count && is_later(&heap[child + 1], &heap[child]);
        if (!is_later(&heap[child], &moved))
            break;
        heap[at] = heap[child];
        at = child;
    }
    heap[at] = moved;
    return latest;
}

/* A number below `limit` that depends on the arguments alone, so that results never vary. */
static int64_t draw(size_t wait, size_t salt, int64_t limit) {
    return (int64_t)(tsw_hash(&wait, sizeof wait, salt) % (uint64_t)limit);
}

/* A long wait stands for itself. The short ones are laid end to end and cut into equal strata, and
 * the wait at one point of each stratum takes all of it. The points are scattered, or they would
 * keep step with the program's loop. */
static tsw_status push_waits(follower *f) {
    const tsw_held_waits *waits = f->list->waits;
    int64_t undrawn_ns = 0, point_ns = 0; /* both from the start of the next stratum */
    size_t drawn = SIZE_MAX;
    for (size_t wait = 0; wait < waits->rows; wait++) {
        const int64_t length_ns = tsw_wait_length(waits, wait);
        if (length_ns >= f->least_ns)
            TSW_TRY(push(f, wait, length_ns, 0));
        else
            undrawn_ns += length_ns;
        while (undrawn_ns > point_ns) {
            TSW_TRY(push(f, drawn = wait, f->least_ns, 0));
            undrawn_ns -= f->least_ns;
            point_ns = draw(wait, f->heap.count, f->least_ns);
        }
    }
    /* The last stratum is not whole; this may take some of it back. */
    return drawn == SIZE_MAX ? TSW_OK : push(f, drawn, undrawn_ns, 0);
}

static int64_t excess_of(const follower *f, size_t wait, const tsw_meeting *meeting) {
    if (!f->excesses)
        return meeting->excess_ns;
    const tsw_rows rows = tsw_track_rows(f->excesses->wait, f->excesses->rows, wait);
    int64_t excess_ns = 0;
    for (size_t row = rows.begin; row < rows.end; row++)
        excess_ns = tsw_add(excess_ns, f->excesses->time_ns[row]);
    return excess_ns;
}

static int64_t waited_since(const tsw_held_waits *waits, size_t wait, int64_t time_ns) {
    return tsw_max(waits->ready_ns[wait] - tsw_max(waits->start_ns[wait], time_ns), 0);
}

/* Shares a cost between the partner's waits and its excess. A share that is too small to follow
 * goes whole or not at all, with the chance that makes it right on average. */
static tsw_status take_turn(follower *f, cost c, tsw_wait_charges *charges) {
    const tsw_held_waits *waits = f->list->waits;
    tsw_meeting meeting = tsw_find_meeting(f->list, c.wait);
    if (++f->turns > MOST_TURNS_PER_WAIT * waits->rows)
        meeting.end = meeting.first;
    const int64_t whole_ns = tsw_add(c.direct_ns, c.indirect_ns);
    int64_t kept_ns = whole_ns, left_ns = excess_of(f, c.wait, &meeting);
    for (size_t theirs = meeting.first; theirs < meeting.end; theirs++)
        left_ns = tsw_add(left_ns, waited_since(waits, theirs, meeting.met_ns));
    for (size_t theirs = meeting.first; theirs < meeting.end && kept_ns > 0; theirs++) {
        const int64_t waited_ns = waited_since(waits, theirs, meeting.met_ns);
        if (waited_ns == 0)
            continue;
        const int64_t piece_ns = tsw_min(f->least_ns, kept_ns);
        int64_t share_ns = tsw_take_share(&(int64_t){kept_ns}, waited_ns, left_ns);
        if (share_ns < piece_ns)
            share_ns = draw(c.wait, theirs, piece_ns) < share_ns ? piece_ns : 0;
        if (share_ns > 0)
            TSW_TRY(push(f, theirs, 0, share_ns));
        kept_ns -= share_ns;
        left_ns -= waited_ns;
    }
    if (kept_ns == 0)
        return TSW_OK;
    const int64_t direct_ns = tsw_take_share(&kept_ns, c.direct_ns, whole_ns);
    return tsw_wait_charges_push(
        charges, (tsw_wait_charges_row){(int32_t)c.wait, meeting.met_ns, direct_ns, kept_ns});
}

tsw_status tsw_pass_costs_back(const tsw_wait_list *list, const tsw_excesses *excesses,
                               tsw_wait_charges *charges) {
    int64_t total_ns = 0;
    for (size_t wait = 0; wait < list->waits->rows && !excesses; wait++)
        total_ns = tsw_add(total_ns, tsw_wait_length(list->waits, wait));
    TSW_SCOPED(follower) f = {list, excesses, total_ns / SAMPLE + 1};
    TSW_TRY(push_waits(&f));
    while (f.heap.count > 0) {
        cost next = pop(&f);
        while (f.heap.count > 0 && f.heap.items[0].wait == next.wait) {
            const cost more = pop(&f);
            next.direct_ns = tsw_add(next.direct_ns, more.direct_ns);
            next.indirect_ns = tsw_add(next.indirect_ns, more.indirect_ns);
        }
        TSW_TRY(take_turn(&f, next, charges));
    }
    return tsw_table_reduce(&charges->table, NULL, NULL);
}
