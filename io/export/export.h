/* Writes job->model in other formats, streamed, through io/file/output.h. */
#ifndef TSW_IO_EXPORT_EXPORT_H
#define TSW_IO_EXPORT_EXPORT_H

#include "io/model/job.h"

/* settings->table, or else the main table of this sort of run. */
tsw_status tsw_export_csv(tsw_job *job, const char *path);
/* settings->table, or else all that tsw_put_results_json gives. */
tsw_status tsw_export_json(tsw_job *job, const char *path);
/* The Trace Event format, as JSON. */
tsw_status tsw_export_perfetto(tsw_job *job, const char *path);

/* Appends the table as a JSON array with one object per row. U64 cells are decimal strings. An
 * unknown table or cell is null. */
void tsw_put_table_json(tsw_bytes *out, const tsw_model *model, const tsw_table *table);
/* Appends the root attributes and all of /results and /run as one JSON object. */
tsw_status tsw_put_results_json(tsw_bytes *out, const tsw_model *model);

#endif
