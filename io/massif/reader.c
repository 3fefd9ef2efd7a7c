/* Reads this rank's share of the Massif files, and joins them into the heap tables. */
#include "io/massif/massif.h"

#include "io/massif/profile.h"
#include "kernels/base/numbers.h"
#include "kernels/base/parallel.h"
#include "kernels/base/sort.h"
#include "kernels/table/exchange.h"

#include <string.h>

/* Where a chunk goes in the model. */
typedef struct {
    tsw_chunk *chunk;
    int32_t input;
    size_t sample;
    size_t entry;
} placement;

typedef struct {
    tsw_job *job;
    const tsw_input *inputs;
    TSW_VEC(int32_t) nodes; /* the inputs that --nodes selects: the rows of heap_inputs */
    tsw_rows share;         /* this rank's part of them */
    tsw_profile *profiles;  /* one for each of the share */
    uint32_t *order;        /* of reading: the largest first */
    TSW_VEC(placement) placements;
    int32_t
        *frame_of_text; /* one more than the frame's row on this rank, before they are unified */
    int32_t *final_frame;
} loading;

static size_t share_count(const loading *l) {
    return l->share.end - l->share.begin;
}

static void loading_release(loading *l) {
    for (size_t i = 0; l->profiles && i < share_count(l); i++)
        tsw_profile_release(&l->profiles[i]);
    tsw_free(l->nodes.items);
    tsw_free(l->profiles);
    tsw_free(l->order);
    tsw_free(l->placements.items);
    tsw_free(l->frame_of_text);
    tsw_free(l->final_frame);
}

/* Cachegrind's files start with desc: and cmd: too, and notes may quote a snapshot, so it takes a
 * line of Massif's near the top and one that only Massif writes. */
static bool recognise(const char *head, size_t size) {
    enum { NEAR_THE_TOP = 8 };
    tsw_substring rest = tsw_profile_text(head, size);
    bool likely = false;
    for (size_t seen = 0; rest.size > 0 && (likely || seen < NEAR_THE_TOP);) {
        const tsw_substring line = tsw_chunk_line(&rest);
        seen += line.size > 0 && line.data[0] != '#';
        if (tsw_substring_starts(line, "time_unit:") || tsw_substring_starts(line, "desc: --") ||
            tsw_substring_is(line, "desc: (none)") ||
            (likely && tsw_substring_starts(line, "mem_heap_B=")))
            return true;
        likely |= tsw_substring_starts(line, "desc:") || tsw_substring_starts(line, "cmd:") ||
                  tsw_substring_starts(line, "snapshot=");
    }
    return false;
}

static tsw_status choose_share(loading *l, size_t count) {
    TSW_LOCAL_VEC(int64_t, sizes);
    for (size_t i = 0; i < count; i++) {
        if (!tsw_node_selected(l->job->settings, (int64_t)i))
            continue;
        TSW_TRY(TSW_PUSH(&l->nodes, (int32_t)i));
        TSW_TRY(TSW_PUSH(&sizes, l->inputs[i].bytes));
    }
    if (sizes.count == 0)
        return TSW_FAIL(TSW_E_USAGE,
                        "--nodes selects none of the Massif files; they are nodes 0 to %zu, in "
                        "the order of their names",
                        count - 1);
    l->share = tsw_share(l->job->comm, sizes.items, sizes.count);
    l->profiles = tsw_alloc(share_count(l), sizeof *l->profiles);
    l->order = tsw_alloc(share_count(l), sizeof *l->order);
    if (!l->profiles || !l->order)
        return TSW_E_MEMORY;
    int64_t *keys = sizes.items + l->share.begin;
    for (size_t i = 0; i < share_count(l); i++) {
        l->order[i] = (uint32_t)i;
        keys[i] = -keys[i];
    }
    return tsw_sort_pairs(keys, l->order, share_count(l));
}

static const tsw_input *input_of(const loading *l, size_t profile) {
    return &l->inputs[l->nodes.items[l->share.begin + profile]];
}

static tsw_status read_profile(void *context, size_t index) {
    const loading *l = context;
    const size_t profile = l->order[index];
    return tsw_profile_read(l->job, input_of(l, profile), &l->profiles[profile]);
}

static tsw_status require_a_snapshot(const loading *l) {
    int64_t snapshots = 0;
    for (size_t i = 0; i < share_count(l); i++)
        snapshots += l->profiles[i].snapshots;
    TSW_TRY(tsw_comm_reduce(l->job->comm, TSW_REDUCE_SUM, &snapshots, 1));
    tsw_status status = TSW_OK;
    if (snapshots == 0 && share_count(l) > 0)
        status = TSW_FAIL(TSW_E_INPUT, "%s: %s; no snapshot is whole, so copy or record it again",
                          input_of(l, 0)->path, l->profiles[0].problem);
    return tsw_comm_agree(l->job->comm, status);
}

/* The run has a length in nanoseconds only as far as its files count milliseconds. */
static int64_t length_ns(const tsw_model *model, const tsw_profile *profile) {
    if (strcmp(tsw_model_text(model, profile->header.time_unit), "ms") != 0)
        return 0;
    return tsw_min(tsw_narrow((tsw_wide)profile->latest_time * 1000000), TSW_TIME_LIMIT);
}

