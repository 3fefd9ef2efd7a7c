/* Each unit, which is a processor or a node's processors of one sort, is held against the median of
 * its peers twice: by the time per call of each kind of work, and then by all its work. */
#include "engine/analysis/findings/stragglers.h"

#include "engine/analysis/findings/call_time.h"
#include "kernels/base/map.h"
#include "kernels/base/memory.h"
#include "kernels/base/numbers.h"
#include "kernels/base/sort.h"

#include <math.h>
#include <stdlib.h>

TSW_DEFINE_TABLE(stragglers, TSW_STRAGGLERS, "stragglers", TSW_SPLIT, "")

static const double least_ratio =
    1.15; /* equal processors differ by a tenth, through their clocks */
static const double least_share = 0.03; /* of the run; a smaller loss is not worth a user's time */
static const double sigmas = 3;         /* the usual bound on chance */
static const double sigma_per_deviation = 1.4826; /* of a normal distribution's median deviation */
enum { ENOUGH_PEERS = 5 };                        /* to measure their spread */

/* What units are compared by. */
typedef struct {
    enum { NOTHING, TIME_PER_CALL, ALL_WORK } figure;
    int32_t kind; /* for TIME_PER_CALL */
} criterion;

typedef struct {
    int32_t node, track; /* the track is -1 for a node */
    tsw_text processor_kind;
    bool complete;
    size_t node_unit;       /* for a processor, the unit that it is part of */
    double processors;      /* those with application work */
    double peer_processors; /* the same, over all units of its level and sort */
    double work_ns;         /* application time of all its processors */
    double slower_ns;       /* per processor, lost to slower calls */
    int32_t heaviest_kind;  /* the one in which it is furthest above the mean of its peers, or -1 */
    double heaviest_ns;     /* by how much, per processor */
    size_t sample_plus_one; /* for a node, its place among the current samples */
    criterion reported;     /* the latest by which it fell behind */
    double reported_value;
} unit;

/* One unit's figure. */
typedef struct {
    size_t unit;
    tsw_text processor_kind;
    bool is_node;
    double value;
    tsw_call_time calls;
} sample;

typedef struct {
    const tsw_model *model;
    tsw_stragglers *found;
    TSW_VEC(unit) units;
    tsw_map unit_of; /* by a hash of the processor's key */
    TSW_VEC(sample) samples;
    TSW_VEC(double) deviations;
} search;

static void search_release(search *s) {
    tsw_free(s->units.items);
    tsw_map_release(&s->unit_of);
    tsw_free(s->samples.items);
    tsw_free(s->deviations.items);
}

static uint64_t unit_key(int32_t node, uint64_t id, tsw_text processor_kind, bool is_node) {
    const uint64_t key[] = {(uint64_t)node, id, processor_kind, is_node};
    return tsw_hash(key, sizeof key, 0);
}

static tsw_status add_unit(search *s, uint64_t key, unit added, int64_t *index) {
    TSW_TRY(tsw_map_number(&s->unit_of, key, index));
    return (size_t)*index < s->units.count ? TSW_OK : TSW_PUSH(&s->units, added);
}

static tsw_status list_units(search *s) {
    const tsw_tracks *tracks = &s->model->trace.tracks;
    const tsw_nodes *nodes = &s->model->trace.nodes;
    for (size_t track = 0; track < tracks->rows; track++) {
        if (tracks->type[track] != TSW_PROCESSOR)
            continue;
        unit u = {tracks->node[track], -1, tracks->kind[track], .heaviest_kind = -1};
        const size_t row = tsw_lower_bound32(nodes->node, nodes->rows, u.node);
        u.complete = row < nodes->rows && nodes->node[row] == u.node && nodes->complete[row];
        int64_t index;
        TSW_TRY(add_unit(s, unit_key(u.node, 0, u.processor_kind, true), u, &index));
        u.track = (int32_t)track;
        u.node_unit = (size_t)index;
        TSW_TRY(
            add_unit(s, unit_key(u.node, tracks->id[track], u.processor_kind, false), u, &index));
    }
    return TSW_OK;
}

/* Nodes come first, so that a node's row can stand for its processors'. Sorts are only grouped. */
static int compare_samples(const void *left, const void *right) {
    const sample *a = left, *b = right;
    if (a->is_node != b->is_node)
        return TSW_ORDER(b->is_node, a->is_node);
    if (a->processor_kind != b->processor_kind)
        return TSW_ORDER(a->processor_kind, b->processor_kind);
    if (a->value != b->value)
        return TSW_ORDER(a->value, b->value);
    return TSW_ORDER(a->unit, b->unit);
}

static int compare_doubles(const void *left, const void *right) {
    return TSW_ORDER(*(const double *)left, *(const double *)right);
}

