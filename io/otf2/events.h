/* Decodes a file of events into the columns of otf2_events, a batch at a time. */
#ifndef TSW_IO_OTF2_EVENTS_H
#define TSW_IO_OTF2_EVENTS_H

#include "io/otf2/corrections.h"
#include "io/otf2/scan.h"

typedef struct {
    const char *path;
    size_t chunk_bytes;
    const tsw_otf2_scan *scan; /* of the same file */
    tsw_otf2_corrections *corrections;
    tsw_status (*take)(void *context, tsw_otf2_cursor batch);
    void *context;
} tsw_otf2_decoding;

typedef struct {
    tsw_otf2_frames frames;
    int64_t unknown; /* records of kinds that are newer than kinds.h; they were skipped */
} tsw_otf2_decoded;

/* Damage is no failure: the whole events before it are handed on, and `decoded` says where it is.
 */
tsw_status tsw_otf2_decode_events(tsw_job *job, const tsw_otf2_decoding *decoding,
                                  tsw_otf2_decoded *decoded);

#endif
