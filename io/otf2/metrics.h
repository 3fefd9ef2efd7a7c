/* An archive's metric definitions as rows of metric_series. A Metric event names a class, or an
 * instance of one, and holds a value for each member of that class. Read-only once built. */
#ifndef TSW_IO_OTF2_METRICS_H
#define TSW_IO_OTF2_METRICS_H

#include "io/otf2/catalog.h"
#include "kernels/base/memory.h"

typedef struct {
    tsw_metric_series series;
    TSW_VEC(tsw_text) scoped_names; /* by series, such as "energy (package 0)" */
    tsw_map starts;                 /* from a metric's id to its place in `lists` */
    TSW_VEC(int32_t) lists; /* for each metric, its number of values and then the series of each */
} tsw_otf2_metrics;

tsw_status tsw_otf2_metrics_build(tsw_otf2_metrics *metrics, const tsw_otf2_catalog *catalog);
void tsw_otf2_metrics_release(tsw_otf2_metrics *metrics);

/* The series of each of a metric's *count values, with -1 for a member that is not defined. NULL if
 * the metric is not defined. */
const int32_t *tsw_otf2_series_of(const tsw_otf2_metrics *metrics, uint64_t metric, size_t *count);

/* Adds its scope to the name of each of the trace's series that would else be taken for another of
 * its location. The others keep their plain names. */
tsw_status tsw_otf2_name_by_scope(const tsw_otf2_metrics *metrics, tsw_trace *trace);

/* The sort of definition that an instance names as its scope. */
tsw_otf2_field tsw_otf2_scope_sort(uint64_t scope);

#endif
