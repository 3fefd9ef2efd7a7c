/* The sweep, level, selection and moment kernels against plain versions, on seeded input. */
#include "kernels/sweep/levels.h"
#include "kernels/sweep/moments.h"
#include "kernels/sweep/select.h"
#include "kernels/sweep/sweep.h"
#include "tests/support/check.h"

#include <math.h>

enum { MOST = 70000, TICKS = 200000, BINS = 8 };

static int64_t starts[MOST], stops[MOST];

static int compare_integers(const void *a, const void *b) {
    return TSW_ORDER(*(const int64_t *)a, *(const int64_t *)b);
}

static int64_t draw(uint64_t *seed, int64_t limit) {
    return (int64_t)random_below(seed, (uint64_t)limit);
}

/* Mostly short intervals, some empty, and a few that reach across the windows of a sweep. */
static void draw_intervals(uint64_t *seed, size_t count, int64_t ticks, int64_t length) {
    for (size_t i = 0; i < count; i++)
        starts[i] = draw(seed, ticks);
    qsort(starts, count, sizeof *starts, compare_integers);
    for (size_t i = 0; i < count; i++)
        stops[i] = tsw_min(starts[i] + draw(seed, draw(seed, 9000) ? length : ticks / 3), ticks);
}

/* Some bins are empty. Returns through bin_of the bin of each tick. */
static void draw_bins(uint64_t *seed, int64_t ticks, int64_t ends[BINS], int *bin_of) {
    for (int bin = 0; bin < BINS; bin++)
        ends[bin] = bin == 3 ? ends[2] : draw(seed, ticks);
    qsort(ends, BINS, sizeof *ends, compare_integers);
    ends[BINS - 1] = INT64_MAX;
    for (int tick = 0, bin = 0; tick < ticks; bin_of[tick++] = bin)
        while (ends[bin] <= tick)
            bin++;
}

static void check_states(uint64_t seed, size_t count, size_t loose, int64_t ticks) {
    static uint8_t moves[MOST];
    static int64_t change[TICKS + 1][TSW_STATES];
    static int bin_of[TICKS];
    memset(change, 0, (size_t)(ticks + 1) * sizeof *change);
    draw_intervals(&seed, count + loose, ticks, 1 + draw(&seed, 12));
    for (size_t i = count; i < count + loose; i++) {
        starts[i] = draw(&seed, ticks);
        stops[i] = tsw_min(starts[i] + draw(&seed, 30), ticks);
    }
    for (size_t i = 0; i < count + loose; i++) {
        const unsigned from = i >= count || draw(&seed, 3) == 0 ? 1 + (unsigned)draw(&seed, 3) : 0;
        const unsigned to = i >= count ? TSW_IDLE : 1 + (unsigned)draw(&seed, 3);
        moves[i] = tsw_move(from, to);
        change[starts[i]][from]--, change[starts[i]][to]++;
        change[stops[i]][from]++, change[stops[i]][to]--;
    }
    int64_t ends[BINS], held[TSW_STATES] = {0}, peak = -1, expected_peak = 0;
    draw_bins(&seed, ticks, ends, bin_of);
    tsw_state_time bins[BINS] = {0}, expected[BINS] = {0};
    for (int64_t tick = 0; tick < ticks; tick++) {
        int highest = 1;
        for (int state = 0; state < TSW_STATES; state++)
            if ((held[state] += change[tick][state]) > 0 && state > 0)
                highest = state;
        const int64_t busy = held[1] + held[2] + held[3];
        expected[bin_of[tick]].in[highest] += busy > 0;
        expected_peak = tsw_max(expected_peak, busy);
    }
    assert_ok(tsw_sweep_states((tsw_moves){starts, stops, moves, count},
                               (tsw_moves){starts + count, stops + count, moves + count, loose},
                               ends, bins, &peak));
    assert_memory_equal(bins, expected, sizeof bins);
    assert_int_equal(peak, expected_peak);
}

TEST(states_match_a_count_at_every_tick) {
    TSW_SCOPED(fixture) f = {0};
    fixture_start(&f, 3);
    for (uint64_t seed = 0; seed < 400; seed++)
        check_states(seed, seed % 50, seed % 7, 60);
    for (uint64_t seed = 0; seed < 6; seed++)
        check_states(seed, 60000, 500, seed < 4 ? TICKS : 3);
}

TEST(amounts_match_a_sum_at_every_tick) {
    enum { COUNT = 80, SPAN = 90 };
    for (uint64_t round = 0; round < 300; round++) {
        uint64_t seed = round;
        const size_t count = round % COUNT;
        int64_t amounts[COUNT], ends[BINS];
        int bin_of[SPAN];
        draw_intervals(&seed, count, SPAN, 20);
        draw_bins(&seed, SPAN, ends, bin_of);
        for (size_t i = 0; i < count; i++)
            amounts[i] = draw(&seed, 4) << 55;
        tsw_wide area[BINS] = {0}, expected[BINS] = {0};
        tsw_peak peak = {-1, -1}, expected_peak = {0, -1};
        for (int64_t tick = 0; tick < SPAN; tick++) {
            int64_t live = 0;
            for (size_t i = 0; i < count; i++)
                live += starts[i] <= tick && tick < stops[i] ? amounts[i] : 0;
            expected[bin_of[tick]] += live;
            if (live > expected_peak.amount)
                expected_peak = (tsw_peak){live, tick};
        }
        assert_ok(
            tsw_sweep_amounts((tsw_amounts){starts, stops, amounts, count}, ends, area, &peak));
        assert_memory_equal(area, expected, sizeof area);
        assert_memory_equal(&peak, &expected_peak, sizeof peak);
    }
}

