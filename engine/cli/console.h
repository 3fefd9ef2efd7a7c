/* All that the program says: results on standard output; progress, warnings and errors on standard
 * error. Functions that return an int give an exit code. */
#ifndef TSW_ENGINE_CLI_CONSOLE_H
#define TSW_ENGINE_CLI_CONSOLE_H

#include "engine/cli/command.h"

#define CLI_PRINTF(index) __attribute__((format(printf, index, (index) + 1)))

/* Ranks other than 0 are mute. */
void cli_console_mute(bool mute);

/* Chooses how progress shows, and returns the callback for it, or NULL. */
tsw_progress_callback cli_progress_start(const cli_request *request);

void cli_print(const char *text);
/* A line such as "Wrote run.h5", unless --quiet was given. */
void cli_tell(const cli_request *request, const char *format, ...) CLI_PRINTF(2);
/* Each line of `text` is one message, such as "warning: ...". */
void cli_warn(const char *subject, const char *text);

int cli_error(int exit_code, const char *format, ...) CLI_PRINTF(2);
/* An error that points to the command's help. */
int cli_misuse(const cli_request *request, const char *format, ...) CLI_PRINTF(2);
/* Reports the library's message, if the code is a failure. */
int cli_outcome(tsw_code code);

/* Flushes standard output, whose failure is the program's. */
int cli_console_finish(int exit_code);

#endif
