/* The trim, measure, sweep, kinds and outlier stages on seeded traces: against plain versions, and
 * against themselves on other numbers of threads and ranks. */
#include "engine/analysis/findings/findings.h"
#include "engine/analysis/slice/slice.h"
#include "engine/analysis/time/time.h"
#include "tests/support/ranks.h"

#include <math.h>

enum { NODES = 3, PER_NODE = 5, TRACKS = NODES * PER_NODE, KINDS = 7, COPY = 0, IDLE_SLOT = 2 };
enum { MEMORY_SLOT = 3, CHANNEL_SLOT = 4, CAPACITY = 1000, CUT_NODE = 2 };

typedef struct {
    uint64_t seed;
    int64_t ticks;
} plan;

static int64_t draw(uint64_t *seed, int64_t limit) {
    return (int64_t)random_below(seed, (uint64_t)limit);
}

static tsw_text text(tsw_model *model, const char *value) {
    tsw_text id;
    assert_ok(tsw_intern_string(model->strings, value, &id));
    return id;
}

static void describe_machine(tsw_model *model, const plan *p) {
    static const char *const slots[PER_NODE] = {"CPU", "CPU", "CPU", "System", "copy"};
    static const char *const names[KINDS] = {"copy", "map", "a", "b", "c", "d", "unused"};
    static const uint8_t categories[KINDS] = {TSW_COPY, TSW_MAPPER_CALL, TSW_META_TASK};
    static const uint8_t roles[KINDS] = {TSW_ROLE_TRANSFER, TSW_ROLE_MAPPER, TSW_ROLE_META};
    model->stop_ns = p->ticks;
    for (int32_t node = 0; node < NODES; node++)
        assert_ok(tsw_nodes_push(&model->trace.nodes,
                                 (tsw_nodes_row){node, 0, node != CUT_NODE, p->ticks / 2}));
    for (int track = 0; track < TRACKS; track++) {
        const int slot = track % PER_NODE;
        const uint8_t type = slot <= IDLE_SLOT ? TSW_PROCESSOR : (uint8_t)(slot - IDLE_SLOT);
        assert_ok(tsw_tracks_push(&model->trace.tracks,
                                  (tsw_tracks_row){track / PER_NODE, type, (uint64_t)track, 0,
                                                   text(model, slots[slot]), 0, -1, CAPACITY}));
    }
    for (int kind = 0; kind < KINDS; kind++)
        assert_ok(tsw_kinds_push(
            &model->trace.kinds,
            (tsw_kinds_row){categories[kind], text(model, names[kind]), 0, roles[kind]}));
}

static int32_t add_span(tsw_trace *trace, uint64_t *seed, tsw_spans_row span) {
    const bool repeat = span.kind == COPY && draw(seed, 4) == 0;
    assert_ok(tsw_spans_push(&trace->spans, span));
    assert_ok(tsw_launches_push(&trace->launches,
                                (tsw_launches_row){.ready_ns = span.start_ns - draw(seed, 5),
                                                   .flags = repeat ? TSW_FLAG_REPEAT : 0,
                                                   .creator = -1,
                                                   .cause = -1}));
    return (int32_t)trace->spans.rows - 1;
}

/* Fills a span with waits and nested spans that follow each other. */
// NOLINTNEXTLINE(misc-no-recursion)
static void add_work(tsw_trace *trace, uint64_t *seed, tsw_spans_row span, int depth) {
    const int32_t row = add_span(trace, seed, span);
    for (int64_t now = span.start_ns + draw(seed, 6); depth < 3; now += draw(seed, 6)) {
        const int64_t stop = now + draw(seed, 20 >> depth);
        if (stop > span.stop_ns)
            return;
        if (draw(seed, 3) > 0)
            add_work(trace, seed,
                     (tsw_spans_row){span.track, 1 + (int32_t)draw(seed, 5), now, stop, row},
                     depth + 1);
        else
            assert_ok(tsw_waits_push(&trace->waits, (tsw_waits_row){row, (uint8_t)draw(seed, 2),
                                                                    now, stop, stop, .cause = -1}));
        now = stop;
    }
}

