/* The figures of the compared runs, matched by name. A subject is a metric of one named thing; it
 * has one reading in each run. Runs are numbered with the baselines first and the candidate last.
 * The runs come from files that are not trusted, so figures are doubles until they are stored. */
#ifndef TSW_ENGINE_COMPARE_FIGURES_H
#define TSW_ENGINE_COMPARE_FIGURES_H

#include "engine/compare/runs.h"
#include "kernels/base/map.h"
#include "kernels/base/memory.h"

typedef enum {
    TSW_UNIT_COUNT,
    TSW_UNIT_NS,
    TSW_UNIT_BYTES,
    TSW_UNIT_BANDWIDTH,
    TSW_UNIT_FRACTION
} tsw_unit;

/* M(constant, name, unit, whether it is 0 in a run that lacks the subject) */
// clang-format off
#define TSW_METRICS(M)                                                                         \
    M(TSW_RUN_TIME, "run_time", NS, true)                                                      \
    M(TSW_CRITICAL_TIME, "critical_time", NS, true)                                            \
    M(TSW_CALLS, "calls", COUNT, true)                                                         \
    M(TSW_RUNNING_TIME, "running_time", NS, true)                                              \
    M(TSW_TIME_PER_CALL, "time_per_call", NS, false)                                           \
    M(TSW_P95_TIME, "p95_time", NS, false)                                                     \
    M(TSW_CALL_PATH_TIME, "call_path_time", NS, true)                                          \
    M(TSW_PROVENANCE_TIME, "provenance_time", NS, true)                                        \
    M(TSW_COPY_COUNT, "copy_count", COUNT, true)                                               \
    M(TSW_COPY_BYTES, "copy_bytes", BYTES, true)                                               \
    M(TSW_COPY_BANDWIDTH, "copy_bandwidth", BANDWIDTH, false)                                  \
    M(TSW_MESSAGE_COUNT, "message_count", COUNT, true)                                         \
    M(TSW_MESSAGE_BYTES_SENT, "message_bytes", BYTES, true)                                    \
    M(TSW_WAIT_COUNT, "wait_count", COUNT, true)                                               \
    M(TSW_WAIT_TIME, "wait_time", NS, true)                                                    \
    M(TSW_TIME_PER_WAIT, "time_per_wait", NS, false)                                           \
    M(TSW_USE, "utilization", FRACTION, false)                                                 \
    M(TSW_MEMORY_PEAK, "memory_peak", BYTES, true)                                             \
    M(TSW_HEAP_PEAK, "heap_peak", BYTES, true)                                                 \
    M(TSW_HEAP_FINAL, "heap_final", BYTES, true)                                               \
    M(TSW_HEAP_SITE, "heap_site", BYTES, true)
#define TSW_AS_METRIC(constant, ...) constant,
typedef enum {
    TSW_METRICS(TSW_AS_METRIC)
    TSW_METRIC_COUNT,
    TSW_PART = TSW_METRIC_COUNT /* of a peak heap, for the causes; it is not among the changes */
} tsw_metric;
// clang-format on

typedef struct {
    const char *name;
    tsw_unit unit;
    bool adds_up;
} tsw_metric_info;

extern const tsw_metric_info tsw_metrics[TSW_METRIC_COUNT + 1];
extern const char *const tsw_unit_names[];

/* Changes below any of these are never significant. */
typedef struct {
    double relative, time_ns, bytes;
} tsw_floors;

typedef struct {
    bool seen;
    double value;
    double variance;  /* of the value, as the spread within the run implies */
    double effect_ns; /* the time that the figure stands for; 0 if it is not about time */
} tsw_reading;

typedef struct {
    tsw_metric metric;
    tsw_category category;
    tsw_text name; /* in the comparison's pool */
    bool runtime;  /* the runtime's own work, which varies from run to run */
    bool covers_run;
    tsw_text site; /* for a heap site, the function that allocated */
} tsw_subject;

typedef struct {
    const tsw_model *model;
    tsw_text *names;     /* the comparison's id for each of the run's, once it is looked up */
    tsw_map moved_lines; /* of a baseline, as tsw_match_lines gives them */
} tsw_compared_run;

/* A zeroed one is safe to release. */
typedef struct {
    tsw_model *diff;
    tsw_floors floors;
    tsw_compared_run *runs;
    size_t baselines; /* also the candidate's number */
    bool has_old_run; /* one of the first release, without its trace */
    TSW_VEC(tsw_subject) subjects;
    TSW_VEC(tsw_reading) readings;
    tsw_map index;
} tsw_figures;

tsw_status tsw_figures_init(tsw_figures *figures, tsw_model *diff, const tsw_named_run *runs,
                            size_t count);
void tsw_figures_release(tsw_figures *figures);

/* A run's text, in the comparison's pool. */
tsw_status tsw_figures_name(tsw_figures *figures, size_t run, tsw_text own, tsw_text *name);
/* The same for a source line, which gets the number that it has in the candidate. */
tsw_status tsw_figures_line(tsw_figures *figures, size_t run, tsw_text own, tsw_text *line);
/* The subject's index, or -1. */
int64_t tsw_figures_find(const tsw_figures *figures, tsw_metric metric, tsw_category category,
                         tsw_text name);
/* Adds the subject if it is new, and gives its reading, which stays valid until the next call. */
tsw_status tsw_figures_reading(tsw_figures *figures, size_t run, tsw_subject subject,
                               tsw_reading **reading);
/* Adds to the value, the variance and the effect. */
tsw_status tsw_figures_add(tsw_figures *figures, size_t run, tsw_subject subject, tsw_reading more);

static inline tsw_reading *tsw_figures_readings(const tsw_figures *figures, size_t subject) {
    return figures->readings.items + subject * (figures->baselines + 1);
}

typedef struct {
    bool in_baseline, in_candidate;
    double baseline, candidate;
    double within, between; /* noise: from the spread within the runs, and among the baselines */
    tsw_trend trend;
} tsw_contrast;

/* Noise is this many standard errors, which chance passes about once in a thousand times. */
#define TSW_STANDARD_ERRORS 3.0
/* How far a further run may lie from the mean of `count`, whose squared deviations are given. */
double tsw_between_noise(double squares, double count);

/* Of one reading for each run. The trend is left as "same". */
tsw_contrast tsw_contrast_readings(const tsw_reading *readings, size_t baselines, bool adds_up);
/* Of a subject; all zero for the index -1. */
tsw_contrast tsw_figures_contrast(const tsw_figures *figures, int64_t subject);

/* Rounds, and keeps the result so small that sums of it cannot wrap. */
int64_t tsw_whole(double value);

#endif
