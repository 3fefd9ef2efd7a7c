/* On every log of tests/data and of the corpus, damaged ones too: a replay with no change gives
 * every recorded time, and a replay with changes gives a trace that keeps the model's promises. */
#include "engine/api/handles.h"
#include "engine/whatif/replay.h"
#include "engine/whatif/scenario.h"
#include "tests/support/check.h"

#include <glob.h>
#include <stdio.h>

typedef struct {
    const char *path;
    tsw_replay replay;
    tsw_model predicted;
    double *factors;
    int64_t *start_ns;
    uint32_t *recorded_span;
} trial;

static void trial_release(trial *t) {
    tsw_replay_release(&t->replay);
    tsw_model_release(&t->predicted);
    tsw_free(t->factors);
    tsw_free(t->start_ns);
    tsw_free(t->recorded_span);
}

static void replay_into_trace(trial *t) {
    const tsw_run_graph *graph = &t->replay.graph;
    tsw_model_release(&t->predicted);
    assert_ok(tsw_model_init(&t->predicted));
    assert_ok(
        tsw_table_append(&t->predicted.trace.tracks.table, &graph->model->trace.tracks.table));
    assert_ok(tsw_dag_replay(&graph->dag, t->factors, t->start_ns));
    assert_ok(tsw_run_graph_retime(graph, (tsw_dag_schedule){t->start_ns, t->factors},
                                   &t->predicted.trace, t->recorded_span));
}

static void assert_same_table(const trial *t, const tsw_table *found, const tsw_table *recorded) {
    if (found->rows != recorded->rows)
        fail_msg("%s: %zu %s, not %zu", t->path, found->rows, found->info->name, recorded->rows);
    for (size_t c = 0; c < found->info->column_count; c++)
        for (size_t row = 0; row < found->rows; row++)
            if (tsw_table_integer(found, c, row) != tsw_table_integer(recorded, c, row))
                fail_msg("%s: %s.%s[%zu] is %lld, not %lld", t->path, found->info->name,
                         found->info->columns[c].name, row,
                         (long long)tsw_table_integer(found, c, row),
                         (long long)tsw_table_integer(recorded, c, row));
}

static void check_no_change(trial *t) {
    const tsw_dag *dag = &t->replay.graph.dag;
    const tsw_trace *recorded = &t->replay.model.trace;
    replay_into_trace(t);
    assert_memory_equal(t->start_ns, dag->vertices.start_ns, dag->vertices.rows * sizeof(int64_t));
    assert_int_equal(t->start_ns[dag->end], t->replay.model.stop_ns);
    assert_same_table(t, &t->predicted.trace.spans.table, &recorded->spans.table);
    assert_same_table(t, &t->predicted.trace.launches.table, &recorded->launches.table);
    assert_same_table(t, &t->predicted.trace.waits.table, &recorded->waits.table);
}

static void check_changes(trial *t, uint64_t *seed) {
    for (size_t c = TSW_DAG_FIXED + 1; c < t->replay.graph.classes.count; c++)
        t->factors[c] = (double)random_below(seed, 5) / 2;
    replay_into_trace(t);
    const tsw_spans *spans = &t->predicted.trace.spans;
    for (size_t row = 0; row < spans->rows; row++) {
        const int32_t parent = spans->parent[row];
        const bool in_order = row == 0 || spans->track[row - 1] < spans->track[row] ||
                              spans->start_ns[row - 1] <= spans->start_ns[row];
        const bool nested =
            parent < 0 || ((size_t)parent < row && spans->stop_ns[row] <= spans->stop_ns[parent]);
        if (!in_order || !nested || spans->start_ns[row] > spans->stop_ns[row])
            fail_msg("%s: span %zu is out of place", t->path, row);
    }
}

/* Returns whether the path holds a run with work in it. */
static bool check_run(const char *path) {
    tsw_run *run = NULL;
    const bool has_work =
        tsw_run_open(&path, 1, NULL, &run) == TSW_SUCCESS && run->model.trace.spans.rows > 0;
    if (has_work) {
        TSW_SCOPED(trial) t = {path};
        if (tsw_replay_open(&t.replay, &run->model) != TSW_OK)
            fail_msg("%s: %s", path, tsw_message());
        t.factors = tsw_scenarios_new(&t.replay.graph, 1);
        t.start_ns = tsw_alloc(t.replay.graph.dag.vertices.rows, sizeof *t.start_ns);
        t.recorded_span = tsw_alloc(t.replay.model.trace.spans.rows, sizeof *t.recorded_span);
        check_no_change(&t);
        check_changes(&t, &(uint64_t){run->model.trace.spans.rows});
    }
    tsw_run_free(run);
    return has_work;
}

static size_t check_runs(const char *folder, const char *pattern) {
    char whole[4096];
    snprintf(whole, sizeof whole, "%s/%s", folder, pattern);
    glob_t found = {0};
    size_t checked = 0;
    if (glob(whole, 0, NULL, &found) == 0)
        for (size_t i = 0; i < found.gl_pathc; i++)
            checked += check_run(found.gl_pathv[i]);
    globfree(&found);
    return checked;
}

TEST(the_logs_of_the_tests) {
    assert_true(check_runs(TSW_TEST_DATA, "legion/*/") >= 10);
    assert_true(check_runs(TSW_TEST_DATA, "format-1/*.h5") >= 1);
    check_runs(TSW_TEST_DATA, "otf2/*/"); /* none can be read in a build without libotf2 */
}

TEST(the_logs_of_the_corpus) {
    const char *corpus = getenv("TSW_CORPUS");
    if (!corpus)
        corpus = TSW_TEST_DATA "/../../../shared/corpus";
    const size_t checked = check_runs(corpus, "cases/*/") + check_runs(corpus, "large/*/") +
                           check_runs(corpus, "*/legion/*/") + check_runs(corpus, "*/otf2/*/");
    if (checked == 0)
        skip();
    print_message("%zu runs\n", checked);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_logs_of_the_tests),
                                       cmocka_unit_test(the_logs_of_the_corpus)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
