/* The option --scale NAME=FACTOR[@NODES]: what it says, and which work it means. */
#ifndef TSW_ENGINE_WHATIF_SCALE_H
#define TSW_ENGINE_WHATIF_SCALE_H

#include "engine/link/graph/graph.h"

/* Whether the text is well formed; that needs no run. */
tsw_status tsw_scale_check(const char *text);

/* Multiplies the factors of the classes that the text names. It is a usage error if there are none,
 * and the message then gives the nearest names. */
tsw_status tsw_scale_apply(const tsw_run_graph *graph, const char *text, double *factors,
                           bool *is_scaled);

#endif
