/* Legion's own summaries: the copy matrix, message latency and the instances at each peak. */
#include "engine/analysis/time/provenance.h"
#include "engine/analysis/time/time.h"
#include "engine/link/legion/operation_set.h"
#include "engine/link/lines.h"
#include "kernels/base/memory.h"
#include "kernels/base/numbers.h"
#include "kernels/table/exchange.h"
#include "kernels/table/range_tables.h"

static tsw_text memory_kind(const tsw_tracks *tracks, const tsw_map *track_of, uint64_t id) {
    const int64_t track = tsw_map_get(track_of, id);
    return track < 0 ? 0 : tracks->kind[track];
}

/* Only rank 0 has channels. */
static tsw_status find_copy_matrix(tsw_model *model, const tsw_map *track_of) {
    const tsw_channels *channels = &model->results.channels;
    const tsw_tracks *tracks = &model->trace.tracks;
    tsw_copy_matrix *matrix = &model->results.copy_matrix;
    for (size_t i = 0; i < channels->rows; i++) {
        const tsw_channels_row channel = tsw_channels_get(channels, i);
        if (!channel.source || !channel.target || channel.count == 0)
            continue;
        const tsw_copy_matrix_row pair = {
            .source = channel.source,
            .target = channel.target,
            .source_node = channel.source_node,
            .target_node = channel.node,
            .source_kind = memory_kind(tracks, track_of, channel.source),
            .target_kind = memory_kind(tracks, track_of, channel.target),
            .remote = channel.source_node != channel.node,
            .count = channel.count,
            .bytes = channel.bytes,
            .time_ns = channel.total_ns};
        TSW_TRY(tsw_copy_matrix_push(matrix, pair));
    }
    TSW_TRY(tsw_table_reduce(&matrix->table, model->strings, NULL));
    for (size_t row = 0; row < matrix->rows; row++)
        if (matrix->time_ns[row] > 0)
            matrix->bandwidth[row] =
                (double)matrix->bytes[row] * 1e9 / (double)matrix->time_ns[row];
    return TSW_OK;
}

static tsw_status add_latency(tsw_message_latency *pairs, tsw_numbering *row_of, uint16_t source,
                              int32_t target, int64_t latency_ns) {
    uint32_t row;
    TSW_TRY(tsw_number(row_of, (uint64_t)target << 16 | source, &row));
    if (row == pairs->rows)
        TSW_TRY(tsw_message_latency_push(
            pairs, (tsw_message_latency_row){source, target, 0, 0, latency_ns, latency_ns}));
    pairs->count[row]++;
    pairs->total_ns[row] = tsw_add(pairs->total_ns[row], latency_ns);
    pairs->min_ns[row] = tsw_min(pairs->min_ns[row], latency_ns);
    pairs->max_ns[row] = tsw_max(pairs->max_ns[row], latency_ns);
    return TSW_OK;
}

/* Logs that do not name a message's sender leave its origin on the receiving node. */
static tsw_status find_latencies(const void *context, size_t begin, size_t end, void *pairs) {
    const tsw_trace *trace = context;
    const tsw_launches *launches = &trace->launches;
    TSW_SCOPED(tsw_numbering) row_of = {0};
    for (size_t span = begin; span < end; span++) {
        if (trace->kinds.category[trace->spans.kind[span]] != TSW_MESSAGE)
            continue;
        const int32_t node = trace->tracks.node[trace->spans.track[span]];
        if (launches->origin[span] != node)
            TSW_TRY(add_latency(pairs, &row_of, launches->origin[span], node,
                                launches->create_ns[span] - launches->spawn_ns[span]));
    }
    return TSW_OK;
}

static tsw_status find_messages(tsw_job *job) {
    const tsw_trace *trace = &job->model->trace;
    tsw_message_latency *pairs = &job->model->results.message_latency;
    TSW_TRY(tsw_table_fill_ranges(&pairs->table, trace->launches.rows, find_latencies, trace));
    TSW_TRY(tsw_table_collect(&pairs->table, job->model->strings, job->comm));
    for (size_t row = 0; row < pairs->rows; row++) {
        pairs->mean_ns[row] = (double)pairs->total_ns[row] / (double)pairs->count[row];
        const tsw_message_stats_row messages = {
            .source = pairs->source[row], .target = pairs->target[row], .count = pairs->count[row]};
        TSW_TRY(tsw_message_stats_push(&job->model->results.messages, messages));
    }
    return TSW_OK;
}

typedef struct {
    const tsw_trace *trace;
    const tsw_operation_set *wanted; /* NULL if other ranks may want any */
} task_search;

