/* The parts of a report. Each packs tables for the page, cut down so that its size is bounded
 * whatever the run, and adds nothing if the model has nothing for it. */
#ifndef TSW_ENGINE_PRESENT_REPORT_PARTS_H
#define TSW_ENGINE_PRESENT_REPORT_PARTS_H

#include "engine/present/report/pack.h"
#include "io/model/job.h"

typedef struct {
    tsw_job *job;
    const tsw_model *model; /* the job's */
    size_t max_items;
    tsw_pack pack;
    tsw_bytes facts;    /* further members of the index's top object, each after a comma */
    size_t early_bytes; /* the blocks that the first picture needs; the others load after it */
} tsw_report;

/* Every table of /results and /run, and the matrices and curves made from them. */
tsw_status tsw_report_summary(tsw_report *report);
/* Massif's curves and trees. */
tsw_status tsw_report_heap(tsw_report *report);
/* The critical path, the predictions, and the trace at each level of detail. It comes last, and
 * sets early_bytes if there is a trace. */
tsw_status tsw_report_timeline(tsw_report *report);

/* For the timeline. item_of_span is NULL without a trace. */
tsw_status tsw_report_path(tsw_report *report, const int32_t *item_of_span);
/* The operations with these ids (-1 for none), the launches that they are part of, and their
 * dependences. */
tsw_status tsw_report_operations(tsw_report *report, const int64_t *op_ids, size_t count);

/* page/report.html with its style and scripts, as a C string; embed.cmake generates it. */
extern const unsigned char tsw_report_page[];

#endif
