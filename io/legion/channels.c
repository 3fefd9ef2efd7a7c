/* Puts each copy, fill and partition of a log on its channels. */
#include "io/legion/intake.h"

#include "kernels/base/sort.h"

/* In 22.12 and 23.03 details are buffered apart from their copies. */
static tsw_status find_owners(tsw_intake *intake) {
    TSW_SCOPED(tsw_map) move_of_event = {0};
    bool indexed = false;
    for (size_t i = 0; i < intake->details.count; i++) {
        tsw_move_detail *detail = &intake->details.items[i];
        if (detail->move >= 0)
            continue;
        for (size_t m = 0; !indexed && m < intake->shard.moves.count; m++)
            TSW_TRY(
                tsw_map_set(&move_of_event, intake->shard.moves.items[m].work.fevent, (int64_t)m));
        indexed = true;
        detail->move = tsw_map_get(&move_of_event, detail->fevent);
        if (detail->move < 0)
            tsw_intake_fault(intake, TSW_FAULT_orphan_detail);
    }
    return TSW_OK;
}

static int compare_channels(const void *context, uint32_t a, uint32_t b) {
    const tsw_move_detail *x = (const tsw_move_detail *)context + a,
                          *y = (const tsw_move_detail *)context + b;
    return x->source != y->source ? TSW_ORDER(x->source, y->source)
                                  : TSW_ORDER(x->target, y->target);
}

/* Leaves in `rows` only the details that move data, each with the ends of its channel, and returns
 * the sort of channel. A gather has no one source, and a scatter no one target. */
static tsw_place settle_ends(tsw_move_detail *details, uint32_t *rows, size_t *count,
                             tsw_place place) {
    bool gather = false, scatter = false;
    tsw_move_detail ends = {0};
    size_t kept = 0;
    for (size_t i = 0; i < *count; i++) {
        tsw_move_detail *detail = &details[rows[i]];
        if (detail->indirect) {
            gather |= detail->source != 0;
            scatter |= detail->target != 0;
        } else if (detail->fields || *count == 1) {
            rows[kept++] = rows[i];
        }
        if (detail->has_memories)
            ends = *detail;
        detail->source = ends.source;
        detail->target = ends.target;
    }
    for (size_t i = 0; i < kept; i++) {
        details[rows[i]].source = gather ? 0 : details[rows[i]].source;
        details[rows[i]].target = scatter ? 0 : details[rows[i]].target;
    }
    *count = kept;
    return gather && scatter ? TSW_ON_GATHER_SCATTER
           : gather          ? TSW_ON_GATHER
           : scatter         ? TSW_ON_SCATTER
                             : place;
}

static tsw_status place_on(tsw_intake *intake, tsw_move *move, tsw_place place,
                           const tsw_move_detail *ends) {
    move->source_instance = ends->source_instance;
    move->target_instance = ends->target_instance;
    const uint64_t memory = ends->target ? ends->target : ends->source;
    if (!memory && (place == TSW_ON_COPY || place == TSW_ON_FILL))
        tsw_intake_fault(intake, TSW_FAULT_copy_without_channel);
    const tsw_track_key track = {ends->target, ends->source,
                                 memory ? tsw_resource_node(memory) : (uint16_t)intake->shard.node,
                                 (uint8_t)place};
    TSW_TRY(tsw_intake_track(intake, track, &move->work.track));
    intake->shard.tracks.items[move->work.track].rows++;
    return TSW_OK;
}

/* The log gives one size for a whole copy; its channels share it by their numbers of fields. */
static tsw_status place_move(tsw_intake *intake, size_t index, uint32_t *rows, size_t count) {
    tsw_move_detail *details = intake->details.items;
    tsw_move move = intake->shard.moves.items[index];
    const tsw_place place = settle_ends(details, rows, &count, (tsw_place)move.work.track);
    TSW_TRY(tsw_intake_kind(intake, (tsw_kind_key){place, (uint64_t)move.fields, TSW_WORK_TRANSFER},
                            &move.work));
    move.fields = 0;
    if (count == 0) {
        TSW_TRY(place_on(intake, &move, place, &(tsw_move_detail){0}));
        intake->shard.moves.items[index] = move;
    }
    if (count > 1)
        TSW_TRY(tsw_sort_order(rows, count, compare_channels, details));
    int64_t fields_left = 0, bytes_left = move.bytes;
    for (size_t i = 0; i < count; i++)
        fields_left += details[rows[i]].fields;
    for (size_t begin = 0, end; begin < count; begin = end) {
        int64_t fields = 0;
        for (end = begin; end < count && compare_channels(details, rows[begin], rows[end]) == 0;
             end++)
            fields += details[rows[end]].fields;
        move.fields = (int32_t)tsw_min(fields, INT32_MAX);
        move.bytes = fields == fields_left ? bytes_left
                                           : (int64_t)((tsw_wide)bytes_left * fields / fields_left);
        bytes_left -= move.bytes;
        fields_left -= fields;
        TSW_TRY(place_on(intake, &move, place, &details[rows[begin]]));
        if (begin == 0)
            intake->shard.moves.items[index] = move;
        else
            TSW_TRY(TSW_PUSH(&intake->shard.moves, move));
        move.work.flags = TSW_FLAG_REPEAT;
    }
    return TSW_OK;
}

tsw_status tsw_intake_join_moves(tsw_intake *intake) {
    TSW_TRY(find_owners(intake));
    const size_t count = intake->details.count, moves = intake->shard.moves.count;
    TSW_OWNED int64_t *owners = tsw_alloc(count, sizeof *owners);
    TSW_OWNED uint32_t *rows = tsw_alloc(count, sizeof *rows);
    if (!owners || !rows)
        return TSW_E_MEMORY;
    for (size_t i = 0; i < count; i++) {
        owners[i] = intake->details.items[i].move;
        rows[i] = (uint32_t)i;
    }
    TSW_TRY(tsw_sort_pairs(owners, rows, count));
    for (size_t m = 0, begin = tsw_lower_bound(owners, count, 0), end; m < moves;
         m++, begin = end) {
        for (end = begin; end < count && owners[end] == (int64_t)m;)
            end++;
        TSW_TRY(place_move(intake, m, rows + begin, end - begin));
    }
    return TSW_OK;
}
