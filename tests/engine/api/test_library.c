/* The promises of the public header. */
#include "engine/tracesweep.h"
#include "kernels/base/map.h"
#include "tests/support/check.h"

#include <omp.h>
#include <stdio.h>
#include <unistd.h>

static const char *const chain[] = {TSW_TEST_DATA "/legion/25.06-chain/prof_0.gz"};
static const char *const heap[] = {TSW_TEST_DATA "/massif/leak/massif.out"};
static char folder[] = "/tmp/tracesweep-library-XXXXXX";

#define assert_success(call) assert_ok((tsw_status)(call))

static tsw_options *options_with(const char *key, const char *value) {
    tsw_options *options = tsw_options_new();
    assert_success(tsw_options_set(options, key, value));
    return options;
}

TEST(columns_hold_what_the_run_planted) {
    tsw_run *run = NULL;
    assert_success(tsw_run_open(chain, 1, NULL, &run));
    tsw_column names, categories, counts;
    assert_success(tsw_run_column(run, "results/kinds", "name", &names));
    assert_success(tsw_run_column(run, "results/kinds", "category", &categories));
    assert_success(tsw_run_column(run, "/results/kinds", "count", &counts));
    assert_int_equal(counts.type, TSW_CELL_INT64);
    size_t row = 0;
    while (row < names.rows && strcmp(tsw_run_cell_text(run, &names, row), "solve_step") != 0)
        row++;
    assert_true(row < names.rows);
    assert_int_equal(((const int64_t *)counts.data)[row], 10);
    assert_string_equal(tsw_run_cell_text(run, &categories, row), "task");
    assert_null(tsw_run_cell_text(run, &counts, row));
    assert_null(tsw_run_cell_text(run, &names, names.rows));
    int64_t records = 0;
    assert_success(tsw_run_attribute(run, "records", &records));
    assert_int_equal(records, 1849);

    const char *table, *name;
    for (size_t t = 0; (table = tsw_table_name(t)); t++) {
        assert_non_null(tsw_column_name(table, 0));
        for (size_t c = 0; (name = tsw_column_name(table, c)); c++) {
            assert_success(tsw_run_column(run, table, name, &names));
            assert_string_equal(names.name, name);
        }
    }
    tsw_run_free(run);
}

TEST(misuse_is_an_error_and_not_a_crash) {
    tsw_options *options = options_with("results-only", "true");
    tsw_run *run = NULL, *comparison = NULL;
    tsw_column column;
    const char *text = NULL;
    int64_t value = 0;
    assert_int_equal(tsw_run_open(NULL, 0, NULL, &run), TSW_ERROR_USAGE);
    assert_int_equal(tsw_run_open(NULL, 1, NULL, &run), TSW_ERROR_USAGE);
    assert_int_equal(tsw_run_save(NULL, "x", NULL), TSW_ERROR_USAGE);
    assert_success(tsw_run_open(chain, 1, options, &run));
    assert_int_equal(tsw_run_column(run, "kinds", "name", &column), TSW_ERROR_USAGE);
    assert_int_equal(tsw_run_column(run, "results/kinds", "x", &column), TSW_ERROR_USAGE);
    assert_int_equal(tsw_run_column(run, "trace/spans", "kind", &column), TSW_ERROR_USAGE);
    assert_int_equal(tsw_run_attribute(run, "x", &value), TSW_ERROR_USAGE);
    assert_int_equal(tsw_run_render(run, TSW_LAYOUT_JUNIT, NULL, &text), TSW_ERROR_USAGE);
    assert_int_equal(tsw_run_compare(NULL, 0, run, NULL, &comparison), TSW_ERROR_USAGE);
    assert_null(comparison);
    assert_int_not_equal(tsw_run_export(run, "perfetto", "x", NULL), TSW_SUCCESS);
    tsw_run_free(run);
    tsw_options_free(options);
}

typedef struct {
    atomic_long polls_left;
    int reports;
} watcher;

static void count_report(void *context, const char *phase, int64_t done, int64_t total) {
    ((watcher *)context)->reports += phase[0] && done >= 0 && total >= 0;
}

static bool run_out(void *context) {
    return --((watcher *)context)->polls_left < 0;
}

