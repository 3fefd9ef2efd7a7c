/* libtracesweep: analyses Legion Prof logs, OTF2 traces and Massif profiles.
 *
 * The library never prints, exits, installs signal handlers or changes OpenMP settings. Separate
 * handles may be used from separate threads, and options that nobody changes may be shared. A call
 * that fails leaves its handles usable, no partial output, and any older output as it was. Wherever
 * options are read, NULL stands for the defaults. */
#ifndef TRACESWEEP_H
#define TRACESWEEP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define TSW_API __attribute__((visibility("default")))

/* ---- Failures ---- */

typedef enum {
    TSW_SUCCESS,
    TSW_ERROR_USAGE,  /* a wrong option or argument */
    TSW_ERROR_EXISTS, /* the output is there already, and "force" is not set */
    TSW_ERROR_INPUT,  /* nothing usable in the input, or damage under "strict" */
    TSW_ERROR_IO,
    TSW_ERROR_MEMORY,
    TSW_ERROR_CANCELLED
} tsw_code;

/* Why this thread's last call failed. It may quote file names and text from a log, unescaped. */
TSW_API const char *tsw_last_error(void);

/* Such as "1.0.0". */
TSW_API const char *tsw_version(void);

/* ---- Options ---- */

typedef struct tsw_options tsw_options;

/* NULL if memory ran out. */
TSW_API tsw_options *tsw_options_new(void);
TSW_API void tsw_options_free(tsw_options *options);

/* Keys and values are those of the command line's long flags: ("threads", "4"), ("start-trim",
 * "1.5s"), ("strict", "true"). A later value replaces an earlier one, but "label",
 * "alloc-fn", "scale" and "ideal" add up. The strings are copied. */
TSW_API tsw_code tsw_options_set(tsw_options *options, const char *key, const char *value);
/* The last value that was set, or NULL. A switch reads "true" when it is on, and NULL when off. */
TSW_API const char *tsw_options_get(const tsw_options *options, const char *key);
/* Sets each `key = value` line of a file. */
TSW_API tsw_code tsw_options_load(tsw_options *options, const char *path);

/* Called from any thread, one at a time. `total` is 0 when the amount of work is not known. */
typedef void (*tsw_progress_callback)(void *context, const char *phase, int64_t done,
                                      int64_t total);
/* Polled often, from several threads at once. True ends the call with TSW_ERROR_CANCELLED. */
typedef bool (*tsw_cancel_callback)(void *context);

/* Either callback may be NULL. */
TSW_API void tsw_options_watch(tsw_options *options, tsw_progress_callback progress,
                               tsw_cancel_callback cancel, void *context);

/* ---- Runs ---- */

/* An analysed run, or a prediction, comparison or trend made from runs, in memory. */
typedef struct tsw_run tsw_run;

/* Analyses logs (files, folders, or "@FILE" for a list of them), or loads one HDF5 file. Trims and
 * "nodes" apply to both. "results-only" saves time and memory when the trace is not needed. Damaged
 * logs are salvaged: see the attribute "complete" and the table "results/faults". On failure *run
 * is NULL. */
TSW_API tsw_code tsw_run_open(const char *const *paths, size_t count, const tsw_options *options,
                              tsw_run **run);
TSW_API void tsw_run_free(tsw_run *run);

/* Explains how the candidate differs from the baselines, and checks it against any "rules". */
TSW_API tsw_code tsw_run_compare(const tsw_run *const *baselines, size_t count,
                                 const tsw_run *candidate, const tsw_options *options,
                                 tsw_run **comparison);
/* Whether a CI gate on this comparison fails. */
TSW_API bool tsw_run_fails_gate(const tsw_run *comparison);

/* Predicts the run's time under the options "scale" and "ideal". With neither, it ranks what would
 * gain the most. The run must hold its trace. */
TSW_API tsw_code tsw_run_whatif(const tsw_run *run, const tsw_options *options,
                                tsw_run **prediction);

/* The history of runs of one size, or the scaling over runs of several. They are given in order,
 * and need only their results. */
