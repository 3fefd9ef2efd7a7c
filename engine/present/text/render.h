/* A run as text for a terminal, from its results alone. Each function appends to `out`. */
#ifndef TSW_ENGINE_PRESENT_TEXT_RENDER_H
#define TSW_ENGINE_PRESENT_TEXT_RENDER_H

#include "engine/present/text/detail.h"

/* A heading, then every section that has something to say. */
tsw_status tsw_render_run(const tsw_model *model, tsw_detail detail, tsw_bytes *out);
/* The layout of the Rust tool's `legion_prof statistics`. */
tsw_status tsw_render_rust_statistics(const tsw_model *model, tsw_bytes *out);
/* The layouts of legion_prof.py: its statistics, and its copy matrix as TSV. */
tsw_status tsw_render_legacy_statistics(const tsw_model *model, bool verbose, tsw_bytes *out);
tsw_status tsw_render_copy_matrix(const tsw_model *model, tsw_bytes *out);

/* The sections of a run. Each adds nothing if its tables are empty. */
tsw_status tsw_render_findings(const tsw_model *model, tsw_detail detail, tsw_bytes *out);
tsw_status tsw_render_dead_job(const tsw_model *model, tsw_detail detail, tsw_bytes *out);
tsw_status tsw_render_efficiency(const tsw_model *model, tsw_detail detail, tsw_bytes *out);
tsw_status tsw_render_delays(const tsw_model *model, tsw_detail detail, tsw_bytes *out);
tsw_status tsw_render_memory_lines(const tsw_model *model, tsw_detail detail, tsw_bytes *out);
tsw_status tsw_render_measurement(const tsw_model *model, tsw_detail detail, tsw_bytes *out);
tsw_status tsw_render_launches(const tsw_model *model, tsw_detail detail, tsw_bytes *out);
tsw_status tsw_render_regions(const tsw_model *model, tsw_detail detail, tsw_bytes *out);
tsw_status tsw_render_heap(const tsw_model *model, tsw_detail detail, tsw_bytes *out);
tsw_status tsw_render_outliers(const tsw_model *model, tsw_detail detail, tsw_bytes *out);
tsw_status tsw_render_utilization(const tsw_model *model, tsw_detail detail, tsw_bytes *out);
tsw_status tsw_render_work(const tsw_model *model, tsw_detail detail, tsw_bytes *out);
tsw_status tsw_render_tracks(const tsw_model *model, tsw_detail detail, tsw_bytes *out);
tsw_status tsw_render_faults(const tsw_model *model, tsw_detail detail, tsw_bytes *out);

#endif
