/* The commands that set runs beside each other: compare and trend. */
#include "engine/api/compare.h"
#include "engine/cli/steps.h"

#include <stdlib.h>
#include <string.h>

typedef int (*use_of_runs)(const cli_request *request, tsw_run **runs);

static int open_each(const cli_request *request, bool for_trend, tsw_run **runs) {
    if (for_trend)
        CLI_TRY(cli_outcome(
            tsw_runs_open_for_trend(request->paths, request->path_count, request->options, runs)));
    for (size_t i = 0; i < request->path_count; i++) {
        if (runs[i])
            continue;
        CLI_TRY(cli_open_quietly(request, &request->paths[i], 1, false, &runs[i]));
        CLI_TRY(cli_show_warnings(request, request->paths[i], runs[i]));
    }
    return CLI_DONE;
}

/* Opens each path as a run of its own, without its trace. */
static int with_runs(const cli_request *request, bool for_trend, use_of_runs use) {
    if (request->slots[CLI_OUTPUT])
        CLI_TRY(cli_check_hdf5_output(request, request->slots[CLI_OUTPUT]));
    tsw_run **runs = calloc(request->path_count, sizeof(void *));
    if (!runs)
        return cli_error(CLI_FAILURE, "out of memory");
    int exit_code = open_each(request, for_trend, runs);
    if (exit_code == CLI_DONE)
        exit_code = use(request, runs);
    for (size_t i = 0; i < request->path_count; i++)
        tsw_run_free(runs[i]);
    free(runs);
    return exit_code;
}

static int compare_runs(const cli_request *request, tsw_run **runs) {
    const tsw_options *options = request->options;
    const char *output = request->slots[CLI_OUTPUT], *junit = request->slots[CLI_JUNIT];
    const size_t baselines = request->path_count - 1;
    CLI_OWNED tsw_run *diff = NULL;
    CLI_TRY(cli_outcome(
        tsw_run_compare((const tsw_run *const *)runs, baselines, runs[baselines], options, &diff)));
    if (output)
        CLI_TRY(CLI_WRITE(tsw_run_save(diff, output, options)));
    if (junit)
        CLI_TRY(CLI_WRITE(tsw_run_render_file(diff, TSW_LAYOUT_JUNIT, junit, options)));
    if (!junit || !cli_is_stdout(junit))
        CLI_TRY(
            cli_show(request, diff, request->slots[CLI_JSON] ? TSW_LAYOUT_JSON : TSW_LAYOUT_STATS));
    const bool gated = request->slots[CLI_GATE] || tsw_options_get(options, "rules");
    return gated && tsw_run_fails_gate(diff) ? CLI_REGRESSION : CLI_DONE;
}

int cli_compare(const cli_request *request) {
    const char *output = request->slots[CLI_OUTPUT], *junit = request->slots[CLI_JUNIT];
    if (output && junit && strcmp(output, junit) == 0)
        return cli_misuse(request, "-o and --junit name the same file");
    if (junit && cli_is_stdout(junit) && request->slots[CLI_JSON])
        return cli_misuse(request, "--json and --junit cannot both go to standard output");
    if (junit)
        CLI_TRY(cli_outcome(tsw_check_output(junit, request->options)));
    return with_runs(request, false, compare_runs);
}

static int follow_runs(const cli_request *request, tsw_run **runs) {
    CLI_OWNED tsw_run *trend = NULL;
    CLI_TRY(cli_outcome(tsw_run_trend((const tsw_run *const *)runs, request->path_count,
                                      request->options, &trend)));
    if (request->slots[CLI_OUTPUT])
        CLI_TRY(CLI_WRITE(tsw_run_save(trend, request->slots[CLI_OUTPUT], request->options)));
    return cli_show(request, trend, request->slots[CLI_JSON] ? TSW_LAYOUT_JSON : TSW_LAYOUT_STATS);
}

int cli_trend(const cli_request *request) {
    return with_runs(request, true, follow_runs);
}
