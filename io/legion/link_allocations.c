/* Instances, with the regions and fields that they hold. */
#include "io/legion/link.h"

#include "kernels/base/numbers.h"
#include "kernels/base/parallel.h"
#include "kernels/base/sort.h"
#include "kernels/table/exchange.h"

#include <inttypes.h>

enum { MAX_LISTED = 64 }; /* regions or fields named for one instance; it is a label */

// clang-format off
#define USES(C) C(U64, instance, KEY, "", "") C(I64, uses, SUM, "", "") C(U8, logged, MAX, "", "")
TSW_PRIVATE_TABLE(instance_uses, USES)
// clang-format on

static void put_part(tsw_bytes *list, const tsw_link *link, const tsw_instance_part *part) {
    const tsw_name_type type = part->is_field ? TSW_NAME_FIELD : TSW_NAME_REGION;
    tsw_text name = tsw_names_text(&link->names, type, part->a, part->b);
    if (!name && !part->is_field)
        name = tsw_names_text(&link->names, TSW_NAME_TREE, part->a, 0);
    if (list->size)
        tsw_bytes_puts(list, ", ");
    if (name)
        tsw_bytes_puts(list, tsw_model_text(link->job->model, name));
    else if (part->is_field)
        tsw_bytes_printf(list, "field %" PRIu64, part->b);
    else
        tsw_bytes_printf(list, "tree %" PRIu64, part->a);
}

/* `order` holds the instance's parts in the order logged. Regions of one tree are named once. */
static tsw_status list_parts(const tsw_link *link, const tsw_instance_part *parts,
                             const uint32_t *order, size_t count, bool fields, tsw_text *text) {
    TSW_SCOPED(tsw_bytes) list = {0};
    const tsw_instance_part *previous = NULL;
    size_t listed = 0;
    for (size_t i = 0; i < count && listed <= MAX_LISTED; i++) {
        const tsw_instance_part *part = &parts[order[i]];
        if (part->is_field != fields ||
            (previous && previous->a == part->a && (!fields || previous->b == part->b)))
            continue;
        if (listed++ < MAX_LISTED)
            put_part(&list, link, part);
        else
            tsw_bytes_puts(&list, ", ...");
        previous = part;
    }
    TSW_TRY(tsw_bytes_status(&list));
    return tsw_intern(link->job->model->strings, list.data, list.size, text);
}

typedef struct {
    const tsw_link *link;
    size_t *first_row; /* of each shard */
} filling;

static tsw_status fill_shard(void *context, size_t index) {
    const filling *work = context;
    const tsw_shard *shard = &work->link->shards.items[index];
    const tsw_model *model = work->link->job->model;
    const tsw_allocations *out = &model->trace.allocations;
    const size_t count = shard->instance_parts.count;
    TSW_OWNED int64_t *keys = tsw_alloc(count, sizeof *keys);
    TSW_OWNED uint32_t *order = tsw_alloc(count, sizeof *order);
    if (!keys || !order)
        return TSW_E_MEMORY;
    for (size_t i = 0; i < count; i++) {
        keys[i] = (int64_t)(shard->instance_parts.items[i].instance_key & INT64_MAX) - 1;
        order[i] = (uint32_t)i;
    }
    TSW_TRY(tsw_sort_pairs(keys, order, count));
    const int64_t offset_ns = work->link->offset_ns[shard->node];
    for (size_t i = 0, row = work->first_row[index]; i < shard->instances.count; i++) {
        const tsw_raw_instance *instance = &shard->instances.items[i];
        if (shard->track_row[instance->track] < 0)
            continue;
        out->track[row] = shard->track_row[instance->track];
        out->create_ns[row] = instance->create_ns + offset_ns;
        out->ready_ns[row] = instance->ready_ns + offset_ns;
        out->destroy_ns[row] = instance->destroy_ns + offset_ns;
        out->undestroyed[row] = !instance->destroyed;
        out->bytes[row] = instance->bytes;
        out->instance[row] = instance->instance;
        out->op_id[row] = instance->op_id;
        const int64_t key = (int64_t)(instance->key & INT64_MAX) - 1;
        const size_t begin = tsw_lower_bound(keys, count, key);
        const size_t parts = (size_t)tsw_min(
            (int64_t)(tsw_lower_bound(keys, count, key + 1) - begin), 16 * (int64_t)MAX_LISTED);
        TSW_TRY(list_parts(work->link, shard->instance_parts.items, order + begin, parts, false,
                           &out->region[row]));
        TSW_TRY(list_parts(work->link, shard->instance_parts.items, order + begin, parts, true,
                           &out->fields[row]));
        row++;
    }
    return TSW_OK;
}

