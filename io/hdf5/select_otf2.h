/* Chooses the stored OTF2 events that a slice needs, and their words. For io/hdf5/select.c. */
#ifndef TSW_IO_HDF5_SELECT_OTF2_H
#define TSW_IO_HDF5_SELECT_OTF2_H

#include "io/hdf5/load.h"
#include "io/model/job.h"

/* The model has its nodes, definitions and otf2_streams, whose counts become those of the chosen
 * rows. `stored` is otf2_events. */
tsw_status tsw_select_otf2_events(const tsw_job *job, const tsw_stored_table *stored,
                                  tsw_row_set *events, tsw_row_set *words);

#endif
