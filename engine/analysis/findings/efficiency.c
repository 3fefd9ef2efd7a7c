/* The efficiencies of the POP centre. With U a processor's useful time, T the period's length and
 * Ti its length on an ideal network: load balance is mean U / max U; communication is max U / T,
 * which is serialisation (max U / Ti) times transfer (Ti / T); and parallel efficiency is their
 * product. */
#include "engine/analysis/findings/evidence.h"
#include "kernels/base/memory.h"

#include <math.h>

enum { WORKING, LOOP, PERIODS };

typedef struct {
    int64_t useful_ns[PERIODS];
    int64_t computing_ns; /* over the whole run; it leaves out the tasks that only launch */
} track_time;

typedef struct {
    const tsw_trace *trace;
    tsw_period periods[PERIODS];
    struct {
        bool useful, computing;
    } * kinds;
    track_time *tracks;
    bool *is_worker; /* by track */
} measurement;

static void measurement_release(measurement *m) {
    tsw_free(m->kinds);
    tsw_free(m->tracks);
    tsw_free(m->is_worker);
}

static inline void add_interval(const measurement *m, track_time *sum, int sign, int64_t start_ns,
                                int64_t stop_ns) {
    for (int p = 0; p < PERIODS; p++)
        sum->useful_ns[p] =
            tsw_add(sum->useful_ns[p], sign * tsw_period_overlap(m->periods[p], start_ns, stop_ns));
}

static void publish(const measurement *m, int32_t track, track_time *sum) {
    for (int p = 0; p < PERIODS; p++)
        __atomic_fetch_add(&m->tracks[track].useful_ns[p], sum->useful_ns[p], __ATOMIC_RELAXED);
    __atomic_fetch_add(&m->tracks[track].computing_ns, sum->computing_ns, __ATOMIC_RELAXED);
    *sum = (track_time){0};
}

/* A span adds its time if it is useful, and takes it from its parent if that is. */
static tsw_status add_spans(void *context, size_t begin, size_t end) {
    const measurement *m = context;
    const tsw_spans *spans = &m->trace->spans;
    track_time sum = {0};
    for (size_t i = begin; i < end; i++) {
        const int32_t parent = spans->parent[i];
        const int sign =
            m->kinds[spans->kind[i]].useful - (parent >= 0 && m->kinds[spans->kind[parent]].useful);
        if (sign != 0)
            add_interval(m, &sum, sign, spans->start_ns[i], spans->stop_ns[i]);
        if (m->kinds[spans->kind[i]].computing)
            sum.computing_ns = tsw_add(sum.computing_ns, spans->running_ns[i]);
        if (i + 1 == end || spans->track[i + 1] != spans->track[i])
            publish(m, spans->track[i], &sum);
    }
    return TSW_OK;
}

static tsw_status subtract_waits(void *context, size_t begin, size_t end) {
    const measurement *m = context;
    const tsw_waits *waits = &m->trace->waits;
    for (size_t i = begin; i < end; i++) {
        if (!m->kinds[m->trace->spans.kind[waits->span[i]]].useful)
            continue;
        track_time sum = {0};
        add_interval(m, &sum, -1, waits->start_ns[i], waits->stop_ns[i]);
        publish(m, m->trace->spans.track[waits->span[i]], &sum);
    }
    return TSW_OK;
}

/* Processors of different sorts are not expected to share work evenly, so one sort is judged. */
static tsw_status choose_workers(const measurement *m, const tsw_processors *processors,
                                 int64_t *workers) {
    tsw_text worker_kind = 0;
    const tsw_tracks *tracks = &m->trace->tracks;
    TSW_SCOPED(tsw_map) time_of_sort = {0};
    int64_t most_ns = 0;
    for (size_t track = 0; track < tracks->rows; track++) {
        const int64_t before_ns = tsw_max(tsw_map_get(&time_of_sort, tracks->kind[track]), 0);
        const int64_t time_ns = tsw_add(before_ns, tsw_max(m->tracks[track].computing_ns, 0));
        TSW_TRY(tsw_map_set(&time_of_sort, tracks->kind[track], time_ns));
        if (time_ns > most_ns) {
            most_ns = time_ns;
            worker_kind = tracks->kind[track];
        }
    }
    /* A processor whose log is lost is unknown, not idle. */
    for (size_t track = 0, row = 0; track < tracks->rows && row < processors->rows; track++) {
        if (tracks->type[track] != TSW_PROCESSOR)
            continue;
        m->is_worker[track] =
            most_ns > 0 && tracks->kind[track] == worker_kind && processors->known_ns[row] > 0;
        *workers += m->is_worker[track];
        row++;
    }
    return TSW_OK;
}

