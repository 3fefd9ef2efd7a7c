/* bench-kernels [ITEMS [NAME...]]: times each kernel on one thread, beside the memory bandwidth.
 * A kernel's GB/s counts each byte of its input and output once, so its share of the copy rate says
 * how far it is from being bound by memory. */
#include "kernels/base/map.h"
#include "kernels/base/memory.h"
#include "kernels/base/parallel.h"
#include "kernels/base/sort.h"
#include "kernels/clock/skew.h"
#include "kernels/sweep/levels.h"
#include "kernels/sweep/moments.h"
#include "kernels/sweep/select.h"
#include "kernels/sweep/sweep.h"
#include "kernels/table/table.h"

#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { REPEATS = 3, BINS = 256, GAP_NS = 1000, RUNS = 64, CLOCKS = 1024, NAMES = 1 << 16 };
enum { LEAST_ITEMS = 4096, STREAM_BYTES_PER_ITEM = 64 };

#define PAIRS(C) C(I64, key, KEY, "", "") C(I64, value, SUM, "", "")
TSW_PRIVATE_TABLE(pairs, PAIRS)

/* Intervals as on a processor: sorted by start, with a few open at once. */
typedef struct {
    size_t count;
    int64_t *start, *stop, *random;
    uint8_t *moves;
    uint32_t *shuffled;
    tsw_skew_bound *bounds;
    char *stream; /* far larger than the caches */
    int64_t ends[BINS];
    tsw_map map;

    /* What kernels may change; made anew before each run. */
    int64_t *keys;
    uint32_t *order;
    tsw_pairs table;
} workload;

static volatile int64_t sink; /* keeps results from being optimised away */

static tsw_status read_memory(workload *w) {
    sink = memchr(w->stream, 0, w->count * STREAM_BYTES_PER_ITEM) != NULL;
    return TSW_OK;
}

static tsw_status copy_memory(workload *w) {
    const size_t half = w->count * STREAM_BYTES_PER_ITEM / 2;
    memcpy(w->stream + half, w->stream, half);
    return TSW_OK;
}

static tsw_status touch_new_memory(workload *w) {
    TSW_OWNED int64_t *block = tsw_alloc(w->count, sizeof *block);
    if (!block)
        return TSW_E_MEMORY;
    memcpy(block, w->start, w->count * sizeof *block);
    return TSW_OK;
}

static tsw_status hash_bytes(workload *w) {
    sink = (int64_t)tsw_hash(w->stream, w->count * STREAM_BYTES_PER_ITEM, 0);
    return TSW_OK;
}

static tsw_status sort_random(workload *w) {
    return tsw_sort_pairs(w->table.key, w->order, w->count);
}

static tsw_status sort_nearly_sorted(workload *w) {
    return tsw_sort_pairs(w->keys, w->order, w->count);
}

static int compare_values(const void *values, uint32_t a, uint32_t b) {
    return TSW_ORDER(((const int64_t *)values)[a], ((const int64_t *)values)[b]);
}

static tsw_status sort_by_comparison(workload *w) {
    return tsw_sort_order(w->order, w->count, compare_values, w->stop);
}

static tsw_status search_sorted(workload *w) {
    for (size_t i = 0; i < w->count; i++)
        w->keys[i] = (int64_t)tsw_lower_bound(w->start, w->count, w->stop[i]);
    return TSW_OK;
}

static tsw_status fill_map(workload *w) {
    tsw_map_release(&w->map);
    for (size_t i = 0; i < w->count; i++)
        TSW_TRY(tsw_map_number(&w->map, (uint64_t)w->random[i], &w->keys[i]));
    return TSW_OK;
}

static tsw_status probe_map(workload *w) {
    for (size_t i = 0; i < w->count; i++)
        w->keys[i] = tsw_map_get(&w->map, (uint64_t)w->random[i]);
    return TSW_OK;
}

