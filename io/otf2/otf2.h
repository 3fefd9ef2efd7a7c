/* OTF2 archives, through libotf2. In a build without it, both directions say so. */
#ifndef TSW_IO_OTF2_OTF2_H
#define TSW_IO_OTF2_OTF2_H

#include "io/reader.h"

extern const tsw_reader tsw_otf2_reader;

tsw_status tsw_export_otf2(tsw_job *job, const char *path);

#endif
