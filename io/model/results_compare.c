#include "io/model/results_compare.h"

#include <stddef.h>

TSW_COMPARE_ENUMS(TSW_DEFINE_ENUM)
