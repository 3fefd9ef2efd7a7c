/* The line parser. A file is parsed as chunks, side by side. A chunk ends before a "snapshot="
 * line, which resets the parser whatever came before, so the cuts do not affect what is read. */
#ifndef TSW_IO_MASSIF_CHUNK_H
#define TSW_IO_MASSIF_CHUNK_H

#include "io/massif/label.h"
#include "kernels/base/bytes.h"
#include "kernels/base/memory.h"

/* One sort of damage: how often, and the first place. */
typedef struct {
    int64_t count;
    const char *at;       /* in the text that was parsed */
    const char *expected; /* a literal */
} tsw_damage;

typedef enum {
    TSW_DAMAGE_CUT,
    TSW_DAMAGE_BAD_LINE,
    TSW_DAMAGE_BAD_TEXT,
    TSW_DAMAGE_TOO_DEEP,
    TSW_DAMAGE_SECOND_HEADER,
    TSW_DAMAGE_KINDS
} tsw_damage_kind;

/* A zeroed one is safe to release. */
typedef struct {
    tsw_substring text;
    bool last; /* of its file */

    tsw_heap_samples samples;   /* `time` is the whole part of what was logged */
    TSW_VEC(int16_t) fractions; /* for each sample, thousandths of its time; -1 if it had none */
    tsw_heap_entries entries;   /* `sample` counts within the chunk, `frame` within `labels` */
    TSW_VEC(tsw_text) labels;

    tsw_bytes options;
    tsw_bytes command;
    const char *time_unit;    /* a literal, or NULL */
    const char *time_unit_at; /* its line */
    tsw_damage damage[TSW_DAMAGE_KINDS];
} tsw_chunk;

/* Parses chunk->text. Bad input is no failure: it is counted in chunk->damage. */
tsw_status tsw_chunk_parse(tsw_chunk *chunk, tsw_strings *strings);
void tsw_chunk_release(tsw_chunk *chunk);

/* Removes the first line from *text, and returns it without the white space around it. */
tsw_substring tsw_chunk_line(tsw_substring *text);

#endif
