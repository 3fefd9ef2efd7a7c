/* Each Massif process's curve, peak and tree at the peak, and how the processes differ. */
#include "engine/analysis/memory/heap.h"

#include "engine/analysis/memory/memory.h"
#include "kernels/base/memory.h"
#include "kernels/base/parallel.h"
#include "kernels/base/sort.h"
#include "kernels/table/exchange.h"

#include <string.h>

#define AS_COPY(type, name, ...) .name = from.name,

static int64_t total_bytes(const tsw_heap_samples *samples, int64_t row) {
    if (row < 0)
        return 0;
    return samples->heap_bytes[row] + samples->extra_bytes[row] + samples->stack_bytes[row];
}

static int64_t cell_or(const int64_t *column, int64_t row, int64_t none) {
    return row < 0 ? none : column[row];
}

static void keep_larger(const tsw_heap_samples *samples, int64_t *best, int64_t row) {
    if (*best < 0 || total_bytes(samples, row) > total_bytes(samples, *best))
        *best = row;
}

/* Of an xtree's metrics, totB is all that was allocated and curB what is still held. The others
 * count blocks or frees, and are no answer to where the memory went. */
static void choose_samples(const tsw_model *model, tsw_heap_process *process) {
    const tsw_heap_samples *samples = &model->trace.heap_samples;
    const bool xtree = process->header.measure == TSW_MEASURE_XTREE;
    for (int64_t i = (int64_t)process->samples.begin; i < (int64_t)process->samples.end; i++) {
        const char *metric = tsw_model_text(model, samples->metric[i]);
        const bool held = !xtree || strcmp(metric, "curB") == 0;
        if (!held && strcmp(metric, "totB") != 0)
            continue;
        keep_larger(samples, &process->largest, i);
        if (samples->peak[i])
            process->peak = i;
        if (held)
            process->final = i;
        if (samples->detailed[i])
            keep_larger(samples, &process->sites, i);
        if (samples->detailed[i] && held)
            process->final_sites = i;
    }
    if (process->peak >= 0 && samples->detailed[process->peak])
        process->sites = process->peak;
}

static tsw_status add_process(tsw_model *model, const tsw_heap_process *process) {
    const tsw_heap_samples *samples = &model->trace.heap_samples;
    const tsw_heap_inputs_row from = process->header;
    const tsw_heap_processes_row row = {
        TSW_HEAP_HEADER_COLUMNS(AS_COPY).snapshots =
            (int64_t)(process->samples.end - process->samples.begin),
        .peak_snapshot = cell_or(samples->snapshot, process->peak, -1),
        .peak_time = cell_or(samples->time, process->peak, 0),
        .peak_bytes = total_bytes(samples, process->peak),
        .largest_snapshot = cell_or(samples->snapshot, process->largest, -1),
        .largest_time = cell_or(samples->time, process->largest, 0),
        .largest_bytes = total_bytes(samples, process->largest),
        .sites_snapshot = cell_or(samples->snapshot, process->sites, -1),
        .final_bytes = cell_or(samples->heap_bytes, process->final, 0),
        .final_sites_snapshot = cell_or(samples->snapshot, process->final_sites, -1),
    };
    return tsw_heap_processes_push(&model->results.heap_processes, row);
}

static tsw_status add_snapshots(tsw_model *model, const tsw_heap_process *process) {
    const tsw_heap_inputs_row *owner = &process->header;
    for (size_t i = process->samples.begin; i < process->samples.end; i++) {
        const tsw_heap_samples_row from = tsw_heap_samples_get(&model->trace.heap_samples, i);
        const tsw_heap_snapshots_row row = {.node = owner->node,
                                            .input = owner->input,
                                            .time_unit = owner->time_unit,
                                            TSW_HEAP_FIGURE_COLUMNS(AS_COPY)};
        TSW_TRY(tsw_heap_snapshots_push(&model->results.heap_snapshots, row));
    }
    return TSW_OK;
}

typedef struct {
    tsw_model *model;
    TSW_VEC(tsw_heap_process) processes;
    TSW_VEC(size_t) first_site;
} summary;

static void summary_release(summary *s) {
    tsw_free(s->processes.items);
    tsw_free(s->first_site.items);
}

static tsw_rows sites_tree(const tsw_model *model, const tsw_heap_process *process) {
    return process->sites < 0 ? (tsw_rows){0}
                              : tsw_heap_tree(&model->trace, (size_t)process->sites);
}

#define AS_STORE(type, name, ...) sites->name[row] = frames->name[frame];

static tsw_status fill_sites(void *context, size_t index) {
    const summary *s = context;
    const tsw_heap_process *process = &s->processes.items[index];
    const tsw_heap_entries *entries = &s->model->trace.heap_entries;
    const tsw_heap_frames *frames = &s->model->trace.heap_frames;
    const tsw_heap_sites *sites = &s->model->results.heap_sites;
    const tsw_rows tree = sites_tree(s->model, process);
    const size_t first = s->first_site.items[index];
    for (size_t site = 0, entry = tree.begin; entry < tree.end; site++, entry++) {
        const size_t row = first + site;
        const int32_t frame = entries->frame[entry];
        int32_t parent = (int32_t)site - 1;
        while (parent >= 0 && sites->depth[first + (size_t)parent] >= entries->depth[entry])
            parent = sites->parent[first + (size_t)parent];
        sites->node[row] = process->header.node;
        sites->input[row] = process->header.input;
        sites->site[row] = (int32_t)site;
        sites->parent[row] = parent;
        sites->depth[row] = entries->depth[entry];
        sites->bytes[row] = entries->bytes[entry];
        TSW_HEAP_PLACE_COLUMNS(AS_STORE)
    }
    return TSW_OK;
}

