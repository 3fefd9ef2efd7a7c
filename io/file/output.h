/* An output that appears whole or not at all. It is written under a temporary name beside its
 * place, and renamed by commit. Releasing it uncommitted removes it, and leaves any old one as it
 * was. A file that replaces another takes its permissions, and is synced first. A zeroed one is
 * safe to release: hold it in a TSW_SCOPED(tsw_output). */
#ifndef TSW_IO_FILE_OUTPUT_H
#define TSW_IO_FILE_OUTPUT_H

#include "kernels/base/bytes.h"

typedef struct {
    char *path;      /* where it will appear */
    char *temporary; /* its name meanwhile, if it has one */
    int fd;
    bool open;
    bool unnamed;
    bool force;
} tsw_output;

/* TSW_E_EXISTS if `path` is there and `force` is not set; also fails if it could not be written. */
tsw_status tsw_output_check(const char *path, bool force);

/* Checks, then creates the temporary file. The path "-" is standard output. */
tsw_status tsw_output_open(tsw_output *output, const char *path, bool force);
/* Writes the buffer, or reports that it failed, and empties it. Call it now and then to stream. */
tsw_status tsw_output_drain(tsw_output *output, tsw_bytes *bytes);
tsw_status tsw_output_commit(tsw_output *output);
void tsw_output_release(tsw_output *output);

#endif
