/* The kinds of the spans that stand for no region. A location knows them by keys, since kinds can
 * only be numbered once all locations have been read. */
#ifndef TSW_IO_OTF2_GAPS_H
#define TSW_IO_OTF2_GAPS_H

#include "io/model/model.h"

enum { TSW_GAP_FLUSH = 1, TSW_GAP_MEASUREMENT_OFF, TSW_GAP_LOST, TSW_GAP_IDLE };

/* Computation between two kinds of regions; -1 stands for the location's start or end. */
static inline uint64_t tsw_otf2_gap_between(int32_t before, int32_t after) {
    return (uint64_t)(before + 2) << 32 | (uint32_t)(after + 1);
}

/* Appends the key's kind to `kinds`, which begins with those of the regions. */
tsw_status tsw_otf2_add_gap_kind(tsw_kinds *kinds, tsw_strings *strings, uint64_t key);

#endif
