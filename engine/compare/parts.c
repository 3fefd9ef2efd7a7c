/* Reads each run's work into the parts that the runs share. */
#include "engine/compare/parts.h"

#include "engine/analysis/iterations/iterations.h"
#include "engine/analysis/path/critical_path.h"

#include <math.h>
#include <string.h>

/* Reads one run. */
typedef struct {
    tsw_split *split;
    size_t run;
    const tsw_model *model;
    int side;
    double weight; /* of the run within its side */
    tsw_run_times times;
} reader;

void tsw_split_release(tsw_split *split) {
    tsw_free(split->parts.items);
    tsw_free(split->placed.items);
    tsw_map_release(&split->part_index);
    tsw_map_release(&split->placed_index);
}

static double calls_in_loop(const tsw_model *model) {
    const tsw_phase_work *work = &model->results.phase_work;
    const char *first = tsw_model_text(model, model->results.loop.name[0]);
    double calls = 0;
    for (size_t row = 0; row < work->rows; row++)
        if (work->phase[row] == TSW_PHASE_LOOP &&
            strcmp(tsw_model_text(model, work->name[row]), first) == 0)
            calls += (double)work->calls[row];
    return calls / tsw_times_of(model, true).steady_steps / fmax(tsw_size_of(model).processors, 1);
}

static bool runs_in_loop(const tsw_model *model, const char *name) {
    const tsw_iteration_work *work = &model->results.iteration_work;
    for (size_t row = 0; row < work->rows; row++)
        if (strcmp(tsw_model_text(model, work->name[row]), name) == 0)
            return true;
    return false;
}

/* With as many iterations the loops are taken for one. Otherwise each must run the work that begins
 * the other's, and one step must not be several of the other's. */
static bool same_loop(const tsw_model *a, const tsw_model *b) {
    const char *first_of_a = tsw_model_text(a, a->results.loop.name[0]);
    const char *first_of_b = tsw_model_text(b, b->results.loop.name[0]);
    if (!runs_in_loop(a, first_of_b) && !runs_in_loop(b, first_of_a))
        return false;
    if (tsw_iterations_of(a) == tsw_iterations_of(b) || strcmp(first_of_a, first_of_b) != 0)
        return true;
    const double calls_a = calls_in_loop(a), calls_b = calls_in_loop(b);
    return !tsw_same_size(tsw_size_of(a), tsw_size_of(b)) ||
           fmax(calls_a, calls_b) < 1.5 * fmin(calls_a, calls_b);
}

tsw_method tsw_choose_method(const tsw_figures *figures) {
    const tsw_model *candidate = figures->runs[figures->baselines].model;
    const bool repeats = tsw_iterations_of(candidate) > 0;
    for (size_t run = 0; run <= figures->baselines; run++) {
        const tsw_model *model = figures->runs[run].model;
        if (model->results.loop.rows != 1 || (tsw_iterations_of(model) > 0) != repeats ||
            (repeats && !same_loop(model, candidate)))
            return TSW_BY_NAME;
    }
    return repeats ? TSW_BY_ITERATION : TSW_BY_LINE;
}

static uint64_t key_of(const tsw_part *part) {
    const uint32_t key[] = {part->phase, part->category, part->name, part->line};
    return tsw_hash(key, sizeof key, 0);
}

static tsw_status find_part(tsw_split *split, tsw_part key, tsw_part **part) {
    int64_t at;
    key.node = -1;
    TSW_TRY(tsw_map_number(&split->part_index, key_of(&key), &at));
    if ((size_t)at == split->parts.count)
        TSW_TRY(TSW_PUSH(&split->parts, key));
    *part = &split->parts.items[at];
    return TSW_OK;
}

static tsw_status rename_part(const tsw_split *split, const char *name, tsw_part *key) {
    key->category = TSW_NO_CATEGORY;
    key->line = 0;
    return tsw_intern_string(split->figures->diff->strings, name, &key->name);
}

tsw_status tsw_named_part(tsw_split *split, const char *name, tsw_part **part) {
    tsw_part key = {TSW_PHASE_LOOP, .role = TSW_ROLE_META};
    TSW_TRY(rename_part(split, name, &key));
    return find_part(split, key, part);
}

bool tsw_part_is(const tsw_split *split, const tsw_part *part, const char *name) {
    return part->category == TSW_NO_CATEGORY &&
           strcmp(tsw_model_text(split->figures->diff, part->name), name) == 0;
}

