/* What `whatif` foretells. */
#ifndef TSW_IO_MODEL_RESULTS_PREDICTION_H
#define TSW_IO_MODEL_RESULTS_PREDICTION_H

#include "io/model/labels.h"

// clang-format off
#define TSW_PREDICTION_RESULT_TABLES(T)
// clang-format on

#endif
