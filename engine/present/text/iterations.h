/* The iterations of a run, as a section of its text (render.h). */
#ifndef TSW_ENGINE_PRESENT_TEXT_ITERATIONS_H
#define TSW_ENGINE_PRESENT_TEXT_ITERATIONS_H

#include "engine/present/text/detail.h"

tsw_status tsw_render_iterations(const tsw_model *model, tsw_detail detail, tsw_bytes *out);

#endif
