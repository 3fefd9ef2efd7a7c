/* legion_prof.py's command line: statistics on the screen, or a folder of files. */
#include "engine/cli/steps.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { STORE, PAGE, MATRIX, FILE_COUNT };
static const char *const file_names[FILE_COUNT] = {"run.h5", "index.html", "copy_matrix.tsv"};

typedef struct {
    char path[PATH_MAX];
    char files[FILE_COUNT][PATH_MAX + 32];
    bool existed;
    bool holds_our_run;
} folder;

static bool exists(const char *path) {
    struct stat there;
    return lstat(path, &there) == 0;
}

static int name_folder(const cli_request *request, folder *f) {
    const char *name = request->slots[CLI_OUTPUT] ? request->slots[CLI_OUTPUT] : "legion_prof";
    int size = (int)strnlen(name, PATH_MAX);
    if (size > PATH_MAX - 16)
        return cli_misuse(request, "the output's name is too long");
    while (size > 1 && name[size - 1] == '/')
        size--;
    snprintf(f->path, sizeof f->path, "%.*s", size, name);
    const bool force = tsw_options_get(request->options, "force");
    for (int number = 1; !force && exists(f->path); number++)
        snprintf(f->path, sizeof f->path, "%.*s.%d", size, name, number);
    f->existed = exists(f->path);
    for (int i = 0; i < FILE_COUNT; i++)
        snprintf(f->files[i], sizeof f->files[i], "%.*s/%s", PATH_MAX, f->path, file_names[i]);
    return CLI_DONE;
}

static bool is_our_page(const char *path) {
    static const char mark[] = "<meta name=\"generator\" content=\"tracesweep";
    char head[2048];
    FILE *file = fopen(path, "rbe");
    if (!file)
        return false;
    const size_t size = fread(head, 1, sizeof head, file);
    fclose(file);
    return memmem(head, size, mark, strlen(mark));
}

static bool is_our_run(const char *path) {
    tsw_options *options = tsw_options_new();
    CLI_OWNED tsw_run *run = NULL;
    if (options && tsw_options_set(options, "results-only", "true") == TSW_SUCCESS)
        tsw_run_open(&path, 1, options, &run);
    tsw_options_free(options);
    return run;
}

static int check_folder(const cli_request *request, folder *f) {
    if (!f->existed)
        return cli_outcome(tsw_check_output(f->path, request->options));
    struct stat there;
    if (stat(f->path, &there) != 0 || !S_ISDIR(there.st_mode))
        return cli_error(CLI_USAGE, "%s is not a folder; choose another name with -o", f->path);
    /* The matrix has no room for a mark, so it is ours if the run beside it is. */
    f->holds_our_run = exists(f->files[STORE]) && is_our_run(f->files[STORE]);
    for (int i = 0; i < (request->slots[CLI_COPY] ? FILE_COUNT : MATRIX); i++) {
        if (exists(f->files[i]) && !(i == PAGE ? is_our_page(f->files[i]) : f->holds_our_run))
            return cli_error(CLI_USAGE,
                             "%s: tracesweep did not write it, so -f does not replace it; remove "
                             "it, or choose another name with -o",
                             f->files[i]);
        CLI_TRY(cli_outcome(tsw_check_output(f->files[i], request->options)));
    }
    return CLI_DONE;
}

static tsw_code write_files(const cli_request *request, tsw_run *run, const folder *f) {
    tsw_code code = tsw_run_save(run, f->files[STORE], request->options);
    if (code == TSW_SUCCESS)
        code = tsw_run_report(run, f->files[PAGE], request->options);
    if (code != TSW_SUCCESS)
        return code;
    if (request->slots[CLI_COPY])
        return tsw_run_render_file(run, TSW_LAYOUT_COPY_MATRIX, f->files[MATRIX], request->options);
    if (f->holds_our_run) /* an older run's matrix would pass for this one's */
        unlink(f->files[MATRIX]);
    return TSW_SUCCESS;
}

static int fill_folder(const cli_request *request, tsw_run *run, const folder *f) {
    cli_writing_begin();
    if (!f->existed && mkdir(f->path, 0777) != 0) {
        cli_writing_end();
        return cli_error(CLI_FAILURE, "%s: cannot write: %s; choose another place with -o", f->path,
                         strerror(errno));
    }
    const tsw_code code = write_files(request, run, f);
    if (code != TSW_SUCCESS && !f->existed) {
        for (int i = 0; i < FILE_COUNT; i++)
            unlink(f->files[i]);
        rmdir(f->path);
    }
    return cli_written(code);
}

int cli_legacy(const cli_request *request) {
    const char *scale = request->slots[CLI_PPM];
    if (scale && scale[strspn(scale, "0123456789")])
        return cli_misuse(request, "ppm: expected a whole number, not '%s'", scale);
    if (request->slots[CLI_STATISTICS]) {
        if (request->slots[CLI_COPY])
            cli_warn(NULL, "warning: -s writes no folder, so -C has no effect");
        return cli_show_statistics(request, TSW_LAYOUT_LEGION_PROF_PY);
    }
    CLI_OWNED tsw_run *run = NULL;
    folder f = {0};
    CLI_TRY(name_folder(request, &f));
    CLI_TRY(check_folder(request, &f));
    CLI_TRY(cli_open_quietly(request, request->paths, request->path_count, true, &run));
    CLI_TRY(fill_folder(request, run, &f));
    CLI_TRY(cli_summarise(request, run));
    cli_tell(request, "Wrote %s; open %s in a browser", f.path, f.files[PAGE]);
    return CLI_DONE;
}
