/* The allocator, loops, sorts, maps and strings, against plain versions on seeded input. */
#include "io/text/text.h"
#include "kernels/base/idset.h"
#include "kernels/base/map.h"
#include "kernels/base/pages.h"
#include "kernels/base/sort.h"
#include "tests/support/check.h"

#include <stdio.h>

static bool is_filled(const unsigned char *bytes, size_t size, unsigned char value) {
    for (size_t i = 0; i < size; i += 509)
        if (bytes[i] != value)
            return false;
    return size == 0 || bytes[size - 1] == value;
}

TEST(blocks_start_zero_and_keep_their_bytes) {
    enum { BLOCKS = 24 };
    unsigned char *blocks[BLOCKS] = {0};
    size_t sizes[BLOCKS] = {0};
    const size_t held = tsw_memory_held();
    uint64_t seed = 1;
    for (int turn = 0; turn < 600; turn++) {
        const size_t i = random_below(&seed, BLOCKS),
                     size = random_below(&seed, UINT64_C(256) << random_below(&seed, 16));
        const unsigned char mark = (unsigned char)(i + 1);
        assert_true(is_filled(blocks[i], sizes[i], mark));
        if (random_below(&seed, 2)) {
            tsw_free(blocks[i]);
            assert_non_null(blocks[i] = tsw_alloc(size, 1));
            assert_true(is_filled(blocks[i], size, 0));
        } else {
            assert_non_null(blocks[i] = tsw_realloc(blocks[i], size, 1));
            assert_true(is_filled(blocks[i], size < sizes[i] ? size : sizes[i], mark));
        }
        memset(blocks[i], mark, sizes[i] = size);
    }
    for (size_t i = 0; i < BLOCKS; i++)
        tsw_free(blocks[i]);
    assert_int_equal(tsw_memory_held(), held);
}

/* Under a sanitizer, tsw_alloc does not use these. */
TEST(a_freed_place_is_used_again_and_zeroed) {
    void *region, *same;
    unsigned char *first = tsw_pages_pack(20000, true, &region),
                  *second = tsw_pages_pack(20000, true, &same);
    assert_ptr_equal(region, same);
    assert_false(tsw_pages_repack(region, first, 20000, 40000));
    assert_true(tsw_pages_repack(region, second, 20000, 40000));
    memset(first, 7, 20000);
    tsw_pages_unpack(region, first, 20000);
    assert_ptr_equal(tsw_pages_pack(20000, true, &region), first);
    assert_true(is_filled(first, 20000, 0));
    tsw_pages_unpack(region, first, 20000);
    tsw_pages_unpack(region, second, 40000);
}

TEST(the_limit_refuses_and_says_so) {
    tsw_budget budget = {.memory_bytes = tsw_memory_held() + (1 << 20)};
    tsw_budget_bind(&budget);
    assert_null(tsw_alloc(2, 1 << 20));
    assert_non_null(strstr(tsw_message(), "would pass the limit"));
    assert_null(tsw_alloc(SIZE_MAX / 2, 4));
    tsw_budget_bind(NULL);
}

static tsw_status count_visit(void *context, size_t index) {
    atomic_fetch_add((atomic_size_t *)context, index + 1);
    return TSW_OK;
}

static tsw_status nest_or_fail(void *context, size_t index) {
    TSW_TRY(tsw_parallel_for(10, count_visit, context));
    return index >= 50 ? TSW_FAIL(TSW_E_INPUT, "task %zu", index) : TSW_OK;
}

TEST(loops_nest_and_report_their_lowest_failure) {
    /* The largest team comes first, because LLVM's runtime leaks when a team grows. */
    for (int threads = 7; threads >= 1; threads -= 3) {
        tsw_budget budget = {.threads = threads};
        tsw_budget_bind(&budget);
        atomic_size_t sum = 0;
        assert_ok(tsw_parallel_for(50, nest_or_fail, &sum));
        assert_int_equal(sum, 50 * 55);
        assert_int_equal(tsw_parallel_for(200, nest_or_fail, &sum), TSW_E_INPUT);
        assert_string_equal(tsw_message(), "task 50");
        tsw_budget_bind(NULL);
    }
}

