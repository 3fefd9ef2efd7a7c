/* Models go through an HDF5 file and come back the same, from any number of threads and ranks. */
#include "io/hdf5/store.h"
#include "io/hdf5/stored.h"
#include "tests/support/ranks.h"

#include <stdio.h>
#include <unistd.h>

enum { TRACKS = 7 };

static char path[64];

/* Tracks have very different numbers of spans, so that one chunk spreads over several ranks. */
static size_t spans_on(size_t track, size_t scale) {
    static const size_t weights[TRACKS] = {9, 1, 0, 6, 40, 2, 7};
    return weights[track] * scale;
}

static tsw_text name_of(tsw_model *model, uint64_t number) {
    tsw_text id = 0;
    (void)tsw_intern_printf(model->strings, &id, "name \xc3\xa9 %u", (unsigned)number);
    return id;
}

static tsw_status add_track(tsw_model *model, size_t track, size_t scale) {
    tsw_trace *trace = &model->trace;
    uint64_t seed = track;
    for (size_t i = 0; i < spans_on(track, scale); i++) {
        const int32_t row = (int32_t)trace->spans.rows;
        const int64_t start = (int64_t)i * 1000 + (int64_t)random_below(&seed, 300);
        TSW_TRY(tsw_spans_push(&trace->spans, (tsw_spans_row){.track = (int32_t)track,
                                                              .start_ns = start,
                                                              .stop_ns = start + (i % 2 ? 9 : 1900),
                                                              .parent = i % 2 ? row - 1 : -1}));
        if (i % 3 == 0)
            TSW_TRY(tsw_transfers_push(
                &trace->transfers,
                (tsw_transfers_row){.span = row, .source_instance = seed | UINT64_C(1) << 63}));
        TSW_TRY(tsw_operations_push(
            &trace->operations,
            (tsw_operations_row){.op_id = i, .name = name_of(model, random_below(&seed, 500))}));
    }
    return TSW_OK;
}

/* The part of one fixed run that falls to this rank. */
static tsw_status make_run(tsw_job *job, size_t scale) {
    tsw_model *model = job->model;
    const tsw_comm *comm = job->comm;
    model->has_trace = model->complete = true;
    model->records = 12345;
    model->stop_ns = 99;
    model->format = TSW_FORMAT_OTF2;
    name_of(model, 1000 + (uint64_t)comm->rank); /* used nowhere */
    TSW_TRY(tsw_kinds_push(&model->trace.kinds, (tsw_kinds_row){.name = name_of(model, 7)}));
    for (size_t track = 0; track < TRACKS; track++) {
        TSW_TRY(tsw_tracks_push(&model->trace.tracks, (tsw_tracks_row){.id = track}));
        if ((int)track * comm->size / TRACKS == comm->rank)
            TSW_TRY(add_track(model, track, scale));
    }
    for (size_t i = 0; comm->rank == 0 && i < scale; i++)
        TSW_TRY(tsw_kind_stats_push(&model->results.kinds,
                                    (tsw_kind_stats_row){.category = (uint8_t)(i % 12),
                                                         .name = name_of(model, i),
                                                         .mean_ns = (double)i / 3}));
    return TSW_OK;
}

static void assert_same_table(const tsw_model *a, const tsw_table *x, const tsw_model *b,
                              const tsw_table *y) {
    assert_int_equal(x->rows, y->rows);
    for (size_t c = 0; x->rows > 0 && c < x->info->column_count; c++) {
        const tsw_type type = x->info->columns[c].type;
        if (type != TSW_TYPE_TEXT)
            assert_memory_equal(tsw_table_column(x, c), tsw_table_column(y, c),
                                x->rows * tsw_type_bytes(type));
        for (size_t row = 0; type == TSW_TYPE_TEXT && row < x->rows; row++)
            assert_string_equal(tsw_table_text(x, a->strings, c, row),
                                tsw_table_text(y, b->strings, c, row));
    }
}

