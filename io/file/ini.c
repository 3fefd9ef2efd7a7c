/* The one parser of settings files. No library does this for us: conda-forge has no inih, and inih
 * knows neither quotes nor # after a value, and cuts a section's pattern at 49 bytes. */
#include "io/file/ini.h"

#include "io/file/text_file.h"

#include <string.h>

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
    TSW_TRY(tsw_text_file_read(path, TSW_INI_FILE_BYTES >> 20, &text));
    /* Text pasted from a web page brings no-break spaces. */
    for (char *space = text.data; (space = strstr(space, "\xc2\xa0"));)
        memset(space, ' ', 2);
    tsw_ini_entry entry = {.section = ""};
    for (char *rest = text.data, *line; (line = tsw_text_file_line(&rest));) {
        entry.line++;
        const tsw_status status = take_line(line, &entry, handle, context);
        if (status != TSW_OK)
            return TSW_FAIL(status, "%s:%d: %s", path, entry.line, tsw_message());
    }
    return TSW_OK;
}
