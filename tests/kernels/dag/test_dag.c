/* The passes over a graph against plain serial twins, on seeded graphs and on small known ones. */
#include "kernels/dag/dag.h"
#include "tests/support/check.h"

enum { VERTICES = 1500, CLASSES = 6, RESOURCES = 4, SCENARIOS = 37 };

static int32_t add_piece(tsw_dag *dag, int64_t ready_ns, int64_t start_ns, int64_t length_ns,
                         int32_t work_class, int32_t resource) {
    assert_ok(tsw_dag_vertices_push(
        &dag->vertices,
        (tsw_dag_vertices_row){start_ns, length_ns, .dispatch_ns = start_ns - ready_ns,
                               .work_class = work_class, .resource = resource,
                               .first_input = TSW_DAG_NONE}));
    return (int32_t)dag->vertices.rows - 1;
}

static void follow(tsw_dag *dag, int32_t from, int32_t to) {
    assert_ok(tsw_dag_add_edge(dag, from, dag->vertices.length_ns[from], to));
}

/* Ends the graph `tail_ns` after all of its pieces, and seals it. */
static void finish(tsw_dag *dag, int64_t tail_ns) {
    const tsw_dag_vertices *v = &dag->vertices;
    int64_t last_ns = 0;
    for (size_t i = 0; i < v->rows; i++)
        last_ns = tsw_max(last_ns, v->start_ns[i] + v->length_ns[i]);
    dag->end = add_piece(dag, last_ns + tail_ns, last_ns + tail_ns, 0, 0, TSW_DAG_NONE);
    for (int32_t i = 0; i < dag->end; i++)
        follow(dag, i, dag->end);
    dag->class_count = CLASSES;
    dag->resource_count = RESOURCES;
    assert_ok(tsw_dag_seal(dag));
}

/* A run that could have happened: each vertex follows some earlier ones. Many durations are 0, so
 * many times tie. A resource takes its pieces in the order made, not in that of being ready. */
static void make_run(tsw_dag *dag, uint64_t *seed, size_t count, bool with_resources) {
    int64_t stop_ns[VERTICES], start_ns[VERTICES], free_ns[RESOURCES] = {0};
    tsw_dag_init(dag, 0);
    for (int32_t v = 0; (size_t)v < count; v++) {
        assert_ok(tsw_dag_add_junction(dag, &(int32_t){0}));
        int64_t input_ns = 0;
        for (uint64_t inputs = v ? random_below(seed, 4) : 0; inputs > 0; inputs--) {
            const int32_t from = v - 1 - (int32_t)random_below(seed, (uint64_t)tsw_min(v, 40));
            const int64_t length_ns = stop_ns[from] - start_ns[from];
            const int64_t offset_ns = tsw_min((int64_t)random_below(seed, 2000), length_ns);
            assert_ok(tsw_dag_add_edge(dag, from, offset_ns, v));
            input_ns = tsw_max(input_ns, start_ns[from] + offset_ns);
        }
        start_ns[v] = stop_ns[v] = input_ns;
        if (random_below(seed, 4) == 0)
            continue;
        const tsw_dag_vertices *row = &dag->vertices;
        const int64_t ready_ns = input_ns + 50 * (int64_t)random_below(seed, 2);
        start_ns[v] = ready_ns;
        if (with_resources && random_below(seed, 3)) {
            row->resource[v] = (int32_t)random_below(seed, RESOURCES);
            start_ns[v] = tsw_max(ready_ns, free_ns[row->resource[v]]);
        }
        row->start_ns[v] = start_ns[v] += 10 * (int64_t)random_below(seed, 2);
        row->dispatch_ns[v] = start_ns[v] - ready_ns;
        row->length_ns[v] = 300 * (int64_t)random_below(seed, 4);
        row->work_class[v] = (int32_t)random_below(seed, CLASSES);
        row->latency_class[v] = (uint8_t)random_below(seed, CLASSES);
        row->dispatch_class[v] = (uint8_t)random_below(seed, CLASSES);
        stop_ns[v] = start_ns[v] + row->length_ns[v];
        if (row->resource[v] >= 0)
            free_ns[row->resource[v]] = stop_ns[v];
    }
    finish(dag, 7);
}

/* Factors in quarters, which scale whole numbers without rounding twice. */
static void make_factors(uint64_t *seed, double *factors) {
    for (size_t c = 0; c < CLASSES; c++)
        factors[c] = c == TSW_DAG_FIXED ? 1 : (double)random_below(seed, 12) / 4;
}

