/* Fills the side tables, from events as they are read or from those of a stored run. */
#include "io/otf2/otf2.h"
#include "kernels/base/numbers.h"

/* `row` is where the search for the node goes on, since the side tables are in order of node. */
static void add_offset(const tsw_nodes *nodes, size_t *row, int32_t node, int64_t *time_ns) {
    while (*row + 1 < nodes->rows && nodes->node[*row] < node)
        ++*row;
    *time_ns = tsw_add(*time_ns, nodes->offset_ns[*row]);
}

void tsw_otf2_shift_side_tables(tsw_trace *trace) {
    const tsw_sends *sends = &trace->sends;
    const tsw_metric_samples *samples = &trace->metric_samples;
    const tsw_io_operations *io = &trace->io_operations;
    for (size_t i = 0, row = 0; i < sends->rows; i++)
        add_offset(&trace->nodes, &row, trace->tracks.node[sends->track[i]], &sends->time_ns[i]);
    for (size_t i = 0, row = 0; i < samples->rows; i++)
        add_offset(&trace->nodes, &row, samples->node[i], &samples->time_ns[i]);
    for (size_t i = 0, row = 0; i < io->rows; i++)
        add_offset(&trace->nodes, &row, trace->tracks.node[io->track[i]], &io->time_ns[i]);
}

#ifdef TSW_HAVE_OTF2
#include "io/otf2/side_tables.h"

#include <math.h>
#include <otf2/otf2.h>
#include <string.h>

enum { HANDLE_FILE = 2, HANDLE_PARENT = 6 };

tsw_otf2_side_rows tsw_otf2_side_rows_empty(int32_t node, uint64_t location, int32_t track) {
    return (tsw_otf2_side_rows){node,
                                location,
                                track,
                                TSW_EMPTY_TABLE(sends),
                                TSW_EMPTY_TABLE(metric_samples),
                                TSW_EMPTY_TABLE(io_operations)};
}

void tsw_otf2_side_rows_release(tsw_otf2_side_rows *rows) {
    tsw_table_release(&rows->sends.table);
    tsw_table_release(&rows->samples.table);
    tsw_table_release(&rows->io.table);
    tsw_map_release(&rows->pending);
}

static int64_t as_bytes(uint64_t bytes) {
    return bytes <= INT64_MAX ? (int64_t)bytes : 0; /* a failed call returns -1 */
}

/* The fields are the receiver's rank, the communicator, the tag and the length. */
static tsw_status add_send(tsw_otf2_side_rows *rows, tsw_otf2_viewpoint *view,
                           const uint64_t *fields, int64_t ns) {
    int32_t target;
    TSW_TRY(tsw_otf2_peer(view, fields[1], fields[0], &target));
    if (target < 0)
        return TSW_OK;
    return tsw_sends_push(&rows->sends,
                          (tsw_sends_row){rows->track, target, ns, as_bytes(fields[3])});
}

