/* Guessed causes, Spy's graph and Legion's summaries do not depend on the ranks, and survive any
 * failed allocation. */
#include "engine/pipeline/pipeline.h"
#include "kernels/table/exchange.h"
#include "tests/support/ranks.h"

#define LEGION TSW_TEST_DATA "/legion/"

typedef struct {
    const char *path;
    tsw_bytes text;
} outcome;

static void put_table(tsw_bytes *out, const tsw_table *table, const tsw_strings *strings) {
    for (size_t column = 0; column < table->info->column_count; column++) {
        const tsw_type type = table->info->columns[column].type;
        tsw_bytes_printf(out, "\n%s.%s:", table->info->name, table->info->columns[column].name);
        for (size_t row = 0; row < table->rows && type != TSW_TYPE_F64; row++)
            if (type == TSW_TYPE_TEXT)
                tsw_bytes_printf(out, " %s", tsw_table_text(table, strings, column, row));
            else if (type != TSW_TYPE_ROW)
                tsw_bytes_printf(out, " %lld", (long long)tsw_table_integer(table, column, row));
    }
}

static tsw_status analyse(tsw_job *job, void *context) {
    outcome *result = context;
    tsw_model *model = job->model;
    TSW_TRY(tsw_pipeline_analyze(job, &result->path, 1));
    tsw_table *const tables[] = {
        &model->trace.launches.table,        &model->trace.waits.table,
        &model->trace.events.table,          &model->results.critical_path.table,
        &model->results.copy_matrix.table,   &model->results.provenance.table,
        &model->results.peak_instances.table};
    for (size_t i = 0; i < TSW_COUNT(tables); i++) {
        TSW_TRY(tsw_table_gather(tables[i], model->strings, job->comm));
        if (job->comm->rank == 0)
            put_table(&result->text, tables[i], model->strings);
    }
    return TSW_OK;
}

static void assert_same_on_any_ranks(const char *path) {
    outcome alone = {path};
    assert_ok(run_on_ranks(1, analyse, &alone));
    assert_true(alone.text.size > 10000);
    for (int ranks = 2; ranks <= 5; ranks += 3) {
        outcome shared = {path};
        assert_ok(run_on_ranks(ranks, analyse, &shared));
        assert_int_equal(shared.text.size, alone.text.size);
        assert_true(memcmp(shared.text.data, alone.text.data, alone.text.size) == 0);
        tsw_bytes_release(&shared.text);
    }
    tsw_bytes_release(&alone.text);
}

TEST(guesses_across_two_nodes) {
    assert_same_on_any_ranks(LEGION "21.03-stencil-2n");
}

TEST(spy_logs_read_by_another_rank) {
    assert_same_on_any_ranks(LEGION "17.08-chain-spy");
    assert_same_on_any_ranks(LEGION "26.06-legate-spy");
}

static void fail_each_allocation(const char *path) {
    enum { STRIDE = 7 };
    const size_t held = tsw_memory_held();
    for (long nth = 1, left = 0; left == 0; nth += STRIDE) {
        {
            TSW_SCOPED(fixture) f = {0};
            fixture_start(&f, 1);
            tsw_memory_fail_at(nth);
            const tsw_status status = tsw_pipeline_analyze(&f.job, &path, 1);
            left = tsw_memory_fail_at(0);
            assert_int_equal(status, left ? TSW_OK : TSW_E_MEMORY);
        }
        assert_int_equal(tsw_memory_held(), held);
    }
}

TEST(failed_allocations_are_reported_and_leak_nothing) {
    fail_each_allocation(LEGION "26.06-legate-spy");
    fail_each_allocation(LEGION "17.08-chain-ascii");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(guesses_across_two_nodes), cmocka_unit_test(spy_logs_read_by_another_rank),
        cmocka_unit_test(failed_allocations_are_reported_and_leak_nothing)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
