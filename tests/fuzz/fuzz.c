#include "tests/fuzz/fuzz.h"

#include "engine/api/handles.h"
#include "io/hdf5/check.h"
#include "io/hdf5/store.h"

#include <err.h>
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

bool fuzz_everything;

static char scratch[PATH_MAX / 2];
static char paths_given[96][PATH_MAX];
static size_t path_count;

void fuzz_require(bool holds, const char *promise) {
    if (!holds) {
        warnx("broken promise: %s\nlast message: %s", promise, tsw_last_error());
        abort();
    }
}

static int remove_entry(const char *path, __attribute__((unused)) const struct stat *status,
                        __attribute__((unused)) int type, struct FTW *place) {
    return place->level > 0 ? remove(path) : 0;
}

static void remove_scratch(void) {
    rmdir(scratch);
}

static void make_scratch(void) {
    const char *parent = getenv("TMPDIR");
    (void)snprintf(scratch, sizeof scratch, "%s/fuzz-XXXXXX", parent ? parent : "/tmp");
    if (!mkdtemp(scratch) || atexit(remove_scratch) != 0)
        err(2, "%s", scratch);
}

const char *fuzz_path(const char *name) {
    fuzz_require(path_count < TSW_COUNT(paths_given), "a target needs few paths");
    char *path = paths_given[path_count++];
    (void)snprintf(path, PATH_MAX, "%s/%s", scratch, name);
    return path;
}

const char *fuzz_file(const char *name, const void *data, size_t size) {
    const char *path = fuzz_path(name);
    FILE *file = fopen(path, "wb");
    if (!file || (size > 0 && fwrite(data, 1, size, file) != size) || fclose(file) != 0)
        err(2, "%s", path);
    return path;
}

static void set(tsw_options *options, const char *key, const char *value) {
    fuzz_require(tsw_options_set(options, key, value) == TSW_SUCCESS, "options can be set");
}

tsw_options *fuzz_options(void) {
    tsw_options *options = tsw_options_new();
    set(options, "threads", "1");
    set(options, "memory-limit", "512M");
    set(options, "force", "true");
    return options;
}

void fuzz_render(tsw_run *run, const tsw_options *options) {
    const char *text;
    for (int layout = TSW_LAYOUT_SUMMARY; layout <= TSW_LAYOUT_COPY_MATRIX; layout++)
        tsw_run_render(run, (tsw_layout)layout, options, &text);
}

static void render_verbose(tsw_run *run, __attribute__((unused)) const tsw_options *options) {
    tsw_options *verbose = fuzz_options();
    const char *text;
    set(verbose, "verbose", "true");
    tsw_run_render(run, TSW_LAYOUT_STATS, verbose, &text);
    tsw_run_render(run, TSW_LAYOUT_LEGION_PROF_PY, verbose, &text);
    tsw_options_free(verbose);
}

static void store_and_load(tsw_run *run, const tsw_options *options) {
    const char *path = fuzz_path("stored.h5");
    if (tsw_run_save(run, path, options) != TSW_SUCCESS)
        return;
    tsw_options *plain = fuzz_options();
    tsw_run *loaded;
    fuzz_require(tsw_run_open(&path, 1, plain, &loaded) != TSW_ERROR_INPUT, "what is saved loads");
    tsw_run_free(loaded);
    tsw_options_free(plain);
}

static void report(tsw_run *run, const tsw_options *options) {
    tsw_run_report(run, fuzz_path("report.html"), options);
}

static void export_text(tsw_run *run, const tsw_options *options) {
    static const char *const formats[] = {"csv", "perfetto", "massif-json"};
    for (size_t i = 0; i < TSW_COUNT(formats); i++)
        tsw_run_export(run, formats[i], fuzz_path(formats[i]), options);
}

static void export_otf2(tsw_run *run, const tsw_options *options) {
    tsw_run_export(run, "otf2", fuzz_path("otf2"), options);
}

static void compare(const tsw_run *baseline, const tsw_run *candidate, const tsw_options *options) {
    tsw_run *comparison;
    if (tsw_run_compare(&baseline, 1, candidate, options, &comparison) == TSW_SUCCESS)
        fuzz_render(comparison, options);
    tsw_run_free(comparison);
}