static void assert_file_holds(const tsw_model *model) {
    TSW_SCOPED(fixture) f = {0};
    fixture_start(&f, 2);
    assert_ok(tsw_store_verify(&f.job, path));
    assert_ok(tsw_store_read(&f.job, path));
    assert_true(f.model.has_trace && f.model.complete && f.model.format == model->format);
    assert_int_equal(f.model.records, model->records);
    assert_int_equal(f.model.stop_ns, model->stop_ns);
    for (tsw_group group = 0; group < TSW_GROUP_COUNT; group++)
        for (size_t t = 0; tsw_model_table(model, group, t); t++)
            assert_same_table(model, tsw_model_table(model, group, t), &f.model,
                              tsw_model_table(&f.model, group, t));
}

TEST(a_model_comes_back_at_every_size) {
    static const size_t scales[] = {0, 1, 30, 1500};
    for (size_t i = 0; i < TSW_COUNT(scales); i++) {
        TSW_SCOPED(fixture) f = {0};
        fixture_start(&f, 1 + (int)i);
        f.settings.force = true;
        assert_ok(make_run(&f.job, scales[i]));
        assert_ok(tsw_store_write(&f.job, path));
        assert_file_holds(&f.model);
    }
}

TEST(one_long_name_does_not_pad_all_the_others) {
    enum { LONG = 1 << 20, ROWS = TSW_BLOCK_ROWS + 5 };
    TSW_SCOPED(fixture) f = {0};
    fixture_start(&f, 2);
    f.settings.force = true;
    assert_ok(make_run(&f.job, 1));
    TSW_OWNED char *name = tsw_alloc(LONG, 1);
    memset(name, 'x', LONG);
    tsw_text id;
    assert_ok(tsw_intern(f.model.strings, name, LONG, &id));
    for (size_t i = 0; i < ROWS; i++, id = name_of(&f.model, i)) {
        assert_ok(tsw_kind_stats_push(&f.model.results.kinds, (tsw_kind_stats_row){.name = id}));
        assert_ok(tsw_operations_push(&f.model.trace.operations, (tsw_operations_row){.name = id}));
    }
    assert_ok(tsw_store_write(&f.job, path));
    FILE *file = fopen(path, "rb");
    assert_int_equal(fseek(file, 0, SEEK_END), 0);
    assert_in_range(ftell(file), 2 * LONG, 8 * LONG); /* padded, it would deflate to 64 MiB */
    (void)fclose(file);
    assert_file_holds(&f.model);
}

static tsw_status write_share(tsw_job *job, void *scale) {
    TSW_TRY(make_run(job, *(const size_t *)scale));
    return tsw_store_write(job, path);
}

/* It covers every cell and attribute of the file. */
static uint64_t root_digest(void) {
    TSW_SCOPED(tsw_stored_file) file = {0};
    TSW_SCOPED(tsw_stored) root = {0};
    TSW_SCOPED(tsw_stored) run = {0};
    uint64_t digest = 0;
    assert_ok(tsw_stored_file_open(&file, path, &root));
    assert_ok(tsw_stored_open(&root, "run", &run));
    assert_ok(tsw_stored_integer(&run, TSW_ROOT_DIGEST, TSW_TYPE_U64, &digest));
    return digest;
}

TEST(any_number_of_ranks_writes_the_same_file) {
    /* At the largest, a track ends exactly where a chunk does. */
    size_t scales[] = {1, 1500, 2048};
    static const int sizes[] = {2, 3, 7, 11};
    for (size_t i = 0; i < TSW_COUNT(scales); i++) {
        TSW_SCOPED(fixture) f = {0};
        fixture_start(&f, 1);
        f.settings.force = true;
        assert_ok(write_share(&f.job, &scales[i]));
        const uint64_t alone = root_digest();
        for (size_t s = 0; s < TSW_COUNT(sizes); s++) {
            assert_ok(run_on_ranks(sizes[s], write_share, &scales[i]));
            assert_int_equal(root_digest(), alone);
            assert_file_holds(&f.model);
        }
    }
}

int main(void) {
    (void)snprintf(path, sizeof path, "unit-store-%d.h5", (int)getpid());
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_model_comes_back_at_every_size),
        cmocka_unit_test(one_long_name_does_not_pad_all_the_others),
        cmocka_unit_test(any_number_of_ranks_writes_the_same_file),
    };
    const int failed = cmocka_run_group_tests(tests, NULL, NULL);
    unlink(path);
    return failed;
}
