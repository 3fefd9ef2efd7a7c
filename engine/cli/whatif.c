/* The command that predicts. */
#include "engine/cli/steps.h"

int cli_whatif(const cli_request *request) {
    return cli_misuse(request, "whatif is not built yet");
}
