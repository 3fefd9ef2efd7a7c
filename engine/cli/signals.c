#include "engine/cli/signals.h"

#include "engine/cli/command.h"

#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

/* Slurm sends TERM at the time limit, and with --signal usually USR1 or USR2 ahead of it. */
static const struct {
    int number;
    const char *name;
} stops[] = {{SIGINT, "SIGINT"},   {SIGTERM, "SIGTERM"}, {SIGHUP, "SIGHUP"},
             {SIGUSR1, "SIGUSR1"}, {SIGUSR2, "SIGUSR2"}, {SIGXCPU, "SIGXCPU"}};
enum { STOP_COUNT = sizeof stops / sizeof *stops, PATH_BYTES = 1024 };

static bool reports_stop;
static atomic_int writing, pending;
static atomic_bool pipe_closed;
static atomic_flag ending = ATOMIC_FLAG_INIT;

/* Everything from here to the handlers is async-signal-safe. */
static void write_message(const char *first, const char *second, const char *third) {
    char line[PATH_BYTES + 256] = "";
    char *end = stpcpy(line, isatty(STDERR_FILENO) ? "\r\033[K" : "");
    end = stpcpy(stpcpy(stpcpy(stpcpy(end, "tracesweep: "), first), second), third);
    if (write(STDERR_FILENO, line, (size_t)(end - line)) < 0)
        return;
}

static void die_by(int number) {
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    signal(number, SIG_DFL);
    pthread_sigmask(SIG_UNBLOCK, &only, NULL);
    raise(number);
    _exit(128 + number);
}

static void stop_now(int number) {
    if (reports_stop && !atomic_flag_test_and_set(&ending))
        for (int i = 0; i < STOP_COUNT; i++)
            if (stops[i].number == number)
                write_message("stopped by ", stops[i].name, "; no partial output was left\n");
    die_by(number);
}

static void on_stop(int number) {
    pending = number;
    if (!writing)
        stop_now(number);
}

static void on_pipe(int number) {
    (void)number;
    pipe_closed = true;
}

static uintptr_t take_hex(const char **at) {
    static const char digits[] = "0123456789abcdef";
    uintptr_t value = 0;
    for (const char *digit; **at && (digit = strchr(digits, **at)); ++*at)
        value = value * 16 + (uintptr_t)(digit - digits);
    *at += **at != '\0';
    return value;
}

/* The file that is mapped at `address`, within `line`; NULL if there is none. */
static const char *find_mapped_file(uintptr_t address, char line[PATH_BYTES]) {
    const int fd = open("/proc/self/maps", O_RDONLY | O_CLOEXEC);
    const char *found = NULL;
    size_t size = 0;
    for (char c; fd >= 0 && !found && read(fd, &c, 1) == 1;) {
        if (c != '\n') {
            line[size] = c;
            size += size < PATH_BYTES - 1;
            continue;
        }
        line[size] = '\0';
        size = 0;
        const char *at = line;
        if (take_hex(&at) <= address && address < take_hex(&at))
            found = strchr(at, '/');
    }
    if (fd >= 0)
        close(fd);
    return found;
}

/* Logs are mapped only while they are read, when no output is open. */
static void on_bus_error(int number, siginfo_t *info, void *context) {
    (void)context;
    if (info->si_code != BUS_ADRERR)
        die_by(number);
    while (atomic_flag_test_and_set(&ending))
        pause();
    char line[PATH_BYTES];
    const char *path = find_mapped_file((uintptr_t)info->si_addr, line);
    write_message(
        "error: ", path ? path : "an input",
        ": it shrank while it was being read; wait until the job that writes it has ended, or "
        "analyse a copy\n");
    _exit(CLI_FAILURE);
}

void cli_signals_install(bool report_stop) {
    reports_stop = report_stop;
    /* No SA_RESTART, so that a write that is blocked on a pipe returns. */
    struct sigaction action = {.sa_handler = on_stop}, old;
    for (int i = 0; i < STOP_COUNT; i++) {
        sigaction(stops[i].number, &action, &old);
        if (stops[i].number == SIGHUP && old.sa_handler == SIG_IGN) /* under nohup */
            sigaction(SIGHUP, &old, NULL);
    }
    /* With these two the write fails instead, and the failure is tidied up like any other. */
    sigaction(SIGPIPE, &(struct sigaction){.sa_handler = on_pipe, .sa_flags = SA_RESTART}, NULL);
    signal(SIGXFSZ, SIG_IGN);
    sigaction(SIGBUS, &(struct sigaction){.sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO},
              NULL);
}

void cli_writing_begin(void) {
    writing++;
}

void cli_writing_end(void) {
    if (--writing == 0 && pending)
        stop_now(pending);
}

bool cli_stop_requested(void *context) {
    (void)context;
    return pending != 0;
}

bool cli_pipe_closed(void) {
    return pipe_closed;
}
