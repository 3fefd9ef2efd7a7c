/* What is wrong with a run, and the evidence. */
#ifndef TSW_IO_MODEL_RESULTS_FINDINGS_H
#define TSW_IO_MODEL_RESULTS_FINDINGS_H

#include "io/model/labels.h"

// clang-format off
#define TSW_FINDINGS_RESULT_TABLES(T)
// clang-format on

#endif