static tsw_status find_tasks(const void *context, size_t begin, size_t end, void *tasks) {
    const task_search *search = context;
    const tsw_trace *trace = search->trace;
    for (size_t span = begin; span < end; span++) {
        const int32_t kind = trace->spans.kind[span];
        if (trace->kinds.category[kind] != TSW_TASK)
            continue;
        const uint64_t op_id = trace->launches.op_id[span];
        if (!search->wanted || tsw_map_get(&search->wanted->row_of, op_id) >= 0)
            TSW_TRY(tsw_operations_push(
                tasks, (tsw_operations_row){.op_id = op_id, .name = trace->kinds.name[kind]}));
    }
    return TSW_OK;
}

/* An operation's row has no name unless it is an index launch: the name is its task's. */
static tsw_status name_tasks(tsw_job *job, tsw_operation_set *owners) {
    const task_search search = {&job->model->trace, job->comm->size == 1 ? owners : NULL};
    TSW_LOCAL_TABLE(operations, tasks);
    TSW_TRY(tsw_table_fill_ranges(&tasks.table, search.trace->launches.rows, find_tasks, &search));
    return tsw_operation_set_fill(owners, job, &tasks);
}

static tsw_status describe_owners(tsw_job *job, tsw_peak_instances *live) {
    TSW_SCOPED(tsw_operation_set) owners = TSW_EMPTY_OPERATION_SET;
    for (size_t row = 0; row < live->rows; row++)
        if (live->op_id[row])
            TSW_TRY(tsw_operation_set_add(&owners, live->op_id[row]));
    TSW_TRY(name_tasks(job, &owners));
    TSW_TRY(tsw_operation_set_fill(&owners, job, &job->model->trace.operations));
    for (size_t row = 0; row < live->rows; row++) {
        const tsw_operations_row owner = tsw_operation_set_get(&owners, live->op_id[row]);
        live->owner[row] = owner.name ? owner.name : owner.kind;
        TSW_TRY(tsw_provenance_text(job->model->strings, owner.provenance, &live->provenance[row]));
    }
    return TSW_OK;
}

static tsw_status find_peak_instances(tsw_job *job, const tsw_map *track_of) {
    tsw_model *model = job->model;
    const tsw_allocations *allocations = &model->trace.allocations;
    tsw_peak_instances *live = &model->results.peak_instances;
    TSW_LOCAL_TABLE(memories, memories);
    TSW_TRY(tsw_table_append(&memories.table, &model->results.memories.table));
    TSW_TRY(tsw_table_allgather(&memories.table, model->strings, job->comm));
    for (size_t memory = 0; memory < memories.rows; memory++) {
        const int64_t track = tsw_map_get(track_of, memories.id[memory]);
        const int64_t peak_ns = memories.peak_ns[memory];
        if (track < 0 || memories.peak_bytes[memory] == 0)
            continue;
        const tsw_rows rows = tsw_track_rows(allocations->track, allocations->rows, (size_t)track);
        for (size_t i = rows.begin; i < rows.end && allocations->ready_ns[i] <= peak_ns; i++) {
            if (allocations->destroy_ns[i] <= peak_ns)
                continue;
            const tsw_allocations_row held = tsw_allocations_get(allocations, i);
            TSW_TRY(tsw_peak_instances_push(
                live, (tsw_peak_instances_row){memories.id[memory], held.ready_ns, held.instance,
                                               memories.node[memory], held.destroy_ns, held.bytes,
                                               held.region, held.fields, held.op_id}));
        }
    }
    TSW_TRY(describe_owners(job, live));
    TSW_TRY(tsw_table_gather(&live->table, model->strings, job->comm));
    return tsw_table_sort(&live->table, model->strings);
}

tsw_status tsw_summarise_launches(tsw_job *job) {
    const tsw_trace *trace = &job->model->trace;
    int64_t rows = (int64_t)(trace->launches.rows + trace->allocations.rows);
    TSW_TRY(tsw_comm_reduce(job->comm, TSW_REDUCE_SUM, &rows, 1));
    if (rows == 0)
        return TSW_OK;
    TSW_SCOPED(tsw_map) track_of = {0};
    for (size_t track = 0; track < trace->tracks.rows; track++)
        if (trace->tracks.type[track] == TSW_MEMORY)
            TSW_TRY(tsw_map_set(&track_of, trace->tracks.id[track], (int64_t)track));
    TSW_TRY(find_copy_matrix(job->model, &track_of));
    TSW_TRY(find_messages(job));
    TSW_TRY(find_peak_instances(job, &track_of));
    return tsw_summarise_provenance(job);
}
