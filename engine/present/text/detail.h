/* How much of a run the text for a terminal shows. */
#ifndef TSW_ENGINE_PRESENT_TEXT_DETAIL_H
#define TSW_ENGINE_PRESENT_TEXT_DETAIL_H

#include "io/model/job.h"

typedef enum {
    TSW_DETAIL_SUMMARY, /* a few lines, at the end of `analyze` */
    TSW_DETAIL_FULL,    /* `stats` */
    TSW_DETAIL_VERBOSE  /* `stats -v` */
} tsw_detail;

#endif
