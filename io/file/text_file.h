/* A small file that a person wrote: in UTF-8 or UTF-16, with any line ends. */
#ifndef TSW_IO_FILE_TEXT_FILE_H
#define TSW_IO_FILE_TEXT_FILE_H

#include "kernels/base/bytes.h"

/* Fills `text`, which is empty, with the file as one string of UTF-8, byte-order marks as spaces. A
 * file that is larger than `most_mib`, or is no text, is TSW_E_USAGE. */
tsw_status tsw_text_file_read(const char *path, size_t most_mib, tsw_bytes *text);

/* Ends the line at *rest with a NUL, moves *rest to the next, and returns it; NULL after the last.
 */
char *tsw_text_file_line(char **rest);

#endif
