/* The command that predicts. */
#include "engine/cli/steps.h"

int cli_whatif(const cli_request *request) {
    const char *output = request->slots[CLI_OUTPUT];
    const bool json = request->slots[CLI_JSON];
    if (output)
        CLI_TRY(cli_check_hdf5_output(request, output));
    CLI_OWNED tsw_run *run = NULL;
    CLI_OWNED tsw_run *prediction = NULL;
    CLI_TRY(cli_open(request, true, &run));
    CLI_TRY(cli_outcome(tsw_run_whatif(run, request->options, &prediction)));
    if (output)
        CLI_TRY(CLI_WRITE(tsw_run_save(prediction, output, request->options)));
    if (json)
        return cli_show(request, prediction, TSW_LAYOUT_JSON);
    if (!output || !request->slots[CLI_QUIET])
        CLI_TRY(cli_show(request, prediction, TSW_LAYOUT_STATS));
    if (output)
        cli_tell(request, "\nWrote %s", output);
    return CLI_DONE;
}
