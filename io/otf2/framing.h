/* Counts the whole records in a file of an archive, without decoding them. libotf2 does not notice
 * where a file is cut, and goes on into stale memory, so it is never asked for more records than
 * were counted here. The counts also let the reader allocate its tables once. */
#ifndef TSW_IO_OTF2_FRAMING_H
#define TSW_IO_OTF2_FRAMING_H

#include "io/file/source.h"
#include "io/otf2/records.h"

typedef enum { TSW_FILE_EVENTS, TSW_FILE_LOCAL_DEFINITIONS, TSW_FILE_DEFINITIONS } tsw_otf2_file;

typedef enum {
    TSW_FRAMES_MISSING,
    TSW_FRAMES_CUT,
    TSW_FRAMES_CORRUPT,
    TSW_FRAMES_WHOLE
} tsw_otf2_ending;

typedef struct {
    tsw_otf2_ending ending;
    int64_t good_bytes; /* before the damage */
    int64_t file_bytes;
    uint64_t xxh3;
    int64_t records;
    int64_t events[TSW_ON_COUNT];
    uint64_t first_timestamp; /* without clock offsets; 0 if there is none */
} tsw_otf2_frames;

tsw_status tsw_otf2_scan(tsw_job *job, const char *path, tsw_otf2_file file, size_t chunk_bytes,
                         tsw_otf2_frames *frames);

/* Whether the anchor file has all its parts. */
bool tsw_otf2_anchor_sound(const char *data, size_t size);

#endif
