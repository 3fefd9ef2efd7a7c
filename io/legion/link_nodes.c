/* Which logs make the run, and which nodes are missing. */
#include "io/legion/link.h"

#include "io/file/reader.h"
#include "kernels/base/numbers.h"
#include "kernels/table/exchange.h"

TSW_DEFINE_TABLE(logs, TSW_LOGS, "logs", TSW_SHARED, "")

/* How far the wall clocks of two hosts may be apart: generous, since refusing a run is final. */
#define WALL_CLOCK_SLACK_NS (INT64_C(600) * 1000000000)

static tsw_status list_logs(const tsw_link *link, tsw_logs *logs) {
    tsw_strings *strings = link->job->model->strings;
    for (size_t i = 0; i < link->shards.count; i++) {
        const tsw_shard *shard = &link->shards.items[i];
        tsw_logs_row row = {.node = shard->node,
                            .node_count = shard->node_count,
                            .rank = link->job->comm->rank,
                            .host = shard->host,
                            .zero_ns = shard->zero_ns,
                            .first_ns = shard->first_ns,
                            .last_ns = shard->last_ns,
                            .records = shard->records,
                            .damaged = shard->damaged};
        TSW_TRY(tsw_intern_string(strings, shard->input->path, &row.path));
        TSW_TRY(tsw_intern_string(strings, shard->input->name, &row.name));
        TSW_TRY(tsw_logs_push(logs, row));
    }
    return tsw_table_allgather(&logs->table, strings, link->job->comm);
}

static tsw_status refuse(const tsw_link *link, const tsw_logs *logs, size_t a, size_t b,
                         const char *why) {
    const tsw_model *model = link->job->model;
    return TSW_FAIL(
        TSW_E_INPUT, "%s and %s are from different runs: %s; name the logs of one run only",
        tsw_model_text(model, logs->path[a]), tsw_model_text(model, logs->path[b]), why);
}

static tsw_status check_same_run(const tsw_link *link, const tsw_logs *logs, size_t a, size_t b) {
    if (logs->node_count[a] && logs->node_count[b] && logs->node_count[a] != logs->node_count[b])
        return refuse(link, logs, a, b, "they state different numbers of nodes");
    if (!logs->zero_ns[a] || !logs->zero_ns[b] || logs->damaged[a] || logs->damaged[b])
        return TSW_OK;
    /* The nodes of one run agree on their zero time to within the error of their wall clocks. */
    const int64_t apart =
        tsw_max(logs->zero_ns[a] - logs->zero_ns[b], logs->zero_ns[b] - logs->zero_ns[a]);
    const int64_t slack = logs->host[a] == logs->host[b] ? 0 : WALL_CLOCK_SLACK_NS;
    const int64_t length = logs->last_ns[logs->zero_ns[a] < logs->zero_ns[b] ? a : b];
    /* A log with next to no work in it says nothing of the run's length, so allow a second. */
    if (apart > tsw_max(length, 1000000000) + slack)
        return refuse(link, logs, a, b, "one began after the other had ended");
    return TSW_OK;
}

/* Sets the node of every log that is not to be used to -1. */
static tsw_status choose_logs(tsw_link *link, tsw_logs *logs) {
    TSW_SCOPED(tsw_map) log_of_node = {0};
    int64_t first = -1;
    for (size_t i = 0; i < logs->rows; i++) {
        if (logs->node[i] < 0)
            continue;
        const int64_t earlier = tsw_map_get(&log_of_node, (uint64_t)logs->node[i]);
        if (earlier < 0) {
            if (first < 0)
                first = (int64_t)i;
            TSW_TRY(check_same_run(link, logs, (size_t)first, i));
            TSW_TRY(tsw_map_set(&log_of_node, (uint64_t)logs->node[i], (int64_t)i));
            continue;
        }
        if (logs->records[earlier] != logs->records[i] ||
            logs->last_ns[earlier] != logs->last_ns[i] ||
            logs->zero_ns[earlier] != logs->zero_ns[i])
            return refuse(link, logs, (size_t)earlier, i,
                          "they are different logs of the same node");
        logs->node[i] = -1;
        if (logs->rank[i] != link->job->comm->rank)
            continue;
        link->job->model->records -= logs->records[i];
        TSW_TRY(tsw_job_fault(link->job, &tsw_duplicate_input,
                              tsw_model_text(link->job->model, logs->name[i]), 1, -1));
    }
    return TSW_OK;
}

