/* Sorts the work of this rank's tracks, and writes it out as spans, launches, waits and transfers.
 * Only small references are sorted; each row then moves once, from its shard to its final place. */
#include "io/legion/link.h"

#include "io/legion/nest.h"
#include "kernels/base/numbers.h"
#include "kernels/base/parallel.h"
#include "kernels/base/sort.h"

enum { PREFETCH_ROWS = 16 }; /* about the time of one miss to memory */

/* A row of a shard's work, or of its transfers if the track is a channel. */
typedef struct {
    uint32_t shard, row;
} reference;

typedef struct {
    size_t first_reference, rows, first_wait, waits;
    size_t first_row, first_transfer;
    bool channel, has_transfers;
} track_plan;

typedef struct {
    tsw_link *link;
    tsw_trace *trace;
    track_plan *tracks;    /* by the trace's tracks */
    atomic_size_t *unused; /* by shard: its work that is still to be written */
    reference *references; /* by track, then as logged */
    int64_t *starts;       /* beside the references */
    uint32_t *order;       /* within each track */
    tsw_raw_wait *waits;
} assembly;

static void assembly_release(assembly *all) {
    void *arrays[] = {all->tracks, all->unused, all->references,
                      all->starts, all->order,  all->waits};
    for (size_t i = 0; i < TSW_COUNT(arrays); i++)
        tsw_free(arrays[i]);
}

/* Turns each shard's counts into the places where its rows and waits go. */
static tsw_status plan_tracks(assembly *all) {
    const tsw_link *link = all->link;
    size_t rows = 0, waits = 0;
    for (size_t s = 0; s < link->shards.count; s++) {
        const tsw_shard *shard = &link->shards.items[s];
        rows += shard->work.count + shard->transfers.count;
        waits += shard->waits.count;
        for (size_t t = 0; t < shard->tracks.count; t++) {
            if (!tsw_link_owns(link, shard->track_row[t]))
                continue;
            tsw_track_key *key = &shard->tracks.items[t];
            track_plan *track = &all->tracks[shard->track_row[t]];
            key->next_row = (uint32_t)track->rows;
            key->next_wait = (uint32_t)track->waits;
            track->rows += key->rows;
            track->waits += key->waits;
            all->unused[s] +=
                all->trace->tracks.type[shard->track_row[t]] == TSW_CHANNEL ? 0 : key->rows;
        }
    }
    if (rows > TSW_MAX_ROWS || waits > TSW_MAX_ROWS)
        return tsw_table_resize(&all->trace->spans.table, SIZE_MAX);
    rows = waits = 0;
    for (size_t t = link->own_tracks.begin; t < link->own_tracks.end; t++) {
        track_plan *track = &all->tracks[t];
        track->channel = all->trace->tracks.type[t] == TSW_CHANNEL;
        track->first_reference = rows;
        track->first_wait = waits;
        rows += track->rows;
        waits += track->waits;
    }
    all->references = tsw_realloc(NULL, rows, sizeof *all->references);
    all->starts = tsw_realloc(NULL, rows, sizeof *all->starts);
    all->order = tsw_realloc(NULL, rows, sizeof *all->order);
    all->waits = tsw_realloc(NULL, waits, sizeof *all->waits);
    if (!all->references || !all->starts || !all->order || !all->waits)
        return TSW_E_MEMORY;
    return tsw_table_resize(&all->trace->waits.table, waits);
}

static inline void refer_to(const assembly *all, const tsw_shard *shard, const tsw_work *work,
                            reference to, int64_t offset_ns) {
    const int32_t track = shard->track_row[work->track];
    if (!tsw_link_owns(all->link, track))
        return;
    const uint32_t place = shard->tracks.items[work->track].next_row++;
    const size_t at = all->tracks[track].first_reference + place;
    all->references[at] = to;
    all->starts[at] = work->start_ns + offset_ns;
    all->order[at] = place;
}

static inline void prefetch_work(const tsw_work *work) {
    __builtin_prefetch(work);
    __builtin_prefetch((const char *)(work + 1) - 1);
}

static tsw_status scatter_shard(void *context, size_t index) {
    const assembly *all = context;
    const tsw_shard *shard = &all->link->shards.items[index];
    const int64_t offset_ns = all->link->offset_ns[shard->node];
    for (uint32_t i = 0; i < shard->work.count; i++) {
        if (i + 2 * PREFETCH_ROWS < shard->work.count)
            prefetch_work(&shard->work.items[i + 2 * PREFETCH_ROWS]);
        refer_to(all, shard, &shard->work.items[i], (reference){(uint32_t)index, i}, offset_ns);
    }
    for (uint32_t i = 0; i < shard->transfers.count; i++)
        refer_to(all, shard, &shard->transfers.items[i].work, (reference){(uint32_t)index, i},
                 offset_ns);
    for (size_t i = 0; i < shard->waits.count; i++) {
        tsw_raw_wait wait = shard->waits.items[i];
        const int32_t track = shard->track_row[wait.track];
        if (!tsw_link_owns(all->link, track))
            continue;
        tsw_raw_wait_shift(&wait, offset_ns);
        all->waits[all->tracks[track].first_wait + shard->tracks.items[wait.track].next_wait++] =
            wait;
    }
    return TSW_OK;
}