/* Turns a key with the run's own texts into the comparison's. */
static tsw_status translate(const reader *r, tsw_part *key) {
    tsw_figures *figures = r->split->figures;
    TSW_TRY(tsw_figures_name(figures, r->run, key->name, &key->name));
    TSW_TRY(tsw_figures_line(figures, r->run, key->line, &key->line));
    const int64_t kind = tsw_figures_find(figures, TSW_CALLS, key->category, key->name);
    if (kind >= 0 && figures->subjects.items[kind].covers_run && key->category == TSW_TASK)
        return rename_part(r->split, TSW_TOP_LEVEL, key);
    if (key->role == TSW_ROLE_MEASUREMENT)
        return rename_part(r->split, TSW_MEASUREMENT, key);
    /* The first release knew nothing of the time between regions. */
    if (key->role == TSW_ROLE_IDLE || (key->category == TSW_COMPUTATION && figures->has_old_run))
        return rename_part(r->split, TSW_UNEXPLAINED, key);
    return TSW_OK;
}

static void add_amounts(tsw_amounts *sum, tsw_amounts more, double factor) {
    sum->calls += factor * more.calls;
    sum->time_ns += factor * more.time_ns;
    sum->critical_ns += factor * more.critical_ns;
}

static tsw_status add_work(const reader *r, tsw_part key, int32_t node, tsw_amounts more) {
    tsw_split *split = r->split;
    tsw_part *part;
    TSW_TRY(find_part(split, key, &part));
    if (key.role == TSW_ROLE_APPLICATION)
        part->role = key.role;
    if (part->category == TSW_NO_CATEGORY && key.phase != TSW_PHASE_OUTLIERS)
        more = (tsw_amounts){0, more.critical_ns, more.critical_ns};
    const double factor =
        key.phase == TSW_PHASE_LOOP ? r->weight / r->times.steady_steps : r->weight;
    add_amounts(&part->side[r->side], more, factor);
    const tsw_placed_part place = {(size_t)(part - split->parts.items),
                                   split->sizes_differ ? -1 : node};
    int64_t at;
    TSW_TRY(tsw_map_number(&split->placed_index, (uint64_t)place.part << 32 | (uint32_t)place.node,
                           &at));
    if ((size_t)at == split->placed.count)
        TSW_TRY(TSW_PUSH(&split->placed, place));
    add_amounts(&split->placed.items[at].side[r->side], more, factor);
    return TSW_OK;
}

static void add_call_time(const reader *r, tsw_part *part, double ns, double spread_ns,
                          double samples) {
    tsw_typical_call *call = &part->call[r->side];
    call->runs++;
    const double gap_ns = ns - call->ns;
    call->ns += gap_ns / call->runs;
    call->squares += gap_ns * (ns - call->ns);
    call->spread_ns += (spread_ns - call->spread_ns) / call->runs;
    call->samples += (samples - call->samples) / call->runs;
}

static tsw_status read_phases(const reader *r) {
    const tsw_phase_work *work = &r->model->results.phase_work;
    for (size_t i = 0; i < work->rows; i++) {
        const tsw_phase_work_row row = tsw_phase_work_get(work, i);
        tsw_part key = {row.phase, row.category, row.name, row.line, row.role};
        if (row.phase == TSW_PHASE_OUTLIERS)
            continue;
        TSW_TRY(translate(r, &key));
        TSW_TRY(add_work(
            r, key, row.node,
            (tsw_amounts){(double)row.calls, (double)row.time_ns, (double)row.critical_ns}));
    }
    const tsw_iteration_work *typical = &r->model->results.iteration_work;
    for (size_t i = 0; i < typical->rows; i++) {
        const tsw_iteration_work_row row = tsw_iteration_work_get(typical, i);
        tsw_part key = {TSW_PHASE_LOOP, row.category, row.name, row.line};
        TSW_TRY(translate(r, &key));
        const int64_t at = tsw_map_get(&r->split->part_index, key_of(&key));
        if (at >= 0 && key.category != TSW_NO_CATEGORY)
            add_call_time(r, &r->split->parts.items[at], (double)row.call_ns, (double)row.spread_ns,
                          row.samples);
    }
    return TSW_OK;
}

