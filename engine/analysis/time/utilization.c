/* Each curve is a run of cells that all threads and ranks add to; fractions are taken last. */
#include "engine/analysis/time/utilization.h"

#include "kernels/base/memory.h"
#include "kernels/base/parallel.h"
#include "kernels/base/sort.h"

#include <math.h>
#include <string.h>

/* Each node's curve has all the bins up to FINE_NODES nodes. Beyond that, bins are merged in pairs
 * as the nodes double, so that the table stays small. */
enum { FINE_NODES = 64, FEWEST_BINS = 8 };

/* Curves are in the order of the table: each kind's overall curve, then its nodes'. */
typedef struct tsw_usage_curve {
    uint32_t track; /* one of its tracks, for the kind, the type and the known time */
    int32_t node;
    size_t overall;    /* the index of its kind's overall curve */
    size_t stride;     /* bins merged into one */
    size_t first_cell; /* two cells a bin: used, and used by the application */
    size_t first_row, rows;
    int64_t capacity;
} curve;

void tsw_usage_release(tsw_usage *usage) {
    tsw_free(usage->known_until_ns);
    tsw_free(usage->curves);
    tsw_free(usage->curve_of_track);
    tsw_free(usage->cells);
    *usage = (tsw_usage){0};
}

static int64_t known_until(const tsw_model *model, size_t track) {
    const tsw_nodes *nodes = &model->trace.nodes;
    const int32_t node = model->trace.tracks.node[track];
    const size_t row = tsw_lower_bound32(nodes->node, nodes->rows, node);
    /* Other nodes log copies to a node whose own log is absent, but not its processors' work. */
    if (row == nodes->rows || nodes->node[row] != node)
        return model->trace.tracks.type[track] == TSW_PROCESSOR ? model->start_ns : model->stop_ns;
    if (nodes->complete[row])
        return model->stop_ns;
    return tsw_clamp(nodes->known_until_ns[row], model->start_ns, model->stop_ns);
}

static int compare_groups(const void *context, uint32_t a, uint32_t b) {
    const tsw_model *model = context;
    const tsw_tracks *tracks = &model->trace.tracks;
    if (tracks->kind[a] == tracks->kind[b])
        return TSW_ORDER(tracks->type[a], tracks->type[b]);
    return strcmp(tsw_model_text(model, tracks->kind[a]), tsw_model_text(model, tracks->kind[b]));
}

static void add_curve(tsw_usage *usage, curve added) {
    added.first_cell = usage->cell_count;
    usage->cell_count += 2 * (TSW_BINS / added.stride);
    usage->curves[usage->curve_count++] = added;
}

static tsw_status plan_curves(tsw_usage *usage) {
    const tsw_model *model = usage->model;
    const tsw_tracks *tracks = &model->trace.tracks;
    TSW_OWNED uint32_t *order = tsw_alloc(tracks->rows, sizeof *order);
    if (!order)
        return TSW_E_MEMORY;
    for (size_t i = 0; i < tracks->rows; i++)
        order[i] = (uint32_t)i;
    TSW_TRY(tsw_sort_order(order, tracks->rows, compare_groups, model));

    size_t stride = 1, overall = 0;
    while (stride * FINE_NODES < model->trace.nodes.rows && stride * FEWEST_BINS < TSW_BINS)
        stride *= 2;
    for (size_t i = 0; i < tracks->rows; i++) {
        const uint32_t track = order[i];
        const bool new_group = i == 0 || compare_groups(model, order[i - 1], track) != 0;
        if (new_group) {
            overall = usage->curve_count;
            add_curve(usage, (curve){track, -1, overall, 1});
        }
        if (new_group || tracks->node[order[i - 1]] != tracks->node[track])
            add_curve(usage, (curve){track, tracks->node[track], overall, stride});
        usage->curve_of_track[track] = usage->curve_count - 1;
    }
    return TSW_OK;
}

tsw_status tsw_usage_init(tsw_usage *usage, const tsw_model *model) {
    const size_t tracks = model->trace.tracks.rows;
    usage->model = model;
    usage->known_until_ns = tsw_alloc(tracks, sizeof *usage->known_until_ns);
    usage->curves = tsw_alloc(2 * tracks, sizeof *usage->curves);
    usage->curve_of_track = tsw_alloc(tracks, sizeof *usage->curve_of_track);
    if (!usage->known_until_ns || !usage->curves || !usage->curve_of_track)
        return TSW_E_MEMORY;
    const tsw_wide length = model->stop_ns - model->start_ns;
    for (int bin = 0; bin <= TSW_BINS; bin++)
        usage->edges[bin] = model->start_ns + (int64_t)(length * bin / TSW_BINS);
    for (size_t track = 0; track < tracks; track++)
        usage->known_until_ns[track] = known_until(model, track);
    TSW_TRY(plan_curves(usage));
    usage->cells = tsw_alloc(usage->cell_count, sizeof *usage->cells);
    return usage->cells ? TSW_OK : TSW_E_MEMORY;
}

