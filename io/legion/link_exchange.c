/* A log holds rows that belong to other nodes: a copy is on its target's channel, and an event at
 * its owner. With several ranks, each log sends such rows on as one further shard for each rank. */
#include "io/legion/link.h"

#include <string.h>

typedef enum { WORK, TRANSFERS, WAITS, OWN_EVENTS, FOREIGN_EVENTS, START_OF_SHARD } entry_type;

/* A message is entries end to end: one byte for the type, then the row. */
typedef struct {
    const tsw_link *link;
    const tsw_shard *shard;
    tsw_mail *mail;
    const tsw_shard **last_sender; /* by rank */
} packing;

static void put(const packing *p, int32_t node, entry_type type, const void *row, size_t bytes) {
    const int32_t rank = p->link->rank_of_node[node];
    tsw_bytes *message = &p->mail->of[rank];
    if (p->last_sender[rank] != p->shard) {
        p->last_sender[rank] = p->shard;
        tsw_bytes_append(message, &(uint8_t){START_OF_SHARD}, 1);
        tsw_bytes_append(message, &p->shard->node, sizeof p->shard->node);
    }
    char *entry = tsw_bytes_extend(message, 1 + bytes);
    if (entry) {
        entry[0] = (char)type;
        memcpy(entry + 1, row, bytes);
    }
}

/* The node of the track if another rank owns it, or -1. */
static int32_t remote_node(const packing *p, uint32_t track) {
    const int32_t row = p->shard->track_row[track];
    if (row < 0 || tsw_link_owns(p->link, row))
        return -1;
    return p->link->job->model->trace.tracks.node[row];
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
static void pack_events(const packing *p, tsw_raw_events *events, entry_type type) {
    size_t kept = 0;
    for (size_t i = 0; i < events->rows.count; i++) {
        const sent_event event = {events->rows.items[i], events->kinds.items[i]};
        const uint16_t node = tsw_event_node(event.row.event);
        if (p->link->rank_of_node[node] != p->link->job->comm->rank) {
            put(p, node, type, &event, sizeof event);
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
        sends_work |= shard->tracks.items[t].place <= TSW_ON_DEVICE && remote_node(p, t) >= 0;
    for (size_t i = 0; sends_work && i < shard->work.count; i++) {
        const tsw_work work = renumbered(shard, shard->work.items[i]);
        if (remote_node(p, shard->work.items[i].track) >= 0)
            put(p, remote_node(p, shard->work.items[i].track), WORK, &work, sizeof work);
    }
    for (size_t i = 0; i < shard->transfers.count; i++) {
        tsw_raw_transfer transfer = shard->transfers.items[i];
        const int32_t node = remote_node(p, transfer.work.track);
        transfer.work = renumbered(shard, transfer.work);
        if (node >= 0)
            put(p, node, TRANSFERS, &transfer, sizeof transfer);
    }
    for (size_t i = 0; sends_work && i < shard->waits.count; i++) {
        tsw_raw_wait wait = shard->waits.items[i];
        const int32_t node = remote_node(p, wait.track);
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

static tsw_status unpack_entry(tsw_shard *shard, entry_type type, const char **at) {
    if (type == WORK) {
        TAKE(&shard->work, *at);
    } else if (type == TRANSFERS) {
        TAKE(&shard->transfers, *at);
    } else if (type == WAITS) {
        TAKE(&shard->waits, *at);
    } else {
        tsw_raw_events *events = type == OWN_EVENTS ? &shard->own_events : &shard->foreign_events;
        sent_event event;
        memcpy(&event, *at, sizeof event);
        *at += sizeof event;
        TSW_TRY(TSW_PUSH(&events->kinds, (uint8_t)event.kind));
        return TSW_PUSH(&events->rows, event.row);
    }
    return TSW_OK;
}

static tsw_status unpack(const tsw_bytes *message, tsw_shards *shards) {
    for (const char *at = message->data; message->size && at < message->data + message->size;) {
        const entry_type type = (entry_type)*at++;
        if (type != START_OF_SHARD && shards->count) {
            TSW_TRY(unpack_entry(&shards->items[shards->count - 1], type, &at));
            continue;
        }
        tsw_shard received = {0};
        memcpy(&received.node, at, sizeof received.node);
        at += sizeof received.node;
        TSW_TRY(TSW_PUSH(shards, received));
    }
    return TSW_OK;
}

typedef struct {
    tsw_map numbers;
    TSW_VEC(int32_t) rows; /* the shard owns these, as its track_row */
} track_numbers;

static void track_numbers_release(track_numbers *known) {
    tsw_map_release(&known->numbers);
}

/* Turns a track of the trace into one of the received shard's own. */
static tsw_status number_track(tsw_shard *received, track_numbers *known, uint32_t *track,
                               bool wait) {
    int64_t number;
    TSW_TRY(tsw_map_number(&known->numbers, *track, &number));
    if ((size_t)number == received->tracks.count) {
        TSW_TRY(TSW_PUSH(&received->tracks, (tsw_track_key){0}));
        TSW_TRY(TSW_PUSH(&known->rows, (int32_t)*track));
        received->track_row = known->rows.items;
    }
    received->tracks.items[number].rows += !wait;
    received->tracks.items[number].waits += wait;
    *track = (uint32_t)number;
    return TSW_OK;
}

static tsw_status number_tracks(tsw_shard *received) {
    TSW_SCOPED(track_numbers) known = {0};
    for (size_t i = 0; i < received->work.count; i++)
        TSW_TRY(number_track(received, &known, &received->work.items[i].track, false));
    for (size_t i = 0; i < received->transfers.count; i++)
        TSW_TRY(number_track(received, &known, &received->transfers.items[i].work.track, false));
    for (size_t i = 0; i < received->waits.count; i++)
        TSW_TRY(number_track(received, &known, &received->waits.items[i].track, true));
    return TSW_OK;
}

tsw_status tsw_link_exchange(tsw_link *link) {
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
            TSW_TRY(number_tracks(&link->shards.items[s]));
    return TSW_OK;
}
