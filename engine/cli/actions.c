/* What each subcommand does. Outputs are checked first, so that no analysis is wasted. */
#include "engine/cli/steps.h"

static const char *output_or(const cli_request *request, const char *otherwise) {
    return request->slots[CLI_OUTPUT] ? request->slots[CLI_OUTPUT] : otherwise;
}

/* Ends a write that may have gone down a pipe, whose reader is free to stop early. */
static int finish_stream(const cli_request *request, const char *path, tsw_code code) {
    if (cli_is_stdout(path))
        return cli_written(code == TSW_ERROR_IO && cli_pipe_closed() ? TSW_SUCCESS : code);
    CLI_TRY(cli_written(code));
    cli_tell(request, "Wrote %s", path);
    return CLI_DONE;
}

int cli_analyze(const cli_request *request) {
    const char *output = output_or(request, "run.h5");
    CLI_TRY(cli_check_hdf5_output(request, output));
    CLI_OWNED tsw_run *run = NULL;
    CLI_TRY(cli_outcome(tsw_run_open(request->paths, request->path_count, request->options, &run)));
    CLI_TRY(CLI_WRITE(tsw_run_save(run, output, request->options)));
    CLI_TRY(cli_summarise(request, run));
    cli_tell(request, "Wrote %s", output);
    return CLI_DONE;
}

int cli_stats(const cli_request *request) {
    CLI_OWNED tsw_run *run = NULL;
    CLI_TRY(cli_open_quietly(request, request->paths, request->path_count, false, &run));
    CLI_TRY(cli_show(request, run, request->slots[CLI_JSON] ? TSW_LAYOUT_JSON : TSW_LAYOUT_STATS));
    return cli_show_warnings(request, NULL, run);
}

int cli_statistics(const cli_request *request) {
    return cli_show_statistics(request, TSW_LAYOUT_LEGION_PROF_RUST);
}

int cli_report(const cli_request *request) {
    const char *output = output_or(request, "report.html");
    CLI_TRY(cli_outcome(tsw_check_output(output, request->options)));
    CLI_OWNED tsw_run *run = NULL;
    CLI_TRY(cli_open(request, true, &run));
    cli_writing_begin();
    return finish_stream(request, output, tsw_run_report(run, output, request->options));
}

int cli_export(const cli_request *request) {
    const char *format = request->slots[CLI_FORMAT], *output = request->slots[CLI_OUTPUT];
    if (!format)
        return cli_misuse(request, "expected --format csv, json, perfetto, otf2 or massif-json");
    if (!output)
        return cli_misuse(request, "expected -o PATH, or -o - for standard output");
    bool needs_trace = true;
    CLI_TRY(cli_outcome(tsw_check_export(format, output, request->options, &needs_trace)));
    CLI_OWNED tsw_run *run = NULL;
    CLI_TRY(cli_open(request, needs_trace, &run));
    cli_writing_begin();
    return finish_stream(request, output, tsw_run_export(run, format, output, request->options));
}

int cli_verify(const cli_request *request) {
    int exit_code = CLI_DONE;
    for (size_t i = 0; i < request->path_count; i++) {
        const int outcome = cli_outcome(tsw_verify(request->paths[i], request->options));
        if (outcome == CLI_DONE)
            cli_tell(request, "%s: ok, every table matches its digest", request->paths[i]);
        else
            exit_code = outcome;
    }
    return exit_code;
}
