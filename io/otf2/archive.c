/* Finds the files that belong to an anchor file, even one that was renamed or linked. */
#ifdef TSW_HAVE_OTF2
#include "io/otf2/archive.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* What follows the stem in the names of the anchor, the definitions and the folder. */
static const char *const endings[] = {".otf2", ".def", ""};

static bool exists(const char *stem, const char *ending) {
    char path[PATH_MAX];
    struct stat status;
    return snprintf(path, sizeof path, "%s%s", stem, ending) < (int)sizeof path &&
           stat(path, &status) == 0;
}

static size_t folder_length(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? (size_t)(slash - path) + 1 : 0;
}

static tsw_status set_stem(tsw_bytes *stem, const char *anchor) {
    const char *dot = strrchr(anchor + folder_length(anchor), '.');
    stem->size = 0;
    tsw_bytes_append(stem, anchor, dot ? (size_t)(dot - anchor) : strlen(anchor));
    return tsw_bytes_status(stem);
}

/* An anchor that was renamed belongs to the one set of data beside it that has no anchor. */
static tsw_status find_data_without_anchor(tsw_bytes *stem, const char *anchor) {
    const int length = (int)folder_length(anchor);
    char path[PATH_MAX], found[PATH_MAX];
    snprintf(path, sizeof path, "%.*s.", length, anchor);
    DIR *folder = opendir(path);
    int count = 0;
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        snprintf(path, sizeof path, "%.*s%s", length, anchor, entry->d_name);
        if (exists(path, ".def") && exists(path, "/") && !exists(path, ".otf2") && count++ == 0)
            memcpy(found, path, sizeof path);
    }
    if (folder)
        closedir(folder);
    if (count != 1) {
        TSW_TRY(set_stem(stem, anchor));
        return TSW_FAIL(TSW_E_INPUT,
                        "%s: the global definitions, %s.def, are missing, and events mean nothing "
                        "without them; copy that file too, or let the tracer finish",
                        anchor, stem->data);
    }
    stem->size = 0;
    tsw_bytes_puts(stem, found);
    return tsw_bytes_status(stem);
}

/* libotf2 derives every path from the anchor's, and insists on its ending. */
static tsw_status link_files(tsw_otf2_archive *archive) {
    const char *temporary = getenv("TMPDIR");
    tsw_bytes_printf(&archive->links, "%s/tracesweep-XXXXXX",
                     temporary && *temporary ? temporary : "/tmp");
    TSW_TRY(tsw_bytes_status(&archive->links));
    bool linked = mkdtemp(archive->links.data) != NULL;
    if (!linked)
        archive->links.size = 0;
    for (size_t i = 0; linked && i < TSW_COUNT(endings); i++) {
        char path[PATH_MAX], target[PATH_MAX];
        snprintf(path, sizeof path, "%s%s", i ? archive->stem.data : archive->input->path,
                 i ? endings[i] : "");
        if (!realpath(path, target))
            continue;
        snprintf(path, sizeof path, "%s/traces%s", archive->links.data, endings[i]);
        linked = symlink(target, path) == 0;
    }
    if (!linked)
        return TSW_FAIL(TSW_E_IO, "%s: cannot make temporary links to it: %s; rename it to %s.otf2",
                        archive->input->path, strerror(errno), archive->stem.data);
    archive->anchor.size = 0;
    tsw_bytes_printf(&archive->anchor, "%s/traces.otf2", archive->links.data);
    return tsw_bytes_status(&archive->anchor);
}

tsw_status tsw_otf2_archive_find(tsw_otf2_archive *archive, const tsw_input *input) {
    char resolved[PATH_MAX];
    const char *anchor = input->path;
    archive->input = input;
    TSW_TRY(set_stem(&archive->stem, anchor));
    if (!exists(archive->stem.data, ".def") && realpath(anchor, resolved)) {
        anchor = resolved;
        TSW_TRY(set_stem(&archive->stem, anchor));
    }
    if (!exists(archive->stem.data, ".def"))
        TSW_TRY(find_data_without_anchor(&archive->stem, anchor));
    tsw_bytes_printf(&archive->anchor, "%s.otf2", archive->stem.data);
    TSW_TRY(tsw_bytes_status(&archive->anchor));
    return strcmp(archive->anchor.data, anchor) == 0 ? TSW_OK : link_files(archive);
}

void tsw_otf2_archive_release(tsw_otf2_archive *archive) {
    if (archive->links.size > 0 && !archive->links.failed) {
        for (size_t i = 0; i < TSW_COUNT(endings); i++) {
            char path[PATH_MAX];
            snprintf(path, sizeof path, "%s/traces%s", archive->links.data, endings[i]);
            unlink(path);
        }
        rmdir(archive->links.data);
    }
    tsw_bytes_release(&archive->stem);
    tsw_bytes_release(&archive->anchor);
    tsw_bytes_release(&archive->links);
}

tsw_status tsw_otf2_archive_path(const tsw_otf2_archive *archive, tsw_otf2_file file,
                                 uint64_t location, tsw_bytes *path) {
    path->size = 0;
    tsw_bytes_puts(path, archive->stem.data);
    if (file != TSW_FILE_DEFINITIONS)
        tsw_bytes_printf(path, "/%" PRIu64, location);
    tsw_bytes_puts(path, file == TSW_FILE_EVENTS ? ".evt" : ".def");
    return tsw_bytes_status(path);
}
#endif