static double value_of(uint64_t type, uint64_t bits) {
    if (type == OTF2_TYPE_INT64)
        return (double)(int64_t)bits;
    if (type != OTF2_TYPE_DOUBLE)
        return (double)bits;
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* The fields are the metric, the number of values, and then the type and the bits of each. */
static tsw_status add_samples(tsw_otf2_side_rows *rows, const tsw_otf2_layout *layout,
                              const uint64_t *fields, int64_t ns) {
    size_t count = 0;
    const int32_t *series = tsw_otf2_series_of(&layout->metrics, fields[0], &count);
    rows->undefined_metrics += !series;
    for (size_t i = 0; series && i < count && i < fields[1]; i++) {
        const double value = value_of(fields[2 + 2 * i], fields[3 + 2 * i]);
        if (series[i] >= 0 && isfinite(value))
            TSW_TRY(tsw_metric_samples_push(
                &rows->samples,
                (tsw_metric_samples_row){rows->node, rows->location, series[i], ns, value}));
    }
    return TSW_OK;
}

static tsw_text file_of(const tsw_otf2_catalog *catalog, uint64_t handle) {
    const uint64_t *fields = tsw_otf2_find(catalog, TSW_FIELD_IoHandle, handle);
    if (!fields)
        return 0;
    const tsw_text file = tsw_otf2_name(catalog, TSW_FIELD_IoFile, fields[HANDLE_FILE]);
    return file ? file : tsw_otf2_name(catalog, TSW_FIELD_IoHandle, handle);
}

/* Score-P logs an operation again for each library that it passes through, as MPI-IO does through
 * POSIX. The lower layer's handle is a child of the one that the program uses. */
static bool repeats_parent(const tsw_otf2_catalog *catalog, uint64_t handle) {
    const uint64_t *own = tsw_otf2_find(catalog, TSW_FIELD_IoHandle, handle);
    return own && own[HANDLE_PARENT] != handle &&
           tsw_otf2_find(catalog, TSW_FIELD_IoHandle, own[HANDLE_PARENT]) &&
           file_of(catalog, own[HANDLE_PARENT]) == file_of(catalog, handle);
}

static tsw_status add_io(tsw_otf2_side_rows *rows, tsw_text file, tsw_io_action action,
                         int64_t ns) {
    return tsw_io_operations_push(&rows->io,
                                  (tsw_io_operations_row){rows->track, file, action, ns});
}

static uint64_t request_key(uint64_t handle, uint64_t id) {
    return tsw_hash(&id, sizeof id, handle);
}

/* The fields are the handle, the mode, flags, the bytes asked for and the request's id. */
static tsw_status begin_io(tsw_otf2_side_rows *rows, tsw_text file, const uint64_t *fields,
                           int64_t ns) {
    static const tsw_io_action actions[] = {[OTF2_IO_OPERATION_MODE_READ] = TSW_IO_READ,
                                            [OTF2_IO_OPERATION_MODE_WRITE] = TSW_IO_WRITE,
                                            [OTF2_IO_OPERATION_MODE_FLUSH] = TSW_IO_FLUSH};
    if (fields[1] >= TSW_COUNT(actions))
        return TSW_OK;
    TSW_TRY(add_io(rows, file, actions[fields[1]], ns));
    rows->pending_count++;
    return tsw_map_set(&rows->pending, request_key(fields[0], fields[4]), (int64_t)rows->io.rows);
}

/* The fields are the handle, the bytes moved and the request's id. */
static tsw_status complete_io(tsw_otf2_side_rows *rows, const uint64_t *fields, int64_t ns) {
    const uint64_t key = request_key(fields[0], fields[2]);
    const int64_t row = tsw_map_get(&rows->pending, key) - 1;
    if (row < 0)
        return TSW_OK;
    rows->io.bytes[row] = as_bytes(fields[1]);
    rows->io.duration_ns[row] = ns - rows->io.time_ns[row];
    if (--rows->pending_count > 0)
        return tsw_map_set(&rows->pending, key, 0);
    tsw_map_release(&rows->pending); /* ids are seldom used again */
    return TSW_OK;
}

/* The first field of each of these events is the handle. */
static tsw_status add_handle_event(tsw_otf2_side_rows *rows, const tsw_otf2_catalog *catalog,
                                   const tsw_otf2_event *event, int64_t ns) {
    if (repeats_parent(catalog, event->fields[0]))
        return TSW_OK;
    const tsw_text file = file_of(catalog, event->fields[0]);
    switch (event->kind) {
    case TSW_ON_IoCreateHandle:
        return add_io(rows, file, TSW_IO_OPEN, ns);
    case TSW_ON_IoDestroyHandle:
        return add_io(rows, file, TSW_IO_CLOSE, ns);
    case TSW_ON_IoSeek:
        return add_io(rows, file, TSW_IO_SEEK, ns);
    default:
        return begin_io(rows, file, event->fields, ns);
    }
}

tsw_status tsw_otf2_side_rows_add(tsw_otf2_side_rows *rows, tsw_otf2_viewpoint *view,
                                  const tsw_otf2_event *event, int64_t ns) {
    const tsw_otf2_catalog *catalog = &view->layout->catalog;
    const uint64_t *fields = event->fields;
    if (rows->track < 0 && event->kind != TSW_ON_Metric)
        return TSW_OK;
    switch (event->kind) {
    case TSW_ON_MpiSend:
    case TSW_ON_MpiIsend:
        return add_send(rows, view, fields, ns);
    case TSW_ON_Metric:
        return add_samples(rows, view->layout, fields, ns);
    case TSW_ON_IoCreateHandle:
    case TSW_ON_IoDestroyHandle:
    case TSW_ON_IoSeek:
    case TSW_ON_IoOperationBegin:
        return add_handle_event(rows, catalog, event, ns);
    case TSW_ON_IoDeleteFile:
        return add_io(rows, tsw_otf2_name(catalog, TSW_FIELD_IoFile, fields[1]), TSW_IO_DELETE, ns);
    case TSW_ON_IoOperationComplete:
        return complete_io(rows, fields, ns);
    default:
        return TSW_OK;
    }
}

tsw_status tsw_otf2_side_rows_join(tsw_trace *trace, const tsw_otf2_layout *layout,
                                   tsw_otf2_side_rows *const *locations, size_t count) {
    TSW_OWNED tsw_table **parts = tsw_alloc(3 * count, sizeof(tsw_table *));
    if (!parts)
        return TSW_E_MEMORY;
    tsw_table **sends = parts, **samples = parts + count, **io = parts + 2 * count;
    for (size_t i = 0; i < count; i++) {
        sends[i] = &locations[i]->sends.table;
        samples[i] = &locations[i]->samples.table;
        io[i] = &locations[i]->io.table;
    }
    TSW_TRY(tsw_table_append(&trace->metric_series.table, &layout->metrics.series.table));
    TSW_TRY(tsw_table_concat(&trace->sends.table, sends, count));
    TSW_TRY(tsw_table_concat(&trace->metric_samples.table, samples, count));
    TSW_TRY(tsw_otf2_name_by_scope(&layout->metrics, trace));
    return tsw_table_concat(&trace->io_operations.table, io, count);
}

/* One row of otf2_streams. */
typedef struct {
    tsw_otf2_side_rows rows;
    tsw_otf2_viewpoint view;
    uint64_t origin, now;
} stream;

typedef struct {
    tsw_otf2_layout layout;
    tsw_otf2_cursor *cursors;
    TSW_VEC(stream) streams;
} stored_run;

static void stored_run_release(stored_run *run) {
    for (size_t i = 0; i < run->streams.count; i++) {
        tsw_otf2_side_rows_release(&run->streams.items[i].rows);
        tsw_otf2_viewpoint_release(&run->streams.items[i].view);
    }
    tsw_free(run->streams.items);
    tsw_free(run->cursors);
    tsw_otf2_layout_release(&run->layout);
}

static tsw_status add_stored_event(void *context, const tsw_otf2_event *event) {
    stream *s = context;
    if (event->timestamp > s->now)
        s->now = event->timestamp;
    const int64_t ns = tsw_otf2_ns(&s->view.layout->catalog, s->origin, s->now);
    return tsw_otf2_side_rows_add(&s->rows, &s->view, event, ns);
}

static tsw_status add_stream(void *context, size_t index) {
    const stored_run *run = context;
    stream *s = &run->streams.items[index];
    return tsw_otf2_replay(run->cursors[index], add_stored_event, s);
}

tsw_status tsw_otf2_restore_side_tables(tsw_job *job) {
    tsw_trace *trace = &job->model->trace;
    if (trace->otf2_definitions.rows == 0 || trace->nodes.rows == 0)
        return TSW_OK;
    TSW_SCOPED(stored_run) run = {0};
    TSW_SCOPED(tsw_map) tracks = {0};
    TSW_LOCAL_VEC(tsw_otf2_side_rows *, parts);
    TSW_TRY(tsw_otf2_layout_build(&run.layout, job->model));
    TSW_TRY(tsw_otf2_cursors(trace, &run.cursors));
    for (size_t track = 0; track < trace->tracks.rows; track++)
        TSW_TRY(tsw_map_set(&tracks, trace->tracks.id[track], (int64_t)track));
    for (size_t i = 0; i < trace->otf2_streams.rows; i++) {
        const tsw_otf2_streams_row row = tsw_otf2_streams_get(&trace->otf2_streams, i);
        const int32_t track = (int32_t)tsw_map_get(&tracks, row.location);
        TSW_TRY(TSW_PUSH(&run.streams,
                         (stream){tsw_otf2_side_rows_empty(row.process, row.location, track),
                                  {&run.layout, row.process},
                                  row.origin}));
    }
    TSW_TRY(tsw_parallel_for(run.streams.count, add_stream, &run));
    for (size_t i = 0; i < run.streams.count; i++)
        TSW_TRY(TSW_PUSH(&parts, &run.streams.items[i].rows));
    TSW_TRY(tsw_otf2_side_rows_join(trace, &run.layout, parts.items, parts.count));
    tsw_otf2_shift_side_tables(trace);
    return TSW_OK;
}

#else
/* No run gets this far: tsw_otf2_trim refuses it. */
tsw_status tsw_otf2_restore_side_tables(tsw_job *job) {
    (void)job;
    return TSW_OK;
}
#endif
