/* Splits a run's time into named parts, and takes the stalls out of them. */
#include "engine/analysis/findings/call_time.h"
#include "engine/analysis/path/critical_path.h"
#include "engine/compare/steps.h"
#include "kernels/base/numbers.h"

#include <math.h>
#include <string.h>

/* A stall is one of at most MOST_STALLS segments that stand far above all others of their part. */
enum { MOST_STALLS = 3, CALLS_PER_STALL = 10 };
static const double stall_ratio = 2, least_stall = 0.01; /* of the run */

static double length_of(const tsw_model *model) {
    return (double)model->stop_ns - (double)model->start_ns;
}

static bool has_useful_path(const tsw_model *model) {
    const tsw_critical_path *path = &model->results.critical_path;
    double explained_ns = 0;
    for (size_t row = 0; row < path->rows; row++)
        if (path->cause[row] != TSW_PATH_UNEXPLAINED)
            explained_ns += (double)path->stop_ns[row] - (double)path->start_ns[row];
    return path->rows > 0 && explained_ns > length_of(model) / 2;
}

/* With regions but no wait states, the path is just one location's timeline. */
static bool links_its_processors(const tsw_results *results) {
    return results->regions.rows == 0 || results->wait_states.rows > 0 ||
           results->processors.rows < 2;
}

tsw_basis tsw_choose_basis(const tsw_figures *figures) {
    const tsw_format format = figures->runs[0].model->format;
    bool paths = true, linked = false;
    for (size_t run = 0; run <= figures->baselines; run++) {
        if (figures->runs[run].model->format != format)
            return TSW_BASIS_NONE;
        paths &= has_useful_path(figures->runs[run].model);
        linked |= links_its_processors(&figures->runs[run].model->results);
    }
    paths &= linked;
    if (format == TSW_FORMAT_MASSIF)
        return TSW_BASIS_HEAP;
    return paths ? TSW_BASIS_PATH : TSW_BASIS_RUNNING;
}

static tsw_status part_of_work(tsw_figures *figures, size_t run, tsw_category category,
                               tsw_text own, tsw_subject *part) {
    *part = (tsw_subject){TSW_PART, category};
    TSW_TRY(tsw_figures_name(figures, run, own, &part->name));
    const int64_t kind = tsw_figures_find(figures, TSW_CALLS, category, part->name);
    if (kind < 0)
        return TSW_OK;
    part->runtime = figures->subjects.items[kind].runtime;
    if (!figures->subjects.items[kind].covers_run)
        return TSW_OK;
    return tsw_named_subject(figures, TSW_PART, TSW_TOP_LEVEL, part);
}

static double reading_of(const tsw_figures *figures, size_t run, tsw_metric metric,
                         const tsw_subject *part) {
    const int64_t subject = tsw_figures_find(figures, metric, part->category, part->name);
    return subject < 0 ? 0 : tsw_figures_readings(figures, (size_t)subject)[run].value;
}

static void note_stall(tsw_compared_run *run, const tsw_subject *part, double stall_ns) {
    if (stall_ns > run->longest_stall_ns) {
        run->longest_stall_ns = stall_ns;
        run->stalled = part->name;
    }
}

/* One part's segments of the critical path. */
typedef struct {
    tsw_subject part;
    double count, sum_ns, squares;
    double longest_ns[MOST_STALLS + 1]; /* descending */
} segments;

static void add_segment(segments *s, double time_ns) {
    s->count++;
    s->sum_ns += time_ns;
    s->squares += time_ns * time_ns;
    for (size_t i = 0; i <= MOST_STALLS && time_ns > s->longest_ns[MOST_STALLS]; i++) {
        const double displaced_ns = fmin(s->longest_ns[i], time_ns);
        s->longest_ns[i] = fmax(s->longest_ns[i], time_ns);
        time_ns = displaced_ns;
    }
}

static double variance_of_sum(const segments *s) {
    return s->count > 1
               ? (s->squares - s->sum_ns * s->sum_ns / s->count) * s->count / (s->count - 1)
               : 0;
}