/* A standard deviation that the stragglers themselves do not inflate. */
static tsw_status robust_spread(search *s, const sample *peers, size_t count, double *spread) {
    *spread = 0;
    if (count < ENOUGH_PEERS)
        return TSW_OK;
    TSW_TRY(TSW_RESERVE(&s->deviations, count));
    for (size_t i = 0; i < count; i++)
        s->deviations.items[i] = fabs(peers[i].value - peers[(count - 1) / 2].value);
    qsort(s->deviations.items, count, sizeof *s->deviations.items, compare_doubles);
    *spread = sigma_per_deviation * s->deviations.items[(count - 1) / 2];
    return TSW_OK;
}

static int64_t whole_ns(double ns) {
    return (int64_t)fmin(ns, (double)TSW_TIME_LIMIT);
}

static tsw_status report(search *s, criterion by, const sample *own, double usual,
                         double excess_ns) {
    unit *u = &s->units.items[own->unit];
    /* More work that is mostly those slower calls has its row already. */
    if (by.figure == ALL_WORK && (u->slower_ns > excess_ns / 2 || u->heaviest_kind < 0))
        return TSW_OK;
    u->slower_ns += excess_ns;
    u->reported = by;
    u->reported_value = own->value;
    const unit *node = &s->units.items[u->node_unit];
    if (!own->is_node && node->reported.figure == by.figure && node->reported.kind == by.kind &&
        own->value < least_ratio * node->reported_value)
        return TSW_OK;
    tsw_stragglers_row row = {
        -whole_ns(excess_ns),     u->node,           u->track,
        u->heaviest_kind,         u->processor_kind, .ratio = own->value / usual,
        .call_ns = TSW_TIME_LIMIT};
    if (by.figure == TIME_PER_CALL) {
        row.kind = by.kind;
        row.slower_calls = true;
        row.call_ns = whole_ns(own->value);
        row.usual_ns = whole_ns(usual * sqrt(least_ratio)); /* half way to being a straggler */
    }
    return tsw_stragglers_push(s->found, row);
}

/* Holds each of the peers, which ascend by value, against the median one. Of an even number the
 * lower is taken, so that one of two can fall behind. */
static tsw_status judge_peers(search *s, criterion by, const sample *peers, size_t count) {
    const sample *median = &peers[(count - 1) / 2];
    if (median->value <= 0 || peers[count - 1].value < least_ratio * median->value)
        return TSW_OK;
    double spread;
    TSW_TRY(robust_spread(s, peers, count, &spread));
    const double run_ns = (double)(s->model->stop_ns - s->model->start_ns);
    for (const sample *own = median + 1; own < peers + count; own++) {
        const double gap = own->value - median->value;
        double error = 0, excess_ns = gap;
        const unit *u = &s->units.items[own->unit], *usual = &s->units.items[median->unit];
        if (by.figure == TIME_PER_CALL) {
            error = sqrt(tsw_call_time_variance(&median->calls) *
                         (1 / own->calls.kept + 1 / median->calls.kept));
            excess_ns = gap * own->calls.calls / u->processors;
            /* A few calls have no usual time. Slower calls keep nobody waiting if there are fewer
             * of them, or if they only look slower because a trim clipped those of the peers. */
            if (own->calls.calls < TSW_USUAL_CALLS * u->processors ||
                u->work_ns / u->processors - usual->work_ns / usual->processors < excess_ns / 2)
                continue;
        }
        if (own->value >= least_ratio * median->value && gap > sigmas * fmax(spread, error) &&
            excess_ns >= least_share * run_ns)
            TSW_TRY(report(s, by, own, median->value, excess_ns));
    }
    return TSW_OK;
}

static void update_heaviest(search *s, int32_t kind, const sample *peers, size_t count) {
    double sum_ns = 0;
    for (size_t i = 0; i < count; i++)
        sum_ns += peers[i].calls.calls * peers[i].value;
    for (size_t i = 0; i < count; i++) {
        unit *u = &s->units.items[peers[i].unit];
        const double above_ns =
            peers[i].calls.calls * peers[i].value / u->processors - sum_ns / u->peer_processors;
        if (above_ns > u->heaviest_ns) {
            u->heaviest_ns = above_ns;
            u->heaviest_kind = kind;
        }
    }
}

/* Splits the samples into sets of peers, judges each unless `judged` is false, and empties them. */
static tsw_status judge_samples(search *s, criterion by, bool judged) {
    sample *samples = s->samples.items;
    const size_t count = s->samples.count;
    if (count > 2)
        qsort(samples, count, sizeof *samples, compare_samples);
    for (size_t begin = 0, end = 0; begin < count; begin = end) {
        while (end < count && samples[end].is_node == samples[begin].is_node &&
               samples[end].processor_kind == samples[begin].processor_kind)
            s->units.items[samples[end++].unit].sample_plus_one = 0;
        if (by.figure == TIME_PER_CALL)
            update_heaviest(s, by.kind, samples + begin, end - begin);
        if (judged)
            TSW_TRY(judge_peers(s, by, samples + begin, end - begin));
    }
    s->samples.count = 0;
    return TSW_OK;
}

