/* Everything that a user can set, already parsed. A zeroed one holds the defaults. The pointers are
 * borrowed from whoever built it. */
#ifndef TSW_IO_MODEL_SETTINGS_H
#define TSW_IO_MODEL_SETTINGS_H

#include "kernels/base/status.h"

typedef enum { TSW_ACCESS_AUTO, TSW_ACCESS_MMAP, TSW_ACCESS_READ } tsw_access;

typedef struct {
    int32_t first;
    int32_t last;
} tsw_node_range;

typedef struct {
    int threads;         /* -j; 0: from the environment */
    size_t memory_bytes; /* --memory-limit; 0: from the environment */
    tsw_access access;   /* --io auto|mmap|read */

    bool force;                /* -f */
    bool results_only;         /* the trace will not be stored, exported or drawn */
    bool totals_only;          /* not a user's: see engine/api/totals.h */
    bool strict;               /* --strict */
    bool keep_clocks;          /* --no-clock-correction */
    bool verbose;              /* -v */
    int64_t call_threshold_ns; /* --call-threshold: shorter Legion calls are dropped */

    bool has_start_trim, has_stop_trim;
    int64_t start_trim_ns, stop_trim_ns;
    const tsw_node_range *nodes; /* --nodes; none means all */
    size_t node_range_count;

    const char *const *alloc_fns; /* --alloc-fn patterns */
    size_t alloc_fn_count;
    const char *const *labels; /* --label, each KEY=VALUE */
    size_t label_count;

    const char *const *scales; /* whatif --scale, each NAME=FACTOR[@NODES] as typed */
    size_t scale_count;
    bool ideal_network, ideal_runtime; /* whatif --ideal */
    bool keep_all_edges; /* not a user's: linking keeps every dependence, for the whole graph */

    const char *iteration; /* --iteration: the work or line that begins one, or NULL */
    bool per_iteration;    /* compare --per-iteration */

    const char *table;    /* export --table */
    const char *rules;    /* compare --rules */
    int64_t max_items;    /* report --max-items; 0: the default */
    const char *run_path; /* the run as the user named it, or NULL; the report quotes it */
} tsw_settings;

static inline bool tsw_node_selected(const tsw_settings *settings, int64_t node) {
    for (size_t i = 0; i < settings->node_range_count; i++)
        if (node >= settings->nodes[i].first && node <= settings->nodes[i].last)
            return true;
    return settings->node_range_count == 0;
}

#endif
