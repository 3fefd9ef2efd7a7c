/* An archive is three entries of a folder: NAME.otf2, NAME.def and the folder NAME. They are
 * written in a temporary folder and then moved into place, the anchor last. Nothing else in the
 * folder is touched, and an old archive is put back if the move fails. */
#ifdef TSW_HAVE_OTF2
#include "io/otf2/export/writer.h"
#include "kernels/base/parallel.h"

#include <dirent.h>
#include <errno.h>
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* The folder's path leaves room for a temporary folder and the archive's name. */
enum { OPEN_FOLDERS = 4, LONGEST_PATH = PATH_MAX - 2 * NAME_MAX };

static const char *const endings[] = {"", ".def", ".otf2"};
enum { DATA, DEFINITIONS, ANCHOR, ENTRIES };

typedef struct {
    char text[PATH_MAX];
} path_text;

typedef struct {
    const char *shown;
    path_text folder, name;
    path_text temporary; /* holds the new archive and then the old; empty until it is made */
    bool folder_exists, is_anchor;
} place;

static path_text entry(const char *folder, const char *within, const place *p, int which) {
    path_text path;
    if (snprintf(path.text, sizeof path.text, "%s/%s%s%s", folder, within, p->name.text,
                 endings[which]) >= PATH_MAX)
        path.text[0] = '\0';
    return path;
}

static int remove_entry(const char *path, const struct stat *about, int sort, struct FTW *walk) {
    (void)about, (void)sort, (void)walk;
    (void)remove(path);
    return 0;
}

static void place_release(place *p) {
    if (p->temporary.text[0])
        nftw(p->temporary.text, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
}

static bool ends_with(const char *text, const char *ending) {
    const size_t length = strlen(text), tail = strlen(ending);
    return length > tail && strcmp(text + length - tail, ending) == 0;
}

static bool exists(const char *path) {
    struct stat about;
    return lstat(path, &about) == 0;
}

/* Whether the path is a folder that is empty or, with `locations`, holds only locations' files. */
static bool holds_nothing_else(const char *path, bool locations) {
    DIR *folder = opendir(path);
    bool ours = folder != NULL;
    for (const struct dirent *e; ours && (e = readdir(folder));)
        ours = !strcmp(e->d_name, ".") || !strcmp(e->d_name, "..") ||
               (locations && e->d_type != DT_DIR &&
                (ends_with(e->d_name, ".evt") || ends_with(e->d_name, ".def") ||
                 ends_with(e->d_name, ".snap")));
    if (folder)
        closedir(folder);
    return ours;
}

static tsw_status cannot_write(const place *p) {
    return TSW_FAIL(TSW_E_IO, "%s: cannot write: %s; choose another place with -o", p->shown,
                    strerror(errno));
}

static tsw_status exists_already(const char *path) {
    return TSW_FAIL(TSW_E_EXISTS, "%s exists; replace it with -f, or choose another name with -o",
                    path);
}

/* Splits off the last part of `folder`, and returns where it began in the path. */
static size_t go_up(path_text *folder) {
    char *slash = strrchr(folder->text, '/');
    if (!slash) {
        *folder = (path_text){"."};
        return 0;
    }
    slash[slash == folder->text] = '\0';
    return (size_t)(slash - folder->text) + 1;
}

static tsw_status locate(place *p, const char *path) {
    size_t length = strlen(path);
    if (length == 0 || length > LONGEST_PATH || strcmp(path, "-") == 0)
        return TSW_FAIL(TSW_E_USAGE, "an OTF2 archive is several files; name a folder with -o");
    while (length > 1 && path[length - 1] == '/')
        length--;
    *p = (place){.shown = path, .name = {"traces"}};
    memcpy(p->folder.text, path, length);
    struct stat about;
    const bool is_folder = stat(path, &about) == 0 && S_ISDIR(about.st_mode);
    if (!is_folder && ends_with(path, endings[ANCHOR]) && !ends_with(path, "/.otf2")) {
        const size_t start = go_up(&p->folder);
        (void)snprintf(p->name.text, sizeof p->name.text, "%.*s",
                       (int)(length - start - strlen(endings[ANCHOR])), path + start);
        p->is_anchor = true;
    }
    p->folder_exists = exists(p->folder.text);
    return TSW_OK;
}

static tsw_status check_place(const place *p, bool force) {
    struct stat about;
    if (!p->folder_exists)
        return TSW_OK;
    if (stat(p->folder.text, &about) != 0 || !S_ISDIR(about.st_mode))
        return TSW_FAIL(TSW_E_EXISTS, "%s is not a folder; choose another name with -o",
                        p->folder.text);
    if (!force && !p->is_anchor && !holds_nothing_else(p->folder.text, false))
        return exists_already(p->shown);
    for (int which = ANCHOR; which >= DATA; which--) {
        const path_text path = entry(p->folder.text, "", p, which);
        if (lstat(path.text, &about) != 0)
            continue;
        if (!force)
            return exists_already(path.text);
        if (which == DATA ? !holds_nothing_else(path.text, true) : S_ISDIR(about.st_mode))
            return TSW_FAIL(TSW_E_EXISTS,
                            "%s is not part of an OTF2 archive, so -f leaves it alone; choose "
                            "another name with -o",
                            path.text);
    }
    return TSW_OK;
}

static tsw_status make_temporary(place *p) {
    path_text path = p->folder;
    if (!p->folder_exists)
        go_up(&path);
    const size_t length = strlen(path.text);
    (void)snprintf(path.text + length, sizeof path.text - length, "/.tracesweep-XXXXXX");
    if (!mkdtemp(path.text))
        return cannot_write(p);
    p->temporary = path;
    return TSW_OK;
}

/* The moves are three old entries out, the anchor first, and then three new ones in. */
static bool move(const place *p, int step, bool undo) {
    const bool out = step < ENTRIES;
    const int which = out ? ANCHOR - step : step - ENTRIES;
    const path_text final = entry(p->folder.text, "", p, which);
    const path_text aside = entry(p->temporary.text, out ? "old-" : "new/", p, which);
    const bool outwards = out != undo;
    return rename(outwards ? final.text : aside.text, outwards ? aside.text : final.text) == 0 ||
           (out && errno == ENOENT);
}

static tsw_status commit(const place *p, const char *fresh) {
    if (!p->folder_exists)
        return rename(fresh, p->folder.text) == 0 ? TSW_OK : cannot_write(p);
    for (int step = 0; step < 2 * ENTRIES; step++)
        if (!move(p, step, false)) {
            const tsw_status status = cannot_write(p);
            while (step-- > 0)
                move(p, step, true);
            return status;
        }
    return TSW_OK;
}

tsw_status tsw_otf2_save(tsw_job *job, tsw_otf2_content content, const char *path) {
    TSW_SCOPED(place) p = {0};
    TSW_SCOPED(tsw_bytes) fresh = {0};
    TSW_TRY(locate(&p, path));
    TSW_TRY(check_place(&p, job->settings->force));
    TSW_TRY(make_temporary(&p));
    tsw_bytes_printf(&fresh, "%s/new", p.temporary.text);
    TSW_TRY(tsw_bytes_status(&fresh));
    content.slice = tsw_model_fact_text(job->model, "slice");
    TSW_TRY(tsw_otf2_write(&content, fresh.data, p.name.text, path));
    TSW_TRY(tsw_check_cancel());
    TSW_TRY(check_place(&p, job->settings->force));
    return commit(&p, fresh.data);
}
#endif
