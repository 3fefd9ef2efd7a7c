/* The one place that includes iconv. */
#include "io/file/text_file.h"

#include <errno.h>
#include <iconv.h>
#include <stdio.h>
#include <string.h>

/* It may be a pipe, so its size is not known beforehand. */
static tsw_status read_bytes(const char *path, size_t most_mib, tsw_bytes *text) {
    FILE *file = fopen(path, "rbe");
    if (!file)
        return TSW_FAIL(TSW_E_IO, "%s: cannot read: %m; check the path and its permissions", path);
    char block[BUFSIZ];
    size_t got;
    do {
        got = fread(block, 1, sizeof block, file);
        tsw_bytes_append(text, block, got);
    } while (got == sizeof block && !text->failed && text->size <= most_mib << 20);
    const int error = ferror(file) ? errno : 0;
    (void)fclose(file);
    if (error)
        return TSW_FAIL(TSW_E_IO, "%s: cannot read: %s; name a text file", path, strerror(error));
    if (text->size > most_mib << 20)
        return TSW_FAIL(TSW_E_USAGE, "%s: larger than %zu MiB, the limit for such a file", path,
                        most_mib);
    return tsw_bytes_status(text);
}

/* Windows PowerShell and Notepad's "Unicode" write UTF-16. */
static tsw_status convert_utf16(const char *path, tsw_bytes *text) {
    if (strncmp(text->data, "\xff\xfe", 2) != 0 && strncmp(text->data, "\xfe\xff", 2) != 0)
        return TSW_OK;
    TSW_SCOPED(tsw_bytes) wide = *text;
    *text = (tsw_bytes){0};
    char *from = wide.data;
    size_t from_left = wide.size, to_left = 2 * wide.size;
    char *to = tsw_bytes_extend(text, to_left);
    TSW_TRY(tsw_bytes_status(text));
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    bool converted = (intptr_t)converter != -1;
    if (converted) {
        converted = iconv(converter, &from, &from_left, &to, &to_left) != (size_t)-1;
        iconv_close(converter);
    }
    if (!converted)
        return TSW_FAIL(TSW_E_USAGE, "%s: cannot decode its UTF-16; save it as UTF-8", path);
    text->size -= to_left;
    *to = '\0';
    return TSW_OK;
}

tsw_status tsw_text_file_read(const char *path, size_t most_mib, tsw_bytes *text) {
    TSW_TRY(read_bytes(path, most_mib, text));
    TSW_TRY(convert_utf16(path, text));
    if (strlen(text->data) != text->size)
        return TSW_FAIL(TSW_E_USAGE, "%s: not a text file: byte %zu is NUL", path,
                        strlen(text->data));
    /* Files that were joined have byte-order marks within them too. */
    for (char *mark = text->data; (mark = strstr(mark, "\xef\xbb\xbf"));)
        memset(mark, ' ', 3);
    return TSW_OK;
}

char *tsw_text_file_line(char **rest) {
    char *line = *rest;
    if (!*line)
        return NULL;
    char *end = line + strcspn(line, "\r\n");
    *rest = end + (*end == '\r');
    *rest += **rest == '\n';
    *end = '\0';
    return line;
}