TEST(cancelling_at_any_moment_leaves_nothing_behind) {
    watcher w = {0};
    tsw_options *options = options_with("threads", "2");
    tsw_options_watch(options, count_report, run_out, &w);
    const size_t held = tsw_memory_held();
    tsw_code code = TSW_ERROR_CANCELLED;
    long polls = 0;
    for (; code == TSW_ERROR_CANCELLED; polls += 1 + polls / 4) {
        assert_int_not_equal(access("cancelled.h5", F_OK), 0);
        w.polls_left = polls;
        tsw_run *run = NULL;
        code = tsw_run_open(chain, 1, options, &run);
        if (code == TSW_SUCCESS)
            code = tsw_run_save(run, "cancelled.h5", options);
        tsw_run_free(run);
        assert_int_equal(tsw_memory_held(), held);
    }
    assert_success(code);
    assert_true(polls > 10 && w.reports > 10);
    assert_int_equal(unlink("cancelled.h5"), 0);
    tsw_options_free(options);
}

typedef struct {
    const char *const *input;
    const tsw_options *options;
    char path[16];
    uint64_t digest; /* of the tables, after a trip through a file; 0 on failure */
} errand;

static void *run_errand(void *context) {
    errand *e = context;
    const char *path = e->path, *text = NULL;
    tsw_run *first = NULL, *second = NULL, *comparison = NULL;
    e->digest = 0;
    if (!tsw_run_open(e->input, 1, e->options, &first) && !tsw_run_save(first, path, e->options) &&
        !tsw_verify(path, e->options) && !tsw_run_open(&path, 1, e->options, &second) &&
        !tsw_run_compare((const tsw_run *[]){first}, 1, second, e->options, &comparison) &&
        !tsw_run_fails_gate(comparison) &&
        !tsw_run_render(second, TSW_LAYOUT_STATS, e->options, &text))
        e->digest = tsw_hash(text, strlen(text), 0);
    tsw_run_free(first);
    tsw_run_free(second);
    tsw_run_free(comparison);
    unlink(path);
    return NULL;
}

TEST(separate_handles_work_from_separate_threads) {
    omp_set_num_threads(5);
    tsw_options *options = options_with("threads", "2");
    errand alone[2] = {{chain, options, "alone.h5"}, {heap, options, "alone.h5"}}, together[6];
    pthread_t threads[TSW_COUNT(together)];
    for (size_t i = 0; i < TSW_COUNT(alone); i++) {
        run_errand(&alone[i]);
        assert_int_not_equal(alone[i].digest, 0);
    }
    for (size_t i = 0; i < TSW_COUNT(together); i++) {
        together[i] = (errand){alone[i % 2].input, options};
        snprintf(together[i].path, sizeof together[i].path, "%zu.h5", i);
        assert_int_equal(pthread_create(&threads[i], NULL, run_errand, &together[i]), 0);
    }
    for (size_t i = 0; i < TSW_COUNT(together); i++)
        pthread_join(threads[i], NULL);
    for (size_t i = 0; i < TSW_COUNT(together); i++)
        assert_int_equal(together[i].digest, alone[i % 2].digest);
    assert_int_equal(omp_get_max_threads(), 5);
    tsw_options_free(options);
}

TEST(text_survives_each_allocation_failing) {
    tsw_options *options = options_with("threads", "1");
    tsw_run *run = NULL;
    assert_success(tsw_run_open(chain, 1, options, &run));
    const tsw_layout layouts[] = {TSW_LAYOUT_SUMMARY, TSW_LAYOUT_STATS,
                                  TSW_LAYOUT_LEGION_PROF_RUST};
    for (size_t i = 0; i < TSW_COUNT(layouts); i++) {
        const char *text = NULL;
        assert_success(tsw_run_render(run, layouts[i], options, &text));
        const size_t size = strlen(text), held = tsw_memory_held();
        for (long nth = 1, left = 0; left <= 0; nth++) {
            tsw_memory_fail_at(nth);
            const tsw_code code = tsw_run_render(run, layouts[i], options, &text);
            left = tsw_memory_fail_at(0);
            assert_true(code == TSW_SUCCESS ? strlen(text) == size : code == TSW_ERROR_MEMORY);
        }
        assert_int_equal(tsw_memory_held(), held);
    }
    tsw_run_free(run);
    tsw_options_free(options);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(columns_hold_what_the_run_planted),
        cmocka_unit_test(misuse_is_an_error_and_not_a_crash),
        cmocka_unit_test(cancelling_at_any_moment_leaves_nothing_behind),
        cmocka_unit_test(separate_handles_work_from_separate_threads),
        cmocka_unit_test(text_survives_each_allocation_failing)};
    if (!mkdtemp(folder) || chdir(folder) != 0)
        return 1;
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    /* This fails if any temporary file was left. */
    return rmdir(folder) == 0 ? failures : 1;
}
