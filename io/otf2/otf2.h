/* OTF2 archives. libotf2 reads their definitions and writes them; in a build without it, both
 * directions say so. It has one error handler for the whole process, which the first call here
 * replaces with a silent one. */
#ifndef TSW_IO_OTF2_OTF2_H
#define TSW_IO_OTF2_OTF2_H

#include "io/file/reader.h"

#define TSW_OTF2_ABSENT                                                                            \
    "this build has no OTF2 support; install libotf2 (libopen-trace-format2-dev), then configure " \
    "and build again"

extern const tsw_reader tsw_otf2_reader;

/* Collective. Sets the run's start and stop from otf2_extents; start is the greater if it is empty.
 */
tsw_status tsw_otf2_bound_run(tsw_job *job);

/* Collective. Cuts the stored events down to the run's nodes and, if the settings have a trim, to
 * its start and stop, so that a slice can be exported. A stage, which follows tsw_trim. */
tsw_status tsw_otf2_trim(tsw_job *job);

/* Collective. Makes the trace of a stored run anew from its otf2_definitions and otf2_events, as
 * the reader would leave it: with no waits and no clock correction. It reports no faults, and does
 * nothing for other formats. */
tsw_status tsw_otf2_reload(tsw_job *job);

/* Adds each node's offset_ns to the times in the side tables (io/model/tables_otf2.h). */
void tsw_otf2_shift_side_tables(tsw_trace *trace);
/* Fills the side tables of a stored run from its events. Does nothing for other formats. */
tsw_status tsw_otf2_restore_side_tables(tsw_job *job);

/* `path` is a folder, which gets traces.otf2, or an anchor file whose name ends in .otf2. */
tsw_status tsw_export_otf2(tsw_job *job, const char *path);

#endif