/* Node 0 has a span over the whole run, and node 1 has more work than the others. */
static void fill_track(tsw_trace *trace, const plan *p, int32_t track) {
    uint64_t seed = p->seed * TRACKS + (uint64_t)track;
    const int slot = track % PER_NODE;
    if (track == 0) {
        add_work(trace, &seed, (tsw_spans_row){track, 5, 0, p->ticks, -1}, 0);
        return;
    }
    for (int64_t now = 0; slot != IDLE_SLOT;) {
        now += draw(&seed, track / PER_NODE == 1 ? 4 : 40);
        const int64_t stop = now + draw(&seed, 50);
        if (stop > p->ticks)
            return;
        if (slot == MEMORY_SLOT) {
            assert_ok(tsw_allocations_push(&trace->allocations,
                                           (tsw_allocations_row){track, now, now, stop, 10}));
        } else if (slot == CHANNEL_SLOT) {
            const int32_t row = add_span(trace, &seed, (tsw_spans_row){track, COPY, now, stop, -1});
            assert_ok(tsw_transfers_push(&trace->transfers, (tsw_transfers_row){row, 8}));
        } else {
            add_work(trace, &seed,
                     (tsw_spans_row){track, 2 + (int32_t)draw(&seed, 3), now, stop, -1}, 0);
            now = stop;
        }
    }
}

static void fill_model(tsw_model *model, const plan *p, int first_track, int end_track) {
    describe_machine(model, p);
    for (int32_t track = first_track; track < end_track; track++)
        fill_track(&model->trace, p, track);
}

static void build(fixture *f, const plan *p, int threads, int tracks) {
    fixture_start(f, threads);
    fill_model(&f->model, p, 0, tracks);
}

static tsw_status analyse(tsw_job *job) {
    TSW_TRY(tsw_trim(job));
    TSW_TRY(tsw_measure_spans(job));
    TSW_TRY(tsw_sweep_tracks(job));
    TSW_TRY(tsw_summarise_kinds(job));
    return tsw_find_outliers(job);
}

/* For each tick, the row of the innermost span that runs on the track, or -1. */
static int32_t *paint(const tsw_trace *trace, int32_t track, int64_t ticks) {
    int32_t *owner = malloc((size_t)ticks * sizeof *owner);
    assert_non_null(owner);
    memset(owner, 0xff, (size_t)ticks * sizeof *owner);
    for (size_t i = 0; i < trace->spans.rows; i++)
        for (int64_t t = trace->spans.start_ns[i];
             trace->spans.track[i] == track && t < trace->spans.stop_ns[i]; t++)
            owner[t] = (int32_t)i;
    for (size_t i = 0; i < trace->waits.rows; i++)
        if (trace->spans.track[trace->waits.span[i]] == track &&
            trace->waits.pattern[i] == TSW_WAIT_EVENT)
            for (int64_t t = trace->waits.start_ns[i]; t < trace->waits.stop_ns[i]; t++)
                owner[t] = -1;
    return owner;
}

static bool known(const plan *p, int32_t node, int64_t tick) {
    return node != CUT_NODE || tick < p->ticks / 2;
}

