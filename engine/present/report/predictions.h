/* What a replay of the run's graph gives the page: the predicted run time against the speed of the
 * top kinds of work, and the slack of each span. */
#ifndef TSW_ENGINE_PRESENT_REPORT_PREDICTIONS_H
#define TSW_ENGINE_PRESENT_REPORT_PREDICTIONS_H

#include "engine/present/report/parts.h"
#include "engine/whatif/whatif.h"

/* A zeroed one is empty. */
typedef struct {
    tsw_speed_curves curves;
    tsw_bytes failure; /* why there are none, if the run could not be replayed */
} tsw_report_predictions;

/* Only reads the run, so it may go on beside the packing of other parts. */
tsw_status tsw_report_predictions_find(tsw_report_predictions *predictions, const tsw_job *job);
/* item_of_span is as tsw_items_describe left it, for `item_count` items. */
tsw_status tsw_report_predictions_pack(const tsw_report_predictions *predictions,
                                       tsw_report *report, const int32_t *item_of_span,
                                       size_t item_count);
void tsw_report_predictions_release(tsw_report_predictions *predictions);

#endif
