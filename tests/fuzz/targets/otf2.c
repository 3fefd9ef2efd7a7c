/* OTF2's event files, which we decode ourselves. The first byte picks an archive of the test data,
 * whose definitions and other locations stay; the rest replaces the events of one location. */
#include "tests/fuzz/fuzz.h"

#include <dirent.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* seeds.py reads this list. */
static const struct {
    const char *folder, *file;
} archives[] = {
    {"reruns/otf2/waits-all", "1.evt"},        {"reruns/otf2/hybrid-tasks", "4294967296.evt"},
    {"cases/samples-in-mpi", "0.evt"},         {"cases/layered-io", "0.evt"},
    {"cases/metric-scopes", "4294967296.evt"}, {"cases/otf2-32-imrecv", "1.evt"},
    {"cases/overlapping-kernels", "1.evt"}};

static const char *link_to(const char *folder, const char *prefix, const char *name) {
    char own[2 * NAME_MAX], target[PATH_MAX];
    (void)snprintf(own, sizeof own, "%s%s", prefix, name);
    (void)snprintf(target, sizeof target, TSW_TEST_DATA "/%s/%s", folder, own);
    const char *path = fuzz_path(own);
    fuzz_require(symlink(target, path) == 0, "the scratch folder takes links");
    return path;
}

void fuzz_input(const uint8_t *data, size_t size) {
    if (size == 0)
        return;
    const size_t chosen = data[0] % (sizeof archives / sizeof *archives);
    const char *folder = archives[chosen].folder, *replaced = archives[chosen].file;
    const char *anchor = link_to(folder, "", "traces.otf2");
    link_to(folder, "", "traces.def");
    char path[PATH_MAX];
    (void)snprintf(path, sizeof path, TSW_TEST_DATA "/%s/traces", folder);
    DIR *files = opendir(path);
    fuzz_require(files && mkdir(fuzz_path("traces"), S_IRWXU) == 0, "the archive can be copied");
    for (const struct dirent *entry; files && (entry = readdir(files));)
        if (entry->d_name[0] != '.' && strcmp(entry->d_name, replaced) != 0)
            link_to(folder, "traces/", entry->d_name);
    if (files)
        closedir(files);
    (void)snprintf(path, sizeof path, "traces/%s", replaced);
    fuzz_file(path, data + 1, size - 1);
    size_t choice = 0;
    for (size_t i = 0; i < size; i++)
        choice += data[i];
    tsw_options *options = fuzz_options();
    fuzz_run(&anchor, 1, options, choice);
    tsw_options_free(options);
}