static tsw_status intern_names(workload *w) {
    tsw_strings *strings = tsw_strings_new();
    tsw_status status = strings ? TSW_OK : TSW_E_MEMORY;
    char name[] = "solver::kernel_ABCD";
    for (size_t i = 0; i < w->count && status == TSW_OK; i++) {
        for (size_t digit = 0; digit < 4; digit++)
            name[sizeof name - 2 - digit] =
                (char)('a' + ((w->random[i] % NAMES >> 4 * digit) & 15));
        status = tsw_intern(strings, name, sizeof name - 1, &w->order[i]);
    }
    tsw_strings_free(strings);
    return status;
}

static tsw_status take_rows(workload *w) {
    return tsw_table_take(&w->table.table, w->shuffled, w->count);
}

static tsw_status reduce_rows(workload *w) {
    for (size_t i = 0; i < w->count; i++)
        w->table.key[i] %= NAMES;
    return tsw_table_reduce(&w->table.table, NULL, NULL);
}

static tsw_status stack_levels(workload *w) {
    return tsw_stack_levels(w->start, w->stop, NULL, 0, w->count, (int32_t *)w->order);
}

static tsw_status sweep_states(workload *w) {
    tsw_state_time bins[BINS] = {0};
    int64_t peak = 0;
    return tsw_sweep_states((tsw_moves){w->start, w->stop, w->moves, w->count}, (tsw_moves){0},
                            w->ends, bins, &peak);
}

static tsw_status sweep_amounts(workload *w) {
    tsw_wide area[BINS] = {0};
    tsw_peak peak = {0};
    return tsw_sweep_amounts((tsw_amounts){w->start, w->stop, w->random, w->count}, w->ends, area,
                             &peak);
}

static tsw_status sum_moments(workload *w) {
    tsw_moments moments = {0};
    for (size_t i = 0; i < w->count; i++)
        tsw_moments_add(&moments, w->random[i]);
    sink = (int64_t)tsw_moments_stddev(&moments, (int64_t)w->count);
    return TSW_OK;
}

static tsw_status select_percentiles(workload *w) {
    tsw_sorted runs[RUNS], scratch[2 * RUNS];
    const size_t length = w->count / RUNS;
    for (size_t run = 0; run < RUNS; run++)
        runs[run] = (tsw_sorted){w->start + run, length};
    for (int percent = 1; percent <= 100; percent++)
        sink = tsw_select(runs, RUNS, tsw_percentile_place((int64_t)(length * RUNS), percent),
                          scratch);
    return TSW_OK;
}

static tsw_status estimate_skew(workload *w) {
    int64_t offsets[CLOCKS];
    size_t unresolved;
    return tsw_skew_estimate(w->bounds, w->count, CLOCKS, offsets, &unresolved);
}

typedef struct {
    const char *name;
    size_t item_bytes;
    tsw_status (*run)(workload *w);
} kernel;

static const kernel kernels[] = {
    {"memory-copy", STREAM_BYTES_PER_ITEM, copy_memory},
    {"memory-read", STREAM_BYTES_PER_ITEM, read_memory},
    {"memory-first-touch", 16, touch_new_memory},
    {"hash", STREAM_BYTES_PER_ITEM, hash_bytes},
    {"sort-random", 24, sort_random},
    {"sort-nearly-sorted", 24, sort_nearly_sorted},
    {"sort-by-comparison", 16, sort_by_comparison},
    {"lower-bound", 24, search_sorted},
    {"map-insert", 16, fill_map},
    {"map-get", 16, probe_map},
    {"intern", 23, intern_names},
    {"table-take", 36, take_rows},
    {"table-reduce", 16, reduce_rows},
    {"stack-levels", 20, stack_levels},
    {"sweep-states", 17, sweep_states},
    {"sweep-amounts", 24, sweep_amounts},
    {"moments", 8, sum_moments},
    {"select-100-percentiles", 8, select_percentiles},
    {"skew", sizeof(tsw_skew_bound), estimate_skew},
};

static void check(tsw_status status) {
    if (status != TSW_OK)
        errx(1, "%s", tsw_message());
}

