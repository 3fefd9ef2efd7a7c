/* What the rules for MPI, threads and accelerators share in filling trace.waits. */
#ifndef TSW_ENGINE_LINK_OTF2_WAITS_H
#define TSW_ENGINE_LINK_OTF2_WAITS_H

#include "io/model/model.h"

/* Where the trace does not show that a location was blocked from start_ns to stop_ns, a signal in
 * between may be chance. It counts as the cause if it lies nearer to the stop than to the start. */
static inline bool tsw_ends_soon_after(int64_t start_ns, int64_t signal_ns, int64_t stop_ns) {
    return signal_ns - start_ns > stop_ns - signal_ns;
}

/* Appends a wait. One that begins before its span, as a polling loop does, becomes a row for each
 * span that it crosses; time in no span is left out. */
tsw_status tsw_push_wait(tsw_waits *waits, const tsw_spans *spans, tsw_waits_row wait);

/* Does the same to the waits that the table holds already. */
tsw_status tsw_split_waits(tsw_trace *trace);

/* Sorts the waits as the model asks, and leaves each moment of a track to at most one. */
tsw_status tsw_order_waits(tsw_trace *trace);

#endif
