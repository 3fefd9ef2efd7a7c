/* Expands folders and @FILE lists into files. */
#include "engine/pipeline/input_list.h"

#include "io/file/text_file.h"

#include <dirent.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static tsw_status cannot_read(const char *path) {
    return TSW_FAIL(TSW_E_IO, "%s: cannot read: %m; check the path and its permissions", path);
}

static tsw_status add_file(tsw_input_list *list, const char *path, const struct stat *about,
                           bool in_folder) {
    TSW_TRY(TSW_RESERVE(&list->files, 1));
    tsw_bytes copy = {0};
    tsw_bytes_puts(&copy, path);
    TSW_TRY(tsw_bytes_status(&copy));
    list->files.items[list->files.count++] =
        (tsw_candidate){copy.data,     about->st_size, about->st_dev,
                        about->st_ino, in_folder,      !S_ISREG(about->st_mode)};
    return TSW_OK;
}

static tsw_status add_folder(tsw_input_list *list, const char *path) {
    DIR *folder = opendir(path);
    if (!folder)
        return cannot_read(path);
    TSW_SCOPED(tsw_bytes) inner = {0};
    tsw_status status = TSW_OK;
    // NOLINTNEXTLINE(concurrency-mt-unsafe): each thread has its own stream
    for (const struct dirent *entry; status == TSW_OK && (entry = readdir(folder));) {
        inner.size = 0;
        tsw_bytes_printf(&inner, "%s%s%s", path, path[strlen(path) - 1] == '/' ? "" : "/",
                         entry->d_name);
        status = tsw_bytes_status(&inner);
        if (status != TSW_OK || entry->d_name[0] == '.')
            continue;
        struct stat about;
        if (stat(inner.data, &about) != 0) /* a dangling link, which will prove unreadable */
            about = (struct stat){.st_mode = S_IFREG};
        status = add_file(list, inner.data, &about, true);
    }
    closedir(folder);
    return status;
}

static tsw_status add_path(tsw_input_list *list, const char *path) {
    struct stat about;
    if (stat(path, &about) != 0)
        return cannot_read(path);
    if (S_ISDIR(about.st_mode))
        return add_folder(list, path);
    if (!S_ISREG(about.st_mode))
        return TSW_FAIL(TSW_E_INPUT, "%s: is a pipe or a device; save the log to a file first",
                        path);
    return add_file(list, path, &about, false);
}

/* Takes off what editors add: spaces and quotes. */
static char *clean_line(char *line) {
    line += strspn(line, " \t");
    size_t length = strlen(line);
    while (length && strchr(" \t", line[length - 1]))
        length--;
    const bool quoted = length >= 2 && line[0] == '"' && line[length - 1] == '"';
    line[length - quoted] = '\0';
    return line + quoted;
}

static tsw_status add_list(tsw_input_list *list, const char *path) {
    enum { MOST_MIB = 256 }; /* over a million paths */
    TSW_SCOPED(tsw_bytes) text = {0};
    tsw_status status = tsw_text_file_read(path, MOST_MIB, &text);
    if (status != TSW_OK) /* a list is input, not an option */
        return status == TSW_E_USAGE ? TSW_E_INPUT : status;
    size_t number = 1;
    for (char *rest = text.data, *line; (line = tsw_text_file_line(&rest)); number++) {
        const char *entry = clean_line(line);
        if (strlen(entry) > PATH_MAX)
            status = TSW_FAIL(TSW_E_INPUT, "this is no path; put one path on each line");
        else if (entry[0] && entry[0] != '#')
            status = add_path(list, entry);
        if (status != TSW_OK)
            return TSW_FAIL(status, "%s:%zu: %s", path, number, tsw_message());
    }
    return TSW_OK;
}

static int compare_paths(const void *a, const void *b) {
    const tsw_candidate *x = a, *y = b;
    const int order = strverscmp(x->path, y->path);
    return order ? order : x->in_folder - y->in_folder;
}

tsw_status tsw_input_list_expand(tsw_input_list *list, const char *const *paths, size_t count) {
    for (size_t i = 0; i < count; i++) {
        struct stat about;
        const bool is_list = paths[i][0] == '@' && stat(paths[i], &about) != 0;
        TSW_TRY(is_list ? add_list(list, paths[i] + 1) : add_path(list, paths[i]));
    }
    if (list->files.count)
        qsort(list->files.items, list->files.count, sizeof *list->files.items, compare_paths);
    return TSW_OK;
}

void tsw_input_list_release(tsw_input_list *list) {
    for (size_t i = 0; i < list->files.count; i++)
        tsw_free(list->files.items[i].path);
    tsw_free(list->files.items);
    *list = (tsw_input_list){0};
}
