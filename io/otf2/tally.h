/* Sums up one location's messages, metrics and I/O as its events go by, so that the events need not
 * be kept. The reader feeds it from libotf2, and a trim from the stored events. */
#ifndef TSW_IO_OTF2_TALLY_H
#define TSW_IO_OTF2_TALLY_H

#include "io/otf2/layout.h"
#include "kernels/base/memory.h"

typedef struct {
    int64_t start_ns;
    int32_t row; /* of `io`; -1 once it has ended */
} tsw_otf2_io_request;

/* A zeroed one is safe to release. */
typedef struct {
    tsw_otf2_viewpoint view;
    uint64_t location;
    tsw_message_stats messages;
    tsw_io_stats io;
    tsw_map message_rows, metric_numbers, io_rows, request_numbers;
    TSW_VEC(struct tsw_otf2_metric_sum) sums;
    TSW_VEC(tsw_otf2_io_request) requests;
    int64_t undefined; /* references that lead nowhere */
} tsw_otf2_tally;

void tsw_otf2_tally_start(tsw_otf2_tally *tally, const tsw_otf2_layout *layout, int32_t node,
                          uint64_t location);
/* Whether events of this kind count towards anything. */
bool tsw_otf2_tallied(tsw_otf2_event_kind kind);
tsw_status tsw_otf2_tally_event(tsw_otf2_tally *tally, const tsw_otf2_event *event, int64_t ns);
/* For a caller that has looked up the target of a send already. */
tsw_status tsw_otf2_tally_message(tsw_otf2_tally *tally, int32_t target, uint64_t bytes);
/* Appends its rows to the results, which tsw_summarise_regions then merges. */
tsw_status tsw_otf2_tally_report(const tsw_otf2_tally *tally, tsw_results *results);
void tsw_otf2_tally_release(tsw_otf2_tally *tally);

#endif
