/* One Massif file, parsed, with its faults entered. Several may be read side by side. */
#ifndef TSW_IO_MASSIF_PROFILE_H
#define TSW_IO_MASSIF_PROFILE_H

#include "io/file/source.h"
#include "io/massif/chunk.h"

/* A zeroed one is empty. Once read, the chunks' times are in the header's unit, and their views of
 * the file are no longer valid. */
typedef struct {
    TSW_VEC(tsw_chunk) chunks;
    tsw_heap_inputs_row header; /* all but the node */
    int64_t snapshots;
    int64_t latest_time;
    bool complete;
    char problem[200]; /* the line and the cause of its worst damage, or empty */
} tsw_profile;

tsw_status tsw_profile_read(tsw_job *job, const tsw_input *input, tsw_profile *profile);
void tsw_profile_release(tsw_profile *profile);

/* The text without its byte-order mark. */
static inline tsw_substring tsw_profile_text(const char *data, size_t size) {
    tsw_substring text = {data, size};
    tsw_substring_take(&text, "\xEF\xBB\xBF");
    return text;
}

#endif