static tsw_heap_process process_of(const tsw_trace *trace, size_t input) {
    tsw_heap_process process = {tsw_heap_inputs_get(&trace->heap_inputs, input),
                                tsw_heap_samples_of(trace, input)};
    process.peak = process.largest = process.sites = process.final = process.final_sites = -1;
    return process;
}

static tsw_status summarise_own(tsw_model *model) {
    TSW_SCOPED(summary) s = {.model = model};
    size_t sites = 0;
    for (size_t i = 0; i < model->trace.heap_inputs.rows; i++) {
        tsw_heap_process process = process_of(&model->trace, i);
        if (process.samples.begin == process.samples.end)
            continue;
        choose_samples(model, &process);
        TSW_TRY(add_process(model, &process));
        TSW_TRY(add_snapshots(model, &process));
        TSW_TRY(TSW_PUSH(&s.processes, process));
        TSW_TRY(TSW_PUSH(&s.first_site, sites));
        const tsw_rows tree = sites_tree(model, &process);
        sites += tree.end - tree.begin;
    }
    TSW_TRY(tsw_table_resize(&model->results.heap_sites.table, sites));
    TSW_TRY(tsw_parallel_for(s.processes.count, fill_sites, &s));
    TSW_TRY(tsw_heap_owners(model, s.processes.items, s.processes.count));
    return tsw_heap_totals(model, s.processes.items, s.processes.count);
}

/* No rank holds snapshots of a file that is all damage, or that the trims emptied. */
static tsw_status add_empty_processes(tsw_model *model) {
    tsw_heap_processes *processes = &model->results.heap_processes;
    const size_t known = processes->rows;
    for (size_t i = 0, row = 0; i < model->trace.heap_inputs.rows; i++) {
        const tsw_heap_process empty = process_of(&model->trace, i);
        if (row < known && processes->node[row] == empty.header.node)
            row++;
        else
            TSW_TRY(add_process(model, &empty));
    }
    return tsw_table_sort(&processes->table, model->strings);
}

/* Mapped pages include code, stacks and the allocator's reserve, so they cannot be held against a
 * heap. The measure of most files is the one compared. */
static tsw_heap_measure usual_measure(const tsw_heap_processes *processes) {
    int64_t files[TSW_MEASURE_XTREE + 1] = {0};
    for (size_t i = 0; i < processes->rows; i++)
        files[processes->measure[i]] += processes->snapshots[i] > 0;
    return files[TSW_MEASURE_PAGES] > files[TSW_MEASURE_HEAP] ? TSW_MEASURE_PAGES
                                                              : TSW_MEASURE_HEAP;
}

static tsw_status add_spread(tsw_results *results) {
    const tsw_heap_processes *processes = &results->heap_processes;
    const tsw_heap_measure measure = usual_measure(processes);
    TSW_LOCAL_VEC(int64_t, bytes);
    TSW_LOCAL_VEC(uint32_t, rows);
    for (size_t i = 0; i < processes->rows; i++) {
        if (processes->snapshots[i] == 0 || processes->measure[i] != measure)
            continue;
        TSW_TRY(TSW_PUSH(&bytes, processes->largest_bytes[i]));
        TSW_TRY(TSW_PUSH(&rows, (uint32_t)i));
    }
    if (bytes.count == 0)
        return TSW_OK;
    TSW_TRY(tsw_sort_pairs(bytes.items, rows.items, bytes.count));
    const size_t last = bytes.count - 1;
    const int64_t twice_median = bytes.items[last / 2] + bytes.items[bytes.count / 2];
    tsw_heap_spread_row row = {(int64_t)bytes.count, bytes.items[0],     twice_median / 2,
                               bytes.items[last],    .outlier_node = -1, .measure = measure};
    if (row.min_bytes < row.max_bytes) {
        /* On a tie, as between two processes, the larger is the one that runs out of memory. */
        const bool high = row.min_bytes + row.max_bytes >= twice_median;
        row.outlier_bytes = high ? row.max_bytes : row.min_bytes;
        const uint32_t outlier =
            rows.items[tsw_lower_bound(bytes.items, bytes.count, row.outlier_bytes)];
        row.outlier_node = processes->node[outlier];
        row.outlier_input = processes->input[outlier];
    }
    return tsw_heap_spread_push(&results->heap_spread, row);
}

tsw_status tsw_summarise_heap(tsw_job *job) {
    tsw_model *model = job->model;
    if (model->trace.heap_inputs.rows == 0)
        return TSW_OK;
    TSW_TRY(tsw_heap_trim(job));
    TSW_TRY(tsw_heap_fold(job));
    TSW_TRY(summarise_own(model));
    tsw_results *results = &model->results;
    tsw_table *const tables[] = {&results->heap_processes.table, &results->heap_snapshots.table,
                                 &results->heap_sites.table,     &results->heap_functions.table,
                                 &results->heap_lines.table,     &results->heap_growth.table,
                                 &results->memory_lines.table};
    for (size_t i = 0; i < TSW_COUNT(tables); i++)
        TSW_TRY(tsw_table_gather(tables[i], model->strings, job->comm));
    if (job->comm->rank != 0)
        return TSW_OK;
    TSW_TRY(add_empty_processes(model));
    return add_spread(results);
}
