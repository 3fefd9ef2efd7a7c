/* The bytes of one input file: mapped or read, and inflated if its content is gzip. Damage to the
 * gzip stream is no failure: everything before it is delivered, and the report says what happened.
 * Different files may be used from different threads. */
#ifndef TSW_IO_FILE_SOURCE_H
#define TSW_IO_FILE_SOURCE_H

#include "io/model/job.h"
#include "kernels/base/parallel.h"

typedef struct {
    const char *path;
    const char *name; /* the shortest tail of the path that no other input has; for /results */
    int64_t bytes;    /* on disk */
} tsw_input;

typedef struct {
    uint64_t xxh3;   /* of the bytes on disk */
    int64_t bytes;   /* delivered, after inflating */
    int64_t members; /* gzip members; 0 for a plain file */
    int64_t second_member_offset;
    bool cut;     /* the gzip stream ends early */
    bool corrupt; /* it is invalid, fails its checksum, or is followed by something else */
} tsw_source_report;

/* Takes the next stretch of the input and sets *used. Bytes that it leaves come again at the front
 * of the next call. TSW_SOURCE_SLACK bytes past the end may be read, but mean nothing. */
typedef tsw_status (*tsw_consumer)(void *context, const char *data, size_t size, bool last,
                                   size_t *used);
enum { TSW_SOURCE_SLACK = 16 };
/* In *used: the rest is not wanted, and the report has no hash. */
#define TSW_SOURCE_STOP SIZE_MAX

/* Streams the file through `consume`, in order, reporting progress in bytes on disk. With `overlap`
 * a second thread inflates meanwhile: set it when there are fewer files than threads. */
tsw_status tsw_source_stream(tsw_job *job, const tsw_input *input, bool overlap,
                             tsw_consumer consume, void *context, tsw_source_report *report);

/* The whole content at once, for parsers that split it among threads. It has no slack and no NUL.
 */
typedef struct {
    const char *data;
    size_t size;
    tsw_source_report report;
    tsw_bytes owned;
    size_t mapped_bytes;
} tsw_contents;

tsw_status tsw_source_load(tsw_job *job, const tsw_input *input, tsw_contents *contents);
/* Runs a parser's tasks, if it has any, as tsw_parallel_for does. Only then does the report have
 * its hash, since a mapped file is hashed beside them. */
tsw_status tsw_contents_parse(tsw_contents *contents, size_t count, tsw_task task, void *context);
void tsw_contents_release(tsw_contents *contents);

/* Up to `limit` bytes from the start of the content. */
tsw_status tsw_source_peek(const char *path, size_t limit, tsw_bytes *head);

/* Whether the content of `path` starts with all the content of `other`. */
tsw_status tsw_source_starts_with(const char *path, const char *other, bool *starts);

/* Enters the file in /run/inputs, and its gzip damage in the faults. */
tsw_status tsw_source_account(tsw_job *job, const tsw_input *input, const tsw_source_report *report,
                              int64_t records);

#endif
