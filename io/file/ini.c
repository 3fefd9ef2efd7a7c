/* The one parser of settings files. No library does this for us: conda-forge has no inih, and inih
 * knows neither quotes nor # after a value, and cuts a section's pattern at 49 bytes. */
#include "io/file/ini.h"

#include "kernels/base/bytes.h"

#include <errno.h>
#include <iconv.h>
#include <stdio.h>
#include <string.h>

static tsw_status read_file(const char *path, tsw_bytes *text) {
    char *data = tsw_bytes_extend(text, TSW_INI_FILE_BYTES + 1);
    TSW_TRY(tsw_bytes_status(text));
    FILE *file = fopen(path, "rbe");
    if (!file)
        return TSW_FAIL(TSW_E_IO, "%s: cannot read: %s; check the path and its permissions", path,
                        strerror(errno));
    text->size = fread(data, 1, TSW_INI_FILE_BYTES + 1, file);
    const int error = ferror(file) ? errno : 0;
    fclose(file);
    data[text->size] = '\0';
    if (error)
        return TSW_FAIL(TSW_E_IO, "%s: cannot read: %s; name a text file", path, strerror(error));
    if (text->size > TSW_INI_FILE_BYTES)
        return TSW_FAIL(TSW_E_USAGE, "%s: larger than 1 MiB, the limit for a file of settings",
                        path);
    return TSW_OK;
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

/* Text pasted from a web page brings no-break spaces, and joined files inner byte-order marks. */
static void blank_out(char *text, const char *character) {
    while ((text = strstr(text, character)))
        memset(text, ' ', strlen(character));
}

/* Ctrl-Z ends a file from DOS. */
static char *trim(char *text) {
    text += strspn(text, " \t\f\x1a");
    for (size_t size = strlen(text); size && strchr(" \t\f\x1a", text[size - 1]); size--)
        text[size - 1] = '\0';
    return text;
}

/* A comment starts a word, outside quotes. */
static void cut_comment(char *line) {
    for (char *at = line; *at; at++) {
        const bool starts_word = at == line || at[-1] == ' ' || at[-1] == '\t';
        if ((*at == '"' || *at == '\'') && (starts_word || at[-1] == '=') && strchr(at + 1, *at)) {
            at = strchr(at + 1, *at);
        } else if ((*at == '#' || *at == ';') && starts_word) {
            *at = '\0';
            return;
        }
    }
}

static char *unquote(char *text) {
    const size_t size = strlen(text);
    if (size < 2 || !strchr("\"'", text[0]) || text[size - 1] != text[0])
        return text;
    text[size - 1] = '\0';
    return text + 1;
}

/* Fills in the section, or else the key and the value, from a line that is not blank. */
static tsw_status parse_line(char *line, tsw_ini_entry *entry) {
    const size_t size = strlen(line);
    if (line[0] == '[') {
        if (line[size - 1] != ']')
            return TSW_FAIL(TSW_E_USAGE, "expected ] at the end of '%.80s'", line);
        line[size - 1] = '\0';
        *entry = (tsw_ini_entry){.line = entry->line, .section = trim(line + 1)};
        return TSW_OK;
    }
    if (size > TSW_INI_LINE_BYTES)
        return TSW_FAIL(TSW_E_USAGE, "longer than %d bytes, the limit for a setting",
                        TSW_INI_LINE_BYTES);
    char *separator = strpbrk(line, "=:");
    if (!separator)
        return TSW_FAIL(TSW_E_USAGE, "expected KEY = VALUE, a [section] or a comment");
    *separator = '\0';
    entry->key = unquote(trim(line));
    entry->value = unquote(trim(separator + 1));
    return TSW_OK;
}

static tsw_status take_line(char *line, tsw_ini_entry *entry, tsw_ini_handler handle,
                            void *context) {
    cut_comment(line);
    line = trim(line);
    if (!line[0])
        return TSW_OK;
    TSW_TRY(parse_line(line, entry));
    return handle(context, entry);
}

tsw_status tsw_ini_read(const char *path, tsw_ini_handler handle, void *context) {
    TSW_SCOPED(tsw_bytes) text = {0};
    TSW_TRY(read_file(path, &text));
    TSW_TRY(convert_utf16(path, &text));
    if (strlen(text.data) != text.size)
        return TSW_FAIL(TSW_E_USAGE, "%s: not a text file: byte %zu is NUL", path,
                        strlen(text.data));
    blank_out(text.data, "\xef\xbb\xbf");
    blank_out(text.data, "\xc2\xa0");

    tsw_ini_entry entry = {.section = ""};
    for (char *line = text.data, *next; *line; line = next) {
        char *end = line + strcspn(line, "\r\n");
        next = end + (*end == '\r');
        next += *next == '\n';
        *end = '\0';
        entry.line++;
        const tsw_status status = take_line(line, &entry, handle, context);
        if (status != TSW_OK)
            return TSW_FAIL(status, "%s:%d: %s", path, entry.line, tsw_message());
    }
    return TSW_OK;
}
