/* cut-log FILE CUTS INPUT...: shortens FILE to nothing in about CUTS steps, and after each analyses
 * the inputs and prints FILE's size, the records read (-1 for a refusal) and `complete`. */
#include "engine/tracesweep.h"

#include <err.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

int main(int argc, char **argv) {
    struct stat file;
    const long cuts = argc > 3 ? strtol(argv[2], NULL, 10) : 0;
    if (cuts < 1 || stat(argv[1], &file) != 0)
        errx(2, "usage: cut-log FILE CUTS INPUT...");
    tsw_options *options = tsw_options_new();
    tsw_options_set(options, "threads", "1");
    /* An odd step does not keep to one place in records of an even size. */
    const int64_t step = file.st_size / cuts | 1;
    for (int64_t size = file.st_size; size >= 0; size -= step) {
        if (truncate(argv[1], size) != 0)
            err(2, "%s", argv[1]);
        tsw_run *run;
        int64_t records = -1;
        int64_t complete = 0;
        const tsw_code code =
            tsw_run_open((const char *const *)argv + 3, (size_t)argc - 3, options, &run);
        if (code == TSW_SUCCESS) {
            tsw_run_attribute(run, "records", &records);
            tsw_run_attribute(run, "complete", &complete);
        } else if (code != TSW_ERROR_INPUT) {
            errx(1, "at %" PRId64 " bytes: %s", size, tsw_last_error());
        }
        printf("%" PRId64 " %" PRId64 " %" PRId64 "\n", size, records, complete);
        tsw_run_free(run);
    }
    tsw_options_free(options);
    return 0;
}