static int64_t scaled(int64_t ns, double factor) {
    return ns * (int64_t)(4 * factor) / 4;
}

/* A resource's time, one nanosecond to a cell. A piece takes the first idle cells from when it is
 * ready, and can only begin where a busy stretch ends. */
enum { HORIZON_NS = 1 << 18 };
static bool busy[RESOURCES][HORIZON_NS];

static int64_t plain_reserve(int32_t resource, int64_t ready_ns, int64_t ns) {
    bool *cell = busy[resource] + HORIZON_NS / 2;
    int64_t first = ready_ns;
    while (cell[first])
        first++;
    for (int64_t at = first; ns > 0; at++) {
        ns -= !cell[at];
        cell[at] = true;
    }
    return first;
}

/* `late`, unless it is TSW_DAG_NONE, is a vertex that starts `late_ns` after it could. */
static void plain_forward(const tsw_dag *dag, const double *factors, int32_t late, int64_t late_ns,
                          int64_t *start_ns) {
    const tsw_dag_vertices *all = &dag->vertices;
    for (size_t i = 0; i < all->rows; i++) {
        const int32_t v = (int32_t)dag->order[i];
        const tsw_dag_vertices_row own = tsw_dag_vertices_get(all, (size_t)v);
        int64_t ns = dag->origin_ns;
        for (int32_t e = own.first_input; e >= 0; e = dag->edges.next_input[e]) {
            const int32_t from = dag->edges.from[e];
            ns = tsw_max(ns, start_ns[from] +
                                 scaled(dag->edges.offset_ns[e], factors[all->work_class[from]]));
        }
        ns += scaled(dag->latency_ns[v], factors[own.latency_class]);
        const int64_t dispatch_ns = scaled(own.dispatch_ns, factors[own.dispatch_class]);
        if (own.resource >= 0)
            ns = plain_reserve(own.resource, ns,
                               dispatch_ns + scaled(own.length_ns, factors[own.work_class]));
        start_ns[v] = ns + dispatch_ns + (v == late ? late_ns : 0);
    }
}

static void assert_replays_exactly(const tsw_dag *dag) {
    static const double ones[CLASSES] = {1, 1, 1, 1, 1, 1};
    int64_t start_ns[VERTICES + 1];
    assert_ok(tsw_dag_replay(dag, ones, start_ns));
    assert_memory_equal(start_ns, dag->vertices.start_ns, dag->vertices.rows * sizeof *start_ns);
}

TEST(no_change_gives_every_recorded_time) {
    for (uint64_t seed = 0, round = 0; round < 40; round++) {
        TSW_SCOPED(tsw_dag) dag = {0};
        make_run(&dag, &seed, VERTICES, true);
        assert_int_equal(dag.dropped_edges, 0);
        assert_replays_exactly(&dag);
    }
}

/* Times and edges have nothing to do with each other: there are cycles, and pieces overlap. */
TEST(no_change_gives_every_time_of_a_damaged_graph) {
    for (uint64_t seed = 1, round = 0; round < 40; round++) {
        TSW_SCOPED(tsw_dag) dag = {0};
        tsw_dag_init(&dag, 0);
        const uint64_t range_ns = round % 2 ? 50 : UINT64_C(1) << 58;
        int64_t recorded_ns[VERTICES];
        for (size_t v = 0; v < VERTICES; v++) {
            recorded_ns[v] = (int64_t)random_below(&seed, range_ns);
            if (v % 5 == 0)
                assert_ok(tsw_dag_add_junction(&dag, &(int32_t){0}));
            else
                add_piece(&dag, recorded_ns[v] - (int64_t)random_below(&seed, range_ns),
                          recorded_ns[v], (int64_t)random_below(&seed, range_ns / 40), 1,
                          (int32_t)random_below(&seed, RESOURCES + 1) - 1);
        }
        for (size_t e = 0; e < (size_t)2 * VERTICES; e++)
            follow(&dag, (int32_t)random_below(&seed, VERTICES),
                   (int32_t)random_below(&seed, VERTICES));
        finish(&dag, 0);
        assert_true(dag.dropped_edges > 0);
        for (size_t v = 0; v < VERTICES; v++)
            assert_true(v % 5 == 0 || dag.vertices.start_ns[v] == recorded_ns[v]);
        assert_replays_exactly(&dag);
        int64_t end_ns;
        assert_ok(tsw_dag_predict(&dag, (double[CLASSES]){1, 1e12}, 1, &end_ns));
        assert_true(end_ns > 0);
    }
}