static tsw_status note_use(tsw_instance_uses *uses, tsw_map *index, uint64_t instance,
                           bool logged) {
    int64_t at;
    TSW_TRY(tsw_map_number(index, instance, &at));
    if ((size_t)at == uses->rows)
        TSW_TRY(tsw_instance_uses_push(uses, (tsw_instance_uses_row){.instance = instance}));
    uses->uses[at] += !logged;
    uses->logged[at] |= logged;
    return TSW_OK;
}

/* Only instances known by their events (22.12 and later) can be told to be on a node not read. */
static bool should_have_record(const tsw_link *link, uint64_t instance) {
    if (tsw_is_event(instance))
        return link->has_log[tsw_event_node(instance)];
    return instance && link->job->settings->node_range_count == 0;
}

static tsw_status report_unknown_instances(const tsw_link *link) {
    tsw_job *job = link->job;
    TSW_LOCAL_TABLE(instance_uses, uses);
    TSW_SCOPED(tsw_map) index = {0};
    for (size_t s = 0; s < link->shards.count; s++) {
        const tsw_shard *shard = &link->shards.items[s];
        for (size_t i = 0; i < shard->instances.count; i++)
            TSW_TRY(note_use(&uses, &index, shard->instances.items[i].instance, true));
        for (size_t i = 0; i < shard->transfers.count; i++) {
            const tsw_raw_transfer *transfer = &shard->transfers.items[i];
            if (should_have_record(link, transfer->source_instance))
                TSW_TRY(note_use(&uses, &index, transfer->source_instance, false));
            if (should_have_record(link, transfer->target_instance))
                TSW_TRY(note_use(&uses, &index, transfer->target_instance, false));
        }
    }
    TSW_TRY(tsw_table_collect(&uses.table, job->model->strings, job->comm));
    int64_t unknown = 0;
    for (size_t i = 0; i < uses.rows; i++)
        unknown += uses.logged[i] ? 0 : uses.uses[i];
    return tsw_legion_fault_report(job, TSW_FAULT_unknown_instance, "", unknown);
}

tsw_status tsw_link_allocations(tsw_link *link) {
    tsw_model *model = link->job->model;
    tsw_allocations *allocations = &model->trace.allocations;
    TSW_OWNED size_t *first_row = tsw_alloc(link->shards.count, sizeof *first_row);
    if (!first_row)
        return TSW_E_MEMORY;
    size_t rows = 0;
    for (size_t s = 0; s < link->shards.count; s++) {
        const tsw_shard *shard = &link->shards.items[s];
        first_row[s] = rows;
        for (size_t i = 0; i < shard->instances.count; i++)
            rows += shard->track_row[shard->instances.items[i].track] >= 0;
    }
    TSW_TRY(tsw_table_resize(&allocations->table, rows));
    TSW_TRY(tsw_parallel_for(link->shards.count, fill_shard, &(filling){link, first_row}));
    TSW_OWNED int32_t *ranks = tsw_alloc(rows, sizeof *ranks);
    if (!ranks)
        return TSW_E_MEMORY;
    for (size_t i = 0; i < rows; i++)
        ranks[i] = link->rank_of_node[model->trace.tracks.node[allocations->track[i]]];
    TSW_TRY(tsw_table_route(&allocations->table, model->strings, link->job->comm, ranks));
    TSW_TRY(tsw_table_sort(&allocations->table, model->strings));
    return report_unknown_instances(link);
}
