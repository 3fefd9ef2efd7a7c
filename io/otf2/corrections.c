/* The arithmetic on clock offsets follows libotf2's to the last bit, so that both give one time. */
#include "io/otf2/corrections.h"

#include "kernels/base/numbers.h"

#include <math.h>

/* An array may skip this many ids at a time, which bounds it by the size of the file. */
enum { LONGEST_SKIP = 64 };

tsw_status tsw_otf2_mapping_add(tsw_otf2_mapping *mapping, uint64_t local, uint64_t global) {
    if (mapping->large.count > 0 || local > mapping->small.count + LONGEST_SKIP) {
        TSW_TRY(tsw_map_set(&mapping->places, local, (int64_t)mapping->large.count));
        return TSW_PUSH(&mapping->large, global);
    }
    for (uint64_t id = mapping->small.count; id <= local; id++)
        TSW_TRY(TSW_PUSH(&mapping->small, id));
    mapping->small.items[local] = global;
    return TSW_OK;
}

tsw_status tsw_otf2_clock_offset_add(tsw_otf2_corrections *corrections, uint64_t ticks,
                                     int64_t offset) {
    if (corrections->offsets.count > 0) {
        tsw_otf2_clock_offset *before = &corrections->offsets.items[corrections->offsets.count - 1];
        before->slope =
            (double)((tsw_wide)offset - before->offset) / (double)(ticks - before->ticks);
    }
    return TSW_PUSH(&corrections->offsets, (tsw_otf2_clock_offset){ticks, offset});
}

/* Times outside all intervals follow the nearest one. The search only goes forwards, as time does.
 */
uint64_t tsw_otf2_interpolate(tsw_otf2_corrections *corrections, uint64_t ticks) {
    const tsw_otf2_clock_offset *offsets = corrections->offsets.items;
    while (corrections->interval + 2 < corrections->offsets.count &&
           ticks > offsets[corrections->interval + 1].ticks)
        corrections->interval++;
    const tsw_otf2_clock_offset *from = &offsets[corrections->interval];
    const double since =
        ticks >= from->ticks ? (double)(ticks - from->ticks) : -(double)(from->ticks - ticks);
    const tsw_wide corrected = (tsw_wide)ticks + from->offset + llrint(from->slope * since);
    /* libotf2 lets a time before 0 wrap round, which would put it centuries after the run. */
    return corrected < 0 ? 0 : (uint64_t)corrected;
}

void tsw_otf2_corrections_release(tsw_otf2_corrections *corrections) {
    for (size_t sort = 0; sort < TSW_MAPPED_SORTS; sort++) {
        tsw_free(corrections->mappings[sort].small.items);
        tsw_map_release(&corrections->mappings[sort].places);
        tsw_free(corrections->mappings[sort].large.items);
    }
    tsw_free(corrections->offsets.items);
    *corrections = (tsw_otf2_corrections){0};
}
