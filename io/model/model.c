/* The descriptors of all tables, and access to a model's tables by group and name. */
#include "io/model/model.h"

#include "kernels/base/bytes.h"
#include "kernels/base/memory.h"
#include "kernels/base/numbers.h"
#include "kernels/base/sort.h"

#include <string.h>

// clang-format off
#define AS_DEFINITION(name, id, COLUMNS, scope, description)                                   \
    TSW_DEFINE_TABLE(id, COLUMNS, #name, scope, description)
#define IN_RESULTS(name, id, ...) {offsetof(tsw_model, results.name), tsw_##id##_info},
#define IN_TRACE(name, id, ...) {offsetof(tsw_model, trace.name), tsw_##id##_info},
#define IN_RUN(name, id, ...) {offsetof(tsw_model, run.name), tsw_##id##_info},

TSW_ENUMS(TSW_DEFINE_ENUM)
TSW_RESULT_TABLES(AS_DEFINITION)
TSW_TRACE_TABLES(AS_DEFINITION)
TSW_RUN_TABLES(AS_DEFINITION)

typedef struct {
    size_t offset;
    const tsw_table_info *(*info)(void);
} place;

static const place in_results[] = {TSW_RESULT_TABLES(IN_RESULTS)};
static const place in_trace[] = {TSW_TRACE_TABLES(IN_TRACE)};
static const place in_run[] = {TSW_RUN_TABLES(IN_RUN)};
// clang-format on

static const struct {
    const place *places;
    size_t count;
} groups[TSW_GROUP_COUNT] = {{in_results, TSW_COUNT(in_results)},
                             {in_trace, TSW_COUNT(in_trace)},
                             {in_run, TSW_COUNT(in_run)}};

const char *const tsw_group_names[TSW_GROUP_COUNT] = {"results", "trace", "run"};

tsw_table *tsw_model_table(const tsw_model *model, tsw_group group, size_t index) {
    return index < groups[group].count
               ? (tsw_table *)((char *)model + groups[group].places[index].offset)
               : NULL;
}

tsw_table *tsw_model_find(const tsw_model *model, tsw_group group, const char *name) {
    for (size_t i = 0; i < groups[group].count; i++)
        if (strcmp(groups[group].places[i].info()->name, name) == 0)
            return tsw_model_table(model, group, i);
    return NULL;
}

tsw_status tsw_model_init(tsw_model *model) {
    *model = (tsw_model){.complete = true};
    for (tsw_group group = 0; group < TSW_GROUP_COUNT; group++)
        for (size_t i = 0; i < groups[group].count; i++)
            tsw_model_table(model, group, i)->info = groups[group].places[i].info();
    model->strings = tsw_strings_new();
    return model->strings ? TSW_OK : TSW_E_MEMORY;
}

void tsw_model_release(tsw_model *model) {
    for (tsw_group group = 0; group < TSW_GROUP_COUNT; group++)
        for (size_t i = 0; i < groups[group].count; i++)
            tsw_table_release(tsw_model_table(model, group, i));
    tsw_strings_free(model->strings);
    model->strings = NULL;
}

tsw_status tsw_model_fact(tsw_model *model, const char *key, const char *format, ...) {
    TSW_SCOPED(tsw_bytes) value = {0};
    va_list arguments;
    va_start(arguments, format);
    tsw_bytes_vprintf(&value, format, arguments);
    va_end(arguments);
    TSW_TRY(tsw_bytes_status(&value));
    tsw_facts_row row;
    TSW_TRY(tsw_intern_string(model->strings, key, &row.key));
    TSW_TRY(tsw_intern(model->strings, value.data, value.size, &row.value));
    return tsw_facts_push(&model->run.facts, row);
}

const char *tsw_model_fact_text(const tsw_model *model, const char *key) {
    const tsw_facts *facts = &model->run.facts;
    for (size_t i = 0; i < facts->rows; i++)
        if (strcmp(tsw_model_text(model, facts->key[i]), key) == 0)
            return tsw_model_text(model, facts->value[i]);
    return NULL;
}

tsw_rows tsw_track_rows(const int32_t *track_column, size_t rows, size_t track) {
    const int32_t key = (int32_t)track;
    return (tsw_rows){tsw_lower_bound32(track_column, rows, key),
                      key == INT32_MAX ? rows : tsw_lower_bound32(track_column, rows, key + 1)};
}

tsw_status tsw_visit_memory(const tsw_allocations *all, size_t track, tsw_memory_visitor visit,
                            const void *context) {
    const tsw_rows rows = tsw_track_rows(all->track, all->rows, track);
    const size_t count = 2 * (rows.end - rows.begin);
    TSW_OWNED int64_t *time = tsw_alloc(count, sizeof *time);
    TSW_OWNED uint32_t *change = tsw_alloc(count, sizeof *change); /* odd: it is destroyed */
    if (!time || !change)
        return TSW_E_MEMORY;
    for (uint32_t i = 0; i < count; i++) {
        const size_t row = rows.begin + i / 2;
        time[i] = i % 2 ? tsw_max(all->ready_ns[row], all->destroy_ns[row]) : all->ready_ns[row];
        change[i] = i;
    }
    TSW_TRY(tsw_sort_pairs(time, change, count));
    tsw_wide live = 0;
    for (size_t i = 0; i < count; i++) {
        const tsw_wide bytes = all->bytes[rows.begin + change[i] / 2];
        live += change[i] % 2 ? -bytes : bytes;
        if (i + 1 == count || time[i + 1] != time[i])
            TSW_TRY(visit(context, track, time[i], tsw_narrow(live)));
    }
    return TSW_OK;
}
