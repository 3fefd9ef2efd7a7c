/* The labels of the enumerations in tables_otf2.h. */
#include "io/model/tables_otf2.h"

#include <stddef.h>

TSW_DEFINE_ENUM(metric_mode, TSW_METRIC_MODES)
TSW_DEFINE_ENUM(io_action, TSW_IO_ACTIONS)
