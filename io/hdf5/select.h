/* Chooses the rows of a stored run that a slice needs, from the few columns that say where and when
 * a row is. It may choose a few too many: tsw_trim makes the exact cut afterwards. */
#ifndef TSW_IO_HDF5_SELECT_H
#define TSW_IO_HDF5_SELECT_H

#include "io/hdf5/load.h"
#include "io/model/job.h"

/* A zeroed one, with its job, is ready for the first table. */
typedef struct {
    const tsw_job *job;
    tsw_row_set spans;
    tsw_row_set words; /* of OTF2's events */
    tsw_row_set other; /* of the latest table that has a set of its own */
} tsw_selector;

/* Takes the tables in the model's order, each after those before it were loaded. *rows is valid
 * until the next call. */
tsw_status tsw_select_rows(tsw_selector *selector, const tsw_stored_table *stored,
                           const tsw_row_set **rows);
void tsw_selector_release(tsw_selector *selector);

#endif