typedef struct {
    atomic_bool second_began, first_ended;
} rendezvous;

/* The limit only turns a hang into a failure. */
static tsw_status wait_until(const atomic_bool *flag) {
    for (const int64_t limit_ns = tsw_now_ns() + INT64_C(20000000000); !*flag;)
        if (tsw_now_ns() > limit_ns)
            return TSW_FAIL(TSW_E_IO, "the other task never got there");
    return TSW_OK;
}

static tsw_status end_first_before_second(void *context, size_t index) {
    rendezvous *both = context;
    if (index == 1) {
        both->second_began = true;
        return wait_until(&both->first_ended);
    }
    atomic_size_t sum = 0;
    TSW_TRY(wait_until(&both->second_began));
    TSW_TRY(nest_or_fail(&sum, 0));
    both->first_ended = true;
    return TSW_OK;
}

static tsw_status hold_pair(void *context, size_t index) {
    return index == 0 ? tsw_parallel_for(2, end_first_before_second, context) : TSW_OK;
}

TEST(an_inner_loop_does_not_wait_for_the_loop_around_it) {
    tsw_budget budget = {.threads = 2};
    tsw_budget_bind(&budget);
    assert_ok(tsw_parallel_for(2, hold_pair, &(rendezvous){0}));
    tsw_budget_bind(NULL);
}

static tsw_status spin(void *spent_ns, __attribute__((unused)) size_t index) {
    const int64_t start_ns = tsw_now_ns();
    while (tsw_now_ns() - start_ns < 200000)
        ;
    *(atomic_int_least64_t *)spent_ns += tsw_now_ns() - start_ns;
    return TSW_OK;
}

/* Step 0 is serial, and step 1 is a wide loop. */
static tsw_status take_step(void *spent_ns, size_t step) {
    atomic_int_least64_t *spent = spent_ns;
    return step == 0 ? spin(&spent[0], 0) : tsw_parallel_for(32, spin, &spent[1]);
}

TEST(a_serial_step_beside_a_loop_counts_as_serial) {
    for (int threads = 2; threads >= 1; threads--) {
        tsw_budget budget = {.threads = threads};
        tsw_budget_bind(&budget);
        atomic_int_least64_t spent_ns[2] = {0};
        const int64_t start_ns = tsw_now_ns();
        assert_ok(tsw_parallel_for(2, take_step, spent_ns));
        assert_true(tsw_now_ns() - start_ns - budget.parallel_ns >= spent_ns[0]);
        assert_true(threads > 1 || budget.parallel_ns >= spent_ns[1]);
        tsw_budget_bind(NULL);
    }
}

static int compare_keys(const void *keys, uint32_t a, uint32_t b) {
    const int64_t x = ((const int64_t *)keys)[a], y = ((const int64_t *)keys)[b];
    return (x > y) - (x < y);
}

TEST(sorts_are_stable_on_every_shape) {
    enum { MOST = 200000 }; /* the longest are shared among threads */
    tsw_budget budget = {.threads = 3};
    tsw_budget_bind(&budget);
    static int64_t given[MOST], keys[MOST];
    static uint32_t values[MOST], order[MOST];
    uint64_t seed = 2;
    for (int turn = 0; turn < 200; turn++) {
        const size_t count = random_below(&seed, turn % 4    ? 300
                                                 : turn % 20 ? MOST / 10
                                                             : MOST),
                     run = 1 + random_below(&seed, count + 1);
        const uint64_t range = UINT64_MAX >> random_below(&seed, 64);
        for (size_t i = 0; i < count; i++) {
            keys[i] = given[i] =
                turn % 3 ? (int64_t)random_below(&seed, range) : (int64_t)(i % run / 2);
            values[i] = order[i] = (uint32_t)i;
        }
        assert_ok(tsw_sort_pairs(keys, values, count));
        assert_ok(tsw_sort_order(order, count, compare_keys, given));
        for (size_t i = 0; i < count; i++) {
            assert_true(keys[i] == given[values[i]] && values[i] == order[i]);
            assert_true(i == 0 || keys[i - 1] < keys[i] ||
                        (keys[i - 1] == keys[i] && values[i - 1] < values[i]));
            if (i > 0 && keys[i - 1] == keys[i])
                continue;
            size_t hint = random_below(&seed, count + 1);
            assert_int_equal(tsw_lower_bound(keys, count, keys[i]), i);
            assert_int_equal(tsw_lower_bound_near(keys, count, keys[i], &hint), i);
        }
    }
    tsw_budget_bind(NULL);
}

