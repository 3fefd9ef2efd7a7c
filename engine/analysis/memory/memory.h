/* Where the memory went. A stage (engine/pipeline/pipeline.h). */
#ifndef TSW_ENGINE_ANALYSIS_MEMORY_MEMORY_H
#define TSW_ENGINE_ANALYSIS_MEMORY_MEMORY_H

#include "engine/link/lines.h"

/* The tables of a heap profile, memory_lines among them. */
tsw_status tsw_summarise_heap(tsw_job *job);
/* Collective. memory_lines from trace.allocations; it needs the memories and the iterations. The
 * runtime frees everything as it shuts down, so `end_ns` is when the program's last work ended. */
tsw_status tsw_summarise_instances(tsw_job *job, const tsw_lines *lines, int64_t end_ns);

#endif
