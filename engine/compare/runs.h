/* The size of a run, and where its time went, as a comparison and a trend see them. */
#ifndef TSW_ENGINE_COMPARE_RUNS_H
#define TSW_ENGINE_COMPARE_RUNS_H

#include "io/model/model.h"
#include "kernels/base/bytes.h"

typedef struct {
    const tsw_model *model;
    const char *input; /* as the user named it */
} tsw_named_run;

/* The runs of a trend. At first one need have only its processors, loop and iterations; `complete`
 * gives runs[index] a model with all its results. */
typedef struct {
    const tsw_named_run *runs;
    size_t count;
    tsw_status (*complete)(void *context, size_t index);
    void *context;
} tsw_trend_input;

/* Refuses a comparison, a trend or a prediction in the place of a run. */
tsw_status tsw_check_runs(const tsw_named_run *runs, size_t count);

typedef struct {
    int32_t nodes;
    int32_t processors; /* of the sorts that ran application work */
    int32_t all_processors;
} tsw_run_size;

tsw_run_size tsw_size_of(const tsw_model *model);
static inline bool tsw_same_size(tsw_run_size a, tsw_run_size b) {
    return a.nodes == b.nodes && a.all_processors == b.all_processors;
}
/* "4 ranks", or "1 node with 2 CPU and 2 Utility processors". */
void tsw_put_size(tsw_bytes *out, const tsw_model *model);

/* run_ns = start_up_ns + steps * step_ns + outliers_ns + shutdown_ns. A run that is compared whole
 * has one step. */
typedef struct {
    double run_ns;
    double start_up_ns;
    double warm_up_ns; /* the part of that which slow first iterations lost */
    double steps;
    double step_ns;   /* the mean, without warm-up and outliers */
    double variance;  /* of that mean */
    double spread_ns; /* as in loop */
    double steady_steps;
    double outliers_ns; /* what they took beyond step_ns */
    double shutdown_ns;
} tsw_run_times;

/* 0 if nothing repeats, or the run's file is too old to say. */
size_t tsw_iterations_of(const tsw_model *model);
tsw_run_times tsw_times_of(const tsw_model *model, bool by_iteration);

/* Fills the columns that compared_runs and trend share, with texts in the pool of `diff`. */
tsw_status tsw_describe_run(tsw_model *diff, const tsw_named_run *run, tsw_compared_runs_row *row);

#endif
