/* A --config file, and then an analysis with whatever it set. */
#include "tests/fuzz/fuzz.h"

void fuzz_input(const uint8_t *data, size_t size) {
    static const char *const runs[] = {TSW_TEST_DATA "/massif/heaptrack",
                                       TSW_TEST_DATA "/massif/wrapper",
                                       TSW_TEST_DATA "/legion/25.06-chain/prof_0.gz"};
    tsw_options *options = fuzz_options();
    if (tsw_options_load(options, fuzz_file("config", data, size)) == TSW_SUCCESS) {
        /* Threads would blur the coverage, and a rules file could be any file on the machine. */
        tsw_options_set(options, "threads", "1");
        tsw_options_set(options, "rules", fuzz_file("rules", NULL, 0));
        fuzz_run(&runs[size % 3], 1, options, size);
    }
    tsw_options_free(options);
}
