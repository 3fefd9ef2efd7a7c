/* Waits between the threads of a process, from trace.otf2_syncs. */
#ifndef TSW_ENGINE_LINK_OTF2_THREAD_WAITS_H
#define TSW_ENGINE_LINK_OTF2_THREAD_WAITS_H

#include "io/model/model.h"

/* Appends to trace->waits, in no order. `first_span` is the number of spans on lower ranks, and
 * offset_ns, by node, is added to the syncs' times. */
tsw_status tsw_find_thread_waits(tsw_trace *trace, int64_t first_span, const int64_t *offset_ns);

#endif