/* A stall can put a call on the path whose fellows are off it, so they count as evidence too. */
static tsw_status add_part(tsw_figures *figures, size_t run, segments *s) {
    const int64_t raw =
        tsw_figures_find(figures, TSW_CRITICAL_TIME, s->part.category, s->part.name);
    if (raw >= 0)
        tsw_figures_readings(figures, (size_t)raw)[run].variance = variance_of_sum(s);

    tsw_compared_run *r = &figures->runs[run];
    const double calls = fmax(s->count, reading_of(figures, run, TSW_CALLS, &s->part));
    const size_t most = (size_t)fmin(calls / CALLS_PER_STALL + 0.5, MOST_STALLS);
    const double usual_ns =
        fmax(s->longest_ns[most], reading_of(figures, run, TSW_TIME_PER_CALL, &s->part));
    for (size_t i = 0; i < most; i++) {
        const double time_ns = s->longest_ns[i], stall_ns = time_ns - usual_ns;
        if (time_ns <= stall_ratio * usual_ns || stall_ns < least_stall * length_of(r->model))
            break;
        s->sum_ns -= stall_ns;
        s->squares -= time_ns * time_ns - usual_ns * usual_ns;
        r->stalls_ns += stall_ns;
        note_stall(r, &s->part, stall_ns);
    }
    return tsw_figures_add(figures, run, s->part,
                           (tsw_reading){true, s->sum_ns, variance_of_sum(s)});
}

typedef struct {
    tsw_figures *figures;
    size_t run;
    TSW_VEC(segments) parts;
    tsw_map by_own_name, by_part;
} path_split;

static void path_split_release(path_split *p) {
    tsw_free(p->parts.items);
    tsw_map_release(&p->by_own_name);
    tsw_map_release(&p->by_part);
}

/* The part for some work of the run, or with an `idle` name, for time in which none ran. */
static tsw_status find_part(path_split *p, tsw_category category, tsw_text name, const char *idle,
                            segments **found) {
    const uint64_t key = idle ? tsw_hash(idle, strlen(idle), 0) | UINT64_C(1) << 63
                              : (uint64_t)category << 32 | name;
    TSW_TRY(TSW_RESERVE(&p->parts, 1));
    int64_t index = tsw_map_get(&p->by_own_name, key);
    if (index < 0) {
        tsw_subject part;
        TSW_TRY(idle ? tsw_named_subject(p->figures, TSW_PART, idle, &part)
                     : part_of_work(p->figures, p->run, category, name, &part));
        TSW_TRY(tsw_map_number(&p->by_part, (uint64_t)part.name << 8 | part.category, &index));
        TSW_TRY(tsw_map_set(&p->by_own_name, key, index));
        if ((size_t)index == p->parts.count)
            p->parts.items[p->parts.count++] = (segments){part};
    }
    *found = &p->parts.items[index];
    return TSW_OK;
}

/* Queued time goes to the work that ran meanwhile. Short pieces come summed, without their times,
 * so those among the `early_ns` that start-up was queued for have to leave start-up. */
static tsw_status add_queues(path_split *p, int64_t start_ns, double early_ns) {
    const tsw_critical_queues *queues = &p->figures->runs[p->run].model->results.critical_queues;
    for (size_t i = 0; i < queues->rows; i++)
        if (queues->start_ns[i] != -1 && queues->start_ns[i] < start_ns)
            early_ns -= (double)queues->time_ns[i];
    for (size_t i = 0; i < queues->rows; i++) {
        const tsw_critical_queues_row row = tsw_critical_queues_get(queues, i);
        if (row.start_ns != -1 && row.start_ns < start_ns)
            continue;
        segments *s;
        TSW_TRY(find_part(p, row.category, row.name,
                          row.category == TSW_NO_CATEGORY ? "(queued)" : NULL, &s));
        add_segment(s, (double)row.longest_ns);
        const double others = (double)row.count - 1,
                     rest_ns = (double)row.time_ns - (double)row.longest_ns;
        if (others < 1)
            continue;
        s->count += others;
        s->sum_ns += rest_ns;
        s->squares += rest_ns * rest_ns / others;
    }
    p->figures->runs[p->run].start_up_ns -= early_ns;
    return TSW_OK;
}

static tsw_status split_path(tsw_figures *figures, size_t run, int64_t work_ns) {
    const tsw_critical_path *path = &figures->runs[run].model->results.critical_path;
    TSW_SCOPED(path_split) p = {figures, run};
    double early_queues_ns = 0;
    for (size_t i = 0; i < path->rows; i++) {
        const double start_ns = (double)path->start_ns[i], stop_ns = (double)path->stop_ns[i];
        if (path->cause[i] == TSW_PATH_QUEUED) {
            early_queues_ns += fmax(fmin(stop_ns, (double)work_ns) - start_ns, 0);
        } else if (path->stop_ns[i] > work_ns) {
            segments *s;
            TSW_TRY(
                find_part(&p, path->category[i], path->name[i], tsw_path_idle_name(path, i), &s));
            add_segment(s, stop_ns - fmax(start_ns, (double)work_ns));
        }
    }
    TSW_TRY(add_queues(&p, work_ns, early_queues_ns));
    for (size_t i = 0; i < p.parts.count; i++)
        TSW_TRY(add_part(figures, run, &p.parts.items[i]));
    return TSW_OK;
}

