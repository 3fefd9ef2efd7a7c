/* The place in the user's program that work belongs to: its source line (Legion's provenance) or
 * its call path (OTF2).
 *
 * A source line is FILE:LINE, and has its folders only if two of the run's files share a name. A
 * call path is its regions from the outermost in, joined by "/". Text 0 means that there is none.
 */
#ifndef TSW_ENGINE_LINK_LINES_H
#define TSW_ENGINE_LINK_LINES_H

#include "engine/link/legion/operation_lines.h"

/* Any thread may ask an open one. A zeroed one is safe to release. */
typedef struct {
    const tsw_model *model;
    bool has_source_lines; /* on any rank */
    bool has_call_paths;
    tsw_operation_lines provenance; /* as logged */
    tsw_text *line_of_provenance;   /* by text id */
    size_t text_count;
} tsw_lines;

/* Collective. It costs one pass over the operations. */
tsw_status tsw_lines_open(tsw_lines *lines, tsw_job *job);
void tsw_lines_release(tsw_lines *lines);

/* The lines of this rank's spans spans[0 .. count - 1]. Each call names every distinct call path
 * once, so ask for thousands of spans at a time. */
tsw_status tsw_lines_of_spans(const tsw_lines *lines, const int32_t *spans, size_t count,
                              tsw_text *found);

/* The line of a provenance as logged in this rank's operations or waits. */
static inline tsw_text tsw_line_of_provenance(const tsw_lines *lines, tsw_text logged) {
    return logged < lines->text_count ? lines->line_of_provenance[logged] : 0;
}

/* The line that launched an operation of one of this rank's spans or allocations. */
static inline tsw_text tsw_line_of_operation(const tsw_lines *lines, uint64_t op_id) {
    return tsw_line_of_provenance(lines, tsw_operation_line(&lines->provenance, op_id));
}

/* The operation whose line a span has: a call that a task makes belongs to the task's line, and a
 * mapper call to that of its subject. The trace must have launches. */
static inline uint64_t tsw_span_operation(const tsw_trace *trace, size_t span) {
    const uint8_t category = trace->kinds.category[trace->spans.kind[span]];
    if (category == TSW_RUNTIME_CALL || category == TSW_APPLICATION_CALL)
        span = (size_t)tsw_span_root(&trace->spans, (int32_t)span);
    return trace->launches.op_id[span];
}

/* A provenance for people, with its folders. Legion's convention, which Legate follows, is JSON:
 * ["for people", {for programs}]. Gives the first part; failing that FILE:LINE from the second;
 * failing that the whole string. */
tsw_status tsw_provenance_text(tsw_strings *strings, tsw_text logged, tsw_text *text);

#endif
