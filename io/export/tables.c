/* Any table as CSV or JSON. */
#include "io/export/export.h"
#include "io/export/stream.h"
#include "io/hdf5/store.h"
#include "io/text/text.h"

#include <math.h>
#include <string.h>

/* A spreadsheet runs a cell that starts like a formula, even in quotes or after blanks; an
 * apostrophe makes it text. Some split at semicolons or tabs, so those need quotes too. */
static void put_csv_text(tsw_bytes *out, const char *text) {
    const char first = text[strspn(text, " \n")];
    const bool formula = first && strchr("=+-@\t\r", first);
    const bool quoted = formula || text[strcspn(text, ",;\"\t\r\n")];
    if (quoted)
        tsw_bytes_puts(out, formula ? "\"'" : "\"");
    for (const char *quote; (quote = strchr(text, '"')); text = quote + 1) {
        tsw_bytes_append(out, text, (size_t)(quote - text));
        tsw_bytes_puts(out, "\"\"");
    }
    tsw_bytes_puts(out, text);
    tsw_bytes_puts(out, quoted ? "\"" : "");
}

static void put_cell(const tsw_stream *stream, const tsw_table *table, size_t column, size_t row,
                     bool json) {
    tsw_bytes *out = stream->text;
    const tsw_type type = table->info->columns[column].type;
    if (tsw_column_unknown(table, column)) {
        tsw_bytes_puts(out, json ? "null" : "");
    } else if (type == TSW_TYPE_TEXT || type == TSW_TYPE_ENUM) {
        const char *text = tsw_table_text(table, stream->model->strings, column, row);
        (json ? tsw_put_json : put_csv_text)(out, text);
    } else if (type == TSW_TYPE_F64) {
        const double value = ((const double *)tsw_table_column(table, column))[row];
        if (json || isfinite(value))
            tsw_put_double(out, value);
    } else if (type == TSW_TYPE_U64) {
        /* Ids use all 64 bits, and most JSON readers would round them to 53. */
        tsw_bytes_append(out, "\"", json);
        tsw_put_unsigned(out, (uint64_t)tsw_table_integer(table, column, row));
        tsw_bytes_append(out, "\"", json);
    } else {
        tsw_put_signed(out, tsw_table_integer(table, column, row));
    }
}

static tsw_status produce_csv(const tsw_stream *stream, const void *context) {
    const tsw_table *table = context;
    const size_t columns = table->info->column_count;
    for (size_t c = 0; c < columns; c++)
        tsw_bytes_printf(stream->text, "%s%c", table->info->columns[c].name,
                         c + 1 < columns ? ',' : '\n');
    for (size_t row = 0; row < table->rows; row++) {
        for (size_t c = 0; c < columns; c++) {
            put_cell(stream, table, c, row, false);
            tsw_bytes_append(stream->text, c + 1 < columns ? "," : "\n", 1);
        }
        TSW_TRY(tsw_stream_drain_if_full(stream));
    }
    return TSW_OK;
}

static tsw_status put_rows_json(const tsw_stream *stream, const tsw_table *table) {
    tsw_bytes *out = stream->text;
    if (tsw_table_unknown(table)) {
        tsw_bytes_puts(out, "null");
        return tsw_bytes_status(out);
    }
    tsw_bytes_puts(out, "[");
    for (size_t row = 0; row < table->rows; row++) {
        tsw_bytes_puts(out, row ? ",\n" : "\n");
        for (size_t c = 0; c < table->info->column_count; c++) {
            tsw_bytes_puts(out, c ? ",\"" : "{\"");
            tsw_bytes_puts(out, table->info->columns[c].name);
            tsw_bytes_puts(out, "\":");
            put_cell(stream, table, c, row, true);
        }
        tsw_bytes_puts(out, "}");
        TSW_TRY(tsw_stream_drain_if_full(stream));
    }
    tsw_bytes_puts(out, "]");
    return tsw_bytes_status(out);
}

