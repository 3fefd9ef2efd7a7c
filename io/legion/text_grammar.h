/* The lines that Legion prints, in every layout that a release has used, and their parser. */
#ifndef TSW_IO_LEGION_TEXT_GRAMMAR_H
#define TSW_IO_LEGION_TEXT_GRAMMAR_H

#include "kernels/base/bytes.h"

/* What a Spy line says about its values a, b and c. */
typedef enum {
    TSW_SPY_NOTHING,
    TSW_SPY_CHILD,      /* task a launched operation b */
    TSW_SPY_PART,       /* b is a slice or a point of a */
    TSW_SPY_ALIAS,      /* a and b are one task */
    TSW_SPY_PRODUCES,   /* operation a makes future b */
    TSW_SPY_CONSUMES,   /* operation a uses future b */
    TSW_SPY_ARRIVES,    /* operation a arrives at barrier b */
    TSW_SPY_AWAITS,     /* operation a waits for barrier b */
    TSW_SPY_DEPENDS,    /* operation b depends on a, in Legion's way number c */
    TSW_SPY_PRECEDES,   /* event a precedes event b */
    TSW_SPY_USER_EVENT, /* the runtime triggers event a itself */
    TSW_SPY_OPERATION,  /* operation a runs between events b and c */
    TSW_SPY_COPY,       /* so does a copy, fill or partitioning that it issued */
    TSW_SPY_FILL,
    TSW_SPY_PARTITION
} tsw_spy_verb;

/* A line's shape tells its layout, but for a few that only the format's number tells apart. */
enum { TSW_FORMAT_24_03 = 1002, TSW_FORMAT_24_06 = 1004, TSW_FORMAT_UNNUMBERED = 1010 };

typedef struct {
    const char *keyword;
    const char *record; /* its name in binary logs; NULL for a Spy line or one that is not used */
    const char *fields; /* see text_parse.c */
    int since;          /* the first format number with this layout, if that matters */
    tsw_spy_verb verb;
} tsw_line_layout;

/* Those of one keyword are adjacent. The list ends with a NULL keyword. */
extern const tsw_line_layout tsw_line_layouts[];

enum { TSW_MAX_LAYOUTS = 192, TSW_MAX_LINE_FIELDS = 14, TSW_KEYWORD_SLOTS = 512 };

/* The layouts, ready for parsing. Read-only once built. */
typedef struct {
    int format;
    char shapes[TSW_MAX_LAYOUTS][TSW_MAX_LINE_FIELDS + 1];
    uint8_t keyword_bytes[TSW_MAX_LAYOUTS];
    uint8_t slots[TSW_KEYWORD_SLOTS]; /* a keyword's first layout, plus 1 */
} tsw_grammar;

/* One thread's parser. Zero it, and set `grammar`. */
typedef struct {
    const tsw_grammar *grammar;
    uint8_t
        recent[TSW_MAX_LAYOUTS]; /* by a keyword's first layout: how far on the last match was */

    /* The line parsed last. */
    size_t layout;
    uint64_t values[TSW_MAX_LINE_FIELDS];
    size_t value_count;
    const char *text; /* its string, if it has one, which comes before values[text_at] */
    size_t text_bytes;
    size_t text_at;
} tsw_line_parser;

typedef enum { TSW_LINE_PARSED, TSW_LINE_UNKNOWN, TSW_LINE_MALFORMED } tsw_line_result;

void tsw_grammar_init(tsw_grammar *grammar);

/* Parses what follows a logger's prefix. *end must be readable, and a line ending. */
tsw_line_result tsw_line_parse(tsw_line_parser *parser, const char *line, const char *end);

/* The layout's line in a preamble, and the parsed line as a record that it declares. */
void tsw_layout_declare(size_t layout, tsw_bytes *out);
void tsw_line_write(const tsw_line_parser *parser, tsw_bytes *out);

#endif