typedef struct {
    const assembly *all;
    size_t number;
    track_plan *plan;
    const tsw_shard *shards;
    const reference *references;
    uint32_t *order;
} track_view;

static track_view view_of(const assembly *all, size_t index) {
    const size_t number = all->link->own_tracks.begin + index;
    track_plan *plan = &all->tracks[number];
    return (track_view){all,
                        number,
                        plan,
                        all->link->shards.items,
                        all->references + plan->first_reference,
                        all->order + plan->first_reference};
}

static inline const tsw_work *work_at(const track_view *track, uint32_t place) {
    const reference at = track->references[place];
    const tsw_shard *shard = &track->shards[at.shard];
    return track->plan->channel ? &shard->transfers.items[at.row].work : &shard->work.items[at.row];
}

static inline int32_t kind_at(const track_view *track, uint32_t place) {
    const int32_t *kind_row = track->shards[track->references[place].shard].kind_row;
    return kind_row ? kind_row[work_at(track, place)->kind] : (int32_t)work_at(track, place)->kind;
}

/* For rows that start together: tasks before calls, then longer first, then by content. */
static int compare_ties(const void *context, uint32_t a, uint32_t b) {
    const tsw_work *x = work_at(context, a), *y = work_at(context, b);
    const int orders[] = {TSW_ORDER(x->flags & TSW_FLAG_CALL, y->flags & TSW_FLAG_CALL),
                          TSW_ORDER(y->stop_ns - y->start_ns, x->stop_ns - x->start_ns),
                          TSW_ORDER(kind_at(context, a), kind_at(context, b)),
                          TSW_ORDER(x->op_id, y->op_id),
                          TSW_ORDER(x->fevent, y->fevent),
                          TSW_ORDER(x->create_ns, y->create_ns)};
    for (size_t i = 0; i < TSW_COUNT(orders); i++)
        if (orders[i])
            return orders[i];
    return 0;
}

/* Without an event to tell them apart, empty or concurrent work may really be alike. */
static bool repeats(const track_view *track, uint32_t earlier, uint32_t place) {
    const tsw_work *work = work_at(track, place);
    return (work->fevent || (!track->plan->channel && work->stop_ns > work->start_ns)) &&
           compare_ties(track, earlier, place) == 0;
}

static tsw_status sort_track(void *context, size_t index) {
    const track_view track = view_of(context, index);
    int64_t *starts = track.all->starts + track.plan->first_reference;
    const size_t count = track.plan->rows;
    TSW_TRY(tsw_sort_pairs(starts, track.order, count));
    size_t kept = 0;
    for (size_t begin = 0, end; begin < count; begin = end) {
        for (end = begin + 1; end < count && starts[end] == starts[begin];)
            end++;
        if (end - begin > 1)
            TSW_TRY(tsw_sort_order(track.order + begin, end - begin, compare_ties, &track));
        for (size_t i = begin; i < end; i++) {
            if (i > begin && repeats(&track, track.order[kept - 1], track.order[i]))
                track.all->unused[track.references[track.order[i]].shard] -= !track.plan->channel;
            else
                track.order[kept++] = track.order[i];
        }
    }
    track.plan->rows = kept;
    track.plan->has_transfers =
        kept && track.plan->channel &&
        ((const tsw_raw_transfer *)work_at(&track, 0))->place != TSW_ON_PARTITION;
    return tsw_legion_fault_report(track.all->link->job, TSW_FAULT_duplicate_record, "",
                                   (int64_t)(count - kept));
}

static void write_transfer(const track_view *track, size_t i, const tsw_raw_transfer *transfer) {
    const tsw_transfers *out = &track->all->trace->transfers;
    const size_t at = track->plan->first_transfer + i;
    out->span[at] = (int32_t)(track->plan->first_row + i);
    out->bytes[at] = transfer->bytes;
    out->fields[at] = transfer->fields;
    out->source_instance[at] = transfer->source_instance;
    out->target_instance[at] = transfer->target_instance;
}

