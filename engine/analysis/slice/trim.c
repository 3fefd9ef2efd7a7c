/* Cuts a trace down to a window of time and a set of nodes. Side tables take part by the names of
 * their columns: a row goes with its `span` or `track`, with its `node`, and when its `time_ns` is
 * outside the window. Any other reference to a dropped row becomes -1. */
#include "engine/analysis/slice/describe.h"
#include "engine/analysis/slice/operations.h"
#include "engine/analysis/slice/slice.h"
#include "io/model/event_id.h"
#include "io/text/text.h"
#include "kernels/base/memory.h"
#include "kernels/base/numbers.h"
#include "kernels/table/exchange.h"

#include <string.h>

typedef struct {
    tsw_job *job;
    int64_t start_ns, stop_ns; /* unbounded on a side that is not trimmed */
} trimmer;

static bool in_window(const trimmer *t, int64_t start_ns, int64_t stop_ns) {
    return start_ns < t->stop_ns && (stop_ns > t->start_ns || start_ns == t->start_ns);
}

static void clip(const trimmer *t, int64_t *times, size_t count) {
    for (size_t i = 0; i < count; i++)
        times[i] = tsw_clamp(times[i], t->start_ns, t->stop_ns);
}

/* The cells of the column with this name and type, or NULL. */
static void *column_named(const tsw_table *table, const char *name, tsw_type type) {
    const int column = tsw_table_find(table->info, name);
    if (column < 0 || table->info->columns[column].type != type)
        return NULL;
    return tsw_table_column(table, (size_t)column);
}

typedef struct {
    const tsw_table *table;
    const int64_t *new_row; /* counted over all ranks; -1 if dropped */
    size_t old_rows;
    int64_t first_row; /* of this rank */
} renumbering;

static tsw_status renumber_column(tsw_comm *comm, const renumbering *r, const tsw_table *table,
                                  size_t column) {
    const tsw_column_info *info = &table->info->columns[column];
    if (!info->target || strcmp(info->target, r->table->info->name) != 0)
        return TSW_OK;
    if (info->type == TSW_TYPE_LINK)
        return tsw_links_lookup(comm, tsw_table_column(table, column), table->rows, r->new_row,
                                r->old_rows);
    int32_t *rows = tsw_table_column(table, column);
    for (size_t i = 0; i < table->rows; i++)
        if (rows[i] >= 0)
            rows[i] = r->new_row[rows[i]] < 0 ? -1 : (int32_t)(r->new_row[rows[i]] - r->first_row);
    return TSW_OK;
}

static tsw_status renumber_references(tsw_job *job, const renumbering *r) {
    for (tsw_group group = TSW_GROUP_RESULTS; group <= TSW_GROUP_TRACE; group++) {
        const tsw_table *table;
        for (size_t i = 0; (table = tsw_model_table(job->model, group, i)); i++)
            for (size_t column = 0; column < table->info->column_count; column++)
                TSW_TRY(renumber_column(job->comm, r, table, column));
    }
    return TSW_OK;
}

/* Collective. Keeps the rows that are not marked, also in `twin`, which may be NULL or empty. */
static tsw_status drop_rows(tsw_job *job, tsw_table *table, tsw_table *twin, const bool *dropped) {
    TSW_OWNED uint32_t *kept = tsw_alloc(table->rows, sizeof *kept);
    TSW_OWNED int64_t *new_row = tsw_alloc(table->rows, sizeof *new_row);
    TSW_OWNED int64_t *starts = tsw_alloc((size_t)job->comm->size + 1, sizeof *starts);
    if (!kept || !new_row || !starts)
        return TSW_E_MEMORY;
    size_t count = 0;
    for (size_t i = 0; i < table->rows; i++)
        if (!dropped[i])
            kept[count++] = (uint32_t)i;
    int64_t any_dropped = count < table->rows;
    TSW_TRY(tsw_comm_reduce(job->comm, TSW_REDUCE_MAX, &any_dropped, 1));
    if (!any_dropped)
        return TSW_OK;
    if (table->info->scope == TSW_SPLIT)
        TSW_TRY(tsw_comm_offsets(job->comm, (int64_t)count, starts));

    const renumbering r = {table, new_row, table->rows, starts[job->comm->rank]};
    for (size_t i = 0, next = 0; i < table->rows; i++)
        new_row[i] = dropped[i] ? -1 : r.first_row + (int64_t)next++;
    if (twin && twin->rows > 0)
        TSW_TRY(tsw_table_take(twin, kept, count));
    TSW_TRY(tsw_table_take(table, kept, count));
    return renumber_references(job, &r);
}