static tsw_status put_results_json(const tsw_stream *stream) {
    const tsw_model *model = stream->model;
    tsw_bytes_printf(stream->text,
                     "{\"format_version\":%d,\"input_format\":\"%s\",\"is_diff\":%d,"
                     "\"complete\":%d,\"records\":%lld,\"start_ns\":%lld,\"stop_ns\":%lld",
                     TSW_FORMAT_VERSION, tsw_format_labels[model->format], model->is_diff,
                     model->complete, (long long)model->records, (long long)model->start_ns,
                     (long long)model->stop_ns);
    const char *slice = tsw_model_fact_text(model, "slice");
    if (slice) {
        tsw_bytes_puts(stream->text, ",\"slice\":");
        tsw_put_json(stream->text, slice);
    }
    for (tsw_group group = 0; group < TSW_GROUP_COUNT; group++) {
        if (group == TSW_GROUP_TRACE)
            continue;
        tsw_bytes_printf(stream->text, ",\n\"%s\":{", tsw_group_names[group]);
        const tsw_table *table;
        for (size_t t = 0; (table = tsw_model_table(model, group, t)); t++) {
            tsw_bytes_printf(stream->text, "%s\n\"%s\":", t ? "," : "", table->info->name);
            TSW_TRY(put_rows_json(stream, table));
        }
        tsw_bytes_puts(stream->text, "}");
    }
    tsw_bytes_puts(stream->text, "}");
    return tsw_bytes_status(stream->text);
}

static tsw_status produce_json(const tsw_stream *stream, const void *table) {
    TSW_TRY(table ? put_rows_json(stream, table) : put_results_json(stream));
    tsw_bytes_puts(stream->text, "\n");
    return TSW_OK;
}

void tsw_put_table_json(tsw_bytes *out, const tsw_model *model, const tsw_table *table) {
    (void)put_rows_json(&(tsw_stream){model, out}, table); /* `out` remembers a failure */
}

tsw_status tsw_put_results_json(tsw_bytes *out, const tsw_model *model) {
    return put_results_json(&(tsw_stream){model, out});
}

static tsw_status no_such_table(const tsw_model *model, const char *name) {
    TSW_SCOPED(tsw_bytes) names = {0};
    for (tsw_group group = 0; group < TSW_GROUP_COUNT; group++) {
        const tsw_table *table;
        for (size_t t = 0; (table = tsw_model_table(model, group, t)); t++)
            if (table->rows > 0)
                tsw_bytes_printf(&names, "%s/%s, ", tsw_group_names[group], table->info->name);
    }
    tsw_bytes_puts(&names, "and the empty ones of docs/schema.md");
    TSW_TRY(tsw_bytes_status(&names));
    return TSW_FAIL(TSW_E_USAGE, "there is no table '%.80s'; this run has %s", name, names.data);
}

/* "trace/kinds" or "/trace/kinds"; a bare name is looked for in /results first. */
static tsw_status find_table(const tsw_model *model, const char *name, const tsw_table **table) {
    const char *path = name + (name[0] == '/');
    for (tsw_group group = 0; group < TSW_GROUP_COUNT; group++) {
        const size_t length = strlen(tsw_group_names[group]);
        const bool prefixed = !strncmp(path, tsw_group_names[group], length) && path[length] == '/';
        *table = tsw_model_find(model, group, prefixed ? path + length + 1 : path);
        if (!*table)
            continue;
        if (tsw_table_unknown(*table))
            return TSW_FAIL(TSW_E_INPUT,
                            "%s/%s is unknown, since an older release stored this run; analyse its "
                            "logs again",
                            tsw_group_names[group], (*table)->info->name);
        return group == TSW_GROUP_TRACE ? tsw_export_need_trace(model) : TSW_OK;
    }
    return no_such_table(model, name);
}

tsw_status tsw_export_csv(tsw_job *job, const char *path) {
    const tsw_model *model = job->model;
    const tsw_table *table = &model->results.kinds.table;
    if (model->is_diff)
        table = &model->results.causes.table;
    else if (model->format == TSW_FORMAT_MASSIF)
        table = &model->results.heap_snapshots.table;
    if (job->settings->table)
        TSW_TRY(find_table(model, job->settings->table, &table));
    return tsw_stream_to_file(job, path, produce_csv, table);
}

tsw_status tsw_export_json(tsw_job *job, const char *path) {
    const tsw_table *table = NULL;
    if (job->settings->table)
        TSW_TRY(find_table(job->model, job->settings->table, &table));
    return tsw_stream_to_file(job, path, produce_json, table);
}
