/* Loads a stored run, or a slice of it, into a model. */
#include "io/hdf5/check.h"
#include "io/hdf5/select.h"
#include "io/hdf5/store.h"

/* A file of release 1.0 has no attribute TSW_EMPTY_TABLES. These are the tables that it knew, and
 * so left out only when they were empty. Each name is between spaces. */
static const char *const first_release_tables[TSW_GROUP_COUNT] = {
    [TSW_GROUP_RESULTS] =
        " kinds kinds_by_node kinds_by_processor processors memories channels utilization"
        " critical_path critical_profile faults copy_matrix message_latency provenance"
        " peak_instances messages wait_states regions region_locations call_paths"
        " call_path_locations metrics io heap_processes heap_spread heap_snapshots heap_sites"
        " heap_functions heap_lines heap_growth outliers critical_queues comparison caveats causes"
        " changes checks utilization_curves ",
    [TSW_GROUP_TRACE] =
        " nodes tracks kinds spans launches waits transfers allocations operations events"
        " dependences otf2_properties otf2_definitions otf2_definition_words otf2_streams"
        " otf2_events otf2_event_words heap_inputs heap_samples heap_frames heap_entries ",
    [TSW_GROUP_RUN] = " facts labels inputs phases "};

static tsw_status append_text(void *bytes, size_t row, const char *text, size_t size) {
    (void)row;
    tsw_bytes_append(bytes, text, size);
    return tsw_bytes_status(bytes);
}

/* The tables that the group may lack because they are empty, each name between spaces. */
static tsw_status list_empty_tables(const tsw_stored *group, tsw_group which, tsw_bytes *names) {
    if (tsw_stored_has(group, TSW_EMPTY_TABLES)) {
        tsw_bytes_puts(names, " ");
        TSW_TRY(tsw_stored_labels(group, TSW_EMPTY_TABLES, append_text, names));
        tsw_bytes_puts(names, " ");
    } else {
        tsw_bytes_puts(names, first_release_tables[which]);
    }
    return tsw_bytes_status(names);
}

static bool is_listed(const char *names, const char *name) {
    for (const char *at = names; (at = strstr(at, name)); at++)
        if (at[-1] == ' ' && at[strlen(name)] == ' ')
            return true;
    return false;
}

typedef struct {
    tsw_job *job;
    bool is_slice;
    tsw_selector selector;
    tsw_dictionary dictionary;
    const char *wanted; /* as for tsw_store_read_tables; NULL for all */
} run_reader;

static void run_reader_release(run_reader *reader) {
    tsw_selector_release(&reader->selector);
    tsw_table_release(&reader->dictionary.table);
}

static tsw_status load_table(run_reader *reader, const tsw_stored *group, bool spelled,
                             const char *empty_tables, tsw_table *table) {
    TSW_SCOPED(tsw_stored_table) stored = {0};
    TSW_TRY(tsw_stored_table_open(&stored, group, table, spelled));
    if (!stored.group.id && !is_listed(empty_tables, table->info->name))
        table->unknown_columns = UINT64_MAX;
    if (stored.rows == 0)
        return TSW_OK;
    const tsw_row_set all = {0};
    tsw_load_options options = {reader->job->model->strings, spelled ? NULL : &reader->dictionary,
                                &all, &reader->selector.spans};
    if (reader->is_slice)
        TSW_TRY(tsw_select_rows(&reader->selector, &stored, &options.rows));
    return tsw_stored_table_load(&stored, &options);
}

/* Every link that a slice's results need is in its launches and waits already. */
static bool is_needless(const run_reader *reader, const tsw_table *table) {
    return reader->job->settings->results_only && table == &reader->job->model->trace.events.table;
}

static tsw_status load_group(run_reader *reader, const tsw_stored *root, tsw_group which) {
    tsw_model *model = reader->job->model;
    TSW_SCOPED(tsw_stored) group = {0};
    TSW_TRY(tsw_stored_member(root, tsw_group_names[which], true, &group));
    if (!group.id)
        return which == TSW_GROUP_RESULTS ? tsw_stored_refuse(&group, "is missing") : TSW_OK;
    TSW_SCOPED(tsw_bytes) empty = {0};
    TSW_TRY(list_empty_tables(&group, which, &empty));
    if (which == TSW_GROUP_TRACE) {
        model->has_trace = true;
        TSW_TRY(load_table(reader, &group, true, empty.data, &reader->dictionary.table));
    }
    tsw_table *table;
    for (size_t t = 0; (table = tsw_model_table(model, which, t)); t++)
        if (reader->wanted && !is_listed(reader->wanted, table->info->name))
            table->unknown_columns = UINT64_MAX;
        else if (!is_needless(reader, table))
            TSW_TRY(load_table(reader, &group, which != TSW_GROUP_TRACE, empty.data, table));
    return TSW_OK;
}

static tsw_status load_attributes(const tsw_stored *root, tsw_model *model) {
    int64_t complete, is_diff;
    TSW_TRY(tsw_stored_integer(root, "complete", TSW_TYPE_I64, &complete));
    TSW_TRY(tsw_stored_integer(root, "is_diff", TSW_TYPE_I64, &is_diff));
    TSW_TRY(tsw_stored_integer(root, "records", TSW_TYPE_I64, &model->records));
    TSW_TRY(tsw_stored_integer(root, "start_ns", TSW_TYPE_I64, &model->start_ns));
    TSW_TRY(tsw_stored_integer(root, "stop_ns", TSW_TYPE_I64, &model->stop_ns));
    TSW_SCOPED(tsw_bytes) name = {0};
    uint32_t format;
    TSW_TRY(tsw_stored_labels(root, "input_format", append_text, &name));
    TSW_TRY(tsw_stored_find_label(root, tsw_format_labels, name.data, name.size, &format));
    model->complete = complete != 0;
    model->is_diff = is_diff != 0;
    model->format = format;
    return TSW_OK;
}

static tsw_status read_run(tsw_job *job, const char *path, bool is_slice, const char *wanted) {
    TSW_SCOPED(tsw_stored_file) file = {0};
    TSW_SCOPED(tsw_stored) root = {0};
    TSW_SCOPED(run_reader) reader = {job, is_slice, {job}, TSW_EMPTY_TABLE(dictionary), wanted};
    TSW_TRY(tsw_stored_file_open(&file, path, &root));
    TSW_TRY(load_attributes(&root, job->model));
    job->model->has_trace = false;
    /* The trace comes first, since the critical path refers to its spans. */
    if (is_slice || (!job->settings->results_only && !wanted))
        TSW_TRY(load_group(&reader, &root, TSW_GROUP_TRACE));
    TSW_TRY(load_group(&reader, &root, TSW_GROUP_RESULTS));
    TSW_TRY(load_group(&reader, &root, TSW_GROUP_RUN));
    const tsw_status status = tsw_check_model(job->model);
    if (status == TSW_E_INPUT)
        return TSW_FAIL(status, "%s: %s; " TSW_DAMAGE_ADVICE, path, tsw_message());
    return status;
}

tsw_status tsw_store_read(tsw_job *job, const char *path) {
    return read_run(job, path, false, NULL);
}

tsw_status tsw_store_read_tables(tsw_job *job, const char *path, const char *wanted) {
    return read_run(job, path, false, wanted);
}

tsw_status tsw_store_read_slice(tsw_job *job, const char *path) {
    return read_run(job, path, true, NULL);
}
