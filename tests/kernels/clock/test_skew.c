#include "kernels/base/numbers.h"
#include "kernels/clock/skew.h"
#include "tests/support/check.h"

enum { MOST_CLOCKS = 12, MOST_BOUNDS = 60 };

/* The textbook iteration. False if the bounds contradict each other. */
static bool plain_solution(const tsw_skew_bound *bounds, size_t count, int64_t *offsets) {
    memset(offsets, 0, MOST_CLOCKS * sizeof *offsets);
    for (int round = 0; round <= MOST_CLOCKS; round++) {
        bool moved = false;
        for (size_t i = 0; i < count; i++) {
            const int64_t needed = offsets[bounds[i].source] - bounds[i].least_delay_ns;
            moved |= needed > offsets[bounds[i].target];
            offsets[bounds[i].target] = tsw_max(offsets[bounds[i].target], needed);
        }
        if (!moved)
            return true;
    }
    return false;
}

/* Delays from `fastest` up, between clocks that are wrong by up to `skew`. */
static size_t random_bounds(uint64_t *seed, uint64_t skew, int64_t fastest,
                            tsw_skew_bound *bounds) {
    int64_t error[MOST_CLOCKS];
    for (size_t i = 0; i < MOST_CLOCKS; i++)
        error[i] = (int64_t)random_below(seed, skew + 1);
    const size_t count = random_below(seed, MOST_BOUNDS + 1);
    for (size_t i = 0; i < count; i++) {
        const int32_t source = (int32_t)random_below(seed, MOST_CLOCKS);
        const int32_t target =
            (source + 1 + (int32_t)random_below(seed, MOST_CLOCKS - 1)) % MOST_CLOCKS;
        const int64_t delay = fastest + (int64_t)random_below(seed, 100);
        bounds[i] = (tsw_skew_bound){source, target, delay + error[target] - error[source]};
    }
    return count;
}

TEST(finds_the_least_solution) {
    uint64_t seed = 1;
    for (int trial = 0; trial < 3000; trial++) {
        tsw_skew_bound bounds[MOST_BOUNDS];
        int64_t expected[MOST_CLOCKS], offsets[MOST_CLOCKS];
        size_t unresolved;
        const size_t count = random_bounds(&seed, trial % 3 ? 100000 : 0, 0, bounds);
        assert_true(plain_solution(bounds, count, expected));
        assert_ok(tsw_skew_estimate(bounds, count, MOST_CLOCKS, offsets, &unresolved));
        assert_memory_equal(offsets, expected, sizeof offsets);
        assert_int_equal(unresolved, 0);
    }
}

TEST(drift_leaves_small_errors_in_any_order) {
    uint64_t seed = 2;
    int contradictory = 0;
    for (int trial = 0; trial < 3000; trial++) {
        tsw_skew_bound bounds[MOST_BOUNDS], reversed[MOST_BOUNDS];
        int64_t offsets[MOST_CLOCKS], again[MOST_CLOCKS];
        size_t unresolved, broken = 0;
        const size_t count = random_bounds(&seed, 100000, -40, bounds);
        const bool solvable = plain_solution(bounds, count, offsets);
        contradictory += !solvable;
        assert_ok(tsw_skew_estimate(bounds, count, MOST_CLOCKS, offsets, &unresolved));
        for (size_t i = 0; i < count; i++) {
            const int64_t delay =
                bounds[i].least_delay_ns + offsets[bounds[i].target] - offsets[bounds[i].source];
            assert_true(delay >= -81); /* 40 for a pair, and 40 for longer cycles */
            broken += delay < 0;
            reversed[count - 1 - i] = bounds[i];
        }
        assert_int_equal(unresolved, broken);
        assert_int_equal(unresolved == 0, solvable);
        assert_ok(tsw_skew_estimate(reversed, count, MOST_CLOCKS, again, &unresolved));
        assert_memory_equal(offsets, again, sizeof offsets);
    }
    assert_true(contradictory > 500);
}

/* Large enough that a quadratic method would not finish. */
TEST(long_chain_and_long_cycle) {
    enum { CLOCKS = 400000 };
    TSW_OWNED tsw_skew_bound *bounds = tsw_alloc(CLOCKS, sizeof *bounds);
    TSW_OWNED int64_t *offsets = tsw_alloc(CLOCKS, sizeof *offsets);
    size_t unresolved;
    for (int32_t i = 0; i < CLOCKS; i++)
        bounds[i] = (tsw_skew_bound){(i + 1) % CLOCKS, i, -3};
    assert_ok(tsw_skew_estimate(bounds, CLOCKS - 1, CLOCKS, offsets, &unresolved));
    for (int i = 0; i < CLOCKS; i++)
        assert_int_equal(offsets[i], 3 * (CLOCKS - 1 - i));
    assert_ok(tsw_skew_estimate(bounds, CLOCKS, CLOCKS, offsets, &unresolved));
    assert_int_equal(unresolved, CLOCKS);
    assert_int_equal(offsets[0], 0);
}

TEST(absurd_bounds_stay_in_range) {
    const tsw_skew_bound bounds[] = {{0, 1, INT64_MIN}, {1, 2, INT64_MIN}, {2, 2, -5},
                                     {-1, 0, 1},        {0, 9, 1},         {2, 0, INT64_MAX}};
    int64_t offsets[3];
    size_t unresolved;
    assert_ok(tsw_skew_estimate(bounds, TSW_COUNT(bounds), 3, offsets, &unresolved));
    for (int i = 0; i < 3; i++)
        assert_in_range(offsets[i], 0, TSW_TIME_LIMIT);
    assert_int_equal(unresolved, 3);
    assert_ok(tsw_skew_estimate(NULL, 0, 0, offsets, &unresolved));
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(finds_the_least_solution),
                                       cmocka_unit_test(drift_leaves_small_errors_in_any_order),
                                       cmocka_unit_test(long_chain_and_long_cycle),
                                       cmocka_unit_test(absurd_bounds_stay_in_range)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
