#include "engine/link/lines.h"

#include "io/text/json.h"
#include "kernels/base/memory.h"
#include "kernels/table/exchange.h"
#include "kernels/table/range_tables.h"

#include <string.h>

/* A call path keeps this many of its innermost regions: deep recursion would otherwise make the
 * text, and the time to find it, grow with the square of the depth. */
enum { MAX_DEPTH = 32 };

#define PROVENANCES(C) C(TEXT, logged, KEY, "", "A provenance as logged")
TSW_PRIVATE_TABLE(provenances, PROVENANCES)

static bool put_file_and_line(tsw_bytes *out, const char *json, int item) {
    if (!tsw_put_json_member(out, json, item, "file") || out->size == 0)
        return false;
    const size_t file_size = out->size;
    tsw_bytes_puts(out, ":");
    if (!tsw_put_json_member(out, json, item, "line"))
        out->size = file_size;
    return true;
}

tsw_status tsw_provenance_text(tsw_strings *strings, tsw_text logged, tsw_text *text) {
    const char *json = tsw_string(strings, logged);
    TSW_SCOPED(tsw_bytes) out = {0};
    const bool found = (tsw_put_json_member(&out, json, 0, NULL) && out.size > 0) ||
                       put_file_and_line(&out, json, 1) ||
                       put_file_and_line(&out, json, TSW_JSON_TOP);
    TSW_TRY(tsw_bytes_status(&out));
    *text = logged;
    return found ? tsw_intern(strings, out.data, out.size, text) : TSW_OK;
}

static tsw_status add_distinct(const void *column, size_t begin, size_t end, void *distinct) {
    const tsw_text *logged = column;
    TSW_SCOPED(tsw_numbering) seen = {0};
    for (size_t i = begin; i < end; i++) {
        const size_t known = seen.map.count;
        uint32_t number;
        if (logged[i])
            TSW_TRY(tsw_number(&seen, logged[i], &number));
        if (seen.map.count > known)
            TSW_TRY(tsw_provenances_push(distinct, (tsw_provenances_row){logged[i]}));
    }
    return TSW_OK;
}

/* A line of the form /FOLDERS/NAME:LINE. */
typedef struct {
    const char *short_line; /* NAME:LINE; NULL for any other form */
    uint64_t name_hash, path_hash;
} file_line;

static file_line split_line(const char *line) {
    const char *slash = strrchr(line, '/'), *colon = strrchr(line, ':');
    if (line[0] != '/' || !colon || colon <= slash + 1)
        return (file_line){0};
    return (file_line){slash + 1, tsw_hash(slash, (size_t)(colon - slash), 0),
                       tsw_hash(line, (size_t)(colon - line), 0) >> 2};
}

/* Users know a file by its name, and its folder differs from one checkout to the next. */
static tsw_status shorten_lines(tsw_strings *strings, tsw_text *texts, size_t count) {
    const int64_t several = INT64_MAX; /* no path_hash is this large */
    TSW_SCOPED(tsw_map) path_of_name = {0};
    for (size_t i = 0; i < count; i++) {
        const file_line line = split_line(tsw_string(strings, texts[i]));
        int64_t path = tsw_map_get(&path_of_name, line.name_hash);
        if (path < 0)
            path = (int64_t)line.path_hash;
        else if (path != (int64_t)line.path_hash)
            path = several;
        TSW_TRY(tsw_map_set(&path_of_name, line.name_hash, path));
    }
    for (size_t i = 0; i < count; i++) {
        const file_line line = split_line(tsw_string(strings, texts[i]));
        if (line.short_line && tsw_map_get(&path_of_name, line.name_hash) != several)
            TSW_TRY(tsw_intern_string(strings, line.short_line, &texts[i]));
    }
    return TSW_OK;
}