/* `whole` is the trace before trimming, and `model` the result. */
static void check_processors(const tsw_trace *whole, const tsw_model *model, const plan *p) {
    const tsw_processors *processors = &model->results.processors;
    const tsw_utilization *use = &model->results.utilization;
    assert_int_equal(processors->rows, NODES * 3);
    int32_t *owners[NODES * 3];
    for (size_t row = 0; row < processors->rows; row++) {
        const int32_t *owner = owners[row] = paint(whole, (int32_t)processors->id[row], p->ticks);
        int64_t by_role[3] = {0}, known_ns = 0, known_busy_ns = 0;
        for (int64_t t = model->start_ns; t < model->stop_ns; t++) {
            if (owner[t] >= 0)
                by_role[whole->kinds.role[whole->spans.kind[owner[t]]]]++;
            known_ns += known(p, processors->node[row], t);
            known_busy_ns += known(p, processors->node[row], t) && owner[t] >= 0;
        }
        assert_int_equal(processors->application_ns[row], by_role[TSW_ROLE_APPLICATION]);
        assert_int_equal(processors->meta_ns[row], by_role[TSW_ROLE_META]);
        assert_int_equal(processors->mapper_ns[row], by_role[TSW_ROLE_MAPPER]);
        assert_int_equal(processors->busy_ns[row], by_role[0] + by_role[1] + by_role[2]);
        assert_true(processors->utilization[row] == (double)known_busy_ns / (double)known_ns);
    }
    int64_t covered_ns = 0;
    for (size_t bin = 0; bin < use->rows && use->type[bin] == TSW_PROCESSOR; bin++) {
        double busy = 0, room = 0;
        for (size_t row = 0; row < processors->rows; row++)
            for (int64_t t = use->start_ns[bin]; t < use->stop_ns[bin]; t++)
                if ((use->node[bin] < 0 || use->node[bin] == processors->node[row]) &&
                    known(p, processors->node[row], t))
                    room++, busy += owners[row][t] >= 0;
        assert_true(use->value[bin] == busy / room);
        covered_ns += use->node[bin] < 0 ? use->stop_ns[bin] - use->start_ns[bin] : 0;
    }
    assert_int_equal(covered_ns, model->stop_ns - model->start_ns);
    for (size_t row = 0; row < processors->rows; row++)
        free(owners[row]);
}

static void check_running(const tsw_trace *trace, const plan *p) {
    TSW_OWNED int64_t *running_ns = tsw_alloc(trace->spans.rows, sizeof *running_ns);
    for (int32_t track = 0; track < TRACKS; track++) {
        int32_t *owner = paint(trace, track, p->ticks);
        for (int64_t t = 0; t < p->ticks; t++)
            if (owner[t] >= 0)
                running_ns[owner[t]]++;
        free(owner);
    }
    for (size_t i = 0; i < trace->spans.rows; i++)
        if (trace->spans.kind[i] != COPY)
            assert_int_equal(trace->spans.running_ns[i], running_ns[i]);
}

static int compare_integers(const void *a, const void *b) {
    return TSW_ORDER(*(const int64_t *)a, *(const int64_t *)b);
}

/* Checks a row of any of the three tables; node and track are -1 for all. Returns its count. */
static int64_t check_figures(const tsw_model *model, const tsw_table *table, size_t row,
                             int64_t node, int64_t track) {
    const tsw_spans *spans = &model->trace.spans;
    TSW_LOCAL_VEC(int64_t, sorted);
    int64_t total = 0, running = 0, delay = 0;
    for (size_t i = 0; i < spans->rows; i++) {
        if (model->trace.kinds.name[spans->kind[i]] != tsw_table_integer(table, 1, row) ||
            (node >= 0 && spans->track[i] / PER_NODE != node) ||
            (track >= 0 && spans->track[i] != track) || model->trace.launches.flags[i] != 0)
            continue;
        assert_ok(TSW_PUSH(&sorted, spans->stop_ns[i] - spans->start_ns[i]));
        total += spans->stop_ns[i] - spans->start_ns[i];
        running += spans->running_ns[i];
        delay += spans->start_ns[i] - tsw_max(model->trace.launches.ready_ns[i], model->start_ns);
    }
    const double n = (double)sorted.count;
    if (!sorted.items)
        abort();
    qsort(sorted.items, sorted.count, sizeof *sorted.items, compare_integers);
    double squares = 0;
    for (size_t i = 0; i < sorted.count; i++)
        squares += pow((double)sorted.items[i] - (double)total / n, 2);
    const struct {
        const char *column;
        int64_t value;
    } expected[] = {
        {"count", (int64_t)sorted.count},
        {"total_ns", total},
        {"running_ns", running},
        {"delay_ns", delay},
        {"min_ns", sorted.items[0]},
        {"max_ns", sorted.items[sorted.count - 1]},
        {"p50_ns", sorted.items[(size_t)ceil(n * 50 / 100) - 1]},
        {"p95_ns", sorted.items[(size_t)ceil(n * 95 / 100) - 1]},
        {"p99_ns", sorted.items[(size_t)ceil(n * 99 / 100) - 1]},
    };
    for (size_t i = 0; i < TSW_COUNT(expected); i++)
        assert_int_equal(
            tsw_table_integer(table, (size_t)tsw_table_find(table->info, expected[i].column), row),
            expected[i].value);
    const double *stddev =
        tsw_table_column(table, (size_t)tsw_table_find(table->info, "stddev_ns"));
    assert_true(fabs(stddev[row] - sqrt(squares / fmax(n - 1, 1))) <= 1e-9 * (1 + stddev[row]));
    return (int64_t)sorted.count;
}