/* The length on an ideal network is taken as the period less the communication on its critical
 * path. That is a lower bound, since another chain may take over; `whatif` replays them all. */
static tsw_status add_metrics(tsw_model *model, const measurement *m, const tsw_evidence *evidence,
                              int period) {
    const int64_t length_ns = tsw_period_length(m->periods[period]);
    double sum = 0, most = 0;
    for (size_t track = 0; track < model->trace.tracks.rows; track++) {
        if (!m->is_worker[track])
            continue;
        const double useful = (double)tsw_clamp(m->tracks[track].useful_ns[period], 0, length_ns);
        sum += useful;
        most = fmax(most, useful);
    }
    if (evidence->workers == 0 || most == 0)
        return TSW_OK;
    const tsw_path_work *path = period == LOOP ? &evidence->loop_path : &evidence->working_path;
    const double mean = sum / (double)evidence->workers, length = (double)length_ns;
    const double ideal = fmax(most, length - (double)tsw_path_time(path, TSW_TIME_COMMUNICATION));
    const struct {
        const char *name;
        double value;
    } metrics[] = {{"parallel", mean / length},
                   {"load_balance", mean / most},
                   {"communication", most / length},
                   {"serialisation", most / ideal},
                   {"transfer", ideal / length}};
    for (size_t i = 0; i < TSW_COUNT(metrics); i++) {
        tsw_text name;
        TSW_TRY(tsw_intern_string(model->strings, metrics[i].name, &name));
        if (period == LOOP)
            TSW_TRY(tsw_iteration_efficiency_push(
                &model->results.iteration_efficiency,
                (tsw_iteration_efficiency_row){name, metrics[i].value}));
        else
            TSW_TRY(tsw_efficiency_push(&model->results.efficiency,
                                        (tsw_efficiency_row){name, metrics[i].value}));
    }
    return TSW_OK;
}

tsw_status tsw_find_efficiency(tsw_job *job, tsw_evidence *evidence) {
    const tsw_trace *trace = &job->model->trace;
    TSW_SCOPED(measurement) m = {trace, {evidence->program.working, evidence->program.loop}};
    m.kinds = tsw_alloc(trace->kinds.rows, sizeof *m.kinds);
    m.tracks = tsw_alloc(trace->tracks.rows, sizeof *m.tracks);
    m.is_worker = tsw_alloc(trace->tracks.rows, sizeof *m.is_worker);
    if (!m.kinds || !m.tracks || !m.is_worker)
        return TSW_E_MEMORY;
    for (size_t kind = 0; kind < trace->kinds.rows; kind++) {
        m.kinds[kind].useful = trace->kinds.role[kind] == TSW_ROLE_APPLICATION;
        m.kinds[kind].computing =
            tsw_is_computing(&evidence->program, &trace->kinds, (int32_t)kind);
    }
    TSW_TRY(tsw_parallel_ranges(trace->spans.rows, TSW_GRAIN, add_spans, &m));
    TSW_TRY(tsw_parallel_ranges(trace->waits.rows, TSW_GRAIN, subtract_waits, &m));
    TSW_TRY(tsw_comm_reduce(job->comm, TSW_REDUCE_SUM, (int64_t *)m.tracks,
                            trace->tracks.rows * (sizeof *m.tracks / sizeof(int64_t))));
    TSW_TRY(choose_workers(&m, &job->model->results.processors, &evidence->workers));
    for (int period = 0; period < PERIODS && job->comm->rank == 0; period++)
        TSW_TRY(add_metrics(job->model, &m, evidence, period));
    return TSW_OK;
}
