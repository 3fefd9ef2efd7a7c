/* A --rules file, applied to a comparison of Legion runs or of heap profiles. */
#include "tests/fuzz/fuzz.h"

/* A baseline and a candidate of each format. */
static tsw_run *runs[2][2];

static tsw_run *open_run(const char *path, const char *stop_trim) {
    tsw_options *options = fuzz_options();
    tsw_run *run;
    if (stop_trim)
        tsw_options_set(options, "stop-trim", stop_trim);
    fuzz_require(tsw_run_open(&path, 1, options, &run) == TSW_SUCCESS, "the test data opens");
    tsw_options_free(options);
    return run;
}

void fuzz_prepare(void) {
    static const char legion[] = TSW_TEST_DATA "/legion/25.06-chain/prof_0.gz";
    runs[0][0] = open_run(legion, "700ms");
    runs[0][1] = open_run(legion, NULL);
    runs[1][0] = open_run(TSW_TEST_DATA "/massif/fork/massif.out.24009", NULL);
    runs[1][1] = open_run(TSW_TEST_DATA "/massif/fork/massif.out.24010", NULL);
}

void fuzz_input(const uint8_t *data, size_t size) {
    tsw_run *const *pair = runs[size % 2];
    const tsw_run *baselines[] = {pair[0], pair[0]};
    tsw_options *options = fuzz_options();
    tsw_options_set(options, "rules", fuzz_file("rules", data, size));
    tsw_run *comparison;
    if (tsw_run_compare(baselines, 1 + size / 2 % 2, pair[1], options, &comparison) ==
        TSW_SUCCESS) {
        tsw_run_fails_gate(comparison);
        fuzz_render(comparison, options);
    }
    tsw_run_free(comparison);
    tsw_options_free(options);
}