/* Work counts with its time on the processor that ran the most of it. An MPI or OpenMP region
 * counts with the least instead, since the rest of its time is waiting for that processor. */
static tsw_status split_running_time(tsw_figures *figures, size_t run) {
    tsw_compared_run *r = &figures->runs[run];
    const tsw_processor_kinds *placed = &r->model->results.kinds_by_processor;
    for (size_t row = 0; row < placed->rows; row++) {
        tsw_subject part;
        TSW_TRY(part_of_work(figures, run, placed->category[row], placed->name[row], &part));
        const bool region = placed->category[row] == TSW_REGION;
        if (part.category == TSW_NO_CATEGORY && !region)
            continue;
        const tsw_call_time calls = tsw_call_time_of_row(placed, row);
        const int64_t known = tsw_figures_find(figures, TSW_PART, part.category, part.name);
        const bool first = known < 0 || !tsw_figures_readings(figures, (size_t)known)[run].seen;
        tsw_reading *reading;
        TSW_TRY(tsw_figures_reading(figures, run, part, &reading));
        const double time_ns = calls.mean_ns * calls.calls;
        if (first || (region && part.runtime ? time_ns < reading->value : time_ns > reading->value))
            *reading = (tsw_reading){true, time_ns, tsw_call_time_variance(&calls) * calls.calls};

        const double longest_ns = (double)placed->running_max_ns[row];
        const double usual_ns = calls.mean_ns + 3 * sqrt(tsw_call_time_variance(&calls));
        if (calls.kept < calls.calls && longest_ns > stall_ratio * usual_ns &&
            longest_ns - calls.mean_ns >= least_stall * length_of(r->model))
            note_stall(r, &part, longest_ns - calls.mean_ns);
    }
    /* One stall shows on several processors, so only the longest is counted. */
    r->stalls_ns = r->longest_stall_ns;
    return TSW_OK;
}

/* Transfers overlap, so a kind counts for no more than the busiest channel's time. */
static tsw_status split_transfer_time(tsw_figures *figures, size_t run) {
    const tsw_results *results = &figures->runs[run].model->results;
    int64_t busiest_ns = 0;
    for (size_t row = 0; row < results->channels.rows; row++)
        busiest_ns = tsw_max(busiest_ns, results->channels.busy_ns[row]);
    for (size_t row = 0; row < results->kinds.rows; row++) {
        if (results->kinds.role[row] != TSW_ROLE_TRANSFER)
            continue;
        tsw_subject part;
        TSW_TRY(part_of_work(figures, run, results->kinds.category[row], results->kinds.name[row],
                             &part));
        const double time_ns = (double)tsw_min(results->kinds.running_ns[row], busiest_ns);
        TSW_TRY(tsw_figures_add(figures, run, part, (tsw_reading){true, time_ns}));
    }
    return TSW_OK;
}

/* When the application's own work began; the start of the run if it has none. */
static tsw_status find_first_work(tsw_figures *figures, size_t run, int64_t *work_ns) {
    const tsw_model *model = figures->runs[run].model;
    const tsw_kind_stats *kinds = &model->results.kinds;
    *work_ns = INT64_MAX;
    for (size_t row = 0; row < kinds->rows; row++) {
        if (kinds->role[row] != TSW_ROLE_APPLICATION || kinds->first_ns[row] >= *work_ns)
            continue;
        tsw_subject part;
        TSW_TRY(part_of_work(figures, run, kinds->category[row], kinds->name[row], &part));
        if (part.category != TSW_NO_CATEGORY)
            *work_ns = kinds->first_ns[row];
    }
    if (*work_ns < model->start_ns || *work_ns > model->stop_ns)
        *work_ns = model->start_ns;
    return TSW_OK;
}

tsw_status tsw_split_time(tsw_figures *figures, size_t run, tsw_basis basis) {
    int64_t work_ns;
    TSW_TRY(find_first_work(figures, run, &work_ns));
    figures->runs[run].start_up_ns = (double)work_ns - (double)figures->runs[run].model->start_ns;
    if (basis == TSW_BASIS_PATH)
        return split_path(figures, run, work_ns);
    TSW_TRY(split_running_time(figures, run));
    return split_transfer_time(figures, run);
}
