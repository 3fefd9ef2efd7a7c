/* The command line, shared by tracesweep and tracesweep-mpi. It knows the engine only through the
 * public header. */
#ifndef TSW_ENGINE_CLI_CLI_H
#define TSW_ENGINE_CLI_CLI_H

#include "engine/tracesweep.h"

/* One of several ranks that run the same command. Only rank 0 prints. */
typedef struct {
    int rank;
    /* Called once on every rank, before any work, with the outcome of building the options. It
     * returns the outcome that the ranks agree on. */
    tsw_code (*join)(void *context, tsw_options *options, tsw_code code);
    void *context;
} tsw_cli_host;

/* Returns the exit code. `host` is NULL for the plain program. */
int tsw_cli_main(int argc, char **argv, const tsw_cli_host *host);

#endif