static void mark_by_names(const trimmer *t, const tsw_table *table, bool *dropped) {
    const int32_t *span = column_named(table, "span", TSW_TYPE_ROW);
    const int32_t *track = column_named(table, "track", TSW_TYPE_ROW);
    const int32_t *node = column_named(table, "node", TSW_TYPE_I32);
    const int64_t *time_ns = column_named(table, "time_ns", TSW_TYPE_I64);
    for (size_t i = 0; i < table->rows; i++)
        dropped[i] = (span && span[i] < 0) || (track && track[i] < 0) ||
                     (node && !tsw_node_selected(t->job->settings, node[i])) ||
                     (time_ns && !in_window(t, time_ns[i], time_ns[i]));
}

static void mark_outside(const trimmer *t, const int64_t *start_ns, const int64_t *stop_ns,
                         size_t count, bool *dropped) {
    for (size_t i = 0; i < count; i++)
        dropped[i] |= !in_window(t, start_ns[i], stop_ns[i]);
}

/* An event belongs to the node that owns it, at the time that it was issued. */
static void mark_events(const trimmer *t, const tsw_events *events, bool *dropped) {
    mark_outside(t, events->performed_ns, events->performed_ns, events->rows, dropped);
    for (size_t i = 0; i < events->rows; i++)
        dropped[i] |= !tsw_node_selected(t->job->settings, tsw_event_node(events->event[i]));
}

/* A copy is on its target's channel, but in its issuer's log. Those of other nodes cannot be known
 * from the selected nodes' logs, so they are left out of a stored run too. */
static void mark_foreign_copies(const trimmer *t, const tsw_trace *trace, bool *dropped) {
    for (size_t i = 0; i < trace->launches.rows; i++)
        dropped[i] =
            dropped[i] || (trace->tracks.type[trace->spans.track[i]] == TSW_CHANNEL &&
                           !tsw_node_selected(t->job->settings, trace->launches.origin[i]));
}

static bool all_logs_whole(const tsw_nodes *nodes) {
    for (size_t i = 0; i < nodes->rows; i++)
        if (!nodes->complete[i])
            return false;
    return true;
}

static tsw_status trim_table(const trimmer *t, tsw_table *table) {
    tsw_trace *trace = &t->job->model->trace;
    const size_t rows = table->rows;
    TSW_OWNED bool *dropped = tsw_alloc(rows, sizeof *dropped);
    if (!dropped)
        return TSW_E_MEMORY;
    mark_by_names(t, table, dropped);
    if (table == &trace->waits.table)
        mark_outside(t, trace->waits.start_ns, trace->waits.stop_ns, rows, dropped);
    if (table == &trace->allocations.table)
        mark_outside(t, trace->allocations.ready_ns, trace->allocations.destroy_ns, rows, dropped);
    /* Of a cut run, operations without work are the evidence of what it left unfinished. */
    if (table == &trace->operations.table && all_logs_whole(&trace->nodes))
        TSW_TRY(tsw_mark_unused_operations(t->job, dropped));
    if (table == &trace->events.table)
        mark_events(t, &trace->events, dropped);
    if (table != &trace->spans.table)
        return drop_rows(t->job, table, NULL, dropped);

    mark_foreign_copies(t, trace, dropped);
    mark_outside(t, trace->spans.start_ns, trace->spans.stop_ns, rows, dropped);
    for (size_t i = 0; i < rows; i++)
        dropped[i] |= trace->spans.parent[i] >= 0 && dropped[trace->spans.parent[i]];
    return drop_rows(t->job, table, &trace->launches.table, dropped);
}