static tsw_status share_headers(const loading *l) {
    tsw_model *model = l->job->model;
    tsw_trace *trace = &model->trace;
    for (size_t i = 0; i < share_count(l); i++) {
        const tsw_profile *profile = &l->profiles[i];
        tsw_heap_inputs_row header = profile->header;
        header.node = l->nodes.items[l->share.begin + i];
        const int64_t stop_ns = length_ns(model, profile);
        model->stop_ns = tsw_max(model->stop_ns, stop_ns);
        TSW_TRY(tsw_heap_inputs_push(&trace->heap_inputs, header));
        TSW_TRY(tsw_nodes_push(&trace->nodes,
                               (tsw_nodes_row){.node = header.node,
                                               .name = header.input,
                                               .complete = profile->complete,
                                               .known_until_ns = profile->complete ? 0 : stop_ns}));
    }
    TSW_TRY(tsw_table_allgather(&trace->heap_inputs.table, model->strings, l->job->comm));
    TSW_TRY(tsw_table_allgather(&trace->nodes.table, model->strings, l->job->comm));
    return tsw_comm_reduce(l->job->comm, TSW_REDUCE_MAX, &model->stop_ns, 1);
}

static tsw_status place_chunks(loading *l) {
    size_t samples = 0;
    size_t entries = 0;
    for (size_t i = 0; i < share_count(l); i++) {
        for (size_t j = 0; j < l->profiles[i].chunks.count; j++) {
            tsw_chunk *chunk = &l->profiles[i].chunks.items[j];
            const placement place = {chunk, (int32_t)(l->share.begin + i), samples, entries};
            TSW_TRY(TSW_PUSH(&l->placements, place));
            samples += chunk->samples.rows;
            entries += chunk->entries.rows;
        }
    }
    tsw_trace *trace = &l->job->model->trace;
    TSW_TRY(tsw_table_resize(&trace->heap_entries.table, entries));
    return tsw_table_reserve(&trace->heap_samples.table, samples);
}

static tsw_status split_labels(void *context, size_t begin, size_t end) {
    const tsw_model *model = context;
    const tsw_heap_frames *frames = &model->trace.heap_frames;
    for (size_t i = begin; i < end; i++) {
        const char *text = tsw_model_text(model, frames->label[i]);
        const tsw_label label = tsw_label_split((tsw_substring){text, strlen(text)});
        frames->kind[i] = label.kind;
        frames->address[i] = label.address;
        frames->line[i] = (int32_t)tsw_max(label.line, 0);
        TSW_TRY(tsw_intern(model->strings, label.function.data, label.function.size,
                           &frames->function[i]));
        TSW_TRY(tsw_intern(model->strings, label.file.data, label.file.size, &frames->file[i]));
    }
    return TSW_OK;
}

/* Each distinct label is split once, however many trees and files repeat it. */
static tsw_status share_frames(loading *l) {
    tsw_model *model = l->job->model;
    tsw_heap_frames *frames = &model->trace.heap_frames;
    l->frame_of_text = tsw_alloc(tsw_strings_count(model->strings), sizeof *l->frame_of_text);
    if (!l->frame_of_text)
        return TSW_E_MEMORY;
    for (size_t i = 0; i < l->placements.count; i++) {
        const tsw_chunk *chunk = l->placements.items[i].chunk;
        for (size_t j = 0; j < chunk->labels.count; j++) {
            const tsw_text label = chunk->labels.items[j];
            if (l->frame_of_text[label] == 0) {
                TSW_TRY(tsw_heap_frames_push(frames, (tsw_heap_frames_row){.label = label}));
                l->frame_of_text[label] = (int32_t)frames->rows;
            }
        }
    }
    TSW_TRY(tsw_parallel_ranges(frames->rows, 1024, split_labels, model));
    l->final_frame = tsw_alloc(frames->rows, sizeof *l->final_frame);
    if (!l->final_frame)
        return TSW_E_MEMORY;
    return tsw_table_unify(&frames->table, model->strings, l->job->comm, l->final_frame);
}

static tsw_status copy_entries(void *context, size_t index) {
    const loading *l = context;
    const placement *place = &l->placements.items[index];
    const tsw_heap_entries *from = &place->chunk->entries;
    const tsw_heap_entries *to = &l->job->model->trace.heap_entries;
    const tsw_text *labels = place->chunk->labels.items;
    for (size_t i = 0, row = place->entry; i < from->rows; i++, row++) {
        to->sample[row] = (int32_t)place->sample + from->sample[i];
        to->depth[row] = from->depth[i];
        to->frame[row] = l->final_frame[l->frame_of_text[labels[from->frame[i]]] - 1];
        to->bytes[row] = from->bytes[i];
    }
    tsw_chunk_release(place->chunk);
    return TSW_OK;
}

static tsw_status copy_chunks(loading *l) {
    for (size_t i = 0; i < l->placements.count; i++) {
        const tsw_heap_samples *samples = &l->placements.items[i].chunk->samples;
        for (size_t j = 0; j < samples->rows; j++)
            samples->input[j] = l->placements.items[i].input;
        TSW_TRY(tsw_table_append(&l->job->model->trace.heap_samples.table, &samples->table));
    }
    return tsw_parallel_for(l->placements.count, copy_entries, l);
}

static tsw_status load(tsw_job *job, const tsw_input *inputs, size_t count) {
    TSW_SCOPED(loading) l = {.job = job, .inputs = inputs};
    TSW_TRY(choose_share(&l, count));
    int64_t bytes = 0;
    for (size_t i = 0; i < share_count(&l); i++)
        bytes += input_of(&l, i)->bytes;
    TSW_TRY(tsw_job_phase(job, "read", bytes));
    TSW_TRY(tsw_parallel_for(share_count(&l), read_profile, &l));
    TSW_TRY(require_a_snapshot(&l));
    TSW_TRY(tsw_job_phase(job, "link", 0));
    TSW_TRY(share_headers(&l));
    TSW_TRY(place_chunks(&l));
    TSW_TRY(share_frames(&l));
    return copy_chunks(&l);
}

const tsw_reader tsw_massif_reader = {TSW_FORMAT_MASSIF, recognise, load};
