/* Lists the series that an archive's metrics record. */
#ifdef TSW_HAVE_OTF2
#include "io/otf2/metrics.h"

#include <otf2/otf2.h>

enum { CLASS_SIZE = 3, CLASS_MEMBERS };
enum { INSTANCE_CLASS = 1 };
enum { MEMBER_NAME = 1, MEMBER_MODE = 4, MEMBER_BASE = 6, MEMBER_EXPONENT, MEMBER_UNIT };
enum { LARGEST_EXPONENT = 100 }; /* keeps any 64-bit integer finite when it is scaled */

static tsw_metric_mode mode_of(uint64_t mode) {
    if (mode == OTF2_METRIC_ACCUMULATED_START || mode == OTF2_METRIC_ACCUMULATED_POINT)
        return TSW_METRIC_COUNTER;
    if ((mode & OTF2_METRIC_VALUE_MASK) == OTF2_METRIC_VALUE_ABSOLUTE)
        return TSW_METRIC_LEVEL;
    return TSW_METRIC_INCREMENT;
}

/* `rows` numbers the series so far, since several classes may hold one member. */
static tsw_status add_member(tsw_otf2_metrics *metrics, const tsw_otf2_catalog *catalog,
                             tsw_map *rows, uint64_t id) {
    const uint64_t *member = tsw_otf2_find(catalog, TSW_FIELD_MetricMember, id);
    if (!member)
        return TSW_PUSH(&metrics->lists, -1);
    int64_t row;
    TSW_TRY(tsw_map_number(rows, id, &row));
    TSW_TRY(TSW_PUSH(&metrics->lists, (int32_t)row));
    if ((size_t)row < metrics->series.rows)
        return TSW_OK;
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
        TSW_TRY(tsw_map_set(&metrics->starts, fields[0], (int64_t)metrics->lists.count));
        TSW_TRY(TSW_PUSH(&metrics->lists, (int32_t) class[CLASS_SIZE]));
        for (size_t i = 0; i < class[CLASS_SIZE]; i++)
            TSW_TRY(add_member(metrics, catalog, &rows, class[CLASS_MEMBERS + i]));
    }
    return TSW_OK;
}

void tsw_otf2_metrics_release(tsw_otf2_metrics *metrics) {
    tsw_table_release(&metrics->series.table);
    tsw_map_release(&metrics->starts);
    tsw_free(metrics->lists.items);
    *metrics = (tsw_otf2_metrics){0};
}

const int32_t *tsw_otf2_series_of(const tsw_otf2_metrics *metrics, uint64_t metric, size_t *count) {
    const int64_t start = tsw_map_get(&metrics->starts, metric);
    if (start < 0)
        return NULL;
    *count = (size_t)metrics->lists.items[start];
    return metrics->lists.items + start + 1;
}
#endif
