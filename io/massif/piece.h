/* The line parser. A file is parsed as pieces, side by side. A piece ends before a "snapshot="
 * line, which resets the parser whatever came before, so the cuts do not affect what is read. */
#ifndef TSW_IO_MASSIF_PIECE_H
#define TSW_IO_MASSIF_PIECE_H

#include "io/massif/label.h"
#include "kernels/base/bytes.h"
#include "kernels/base/memory.h"

/* One sort of trouble: how often, and the first place. */
typedef struct {
    int64_t count;
    const char *at;       /* in the text that was parsed */
    const char *expected; /* a literal */
} tsw_trouble;

typedef enum {
    TSW_TROUBLE_CUT,
    TSW_TROUBLE_BAD_LINE,
    TSW_TROUBLE_BAD_TEXT,
    TSW_TROUBLE_TOO_DEEP,
    TSW_TROUBLE_SECOND_HEADER,
    TSW_TROUBLE_KINDS
} tsw_trouble_kind;

/* A zeroed one is safe to release. */
typedef struct {
    tsw_slice text;
    bool last; /* of its file */

    tsw_heap_samples samples;   /* `time` is the whole part of what was logged */
    TSW_VEC(int16_t) fractions; /* for each sample, thousandths of its time; -1 if it had none */
    tsw_heap_entries entries;   /* `sample` counts within the piece, `frame` within `labels` */
    TSW_VEC(tsw_text) labels;

    tsw_bytes options;
    tsw_bytes command;
    const char *time_unit;    /* a literal, or NULL */
    const char *time_unit_at; /* its line */
    tsw_trouble troubles[TSW_TROUBLE_KINDS];
} tsw_piece;

/* Parses piece->text. Bad input is no failure: it is counted in piece->troubles. */
tsw_status tsw_piece_parse(tsw_piece *piece, tsw_strings *strings);
void tsw_piece_release(tsw_piece *piece);

/* Removes the first line from *text, and returns it without the white space around it. */
tsw_slice tsw_piece_line(tsw_slice *text);

#endif
