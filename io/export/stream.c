/* The streamed output of an export. Integers avoid printf, which would take most of its time. */
#include "io/export/stream.h"

tsw_status tsw_stream_to_file(tsw_job *job, const char *path, tsw_producer produce,
                              const void *context) {
    TSW_SCOPED(tsw_output) output = {0};
    TSW_SCOPED(tsw_bytes) text = {0};
    TSW_TRY(tsw_output_open(&output, path, job->settings->force));
    TSW_TRY(produce(&(tsw_stream){job->model, &text, &output}, context));
    TSW_TRY(tsw_output_drain(&output, &text));
    return tsw_output_commit(&output);
}

void tsw_put_unsigned(tsw_bytes *out, uint64_t value) {
    char digits[20];
    char *first = digits + sizeof digits;
    do
        *--first = (char)('0' + value % 10);
    while (value /= 10);
    tsw_bytes_append(out, first, (size_t)(digits + sizeof digits - first));
}

void tsw_put_signed(tsw_bytes *out, int64_t value) {
    if (value < 0)
        tsw_bytes_puts(out, "-");
    tsw_put_unsigned(out, value < 0 ? -(uint64_t)value : (uint64_t)value);
}

tsw_status tsw_export_need_trace(const tsw_model *model) {
    if (model->is_diff)
        return TSW_FAIL(TSW_E_INPUT, "a comparison has no trace; export one of its runs instead");
    if (!model->has_trace)
        return TSW_FAIL(TSW_E_INPUT,
                        "this run was stored without its trace; give the logs instead, "
                        "or analyse them again without --results-only");
    return TSW_OK;
}
