/* What a loaded model must keep to before an analysis may see it. */
#ifndef TSW_IO_HDF5_CHECK_H
#define TSW_IO_HDF5_CHECK_H

#include "io/model/model.h"

/* TSW_E_INPUT, naming the first cell at fault, unless the promises of io/model/trace_core.h hold,
 * and these, which follow from any table's descriptor:
 *   - an ENUM cell has a label, and a ROW or LINK cell is a row of its target, if that is loaded;
 *   - a ROW cell is -1 only if it refers to its own table, or its description mentions -1;
 *   - a ROW cell that refers to its own table names an earlier row, so there are no cycles;
 *   - times in /trace, and every start_ns and stop_ns, are within twice TSW_TIME_LIMIT. */
tsw_status tsw_check_model(const tsw_model *model);

#endif
