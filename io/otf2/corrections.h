/* What a location's own definitions say about its events: which global ids its local ones stand
 * for, and how its clock differs from the archive's. A zeroed one corrects nothing. */
#ifndef TSW_IO_OTF2_CORRECTIONS_H
#define TSW_IO_OTF2_CORRECTIONS_H

#include "io/otf2/records.h"
#include "kernels/base/map.h"
#include "kernels/base/memory.h"

/* The sorts of ids that can be local. Their order in kinds.h is that of OTF2's mapping types. */
enum { TSW_MAPPED_SORTS = TSW_FIELD_LocationGroup + 1 };

/* An id that it does not hold stands for itself. */
typedef struct {
    TSW_VEC(uint64_t) small; /* by local id */
    tsw_map places;          /* from other local ids to their places in `large` */
    TSW_VEC(uint64_t) large;
} tsw_otf2_mapping;

typedef struct {
    uint64_t ticks;
    int64_t offset;
    double slope; /* from here to the next one */
} tsw_otf2_clock_offset;

typedef struct {
    tsw_otf2_mapping mappings[TSW_MAPPED_SORTS];
    TSW_VEC(tsw_otf2_clock_offset) offsets;
    size_t interval; /* the one that was used last */
} tsw_otf2_corrections;

tsw_status tsw_otf2_mapping_add(tsw_otf2_mapping *mapping, uint64_t local, uint64_t global);
/* They must come in order of time. */
tsw_status tsw_otf2_clock_offset_add(tsw_otf2_corrections *corrections, uint64_t ticks,
                                     int64_t offset);
void tsw_otf2_corrections_release(tsw_otf2_corrections *corrections);

static inline uint64_t tsw_otf2_global_id(const tsw_otf2_mapping *mapping, uint64_t local) {
    if (local < mapping->small.count)
        return mapping->small.items[local];
    if (mapping->large.count == 0)
        return local;
    const int64_t place = tsw_map_get(&mapping->places, local);
    return place < 0 ? local : mapping->large.items[place];
}

uint64_t tsw_otf2_interpolate(tsw_otf2_corrections *corrections, uint64_t ticks);

/* As in libotf2, it takes two offsets to correct a clock. */
static inline uint64_t tsw_otf2_global_time(tsw_otf2_corrections *corrections, uint64_t ticks) {
    return corrections->offsets.count < 2 ? ticks : tsw_otf2_interpolate(corrections, ticks);
}

#endif
