/* An open input file, read in order and inflated if it is gzip, or mapped. For io/file/source.c. */
#ifndef TSW_IO_FILE_FILE_H
#define TSW_IO_FILE_FILE_H

#include "io/file/deflate.h"
#include "io/file/source.h"

/* A zeroed one is safe to release. */
typedef struct {
    const char *path;
    int fd;
    bool open;
    bool gzip;
    bool ended;
    size_t size;     /* on disk, when it was opened */
    size_t position; /* on disk */
    tsw_source_report report;

    void *hash;
    tsw_inflater *inflater;
    bool in_member;
    char *packed;
    size_t packed_bytes;
    tsw_view unread; /* within `packed` */
} tsw_file;

tsw_status tsw_file_open(tsw_file *file, const char *path);
void tsw_file_release(tsw_file *file);

/* Fills `out` with the next content; less than `size` bytes only if it also sets file->ended. */
tsw_status tsw_file_read(tsw_file *file, char *out, size_t size, size_t *got);

/* The whole of a plain file, for the caller to unmap, or NULL if it is better read. */
const char *tsw_file_map(const tsw_file *file, tsw_access access);
/* Counts mapped bytes as read. They come in order. */
void tsw_file_pass(tsw_file *file, const char *data, size_t size);

#endif
