/* A path changes rank thousands of times, and handing the walk on costs a collective each time.
 *
 * So the run is cut into windows of time, and a walker starts in each at once, from any span. Every
 * span has one winning edge, so walkers that meet go on as one, and in practice they soon meet the
 * path itself. A leg is a walker's way until it changes rank or window. Each rank keeps the legs
 * that it has walked, and drops a walker that would repeat one. When none is left, every rank gets
 * all legs, follows them from the true start, and walks its own among those again for the segments.
 *
 * The other walkers only fill the table of legs, so the path is the same as with one rank. */
#include "kernels/dag/walk_ranks.h"

#include "kernels/base/map.h"
#include "kernels/base/sort.h"

/* More windows mean fewer rounds, until the way to meet the path is longer than a window. */
enum { WINDOWS = 8192 };

typedef struct {
    tsw_walk_position from, to;
} leg;

typedef struct {
    tsw_walk *walk;
    tsw_comm *comm;
    const int64_t *starts;
    int64_t window_ns;
    tsw_bytes legs; /* walked on this rank */
    tsw_map leg_of; /* by the hash of `from` */
} survey;

static void survey_release(survey *s) {
    tsw_bytes_release(&s->legs);
    tsw_map_release(&s->leg_of);
}

static uint64_t hash_of(const tsw_walk_position *position) {
    return tsw_hash(position, sizeof *position, 0);
}

static tsw_status walk_leg(const survey *s, tsw_walk_position *position) {
    const int64_t start_ns = s->walk->edges.start_ns;
    const int64_t window = (position->explained_ns - start_ns) / s->window_ns;
    return tsw_walk_back(s->walk, position, start_ns + window * s->window_ns);
}

/* Takes a walker as far as it gets on this rank, and posts it to the next. */
static tsw_status advance(survey *s, tsw_walk_position walker, tsw_mail *onward) {
    while (tsw_walk_is_here(s->walk, &walker)) {
        const size_t known = s->leg_of.count;
        int64_t number;
        TSW_TRY(tsw_map_number(&s->leg_of, hash_of(&walker), &number));
        if (s->leg_of.count == known)
            return TSW_OK;
        const tsw_walk_position from = walker;
        TSW_TRY(walk_leg(s, &walker));
        s->walk->segments.count = 0;
        tsw_bytes_append(&s->legs, &(leg){from, walker}, sizeof(leg));
    }
    if (walker.span >= 0) {
        tsw_bytes_append(&onward->of[tsw_comm_owner(s->comm, s->starts, walker.span)], &walker,
                         sizeof walker);
    }
    return TSW_OK;
}

/* Starts a walker in each of this rank's share of the windows, on its track with the most spans. */
static tsw_status start_walkers(survey *s, tsw_mail *onward) {
    const tsw_winning_edges *edges = &s->walk->edges;
    size_t first = 0, count = 0;
    for (size_t begin = 0, end; begin < edges->spans.rows; begin = end) {
        end =
            tsw_lower_bound32(edges->spans.track, edges->spans.rows, edges->spans.track[begin] + 1);
        if (end - begin > count) {
            first = begin;
            count = end - begin;
        }
    }
    if (count == 0)
        return TSW_OK;
    for (int64_t window = s->comm->rank; window < WINDOWS; window += s->comm->size) {
        const size_t earlier = tsw_lower_bound(edges->spans.start_ns + first, count,
                                               edges->start_ns + window * s->window_ns);
        if (earlier == 0)
            continue;
        const size_t row = first + earlier - 1;
        const int64_t ns = edges->spans.start_ns[row];
        TSW_TRY(advance(
            s, tsw_walk_start(edges->first_span + (int64_t)row, ns, ns, TSW_WALK_LATENCY), onward));
    }
    return TSW_OK;
}

static bool is_empty(const tsw_mail *mail) {
    for (const tsw_bytes *box = mail->of; box < mail->of + mail->count; box++)
        if (box->size > 0 || box->failed)
            return false;
    return true;
}

static tsw_status find_legs(survey *s, const tsw_walk_position *start) {
    const tsw_walk_position ended = {.span = -1};
    TSW_SCOPED(tsw_mail) onward = {0};
    TSW_TRY(tsw_mail_init(&onward, s->comm));
    if (tsw_walk_is_here(s->walk, start))
        TSW_TRY(advance(s, *start, &onward));
    TSW_TRY(start_walkers(s, &onward));
    for (;;) {
        /* A rank that passes walkers on writes to every rank, so that all know when none does,
         * without a collective of its own for that. */
        if (!is_empty(&onward))
            for (int rank = 0; rank < onward.count; rank++)
                tsw_bytes_append(&onward.of[rank], &ended, sizeof ended);
        TSW_TRY(tsw_comm_exchange(s->comm, &onward));
        if (is_empty(&onward))
            return tsw_bytes_status(&s->legs);
        TSW_SCOPED(tsw_mail) arrived = onward;
        onward = (tsw_mail){0};
        TSW_TRY(tsw_mail_init(&onward, s->comm));
        for (const tsw_bytes *box = arrived.of; box < arrived.of + arrived.count; box++)
            for (size_t i = 0; i < box->size / sizeof *start; i++)
                TSW_TRY(advance(s, ((const tsw_walk_position *)box->data)[i], &onward));
    }
}

tsw_status tsw_walk_all_ranks(tsw_walk *walk, tsw_walk_position *position, tsw_comm *comm,
                              const int64_t *starts) {
    if (comm->size == 1)
        return tsw_walk_back(walk, position, INT64_MIN);
    const int64_t run_ns = tsw_max(position->explained_ns - walk->edges.start_ns, 0);
    TSW_SCOPED(survey) s = {walk, comm, starts, run_ns / WINDOWS + 1};
    TSW_TRY(find_legs(&s, position));

    TSW_SCOPED(tsw_mail) all = {0};
    TSW_SCOPED(tsw_map) place_of = {0}; /* of a leg, among those of its rank */
    TSW_TRY(tsw_comm_allgather(comm, &s.legs, &all));
    for (const tsw_bytes *box = all.of; box < all.of + all.count; box++)
        for (size_t i = 0; i < box->size / sizeof(leg); i++)
            TSW_TRY(tsw_map_set(&place_of, hash_of(&((const leg *)box->data)[i].from), (int64_t)i));
    while (position->span >= 0) {
        const int rank = tsw_comm_owner(comm, starts, position->span);
        if (rank == comm->rank)
            TSW_TRY(walk_leg(&s, position));
        else
            *position =
                ((const leg *)all.of[rank].data)[tsw_map_get(&place_of, hash_of(position))].to;
    }
    return TSW_OK;
}
