/* Prints whatever takes a tenth or more of a run's critical path. This is valid C and C++:
 *   cc hot_spots.c $(pkg-config --cflags --libs tracesweep) -o hot_spots && ./hot_spots LOG... */
#include <tracesweep.h>

#include <stdio.h>

int main(int argc, char **argv) {
    const char *const *paths = (const char *const *)argv + 1;
    tsw_run *run = NULL;
    tsw_column names, shares;
    tsw_options *options = tsw_options_new();
    const bool failed = !options || tsw_options_set(options, "results-only", "true") ||
                        tsw_run_open(paths, (size_t)argc - 1, options, &run) ||
                        tsw_run_column(run, "results/critical_profile", "name", &names) ||
                        tsw_run_column(run, "results/critical_profile", "share", &shares);
    if (failed) {
        fprintf(stderr, "hot_spots: %s\n", tsw_last_error());
    } else {
        const double *share = (const double *)shares.data;
        for (size_t row = 0; row < shares.rows; row++)
            if (share[row] >= 0.1)
                printf("%5.1f%%  %s\n", 100 * share[row], tsw_run_cell_text(run, &names, row));
    }
    tsw_run_free(run);
    tsw_options_free(options);
    return failed;
}