static void check_kinds(const tsw_model *model) {
    const tsw_results *r = &model->results;
    int64_t all = 0, on_processors = 0;
    for (size_t i = 0; i < model->trace.spans.rows; i++) {
        all += model->trace.launches.flags[i] == 0;
        on_processors += model->trace.spans.kind[i] != COPY;
    }
    int64_t seen[3] = {0};
    for (size_t row = 0; row < r->kinds.rows; row++)
        seen[0] += check_figures(model, &r->kinds.table, row, -1, -1);
    for (size_t row = 0; row < r->kinds_by_node.rows; row++)
        seen[1] +=
            check_figures(model, &r->kinds_by_node.table, row, r->kinds_by_node.node[row], -1);
    for (size_t row = 0; row < r->kinds_by_processor.rows; row++)
        seen[2] += check_figures(model, &r->kinds_by_processor.table, row, -1,
                                 (int64_t)r->kinds_by_processor.id[row]);
    assert_true(seen[0] == all && seen[1] == all && seen[2] == on_processors);
}

static void check_channels(const tsw_model *model) {
    const tsw_channels *channels = &model->results.channels;
    assert_int_equal(channels->rows, NODES);
    for (size_t row = 0; row < channels->rows; row++) {
        const tsw_rows own = tsw_track_rows(model->trace.spans.track, model->trace.spans.rows,
                                            channels->target[row]);
        assert_int_equal(channels->count[row], own.end - own.begin);
        assert_int_equal(channels->bytes[row], 8 * (own.end - own.begin));
    }
}

static void set_window(tsw_settings *settings, const plan *p) {
    settings->has_start_trim = settings->has_stop_trim = p->seed % 2;
    settings->start_trim_ns = p->ticks / 5;
    settings->stop_trim_ns = p->ticks - p->ticks / 7;
}

TEST(results_match_plain_versions) {
    for (uint64_t seed = 0; seed < 30; seed++) {
        const plan p = {seed, seed < 2 ? 600000 : 200 + 50 * (int64_t)seed};
        TSW_SCOPED(fixture) whole = {0}, f = {0};
        build(&whole, &p, 1, TRACKS);
        build(&f, &p, 3, TRACKS);
        assert_true(seed >= 2 ||
                    tsw_track_rows(f.model.trace.spans.track, f.model.trace.spans.rows, 0).end >
                        UINT16_MAX);
        set_window(&f.settings, &p);
        assert_ok(analyse(&f.job));
        check_processors(&whole.model.trace, &f.model, &p);
        check_running(&f.model.trace, &p);
        check_kinds(&f.model);
        check_channels(&f.model);
    }
}

static void assert_same_results(const tsw_model *a, const tsw_model *b) {
    const tsw_table *left;
    for (size_t i = 0; (left = tsw_model_table(a, TSW_GROUP_RESULTS, i)); i++) {
        const tsw_table *right = tsw_model_table(b, TSW_GROUP_RESULTS, i);
        assert_int_equal(left->rows, right->rows);
        for (size_t c = 0; c < left->info->column_count && left->rows > 0; c++) {
            const tsw_type type = left->info->columns[c].type;
            if (type != TSW_TYPE_TEXT)
                assert_memory_equal(tsw_table_column(left, c), tsw_table_column(right, c),
                                    left->rows * tsw_type_bytes(type));
            for (size_t row = 0; type == TSW_TYPE_TEXT && row < left->rows; row++)
                assert_string_equal(tsw_table_text(left, a->strings, c, row),
                                    tsw_table_text(right, b->strings, c, row));
        }
    }
}

typedef struct {
    plan plan;
    const int *cuts; /* the first track of each rank */
    const tsw_settings *settings;
    tsw_model *kept; /* receives rank 0's model */
} split;

