#include "io/file/ini.h"

#include "kernels/base/bytes.h"

#include <errno.h>
#include <iconv.h>
#include <stdio.h>
#include <string.h>

#ifdef TSW_HAVE_INIH
#include <ini.h>
#endif

/* inih's behaviour is fixed when it is built, and differs between distributions. So the reader
 * hands it only bare `key = value` lines, and keeps the line number and the section itself. */
typedef struct {
    char *next; /* the text that is left; NULL at its end */
    tsw_ini_entry entry;
    tsw_ini_handler handle;
    void *context;
    tsw_status status;
    bool awaits_entry; /* inih has a line that it has not answered */
} parser;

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

static char *trim(char *text) {
    text += strspn(text, " \t\f\x1a");
    for (size_t size = strlen(text); size && strchr(" \t\f\x1a", text[size - 1]); size--)
        text[size - 1] = '\0';
    return text;
}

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

static char *take_line(parser *p) {
    char *line = p->next;
    char *end = line + strcspn(line, "\r\n");
    p->next = *end ? end + 1 + (end[0] == '\r' && end[1] == '\n') : NULL;
    *end = '\0';
    p->entry.line++;
    cut_comment(line);
    return trim(line);
}

static tsw_status begin_section(parser *p, char *line) {
    char *last = line + strlen(line) - 1;
    if (*last != ']')
        return TSW_FAIL(TSW_E_USAGE, "expected ] at the end of '%.80s'", line);
    *last = '\0';
    p->entry = (tsw_ini_entry){.line = p->entry.line, .section = trim(line + 1)};
    return p->handle(p->context, &p->entry);
}

static char *feed_line(char *buffer, int capacity, void *stream) {
    parser *p = stream;
    if (p->awaits_entry)
        p->status = TSW_FAIL(TSW_E_USAGE, "expected KEY = VALUE, a [section] or a comment");
    while (p->status == TSW_OK && p->next) {
        char *line = take_line(p);
        const size_t size = strlen(line);
        if (line[0] == '[') {
            p->status = begin_section(p, line);
        } else if (size > TSW_INI_LINE_BYTES || size >= (size_t)capacity) {
            p->status = TSW_FAIL(TSW_E_USAGE, "longer than %d bytes, the limit for a setting",
                                 TSW_INI_LINE_BYTES);
        } else if (size) {
            /* A semicolon that is left is quoted or within a word, and inih must not cut there. */
            for (char *at = line; (at = strchr(at, ';'));)
                *at = '\x01';
            p->awaits_entry = true;
            return memcpy(buffer, line, size + 1);
        }
    }
    return NULL;
}

static char *restore(char copy[TSW_INI_LINE_BYTES + 1], const char *text) {
    snprintf(copy, TSW_INI_LINE_BYTES + 1, "%s", text);
    for (char *at = copy; (at = strchr(at, '\x01'));)
        *at = ';';
    const size_t size = strlen(copy);
    if (size < 2 || (copy[0] != '"' && copy[0] != '\'') || copy[size - 1] != copy[0])
        return copy;
    copy[size - 1] = '\0';
    return copy + 1;
}

static int take_entry(void *user, const char *section, const char *key, const char *value) {
    (void)section;
    parser *p = user;
    if (!key || !value)
        return 0;
    char key_copy[TSW_INI_LINE_BYTES + 1], value_copy[TSW_INI_LINE_BYTES + 1];
    tsw_ini_entry entry = p->entry;
    entry.key = restore(key_copy, key);
    entry.value = restore(value_copy, value);
    p->awaits_entry = false;
    p->status = p->handle(p->context, &entry);
    return p->status == TSW_OK;
}

#ifdef TSW_HAVE_INIH
static bool parse(parser *p) {
    return ini_parse_stream(feed_line, p, take_entry, p) >= 0;
}
#else
/* For a conda environment, which may have no inih. */
static bool parse(parser *p) {
    for (char line[TSW_INI_LINE_BYTES + 1]; feed_line(line, sizeof line, p);) {
        char *separator = strpbrk(line, "=:");
        if (separator) {
            *separator = '\0';
            take_entry(p, "", trim(line), trim(separator + 1));
        }
    }
    return true;
}
#endif

tsw_status tsw_ini_read(const char *path, tsw_ini_handler handle, void *context) {
    TSW_SCOPED(tsw_bytes) text = {0};
    TSW_TRY(read_file(path, &text));
    TSW_TRY(convert_utf16(path, &text));
    if (strlen(text.data) != text.size)
        return TSW_FAIL(TSW_E_USAGE, "%s: not a text file: byte %zu is NUL", path,
                        strlen(text.data));
    blank_out(text.data, "\xef\xbb\xbf");
    blank_out(text.data, "\xc2\xa0");

    parser p = {.next = text.data, .entry.section = "", .handle = handle, .context = context};
    if (!parse(&p))
        return TSW_FAIL(TSW_E_MEMORY, "%s: out of memory", path);
    if (p.status != TSW_OK)
        return TSW_FAIL(p.status, "%s:%d: %s", path, p.entry.line, tsw_message());
    return TSW_OK;
}
