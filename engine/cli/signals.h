/* Signals. While nothing is being written there is nothing to tidy, so a request to stop ends the
 * process at once. During a write it cancels the library's call, which removes its temporary files,
 * and takes effect afterwards. Either way the process dies by that signal, as shells expect. */
#ifndef TSW_ENGINE_CLI_SIGNALS_H
#define TSW_ENGINE_CLI_SIGNALS_H

#include <stdbool.h>

/* `report_stop`: whether this process is the one that says why it stopped. */
void cli_signals_install(bool report_stop);

/* Brackets whatever creates files; brackets nest. The outermost end does not return if a signal
 * came meanwhile. */
void cli_writing_begin(void);
void cli_writing_end(void);

/* A tsw_cancel_callback. */
bool cli_stop_requested(void *context);
/* Whether the reader of a pipe has gone away. */
bool cli_pipe_closed(void);

#endif