static void compare_with_twin(uint64_t *seed, size_t count, bool with_resources) {
    TSW_SCOPED(tsw_dag) dag = {0};
    make_run(&dag, seed, count, with_resources);
    double factors[SCENARIOS][CLASSES];
    int64_t end_ns[SCENARIOS], expected_ns[VERTICES + 1], start_ns[VERTICES + 1];
    for (size_t s = 0; s < SCENARIOS; s++)
        make_factors(seed, factors[s]);
    assert_ok(tsw_dag_predict(&dag, &factors[0][0], SCENARIOS, end_ns));
    for (size_t s = 0; s < SCENARIOS; s++) {
        memset(busy, 0, sizeof busy);
        plain_forward(&dag, factors[s], TSW_DAG_NONE, 0, expected_ns);
        assert_ok(tsw_dag_replay(&dag, factors[s], start_ns));
        assert_memory_equal(start_ns, expected_ns, dag.vertices.rows * sizeof *start_ns);
        assert_int_equal(end_ns[s], expected_ns[dag.end]);
    }
}

TEST(scenarios_agree_with_a_plain_pass_for_any_threads) {
    for (uint64_t seed = 2, threads = 1; threads <= 4; threads++) {
        TSW_SCOPED(fixture) f = {0};
        fixture_start(&f, (int)threads);
        compare_with_twin(&seed, VERTICES, false);
        /* So few pieces that a resource forgets none of its busy periods. */
        for (int round = 0; round < 5; round++)
            compare_with_twin(&seed, 120, true);
    }
}

/* By its definition: a vertex can be late by its slack at no cost, and by no more. */
TEST(slack_is_the_longest_delay_that_costs_nothing) {
    uint64_t seed = 3;
    TSW_SCOPED(tsw_dag) dag = {0};
    make_run(&dag, &seed, 400, false);
    double factors[CLASSES];
    int64_t start_ns[VERTICES], slack_ns[VERTICES], delayed_ns[VERTICES];
    make_factors(&seed, factors);
    assert_ok(tsw_dag_replay(&dag, factors, start_ns));
    assert_ok(tsw_dag_slack(&dag, (tsw_dag_schedule){start_ns, factors}, slack_ns));
    for (int32_t v = 0; v < dag.end; v++) {
        plain_forward(&dag, factors, v, slack_ns[v], delayed_ns);
        assert_int_equal(delayed_ns[dag.end], start_ns[dag.end]);
        plain_forward(&dag, factors, v, slack_ns[v] + 1, delayed_ns);
        assert_int_equal(delayed_ns[dag.end], start_ns[dag.end] + 1);
    }
}

/* Two chains, each of a task and then a short piece on one shared resource. */
TEST(a_shared_resource_does_not_tie_two_chains_together) {
    TSW_SCOPED(tsw_dag) dag = {0};
    tsw_dag_init(&dag, 0);
    const int32_t first = add_piece(&dag, 0, 0, 100, 1, TSW_DAG_NONE);
    const int32_t second = add_piece(&dag, 0, 0, 105, 2, TSW_DAG_NONE);
    const int32_t after_first = add_piece(&dag, 100, 100, 10, 0, 0);
    const int32_t after_second = add_piece(&dag, 105, 110, 10, 0, 0);
    follow(&dag, first, after_first);
    follow(&dag, second, after_second);
    finish(&dag, 0);
    int64_t start_ns[5];
    assert_ok(tsw_dag_replay(&dag, (double[CLASSES]){1, 5, 1}, start_ns));
    assert_int_equal(start_ns[after_first], 500);
    assert_int_equal(start_ns[after_second], 105);
    /* But when they meet there, one still waits for the other. */
    assert_ok(tsw_dag_replay(&dag, (double[CLASSES]){1, 0, 0}, start_ns));
    assert_int_equal(start_ns[after_first], 0);
    assert_int_equal(start_ns[after_second], 10);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_change_gives_every_recorded_time),
        cmocka_unit_test(no_change_gives_every_time_of_a_damaged_graph),
        cmocka_unit_test(scenarios_agree_with_a_plain_pass_for_any_threads),
        cmocka_unit_test(slack_is_the_longest_delay_that_costs_nothing),
        cmocka_unit_test(a_shared_resource_does_not_tie_two_chains_together)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
