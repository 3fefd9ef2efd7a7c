/* OTF2's waits do not depend on the ranks, agree with the list of all edges, and survive any failed
 * allocation. */
#include "engine/pipeline/pipeline.h"
#include "kernels/table/exchange.h"
#include "tests/support/ranks.h"

#ifdef TSW_HAVE_OTF2
static const char *const runs[] = {
    TSW_TEST_DATA "/reruns/otf2/waits-all", TSW_TEST_DATA "/reruns/otf2/hybrid-tasks",
    TSW_TEST_DATA "/otf2/halo-split", TSW_TEST_DATA "/otf2/openmp-ompt",
    TSW_TEST_DATA "/cases/gpu-sync-cuda"};

typedef struct {
    const char *path;
    tsw_bytes text;
} outcome;

static tsw_status print_waits(tsw_job *job, void *context) {
    outcome *result = context;
    tsw_waits *waits = &job->model->trace.waits;
    TSW_TRY(tsw_pipeline_analyze(job, &result->path, 1));
    TSW_TRY(tsw_table_gather(&waits->table, job->model->strings, job->comm));
    for (size_t i = 0; i < waits->rows; i++)
        tsw_bytes_printf(&result->text, "%d %lld %lld %d %lld %lld\n", waits->pattern[i],
                         (long long)waits->start_ns[i], (long long)waits->ready_ns[i],
                         waits->cause_kind[i], (long long)waits->cause[i],
                         (long long)waits->cause_ns[i]);
    return TSW_OK;
}

TEST(waits_are_the_same_on_any_ranks) {
    for (size_t i = 0; i < TSW_COUNT(runs); i++) {
        outcome alone = {runs[i]};
        assert_ok(run_on_ranks(1, print_waits, &alone));
        assert_true(alone.text.size > 0);
        for (int ranks = 2; ranks <= 5; ranks++) {
            outcome shared = {runs[i]};
            assert_ok(run_on_ranks(ranks, print_waits, &shared));
            assert_string_equal(shared.text.data, alone.text.data);
            tsw_bytes_release(&shared.text);
        }
        tsw_bytes_release(&alone.text);
    }
}

/* Whether a waiter on the wait's track, and round it, has the wait's cause among its signals. */
static bool has_edge(const tsw_trace *trace, tsw_waits_row wait) {
    const tsw_sync_points *points = &trace->sync_points;
    for (size_t w = 0; w < points->rows; w++) {
        const bool is_round = points->start_ns[w] <= wait.start_ns &&
                              wait.ready_ns <= points->stop_ns[w] &&
                              trace->spans.track[points->span[w]] == trace->spans.track[wait.span];
        /* A thread begins a little before its first region. */
        const bool begins_it = wait.start_ns == wait.ready_ns && points->span[w] == wait.span;
        if (!points->waits[w] || !(is_round || begins_it))
            continue;
        for (size_t s = 0; s < points->rows; s++)
            if (!points->waits[s] && points->meeting[s] == points->meeting[w] &&
                points->span[s] == wait.cause && points->start_ns[s] == wait.cause_ns)
                return true;
    }
    return false;
}

TEST(each_wait_is_an_edge_and_lies_within_its_span) {
    for (size_t i = 0; i < TSW_COUNT(runs); i++) {
        TSW_SCOPED(fixture) f = {0};
        fixture_start(&f, 2);
        f.settings.keep_all_edges = true;
        assert_ok(tsw_pipeline_analyze(&f.job, &runs[i], 1));
        const tsw_trace *trace = &f.job.model->trace;
        for (size_t row = 0; row < trace->waits.rows; row++) {
            const tsw_waits_row wait = tsw_waits_get(&trace->waits, row);
            assert_true(trace->spans.start_ns[wait.span] <= wait.start_ns);
            assert_true(wait.stop_ns <= trace->spans.stop_ns[wait.span]);
            assert_true(wait.cause < 0 || has_edge(trace, wait));
        }
    }
}

TEST(failed_allocations_are_reported_and_leak_nothing) {
    enum { STRIDE = 11 };
    const size_t held = tsw_memory_held();
    for (size_t i = 0; i < TSW_COUNT(runs); i++)
        for (long nth = 1, left = 0; left == 0; nth += STRIDE) {
            {
                TSW_SCOPED(fixture) f = {0};
                fixture_start(&f, 1);
                f.settings.keep_all_edges = true;
                tsw_memory_fail_at(nth);
                const tsw_status status = tsw_pipeline_analyze(&f.job, &runs[i], 1);
                left = tsw_memory_fail_at(0);
                assert_int_equal(status, left ? TSW_OK : TSW_E_MEMORY);
            }
            assert_int_equal(tsw_memory_held(), held);
        }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(waits_are_the_same_on_any_ranks),
        cmocka_unit_test(each_wait_is_an_edge_and_lies_within_its_span),
        cmocka_unit_test(failed_allocations_are_reported_and_leak_nothing)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
#else
int main(void) {
    return 0;
}
#endif
