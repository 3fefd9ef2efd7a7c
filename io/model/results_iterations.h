/* A run's iterations. */
#ifndef TSW_IO_MODEL_RESULTS_ITERATIONS_H
#define TSW_IO_MODEL_RESULTS_ITERATIONS_H

#include "io/model/labels.h"

// clang-format off
#define TSW_ITERATIONS_RESULT_TABLES(T)
// clang-format on

#endif
