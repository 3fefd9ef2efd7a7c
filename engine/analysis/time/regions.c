/* The results that only traces of regions have: wait states, and the profile by call path. */
#include "engine/analysis/time/call_paths.h"
#include "engine/analysis/time/time.h"
#include "kernels/base/map.h"
#include "kernels/base/memory.h"
#include "kernels/base/numbers.h"
#include "kernels/base/parallel.h"
#include "kernels/table/exchange.h"

enum { WAITS_PER_TASK = 8 * TSW_GRAIN };

typedef struct {
    const tsw_trace *trace;
    tsw_wait_states *parts; /* by range */
} summary;

static tsw_status sum_waits(void *context, size_t begin, size_t end) {
    const summary *s = context;
    const tsw_trace *trace = s->trace;
    const tsw_waits *waits = &trace->waits;
    tsw_wait_states *part = &s->parts[begin / WAITS_PER_TASK];
    TSW_SCOPED(tsw_map) rows = {0};
    size_t first_row = 0; /* of the current node */
    int32_t node = -1;
    for (size_t i = begin; i < end; i++) {
        const int64_t ns = waits->ready_ns[i] - waits->start_ns[i];
        const int32_t span = waits->span[i], kind = trace->spans.kind[span];
        if (ns == 0)
            continue;
        if (node != trace->tracks.node[trace->spans.track[span]]) {
            node = trace->tracks.node[trace->spans.track[span]];
            first_row = part->rows;
            tsw_map_release(&rows);
        }
        int64_t number;
        TSW_TRY(tsw_map_number(&rows, (uint64_t)kind << 8 | waits->pattern[i], &number));
        const size_t row = first_row + (size_t)number;
        if (row == part->rows)
            TSW_TRY(tsw_wait_states_push(
                part, (tsw_wait_states_row){waits->pattern[i], trace->kinds.name[kind], node}));
        part->time_ns[row] = tsw_add(part->time_ns[row], ns);
        part->count[row]++;
    }
    return TSW_OK;
}

static tsw_status summarise_waits(tsw_job *job) {
    tsw_model *model = job->model;
    const size_t count = model->trace.waits.rows / WAITS_PER_TASK + 1;
    TSW_OWNED tsw_wait_states *parts = tsw_alloc(count, sizeof *parts);
    if (!parts)
        return TSW_E_MEMORY;
    for (size_t i = 0; i < count; i++)
        parts[i] = TSW_EMPTY_TABLE(wait_states);
    tsw_status status = tsw_parallel_ranges(model->trace.waits.rows, WAITS_PER_TASK, sum_waits,
                                            &(summary){&model->trace, parts});
    for (size_t i = 0; i < count; i++) {
        if (status == TSW_OK)
            status = tsw_table_append(&model->results.wait_states.table, &parts[i].table);
        tsw_table_release(&parts[i].table);
    }
    TSW_TRY(status);
    return tsw_table_collect(&model->results.wait_states.table, model->strings, job->comm);
}

/* The kinds are the same on every rank, so all ranks agree. */
static bool has_regions(const tsw_kinds *kinds) {
    for (size_t i = 0; i < kinds->rows; i++)
        if (kinds->category[i] == TSW_REGION)
            return true;
    return false;
}

tsw_status tsw_summarise_regions(tsw_job *job) {
    if (!has_regions(&job->model->trace.kinds))
        return TSW_OK;
    TSW_TRY(summarise_waits(job));
    return tsw_profile_call_paths(job);
}