static tsw_status find_source_lines(tsw_lines *lines, tsw_job *job) {
    const tsw_trace *trace = &job->model->trace;
    tsw_strings *strings = job->model->strings;
    TSW_LOCAL_TABLE(provenances, distinct);
    TSW_TRY(tsw_table_fill_ranges(&distinct.table, trace->operations.rows, add_distinct,
                                  trace->operations.provenance));
    TSW_TRY(tsw_table_fill_ranges(&distinct.table, trace->waits.rows, add_distinct,
                                  trace->waits.provenance));
    TSW_TRY(tsw_table_unify(&distinct.table, strings, job->comm, NULL));
    lines->has_source_lines = distinct.rows > 0;
    if (!lines->has_source_lines)
        return TSW_OK;
    TSW_OWNED tsw_text *texts = tsw_alloc(distinct.rows, sizeof *texts);
    if (!texts)
        return TSW_E_MEMORY;
    for (size_t i = 0; i < distinct.rows; i++)
        TSW_TRY(tsw_provenance_text(strings, distinct.logged[i], &texts[i]));
    TSW_TRY(shorten_lines(strings, texts, distinct.rows));
    const size_t text_count = tsw_strings_count(strings);
    lines->line_of_provenance = tsw_alloc(text_count, sizeof *lines->line_of_provenance);
    if (!lines->line_of_provenance)
        return TSW_E_MEMORY;
    lines->text_count = text_count;
    for (size_t i = 0; i < distinct.rows; i++)
        lines->line_of_provenance[distinct.logged[i]] = texts[i];
    return tsw_operation_lines_find(&lines->provenance, job);
}

tsw_status tsw_lines_open(tsw_lines *lines, tsw_job *job) {
    *lines = (tsw_lines){job->model, .has_call_paths = job->model->format == TSW_FORMAT_OTF2};
    return find_source_lines(lines, job);
}

void tsw_lines_release(tsw_lines *lines) {
    tsw_operation_lines_release(&lines->provenance);
    tsw_free(lines->line_of_provenance);
}

/* The kinds along a call path, innermost first. One more than are shown says that it goes on. */
typedef struct {
    int32_t kinds[MAX_DEPTH + 1];
    size_t depth;
} call_stack;

static tsw_status name_call_path(const tsw_model *model, const call_stack *stack, tsw_text *text) {
    TSW_SCOPED(tsw_bytes) out = {0};
    for (size_t i = stack->depth; i-- > 0;) {
        const char *name = tsw_model_text(model, model->trace.kinds.name[stack->kinds[i]]);
        tsw_bytes_puts(&out, i == MAX_DEPTH ? "..." : name);
        if (i > 0)
            tsw_bytes_puts(&out, "/");
    }
    TSW_TRY(tsw_bytes_status(&out));
    return tsw_intern(model->strings, out.data, out.size, text);
}

static tsw_status find_call_paths(const tsw_model *model, const int32_t *spans, size_t count,
                                  tsw_text *found) {
    const tsw_spans *all = &model->trace.spans;
    TSW_SCOPED(tsw_numbering) paths = {0};
    TSW_LOCAL_VEC(tsw_text, texts);
    for (size_t i = 0; i < count; i++) {
        call_stack stack;
        stack.depth = 0;
        for (int32_t span = spans[i]; span >= 0 && stack.depth <= MAX_DEPTH;
             span = all->parent[span])
            stack.kinds[stack.depth++] = all->kind[span];
        uint32_t path;
        TSW_TRY(
            tsw_number(&paths, tsw_hash(stack.kinds, stack.depth * sizeof *stack.kinds, 0), &path));
        if (path == texts.count) {
            TSW_TRY(TSW_PUSH(&texts, 0));
            TSW_TRY(name_call_path(model, &stack, &texts.items[path]));
        }
        found[i] = texts.items[path];
    }
    return TSW_OK;
}

tsw_status tsw_lines_of_spans(const tsw_lines *lines, const int32_t *spans, size_t count,
                              tsw_text *found) {
    const tsw_trace *trace = &lines->model->trace;
    if (lines->has_call_paths)
        return find_call_paths(lines->model, spans, count, found);
    for (size_t i = 0; i < count; i++) {
        found[i] = 0;
        if (lines->has_source_lines && trace->launches.rows)
            found[i] = tsw_line_of_operation(lines, tsw_span_operation(trace, (size_t)spans[i]));
    }
    return TSW_OK;
}