static void forget_lost_causes(uint8_t *cause_kind, const int64_t *cause, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (cause[i] < 0 && cause_kind[i] != TSW_LINK_NONE)
            cause_kind[i] = TSW_LINK_UNKNOWN;
}

/* Where a span's start is cut off, its launch moves with it. Otherwise the time that it had been
 * running would count as time in its queue. */
static void move_clipped_launches(const trimmer *t, tsw_trace *trace) {
    tsw_launches *launches = &trace->launches;
    for (size_t i = 0; i < launches->rows; i++) {
        if (trace->spans.start_ns[i] >= t->start_ns)
            continue;
        const int64_t cut_ns = t->start_ns - trace->spans.start_ns[i];
        launches->spawn_ns[i] += cut_ns;
        launches->create_ns[i] += cut_ns;
        launches->ready_ns[i] += cut_ns;
    }
}

static tsw_status trim_trace(const trimmer *t) {
    tsw_trace *trace = &t->job->model->trace;
    /* Tracks come before spans in the model, and both before the tables that hang on them. */
    tsw_table *table;
    for (size_t i = 0; (table = tsw_model_table(t->job->model, TSW_GROUP_TRACE, i)); i++)
        TSW_TRY(trim_table(t, table));
    move_clipped_launches(t, trace);
    clip(t, trace->spans.start_ns, trace->spans.rows);
    clip(t, trace->spans.stop_ns, trace->spans.rows);
    clip(t, trace->waits.start_ns, trace->waits.rows);
    clip(t, trace->waits.ready_ns, trace->waits.rows);
    clip(t, trace->waits.stop_ns, trace->waits.rows);
    clip(t, trace->allocations.create_ns, trace->allocations.rows);
    clip(t, trace->allocations.ready_ns, trace->allocations.rows);
    clip(t, trace->allocations.destroy_ns, trace->allocations.rows);
    forget_lost_causes(trace->launches.cause_kind, trace->launches.cause, trace->launches.rows);
    forget_lost_causes(trace->waits.cause_kind, trace->waits.cause, trace->waits.rows);
    return TSW_OK;
}

static tsw_status fill_path_until(tsw_critical_path *path, int64_t run_start_ns, int64_t ns) {
    const int64_t start_ns = path->rows ? path->stop_ns[path->rows - 1] : run_start_ns;
    if (start_ns >= ns)
        return TSW_OK;
    return tsw_critical_path_push(path, (tsw_critical_path_row){.start_ns = start_ns,
                                                                .stop_ns = ns,
                                                                .node = -1,
                                                                .category = TSW_NO_CATEGORY,
                                                                .cause = TSW_PATH_UNEXPLAINED,
                                                                .span = -1,
                                                                .role = TSW_ROLE_META});
}

/* The path still tiles the run: its time on nodes that are left out becomes unexplained. Those
 * segments may not even have been loaded, but for the last. */
static tsw_status trim_path(tsw_job *job) {
    const trimmer t = {job, job->model->start_ns, job->model->stop_ns};
    tsw_critical_path *path = &job->model->results.critical_path;
    TSW_LOCAL_TABLE(critical_path, kept);
    kept.table.unknown_columns = path->table.unknown_columns;
    for (size_t i = 0; i < path->rows; i++) {
        tsw_critical_path_row segment = tsw_critical_path_get(path, i);
        if (!in_window(&t, segment.start_ns, segment.stop_ns) ||
            (segment.node >= 0 && !tsw_node_selected(job->settings, segment.node)))
            continue;
        clip(&t, &segment.start_ns, 1);
        clip(&t, &segment.stop_ns, 1);
        TSW_TRY(fill_path_until(&kept, t.start_ns, segment.start_ns));
        TSW_TRY(tsw_critical_path_push(&kept, segment));
    }
    if (path->rows > 0)
        TSW_TRY(
            fill_path_until(&kept, t.start_ns, tsw_min(path->stop_ns[path->rows - 1], t.stop_ns)));
    tsw_table_swap(&path->table, &kept.table);
    return TSW_OK;
}

