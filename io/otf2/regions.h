/* What sort of work each of an archive's regions is. */
#ifndef TSW_IO_OTF2_REGIONS_H
#define TSW_IO_OTF2_REGIONS_H

#include "io/otf2/catalog.h"

typedef struct {
    int32_t kind; /* the row of the layout's kinds */
    uint8_t behaviour;
    bool defined;
    bool is_parallel; /* it is the body of an OpenMP team */
    bool is_wrapper;  /* the tracer puts it round a thread's life, so it covers no work */
} tsw_otf2_region;

/* Fills `kinds`, in order and with one row for each name, and the entries of `regions`, which is by
 * definition. *undefined stands for any region that has no definition. */
tsw_status tsw_otf2_list_regions(const tsw_otf2_catalog *catalog, tsw_kinds *kinds,
                                 tsw_otf2_region *regions, tsw_otf2_region *undefined);

#endif
