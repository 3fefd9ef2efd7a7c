/* Chooses where the critical path ends, has it walked from rank to rank, and sums it by name. */
#include "engine/analysis/path/critical_path.h"

#include "engine/analysis/path/path.h"
#include "engine/analysis/path/path_walk.h"
#include "kernels/base/map.h"
#include "kernels/base/numbers.h"
#include "kernels/base/parallel.h"
#include "kernels/table/exchange.h"
#include "kernels/table/range_tables.h"

#include <string.h>

/* What the path would best end in. */
enum { NOTHING, RUNTIME_WORK, IMPLICIT_TASK, REAL_WORK };

typedef struct {
    int64_t worth, stop_ns, span;
    int64_t first_work_ns;
} ending;

typedef struct {
    const tsw_trace *trace;
    ending *of_range;
} ending_search;

static void prefer(ending *best, ending other) {
    const int64_t first_work_ns = tsw_min(best->first_work_ns, other.first_work_ns);
    if (other.worth > best->worth || (other.worth == best->worth && other.stop_ns > best->stop_ns))
        *best = other;
    best->first_work_ns = first_work_ns;
}

static tsw_status search_range(void *context, size_t begin, size_t end) {
    const ending_search *work = context;
    const tsw_trace *trace = work->trace;
    ending best = {.span = -1, .first_work_ns = INT64_MAX};
    for (size_t row = begin; row < end; row++) {
        if (trace->spans.parent[row] >= 0)
            continue;
        const int32_t kind = trace->spans.kind[row];
        const uint8_t flags = trace->launches.rows ? trace->launches.flags[row] : 0,
                      role = trace->kinds.role[kind];
        const bool real = role == TSW_ROLE_APPLICATION || role == TSW_ROLE_TRANSFER ||
                          trace->kinds.category[kind] == TSW_REGION;
        const int64_t worth = flags & TSW_FLAG_OUTSIDE    ? NOTHING
                              : flags & TSW_FLAG_IMPLICIT ? IMPLICIT_TASK
                              : real                      ? REAL_WORK
                                                          : RUNTIME_WORK;
        if (worth != NOTHING)
            prefer(&best, (ending){worth, trace->spans.stop_ns[row], (int64_t)row,
                                   worth > RUNTIME_WORK ? trace->spans.start_ns[row] : INT64_MAX});
    }
    work->of_range[begin / TSW_GRAIN] = best;
    return TSW_OK;
}

static tsw_status find_ending(tsw_job *job, const int64_t *starts, ending *best) {
    const size_t rows = job->model->trace.spans.rows, ranges = (rows + TSW_GRAIN - 1) / TSW_GRAIN;
    TSW_OWNED ending *of_range = tsw_alloc(ranges, sizeof *of_range);
    if (!of_range)
        return TSW_E_MEMORY;
    TSW_TRY(tsw_parallel_ranges(rows, TSW_GRAIN, search_range,
                                &(ending_search){&job->model->trace, of_range}));
    ending own = *best = (ending){.span = -1, .first_work_ns = INT64_MAX};
    for (size_t i = 0; i < ranges; i++)
        prefer(&own, of_range[i]);
    own.span += own.span < 0 ? 0 : starts[job->comm->rank];
    TSW_SCOPED(tsw_mail) mail = {0};
    TSW_TRY(tsw_comm_allgather(job->comm, &(tsw_bytes){(char *)&own, sizeof own}, &mail));
    for (int rank = 0; rank < mail.count; rank++)
        prefer(best, *(const ending *)mail.of[rank].data);
    return TSW_OK;
}

static tsw_status walk_all_ranks(tsw_comm *comm, const int64_t *starts, tsw_path_walk *walk,
                                 tsw_path_place *place) {
    while (place->span >= 0) {
        int64_t words[sizeof *place / sizeof(int64_t)] = {0};
        if (tsw_comm_owner(comm, starts, place->span) == comm->rank) {
            TSW_TRY(tsw_path_walk_back(walk, place));
            memcpy(words, place, sizeof words);
        }
        TSW_TRY(tsw_comm_reduce(comm, TSW_REDUCE_SUM, words, TSW_COUNT(words)));
        memcpy(place, words, sizeof words);
    }
    return TSW_OK;
}

/* What precedes the first work is the runtime's start-up; the rest, the path failed to reach. */
static tsw_status add_head(tsw_path_walk *walk, int64_t told_ns, int64_t first_work_ns) {
    const int64_t split_ns = tsw_clamp(first_work_ns, walk->start_ns, told_ns);
    if (split_ns < told_ns)
        TSW_TRY(TSW_PUSH(&walk->segments,
                         (tsw_path_segment){split_ns, told_ns, -1, -1, -1, TSW_PATH_UNEXPLAINED}));
    if (walk->start_ns < split_ns)
        TSW_TRY(TSW_PUSH(&walk->segments, (tsw_path_segment){walk->start_ns, split_ns, -1, -1, -1,
                                                             TSW_PATH_RUNTIME}));
    return TSW_OK;
}

typedef struct {
    const tsw_path_walk *walk;
    const tsw_critical_path *path;
    size_t first_row;
} storing;

