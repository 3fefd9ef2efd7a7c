#include "engine/cli/steps.h"

#include "engine/api/totals.h"

#include <string.h>

bool cli_is_stdout(const char *path) {
    return strcmp(path, "-") == 0;
}

int cli_check_hdf5_output(const cli_request *request, const char *path) {
    if (cli_is_stdout(path))
        return cli_misuse(request, "an HDF5 file cannot go to standard output");
    return cli_outcome(tsw_check_output(path, request->options));
}

int cli_written(tsw_code code) {
    cli_writing_end();
    return cli_outcome(code);
}

void cli_run_release(tsw_run **run) {
    tsw_run_free(*run);
}

int cli_open_quietly(const cli_request *request, const char *const *paths, size_t count,
                     bool needs_trace, tsw_run **run) {
    const char *results_only = needs_trace ? "false" : "true";
    CLI_TRY(cli_outcome(tsw_options_set(request->options, "results-only", results_only)));
    return cli_outcome(tsw_run_open(paths, count, request->options, run));
}

int cli_open(const cli_request *request, bool needs_trace, tsw_run **run) {
    CLI_TRY(cli_open_quietly(request, request->paths, request->path_count, needs_trace, run));
    return cli_show_warnings(request, NULL, *run);
}

int cli_show_statistics(const cli_request *request, tsw_layout layout) {
    CLI_OWNED tsw_run *run = NULL;
    tsw_options_totals_only(request->options);
    CLI_TRY(cli_open(request, false, &run));
    return cli_show(request, run, layout);
}

int cli_show_warnings(const cli_request *request, const char *subject, tsw_run *run) {
    const char *text = NULL;
    CLI_TRY(cli_outcome(tsw_run_render(run, TSW_LAYOUT_WARNINGS, request->options, &text)));
    cli_warn(subject, text);
    return CLI_DONE;
}

int cli_show(const cli_request *request, tsw_run *run, tsw_layout layout) {
    const char *text = NULL;
    CLI_TRY(cli_outcome(tsw_run_render(run, layout, request->options, &text)));
    cli_print(text);
    return CLI_DONE;
}

int cli_summarise(const cli_request *request, tsw_run *run) {
    if (!request->slots[CLI_QUIET]) {
        CLI_TRY(cli_show(request, run, TSW_LAYOUT_SUMMARY));
        cli_print("\n");
    }
    return cli_show_warnings(request, NULL, run);
}