static tsw_status analyse_share(tsw_job *job, void *context) {
    const split *s = context;
    const int rank = job->comm->rank;
    fill_model(job->model, &s->plan, s->cuts[rank], s->cuts[rank + 1]);
    job->settings = s->settings;
    TSW_TRY(analyse(job));
    if (rank == 0) {
        *s->kept = *job->model;
        *job->model = (tsw_model){0};
    }
    return TSW_OK;
}

TEST(results_do_not_depend_on_the_ranks) {
    /* Ranks that split a node, hold whole nodes, and hold nothing. */
    static const int cuts[][5] = {
        {0, 1, 6, 6, TRACKS}, {0, 0, 5, 10, TRACKS}, {0, 6, 9, 11, TRACKS}};
    static const tsw_node_range ends[] = {{0, 0}, {2, 2}};
    size_t outliers = 0;
    for (uint64_t seed = 0; seed < 12; seed++) {
        TSW_SCOPED(fixture) alone = {0};
        TSW_SCOPED(tsw_model) together = {0};
        split s = {{seed, 3000}, cuts[seed % 3], &alone.settings, &together};
        build(&alone, &s.plan, 2, TRACKS);
        set_window(&alone.settings, &s.plan);
        alone.settings.nodes = ends;
        alone.settings.node_range_count = seed < 8 ? 0 : TSW_COUNT(ends);
        assert_ok(analyse(&alone.job));
        assert_ok(run_on_ranks(4, analyse_share, &s));
        assert_same_results(&alone.model, &together);
        assert_int_equal(together.results.processors.rows, seed < 8 ? 9 : 6);
        outliers += together.results.outliers.rows;
    }
    assert_true(outliers > 0);
}

/* Each rank has three spans in a row, each caused by the other rank's previous one. The slice ends
 * with the last of them, at 60. */
static tsw_status trim_linked_spans(tsw_job *job, __attribute__((unused)) void *context) {
    static const tsw_node_range selected[] = {{0, 1}};
    static const tsw_settings settings = {
        .has_start_trim = true, .start_trim_ns = 30, .nodes = selected, .node_range_count = 1};
    static const tsw_critical_path_row segments[] = {{0, 20, 0, .span = 0},
                                                     {20, 40, 1, .span = 4},
                                                     {40, 70, 2, .span = -1},
                                                     {70, 100, 2, .span = -1}};
    const int64_t rank = job->comm->rank, other = 1 - rank;
    tsw_launches *launches = &job->model->trace.launches;
    tsw_critical_path *path = &job->model->results.critical_path;
    describe_machine(job->model, &(plan){0, 100});
    for (int64_t i = 0; i < 3; i++) {
        add_span(&job->model->trace, &(uint64_t){0},
                 (tsw_spans_row){(int32_t)rank * PER_NODE, 3, i * 20, i * 20 + 20, -1});
        launches->cause_kind[i] = TSW_LINK_FINISHED;
        launches->cause[i] = other * 3 + tsw_max(i - 1, 0);
    }
    for (size_t i = 0; i < TSW_COUNT(segments) && rank == 0; i++)
        TSW_TRY(tsw_critical_path_push(path, segments[i]));
    job->settings = &settings;
    TSW_TRY(tsw_trim(job));

    if (launches->rows != 2 || launches->cause[0] != -1 ||
        launches->cause_kind[0] != TSW_LINK_UNKNOWN || launches->cause[1] != other * 2)
        return TSW_FAIL(TSW_E_INPUT, "wrong causes");
    if (rank == 0 &&
        (path->rows != 2 || path->start_ns[0] != 30 || path->stop_ns[0] != 40 ||
         path->span[0] != 2 || path->stop_ns[1] != 60 || path->cause[1] != TSW_PATH_UNEXPLAINED))
        return TSW_FAIL(TSW_E_INPUT, "wrong path");
    return TSW_OK;
}

TEST(trimming_renumbers_links_across_ranks_and_keeps_the_path_whole) {
    assert_ok(run_on_ranks(2, trim_linked_spans, NULL));
}

