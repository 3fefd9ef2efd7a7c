#include "engine/cli/console.h"

#include "io/text/text.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { LINE_BYTES = 4096 };

static bool muted;
static int output_error; /* the first errno of standard output */

static struct {
    const char *phase;
    double start_s;
    double next_s; /* since the start: when to print again */
    bool on_screen;
} progress;

void cli_console_mute(bool mute) {
    muted = mute;
}

static double now_s(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static int percent(int64_t done, int64_t total) {
    return done >= total ? 100 : (int)(100.0 * (double)done / (double)total);
}

/* One line that is drawn again and again, and wiped before anything else is said. */
static void show_on_terminal(void *context, const char *phase, int64_t done, int64_t total) {
    (void)context;
    const double elapsed_s = now_s() - progress.start_s;
    if (phase == progress.phase && elapsed_s < progress.next_s)
        return;
    progress.phase = phase;
    progress.next_s = elapsed_s + 0.1;
    progress.on_screen = true;
    if (total > 0)
        fprintf(stderr, "\r%5.1f s  %s %d%%\033[K", elapsed_s, phase, percent(done, total));
    else
        fprintf(stderr, "\r%5.1f s  %s\033[K", elapsed_s, phase);
}

/* A job's log gets a line after 1, 2, 4, ... seconds: a dozen for an hour. */
static void show_in_log(void *context, const char *phase, int64_t done, int64_t total) {
    (void)context;
    const double elapsed_s = now_s() - progress.start_s;
    if (elapsed_s < progress.next_s)
        return;
    progress.next_s = 2 * elapsed_s;
    if (total > 0)
        fprintf(stderr, "tracesweep: %.1f s: %s %d%%\n", elapsed_s, phase, percent(done, total));
    else
        fprintf(stderr, "tracesweep: %.1f s: %s\n", elapsed_s, phase);
}

static void show_every_phase(void *context, const char *phase, int64_t done, int64_t total) {
    if (phase == progress.phase) {
        show_in_log(context, phase, done, total);
        return;
    }
    progress.phase = phase;
    fprintf(stderr, "tracesweep: %.1f s: %s\n", now_s() - progress.start_s, phase);
}

tsw_progress_callback cli_progress_start(const cli_request *request) {
    progress.start_s = now_s();
    progress.next_s = 1;
    if (muted || request->slots[CLI_QUIET])
        return NULL;
    if (request->slots[CLI_PROGRESS])
        return show_every_phase;
    const char *terminal = getenv("TERM");
    const bool dumb = terminal && strcmp(terminal, "dumb") == 0;
    return isatty(STDERR_FILENO) && !dumb ? show_on_terminal : show_in_log;
}

static void wipe_progress(void) {
    if (progress.on_screen)
        fputs("\r\033[K", stderr);
    progress.on_screen = false;
}

/* Messages quote file names and logs, whose control characters must not reach a terminal. */
#define FORMAT_LINE(line, format)                         \
    do {                                                  \
        va_list arguments;                                \
        va_start(arguments, format);                      \
        vsnprintf(line, sizeof(line), format, arguments); \
        va_end(arguments);                                \
        tsw_text_mask_controls(line);                     \
    } while (0)

void cli_print(const char *text) {
    if (muted)
        return;
    wipe_progress();
    if ((fputs(text, stdout) < 0 || fflush(stdout) != 0) && !output_error)
        output_error = errno;
}

void cli_tell(const cli_request *request, const char *format, ...) {
    if (request->slots[CLI_QUIET])
        return;
    char line[LINE_BYTES];
    FORMAT_LINE(line, format);
    cli_print(line);
    cli_print("\n");
}

static CLI_PRINTF(1) void print_to_stderr(const char *format, ...) {
    if (muted)
        return;
    wipe_progress();
    char line[LINE_BYTES];
    FORMAT_LINE(line, format);
    fprintf(stderr, "tracesweep: %s\n", line);
}

void cli_warn(const char *subject, const char *text) {
    while (*text) {
        const int size = (int)strcspn(text, "\n");
        print_to_stderr("%s%s%.*s", subject ? subject : "", subject ? ": " : "", size, text);
        text += size + (text[size] == '\n');
    }
}

int cli_error(int exit_code, const char *format, ...) {
    char line[LINE_BYTES];
    FORMAT_LINE(line, format);
    print_to_stderr("error: %s", line);
    return exit_code;
}

int cli_misuse(const cli_request *request, const char *format, ...) {
    char line[LINE_BYTES];
    FORMAT_LINE(line, format);
    const char *command = request->command ? request->command->name : "";
    return cli_error(CLI_USAGE, "%s; see '%s %s%s--help'", line, request->program, command,
                     command[0] ? " " : "");
}

int cli_outcome(tsw_code code) {
    if (code == TSW_SUCCESS)
        return CLI_DONE;
    const bool usage = code == TSW_ERROR_USAGE || code == TSW_ERROR_EXISTS;
    return cli_error(usage ? CLI_USAGE : CLI_FAILURE, "%s", tsw_last_error());
}

int cli_console_finish(int exit_code) {
    cli_print("");
    /* A reader that has seen enough, as `head` does, is no failure. */
    if (!output_error || output_error == EPIPE)
        return exit_code;
    return cli_error(CLI_FAILURE, "standard output: cannot write: %s", strerror(output_error));
}
