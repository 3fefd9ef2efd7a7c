/* What can be made of an analysed model. These run in one process, which holds the whole model. */
#ifndef TSW_ENGINE_PRODUCTS_H
#define TSW_ENGINE_PRODUCTS_H

#include "io/job.h"

/* Text for a terminal. Each section appends to `out`, and adds nothing if its tables are empty. */
typedef enum {
    TSW_DETAIL_SUMMARY, /* a few lines, at the end of `analyze` */
    TSW_DETAIL_FULL,    /* `stats` */
    TSW_DETAIL_VERBOSE  /* `stats -v` */
} tsw_detail;

tsw_status tsw_render_launches(const tsw_model *model, tsw_detail detail, tsw_bytes *out);
tsw_status tsw_render_regions(const tsw_model *model, tsw_detail detail, tsw_bytes *out);
tsw_status tsw_render_heap(const tsw_model *model, tsw_detail detail, tsw_bytes *out);
tsw_status tsw_render_outliers(const tsw_model *model, tsw_detail detail, tsw_bytes *out);

/* The layouts of legion_prof.py: its statistics, and its copy matrix as TSV. */
tsw_status tsw_render_legacy_statistics(const tsw_model *model, bool verbose, tsw_bytes *out);
tsw_status tsw_render_copy_matrix(const tsw_model *model, tsw_bytes *out);

/* Fills job->model, which is empty, with the comparison; it needs only the runs' results. */
tsw_status tsw_compare_models(tsw_job *job, const tsw_model *const *baselines, size_t count,
                              const tsw_model *candidate);
/* Whether a gate on this comparison fails. */
bool tsw_diff_fails_gate(const tsw_model *diff);
tsw_status tsw_render_diff(const tsw_model *diff, tsw_detail detail, tsw_bytes *out);
tsw_status tsw_render_diff_json(const tsw_model *diff, tsw_bytes *out);
tsw_status tsw_render_diff_junit(const tsw_model *diff, tsw_bytes *out);

/* One self-contained HTML file, of a run or of a comparison. */
tsw_status tsw_report_write(tsw_job *job, const char *path);

#endif
