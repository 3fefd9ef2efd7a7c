/* What the exporters share: text that flows to an output as it grows, and quick integers. */
#ifndef TSW_IO_EXPORT_STREAM_H
#define TSW_IO_EXPORT_STREAM_H

#include "io/file/output.h"
#include "io/model/job.h"

typedef struct {
    const tsw_model *model;
    tsw_bytes *text;
    tsw_output *output; /* NULL to keep all the text */
} tsw_stream;

/* Call it after each row. */
static inline tsw_status tsw_stream_drain_if_full(const tsw_stream *stream) {
    enum { FULL_BYTES = 128 << 10 }; /* few writes, and still in the cache */
    if (stream->output && stream->text->size >= FULL_BYTES)
        return tsw_output_drain(stream->output, stream->text);
    return tsw_bytes_status(stream->text);
}

/* Runs `produce` into the file at `path`, which appears only if that succeeds. */
typedef tsw_status (*tsw_producer)(const tsw_stream *stream, const void *context);
tsw_status tsw_stream_to_file(tsw_job *job, const char *path, tsw_producer produce,
                              const void *context);

/* Fails, saying why, if the model has no trace. */
tsw_status tsw_export_need_trace(const tsw_model *model);

void tsw_put_unsigned(tsw_bytes *out, uint64_t value);
void tsw_put_signed(tsw_bytes *out, int64_t value);

#endif