/* Makes the run as long as the nodes that are left, as if only their logs had been read. A log with
 * launches lasts from 0 until its last record; any other is as long as its spans. Spans beyond a
 * trim may not have been loaded, so they say nothing about that side. */
static tsw_status fit_window_to_nodes(tsw_job *job) {
    tsw_model *model = job->model;
    const tsw_trace *trace = &model->trace;
    enum { NEGATED_START, STOP, HAS_LAUNCHES };
    int64_t most[] = {-model->stop_ns, model->start_ns, trace->launches.rows > 0};
    for (size_t i = 0; i < trace->spans.rows; i++) {
        most[NEGATED_START] = tsw_max(most[NEGATED_START], -trace->spans.start_ns[i]);
        most[STOP] = tsw_max(most[STOP], trace->spans.stop_ns[i]);
    }
    for (size_t i = 0; i < trace->nodes.rows; i++)
        most[STOP] = tsw_max(most[STOP], trace->nodes.known_until_ns[i]);
    TSW_TRY(tsw_comm_reduce(job->comm, TSW_REDUCE_MAX, most, TSW_COUNT(most)));
    if (-most[NEGATED_START] >= most[STOP])
        return TSW_OK;
    if (!most[HAS_LAUNCHES] && !job->settings->has_start_trim)
        model->start_ns = tsw_max(model->start_ns, -most[NEGATED_START]);
    if (most[HAS_LAUNCHES] || !job->settings->has_stop_trim)
        model->stop_ns = tsw_min(model->stop_ns, most[STOP]);
    return TSW_OK;
}

static tsw_status narrow_window(const trimmer *t, tsw_model *model) {
    const int64_t start_ns = tsw_max(model->start_ns, t->start_ns);
    const int64_t stop_ns = tsw_min(model->stop_ns, t->stop_ns);
    if (start_ns >= stop_ns && (start_ns != model->start_ns || stop_ns != model->stop_ns))
        return TSW_FAIL(
            TSW_E_USAGE,
            "--start-trim and --stop-trim leave nothing of the run, which lasts from %s "
            "to %s; give times within it, with a unit (a bare number is microseconds)",
            tsw_show_time((double)model->start_ns).text,
            tsw_show_time((double)model->stop_ns).text);
    model->start_ns = start_ns;
    model->stop_ns = stop_ns;
    return TSW_OK;
}

bool tsw_trims(const tsw_settings *settings) {
    return settings->has_start_trim || settings->has_stop_trim || settings->node_range_count > 0;
}

tsw_status tsw_trim(tsw_job *job) {
    const tsw_settings *settings = job->settings;
    tsw_model *model = job->model;
    if (!tsw_trims(settings))
        return TSW_OK;
    const trimmer t = {job, settings->has_start_trim ? settings->start_trim_ns : INT64_MIN,
                       settings->has_stop_trim ? settings->stop_trim_ns : INT64_MAX};
    const size_t all_nodes = model->trace.nodes.rows;
    TSW_TRY(tsw_slice_describe(job));
    TSW_TRY(trim_table(&t, &model->trace.nodes.table));
    if (model->trace.nodes.rows == 0)
        return TSW_FAIL(TSW_E_USAGE, "--nodes selects none of the run's nodes; give a list such as "
                                     "0-3,7 that holds one of them");
    /* Heap profiles have clocks of their own, and their summary applies the trims. */
    if (model->trace.tracks.rows == 0)
        return TSW_OK;
    TSW_TRY(narrow_window(&t, model));
    TSW_TRY(trim_trace(&t));
    if (model->trace.nodes.rows < all_nodes)
        TSW_TRY(fit_window_to_nodes(job));
    return trim_path(job);
}
