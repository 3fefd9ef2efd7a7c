/* Sorting, merging and exchanging tables, against plain versions on seeded input. */
#include "kernels/table/exchange.h"
#include "tests/support/ranks.h"

// clang-format off
#define SAMPLES(C)                                                                             \
    C(TEXT, name, KEY, "", "") C(U64, id, KEY, "", "") C(I64, sum, SUM, "", "")                \
    C(I32, least, MIN, "", "") C(I32, first, ANY, "", "")
TSW_PRIVATE_TABLE(samples, SAMPLES)
// clang-format on

enum { ROWS = 3000, NAMES = 40, IDS = 4 };

typedef struct {
    int name, id;
} sample_key;

static sample_key key_of(int row) {
    uint64_t seed = (uint64_t)row * 7919;
    random_below(&seed, 2);
    const int name = (int)random_below(&seed, NAMES);
    return (sample_key){name, (int)random_below(&seed, IDS)};
}

/* Names sort by their number, and share prefixes of every length. Ids use the sign bit. */
static tsw_status fill(tsw_samples *table, tsw_strings *strings, int begin, int end) {
    for (int row = begin; row < end; row++) {
        tsw_samples_row cells = {0, (uint64_t)key_of(row).id << 62, row, -row, row};
        TSW_TRY(tsw_intern_printf(strings, &cells.name, "%0*d", 3 * key_of(row).name + 1, 0));
        TSW_TRY(tsw_samples_push(table, cells));
    }
    return TSW_OK;
}

static bool is_merged(const tsw_samples *table, const tsw_strings *strings) {
    size_t at = 0;
    for (int key = 0; key < NAMES * IDS; key++) {
        int64_t sum = 0, first = -1, last = -1;
        for (int row = 0; row < ROWS; row++) {
            if (key_of(row).name * IDS + key_of(row).id == key) {
                sum += row;
                first = first < 0 ? row : first;
                last = row;
            }
        }
        if (first < 0)
            continue;
        if (at == table->rows ||
            strlen(tsw_string(strings, table->name[at])) != (size_t)(key / IDS) * 3 + 1 ||
            table->id[at] != (uint64_t)(key % IDS) << 62 || table->sum[at] != sum ||
            table->least[at] != -last || table->first[at] != first)
            return false;
        at++;
    }
    return at == table->rows;
}

static tsw_status unify_share(tsw_job *job, __attribute__((unused)) void *context) {
    const int begin = ROWS * job->comm->rank / job->comm->size,
              end = ROWS * (job->comm->rank + 1) / job->comm->size;
    TSW_LOCAL_TABLE(samples, table);
    int32_t new_row[ROWS];
    TSW_TRY(fill(&table, job->model->strings, begin, end));
    TSW_TRY(tsw_table_unify(&table.table, job->model->strings, job->comm, new_row));
    bool right = is_merged(&table, job->model->strings);
    for (int row = begin; row < end; row++) {
        const sample_key found = key_of(table.first[new_row[row - begin]]);
        right &= found.name == key_of(row).name && found.id == key_of(row).id;
    }
    return right ? TSW_OK : TSW_FAIL(TSW_E_INPUT, "the table is wrong on rank %d", job->comm->rank);
}

TEST(any_number_of_ranks_merges_to_the_same_table) {
    for (int ranks = 1; ranks <= 5; ranks += 2)
        assert_ok(run_on_ranks(ranks, unify_share, NULL));
}

static tsw_status look_up_neighbours(tsw_job *job, __attribute__((unused)) void *context) {
    const int64_t own = job->comm->rank, last = 2 * (int64_t)job->comm->size - 1;
    const int64_t values[] = {200 * own, 200 * own + 100};
    int64_t links[] = {last, -1, 0, 2 * own};
    TSW_TRY(tsw_links_lookup(job->comm, links, TSW_COUNT(links), values, TSW_COUNT(values)));
    const int64_t expected[] = {100 * last, -1, 0, 200 * own};
    return memcmp(links, expected, sizeof links) == 0 ? TSW_OK
                                                      : TSW_FAIL(TSW_E_INPUT, "wrong values");
}

TEST(links_are_looked_up_on_any_rank) {
    assert_ok(run_on_ranks(1, look_up_neighbours, NULL));
    assert_ok(run_on_ranks(4, look_up_neighbours, NULL));
}

static tsw_status fail_on_two(tsw_job *job, void *context) {
    return job->comm->rank >= 2 ? TSW_FAIL(TSW_E_IO, "rank %d failed", job->comm->rank)
                                : unify_share(job, context);
}

TEST(a_failure_ends_every_rank) {
    assert_int_equal(run_on_ranks(4, fail_on_two, NULL), TSW_E_IO);
    assert_string_equal(tsw_message(), "rank 2 failed");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_number_of_ranks_merges_to_the_same_table),
        cmocka_unit_test(links_are_looked_up_on_any_rank),
        cmocka_unit_test(a_failure_ends_every_rank)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
