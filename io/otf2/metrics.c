/* Lists the series that an archive's metrics record. */
#ifdef TSW_HAVE_OTF2
#include "io/otf2/metrics.h"

#include "kernels/base/bytes.h"

#include <otf2/otf2.h>

enum { CLASS_SIZE = 3, CLASS_MEMBERS };
enum { INSTANCE_CLASS = 1, INSTANCE_RECORDER, INSTANCE_SCOPE_SORT, INSTANCE_SCOPE };
enum { MEMBER_NAME = 1, MEMBER_MODE = 4, MEMBER_BASE = 6, MEMBER_EXPONENT, MEMBER_UNIT };
enum { LARGEST_EXPONENT = 100 }; /* keeps any 64-bit integer finite when it is scaled */

static tsw_metric_mode mode_of(uint64_t mode) {
    if (mode == OTF2_METRIC_ACCUMULATED_START || mode == OTF2_METRIC_ACCUMULATED_POINT)
        return TSW_METRIC_COUNTER;
    if ((mode & OTF2_METRIC_VALUE_MASK) == OTF2_METRIC_VALUE_ABSOLUTE)
        return TSW_METRIC_LEVEL;
    return TSW_METRIC_INCREMENT;
}

tsw_otf2_field tsw_otf2_scope_sort(uint64_t scope) {
    static const tsw_otf2_field sorts[] = {[OTF2_SCOPE_LOCATION] = TSW_FIELD_Location,
                                           [OTF2_SCOPE_LOCATION_GROUP] = TSW_FIELD_LocationGroup,
                                           [OTF2_SCOPE_SYSTEM_TREE_NODE] = TSW_FIELD_SystemTreeNode,
                                           [OTF2_SCOPE_GROUP] = TSW_FIELD_Group};
    return scope < TSW_COUNT(sorts) ? sorts[scope] : TSW_FIELD_Location;
}

/* What an instance measures, such as a processor package. */
typedef struct {
    uint64_t key; /* 0 for a class, which measures the location that records it */
    const char *name;
} scope;

static scope scope_of(const tsw_otf2_catalog *catalog, const uint64_t *instance) {
    const tsw_text name = tsw_otf2_name(catalog, tsw_otf2_scope_sort(instance[INSTANCE_SCOPE_SORT]),
                                        instance[INSTANCE_SCOPE]);
    return (scope){tsw_hash(instance + INSTANCE_RECORDER, 3 * sizeof *instance, 0),
                   tsw_model_text(catalog->model, name)};
}

static tsw_status name_series(const tsw_otf2_catalog *catalog, const uint64_t *member, scope of,
                              tsw_text *name) {
    *name = tsw_otf2_text(catalog, member[MEMBER_NAME]);
    if (*of.name == '\0')
        return TSW_OK;
    TSW_SCOPED(tsw_bytes) text = {0};
    tsw_bytes_printf(&text, "%s (%s)", tsw_model_text(catalog->model, *name), of.name);
    TSW_TRY(tsw_bytes_status(&text));
    return tsw_intern(catalog->model->strings, text.data, text.size, name);
}

/* `rows` numbers the series so far, since several classes may hold one member. */
static tsw_status add_member(tsw_otf2_metrics *metrics, const tsw_otf2_catalog *catalog,
                             tsw_map *rows, uint64_t id, scope of) {
    const uint64_t *member = tsw_otf2_find(catalog, TSW_FIELD_MetricMember, id);
    if (!member)
        return TSW_PUSH(&metrics->lists, -1);
    int64_t row;
    TSW_TRY(tsw_map_number(rows, tsw_hash(&id, sizeof id, of.key), &row));
    TSW_TRY(TSW_PUSH(&metrics->lists, (int32_t)row));
    if ((size_t)row < metrics->series.rows)
        return TSW_OK;
    tsw_text name;
    TSW_TRY(name_series(catalog, member, of, &name));
    TSW_TRY(TSW_PUSH(&metrics->scoped_names, name));
    const int64_t exponent = (int64_t)member[MEMBER_EXPONENT];
    return tsw_metric_series_push(
        &metrics->series,
        (tsw_metric_series_row){
            .name = tsw_otf2_text(catalog, member[MEMBER_NAME]),
            .unit = tsw_otf2_text(catalog, member[MEMBER_UNIT]),
            .mode = mode_of(member[MEMBER_MODE]),
            .base = member[MEMBER_BASE] == OTF2_BASE_BINARY ? 2 : 10,
            .exponent = (int32_t)tsw_clamp(exponent, -LARGEST_EXPONENT, LARGEST_EXPONENT)});
}