TEST(levels_are_the_lowest_free_above_the_parent) {
    enum { COUNT = 600 };
    int32_t highest = 0;
    for (uint64_t round = 0; round < 60; round++) {
        uint64_t seed = round;
        int32_t parents[COUNT], levels[COUNT];
        draw_intervals(&seed, COUNT, 1000, 1 + draw(&seed, 500));
        for (int32_t i = 0; i < COUNT; i++)
            parents[i] = i > 0 && round % 2 && draw(&seed, 2) ? i - 1 : -1;
        assert_ok(tsw_stack_levels(starts, stops, round % 2 ? parents : NULL, 0, COUNT, levels));
        for (size_t i = 0; i < COUNT; i++) {
            bool taken[2 * COUNT] = {0};
            for (size_t earlier = 0; earlier < i; earlier++)
                taken[levels[earlier]] |= stops[earlier] > starts[i];
            int32_t expected = parents[i] < 0 ? 0 : levels[parents[i]] + 1;
            while (taken[expected])
                expected++;
            assert_int_equal(levels[i], expected);
            highest = (int32_t)tsw_max(highest, expected);
        }
    }
    assert_true(highest > 100);
}

TEST(selection_matches_a_sort) {
    enum { RUNS = 12, LONGEST = 20 };
    tsw_comm alone = {.size = 1};
    for (uint64_t round = 0; round < 200; round++) {
        uint64_t seed = round;
        int64_t values[RUNS * LONGEST], merged[RUNS * LONGEST];
        tsw_sorted runs[RUNS], scratch[2 * RUNS];
        const size_t count = 1 + round % RUNS;
        size_t total = 0;
        for (size_t run = 0; run < count; total += runs[run++].count) {
            runs[run] = (tsw_sorted){values + total, 1 + (size_t)draw(&seed, LONGEST)};
            for (size_t i = 0; i < runs[run].count; i++)
                values[total + i] = draw(&seed, INT64_C(1) << draw(&seed, round % 3 ? 62 : 3));
            qsort(values + total, runs[run].count, sizeof *values, compare_integers);
        }
        memcpy(merged, values, total * sizeof *values);
        qsort(merged, total, sizeof *merged, compare_integers);
        for (size_t place = 0; place < total; place++)
            assert_int_equal(tsw_select(runs, count, (int64_t)place, scratch), merged[place]);
        tsw_selection search = {runs, count, draw(&seed, (int64_t)total), 0, merged[total - 1]};
        assert_ok(tsw_select_across(&alone, &search, 1));
        assert_int_equal(search.low, merged[search.place]);
    }
}

TEST(sorting_values_matches_qsort) {
    static int64_t spare[MOST];
    for (uint64_t round = 0; round < 300; round++) {
        uint64_t seed = round;
        const size_t count = (size_t)draw(&seed, round % 10 ? 200 : 5000);
        const int64_t base = draw(&seed, INT64_C(1) << 61), bits = 1 + draw(&seed, 62);
        for (size_t i = 0; i < count; i++)
            starts[i] = stops[i] =
                base * (int64_t)(round % 2) + draw(&seed, INT64_C(1) << draw(&seed, bits));
        assert_ok(tsw_sort_values(starts, spare, count));
        qsort(stops, count, sizeof *stops, compare_integers);
        assert_memory_equal(starts, stops, count * sizeof *starts);
    }
}

TEST(percentiles_are_by_nearest_rank) {
    assert_int_equal(tsw_percentile_place(1, 50), 0);
    assert_int_equal(tsw_percentile_place(4, 50), 1);
    assert_int_equal(tsw_percentile_place(5, 50), 2);
    assert_int_equal(tsw_percentile_place(20, 95), 18);
    assert_int_equal(tsw_percentile_place(21, 95), 19);
    assert_int_equal(tsw_percentile_place(99, 99), 98);
}

TEST(a_small_spread_survives_a_large_mean) {
    const int64_t offsets[] = {2, 4, 4, 4, 5, 5, 7, 10};
    tsw_moments halves[2] = {0};
    for (size_t i = 0; i < TSW_COUNT(offsets); i++)
        tsw_moments_add(&halves[i % 2], (INT64_C(1) << 59) + offsets[i]);
    tsw_moments_merge(&halves[0], &halves[1]);
    assert_true(fabs(tsw_moments_stddev(&halves[0], 8) - sqrt((251 - 41.0 * 41 / 8) / 7)) < 1e-12);
    assert_int_equal(halves[0].max, (INT64_C(1) << 59) + 10);

    tsw_moments_merge(&halves[0], &halves[0]);
    assert_int_equal(halves[0].sum, INT64_MAX);
    assert_true(isnan(tsw_moments_stddev(&halves[0], 16)));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(states_match_a_count_at_every_tick),
        cmocka_unit_test(amounts_match_a_sum_at_every_tick),
        cmocka_unit_test(levels_are_the_lowest_free_above_the_parent),
        cmocka_unit_test(selection_matches_a_sort),
        cmocka_unit_test(sorting_values_matches_qsort),
        cmocka_unit_test(percentiles_are_by_nearest_rank),
        cmocka_unit_test(a_small_spread_survives_a_large_mean),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
