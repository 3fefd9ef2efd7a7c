/* The kinds of work of the whole run, by name. */
#include "io/legion/link.h"

#include "kernels/base/parallel.h"
#include "kernels/table/exchange.h"

#include <inttypes.h>

/* In the order of Legion's DepPartOpKind. */
static const char *const partition_names[] = {"union",
                                              "unions",
                                              "union reduction",
                                              "intersection",
                                              "intersections",
                                              "intersection reduction",
                                              "difference",
                                              "differences",
                                              "equal partition",
                                              "partition by field",
                                              "partition by image",
                                              "partition by image range",
                                              "partition by preimage",
                                              "partition by preimage range",
                                              "create association",
                                              "partition by weights"};

static const struct {
    tsw_category category;
    tsw_role role;
    tsw_name_type names;
} work_types[] = {
    [TSW_WORK_TASK] = {TSW_TASK, TSW_ROLE_APPLICATION},
    [TSW_WORK_OLD_TASK] = {TSW_TASK, TSW_ROLE_APPLICATION},
    [TSW_WORK_IMPLICIT] = {TSW_TASK, TSW_ROLE_APPLICATION},
    [TSW_WORK_KERNEL] = {TSW_GPU_KERNEL, TSW_ROLE_APPLICATION},
    [TSW_WORK_EFFECT] = {TSW_GPU_KERNEL, TSW_ROLE_APPLICATION, TSW_NAME_PROVENANCE},
    [TSW_WORK_META] = {TSW_META_TASK, TSW_ROLE_META, TSW_NAME_META},
    [TSW_WORK_MESSAGE] = {TSW_MESSAGE, TSW_ROLE_META, TSW_NAME_META},
    [TSW_WORK_PROFILER] = {TSW_PROF_TASK, TSW_ROLE_META},
    [TSW_WORK_TRANSFER] = {TSW_COPY, TSW_ROLE_TRANSFER},
    [TSW_WORK_OLD_MESSAGE] = {TSW_MESSAGE, TSW_ROLE_META, TSW_NAME_MESSAGE},
    [TSW_WORK_MAPPER_CALL] = {TSW_MAPPER_CALL, TSW_ROLE_MAPPER, TSW_NAME_MAPPER_CALL},
    [TSW_WORK_RUNTIME_CALL] = {TSW_RUNTIME_CALL, TSW_ROLE_META, TSW_NAME_RUNTIME_CALL},
    [TSW_WORK_APPLICATION_CALL] = {TSW_APPLICATION_CALL, TSW_ROLE_APPLICATION, TSW_NAME_PROVENANCE},
};

typedef struct {
    const tsw_link *link;
    const tsw_kind_key *keys;
    uint64_t last_meta_kind; /* from 20.06 to 21.12, only this tells messages from meta tasks */
    uint8_t *unnamed;
} naming;

static void name_task(const tsw_link *link, tsw_kind_key *key, tsw_kinds_row *row) {
    const tsw_names *names = &link->names;
    if (key->type == TSW_WORK_OLD_TASK) {
        const int64_t variant = tsw_names_find(names, TSW_NAME_OLD_VARIANT, key->b, 0);
        if (variant < 0) {
            key->a = key->b;
            return;
        }
        key->a = (uint64_t)names->table.value[variant];
    }
    row->variant = tsw_names_text(names, TSW_NAME_VARIANT, key->a, key->b);
    row->name = tsw_names_task(names, key->a);
    if (key->type == TSW_WORK_IMPLICIT) {
        /* PRealm logs outside threads as a variant of its task 0, which does nothing. */
        if (row->variant == link->outside_name)
            row->name = row->variant;
        row->variant = 0;
    }
    if (!row->name)
        row->name = row->variant;
}

static const char *name_transfer(tsw_kind_key key, tsw_kinds_row *row) {
    if (key.a == TSW_ON_FILL)
        row->category = TSW_FILL;
    if (key.a == TSW_ON_PARTITION) {
        row->category = TSW_PARTITION;
        if (key.b < TSW_COUNT(partition_names))
            return partition_names[key.b];
    }
    return tsw_channel_kind((tsw_place)key.a);
}

static bool is_message(const naming *from, uint64_t meta_kind, int64_t name_row) {
    const int64_t logged = from->link->names.table.value[name_row];
    return logged > 0 || (logged < 0 && meta_kind > from->last_meta_kind);
}