static tsw_status store_range(void *context, size_t begin, size_t end) {
    const storing *work = context;
    const tsw_critical_path path = *work->path;
    const tsw_kinds kinds = work->walk->trace->kinds;
    const tsw_path_segment *segments = work->walk->segments.items;
    for (size_t row = work->first_row + begin; row < work->first_row + end; row++) {
        const tsw_path_segment s = segments[path.rows - 1 - row];
        path.start_ns[row] = s.start_ns;
        path.stop_ns[row] = s.stop_ns;
        path.node[row] = s.node;
        path.category[row] = s.kind < 0 ? TSW_NO_CATEGORY : kinds.category[s.kind];
        path.name[row] = s.kind < 0 ? 0 : kinds.name[s.kind];
        path.cause[row] = s.cause;
        path.inferred[row] = s.inferred;
        path.span[row] = s.span;
        path.worked[row] = s.worked;
    }
    return TSW_OK;
}

static tsw_status store_path(tsw_job *job, tsw_path_walk *walk) {
    enum { SLAB = 64 * TSW_GRAIN };
    tsw_critical_path *path = &job->model->results.critical_path;
    TSW_TRY(tsw_table_resize(&path->table, walk->segments.count));
    /* A slab at a time, so that a long path is not held twice. */
    while (walk->segments.count > 0) {
        const size_t rows = (size_t)tsw_min(SLAB, (int64_t)walk->segments.count);
        TSW_TRY(tsw_parallel_ranges(rows, TSW_GRAIN, store_range,
                                    &(storing){walk, path, path->rows - walk->segments.count}));
        walk->segments.count -= rows;
        TSW_TRY(TSW_TRIM(&walk->segments));
    }
    if (job->comm->size == 1)
        return TSW_OK;
    TSW_TRY(tsw_table_gather(&path->table, job->model->strings, job->comm));
    return tsw_table_sort(&path->table, job->model->strings);
}

tsw_status tsw_find_critical_path(tsw_job *job) {
    const tsw_model *model = job->model;
    TSW_OWNED int64_t *starts = tsw_alloc((size_t)job->comm->size + 1, sizeof *starts);
    if (!starts)
        return TSW_E_MEMORY;
    TSW_TRY(tsw_comm_offsets(job->comm, (int64_t)model->trace.spans.rows, starts));
    int64_t totals[] = {(int64_t)model->trace.waits.rows, (int64_t)model->trace.launches.rows};
    TSW_TRY(tsw_comm_reduce(job->comm, TSW_REDUCE_SUM, totals, TSW_COUNT(totals)));
    if (starts[job->comm->size] == 0)
        return TSW_OK;
    ending end;
    TSW_TRY(find_ending(job, starts, &end));
    TSW_SCOPED(tsw_path_walk) walk = {0};
    TSW_TRY(tsw_path_walk_init(&walk, model, starts[job->comm->rank]));
    /* After the last work, a runtime that ended normally was shutting down. */
    bool shut_down = totals[1] > 0;
    for (size_t i = 0; i < model->trace.nodes.rows; i++)
        shut_down &= model->trace.nodes.complete[i];
    tsw_path_place place = {end.span,
                            model->stop_ns,
                            end.stop_ns,
                            -1,
                            -1,
                            -1,
                            shut_down ? TSW_PATH_RUNTIME : TSW_PATH_UNEXPLAINED,
                            .steps_left = 4 * (starts[job->comm->size] + totals[0]) + 1024};
    TSW_TRY(walk_all_ranks(job->comm, starts, &walk, &place));
    if (job->comm->rank == 0)
        TSW_TRY(add_head(&walk, place.told_ns, totals[1] ? end.first_work_ns : model->start_ns));
    return store_path(job, &walk);
}

const char *tsw_path_idle_name(const tsw_critical_path *path, size_t row) {
    static const char *const names[] = {"(running)", "(copying)", "(queued)",
                                        "(message)", "(runtime)", "(unexplained)"};
    return path->worked[row] ? NULL : names[path->cause[row]];
}

static tsw_status profile_range(const void *context, size_t begin, size_t end, void *part) {
    const tsw_model *model = context;
    const tsw_critical_path *path = &model->results.critical_path;
    tsw_critical_profile *profile = part;
    TSW_SCOPED(tsw_numbering) rows = {0};
    for (size_t i = begin; i < end; i++) {
        const char *idle = tsw_path_idle_name(path, i);
        const uint64_t key =
            idle ? path->cause[i] : (uint64_t)(path->category[i] + 1) << 32 | path->name[i];
        uint32_t at;
        TSW_TRY(tsw_number(&rows, key, &at));
        if (at == profile->rows) {
            tsw_critical_profile_row row = {idle ? TSW_NO_CATEGORY : path->category[i],
                                            path->name[i]};
            if (idle)
                TSW_TRY(tsw_intern_string(model->strings, idle, &row.name));
            TSW_TRY(tsw_critical_profile_push(profile, row));
        }
        const int64_t ns = path->stop_ns[i] - path->start_ns[i];
        profile->time_ns[at] = tsw_add(profile->time_ns[at], ns);
        profile->inferred_ns[at] = tsw_add(profile->inferred_ns[at], path->inferred[i] ? ns : 0);
    }
    return TSW_OK;
}

tsw_status tsw_profile_critical_path(tsw_job *job) {
    tsw_model *model = job->model;
    tsw_critical_profile *profile = &model->results.critical_profile;
    TSW_TRY(tsw_table_fill_ranges(&profile->table, model->results.critical_path.rows, profile_range,
                                  model));
    TSW_TRY(tsw_table_reduce(&profile->table, model->strings, NULL));
    int64_t total_ns = 0;
    for (size_t i = 0; i < profile->rows; i++)
        total_ns = tsw_add(total_ns, profile->time_ns[i]);
    for (size_t i = 0; i < profile->rows; i++)
        profile->share[i] = total_ns > 0 ? (double)profile->time_ns[i] / (double)total_ns : 0;
    return TSW_OK;
}
