#include "engine/analysis/findings/stragglers.h"

#include "engine/analysis/findings/steady.h"
#include "kernels/base/map.h"
#include "kernels/base/memory.h"
#include "kernels/base/numbers.h"
#include "kernels/base/sort.h"

#include <math.h>
#include <stdlib.h>

TSW_DEFINE_TABLE(laggards, TSW_LAGGARDS, "laggards", TSW_SPLIT, "")

static const double least_ratio = 1.15, least_share = 0.03, sigmas = 3;
static const double sigma_per_deviation = 1.4826; /* of a normal distribution's median deviation */
enum { ENOUGH_PEERS = 5 };                        /* to measure their spread */

/* A processor, or a node's processors of one sort. */
typedef struct {
    int32_t node, track;
    tsw_text pool;
    bool complete;
    size_t whole;     /* for a processor, its node's unit */
    double members;   /* processors with application work */
    double work_ns;   /* application time of all its members */
    double slower_ns; /* per member, lost to slower calls */
    double lead_ns;   /* per member, how far its worst kind is above the mean of all peers */
    int32_t lead_kind;
    /* For a node: the finding that stands for its processors too. */
    int32_t flagged_kind;
    double flagged_value;
} unit;

/* A unit's calls of one kind, or (with kind -1) all its work. */
typedef struct {
    size_t unit;
    tsw_text pool;
    bool is_node;
    double value;
    tsw_steady calls;
} entry;

typedef struct {
    const tsw_model *model;
    tsw_laggards *found;
    TSW_VEC(unit) units;
    tsw_map unit_of; /* by a hash of the processor's key */
    TSW_VEC(entry) entries;
    TSW_VEC(double) scratch;
    size_t *entry_of_unit; /* for nodes, one more than the index in entries */
    double *peers_of_unit; /* members of all units of its level and pool */
} finder;

static void finder_release(finder *f) {
    tsw_free(f->units.items);
    tsw_map_release(&f->unit_of);
    tsw_free(f->entries.items);
    tsw_free(f->scratch.items);
    tsw_free(f->entry_of_unit);
    tsw_free(f->peers_of_unit);
}

static uint64_t unit_key(int32_t node, uint64_t id, tsw_text pool, bool is_node) {
    const uint64_t key[] = {(uint64_t)node, id, pool, is_node};
    return tsw_hash(key, sizeof key, 0);
}

static tsw_status add_unit(finder *f, uint64_t key, unit added, int64_t *index) {
    TSW_TRY(tsw_map_number(&f->unit_of, key, index));
    added.flagged_kind = INT32_MIN;
    added.lead_kind = -1;
    return (size_t)*index < f->units.count ? TSW_OK : TSW_PUSH(&f->units, added);
}

static tsw_status list_units(finder *f) {
    const tsw_tracks *tracks = &f->model->trace.tracks;
    const tsw_nodes *nodes = &f->model->trace.nodes;
    for (size_t track = 0; track < tracks->rows; track++) {
        if (tracks->type[track] != TSW_PROCESSOR)
            continue;
        unit u = {.node = tracks->node[track], .track = -1, .pool = tracks->kind[track]};
        const size_t row = tsw_lower_bound32(nodes->node, nodes->rows, u.node);
        u.complete = row < nodes->rows && nodes->node[row] == u.node && nodes->complete[row];
        int64_t index;
        TSW_TRY(add_unit(f, unit_key(u.node, 0, u.pool, true), u, &index));
        u.track = (int32_t)track;
        u.whole = (size_t)index;
        TSW_TRY(add_unit(f, unit_key(u.node, tracks->id[track], u.pool, false), u, &index));
    }
    f->entry_of_unit = tsw_alloc(f->units.count, sizeof *f->entry_of_unit);
    f->peers_of_unit = tsw_alloc(f->units.count, sizeof *f->peers_of_unit);
    return f->entry_of_unit && f->peers_of_unit ? TSW_OK : TSW_E_MEMORY;
}

/* Nodes first, so that a node's finding can stand for its processors'. Pools are only grouped. */
static int compare_entries(const void *left, const void *right) {
    const entry *a = left, *b = right;
    if (a->is_node != b->is_node)
        return a->is_node ? -1 : 1;
    if (a->pool != b->pool)
        return TSW_ORDER(a->pool, b->pool);
    return a->value != b->value ? TSW_ORDER(a->value, b->value) : TSW_ORDER(a->unit, b->unit);
}

static int compare_doubles(const void *left, const void *right) {
    return TSW_ORDER(*(const double *)left, *(const double *)right);
}