TEST(a_trim_that_leaves_nothing_is_refused) {
    static const tsw_node_range absent[] = {{7, 9}};
    const tsw_settings cases[] = {{.has_start_trim = true, .start_trim_ns = 500},
                                  {.nodes = absent, .node_range_count = 1}};
    for (size_t i = 0; i < TSW_COUNT(cases); i++) {
        TSW_SCOPED(fixture) f = {0};
        build(&f, &(plan){0, 500}, 1, TRACKS);
        f.settings = cases[i];
        assert_int_equal(tsw_trim(&f.job), TSW_E_USAGE);
        assert_non_null(strstr(tsw_message(), i ? "--nodes" : "--start-trim"));
    }
}

TEST(memories_without_room_are_named_and_measured_against_their_peak) {
    TSW_SCOPED(fixture) f = {0};
    build(&f, &(plan){0, 1024}, 1, 0);
    tsw_trace *trace = &f.model.trace;
    trace->tracks.capacity_bytes[PER_NODE + MEMORY_SLOT] = 0;
    const tsw_allocations_row held[] = {{MEMORY_SLOT, 0, 0, 512, 600},
                                        {MEMORY_SLOT, 256, 0, 512, 600},
                                        {PER_NODE + MEMORY_SLOT, 0, 0, 1024, 400}};
    for (size_t i = 0; i < TSW_COUNT(held); i++)
        assert_ok(tsw_allocations_push(&trace->allocations, held[i]));
    assert_ok(analyse(&f.job));

    const tsw_results *r = &f.model.results;
    assert_true(r->memories.peak_bytes[0] == 1200 && r->memories.peak_ns[0] == 256);
    assert_true(r->memories.mean_bytes[0] == 450 && r->memories.instances[0] == 2);
    assert_int_equal(r->faults.rows, 2);
    assert_string_equal(tsw_model_text(&f.model, r->faults.kind[0]), "memory_over_capacity");
    assert_string_equal(tsw_model_text(&f.model, r->faults.kind[1]), "memory_without_capacity");
    size_t first = 0;
    while (r->utilization.type[first] != TSW_MEMORY)
        first++;
    assert_true(r->utilization.value[first] == (600.0 + 400) / (1200 + 400));
}

TEST(a_call_without_a_task_is_counted_but_is_not_busy_time) {
    TSW_SCOPED(fixture) f = {0};
    build(&f, &(plan){0, 1000}, 1, 0);
    const tsw_spans_row spans[] = {{0, 1, 0, 100, -1}, {0, 2, 10, 90, 0}, {0, 3, 50, 70, -1}};
    for (size_t i = 0; i < TSW_COUNT(spans); i++)
        add_span(&f.model.trace, &(uint64_t){0}, spans[i]);
    assert_ok(tsw_waits_push(&f.model.trace.waits, (tsw_waits_row){1, TSW_WAIT_EVENT, 40, 60, 60}));
    assert_ok(analyse(&f.job));
    assert_int_equal(f.model.results.kinds.rows, 3);
    assert_int_equal(f.model.results.processors.busy_ns[0], 20);
    assert_int_equal(f.model.results.processors.application_ns[0], 20);
}

TEST(every_allocation_may_fail) {
    const plan p = {1, 300};
    tsw_status status = TSW_E_MEMORY;
    for (long nth = 1; status != TSW_OK; nth += 1 + nth / 200) {
        TSW_SCOPED(fixture) f = {0};
        build(&f, &p, 1, TRACKS);
        set_window(&f.settings, &p);
        tsw_memory_fail_at(nth);
        status = analyse(&f.job);
        assert_int_equal(status, tsw_memory_fail_at(0) > 0 ? TSW_OK : TSW_E_MEMORY);
    }
    assert_int_equal(tsw_memory_held(), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(results_match_plain_versions),
        cmocka_unit_test(results_do_not_depend_on_the_ranks),
        cmocka_unit_test(trimming_renumbers_links_across_ranks_and_keeps_the_path_whole),
        cmocka_unit_test(a_trim_that_leaves_nothing_is_refused),
        cmocka_unit_test(memories_without_room_are_named_and_measured_against_their_peak),
        cmocka_unit_test(a_call_without_a_task_is_counted_but_is_not_busy_time),
        cmocka_unit_test(every_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