TEST(maps_and_sets_agree_with_an_array) {
    enum { KEYS = 5000 };
    static int64_t plain[KEYS];
    TSW_SCOPED(tsw_map) map = {0};
    TSW_SCOPED(tsw_idset) set = {0};
    uint64_t seed = 3;
    int64_t distinct = 0;
    for (int turn = 0; turn < 2 * KEYS; turn++) {
        const uint64_t index = random_below(&seed, KEYS), key = index % 7 | index / 7 << 54;
        assert_int_equal(tsw_map_get(&map, key), plain[index] - 1);
        assert_int_equal(tsw_idset_has(&set, key), plain[index] > 0);
        int64_t number;
        bool is_new;
        assert_ok(tsw_map_number(&map, key, &number));
        assert_ok(tsw_idset_add(&set, key, &is_new));
        assert_int_equal(is_new, plain[index] == 0);
        plain[index] = is_new ? ++distinct : plain[index];
        assert_int_equal(number, plain[index] - 1);
    }
}

static tsw_status intern_numbers(void *strings, __attribute__((unused)) size_t index) {
    for (int i = 0; i < 70000; i++) {
        char text[16];
        tsw_text id;
        (void)snprintf(text, sizeof text, "%d", i);
        TSW_TRY(tsw_intern_string(strings, text, &id));
        if (strcmp(tsw_string(strings, id), text) != 0)
            return TSW_FAIL(TSW_E_INPUT, "%s came back changed", text);
    }
    return TSW_OK;
}

TEST(threads_share_one_id_for_each_valid_string) {
    TSW_SCOPED(fixture) f = {0};
    fixture_start(&f, 3);
    assert_ok(tsw_parallel_for(3, intern_numbers, f.model.strings));
    assert_int_equal(tsw_strings_count(f.model.strings), 70001);
    tsw_text id;
    assert_ok(tsw_intern(f.model.strings, "\xc3\xa9\0\xc0\x80\xed\xa0\x80\xe2\x82", 10, &id));
    assert_string_equal(tsw_string(f.model.strings, id),
                        "\xc3\xa9\\x00\\xc0\\x80\\xed\\xa0\\x80\\xe2\\x82");
}

TEST(text_stays_text) {
    TSW_SCOPED(tsw_bytes) out = {0};
    tsw_put_json(&out, "</a>\"\n");
    tsw_put_xml(&out, "<&'\x01");
    tsw_put_terminal(&out, "\x1b[2J", 0);
    tsw_put_terminal(&out, "\xc3\xa9z", 4);
    tsw_put_terminal(&out, "abcdefgh", 6);
    tsw_put_double(&out, 0.1);
    assert_string_equal(
        out.data,
        "\"\\u003c/a\\u003e\\\"\\u000a\"&#60;&#38;&#39;\\x01\\x1b[2J\xc3\xa9z  abc...0.1");
    assert_string_equal(tsw_show_time(999600).text, "1.00 ms");
    assert_string_equal(tsw_show_bytes(1536).text, "1.50 KiB");
    assert_string_equal(tsw_show_count(-123456).text, "-123,456");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(blocks_start_zero_and_keep_their_bytes),
        cmocka_unit_test(a_freed_place_is_used_again_and_zeroed),
        cmocka_unit_test(the_limit_refuses_and_says_so),
        /* The larger team comes first: libomp 14 leaks when it has to enlarge one. */
        cmocka_unit_test(loops_nest_and_report_their_lowest_failure),
        cmocka_unit_test(an_inner_loop_does_not_wait_for_the_loop_around_it),
        cmocka_unit_test(a_serial_step_beside_a_loop_counts_as_serial),
        cmocka_unit_test(sorts_are_stable_on_every_shape),
        cmocka_unit_test(maps_and_sets_agree_with_an_array),
        cmocka_unit_test(threads_share_one_id_for_each_valid_string),
        cmocka_unit_test(text_stays_text)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
