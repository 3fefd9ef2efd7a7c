/* Puts each copy, fill and partition of a log on its channels. */
#include "io/legion/loader.h"

#include "kernels/base/sort.h"

/* In 22.12 and 23.03 details are buffered apart from their copies. */
static tsw_status find_owners(tsw_loader *loader) {
    TSW_SCOPED(tsw_map) transfer_of_event = {0};
    bool indexed = false;
    for (size_t i = 0; i < loader->details.count; i++) {
        tsw_transfer_detail *detail = &loader->details.items[i];
        if (detail->transfer >= 0)
            continue;
        for (size_t m = 0; !indexed && m < loader->shard.transfers.count; m++)
            TSW_TRY(tsw_map_set(&transfer_of_event, loader->shard.transfers.items[m].work.fevent,
                                (int64_t)m));
        indexed = true;
        detail->transfer = tsw_map_get(&transfer_of_event, detail->fevent);
        if (detail->transfer < 0)
            tsw_loader_fault(loader, TSW_FAULT_orphan_detail);
    }
    return TSW_OK;
}

static int compare_channels(const void *context, uint32_t a, uint32_t b) {
    const tsw_transfer_detail *x = (const tsw_transfer_detail *)context + a,
                              *y = (const tsw_transfer_detail *)context + b;
    if (x->source != y->source)
        return TSW_ORDER(x->source, y->source);
    return TSW_ORDER(x->target, y->target);
}

/* Leaves in `rows` only the details that move data, each with the ends of its channel, and returns
 * the sort of channel. A gather has no one source, and a scatter no one target. */
static tsw_place find_channel_ends(tsw_transfer_detail *details, uint32_t *rows, size_t *count,
                                   tsw_place place) {
    bool gather = false, scatter = false;
    tsw_transfer_detail ends = {0};
    size_t kept = 0;
    for (size_t i = 0; i < *count; i++) {
        tsw_transfer_detail *detail = &details[rows[i]];
        if (detail->indirect) {
            gather |= detail->source != 0;
            scatter |= detail->target != 0;
        } else if (detail->fields || *count == 1) {
            rows[kept++] = rows[i];
        }
        /* Up to 22.09 only the copy itself names the memories; its details follow it. */
        if (detail->has_memories)
            ends = *detail;
        detail->source = ends.source;
        detail->target = ends.target;
    }
    for (size_t i = 0; i < kept; i++) {
        if (gather)
            details[rows[i]].source = 0;
        if (scatter)
            details[rows[i]].target = 0;
    }
    *count = kept;
    if (gather)
        return scatter ? TSW_ON_GATHER_SCATTER : TSW_ON_GATHER;
    return scatter ? TSW_ON_SCATTER : place;
}

static tsw_status place_on(tsw_loader *loader, tsw_raw_transfer *transfer, tsw_place place,
                           const tsw_transfer_detail *ends) {
    transfer->source_instance = ends->source_instance;
    transfer->target_instance = ends->target_instance;
    const uint64_t memory = ends->target ? ends->target : ends->source;
    if (!memory && (place == TSW_ON_COPY || place == TSW_ON_FILL))
        tsw_loader_fault(loader, TSW_FAULT_copy_without_channel);
    const tsw_track_key track = {ends->target, ends->source,
                                 memory ? tsw_resource_node(memory) : (uint16_t)loader->shard.node,
                                 (uint8_t)place};
    TSW_TRY(tsw_loader_track(loader, track, &transfer->work.track));
    loader->shard.tracks.items[transfer->work.track].rows++;
    return TSW_OK;
}

/* A gather or scatter is logged as every source instance, with every target instance, with every
 * source field, with every target field. So its fields are the records of its first source field.
 */
static int32_t count_indirect_fields(const tsw_transfer_detail *details, const uint32_t *rows,
                                     size_t count) {
    const tsw_transfer_detail *first = &details[rows[0]];
    int32_t fields = 0;
    for (size_t i = 0; i < count; i++) {
        const tsw_transfer_detail *detail = &details[rows[i]];
        fields += detail->source_field == first->source_field &&
                  detail->source_instance == first->source_instance &&
                  detail->target_instance == first->target_instance;
    }
    return fields;
}

/* The log gives one size for a whole copy; its channels share it by their numbers of fields. */
static tsw_status place_transfer(tsw_loader *loader, size_t index, uint32_t *rows, size_t count) {
    tsw_transfer_detail *details = loader->details.items;
    tsw_raw_transfer transfer = loader->shard.transfers.items[index];
    const tsw_place place = find_channel_ends(details, rows, &count, transfer.place);
    TSW_TRY(tsw_loader_kind(loader, (tsw_kind_key){place, transfer.partition_op, TSW_WORK_TRANSFER},
                            &transfer.work));

    if (count == 0) {
        TSW_TRY(place_on(loader, &transfer, place, &(tsw_transfer_detail){0}));
        loader->shard.transfers.items[index] = transfer;
    }
    if (count > 1)
        TSW_TRY(tsw_sort_order(rows, count, compare_channels, details));
    int64_t fields_left = 0, bytes_left = transfer.bytes;
    for (size_t i = 0; i < count; i++)
        fields_left += details[rows[i]].fields;
    for (size_t begin = 0, end; begin < count; begin = end) {
        int64_t fields = 0;
        for (end = begin; end < count && compare_channels(details, rows[begin], rows[end]) == 0;
             end++)
            fields += details[rows[end]].fields;
        transfer.fields = (int32_t)tsw_min(fields, INT32_MAX);
        if (place != transfer.place)
            transfer.fields = count_indirect_fields(details, rows + begin, end - begin);
        transfer.bytes = bytes_left;
        if (fields < fields_left)
            transfer.bytes = (int64_t)((tsw_wide)bytes_left * fields / fields_left);
        bytes_left -= transfer.bytes;
        fields_left -= fields;
        TSW_TRY(place_on(loader, &transfer, place, &details[rows[begin]]));
        if (begin == 0)
            loader->shard.transfers.items[index] = transfer;
        else
            TSW_TRY(TSW_PUSH(&loader->shard.transfers, transfer));
        transfer.work.flags = TSW_FLAG_REPEAT;
    }
    return TSW_OK;
}

tsw_status tsw_loader_join_transfers(tsw_loader *loader) {
    TSW_TRY(find_owners(loader));
    const size_t count = loader->details.count, transfers = loader->shard.transfers.count;
    TSW_OWNED int64_t *owners = tsw_alloc(count, sizeof *owners);
    TSW_OWNED uint32_t *rows = tsw_alloc(count, sizeof *rows);
    if (!owners || !rows)
        return TSW_E_MEMORY;
    for (size_t i = 0; i < count; i++) {
        owners[i] = loader->details.items[i].transfer;
        rows[i] = (uint32_t)i;
    }
    TSW_TRY(tsw_sort_pairs(owners, rows, count));
    for (size_t m = 0, begin = tsw_lower_bound(owners, count, 0), end; m < transfers;
         m++, begin = end) {
        for (end = begin; end < count && owners[end] == (int64_t)m;)
            end++;
        TSW_TRY(place_transfer(loader, m, rows + begin, end - begin));
    }
    return TSW_OK;
}
