/* Reads --config and --rules files as people save them: with a byte-order mark, in
 * UTF-16, with any line ends, indented, with quoted values, and with ; or # comments, also after a
 * value. Safe to call from several threads. */
#ifndef TSW_IO_FILE_INI_H
#define TSW_IO_FILE_INI_H

#include "kernels/base/status.h"

enum { TSW_INI_FILE_BYTES = 1 << 20, TSW_INI_LINE_BYTES = 196 };

/* Valid during the call. A [section] line is an entry too, with a NULL key and value. */
typedef struct {
    int line;
    const char *section; /* "" before the first */
    const char *key;     /* up to the first = or : */
    const char *value;
} tsw_ini_entry;

typedef tsw_status (*tsw_ini_handler)(void *context, const tsw_ini_entry *entry);

/* Stops at the first mistake or failure of `handle`, and puts "PATH:LINE: " before its message. */
tsw_status tsw_ini_read(const char *path, tsw_ini_handler handle, void *context);

#endif