/* One kind of application work, with its rows of kinds_by_processor. */
typedef struct {
    int32_t kind;
    tsw_rows rows;
    bool enclosing;
} placed_kind;

static size_t unit_of_row(const search *s, size_t row) {
    const tsw_processor_kinds *table = &s->model->results.kinds_by_processor;
    return (size_t)tsw_map_get(&s->unit_of,
                               unit_key(table->node[row], table->id[row], table->kind[row], false));
}

static tsw_status count_work(search *s, placed_kind work) {
    for (size_t row = work.rows.begin; row < work.rows.end; row++) {
        const tsw_call_time calls =
            tsw_call_time_of_row(&s->model->results.kinds_by_processor, row);
        unit *u = &s->units.items[unit_of_row(s, row)], *node = &s->units.items[u->node_unit];
        node->processors += u->processors == 0;
        u->processors = 1;
        u->work_ns += calls.calls * calls.mean_ns;
        node->work_ns += calls.calls * calls.mean_ns;
    }
    return TSW_OK;
}

static tsw_status judge_calls(search *s, placed_kind work) {
    for (size_t row = work.rows.begin; row < work.rows.end; row++) {
        const tsw_call_time calls =
            tsw_call_time_of_row(&s->model->results.kinds_by_processor, row);
        const size_t index = unit_of_row(s, row), node_unit = s->units.items[index].node_unit;
        unit *node = &s->units.items[node_unit];
        if (node->sample_plus_one == 0) {
            TSW_TRY(TSW_PUSH(&s->samples, (sample){node_unit, node->processor_kind, true}));
            node->sample_plus_one = s->samples.count;
        }
        sample *of_node = &s->samples.items[node->sample_plus_one - 1];
        tsw_call_time_merge(&of_node->calls, &calls);
        of_node->value = of_node->calls.mean_ns;
        TSW_TRY(TSW_PUSH(&s->samples,
                         (sample){index, node->processor_kind, false, calls.mean_ns, calls}));
    }
    return judge_samples(s, (criterion){TIME_PER_CALL, work.kind}, !work.enclosing);
}

#define SAME_KIND(a, i, b, j)                                              \
    ((a)->name[i] == (b)->name[j] && (a)->variant[i] == (b)->variant[j] && \
     (a)->category[i] == (b)->category[j])

/* The three tables are in one order. An enclosing task only launches and waits, but an enclosing
 * region's own time is work: it is all there is where only MPI was traced. */
static tsw_status visit_kinds(search *s, tsw_status (*visit)(search *, placed_kind)) {
    const tsw_kinds *all = &s->model->trace.kinds;
    const tsw_kind_stats *used = &s->model->results.kinds;
    const tsw_processor_kinds *placed = &s->model->results.kinds_by_processor;
    tsw_rows rows = {0};
    for (size_t kind = 0, next = 0; kind < all->rows && next < used->rows; kind++) {
        if (!SAME_KIND(all, kind, used, next))
            continue;
        const bool enclosing = used->covers_run[next++];
        rows.begin = rows.end;
        while (rows.end < placed->rows && SAME_KIND(all, kind, placed, rows.end))
            rows.end++;
        if (all->role[kind] == TSW_ROLE_APPLICATION &&
            (!enclosing || all->category[kind] == TSW_REGION))
            TSW_TRY(visit(s, (placed_kind){(int32_t)kind, rows, enclosing}));
    }
    return TSW_OK;
}

static tsw_status count_peers(search *s) {
    TSW_SCOPED(tsw_map) processors = {0};
    for (const unit *u = s->units.items; u < s->units.items + s->units.count; u++) {
        const int64_t before = tsw_max(tsw_map_get(&processors, u->processor_kind), 0);
        TSW_TRY(tsw_map_set(&processors, u->processor_kind,
                            before + (u->track >= 0 && u->processors > 0)));
    }
    for (unit *u = s->units.items; u < s->units.items + s->units.count; u++)
        u->peer_processors = (double)tsw_map_get(&processors, u->processor_kind);
    return TSW_OK;
}

tsw_status tsw_find_stragglers(const tsw_model *model, tsw_stragglers *found) {
    if (model->results.processors.rows < 2)
        return TSW_OK;
    TSW_SCOPED(search) s = {.model = model, .found = found};
    TSW_TRY(list_units(&s));
    TSW_TRY(visit_kinds(&s, count_work));
    TSW_TRY(count_peers(&s));
    TSW_TRY(visit_kinds(&s, judge_calls));
    for (size_t i = 0; i < s.units.count; i++) {
        const unit *u = &s.units.items[i];
        /* A cut log lacks work, and would pull the median down. */
        if (u->processors > 0 && u->complete)
            TSW_TRY(TSW_PUSH(&s.samples, (sample){i, u->processor_kind, u->track < 0,
                                                  u->work_ns / u->processors}));
    }
    TSW_TRY(judge_samples(&s, (criterion){ALL_WORK}, true));
    return tsw_table_sort(&found->table, model->strings);
}
