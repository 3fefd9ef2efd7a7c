/* The labels of results_iterations.h. */
#include "io/model/results_iterations.h"

#include <stddef.h>

TSW_DEFINE_ENUM(run_phase, TSW_RUN_PHASES)
