/* A log holds rows that belong to other nodes: a copy is on its target's channel, and an event at
 * its owner. With several ranks, each log sends such rows on as one visiting shard per rank. */
#include "io/legion/link.h"

#include <string.h>

typedef enum { WORK, MOVES, WAITS, OWN_EVENTS, FOREIGN_EVENTS, START_OF_SHARD } parcel_part;

/* Parcels are entries end to end: one byte for the part, then the row. */
typedef struct {
    const tsw_link *link;
    const tsw_shard *shard;
    tsw_mail *mail;
    const tsw_shard **last_sender; /* by rank */
} packing;

static void put(const packing *p, int32_t node, parcel_part part, const void *row, size_t bytes) {
    const int32_t rank = p->link->rank_of_node[node];
    tsw_bytes *parcel = &p->mail->of[rank];
    if (p->last_sender[rank] != p->shard) {
        p->last_sender[rank] = p->shard;
        tsw_bytes_append(parcel, &(uint8_t){START_OF_SHARD}, 1);
        tsw_bytes_append(parcel, &p->shard->node, sizeof p->shard->node);
    }
    char *entry = tsw_bytes_extend(parcel, 1 + bytes);
    if (entry) {
        entry[0] = (char)part;
        memcpy(entry + 1, row, bytes);
    }
}

/* The node of the track if another rank owns it, or -1. */
static int32_t away(const packing *p, uint32_t track) {
    const int32_t row = p->shard->track_row[track];
    return row < 0 || tsw_link_owns(p->link, row) ? -1
                                                  : p->link->job->model->trace.tracks.node[row];
}

static tsw_work renumbered(const tsw_shard *shard, tsw_work work) {
    work.track = (uint32_t)shard->track_row[work.track];
    work.kind = (uint32_t)shard->kind_row[work.kind] % TSW_MAX_KINDS;
    return work;
}

typedef struct {
    tsw_raw_event row;
    uint64_t kind;
} sent_event;

/* Rows that leave are taken out, since events have no track to show whose they are. */
static void pack_events(const packing *p, tsw_raw_events *events, parcel_part part) {
    size_t kept = 0;
    for (size_t i = 0; i < events->rows.count; i++) {
        const sent_event event = {events->rows.items[i], events->kinds.items[i]};
        const uint16_t node = tsw_event_node(event.row.event);
        if (p->link->rank_of_node[node] != p->link->job->comm->rank) {
            put(p, node, part, &event, sizeof event);
        } else {
            events->rows.items[kept] = event.row;
            events->kinds.items[kept++] = (uint8_t)event.kind;
        }
    }
    events->rows.count = events->kinds.count = kept;
}

static void pack_shard(const packing *p, tsw_shard *shard) {
    bool sends_work = false;
    for (uint32_t t = 0; t < shard->tracks.count; t++)
        sends_work |= shard->tracks.items[t].place <= TSW_ON_DEVICE && away(p, t) >= 0;
    for (size_t i = 0; sends_work && i < shard->work.count; i++) {
        const tsw_work work = renumbered(shard, shard->work.items[i]);
        if (away(p, shard->work.items[i].track) >= 0)
            put(p, away(p, shard->work.items[i].track), WORK, &work, sizeof work);
    }
    for (size_t i = 0; i < shard->moves.count; i++) {
        tsw_move move = shard->moves.items[i];
        const int32_t node = away(p, move.work.track);
        move.work = renumbered(shard, move.work);
        if (node >= 0)
            put(p, node, MOVES, &move, sizeof move);
    }
    for (size_t i = 0; sends_work && i < shard->waits.count; i++) {
        tsw_raw_wait wait = shard->waits.items[i];
        const int32_t node = away(p, wait.track);
        wait.track = (uint32_t)shard->track_row[wait.track];
        if (node >= 0)
            put(p, node, WAITS, &wait, sizeof wait);
    }
    if (p->link->rank_of_node[shard->node] != p->link->job->comm->rank)
        pack_events(p, &shard->own_events, OWN_EVENTS);
    pack_events(p, &shard->foreign_events, FOREIGN_EVENTS);
}

#define TAKE(vec, at)                                                      \
    do {                                                                   \
        TSW_TRY(TSW_RESERVE(vec, 1));                                      \
        memcpy(&(vec)->items[(vec)->count++], (at), sizeof *(vec)->items); \
        (at) += sizeof *(vec)->items;                                      \
    } while (0)

