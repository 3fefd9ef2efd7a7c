/* The trace that is made anew from stored events is the one that the reader made, on any number of
 * ranks; and neither leaks when an allocation fails. */
#include "io/otf2/otf2.h"
#include "kernels/table/exchange.h"
#include "tests/support/ranks.h"

#ifdef TSW_HAVE_OTF2
static const char *const archives[] = {TSW_TEST_DATA "/otf2/halo-split/eztrace_log.otf2",
                                       TSW_TEST_DATA "/reruns/otf2/hybrid-tasks/traces.otf2",
                                       TSW_TEST_DATA "/cases/missing-evt/traces.otf2",
                                       TSW_TEST_DATA "/cases/overlapping-kernels/traces.otf2",
                                       TSW_TEST_DATA "/cases/samples-in-mpi/traces.otf2",
                                       TSW_TEST_DATA "/cases/metric-scopes/traces.otf2",
                                       TSW_TEST_DATA "/cases/layered-io/traces.otf2"};

typedef struct {
    const char *path;
    bool reloads;
    tsw_bytes text;
} outcome;

static void put_table(tsw_bytes *out, const tsw_table *table, const tsw_strings *strings) {
    for (size_t column = 0; column < table->info->column_count; column++) {
        const tsw_column_info *info = &table->info->columns[column];
        if (info->type == TSW_TYPE_F64 || (info->target && strcmp(info->target, "spans") == 0))
            continue; /* rows of spans count within a rank */
        tsw_bytes_printf(out, "\n%s.%s:", table->info->name, info->name);
        for (size_t row = 0; row < table->rows; row++)
            if (info->type == TSW_TYPE_TEXT)
                tsw_bytes_printf(out, " %s", tsw_table_text(table, strings, column, row));
            else
                tsw_bytes_printf(out, " %lld", (long long)tsw_table_integer(table, column, row));
    }
}

static tsw_status load(tsw_job *job, const char *path, bool reloads) {
    TSW_TRY(tsw_otf2_reader.load(job, &(tsw_input){path, "archive", 0}, 1));
    return reloads ? tsw_otf2_reload(job) : TSW_OK;
}

static tsw_status describe(tsw_job *job, void *context) {
    outcome *result = context;
    tsw_model *model = job->model;
    tsw_trace *trace = &model->trace;
    TSW_TRY(load(job, result->path, result->reloads));
    tsw_table *const tables[] = {
        &trace->nodes.table,         &trace->tracks.table,     &trace->kinds.table,
        &trace->spans.table,         &trace->sends.table,      &trace->metric_samples.table,
        &trace->io_operations.table, &trace->otf2_syncs.table, &trace->otf2_extents.table};
    for (size_t i = 0; i < TSW_COUNT(tables); i++) {
        if (tables[i]->info->scope == TSW_SPLIT)
            TSW_TRY(tsw_table_gather(tables[i], model->strings, job->comm));
        if (job->comm->rank == 0)
            put_table(&result->text, tables[i], model->strings);
    }
    return TSW_OK;
}

TEST(reloading_gives_what_reading_gave) {
    for (size_t i = 0; i < TSW_COUNT(archives); i++) {
        outcome read = {archives[i]};
        assert_ok(run_on_ranks(1, describe, &read));
        assert_non_null(strstr(read.text.data, "spans.track: 0"));
        for (int ranks = 1; ranks <= 3; ranks += 2) {
            outcome again = {archives[i], .reloads = true};
            assert_ok(run_on_ranks(ranks, describe, &again));
            assert_string_equal(again.text.data, read.text.data);
            tsw_bytes_release(&again.text);
        }
        tsw_bytes_release(&read.text);
    }
}

TEST(failed_allocations_are_reported_and_leak_nothing) {
    enum { STRIDE = 5 };
    const size_t held = tsw_memory_held();
    for (size_t i = 1; i < TSW_COUNT(archives); i++)
        for (long nth = (long)i, left = 0; left == 0; nth += STRIDE) {
            {
                TSW_SCOPED(fixture) f = {0};
                fixture_start(&f, 1);
                tsw_memory_fail_at(nth);
                const tsw_status status = load(&f.job, archives[i], true);
                left = tsw_memory_fail_at(0);
                assert_int_equal(status, left ? TSW_OK : TSW_E_MEMORY);
            }
            assert_int_equal(tsw_memory_held(), held);
        }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reloading_gives_what_reading_gave),
        cmocka_unit_test(failed_allocations_are_reported_and_leak_nothing)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
#else
int main(void) {
    return 0; /* this build reads no OTF2 */
}
#endif
