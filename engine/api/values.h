/* Moved. */
#include "io/text/values.h"