static tsw_status unpack_entry(tsw_shard *shard, parcel_part part, const char **at) {
    if (part == WORK) {
        TAKE(&shard->work, *at);
    } else if (part == MOVES) {
        TAKE(&shard->moves, *at);
    } else if (part == WAITS) {
        TAKE(&shard->waits, *at);
    } else {
        tsw_raw_events *events = part == OWN_EVENTS ? &shard->own_events : &shard->foreign_events;
        sent_event event;
        memcpy(&event, *at, sizeof event);
        *at += sizeof event;
        TSW_TRY(TSW_PUSH(&events->kinds, (uint8_t)event.kind));
        return TSW_PUSH(&events->rows, event.row);
    }
    return TSW_OK;
}

static tsw_status unpack(const tsw_bytes *parcel, tsw_shards *shards) {
    for (const char *at = parcel->data; parcel->size && at < parcel->data + parcel->size;) {
        const parcel_part part = (parcel_part)*at++;
        if (part != START_OF_SHARD && shards->count) {
            TSW_TRY(unpack_entry(&shards->items[shards->count - 1], part, &at));
            continue;
        }
        tsw_shard visitor = {0};
        memcpy(&visitor.node, at, sizeof visitor.node);
        at += sizeof visitor.node;
        TSW_TRY(TSW_PUSH(shards, visitor));
    }
    return TSW_OK;
}

/* Turns a track of the trace into one of the visitor's own. */
static tsw_status localise(tsw_shard *visitor, tsw_map *numbers, uint32_t *track, bool wait) {
    int64_t number;
    TSW_TRY(tsw_map_number(numbers, *track, &number));
    if ((size_t)number == visitor->tracks.count)
        TSW_TRY(TSW_PUSH(&visitor->tracks, (tsw_track_key){.id = *track}));
    visitor->tracks.items[number].rows += !wait;
    visitor->tracks.items[number].waits += wait;
    *track = (uint32_t)number;
    return TSW_OK;
}

static tsw_status settle_visitor(tsw_shard *visitor) {
    TSW_SCOPED(tsw_map) numbers = {0};
    for (size_t i = 0; i < visitor->work.count; i++)
        TSW_TRY(localise(visitor, &numbers, &visitor->work.items[i].track, false));
    for (size_t i = 0; i < visitor->moves.count; i++)
        TSW_TRY(localise(visitor, &numbers, &visitor->moves.items[i].work.track, false));
    for (size_t i = 0; i < visitor->waits.count; i++)
        TSW_TRY(localise(visitor, &numbers, &visitor->waits.items[i].track, true));
    visitor->track_row = tsw_alloc(visitor->tracks.count, sizeof *visitor->track_row);
    if (!visitor->track_row)
        return TSW_E_MEMORY;
    for (size_t t = 0; t < visitor->tracks.count; t++)
        visitor->track_row[t] = (int32_t)visitor->tracks.items[t].id;
    return TSW_OK;
}

tsw_status tsw_link_visitors(tsw_link *link) {
    tsw_comm *comm = link->job->comm;
    if (comm->size == 1)
        return TSW_OK;
    TSW_SCOPED(tsw_mail) mail = {0};
    TSW_TRY(tsw_mail_init(&mail, comm));
    // NOLINTNEXTLINE(bugprone-sizeof-expression): an array of pointers
    TSW_OWNED const tsw_shard **last_sender = tsw_alloc((size_t)comm->size, sizeof *last_sender);
    if (!last_sender)
        return TSW_E_MEMORY;
    for (tsw_shard *shard = link->shards.items;
         shard && shard < link->shards.items + link->shards.count; shard++)
        pack_shard(&(packing){link, shard, &mail, last_sender}, shard);
    TSW_TRY(tsw_comm_exchange(comm, &mail));
    TSW_SCOPED(tsw_shards) own = link->shards;
    link->shards = (tsw_shards){0};
    for (int rank = 0; rank < comm->size; rank++) {
        TSW_TRY(unpack(&mail.of[rank], &link->shards));
        tsw_bytes_release(&mail.of[rank]);
        if (rank == comm->rank)
            TSW_TRY(tsw_shards_move(&link->shards, &own));
    }
    for (size_t s = 0; s < link->shards.count; s++)
        if (!link->shards.items[s].input)
            TSW_TRY(settle_visitor(&link->shards.items[s]));
    return TSW_OK;
}
