#include "io/model/model.h"

TSW_DEFINE_ENUM(dependence_kind, TSW_DEPENDENCE_KINDS)