static tsw_role role_of(const tsw_model *model, tsw_category category, tsw_text name) {
    const tsw_kind_stats *kinds = &model->results.kinds;
    for (size_t row = 0; row < kinds->rows; row++)
        if (kinds->name[row] == name && kinds->category[row] == category)
            return kinds->role[row];
    return TSW_ROLE_META;
}

/* An outlier counts as one call of what was slow in it, for the time that it lost. */
static tsw_status read_outliers(const reader *r) {
    const tsw_iterations *all = &r->model->results.iterations;
    for (size_t i = 0; i < all->rows; i++) {
        if (all->excess_ns[i] <= 0 || all->warm_up[i])
            continue;
        tsw_part key = {TSW_PHASE_OUTLIERS, all->category[i], all->name[i], all->line[i],
                        TSW_ROLE_META};
        if (all->name[i])
            key.role = role_of(r->model, key.category, key.name);
        TSW_TRY(translate(r, &key));
        if (key.role != TSW_ROLE_APPLICATION && key.role != TSW_ROLE_MEASUREMENT)
            TSW_TRY(rename_part(r->split, TSW_STALLS, &key));
        const double lost_ns =
            (double)all->stop_ns[i] - (double)all->start_ns[i] - r->times.step_ns;
        TSW_TRY(add_work(r, key, all->node[i], (tsw_amounts){1, lost_ns, lost_ns}));
    }
    return TSW_OK;
}

/* In a file of the first release, the path names what was held up in a queue, and critical_queues
 * what ran meanwhile. */
static tsw_status read_old_queues(const reader *r, double queued_ns) {
    const tsw_critical_queues *queues = &r->model->results.critical_queues;
    const int64_t first_ns = tsw_first_work_ns(r->model);
    double listed_ns = 0;
    for (size_t i = 0; i < queues->rows; i++)
        if (queues->start_ns[i] == -1 || queues->start_ns[i] >= first_ns)
            listed_ns += (double)queues->time_ns[i];
    for (size_t i = 0; i < queues->rows && listed_ns > 0; i++) {
        if (queues->start_ns[i] != -1 && queues->start_ns[i] < first_ns)
            continue;
        tsw_part key = {TSW_PHASE_LOOP, queues->category[i], queues->name[i],
                        .role = TSW_ROLE_META};
        TSW_TRY(key.category == TSW_NO_CATEGORY ? rename_part(r->split, TSW_RUNTIME, &key)
                                                : translate(r, &key));
        TSW_TRY(add_work(
            r, key, -1,
            (tsw_amounts){.critical_ns = (double)queues->time_ns[i] * queued_ns / listed_ns}));
    }
    return TSW_OK;
}

/* From the tables that every release has: all that follows the first work is one step. */
static tsw_status read_by_name(const reader *r) {
    const tsw_kind_stats *kinds = &r->model->results.kinds;
    for (size_t i = 0; i < kinds->rows; i++) {
        tsw_part key = {TSW_PHASE_LOOP, kinds->category[i], kinds->name[i], .role = kinds->role[i]};
        TSW_TRY(translate(r, &key));
        TSW_TRY(add_work(r, key, -1,
                         (tsw_amounts){(double)kinds->count[i], (double)kinds->running_ns[i]}));
    }
    const tsw_critical_path *path = &r->model->results.critical_path;
    const bool old = tsw_table_unknown(&r->model->results.loop.table);
    const double first_ns = (double)tsw_first_work_ns(r->model);
    double queued_ns = 0;
    for (size_t i = 0; i < path->rows; i++) {
        const double time_ns = (double)path->stop_ns[i] - fmax((double)path->start_ns[i], first_ns);
        if (time_ns <= 0)
            continue;
        if (old && path->cause[i] == TSW_PATH_QUEUED) {
            queued_ns += time_ns;
            continue;
        }
        tsw_part key = {TSW_PHASE_LOOP, path->category[i], path->name[i],
                        .role = old ? TSW_ROLE_META : path->role[i]};
        const char *idle = tsw_path_idle_name(path, i);
        if (path->cause[i] == TSW_PATH_SHUTDOWN || path->cause[i] == TSW_PATH_QUEUED)
            idle = TSW_RUNTIME;
        TSW_TRY(idle ? rename_part(r->split, idle, &key) : translate(r, &key));
        TSW_TRY(add_work(r, key, -1, (tsw_amounts){.critical_ns = time_ns}));
    }
    return read_old_queues(r, queued_ns);
}