static void *array(size_t count, size_t item_bytes) {
    void *items = tsw_alloc(count, item_bytes);
    check(items ? TSW_OK : TSW_E_MEMORY);
    return items;
}

static void prepare(workload *w, size_t count) {
    *w = (workload){.count = count, .table = TSW_EMPTY_TABLE(pairs)};
    w->start = array(count, sizeof *w->start);
    w->stop = array(count, sizeof *w->stop);
    w->random = array(count, sizeof *w->random);
    w->keys = array(count, sizeof *w->keys);
    w->moves = array(count, sizeof *w->moves);
    w->shuffled = array(count, sizeof *w->shuffled);
    w->order = array(count, sizeof *w->order);
    w->bounds = array(count, sizeof *w->bounds);
    w->stream = memset(array(count, STREAM_BYTES_PER_ITEM), 1, count * STREAM_BYTES_PER_ITEM);
    for (size_t i = 0; i < count; i++) {
        const int64_t random = (int64_t)(tsw_hash(&i, sizeof i, 0) >> 28);
        w->random[i] = random;
        w->start[i] = (int64_t)i * GAP_NS + random % GAP_NS;
        w->stop[i] = w->start[i] + 1 + (random >> 12) % (INT64_C(3) * GAP_NS);
        w->moves[i] = tsw_move(TSW_IDLE, 1 + (unsigned)(random % (TSW_STATES - 1)));
        const size_t other = (size_t)random % (i + 1);
        w->shuffled[i] = w->shuffled[other];
        w->shuffled[other] = (uint32_t)i;
        const int32_t source = (int32_t)(random % CLOCKS), target = (int32_t)(other % CLOCKS);
        w->bounds[i] =
            (tsw_skew_bound){source, target, GAP_NS + (int64_t)GAP_NS * (target - source)};
    }
    for (int64_t bin = 0; bin < BINS; bin++)
        w->ends[bin] = bin == BINS - 1 ? INT64_MAX : (bin + 1) * (int64_t)count * GAP_NS / BINS;
    check(fill_map(w));
}

static double best_seconds(const kernel *chosen, workload *w) {
    int64_t best = INT64_MAX;
    for (int repeat = 0; repeat < REPEATS; repeat++) {
        check(tsw_table_resize(&w->table.table, w->count));
        for (size_t i = 0; i < w->count; i++) {
            w->keys[i] = w->stop[i];
            w->order[i] = (uint32_t)i;
            w->table.key[i] = w->random[i];
            w->table.value[i] = 1;
        }
        const int64_t start = tsw_now_ns();
        check(chosen->run(w));
        best = tsw_min(best, tsw_now_ns() - start);
    }
    return (double)tsw_max(best, 1) / 1e9;
}

static bool is_wanted(const char *name, int argc, char **argv) {
    for (int i = 2; i < argc; i++)
        if (strstr(name, argv[i]))
            return true;
    return argc <= 2;
}

int main(int argc, char **argv) {
    const double items = argc > 1 ? strtod(argv[1], NULL) : 4e6;
    if (!(items >= LEAST_ITEMS && items <= 1e8))
        errx(2, "usage: bench-kernels [ITEMS [NAME...]], with %d to 1e8 items", LEAST_ITEMS);
    static workload w;
    prepare(&w, (size_t)items);
    printf("%-24s %10s %10s %12s\n", "kernel", "ns/item", "GB/s", "of copy rate");
    double copy_rate = 1;
    for (const kernel *each = kernels; each < kernels + TSW_COUNT(kernels); each++) {
        if (each != kernels && !is_wanted(each->name, argc, argv))
            continue;
        const double seconds = best_seconds(each, &w);
        const double rate = (double)(w.count * each->item_bytes) / seconds;
        if (each == kernels)
            copy_rate = rate;
        printf("%-24s %10.2f %10.2f %11.0f%%\n", each->name, 1e9 * seconds / (double)w.count,
               rate / 1e9, 100 * rate / copy_rate);
    }
    return 0;
}
