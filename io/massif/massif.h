/* Valgrind Massif files. */
#ifndef TSW_IO_MASSIF_MASSIF_H
#define TSW_IO_MASSIF_MASSIF_H

#include "io/file/reader.h"

extern const tsw_reader tsw_massif_reader;

/* The structure and key names of msparser. */
tsw_status tsw_export_massif_json(tsw_job *job, const char *path);

#endif