void tsw_usage_ends(const tsw_usage *usage, size_t track, int64_t ends[TSW_BINS + 1]) {
    for (size_t bin = 0; bin < TSW_BINS; bin++)
        ends[bin] = tsw_min(usage->edges[bin + 1], usage->known_until_ns[track]);
    ends[TSW_BINS] = INT64_MAX;
}

static void add_bins(tsw_usage *usage, const curve *to, size_t column, const tsw_wide *bins) {
    tsw_wide_sum *cell = &usage->cells[to->first_cell + column];
    for (size_t bin = 0; bin < TSW_BINS; cell += 2) {
        tsw_wide sum = 0;
        for (const size_t end = bin + to->stride; bin < end; bin++)
            sum += bins[bin];
        if (sum > 0)
            tsw_wide_sum_add(cell, (unsigned __int128)sum);
    }
}

void tsw_usage_add(tsw_usage *usage, size_t track, const tsw_wide *used,
                   const tsw_wide *application) {
    const curve *own = &usage->curves[usage->curve_of_track[track]];
    const curve *const both[] = {own, &usage->curves[own->overall]};
    for (size_t i = 0; i < TSW_COUNT(both); i++) {
        add_bins(usage, both[i], 0, used);
        if (application)
            add_bins(usage, both[i], 1, application);
    }
}

/* What full use of a node's tracks would add up to between two times. */
static double full_use_of_node(const tsw_usage *usage, const curve *c, int64_t start,
                               int64_t stop) {
    const int64_t known_ns = tsw_min(stop, usage->known_until_ns[c->track]) - start;
    return (double)c->capacity * (double)tsw_max(known_ns, 0);
}

static double full_use(const tsw_usage *usage, size_t index, size_t bin) {
    const curve *c = &usage->curves[index];
    const int64_t start = usage->edges[bin], stop = usage->edges[bin + c->stride];
    if (c->overall != index)
        return full_use_of_node(usage, c, start, stop);
    double sum = 0;
    for (size_t i = index + 1; i < usage->curve_count && usage->curves[i].overall == index; i++)
        sum += full_use_of_node(usage, &usage->curves[i], start, stop);
    return sum;
}

static tsw_status count_rows(void *context, size_t begin, size_t end) {
    tsw_usage *usage = context;
    for (size_t i = begin; i < end; i++)
        for (size_t bin = 0; bin < TSW_BINS; bin += usage->curves[i].stride)
            usage->curves[i].rows += full_use(usage, i, bin) > 0;
    return TSW_OK;
}

static tsw_status fill_rows(void *context, size_t begin, size_t end) {
    const tsw_usage *usage = context;
    const tsw_tracks *tracks = &usage->model->trace.tracks;
    const tsw_utilization *table = &usage->model->results.utilization;
    for (size_t i = begin; i < end; i++) {
        const curve *c = &usage->curves[i];
        const tsw_wide_sum *cell = &usage->cells[c->first_cell];
        for (size_t bin = 0, row = c->first_row; bin < TSW_BINS; bin += c->stride, cell += 2) {
            const double full = full_use(usage, i, bin);
            if (full <= 0)
                continue;
            table->group[row] = tracks->kind[c->track];
            table->type[row] = tracks->type[c->track];
            table->node[row] = c->node;
            table->start_ns[row] = usage->edges[bin];
            table->stop_ns[row] = usage->edges[bin + c->stride];
            table->value[row] = fmin((double)tsw_wide_sum_value(&cell[0]) / full, 1);
            table->application[row++] = fmin((double)tsw_wide_sum_value(&cell[1]) / full, 1);
        }
    }
    return TSW_OK;
}

tsw_status tsw_usage_finish(tsw_usage *usage, tsw_job *job, const int64_t *capacity) {
    enum { CURVES_PER_TASK = 64 };
    TSW_TRY(tsw_wide_sums_reduce(job->comm, usage->cells, usage->cell_count));
    if (job->comm->rank != 0)
        return TSW_OK;
    for (size_t track = 0; track < usage->model->trace.tracks.rows; track++) {
        curve *c = &usage->curves[usage->curve_of_track[track]];
        c->capacity = tsw_add(c->capacity, capacity[track]);
    }
    TSW_TRY(tsw_parallel_ranges(usage->curve_count, CURVES_PER_TASK, count_rows, usage));
    size_t rows = 0;
    for (size_t i = 0; i < usage->curve_count; i++) {
        usage->curves[i].first_row = rows;
        rows += usage->curves[i].rows;
    }
    TSW_TRY(tsw_table_resize(&job->model->results.utilization.table, rows));
    return tsw_parallel_ranges(usage->curve_count, CURVES_PER_TASK, fill_rows, usage);
}