/* A standard deviation that the outliers themselves do not inflate. */
static tsw_status robust_spread(finder *f, const entry *peers, size_t count, double *spread) {
    *spread = 0;
    if (count < ENOUGH_PEERS)
        return TSW_OK;
    TSW_TRY(TSW_RESERVE(&f->scratch, count));
    for (size_t i = 0; i < count; i++)
        f->scratch.items[i] = fabs(peers[i].value - peers[(count - 1) / 2].value);
    qsort(f->scratch.items, count, sizeof *f->scratch.items, compare_doubles);
    *spread = sigma_per_deviation * f->scratch.items[(count - 1) / 2];
    return TSW_OK;
}

static int64_t whole_ns(double ns) {
    return (int64_t)fmin(ns, (double)TSW_TIME_LIMIT);
}

static tsw_status report(finder *f, int32_t kind, const entry *e, double usual, double excess_ns) {
    unit *u = &f->units.items[e->unit];
    const bool slower = kind >= 0;
    if (!slower && (u->slower_ns > excess_ns / 2 || u->lead_kind < 0))
        return TSW_OK;
    u->slower_ns += excess_ns;
    u->flagged_kind = kind;
    u->flagged_value = e->value;
    const unit *node = &f->units.items[u->whole];
    if (!e->is_node && node->flagged_kind == kind && e->value < least_ratio * node->flagged_value)
        return TSW_OK;
    return tsw_laggards_push(f->found,
                             (tsw_laggards_row){
                                 .minus_excess_ns = -whole_ns(excess_ns),
                                 .node = u->node,
                                 .track = u->track,
                                 .kind = slower ? kind : u->lead_kind,
                                 .pool = u->pool,
                                 .slower = slower,
                                 .ratio = e->value / usual,
                                 .call_ns = slower ? whole_ns(e->value) : TSW_TIME_LIMIT,
                                 .usual_ns = slower ? whole_ns(usual * sqrt(least_ratio)) : 0,
                             });
}

/* Holds each of the peers, which ascend by value, against the median one. */
static tsw_status judge_peers(finder *f, int32_t kind, const entry *peers, size_t count) {
    const entry *median = &peers[(count - 1) / 2];
    if (median->value <= 0 || peers[count - 1].value < least_ratio * median->value)
        return TSW_OK;
    double spread;
    TSW_TRY(robust_spread(f, peers, count, &spread));
    const double run_ns = (double)(f->model->stop_ns - f->model->start_ns);
    for (const entry *e = median + 1; e < peers + count; e++) {
        const double gap = e->value - median->value;
        double error = 0, excess_ns = gap;
        if (kind >= 0) {
            error = sqrt(tsw_steady_variance(&median->calls) *
                         (1 / e->calls.kept + 1 / median->calls.kept));
            excess_ns = gap * e->calls.calls / f->units.items[e->unit].members;
        }
        if (e->value >= least_ratio * median->value && gap > sigmas * fmax(spread, error) &&
            excess_ns >= least_share * run_ns)
            TSW_TRY(report(f, kind, e, median->value, excess_ns));
    }
    return TSW_OK;
}

/* Notes, for each unit, the kind in which it is furthest above the mean of all its peers. */
static void note_leads(finder *f, int32_t kind, const entry *peers, size_t count) {
    double sum_ns = 0;
    for (size_t i = 0; i < count; i++)
        sum_ns += peers[i].calls.calls * peers[i].value;
    for (size_t i = 0; i < count; i++) {
        unit *u = &f->units.items[peers[i].unit];
        const double lead_ns = peers[i].calls.calls * peers[i].value / u->members -
                               sum_ns / f->peers_of_unit[peers[i].unit];
        if (lead_ns > u->lead_ns) {
            u->lead_ns = lead_ns;
            u->lead_kind = kind;
        }
    }
}

static tsw_status judge_entries(finder *f, int32_t kind, bool per_call) {
    entry *entries = f->entries.items;
    const size_t count = f->entries.count;
    if (count > 2)
        qsort(entries, count, sizeof *entries, compare_entries);
    for (size_t begin = 0, end = 0; begin < count; begin = end) {
        while (end < count && entries[end].is_node == entries[begin].is_node &&
               entries[end].pool == entries[begin].pool)
            end++;
        if (kind >= 0)
            note_leads(f, kind, entries + begin, end - begin);
        if (kind < 0 || per_call)
            TSW_TRY(judge_peers(f, kind, entries + begin, end - begin));
    }
    f->entries.count = 0;
    return TSW_OK;
}

static size_t unit_of_row(const finder *f, size_t row) {
    const tsw_processor_kinds *table = &f->model->results.kinds_by_processor;
    return (size_t)tsw_map_get(&f->unit_of,
                               unit_key(table->node[row], table->id[row], table->kind[row], false));
}