/* The class that a class or an instance stands for, or NULL. */
static const uint64_t *class_of(const tsw_otf2_catalog *catalog, int64_t row) {
    const uint8_t *kinds = catalog->model->trace.otf2_definitions.kind;
    if (kinds[row] == TSW_DEF_MetricInstance)
        row = tsw_map_get(&catalog->rows[TSW_FIELD_Metric],
                          tsw_otf2_fields(catalog, (size_t)row)[INSTANCE_CLASS]);
    if (row < 0 || kinds[row] != TSW_DEF_MetricClass)
        return NULL;
    return tsw_otf2_fields(catalog, (size_t)row);
}

tsw_status tsw_otf2_metrics_build(tsw_otf2_metrics *metrics, const tsw_otf2_catalog *catalog) {
    TSW_SCOPED(tsw_map) rows = {0};
    metrics->series = TSW_EMPTY_TABLE(metric_series);
    for (size_t row = 0; row < catalog->model->trace.otf2_definitions.rows; row++) {
        const uint64_t *fields = tsw_otf2_fields(catalog, row);
        if (tsw_otf2_find(catalog, TSW_FIELD_Metric, fields[0]) != fields)
            continue;
        const uint64_t *class = class_of(catalog, (int64_t)row);
        if (!class)
            continue;
        scope of = {.name = ""};
        if (class != fields)
            of = scope_of(catalog, fields);
        TSW_TRY(tsw_map_set(&metrics->starts, fields[0], (int64_t)metrics->lists.count));
        TSW_TRY(TSW_PUSH(&metrics->lists, (int32_t) class[CLASS_SIZE]));
        for (size_t i = 0; i < class[CLASS_SIZE]; i++)
            TSW_TRY(add_member(metrics, catalog, &rows, class[CLASS_MEMBERS + i], of));
    }
    return TSW_OK;
}

void tsw_otf2_metrics_release(tsw_otf2_metrics *metrics) {
    tsw_table_release(&metrics->series.table);
    tsw_map_release(&metrics->starts);
    tsw_free(metrics->lists.items);
    tsw_free(metrics->scoped_names.items);
    *metrics = (tsw_otf2_metrics){0};
}

tsw_status tsw_otf2_name_by_scope(const tsw_otf2_metrics *metrics, tsw_trace *trace) {
    const tsw_metric_samples *samples = &trace->metric_samples;
    TSW_SCOPED(tsw_map) first_of_name = {0}; /* on each location */
    TSW_OWNED bool *seen = tsw_alloc(metrics->series.rows, sizeof *seen);
    if (!seen)
        return TSW_E_MEMORY;
    for (size_t i = 0; i < samples->rows; i++) {
        const int32_t series = samples->series[i];
        const tsw_text plain = metrics->series.name[series];
        if (seen[series] || metrics->scoped_names.items[series] == plain)
            continue;
        seen[series] = true;
        const uint64_t key = tsw_hash(&plain, sizeof plain, samples->location[i]);
        const int64_t first = tsw_map_get(&first_of_name, key);
        if (first < 0) {
            TSW_TRY(tsw_map_set(&first_of_name, key, series));
            continue;
        }
        trace->metric_series.name[first] = metrics->scoped_names.items[first];
        trace->metric_series.name[series] = metrics->scoped_names.items[series];
    }
    return TSW_OK;
}

const int32_t *tsw_otf2_series_of(const tsw_otf2_metrics *metrics, uint64_t metric, size_t *count) {
    const int64_t start = tsw_map_get(&metrics->starts, metric);
    if (start < 0)
        return NULL;
    *count = (size_t)metrics->lists.items[start];
    return metrics->lists.items + start + 1;
}
#endif
