/* The string pool. Any thread may intern and read at any time; text never moves.
 *
 * An id depends on the schedule and means nothing in another process. Compare ids for equality
 * only: order by the text, and send tables between ranks with kernels/table/exchange.h. The HDF5
 * writer renumbers them into a sorted dictionary. */
#ifndef TSW_KERNELS_BASE_STRINGS_H
#define TSW_KERNELS_BASE_STRINGS_H

#include "kernels/base/status.h"

typedef uint32_t tsw_text; /* 0 is the empty string */
typedef struct tsw_strings tsw_strings;

tsw_strings *tsw_strings_new(void);
void tsw_strings_free(tsw_strings *strings);

/* The pool holds valid UTF-8 without NULs: other bytes are stored as the four characters \xNN. Use
 * tsw_utf8_valid to count such repairs. */
tsw_status tsw_intern(tsw_strings *strings, const char *data, size_t size, tsw_text *id);
tsw_status tsw_intern_string(tsw_strings *strings, const char *text, tsw_text *id);
tsw_status tsw_intern_printf(tsw_strings *strings, tsw_text *id, const char *format, ...)
    TSW_PRINTF(3);

const char *tsw_string(const tsw_strings *strings, tsw_text id);
size_t tsw_strings_count(const tsw_strings *strings); /* ids are 0 .. count - 1 */

bool tsw_utf8_valid(const char *data, size_t size);

#endif
