/* Time and bytes by the source line that launched the work. */
#include "engine/analysis/time/provenance.h"

#include "engine/link/legion/operation_lines.h"
#include "kernels/base/memory.h"
#include "kernels/base/numbers.h"
#include "kernels/table/exchange.h"
#include "kernels/table/range_tables.h"

#include <stdlib.h>
#include <string.h>

static const char *skip_spaces(const char *at) {
    return at + strspn(at, " \t\r\n");
}

/* The value of \uXXXX, or -1. */
static long escaped_unit(const char *at) {
    char digits[5] = {0};
    if (at[0] != '\\' || at[1] != 'u' || strspn(at + 2, "0123456789abcdefABCDEF") < 4)
        return -1;
    memcpy(digits, at + 2, 4);
    return strtol(digits, NULL, 16);
}

static void put_utf8(tsw_bytes *out, long point) {
    static const unsigned char leads[] = {0x00, 0xc0, 0xe0, 0xf0};
    const int trailing = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);
    unsigned char bytes[4] = {(unsigned char)(leads[trailing] | point >> 6 * trailing)};
    for (int i = 1; i <= trailing; i++)
        bytes[i] = (unsigned char)(0x80 | (point >> 6 * (trailing - i) & 0x3f));
    tsw_bytes_append(out, bytes, (size_t)trailing + 1);
}

/* Appends the character that the escape at `at` stands for; returns what follows it, or NULL. */
static const char *put_escape(tsw_bytes *out, const char *at) {
    static const char written[] = "\"\\/bfnrt", meant[] = "\"\\/\b\f\n\r\t";
    const char *simple = at[1] ? strchr(written, at[1]) : NULL;
    if (simple) {
        tsw_bytes_append(out, &meant[simple - written], 1);
        return at + 2;
    }
    const long unit = escaped_unit(at);
    if (unit < 0)
        return NULL;
    const long low = unit >> 10 == 0xd800 >> 10 ? escaped_unit(at + 6) : 0;
    const bool pair = low >= 0xdc00 && low <= 0xdfff;
    put_utf8(out, pair ? 0x10000 + ((unit & 0x3ff) << 10 | (low & 0x3ff)) : unit);
    return at + (pair ? 12 : 6);
}

/* Appends the JSON string at `at`. False if there is none, or it is empty. */
static bool put_json_string(tsw_bytes *out, const char *at) {
    if (!at || *at++ != '"')
        return false;
    while (at && *at && *at != '"') {
        const size_t plain = strcspn(at, "\"\\");
        tsw_bytes_append(out, at, plain);
        at = at[plain] == '\\' ? put_escape(out, at + plain) : at + plain;
    }
    return at && *at == '"' && out->size > 0;
}

/* Where the value of a quoted key starts, or NULL. */
static const char *json_member(const char *json, const char *key) {
    const char *at = strstr(json, key);
    at = at ? skip_spaces(at + strlen(key)) : "";
    return *at == ':' ? skip_spaces(at + 1) : NULL;
}

static bool put_label(tsw_bytes *out, const char *json) {
    if (*json == '[' && put_json_string(out, skip_spaces(json + 1)))
        return true;
    out->size = 0;
    if ((*json != '[' && *json != '{') || !put_json_string(out, json_member(json, "\"file\"")))
        return false;
    const char *line = json_member(json, "\"line\"");
    line = line ? line + (*line == '"') : "";
    if (strspn(line, "0123456789") > 0) {
        tsw_bytes_puts(out, ":");
        tsw_bytes_append(out, line, strspn(line, "0123456789"));
    }
    return true;
}

tsw_status tsw_provenance_label(tsw_strings *strings, tsw_text logged, tsw_text *label) {
    TSW_SCOPED(tsw_bytes) text = {0};
    const bool found = put_label(&text, skip_spaces(tsw_string(strings, logged)));
    TSW_TRY(tsw_bytes_status(&text));
    *label = logged;
    return found ? tsw_intern(strings, text.data, text.size, label) : TSW_OK;
}

/* One range's costs, by provenance as logged. */
typedef struct {
    const tsw_trace *trace;
    const tsw_operation_lines *lines;
    tsw_provenance *table;
    tsw_numbering row_of;
} line_costs;

static void line_costs_release(line_costs *costs) {
    tsw_numbering_release(&costs->row_of);
}