static void predict(tsw_run *run, const char *key, const char *value) {
    tsw_options *options = fuzz_options();
    set(options, key, value);
    tsw_run *prediction;
    if (tsw_run_whatif(run, options, &prediction) == TSW_SUCCESS) {
        fuzz_render(prediction, options);
        store_and_load(prediction, options);
    }
    tsw_run_free(prediction);
    tsw_options_free(options);
}

static void rank_opportunities(tsw_run *run, __attribute__((unused)) const tsw_options *options) {
    predict(run, "verbose", "true");
}

static void predict_changes(tsw_run *run, __attribute__((unused)) const tsw_options *options) {
    predict(run, "scale", "*=0.5");
    predict(run, "ideal", "network");
}

static void follow_trend(const tsw_run *first, const tsw_run *later, const tsw_options *options) {
    tsw_run *trend;
    if (tsw_run_trend((const tsw_run *[]){first, first, later, later}, 4, options, &trend) ==
        TSW_SUCCESS) {
        fuzz_render(trend, options);
        report(trend, options);
    }
    tsw_run_free(trend);
}

/* NULL if the input is refused. */
static tsw_run *open_checked(const char *const *paths, size_t count, const tsw_options *options) {
    tsw_run *run;
    if (tsw_run_open(paths, count, options, &run) != TSW_SUCCESS) {
        fuzz_require(tsw_last_error()[0] != '\0', "a refusal says why");
        return NULL;
    }
    fuzz_require(tsw_check_model(&run->model) == TSW_OK, "the model keeps its promises");
    const tsw_critical_path *path = &run->model.results.critical_path;
    const bool computed = !tsw_store_recognise(paths[0]);
    for (size_t i = 0; computed && i < path->rows; i++)
        fuzz_require(path->start_ns[i] <= path->stop_ns[i] &&
                         (i == 0 || path->start_ns[i] == path->stop_ns[i - 1]),
                     "the critical path has no gap and no overlap");
    return run;
}

static const char *const restrictions[][2] = {
    {"start-trim", "20ms"},     {"stop-trim", "100ms"},   {"nodes", "1"},    {"alloc-fn", "*a*"},
    {"call-threshold", "10us"}, {"results-only", "true"}, {"iteration", "*"}};

static void restrict_and_compare(const tsw_run *whole, const char *const *paths, size_t count,
                                 size_t restriction) {
    tsw_options *options = fuzz_options();
    set(options, restrictions[restriction][0], restrictions[restriction][1]);
    tsw_run *part = open_checked(paths, count, options);
    if (part) {
        export_text(part, options);
        compare(part, whole, options);
        follow_trend(whole, part, options);
    }
    tsw_run_free(part);
    tsw_options_free(options);
}

void fuzz_run(const char *const *paths, size_t count, const tsw_options *options, size_t choice) {
    static void (*const products[])(tsw_run *, const tsw_options *) = {
        fuzz_render, render_verbose, store_and_load,     report,
        export_text, export_otf2,    rank_opportunities, predict_changes};
    /* Most inputs get no product, so that the time goes to the parsers and the analyses. */
    enum { CHOICES = 61 };
    tsw_run *run = open_checked(paths, count, options);
    for (size_t i = 0; run && i < TSW_COUNT(products) + TSW_COUNT(restrictions); i++) {
        if (!fuzz_everything && i != choice % CHOICES)
            continue;
        if (i < TSW_COUNT(products))
            products[i](run, options);
        else
            restrict_and_compare(run, paths, count, i - TSW_COUNT(products));
    }
    tsw_run_free(run);
}

__attribute__((weak)) void fuzz_prepare(void) {}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (!scratch[0]) {
        make_scratch();
        fuzz_everything |= getenv("TSW_FUZZ_EVERYTHING") != NULL;
        fuzz_prepare();
    }
    const size_t held = tsw_memory_held();
    fuzz_input(data, size);
    fuzz_require(tsw_memory_held() == held, "all memory is given back");
    if (nftw(scratch, remove_entry, 8, FTW_DEPTH | FTW_PHYS) != 0)
        err(2, "%s", scratch);
    path_count = 0;
    return 0;
}
