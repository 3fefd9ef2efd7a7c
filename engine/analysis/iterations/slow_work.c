/* What was slow in a long iteration: the work whose time in it, on one node, is furthest above its
 * mean in the other iterations. */
#include "engine/analysis/iterations/steps.h"

typedef struct {
    int64_t excess_ns;
    size_t row;      /* of the sums */
    bool elsewhere;  /* another node lost at least half as much in the same work */
    bool rarer_step; /* most iterations do not run this work, but several do */
} suspect;

/* For one iteration, the worst of the application's work and the worst of the rest. */
typedef struct {
    suspect application, other;
} suspects;

/* Over all iterations. */
typedef struct {
    int64_t calls, time_ns, critical_ns;
} total;

typedef struct {
    const tsw_work_sums *sums;
    tsw_iterations *iterations;
    tsw_map total_row; /* of each work on each node */
    TSW_VEC(total) totals;
    bool found_rarer_step;
    tsw_map suspects_row; /* of each examined iteration */
    TSW_VEC(suspects) found;
} search;

static void search_release(search *s) {
    tsw_map_release(&s->total_row);
    tsw_free(s->totals.items);
    tsw_map_release(&s->suspects_row);
    tsw_free(s->found.items);
}

static uint64_t key_of(const tsw_work_sums *sums, size_t row) {
    const int64_t key[] = {sums->category[row], sums->name[row], sums->line[row], sums->node[row]};
    return tsw_hash(key, sizeof key, 0);
}

static void consider(const tsw_work_sums *sums, suspect *worst, suspect other) {
    const bool same_work = worst->excess_ns > 0 && tsw_same_work(sums, worst->row, other.row);
    /* A long iteration also holds more of the work that other nodes do meanwhile. */
    if (worst->rarer_step != other.rarer_step && worst->excess_ns > 0) {
        const suspect *rare = other.rarer_step ? &other : worst,
                      *usual = other.rarer_step ? worst : &other;
        *worst = rare->excess_ns >= usual->excess_ns / 2 ? *rare : *usual;
    } else if (other.excess_ns > worst->excess_ns) {
        other.elsewhere = same_work && worst->excess_ns >= other.excess_ns / 2;
        *worst = other;
    } else if (same_work && other.excess_ns >= worst->excess_ns / 2) {
        worst->elsewhere = true;
    }
}

/* The rows are one work's on one node, in the examined iterations in which it ran. */
static tsw_status weigh_work(search *s, tsw_rows rows) {
    const tsw_work_sums *sums = s->sums;
    const int64_t total_row = tsw_map_get(&s->total_row, key_of(sums, rows.begin));
    if (total_row < 0 || !s->totals.items || sums->category[rows.begin] == TSW_NO_CATEGORY)
        return TSW_OK;
    const total all = s->totals.items[total_row];
    const int64_t calls = all.calls, iterations = (int64_t)s->iterations->rows;
    int64_t rest_ns = calls > 0 ? all.time_ns : all.critical_ns, examined_calls = 0;
    for (size_t row = rows.begin; row < rows.end; row++) {
        rest_ns = tsw_add(rest_ns, calls > 0 ? -sums->time_ns[row] : -sums->critical_ns[row]);
        examined_calls += sums->calls[row];
    }
    const int64_t count = (int64_t)(rows.end - rows.begin);
    const int64_t usual_ns = tsw_max(rest_ns, 0) / tsw_max(iterations - count, 1);
    const bool rarer_step = count > 1 && calls > 0 && 2 * examined_calls > calls &&
                            sums->role[rows.begin] == TSW_ROLE_APPLICATION;
    for (size_t row = rows.begin; row < rows.end; row++) {
        int64_t at;
        TSW_TRY(tsw_map_number(&s->suspects_row, (uint64_t)sums->index[row], &at));
        if ((size_t)at == s->found.count)
            TSW_TRY(TSW_PUSH(&s->found, (suspects){0}));
        const int64_t time_ns = calls > 0 ? sums->time_ns[row] : sums->critical_ns[row];
        suspects *worst = &s->found.items[at];
        consider(sums,
                 sums->role[row] == TSW_ROLE_APPLICATION ? &worst->application : &worst->other,
                 (suspect){tsw_add(time_ns, -usual_ns), row, .rarer_step = rarer_step});
    }
    return TSW_OK;
}

/* The work must account for half of the delay. The application's comes first, since a call to the
 * runtime may only have waited for it in a way that the log does not show. */
static void name_work(search *s, const suspects *worst, int64_t typical_ns) {
    tsw_iterations *iterations = s->iterations;
    const suspect *both[] = {&worst->application, &worst->other};
    for (size_t k = 0; k < TSW_COUNT(both); k++) {
        if (both[k]->excess_ns <= 0)
            continue;
        const tsw_work_sums_row work = tsw_work_sums_get(s->sums, both[k]->row);
        const size_t i = (size_t)work.index;
        int64_t delay_ns = iterations->excess_ns[i];
        if (delay_ns == 0)
            delay_ns = iterations->stop_ns[i] - iterations->start_ns[i] - typical_ns;
        if (both[k]->excess_ns < delay_ns / 2)
            continue;
        iterations->category[i] = work.category;
        iterations->name[i] = work.name;
        iterations->line[i] = work.line;
        iterations->node[i] = both[k]->elsewhere ? -1 : work.node;
        /* A rarer step need not keep a rhythm. One that does was judged against its like. */
        if (both[k]->rarer_step && iterations->outlier[i] && !iterations->periodic[i]) {
            s->found_rarer_step = true;
            iterations->periodic[i] = true;
            iterations->outlier[i] = false;
            iterations->excess_ns[i] = 0;
        }
        return;
    }
}

static tsw_status add_to_total(search *s, size_t row) {
    int64_t at;
    TSW_TRY(tsw_map_number(&s->total_row, key_of(s->sums, row), &at));
    if ((size_t)at == s->totals.count)
        TSW_TRY(TSW_PUSH(&s->totals, (total){0}));
    total *sum = &s->totals.items[at];
    sum->calls += s->sums->calls[row];
    sum->time_ns = tsw_add(sum->time_ns, s->sums->time_ns[row]);
    sum->critical_ns = tsw_add(sum->critical_ns, s->sums->critical_ns[row]);
    return TSW_OK;
}

tsw_status tsw_name_slow_work(tsw_results *results, const tsw_work_sums *sums,
                              bool *outliers_changed) {
    TSW_SCOPED(search) s = {sums, &results->iterations};
    size_t row = 0;
    for (; row < sums->rows && sums->scope[row] != TSW_OVER_ITERATION; row++)
        if (sums->scope[row] == TSW_OVER_PHASE &&
            (sums->index[row] == TSW_PHASE_LOOP || sums->index[row] == TSW_PHASE_OUTLIERS))
            TSW_TRY(add_to_total(&s, row));
    for (size_t end = row; row < sums->rows; row = end) {
        while (end < sums->rows && tsw_same_work(sums, row, end) &&
               sums->node[end] == sums->node[row])
            end++;
        TSW_TRY(weigh_work(&s, (tsw_rows){row, end}));
    }
    for (size_t i = 0; i < s.found.count; i++)
        name_work(&s, &s.found.items[i], results->loop.typical_ns[0]);
    *outliers_changed = s.found_rarer_step;
    return TSW_OK;
}