static inline tsw_status find_row(line_costs *costs, uint64_t op_id, uint32_t *row) {
    const tsw_text logged = tsw_operation_line(costs->lines, op_id);
    TSW_TRY(tsw_number(&costs->row_of, logged, row));
    if (*row < costs->table->rows)
        return TSW_OK;
    return tsw_provenance_push(costs->table, (tsw_provenance_row){logged});
}

static void add_to(int64_t *sum, int64_t amount) {
    *sum = tsw_add(*sum, amount);
}

/* A call that a task makes belongs to the task's line; a mapper call, to that of its subject. */
static uint64_t charged_operation(const tsw_trace *trace, size_t span) {
    const uint8_t category = trace->kinds.category[trace->spans.kind[span]];
    const bool own = category != TSW_RUNTIME_CALL && category != TSW_APPLICATION_CALL;
    return trace->launches.op_id[own ? span : (size_t)tsw_span_root(&trace->spans, (int32_t)span)];
}

static tsw_status charge_span(line_costs *costs, size_t span) {
    const tsw_trace *trace = costs->trace;
    const uint8_t category = trace->kinds.category[trace->spans.kind[span]];
    if (category == TSW_PROF_TASK || trace->launches.flags[span] & TSW_FLAG_REPEAT)
        return TSW_OK;
    uint32_t row;
    TSW_TRY(find_row(costs, charged_operation(trace, span), &row));
    tsw_provenance *table = costs->table;
    int64_t *time_ns = table->runtime_ns;
    if (category == TSW_TASK || category == TSW_APPLICATION_CALL)
        time_ns = table->task_ns;
    else if (category == TSW_GPU_KERNEL)
        time_ns = table->gpu_ns;
    else if (category == TSW_COPY || category == TSW_FILL || category == TSW_PARTITION)
        time_ns = table->transfer_ns;
    add_to(&time_ns[row], trace->spans.running_ns[span]);
    table->tasks[row] += category == TSW_TASK;
    table->transfers[row] += time_ns == table->transfer_ns;
    return TSW_OK;
}

typedef struct {
    const tsw_trace *trace;
    tsw_operation_lines lines;
} charging;

static void charging_release(charging *work) {
    tsw_operation_lines_release(&work->lines);
}

/* Spans, transfers and allocations share the loop: each has the rows of the range that it has. */
static tsw_status charge_range(const void *context, size_t begin, size_t end, void *part) {
    const tsw_trace *trace = ((const charging *)context)->trace;
    TSW_SCOPED(line_costs) costs = {trace, &((const charging *)context)->lines, part};
    uint32_t row;
    for (size_t span = begin; span < end && span < trace->launches.rows; span++)
        TSW_TRY(charge_span(&costs, span));
    for (size_t i = begin; i < end && i < trace->transfers.rows && trace->launches.rows; i++) {
        TSW_TRY(find_row(&costs, trace->launches.op_id[trace->transfers.span[i]], &row));
        add_to(&costs.table->transfer_bytes[row], trace->transfers.bytes[i]);
    }
    for (size_t i = begin; i < end && i < trace->allocations.rows; i++) {
        TSW_TRY(find_row(&costs, trace->allocations.op_id[i], &row));
        add_to(&costs.table->allocated_bytes[row], trace->allocations.bytes[i]);
    }
    return TSW_OK;
}

tsw_status tsw_summarise_provenance(tsw_job *job) {
    const tsw_trace *trace = &job->model->trace;
    int64_t any = 0;
    for (size_t row = 0; row < trace->operations.rows; row++)
        any |= trace->operations.provenance[row];
    TSW_TRY(tsw_comm_reduce(job->comm, TSW_REDUCE_MAX, &any, 1));
    if (!any)
        return TSW_OK;

    TSW_SCOPED(charging) work = {trace};
    TSW_TRY(tsw_operation_lines_find(&work.lines, job));

    tsw_strings *strings = job->model->strings;
    tsw_provenance *costs = &job->model->results.provenance;
    const int64_t rows =
        tsw_max(tsw_max((int64_t)trace->launches.rows, (int64_t)trace->transfers.rows),
                (int64_t)trace->allocations.rows);
    TSW_TRY(tsw_table_fill_ranges(&costs->table, (size_t)rows, charge_range, &work));
    TSW_TRY(tsw_table_reduce(&costs->table, strings, NULL));
    for (size_t row = 0; row < costs->rows; row++)
        TSW_TRY(tsw_provenance_label(strings, costs->provenance[row], &costs->provenance[row]));
    return tsw_table_collect(&costs->table, strings, job->comm);
}