TSW_API tsw_code tsw_run_trend(const tsw_run *const *runs, size_t count, const tsw_options *options,
                               tsw_run **trend);

/* Checks every table of an HDF5 file against its digest. */
TSW_API tsw_code tsw_verify(const char *path, const tsw_options *options);

/* ---- Outputs ---- */

/* Whether a file could be written there; ask before a long analysis. */
TSW_API tsw_code tsw_check_output(const char *path, const tsw_options *options);
/* The same for an export, whose format and "table" it checks too. *needs_trace is false if a run
 * opened with "results-only" will do. */
TSW_API tsw_code tsw_check_export(const char *format, const char *path, const tsw_options *options,
                                  bool *needs_trace);

/* Writes the HDF5 file. */
TSW_API tsw_code tsw_run_save(tsw_run *run, const char *path, const tsw_options *options);
/* Writes one self-contained HTML file. */
TSW_API tsw_code tsw_run_report(tsw_run *run, const char *path, const tsw_options *options);
/* `format` is "csv", "json", "perfetto", "otf2" or "massif-json". */
TSW_API tsw_code tsw_run_export(tsw_run *run, const char *format, const char *path,
                                const tsw_options *options);

typedef enum {
    TSW_LAYOUT_SUMMARY,  /* one screen */
    TSW_LAYOUT_STATS,    /* the full tables; "verbose" lifts their limits */
    TSW_LAYOUT_WARNINGS, /* for each kind of fault, a line that starts "note:" or "warning:" */
    TSW_LAYOUT_JSON,
    TSW_LAYOUT_JUNIT,            /* of a comparison */
    TSW_LAYOUT_LEGION_PROF_PY,   /* as `legion_prof.py -s` */
    TSW_LAYOUT_LEGION_PROF_RUST, /* as `legion_prof statistics` */
    TSW_LAYOUT_COPY_MATRIX       /* tab-separated */
} tsw_layout;

/* *text belongs to the run, and lasts until the run is rendered again or freed. */
TSW_API tsw_code tsw_run_render(tsw_run *run, tsw_layout layout, const tsw_options *options,
                                const char **text);
TSW_API tsw_code tsw_run_render_file(tsw_run *run, tsw_layout layout, const char *path,
                                     const tsw_options *options);

/* ---- Tables ---- */

typedef enum {
    TSW_CELL_UINT8,
    TSW_CELL_UINT16,
    TSW_CELL_INT32,
    TSW_CELL_INT64,
    TSW_CELL_UINT64,
    TSW_CELL_DOUBLE,
    TSW_CELL_STRING, /* uint32_t ids, equal for equal text within a run; see tsw_run_cell_text */
    TSW_CELL_LABEL   /* uint8_t indices into a fixed list of words; see tsw_run_cell_text */
} tsw_cell_type;

/* A view into a run. It lasts until that run is freed; one of a "run/" table, only until the run is
 * saved, reported or exported. */
typedef struct {
    const char *name;
    const char *unit;
    const char *description;
    tsw_cell_type type;
    size_t rows;
    const void *data;
    const char *const *labels; /* for TSW_CELL_LABEL; ends with NULL */
} tsw_column;

/* "complete", "records", "start_ns" or "stop_ns". */
TSW_API tsw_code tsw_run_attribute(const tsw_run *run, const char *name, int64_t *value);
/* Every run has every table, though many are empty. These list them, as in "results/kinds", and
 * their columns; they give NULL past the last. */
TSW_API const char *tsw_table_name(size_t index);
TSW_API const char *tsw_column_name(const char *table, size_t index);

TSW_API tsw_code tsw_run_column(const tsw_run *run, const char *table, const char *name,
                                tsw_column *column);
/* The UTF-8 text of a TSW_CELL_STRING or TSW_CELL_LABEL cell; NULL for any other. */
TSW_API const char *tsw_run_cell_text(const tsw_run *run, const tsw_column *column, size_t row);

#ifdef __cplusplus
}
#endif

#endif
