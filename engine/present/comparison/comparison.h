/* A comparison or a trend as text, JSON and JUnit XML. Each function appends to `out`. */
#ifndef TSW_ENGINE_PRESENT_COMPARISON_COMPARISON_H
#define TSW_ENGINE_PRESENT_COMPARISON_COMPARISON_H

#include "engine/present/text/detail.h"

tsw_status tsw_render_diff(const tsw_model *diff, tsw_detail detail, tsw_bytes *out);
tsw_status tsw_render_diff_json(const tsw_model *diff, tsw_bytes *out);
tsw_status tsw_render_diff_junit(const tsw_model *diff, tsw_bytes *out);

/* The part of tsw_render_diff that takes a trend. */
tsw_status tsw_render_trend(const tsw_model *trend, tsw_detail detail, tsw_bytes *out);

#endif
