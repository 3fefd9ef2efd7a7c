/* Splits a run's time into named parts, and takes the stalls out of them. */
#include "engine/analysis/critical_path.h"
#include "engine/analysis/steady.h"
#include "engine/compare/steps.h"
#include "kernels/numbers.h"

#include <math.h>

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
    return explained_ns > length_of(model) / 2;
}

tsw_basis tsw_choose_basis(const tsw_ledger *ledger) {
    const tsw_format format = ledger->runs[0].model->format;
    bool paths = true;
    for (size_t run = 0; run <= ledger->baselines; run++) {
        if (ledger->runs[run].model->format != format)
            return TSW_BASIS_NONE;
        paths &= has_useful_path(ledger->runs[run].model);
    }
    return format == TSW_FORMAT_MASSIF ? TSW_BASIS_HEAP
           : paths                     ? TSW_BASIS_PATH
                                       : TSW_BASIS_RUNNING;
}

static tsw_status part_of_work(tsw_ledger *ledger, size_t run, tsw_category category, tsw_text own,
                               tsw_subject *part) {
    *part = (tsw_subject){TSW_PART, category};
    TSW_TRY(tsw_ledger_name(ledger, run, own, &part->name));
    const int64_t kind = tsw_ledger_find(ledger, TSW_CALLS, category, part->name);
    if (kind < 0)
        return TSW_OK;
    part->runtime = ledger->subjects.items[kind].runtime;
    if (!ledger->subjects.items[kind].covers_run)
        return TSW_OK;
    return tsw_named_subject(ledger, TSW_PART, TSW_TOP_LEVEL, part);
}

static double reading_of(const tsw_ledger *ledger, size_t run, tsw_metric metric,
                         const tsw_subject *part) {
    const int64_t subject = tsw_ledger_find(ledger, metric, part->category, part->name);
    return subject < 0 ? 0 : tsw_ledger_readings(ledger, (size_t)subject)[run].value;
}

