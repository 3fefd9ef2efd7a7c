/* Preloaded by test_signals.py, so that things go wrong at a known moment and not by the clock.
 *   INTERFERE_PATH, INTERFERE_SIGNAL: raises the signal when a path holding that text is opened
 *   INTERFERE_SHRINK: empties that file as soon as it is mapped
 *   INTERFERE_SYNC: fsync fails, as when the disk cannot take the data */
#undef _FORTIFY_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define EXPORTED __attribute__((visibility("default")))

EXPORTED int open(const char *path, int flags, ...) {
    /* As on a network file system, so that temporary files have names and must be removed. */
    if ((flags & O_TMPFILE) == O_TMPFILE) {
        errno = EOPNOTSUPP;
        return -1;
    }
    va_list arguments;
    va_start(arguments, flags);
    const mode_t mode = flags & O_CREAT ? va_arg(arguments, mode_t) : 0;
    va_end(arguments);
    const int fd = openat(AT_FDCWD, path, flags, mode);
    const char *part = getenv("INTERFERE_PATH"), *number = getenv("INTERFERE_SIGNAL");
    if (fd >= 0 && part && number && strstr(path, part))
        raise((int)strtol(number, NULL, 10));
    return fd;
}

EXPORTED void *mmap(void *address, size_t size, int protection, int flags, int fd, off_t offset) {
    __typeof__(mmap) *real = dlsym(RTLD_NEXT, "mmap");
    void *mapped = real(address, size, protection, flags, fd, offset);
    const char *path = getenv("INTERFERE_SHRINK");
    struct stat named, opened;
    if (path && stat(path, &named) == 0 && fstat(fd, &opened) == 0 &&
        named.st_ino == opened.st_ino && truncate(path, 0) != 0)
        abort();
    return mapped;
}

EXPORTED int fsync(int fd) {
    if (!getenv("INTERFERE_SYNC"))
        return fdatasync(fd);
    errno = EIO;
    return -1;
}
