/* libotf2 before 3.2 cannot write the records of matched probes, and few viewers can read them. So
 * they are exported as the plain receives that they amount to. A zeroed one is ready. */
#ifndef TSW_IO_OTF2_EXPORT_MATCHED_PROBES_H
#define TSW_IO_OTF2_EXPORT_MATCHED_PROBES_H

#include "io/otf2/records.h"
#include "kernels/base/map.h"

typedef struct {
    uint64_t sender, communicator, tag;
} tsw_otf2_envelope;

/* The messages that one location has probed for. */
typedef struct {
    TSW_VEC(tsw_otf2_envelope) envelopes;
    tsw_map by_message, by_request;
    tsw_otf2_scratch words;
} tsw_otf2_probes;

/* Changes an event of OTF2 3.2 into an older one, whose fields last until the next call, or clears
 * *keep if there is none for it. Other events stay as they are. */
tsw_status tsw_otf2_as_plain_receive(tsw_otf2_probes *probes, tsw_otf2_event *event, bool *keep);
void tsw_otf2_probes_release(tsw_otf2_probes *probes);

#endif