static void note_stall(tsw_ledger_run *run, const tsw_subject *part, double stall_ns) {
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
static tsw_status add_part(tsw_ledger *ledger, size_t run, segments *s) {
    const int64_t raw = tsw_ledger_find(ledger, TSW_CRITICAL_TIME, s->part.category, s->part.name);
    if (raw >= 0)
        tsw_ledger_readings(ledger, (size_t)raw)[run].variance = variance_of_sum(s);

    tsw_ledger_run *r = &ledger->runs[run];
    const double calls = fmax(s->count, reading_of(ledger, run, TSW_CALLS, &s->part));
    const size_t most = (size_t)fmin(calls / CALLS_PER_STALL + 0.5, MOST_STALLS);
    const double usual_ns =
        fmax(s->longest_ns[most], reading_of(ledger, run, TSW_TIME_PER_CALL, &s->part));
    for (size_t i = 0; i < most; i++) {
        const double time_ns = s->longest_ns[i], stall_ns = time_ns - usual_ns;
        if (time_ns <= stall_ratio * usual_ns || stall_ns < least_stall * length_of(r->model))
            break;
        s->sum_ns -= stall_ns;
        s->squares -= time_ns * time_ns - usual_ns * usual_ns;
        r->stalls_ns += stall_ns;
        note_stall(r, &s->part, stall_ns);
    }
    return tsw_ledger_add(ledger, run, s->part, (tsw_reading){true, s->sum_ns, variance_of_sum(s)});
}

static tsw_status split_path(tsw_ledger *ledger, size_t run) {
    const tsw_critical_path *path = &ledger->runs[run].model->results.critical_path;
    TSW_LOCAL_VEC(segments, parts);
    TSW_SCOPED(tsw_map) by_row = {0}, by_part = {0};
    for (size_t i = 0; i < path->rows; i++) {
        const tsw_critical_path_row row = tsw_critical_path_get(path, i);
        const char *idle = tsw_path_idle_name(path, i);
        const uint64_t key = idle ? row.cause : (uint64_t)(row.category + 1) << 32 | row.name;
        int64_t index = tsw_map_get(&by_row, key);
        if (index < 0) {
            tsw_subject part;
            TSW_TRY(idle ? tsw_named_subject(ledger, TSW_PART, idle, &part)
                         : part_of_work(ledger, run, row.category, row.name, &part));
            TSW_TRY(tsw_map_number(&by_part, (uint64_t)part.name << 8 | part.category, &index));
            TSW_TRY(tsw_map_set(&by_row, key, index));
            if ((size_t)index == parts.count)
                TSW_TRY(TSW_PUSH(&parts, (segments){part}));
        }
        add_segment(&parts.items[index], (double)row.stop_ns - (double)row.start_ns);
    }
    for (size_t i = 0; i < parts.count; i++)
        TSW_TRY(add_part(ledger, run, &parts.items[i]));
    return TSW_OK;
}

/* Work counts with its time on the processor that ran the most of it. An MPI or OpenMP region
 * counts with the least instead, since the rest of its time is waiting for that processor. */
static tsw_status split_running_time(tsw_ledger *ledger, size_t run) {
    tsw_ledger_run *r = &ledger->runs[run];
    const tsw_processor_kinds *placed = &r->model->results.kinds_by_processor;
    for (size_t row = 0; row < placed->rows; row++) {
        tsw_subject part;
        TSW_TRY(part_of_work(ledger, run, placed->category[row], placed->name[row], &part));
        const bool region = placed->category[row] == TSW_REGION;
        if (part.category == TSW_NO_CATEGORY && !region)
            continue;
        const tsw_steady calls = tsw_steady_row(placed, row);
        const int64_t known = tsw_ledger_find(ledger, TSW_PART, part.category, part.name);
        const bool first = known < 0 || !tsw_ledger_readings(ledger, (size_t)known)[run].seen;
        tsw_reading *reading;
        TSW_TRY(tsw_ledger_open(ledger, run, part, &reading));
        const double time_ns = calls.mean_ns * calls.calls;
        if (first || (region && part.runtime ? time_ns < reading->value : time_ns > reading->value))
            *reading = (tsw_reading){true, time_ns, tsw_steady_variance(&calls) * calls.calls};

        const double longest_ns = (double)placed->running_max_ns[row];
        const double usual_ns = calls.mean_ns + 3 * sqrt(tsw_steady_variance(&calls));
        if (calls.kept < calls.calls && longest_ns > stall_ratio * usual_ns &&
            longest_ns - calls.mean_ns >= least_stall * length_of(r->model))
            note_stall(r, &part, longest_ns - calls.mean_ns);
    }
    /* One stall shows on several processors, so only the longest is counted. */
    r->stalls_ns = r->longest_stall_ns;
    return TSW_OK;
}

/* Transfers overlap, so a kind counts for no more than the busiest channel's time. */
static tsw_status split_transfer_time(tsw_ledger *ledger, size_t run) {
    const tsw_results *results = &ledger->runs[run].model->results;
    int64_t busiest_ns = 0;
    for (size_t row = 0; row < results->channels.rows; row++)
        busiest_ns = tsw_max(busiest_ns, results->channels.busy_ns[row]);
    for (size_t row = 0; row < results->kinds.rows; row++) {
        if (results->kinds.role[row] != TSW_ROLE_TRANSFER)
            continue;
        tsw_subject part;
        TSW_TRY(part_of_work(ledger, run, results->kinds.category[row], results->kinds.name[row],
                             &part));
        const double time_ns = (double)tsw_min(results->kinds.running_ns[row], busiest_ns);
        TSW_TRY(tsw_ledger_add(ledger, run, part, (tsw_reading){true, time_ns}));
    }
    return TSW_OK;
}

tsw_status tsw_split_time(tsw_ledger *ledger, size_t run, tsw_basis basis) {
    if (basis == TSW_BASIS_PATH)
        return split_path(ledger, run);
    TSW_TRY(split_running_time(ledger, run));
    return split_transfer_time(ledger, run);
}