static tsw_status name_kind(const naming *from, size_t index, tsw_kinds_row *row) {
    const tsw_names *names = &from->link->names;
    tsw_strings *strings = from->link->job->model->strings;
    tsw_kind_key key = from->keys[index];
    *row = (tsw_kinds_row){.category = work_types[key.type].category,
                           .role = work_types[key.type].role};
    if (key.type == TSW_WORK_PROFILER)
        return tsw_intern_string(strings, "ProfTask", &row->name);
    if (key.type == TSW_WORK_TRANSFER)
        return tsw_intern_string(strings, name_transfer(key, row), &row->name);
    if (key.type <= TSW_WORK_KERNEL) {
        name_task(from->link, &key, row);
    } else {
        const int64_t found = tsw_names_find(names, work_types[key.type].names, key.a, 0);
        if (found >= 0)
            row->name = names->table.text[found];
        if (found >= 0 && key.type == TSW_WORK_META && is_message(from, key.a, found))
            row->category = TSW_MESSAGE;
    }
    if (row->name)
        return TSW_OK;
    /* A provenance is optional. */
    from->unnamed[index] = work_types[key.type].names != TSW_NAME_PROVENANCE || key.a != 0;
    return tsw_intern_printf(strings, &row->name, "%s %" PRIu64, tsw_category_labels[row->category],
                             key.a);
}

static tsw_status name_range(void *context, size_t begin, size_t end) {
    const naming *from = context;
    const tsw_kinds *kinds = &from->link->job->model->trace.kinds;
    for (size_t i = begin; i < end; i++) {
        tsw_kinds_row row;
        TSW_TRY(name_kind(from, i, &row));
        kinds->category[i] = row.category;
        kinds->name[i] = row.name;
        kinds->variant[i] = row.variant;
        kinds->role[i] = row.role;
    }
    return TSW_OK;
}

typedef TSW_VEC(tsw_kind_key) key_list;
typedef TSW_VEC(uint32_t) place_list;

/* Puts each key in `keys` once, and in `places` where each of each shard's keys is among them. */
static tsw_status gather_keys(const tsw_link *link, key_list *keys, place_list *places) {
    TSW_SCOPED(tsw_map) seen = {0};
    for (size_t s = 0; s < link->shards.count; s++) {
        const tsw_shard *shard = &link->shards.items[s];
        for (size_t i = 0; i < shard->kinds.count; i++) {
            const tsw_kind_key key = shard->kinds.items[i];
            const uint64_t words[] = {key.a, key.b, key.type};
            int64_t at = (int64_t)i;
            if (link->shards.count > 1)
                TSW_TRY(tsw_map_number(&seen, tsw_hash(words, sizeof words, 0), &at));
            if ((size_t)at == keys->count)
                TSW_TRY(TSW_PUSH(keys, key));
            TSW_TRY(TSW_PUSH(places, (uint32_t)at));
        }
    }
    return TSW_OK;
}

tsw_status tsw_link_kinds(tsw_link *link) {
    tsw_model *model = link->job->model;
    TSW_OWNED key_list keys = {0};
    TSW_OWNED place_list places = {0};
    TSW_TRY(tsw_intern_string(model->strings, "External Thread", &link->outside_name));
    TSW_TRY(gather_keys(link, &keys, &places));
    TSW_OWNED int32_t *new_row = tsw_alloc(keys.count, sizeof *new_row);
    TSW_OWNED uint8_t *unnamed = tsw_alloc(keys.count, sizeof *unnamed);
    if (!new_row || !unnamed)
        return TSW_E_MEMORY;
    naming from = {link, keys.items,
                   tsw_names_meta_kind(&link->names, model->strings, "Retry Shutdown"), unnamed};
    TSW_TRY(tsw_table_resize(&model->trace.kinds.table, keys.count));
    TSW_TRY(tsw_parallel_ranges(keys.count, TSW_GRAIN / 8, name_range, &from));
    TSW_TRY(tsw_table_unify(&model->trace.kinds.table, model->strings, link->job->comm, new_row));
    if (model->trace.kinds.rows > TSW_MAX_KINDS)
        return TSW_FAIL(TSW_E_INPUT,
                        "the run has over %d kinds of work; select fewer nodes with --nodes",
                        TSW_MAX_KINDS);
    for (size_t s = 0, next = 0; s < link->shards.count; s++) {
        tsw_shard *shard = &link->shards.items[s];
        shard->kind_row = tsw_alloc(shard->kinds.count, sizeof *shard->kind_row);
        if (!shard->kind_row)
            return TSW_E_MEMORY;
        int64_t missing = 0;
        for (size_t i = 0; i < shard->kinds.count && next < places.count; i++, next++) {
            missing += unnamed[places.items[next]];
            shard->kind_row[i] = new_row[places.items[next]];
        }
        TSW_TRY(tsw_legion_fault_report(link->job, TSW_FAULT_missing_name, shard->input->name,
                                        missing));
    }
    return TSW_OK;
}
