/* One Massif file, parsed, with its faults entered. Several may be read side by side. */
#ifndef TSW_IO_MASSIF_PROFILE_H
#define TSW_IO_MASSIF_PROFILE_H

#include "io/file/source.h"
#include "io/massif/piece.h"

/* A zeroed one is empty. Once read, the pieces' times are in the header's unit, and their views of
 * the file are no longer valid. */
typedef struct {
    TSW_VEC(tsw_piece) pieces;
    tsw_heap_inputs_row header; /* all but the node */
    int64_t snapshots;
    int64_t latest_time;
    bool complete;
    char problem[200]; /* the line and the cause of its worst damage, or empty */
} tsw_profile;

tsw_status tsw_profile_read(tsw_job *job, const tsw_input *input, tsw_profile *profile);
void tsw_profile_release(tsw_profile *profile);

/* The text without its byte-order mark. */
static inline tsw_slice tsw_profile_text(const char *data, size_t size) {
    tsw_slice text = {data, size};
    tsw_slice_take(&text, "\xEF\xBB\xBF");
    return text;
}

#endif