/* Outside a loop, the samples are the calls of the kind, at any line and in any phase. Their spread
 * is scaled to that of 32 means, as if they were iterations. */
static tsw_status read_kinds_call_times(const reader *r) {
    static const double deviations_to_p95 = 2.44, iterations = 32; /* the first, of normal noise */
    const tsw_kind_stats *kinds = &r->model->results.kinds;
    TSW_SCOPED(tsw_map) commonest = {0}; /* of each kind's variants */
    for (size_t row = 0; row < kinds->rows; row++) {
        tsw_text name;
        TSW_TRY(tsw_figures_name(r->split->figures, r->run, kinds->name[row], &name));
        const uint64_t key = (uint64_t)kinds->category[row] << 32 | name;
        const int64_t other = tsw_map_get(&commonest, key);
        if (other < 0 || kinds->count[row] > kinds->count[other])
            TSW_TRY(tsw_map_set(&commonest, key, (int64_t)row));
    }
    for (size_t i = 0; i < r->split->parts.count; i++) {
        tsw_part *part = &r->split->parts.items[i];
        const int64_t row = tsw_map_get(&commonest, (uint64_t)part->category << 32 | part->name);
        if (row < 0 || (part->phase == TSW_PHASE_LOOP && r->split->method == TSW_BY_ITERATION))
            continue;
        const double calls = (double)kinds->count[row], median_ns = (double)kinds->p50_ns[row];
        const double spread_ns = ((double)kinds->p95_ns[row] - median_ns) / deviations_to_p95;
        add_call_time(r, part, median_ns, spread_ns / sqrt(fmax(calls / iterations, 1)), calls);
    }
    return TSW_OK;
}

static reader open_run(tsw_split *split, size_t run) {
    const tsw_figures *figures = split->figures;
    const tsw_model *model = figures->runs[run].model;
    const tsw_run_times times = tsw_times_of(model, split->method == TSW_BY_ITERATION);
    if (run == figures->baselines)
        return (reader){split, run, model, TSW_AFTER, 1, times};
    return (reader){split, run, model, TSW_BEFORE, 1 / (double)figures->baselines, times};
}

static tsw_status gather_times(tsw_split *split) {
    const size_t baselines = split->figures->baselines;
    TSW_OWNED tsw_reading *steps = tsw_alloc(2 * (baselines + 1), sizeof *steps);
    if (!steps)
        return TSW_E_MEMORY;
    tsw_reading *step_ns = steps + baselines + 1;
    for (size_t run = 0; run <= baselines; run++) {
        const reader r = open_run(split, run);
        tsw_run_times *mean = &split->times[r.side];
        mean->run_ns += r.weight * r.times.run_ns;
        mean->start_up_ns += r.weight * r.times.start_up_ns;
        mean->warm_up_ns += r.weight * r.times.warm_up_ns;
        mean->steps += r.weight * r.times.steps;
        mean->step_ns += r.weight * r.times.step_ns;
        mean->variance += r.weight * r.weight * r.times.variance;
        mean->spread_ns += r.weight * r.times.spread_ns;
        mean->outliers_ns += r.weight * r.times.outliers_ns;
        mean->shutdown_ns += r.weight * r.times.shutdown_ns;
        steps[run].value = r.times.steps;
        step_ns[run].value = r.times.step_ns;
    }
    const tsw_contrast count = tsw_contrast_readings(steps, baselines, true);
    split->times[TSW_BEFORE].steps = count.baseline; /* exact, where they all agree */
    split->between_steps = count.between;
    split->between_step_ns = tsw_contrast_readings(step_ns, baselines, true).between;
    split->steps = fmin(count.baseline, count.candidate);
    return TSW_OK;
}

tsw_status tsw_gather_parts(tsw_split *split) {
    TSW_TRY(gather_times(split));
    for (size_t run = 0; run <= split->figures->baselines; run++) {
        const reader r = open_run(split, run);
        TSW_TRY(split->method == TSW_BY_NAME ? read_by_name(&r) : read_phases(&r));
        if (split->method == TSW_BY_ITERATION)
            TSW_TRY(read_outliers(&r));
    }
    for (size_t run = 0; run <= split->figures->baselines; run++) {
        const reader r = open_run(split, run);
        TSW_TRY(read_kinds_call_times(&r));
    }
    return TSW_OK;
}
