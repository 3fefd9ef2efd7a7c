/* Writes under a temporary name, or none, and renames when the file is whole. */
#include "io/file/output.h"

#include "kernels/base/memory.h"
#include "kernels/base/parallel.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static tsw_status cannot_write(const char *path) {
    const bool full = errno == ENOSPC || errno == EDQUOT || errno == EFBIG;
    return TSW_FAIL(TSW_E_IO, "%s: cannot write: %m; %s", path,
                    full ? "free some space, or choose another place with -o"
                         : "choose another place with -o");
}

static tsw_status exists_already(const char *path) {
    return TSW_FAIL(TSW_E_EXISTS, "%s exists; replace it with -f, or choose another name with -o",
                    path);
}

/* Standard output, devices and pipes are written in place: a rename would destroy them. */
static bool is_stream(const char *path) {
    struct stat about;
    return strcmp(path, "-") == 0 ||
           (stat(path, &about) == 0 && !S_ISREG(about.st_mode) && !S_ISDIR(about.st_mode));
}

/* The length of the path up to and including its last slash. */
static int folder_length(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? (int)(slash - path) + 1 : 0;
}

tsw_status tsw_output_check(const char *path, bool force) {
    if (is_stream(path))
        return TSW_OK;
    struct stat about;
    if (stat(path, &about) == 0 && S_ISDIR(about.st_mode))
        return TSW_FAIL(TSW_E_EXISTS, "%s is a folder; name a file with -o", path);
    if (!force && lstat(path, &about) == 0)
        return exists_already(path);
    char folder[PATH_MAX];
    (void)snprintf(folder, sizeof folder, "%.*s.", folder_length(path), path);
    return access(folder, W_OK | X_OK) == 0 ? TSW_OK : cannot_write(path);
}

/* Gives the file a name beside its place: by creating it, or by linking it if it is open. */
static tsw_status name_temporary(tsw_output *output) {
    char open_file[32];
    (void)snprintf(open_file, sizeof open_file, "/proc/self/fd/%d", output->fd);
    int result;
    static atomic_uint serial;
    TSW_SCOPED(tsw_bytes) name = {0};
    do {
        name.size = 0;
        tsw_bytes_printf(&name, "%.*s.tracesweep-%ld-%u.tmp", folder_length(output->path),
                         output->path, (long)getpid(), serial++);
        TSW_TRY(tsw_bytes_status(&name));
        if (output->open)
            result = linkat(AT_FDCWD, open_file, AT_FDCWD, name.data, AT_SYMLINK_FOLLOW);
        else
            result = output->fd = open(name.data, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    } while (result < 0 && errno == EEXIST);
    if (result < 0)
        return cannot_write(output->path);
    output->temporary = name.data;
    name = (tsw_bytes){0};
    return TSW_OK;
}

/* A file without a name vanishes even if the process is killed. Not all file systems have them. */
static tsw_status create_temporary(tsw_output *output) {
    char folder[PATH_MAX];
    (void)snprintf(folder, sizeof folder, "%.*s.", folder_length(output->path), output->path);
    output->fd = access("/proc/self/fd", X_OK) == 0
                     ? open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, 0666)
                     : -1;
    output->unnamed = output->fd >= 0;
    return output->unnamed ? TSW_OK : name_temporary(output);
}

/* A replacement is no more open to others than the old file was, from its first byte on. */
static tsw_status inherit_permissions(const tsw_output *output) {
    struct stat old;
    if (stat(output->path, &old) != 0)
        return TSW_OK;
    mode_t mode = old.st_mode & ACCESSPERMS;
    /* Only a member may give a file to a group. Another group gets no more than everyone. */
    if (fchown(output->fd, (uid_t)-1, old.st_gid) != 0)
        mode &= ~S_IRWXG | (mode & S_IRWXO) << 3;
    /* Some file systems, such as FAT, have no permissions to keep. */
    if (fchmod(output->fd, mode) != 0 && errno != EPERM && errno != ENOTSUP)
        return cannot_write(output->path);
    return TSW_OK;
}

tsw_status tsw_output_open(tsw_output *output, const char *path, bool force) {
    TSW_TRY(tsw_output_check(path, force));
    const bool stream = is_stream(path);
    /* Through a link, it is the file behind it that is replaced. */
    char resolved[PATH_MAX];
    struct stat about;
    if (!stream && lstat(path, &about) == 0 && S_ISLNK(about.st_mode) && realpath(path, resolved))
        path = resolved;
    tsw_bytes copy = {0};
    tsw_bytes_puts(&copy, path);
    *output = (tsw_output){.path = copy.data, .force = force};
    TSW_TRY(tsw_bytes_status(&copy));
    if (!stream)
        TSW_TRY(create_temporary(output));
    else if (strcmp(path, "-") == 0)
        output->fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    else
        output->fd = open(path, O_WRONLY | O_CLOEXEC);
    output->open = output->fd >= 0;
    if (!output->open)
        return cannot_write(path);
    return stream ? TSW_OK : inherit_permissions(output);
}

tsw_status tsw_output_drain(tsw_output *output, tsw_bytes *bytes) {
    TSW_TRY(tsw_bytes_status(bytes));
    for (size_t done = 0; done < bytes->size;) {
        TSW_TRY(tsw_check_cancel());
        const ssize_t written = write(output->fd, bytes->data + done, bytes->size - done);
        if (written < 0 && errno != EINTR)
            return cannot_write(output->path);
        done += written > 0 ? (size_t)written : 0;
    }
    bytes->size = 0;
    return TSW_OK;
}

static tsw_status put_in_place(const tsw_output *output) {
    if (!output->force) {
        if (renameat2(AT_FDCWD, output->temporary, AT_FDCWD, output->path, RENAME_NOREPLACE) == 0)
            return TSW_OK;
        /* Network file systems lack that flag. */
        if (errno == EEXIST || access(output->path, F_OK) == 0)
            return exists_already(output->path);
    }
    return rename(output->temporary, output->path) == 0 ? TSW_OK : cannot_write(output->path);
}

/* A rename can reach the disk before the data does, and a power cut would then take both the old
 * file and the new. Where there is no old one, nothing is at stake that the logs cannot give again,
 * so the user need not wait for the disk. */
static tsw_status sync_if_replacing(const tsw_output *output) {
    const bool is_file = output->unnamed || output->temporary;
    if (!is_file || access(output->path, F_OK) != 0)
        return TSW_OK;
    return fsync(output->fd) == 0 || errno == EINVAL ? TSW_OK : cannot_write(output->path);
}

tsw_status tsw_output_commit(tsw_output *output) {
    TSW_TRY(sync_if_replacing(output));
    TSW_TRY(tsw_check_cancel());
    if (output->unnamed)
        TSW_TRY(name_temporary(output));
    output->open = false;
    /* Network file systems report a full disk only now. */
    if (close(output->fd) != 0)
        return cannot_write(output->path);
    if (output->temporary)
        TSW_TRY(put_in_place(output));
    tsw_free(output->temporary);
    output->temporary = NULL;
    return TSW_OK;
}

void tsw_output_release(tsw_output *output) {
    if (output->open)
        close(output->fd);
    if (output->temporary)
        unlink(output->temporary);
    tsw_free(output->temporary);
    tsw_free(output->path);
    *output = (tsw_output){0};
}
