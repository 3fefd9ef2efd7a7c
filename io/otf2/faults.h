/* What can be wrong with an archive. */
#ifndef TSW_IO_OTF2_FAULTS_H
#define TSW_IO_OTF2_FAULTS_H

#include "io/model/job.h"

/* The first few are counted event by event. */
typedef enum {
    TSW_ODD_BACKWARDS,
    TSW_ODD_OUTSIDE_CLOCK,
    TSW_ODD_CROSSED,
    TSW_ODD_STRAY_LEAVE,
    TSW_ODD_NEVER_LEFT,
    TSW_ODD_UNDEFINED,
    TSW_ODD_OPEN_SEND,
    TSW_ODD_OPEN_RECEIVE,
    TSW_ODD_UNKNOWN_RECORD,
    TSW_ODD_WRONG_COUNT,
    TSW_ODD_COUNT,
    TSW_ODD_EVENTS_MISSING = TSW_ODD_COUNT,
    TSW_ODD_EVENTS_CUT,
    TSW_ODD_EVENTS_CORRUPT,
    TSW_ODD_LOCAL_DEFINITIONS,
    TSW_ODD_HARMLESS_LOCAL_DEFINITIONS,
    TSW_ODD_NO_LOCAL_DEFINITIONS,
    TSW_ODD_DEFINITIONS_CUT,
    TSW_ODD_NO_CLOCK,
    TSW_ODD_DUPLICATE,
    TSW_ODD_NOT_UTF8
} tsw_otf2_oddity;

extern const tsw_fault_kind tsw_otf2_faults[];

#endif
