/* Appends text from a log so that it stays text, and figures in the form that people read. */
#ifndef TSW_IO_TEXT_TEXT_H
#define TSW_IO_TEXT_TEXT_H

#include "kernels/base/bytes.h"

/* A quoted JSON string, safe inside an HTML script element too. */
void tsw_put_json(tsw_bytes *out, const char *text);
/* A JSON number that reads back exactly, since a library call runs in the C locale; null if it is
 * not finite. */
void tsw_put_double(tsw_bytes *out, double value);
/* For XML and HTML, in content or in a quoted attribute. */
void tsw_put_xml(tsw_bytes *out, const char *text);
/* For a terminal: control and direction characters become escapes. With a width above 0, the text
 * is cut or padded to that many characters. */
void tsw_put_terminal(tsw_bytes *out, const char *text, size_t width);
/* The same, cut to `most` characters but never padded; 0 cuts nothing. */
void tsw_put_shortened(tsw_bytes *out, const char *text, size_t most);
/* For a message that cannot grow: control and direction characters but newline become `?`. */
void tsw_text_mask_controls(char *text);

/* The characters in the first `size` bytes of a string. A stray byte counts as one. */
size_t tsw_text_characters(const char *text, size_t size);
/* What follows the first `characters` of a string; its end if it has no more. */
const char *tsw_text_skip(const char *text, size_t characters);

/* Short values for printf: tsw_show_time(1500000).text is "1.50 ms". */
typedef struct {
    char text[32];
} tsw_shown;

tsw_shown tsw_show_time(double ns);
tsw_shown tsw_show_bytes(double bytes);  /* "1.50 MiB" */
tsw_shown tsw_show_count(int64_t count); /* "1,500,000" */

#endif
