/* The lines about a run that go to standard error. */
#ifndef TSW_ENGINE_PRESENT_TEXT_FAULTS_H
#define TSW_ENGINE_PRESENT_TEXT_FAULTS_H

#include "io/model/model.h"
#include "kernels/base/bytes.h"

/* One line for each kind of fault that bears on the answer; with `verbose`, for every kind, and one
 * for the files that were ignored. */
tsw_status tsw_render_notes(const tsw_model *model, bool verbose, tsw_bytes *out);

#endif