/* A shard's work is freed with its last row, so that the trace grows into the room it leaves. */
static void mark_used(const track_view *track, uint32_t index, size_t rows) {
    tsw_shard *shard = &track->all->link->shards.items[index];
    if (!track->plan->channel && rows &&
        atomic_fetch_sub(&track->all->unused[index], rows) == rows) {
        tsw_free(shard->work.items);
        shard->work.items = NULL;
    }
}

static tsw_status write_range(void *context, size_t begin, size_t end) {
    const track_view track = *(const track_view *)context;
    const tsw_spans spans = track.all->trace->spans;
    const tsw_launches launches = track.all->trace->launches;
    const int64_t *offsets = track.all->link->offset_ns;
    uint32_t shard = 0;
    size_t used = 0;
    for (size_t i = begin, at = track.plan->first_row + begin; i < end; i++, at++, used++) {
        if (i + PREFETCH_ROWS < end)
            prefetch_work(work_at(&track, track.order[i + PREFETCH_ROWS]));
        const uint32_t place = track.order[i];
        if (track.references[place].shard != shard) {
            mark_used(&track, shard, used);
            shard = track.references[place].shard;
            used = 0;
        }
        const tsw_work *work = work_at(&track, place);
        const int32_t node = track.shards[shard].node, kind = kind_at(&track, place);
        const uint16_t origin = work->creator ? tsw_event_node(work->creator) : (uint16_t)node;
        const int64_t offset_ns = offsets[node];
        const bool outside = work->flags & TSW_FLAG_IMPLICIT &&
                             track.all->trace->kinds.name[kind] == track.all->link->outside_name;
        spans.track[at] = (int32_t)track.number;
        spans.kind[at] = kind;
        spans.start_ns[at] = work->start_ns + offset_ns;
        spans.stop_ns[at] = work->stop_ns + offset_ns;
        spans.parent[at] = -1;
        launches.op_id[at] = work->op_id;
        launches.spawn_ns[at] =
            work->spawn_ns + (work->spawn_ns == work->create_ns ? offset_ns : offsets[origin]);
        launches.create_ns[at] = work->create_ns + offset_ns;
        launches.ready_ns[at] = work->ready_ns + offset_ns;
        launches.origin[at] = origin;
        launches.flags[at] = (uint8_t)(work->flags | (outside ? TSW_FLAG_OUTSIDE : 0));
        launches.event[at] = work->fevent;
        launches.precondition[at] = work->critical;
        launches.creator[at] = (int64_t)work->creator;
        if (track.plan->has_transfers)
            write_transfer(&track, i, (const tsw_raw_transfer *)work);
    }
    mark_used(&track, shard, used);
    return TSW_OK;
}

static tsw_status write_track(void *context, size_t index) {
    track_view track = view_of(context, index);
    const track_plan *plan = track.plan;
    TSW_TRY(tsw_parallel_ranges(plan->rows, TSW_GRAIN, write_range, &track));
    if (plan->channel || plan->rows == 0)
        return TSW_OK;
    tsw_fault_counts faults = {0};
    TSW_TRY(tsw_nest_track(track.all->trace, &track.all->link->names,
                           (tsw_rows){plan->first_row, plan->first_row + plan->rows},
                           track.all->waits + plan->first_wait, plan->waits, plan->first_wait,
                           &faults));
    return tsw_fault_counts_report(track.all->link->job, &faults, "", false);
}

tsw_status tsw_link_spans(tsw_link *link) {
    tsw_trace *trace = &link->job->model->trace;
    TSW_SCOPED(assembly) all = {link, trace, tsw_alloc(trace->tracks.rows, sizeof(track_plan)),
                                tsw_alloc(link->shards.count, sizeof(atomic_size_t))};
    if (!all.tracks || !all.unused)
        return TSW_E_MEMORY;

    TSW_TRY(plan_tracks(&all));
    TSW_TRY(tsw_parallel_for(link->shards.count, scatter_shard, &all));
    const size_t tracks = link->own_tracks.end - link->own_tracks.begin;
    TSW_TRY(tsw_parallel_for(tracks, sort_track, &all));
    tsw_free(all.starts);
    all.starts = NULL;
    size_t rows = 0, transfers = 0;
    for (size_t t = link->own_tracks.begin; t < link->own_tracks.end; t++) {
        all.tracks[t].first_row = rows;
        all.tracks[t].first_transfer = transfers;
        rows += all.tracks[t].rows;
        transfers += all.tracks[t].has_transfers ? all.tracks[t].rows : 0;
    }
    TSW_TRY(tsw_table_resize(&trace->spans.table, rows));
    TSW_TRY(tsw_table_resize(&trace->launches.table, rows));
    TSW_TRY(tsw_table_resize(&trace->transfers.table, transfers));
    return tsw_parallel_for(tracks, write_track, &all);
}
