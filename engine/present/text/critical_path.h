/* The critical path, for a terminal. */
#ifndef TSW_ENGINE_PRESENT_TEXT_CRITICAL_PATH_H
#define TSW_ENGINE_PRESENT_TEXT_CRITICAL_PATH_H

#include "engine/present/text/detail.h"

/* Appends to `out`; nothing if the run has no path. */
tsw_status tsw_render_path(const tsw_model *model, tsw_detail detail, tsw_bytes *out);

#endif
