/* Legion Prof logs, binary and ASCII, with any Legion Spy logs beside them. */
#ifndef TSW_IO_LEGION_LEGION_H
#define TSW_IO_LEGION_LEGION_H

#include "io/file/reader.h"

extern const tsw_reader tsw_legion_reader;

#endif
