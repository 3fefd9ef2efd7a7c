/* A model in an HDF5 file. Safe to call from several threads, whatever the HDF5 build. */
#ifndef TSW_IO_HDF5_STORE_H
#define TSW_IO_HDF5_STORE_H

#include "io/model/job.h"

enum { TSW_FORMAT_VERSION = 1 };

/* Whether the file starts like an HDF5 file. */
bool tsw_store_recognise(const char *path);

/* Collective. Writes job->model through a temporary file; /trace is left out under results_only. */
tsw_status tsw_store_write(tsw_job *job, const char *path);

/* Fills job->model, which is empty; /trace is not loaded under results_only. The file is not
 * trusted: a model that loads keeps every promise of io/model/trace_core.h. What the file is too
 * old to have is marked unknown (tsw_table_unknown, tsw_column_unknown), and is not written again.
 */
tsw_status tsw_store_read(tsw_job *job, const char *path);
/* The same, with only about those rows of the trace and the critical path that the settings' nodes
 * and trims leave; tsw_pipeline_restrict must follow. It loads /trace even under results_only, but
 * then without Legion's events. */
tsw_status tsw_store_read_slice(tsw_job *job, const char *path);

/* Only the tables of /results and /run that `wanted` names, each between spaces; the
 * others are unknown. Each column costs a tenth of a millisecond, which counts over many files. */
tsw_status tsw_store_read_tables(tsw_job *job, const char *path, const char *wanted);

/* Checks every table against its digest. */
tsw_status tsw_store_verify(tsw_job *job, const char *path);

#endif
