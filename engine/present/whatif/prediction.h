/* A prediction, from its results alone. Each function appends to `out`. */
#ifndef TSW_ENGINE_PRESENT_WHATIF_PREDICTION_H
#define TSW_ENGINE_PRESENT_WHATIF_PREDICTION_H

#include "engine/present/text/detail.h"

/* The model's results.prediction has a row. */
tsw_status tsw_render_prediction(const tsw_model *model, tsw_detail detail, tsw_bytes *out);
tsw_status tsw_render_prediction_json(const tsw_model *model, tsw_bytes *out);

#endif
