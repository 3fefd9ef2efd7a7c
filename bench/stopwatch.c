/* stopwatch FILE COMMAND...: runs the command, and writes to FILE its wall seconds, its CPU seconds
 * and the peak resident bytes of its largest process. A child starts with its parent's peak, so the
 * harness cannot measure small programs from its own, larger process. */
#include <err.h>
#include <errno.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static double seconds(struct timeval time) {
    return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

int main(int argc, char **argv) {
    if (argc < 3)
        errx(2, "usage: stopwatch FILE COMMAND...");
    struct timespec start, stop;
    struct rusage usage;
    pid_t child;
    int status;
    clock_gettime(CLOCK_MONOTONIC, &start);
    errno = posix_spawnp(&child, argv[2], NULL, NULL, argv + 2, environ);
    if (errno || wait4(child, &status, 0, &usage) < 0)
        err(127, "%s", argv[2]);
    clock_gettime(CLOCK_MONOTONIC, &stop);

    FILE *out = fopen(argv[1], "w");
    if (!out)
        err(1, "%s", argv[1]);
    fprintf(out, "%.6f %.6f %ld\n",
            (double)(stop.tv_sec - start.tv_sec) + (double)(stop.tv_nsec - start.tv_nsec) / 1e9,
            seconds(usage.ru_utime) + seconds(usage.ru_stime), usage.ru_maxrss * 1024);
    if (fclose(out) != 0)
        err(1, "%s", argv[1]);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
