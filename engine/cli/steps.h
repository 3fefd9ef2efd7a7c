/* The steps that commands are made of. Each reports its own failure and returns an exit code. */
#ifndef TSW_ENGINE_CLI_STEPS_H
#define TSW_ENGINE_CLI_STEPS_H

#include "engine/cli/console.h"
#include "engine/cli/signals.h"

#define CLI_TRY(step)             \
    do {                          \
        const int tried = (step); \
        if (tried != CLI_DONE)    \
            return tried;         \
    } while (0)

bool cli_is_stdout(const char *path);
/* Whether an HDF5 file could be written there. */
int cli_check_hdf5_output(const cli_request *request, const char *path);

/* A library call that creates files. */
#define CLI_WRITE(call) (cli_writing_begin(), cli_written(call))
int cli_written(tsw_code code);

void cli_run_release(tsw_run **run);
#define CLI_OWNED __attribute__((cleanup(cli_run_release)))

/* Opens the request's paths as one run, and warns of its faults. */
int cli_open(const cli_request *request, bool needs_trace, tsw_run **run);
int cli_open_quietly(const cli_request *request, const char *const *paths, size_t count,
                     bool needs_trace, tsw_run **run);
/* Opens the request's paths, and prints them in one of legion_prof's layouts. */
int cli_show_statistics(const cli_request *request, tsw_layout layout);
/* `subject` names the run where there are several, and is NULL otherwise. */
int cli_show_warnings(const cli_request *request, const char *subject, tsw_run *run);
int cli_show(const cli_request *request, tsw_run *run, tsw_layout layout);
/* The summary, unless --quiet was given, and below it the warnings. */
int cli_summarise(const cli_request *request, tsw_run *run);

#endif