static tsw_status count_work(finder *f, int32_t kind, tsw_rows rows, bool covers_run) {
    (void)kind, (void)covers_run;
    for (size_t row = rows.begin; row < rows.end; row++) {
        const tsw_steady calls = tsw_steady_row(&f->model->results.kinds_by_processor, row);
        unit *u = &f->units.items[unit_of_row(f, row)], *node = &f->units.items[u->whole];
        node->members += u->members == 0;
        u->members = 1;
        u->work_ns += calls.calls * calls.mean_ns;
        node->work_ns += calls.calls * calls.mean_ns;
    }
    return TSW_OK;
}

static tsw_status judge_calls(finder *f, int32_t kind, tsw_rows rows, bool covers_run) {
    for (size_t row = rows.begin; row < rows.end; row++) {
        const tsw_steady calls = tsw_steady_row(&f->model->results.kinds_by_processor, row);
        const size_t index = unit_of_row(f, row), whole = f->units.items[index].whole;
        const tsw_text pool = f->units.items[index].pool;
        size_t *slot = &f->entry_of_unit[whole];
        if (*slot == 0 || *slot > f->entries.count || f->entries.items[*slot - 1].unit != whole) {
            TSW_TRY(TSW_PUSH(&f->entries, (entry){whole, pool, true}));
            *slot = f->entries.count;
        }
        entry *node = &f->entries.items[*slot - 1];
        tsw_steady_merge(&node->calls, &calls);
        node->value = node->calls.mean_ns;
        TSW_TRY(TSW_PUSH(&f->entries, (entry){index, pool, false, calls.mean_ns, calls}));
    }
    return judge_entries(f, kind, !covers_run);
}

#define SAME_KIND(a, i, b, j)                                              \
    ((a)->name[i] == (b)->name[j] && (a)->variant[i] == (b)->variant[j] && \
     (a)->category[i] == (b)->category[j])

typedef tsw_status (*kind_visitor)(finder *f, int32_t kind, tsw_rows rows, bool covers_run);

/* Visits each application kind with its rows of kinds_by_processor; the three tables are in one
 * order. An outermost region's own time is work: it is all there is where only MPI was traced. */
static tsw_status visit_kinds(finder *f, kind_visitor visit) {
    const tsw_kinds *all = &f->model->trace.kinds;
    const tsw_kind_stats *used = &f->model->results.kinds;
    const tsw_processor_kinds *placed = &f->model->results.kinds_by_processor;
    tsw_rows rows = {0};
    for (size_t kind = 0, next = 0; kind < all->rows && next < used->rows; kind++) {
        if (!SAME_KIND(all, kind, used, next))
            continue;
        const bool covers_run = used->covers_run[next++];
        for (rows.begin = rows.end;
             rows.end < placed->rows && SAME_KIND(all, kind, placed, rows.end);)
            rows.end++;
        if (all->role[kind] == TSW_ROLE_APPLICATION &&
            (!covers_run || all->category[kind] == TSW_REGION))
            TSW_TRY(visit(f, (int32_t)kind, rows, covers_run));
    }
    return TSW_OK;
}

static tsw_status count_peers(finder *f) {
    TSW_SCOPED(tsw_map) members = {0};
    for (size_t i = 0; i < f->units.count; i++) {
        const unit *u = &f->units.items[i];
        const int64_t before = tsw_max(tsw_map_get(&members, u->pool), 0);
        TSW_TRY(tsw_map_set(&members, u->pool, before + (u->track >= 0 && u->members > 0)));
    }
    for (size_t i = 0; i < f->units.count; i++)
        f->peers_of_unit[i] = (double)tsw_map_get(&members, f->units.items[i].pool);
    return TSW_OK;
}

tsw_status tsw_find_laggards(const tsw_model *model, tsw_laggards *found) {
    if (model->results.processors.rows < 2)
        return TSW_OK;
    TSW_SCOPED(finder) f = {.model = model, .found = found};
    TSW_TRY(list_units(&f));
    TSW_TRY(visit_kinds(&f, count_work));
    TSW_TRY(count_peers(&f));
    TSW_TRY(visit_kinds(&f, judge_calls));
    for (size_t i = 0; i < f.units.count; i++) {
        const unit *u = &f.units.items[i];
        if (u->members > 0 && u->complete)
            TSW_TRY(
                TSW_PUSH(&f.entries, (entry){i, u->pool, u->track < 0, u->work_ns / u->members}));
    }
    TSW_TRY(judge_entries(&f, -1, false));
    return tsw_table_sort(&found->table, model->strings);
}