static void drop_unused_shards(tsw_link *link, const tsw_logs *logs) {
    const size_t first =
        tsw_track_rows(logs->rank, logs->rows, (size_t)link->job->comm->rank).begin;
    size_t kept = 0;
    for (size_t i = 0; i < link->shards.count; i++) {
        if (logs->node[first + i] < 0)
            tsw_shard_release(&link->shards.items[i]);
        else
            link->shards.items[kept++] = link->shards.items[i];
    }
    link->shards.count = kept;
}

/* A node belongs to the rank that read its log, as far as the order allows. */
static void assign_ranks(tsw_link *link, const tsw_logs *logs) {
    for (size_t i = 0; i < logs->rows; i++) {
        if (logs->node[i] >= 0) {
            link->has_log[logs->node[i]] = true;
            link->rank_of_node[logs->node[i]] = logs->rank[i];
        }
    }
    for (size_t node = 1; link->job->comm->size > 1 && node < TSW_MAX_NODES; node++)
        link->rank_of_node[node] =
            (int32_t)tsw_max(link->rank_of_node[node], link->rank_of_node[node - 1]);
}

static tsw_status report_missing(const tsw_link *link, const tsw_logs *logs) {
    int64_t stated = 0, missing = 0;
    for (size_t i = 0; i < logs->rows; i++)
        stated = tsw_max(stated, tsw_max(logs->node_count[i], logs->node[i] + 1));
    /* Up to 22.03, every log describes the whole machine. */
    const tsw_name_rows *names = &link->names.table;
    for (size_t i = 0; i < names->rows && names->type[i] == TSW_NAME_PROCESSOR; i++)
        if (tsw_is_processor(names->a[i]))
            stated = tsw_max(stated, tsw_resource_node(names->a[i]) + 1);
    for (int64_t node = 0; node < stated; node++)
        missing += !link->has_log[node] && tsw_node_selected(link->job->settings, node);
    return tsw_legion_fault_report(link->job, TSW_FAULT_missing_node, "", missing);
}

tsw_status tsw_link_nodes(tsw_link *link) {
    tsw_model *model = link->job->model;
    link->offset_ns = tsw_alloc(TSW_MAX_NODES, sizeof *link->offset_ns);
    link->has_log = tsw_alloc(TSW_MAX_NODES, sizeof *link->has_log);
    link->rank_of_node = tsw_alloc(TSW_MAX_NODES, sizeof *link->rank_of_node);
    if (!link->offset_ns || !link->has_log || !link->rank_of_node)
        return TSW_E_MEMORY;
    TSW_LOCAL_TABLE(logs, logs);
    TSW_TRY(list_logs(link, &logs));
    TSW_TRY(choose_logs(link, &logs));
    drop_unused_shards(link, &logs);
    assign_ranks(link, &logs);
    if (link->job->comm->rank == 0)
        TSW_TRY(report_missing(link, &logs));
    TSW_TRY(tsw_link_clocks(link, &logs));
    for (size_t i = 0; i < logs.rows; i++) {
        if (logs.node[i] < 0)
            continue;
        const int64_t offset_ns = link->offset_ns[logs.node[i]] + logs.shift_ns[i];
        const int64_t last_ns = logs.last_ns[i] + offset_ns;
        model->stop_ns = tsw_max(model->stop_ns, last_ns);
        TSW_TRY(tsw_nodes_push(
            &model->trace.nodes,
            (tsw_nodes_row){logs.node[i], logs.host[i], !logs.damaged[i], last_ns, offset_ns}));
    }
    return tsw_table_sort(&model->trace.nodes.table, model->strings);
}
