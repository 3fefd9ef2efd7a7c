/* Within a file, a timestamp is wild if it is negative, or if the next two both lie between it and
 * the one before it. One that is too early harms only its own event, which the timeline moves up.
 */
#include "io/otf2/scan.h"

#include "io/otf2/catalog.h"

typedef struct {
    tsw_otf2_scan *scan;
    bool has_signed_times; /* whether a timestamp of 2^63 or more is a negative one that wrapped */
    int64_t stamps;
    int64_t behind;       /* timestamps in a row that were earlier than scan->last */
    tsw_otf2_stamp doubt; /* the first of those */
} scanner;

static tsw_status add_wild(tsw_otf2_scan *scan, int64_t number) {
    TSW_TRY(TSW_PUSH(&scan->wild, number));
    int64_t *wild = scan->wild.items;
    for (size_t i = scan->wild.count - 1; i > 0 && wild[i - 1] > number; i--) {
        wild[i] = wild[i - 1];
        wild[i - 1] = number;
    }
    return TSW_OK;
}

static inline void accept(tsw_otf2_scan *scan, tsw_otf2_stamp stamp) {
    if (scan->sound == 0)
        scan->first = stamp;
    if (scan->sound <= 1)
        scan->second = stamp;
    scan->second_last = scan->last;
    scan->last = stamp;
    scan->sound++;
}

/* Takes the last sound timestamp for wild, and the one that put it in doubt for sound. */
static tsw_status replace_last(scanner *s) {
    tsw_otf2_scan *scan = s->scan;
    TSW_TRY(add_wild(scan, scan->last.number));
    scan->last = scan->second_last;
    scan->sound--;
    accept(scan, s->doubt);
    return TSW_OK;
}

static bool doubts_last(const scanner *s) {
    return s->behind == 1 && s->doubt.ticks >= s->scan->second_last.ticks;
}

static inline tsw_status note_timestamp(scanner *s, uint64_t ticks) {
    tsw_otf2_scan *scan = s->scan;
    const tsw_otf2_stamp stamp = {ticks, s->stamps++};
    if (ticks > INT64_MAX && s->has_signed_times)
        return add_wild(scan, stamp.number);
    if (ticks < scan->last.ticks) {
        if (!doubts_last(s) || ticks < s->doubt.ticks) {
            if (s->behind++ == 0)
                s->doubt = stamp;
            return TSW_OK;
        }
        TSW_TRY(replace_last(s));
    }
    if (scan->sound > 0 && ticks > scan->last.ticks)
        tsw_otf2_count_time(&scan->counts);
    s->behind = 0;
    accept(scan, stamp);
    return TSW_OK;
}

static tsw_status scan_block(void *context, tsw_otf2_block *given) {
    scanner *s = context;
    tsw_otf2_block block = *given; /* a copy stays in registers */
    for (;;) {
        tsw_otf2_plain_event event;
        while (tsw_otf2_next_plain_event(&block, &event)) {
            if (event.has_timestamp)
                TSW_TRY(note_timestamp(s, event.timestamp));
            tsw_otf2_count_event(&s->scan->counts, event.kind);
        }
        tsw_otf2_record record;
        if (!tsw_otf2_next_record(&block, true, &record))
            break;
        if (record.has_timestamp)
            TSW_TRY(note_timestamp(s, record.timestamp));
        const uint8_t known = tsw_otf2_kind_of_marker[record.marker];
        if (known)
            tsw_otf2_count_event(&s->scan->counts, known - 1);
        else
            s->scan->records += record.marker != TSW_MARK_ATTRIBUTES;
    }
    *given = block;
    return TSW_OK;
}

tsw_status tsw_otf2_scan_events(tsw_job *job, const char *path, size_t chunk_bytes,
                                const uint64_t *clock, tsw_otf2_scan *scan) {
    const uint64_t length = clock ? clock[TSW_CLOCK_LENGTH] : 0;
    scanner s = {scan, .has_signed_times = length > 0 && clock[TSW_CLOCK_OFFSET] <= INT64_MAX};
    TSW_TRY(tsw_otf2_read_file(job, path, chunk_bytes, scan_block, &s, &scan->frames));
    for (size_t kind = 0; kind < TSW_ON_COUNT; kind++)
        scan->records += scan->counts.events[kind];
    /* Only one timestamp follows the second last, so the archive's length has to decide. */
    if (doubts_last(&s) && scan->last.ticks - s.doubt.ticks > length)
        return replace_last(&s);
    return TSW_OK;
}

void tsw_otf2_scan_release(tsw_otf2_scan *scan) {
    tsw_free(scan->wild.items);
    *scan = (tsw_otf2_scan){0};
}

/* With fewer, no stretch between the ends shows that the stated length is right. */
enum { LEAST_TIMESTAMPS = 4 };

static bool is_far(tsw_otf2_stamp earlier, tsw_otf2_stamp later, uint64_t length) {
    return later.ticks - earlier.ticks > length;
}

void tsw_otf2_count_far_ends(const tsw_otf2_scan *scan, uint64_t length, tsw_otf2_ends *ends) {
    if (scan->sound < LEAST_TIMESTAMPS)
        return;
    ends->locations++;
    ends->far_ends += is_far(scan->first, scan->second, length);
    ends->far_ends += is_far(scan->second_last, scan->last, length);
    ends->too_long += is_far(scan->second, scan->second_last, length);
}

tsw_status tsw_otf2_drop_far_ends(tsw_otf2_scan *scan, uint64_t length, const tsw_otf2_ends *all) {
    /* Damage is rare. Where most locations agree, it is the length that is wrong. */
    const bool rare = all->far_ends == 1 || 2 * all->far_ends <= all->locations;
    if (scan->sound < LEAST_TIMESTAMPS || length == 0 || all->too_long > 0 || !rare)
        return TSW_OK;
    if (is_far(scan->first, scan->second, length)) {
        TSW_TRY(add_wild(scan, scan->first.number));
        scan->first = scan->second;
    }
    return is_far(scan->second_last, scan->last, length) ? add_wild(scan, scan->last.number)
                                                         : TSW_OK;
}
