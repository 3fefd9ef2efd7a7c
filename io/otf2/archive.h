/* The files of an archive that is being read, and the decoding of its definitions by libotf2. Each
 * call opens its own handle, so threads need no locks and hold one file each. */
#ifndef TSW_IO_OTF2_ARCHIVE_H
#define TSW_IO_OTF2_ARCHIVE_H

#include "io/otf2/corrections.h"
#include "io/otf2/framing.h"

typedef struct {
    const tsw_input *input;
    tsw_bytes stem;   /* STEM.def and the folder STEM hold the data */
    tsw_bytes anchor; /* the path that libotf2 is given */
    tsw_bytes links;  /* a temporary folder, if the anchor is not called STEM.otf2 */
    size_t event_chunk_bytes, definition_chunk_bytes;
} tsw_otf2_archive;

tsw_status tsw_otf2_archive_find(tsw_otf2_archive *archive, const tsw_input *input);
void tsw_otf2_archive_release(tsw_otf2_archive *archive);

/* Replaces `path` with that of one of the archive's files. */
tsw_status tsw_otf2_archive_path(const tsw_otf2_archive *archive, tsw_otf2_file file,
                                 uint64_t location, tsw_bytes *path);

/* Fills otf2_properties and the chunk sizes. */
tsw_status tsw_otf2_decode_anchor(tsw_otf2_archive *archive, tsw_model *model);

/* Data that libotf2 rejects is no failure: decoding just ends there. */
typedef struct {
    int64_t records;
    int64_t unknown; /* those among them of kinds that this libotf2 does not know */
} tsw_otf2_definitions_read;

tsw_status tsw_otf2_decode_definitions(const tsw_otf2_archive *archive, int64_t records,
                                       tsw_model *model, tsw_otf2_definitions_read *decoded);

/* Reads a location's own definitions, of which there are `records`. If libotf2 rejects them, that
 * is no failure, but *sound is false. */
tsw_status tsw_otf2_decode_corrections(const tsw_otf2_archive *archive, uint64_t location,
                                       int64_t records, tsw_otf2_corrections *corrections,
                                       bool *sound);

#endif
